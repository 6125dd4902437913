//! The calibrated estimator: a regression of the true log J on counts around the pair.
//!
//! If the pair integrals and the coupling (see `saddle`) were normal, J² would be
//! 1 + (ψ₀² − 1)/(1 + S), where S is proportional to the variance of the coupling. The regression
//! keeps that form, because it confines any estimate to between 1 and ψ₀. S is a weighted count of the
//! short paths between the endpoints, times the exponential of a cubic in a few features. With a
//! diagonal shape other than 1, a polynomial in the endpoints' degrees is added to log(ψ₀² − 1).

use serde::{Deserialize, Serialize};

use super::block::{NeighbourCounts, middles};
use super::cache::Value;
use super::cell::Cell;
use super::regression::{Range, ridge_regression};
use super::training::{Pattern, measure_all};
use super::whole_graph::WholeGraph;
use crate::error::Result;
use crate::graph::Adjacency;
use crate::kernel::{Matrix, Padded, dot};
use crate::progress::Progress;
use crate::random::Stream;

const FEATURES: usize = 5;
const DEGREE_TERMS: usize = 5;
/// The number of monomials of a cubic in the features.
const PATH_TERMS: usize = (FEATURES + 1) * (FEATURES + 2) * (FEATURES + 3) / 6;
const TERMS: usize = PATH_TERMS + DEGREE_TERMS;

/// The counts around a pair, each rounded to a ten-bit floating-point number. Similar pairs share a
/// key, and so an entry of the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(pub u64);

impl Key {
    #[inline]
    pub fn of(cell: &Cell, graph: &Adjacency, i: usize, j: usize) -> Self {
        let NeighbourCounts { common, common_edges, bridges, exclusive: [a, b] } =
            NeighbourCounts::of(graph, i, j);
        // Longer paths matter only under a weak tilt, where correlation fades slowly along a path.
        let middles = if cell.delta < 1.0 { middles(graph, i, j) } else { 0 };
        let sum = if cell.is_exponential() { 0 } else { a + b };
        let fields =
            [(common, 5), (common_edges, 5), (bridges, 5), (middles, 3), (a * b, 3), (sum, 5)];
        let append = |key: u64, (count, digits)| key << 10 | Self::round(count, digits);
        Self(fields.into_iter().fold(0, append))
    }

    /// Five bits for the exponent of `count` + 1 and five for its fraction, `digits` of them used.
    #[inline]
    fn round(count: u32, digits: u32) -> u64 {
        let bits = (count as f32 + 1.0).to_bits() - 1f32.to_bits();
        u64::from((bits + (1 << (22 - digits))) >> (23 - digits) << (5 - digits))
    }

    fn counts(self) -> [f64; 6] {
        [50, 40, 30, 20, 10, 0].map(|shift| {
            let bits = (self.0 >> shift & 0x3FF) as u32;
            f64::from(f32::from_bits((bits << 18) + 1f32.to_bits())) - 1.0
        })
    }
}

/// The predictors of one pair.
#[derive(Clone, Copy)]
struct Features {
    /// The paths of length two, three and four, weighted by roughly what each adds to S.
    paths: f64,
    values: [f64; FEATURES],
    /// Symmetric in the endpoints, and zero if both have no other neighbour.
    degree_terms: [f64; DEGREE_TERMS],
}

impl Features {
    fn of(cell: &Cell, key: Key) -> Self {
        let [common, common_edges, bridges, middles, product, sum] = key.counts();
        let paths = common + 0.1 * bridges + 0.02 * middles;
        let share = |part: f64| if paths > 0.0 { part / paths } else { 0.0 };
        let values = [
            paths.ln_1p() - 1.0,
            (2.0 * common_edges / (1.0 + common)).ln_1p() - 1.0,
            product.sqrt().ln_1p() - 1.0,
            share(0.1 * bridges),
            share(0.02 * middles),
        ];
        // Each endpoint has h = d/(d + half), where d is its degree. At a degree of about `half`,
        // its edges make up enough of its diagonal entry to halve the effect of the shape.
        let typical = (cell.delta + cell.shape) / cell.eta;
        let half = 1.0 + 0.5 * typical * (typical + 2.0 * cell.eta);
        let (product, sum) = (product + common * (sum + common), sum + 2.0 * common);
        let scale =
            if cell.is_exponential() { 0.0 } else { (product + half * (sum + half)).recip() };
        let (h_sum, h_product) = (scale * (2.0 * product + half * sum), scale * product);
        let degree_terms = [h_sum, h_sum.powi(2), h_sum.powi(3), h_product, h_sum * h_product];
        Self { paths, values, degree_terms }
    }

