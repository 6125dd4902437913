//! The blocks of weights that are the edges of unordered nodes, and their sizes.
//!
//! A block has no sign, so each draw has its *raw size* in a generated slot, and a network reads that
//! slot where another pair has its weight. The raw size is the root mean square, over the levels of
//! each unordered end, of the weight that a level has. Levels count by their shares.

use std::ops::Range;

use super::TermTable;
use crate::data::LevelScores;
use crate::kernel::dot;

/// The weights between the scores of two nodes a < b, with a row for each score of a.
#[derive(Clone, Debug)]
pub(crate) struct WeightBlock {
    pub nodes: [usize; 2],
    pub slots: Range<usize>,
}

impl TermTable {
    /// This table with the `shares` of the levels of each unordered node, and a slot for the size of each
    /// block. Without such nodes there are no shares, and it stays as it is.
    pub fn with_levels(self, shares: &[Vec<f64>]) -> Self {
        let mut blocks = Vec::new();
        for effect in &self.effects {
            let Some(nodes) = self.index.block_ends(effect.entries) else { continue };
            let all = effect.slots.chunks(self.index.block_width(effect.entries));
            blocks.extend(all.map(|k| WeightBlock { nodes, slots: k[0]..k[0] + k.len() }));
        }
        if blocks.is_empty() {
            return self;
        }
        let indicator = |block: &WeightBlock| self.layout.indicator_of(block.slots.start);
        blocks.sort_by_key(|block| block.slots.start);
        let layout = self.layout.clone().with_summaries(blocks.iter().map(indicator).collect());
        let scores = |shares: &Vec<f64>| (!shares.is_empty()).then(|| LevelScores::new(shares));
        Self { levels: shares.iter().map(scores).collect(), layout, blocks, ..self }
    }

    /// By node, the scores that its conditionals use in a stratum that has these `rare` levels, each
    /// given by its node and its code.
    pub(super) fn levels_given(&self, rare: &[(usize, usize)]) -> Vec<Option<LevelScores>> {
        let hidden = |(node, scores): (usize, &Option<LevelScores>)| {
            Some(scores.as_ref()?.hiding(|code| rare.contains(&(node, code))))
        };
        self.levels.iter().enumerate().map(hidden).collect()
    }

    /// Whether any node is unordered.
    pub fn has_blocks(&self) -> bool {
        !self.blocks.is_empty()
    }

    /// The block whose size a `slot` holds, if it holds one.
    pub fn block_sized_by(&self, slot: usize) -> Option<&WeightBlock> {
        self.blocks.get(slot.checked_sub(self.layout.slots())?)
    }

    /// The slot that holds the size of the block that begins at `first`, if one does.
    pub fn size_slot(&self, first: usize) -> Option<usize> {
        let place = self.blocks.binary_search_by_key(&first, |block| block.slots.start).ok()?;
        Some(self.layout.slots() + place)
    }

    /// The raw size of each block, at these `values` of the slots.
    pub fn raw_sizes(&self, values: &[f64]) -> Vec<f64> {
        let size = |block: &WeightBlock| self.raw_size(block.nodes, &values[block.slots.clone()]);
        self.blocks.iter().map(size).collect()
    }

    /// The raw size of a `block` of the nodes a < b.
    pub fn raw_size(&self, [a, b]: [usize; 2], block: &[f64]) -> f64 {
        let levels = |node: usize| match &self.levels[node] {
            Some(all) => Vec::from_iter(all.shares.iter().zip(all.by_level.iter().map(|u| &u[..]))),
            None => vec![(&1.0, &[1.0][..])],
        };
        let (of_a, width, mut sum) = (levels(a), self.index.scores[b], 0.0);
        for (share, v) in levels(b) {
            let column = Vec::from_iter(block.chunks(width).map(|row| dot(row, v)));
            sum += share * of_a.iter().map(|(p, u)| *p * dot(u, &column).powi(2)).sum::<f64>();
        }
        sum.sqrt()
    }

    /// The raw size of a [sum of blocks](sum_of_blocks), for the pair whose size a `slot` holds, if any.
    pub fn size_of_sum(&self, slot: usize, values: &[f64], factors: &[f64]) -> Option<f64> {
        Some(self.raw_size(self.block_sized_by(slot)?.nodes, &sum_of_blocks(values, factors)))
    }
}

/// The sum of the blocks that lie end to end in `values`, each times its factor.
pub(crate) fn sum_of_blocks(values: &[f64], factors: &[f64]) -> Vec<f64> {
    let width = values.len() / factors.len();
    let entry = |k: usize| values[k..].iter().step_by(width).zip(factors).map(|(x, f)| x * f).sum();
    (0..width).map(entry).collect()
}
