//! Fits: their draws and summaries, and going on.

use std::ops::Range;
use std::time::Duration;

use bgms::Criteria;
use bgms::posterior::Warning;
use bgms::storage::to_bytes;
use numpy::ndarray::Array3;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;

use crate::convert::{self, Columns, Dict, Numpy, Serde, python_error};
use crate::kinds::{Fitted, Held, for_model};
use crate::plan::Plan;
use crate::wait::Watcher;

/// The fields of `bgms.Settling`.
#[derive(FromPyObject)]
pub struct Settling {
    evidence_threshold: f64,
    negligible_size: f64,
    precision: f64,
    time_limit: f64,
}

impl From<Settling> for bgms::Settling {
    fn from(given: Settling) -> Self {
        let Settling { evidence_threshold, negligible_size, precision, time_limit } = given;
        let time_limit = Duration::try_from_secs_f64(time_limit.max(0.0)).unwrap_or(Duration::MAX);
        Self { evidence_threshold, negligible_size, precision, time_limit }
    }
}

/// The draws of a plan, with their summary.
#[pyclass(frozen, module = "bgms._core")]
pub struct Fit(pub Held);

impl Fit {
    pub fn of(fit: Fitted) -> Self {
        Self(Held::Whole(fit))
    }

    /// For what only a fit of independent rows has.
    pub fn plain(&self) -> PyResult<&bgms::Inference> {
        self.0.inference().plain().copied()
    }

    /// A [`plain`](Self::plain) fit that is no view, and so can be refitted.
    pub fn whole_plain(&self) -> PyResult<&bgms::Fit> {
        self.0.whole()?.plain()
    }

    pub fn network(&self, name: &str) -> PyResult<bgms::Network<'_>> {
        for_model!(self.0.inference(), |fit| fit.network(name)).map_err(python_error)
    }

    /// The range of indicators from `start` to `end`, if the fit has them all.
    pub fn indicator_range(&self, (start, end): (usize, usize)) -> PyResult<Range<usize>> {
        check_range(&[start, end], self.0.plan().model().layout().indicators() + 1)?;
        Ok(start..end)
    }
}

#[pymethods]
impl Fit {
    fn plan(&self) -> Plan {
        Plan(for_model!(self.0.inference(), |fit, wrap| wrap(fit.plan().clone())))
    }

    fn extended(&self, iter: usize, watcher: Watcher) -> PyResult<Self> {
        let fit = self.0.whole()?;
        watcher
            .wait(|progress| for_model!(fit, |fit, wrap| fit.extended(iter, progress).map(wrap)))
            .map(Self::of)
    }

    fn length(&self) -> usize {
        self.0.posterior().length()
    }

    fn settled(&self, settling: Settling, watcher: Watcher) -> PyResult<Self> {
        let fit = self.0.whole()?;
        let settle = |progress: &_| {
            for_model!(fit, |fit, wrap| fit.clone().settled(&settling.into(), progress).map(wrap))
        };
        watcher.wait(settle).map(Self::of)
    }

    fn open_edges(&self, settling: Settling) -> Vec<usize> {
        for_model!(self.0.inference(), |fit| fit.open_edges(&settling.into()))
    }

    fn has_uncorrected_scale(&self) -> bool {
        self.plain().is_ok_and(bgms::Inference::has_uncorrected_scale)
    }

    fn warnings(&self) -> Serde<Vec<Warning>> {
        Serde(self.0.warnings())
    }

    fn normalisation(&self) -> Serde<Option<bgms::Normalisation>> {
        Serde(self.plain().ok().and_then(bgms::Inference::normalisation))
    }

    fn without_rows(&self, watcher: Watcher) -> PyResult<Self> {
        let fit = self.0.whole()?;
        watcher.wait(|progress| fit.without_rows(progress)).map(Self::of)
    }

    fn checkpoint(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let fit = self.0.whole()?;
        py.detach(|| for_model!(fit, |fit| fit.checkpoint())).map_err(python_error)
    }

    fn chains(&self, py: Python<'_>) -> PyResult<Vec<Vec<u8>>> {
        py.detach(|| self.0.chains().iter().map(to_bytes).collect::<bgms::Result<_>>())
            .map_err(python_error)
    }

