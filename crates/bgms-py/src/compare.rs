//! What only a comparison of groups has.

use bgms::analysis::{self, Difference};
use bgms::{Comparison, ModelSettings};
use numpy::ndarray::Array2;
use pyo3::prelude::*;

use crate::analysis::Sum;
use crate::convert::{self, Dict, Numpy, Serde};
use crate::fit::Fit;
use crate::kinds::{ByModel, Held};
use crate::wait::Watcher;

/// The default settings of the model.
#[pyfunction]
pub fn comparison_defaults() -> Serde<ModelSettings> {
    Serde(ModelSettings::comparing(Comparison::of([""; 0])))
}

#[pyfunction]
pub fn contrasts(fit: &Fit) -> Option<Numpy<Array2<f64>>> {
    fit.plain().ok()?.contrasts().map(Numpy)
}

#[pyfunction]
pub fn group(fit: &Fit, group: usize, watcher: Watcher) -> PyResult<Fit> {
    let fit = fit.plain()?;
    watcher.wait(|progress| fit.group(group, progress)).map(ByModel::Plain).map(Held::View).map(Fit)
}

#[pyfunction]
pub fn difference(
    fit: &Fit,
    block: &str,
    groups: [usize; 2],
    standardized: bool,
    watcher: Watcher,
) -> PyResult<Dict> {
    let fit = fit.plain()?;
    let job = |progress: &_| analysis::difference(fit, block, groups, standardized, progress);
    watcher.wait(job).map(differences)
}

#[pyfunction]
pub fn centrality_difference(
    fit: &Fit,
    sum: Sum,
    groups: [usize; 2],
    watcher: Watcher,
) -> PyResult<Dict> {
    let fit = fit.plain()?;
    let job = |progress: &_| analysis::centrality_difference(fit, sum.measure(), groups, progress);
    watcher.wait(job).map(differences)
}

/// The fields of the result by name.
#[pyfunction]
pub fn overall(fit: &Fit, iter: Option<usize>, seed: u64, watcher: Watcher) -> PyResult<Dict> {
    let fit = fit.whole_plain()?;
    let found = watcher.wait(|progress| analysis::overall(fit, iter, seed, progress))?;
    let (ends, rows): (Vec<_>, Vec<_>) = found.strength_differences.into_iter().unzip();
    Ok(Dict::default()
        .with("log_bf", found.log_bf)
        .with("mcse", found.mcse)
        .with("counts", found.counts)
        .with("strengths", convert::estimates(&found.strengths))
        .with("ends", ends)
        .with("differences", differences(rows))
        .with("warnings", Serde(found.warnings)))
}

fn differences(rows: Vec<Difference>) -> Dict {
    let table = convert::estimates(&Vec::from_iter(rows.iter().map(|row| row.estimate)));
    let sign = |k: usize| Numpy(Vec::from_iter(rows.iter().map(|row| row.signs[k])));
    table.with("p_positive", sign(0)).with("p_zero", sign(1)).with("p_negative", sign(2))
}
