//! Picks the moves of a sweep that the gauge audits.

use std::collections::BTreeMap;

use rand::seq::SliceRandom;

use super::block::{Counts, Mediators};
use crate::graph::Adjacency;
use crate::pairs::{pair_count, pair_index};
use crate::random::Stream;

/// An edge move, as the engine met it.
#[derive(Clone, Debug)]
pub struct Move {
    /// The number of the pair.
    pub pair: usize,
    pub present: bool,
    /// The estimate of log J.
    pub log_ratio: f64,
    pub block: Mediators,
}

/// Keeps a random sample of the non-trivial moves. The first few would not do, because a sweep
/// may take the pairs of one node first. Of several visits to a pair, the last one counts.
#[derive(Clone, Debug)]
pub struct Listener {
    /// The place of each pair in a random order.
    ranks: Vec<usize>,
    nontrivial: Vec<bool>,
    /// Whether even a pair with a trivial block can have an error.
    all_count: bool,
    sample: BTreeMap<usize, Move>,
}

impl Listener {
    const SAMPLE: usize = 25;

    pub fn new(nodes: usize, all_count: bool, rng: &mut Stream) -> Self {
        let mut ranks: Vec<usize> = (0..pair_count(nodes)).collect();
        ranks.shuffle(rng);
        Self { nontrivial: vec![false; ranks.len()], ranks, all_count, sample: BTreeMap::new() }
    }

    #[cold]
    pub fn hear(&mut self, graph: &Adjacency, i: usize, j: usize, log_ratio: f64) {
        let pair = pair_index(graph.nodes(), i, j);
        let rank = self.ranks[pair];
        self.nontrivial[pair] = self.all_count || Counts::of(graph, i, j).is_nontrivial();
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
