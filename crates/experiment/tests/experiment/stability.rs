//! A step past the stability limit is named, with one that works; true growth is left alone.

use paratime_experiment::FailureKind;
use serde_json::{Value, json};

use crate::{end, failure, patched, solve};

/// Euler's limit here is 3200 steps, and RK4's is 2298.
fn heat(patch: Value) -> Value {
    let spec = json!({
        "problem": {
            "grid": {"x": {"range": [0, 1], "nodes": 41}}, "equations": {"u": "dxx(u)"},
            "boundary": {"u": {"all": {"value": 0}}}, "initial": {"u": "x*(1 - x)"}, "time": [0, 1]
        },
        "method": "parareal", "slices": 4, "coarse": {"scheme": "euler", "steps": 4000}, "fine": {"steps": 8000}
    });
    patched(&spec, &patch)
}

/// Checks that `role` is blamed, and that the spec is solved with the step count that is offered.
fn offered_steps(spec: &Value, role: &str) -> u64 {
    let failure = failure(spec);
    assert_eq!(failure.kind, FailureKind::Unstable, "{failure}");
    assert!(failure.detail.contains(&format!("The {role} solver is unstable")), "{failure}");
    let steps = failure.detail.rsplit("\"steps\": ").next().unwrap().trim_end_matches('.').parse().unwrap();
    let mended = solve(&patched(spec, &json!({role: {"steps": steps}}))).report;
    assert!(mended.converged && end(&mended).iter().all(|value| value.abs() < 10.0));
    steps
}

#[test]
fn a_step_past_the_limit_names_its_solver_and_one_that_works() {
    for steps in [8, 1000, 3100] {
        let offered = offered_steps(&heat(json!({"coarse": {"steps": steps}})), "coarse");
        assert!((3200..4000).contains(&offered), "{steps} steps: {offered}");
    }
    for steps in [4, 2000, 2288] {
        let offered = offered_steps(&heat(json!({"method": "serial", "fine": {"steps": steps}})), "fine");
        assert!((2298..2900).contains(&offered), "{steps} steps: {offered}");
    }
}

#[test]
fn nonlinear_waves_and_stiff_odes_are_told_too() {
    let burgers =
        json!({"preset": "burgers", "method": "serial", "slices": 1, "fine": {"scheme": "rk8", "steps": 20}});
    offered_steps(&burgers, "fine");
    let wave = json!({"equations": {"u": "v", "v": "dxx(u)"}, "initial": {"v": 0}, "time": [0, 10]});
    let offered =
        offered_steps(&heat(json!({"problem": wave, "method": "serial", "fine": {"steps": 240}})), "fine");
    assert!((280..400).contains(&offered), "{offered}");
    let stiff = json!({"equations": {"y": "-1000*(y - cos(t))"}, "initial": {"y": 0}, "time": [0, 0.1]});
    offered_steps(&json!({"problem": stiff, "fine": {"steps": 20}}), "fine");
}

#[test]
fn an_instability_that_sets_in_later_never_passes_for_an_answer() {
    for growth in ["1 + t", "1 + 4*t"] {
        let problem = json!({"equations": {"u": format!("({growth})*dxx(u)")}});
        let failure = failure(&heat(
            json!({"problem": problem, "method": "serial", "slices": 1, "fine": {"steps": 4200}}),
        ));
        assert_eq!(failure.kind, FailureKind::Unstable, "{growth}: {failure}");
    }
}

#[test]
fn true_growth_jumps_and_edges_of_domains_are_not_instabilities() {
    let problems = [
        (json!({"y": "y"}), json!({"y": 1e-20}), 50),
        (json!({"y": "-sign(y)"}), json!({"y": 0}), 1),
        (json!({"y": "sqrt(y)"}), json!({"y": 0}), 1),
        (json!({"x": "1e9*v", "v": "-1e-9*x"}), json!({"x": 0, "v": 1}), 50),
        (
            json!({"a": "1", "b": "1e4*a", "c": "1e4*b", "d": "1e4*c"}),
            json!({"a": 0, "b": 0, "c": 0, "d": 0}),
            50,
        ),
        (json!({"big": "0", "y": "-1e6*y^3"}), json!({"big": 1e12, "y": 1e-3}), 5),
    ];
    for (equations, initial, end) in problems {
        let problem = json!({"equations": equations, "initial": initial, "time": [0, end]});
        for steps in [100, 10_000] {
            assert!(solve(&json!({"problem": problem, "fine": {"steps": steps}})).report.converged);
        }
    }
    let source = json!({"equations": {"y": "1e5*(y > 2)"}, "initial": {"y": 0}, "time": [0, 10]});
    assert!(solve(&json!({"problem": source, "fine": {"scheme": "ab3", "steps": 50}})).report.converged);
    let explosive = json!({"equations": {"u": "dxx(u) + 100*u^2"}, "initial": {"u": "sin(pi*x)"}});
    let failure = failure(&heat(json!({"problem": explosive})));
    assert_eq!(failure.kind, FailureKind::NotFinite, "{failure}");
    assert!(
        failure.detail.contains("`u` is not finite at t = 0.01") && failure.detail.contains("x = 0."),
        "{failure}"
    );
}
