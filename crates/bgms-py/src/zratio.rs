//! The Z-ratio engine, its diagnostics, and exact draws of graphs.

use bgms::EdgePrior;
use bgms::mcmc::Chain;
use bgms::prior::ZRatioMethod;
use bgms::random::stream;
use bgms::unstable::{Adjacency, HyperDraws, Hyperprior, pair_count};
use bgms::zratio::{Cell, Counters, Gauge, Recipe};
use numpy::ndarray::ArrayView1;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;

use crate::clusters::with_hyper_draws;
use crate::convert::{Columns, Dict, Numpy, Serde, python_error};
use crate::fit::Fit;
use crate::wait::Watcher;

/// The constants of one cell, with their cache.
#[pyclass(frozen, from_py_object, module = "bgms._core")]
#[derive(Clone)]
pub struct Engine(pub bgms::zratio::Engine);

pub fn unwrap_engines(engines: Vec<Engine>) -> Vec<bgms::zratio::Engine> {
    engines.into_iter().map(|engine| engine.0).collect()
}

#[pymethods]
impl Engine {
    #[staticmethod]
    fn reuse_or_build(recipe: Serde<Recipe>, known: Vec<Self>, watcher: Watcher) -> PyResult<Self> {
        let (recipe, known) = (recipe.0, unwrap_engines(known));
        watcher
            .wait(|progress| bgms::zratio::Engine::reuse_or_build(recipe, &known, progress))
            .map(Self)
    }

    fn recipe(&self) -> Serde<Recipe> {
        Serde(*self.0.constants().recipe())
    }

    fn method(&self) -> Serde<ZRatioMethod> {
        Serde(self.0.constants().method())
    }

    /// The cell of the default priors for so many nodes.
    #[staticmethod]
    fn default_cell(nodes: usize) -> Serde<Cell> {
        Serde(Cell::default_for(nodes))
    }

    /// log J for each row of `pairs`, on the graph with these `indicators`.
    fn log_ratios(
        &self,
        indicators: PyReadonlyArray1<bool>,
        pairs: PyReadonlyArray2<usize>,
        watcher: Watcher,
    ) -> PyResult<Numpy<Vec<f64>>> {
        let (nodes, pairs) = (self.0.constants().recipe().nodes, pairs.as_array().to_owned());
        if pairs.ncols() != 2 || pairs.iter().any(|&node| node >= nodes) {
            return Err(PyIndexError::new_err(format!("pairs must join nodes below {nodes}")));
        }
        let graph = Adjacency::from_indicators(nodes, indicators.as_slice()?);
        let mut engine = self.0.clone();
        watcher.wait(|progress| {
            let of = |pair: ArrayView1<usize>| {
                progress.check().map(|()| engine.log_ratio(&graph, pair[0], pair[1]))
            };
            pairs.rows().into_iter().map(of).collect::<bgms::Result<_>>().map(Numpy)
        })
    }
}

#[pyfunction]
pub fn zratio_counters(fit: &Fit) -> Dict {
    let chains = fit.0.chains().iter().filter_map(Chain::zratio);
    let rows: Vec<Counters> = chains.map(|chain| chain.counters).collect();
    Columns::of(&rows)
        .with("evaluations", |row| row.evaluations as i64)
        .with("cache_hits", |row| row.hits as i64)
        .with("cache_misses", |row| row.misses as i64)
        .with("clamps", |row| row.clamps as i64)
        .finish()
}

#[pyfunction]
pub fn zratio_gauges(fit: &Fit) -> Dict {
    let chains = fit.0.chains().iter().filter_map(Chain::zratio);
    let rows: Vec<&Gauge> = chains.filter_map(|chain| chain.gauge.as_ref()).collect();
    let amplification = |row: &Gauge| row.harm.amplification.unwrap_or(f64::NAN);
    Columns::of(&rows)
        .with("flagged", |row| row.flips.is_flagged() || row.harm.is_flagged())
        .with("flip_rate", |row| row.flips.flip_rate)
        .with("noise_floor", |row| row.flips.noise_floor)
        .with("flip_flag", |row| row.flips.is_flagged())
        .with("harm_pred", |row| row.harm.predicted().unwrap_or(f64::NAN))
        .with("harm_se", |row| row.harm.shift_se * amplification(row))
        .with("harm_flag", |row| row.harm.is_flagged())
        .with("amplification", |row| amplification(row))
        .with("kappa", |row| row.harm.sensitivity * amplification(row))
        .with("graph_error_mean", |row| row.harm.error_mean)
        .with("graph_error_sd", |row| row.harm.error_sd)
        .with("block_error_mean", |row| row.flips.error_summary().0)
        .with("block_error_sd", |row| row.flips.error_summary().1)
        .with("moves_seen", |row| row.flips.moves_seen as i64)
        .with("moves_audited", |row| row.flips.errors.len() as i64)
        .with("moves_capped", |row| row.flips.moves_seen as i64 - row.flips.errors.len() as i64)
        .finish()
}

/// For each chain, the size of each block that the gauge audited.
#[pyfunction]
pub fn zratio_block_sizes(fit: &Fit) -> Vec<Vec<usize>> {
    let gauges = fit.0.chains().iter().filter_map(|chain| chain.zratio()?.gauge.as_ref());
    gauges.map(|gauge| gauge.flips.block_sizes.clone()).collect()
}

/// The flat draws of `indicator`, and of the hyperparameters that the prior has.
#[pyfunction]
pub fn sample_graphs(
    prior: Serde<EdgePrior>,
    nodes: usize,
    draws: usize,
    seed: u64,
    watcher: Watcher,
) -> PyResult<Dict> {
    let prior = Hyperprior::new(prior.0, nodes, pair_count(nodes)).map_err(python_error)?;
    let (learned, indicators) = watcher.wait(|progress| {
        let (mut learned, mut indicators, mut rng) =
            (HyperDraws::default(), Vec::new(), stream(seed, 0));
        for _ in 0..draws {
            progress.check()?;
            let (hyperparameters, graph) = prior.draw_graph(&mut rng);
            learned.record(&hyperparameters);
            indicators.extend(graph.into_iter().map(i8::from));
        }
        Ok((learned, indicators))
    })?;
    Ok(with_hyper_draws(Dict::default(), "", std::iter::once(&learned))
        .with("indicator", Numpy(indicators)))
}
