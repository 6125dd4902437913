//! The true log J of every pair of a graph, from one chain on the prior of that graph.
//!
//! Integrate out the column of node i. With C the inverse of K without row and column i, the
//! neighbours N of i have the weight det(1 + 2ηC_NN V)^−½, where V holds the variances that the
//! slab mixes. Another node k multiplies that by the odds (1 + v_k r)^−½, where r is the remainder
//! of 2ηC_kk when the other neighbours are eliminated. J is the mean of 1/odds on a graph with the
//! edge (i, k), and 1/J is the mean of the odds on one without it.
//!
//! With an exponential diagonal, 1/C_kk ~ Gamma(δ + 1, η) can be integrated out too. What remains
//! is a bounded function of the *load* s = 1/r − 1/(2ηC_kk), which measures how strongly other
//! paths join i to k, and is zero if none does. With another shape, the odds gain the factor (K_ii
//! with the edge / K_ii without)^(α−1).

use super::cell::Cell;
use super::quadrature::{gamma_rule, slab_variance_rule};
use crate::error::Result;
use crate::graph::Adjacency;
use crate::kernel::{Cholesky, Matrix};
use crate::model::ggm::{Precision, PriorChain};
use crate::prior::PrecisionPrior;
use crate::progress::Progress;
use crate::random::{self, Stream};

/// Estimates the true log J under one cell, by Monte Carlo on whole graphs.
#[derive(Clone, Debug)]
pub struct WholeGraph {
    cell: Cell,
    prior: PrecisionPrior,
    /// J given the load, for an exponential diagonal.
    by_load: Option<LoadTable>,
}

impl WholeGraph {
    pub fn new(cell: &Cell) -> Result<Self> {
        let by_load = cell.is_exponential().then(|| LoadTable::new(cell));
        Ok(Self { cell: *cell, prior: cell.prior()?, by_load })
    }

    /// Starts a chain on `graph`, and runs it until it has forgotten its start.
    pub fn chain<'a>(
        &'a self,
        graph: &Adjacency,
        rng: &mut Stream,
        progress: &'a Progress,
    ) -> Result<RatioSampler<'a>> {
        let mut chain = PriorChain::new(self.prior, graph, rng)?;
        for _ in 0..5 * self.sweep_multiplier() {
            chain.sweep(None, rng, progress)?;
        }
        Ok(RatioSampler { truth: self, chain, column: NeighbourRegression::default(), progress })
    }

    /// The factor on every number of sweeps. A shape other than 1 makes draws noisier and more
    /// autocorrelated.
    fn sweep_multiplier(&self) -> usize {
        if self.by_load.is_some() { 1 } else { 4 }
    }
}

/// A prior chain on one graph, from which log J is estimated.
pub struct RatioSampler<'a> {
    truth: &'a WholeGraph,
    chain: PriorChain,
    column: NeighbourRegression,
    progress: &'a Progress,
}

impl RatioSampler<'_> {
    /// log J of the pair (i, k) in row i and column k, for the first `rows` nodes i, from `sweeps`
    /// more sweeps. The entries (i, k) and (k, i) are two estimates of one value.
    pub fn log_ratios(&mut self, rows: usize, sweeps: usize, rng: &mut Stream) -> Result<Matrix> {
        let (truth, nodes) = (self.truth, self.chain.precision().order());
        let (mut sums, sweeps) = (Matrix::zeros(rows, nodes), sweeps * truth.sweep_multiplier());
        for _ in 0..sweeps {
            self.chain.sweep(None, rng, self.progress)?;
            for i in 0..rows {
                self.progress.check()?;
                self.column.eliminate(truth, self.chain.precision(), i, rng)?;
                self.column.add_draws(truth, self.chain.precision(), i, sums.row_mut(i), rng);
            }
        }
        let graph = self.chain.precision().graph();
        Ok(Matrix::from_fn(rows, nodes, |i, k| {
            let log_mean = if i == k { 0.0 } else { (sums[(i, k)] / sweeps as f64).ln() };
            if graph.contains(i, k) { log_mean } else { -log_mean }
        }))
    }
}

/// The regression of every node on the neighbours N of node i, with P = 2ηC_NN + V⁻¹.
#[derive(Default)]
struct NeighbourRegression {
    neighbours: Vec<usize>,
    /// 1/v of each neighbour.
    slab_precisions: Vec<f64>,
    factor: Cholesky,
    inverse: Matrix,
    /// Column k is 2ηC_Nk, or the unit vector of k if k is a neighbour.
    sources: Matrix,
    /// P⁻¹ times `sources`.
    slopes: Matrix,
    /// Entry k is the dot product of column k of `sources` with column k of `slopes`.
    explained: Vec<f64>,
}

