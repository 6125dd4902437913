//! What only a comparison of groups has.

use bgms::analysis::{self, Difference};
use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::analysis::Sum;
use crate::convert::{self, Serde};
use crate::fit::{Fit, Held};
use crate::wait::Watcher;

#[pyfunction]
pub fn contrasts<'py>(py: Python<'py>, fit: &Fit) -> Option<Bound<'py, PyArray2<f64>>> {
    Some(fit.0.contrasts()?.into_pyarray(py))
}

#[pyfunction]
pub fn group(py: Python<'_>, fit: &Fit, group: usize, watcher: Watcher) -> PyResult<Fit> {
    watcher.wait(py, |progress| fit.0.group(group, progress)).map(Held::View).map(Fit)
}

#[pyfunction]
pub fn difference<'py>(
    py: Python<'py>,
    fit: &Fit,
    block: &str,
    groups: [usize; 2],
    standardized: bool,
    watcher: Watcher,
) -> PyResult<Bound<'py, PyDict>> {
    let found = watcher
        .wait(py, |progress| analysis::difference(&fit.0, block, groups, standardized, progress))?;
    differences(py, &found)
}

#[pyfunction]
pub fn centrality_difference<'py>(
    py: Python<'py>,
    fit: &Fit,
    sum: Sum,
    groups: [usize; 2],
    watcher: Watcher,
) -> PyResult<Bound<'py, PyDict>> {
    let found = watcher.wait(py, |progress| {
        analysis::centrality_difference(&fit.0, sum.measure(), groups, progress)
    })?;
    differences(py, &found)
}

/// The fields of the result by name.
#[pyfunction]
pub fn overall<'py>(
    py: Python<'py>,
    fit: &Fit,
    iter: Option<usize>,
    seed: u64,
    watcher: Watcher,
) -> PyResult<Bound<'py, PyDict>> {
    let fit = fit.whole()?;
    let found = watcher.wait(py, |progress| analysis::overall(fit, iter, seed, progress))?;
    let (ends, rows): (Vec<_>, Vec<_>) = found.strength_differences.into_iter().unzip();
    let fields = PyDict::new(py);
    fields.set_item("log_bf", found.log_bf)?;
    fields.set_item("mcse", found.mcse)?;
    fields.set_item("counts", found.counts)?;
    fields.set_item("strengths", convert::estimates(py, &found.strengths)?)?;
    fields.set_item("ends", ends)?;
    fields.set_item("differences", differences(py, &rows)?)?;
    fields.set_item("warnings", Serde(found.warnings))?;
    Ok(fields)
}

fn differences<'py>(py: Python<'py>, rows: &[Difference]) -> PyResult<Bound<'py, PyDict>> {
    let table = convert::estimates(py, &Vec::from_iter(rows.iter().map(|row| row.estimate)))?;
    for (k, name) in ["p_positive", "p_zero", "p_negative"].into_iter().enumerate() {
        table.set_item(name, PyArray1::from_iter(py, rows.iter().map(|row| row.signs[k])))?;
    }
    Ok(table)
}
