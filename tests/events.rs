//! Server-sent events.

use serde_json::{Value, json};

use crate::harness::specs::{self, with};
use crate::harness::{Server, column};

#[test]
fn a_stream_gives_each_iteration_once_and_then_ends() {
    let server = Server::start(&[]);
    let id = server.submit(&specs::lorenz(1e8));
    let events: Vec<Value> = server.events(&id).collect();
    let iterations: Value = events.iter().filter(|event| event["event"] == "iteration").cloned().collect();
    let history = server.part(&id, "result").json(200)["history"].take();
    assert_eq!(column(&iterations, "data"), history);
    assert_eq!(column(&iterations, "id"), column(&history, "iteration"));
    assert_eq!(events.last().unwrap(), &json!({"event": "end", "data": server.job(&id)}));
}

#[test]
fn iterations_and_progress_arrive_while_the_job_runs() {
    let server = Server::start(&[]);
    let id = server.submit(&with(specs::endless(), json!({"slices": 100_000, "fine": {"steps": 1e11}})));
    let mut events = server.events(&id);
    assert_eq!(events.find(|event| event["id"] == 2).unwrap()["data"]["converged_slices"], 2);
    assert_eq!(events.find(|event| event["event"] == "progress").unwrap()["data"]["status"], "running");
    server.cancel(&id);
    assert_eq!(events.last().unwrap()["data"]["status"], "cancelled");
}

#[test]
fn a_stream_resumes_after_the_last_event_id() {
    let mut server = Server::start(&[]);
    let id = server.solve(&specs::tiny());
    server.restart(&[]);
    let events: Value = server.with("last-event-id", "13").events(&id).collect();
    assert_eq!(column(&events, "id"), json!([14, 15, null]));
    server.with("last-event-id", "x").part(&id, "events").problem(400, "bad-request");
}

#[test]
fn a_sweeps_stream_counts_its_finished_cases() {
    let server = Server::start(&[]);
    let id = server.submit(&with(specs::endless(), json!({"sweep": {"seed": [1, 2]}})));
    let mut events = server.events(&id);
    assert_eq!(events.next().unwrap()["data"]["finished_cases"], 0);
    server.cancel(server.list(&format!("parent={id}"))[0]["id"].as_str().unwrap());
    assert!(events.any(|event| event["data"]["finished_cases"] == 1));
    server.delete(&id);
    assert!(events.all(|event| event["event"] == "progress"));
}
