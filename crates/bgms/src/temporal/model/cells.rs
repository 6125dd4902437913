//! Redrawing the scores that are not known exactly.

use rand::RngExt;
use rand_distr::Exp1;

use super::Iteration;
use super::people::Paths;
use super::tracks::Tracks;
use crate::kernel::{BandedForm, BoundedCells, LANES, LaneMatrix, Lanes, with_best_instructions};
use crate::random::Stream;

impl Iteration<'_, '_> {
    /// Computes everyone's deviations, and moves each latent cell given all else.
    pub(super) fn draw_cells(&mut self) {
        let (effects, mut noise) = (LaneMatrix::splat(&self.population.prompt_effects), Vec::new());
        for (k, cohort) in self.study.cohorts.iter().enumerate() {
            let (matrices, scales) = (&self.couplings[k], &self.people[k].spreads());
            for (tracks, paths) in cohort.tracks.iter().zip(&mut self.people[k].paths) {
                paths.centre(tracks, &effects, scales);
                noise.resize(tracks.latent.len(), [0u64; LANES]);
                self.rng.fill(noise.as_flattened_mut());
                let (u, cells) = (&mut paths.deviations, &mut paths.cells);
                let table = BoundedCells { u, cells, bounds: &tracks.bounds, scales };
                let form = BandedForm { matrices, weights: &tracks.weights };
                form.slice_sweep(&tracks.latent, table, &noise);
            }
        }
    }

    /// Moves each person's mean together with all of that person's cells, as far as their bounds allow.
    ///
    /// Someone who is always at the floor could be anywhere below it. Given the cells, though, the mean
    /// is known to 1/√steps, so the two would only creep there in turns.
    pub(super) fn shift_levels(&mut self) {
        let (population, priors) = (&self.population, &self.study.priors);
        let precision = population.between.theta();
        for (cohort, people) in self.study.cohorts.iter().zip(self.people.iter_mut()) {
            for (tracks, paths) in cohort.tracks.iter().zip(&mut people.paths) {
                let mut residuals = super::means::residual_means(tracks, paths, population, priors);
                let (mut shifts, room) = (vec![Lanes::ZERO; residuals.len()], paths.room(tracks));
                for (j, [down, up]) in room.into_iter().enumerate() {
                    let pull: Lanes =
                        residuals.iter().zip(precision.row(j)).map(|(&x, &w)| x * w).sum();
                    let (unit, curvature) = (priors.between_unit(j), precision[(j, j)]);
                    let step = Lanes::from_fn(|lane| {
                        let range = [down.0[lane] / unit, up.0[lane] / unit];
                        bounded_step(-pull.0[lane] / curvature, curvature, range, self.rng)
                    });
                    residuals[j] += step;
                    shifts[j] = step * unit;
                }
                paths.shift(tracks, &shifts);
            }
        }
    }
}

/// A slice step from 0 for the normal density with this `centre` and `precision`, inside a range.
fn bounded_step(centre: f64, precision: f64, [down, up]: [f64; 2], rng: &mut Stream) -> f64 {
    let radius = (centre * centre + 2.0 * rng.sample::<f64, _>(Exp1) / precision).sqrt();
    let (from, to) = ((centre - radius).max(down), (centre + radius).min(up));
    from + (to - from) * rng.random::<f64>()
}

impl Paths {
    /// How far all cells of each variable can move down, and up. It is 0 in a lane that is not in use.
    fn room(&self, tracks: &Tracks) -> Vec<[Lanes; 2]> {
        let far = tracks.in_use * 1e100;
        let mut room = vec![[-far, far]; self.means.len()];
        with_best_instructions(
            #[inline(always)]
            || {
                for t in 0..tracks.rows() {
                    let slack = (Lanes::ONE - tracks.has_step(t)) * 1e100;
                    for (j, ([down, up], &z)) in room.iter_mut().zip(self.cells.row(t)).enumerate()
                    {
                        let larger = |a: f64, b: f64| if a > b { a } else { b };
                        let smaller = |a: f64, b: f64| if a < b { a } else { b };
                        *down = down.zip(tracks.bounds[0][(t, j)] - z - slack, larger);
                        *up = up.zip(tracks.bounds[1][(t, j)] - z + slack, smaller);
                    }
                }
            },
        );
        room
    }

    fn shift(&mut self, tracks: &Tracks, shifts: &[Lanes]) {
        let has_step: Vec<Lanes> = (0..tracks.rows()).map(|t| tracks.has_step(t)).collect();
        self.cells.add_outer_product(&has_step, shifts);
        self.means.iter_mut().zip(shifts).for_each(|(mean, &shift)| *mean += shift);
    }
}
