//! Validated, coded observations.

mod column;
mod margins;
mod normal_scores;
mod normality;
mod raw;
mod standardise;
mod table;

pub use column::{Column, Kind, Scale};
pub use margins::{Margin, Margins};
pub(crate) use normal_scores::Expectation;
pub(crate) use normal_scores::NormalScores;
pub use raw::{NaAction, RawColumn, VariableType};
pub use standardise::Units;
pub use table::Table;
