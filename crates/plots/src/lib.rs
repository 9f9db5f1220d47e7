//! Paratime's plots, as SVG that stands alone: no script, no font file and no link.
//!
//! A [`Plot`] draws what a [`Source`] has. Data is thinned as it streams past, lines to their extremes in
//! each column of pixels and fields to an embedded PNG, so no plot reaches a megabyte.

mod canvas;
mod charts;
mod plot;
mod source;

pub use plot::{DEFAULT_WIDTH, Plot, WIDTHS};
pub use source::{Contents, History, Source, StoredSolution};
