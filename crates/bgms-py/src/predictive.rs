//! Predictions, simulated data and checks of the model.

use bgms::predictive::{self, CalibrationSettings, Ensemble, Joint, SimulationSettings, Statistic};
use bgms::{Progress, Result};
use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::{self, Columns};
use crate::fit::Fit;
use crate::wait::Watcher;

type Curves = [Vec<f64>; 3];
type Matrix<'py> = Bound<'py, PyArray2<f64>>;

/// The name, the table and the p-value of a family of statistics.
type FamilyCheck<'py> = (&'static str, Bound<'py, PyDict>, f64);

/// What a fit says of data. Where `draws` is optional, `None` stands for the posterior means.
#[pyclass(frozen, module = "bgms._core")]
pub struct Predictive(Py<Fit>);

impl Predictive {
    fn fit(&self) -> &bgms::Inference {
        &self.0.get().0
    }

    fn ensemble(&self, draws: Option<usize>, progress: &Progress) -> Result<Ensemble<'_>> {
        match draws {
            Some(most) => self.fit().ensemble(most, progress),
            None => self.fit().at_means(progress).map(Ensemble::from),
        }
    }
}

// Python may change its arrays while the GIL is released, so the jobs work on copies.
#[pymethods]
impl Predictive {
    #[classattr]
    const QUANTILES: [f64; 7] = predictive::QUANTILES;

    #[new]
    fn new(fit: Py<Fit>) -> Self {
        Self(fit)
    }

    fn predict<'py>(
        &self,
        values: PyReadonlyArray2<'py, f64>,
        targets: Vec<usize>,
        draws: Option<usize>,
        watcher: Watcher,
    ) -> PyResult<Vec<(Matrix<'py>, Matrix<'py>)>> {
        let (py, values) = (values.py(), values.as_array().to_owned());
        let found = watcher.wait(py, |progress| {
            predictive::predict(&self.ensemble(draws, progress)?, values.view(), &targets, progress)
        })?;
        Ok(found
            .into_iter()
            .map(|p| (p.estimate.into_pyarray(py), p.spread.into_pyarray(py)))
            .collect())
    }

    fn simulate<'py>(
        &self,
        py: Python<'py>,
        draws: Option<usize>,
        covariates: Option<PyReadonlyArray2<'py, f64>>,
        settings: (usize, usize, u64),
        watcher: Watcher,
    ) -> PyResult<Matrix<'py>> {
        let (rows, least_sweeps, seed) = settings;
        let (given, settings) =
            (copied(covariates), SimulationSettings { rows, least_sweeps, seed });
        let covariates = |rows| given.map_or_else(|| self.fit().draw_covariates(rows, seed), Ok);
        let values = watcher.wait(py, |progress| {
            predictive::simulate_given(
                &self.ensemble(draws, progress)?,
                covariates,
                settings,
                progress,
            )
        })?;
        Ok(values.into_pyarray(py))
    }

    fn predictability<'py>(
        &self,
        py: Python<'py>,
        newdata: Option<PyReadonlyArray2<'py, f64>>,
        draws: usize,
        seed: u64,
        watcher: Watcher,
    ) -> PyResult<Bound<'py, PyDict>> {
        let newdata = copied(newdata);
        let rows = watcher.wait(py, |progress| {
            predictive::predictability(
                self.fit(),
                newdata.as_ref().map(|rows| rows.view()),
                draws,
                seed,
                progress,
            )
        })?;
        Ok(Columns::of(py, &rows)
            .with("mean", |row| row.explained.mean)?
            .with("lower", |row| row.explained.lower)?
            .with("upper", |row| row.explained.upper)?
            .with("baseline_error", |row| row.baseline_error)?
            .finish())
    }

    /// For each variable its curve with the two ends of its band, and its deviations.
    fn calibrate(
        &self,
        py: Python<'_>,
        newdata: Option<PyReadonlyArray2<'_, f64>>,
        settings: (usize, usize, (f64, f64), usize, u64),
        watcher: Watcher,
    ) -> PyResult<(Vec<Curves>, Vec<[f64; 3]>)> {
        let newdata = copied(newdata);
        let (draws, replicates, band, grid_size, seed) = settings;
        let settings = CalibrationSettings { draws, replicates, band, grid_size, seed };
        let found = watcher.wait(py, |progress| {
            predictive::calibrate(
                self.fit(),
                newdata.as_ref().map(|rows| rows.view()),
                settings,
                progress,
            )
        })?;
        let deviations = found.iter().map(predictive::Calibration::deviations).collect();
        Ok((found.into_iter().map(|own| [own.curve, own.lower, own.upper]).collect(), deviations))
    }

    /// The number of replicates, and how the data compare with them.
    fn check<'py>(
        &self,
        py: Python<'py>,
        draws: usize,
        seed: u64,
        watcher: Watcher,
    ) -> PyResult<(usize, Vec<FamilyCheck<'py>>)> {
        let found =
            watcher.wait(py, |progress| predictive::check(self.fit(), draws, seed, progress))?;
        let convert = |found: predictive::StatisticCheck| {
            let name = match found.family {
                Statistic::Proportions => "proportions",
                Statistic::Quantiles => "quantiles",
                Statistic::Correlations => "correlations",
                Statistic::SumScores => "sum_scores",
            };
            let rows: Vec<_> = found.observed.into_iter().zip(found.predicted).collect();
            let table = Columns::of(py, &rows)
                .with("observed", |row| row.0)?
                .with("mean", |row| row.1.mean)?
                .with("lower", |row| row.1.lower)?
                .with("upper", |row| row.1.upper)?;
            Ok((name, table.finish(), found.p_value))
        };
        Ok((found.replicates, found.families.into_iter().map(convert).collect::<PyResult<_>>()?))
    }
}

/// `columns` and `no_rows` describe the variables, as for a plan.
#[pyfunction]
pub fn simulate_mrf<'py>(
    columns: convert::Kinds,
    no_rows: PyReadonlyArray2<'py, f64>,
    main: Vec<Vec<f64>>,
    pairwise: PyReadonlyArray2<'py, f64>,
    settings: (usize, usize, u64),
    watcher: Watcher,
) -> PyResult<Matrix<'py>> {
    let joint =
        Joint::from_matrices(&convert::table(columns, &no_rows)?, &main, pairwise.as_array())
            .map_err(convert::python_error)?;
    let (rows, least_sweeps, seed) = settings;
    let settings = SimulationSettings { rows, least_sweeps, seed };
    let job = |progress: &Progress| predictive::simulate(&joint.into(), settings, progress);
    Ok(watcher.wait(pairwise.py(), job)?.into_pyarray(pairwise.py()))
}

fn copied(values: Option<PyReadonlyArray2<'_, f64>>) -> Option<Array2<f64>> {
    values.map(|values| values.as_array().to_owned())
}
