//! What is computed from a fit on request.

use bgms::analysis::{self, CommunitySettings, Direction, Measure, Ranking, SensitivitySettings};
use numpy::ndarray::Array2;
use pyo3::prelude::*;

use crate::convert::{self, Columns, Dict, Numpy, Serde};
use crate::fit::Fit;
use crate::wait::Watcher;

/// Whether weights keep their sign, the community of each variable, whether weights are standardised,
/// and whether edges count where they arrive (or else where they leave; `None` is both).
#[derive(FromPyObject)]
pub struct Sum(bool, Option<Vec<usize>>, bool, Option<bool>);

impl Sum {
    pub fn measure(&self) -> Measure<'_> {
        Measure { signed: self.0, communities: self.1.as_deref(), standardized: self.2 }
    }

    fn direction(&self) -> Direction {
        match self.3 {
            Some(true) => Direction::In,
            Some(false) => Direction::Out,
            None => Direction::Both,
        }
    }
}

/// A table by item, and a matrix.
type Summarised = (Dict, Numpy<Array2<f64>>);

/// The summary by variable, and the draws.
#[pyfunction]
pub fn centrality(fit: &Fit, network: &str, sum: Sum, watcher: Watcher) -> PyResult<Summarised> {
    let (network, measure, direction) = (fit.network(network)?, sum.measure(), sum.direction());
    let found = watcher
        .wait(|progress| analysis::directed_centrality(&network, measure, direction, progress))?;
    let summary = convert::estimates(&found.estimates);
    Ok((summary.with("p_most_central", Numpy(found.most_central)), Numpy(found.draws)))
}

/// The fields of the result by name.
#[pyfunction]
pub fn communities(
    fit: &Fit,
    network: &str,
    settings: Serde<CommunitySettings>,
    watcher: Watcher,
) -> PyResult<Dict> {
    let network = fit.network(network)?;
    let found = watcher.wait(|progress| analysis::communities(&network, settings.0, progress))?;
    Ok(Dict::default()
        .with("partition", found.partition)
        .with("co_membership", Numpy(found.co_membership))
        .with("stability", found.stability)
        .with("count", found.count))
}

#[pyfunction]
pub fn rank_variables(
    fit: &Fit,
    network: &str,
    sum: Sum,
    watcher: Watcher,
) -> PyResult<Summarised> {
    let (network, measure, direction) = (fit.network(network)?, sum.measure(), sum.direction());
    watcher
        .wait(|progress| analysis::rank_variables_directed(&network, measure, direction, progress))
        .map(ranks)
}

#[pyfunction]
pub fn rank_edges(
    fit: &Fit,
    network: &str,
    edges: Vec<usize>,
    signed: bool,
    standardized: bool,
    watcher: Watcher,
) -> PyResult<Summarised> {
    let network = fit.network(network)?;
    let job = |progress: &_| analysis::rank_edges(&network, &edges, signed, standardized, progress);
    watcher.wait(job).map(ranks)
}

/// The ranks by item, and the probability that each exceeds each.
fn ranks(ranking: Ranking) -> Summarised {
    let columns = Columns::of(&ranking.ranks)
        .with("mean", |row| row.value)
        .with("rank", |row| row.mean)
        .with("best_rank", |row| i64::from(row.best))
        .with("worst_rank", |row| i64::from(row.worst));
    (columns.finish(), Numpy(ranking.exceeds))
}

#[pyfunction]
pub fn residual_variances(fit: &Fit, watcher: Watcher) -> PyResult<Dict> {
    let fit = fit.plain()?;
    Ok(convert::estimates(&watcher.wait(|progress| fit.residual_variances(progress))?))
}

/// The edges and visits of the leading graphs, the number of graphs, and those seen once.
#[pyfunction]
pub fn structures(
    py: Python<'_>,
    fit: &Fit,
    indicators: (usize, usize),
    most: usize,
) -> PyResult<(Vec<VisitedGraph>, usize, usize)> {
    let indicators = fit.indicator_range(indicators)?;
    let tally = py.detach(|| fit.0.posterior().structures_among(indicators, most));
    let leading = tally.leading.into_iter().map(|graph| (graph.edges, graph.visits));
    Ok((leading.collect(), tally.distinct, tally.seen_once))
}

type VisitedGraph = (Vec<usize>, usize);

#[pyfunction]
pub fn edge_counts(
    py: Python<'_>,
    fit: &Fit,
    indicators: (usize, usize),
) -> PyResult<Numpy<Vec<u32>>> {
    let indicators = fit.indicator_range(indicators)?;
    Ok(Numpy(py.detach(|| fit.0.posterior().edge_counts_among(indicators))))
}

/// The fields of the result by name. Verdicts and statuses are places in their enums, with −1 for none.
#[pyfunction]
pub fn prior_sensitivity(
    fit: &Fit,
    settings: Serde<SensitivitySettings>,
    watcher: Watcher,
) -> PyResult<Dict> {
    let fit = fit.0.whole()?;
    let found = watcher.wait(|progress| fit.prior_sensitivity(&settings.0, progress))?;

    let verdicts = found.verdicts.mapv(|verdict| verdict.map_or(-1, |known| known as i8));
    Ok(Columns::of(&found.edges)
        .with("lowest", |edge| edge.range[0])
        .with("highest", |edge| edge.range[1])
        .with("holds_from", |edge| edge.holds[0])
        .with("holds_to", |edge| edge.holds[1])
        .with("status", |edge| edge.stability as i8)
        .finish()
        .with("verdicts", Numpy(verdicts))
        .with("log_bf", Numpy(found.log_bf))
        .with("mcse", Numpy(found.mcse))
        .with("grid", Numpy(found.grid))
        .with("anchors", found.anchors)
        .with("scale", found.scale)
        .with("noise", found.noise)
        .with("dropped", found.dropped)
        .with("preferred_scale", found.preferred_scale))
}

/// For each effect its variable, category, covariate, level and value, and the columns of their estimates.
#[pyfunction]
pub fn covariate_effects(fit: &Fit, watcher: Watcher) -> PyResult<(Vec<EffectPlace>, Dict)> {
    let fit = fit.plain()?;
    let effects = watcher.wait(|progress| analysis::covariate_effects(fit, progress))?;
    let (places, estimates): (Vec<_>, Vec<_>) = effects
        .iter()
        .map(|row| ((row.variable, row.category, row.covariate, row.level, row.at), row.estimate))
        .unzip();
    Ok((places, convert::estimates(&estimates)))
}

type EffectPlace = (usize, Option<usize>, usize, Option<usize>, Option<f64>);

/// The levels of each cell, and the columns of their estimates.
#[pyfunction]
pub fn interaction(
    fit: &Fit,
    network: &str,
    ends: [usize; 2],
    watcher: Watcher,
) -> PyResult<(Vec<Cell>, Dict)> {
    let fit = fit.plain()?;
    let cells = watcher.wait(|progress| analysis::interaction(fit, network, ends, progress))?;
    let (levels, estimates): (Vec<_>, Vec<_>) =
        cells.iter().map(|cell| (cell.levels, cell.estimate)).unzip();
    Ok((levels, convert::estimates(&estimates)))
}

type Cell = [Option<usize>; 2];
