//! Networks of repeated measures: diaries, panels and one person's series.

mod occasions;

pub use occasions::Occasions;
