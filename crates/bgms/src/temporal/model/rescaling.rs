//! A move along the ridge that the likelihood leaves in the scale of each variable's deviations.
//!
//! Multiplying the deviations u_j by c changes no answer if, in a diary, everyone's spread D_ij is
//! divided by c, or if the variable is binary and its scores are multiplied too. With every parameter
//! in units to match, only the priors at the top of the hierarchy and their Jacobians tell one c from
//! another (Liu and Sabatti 2000). Other steps hold some of these fixed, and would cross the ridge slowly.

use super::population::ChangeSlots;
use super::priors::Pin;
use super::{Iteration, Population, Study, TemporalPriors};
use crate::error::Result;
use crate::kernel::{LaneMatrix, Lanes, Matrix, dot};
use crate::model::ggm::Precision;
use crate::prior::PrecisionPrior;
use crate::slice::slice_step;

/// The log prior and Jacobian of a precision matrix whose row and column j are divided by e^x.
fn log_rescaled(prior: &PrecisionPrior, precision: &Precision, j: usize, x: f64) -> f64 {
    let (row, factor) = (precision.theta().row(j), (-x).exp());
    let edges = precision.graph().neighbours(j).map(|k| prior.log_edge(row[k] * factor) - x);
    prior.log_diagonal_ratio(row[j], row[j] * factor * factor) + edges.sum::<f64>()
        - 2.0 * (prior.tilt() + 1.0) * x
}

/// Multiplies row j by `of_row` and column j by `of_column`.
fn scale_cross(matrix: &mut Matrix, j: usize, of_row: f64, of_column: f64) {
    matrix.row_mut(j).iter_mut().for_each(|entry| *entry *= of_row);
    (0..matrix.rows()).for_each(|i| matrix[(i, j)] *= of_column);
}

fn scale_lanes_cross(matrix: &mut LaneMatrix, j: usize, of_row: f64, of_column: f64) {
    matrix.row_mut(j).iter_mut().for_each(|entry| *entry = *entry * of_row);
    (0..matrix.rows()).for_each(|i| matrix[(i, j)] = matrix[(i, j)] * of_column);
}

fn scale_precision(precision: &mut Precision, j: usize, factor: f64) {
    let mut scaled = precision.theta().clone();
    scale_cross(&mut scaled, j, factor, factor);
    precision.assign(|i, j| scaled[(i, j)]);
}

impl Study {
    /// The log prior and Jacobian of the dynamics, if u_j is multiplied by e^x.
    fn log_within(&self, population: &Population, j: usize, x: f64) -> f64 {
        let (priors, order) = (&self.priors, self.slots.order);
        let (factor, theta) = (x.exp(), &population.contemporaneous);
        let mut sum = log_rescaled(&priors.precision, theta, j, x)
            + priors.log_binary_unit(j, theta.theta()[(j, j)] / (factor * factor))
            - TemporalPriors::covariance_freedom(order) * x
            - 0.5 * population.start_precision[(j, j)] * (priors.within_sd(j) / factor).powi(2);
        for k in (0..order).filter(|&k| k != j) {
            for (to, from, factor, log) in [(j, k, factor, x), (k, j, factor.recip(), -x)] {
                if population.lag_graph[from * order + to] {
                    sum +=
                        priors.log_lag_slab(to, from, population.lags[(to, from)] * factor) + log;
                }
                sum += self.log_changes(population, (to, from), log);
                if self.slots.people_differ() {
                    let sd = population.slope_sds[(to, from)] * factor;
                    sum -= 0.5 * (sd / priors.slope_sd_scale(to, from)).powi(2);
                }
            }
        }
        sum
    }

    /// The log prior and Jacobian of the changes in the lag from k to j, if they are multiplied by e^x.
    fn log_changes(&self, population: &Population, (j, k): (usize, usize), x: f64) -> f64 {
        let pairs = self.slots.lags.len();
        let are_present =
            population.change_graph.iter().skip(k * self.slots.order + j).step_by(pairs);
        let of_moderator = |(moderator, _): (&ChangeSlots, _)| {
            let changes = &population.changes[moderator.columns.clone()];
            let scaled = Vec::from_iter(changes.iter().map(|changes| changes[(j, k)] * x.exp()));
            let slab = self.priors.change_slab.of_lag(&self.priors, j, k);
            slab.log_density(&scaled) + changes.len() as f64 * x
        };
        self.slots
            .changes
            .iter()
            .zip(are_present)
            .filter(|(_, is_present)| **is_present)
            .map(of_moderator)
            .sum()
    }

