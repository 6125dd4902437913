//! The graphs that a paper reports, and how many of their edges can be expected to be false.

use serde::Serialize;

use crate::error::{Error, Result};
use crate::fit::AsNetwork;
use crate::posterior::{Criteria, Inclusion, Verdict};

/// A rule for which edges to report.
#[derive(Clone, Copy, Debug)]
pub enum Reported {
    /// Those that are present by these criteria, or forced.
    Present(Criteria),
    /// Those with an inclusion probability above ½.
    Median,
}

impl Reported {
    fn contains(self, edge: &Inclusion) -> bool {
        match self {
            Self::Present(by) => matches!(edge.verdict(by), Verdict::Present | Verdict::Forced),
            Self::Median => edge.probability > 0.5,
        }
    }
}

/// The false edges among those that are reported. Forced edges do not count.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct FalseEdges {
    /// The number of edges.
    pub reported: usize,
    /// The sum of their probabilities of being absent.
    pub expected_false: f64,
    /// The mean of those probabilities, or 0 if there is no edge.
    pub false_discovery_rate: f64,
}

/// Whether each pair is an edge of the median probability graph.
pub fn median_graph(network: &impl AsNetwork) -> Result<Vec<bool>> {
    Ok(evidence(network)?.iter().map(|edge| Reported::Median.contains(edge)).collect())
}

/// The posterior expectation of the number of false edges in a `graph`.
pub fn false_edges(network: &impl AsNetwork, graph: Reported) -> Result<FalseEdges> {
    let edges =
        evidence(network)?.iter().filter(|edge| edge.held.is_none() && graph.contains(edge));
    let (reported, expected_false) =
        edges.fold((0, 0.0), |(count, sum), edge| (count + 1, sum + (1.0 - edge.probability)));
    let false_discovery_rate = expected_false / reported.max(1) as f64;
    Ok(FalseEdges { reported, expected_false, false_discovery_rate })
}

fn evidence(network: &impl AsNetwork) -> Result<&[Inclusion]> {
    match network.as_network()?.inclusions() {
        [] => Err(Error::argument("network", "must be one whose edges were selected")),
        inclusions => Ok(inclusions),
    }
}
