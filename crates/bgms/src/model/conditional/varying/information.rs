//! The Fisher information in one conditional that varies by row.
//!
//! Each coefficient moves the natural parameter of one *statistic* of the node, at a rate that
//! depends on the row. The information between two is the sum over the rows of their rates times
//! the covariance of their statistics.

use super::super::stratum::Information;
use super::{DiscreteNode, VaryingConditionals, levels};
use crate::kernel::{Matrix, Padded, TiltedRows, add_scaled, dot, zip_into};
use crate::math::log_add_exp;

/// A coefficient, the number of its statistic, and its rate in each row. The first statistics are the
/// node's scores, whose natural parameters are its rest scores.
struct CoefficientRate {
    coefficient: usize,
    statistic: usize,
    by_row: Vec<f64>,
}

impl VaryingConditionals {
    /// The information in one node's conditional.
    pub fn information(&self, node: usize, coefficients: &[f64]) -> Information {
        let (index, data) = (&*self.index, &*self.data);
        let rate = |coefficient, statistic, by_row: &[f64]| CoefficientRate {
            coefficient,
            statistic,
            by_row: by_row.to_vec(),
        };
        let (mut rates, scores) = (Vec::new(), index.scores[node]);
        for (place, score) in data.rows.scores[node].clone().enumerate() {
            let weights = data.rows.weights[score].iter();
            rates.extend(weights.map(|&(j, k)| rate(k, place, self.predictors.row(j))));
            for &other in &index.continuous {
                rates.extend(self.through_score((node, place), other, coefficients));
            }
        }
        let (spreads, columns) = (index.spreads[node].clone(), data.moderators.rows());
        let first_main = rates.len();
        let covariances = match &data.discrete[node] {
            // ln s has the statistic e²/2 less a constant, which is independent of the residual e.
            None => {
                let mut direct = vec![rate(index.of_node[node].start, 1, &data.ones)];
                direct.extend(spreads.zip(0..).map(|(k, t)| rate(k, 1, data.moderators.row(t))));
                rates.extend(direct);
                let zeros = vec![0.0; data.weights.len()];
                vec![vec![data.weights.to_vec()], vec![zeros, data.weights.to_vec()]]
            }
            Some(discrete) => {
                let mains = index.of_node[node].clone();
                rates
                    .extend(mains.clone().zip(scores..).map(|(k, main)| rate(k, main, &data.ones)));
                rates.extend(spreads.enumerate().map(|(place, k)| {
                    rate(
                        k,
                        scores + mains.len() + place / columns,
                        data.moderators.row(place % columns),
                    )
                }));
                self.covariances(node, discrete, coefficients)
            }
        };

        // A coefficient can have two rates, which then add up in its row of the matrix.
        let mut held = Vec::from_iter(rates.iter().map(|rate| rate.coefficient));
        held.sort_unstable();
        held.dedup();
        let place = |rate: &CoefficientRate| held.partition_point(|&k| k < rate.coefficient);
        let stacked = |rates: &[CoefficientRate]| {
            let mut by_row = Matrix::zeros(rates.len(), self.values.columns());
            rates
                .iter()
                .enumerate()
                .for_each(|(k, r)| by_row.row_mut(k).copy_from_slice(&r.by_row));
            by_row
        };
        let by_statistic = rates.chunk_by(|a, b| a.statistic == b.statistic);
        let groups = Vec::from_iter(by_statistic.map(|rates| (rates, stacked(rates))));
        let mut matrix = Matrix::zeros(held.len(), held.len());
        for (g, (firsts, first_rates)) in groups.iter().enumerate() {
            for (h, (seconds, second_rates)) in groups[..=g].iter().enumerate() {
                let covariance = &covariances[firsts[0].statistic][seconds[0].statistic];
                let entries = first_rates.weighted_products(covariance, second_rates);
                for (a, first) in firsts.iter().map(place).enumerate() {
                    for (b, second) in seconds.iter().map(place).enumerate() {
                        matrix[(first, second)] += entries[(a, b)];
                        matrix[(second, first)] += if g == h { 0.0 } else { entries[(a, b)] };
                    }
                }
            }
        }
        if let Some(discrete) = &data.discrete[node] {
            let first = place(&rates[first_main]);
            self.add_pseudo_rows((node, discrete), coefficients, first, &mut matrix);
        }
        Information { coefficients: held, matrix }
    }

