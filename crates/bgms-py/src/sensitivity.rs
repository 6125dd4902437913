//! The evidence at other scales of the slab.

use bgms::Criteria;
use bgms::posterior::ScaledPrior;
use numpy::ndarray::{ArrayView1, Axis};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::convert::python_error;
use crate::fit::{Fit, verdict_code};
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

/// The code of the verdict for each row of log Bayes factor, log odds of the sign, and size bound.
#[pyfunction]
pub fn verdicts<'py>(
    rows: PyReadonlyArray2<'py, f64>,
    evidence_threshold: f64,
    negligible_size: f64,
) -> Bound<'py, PyArray1<i8>> {
    let criteria = Criteria { evidence_threshold, negligible_size };
    let code = |row: ArrayView1<f64>| verdict_code(criteria.verdict(row[0], row[1], row[2]));
    rows.as_array().map_axis(Axis(1), code).into_pyarray(rows.py())
}

#[pyfunction]
pub fn slab_stretch(fit: &Fit, pair: usize, standardized: bool) -> PyResult<Option<f64>> {
    fit.0.slab_stretch(pair, standardized).map_err(python_error)
}
