//! One conditional as a regression on the predictors, and its derivatives.
//!
//! Its *outcomes* are linear in the predictors. They are the rest score of an ordered node, the rest
//! score less the own score of a continuous one, or the log odds of each level of an unordered one
//! against its first.

use super::super::coefficients::CoefficientIndex;
use super::rows::{BlockData, PredictorLink, Response, Tile};
use crate::kernel::{
    Matrix, TiltedRows, dot, multinomial_in_place, multinomial_probabilities, zip_into,
};
use crate::math::log_add_exp;

/// Room for one tile: outcome × row, and category × row.
#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    pub outcomes: Matrix,
    pub probabilities: Matrix,
}

impl Scratch {
    fn fit(matrix: &mut Matrix, rows: usize, tile: &Tile) {
        if matrix.columns() != tile.weights.len() || matrix.rows() < rows {
            matrix.reset(rows.max(matrix.rows()), tile.weights.len());
        }
    }
}

/// A link whose derivative is wanted, with what multiplies its coefficients, and their values.
pub(super) struct ScaledLink {
    pub link: PredictorLink,
    pub factor: f64,
    pub values: Vec<f64>,
}

/// A conditional at given coefficients, with its sums over the tiles so far.
pub(super) struct NodeRegression<'a> {
    data: &'a BlockData,
    node: usize,
    /// The first main effect, or ln s.
    first_main: usize,
    /// h, of a discrete node.
    pub potentials: Vec<f64>,
    /// 1/s of a continuous node.
    pub per_sd: f64,
    /// The predictors that have a weight, and source × outcome, those weights.
    sources: Vec<usize>,
    weights: Vec<f64>,
    /// The predictor of each wanted link, and then any that has a weight without one: the 1 of an
    /// unordered node, or the own value of a continuous one.
    pub wanted: Vec<usize>,
    pub links: Vec<ScaledLink>,
    log_likelihood: f64,
    total_weight: f64,
    /// The derivatives by the weights, as wanted × outcome, and by an ordered node's potentials.
    by_weight: Vec<f64>,
    by_potential: Vec<f64>,
}

