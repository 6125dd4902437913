//! How sure the order of some variables or edges is.

use ndarray::Array2;

use super::centrality::{Direction, Measure, for_ranking, sum_edges};
use crate::error::{Result, require};
use crate::fit::AsNetwork;
use crate::progress::Progress;

/// The most edges that one call compares, each with each.
const MOST_EDGES: usize = 2000;

/// The posterior of the order of some items.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ranking {
    /// The probability that the row's item is above the column's. It and its mirror add up to less
    /// than 1 if the two can tie, as absent edges do.
    pub exceeds: Array2<f64>,
    /// By item.
    pub ranks: Vec<Rank>,
}

/// The place of an item among all of its kind, with 1 for the highest.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rank {
    /// The posterior mean of what is ranked.
    pub value: f64,
    /// The mean rank. Items that tie have the middle of their places.
    pub mean: f64,
    /// The 2.5% quantile of the first place that it holds or shares.
    pub best: u32,
    /// The 97.5% quantile of the last such place.
    pub worst: u32,
}

/// Ranks the variables by a centrality `measure` in every draw. By a signed one, a variable whose edges
/// all lack a sign comes last, with the value −∞.
pub fn rank_variables(
    network: &impl AsNetwork,
    measure: Measure<'_>,
    progress: &Progress,
) -> Result<Ranking> {
    rank_variables_directed(network, measure, Direction::Both, progress)
}

/// Ranks the variables by their edges of one `direction`.
pub fn rank_variables_directed(
    network: &impl AsNetwork,
    measure: Measure<'_>,
    direction: Direction,
    progress: &Progress,
) -> Result<Ranking> {
    let network = network.as_network()?;
    let sums = for_ranking(sum_edges(network, measure, direction, progress)?, network, measure);
    let items: Vec<usize> = (0..sums.ncols()).collect();
    let mut tally = Tally::new(&items);
    for draw in sums.rows() {
        progress.check()?;
        tally.add(&mut draw.to_vec());
    }
    Ok(tally.finish())
}

/// Ranks all pairs by their weights in every draw, and reports on those with the numbers `edges`.
/// Unless they are `signed`, weights count by their size.
pub fn rank_edges(
    network: &impl AsNetwork,
    edges: &[usize],
    signed: bool,
    standardized: bool,
    progress: &Progress,
) -> Result<Ranking> {
    let network = network.as_network()?;
    let (count, requirement) = (edges.len(), format!("must be 1 to {MOST_EDGES}"));
    require((1..=MOST_EDGES).contains(&count), "the number of edges", &requirement, count)?;
    let mut values = vec![0.0; network.pairs().count()];
    for &edge in edges {
        require(edge < values.len(), "edges", "must be the numbers of pairs", edge)?;
    }
    let mut tally = Tally::new(edges);
    network.for_each_draw(standardized, usize::MAX, progress, |weights| {
        values.fill(0.0);
        for &(pair, weight) in weights {
            values[pair] = if signed { weight } else { weight.abs() };
        }
        tally.add(&mut values);
    })?;
    Ok(tally.finish())
}

struct Tally<'a> {
    items: &'a [usize],
    wins: Array2<u32>,
    sums: Vec<f64>,
    /// By item, the first and the last place that it shares in each draw.
    places: Vec<[Vec<u32>; 2]>,
}

impl<'a> Tally<'a> {
    fn new(items: &'a [usize]) -> Self {
        let count = items.len();
        let (sums, places) = (vec![0.0; count], vec![Default::default(); count]);
        Self { items, wins: Array2::zeros((count, count)), sums, places }
    }

    /// Counts one draw of all `values`, and leaves them sorted.
    fn add(&mut self, values: &mut [f64]) {
        let tallied: Vec<f64> = self.items.iter().map(|&item| values[item]).collect();
        values.sort_unstable_by(|a, b| b.total_cmp(a));
        for (k, &value) in tallied.iter().enumerate() {
            let wins = self.wins.row_mut(k).into_iter().zip(&tallied);
            wins.for_each(|(wins, &other)| *wins += u32::from(value > other));
            self.sums[k] += value;
            self.places[k][0].push(values.partition_point(|&other| other > value) as u32 + 1);
            self.places[k][1].push(values.partition_point(|&other| other >= value) as u32);
        }
    }

    fn finish(self) -> Ranking {
        let draws = self.places[0][0].len();
        let rank = |([mut firsts, mut lasts], sum): ([Vec<u32>; 2], f64)| {
            let total: f64 = firsts.iter().chain(&lasts).copied().map(f64::from).sum();
            let tail = draws / 40;
            Rank {
                value: sum / draws as f64,
                mean: total / (2 * draws) as f64,
                best: *firsts.select_nth_unstable(tail).1,
                worst: *lasts.select_nth_unstable(draws - 1 - tail).1,
            }
        };
        Ranking {
            exceeds: self.wins.mapv(|wins| f64::from(wins) / draws as f64),
            ranks: self.places.into_iter().zip(self.sums).map(rank).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn items_that_tie_span_their_places_and_exceed_neither() {
        let mut tally = Tally::new(&[0, 1]);
        tally.add(&mut [0.0, 0.0, 3.0, 0.0]);
        tally.add(&mut [5.0, 0.0, 3.0, -1.0]);
        let Ranking { exceeds, ranks } = tally.finish();
        assert_eq!(exceeds, array![[0.0, 0.5], [0.0, 0.0]]);
        assert_eq!(ranks[0], Rank { value: 2.5, mean: 2.0, best: 1, worst: 4 });
        assert_eq!(ranks[1], Rank { value: 0.0, mean: 3.0, best: 2, worst: 4 });
    }
}
