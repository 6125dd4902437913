//! Many states of some discrete variables, over which a normaliser is summed.
//!
//! The *statistics* T of a state are an indicator for each code of each variable, and then the
//! product of the centred codes of each of some pairs. Parameters θ are laid out likewise. The second
//! of a pair can also be a term of the covariates, which has no codes.

use std::ops::Range;

use crate::error::Result;
use crate::kernel::{Matrix, Padded, add_by_level, dot, exp_in_place, sum_by_level, zip_into};
use crate::progress::Progress;

/// This many states are processed at a time, so that they stay in the CPU's nearest cache.
const CHUNK: usize = 256;

/// Pairs (i, j) with i < j, in order.
pub type Pairs = [(usize, usize)];

/// The *levels* of each variable: its codes, less their centre.
#[derive(Clone, Debug)]
pub struct Levels {
    /// The centre of each variable, and then of each term.
    pub centres: Vec<f64>,
    values: Vec<f64>,
    starts: Vec<usize>,
}

impl Levels {
    pub fn new(categories: impl IntoIterator<Item = usize>, centres: Vec<f64>) -> Self {
        let (mut values, mut starts) = (Vec::new(), vec![0]);
        for (count, centre) in categories.into_iter().zip(&centres) {
            values.extend((0..count).map(|code| code as f64 - centre));
            starts.push(values.len());
        }
        Self { centres, values, starts }
    }

    pub fn variables(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of indicators.
    pub fn count(&self) -> usize {
        self.values.len()
    }

    /// The indices of a variable's indicators among the statistics.
    pub fn places(&self, variable: usize) -> Range<usize> {
        self.starts[variable]..self.starts[variable + 1]
    }

    pub fn of(&self, variable: usize) -> &[f64] {
        &self.values[self.places(variable)]
    }

    /// The number of all possible states.
    pub fn combinations(&self) -> f64 {
        (0..self.variables()).map(|i| self.places(i).len() as f64).product()
    }
}

/// A list of states.
#[derive(Clone, Debug)]
pub struct States {
    pub levels: Levels,
    /// By variable, and then by state.
    pub codes: Vec<Vec<u8>>,
    /// The centred values of `CHUNK` states at a time, with a row for each variable and term.
    chunks: Vec<Matrix>,
}

impl States {
    /// `terms` has the values of each term, as `codes` has those of each variable.
    pub fn new(levels: Levels, codes: Vec<Vec<u8>>, terms: &[Vec<f64>]) -> Self {
        let chunk = |first: usize| {
            let states = first..codes[0].len().min(first + CHUNK);
            let mut chunk = Matrix::zeros(levels.centres.len(), CHUNK);
            for (i, centre) in levels.centres.iter().enumerate() {
                let (row, states) = (chunk.row_mut(i).iter_mut(), states.clone());
                if let Some(term) = i.checked_sub(codes.len()) {
                    row.zip(&terms[term][states]).for_each(|(x, z)| *x = z - centre);
                } else {
                    row.zip(&codes[i][states]).for_each(|(x, &c)| *x = f64::from(c) - centre);
                }
            }
            chunk
        };
        Self { chunks: (0..codes[0].len()).step_by(CHUNK).map(chunk).collect(), levels, codes }
    }

    /// Every state once.
    pub fn all(levels: Levels) -> Self {
        let (count, mut period) = (levels.combinations() as usize, 1);
        let column = |i: usize| {
            let (categories, run) = (levels.places(i).len(), period);
            period *= categories;
            (0..count).map(|state| (state / run % categories) as u8).collect()
        };
        let codes = (0..levels.variables()).map(column).collect();
        Self::new(levels, codes, &[])
    }

    pub fn len(&self) -> usize {
        self.codes[0].len()
    }

    /// A vector with `value(state)` for each state, and zeros as padding.
    pub fn by_state(&self, value: impl FnMut(usize) -> f64) -> Padded {
        let mut values = Padded::zeros(self.chunks.len() * CHUNK);
        values.iter_mut().zip((0..self.len()).map(value)).for_each(|(entry, value)| *entry = value);
        values
    }

    /// Adds θᵀT of each state to `energies`.
    pub fn add_energies(&self, pairs: &Pairs, theta: &[f64], energies: &mut [f64]) {
        let (potentials, couplings) = theta.split_at(self.levels.count());
        let (runs, mut slopes) = (self.runs(pairs), Padded::zeros(CHUNK));
        for (chunk, energies) in self.chunks.iter().zip(energies.chunks_mut(CHUNK)) {
            for (i, run) in runs.iter().enumerate() {
                let others = pairs[run.clone()].iter().zip(&couplings[run.clone()]);
                chunk.combine_rows(others.map(|(pair, &coupling)| (pair.1, coupling)), &mut slopes);
                let by_level = &potentials[self.levels.places(i)];
                add_by_level(energies, chunk.row(i), &slopes, self.levels.of(i), by_level);
            }
        }
    }

