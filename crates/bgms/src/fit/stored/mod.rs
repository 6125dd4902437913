//! The frozen readers of released formats.
//!
//! Each format has types that spell out what it wrote, and that are never edited. Only their
//! migrations follow the live types. They name every field, so that a change to a live type is a
//! compile error here and cannot break a saved fit, and they take nothing from today's defaults.

mod format_1;
pub(super) mod format_2;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use self::format_2::settings::{ExactMethodV2, LikelihoodV2, MarginV2, ShapeV2};

/// For each setting that is newer than some saved fits, the value that gives their posterior.
struct Unstated {
    margins: MarginV2,
    covariate_shape: ShapeV2,
    forced_edges: Vec<(String, String)>,
    forbidden_edges: Vec<(String, String)>,
    likelihood: LikelihoodV2,
    exact_method: ExactMethodV2,
}

const UNSTATED: Unstated = Unstated {
    margins: MarginV2::Gaussian,
    covariate_shape: ShapeV2::Linear,
    forced_edges: Vec::new(),
    forbidden_edges: Vec::new(),
    likelihood: LikelihoodV2::Pseudo,
    exact_method: ExactMethodV2::Auto,
};

fn migrate_all<Old: Into<New>, New>(old: Vec<Old>) -> Vec<New> {
    old.into_iter().map(Into::into).collect()
}

fn migrate_values<Key: Ord, Old: Into<New>, New>(old: BTreeMap<Key, Old>) -> BTreeMap<Key, New> {
    old.into_iter().map(|(key, value)| (key, value.into())).collect()
}
