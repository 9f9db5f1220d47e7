//! The published iteration counts beside ours, and what the models cost.
//!
//! `cargo bench -p paratime-benches --bench published [-- NAME...]`. A name picks the presets that
//! contain it; `models` picks the table of model times. The fine solvers are far cheaper than the
//! published ones, which leaves the counts as they are, chaotic runs apart.

use paratime_benches::{figure, is_wanted, print_head, solve, with};
use serde_json::{Value, json};

const METHODS: [&str; 4] = ["parareal", "gparareal", "nngparareal", "rwparareal"];

/// A method that has no published count, and is not run.
const SKIP: i32 = 0;

/// A method that has no published count, but is run.
const OURS: i32 = -1;

/// A preset, its fine scheme and steps for each slice, the published neighbours of nnGParareal and
/// RWParareal, and the published count of each method.
type Row = (&'static str, &'static str, u64, [u64; 2], [i32; 4]);

/// From Gattiglio, Grigoryeva and Tamborrino (2024).
#[rustfmt::skip]
const ROWS: [Row; 33] = [
    ("fhn", "rk4", 4000, [15, 4], [11, 5, 5, OURS]),
    ("rossler", "rk4", 11250, [15, 4], [18, 13, 12, OURS]),
    ("hopf", "rk8", 544, [15, 4], [19, 10, 9, OURS]),
    ("brusselator", "rk4", 1000, [14, 4], [19, 20, 17, OURS]),
    ("lorenz", "rk4", 450, [14, 4], [15, 11, 9, OURS]),
    ("double-pendulum", "rk8", 200, [15, 4], [15, 10, 10, OURS]),
    ("hopf-64", "rk8", 272, [15, 4], [30, 14, 11, OURS]),
    ("hopf-128", "rk8", 136, [15, 4], [54, 16, 13, OURS]),
    ("hopf-256", "rk8", 68, [15, 4], [97, 18, 16, OURS]),
    ("hopf-512", "rk8", 34, [15, 4], [149, 19, 19, OURS]),
    ("thomas", "rk4", 1000, [18, 4], [30, 25, 24, OURS]),
    ("thomas-64", "rk4", 500, [18, 4], [20, 15, 16, OURS]),
    ("thomas-128", "rk4", 1000, [18, 4], [100, 64, 63, OURS]),
    ("thomas-256", "rk4", 1000, [18, 4], [256, SKIP, 159, OURS]),
    ("thomas-512", "rk4", 500, [18, 4], [180, SKIP, 69, OURS]),
    ("burgers-t5", "rk8", 20, [18, 3], [10, 6, 9, OURS]),
    ("burgers", "rk8", 20, [18, 3], [90, 8, 14, 10]),
    ("burgers-1128", "rk4", 400, [18, 3], [91, SKIP, 6, 4]),
    ("fhn-pde", "rk8", 21, [20, 3], [25, 8, 12, OURS]),
    ("fhn-pde-12", "rk8", 40, [20, 3], [67, 7, 10, OURS]),
    ("fhn-pde-14", "rk8", 60, [20, 3], [44, SKIP, 5, OURS]),
    ("fhn-pde-16", "rk8", 70, [20, 3], [79, SKIP, 6, OURS]),
    ("diffusion-reaction", "rk4", 40, [20, 3], [53, SKIP, 16, 12]),
    ("diffusion-reaction-28", "rk4", 30, [20, 3], [93, SKIP, 20, 12]),
    ("diffusion-reaction-41", "rk4", 20, [20, 3], [195, SKIP, OURS, 12]),
    ("diffusion-reaction-77", "rk4", 8, [20, 3], [58, SKIP, SKIP, 6]),
    ("diffusion-reaction-113", "rk4", 8, [20, 3], [27, SKIP, SKIP, 5]),
    ("diffusion-reaction-164", "rk4", 12, [20, 3], [19, SKIP, SKIP, 4]),
    ("diffusion-reaction-235", "rk4", 24, [20, 3], [14, SKIP, SKIP, 4]),
    ("shallow-water", "rk4", 20, [20, 4], [52, SKIP, SKIP, 14]),
    ("shallow-water-144x72", "rk4", 20, [20, 4], [50, SKIP, SKIP, 13]),
    ("shallow-water-201x101", "rk4", 20, [20, 4], [14, SKIP, SKIP, 9]),
    ("shallow-water-264x133", "rk4", 24, [20, 4], [8, SKIP, SKIP, 6]),
];

/// Further seeds are tried only if the first solve is quicker than this.
const QUICK_SECONDS: f64 = 3.0;

fn main() {
    let columns = [
        "Preset",
        "Parareal",
        "GParareal",
        "nnGParareal",
        "RWParareal",
        "`secant`",
        "with 1 probe",
        "with 3",
    ];
    print_head("Iterations: ours, with the published count in brackets", &columns);
    ROWS.iter().filter(|row| is_wanted(row.0)).for_each(print_counts);

    print_head("Model time on one core", &["Preset", "Method", "Iterations", "Seconds"]);
    let timed: [(&str, &[&str]); 3] = [
        ("lorenz", &["gparareal", "nngparareal", "rwparareal", "secant"]),
        ("fhn-pde", &["gparareal", "nngparareal", "rwparareal", "secant"]),
        ("diffusion-reaction-235", &["rwparareal", "secant"]),
    ];
    for (preset, methods) in timed.into_iter().filter(|_| is_wanted("models")) {
        let row = ROWS.iter().find(|row| row.0 == preset).expect("it is in the table");
        for method in methods {
            let report = solve(&with(&spec(row, method, 0), json!({"threads": 1}))).report;
            println!(
                "| {preset} | {method} | {} | {} |",
                report.iterations,
                figure(report.timings.model_seconds)
            );
        }
    }
}

fn spec(&(preset, scheme, steps, [gaussian, random], _): &Row, method: &str, probes: u64) -> Value {
    let slices =
        paratime_experiment::presets::get(preset).expect("it is a preset")["slices"].as_u64().unwrap_or(1);
    let neighbors =
        [("nngparareal", gaussian), ("rwparareal", random)].into_iter().find(|own| own.0 == method);
    json!({
        "preset": preset, "method": method, "model": {"neighbors": neighbors.map(|own| own.1), "probes": probes},
        "fine": {"scheme": scheme, "steps": steps * slices}, "stop": "increment", "output": {"samples": 1}
    })
}

/// The median over five seeds, or the first seed's count, starred, if a solve is slow.
fn count(spec: &Value) -> String {
    let with_seed = |seed: u64| solve(&with(spec, json!({"seed": seed}))).report;
    let first = with_seed(0);
    if first.timings.total_seconds > QUICK_SECONDS {
        return format!("{}*", first.iterations);
    }
    let mut counts: Vec<usize> =
        (1..5).map(|seed| with_seed(seed).iterations).chain([first.iterations]).collect();
    counts.sort_unstable();
    counts[2].to_string()
}

fn print_counts(row: &Row) {
    let published = METHODS.into_iter().zip(row.4).map(|(method, published)| match published {
        SKIP => String::new(),
        OURS => count(&spec(row, method, 0)),
        _ => format!("{} ({published})", count(&spec(row, method, 0))),
    });
    let is_ode =
        paratime_experiment::presets::get(row.0).is_ok_and(|preset| preset["problem"]["grid"].is_null());
    let secant = [0, 1, 3].map(|probes| {
        if probes == 0 || is_ode { count(&spec(row, "secant", probes)) } else { String::new() }
    });
    println!("| {} | {} |", row.0, published.chain(secant).collect::<Vec<_>>().join(" | "));
}