    fn terms(&self) -> [f64; TERMS] {
        let factor = |k: usize| self.values.get(k).copied().unwrap_or(1.0);
        let (mut terms, mut next) = ([0.0; TERMS], 0);
        // The constant comes first.
        for a in (0..=FEATURES).rev() {
            for b in a..=FEATURES {
                for c in b..=FEATURES {
                    terms[next] = factor(a) * factor(b) * factor(c);
                    next += 1;
                }
            }
        }
        terms[PATH_TERMS..].copy_from_slice(&self.degree_terms);
        terms
    }
}

/// A pair of a training graph, with its true log J and its weight in the regression.
struct TrainingPair {
    features: Features,
    log_ratio: f64,
    weight: f64,
}

/// The fitted regression.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CountRegression {
    /// ψ₀² − 1.
    pub(crate) excess: f64,
    pub(crate) coefficients: Vec<f64>,
    /// The range in the training data of each feature, and of each of the two polynomials.
    pub(crate) hull: [Range; FEATURES],
    pub(crate) exponents: [Range; 2],
}

impl CountRegression {
    /// Fits the regression to training graphs that suit a network with this many `nodes`.
    pub fn fit(cell: &Cell, nodes: usize, log_isolated: f64, progress: &Progress) -> Result<Self> {
        let truth = WholeGraph::new(cell)?;
        let observe =
            |graph: &TrainingGraph, rng: &mut Stream| graph.observe(cell, &truth, rng, progress);
        let observations = measure_all(&TrainingGraph::all(nodes), progress, observe)?;
        let observations: Vec<_> = observations.into_iter().flatten().collect();
        Self::regress(&observations, log_isolated, progress)
    }

    /// Gauss-Newton steps on the weighted squared error of log J.
    fn regress(
        observations: &[TrainingPair],
        log_isolated: f64,
        progress: &Progress,
    ) -> Result<Self> {
        const RIDGE: f64 = 1e-7;
        let terms: Vec<[f64; TERMS]> = observations.iter().map(|o| o.features.terms()).collect();
        let total: f64 = observations.iter().map(|observation| observation.weight).sum();
        let (excess, unit) = ((2.0 * log_isolated).exp_m1(), log_isolated.max(1e-3));
        let mut centre = vec![0.0; TERMS];
        centre[0] = -3.0;
        let mut coefficients = centre.clone();
        let (mut slopes, mut targets) =
            (Matrix::zeros(TERMS, terms.len()), Padded::zeros(terms.len()));
        for _ in 0..30 {
            progress.check()?;
            let mut largest_slopes = Vec::with_capacity(terms.len());
            for (row, (observation, terms)) in observations.iter().zip(&terms).enumerate() {
                let exponents = polynomials(&coefficients, terms);
                let (fitted, derivatives) = link(excess, observation.features.paths, exponents);
                let scale = (observation.weight / total).sqrt() / unit;
                for term in 0..TERMS {
                    slopes[(term, row)] =
                        scale * derivatives[usize::from(term >= PATH_TERMS)] * terms[term];
                }
                targets[row] =
                    scale * (observation.log_ratio - fitted + dot(&derivatives, &exponents));
                largest_slopes.push(derivatives[0].abs().max(derivatives[1].abs()));
            }
            let mut step = ridge_regression(&slopes, &targets, RIDGE, &centre)?;
            step.iter_mut().zip(&coefficients).for_each(|(new, old)| *new -= old);
            let (mut reach, mut change) = (1.0_f64, 0.0_f64);
            for (terms, slope) in terms.iter().zip(largest_slopes) {
                let [paths, degrees] = polynomials(&step, terms).map(f64::abs);
                reach = reach.max(paths).max(degrees);
                change = change.max(slope * paths.max(degrees));
            }
            // The linearisation holds for a change of about 1 in an exponent.
            coefficients.iter_mut().zip(step).for_each(|(old, step)| *old += step / reach);
            if change < 2e-3 * unit {
                break;
            }
        }
        let feature = |k: usize| Range::of(observations.iter().map(|o| o.features.values[k]), 0.1);
        let exponent =
            |k: usize| Range::of(terms.iter().map(|t| polynomials(&coefficients, t)[k]), 0.1);
        let (hull, exponents) = (std::array::from_fn(feature), [0, 1].map(exponent));
        Ok(Self { excess, coefficients, hull, exponents })
    }

    /// Whether a stored regression has all its coefficients.
    pub fn is_complete(&self) -> bool {
        self.coefficients.len() == TERMS
    }

    /// The limits of the [estimate](Self::log_ratio): with very many paths between the endpoints, and with none.
    pub fn bounds(&self) -> [f64; 2] {
        let of_degrees = self.exponents[1].clamp(f64::INFINITY, &mut false);
        [0.0, link(self.excess, 0.0, [0.0, of_degrees]).0]
    }

