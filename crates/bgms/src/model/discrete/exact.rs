//! The exact likelihood of discrete variables: θᵀ ΣT − n log Z(θ), with the statistics T of
//! [`States`].
//!
//! Z(θ) = Σ exp(b + θᵀT) runs over a list of states. With every state and b = 0 it is exact. With a
//! sample from a nearby distribution q, and b = −log q, it is an importance sampling estimate.

use std::sync::Arc;

use super::{MainEffects, Scores, States};
use crate::error::Result;
use crate::kernel::{Matrix, Padded, dot, exp_in_place};
use crate::pairs::{pair_count, pairs};
use crate::progress::Progress;

/// The states that a normaliser is summed over, with the log weight b of each.
#[derive(Clone, Debug)]
pub struct Support {
    pub states: States,
    pub log_weights: Padded,
}

/// The likelihood of some rows at the current parameters and at trial ones.
#[derive(Clone, Debug)]
pub struct Exact {
    pub(super) scores: Arc<Scores>,
    support: Arc<Support>,
    /// The power to which the likelihood is raised.
    power: f64,
    current: Evaluation,
    trial: Evaluation,
    /// ΣT less its expectation, for the pairs of `current`.
    excess: Vec<f64>,
    line: PairLine,
}

#[derive(Clone, Debug)]
struct Evaluation {
    pairs: Vec<(usize, usize)>,
    /// The probability of each state.
    weights: Padded,
    log_likelihood: f64,
}

/// A line through the current parameters on which only those of two variables change. Along it the
/// likelihood depends on the states only through the two variables' contingency table.
#[derive(Clone, Debug, Default)]
struct PairLine {
    /// For each cell of the table, its probability, and what a unit step adds to its energy.
    shares: Vec<f64>,
    gains: Vec<f64>,
    /// The sum of that gain over the rows of the data.
    observed: f64,
    /// The cell of each state.
    cells: Vec<u16>,
}

impl Exact {
    /// It must be [`set`](Self::set) before it is read.
    pub fn new(scores: Arc<Scores>, support: Arc<Support>, power: f64) -> Self {
        let weights = support.log_weights.clone();
        let current = Evaluation { pairs: Vec::new(), weights, log_likelihood: 0.0 };
        let (trial, excess, line) = (current.clone(), Vec::new(), PairLine::default());
        Self { scores, support, power, current, trial, excess, line }
    }

    fn rows(&self) -> f64 {
        self.scores.counts(0).iter().sum()
    }

    /// The difference between a score of variable i and its centred code.
    fn offset(&self, i: usize) -> f64 {
        self.scores.scales()[i].score(self.support.states.levels.centres[i])
    }

    /// Σ over the rows of the product of two centred codes.
    fn product(&self, i: usize, j: usize) -> f64 {
        let centres = &self.support.states.levels.centres;
        self.scores.product_about(i, j, [centres[i], centres[j]])
    }

    fn observed(&self, pairs: &[(usize, usize)]) -> Vec<f64> {
        let counts = (0..self.scores.scales().len()).flat_map(|i| self.scores.counts(i));
        counts.copied().chain(pairs.iter().map(|&(i, j)| self.product(i, j))).collect()
    }

    /// Evaluates trial parameters, and returns the change in the log likelihood. `potentials`
    /// writes those of a variable, and `weights` lists, in order, the pairs whose weight may be
    /// nonzero.
    pub fn try_set(
        &mut self,
        potentials: impl Fn(usize, &mut [f64]),
        weights: impl Iterator<Item = ((usize, usize), f64)>,
    ) -> f64 {
        let Support { states, log_weights } = &*self.support;
        let (levels, mut theta) = (&states.levels, vec![0.0; states.levels.count()]);
        (0..levels.variables()).for_each(|i| potentials(i, &mut theta[levels.places(i)]));
        let mut slopes = vec![0.0; levels.variables()];
        self.trial.pairs.clear();
        for ((i, j), weight) in weights {
            slopes[i] += 2.0 * weight * self.offset(j);
            slopes[j] += 2.0 * weight * self.offset(i);
            self.trial.pairs.push((i, j));
            theta.push(2.0 * weight);
        }
        for (i, slope) in slopes.iter().enumerate() {
            theta[levels.places(i)].iter_mut().zip(levels.of(i)).for_each(|(h, x)| *h += slope * x);
        }
        self.trial.weights.copy_from_slice(log_weights);
        states.add_energies(&self.trial.pairs, &theta, &mut self.trial.weights);
        let log_normaliser = states.normalise(&mut self.trial.weights);
        let energy = dot(&theta, &self.observed(&self.trial.pairs));
        self.trial.log_likelihood = self.power * (energy - self.rows() * log_normaliser);
        self.trial.log_likelihood - self.current.log_likelihood
    }

