//! The checks of a study's layout.

use bgms::Design;
use bgms::data::{RawColumn, Strata};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::convert::{Serde, python_error};
use crate::plan::Plan;
use crate::wait::Watcher;

/// For each that is found: its item's place among the items, and its value.
#[pyfunction]
pub fn false_ends(
    py: Python<'_>,
    items: Vec<PyReadonlyArray1<f64>>,
) -> PyResult<Vec<(usize, f64)>> {
    let items = Vec::from_iter(items.iter().map(|x| RawColumn::new("", x.as_array().to_vec())));
    let found = py.detach(|| bgms::data::false_ends(&items)).map_err(python_error)?;
    Ok(found.iter().map(|end| (end.item, end.value)).collect())
}

#[pyfunction]
pub fn label_order(labels: Vec<String>) -> Vec<usize> {
    bgms::data::label_order(&labels)
}

/// For each that is found: its place among the candidates, its clusters and its design effect.
#[pyfunction]
pub fn undeclared_clusters(
    plan: &Plan,
    candidates: Vec<(String, PyReadonlyArray1<f64>)>,
    watcher: Watcher,
) -> PyResult<Vec<(usize, usize, f64)>> {
    let candidates: Vec<RawColumn> = (candidates.into_iter())
        .map(|(name, values)| RawColumn::new(name, values.as_array().to_vec()))
        .collect();
    let plan = plan.0.plain()?;
    let found = watcher.wait(|progress| plan.undeclared_clusters(&candidates, progress))?;
    Ok(found.iter().map(|one| (one.candidate, one.clusters, one.design_effect)).collect())
}

/// Each exposed row, with the covariate that sets it apart unless several together do.
#[pyfunction]
pub fn exposed_rows(
    py: Python<'_>,
    design: Serde<Design>,
    missing: Vec<Vec<usize>>,
    membership: Option<Vec<usize>>,
) -> PyResult<Vec<(usize, Option<usize>)>> {
    let strata = Strata::of(membership.iter().flatten().map(usize::to_string));
    let exposed = py.detach(|| design.0.exposed_rows(&missing, &strata)).map_err(python_error)?;
    Ok(exposed.iter().map(|exposed| (exposed.row, exposed.covariate)).collect())
}
