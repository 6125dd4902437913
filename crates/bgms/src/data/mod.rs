//! Validated, coded observations.

mod column;
mod standardise;
mod table;

pub use column::{Column, Kind, Scale};
pub use standardise::Units;
pub use table::Table;
