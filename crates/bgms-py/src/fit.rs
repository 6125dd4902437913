//! Plans and fits.

use bgms::Verdict;
use numpy::{IntoPyArray, PyArray3, PyReadonlyArray2};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::{self, Columns, from_bytes, from_json, to_bytes, to_json};
use crate::wait::Watcher;
use crate::zratio::{Engine, unwrap_engines};

/// A table with settings that are known to suit it.
#[pyclass(frozen, module = "bgms._core")]
pub struct Plan(bgms::Plan);

#[pymethods]
impl Plan {
    #[new]
    fn new(
        py: Python<'_>,
        columns: &str,
        values: PyReadonlyArray2<f64>,
        settings: &str,
        engines: Vec<Engine>,
        watcher: Watcher,
    ) -> PyResult<Self> {
        let (table, (model, sampler)) = (convert::table(columns, &values)?, from_json(settings)?);
        let known = unwrap_engines(engines);
        watcher
            .wait(py, |progress| bgms::Plan::with_engines(table, model, &sampler, &known, progress))
            .map(Self)
    }

    fn engine(&self) -> Option<Engine> {
        self.0.engine().cloned().map(Engine)
    }

    fn on_graph(&self, graph: Vec<bool>) -> PyResult<Self> {
        self.0.clone().on_graph(graph).map(Self).map_err(convert::python_error)
    }

    fn without_correction(&self) -> Self {
        Self(self.0.clone().without_correction())
    }

    fn fit(&self, py: Python<'_>, watcher: Watcher) -> PyResult<Fit> {
        watcher.wait(py, |progress| self.0.clone().fit(progress)).map(Fit)
    }

    fn fit_from_chains(
        &self,
        py: Python<'_>,
        chains: Vec<Vec<u8>>,
        watcher: Watcher,
    ) -> PyResult<Fit> {
        let chains = chains.iter().map(|bytes| from_bytes(bytes)).collect::<PyResult<_>>()?;
        watcher
            .wait(py, |progress| bgms::Fit::from_chains(self.0.clone(), chains, progress))
            .map(Fit)
    }
}

/// The draws of a plan, with their summary.
#[pyclass(frozen, module = "bgms._core")]
pub struct Fit(pub bgms::Fit);

#[pymethods]
impl Fit {
    fn settings(&self) -> PyResult<String> {
        to_json(&(self.0.plan().model_settings(), self.0.plan().sampler_settings()))
    }

    fn engine(&self) -> Option<Engine> {
        self.0.plan().engine().cloned().map(Engine)
    }

    fn fixed_parameters(&self) -> PyResult<String> {
        to_json(&&self.0.plan().parameters()[..self.0.plan().layout().fixed()])
    }

    fn warnings(&self) -> PyResult<String> {
        to_json(&self.0.warnings())
    }

    fn chains(&self) -> PyResult<Vec<Vec<u8>>> {
        self.0.chains().iter().map(to_bytes).collect()
    }

    fn estimates<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        convert::estimates(py, &self.0.summary().estimates)
    }

    fn inclusions<'py>(&self, py: Python<'py>, threshold: f64) -> PyResult<Bound<'py, PyDict>> {
        let verdict_code = |verdict| match verdict {
            Verdict::Present => 0i8,
            Verdict::Undecided => 1,
            Verdict::Absent => 2,
        };
        Ok(Columns::of(py, &self.0.summary().inclusions)
            .with("inclusion_probability", |row| row.probability)?
            .with("log_bf", |row| row.log_bf)?
            .with("verdict", |row| verdict_code(row.verdict(threshold)))?
            .with("fragile", |row| row.is_fragile(threshold))?
            .with("rough", |row| row.is_rough())?
            .with("raw_probability", |row| row.raw_probability)?
            .with("prior_probability", |row| row.prior_probability)?
            .with("sd", |row| row.sd)?
            .with("mcse", |row| row.mcse)?
            .with("ess", |row| row.ess)?
            .with("rhat", |row| row.rhat)?
            .with("se_rb", |row| row.se_rb)?
            .with("se_two_state", |row| row.se_two_state)?
            .with("n01", |row| row.n01 as i64)?
            .with("n10", |row| row.n10 as i64)?
            .finish())
    }

    fn statistics<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let rows: Vec<_> =
            self.0.chains().iter().flat_map(|chain| chain.draws().statistics()).collect();
        Ok(Columns::of(py, &rows)
            .with_some("acceptance_rate", |row| row.acceptance_rate)?
            .with_some("edge_acceptance_rate", |row| row.edge_acceptance_rate)?
            .with_some("lp", |row| Some(row.trajectory?.log_density))?
            .with_some("energy", |row| Some(row.trajectory?.energy))?
            .with_some("step_size", |row| Some(row.trajectory?.step_size))?
            .with_some("n_steps", |row| Some(i64::from(row.trajectory?.steps)))?
            .with_some("tree_depth", |row| Some(i64::from(row.trajectory?.depth)))?
            .with_some("diverging", |row| Some(row.trajectory?.diverged))?
            .finish())
    }

    fn values<'py>(
        &self,
        py: Python<'py>,
        slots: Vec<usize>,
    ) -> PyResult<Bound<'py, PyArray3<f64>>> {
        check_range(&slots, self.0.plan().layout().slots())?;
        Ok(py.detach(|| self.0.posterior().values(&slots)).into_pyarray(py))
    }

    fn indicators<'py>(
        &self,
        py: Python<'py>,
        indicators: Vec<usize>,
    ) -> PyResult<Bound<'py, PyArray3<bool>>> {
        check_range(&indicators, self.0.plan().layout().indicators())?;
        Ok(py.detach(|| self.0.posterior().indicators(&indicators)).into_pyarray(py))
    }
}

fn check_range(indices: &[usize], count: usize) -> PyResult<()> {
    match indices.iter().find(|&&index| index >= count) {
        Some(index) => Err(PyIndexError::new_err(format!("{index} is not below {count}"))),
        None => Ok(()),
    }
}
