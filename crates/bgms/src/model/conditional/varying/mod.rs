//! Conditionals whose weights and spreads differ from row to row, with some *moderator columns* m.
//!
//! Each node j has a centred score u_j. That of a discrete node is its code less the mean code. That
//! of a continuous node is (y_j − a_j − b_j·z)/s_j, for the covariates z, with ln s_j linear in m.
//! Node i has the rest score r_i = 2 Σ_j (ω_ij + δ_ij·m) u_j, plus β_i·z if it is discrete.
//!
//! A continuous u_i is normal with variance 1 about r_i. A discrete node has
//! P(c) ∝ exp(h_c + c·r_i + Σ_d φ_d(c) γ_d·m), where the *shapes* φ_d are polynomials of degree 2 and
//! up. They let its spread change with m, as ln s does.
//!
//! An unordered node has several scores, each with a rest score, and P(c) ∝ exp(h_c + u_i(c)·r_i).

mod cells;
mod information;
mod levels;
mod moves;
mod rows;

use std::sync::Arc;

pub(crate) use rows::VaryingRows;
pub(super) use rows::shape_count;
use rows::{DiscreteNode, VaryingData};

use super::TermTable;
use super::coefficients::CoefficientIndex;
use crate::kernel::{Matrix, Padded, TiltedRows, add_scaled, dot, exp_in_place, zip_into};
use crate::math::log_add_exp;
use crate::model::discrete::Detail;

/// The conditionals of all nodes over some rows.
#[derive(Clone, Debug)]
pub(super) struct VaryingConditionals {
    index: Arc<CoefficientIndex>,
    data: Arc<VaryingData>,
    /// Node × row: codes or standardised values, with the unknown cells filled in.
    values: Matrix,
    /// Predictor × row: twice each score u, the covariates z, and 2 m_t u for each score and column.
    predictors: Matrix,
    caches: Vec<NodeCache>,
    current: Vec<NodeEvaluation>,
    /// One for each node of the effect that was tried last.
    trials: [NodeEvaluation; 2],
    /// By coefficient, whether the graph has it, so that its derivative is wanted.
    is_active: Vec<bool>,
    work: Padded,
}

/// What only a refresh or imputation changes in a node's conditional.
#[derive(Clone, Debug, Default)]
struct NodeCache {
    /// 1/s of a continuous node in each row.
    per_sd: Padded,
    /// Category × row: the factors that the shapes give, and room for the probabilities.
    factors: Matrix,
    probabilities: Matrix,
    /// The weight of the rows in each category, and its sums with each moderator column.
    counts: Vec<f64>,
    moments: Matrix,
    /// The part of the log likelihood that ln s or the shapes give directly.
    constant: f64,
}

/// One conditional at some coefficients. It is evaluated only when that is asked for.
#[derive(Clone, Debug, Default)]
struct NodeEvaluation {
    /// Score of the node × row.
    rests: Matrix,
    detail: Option<Detail>,
    log_likelihood: f64,
    /// The derivatives by each row's rest scores, and by each potential.
    pulls: Matrix,
    by_potential: Vec<f64>,
}

impl VaryingConditionals {
    fn of(index: &Arc<CoefficientIndex>, data: VaryingData) -> Self {
        let rows = data.values.columns();
        let mut predictors = Matrix::zeros(data.rows.count(), rows);
        for (term, predictor) in data.rows.terms.clone().enumerate() {
            predictors.row_mut(predictor).copy_from_slice(data.terms.row(term));
        }
        let cache = |node: &Option<DiscreteNode>| match node {
            None => NodeCache { per_sd: Padded::zeros(rows), ..NodeCache::default() },
            Some(DiscreteNode { categories, shapes, .. }) => NodeCache {
                factors: Matrix::zeros(if shapes.is_empty() { 0 } else { *categories }, rows),
                probabilities: Matrix::zeros(*categories, rows),
                ..NodeCache::default()
            },
        };
        let blank = |&scores: &usize| {
            let by_score = Matrix::zeros(scores, rows);
            NodeEvaluation { rests: by_score.clone(), pulls: by_score, ..Default::default() }
        };
        let mut conditionals = Self {
            index: index.clone(),
            values: data.values.clone(),
            caches: data.discrete.iter().map(cache).collect(),
            current: index.scores.iter().map(blank).collect(),
            trials: [&1; 2].map(blank),
            is_active: vec![true; index.count],
            work: Padded::zeros(rows),
            data: Arc::new(data),
            predictors,
        };
        index.discrete.iter().for_each(|&node| conditionals.load_codes(node));
        conditionals
    }

