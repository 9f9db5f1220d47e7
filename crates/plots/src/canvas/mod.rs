//! What every chart is drawn with: a figure, panels with axes, lines, bars and rasters.

mod axis;
mod bars;
mod figure;
mod panel;
mod raster;
mod svg;
mod trace;

pub(crate) use axis::{Axis, Extent, rounded};
pub(crate) use bars::{Bar, bars};
pub(crate) use figure::{Area, Arrangement, Figure, Swatch};
pub(crate) use panel::Panel;
pub(crate) use raster::{Cell, Raster, colour_bar, shade};
pub(crate) use svg::{ALARM, Colour, FAINT, INK, MUTED, Stroke, series};
pub(crate) use trace::Trace;

/// An abscissa and an ordinate.
pub(crate) type Point = [f64; 2];