    /// Makes the last trial current. The derivatives are left stale.
    pub fn keep_trial(&mut self) {
        std::mem::swap(&mut self.current, &mut self.trial);
    }

    /// Moves to these parameters, and computes the derivatives there.
    pub fn set(
        &mut self,
        potentials: impl Fn(usize, &mut [f64]),
        weights: impl Iterator<Item = ((usize, usize), f64)>,
    ) {
        self.try_set(potentials, weights);
        self.keep_trial();
        self.differentiate();
    }

    /// Computes the derivatives for these `pairs`, at the point that the moves have reached.
    pub fn differentiate_at(&mut self, pairs: impl Iterator<Item = (usize, usize)>) {
        self.current.pairs.clear();
        self.current.pairs.extend(pairs);
        self.differentiate();
    }

    fn differentiate(&mut self) {
        let Evaluation { pairs, weights, .. } = &self.current;
        let (means, rows) = (self.support.states.sums(pairs, weights), self.rows());
        let excess = self.observed(pairs).into_iter().zip(means);
        self.excess = excess.map(|(sum, mean)| self.power * (sum - rows * mean)).collect();
    }

    /// The log likelihood. Adds its derivatives with respect to the main effects to `gradient`, and
    /// that for the weight of each pair to its `slot` there.
    pub fn log_likelihood(
        &self,
        main_effects: &MainEffects,
        slot: impl Fn(usize, usize) -> usize,
        gradient: &mut [f64],
    ) -> f64 {
        let levels = &self.support.states.levels;
        let by_slope = |i: usize| {
            let excess = &self.excess[levels.places(i)];
            main_effects.add_gradient(i, excess, &mut gradient[main_effects.slots(i)]);
            dot(excess, levels.of(i))
        };
        let by_slope: Vec<f64> = (0..levels.variables()).map(by_slope).collect();
        for (&(i, j), excess) in self.current.pairs.iter().zip(&self.excess[levels.count()..]) {
            let through_slopes = self.offset(j) * by_slope[i] + self.offset(i) * by_slope[j];
            gradient[slot(i, j)] += 2.0 * (excess + through_slopes);
        }
        self.current.log_likelihood
    }

    /// The [log likelihood](Self::log_likelihood) without its derivatives.
    pub fn value(&self) -> f64 {
        self.current.log_likelihood
    }

    /// Prepares a line on which a unit step adds `potentials` to those of two different variables,
    /// and `weight` to their weight.
    pub fn set_line(&mut self, [i, j]: [usize; 2], potentials: [&[f64]; 2], weight: f64) {
        /// Successive states go to different tables, so that no addition waits for the last.
        const TABLES: usize = 4;
        let (states, (first, second)) = (&self.support.states, (self.offset(i), self.offset(j)));
        let end_gains = |end: usize, potentials: &[f64], other: f64| -> Vec<f64> {
            let levels = states.levels.of(end).iter().zip(potentials);
            levels.map(|(x, h)| h + 2.0 * weight * other * x).collect()
        };
        let (rows, columns) =
            (end_gains(i, potentials[0], second), end_gains(j, potentials[1], first));
        let observed = dot(&rows, self.scores.counts(i))
            + dot(&columns, self.scores.counts(j))
            + 2.0 * weight * self.product(i, j);

        let line = &mut self.line;
        line.observed = observed;
        line.gains.clear();
        for (row, x) in rows.iter().zip(states.levels.of(i)) {
            let cells = columns.iter().zip(states.levels.of(j));
            line.gains.extend(cells.map(|(column, y)| row + column + 2.0 * weight * x * y));
        }
        let (codes, width) = (states.codes[i].iter().zip(&states.codes[j]), columns.len() as u16);
        line.cells.clear();
        line.cells.extend(codes.map(|(&a, &b)| u16::from(a) * width + u16::from(b)));

        let mut tables = vec![[0.0; TABLES]; line.gains.len()];
        let (cells, rest) = line.cells.as_chunks::<TABLES>();
        for (cells, weights) in cells.iter().zip(self.current.weights.as_chunks::<TABLES>().0) {
            (0..TABLES).for_each(|k| tables[usize::from(cells[k])][k] += weights[k]);
        }
        let last = rest.iter().zip(&self.current.weights[TABLES * cells.len()..]);
        last.for_each(|(&cell, weight)| tables[usize::from(cell)][0] += weight);
        line.shares.clear();
        line.shares.extend(tables.iter().map(|parts| parts.iter().sum::<f64>()));
    }