    /// Takes a discrete node's counts and predictors from its codes.
    fn load_codes(&mut self, node: usize) {
        let (data, cache) = (&*self.data, &mut self.caches[node]);
        let Some(DiscreteNode { categories, centre, .. }) = data.discrete[node] else { return };
        let (levels, first) = (data.levels(node), data.rows.scores[node].start);
        cache.counts = vec![0.0; categories];
        cache.moments.reset(categories, data.moderators.rows());
        for row in 0..self.values.columns() {
            let (code, weight) = (self.values[(node, row)], data.weights[row]);
            let alone = [code - centre];
            let scores = levels.map_or(&alone[..], |levels| &levels.by_level[code as usize]);
            for (score, u) in (first..).zip(scores) {
                self.predictors[(score, row)] = 2.0 * u;
            }
            cache.counts[code as usize] += weight;
            for t in 0..data.moderators.rows() {
                cache.moments[(code as usize, t)] += weight * data.moderators[(t, row)];
            }
        }
        self.multiply(node);
    }

    /// Takes a continuous node's s and its predictors from the coefficients.
    fn load_scores(&mut self, node: usize, coefficients: &[f64]) {
        let (index, data, cache) = (&*self.index, &*self.data, &mut self.caches[node]);
        let log_sd = coefficients[index.of_node[node].start];
        let slopes = coefficients[index.spreads[node].clone()].iter().map(|slope| -slope);
        data.moderators.combine_rows(slopes.enumerate(), &mut cache.per_sd);
        cache.per_sd.iter_mut().for_each(|log| *log -= log_sd);
        cache.constant = dot(&cache.per_sd, &data.weights);
        exp_in_place(&mut cache.per_sd);

        let effect = |term| (term, coefficients[index.weight(node, index.nodes() + term)]);
        data.terms.combine_rows((0..data.terms.rows()).map(effect), &mut self.work);
        let (mean, rows) = (coefficients[index.means[node]], self.values.columns());
        zip_into(&mut self.work, self.values.row(node), &cache.per_sd, |shift, y, per_sd| {
            2.0 * (y - mean - shift) * per_sd
        });
        self.predictors.row_mut(data.rows.scores[node].start)[..rows]
            .copy_from_slice(&self.work[..rows]);
        self.multiply(node);
    }

    /// Twice the centred score of a node that is not unordered.
    fn twice_score(&self, node: usize) -> &[f64] {
        self.predictors.row(self.data.rows.scores[node].start)
    }

    /// Forms the products of a node's scores with the moderator columns.
    fn multiply(&mut self, node: usize) {
        for score in self.data.rows.scores[node].clone() {
            self.work.copy_from_slice(self.predictors.row(score));
            for t in 0..self.data.moderators.rows() {
                let product = self.predictors.row_mut(self.data.rows.product(score, t));
                zip_into(product, &self.work, self.data.moderators.row(t), |_, u, m| u * m);
            }
        }
    }

    /// Takes the factors of a discrete node's categories from the coefficients of its shapes.
    fn load_shapes(&mut self, node: usize, coefficients: &[f64]) {
        const MOST: f64 = TiltedRows::MOST_LOG_FACTOR;
        let (data, cache) = (&*self.data, &mut self.caches[node]);
        let Some(DiscreteNode { shapes, .. }) = &data.discrete[node] else { return };
        let (slopes, columns) =
            (&coefficients[self.index.spreads[node].clone()], data.moderators.rows());
        cache.constant = 0.0;
        for c in 0..cache.factors.rows() {
            let slope = |t: usize| -> f64 {
                shapes.iter().enumerate().map(|(d, shape)| shape[c] * slopes[d * columns + t]).sum()
            };
            let (by_column, logs) =
                (Vec::from_iter((0..columns).map(slope)), cache.factors.row_mut(c));
            data.moderators.combine_rows(by_column.into_iter().enumerate(), logs);
            logs.iter_mut().for_each(|log| *log = log.clamp(-MOST, MOST));
            let is_here = |_, code: f64, log: f64| if code == c as f64 { log } else { 0.0 };
            zip_into(&mut self.work, self.values.row(node), logs, is_here);
            cache.constant += dot(&self.work, &data.weights);
            exp_in_place(logs);
        }
    }