    fn estimates(&self) -> Dict {
        convert::estimates(&self.0.summary().estimates)
    }

    /// A verdict crosses as its place in [`bgms::Verdict`], whose order Python's categories have.
    fn inclusions(&self, evidence_threshold: f64, negligible_size: f64) -> Dict {
        let criteria = Criteria { evidence_threshold, negligible_size };
        Columns::of(&self.0.summary().inclusions)
            .with("inclusion_probability", |row| row.probability)
            .with("bf", |row| row.bayes_factor())
            .with("log_bf", |row| row.log_bf)
            .with("verdict", |row| row.verdict(criteria) as i8)
            .with("fragile", |row| row.is_fragile(criteria))
            .with("rough", |row| row.is_rough())
            .with("sign_log_odds", |row| row.size.map_or(f64::NAN, |size| size.sign_log_odds))
            .with("size_bound", |row| row.size.map_or(f64::NAN, |size| size.bound))
            .with("raw_probability", |row| row.raw_probability)
            .with("prior_probability", |row| row.prior_probability)
            .with("sd", |row| row.sd)
            .with("mcse", |row| row.mcse)
            .with("ess", |row| row.ess)
            .with("rhat", |row| row.rhat)
            .with("se_rb", |row| row.se_rb)
            .with("se_two_state", |row| row.se_two_state)
            .with("n01", |row| row.n01 as i64)
            .with("n10", |row| row.n10 as i64)
            .finish()
    }

    fn statistics(&self) -> Dict {
        let rows: Vec<_> =
            self.0.chains().iter().flat_map(|chain| chain.draws().statistics()).collect();
        Columns::of(&rows)
            .with_some("acceptance_rate", |row| row.acceptance_rate)
            .with_some("edge_acceptance_rate", |row| row.edge_acceptance_rate)
            .with_some("lp", |row| Some(row.trajectory?.log_density))
            .with_some("energy", |row| Some(row.trajectory?.energy))
            .with_some("step_size", |row| Some(row.trajectory?.step_size))
            .with_some("n_steps", |row| Some(i64::from(row.trajectory?.steps)))
            .with_some("tree_depth", |row| Some(i64::from(row.trajectory?.depth)))
            .with_some("diverging", |row| Some(row.trajectory?.diverged))
            .finish()
    }

    fn values(
        &self,
        py: Python<'_>,
        slots: Vec<usize>,
        draws: (usize, usize),
        as_sampled: bool,
    ) -> PyResult<Numpy<Array3<f64>>> {
        check_range(&slots, self.0.plan().model().layout().recorded())?;
        let posterior = if as_sampled { self.0.as_sampled() } else { self.0.posterior() };
        Ok(Numpy(py.detach(|| posterior.values_in(draws.0..draws.1, &slots))))
    }

    /// The slots that hold weights, and their estimates on the standardised scale.
    fn standardized(&self, watcher: Watcher) -> PyResult<(Vec<usize>, Dict)> {
        let rows = watcher.wait(|progress| self.0.standardized().estimates(progress))?;
        let (slots, estimates): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        Ok((slots, convert::estimates(&estimates)))
    }

    fn standardized_values(
        &self,
        py: Python<'_>,
        slots: Vec<usize>,
    ) -> PyResult<Numpy<Array3<f64>>> {
        check_range(&slots, self.0.plan().model().layout().recorded())?;
        Ok(Numpy(py.detach(|| self.0.standardized().values(&slots))))
    }

    fn indicators(
        &self,
        py: Python<'_>,
        indicators: Vec<usize>,
        draws: (usize, usize),
    ) -> PyResult<Numpy<Array3<bool>>> {
        check_range(&indicators, self.0.plan().model().layout().indicators())?;
        Ok(Numpy(py.detach(|| self.0.posterior().indicators_in(draws.0..draws.1, &indicators))))
    }
}

fn check_range(indices: &[usize], count: usize) -> PyResult<()> {
    match indices.iter().find(|&&index| index >= count) {
        Some(index) => Err(PyIndexError::new_err(format!("{index} is not below {count}"))),
        None => Ok(()),
    }
}