    /// After a `step` along the line: the factor on each cell's probability, and the change in log
    /// Z.
    fn tilted(&self, step: f64) -> (Vec<f64>, f64) {
        let PairLine { shares, gains, .. } = &self.line;
        let seen = gains.iter().zip(shares).filter(|cell| *cell.1 > 0.0);
        let largest = seen.map(|(gain, _)| step * gain).fold(f64::MIN, f64::max);
        let mut factors: Vec<f64> =
            gains.iter().map(|gain| (step * gain - largest).min(0.0)).collect();
        exp_in_place(&mut factors);
        let total = dot(&factors, shares);
        factors.iter_mut().for_each(|factor| *factor /= total);
        (factors, largest + total.ln())
    }

    /// The change in the log likelihood after a `step` along the line.
    pub fn gain(&self, step: f64) -> f64 {
        self.power * (step * self.line.observed - self.rows() * self.tilted(step).1)
    }

    /// The derivative of [`gain`](Self::gain) at `step`.
    pub fn slope(&self, step: f64) -> f64 {
        let cells = self.tilted(step).0.into_iter().zip(&self.line.shares).zip(&self.line.gains);
        let mean: f64 = cells.map(|((factor, share), gain)| factor * share * gain).sum();
        self.power * (self.line.observed - self.rows() * mean)
    }

    /// Takes a `step` along the line. The derivatives are left stale.
    pub fn advance(&mut self, step: f64) {
        self.current.log_likelihood += self.gain(step);
        let (factors, cells) = (self.tilted(step).0, &self.line.cells);
        let weights = self.current.weights.iter_mut().zip(cells);
        weights.for_each(|(weight, &cell)| *weight *= factors[usize::from(cell)]);
    }

    /// Roughly the multiply-adds of one gradient, if half of all pairs are edges.
    pub fn gradient_cost(&self) -> f64 {
        let States { levels, .. } = &self.support.states;
        (self.support.states.len() * (30 + 3 * levels.count() + levels.variables().pow(2) / 2))
            as f64
    }

    /// The negative Hessian with respect to the main effects, and then the weights of all pairs.
    pub fn negative_hessian(
        &self,
        main_effects: &MainEffects,
        progress: &Progress,
    ) -> Result<Matrix> {
        let (states, mains) = (&self.support.states, main_effects.count());
        let (levels, order) = (&states.levels, states.levels.variables());
        let statistics = |chunk: &Matrix, values: &mut Matrix| {
            for i in 0..order {
                for (k, slot) in main_effects.slots(i).enumerate() {
                    let unit = main_effects.unit_potentials(i, k);
                    let cells = values.row_mut(slot).iter_mut().zip(chunk.row(i));
                    cells.for_each(|(value, x)| {
                        *value = unit[(x + levels.centres[i] + 0.5) as usize]
                    });
                }
            }
            for (k, (i, j)) in pairs(order).enumerate() {
                let (first, second) = (self.offset(i), self.offset(j));
                let cells =
                    values.row_mut(mains + k).iter_mut().zip(chunk.row(i)).zip(chunk.row(j));
                cells.for_each(|((value, x), y)| *value = 2.0 * (x * y + second * x + first * y));
            }
        };
        let count = mains + pair_count(order);
        let covariance = states.covariance(count, statistics, &self.current.weights, progress)?;
        let rows = self.power * self.rows();
        Ok(Matrix::from_fn(count, count, |k, l| rows * covariance[(k, l)]))
    }
}
