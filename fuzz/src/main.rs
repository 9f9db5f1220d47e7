//! Any bytes are either refused with a reason, or give a spec that reads back as itself. The service
//! relies on the second, since it stores the filled-in spec and has a worker read it again.

#![no_main]

use paratime_experiment::{Experiment, Isa, Ranks, Request, Resources};

const RESOURCES: Resources =
    Resources { threads: 2, memory: 1 << 30, isa: Isa::Interpreter, ranks: Ranks::Elsewhere };

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let spec = match Request::from_json(text, &RESOURCES) {
        Ok(Request::Single(experiment)) => experiment.spec().clone(),
        Ok(Request::Sweep(mut sweep)) => sweep.cases.pop().expect("a sweep has a case").spec,
        Err(invalid) => {
            assert!(!invalid.errors.is_empty());
            assert!(
                invalid.errors.iter().all(|error| error.pointer.is_empty() || error.pointer.starts_with('/'))
            );
            return;
        }
    };
    let stored = serde_json::to_vec(&spec).unwrap();
    assert_eq!(Experiment::from_json(&stored).unwrap().spec(), &spec);
});