    /// Takes a node's rest scores from the coefficients.
    fn load_rest(&mut self, node: usize, coefficients: &[f64]) {
        let by_score = &self.data.rows.weights[self.data.rows.scores[node].clone()];
        let (mut sources, mut weights) = (Vec::new(), Vec::new());
        for (place, &(predictor, _)) in by_score[0].iter().enumerate() {
            let own = by_score.iter().map(|all| coefficients[all[place].1]);
            if own.clone().any(|weight| weight != 0.0) {
                sources.push(predictor);
                weights.extend(own);
            }
        }
        self.predictors.combine_many(
            &sources,
            &weights,
            by_score.len(),
            &mut self.current[node].rests,
        );
        self.current[node].detail = None;
    }

    /// Rebuilds every cache from the coefficients.
    pub fn refresh(&mut self, coefficients: &[f64]) {
        let index = self.index.clone();
        index.continuous.iter().for_each(|&node| self.load_scores(node, coefficients));
        index.discrete.iter().for_each(|&node| self.load_shapes(node, coefficients));
        (0..index.nodes()).for_each(|node| self.load_rest(node, coefficients));
    }

    /// Evaluates a node at the rest scores of one of the `trial`s, or else at the current ones,
    /// with the main effects that `coefficients` has.
    fn evaluate(
        &mut self,
        node: usize,
        trial: Option<usize>,
        coefficients: &[f64],
        detail: Detail,
    ) {
        let (data, cache) = (&*self.data, &mut self.caches[node]);
        let at = trial.map_or(&mut self.current[node], |place| &mut self.trials[place]);
        let Some(discrete) = &data.discrete[node] else {
            let (residuals, twice) =
                (&mut self.work, self.predictors.row(data.rows.scores[node].start));
            zip_into(residuals, twice, at.rests.row(0), |_, twice, r| 0.5 * twice - r);
            zip_into(at.pulls.row_mut(0), residuals, &data.weights, |_, residual, w| w * residual);
            at.log_likelihood = cache.constant - 0.5 * dot(at.pulls.row(0), residuals);
            at.detail = Some(Detail::Gradient);
            return;
        };
        let potentials = data.potentials(node, coefficients);
        let (codes, has_gradient) = (self.values.row(node), detail != Detail::Value);
        // The prior's pseudo-rows have every score at its mean, and all categories equally often.
        let total = potentials.iter().copied().fold(f64::NEG_INFINITY, log_add_exp);
        let pseudo_count = data.pseudo_rows / discrete.categories as f64;
        let of_prior = pseudo_count * potentials.iter().map(|h| h - total).sum::<f64>();
        let prior_slope = |h: &f64| pseudo_count - data.pseudo_rows * (h - total).exp();
        at.by_potential.clear();
        at.by_potential.extend(potentials.iter().filter(|_| has_gradient).map(prior_slope));
        at.detail = Some(detail);
        if let Some(scores) = &discrete.levels {
            let (conditional, room) = ((scores, &potentials[..]), &mut cache.probabilities);
            at.log_likelihood = of_prior + levels::evaluate(data, conditional, codes, at, room);
            return;
        }
        let rows = TiltedRows {
            potentials: &potentials,
            slopes: at.rests.row(0),
            factors: &cache.factors,
        };
        at.log_likelihood =
            rows.log_sum(codes, &data.weights, has_gradient.then_some(&mut cache.probabilities))
                + dot(&cache.counts, &potentials)
                + cache.constant
                + of_prior;
        if has_gradient {
            let (categories, pulls) = (0..discrete.categories, at.pulls.row_mut(0));
            cache.probabilities.combine_rows(categories.clone().map(|c| (c, c as f64)), pulls);
            zip_into(pulls, codes, &data.weights, |mean, code, w| w * (code - mean));
            cache.probabilities.dot_rows(categories, &data.weights, |c, expected| {
                at.by_potential[c] += cache.counts[c] - expected;
            });
        }
    }

    /// Notes which terms `graph` has.
    pub fn follow(&mut self, terms: &TermTable, graph: &[bool]) {
        for effect in &terms.effects {
            self.is_active[effect.coefficients.clone()].fill(effect.is_whole(graph));
        }
    }

