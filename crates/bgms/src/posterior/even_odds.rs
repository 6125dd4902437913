//! What a pair's posterior odds would be if the rest of the network did not count against it.
//!
//! A prior that learns the density gives each pair its odds from the other pairs. In a nearly empty
//! network those are so low that they would rule out almost any edge, whatever its rows say. So
//! absence is judged with a pair's conditional prior odds o replaced by max(o, 1). That multiplies its
//! posterior odds by the *raise*: the mean of max(1, 1/o) over the draws that have the pair.

use super::{Inclusion, Posterior};
use crate::mcmc::HyperDraws;
use crate::pairs::pairs;
use crate::prior::edge::blocks::{cell, cells, pair_total};
use crate::prior::{Beta, BlockPrior, EdgePrior, Hyperprior};

/// The weight, in draws, of the raise that is estimated from the draws without the pair.
const BORROWED: f64 = 20.0;

/// The prior odds of each pair given the others, in every draw.
pub(crate) enum EvenOdds<'a> {
    /// They never change.
    Fixed,
    /// They follow from the number of edges, except for the pairs that are set `apart`.
    Shared { if_present: Vec<f64>, if_seldom_present: f64, apart: Vec<usize> },
    /// They follow from the number of edges between the blocks of the pair's ends.
    Blocks { prior: BlockPrior, ends: Vec<(usize, usize)>, draws: Vec<BlockCounts<'a>> },
}

/// The partition of one draw, and the counts of each pair of its blocks.
pub(crate) struct BlockCounts<'a> {
    labels: &'a [u32],
    counts: Vec<Counts>,
}

/// The pairs that share a probability and are not known, and the edges among them.
#[derive(Clone, Copy, Default)]
struct Counts {
    edges: usize,
    pairs: usize,
}

impl Counts {
    /// The odds of one of these pairs given the others.
    fn odds(self, prior: Beta, is_present: bool) -> f64 {
        let others = self.pairs.saturating_sub(1);
        let edges = self.edges.saturating_sub(usize::from(is_present)).min(others);
        (prior.alpha + edges as f64) / (prior.beta + (others - edges) as f64)
    }
}

impl<'a> EvenOdds<'a> {
    pub fn new(
        prior: &Hyperprior,
        nodes: usize,
        posterior: &Posterior<'_>,
        chains: impl Iterator<Item = &'a HyperDraws>,
    ) -> Self {
        match *prior.prior() {
            EdgePrior::BetaBernoulli(beta) => {
                let forced = prior.held().filter(|&(_, is_on)| is_on).count();
                let (apart, first) = (Vec::from_iter(prior.apart()), prior.range().start);
                let pairs = prior.indicators() - prior.held().count() - apart.len();
                let mut edges = posterior.edge_counts_among(prior.range());
                for k in &apart {
                    let of_one = posterior.edge_counts_among(first + k..first + k + 1);
                    edges.iter_mut().zip(of_one).for_each(|(edges, is_on)| *edges -= is_on);
                }
                let count =
                    |edges: u32| Counts { edges: (edges as usize).saturating_sub(forced), pairs };
                let draws: Vec<Counts> = edges.into_iter().map(count).collect();
                Self::Shared {
                    if_present: draws.iter().map(|counts| counts.odds(beta, true)).collect(),
                    if_seldom_present: from_absences(draws.iter().map(|c| c.odds(beta, false))),
                    apart,
                }
            }
            EdgePrior::Sbm(blocks) => {
                let ends: Vec<(usize, usize)> = pairs(nodes).collect();
                let partitions = chains.flat_map(|chain| chain.partitions(posterior.length()));
                let count = |(labels, graph)| BlockCounts::new(labels, graph, &ends, prior);
                let draws = partitions.zip(posterior.graphs()).map(count).collect();
                Self::Blocks { prior: blocks, ends, draws }
            }
            _ => Self::Fixed,
        }
    }

