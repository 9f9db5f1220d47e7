//! One spec across the values of some keys.

use paratime_experiment::spec::{Method, Slices};
use paratime_experiment::{Request, Sweep};
use serde_json::{Value, json};

use crate::{refusal, resources};

fn sweep(spec: Value) -> Sweep {
    match Request::from_json(spec.to_string().as_bytes(), &resources()).unwrap() {
        Request::Sweep(sweep) => sweep,
        Request::Single(_) => panic!("{spec} is a sweep"),
    }
}

#[test]
fn every_combination_is_made_with_the_last_path_varying_fastest() {
    let sweep =
        sweep(json!({"preset": "fhn", "sweep": {"method": ["parareal", "secant"], "slices": [8, 16, 32]}}));
    let made: Vec<_> = sweep
        .cases
        .iter()
        .map(|case| (case.spec.method.unwrap(), case.spec.slices.clone().unwrap()))
        .collect();
    let expected = [Method::Parareal, Method::Secant]
        .map(|method| [8, 16, 32].map(|count| (method, Slices::Count(count))));
    assert_eq!(made, expected.concat());
    assert_eq!(json!(sweep.cases[4].values), json!({"method": "secant", "slices": 16}));
}

#[test]
fn a_path_may_be_deep_replace_an_alternative_or_be_the_preset() {
    let paths = json!({"preset": ["fhn", "rossler"], "fine.steps": [1e4], "problem.parameters.a": ["1/4"], "coarse": [{"scheme": "rk4"}]});
    let spec = json!(sweep(json!({"sweep": paths})).cases[1].spec);
    assert_eq!(spec["problem"]["parameters"], json!({"a": "1/4", "b": 0.2, "c": 5.7}));
    assert_eq!(spec["fine"], json!({"scheme": "rk4", "steps": 10000}));
    assert_eq!(spec["coarse"], json!({"scheme": "rk4", "dt": 340.0 / 90000.0}));
}

#[test]
fn a_fault_names_its_path_and_its_combination() {
    let cases = [
        (json!({"slices": [4, 0]}), "/sweep/slices", "With slices = 0"),
        (json!({"fine.stpes": [4]}), "/sweep/fine.stpes", "Did you mean `steps`?"),
        (json!({"seed": []}), "/sweep/seed", "at least one value"),
        (json!({"seed": 3}), "/sweep/seed", "Expected a list"),
        (json!({}), "/sweep", "at least one path"),
        (json!({"sweep": [{"seed": [1]}]}), "/sweep/sweep", "cannot stand"),
        (
            json!({"seed": Vec::from_iter(0..77), "slices": Vec::from_iter(1..14)}),
            "/sweep",
            "1001 combinations",
        ),
    ];
    for (paths, pointer, says) in cases {
        let error = &refusal(&json!({"preset": "fhn", "sweep": paths}).to_string()).errors[0];
        assert!(error.pointer == pointer && error.detail.contains(says), "{error}");
    }
}
