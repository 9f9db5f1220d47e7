//! The draws of an inference as CSV.

use std::io::{self, Write};

use paratime_experiment::Samples;

pub(crate) fn write_csv(samples: &Samples, out: impl Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(["chain", "draw"].into_iter().chain(samples.unknowns.iter().map(String::as_str)))?;
    for (number, chain) in (1..).zip(&samples.values) {
        for draw in 0..chain.first().map_or(0, Vec::len) {
            writer.serialize((
                number,
                draw + 1,
                chain.iter().map(|unknown| unknown[draw]).collect::<Vec<_>>(),
            ))?;
        }
    }
    writer.flush()
}
