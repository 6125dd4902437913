//! What only a network with moderators has.

use bgms::{Moderation, analysis};
use pyo3::prelude::*;

use crate::convert::{self, Dict, Serde};
use crate::fit::Fit;
use crate::kinds::{Held, for_model};
use crate::wait::Watcher;

/// The value of each of some moderators.
type Point = Vec<(String, f64)>;

fn borrowed(point: &Point) -> Vec<(&str, f64)> {
    point.iter().map(|(name, value)| (name.as_str(), *value)).collect()
}

#[pyfunction]
pub fn moderation_defaults() -> Serde<Moderation> {
    Serde(Moderation::default())
}

#[pyfunction]
pub fn network_at(fit: &Fit, point: Point, watcher: Watcher) -> PyResult<Fit> {
    let view = for_model!(fit.0.inference(), |fit, wrap| {
        wrap(watcher.wait(|progress| fit.at(&borrowed(&point), progress))?.into_inference())
    });
    Ok(Fit(Held::View(view)))
}

#[pyfunction]
pub fn weight_along(
    fit: &Fit,
    pair: usize,
    points: Vec<Point>,
    standardized: bool,
    watcher: Watcher,
) -> PyResult<Dict> {
    let (fit, points) = (fit.0.inference(), Vec::from_iter(points.iter().map(borrowed)));
    let job = |progress: &_| {
        for_model!(fit, |fit| analysis::weight_along(fit, pair, &points, standardized, progress))
    };
    watcher.wait(job).map(|estimates| convert::estimates(&estimates))
}

/// The fields of the result by name.
#[pyfunction]
pub fn any_moderation(
    fit: &Fit,
    covariates: Vec<String>,
    iter: Option<usize>,
    seed: u64,
    watcher: Watcher,
) -> PyResult<Dict> {
    let (fit, names) = (fit.0.whole()?, Vec::from_iter(covariates.iter().map(String::as_str)));
    let found = watcher.wait(|progress| {
        for_model!(fit, |fit| analysis::any_moderation(fit, &names, iter, seed, progress))
    })?;
    Ok(Dict::default()
        .with("log_bf", found.log_bf)
        .with("mcse", found.mcse)
        .with("counts", found.counts)
        .with("warnings", Serde(found.warnings)))
}