    /// The log prior and Jacobian of Ψ and of the effects, if z_j is multiplied by e^x.
    fn log_means(&self, population: &Population, j: usize, x: f64) -> f64 {
        let priors = &self.priors;
        let of_terms = |(effects, pins): (&Matrix, &Vec<Pin>)| {
            let scaled =
                Vec::from_iter((0..effects.rows()).map(|term| effects[(term, j)] * x.exp()));
            let pins = pins.iter().filter(|pin| pin.unseen.variable == j);
            let pinned: f64 =
                pins.map(|pin| pin.precision * pin.unseen.squared_length(&scaled)).sum();
            let squares = priors.effect_precision(j) * dot(&scaled, &scaled) + pinned;
            scaled.len() as f64 * x - 0.5 * squares
        };
        let effects = [&population.prompt_effects, &population.person_effects];
        let of_effects: f64 = effects.into_iter().zip(&priors.pins).map(of_terms).sum();
        match population.between.order() {
            0 => of_effects,
            _ => of_effects + log_rescaled(&priors.precision, &population.between, j, x),
        }
    }
}

impl Iteration<'_, '_> {
    /// Makes the move for every variable that has such a ridge.
    pub(super) fn rescale(&mut self) -> Result<()> {
        let (study, people) = (self.study, self.study.counts.people as f64);
        let nodes = &study.slots.spread_nodes;
        let sum_of = |&j: &usize| self.people.iter().map(|x| x.log_spreads[j].total()).sum();
        let mut log_sums: Vec<f64> = nodes.iter().map(sum_of).collect();
        for (place, &j) in nodes.iter().enumerate() {
            let precision = self.population.spread_precision.row(place);
            let pull: f64 = precision.iter().zip(&log_sums).map(|(w, sum)| w * sum).sum();
            let curvature = people * precision[place];
            let log_density = |x: f64| {
                study.log_within(&self.population, j, x) + x * (pull - 0.5 * curvature * x)
            };
            let x = slice_step(0.0, 3.0 / (curvature + 4.0).sqrt(), self.rng, log_density);
            self.scale_within(j, x.exp());
            log_sums[place] -= people * x;
            for (people, cohort) in self.people.iter_mut().zip(&study.cohorts) {
                people.log_spreads[j] -= cohort.tracks[0].in_use * x;
            }
        }
        for j in (0..study.slots.order).filter(|&j| study.priors.scales[j].is_binary) {
            let x = slice_step(0.0, 0.15, self.rng, |x| {
                study.log_within(&self.population, j, x) + study.log_means(&self.population, j, x)
            });
            self.scale_within(j, x.exp());
            self.scale_scores(j, x.exp());
        }
        self.population.between.refresh()?;
        self.population.contemporaneous.refresh()
    }

    fn scale_within(&mut self, j: usize, factor: f64) {
        let (population, reciprocal) = (&mut self.population, factor.recip());
        scale_precision(&mut population.contemporaneous, j, reciprocal);
        scale_cross(&mut population.start_precision, j, reciprocal, reciprocal);
        for lags in [&mut population.lags].into_iter().chain(&mut population.changes) {
            scale_cross(lags, j, factor, reciprocal);
        }
        if self.study.slots.people_differ() {
            scale_cross(&mut population.slope_sds, j, factor, reciprocal);
            for people in self.people.iter_mut() {
                scale_lanes_cross(&mut people.lags, j, factor, reciprocal);
                scale_lanes_cross(&mut people.precision, j, reciprocal, reciprocal);
            }
        }
    }

    fn scale_scores(&mut self, j: usize, factor: f64) {
        let population = &mut self.population;
        if population.between.order() > 0 {
            scale_precision(&mut population.between, j, factor.recip());
        }
        for effects in [&mut population.prompt_effects, &mut population.person_effects] {
            (0..effects.rows()).for_each(|term| effects[(term, j)] *= factor);
        }
        for paths in self.people.iter_mut().flat_map(|people| &mut people.paths) {
            paths.means[j] *= Lanes::splat(factor);
            (0..paths.cells.rows()).for_each(|t| paths.cells[(t, j)] *= Lanes::splat(factor));
        }
    }
}
