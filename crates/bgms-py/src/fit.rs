//! Plans and fits.

use std::time::Duration;

use bgms::posterior::Series;
use bgms::{Criteria, Verdict};
use numpy::ndarray::Axis;
use numpy::{IntoPyArray, PyArray3, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use rayon::prelude::*;

use crate::convert::{self, Columns, from_bytes, from_json, python_error, to_bytes, to_json};
use crate::wait::Watcher;
use crate::zratio::{Engine, unwrap_engines};

type Rows<T> = Vec<Vec<T>>;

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
        self.0.clone().on_graph(graph).map(Self).map_err(python_error)
    }

    fn without_correction(&self) -> Self {
        Self(self.0.clone().without_correction())
    }

    fn fit(&self, py: Python<'_>, watcher: Watcher) -> PyResult<Fit> {
        watcher.wait(py, |progress| self.0.clone().fit(progress)).map(Fit)
    }

    /// The stored form of chain number `index`.
    fn sample_chain(&self, py: Python<'_>, index: usize, watcher: Watcher) -> PyResult<Vec<u8>> {
        watcher.wait(py, |progress| to_bytes(&self.0.sample_chain(index, progress)?))
    }

    fn fit_from_chains(
        &self,
        py: Python<'_>,
        chains: Vec<PyBackedBytes>,
        watcher: Watcher,
    ) -> PyResult<Fit> {
        let fit = watcher.wait(py, |progress| {
            let chains =
                chains.par_iter().map(|bytes| from_bytes(bytes)).collect::<bgms::Result<_>>()?;
            bgms::Fit::from_chains(self.0.clone(), chains, progress)
        });
        fit.map(Fit)
    }

    fn settings(&self) -> PyResult<String> {
        to_json(&(self.0.model_settings(), self.0.sampler_settings()))
    }

    fn to_bytes(&self) -> PyResult<Vec<u8>> {
        to_bytes(&self.0).map_err(python_error)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| from_bytes(bytes)).map(Self).map_err(python_error)
    }
}

/// The fields of `bgms.Settling`.
#[derive(FromPyObject)]
struct Settling {
    evidence_threshold: f64,
    negligible_size: f64,
    precision: f64,
    time_limit: f64,
}

impl From<Settling> for bgms::Settling {
    fn from(
        Settling { evidence_threshold, negligible_size, precision, time_limit }: Settling,
    ) -> Self {
        let time_limit = Duration::try_from_secs_f64(time_limit.max(0.0)).unwrap_or(Duration::MAX);
        Self { evidence_threshold, negligible_size, precision, time_limit }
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

    fn plan(&self) -> Plan {
        Plan(self.0.plan().clone())
    }

    fn extended(&self, py: Python<'_>, iter: usize, watcher: Watcher) -> PyResult<Self> {
        watcher.wait(py, |progress| self.0.extended(iter, progress)).map(Self)
    }

    fn converged(&self, py: Python<'_>, watcher: Watcher) -> PyResult<Option<Self>> {
        let longer = |progress: &_| self.0.clone().converged(progress).map(Self);
        watcher.wait(py, |progress| (!self.0.has_converged()).then(|| longer(progress)).transpose())
    }

    fn settled(&self, py: Python<'_>, settling: Settling, watcher: Watcher) -> PyResult<Self> {
        watcher.wait(py, |progress| self.0.clone().settled(&settling.into(), progress)).map(Self)
    }

    fn open_edges(&self, settling: Settling) -> Vec<usize> {
        self.0.open_edges(&settling.into())
    }

    /// Of a comparison: the slots of each parameter's components, and each group's coefficients.
    fn design(&self) -> Option<(Rows<usize>, Rows<f64>)> {
        let design = self.0.plan().design()?;
        let components = (0..design.parameters()).map(|k| design.components(k).to_vec());
        let coefficients = (0..design.groups()).map(|g| design.coefficients(g).to_vec());
        Some((components.collect(), coefficients.collect()))
    }

    fn group(&self, py: Python<'_>, group: usize, watcher: Watcher) -> PyResult<Self> {
        watcher.wait(py, |progress| self.0.group(group, progress)).map(Self)
    }

    /// The estimates of quantities that were computed from the draws: chain × draw × quantity.
    fn summarise<'py>(
        &self,
        draws: PyReadonlyArray3<'py, f64>,
        watcher: Watcher,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (py, draws, posterior) = (draws.py(), draws.as_array().to_owned(), self.0.posterior());
        let (chains, length, quantities) = draws.dim();
        if (chains, length) != (posterior.chains().len(), posterior.length()) {
            return Err(PyIndexError::new_err("the draws do not have the shape of the chains"));
        }
        let summariser = posterior.summariser();
        let estimates: Vec<_> = watcher.wait(py, |progress| {
            let estimate = |k: usize| {
                let values = draws.index_axis(Axis(2), k).iter().copied().collect();
                progress.check().map(|()| summariser.estimate(&Series::dense(values)))
            };
            (0..quantities).into_par_iter().map(estimate).collect()
        })?;
        convert::estimates(py, &estimates)
    }

