//! Reads JSON into typed specs, with errors that name the place.

mod parse;
mod patch;
mod reader;

pub(crate) use parse::parse;
pub(crate) use patch::merge;
pub(crate) use reader::read;
