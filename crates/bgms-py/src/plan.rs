//! Plans, and the defaults of their settings.

use bgms::analysis::{CommunitySettings, SensitivitySettings};
use bgms::predictive::PowerSettings;
use bgms::storage::{from_bytes, to_bytes};
use bgms::{ModelSettings, SamplerSettings, Settling};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use rayon::prelude::*;

use crate::convert::{self, Dict, Serde, python_error};
use crate::fit::Fit;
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
pub struct Plan(pub bgms::Plan);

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
        watcher.wait(plan).map(Self)
    }

    fn settings(&self) -> Serde<(ModelSettings, SamplerSettings)> {
        Serde((self.0.model_settings().clone(), self.0.sampler_settings().clone()))
    }

    fn schema(&self) -> Serde<&bgms::model::Schema> {
        Serde(self.0.schema())
    }

    /// δ, as it applies to the table.
    fn tilt(&self) -> f64 {
        self.0.model_settings().tilt(self.0.table().continuous().count())
    }

    /// For each column: its centre and scale, whether it is ranked, and the rows with wild values.
    fn margins(&self) -> Vec<(f64, f64, bool, Vec<usize>)> {
        let columns = self.0.table().columns().iter().zip(self.0.units()).enumerate();
        columns
            .map(|(k, (column, units))| {
                (units.centre, units.scale, self.0.ranked().contains(&k), column.wild_rows())
            })
            .collect()
    }

    fn censored(&self) -> Vec<usize> {
        self.0.censored().to_vec()
    }

    /// If this covariate is a curve: its number of terms, and whether each value has its effect.
    fn curve(&self, covariate: usize) -> Option<(usize, bool)> {
        self.0.curve(covariate).map(|curve| (curve.terms(), curve.is_by_value()))
    }

    fn interaction_terms(&self) -> usize {
        self.0.interaction_terms()
    }

    /// Its value, the range of the pairs' design effects, and the number of pairs with variance inflation.
    fn design_effect(&self) -> Option<(f64, [f64; 2], usize)> {
        self.0.design_effect().map(|effect| (effect.value, effect.range, effect.widened))
    }

    fn variance_inflation(&self) -> Vec<f64> {
        self.0.variance_inflation()
    }

    fn known_edges(&self) -> PyResult<Vec<(usize, bool)>> {
        self.0.model_settings().known_edges(self.0.table()).map_err(python_error)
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

    fn fit(&self, watcher: Watcher) -> PyResult<Fit> {
        watcher.wait(|progress| self.0.clone().fit(progress)).map(Fit::of)
    }

    /// The stored form of chain number `index`.
    fn sample_chain(&self, index: usize, watcher: Watcher) -> PyResult<Vec<u8>> {
        watcher.wait(|progress| to_bytes(&self.0.sample_chain(index, progress)?))
    }

    fn fit_from_chains(&self, chains: Vec<PyBackedBytes>, watcher: Watcher) -> PyResult<Fit> {
        watcher.wait(|progress| {
            let chains: bgms::Result<_> =
                chains.par_iter().map(|bytes| from_bytes(bytes)).collect();
            bgms::Fit::from_chains(self.0.clone(), chains?, progress).map(Fit::of)
        })
    }

    fn to_bytes(&self) -> PyResult<Vec<u8>> {
        to_bytes(&self.0).map_err(python_error)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| from_bytes(bytes)).map(Self).map_err(python_error)
    }
}
