//! The stochastic block prior: a mixture of finite mixtures (Miller and Harrison 2018; Geng,
//! Bhattacharya and Pati 2019).

use libm::lgamma;
use rand::RngExt;
use rand_distr::Poisson;
use serde::{Deserialize, Serialize};

use super::beta::{Beta, require_shape};
use crate::error::{Result, require};
use crate::math::{log_add_exp, logistic};
use crate::pairs::{pair_count, pairs};
use crate::random::{self, Stream};

/// There are K blocks, with K − 1 ~ Poisson(`lambda`). Nodes fall into them with
/// Dirichlet(`dirichlet_alpha`) weights, so some may stay empty. There is one edge probability
/// within each block, and one between each pair of blocks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BlockPrior {
    /// The prior of the edge probability inside a block.
    pub within: Beta,
    /// The prior of the edge probability between two blocks.
    pub between: Beta,
    /// Larger values favour blocks of equal size.
    pub dirichlet_alpha: f64,
    /// The expected number of blocks beyond the first.
    pub lambda: f64,
}

impl Default for BlockPrior {
    fn default() -> Self {
        Self { within: Beta::UNIFORM, between: Beta::UNIFORM, dirichlet_alpha: 1.0, lambda: 1.0 }
    }
}

impl BlockPrior {
    pub(super) fn validate(&self) -> Result<()> {
        self.within.validate()?;
        self.between.validate()?;
        require_shape(self.dirichlet_alpha)?;
        let requirement = "needs a lambda between 1e-6 and 1000";
        require((1e-6..=1000.0).contains(&self.lambda), "edge_prior", requirement, self.lambda)
    }

    /// The prior probability of an edge.
    pub fn edge_probability(&self) -> f64 {
        let together = self.log_partition_weight(1, 2).exp()
            * self.dirichlet_alpha
            * (self.dirichlet_alpha + 1.0);
        together * self.within.mean() + (1.0 - together) * self.between.mean()
    }

    /// ln P(K = `count`), for a `count` of at least 1.
    pub fn log_count_prior(&self, count: usize) -> f64 {
        (count - 1) as f64 * self.lambda.ln() - self.lambda - lgamma(count as f64)
    }

    /// ln v(k, t), where v(k, t) = P(K = k) k!/(k − t)! Γ(αk)/Γ(αk + p) is proportional to the
    /// probability of k = `count` blocks given that p `nodes` occupy t of them.
    pub(crate) fn log_count_weight(&self, count: usize, occupied: usize, nodes: usize) -> f64 {
        let Some(empty) = count.checked_sub(occupied) else { return f64::NEG_INFINITY };
        let mass = self.dirichlet_alpha * count as f64;
        self.log_count_prior(count) + lgamma(count as f64 + 1.0) - lgamma(empty as f64 + 1.0)
            + (lgamma(mass) - lgamma(mass + nodes as f64))
    }

    /// A number of blocks beyond which v(k, t) is negligible. The ratio of successive terms is at
    /// most 2λ/(k + 1 − t), and tends to half of that.
    pub(crate) fn count_limit(&self, occupied: usize) -> usize {
        occupied + (self.lambda + 12.0 * self.lambda.sqrt()) as usize + 30
    }

    /// ln V(t), where V(t) = Σₖ v(k, t). A partition into t blocks of sizes nᵣ has the prior
    /// probability V(t) Πᵣ Γ(α + nᵣ)/Γ(α).
    pub(crate) fn log_partition_weight(&self, occupied: usize, nodes: usize) -> f64 {
        (occupied..=self.count_limit(occupied))
            .map(|count| self.log_count_weight(count, occupied, nodes))
            .fold(f64::NEG_INFINITY, log_add_exp)
    }

    /// The prior of the edge probability of blocks `r` and `s`.
    pub(crate) fn beta(&self, r: usize, s: usize) -> Beta {
        if r == s { self.within } else { self.between }
    }

    /// An endless series of exact, independent draws for so many nodes.
    pub fn sample(self, nodes: usize, seed: u64) -> Result<impl Iterator<Item = Blocks>> {
        self.validate()?;
        let mut rng = random::stream(seed, 0);
        Ok(std::iter::repeat_with(move || self.draw(nodes, &mut rng)))
    }

