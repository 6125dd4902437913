//! What concerns the continuous variables alone.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert;
use crate::fit::Fit;
use crate::wait::Watcher;

/// The centre and the scale of each column.
#[pyfunction]
pub fn units(fit: &Fit) -> Vec<(f64, f64)> {
    fit.0.plan().units().iter().map(|units| (units.centre, units.scale)).collect()
}

#[pyfunction]
pub fn residual_variances<'py>(
    py: Python<'py>,
    fit: &Fit,
    watcher: Watcher,
) -> PyResult<Bound<'py, PyDict>> {
    let rows = watcher.wait(py, |progress| fit.0.residual_variances(progress))?;
    convert::estimates(py, &rows)
}

/// For each column: whether it is fitted as normal scores, and the rows with wild values.
#[pyfunction]
pub fn margins(fit: &Fit) -> Vec<(bool, Vec<usize>)> {
    let (plan, columns) = (fit.0.plan(), fit.0.plan().table().columns().iter());
    columns
        .enumerate()
        .map(|(k, column)| (plan.ranked().contains(&k), column.wild_rows()))
        .collect()
}
