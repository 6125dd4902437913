//! The evidence at other scales of the slab.

use bgms::posterior::ScaledPrior;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

use crate::fit::Fit;
use crate::wait::Watcher;

/// The effective size at each multiple, and the shifts of the log Bayes factors with their errors.
type Reweighting<'py> = (Vec<f64>, Bound<'py, PyArray2<f64>>, Bound<'py, PyArray2<f64>>);

#[pyfunction]
pub fn reweight<'py>(
    py: Python<'py>,
    fit: &Fit,
    multiples: Vec<f64>,
    fixed_rate: bool,
    watcher: Watcher,
) -> PyResult<Reweighting<'py>> {
    let found = watcher.wait(py, |progress| {
        ScaledPrior::of(&fit.0, fixed_rate)?.reweight(&fit.0.posterior(), &multiples, progress)
    })?;
    Ok((found.ess, found.shift.into_pyarray(py), found.mcse.into_pyarray(py)))
}

/// The inclusion probabilities of each chain alone.
#[pyfunction]
pub fn chain_probabilities(fit: &Fit) -> Vec<Vec<f64>> {
    fit.0.chains().iter().map(|chain| chain.draws().inclusion_probabilities()).collect()
}
