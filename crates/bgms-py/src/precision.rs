//! What is computed from the precision matrix of every draw.

use numpy::{IntoPyArray, PyArray3};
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
    let rows = watcher.wait(py, |progress| fit.0.precision().residual_variances(progress))?;
    convert::estimates(py, &rows)
}

#[pyfunction]
pub fn partial_correlations<'py>(
    py: Python<'py>,
    fit: &Fit,
    watcher: Watcher,
) -> PyResult<Bound<'py, PyDict>> {
    let rows = watcher.wait(py, |progress| fit.0.precision().partial_correlations(progress))?;
    convert::estimates(py, &rows)
}

#[pyfunction]
pub fn partial_correlation_draws<'py>(py: Python<'py>, fit: &Fit) -> Bound<'py, PyArray3<f64>> {
    py.detach(|| fit.0.precision().partial_correlation_draws()).into_pyarray(py)
}