    /// The rates at which the mean and the s of a continuous node, the `other`, move one rest score
    /// of `node` or, if the two are one, its own score.
    fn through_score(
        &self,
        (node, statistic): (usize, usize),
        other: usize,
        coefficients: &[f64],
    ) -> Vec<CoefficientRate> {
        let (index, data) = (&*self.index, &*self.data);
        let weight = |predictor| 2.0 * coefficients[index.weight(node, predictor) + statistic];
        let changes = (0..data.moderators.rows()).map(|t| (t, weight(index.product(other, t))));
        let mut coupling = self.work.clone();
        data.moderators.combine_rows(changes, &mut coupling);
        add_scaled(&mut coupling, if node == other { -1.0 } else { weight(other) }, &data.ones);
        let rate = |coefficient, scale: f64, by_node: &[f64], by_column: &[f64]| {
            let rows = coupling.iter().zip(by_node).zip(by_column);
            let by_row = rows.map(|((coupling, a), b)| -scale * coupling * a * b).collect();
            CoefficientRate { coefficient, statistic, by_row }
        };
        let (per_sd, twice) = (&self.caches[other].per_sd, self.twice_score(other));
        let mut rates = vec![
            rate(index.means[other], 1.0, per_sd, &data.ones),
            rate(index.of_node[other].start, 0.5, twice, &data.ones),
        ];
        rates.extend((0..data.terms.rows()).map(|term| {
            rate(index.weight(other, index.nodes() + term), 1.0, per_sd, data.terms.row(term))
        }));
        let spreads = index.spreads[other].clone().enumerate();
        rates.extend(spreads.map(|(t, k)| rate(k, 0.5, twice, data.moderators.row(t))));
        rates
    }

    /// For each two statistics a ≥ b of a discrete node, their weighted covariance in every row. They
    /// are the code or the scores of its levels, those of the main effects, and the shapes.
    fn covariances(
        &self,
        node: usize,
        DiscreteNode { number, categories, shapes, levels, .. }: &DiscreteNode,
        coefficients: &[f64],
    ) -> Vec<Vec<Vec<f64>>> {
        let (data, probabilities) = (&*self.data, self.probabilities(node, coefficients));
        let score = |c: usize, k: usize| levels.as_ref().map_or(c as f64, |u| u.by_level[c][k]);
        let by_category = |k| Vec::from_iter((0..*categories).map(|c| score(c, k)));
        let mut statistics = Vec::from_iter((0..self.index.scores[node]).map(by_category));
        let mains = 0..data.mains.slots(*number).len();
        statistics.extend(mains.map(|k| data.mains.unit_potentials(*number, k)));
        statistics.extend(shapes.iter().cloned());
        let mean = |values: Vec<f64>| {
            let mut means = Padded::zeros(probabilities.columns());
            probabilities.combine_rows(values.into_iter().enumerate(), &mut means);
            means
        };
        let means = Vec::from_iter(statistics.iter().cloned().map(mean));
        let covariance = |a: usize, b: usize| {
            let mut sums =
                mean(statistics[a].iter().zip(&statistics[b]).map(|(x, y)| x * y).collect());
            zip_into(&mut sums, &means[a], &means[b], |product, x, y| product - x * y);
            Vec::from_iter(sums.iter().zip(&*data.weights).map(|(v, weight)| v * weight))
        };
        (0..statistics.len()).map(|a| (0..=a).map(|b| covariance(a, b)).collect()).collect()
    }

    /// Category × row.
    pub(super) fn probabilities(&self, node: usize, coefficients: &[f64]) -> Matrix {
        let (potentials, cache) = (self.data.potentials(node, coefficients), &self.caches[node]);
        let rests = &self.current[node].rests;
        let mut probabilities = Matrix::zeros(potentials.len(), self.values.columns());
        if let Some(scores) = self.data.levels(node) {
            levels::distribute((scores, &potentials), rests, &mut probabilities);
            return probabilities;
        }
        let rows =
            TiltedRows { potentials: &potentials, slopes: rests.row(0), factors: &cache.factors };
        rows.log_sum(self.values.row(node), &self.data.weights, Some(&mut probabilities));
        probabilities
    }

    /// Adds the information of the prior's pseudo-rows to the main effects, from row `first` on.
    fn add_pseudo_rows(
        &self,
        (node, &DiscreteNode { number, .. }): (usize, &DiscreteNode),
        coefficients: &[f64],
        first: usize,
        matrix: &mut Matrix,
    ) {
        let (data, potentials) = (&*self.data, self.data.potentials(node, coefficients));
        let total = potentials.iter().copied().fold(f64::NEG_INFINITY, log_add_exp);
        let shares = Vec::from_iter(potentials.iter().map(|h| (h - total).exp()));
        let mains = 0..data.mains.slots(number).len();
        let statistics = Vec::from_iter(mains.map(|k| data.mains.unit_potentials(number, k)));
        for (a, x) in statistics.iter().enumerate() {
            let weighted = Vec::from_iter(x.iter().zip(&shares).map(|(x, share)| x * share));
            for (b, y) in statistics.iter().enumerate() {
                let covariance = dot(&weighted, y) - dot(x, &shares) * dot(y, &shares);
                matrix[(first + a, first + b)] += data.pseudo_rows * covariance;
            }
        }
    }
}
