//! Fits from files.

use std::sync::{Mutex, PoisonError};

use bgms::{Error, ModelSettings, SamplerSettings};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::convert::{self, Serde, python_error};
use crate::fit::Fit;
use crate::plan::Plan;
use crate::wait::Watcher;

/// A fit that is being put together from its record and its checkpoint.
#[pyclass(frozen, module = "bgms._core")]
pub struct Restoration(Mutex<Option<bgms::storage::Restoration>>);

impl Restoration {
    fn with<T>(
        &self,
        act: impl FnOnce(&mut Option<bgms::storage::Restoration>) -> Option<bgms::Result<T>>,
    ) -> bgms::Result<T> {
        let outcome = act(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner));
        outcome.unwrap_or_else(|| Err(Error::System("the restoration is finished".into())))
    }
}

#[pymethods]
impl Restoration {
    #[new]
    fn new(
        columns: convert::Kinds,
        values: PyReadonlyArray2<f64>,
        design: Serde<bgms::Design>,
        model: Serde<ModelSettings>,
        sampler: Serde<SamplerSettings>,
        checkpoint: &[u8],
    ) -> PyResult<Self> {
        let table = convert::designed(columns, &values, design)?;
        let begun = values
            .py()
            .detach(|| bgms::storage::Restoration::new(table, model.0, sampler.0, checkpoint));
        Ok(Self(Mutex::new(Some(begun.map_err(python_error)?))))
    }

    fn plan(&self) -> PyResult<Plan> {
        self.with(|own| Some(Ok(Plan(own.as_ref()?.plan().clone())))).map_err(python_error)
    }

    fn append(
        &self,
        chain: usize,
        values: PyReadonlyArray2<f64>,
        graphs: PyReadonlyArray2<bool>,
    ) -> PyResult<()> {
        self.with(|own| Some(own.as_mut()?.append(chain, values.as_array(), graphs.as_array())))
            .map_err(python_error)
    }

    fn finish(&self, py: Python<'_>, watcher: Watcher) -> PyResult<Fit> {
        watcher
            .wait(py, |progress| self.with(|own| Some(own.take()?.finish(progress))))
            .map(Fit::of)
    }
}

#[pyfunction]
pub fn model_of_format_2(stored: &Bound<'_, PyAny>) -> PyResult<Serde<ModelSettings>> {
    let model = ModelSettings::from_format_2(&mut pythonize::Depythonizer::from_object(stored));
    model.map(Serde).map_err(|error| python_error(Error::Damaged(error.to_string())))
}

#[pyfunction]
pub fn from_format_1(
    py: Python<'_>,
    plan: &[u8],
    chains: Vec<PyBackedBytes>,
    watcher: Watcher,
) -> PyResult<Fit> {
    let chains: Vec<&[u8]> = chains.iter().map(|bytes| &bytes[..]).collect();
    watcher.wait(py, |progress| bgms::Fit::from_format_1(plan, &chains, progress)).map(Fit::of)
}