    /// An exact draw. The Dirichlet weights are integrated out, which leaves a Pólya urn.
    pub(super) fn draw(&self, nodes: usize, rng: &mut Stream) -> Blocks {
        let count = 1.0 + rng.sample(Poisson::new(self.lambda).expect("lambda is positive"));
        let mut sizes: Vec<f64> = Vec::new();
        let mut place = |_| {
            let unoccupied = (count - sizes.len() as f64) * self.dirichlet_alpha;
            let weights = sizes.iter().map(|size| size + self.dirichlet_alpha).chain([unoccupied]);
            let block = random::categorical(&mut weights.map(f64::ln).collect::<Vec<_>>(), rng);
            sizes.resize(sizes.len().max(block + 1), 0.0);
            sizes[block] += 1.0;
            block
        };
        let labels: Vec<usize> = (0..nodes).map(&mut place).collect();
        Blocks::new(&labels, |r, s| self.beta(r, s).draw_log_odds(rng))
    }
}

/// The number of the *cell* of blocks `r` and `s`, whose pairs share an edge probability.
#[inline]
pub(crate) fn cell(r: usize, s: usize) -> usize {
    pair_count(r.max(s) + 1) + r.min(s)
}

/// The blocks of each cell, in the order of their numbers.
pub(crate) fn cells(blocks: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..blocks).flat_map(|r| (0..=r).map(move |s| (r, s)))
}

/// The number of pairs in the cell of blocks `r` and `s`.
#[inline]
pub(crate) fn pair_total(sizes: &[usize], r: usize, s: usize) -> usize {
    if r == s { pair_count(sizes[r]) } else { sizes[r] * sizes[s] }
}

/// A partition of the nodes, with the edge probabilities of its blocks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blocks {
    pub(crate) allocation: Vec<usize>,
    /// The log odds of an edge in each [`cell`].
    pub(crate) log_odds: Vec<f64>,
}

impl Blocks {
    /// Takes any labels, and calls `log_odds` once for each label and each pair of labels in use.
    pub(super) fn new(labels: &[usize], mut log_odds: impl FnMut(usize, usize) -> f64) -> Self {
        let mut seen = Vec::new();
        let mut number = |&label: &usize| {
            seen.iter().position(|&other| other == label).unwrap_or_else(|| {
                seen.push(label);
                seen.len() - 1
            })
        };
        let allocation = labels.iter().map(&mut number).collect();
        let log_odds = cells(seen.len()).map(|(r, s)| log_odds(seen[r], seen[s])).collect();
        Self { allocation, log_odds }
    }

    /// The block of each node. Blocks are numbered from 0 in order of first appearance.
    pub fn allocation(&self) -> &[usize] {
        &self.allocation
    }

    /// The number of blocks that hold a node.
    pub fn occupied(&self) -> usize {
        (2 * self.log_odds.len()).isqrt()
    }

    /// The log odds of an edge between blocks `r` and `s`.
    #[inline]
    pub fn log_odds(&self, r: usize, s: usize) -> f64 {
        self.log_odds[cell(r, s)]
    }

    /// The log odds of an edge for each pair of nodes.
    pub fn pair_log_odds(&self) -> impl Iterator<Item = f64> {
        let block = &self.allocation;
        pairs(block.len()).map(|(i, j)| self.log_odds(block[i], block[j]))
    }

    /// The probability of an edge for each pair of nodes.
    pub fn pair_probabilities(&self) -> impl Iterator<Item = f64> {
        self.pair_log_odds().map(logistic)
    }

    /// How many of each block's nodes are `counted`.
    pub(super) fn sizes(&self, counted: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut sizes = vec![0; self.occupied()];
        for (node, &block) in self.allocation.iter().enumerate() {
            sizes[block] += usize::from(counted(node));
        }
        sizes
    }

    /// Whether this value, which may have been read from a file, describes so many nodes.
    pub(super) fn fits(&self, nodes: usize) -> bool {
        self.allocation.len() == nodes
            && self.occupied() <= nodes
            && self.allocation.iter().all(|&block| block < self.occupied())
            && self.log_odds.len() == pair_count(self.occupied() + 1)
            && self.log_odds.iter().all(|log_odds| log_odds.is_finite())
            && !self.sizes(|_| true).contains(&0)
    }
}