impl NeighbourRegression {
    fn eliminate(
        &mut self,
        truth: &WholeGraph,
        matrix: &Precision,
        i: usize,
        rng: &mut Stream,
    ) -> Result<()> {
        let Self { neighbours, slab_precisions, sources, slopes, explained, .. } = self;
        neighbours.clear();
        neighbours.extend(matrix.graph().neighbours(i));
        slab_precisions.clear();
        let entries = neighbours.iter().map(|&k| Some(matrix.theta()[(i, k)]));
        slab_precisions.extend(entries.map(|entry| truth.prior.draw_slab_precision(entry, rng)));

        let (count, of_i) = (neighbours.len(), matrix.inverse().row(i));
        let scale = 2.0 * truth.cell.eta;
        sources.reset(count, matrix.order());
        for (a, &k) in neighbours.iter().enumerate() {
            let terms = [(k, scale), (i, -scale * of_i[k] / of_i[i])];
            matrix.inverse().combine_rows(terms.into_iter(), sources.row_mut(a));
        }
        let fill = |upper: &mut Matrix| {
            for a in 0..count {
                let (from, to) = (sources.row_mut(a), upper.row_mut(a));
                let cells = neighbours.iter().zip(&mut *to);
                cells.for_each(|(&k, to)| *to = std::mem::take(&mut from[k]));
                to[a] += slab_precisions[a];
                from[neighbours[a]] = 1.0;
            }
        };
        self.factor.refactor(count, fill)?;
        self.factor.invert_into(&mut self.inverse);

        slopes.reset(count, matrix.order());
        explained.clear();
        explained.resize(matrix.order(), 0.0);
        for a in 0..count {
            let terms = self.inverse.row(a)[..count].iter().copied().enumerate();
            sources.combine_rows(terms, slopes.row_mut(a));
            let products = sources.row(a).iter().zip(slopes.row(a)).map(|(x, y)| x * y);
            explained.iter_mut().zip(products).for_each(|(sum, product)| *sum += product);
        }
        Ok(())
    }

    /// Adds to `sums` a draw whose mean is J for each neighbour, and 1/J for each other node.
    fn add_draws(
        &self,
        truth: &WholeGraph,
        matrix: &Precision,
        i: usize,
        sums: &mut [f64],
        rng: &mut Stream,
    ) {
        let (inverse, entries) = (matrix.inverse(), matrix.theta().row(i));
        let scale = 2.0 * truth.cell.eta;
        let mut members = self.neighbours.iter().zip(&self.slab_precisions).peekable();
        for k in (0..matrix.order()).filter(|&k| k != i) {
            let marginal = scale * (inverse[(k, k)] - inverse[(i, k)].powi(2) / inverse[(i, i)]);
            let member = members.next_if(|&(&member, _)| member == k).map(|(_, &slab)| slab);
            let residual = match member {
                Some(slab) => self.explained[k].recip() - slab,
                None => marginal - self.explained[k],
            };
            // Rounding can take r past its bounds.
            let residual = residual.min(marginal).max(f64::EPSILON * marginal);
            sums[k] += if let Some(table) = &truth.by_load {
                let ratio = table.ratio(residual.recip() - marginal.recip());
                if member.is_some() { ratio } else { ratio.recip() }
            } else {
                // Flip the edge, and move the column's other entries b along their regression on
                // its entry.
                let slab = member.unwrap_or_else(|| truth.prior.draw_slab_precision(None, rng));
                let odds = (slab / (slab + residual)).sqrt();
                let (factor, step, direct) = if member.is_some() {
                    let step = entries[k] / self.explained[k];
                    (odds.recip(), step, -step * entries[k])
                } else {
                    let step = random::normal(rng) / (slab + residual).sqrt();
                    (odds, step, step * step * residual)
                };
                let growth = (direct - self.slab_change(entries, k, step)) / scale;
                factor * (1.0 + growth / entries[i]).max(f64::EPSILON).powf(truth.cell.shape - 1.0)
            };
        }
    }

    /// The change in bᵀV⁻¹b when b falls by `step` times the slopes of k.
    fn slab_change(&self, entries: &[f64], k: usize, step: f64) -> f64 {
        let change = |(a, &member): (usize, &usize)| {
            let fall = step * self.slopes[(a, k)];
            self.slab_precisions[a] * fall * (fall - 2.0 * entries[member])
        };
        self.neighbours.iter().enumerate().map(change).sum()
    }
}

/// J(s) = F(s)/E F(s + v), where F(s) = E (1 + 2ηs/ξ)^−½, at evenly spaced log s.
#[derive(Clone, Debug)]
struct LoadTable {
    least_log_load: f64,
    ratios: Vec<f64>,
}

impl LoadTable {
    const STEP: f64 = 0.06;

    fn new(cell: &Cell) -> Self {
        let residuals = gamma_rule(cell.delta + 1.0, cell.eta);
        let variances = slab_variance_rule(cell);
        let weight = |load: f64| -> f64 {
            let terms = residuals
                .iter()
                .map(|(xi, mass)| mass * (xi / (xi + 2.0 * cell.eta * load)).sqrt());
            terms.sum()
        };
        // J falls from ψ₀ to 1 between the load at which F bends and the variance of the slab.
        let bend = ((cell.delta + 1.0) / (2.0 * cell.eta * cell.eta)).ln();
        let (least_log_load, most) = (bend - 12.0, bend.max(0.0) + 9.0);
        let log_loads = (0..).map(|k| least_log_load + f64::from(k) * Self::STEP);
        let ratios = log_loads.take_while(|&x| x < most).map(f64::exp).map(|load| {
            weight(load) / variances.iter().map(|(v, mass)| mass * weight(load + v)).sum::<f64>()
        });
        Self { least_log_load, ratios: ratios.collect() }
    }

    #[inline]
    fn ratio(&self, load: f64) -> f64 {
        let last = (self.ratios.len() - 2) as f64;
        let place = ((load.ln() - self.least_log_load) / Self::STEP).max(0.0).min(last);
        let below = place as usize;
        self.ratios[below] + (place - below as f64) * (self.ratios[below + 1] - self.ratios[below])
    }
}
