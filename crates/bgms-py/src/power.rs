//! What a study of some size can expect to find.

use bgms::ModelSettings;
use bgms::predictive::{self, Expected, Joint, Power, PowerSettings};
use bgms::storage::{from_bytes, to_bytes};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::convert::{self, Columns, Dict, Serde, python_error};
use crate::fit::Fit;
use crate::kinds::{AnyTrial, ByModel, Simulated, for_model};
use crate::wait::Watcher;

/// Simulated studies. Their trials and outcomes cross as bytes, so that an executor can run them.
#[pyclass(frozen, module = "bgms._core")]
pub struct PowerStudy(pub Simulated);

#[pymethods]
impl PowerStudy {
    #[staticmethod]
    fn of_fit(
        fit: &Fit,
        network: &str,
        settings: Serde<PowerSettings>,
        watcher: Watcher,
    ) -> PyResult<Self> {
        let fit = fit.whole_plain()?;
        watcher
            .wait(|progress| predictive::PowerStudy::judging(fit, network, settings.0, progress))
            .map(ByModel::Plain)
            .map(Self)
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
                .map(ByModel::Plain)
                .map(Self)
        })
    }

    fn run(&self, watcher: Watcher) -> PyResult<Dict> {
        for_model!(&self.0, |study| watcher
            .wait(|progress| study.run(progress))
            .map(PowerTable::table))
    }

    fn trials(&self) -> usize {
        for_model!(&self.0, |study| study.trials())
    }

    fn trial(&self, number: usize, watcher: Watcher) -> PyResult<Vec<u8>> {
        watcher.wait(|progress| {
            let trial: AnyTrial =
                for_model!(&self.0, |study, wrap| wrap(study.trial(number, progress)?));
            to_bytes(&trial)
        })
    }

    #[staticmethod]
    fn run_trial(trial: &[u8], watcher: Watcher) -> PyResult<Vec<u8>> {
        watcher.wait(|progress| {
            for_model!(from_bytes::<AnyTrial>(trial)?, |trial| to_bytes(&trial.run(progress)?))
        })
    }

    fn summarise(&self, outcomes: Vec<PyBackedBytes>) -> PyResult<Dict> {
        for_model!(&self.0, |study| {
            let outcomes: bgms::Result<Vec<_>> =
                outcomes.iter().map(|bytes| from_bytes(bytes)).collect();
            outcomes
                .and_then(|all| study.summarise(&all))
                .map(PowerTable::table)
                .map_err(python_error)
        })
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

/// The result of a power study, which crosses as columns.
pub trait PowerTable {
    fn table(self) -> Dict;
}

impl PowerTable for Vec<Power> {
    fn table(self) -> Dict {
        with_quantities(Columns::of(&self), |row| row).finish()
    }
}

/// Adds the columns of the `power` that each row has.
pub fn with_quantities<Row>(
    mut columns: Columns<'_, Row>,
    power: fn(&Row) -> &Power,
) -> Columns<'_, Row> {
    columns = columns.with("rows", |row| power(row).rows as i64);
    for (name, quantity) in QUANTITIES {
        columns = columns.with(name, |row| quantity(power(row)).mean);
    }
    for (name, quantity) in QUANTITIES {
        columns = columns.with(&format!("{name}_mcse"), |row| quantity(power(row)).mcse);
    }
    columns
}
