//! The solution at chosen times.

use serde_json::{Value, json};

use crate::{end, largest_gap, patched, solve};

fn oscillator(time: [f64; 2], output: Value) -> Value {
    json!({
        "problem": {"equations": {"x": "v", "v": "-x"}, "initial": {"x": "cos(t)", "v": "-sin(t)"}, "time": time},
        "method": "parareal", "slices": 7, "coarse": {"steps": 21}, "fine": {"steps": 2000}, "tolerance": 1e-11, "output": output
    })
}

#[test]
fn samples_between_steps_have_the_schemes_accuracy() {
    let uneven = json!({"slices": [1, 1.3, "pi", 5.5, 8]});
    let specs = [
        oscillator([1.0, 8.0], json!({"samples": 1234})),
        oscillator([8.0, 1.0], json!({"samples": 57})),
        oscillator([1.0, 8.0], json!({"times": [1, 1.0001, 1.0002, 2, "e_1", 7.99999999]})),
        patched(&oscillator([1.0, 8.0], json!({"samples": 30})), &uneven),
        patched(
            &oscillator([1.0, 8.0], json!({"samples": 30})),
            &json!({"method": "serial", "slices": null}),
        ),
    ];
    for spec in specs {
        let solution =
            solve(&patched(&spec, &json!({"problem": {"parameters": {"e_1": "exp(1)"}}}))).solution.unwrap();
        let exact: Vec<f64> = solution.layout.times.iter().flat_map(|t| [t.cos(), -t.sin()]).collect();
        assert!(largest_gap(&solution.values, &exact) < 1e-10, "{spec}");
    }
}

#[test]
fn output_leaves_the_answer_alone_and_ends_on_it() {
    let [few, many] = [1, 999].map(|samples| solve(&oscillator([0.0, 7.0], json!({"samples": samples}))));
    assert_eq!(end(&few.report), end(&many.report));
    assert_eq!(few.solution.unwrap().values, end(&few.report));
    assert!(many.solution.unwrap().values.ends_with(&end(&many.report)));
}

#[test]
fn a_grids_solution_is_indexed_by_time_variable_and_axes() {
    let solution = solve(&json!({
        "problem": {
            "grid": {"x": {"range": [0, 1], "nodes": 2}, "z": {"range": [0, 6], "cells": 3}},
            "equations": {"a": 1, "b": "x"}, "fields": {"c": [[1, 2, 3], [4, 5, "2*3"]]},
            "initial": {"a": "10*x + z", "b": "c"}, "time": [0, 1]
        },
        "fine": {"scheme": "euler", "steps": 4}, "output": {"times": [0.375]}
    }));
    let solution = solution.solution.unwrap();
    assert_eq!(solution.layout.axes[1].name, "z");
    assert_eq!(solution.layout.axes[1].values, [1.0, 3.0, 5.0]);
    assert_eq!(
        solution.values,
        [1.375, 3.375, 5.375, 11.375, 13.375, 15.375, 1.0, 2.0, 3.0, 4.375, 5.375, 6.375]
    );
}
