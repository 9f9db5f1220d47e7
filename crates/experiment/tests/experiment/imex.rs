//! Schemes that free a coarse solver of the diffusion limit.

use serde_json::{Value, json};

use crate::{end, largest_gap, patched, solve};

/// An explicit Euler step must be shorter than 2e-4 here.
fn reaction() -> Value {
    let axis = json!({"range": [0, 1], "nodes": 25});
    json!({"problem": {
        "grid": {"x": axis, "y": {"range": [0, 1], "cells": 20, "periodic": true}},
        "equations": {"u": "diffuse(1 + x, u) + 3*u*(1 - u^2) - w", "w": "0.1*laplace(w) + u - w"},
        "boundary": {"u": {"x-": {"value": "sin(2*t)"}, "x+": {"robin": [1, 1, 0.5]}}, "w": {"all": {"normal_derivative": 0}}},
        "initial": {"u": "x*(1 + cos(2*pi*y))/4", "w": 0}, "time": [0, 2]
    }})
}

#[test]
fn each_has_its_order_with_steps_far_past_the_explicit_limit() {
    let with = |fine: Value| end(&solve(&patched(&reaction(), &json!({"fine": fine}))).report);
    let exact = with(json!({"steps": 20_000}));
    for (scheme, order) in [("imex1", 1.0), ("imex2", 2.0)] {
        let [coarse, fine] =
            [200, 400].map(|steps| largest_gap(&with(json!({"scheme": scheme, "steps": steps})), &exact));
        assert!(((coarse / fine).log2() - order).abs() < 0.3, "{scheme}: {coarse:e}, then {fine:e}");
    }
}

#[test]
fn on_a_linear_problem_the_first_is_backward_euler() {
    let heat =
        json!({"preset": "heat", "method": "serial", "slices": [0, 0.3, 4], "output": {"times": [0.3, 4]}});
    let [imex, implicit] = ["imex", "am0"].map(|scheme| {
        solve(&patched(&heat, &json!({"fine": {"scheme": scheme, "steps": 9}}))).solution.unwrap().values
    });
    assert!(largest_gap(&imex, &implicit) < 1e-11);
}

#[test]
fn samples_between_steps_keep_the_order() {
    let heat = json!({"preset": "heat", "method": "serial", "slices": 1, "output": {"samples": 38}});
    let values = |fine| solve(&patched(&heat, &json!({"fine": fine}))).solution.unwrap().values;
    let [coarse, fine] = [500, 1000].map(|steps| {
        largest_gap(&values(json!({"scheme": "imex2", "steps": steps})), &values(json!({"rtol": 1e-11})))
    });
    assert!((3.0..5.5).contains(&(coarse / fine)), "{coarse:e} {fine:e}");
}

#[test]
fn parareal_converges_with_one_coarse_step_in_each_slice() {
    let patch = json!({"slices": 32, "coarse": {"scheme": "imex2", "steps": 32}, "fine": {"steps": 20_000}, "compare_serial": true});
    for (method, most) in [("parareal", 9), ("secant", 9)] {
        let report = solve(&patched(&patched(&reaction(), &patch), &json!({"method": method}))).report;
        let difference = report.serial.unwrap().max_difference;
        assert!(
            report.iterations <= most && difference < 1e-6,
            "{method}: {} and {difference:e}",
            report.iterations
        );
    }
}
