//! The checks of a study's layout.

use bgms::data::RawColumn;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::plan::Plan;
use crate::wait::Watcher;

#[pyfunction]
pub fn label_order(labels: Vec<String>) -> Vec<usize> {
    bgms::data::label_order(&labels)
}

/// For each that is found: its place among the candidates, its clusters and its design effect.
#[pyfunction]
pub fn undeclared_clusters(
    py: Python<'_>,
    plan: &Plan,
    candidates: Vec<(String, PyReadonlyArray1<f64>)>,
    watcher: Watcher,
) -> PyResult<Vec<(usize, usize, f64)>> {
    let candidates: Vec<RawColumn> = (candidates.into_iter())
        .map(|(name, values)| RawColumn::new(name, values.as_array().to_vec()))
        .collect();
    let found = watcher.wait(py, |progress| plan.0.undeclared_clusters(&candidates, progress))?;
    Ok(found.iter().map(|one| (one.candidate, one.clusters, one.design_effect)).collect())
}
