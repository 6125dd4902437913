//! Redrawing the scores that are not known exactly.

use rand::RngExt;

use super::Iteration;
use crate::kernel::{BANDS, BandEntry, BandedForm, BoundedCells, LaneBits, LaneMatrix, Lanes};

/// A slice step is not a fresh draw, and a second one costs a tenth of an iteration.
const SWEEPS: usize = 2;

impl Iteration<'_, '_> {
    /// Computes everyone's deviations, and moves each latent cell given all else.
    pub(super) fn draw_cells(&mut self) {
        let mut noise = LaneBits::default();
        self.rng.fill(noise.as_flattened_mut());
        let (effects, couplings) =
            (LaneMatrix::splat(&self.population.prompt_effects), self.couplings);
        let first_lane =
            |matrix: &LaneMatrix| Vec::from_iter(matrix.entries.iter().map(|x| x.0[0]));
        for (cohort, matrices) in couplings.iter().enumerate() {
            if self.study.slots.people_differ() {
                let by_person = matrices.each_ref().map(|matrix| &matrix.entries[..]);
                self.sweep_cohort(cohort, by_person, &effects, &mut noise);
            } else {
                let shared = matrices.each_ref().map(first_lane);
                self.sweep_cohort(
                    cohort,
                    shared.each_ref().map(Vec::as_slice),
                    &effects,
                    &mut noise,
                );
            }
        }
    }

    fn sweep_cohort<T: BandEntry>(
        &mut self,
        cohort: usize,
        matrices: [&[T]; BANDS],
        effects: &LaneMatrix,
        noise: &mut LaneBits,
    ) {
        let people = &mut self.people[cohort];
        let scales = &Vec::from_iter(people.spreads().into_iter().map(|x| [x, Lanes::ONE / x]));
        for (tracks, paths) in self.study.cohorts[cohort].tracks.iter().zip(&mut people.paths) {
            paths.centre(tracks, effects, scales);
            for _ in 0..SWEEPS {
                let (u, cells) = (&mut paths.deviations, &mut paths.cells);
                let table = BoundedCells { u, cells, bounds: &tracks.bounds, scales };
                BandedForm { matrices, weights: &tracks.weights }.slice_sweep(
                    &tracks.latent,
                    table,
                    noise,
                );
            }
        }
    }
}