    /// The estimate of log J. Beyond the training data S keeps growing with the number of paths,
    /// but the polynomials are clamped.
    pub fn log_ratio(&self, cell: &Cell, key: Key) -> Value {
        let (mut features, mut clamped) = (Features::of(cell, key), false);
        for (value, range) in features.values.iter_mut().zip(self.hull) {
            *value = range.clamp(*value, &mut clamped);
        }
        let fitted = polynomials(&self.coefficients, &features.terms());
        let exponents = [0, 1].map(|k| self.exponents[k].clamp(fitted[k], &mut clamped));
        Value { number: link(self.excess, features.paths, exponents).0, clamped }
    }
}

fn polynomials(coefficients: &[f64], terms: &[f64; TERMS]) -> [f64; 2] {
    [0..PATH_TERMS, PATH_TERMS..TERMS].map(|part| dot(&coefficients[part.clone()], &terms[part]))
}

/// log J, and its derivatives with respect to the two exponents.
fn link(excess: f64, paths: f64, [of_paths, of_degrees]: [f64; 2]) -> (f64, [f64; 2]) {
    let variance = paths * of_paths.exp();
    let remaining = excess * of_degrees.exp() / (1.0 + variance);
    let slope = 0.5 * remaining / (1.0 + remaining);
    (0.5 * remaining.ln_1p(), [-slope * variance / (1.0 + variance), slope])
}

/// The design of one training graph: how it is drawn, weighted and measured.
struct TrainingGraph {
    pattern: Pattern,
    nodes: usize,
    weight: f64,
    sweeps: usize,
}

impl TrainingGraph {
    /// The designs for a network of this many `nodes`, the costliest first.
    ///
    /// Given the counts, J depends little on the size of a graph, and large graphs are costly. So
    /// only the sparsest designs grow with a large network. Uniform graphs get the most weight,
    /// because the undecided edges of a posterior resemble them.
    fn all(nodes: usize) -> Vec<Self> {
        let [large, medium, small] = [500, 200, 100].map(|most| nodes.clamp(8, most));
        let mut graphs = Vec::new();
        let mut add = |patterns: &[Pattern], nodes: usize, weight| {
            graphs.extend(patterns.iter().rev().map(|&pattern| {
                // The noise of a sweep falls as the graph grows. It is small if the graph is nearly
                // a tree, and matters little beside the misfit of a graph with structure.
                let (work, most) = match pattern {
                    Pattern::Uniform(density) if density * nodes as f64 > 3.0 => (3200, 300),
                    _ => (1000, 40),
                };
                let sweeps = (work * small / (medium * nodes)).clamp(5, most);
                Self { pattern, nodes, weight, sweeps }
            }));
        };
        if large > medium {
            let patterns = [4.0, 12.0, 30.0].map(|degree| Pattern::Uniform(degree / large as f64));
            add(&patterns, large, 3.0);
        }
        add(&Pattern::uniform(medium).collect::<Vec<_>>(), medium, 3.0);
        add(&Pattern::uniform(small).collect::<Vec<_>>(), small, 2.0);
        add(&Pattern::structured(small), small, 1.0);
        add(&Pattern::structured(small), small, 1.0);
        graphs
    }

    fn observe(
        &self,
        cell: &Cell,
        truth: &WholeGraph,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<Vec<TrainingPair>> {
        /// How many nodes have their pairs measured, and the most pairs that are kept.
        const ROWS: usize = 16;
        const PAIRS: usize = 400;
        let (nodes, graph) = (self.nodes, self.pattern.draw(self.nodes, rng));
        let rows = nodes.min(ROWS);
        let values = truth.chain(&graph, rng, progress)?.log_ratios(rows, self.sweeps, rng)?;
        let pairs = (0..rows).flat_map(|i| (i + 1..nodes).map(move |k| (i, k)));
        let kept = pairs.clone().step_by(pairs.count().div_ceil(PAIRS));
        let weight = self.weight / kept.clone().count() as f64;
        let observation = |(i, k)| TrainingPair {
            features: Features::of(cell, Key::of(cell, &graph, i, k)),
            log_ratio: 0.5 * (values[(i, k)] + values[if k < rows { (k, i) } else { (i, k) }]),
            weight,
        };
        Ok(kept.map(observation).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_keep_small_counts_and_round_large_ones() {
        let stored = |count, digits| Key(Key::round(count, digits)).counts()[5];
        assert!((0..64).all(|count| stored(count, 5) == f64::from(count)));
        for count in [65, 127, 1000, 123_456, 1 << 30] {
            assert!((stored(count, 5) / f64::from(count) - 1.0).abs() < 0.016);
            assert!((stored(count, 3) / f64::from(count) - 1.0).abs() < 0.063);
        }
    }
}
