//! A parent job with a child for each case.

use serde_json::{Value, json};

use crate::harness::specs::{self, with};
use crate::harness::{Server, column, wait_until};

/// Its first case is quick, and the other two are endless.
fn stuck_sweep(server: &Server) -> (String, Vec<String>) {
    let id = server.submit(&with(specs::endless(), json!({"sweep": {"fine.steps": [1e4, 1e15, 1e14]}})));
    let ids = column(&server.list(&format!("parent={id}")), "id");
    let mut cases: Vec<String> = serde_json::from_value(ids).unwrap();
    cases.reverse();
    server.solving(&cases[1]);
    (id, cases)
}

fn statuses(server: &Server, cases: &[String]) -> Value {
    cases.iter().map(|case| server.job(case)["status"].take()).collect()
}

#[test]
fn the_result_is_the_table_of_the_cases() {
    let server = Server::start(&[]);
    let sweep = json!({"sweep": {"name": ["=1+1", "b"], "max_iterations": [2, 50]}});
    let id = server.solve(&with(specs::tiny(), sweep));
    let job = server.job(&id);
    assert!(job["cases"] == 4 && job["finished_cases"] == 4);

    let rows = server.part(&id, "result").json(200)["rows"].take();
    assert_eq!(rows[1]["values"], json!({"name": "=1+1", "max_iterations": 50}));
    assert_eq!(column(&column(&rows, "result"), "iterations"), json!([2, 15, 2, 15]));
    assert!(rows[2]["error"].is_string() && rows[3]["error"].is_null());
    let case = rows[3]["job"].as_str().unwrap();
    assert_eq!(server.job(case)["parent"], id);
    assert_eq!(server.part(case, "result").json(200)["timings"], rows[3]["result"]["timings"]);

    let csv = server.part(&id, "result.csv").text;
    assert!(
        csv.starts_with("name,max_iterations,converged,iterations,") && csv.contains("\n'=1+1,50,true,15,"),
        "{csv}"
    );
    server.part(&id, "solution.json").problem(409, "no-output");
    server.part(case, "result.csv").problem(409, "no-output");
}

#[test]
fn it_fails_if_every_case_does() {
    let server = Server::start(&[]);
    let id = server.submit(&with(specs::blow_up(), json!({"sweep": {"seed": [1, 2]}})));
    assert_eq!(server.finished(&id)["error"]["type"], "urn:paratime:sweep-failed");
    assert!(server.part(&id, "result").json(200)["rows"][1]["error"].is_string());
}

#[test]
fn one_bad_case_refuses_it_whole() {
    let server = Server::start(&[]);
    let reply = server.post(&with(specs::tiny(), json!({"sweep": {"slices": [10, 0]}})));
    assert_eq!(reply.problem(422, "invalid-spec")["errors"][0]["pointer"], "/sweep/slices");
    assert_eq!(server.list(""), json!([]));
}

#[test]
fn cases_run_in_turn_and_are_cancelled_with_their_parent() {
    let server = Server::start(&[]);
    let (id, cases) = stuck_sweep(&server);
    assert_eq!(statuses(&server, &cases), json!(["succeeded", "running", "queued"]));
    assert!(server.job(&id)["status"] == "running" && server.job(&id)["finished_cases"] == 1);

    assert_eq!(server.cancel(&id).json(200)["status"], "cancelled");
    assert_eq!(statuses(&server, &cases), json!(["succeeded", "cancelled", "cancelled"]));
    wait_until(|| server.worker(&cases[1], 0).is_gone());
    let rows = server.part(&id, "result").json(200)["rows"].take();
    assert!(rows[0]["result"].is_object() && rows[2]["error"] == "The case was cancelled.");
}

#[test]
fn it_goes_on_past_a_restart_and_past_cancelled_cases() {
    let mut server = Server::start(&[]);
    let (id, cases) = stuck_sweep(&server);
    server.restart(&[]);
    server.solving(&cases[1]);
    server.cancel(&cases[2]);
    assert_eq!(server.job(&id)["status"], "running");
    server.cancel(&cases[1]);
    assert_eq!(server.finished(&id)["status"], "succeeded");
    assert_eq!(server.job(&cases[0])["attempts"], 1);
}

#[test]
fn cases_are_deleted_with_their_parent_and_not_alone() {
    let server = Server::start(&[]);
    let (id, cases) = stuck_sweep(&server);
    server.delete(&cases[0]).problem(409, "part-of-sweep");
    assert_eq!(server.delete(&id).status, 204);
    assert_eq!(server.list(""), json!([]));
    wait_until(|| server.worker(&cases[1], 0).is_gone() && server.database().stray_chunks() == 0);
}

#[test]
fn a_list_can_leave_out_the_cases() {
    let server = Server::start(&[]);
    let sweep = server.solve(&json!({"preset": "fhn", "sweep": {"seed": [1, 2]}}));
    assert_eq!(server.list("").as_array().unwrap().len(), 3);
    assert_eq!(column(&server.list("cases=false"), "id"), json!([sweep]));
}