    /// What the posterior odds of a pair are multiplied by. `present` numbers the draws that have it.
    pub fn raise(&self, pair: usize, inclusion: &Inclusion, present: &[u32]) -> f64 {
        let draws = present.iter().map(|&draw| draw as usize);
        let marginal_odds = inclusion.prior_probability / (1.0 - inclusion.prior_probability);
        let (sum, if_seldom_present): (f64, f64) = match self {
            _ if inclusion.held.is_some() => return 1.0,
            Self::Fixed => return raise(marginal_odds),
            Self::Shared { apart, .. } if apart.contains(&pair) => return raise(marginal_odds),
            Self::Shared { if_present, if_seldom_present, .. } => {
                (draws.map(|draw| raise(if_present[draw])).sum(), *if_seldom_present)
            }
            // A later family that shares a block prior is in no block.
            Self::Blocks { ends, .. } if pair >= ends.len() => return raise(marginal_odds),
            Self::Blocks { prior, ends, draws: all } => {
                let thinned = all.iter().step_by(all.len().div_ceil(256));
                (
                    draws.map(|draw| raise(all[draw].odds(prior, ends[pair], true))).sum(),
                    from_absences(thinned.map(|draw| draw.odds(prior, ends[pair], false))),
                )
            }
        };
        (sum + BORROWED * if_seldom_present) / (present.len() as f64 + BORROWED)
    }

    /// What the posterior odds of a pair would be multiplied by if its odds o were even in every draw:
    /// the mean of 1/o over the draws in which it is `present`.
    pub fn to_even(&self, pair: usize, inclusion: &Inclusion, present: &[u32]) -> f64 {
        let marginal_odds = inclusion.prior_probability / (1.0 - inclusion.prior_probability);
        let odds = |draw: usize| match self {
            Self::Shared { if_present, apart, .. } if !apart.contains(&pair) => if_present[draw],
            Self::Blocks { prior, ends, draws } if pair < ends.len() => {
                draws[draw].odds(prior, ends[pair], true)
            }
            _ => marginal_odds,
        };
        match present.len() {
            0 => marginal_odds.recip(),
            count => {
                present.iter().map(|&draw| odds(draw as usize).recip()).sum::<f64>() / count as f64
            }
        }
    }
}

fn raise(odds: f64) -> f64 {
    odds.recip().max(1.0)
}

/// Estimates the raise from the `odds` o in draws without the pair, weighting each by o.
/// That is exact if the pair's Bayes factor does not depend on the other edges.
fn from_absences(odds: impl Iterator<Item = f64>) -> f64 {
    let (raised, plain) =
        odds.fold((0.0, 0.0), |(raised, plain), o| (raised + o.max(1.0), plain + o));
    raised / plain
}

impl<'a> BlockCounts<'a> {
    fn new(
        labels: &'a [u32],
        graph: Vec<usize>,
        ends: &[(usize, usize)],
        prior: &Hyperprior,
    ) -> Self {
        let mut sizes = vec![0usize; labels.iter().max().map_or(0, |&last| last as usize + 1)];
        labels.iter().for_each(|&block| sizes[block as usize] += 1);
        let empty = |(r, s)| Counts { edges: 0, pairs: pair_total(&sizes, r, s) };
        let mut counts: Vec<Counts> = cells(sizes.len()).map(empty).collect();
        let cell_of = |(i, j): (usize, usize)| cell(labels[i] as usize, labels[j] as usize);
        // The indicators before and after the pairs are in no block.
        let pairs = graph.into_iter().filter_map(|k| ends.get(k.checked_sub(prior.range().start)?));
        pairs.for_each(|&ends| counts[cell_of(ends)].edges += 1);
        for (indicator, is_on) in prior.held().filter(|&(indicator, _)| indicator < ends.len()) {
            let Counts { edges, pairs } = &mut counts[cell_of(ends[indicator])];
            (*edges, *pairs) = (edges.saturating_sub(usize::from(is_on)), *pairs - 1);
        }
        Self { labels, counts }
    }

    fn odds(&self, prior: &BlockPrior, (i, j): (usize, usize), is_present: bool) -> f64 {
        let (r, s) = (self.labels[i] as usize, self.labels[j] as usize);
        self.counts[cell(r, s)].odds(prior.beta(r, s), is_present)
    }
}
