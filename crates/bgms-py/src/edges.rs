//! What is derived from the weights and the evidence of edges: graphs, scales and densities.

use bgms::analysis::{self, FalseEdges, PrecisionMatrix, Reported};
use numpy::ndarray::Array4;
use pyo3::prelude::*;

use crate::convert::{self, Dict, Numpy, Serde, python_error};
use crate::fit::Fit;

#[pyfunction]
pub fn median_graph(fit: &Fit, network: &str) -> PyResult<Vec<bool>> {
    analysis::median_graph(&fit.network(network)?).map_err(python_error)
}

/// Those of the edges that are present, and of the median graph.
#[pyfunction]
pub fn false_edges(fit: &Fit, network: &str, threshold: f64) -> PyResult<Vec<Serde<FalseEdges>>> {
    let network = fit.network(network)?;
    let of = |graph| analysis::false_edges(&network, graph);
    let graphs = [Reported::Present(threshold.into()), Reported::Median];
    graphs.into_iter().map(|graph| of(graph).map(Serde).map_err(python_error)).collect()
}

/// The estimates of the discrete pairs.
#[pyfunction]
pub fn log_odds(fit: &Fit, network: &str) -> PyResult<Dict> {
    let by_pair = analysis::log_odds(fit.plain()?, network).map_err(python_error)?;
    Ok(convert::estimates(&by_pair.into_iter().flatten().collect::<Vec<_>>()))
}

/// The estimates of all entries, row by row.
#[pyfunction]
pub fn precision(fit: &Fit, as_fitted: bool) -> PyResult<Dict> {
    let of = if as_fitted { PrecisionMatrix::as_fitted } else { PrecisionMatrix::unstandardized };
    let estimates = of(fit.plain()?).map_err(python_error)?.estimates();
    Ok(convert::estimates(&estimates.into_iter().collect::<Vec<_>>()))
}

#[pyfunction]
pub fn precision_draws(py: Python<'_>, fit: &Fit) -> PyResult<Numpy<Array4<f64>>> {
    let matrix = PrecisionMatrix::as_fitted(fit.plain()?).map_err(python_error)?;
    Ok(Numpy(py.detach(|| matrix.draws())))
}

/// The prior density of a weight at each of `grid`, if it has a closed form.
#[pyfunction]
pub fn weight_prior(
    fit: &Fit,
    indicator: usize,
    standardized: bool,
    grid: Vec<f64>,
) -> Option<Vec<f64>> {
    Some(
        grid.into_iter()
            .map(analysis::weight_prior(fit.plain().ok()?, indicator, standardized)?)
            .collect(),
    )
}

/// A density estimate from draws.
#[pyclass(frozen, module = "bgms._core")]
pub struct KernelDensity(analysis::KernelDensity);

#[pymethods]
impl KernelDensity {
    #[staticmethod]
    fn of(draws: Vec<f64>) -> Option<Self> {
        analysis::KernelDensity::new(draws).map(Self)
    }

    fn bandwidth(&self) -> f64 {
        self.0.bandwidth()
    }

    fn at(&self, py: Python<'_>, grid: Vec<f64>) -> Vec<f64> {
        py.detach(|| grid.into_iter().map(|x| self.0.at(x)).collect())
    }

    fn savage_dickey(&self, prior_at_zero: f64) -> Option<f64> {
        self.0.savage_dickey(prior_at_zero)
    }
}
