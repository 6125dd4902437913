//! Fits from files.

use bgms::{Error, ModelSettings, SamplerSettings};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pythonize::Depythonizer;

use crate::convert::{self, Serde, python_error};
use crate::fit::Fit;
use crate::kinds::{ByModel, Restoring, for_model};
use crate::plan::Plan;
use crate::wait::Watcher;

/// A fit that is being put together from its record and its checkpoint.
#[pyclass(module = "bgms._core")]
pub struct Restoration(pub Option<Restoring>);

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
        values
            .py()
            .detach(begin)
            .map(|begun| Self(Some(ByModel::Plain(begun))))
            .map_err(python_error)
    }

    fn plan(&self) -> PyResult<Plan> {
        let restoration = self.0.as_ref().ok_or_else(finished)?;
        Ok(Plan(for_model!(restoration, |begun, wrap| wrap(begun.plan().clone()))))
    }

    fn append(
        &mut self,
        chain: usize,
        values: PyReadonlyArray2<f64>,
        graphs: PyReadonlyArray2<bool>,
    ) -> PyResult<()> {
        let restoration = self.0.as_mut().ok_or_else(finished)?;
        let (values, graphs) = (values.as_array(), graphs.as_array());
        for_model!(restoration, |begun| begun.append(chain, values, graphs)).map_err(python_error)
    }

    fn finish(&mut self, watcher: Watcher) -> PyResult<Fit> {
        let restoration = self.0.take().ok_or_else(finished)?;
        let finish =
            |progress: &_| for_model!(restoration, |begun, wrap| begun.finish(progress).map(wrap));
        watcher.wait(finish).map(Fit::of)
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
    let fit = watcher.wait(|progress| bgms::Fit::from_format_1(plan, &chains, progress))?;
    Ok(Fit::of(ByModel::Plain(fit)))
}
