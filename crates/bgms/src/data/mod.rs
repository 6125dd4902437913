//! Validated, coded observations.

mod column;
mod covariate;
mod design;
mod margins;
mod normal_scores;
mod normality;
mod raw;
mod standardise;
mod table;

pub use column::{Column, Kind, Scale};
pub(crate) use covariate::Coding;
pub use covariate::Covariate;
pub use design::Design;
pub use margins::{Margin, Margins};
pub(crate) use normal_scores::Expectation;
pub(crate) use normal_scores::NormalScores;
pub use raw::{NaAction, RawColumn, VariableType};
pub use standardise::Units;
pub use table::Table;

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
