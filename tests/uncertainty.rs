//! Ensembles and inferences are jobs like any other.

use serde_json::json;

use crate::harness::Server;

#[test]
fn an_inference_gives_its_posterior_its_bands_and_its_draws() {
    let server = Server::start(&[]);
    let inference = json!({"likelihood": "kalman", "iterations": 50, "chains": 2});
    let id = server
        .solve(&json!({"preset": "fhn-inference", "uncertainty": {"paths": 20}, "inference": inference}));
    let result = server.part(&id, "result").json(200);
    assert_eq!((&result["chains"]["draws"], &result["chains"]["mixed"]), (&json!(80), &json!(false)));
    assert!(server.part(&id, "solution.csv").text.starts_with("t,u1,u2,u1.mean,u2.mean,u1.sd,"));

    let samples = server.part(&id, "samples.json").json(200);
    let csv = server.part(&id, "samples.csv").text;
    let [a, b, c] = [0, 1, 2].map(|unknown| samples["values"][1][unknown][39].clone());
    assert!(
        csv.starts_with("chain,draw,a,b,c\n1,1,") && csv.ends_with(&format!("\n2,40,{a},{b},{c}\n")),
        "{csv}"
    );

    let plain = server.solve(&json!({"preset": "fhn"}));
    let problem = server.part(&plain, "samples.csv").problem(409, "no-output");
    assert_eq!(problem["detail"], "Only an inference has samples.");
}

#[test]
fn a_long_inference_reports_its_phase_and_can_be_cancelled() {
    let server = Server::start(&[]);
    let id = server.submit(&json!({"preset": "fhn-inference", "inference": {"iterations": 500_000}}));
    let job = server.job_once(&id, |job| {
        job["progress"]["phase"] == "inferring" && job["progress"]["seconds_left"].is_number()
    });
    assert!(job["progress"]["sweep_done"].as_f64().unwrap() < 1.0);
    assert_eq!(server.cancel(&id).json(200)["status"], "cancelled");
}
