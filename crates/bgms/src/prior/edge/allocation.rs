//! Sampling the blocks given the graph.
//!
//! The partition moves with the block probabilities integrated out. Single nodes move by Gibbs
//! steps. Those alone would take very long to divide a large block or to join two, so each update
//! also proposes a split or a merger, allocated sequentially (Dahl and Newcomb 2022).

use rand::RngExt;
use rand::seq::SliceRandom;

use super::beta::BetaMarginal;
use super::blocks::{BlockPrior, Blocks};
use super::correction::{CorrectedBlocks, Correction};
use super::partition::Partition;
use crate::graph::Adjacency;
use crate::math::log_add_exp;
use crate::pairs::{pair_count, pair_index};
use crate::random::{self, Stream};

/// A block prior, with its tables for a number of nodes.
#[derive(Clone, Debug)]
pub(super) struct Allocator {
    pub prior: BlockPrior,
    within: BetaMarginal,
    between: BetaMarginal,
    /// ln α V(t + 1)/V(t), the prior weight of opening a block when t are occupied.
    log_opening: Vec<f64>,
    /// The pairs that count towards no block.
    ignored: Adjacency,
}

impl Allocator {
    pub fn new(prior: BlockPrior, nodes: usize) -> Self {
        let log_weights: Vec<f64> =
            (1..=nodes).map(|occupied| prior.log_partition_weight(occupied, nodes)).collect();
        let ratios = log_weights.windows(2).map(|v| prior.dirichlet_alpha.ln() + v[1] - v[0]);
        Self {
            prior,
            within: BetaMarginal::new(prior.within, pair_count(nodes)),
            between: BetaMarginal::new(prior.between, nodes * nodes / 4),
            // The first node has no other block to join, so any weight will do for the first block.
            log_opening: std::iter::once(0.0).chain(ratios).collect(),
            ignored: Adjacency::empty(nodes),
        }
    }

    /// Leaves the pairs with these numbers out of all counts.
    pub fn ignore(&mut self, numbers: impl Iterator<Item = usize>) {
        let mut is_ignored = vec![false; pair_count(self.ignored.nodes())];
        numbers.for_each(|pair| is_ignored.get_mut(pair).into_iter().for_each(|flag| *flag = true));
        self.ignored = Adjacency::from_indicators(self.ignored.nodes(), &is_ignored);
    }

    /// Updates the partition and the probabilities of its blocks.
    pub fn update(
        &self,
        blocks: &mut Blocks,
        graph: &[bool],
        correction: Option<&Correction>,
        rng: &mut Stream,
    ) {
        let nodes = blocks.allocation().len();
        let mut counted = graph.to_vec();
        self.ignored.edges().for_each(|(i, j)| counted[pair_index(nodes, i, j)] = false);
        let adjacency = Adjacency::from_indicators(nodes, &counted);
        let mut partition = Partition::new([&adjacency, &self.ignored], blocks.allocation());
        if let Some(correction) = correction {
            let mut corrected =
                CorrectedBlocks::new(correction, &self.prior, blocks, &partition, rng);
            self.sweep(&mut partition, rng, |moved, rng| corrected.accepts(moved, rng));
        } else {
            self.sweep(&mut partition, rng, |_, _| true);
            let draw = |r, s| partition.posterior(&self.prior, r, s).draw_log_odds(rng);
            *blocks = Blocks::new(partition.labels(), draw);
        }
    }

    /// Moves every node, and then tries a split or a merger. A change is kept only if `confirm`
    /// accepts it too.
    fn sweep(
        &self,
        partition: &mut Partition,
        rng: &mut Stream,
        mut confirm: impl FnMut(&Partition, &mut Stream) -> bool,
    ) {
        let mut weights = Vec::new();
        for node in 0..partition.labels().len() {
            let original = partition.labels()[node];
            self.reassign(partition, node, &mut weights, rng);
            if partition.labels()[node] != original && !confirm(partition, rng) {
                partition.assign(node, original);
            }
        }
        if let Some(moved) = self.split_or_merge(partition, rng).filter(|moved| confirm(moved, rng))
        {
            *partition = moved;
        }
    }

