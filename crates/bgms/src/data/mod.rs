//! Validated, coded observations.

mod column;
mod table;

pub use column::{Column, Kind, Scale};
pub use table::Table;
