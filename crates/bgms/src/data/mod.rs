//! Validated, coded observations.

mod column;
mod raw;
mod standardise;
mod table;

pub use column::{Column, Kind, Scale};
pub use raw::{NaAction, RawColumn, VariableType};
pub use standardise::Units;
pub use table::Table;
