//! Validated, coded observations.

mod basis;
mod column;
mod covariate;
pub(crate) mod curve;
mod design;
mod exposure;
mod false_ends;
mod heaps;
mod label_order;
mod level_shares;
mod margins;
mod moderator;
mod normal_scores;
mod normality;
mod ranking;
mod raw;
mod standardise;
mod strata;
mod table;
mod unordered;

pub(crate) use basis::Basis;
pub use column::{Column, Kind, Scale};
pub(crate) use covariate::Coding;
pub use covariate::Covariate;
pub use curve::{Curve, Shape, Shapes};
pub(crate) use curve::{Curves, Interaction};
pub use design::Design;
pub use exposure::ExposedRow;
pub(crate) use exposure::MOST_LEVERAGE;
pub use false_ends::{FalseEnd, false_ends};
pub(crate) use heaps::{Heap, ScoreRange};
pub use label_order::label_order;
pub(crate) use level_shares::LevelShares;
pub use margins::{Margin, Margins};
pub use moderator::{ModeratorCoding, ModeratorFactor};
pub(crate) use normal_scores::{Expectation, NormalScores};
pub(crate) use ranking::RankedColumns;
pub use raw::{NaAction, RawColumn, VariableType};
pub use standardise::Units;
pub(crate) use strata::Estimand;
pub use strata::Strata;
pub use table::Table;
pub(crate) use unordered::{DummyCoded, LevelScores};

/// The `values` in these `rows`.
fn part<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| values[row]).collect()
}

/// The distinct `labels` in order of first appearance, and the place of each label among them.
pub(crate) fn numbered(
    labels: impl IntoIterator<Item = impl AsRef<str>>,
) -> (Vec<String>, Vec<usize>) {
    let (mut distinct, mut places) = (Vec::new(), std::collections::HashMap::new());
    let mut place = |label: &str| {
        *places.entry(label.to_owned()).or_insert_with(|| {
            distinct.push(label.to_owned());
            distinct.len() - 1
        })
    };
    let numbers = labels.into_iter().map(|label| place(label.as_ref())).collect();
    (distinct, numbers)
}
