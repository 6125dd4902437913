//! The hyperparameters of edge priors, and the summaries of sampled partitions.

use bgms::mcmc::Chain;
use bgms::prior::BlockPrior;
use bgms::unstable::HyperDraws;
use numpy::{IntoPyArray, PyArray1, PyArray2, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::{self, Serde};
use crate::fit::Fit;
use crate::wait::Watcher;

/// A summary of the partitions that were drawn under a block prior.
#[pyclass(frozen, module = "bgms._core")]
pub struct Clusters(bgms::posterior::Clusters);

#[pymethods]
impl Clusters {
    #[new]
    fn new(py: Python<'_>, fit: &Fit, watcher: Watcher) -> PyResult<Self> {
        watcher.wait(py, |progress| fit.0.clusters(progress)).map(Self)
    }

    fn co_clustering<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f64>> {
        self.0.co_clustering.to_pyarray(py)
    }

    fn mean_partition(&self) -> &[u32] {
        &self.0.mean_partition
    }

    fn modal_partition(&self) -> &[u32] {
        &self.0.modal_partition
    }

    fn modal_probability(&self) -> f64 {
        self.0.modal_probability
    }

    fn block_count(&self) -> Vec<f64> {
        self.0.block_count()
    }

    fn log_bf_clustering(&self) -> f64 {
        self.0.log_bf_clustering()
    }

    fn log_bf(&self, count: usize, other: usize) -> f64 {
        self.0.log_bf(count, other)
    }
}

/// The flat draws of `theta` and `allocation`, where the prior has them.
pub fn hyper_draws<'py, 'a>(
    py: Python<'py>,
    chains: impl Iterator<Item = &'a HyperDraws> + Clone,
) -> PyResult<Bound<'py, PyDict>> {
    let theta: Vec<f64> = chains.clone().flat_map(HyperDraws::theta).copied().collect();
    let blocks: Vec<i32> = chains.flat_map(HyperDraws::allocations).map(|&z| z as i32).collect();
    let dict = PyDict::new(py);
    if !theta.is_empty() {
        dict.set_item("theta", theta.into_pyarray(py))?;
    }
    if !blocks.is_empty() {
        dict.set_item("allocation", blocks.into_pyarray(py))?;
    }
    Ok(dict)
}

#[pyfunction]
pub fn hyperparameter_draws<'py>(py: Python<'py>, fit: &Fit) -> PyResult<Bound<'py, PyDict>> {
    hyper_draws(py, fit.0.chains().iter().flat_map(Chain::hyper_draws))
}

/// The names of the hyperparameters that were summarised, and their table.
#[pyfunction]
pub fn hyperparameter_estimates<'py>(
    py: Python<'py>,
    fit: &Fit,
) -> PyResult<(Vec<&'static str>, Bound<'py, PyDict>)> {
    let (names, rows): (Vec<_>, Vec<_>) =
        fit.0.summary().hyperparameters.iter().map(|&(which, row)| (which.name(), row)).unzip();
    Ok((names, convert::estimates(py, &rows)?))
}

type Flat<'py, T> = Bound<'py, PyArray1<T>>;

/// The allocations, and the edge probability of each pair, draw by draw.
#[pyfunction]
pub fn sample_sbm_prior<'py>(
    py: Python<'py>,
    prior: Serde<BlockPrior>,
    nodes: usize,
    draws: usize,
    seed: u64,
    watcher: Watcher,
) -> PyResult<(Flat<'py, i32>, Flat<'py, f64>)> {
    let (allocations, probabilities) = watcher.wait(py, |progress| {
        let (mut allocations, mut probabilities) = (Vec::new(), Vec::new());
        for blocks in prior.0.sample(nodes, seed)?.take(draws) {
            progress.check()?;
            allocations.extend(blocks.allocation().iter().map(|&block| block as i32));
            probabilities.extend(blocks.pair_probabilities());
        }
        Ok((allocations, probabilities))
    })?;
    Ok((allocations.into_pyarray(py), probabilities.into_pyarray(py)))
}
