//! What is computed from a fit on request.

use bgms::analysis::{self, CommunitySettings, Measure, Ranking, SensitivitySettings, Stability};
use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::{self, Columns, Serde};
use crate::fit::{Fit, verdict_code};
use crate::wait::Watcher;

/// Whether weights keep their sign, the community of each variable, and whether they are standardised.
#[derive(FromPyObject)]
pub struct Sum(bool, Option<Vec<usize>>, bool);

impl Sum {
    pub fn measure(&self) -> Measure<'_> {
        Measure { signed: self.0, communities: self.1.as_deref(), standardized: self.2 }
    }
}

/// The summary by variable, and the draws.
#[pyfunction]
pub fn centrality<'py>(
    py: Python<'py>,
    fit: &Fit,
    network: &str,
    sum: Sum,
    watcher: Watcher,
) -> PyResult<(Bound<'py, PyDict>, Bound<'py, PyArray2<f64>>)> {
    let found = watcher.wait(py, |progress| {
        analysis::centrality(&fit.0.network(network)?, sum.measure(), progress)
    })?;
    let summary = convert::estimates(py, &found.estimates)?;
    summary.set_item("p_most_central", found.most_central.into_pyarray(py))?;
    Ok((summary, found.draws.into_pyarray(py)))
}

/// The fields of the result by name.
#[pyfunction]
pub fn communities<'py>(
    py: Python<'py>,
    fit: &Fit,
    network: &str,
    settings: Serde<CommunitySettings>,
    watcher: Watcher,
) -> PyResult<Bound<'py, PyDict>> {
    let found = watcher.wait(py, |progress| {
        analysis::communities(&fit.0.network(network)?, settings.0, progress)
    })?;
    let fields = PyDict::new(py);
    fields.set_item("partition", found.partition)?;
    fields.set_item("co_membership", found.co_membership.into_pyarray(py))?;
    fields.set_item("stability", found.stability)?;
    fields.set_item("count", found.count)?;
    Ok(fields)
}

/// The ranks by item, and the probability that each exceeds each.
type Ranks<'py> = (Bound<'py, PyDict>, Bound<'py, PyArray2<f64>>);

#[pyfunction]
pub fn rank_variables<'py>(
    py: Python<'py>,
    fit: &Fit,
    network: &str,
    sum: Sum,
    watcher: Watcher,
) -> PyResult<Ranks<'py>> {
    ranks(
        py,
        watcher.wait(py, |progress| {
            analysis::rank_variables(&fit.0.network(network)?, sum.measure(), progress)
        })?,
    )
}

#[pyfunction]
pub fn rank_edges<'py>(
    py: Python<'py>,
    fit: &Fit,
    network: &str,
    edges: Vec<usize>,
    signed: bool,
    standardized: bool,
    watcher: Watcher,
) -> PyResult<Ranks<'py>> {
    let job = |progress: &_| {
        analysis::rank_edges(&fit.0.network(network)?, &edges, signed, standardized, progress)
    };
    ranks(py, watcher.wait(py, job)?)
}

fn ranks(py: Python<'_>, ranking: Ranking) -> PyResult<Ranks<'_>> {
    let columns = Columns::of(py, &ranking.ranks)
        .with("mean", |row| row.value)?
        .with("rank", |row| row.mean)?
        .with("best_rank", |row| i64::from(row.best))?
        .with("worst_rank", |row| i64::from(row.worst))?;
    Ok((columns.finish(), ranking.exceeds.into_pyarray(py)))
}

#[pyfunction]
pub fn residual_variances<'py>(
    py: Python<'py>,
    fit: &Fit,
    watcher: Watcher,
) -> PyResult<Bound<'py, PyDict>> {
    convert::estimates(py, &watcher.wait(py, |progress| fit.0.residual_variances(progress))?)
}

/// The edges and visits of the leading graphs, the number of graphs, and those seen once.
#[pyfunction]
pub fn structures(
    py: Python<'_>,
    fit: &Fit,
    most: usize,
) -> (Vec<(Vec<usize>, usize)>, usize, usize) {
    let tally = py.detach(|| fit.0.posterior().structures(most));
    let leading = tally.leading.into_iter().map(|graph| (graph.edges, graph.visits));
    (leading.collect(), tally.distinct, tally.seen_once)
}

#[pyfunction]
pub fn edge_counts<'py>(py: Python<'py>, fit: &Fit) -> Bound<'py, PyArray1<u32>> {
    py.detach(|| fit.0.posterior().edge_counts()).into_pyarray(py)
}

/// The fields of the result by name. Verdicts and statuses are codes, with −1 for none.
#[pyfunction]
pub fn prior_sensitivity<'py>(
    py: Python<'py>,
    fit: &Fit,
    settings: Serde<SensitivitySettings>,
    watcher: Watcher,
) -> PyResult<Bound<'py, PyDict>> {
    let fit = fit.whole()?;
    let found =
        watcher.wait(py, |progress| analysis::prior_sensitivity(fit, &settings.0, progress))?;
    let status = |stability| match stability {
        Stability::Stable => 0i8,
        Stability::WithinNoise => 1,
        Stability::Moved => 2,
        _ => 3,
    };
    let fields = Columns::of(py, &found.edges)
        .with("lowest", |edge| edge.range[0])?
        .with("highest", |edge| edge.range[1])?
        .with("holds_from", |edge| edge.holds[0])?
        .with("holds_to", |edge| edge.holds[1])?
        .with("status", |edge| status(edge.stability))?
        .finish();
    fields.set_item(
        "verdicts",
        found.verdicts.mapv(|verdict| verdict.map_or(-1, verdict_code)).into_pyarray(py),
    )?;
    fields.set_item("log_bf", found.log_bf.into_pyarray(py))?;
    fields.set_item("mcse", found.mcse.into_pyarray(py))?;
    fields.set_item("grid", found.grid.into_pyarray(py))?;
    fields.set_item("anchors", found.anchors)?;
    fields.set_item("scale", found.scale)?;
    fields.set_item("noise", found.noise)?;
    fields.set_item("dropped", found.dropped)?;
    fields.set_item("preferred_scale", found.preferred_scale)?;
    Ok(fields)
}

/// For each effect its variable, covariate, level and value, and the columns of their estimates.
#[pyfunction]
pub fn covariate_effects<'py>(
    py: Python<'py>,
    fit: &Fit,
    watcher: Watcher,
) -> PyResult<(Vec<EffectPlace>, Bound<'py, PyDict>)> {
    let effects = watcher.wait(py, |progress| analysis::covariate_effects(&fit.0, progress))?;
    let (places, estimates): (Vec<_>, Vec<_>) = effects
        .iter()
        .map(|row| ((row.variable, row.covariate, row.level, row.at), row.estimate))
        .unzip();
    Ok((places, convert::estimates(py, &estimates)?))
}

type EffectPlace = (usize, usize, Option<usize>, Option<f64>);
