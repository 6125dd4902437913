//! What a study of some size can expect to find.

use bgms::ModelSettings;
use bgms::predictive::{self, Expected, Joint, Power, PowerSettings, Trial};
use bgms::storage::{from_bytes, to_bytes};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::convert::{self, Columns, Dict, Serde, python_error};
use crate::fit::Fit;
use crate::wait::Watcher;

/// Simulated studies. Their trials and outcomes cross as bytes, so that an executor can run them.
#[pyclass(frozen, module = "bgms._core")]
pub struct PowerStudy(predictive::PowerStudy);

#[pymethods]
impl PowerStudy {
    #[staticmethod]
    fn of_fit(fit: &Fit, settings: Serde<PowerSettings>, watcher: Watcher) -> PyResult<Self> {
        let fit = fit.whole_plain()?;
        watcher.wait(|progress| predictive::PowerStudy::of_fit(fit, settings.0, progress)).map(Self)
    }

    /// The network is given as to `simulate_mrf`. Without `main`, its variables are centred.
    #[staticmethod]
    fn of_network(
        columns: convert::Kinds,
        no_rows: PyReadonlyArray2<f64>,
        main: Option<Vec<Vec<f64>>>,
        pairwise: PyReadonlyArray2<f64>,
        model: Serde<ModelSettings>,
        settings: Serde<PowerSettings>,
        watcher: Watcher,
    ) -> PyResult<Self> {
        let (table, weights) = (convert::table(columns, &no_rows)?, pairwise.as_array());
        let network = (main.map_or_else(|| predictive::centred_main_effects(&table, weights), Ok))
            .and_then(|main| Joint::from_matrices(&table, &main, weights))
            .map_err(python_error)?;
        watcher.wait(|progress| {
            predictive::PowerStudy::of_network(&table, network, &model.0, settings.0, progress)
                .map(Self)
        })
    }

    fn run(&self, watcher: Watcher) -> PyResult<Dict> {
        watcher.wait(|progress| self.0.run(progress)).map(table)
    }

    fn trials(&self) -> usize {
        self.0.trials()
    }

    fn trial(&self, number: usize, watcher: Watcher) -> PyResult<Vec<u8>> {
        watcher.wait(|progress| to_bytes(&self.0.trial(number, progress)?))
    }

    #[staticmethod]
    fn run_trial(trial: &[u8], watcher: Watcher) -> PyResult<Vec<u8>> {
        watcher.wait(|progress| to_bytes(&from_bytes::<Trial>(trial)?.run(progress)?))
    }

    fn summarise(&self, outcomes: Vec<PyBackedBytes>) -> PyResult<Dict> {
        let outcomes: bgms::Result<Vec<_>> =
            outcomes.iter().map(|bytes| from_bytes(bytes)).collect();
        outcomes.and_then(|all| self.0.summarise(&all)).map(table).map_err(python_error)
    }
}

type Quantity = (&'static str, fn(&Power) -> Expected);

const QUANTITIES: [Quantity; 7] = [
    ("found", |row| row.found),
    ("found_large", |row| row.found_large),
    ("ruled_out", |row| row.ruled_out),
    ("undecided", |row| row.undecided),
    ("false_present", |row| row.false_present),
    ("false_absent", |row| row.false_absent),
    ("false_negligible", |row| row.false_negligible),
];

fn table(rows: Vec<Power>) -> Dict {
    let mut columns = Columns::of(&rows).with("rows", |row| row.rows as i64);
    for (name, quantity) in QUANTITIES {
        columns = columns.with(name, |row| quantity(row).mean);
    }
    for (name, quantity) in QUANTITIES {
        columns = columns.with(&format!("{name}_mcse"), |row| quantity(row).mcse);
    }
    columns.finish()
}