    /// The log likelihood. Adds its derivatives to `gradient`.
    pub fn log_likelihood(&mut self, coefficients: &[f64], gradient: &mut [f64]) -> f64 {
        let index = self.index.clone();
        for node in 0..index.nodes() {
            self.evaluate(node, None, coefficients, Detail::Gradient);
            self.differentiate_weights(node, gradient);
            self.differentiate_categories(node, gradient);
        }
        for &node in &index.continuous {
            self.differentiate_score(node, coefficients, gradient);
        }
        self.current.iter().map(|at| at.log_likelihood).sum()
    }

    /// Adds the derivatives by the active weights of a node that was just evaluated.
    fn differentiate_weights(&self, node: usize, gradient: &mut [f64]) {
        let by_score = &self.data.rows.weights[self.data.rows.scores[node].clone()];
        let active = (0..by_score[0].len()).filter(|&place| self.is_active[by_score[0][place].1]);
        let sources = Vec::from_iter(active.clone().map(|place| by_score[0][place].0));
        let mut sums = vec![0.0; sources.len() * by_score.len()];
        self.predictors.dot_many(&sources, &self.current[node].pulls, by_score.len(), &mut sums);
        let coefficients = active.flat_map(|place| by_score.iter().map(move |all| all[place].1));
        coefficients.zip(sums).for_each(|(k, sum)| gradient[k] += sum);
    }

    /// Adds the derivatives by the main effects and the shapes of a node that was just evaluated.
    fn differentiate_categories(&mut self, node: usize, gradient: &mut [f64]) {
        let (data, cache) = (&*self.data, &self.caches[node]);
        let Some(DiscreteNode { number, shapes, .. }) = &data.discrete[node] else { return };
        let by_main = &mut gradient[self.index.of_node[node].clone()];
        data.mains.add_gradient(*number, &self.current[node].by_potential, by_main);
        let (by_shape, columns) =
            (&mut gradient[self.index.spreads[node].clone()], data.moderators.rows());
        for t in (0..columns).filter(|_| !shapes.is_empty()) {
            zip_into(&mut self.work, data.moderators.row(t), &data.weights, |_, m, w| m * w);
            cache.probabilities.dot_rows(0..cache.counts.len(), &self.work, |c, expected| {
                for (d, shape) in shapes.iter().enumerate() {
                    by_shape[d * columns + t] += shape[c] * (cache.moments[(c, t)] - expected);
                }
            });
        }
    }

    /// Adds the derivatives by the mean and the s of a continuous node. Both act through its score,
    /// in its own conditional and in those of its neighbours.
    fn differentiate_score(&mut self, node: usize, coefficients: &[f64], gradient: &mut [f64]) {
        let (index, data) = (&*self.index, &*self.data);
        let [by_score, part] = self.trials.each_mut().map(|trial| trial.pulls.row_mut(0));
        let pull_through = |predictor: usize, sum: &mut [f64]| {
            sum.fill(0.0);
            for (other, at) in self.current.iter().enumerate() {
                let weights = &coefficients[index.weight(other, predictor)..];
                for (k, weight) in (0..at.pulls.rows()).zip(weights).filter(|(_, x)| **x != 0.0) {
                    add_scaled(sum, 2.0 * weight, at.pulls.row(k));
                }
            }
        };
        pull_through(node, by_score);
        add_scaled(by_score, -1.0, self.current[node].pulls.row(0));
        for t in 0..data.moderators.rows() {
            pull_through(index.product(node, t), part);
            zip_into(by_score, part, data.moderators.row(t), |sum, pull, m| sum + pull * m);
        }

        zip_into(part, by_score, &self.caches[node].per_sd, |_, pull, per_sd| -pull * per_sd);
        gradient[index.means[node]] += dot(part, &data.ones);
        data.terms.dot_rows(0..data.terms.rows(), part, |term, sum| {
            gradient[index.weight(node, index.nodes() + term)] += sum;
        });
        let twice = self.predictors.row(data.rows.scores[node].start);
        zip_into(by_score, twice, &data.weights, |pull, twice, w| -0.5 * pull * twice - w);
        gradient[index.of_node[node].start] += dot(by_score, &data.ones);
        data.moderators.dot_rows(0..data.moderators.rows(), by_score, |t, sum| {
            gradient[index.spreads[node].start + t] += sum;
        });
    }

    /// Roughly the multiply-adds of one gradient.
    pub fn gradient_cost(&self) -> f64 {
        let scores = self.data.rows.weights.len();
        (self.values.columns() * scores * (30 + self.predictors.rows())) as f64
    }
}
