//! Fits from files.

use bgms::{Error, ModelSettings, SamplerSettings};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pythonize::Depythonizer;

use crate::convert::{self, Serde, python_error};
use crate::fit::Fit;
use crate::plan::Plan;
use crate::wait::Watcher;

/// A fit that is being put together from its record and its checkpoint.
#[pyclass(module = "bgms._core")]
pub struct Restoration(Option<bgms::storage::Restoration>);

fn finished() -> PyErr {
    python_error(Error::System("the restoration is finished".into()))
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
        let begin = || bgms::storage::Restoration::new(table, model.0, sampler.0, checkpoint);
        values.py().detach(begin).map(Some).map(Self).map_err(python_error)
    }

    fn plan(&self) -> PyResult<Plan> {
        Ok(Plan(self.0.as_ref().ok_or_else(finished)?.plan().clone()))
    }

    fn append(
        &mut self,
        chain: usize,
        values: PyReadonlyArray2<f64>,
        graphs: PyReadonlyArray2<bool>,
    ) -> PyResult<()> {
        let restoration = self.0.as_mut().ok_or_else(finished)?;
        restoration.append(chain, values.as_array(), graphs.as_array()).map_err(python_error)
    }

    fn finish(&mut self, watcher: Watcher) -> PyResult<Fit> {
        let restoration = self.0.take().ok_or_else(finished)?;
        watcher.wait(|progress| restoration.finish(progress)).map(Fit::of)
    }
}

#[pyfunction]
pub fn settings_of_format_2(
    model: &Bound<'_, PyAny>,
    sampler: &Bound<'_, PyAny>,
) -> PyResult<Serde<(ModelSettings, SamplerSettings)>> {
    let model = ModelSettings::from_format_2(&mut Depythonizer::from_object(model));
    let sampler = SamplerSettings::from_format_2(&mut Depythonizer::from_object(sampler));
    let both = model.and_then(|model| Ok(Serde((model, sampler?))));
    both.map_err(|error| python_error(Error::Damaged(error.to_string())))
}

#[pyfunction]
pub fn from_format_1(plan: &[u8], chains: Vec<PyBackedBytes>, watcher: Watcher) -> PyResult<Fit> {
    let chains: Vec<&[u8]> = chains.iter().map(|bytes| &bytes[..]).collect();
    watcher.wait(|progress| bgms::Fit::from_format_1(plan, &chains, progress)).map(Fit::of)
}
