//! What the sampled partitions say about clusters of nodes.

use ndarray::Array2;

use super::Partitions;
use crate::error::Result;
use crate::math::log_add_exp;
use crate::prior::BlockPrior;
use crate::progress::Progress;

/// A summary of the partitions that were drawn under a block prior.
#[derive(Clone, Debug, PartialEq)]
pub struct Clusters {
    /// The share of draws in which two nodes are in one block.
    pub co_clustering: Array2<f64>,
    /// The sampled partition that is nearest to `co_clustering` in squared error (Dahl 2006).
    pub mean_partition: Vec<u32>,
    /// The partition that was drawn most often. Of several, the one nearest to `co_clustering`.
    pub modal_partition: Vec<u32>,
    /// The share of draws that had the modal partition.
    pub modal_probability: f64,
    prior: BlockPrior,
    /// For each number t of occupied blocks that was drawn: t, and ln(its share of draws/V(t)).
    occupied: Vec<(usize, f64)>,
}

impl Clusters {
    /// Summarises one or more partitions of the same nodes on the current rayon pool. Each must
    /// number its blocks from 0 in order of first appearance.
    pub fn new<'a>(
        prior: BlockPrior,
        partitions: impl IntoIterator<Item = &'a [u32]>,
        progress: &Progress,
    ) -> Result<Self> {
        let partitions = Partitions::new(partitions, progress)?;
        let (modal, modal_probability) = partitions.modal();
        let weigh =
            |(t, share): (usize, f64)| (t, share.ln() - prior.log_partition_weight(t, modal.len()));
        Ok(Self {
            co_clustering: partitions.together(),
            mean_partition: partitions.central().to_vec(),
            modal_partition: modal.to_vec(),
            modal_probability,
            prior,
            occupied: partitions.block_counts().map(weigh).collect(),
        })
    }

    /// The posterior probabilities of 1, 2, … blocks, empty ones included. The list goes up to the
    /// number of nodes, and beyond it if more blocks than nodes have any appreciable probability.
    pub fn block_count(&self) -> Vec<f64> {
        let listed = |&(count, probability): &(usize, f64)| {
            count <= self.mean_partition.len() || probability > 1e-9
        };
        let all: Vec<_> = (1..=self.count_limit()).map(|k| (k, self.log_count(k).exp())).collect();
        let length = all.iter().rposition(listed).map_or(0, |last| last + 1);
        all[..length].iter().map(|&(_, probability)| probability).collect()
    }

    /// The log Bayes factor of several blocks against one; +∞ if no draw had a single block.
    pub fn log_bf_clustering(&self) -> f64 {
        let several = (2..=self.count_limit()).map(|count| self.log_count(count));
        let lambda = self.prior.lambda;
        let prior_log_odds = lambda + (-(-lambda).exp_m1()).ln();
        several.fold(f64::NEG_INFINITY, log_add_exp) - self.log_count(1) - prior_log_odds
    }

    /// The log Bayes factor of `count` blocks against `other` blocks, both at least 1. It is
    /// infinite if every draw occupied more blocks than one of them, and NaN if than both.
    pub fn log_bf(&self, count: usize, other: usize) -> f64 {
        let log_evidence = |count| self.log_count(count) - self.prior.log_count_prior(count);
        log_evidence(count) - log_evidence(other)
    }

    /// ln P(K = `count`): the mean of v(k, t)/V(t) over the draws.
    fn log_count(&self, count: usize) -> f64 {
        let nodes = self.mean_partition.len();
        (self.occupied.iter())
            .map(|&(t, log_weight)| log_weight + self.prior.log_count_weight(count, t, nodes))
            .fold(f64::NEG_INFINITY, log_add_exp)
    }

    fn count_limit(&self) -> usize {
        self.prior.count_limit(self.mean_partition.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_close;

    fn summarise(prior: BlockPrior, partitions: &[(&[u32], usize)]) -> Clusters {
        let draws = partitions.iter().flat_map(|&(labels, count)| vec![labels; count]);
        Clusters::new(prior, draws, &Progress::default()).unwrap()
    }

    #[test]
    fn the_mean_partition_need_not_be_the_modal_one() {
        let draws: [(&[u32], _); 4] =
            [(&[0, 0, 0, 0], 4), (&[0, 0, 1, 1], 2), (&[0, 0, 1, 2], 3), (&[0, 1, 2, 2], 1)];
        let clusters = summarise(BlockPrior::default(), &draws);
        assert_eq!(clusters.co_clustering.row(2).to_vec(), [0.4, 0.4, 1.0, 0.7]);
        assert_eq!(clusters.mean_partition, [0, 0, 1, 1]);
        assert_eq!((clusters.modal_partition, clusters.modal_probability), (vec![0; 4], 0.4));
    }

    #[test]
    fn draws_in_their_prior_proportions_give_the_prior_back() {
        // With α = 1, two nodes share a block with probability E[2/(K + 1)] = 2(λ − 1 + e^−λ)/λ².
        let lambda: f64 = 3.0;
        let together = (2e5 * (lambda - 1.0 + (-lambda).exp()) / lambda.powi(2)).round() as usize;
        let prior = BlockPrior { lambda, ..BlockPrior::default() };
        let clusters = summarise(prior, &[(&[0, 0], together), (&[0, 1], 100_000 - together)]);
        assert_close(clusters.block_count()[3], 4.5 * (-lambda).exp(), 1e-5);
        assert_close(clusters.block_count().iter().sum(), 1.0, 1e-8);
        assert_close(clusters.log_bf_clustering(), 0.0, 1e-4);
        assert_close(clusters.log_bf(5, 2), 0.0, 1e-4);
    }

    #[test]
    fn counts_below_every_draw_have_no_support() {
        let clusters = summarise(BlockPrior::default(), &[(&[0, 1, 2, 2], 5)]);
        assert_eq!(clusters.block_count()[..2], [0.0; 2]);
        assert_eq!([clusters.log_bf_clustering(), clusters.log_bf(3, 2)], [f64::INFINITY; 2]);
    }
}
