//! A sample of partitions of the same nodes.

use std::collections::BTreeMap;

use ndarray::Array2;
use rayon::prelude::*;

use crate::error::Result;
use crate::progress::Progress;

/// One or more partitions, each of which numbers its blocks from 0 in order of first appearance.
pub(crate) struct Partitions<'a> {
    /// With the number of times that each was drawn.
    distinct: Vec<(&'a [u32], u32)>,
    draws: f64,
    /// The number of draws in which two nodes are in one block.
    together: Vec<Vec<u32>>,
    /// Up to a constant, the squared distance of each from the mean.
    errors: Vec<i64>,
}

impl<'a> Partitions<'a> {
    /// Runs on the current rayon pool.
    pub fn new(all: impl IntoIterator<Item = &'a [u32]>, progress: &Progress) -> Result<Self> {
        let distinct: Vec<(&[u32], u32)> = tally(all.into_iter().map(|draw| (draw, 1)));
        let nodes = distinct[0].0.len();
        let draws = f64::from(distinct.iter().map(|(_, count)| count).sum::<u32>());

        let row = |node: usize| {
            let mut together = vec![0u32; nodes];
            for &(labels, count) in &distinct {
                for (sum, &label) in together.iter_mut().zip(labels) {
                    *sum += if label == labels[node] { count } else { 0 };
                }
            }
            progress.check().map(|()| together)
        };
        let together: Vec<Vec<u32>> = (0..nodes).into_par_iter().map(row).collect::<Result<_>>()?;

        // Up to a constant, the squared error is the sum of 1 − 2c over the pairs in one block.
        let error = |&(labels, _): &(&[u32], u32)| {
            let of_row = |(node, row): (usize, &Vec<u32>)| {
                let earlier = labels[..node].iter().zip(row);
                let shared = earlier.filter(|&(&label, _)| label == labels[node]);
                shared.map(|(_, &count)| draws as i64 - 2 * i64::from(count)).sum::<i64>()
            };
            progress.check().map(|()| together.iter().enumerate().map(of_row).sum::<i64>())
        };
        let errors = distinct.par_iter().map(error).collect::<Result<_>>()?;
        Ok(Self { distinct, draws, together, errors })
    }

    /// The share of draws in which two nodes are in one block.
    pub fn together(&self) -> Array2<f64> {
        let nodes = self.together.len();
        Array2::from_shape_fn((nodes, nodes), |(i, j)| f64::from(self.together[i][j]) / self.draws)
    }

    /// The partition that is nearest to those shares in squared error (Dahl 2006).
    pub fn central(&self) -> &'a [u32] {
        self.distinct[(0..self.distinct.len()).min_by_key(|&k| self.errors[k]).unwrap_or(0)].0
    }

    /// The one that was drawn most often, and its share. Of several, the most central.
    pub fn modal(&self) -> (&'a [u32], f64) {
        let by_frequency = |&k: &usize| (self.distinct[k].1, -self.errors[k]);
        let mode = (0..self.distinct.len()).max_by_key(by_frequency).unwrap_or(0);
        (self.distinct[mode].0, f64::from(self.distinct[mode].1) / self.draws)
    }

    /// Each number of blocks that was drawn, in rising order, with its share.
    pub fn block_counts(&self) -> impl Iterator<Item = (usize, f64)> {
        let blocks = |labels: &[u32]| labels.iter().max().map_or(0, |&last| last as usize + 1);
        let counts = tally(self.distinct.iter().map(|&(labels, count)| (blocks(labels), count)));
        counts.into_iter().map(|(blocks, count)| (blocks, f64::from(count) / self.draws))
    }
}

/// The sum of the counts of each key, in the order of the keys.
fn tally<K: Ord>(counts: impl Iterator<Item = (K, u32)>) -> Vec<(K, u32)> {
    let mut sums = BTreeMap::new();
    counts.for_each(|(key, count)| *sums.entry(key).or_insert(0) += count);
    sums.into_iter().collect()
}