    /// A Gibbs step for one node. A node that is alone and stays so keeps its label.
    fn reassign(
        &self,
        partition: &mut Partition,
        node: usize,
        weights: &mut Vec<f64>,
        rng: &mut Stream,
    ) {
        let original = partition.labels()[node];
        partition.lift(node);
        let vacant = if partition.size(original) == 0 { original } else { partition.vacant() };
        let candidates = || partition.occupied().chain([vacant]);
        weights.clear();
        weights.extend(candidates().map(|block| self.log_gain(partition, block)));
        let block = candidates().nth(random::categorical(weights, rng)).unwrap_or(vacant);
        partition.place(node, block);
    }

    /// The log of the factor by which P(partition, graph) grows if the lifted node joins `block`.
    fn log_gain(&self, partition: &Partition, block: usize) -> f64 {
        let log_prior = match partition.size(block) {
            0 => self.log_opening[partition.occupied().count()],
            size => (size as f64 + self.prior.dirichlet_alpha).ln(),
        };
        let log_likelihood = partition.occupied().map(|other| {
            let marginal = if other == block { &self.within } else { &self.between };
            let (edges, pairs) = partition.counts(block, other);
            let (new_edges, new_pairs) = partition.links(other);
            marginal.log(edges + new_edges, pairs + new_pairs) - marginal.log(edges, pairs)
        });
        log_prior + log_likelihood.sum::<f64>()
    }

    /// Picks two nodes, and proposes to split their block between them, or to merge their blocks.
    /// Returns the new partition if a Metropolis-Hastings test accepts it.
    fn split_or_merge<'a>(
        &self,
        current: &Partition<'a>,
        rng: &mut Stream,
    ) -> Option<Partition<'a>> {
        let (labels, nodes) = (current.labels(), current.labels().len());
        let first = rng.random_range(0..nodes);
        let second = (first + rng.random_range(1..nodes)) % nodes;
        let splitting = labels[first] == labels[second];
        let members = members_outwards(current, [first, second], rng);

        // Both partitions are rebuilt node by node, so their gains add up to their probabilities.
        let mut merged = current.clone();
        members.iter().for_each(|&node| merged.lift(node));
        let mut split = merged.clone();
        let mut log_merged = 0.0;
        for &node in &members {
            merged.lift(node);
            log_merged += self.log_gain(&merged, labels[first]);
            merged.place(node, labels[first]);
        }

        // The probability of the split, over that of proposing it.
        let mut log_split = 0.0;
        let halves = [first, second].map(|node| {
            let block = split.vacant();
            split.lift(node);
            log_split += self.log_gain(&split, block);
            split.place(node, block);
            block
        });
        for &node in &members[2..] {
            split.lift(node);
            let mut gains = halves.map(|block| self.log_gain(&split, block));
            log_split += log_add_exp(gains[0], gains[1]);
            let half = if splitting {
                random::categorical(&mut gains, rng)
            } else {
                usize::from(labels[node] == labels[second])
            };
            split.place(node, halves[half]);
        }

        let (proposal, log_ratio) = if splitting {
            (split, log_split - log_merged)
        } else {
            (merged, log_merged - log_split)
        };
        random::accept(log_ratio, rng).then_some(proposal)
    }
}

/// The members of the blocks of two `seeds`: those two, and then the rest breadth first, so that
/// most already have allocated neighbours when their turn comes. The order does not depend on how
/// the members are divided, and so serves a split and its reverse alike.
fn members_outwards(partition: &Partition, seeds: [usize; 2], rng: &mut Stream) -> Vec<usize> {
    let labels = partition.labels();
    let blocks = seeds.map(|seed| labels[seed]);
    let mut waiting: Vec<bool> = labels.iter().map(|label| blocks.contains(label)).collect();
    let mut restarts: Vec<usize> = (0..labels.len()).filter(|&node| waiting[node]).collect();
    restarts.shuffle(rng);
    let mut order = seeds.to_vec();
    seeds.iter().for_each(|&seed| waiting[seed] = false);
    for turn in 0..restarts.len() {
        if turn == order.len() {
            order.extend(restarts.iter().find(|&&node| std::mem::take(&mut waiting[node])));
        }
        let (neighbours, known) = (partition.adjacency().neighbours(order[turn]), order.len());
        order.extend(neighbours.filter(|&node| std::mem::take(&mut waiting[node])));
        order[known..].shuffle(rng);
    }
    order
}