    /// Σ weight · T over the states. The padding of `weights` must be zero.
    pub fn sums(&self, pairs: &Pairs, weights: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.levels.count() + pairs.len()];
        let (counts, products) = sums.split_at_mut(self.levels.count());
        let (runs, mut weighted) = (self.runs(pairs), Padded::zeros(CHUNK));
        for (chunk, weights) in self.chunks.iter().zip(weights.chunks(CHUNK)) {
            for (i, run) in runs.iter().enumerate() {
                let by_level = &mut counts[self.levels.places(i)];
                sum_by_level(weights, chunk.row(i), self.levels.of(i), by_level, &mut weighted);
                let (others, mut index) = (pairs[run.clone()].iter().map(|pair| pair.1), run.start);
                chunk.dot_rows(others, &weighted, |_, sum| {
                    products[index] += sum;
                    index += 1;
                });
            }
        }
        sums
    }

    /// For each variable, the indices of the pairs whose first member it is.
    fn runs(&self, pairs: &Pairs) -> Vec<Range<usize>> {
        let first = |i: usize| pairs.partition_point(|pair| pair.0 < i);
        (0..self.levels.variables()).map(|i| first(i)..first(i + 1)).collect()
    }

    /// Turns `energies` into weights that sum to 1, and returns the log of Σ exp(energy).
    pub fn normalise(&self, energies: &mut [f64]) -> f64 {
        /// The floor of a log weight. Smaller weights are negligible, and their products would be
        /// slow subnormal numbers.
        const LEAST: f64 = -300.0;
        let (energies, padding) = energies.split_at_mut(self.len());
        let largest = energies.iter().fold(f64::MIN, |most, &x| if x > most { x } else { most });
        energies
            .iter_mut()
            .for_each(|x| *x = if *x - largest < LEAST { LEAST } else { *x - largest });
        exp_in_place(energies);
        let total = total(energies);
        let share = total.recip();
        energies.iter_mut().for_each(|weight| *weight *= share);
        padding.fill(0.0);
        largest + total.ln()
    }

    /// The covariance of T, under `weights` that sum to 1.
    pub fn covariance_of_statistics(
        &self,
        pairs: &Pairs,
        weights: &[f64],
        progress: &Progress,
    ) -> Result<Matrix> {
        let levels = &self.levels;
        let statistics = |chunk: &Matrix, values: &mut Matrix| {
            for i in 0..levels.variables() {
                for (k, level) in levels.places(i).zip(levels.of(i)) {
                    let cells = values.row_mut(k).iter_mut().zip(chunk.row(i));
                    cells.for_each(|(value, x)| *value = f64::from(x == level));
                }
            }
            for (k, &(i, j)) in (levels.count()..).zip(pairs) {
                zip_into(values.row_mut(k), chunk.row(i), chunk.row(j), |_, x, y| x * y);
            }
        };
        self.covariance(levels.count() + pairs.len(), statistics, weights, progress)
    }

    /// The covariance, under `weights` that sum to 1, of some functions of a state. `functions`
    /// writes each of them as a row, given the centred codes of some states. The padding of `weights` must be zero.
    pub fn covariance(
        &self,
        count: usize,
        functions: impl Fn(&Matrix, &mut Matrix),
        weights: &[f64],
        progress: &Progress,
    ) -> Result<Matrix> {
        let mut values = Matrix::zeros(count, CHUNK);
        let (mut means, mut products) = (vec![0.0; count], Matrix::zeros(count, count));
        for (chunk, weights) in self.chunks.iter().zip(weights.chunks(CHUNK)) {
            progress.check()?;
            functions(chunk, &mut values);
            let roots = Vec::from_iter(weights.iter().map(|weight| weight.sqrt()));
            for k in 0..count {
                means[k] += dot(weights, values.row(k));
                values.row_mut(k).iter_mut().zip(&roots).for_each(|(value, root)| *value *= root);
            }
            values.add_gram(0..count, &mut products);
        }
        Ok(Matrix::from_fn(count, count, |k, l| {
            products[(k.min(l), k.max(l))] - means[k] * means[l]
        }))
    }
}

/// A sum in eight lanes, which the compiler can keep in one register.
fn total(values: &[f64]) -> f64 {
    let (blocks, rest) = values.as_chunks::<8>();
    let lanes =
        blocks.iter().fold([0.0; 8], |sums, block| std::array::from_fn(|k| sums[k] + block[k]));
    lanes.iter().chain(rest).sum()
}
