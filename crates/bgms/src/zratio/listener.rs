//! Picks the moves of a sweep that the gauge audits.

use std::collections::BTreeMap;

use rand::seq::SliceRandom;

use super::block::{Mediators, NeighbourCounts};
use crate::graph::Adjacency;
use crate::pairs::{pair_count, pair_index};
use crate::random::Stream;

/// An edge move for which the engine gave an estimate.
#[derive(Clone, Debug)]
pub struct Move {
    /// The number of the pair.
    pub pair: usize,
    pub present: bool,
    /// The estimate of log J.
    pub log_ratio: f64,
    pub block: Mediators,
}

/// Keeps a random sample of a sweep's non-trivial moves. The first few moves would be a biased
/// sample, because a sweep may start with the pairs of one node. Of several visits to a pair, the
/// last one counts.
#[derive(Clone, Debug)]
pub struct Listener {
    /// The rank of each pair in a random order.
    ranks: Vec<usize>,
    nontrivial: Vec<bool>,
    /// Whether even a pair with a trivial block can have an error.
    audits_all: bool,
    sample: BTreeMap<usize, Move>,
}

impl Listener {
    const SAMPLE: usize = 25;

    pub fn new(nodes: usize, audits_all: bool, rng: &mut Stream) -> Self {
        let mut ranks: Vec<usize> = (0..pair_count(nodes)).collect();
        ranks.shuffle(rng);
        Self { nontrivial: vec![false; ranks.len()], ranks, audits_all, sample: BTreeMap::new() }
    }

    #[cold]
    pub fn record(&mut self, graph: &Adjacency, i: usize, j: usize, log_ratio: f64) {
        let pair = pair_index(graph.nodes(), i, j);
        let rank = self.ranks[pair];
        self.nontrivial[pair] = self.audits_all || NeighbourCounts::of(graph, i, j).is_nontrivial();
        self.sample.remove(&rank);
        let is_wanted = self.sample.len() < Self::SAMPLE
            || self.sample.last_key_value().is_some_and(|(&last, _)| rank < last);
        if self.nontrivial[pair] && is_wanted {
            let (present, block) = (graph.contains(i, j), Mediators::of(graph, i, j));
            self.sample.insert(rank, Move { pair, present, log_ratio, block });
            if self.sample.len() > Self::SAMPLE {
                self.sample.pop_last();
            }
        }
    }

    /// The number of non-trivial moves, and the sample in random order.
    pub fn finish(self) -> (usize, impl Iterator<Item = Move>) {
        (self.nontrivial.iter().filter(|&&is| is).count(), self.sample.into_values())
    }
}
