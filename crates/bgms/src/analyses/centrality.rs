//! How strongly each variable is tied to the others, draw by draw.

use ndarray::Array2;

use crate::error::{Result, require};
use crate::fit::{AsNetwork, Network};
use crate::posterior::Estimate;
use crate::progress::Progress;

/// A sum over the edges that join a variable to others.
#[derive(Clone, Copy, Debug)]
pub struct Measure<'a> {
    /// Whether weights keep their sign (expected influence) or not (strength). If they do, edges that
    /// [have no sign](crate::model::NetworkSchema::unsigned) are left out.
    pub signed: bool,
    /// The community of each variable. If given, only the edges that bridge two of them count.
    pub communities: Option<&'a [usize]>,
    /// Whether the weights are standardised.
    pub standardized: bool,
}

impl Default for Measure<'_> {
    /// Strength, of standardised weights.
    fn default() -> Self {
        Self { signed: false, communities: None, standardized: true }
    }
}

/// Which of a variable's edges count in a directed network. Self-loops never do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Those that point to it.
    In,
    /// Those that leave it.
    Out,
    /// All of them, as always in an undirected network.
    Both,
}

/// The posterior of a centrality measure.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Centrality {
    /// Draw × variable, with the chains laid end to end.
    pub draws: Array2<f64>,
    /// By variable.
    pub estimates: Vec<Estimate>,
    /// The share of draws in which each variable is highest. Those that tie share the draw.
    pub most_central: Vec<f64>,
}

/// Computes `measure` in every draw of a network, and summarises it.
pub fn centrality(
    network: &impl AsNetwork,
    measure: Measure<'_>,
    progress: &Progress,
) -> Result<Centrality> {
    directed_centrality(network, measure, Direction::Both, progress)
}

/// The [`centrality`] by the edges of one `direction`: in-strength or out-strength, for instance.
pub fn directed_centrality(
    network: &impl AsNetwork,
    measure: Measure<'_>,
    direction: Direction,
    progress: &Progress,
) -> Result<Centrality> {
    let network = network.as_network()?;
    let draws = sum_edges(network, measure, direction, progress)?;
    let estimates = network.fit.posterior().summarise_columns(draws.view(), progress)?;
    let most_central = shares_of_highest(&for_ranking(draws.clone(), network, measure));
    Ok(Centrality { most_central, estimates, draws })
}

/// These `sums`, with −∞ for each variable of which a signed `measure` leaves out every edge. Its
/// sum of zero would otherwise rank above the variables whose influence is negative.
pub(super) fn for_ranking(
    mut sums: Array2<f64>,
    network: Network<'_>,
    measure: Measure<'_>,
) -> Array2<f64> {
    let mut is_ranked = vec![!measure.signed; sums.ncols()];
    for (_, (a, b)) in network.pairs().enumerate().filter(|(k, _)| network.schema().is_signed(*k)) {
        (is_ranked[a], is_ranked[b]) = (true, true);
    }
    for (mut column, _) in sums.columns_mut().into_iter().zip(is_ranked).filter(|(_, is)| !is) {
        column.fill(f64::NEG_INFINITY);
    }
    sums
}

/// The `measure` of each variable in each draw: draw × variable.
pub(super) fn sum_edges(
    network: Network<'_>,
    measure: Measure<'_>,
    direction: Direction,
    progress: &Progress,
) -> Result<Array2<f64>> {
    let (posterior, variables) = (network.fit.posterior(), network.nodes().len());
    let direction = if network.is_directed() { direction } else { Direction::Both };
    let given = measure.communities.map_or(variables, <[usize]>::len);
    require(given == variables, "communities", "must have one entry for each variable", given)?;
    let counts =
        |&(a, b): &(usize, usize)| a != b && measure.communities.is_none_or(|of| of[a] != of[b]);
    let mut ends: Vec<_> = network.pairs().map(|ends| Some(ends).filter(counts)).collect();
    network.schema().unsigned.iter().filter(|_| measure.signed).for_each(|&pair| ends[pair] = None);

    let mut sums = Array2::zeros((posterior.total(), variables));
    let mut draw = 0;
    network.for_each_draw(measure.standardized, usize::MAX, progress, |weights| {
        for &(pair, weight) in weights {
            if let Some((a, b)) = ends[pair] {
                let term = if measure.signed { weight } else { weight.abs() };
                sums[(draw, a)] += if direction == Direction::In { 0.0 } else { term };
                sums[(draw, b)] += if direction == Direction::Out { 0.0 } else { term };
            }
        }
        draw += 1;
    })?;
    Ok(sums)
}

fn shares_of_highest(draws: &Array2<f64>) -> Vec<f64> {
    let mut shares = vec![0.0; draws.ncols()];
    for row in draws.rows() {
        let top = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let leaders = (0..row.len()).filter(|&variable| row[variable] == top);
        let share = 1.0 / (leaders.clone().count() * draws.nrows()) as f64;
        leaders.for_each(|variable| shares[variable] += share);
    }
    shares
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn variables_that_tie_share_the_draw() {
        let draws = array![[2.0, 2.0, 1.0, 0.0], [0.0, 0.0, 0.0, 0.0]];
        assert_eq!(shares_of_highest(&draws), [0.375, 0.375, 0.125, 0.125]);
    }
}
