//! A worker checks a spec.

use std::io;

use paratime_experiment::limits::MAX_SPEC_BYTES;
use paratime_experiment::spec::Spec;
use paratime_experiment::{InvalidSpec, Request, Resources};
use serde_json::json;

use super::protocol::{Outbox, Reply};
use crate::job::Plan;
use crate::problem::refusal;

/// Bytes of swept values, over all the cases. The server holds a sweep's table whole when it writes it.
const MAX_TABLE_BYTES: usize = 8 << 20;

pub(super) fn reply(text: &[u8], resources: &Resources, outbox: &mut Outbox) -> io::Result<()> {
    let jobs = match Request::from_json(text, resources).and_then(|request| plan(request, text, resources)) {
        Ok(jobs) => jobs,
        Err(invalid) => return outbox.send(&Reply::Checked(Err(invalid.into())), &[]),
    };
    for (plan, spec) in jobs {
        outbox.send(&Reply::Planned(plan), &spec)?;
    }
    outbox.send(&Reply::Checked(Ok(())), &[])
}

fn plan(request: Request, text: &[u8], resources: &Resources) -> Result<Vec<(Plan, Vec<u8>)>, InvalidSpec> {
    let sweep = match request {
        Request::Single(experiment) => {
            return Ok(vec![plan_solve(experiment.spec(), experiment.memory(resources), None)?]);
        }
        Request::Sweep(sweep) => sweep,
    };
    let combinations: Vec<String> = sweep.cases.iter().map(|case| json!(case.values).to_string()).collect();
    if combinations.iter().map(String::len).sum::<usize>() > MAX_TABLE_BYTES {
        let detail = format!("The swept values may take {MAX_TABLE_BYTES} bytes, over all the combinations.");
        return Err(refusal("/sweep", detail));
    }
    let priority = sweep.cases.iter().filter_map(|case| case.spec.priority).max().unwrap_or_default();
    let whole = Plan { name: sweep.name, priority, memory: 0, time_limit: None, combination: None };
    let cases = sweep.cases.iter().zip(combinations);
    let cases = cases.map(|(case, combination)| plan_solve(&case.spec, case.memory, Some(combination)));
    [Ok((whole, text.to_vec()))].into_iter().chain(cases).collect()
}

/// The spec is stored with its defaults filled in, so that no later change of a default or a preset alters the job.
fn plan_solve(spec: &Spec, memory: u64, combination: Option<String>) -> Result<(Plan, Vec<u8>), InvalidSpec> {
    let text = serde_json::to_vec(spec).expect("a spec is JSON");
    if text.len() > MAX_SPEC_BYTES {
        let detail = format!(
            "With its defaults filled in and its numbers written out, this spec has {} bytes, and the limit is \
             {MAX_SPEC_BYTES}.",
            text.len()
        );
        return Err(refusal("", detail));
    }
    let (name, priority) = (spec.name.clone(), spec.priority.unwrap_or_default());
    Ok((Plan { name, priority, memory, time_limit: spec.time_limit, combination }, text))
}
