//! The hyperparameters of edge priors, and the summaries of sampled partitions.

use bgms::prior::BlockPrior;
use bgms::unstable::HyperDraws;
use numpy::ndarray::Array2;
use pyo3::prelude::*;

use crate::convert::{self, Dict, Numpy, Serde};
use crate::fit::Fit;
use crate::wait::Watcher;

/// A summary of the partitions that were drawn under a block prior.
#[pyclass(frozen, module = "bgms._core")]
pub struct Clusters(bgms::posterior::Clusters);

#[pymethods]
impl Clusters {
    #[new]
    fn new(fit: &Fit, watcher: Watcher) -> PyResult<Self> {
        watcher.wait(|progress| fit.0.clusters(progress)).map(Self)
    }

    fn co_clustering(&self) -> Numpy<Array2<f64>> {
        Numpy(self.0.co_clustering.clone())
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

/// Adds the flat draws of `theta` and `allocation`, where the prior has them, with a `prefix` to those names.
pub fn with_hyper_draws<'a>(
    mut dict: Dict,
    prefix: &str,
    chains: impl Iterator<Item = &'a HyperDraws> + Clone,
) -> Dict {
    let theta: Vec<f64> = chains.clone().flat_map(HyperDraws::theta).copied().collect();
    let blocks: Vec<i32> = chains.flat_map(HyperDraws::allocations).map(|&z| z as i32).collect();
    if !theta.is_empty() {
        dict = dict.with(&format!("{prefix}theta"), Numpy(theta));
    }
    if !blocks.is_empty() {
        dict = dict.with(&format!("{prefix}allocation"), Numpy(blocks));
    }
    dict
}

/// If there are several priors, each name starts with that of a network, as in `between_theta`.
#[pyfunction]
pub fn hyperparameter_draws(fit: &Fit) -> Dict {
    let priors = fit.0.networks_of_priors().into_iter().enumerate();
    priors.fold(Dict::default(), |dict, (prior, network)| {
        let prefix = network.map_or(String::new(), |name| format!("{name}_"));
        let chains = fit.0.chains().iter().filter_map(|chain| chain.hyper_draws().get(prior));
        with_hyper_draws(dict, &prefix, chains)
    })
}

/// The names of the hyperparameters that were summarised, and their table.
#[pyfunction]
pub fn hyperparameter_estimates(fit: &Fit) -> (Vec<String>, Dict) {
    let (names, rows): (Vec<_>, Vec<_>) =
        fit.0.summary().hyperparameters.iter().map(|row| (row.name(), row.estimate)).unzip();
    (names, convert::estimates(&rows))
}

type Flat<T> = Numpy<Vec<T>>;

/// The allocations, and the edge probability of each pair, draw by draw.
#[pyfunction]
pub fn sample_sbm_prior(
    prior: Serde<BlockPrior>,
    nodes: usize,
    draws: usize,
    seed: u64,
    watcher: Watcher,
) -> PyResult<(Flat<i32>, Flat<f64>)> {
    watcher.wait(|progress| {
        let (mut allocations, mut probabilities) = (Vec::new(), Vec::new());
        for blocks in prior.0.sample(nodes, seed)?.take(draws) {
            progress.check()?;
            allocations.extend(blocks.allocation().iter().map(|&block| block as i32));
            probabilities.extend(blocks.pair_probabilities());
        }
        Ok((Numpy(allocations), Numpy(probabilities)))
    })
}
