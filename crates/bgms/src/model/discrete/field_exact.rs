//! A field under the exact likelihood. Its conditionals then have no rows, and hold only the
//! pseudo-rows of the prior.

use std::sync::Arc;

use super::{Exact, Field, Induced, Scores, Support};
use crate::error::Result;
use crate::kernel::MAX_CATEGORIES;
use crate::model::{Curvature, Section, State};
use crate::pairs::{pair_index, pairs};
use crate::progress::Progress;

impl Field {
    /// Replaces the pseudolikelihood by the likelihood, to this `power`. There must be no covariates.
    pub fn make_exact(&mut self, support: Arc<Support>, power: f64) {
        self.exact = Some(Box::new(Exact::new(self.likelihood.take_rows(), support, power)));
        self.depends_on_moves = false;
    }

    /// The data.
    pub fn scores(&self) -> &Scores {
        self.exact.as_ref().map_or(self.likelihood.scores(), |exact| &exact.scores)
    }

    pub(super) fn scores_mut(&mut self) -> &mut Scores {
        match &mut self.exact {
            Some(exact) => Arc::make_mut(&mut exact.scores),
            None => self.likelihood.scores_mut(),
        }
    }

    /// Roughly the multiply-adds of one gradient.
    pub fn gradient_cost(&self) -> f64 {
        self.exact.as_ref().map_or(self.likelihood.gradient_cost(), |exact| exact.gradient_cost())
    }

    /// Ends a sweep of moves, which leave the derivatives of the exact likelihood stale.
    pub fn end_moves(&mut self, state: &State) {
        let Some(mut exact) = self.exact.take() else { return };
        exact.differentiate_at(self.total_weights(state, &self.induced).map(|(pair, _)| pair));
        self.exact = Some(exact);
    }

    pub(super) fn refresh_exact(&mut self, state: &State) {
        let Some(mut exact) = self.exact.take() else { return };
        let potentials = self.total_potentials(&state.parameters, &self.induced);
        exact.set(potentials, self.total_weights(state, &self.induced));
        self.exact = Some(exact);
    }

    /// The change in the exact likelihood at `trial_main`, if the absent pairs had `new` induced weights.
    pub(super) fn try_exact(&mut self, new: &Induced, state: &State) -> f64 {
        let Some(mut exact) = self.exact.take() else { return 0.0 };
        let potentials = self.total_potentials(&self.trial_main, new);
        let gain = exact.try_set(potentials, self.total_weights(state, new));
        self.exact = Some(exact);
        gain
    }

    fn total_potentials(&self, main: &[f64], induced: &Induced) -> impl Fn(usize, &mut [f64]) {
        move |i, potentials| {
            let slots = self.main_effects.slots(i);
            let (main, induced) = (&main[slots.clone()], &induced.main[slots]);
            self.main_effects.potentials_of_sum(i, main, induced, potentials)
        }
    }

    /// The total weight of each pair that has one. A present pair keeps its current total, and an
    /// absent pair has its weight in `induced`.
    fn total_weights(
        &self,
        state: &State,
        induced: &Induced,
    ) -> impl Iterator<Item = ((usize, usize), f64)> {
        pairs(self.variables()).filter_map(move |(i, j)| match state.graph[self.edge(i, j)] {
            true => {
                Some(((i, j), state.parameters[self.slot(i, j)] + self.induced.weights[(i, j)]))
            }
            false => Some(((i, j), induced.weights[(i, j)])).filter(|&(_, w)| w != 0.0),
        })
    }

    /// Prepares the exact likelihood, if it is used, for moves along a line: a unit step adds the
    /// given steps to the main effects of two `ends`, and `weight` to their weight.
    #[inline]
    pub(super) fn set_exact_line(&mut self, ends: [(usize, &[f64]); 2], weight: f64) {
        let Some(exact) = &mut self.exact else { return };
        let [first, second] = ends.map(|(i, step)| {
            let mut potentials = [0.0; MAX_CATEGORIES];
            let categories = exact.scores.scales()[i].categories;
            self.main_effects.potentials(i, step, &mut potentials[..categories]);
            potentials
        });
        exact.set_line(ends.map(|end| end.0), [&first, &second], weight);
    }

    /// The curvatures under the exact likelihood. It couples all parameters, so NUTS gets one
    /// block. In an edge move, the main effects of both ends follow their joint regression on the
    /// weight.
    pub(super) fn exact_blocks(
        &self,
        exact: &Exact,
        state: &State,
        progress: &Progress,
    ) -> Result<(Vec<Section>, Option<Curvature>)> {
        let (order, mains) = (self.variables(), self.main_effects.count());
        let others = |i: usize| (0..order).filter(move |&j| j != i);
        let rows_of = |i: usize| -> Vec<usize> {
            let weights = others(i).map(|j| mains + pair_index(order, i, j));
            self.main_effects.slots(i).chain(weights).collect()
        };
        let mut hessian = exact.negative_hessian(&self.main_effects, progress)?;
        for i in 0..order {
            let (rows, prior) =
                (rows_of(i), self.likelihood.negative_hessian(i, &self.main_effects));
            for (a, &row) in rows.iter().enumerate() {
                rows.iter().zip(prior.row(a)).for_each(|(&column, x)| hessian[(row, column)] += x);
            }
        }
        (0..mains).for_each(|k| {
            hessian[(k, k)] += self.threshold_prior.precision_near(state.parameters[k])
        });

        let alone = |i: usize| {
            let shared = others(i).map(|j| self.slot(i, j)).collect();
            let local = self.main_effects.slots(i).collect();
            Section::new(local, shared, hessian.submatrix(&rows_of(i)))
        };
        let mut for_moves: Vec<Section> = (0..order).map(alone).collect::<Result<_>>()?;
        for (pair, (i, j)) in pairs(order).enumerate() {
            let both: Vec<usize> =
                self.main_effects.slots(i).chain(self.main_effects.slots(j)).collect();
            let together = hessian.submatrix(&[&both[..], &[mains + pair]].concat());
            let together = Section::new(both, vec![self.slot(i, j)], together)?;
            let (first, second) = together.slopes.row(0).split_at(self.main_effects.slots(i).len());
            for (end, k, slopes) in [(i, j - 1, first), (j, i, second)] {
                let (block, count) = (&mut for_moves[end], self.main_effects.slots(end).len());
                block.slopes.row_mut(k)[..count].copy_from_slice(&slopes[..count]);
                block.remainder[(k, k)] = 0.5 * together.remainder[(0, 0)];
            }
        }
        let weights = pairs(order).map(|(i, j)| self.slot(i, j)).collect();
        let whole = Section::new((0..mains).collect(), weights, hessian)?;
        Ok((vec![whole], Some(Curvature::new(for_moves, self.slab_precisions(state), 0.0))))
    }
}
