//! What only the networks of repeated measures have.

pub mod predictive;

use bgms::storage::Restoration as Begun;
use bgms::temporal::{
    self, Occasions, Shift, StudyCounts, TemporalPlan, TemporalSettings, constants,
};
use bgms::{Design, SamplerSettings, Table};
use numpy::PyReadonlyArray2;
use numpy::ndarray::Array2;
use pyo3::prelude::*;

use crate::convert::{self, Dict, Kinds, Numpy, Serde, python_error};
use crate::fit::Fit;
use crate::kinds::ByModel;
use crate::plan::Plan;
use crate::storage::Restoration;
use crate::wait::Watcher;
use crate::zratio::{Engine, unwrap_engines};

/// The kinds of the columns, their values, the covariates and the occasions.
#[derive(FromPyObject)]
pub struct StudyRows<'py>(Kinds, PyReadonlyArray2<'py, f64>, Serde<Design>, Serde<Occasions>);

impl StudyRows<'_> {
    fn read(self) -> PyResult<(Table, Occasions)> {
        let Self(columns, values, design, Serde(occasions)) = self;
        Ok((convert::designed(columns, &values, design)?, occasions))
    }
}

#[pyfunction]
pub fn temporal_defaults() -> Serde<TemporalSettings> {
    Serde(TemporalSettings::default())
}

/// The constants that no setting changes, for the methods paragraph.
#[pyfunction]
pub fn temporal_constants() -> Dict {
    Dict::default()
        .with("slope_sd_scale", constants::SLOPE_SD_SCALE)
        .with("excess_freedom", constants::EXCESS_FREEDOM)
        .with("log_spread_variance", constants::LOG_SPREAD_VARIANCE)
        .with("effect_sd", constants::EFFECT_SD)
        .with("longest_gap", constants::LONGEST_GAP)
        .with("self_loop_probability", TemporalSettings::SELF_LOOP_PROBABILITY)
        .with("self_loop_width", TemporalSettings::SELF_LOOP_WIDTH)
}

#[pyfunction]
pub fn temporal_plan(
    rows: StudyRows,
    model: Serde<TemporalSettings>,
    sampler: Serde<SamplerSettings>,
    engines: Vec<Engine>,
    watcher: Watcher,
) -> PyResult<Plan> {
    let ((table, occasions), known) = (rows.read()?, unwrap_engines(engines));
    let plan =
        |progress: &_| TemporalPlan::new(table, occasions, model.0, &sampler.0, &known, progress);
    watcher.wait(plan).map(ByModel::Temporal).map(Plan)
}

#[pyfunction]
pub fn temporal_restoration(
    py: Python<'_>,
    rows: StudyRows,
    model: Serde<TemporalSettings>,
    sampler: Serde<SamplerSettings>,
    checkpoint: &[u8],
) -> PyResult<Restoration> {
    let (table, occasions) = rows.read()?;
    let begun = py.detach(|| Begun::temporal(table, occasions, model.0, sampler.0, checkpoint));
    Ok(Restoration(Some(ByModel::Temporal(begun.map_err(python_error)?))))
}

#[pyfunction]
pub fn study_counts(plan: &Plan) -> PyResult<Serde<StudyCounts>> {
    Ok(Serde(plan.0.temporal()?.counts()))
}

#[pyfunction]
pub fn exposes_someone(plan: &Plan) -> PyResult<bool> {
    Ok(plan.0.temporal()?.exposes_someone())
}

/// For each effect of a trend or a covariate its variable and its kind, and the columns of their estimates.
#[pyfunction]
pub fn mean_effects(fit: &Fit, watcher: Watcher) -> PyResult<(Serde<Vec<ShiftOf>>, Dict)> {
    let fit = fit.0.whole()?.temporal()?;
    let effects = watcher.wait(|progress| temporal::effects(fit, progress))?;
    let (places, estimates): (Vec<_>, Vec<_>) =
        effects.into_iter().map(|row| ((row.variable, row.shift), row.estimate)).unzip();
    Ok((Serde(places), convert::estimates(&estimates)))
}

type ShiftOf = (usize, Shift);

/// The tables of the result by name, and the variables that have a row in `log_spread`.
#[pyfunction]
pub fn heterogeneity(fit: &Fit, watcher: Watcher) -> PyResult<(Dict, Vec<usize>)> {
    let fit = fit.0.whole()?.temporal()?;
    let found = watcher.wait(|progress| temporal::heterogeneity(fit, progress))?;
    let (with_spread, log_spread): (Vec<_>, Vec<_>) = found.log_spread.into_iter().unzip();
    let tables = Dict::default()
        .with("temporal", convert::estimates(&found.temporal))
        .with("contemporaneous", convert::estimates(&found.contemporaneous))
        .with("between_share", convert::estimates(&found.between_share))
        .with("log_spread", convert::estimates(&log_spread));
    Ok((tables, with_spread))
}

/// The mean and the sd of the temporal weights, and then of the contemporaneous ones.
#[pyfunction]
pub fn person_networks(fit: &Fit, person: usize) -> PyResult<Vec<Numpy<Array2<f64>>>> {
    let found = temporal::person_networks(fit.0.whole()?.temporal()?, person);
    let found = found.map_err(python_error)?;
    Ok(found.temporal.into_iter().chain(found.contemporaneous).map(Numpy).collect())
}
