//! The service's figures, from the real binary on loopback: `cargo bench -p paratime`.
//!
//! A word after `--` picks the measurements whose names hold it.

#[path = "../../../../tests/harness/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
mod harness;
mod outputs;

use std::thread;
use std::time::{Duration, Instant};

use harness::specs::{self, with};
use harness::{Client, Server, run};
use serde_json::{Value, json};

const MEASUREMENTS: [(&str, fn()); 9] = [
    ("tiny jobs", tiny_jobs),
    ("status poll", status_poll),
    ("overhead", overhead),
    ("listing", listing),
    ("cancel", cancel),
    ("checkpoints", checkpoints),
    ("stopping", stopping),
    ("plots", outputs::plots),
    ("downloads", outputs::downloads),
];

fn main() {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    for (name, measure) in MEASUREMENTS.into_iter().filter(|(name, _)| name.contains(&wanted)) {
        println!("{name}");
        measure();
    }
}

fn cores() -> usize {
    thread::available_parallelism().unwrap().get()
}

fn start(flags: &[&str]) -> Server {
    Server::start(&[flags, &[&format!("--threads={}", cores())]].concat())
}

fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

fn quantile(samples: &[f64], share: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

/// Submits, waits and fetches the result.
fn end_to_end(client: &Client, spec: &Value) {
    let id = client.with("prefer", "wait=60").submit(spec);
    assert_eq!(client.part(&id, "result").json(200)["converged"], true);
}

/// Keeps every core busy in the fine sweep for days.
fn busy() -> Value {
    with(specs::lorenz(1e14), json!({"slices": 64 * cores()}))
}

/// Gives jobs that are all solving, one in each place.
fn fill(server: &Server) -> Vec<String> {
    let ids: Vec<_> = (0..=cores()).map(|_| server.submit(&busy())).collect();
    ids.iter().for_each(|id| drop(server.solving(id)));
    ids
}

fn tiny_jobs() {
    const JOBS: usize = 2400;
    let server = start(&[]);
    let decay = json!({
        "problem": {"equations": {"y": "-y"}, "initial": {"y": 1}, "time": [0, 1]},
        "method": "parareal",
        "slices": 4,
        "coarse": {"scheme": "rk1", "steps": 4},
        "fine": {"scheme": "rk4", "steps": 100}
    });
    for (name, spec) in [("y' = -y", decay), ("the Lorenz preset", specs::tiny())] {
        let [alone, together] = [1, 8].map(|clients| {
            let submit = || {
                let client = Client::new(&server.address);
                (0..JOBS / clients).for_each(|_| end_to_end(&client, &spec));
            };
            JOBS as f64
                / seconds(|| thread::scope(|scope| (0..clients).for_each(|_| drop(scope.spawn(submit)))))
        });
        println!("  {name}: {alone:.0} a second from one client, {together:.0} from eight");
    }
}

fn status_poll() {
    let server = start(&[]);
    let ids = fill(&server);
    let poll = |_| {
        thread::sleep(Duration::from_millis(2));
        1e3 * seconds(|| drop(server.job(&ids[0])))
    };
    let times: Vec<f64> = (0..2000).map(poll).collect();
    let [median, p99, most] = [0.5, 0.99, 1.0].map(|share| quantile(&times, share));
    println!("  with all cores solving: median {median:.2} ms, p99 {p99:.2} ms, slowest {most:.2} ms");
}

fn overhead() {
    let server = start(&[]);
    let locally = |spec: &Value| seconds(|| assert!(run(spec, &["--json"]).status.success()));
    let trials = [(); 5].map(|()| locally(&specs::lorenz(1e8)));
    let spec = specs::lorenz((1e8 / quantile(&trials, 0.5)).round());
    let (local, served): (Vec<_>, Vec<_>) =
        (0..11).map(|_| (locally(&spec), seconds(|| end_to_end(&server, &spec)))).unzip();
    let ratios: Vec<f64> = served.iter().zip(&local).map(|(served, local)| served / local).collect();
    let [local, served, ratio] = [local, served, ratios].map(|samples| quantile(&samples, 0.5));
    println!("  `paratime run` {local:.3} s, over HTTP {served:.3} s; median ratio of 11 pairs {ratio:.3}");
}

fn listing() {
    let servers = [100, 100_000].map(|count| {
        let server = start(&[]);
        (0..100).for_each(|_| end_to_end(&server, &specs::tiny()));
        if count > 100 {
            server.database().execute(include_str!("multiply.sql"));
        }
        assert_eq!(server.database().count("SELECT count(*) FROM jobs"), count);
        server
    });
    let deep = format!("before={}", servers[1].list("limit=500")[499]["id"].as_str().unwrap());
    for queries in
        [[""; 2], ["status=succeeded"; 2], ["name=Lorenz"; 2], ["name=Lorenz&status=failed"; 2], ["", &deep]]
    {
        let time = |which: usize| {
            1e3 * seconds(|| drop(servers[which].get(&format!("/v1/jobs?{}", queries[which]))))
        };
        let (few, many): (Vec<_>, Vec<_>) = (0..500).map(|_| (time(0), time(1))).unzip();
        let [few, many] = [few, many].map(|times| quantile(&times, 0.5));
        println!(
            "  ?{:26.26} {few:.3} ms with 100 jobs, {many:.3} ms with 100,000: ratio {:.2}",
            queries[1],
            many / few
        );
    }
}

fn cancel() {
    let fitting =
        json!({"slices": 200, "fine": {"steps": 4000}, "model": {"neighbors": 200, "neurons": 2000}});
    let server = start(&[]);
    for (place, spec) in [("a slice", busy()), ("a model fit", with(busy(), fitting))] {
        let time = |_| {
            let id = server.submit(&spec);
            server.solving(&id);
            let worker = server.worker(&id, 0);
            1e3 * seconds(|| {
                assert_eq!(server.cancel(&id).json(200)["status"], "cancelled");
                while !worker.is_gone() {
                    thread::sleep(Duration::from_micros(100));
                }
            })
        };
        let times: Vec<f64> = (0..20).map(time).collect();
        let [median, most] = [0.5, 1.0].map(|share| quantile(&times, share));
        println!("  inside {place}, until the worker is gone: median {median:.1} ms, slowest {most:.1} ms");
    }
}

fn checkpoints() {
    for samples in [201, 1_000_000] {
        // With next to no shortest interval, only the cost of a checkpoint limits their rate.
        let server = start(&["--checkpoint-seconds=0.001"]);
        let id = server.solve(&with(specs::lorenz(3e9), json!({"output": {"samples": samples}})));
        let total = server.job(&id)["summary"]["timings"]["total_seconds"].as_f64().unwrap();
        let [count, cost] = ["count", "sum"].map(|part| server.metric(&format!("checkpoint_seconds_{part}")));
        println!(
            "  {samples} samples: {count} checkpoints in {total:.1} s took {:.1}%",
            100.0 * cost / total
        );
    }
}

fn stopping() {
    let mut server = start(&[]);
    let ids = fill(&server);
    let time = seconds(|| assert!(server.terminate().success()));
    assert!(ids.iter().all(|id| server.checkpoint(id).exists()));
    println!("  from SIGTERM to exit, with a checkpoint of each of {} jobs: {time:.2} s", ids.len());
}
