//! Simulated studies over time, the check of such a fit, and the plan for a study's size.

use bgms::temporal::{
    self, SimulatedStudy, StudySchedule, TemporalEnsemble, TemporalPower, TemporalPowerSettings,
    TemporalPowerStudy, TemporalScenario, TemporalSettings, TemporalStatistic,
};
use numpy::ndarray::Array2;
use pyo3::prelude::*;

use crate::convert::{Columns, Dict, Numpy, Serde, python_error};
use crate::fit::Fit;
use crate::kinds::ByModel;
use crate::plan::Plan;
use crate::power::{PowerStudy, PowerTable, with_quantities};
use crate::predictive::{Checked, checked};
use crate::wait::Watcher;

/// The values of a study, and the person, any day and the step of each row.
type StudyArrays = (Numpy<Array2<f64>>, Numpy<Vec<i64>>, Option<Numpy<Vec<i64>>>, Numpy<Vec<i64>>);

fn arrays(studies: Vec<SimulatedStudy>) -> Vec<StudyArrays> {
    let of_study = |SimulatedStudy { values, occasions, .. }| {
        let person = occasions.person.into_iter().map(|number| number as i64).collect();
        (Numpy(values), Numpy(person), occasions.day.map(Numpy), Numpy(occasions.step))
    };
    studies.into_iter().map(of_study).collect()
}

#[pyfunction]
pub fn planning_defaults() -> Dict {
    Dict::default()
        .with("scenario", Serde(TemporalScenario::default()))
        .with("power", Serde(TemporalPowerSettings::default()))
}

#[pyfunction]
pub fn study_schedule(plan: &Plan) -> PyResult<Serde<StudySchedule>> {
    Ok(Serde(plan.0.temporal()?.schedule()))
}

/// Without `draws` it uses the posterior means, and without a `schedule` the study's own.
#[pyfunction]
pub fn simulate_people(
    fit: &Fit,
    draws: Option<usize>,
    schedule: Option<Serde<StudySchedule>>,
    seed: u64,
    watcher: Watcher,
) -> PyResult<Vec<StudyArrays>> {
    let fit = fit.0.whole()?.temporal()?;
    let studies = watcher.wait(|progress| match schedule {
        Some(schedule) => {
            TemporalEnsemble::of_fit(fit, draws)?.simulate(schedule.0, seed, progress)
        }
        None => TemporalEnsemble::replicate(fit, draws, seed, progress),
    });
    studies.map(arrays)
}

#[pyfunction]
pub fn check_people(
    fit: &Fit,
    draws: usize,
    seed: u64,
    watcher: Watcher,
) -> PyResult<Checked<TemporalStatistic>> {
    let fit = fit.0.whole()?.temporal()?;
    watcher.wait(|progress| temporal::check(fit, draws, seed, progress)).map(checked)
}

#[pyfunction]
pub fn power_of_people(
    fit: &Fit,
    settings: Serde<TemporalPowerSettings>,
    watcher: Watcher,
) -> PyResult<PowerStudy> {
    let fit = fit.0.whole()?.temporal()?;
    let study = watcher.wait(|_| TemporalPowerStudy::of_fit(fit, settings.0));
    study.map(ByModel::Temporal).map(PowerStudy)
}

/// Stated networks that are known to be possible.
#[pyclass(frozen, module = "bgms._core")]
pub struct Scenario(TemporalScenario, TemporalEnsemble);

#[pymethods]
impl Scenario {
    #[new]
    fn new(py: Python<'_>, stated: Serde<TemporalScenario>) -> PyResult<Self> {
        let ensemble = py.detach(|| TemporalEnsemble::of_scenario(&stated.0));
        Ok(Self(stated.0, ensemble.map_err(python_error)?))
    }

    fn simulate(
        &self,
        schedule: Serde<StudySchedule>,
        seed: u64,
        watcher: Watcher,
    ) -> PyResult<Vec<StudyArrays>> {
        watcher.wait(|progress| self.1.simulate(schedule.0, seed, progress)).map(arrays)
    }

    fn power(
        &self,
        model: Serde<TemporalSettings>,
        settings: Serde<TemporalPowerSettings>,
        watcher: Watcher,
    ) -> PyResult<PowerStudy> {
        let study = watcher.wait(|progress| {
            TemporalPowerStudy::of_scenario(&self.0, &model.0, settings.0, progress)
        });
        study.map(ByModel::Temporal).map(PowerStudy)
    }
}

impl PowerTable for Vec<TemporalPower> {
    fn table(self) -> Dict {
        let sizes = Columns::of(&self)
            .with("people", |row| row.schedule.people as i64)
            .with_some("days", |row| row.schedule.days.map(|days| days as i64))
            .with("prompts", |row| row.schedule.prompts as i64);
        let columns = with_quantities(sizes, |row| &row.power).with("unfitted", |row| row.unfitted);
        columns.finish().with("network", Vec::from_iter(self.iter().map(|row| row.network)))
    }
}
