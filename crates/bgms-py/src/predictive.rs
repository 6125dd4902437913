//! Predictions, simulated data and checks of the model.

use bgms::predictive::{self, CalibrationSettings, Joint, SimulationSettings, Statistic};
use numpy::PyReadonlyArray2;
use numpy::ndarray::Array2;
use pyo3::prelude::*;

use crate::convert::{self, Columns, Dict, Numpy, Serde, python_error};
use crate::fit::Fit;
use crate::wait::Watcher;

type Curves = [Vec<f64>; 3];
type Matrix = Numpy<Array2<f64>>;

/// The number of replicates, and the name, the table and the p-value of each family of statistics.
pub type Checked<Family> = (usize, Vec<(Serde<Family>, Dict, f64)>);

/// What a fit says of data. Where `draws` is optional, `None` stands for the posterior means.
#[pyclass(frozen, module = "bgms._core")]
pub struct Predictive(Py<Fit>);

impl Predictive {
    fn fit(&self) -> &bgms::Inference {
        self.0.get().plain().expect("the constructor takes only a plain fit")
    }
}

// Python may change its arrays while the GIL is released, so the jobs work on copies.
#[pymethods]
impl Predictive {
    #[classattr]
    const QUANTILES: [f64; 7] = predictive::QUANTILES;

    #[new]
    fn new(fit: Py<Fit>) -> PyResult<Self> {
        fit.get().plain()?;
        Ok(Self(fit))
    }

    fn predict(
        &self,
        values: PyReadonlyArray2<f64>,
        targets: Vec<usize>,
        draws: Option<usize>,
        watcher: Watcher,
    ) -> PyResult<Vec<(Matrix, Matrix)>> {
        let values = values.as_array().to_owned();
        let found = watcher
            .wait(|progress| self.fit().predict(draws, values.view(), &targets, progress))?;
        Ok(found.into_iter().map(|p| (Numpy(p.estimate), Numpy(p.spread))).collect())
    }

    fn simulate(
        &self,
        draws: Option<usize>,
        covariates: Option<PyReadonlyArray2<f64>>,
        settings: (usize, usize, u64),
        watcher: Watcher,
    ) -> PyResult<Matrix> {
        let (given, (rows, least_sweeps, seed)) = (copied(covariates), settings);
        let settings = SimulationSettings { rows, least_sweeps, seed };
        let covariates = |rows| given.map_or_else(|| self.fit().draw_covariates(rows, seed), Ok);
        watcher
            .wait(|progress| self.fit().simulate(draws, covariates, settings, progress))
            .map(Numpy)
    }

    fn predictability(
        &self,
        newdata: Option<PyReadonlyArray2<f64>>,
        draws: usize,
        seed: u64,
        watcher: Watcher,
    ) -> PyResult<Dict> {
        let (fit, newdata) = (self.fit(), copied(newdata));
        let newdata = newdata.as_ref().map(|rows| rows.view());
        let rows = watcher
            .wait(|progress| predictive::predictability(fit, newdata, draws, seed, progress))?;
        Ok(Columns::of(&rows)
            .with("mean", |row| row.explained.mean)
            .with("lower", |row| row.explained.lower)
            .with("upper", |row| row.explained.upper)
            .with("baseline_error", |row| row.baseline_error)
            .finish())
    }

    /// For each variable its curve with the two ends of its band, and its deviations.
    fn calibrate(
        &self,
        newdata: Option<PyReadonlyArray2<f64>>,
        settings: (usize, usize, (f64, f64), usize, u64),
        watcher: Watcher,
    ) -> PyResult<(Vec<Curves>, Vec<[f64; 3]>)> {
        let (fit, newdata) = (self.fit(), copied(newdata));
        let newdata = newdata.as_ref().map(|rows| rows.view());
        let (draws, replicates, band, grid_size, seed) = settings;
        let settings = CalibrationSettings { draws, replicates, band, grid_size, seed };
        let found =
            watcher.wait(|progress| predictive::calibrate(fit, newdata, settings, progress))?;
        let deviations = found.iter().map(predictive::Calibration::deviations).collect();
        Ok((found.into_iter().map(|row| [row.curve, row.lower, row.upper]).collect(), deviations))
    }

    /// The covariate and the lowest value of each part of the rows that is checked, and any third that it is.
    fn moderator_parts(&self) -> Vec<(usize, f64, Option<usize>)> {
        let parts = predictive::moderator_parts(self.fit().plan());
        parts.iter().map(|part| (part.covariate, part.range[0], part.third)).collect()
    }

    /// The number of replicates, and the data's statistics beside theirs.
    fn check(&self, draws: usize, seed: u64, watcher: Watcher) -> PyResult<Checked<Statistic>> {
        watcher.wait(|progress| predictive::check(self.fit(), draws, seed, progress)).map(checked)
    }
}

pub fn checked<Family>(found: predictive::PredictiveCheck<Family>) -> Checked<Family> {
    let convert = |found: predictive::StatisticCheck<Family>| {
        let rows: Vec<_> = found.observed.into_iter().zip(found.predicted).collect();
        let table = Columns::of(&rows)
            .with("observed", |row| row.0)
            .with("mean", |row| row.1.mean)
            .with("lower", |row| row.1.lower)
            .with("upper", |row| row.1.upper);
        (Serde(found.family), table.finish(), found.p_value)
    };
    (found.replicates, found.families.into_iter().map(convert).collect())
}

/// `columns` and `no_rows` describe the variables, as for a plan.
#[pyfunction]
pub fn simulate_mrf(
    columns: convert::Kinds,
    no_rows: PyReadonlyArray2<f64>,
    main: Vec<Vec<f64>>,
    pairwise: PyReadonlyArray2<f64>,
    settings: (usize, usize, u64),
    watcher: Watcher,
) -> PyResult<Matrix> {
    let table = convert::table(columns, &no_rows)?;
    let joint = Joint::from_matrices(&table, &main, pairwise.as_array()).map_err(python_error)?;
    let (rows, least_sweeps, seed) = settings;
    let settings = SimulationSettings { rows, least_sweeps, seed };
    watcher.wait(|progress| predictive::simulate(&joint.into(), settings, progress)).map(Numpy)
}

fn copied(values: Option<PyReadonlyArray2<f64>>) -> Option<Array2<f64>> {
    values.map(|values| values.as_array().to_owned())
}
