//! Paratime's file formats: streaming writers of solutions, sweep tables and posterior draws.
//!
//! A solution comes as its [`Layout`] and its values in chunks of any size. A writer holds one state
//! at a time, however many there are. Numbers are written in the shortest form that reads back to the
//! same bits.

mod samples;
mod solution;
mod states;
mod table;

use std::io::{self, Write};

use paratime_experiment::{Layout, Samples, SweepTable};

use crate::states::States;

/// A file format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// JSON, with the values as one nested array.
    Json,
    /// Comma-separated values with a header, as in RFC 4180.
    Csv,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 2] = [Self::Json, Self::Csv];

    /// The end of a file's name, without the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Csv => "csv",
        }
    }

    /// The value for a `Content-Type` header.
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Csv => "text/csv; charset=utf-8",
        }
    }

    /// Writes a solution in small pieces, so `out` should be buffered. It fails if the chunks end early.
    pub fn write_solution(
        self,
        layout: &Layout,
        chunks: impl IntoIterator<Item = io::Result<impl AsRef<[f64]>>>,
        mut out: impl Write,
    ) -> io::Result<()> {
        let states = States::new(layout, chunks.into_iter());
        match self {
            Self::Json => solution::write_json(layout, states, &mut out)?,
            Self::Csv => solution::write_csv(layout, states, &mut out)?,
        }
        out.flush()
    }

    /// Writes an inference's draws in small pieces, so `out` should be buffered.
    pub fn write_samples(self, samples: &Samples, mut out: impl Write) -> io::Result<()> {
        match self {
            Self::Json => serde_json::to_writer(&mut out, samples)?,
            Self::Csv => samples::write_csv(samples, &mut out)?,
        }
        out.flush()
    }

    /// Writes a sweep's table in small pieces, so `out` should be buffered.
    pub fn write_table(self, table: &SweepTable, mut out: impl Write) -> io::Result<()> {
        match self {
            Self::Json => serde_json::to_writer(&mut out, table)?,
            Self::Csv => table::write_csv(table, &mut out)?,
        }
        out.flush()
    }
}