impl<'a> NodeRegression<'a> {
    /// The conditional of a `node` where each coefficient has this `value`.
    pub fn new(
        (index, data): (&CoefficientIndex, &'a BlockData),
        node: usize,
        value: impl Fn(usize) -> f64,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Self {
        let (response, mains) = (&data.responses[node], index.of_node[node].clone());
        let per_sd = |log_sd: Option<usize>| log_sd.map_or(1.0, |k| (-value(k)).exp());
        let mut potentials = Vec::new();
        if let Some((number, categories)) = response.discrete() {
            potentials.resize(categories, 0.0);
            let parameters = Vec::from_iter(mains.clone().map(&value));
            data.mains.potentials(number, &parameters, &mut potentials);
        }
        let (mut sources, mut weights, mut links) = (Vec::new(), Vec::new(), Vec::new());
        for &link in &data.links[node] {
            let values = (0..index.scores[node]).map(|k| value(link.first + k * link.stride));
            let (is_zero, is_wanted) = (values.clone().all(|x| x == 0.0), is_wanted(link.first));
            if is_zero && !is_wanted {
                continue;
            }
            let (values, factor) = (Vec::from_iter(values), link.factor * per_sd(link.log_sd));
            if !is_zero {
                sources.push(link.predictor);
                match data.levels(node) {
                    None => weights.push(factor * values[0]),
                    Some(scores) => {
                        let rest = |u: &Vec<f64>| u.iter().zip(&values).map(|(u, x)| u * x).sum();
                        let first: f64 = rest(&scores.by_level[0]);
                        weights.extend(
                            scores.by_level[1..].iter().map(|u| factor * (rest(u) - first)),
                        );
                    }
                }
            }
            links.extend(is_wanted.then_some(ScaledLink { link, factor, values }));
        }
        let mut wanted = Vec::from_iter(links.iter().map(|scaled| scaled.link.predictor));
        let per_sd = per_sd(index.log_sd(node));
        let unlinked = match response {
            Response::Continuous => Some((data.scores[node].start, vec![-per_sd])),
            Response::Ordered { .. } => None,
            Response::Unordered { .. } => Some((0, potentials[1..].to_vec())),
        };
        if let Some((predictor, own)) = unlinked {
            sources.push(predictor);
            wanted.push(predictor);
            weights.extend(own);
        }
        Self {
            by_weight: vec![0.0; wanted.len() * response.outcomes()],
            by_potential: vec![0.0; potentials.len()],
            first_main: mains.start,
            log_likelihood: 0.0,
            total_weight: 0.0,
            data,
            node,
            potentials,
            per_sd,
            sources,
            weights,
            wanted,
            links,
        }
    }

    fn response(&self) -> &'a Response {
        &self.data.responses[self.node]
    }

    /// Writes the outcomes of a `tile`.
    pub fn predict(&self, tile: &Tile, scratch: &mut Scratch) {
        let count = self.response().outcomes();
        Scratch::fit(&mut scratch.outcomes, count, tile);
        tile.predictors.combine_many(&self.sources, &self.weights, count, &mut scratch.outcomes);
    }

    /// Σ w (x·r − ln Σ_c exp(h_c + c·r)) of an ordered node. Writes its probabilities.
    fn tilt(&self, tile: &Tile, Scratch { outcomes, probabilities }: &mut Scratch) -> f64 {
        Scratch::fit(probabilities, self.potentials.len(), tile);
        let (potentials, factors) = (&self.potentials[..], &Matrix::default());
        let rows = TiltedRows { potentials, slopes: outcomes.row(0), factors };
        rows.log_sum(tile.values.row(self.node), &tile.weights, Some(probabilities))
    }

    /// Writes the probabilities of a discrete node in a `tile`.
    pub fn distribute(&self, tile: &Tile, scratch: &mut Scratch) {
        self.predict(tile, scratch);
        let count = self.potentials.len();
        if let Response::Ordered { .. } = self.response() {
            self.tilt(tile, scratch);
            return;
        }
        Scratch::fit(&mut scratch.probabilities, count, tile);
        multinomial_probabilities(&mut scratch.outcomes, count, &mut scratch.probabilities);
    }

    /// Adds the rows of a `tile` to the sums.
    pub fn add(&mut self, tile: &Tile, scratch: &mut Scratch) {
        self.predict(tile, scratch);
        let (codes, count) = (tile.values.row(self.node), self.potentials.len());
        // Each outcome is replaced by the derivative by it.
        match self.response() {
            Response::Continuous => {
                Scratch::fit(&mut scratch.probabilities, 1, tile);
                let (misses, pulls) =
                    (scratch.probabilities.row_mut(0), scratch.outcomes.row_mut(0));
                misses.copy_from_slice(pulls);
                zip_into(pulls, misses, &tile.weights, |_, miss, w| -w * miss);
                self.log_likelihood += 0.5 * dot(pulls, misses);
                self.total_weight += dot(&tile.weights, tile.predictors.row(0));
            }
            Response::Ordered { .. } => {
                self.log_likelihood += self.tilt(tile, scratch);
                let Scratch { outcomes, probabilities } = scratch;
                let (pulls, counts) = (outcomes.row_mut(0), &tile.counts[self.node]);
                self.log_likelihood += dot(counts, &self.potentials);
                probabilities.dot_rows(0..count, &tile.weights, |c, expected| {
                    self.by_potential[c] += counts[c] - expected;
                });
                probabilities.combine_rows((0..count).map(|c| (c, c as f64)), pulls);
                zip_into(pulls, codes, &tile.weights, |mean, code, w| w * (code - mean));
            }
            Response::Unordered { .. } => {
                self.log_likelihood +=
                    multinomial_in_place(&mut scratch.outcomes, count, codes, &tile.weights);
            }
        }
        let outcomes = self.response().outcomes();
        tile.predictors.dot_many(&self.wanted, &scratch.outcomes, outcomes, &mut self.by_weight);
    }

    /// The probabilities of a discrete node in the prior's pseudo-rows, whose scores are all zero.
    pub fn at_centre(&self) -> Vec<f64> {
        let total = self.potentials.iter().copied().fold(f64::NEG_INFINITY, log_add_exp);
        self.potentials.iter().map(|h| (h - total).exp()).collect()
    }

    /// The log likelihood of the tiles that were added, and of the pseudo-rows. Calls `emit` with
    /// coefficients, and parts of the derivatives by them.
    pub fn finish(&self, mut emit: impl FnMut(usize, f64)) -> f64 {
        let (data, outcomes) = (self.data, self.response().outcomes());
        let (linked, unlinked) = self.by_weight.split_at(self.links.len() * outcomes);
        for (scaled, sums) in self.links.iter().zip(linked.chunks(outcomes)) {
            let (ScaledLink { link, factor, values }, mut by_log_sd) = (scaled, 0.0);
            for (k, value) in values.iter().enumerate() {
                let by_score = data.levels(self.node).map_or(sums[0], |scores| {
                    let (first, later) = (&scores.by_level[0], &scores.by_level[1..]);
                    later.iter().zip(sums).map(|(u, sum)| (u[k] - first[k]) * sum).sum()
                });
                emit(link.first + k * link.stride, factor * by_score);
                by_log_sd -= factor * by_score * value;
            }
            link.log_sd.into_iter().for_each(|k| emit(k, by_log_sd));
        }
        let Some((number, categories)) = self.response().discrete() else {
            emit(self.first_main, self.per_sd * unlinked[0] - self.total_weight);
            return self.log_likelihood + self.total_weight * self.per_sd.ln();
        };
        let pseudo_count = data.pseudo_rows / categories as f64;
        let mut by_potential = self.by_potential.clone();
        by_potential[1..].iter_mut().zip(unlinked).for_each(|(sum, by_odds)| *sum += by_odds);
        for (sum, share) in by_potential.iter_mut().zip(self.at_centre()) {
            *sum += pseudo_count - data.pseudo_rows * share;
        }
        let mut by_main = vec![0.0; data.mains.slots(number).len()];
        data.mains.add_gradient(number, &by_potential, &mut by_main);
        (self.first_main..).zip(by_main).for_each(|(k, slope)| emit(k, slope));
        let total = self.potentials.iter().copied().fold(f64::NEG_INFINITY, log_add_exp);
        self.log_likelihood + pseudo_count * self.potentials.iter().map(|h| h - total).sum::<f64>()
    }
}
