//! The rows of one group, and their likelihood under that group's own parameters.

use std::ops::Range;
use std::sync::Arc;

use super::design::Term;
use crate::data::Table;
use crate::error::Result;
use crate::model::discrete::{Detail, Field, NewWeight};
use crate::model::{Layout, State};
use crate::pairs::pair_count;
use crate::random::Stream;

/// A complete network, whose parameters the comparison sets.
#[derive(Clone, Debug)]
pub(super) struct Group {
    pub table: Arc<Table>,
    pub field: Field,
    pub state: State,
    /// The places of its missing cells among the latent values of the comparison.
    pub cells: Range<usize>,
    /// The parameters of the last trial, where it changed them.
    pub trial: Vec<f64>,
    /// Room for the derivatives of its log likelihood.
    pub gradient: Vec<f64>,
}

impl Group {
    /// `field` is that of `table`.
    pub fn new(table: Table, field: Field, first_cell: usize) -> Self {
        let layout = Layout::with_edges(field.own_slots(), pair_count(field.variables()));
        let mut state = State::zeros(&layout, field.missing.len());
        state.graph.fill(true);
        Self {
            table: Arc::new(table),
            cells: first_cell..first_cell + field.missing.len(),
            trial: state.parameters.clone(),
            gradient: state.parameters.clone(),
            field,
            state,
        }
    }

    /// Starts as a network without edges would, and writes its cells to `latent`.
    pub fn start(&mut self, latent: &mut [f64], rng: &mut Stream) -> Result<()> {
        self.state.parameters.fill(0.0);
        self.field.start(&self.table, &mut self.state, rng)?;
        latent[self.cells.clone()].copy_from_slice(&self.state.latent);
        Ok(())
    }

    /// Copies its cells from `latent` into the data.
    pub fn fill_missing(&mut self, latent: &[f64]) -> Result<()> {
        self.state.latent.copy_from_slice(&latent[self.cells.clone()]);
        self.field.fill_missing(&self.state)
    }

    /// Redraws its cells, and writes them to `latent`.
    pub fn impute(&mut self, latent: &mut [f64], rng: &mut Stream) {
        if !self.cells.is_empty() {
            self.field.impute(&mut self.state, |_, _| 0.0, rng);
            self.field.refresh_likelihood(&self.state);
            latent[self.cells.clone()].copy_from_slice(&self.state.latent);
        }
    }

    /// The change in the log likelihood if a term and its ends' main effects took their `trial`.
    #[inline]
    pub fn try_term(&mut self, term: &Term, detail: Detail) -> f64 {
        let Field { likelihood, main_effects, .. } = &mut self.field;
        let first = term.in_network.start;
        let (from, to) = (self.state.parameters[first], self.trial[first]);
        let try_end = |(end, other): (usize, Option<usize>)| {
            let main = &self.trial[main_effects.slots(end)];
            let change = other.map(|neighbour| NewWeight { neighbour, from, to });
            likelihood.try_change(end, |h| main_effects.potentials(end, main, h), change, detail)
        };
        term.ends().map(try_end).sum()
    }

    /// Takes the trial that [`try_term`](Self::try_term) made.
    pub fn keep_term(&mut self, term: &Term, detail: Detail) {
        for (end, _) in term.ends() {
            self.field.likelihood.keep_trial_in(end, detail);
            let main = self.field.main_effects.slots(end);
            self.state.parameters[main.clone()].copy_from_slice(&self.trial[main]);
        }
        self.state.parameters[term.in_network.start] = self.trial[term.in_network.start];
    }

    /// Writes the derivatives by a term and by its ends' main effects: here, or at the last trial.
    #[inline]
    pub fn differentiate(&mut self, term: &Term, at_trial: bool) {
        let Field { likelihood, main_effects, .. } = &self.field;
        self.gradient[term.in_network.start] = 0.0;
        for (end, other) in term.ends() {
            let conditional =
                if at_trial { likelihood.trial(end) } else { likelihood.current(end) };
            let own = &mut self.gradient[main_effects.slots(end)];
            own.fill(0.0);
            main_effects.add_gradient(end, conditional.potential_gradient(), own);
            if let Some(other) = other {
                self.gradient[term.in_network.start] +=
                    conditional.weight_gradient(likelihood.scores(), other);
            }
        }
    }
}
