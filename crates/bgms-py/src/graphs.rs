//! What is computed from the graph of every draw.

use bgms::posterior::{Centrality, Measure};
use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert;
use crate::fit::Fit;
use crate::wait::Watcher;

/// The summary by variable, and the draws.
#[pyfunction]
pub fn centrality<'py>(
    py: Python<'py>,
    fit: &Fit,
    signed: bool,
    communities: Option<Vec<usize>>,
    standardized: bool,
    watcher: Watcher,
) -> PyResult<(Bound<'py, PyDict>, Bound<'py, PyArray2<f64>>)> {
    let standardized = standardized.then(|| py.detach(|| fit.0.standardized()));
    let measure = Measure {
        signed,
        communities: communities.as_deref(),
        standardized: standardized.as_ref(),
    };
    let (posterior, variables) = (fit.0.posterior(), fit.0.plan().table().columns().len());
    let centrality =
        watcher.wait(py, |progress| Centrality::new(&posterior, variables, measure, progress))?;
    let summary = convert::estimates(py, &centrality.estimates)?;
    summary.set_item("p_most_central", centrality.most_central.into_pyarray(py))?;
    Ok((summary, centrality.draws.into_pyarray(py)))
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