    fn fixed_parameters(&self) -> PyResult<String> {
        to_json(&&self.0.plan().parameters()[..self.0.plan().layout().fixed()])
    }

    fn warnings(&self) -> PyResult<String> {
        to_json(&self.0.warnings())
    }

    fn chains(&self, py: Python<'_>) -> PyResult<Vec<Vec<u8>>> {
        py.detach(|| self.0.chains().iter().map(to_bytes).collect::<bgms::Result<_>>())
            .map_err(python_error)
    }

    fn estimates<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        convert::estimates(py, &self.0.summary().estimates)
    }

    fn inclusions<'py>(
        &self,
        py: Python<'py>,
        evidence_threshold: f64,
        negligible_size: f64,
    ) -> PyResult<Bound<'py, PyDict>> {
        let criteria = Criteria { evidence_threshold, negligible_size };
        Ok(Columns::of(py, &self.0.summary().inclusions)
            .with("inclusion_probability", |row| row.probability)?
            .with("log_bf", |row| row.log_bf)?
            .with("verdict", |row| verdict_code(row.verdict(criteria)))?
            .with("fragile", |row| row.is_fragile(criteria))?
            .with("rough", |row| row.is_rough())?
            .with("sign_log_odds", |row| row.size.map_or(f64::NAN, |size| size.sign_log_odds))?
            .with("size_bound", |row| row.size.map_or(f64::NAN, |size| size.bound))?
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

    /// The slots that hold weights, and their estimates on the standardised scale.
    fn standardized<'py>(
        &self,
        py: Python<'py>,
        watcher: Watcher,
    ) -> PyResult<(Vec<usize>, Bound<'py, PyDict>)> {
        let rows = watcher.wait(py, |progress| self.0.standardized().estimates(progress))?;
        let (slots, estimates): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        Ok((slots, convert::estimates(py, &estimates)?))
    }

    fn standardized_values<'py>(
        &self,
        py: Python<'py>,
        slots: Vec<usize>,
    ) -> PyResult<Bound<'py, PyArray3<f64>>> {
        check_range(&slots, self.0.plan().layout().slots())?;
        Ok(py.detach(|| self.0.standardized().values(&slots)).into_pyarray(py))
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

/// A verdict's place among the categories of the `verdict` column.
pub fn verdict_code(verdict: Verdict) -> i8 {
    match verdict {
        Verdict::Present => 0,
        Verdict::Undecided => 1,
        Verdict::Negligible => 2,
        Verdict::Absent => 3,
    }
}

fn check_range(indices: &[usize], count: usize) -> PyResult<()> {
    match indices.iter().find(|&&index| index >= count) {
        Some(index) => Err(PyIndexError::new_err(format!("{index} is not below {count}"))),
        None => Ok(()),
    }
}
