//! The learned corrections, beyond the published cases.

use paratime_experiment::Resources;
use serde_json::{Value, json};

use crate::{experiment, patched, refusal, resources, solve};

const LEARNED: [&str; 4] = ["gparareal", "nngparareal", "rwparareal", "secant"];

/// The six published ODEs, with cheap fine solvers.
const ODES: [(&str, u64); 6] = [
    ("fhn", 16_000),
    ("rossler", 450_000),
    ("hopf", 17_408),
    ("brusselator", 25_000),
    ("lorenz", 22_500),
    ("double-pendulum", 6400),
];

fn iterations(spec: &Value, patch: Value) -> usize {
    solve(&patched(spec, &patch)).report.iterations
}

#[test]
fn secant_with_probes_passes_the_best_published_sum() {
    for seed in 0..3 {
        let spec = json!({"method": "secant", "model": {"probes": 3}, "stop": "increment", "seed": seed});
        let sum: usize = ODES
            .map(|(preset, steps)| iterations(&spec, json!({"preset": preset, "fine": {"steps": steps}})))
            .iter()
            .sum();
        assert!(sum <= 46, "seed {seed}: {sum}");
    }
}

#[test]
fn probes_are_counted_and_fill_only_idle_lanes() {
    let spec = json!({"preset": "fhn", "method": "secant", "fine": {"steps": 4000}});
    let report = solve(&patched(&spec, &json!({"model": {"probes": 2}}))).report;
    assert_eq!(report.history[0].probe_solves, 80);
    assert_eq!(report.probe_solves, report.history.iter().map(|record| record.probe_solves).sum::<usize>());
    let open: usize = report.history.iter().map(|record| 40 - record.converged_slices).sum();
    assert_eq!(report.fine_solves, 40 + open + report.probe_solves);

    let chosen = |threads| {
        let report =
            experiment(&spec).run(&Resources { threads, ..resources() }, &mut (), None).unwrap().report;
        (report.spec.model.unwrap().probes.unwrap(), report.history[0].probe_solves)
    };
    assert_eq!(chosen(1), (0, 0));
    assert!(matches!(chosen(64), (1..=7, 40..)));
}

#[test]
fn every_model_learns_equations_that_mention_time_and_uneven_slices() {
    let forced = json!({
        "problem": {"equations": {"x": "v", "v": "-0.05*v - x - x^3/5 + cos(0.4*t)"}, "initial": {"x": 0, "v": 0}, "time": [0, 80]},
        "slices": 64, "coarse": {"scheme": "rk2", "steps": 192}, "fine": {"steps": 6400}, "compare_serial": true
    });
    let boundaries: Vec<f64> = (0..=40).map(|index| 40.0 * (f64::from(index) / 40.0).powf(1.2)).collect();
    let uneven =
        json!({"preset": "fhn", "slices": boundaries, "fine": {"steps": 4000}, "compare_serial": true});
    for spec in [forced, uneven] {
        let plain = iterations(&spec, json!({"method": "parareal"}));
        for method in LEARNED {
            let report = solve(&patched(&spec, &json!({"method": method}))).report;
            assert!(report.serial.unwrap().max_difference < 1e-5, "{method}: {:?}", report.serial);
            assert!(
                report.iterations <= plain + 1,
                "{method}: {} iterations, and {plain} without",
                report.iterations
            );
        }
    }
}

#[test]
fn every_model_reaches_the_serial_answer_on_awkward_problems() {
    let ode = |equations: Value, initial: Value| {
        json!({
            "problem": {"equations": equations, "initial": initial, "time": [0, 1.9]},
            "slices": 12, "coarse": {"scheme": "euler", "steps": 12}, "fine": {"steps": 1200}
        })
    };
    let specs = [
        ode(json!({"y": 0}), json!({"y": 0})),
        ode(json!({"y": 1, "z": "-z"}), json!({"y": 1e9, "z": 1e-200})),
        ode(json!({"y": "-sqrt(y)"}), json!({"y": 1})),
        ode(json!({"y": "-30*y^3"}), json!({"y": 1})),
        ode(json!({"y": "100*y"}), json!({"y": 1e150})),
        json!({"preset": "heat", "problem": {"time": [0, 1]}, "slices": 8, "fine": {"dt": 5e-4}}),
        json!({"preset": "brusselator", "model": {"max_samples": 25, "neighbors": 1}}),
        json!({"preset": "brusselator", "model": {"neighbors": 60, "neurons": 3, "ridge": 1e-9, "probes": 1}}),
    ];
    for (spec, method) in specs.iter().flat_map(|spec| LEARNED.map(|method| (spec, method))) {
        let report = solve(&patched(spec, &json!({"method": method, "compare_serial": true}))).report;
        assert!(report.serial.unwrap().max_difference < 1e-5, "{method}: {:?} on {spec}", report.serial);
    }
}

#[test]
fn each_setting_of_rwparareal_has_its_effect() {
    let spec = json!({"preset": "fhn", "method": "rwparareal", "fine": {"steps": 4000}});
    let increment = |patch: Value| solve(&patched(&spec, &patch)).report.history[1].increment;
    for patch in [json!({"neighbors": 3}), json!({"neurons": 50}), json!({"ridge": 1e-3})] {
        assert_ne!(increment(json!({"model": patch})), increment(json!({})), "{patch}");
    }
    assert_ne!(increment(json!({"seed": 1})), increment(json!({})));
}

#[test]
fn gparareal_that_would_outgrow_memory_is_told_what_to_use() {
    let error = &refusal(r#"{"preset": "lorenz", "method": "gparareal", "slices": 20000}"#).errors[0];
    assert_eq!(error.pointer, "/method");
    assert!(error.detail.contains("GB of memory") && error.detail.contains("`secant`"), "{error}");
    let other = experiment(&json!({"preset": "lorenz", "method": "secant", "slices": 20000}));
    assert_eq!(other.check_fits(&resources()), Ok(()));
}
