//! Moves of a person's mean and spread that take the person's cells along.
//!
//! Someone who is nearly always at the floor could be far below it and vary much, or just below it
//! and vary little. Given the cells, though, mean and spread are known to 1/√steps, so they and the
//! cells would only creep there in turns. These moves hold the deviations u fixed in place of the
//! cells (Yu and Meng 2011). They follow the priors, as far as the bounds of the cells allow.
//! Someone who never answered an item is the extreme case, with no bounds at all.

use rand::RngExt;
use rand_distr::Exp1;

use super::Iteration;
use super::means::residual_means;
use crate::kernel::{LaneMatrix, Lanes, room_along, with_best_instructions};
use crate::random::Stream;
use crate::slice::slice_step;

/// A move with less room than this is not worth making. The room is the same all along a move, so
/// the choice keeps the posterior.
const LEAST_ROOM: f64 = 0.1;

/// A slice step from 0 for the normal density with this `centre` and `precision`, inside a range.
fn normal_step(centre: f64, precision: f64, [down, up]: [f64; 2], rng: &mut Stream) -> f64 {
    let radius = (centre * centre + 2.0 * rng.sample::<f64, _>(Exp1) / precision).sqrt();
    let (from, to) = ((centre - radius).max(down), (centre + radius).min(up));
    from + (to - from) * rng.random::<f64>()
}

fn weighted_sum(values: impl Iterator<Item = Lanes>, weights: &[f64]) -> Lanes {
    values.zip(weights).map(|(value, &weight)| value * weight).sum()
}

impl Iteration<'_, '_> {
    /// Shifts each μ_ij.
    pub(super) fn shift_levels(&mut self) {
        let (population, priors, order) =
            (&self.population, &self.study.priors, self.study.slots.order);
        let (precision, mut directions) = (population.between.theta(), LaneMatrix::default());
        let (mut room, mut shifts) = (vec![[Lanes::ZERO; 2]; order], vec![Lanes::ZERO; order]);
        for (cohort, people) in self.study.cohorts.iter().zip(self.people.iter_mut()) {
            let (tracks, paths) = (&cohort.tracks[0], &mut people.paths[0]);
            directions.reset(tracks.rows(), order);
            directions.add_outer_product(&tracks.has_step, &vec![Lanes::ONE; order]);
            room_along(&paths.cells, &tracks.bounds, &directions, &mut room);
            let mut residuals = residual_means(tracks, paths, population, priors);
            for (j, shift) in shifts.iter_mut().enumerate() {
                let (unit, pull) = (
                    priors.between_unit(j),
                    weighted_sum(residuals.iter().copied(), precision.row(j)),
                );
                for lane in 0..tracks.people.len() {
                    let (range, curvature) =
                        (room[j].map(|end| end.0[lane] / unit), precision[(j, j)]);
                    shift.0[lane] = match range[1] - range[0] {
                        ..LEAST_ROOM => 0.0,
                        _ => normal_step(-pull.0[lane] / curvature, curvature, range, self.rng),
                    };
                }
                residuals[j] += *shift * tracks.in_use;
                *shift *= tracks.in_use * unit;
                paths.means[j] += *shift;
            }
            paths.cells.add_scaled_columns(&shifts, &directions);
        }
    }

    /// Multiplies each D_ij, and the distance of μ_ij from the person's [pivot](super::Tracks::pivots),
    /// by one factor e^x. That distance gives the Jacobian e^x.
    pub(super) fn stretch_levels(&mut self) {
        let (population, priors, order) =
            (&self.population, &self.study.priors, self.study.slots.order);
        let (of_means, of_spreads) = (population.between.theta(), &population.spread_precision);
        let (nodes, mut directions) = (&self.study.slots.spread_nodes, LaneMatrix::default());
        let (mut room, mut growths) = (vec![[Lanes::ZERO; 2]; order], vec![Lanes::ZERO; order]);
        for (cohort, people) in self.study.cohorts.iter().zip(self.people.iter_mut()) {
            let (tracks, spreads, paths) =
                (&cohort.tracks[0], people.spreads(), &mut people.paths[0]);
            let distances: Vec<Lanes> =
                (0..order).map(|j| paths.means[j] - tracks.pivots[j]).collect();
            directions.reset(tracks.rows(), order);
            with_best_instructions(
                #[inline(always)]
                || {
                    for (t, &has_step) in tracks.has_step.iter().enumerate() {
                        let (row, u) = (directions.row_mut(t), paths.deviations.row(t));
                        (0..order)
                            .for_each(|j| row[j] = (u[j] * spreads[j] + distances[j]) * has_step);
                    }
                },
            );
            room_along(&paths.cells, &tracks.bounds, &directions, &mut room);
            let (mut residuals, logs) =
                (residual_means(tracks, paths, population, priors), &mut people.log_spreads);
            growths.fill(Lanes::ZERO);
            for (place, &j) in nodes.iter().enumerate() {
                let on_mean = weighted_sum(residuals.iter().copied(), of_means.row(j));
                let on_spread = weighted_sum(nodes.iter().map(|&k| logs[k]), of_spreads.row(place));
                let distance = distances[j] / priors.between_unit(j);
                for lane in 0..tracks.people.len() {
                    let [down, up] = room[j].map(|growth| 1.0 + growth.0[lane]);
                    if up < down * (1.0 + LEAST_ROOM) {
                        continue;
                    }
                    let (down, up) = (down.max(0.0).ln(), up.ln());
                    let log_density = |x: f64| {
                        if !(down..=up).contains(&x) {
                            return f64::NEG_INFINITY;
                        }
                        let shift = (x.exp() - 1.0) * distance.0[lane];
                        x * (1.0 - on_spread.0[lane] - 0.5 * of_spreads[(place, place)] * x)
                            - shift * (on_mean.0[lane] + 0.5 * of_means[(j, j)] * shift)
                    };
                    let x = slice_step(0.0, (up - down).min(1.0), self.rng, log_density);
                    (logs[j].0[lane], growths[j].0[lane]) = (logs[j].0[lane] + x, x.exp() - 1.0);
                }
                residuals[j] += growths[j] * distance;
                paths.means[j] += growths[j] * distances[j];
            }
            paths.cells.add_scaled_columns(&growths, &directions);
        }
    }
}
