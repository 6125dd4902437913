//! What only a comparison of groups has: each group's network, their differences, and one answer for all.

mod differences;
mod groups;
mod overall;

pub use differences::{Difference, centrality_difference, difference};
pub use overall::{Overall, overall};
