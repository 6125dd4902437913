//! Networks of repeated measures: diaries, panels and one person's series.

mod occasions;
mod timing;

pub use occasions::Occasions;
pub use timing::{TimeScale, Timing};
