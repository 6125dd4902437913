//! Plans, and the defaults of their settings.

use bgms::analysis::{CommunitySettings, SensitivitySettings};
use bgms::predictive::PowerSettings;
use bgms::storage::{from_bytes, to_bytes};
use bgms::{AnyPlan, ModelSettings, SamplerSettings, Settling};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use rayon::prelude::*;

use crate::convert::{self, Dict, Serde, python_error};
use crate::fit::Fit;
use crate::kinds::{ByModel, Planned, for_model};
use crate::wait::Watcher;
use crate::zratio::{Engine, unwrap_engines};

/// Each kind of settings at its defaults.
#[pyfunction]
pub fn defaults() -> Dict {
    let Settling { precision, time_limit, .. } = Settling::default();
    Dict::default()
        .with("model", Serde(ModelSettings::default()))
        .with("sampler", Serde(SamplerSettings::default()))
        .with("sensitivity", Serde(SensitivitySettings::default()))
        .with("communities", Serde(CommunitySettings::default()))
        .with("power", Serde(PowerSettings::default()))
        .with("settling", (precision, time_limit.as_secs_f64()))
}

/// A table with settings that are known to suit it.
#[pyclass(frozen, module = "bgms._core")]
pub struct Plan(pub Planned);

#[pymethods]
impl Plan {
    #[new]
    fn new(
        columns: convert::Kinds,
        values: PyReadonlyArray2<f64>,
        design: Serde<bgms::Design>,
        model: Serde<ModelSettings>,
        sampler: Serde<SamplerSettings>,
        engines: Vec<Engine>,
        watcher: Watcher,
    ) -> PyResult<Self> {
        let (table, known) =
            (convert::designed(columns, &values, design)?, unwrap_engines(engines));
        let plan =
            |progress: &_| bgms::Plan::with_engines(table, model.0, &sampler.0, &known, progress);
        watcher.wait(plan).map(ByModel::Plain).map(Self)
    }

    /// Those of the model, and those of the sampler.
    fn settings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        for_model!(&self.0, |plan| Serde((plan.model_settings(), plan.run().settings()))
            .into_pyobject(py))
    }

    fn schema(&self) -> Serde<&bgms::model::Schema> {
        Serde(for_model!(&self.0, |plan| plan.schema()))
    }

    /// δ, as it applies to the table.
    fn tilt(&self) -> PyResult<f64> {
        let plan = self.0.plain()?;
        Ok(plan.model_settings().tilt(plan.table().continuous().count()))
    }

    /// For each column: whether it is ranked, and the rows with wild values.
    fn margins(&self) -> Vec<(bool, Vec<usize>)> {
        let (table, ranked) = for_model!(&self.0, |plan| (plan.table(), plan.ranked()));
        let columns = table.columns().iter().enumerate();
        columns.map(|(k, column)| (ranked.contains(&k), column.wild_rows())).collect()
    }

    /// The centre and the scale of each column.
    fn units(&self) -> PyResult<Vec<(f64, f64)>> {
        Ok(self.0.plain()?.units().iter().map(|units| (units.centre, units.scale)).collect())
    }

    fn censored(&self) -> Vec<usize> {
        for_model!(&self.0, |plan| plan.censored().to_vec())
    }

    /// If this covariate is a curve: its number of terms, and whether each value has its effect.
    fn curve(&self, covariate: usize) -> Option<(usize, bool)> {
        self.0.plain().ok()?.curve(covariate).map(|curve| (curve.terms(), curve.is_by_value()))
    }

    fn interaction_terms(&self) -> usize {
        self.0.plain().map_or(0, bgms::Plan::interaction_terms)
    }

    /// Its value, the range of the pairs' design effects, and the number of pairs with variance inflation.
    fn design_effect(&self) -> Option<(f64, [f64; 2], usize)> {
        let effect = self.0.plain().ok()?.design_effect()?;
        Some((effect.value, effect.range, effect.widened))
    }

    fn variance_inflation(&self) -> Vec<f64> {
        self.0.plain().map(bgms::Plan::variance_inflation).unwrap_or_default()
    }

    fn known_edges(&self) -> PyResult<Vec<(usize, bool)>> {
        self.0.known_edges().map_err(python_error)
    }

    fn engine(&self) -> Option<Engine> {
        for_model!(&self.0, |plan| plan.engine()).cloned().map(Engine)
    }

    fn on_graph(&self, graph: Vec<bool>) -> PyResult<Self> {
        let plan = self.0.plain()?.clone().on_graph(graph).map_err(python_error)?;
        Ok(Self(ByModel::Plain(plan)))
    }

    fn without_correction(&self) -> PyResult<Self> {
        Ok(Self(ByModel::Plain(self.0.plain()?.clone().without_correction())))
    }

    fn fit(&self, watcher: Watcher) -> PyResult<Fit> {
        let fit =
            |progress: &_| for_model!(&self.0, |plan, wrap| plan.clone().fit(progress).map(wrap));
        watcher.wait(fit).map(Fit::of)
    }

    /// The stored form of chain number `index`.
    fn sample_chain(&self, index: usize, watcher: Watcher) -> PyResult<Vec<u8>> {
        let plan = for_model!(&self.0, |plan| plan as &dyn AnyPlan);
        watcher.wait(|progress| {
            to_bytes(&plan.run().sample_chain(&mut *plan.copy_model()?, index, progress)?)
        })
    }

    fn fit_from_chains(&self, chains: Vec<PyBackedBytes>, watcher: Watcher) -> PyResult<Fit> {
        let fit = watcher.wait(|progress| {
            let chains: bgms::Result<_> =
                chains.par_iter().map(|bytes| from_bytes(bytes)).collect();
            for_model!(&self.0, |plan, wrap| {
                bgms::Fit::from_chains(plan.clone(), chains?, progress).map(wrap)
            })
        });
        fit.map(Fit::of)
    }

    fn to_bytes(&self) -> PyResult<Vec<u8>> {
        to_bytes(&self.0).map_err(python_error)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| from_bytes(bytes)).map(Self).map_err(python_error)
    }
}
