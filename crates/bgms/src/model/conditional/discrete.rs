//! The conditionals of one group's discrete variables.

use std::sync::Arc;

use super::group::Information;
use super::places::Places;
use crate::data::{Table, Units};
use crate::error::Result;
use crate::model::discrete::{Detail, Field, NewWeight};
use crate::model::{Layout, State, ThresholdPrior};
use crate::pairs::{pair_count, pairs};
use crate::prior::{ReferenceScale, Slab};
use crate::random::Stream;

/// A field to which each continuous variable y is one more covariate, with the effect 2ω/s.
#[derive(Clone, Debug)]
pub(super) struct Discrete {
    pub field: Field,
    places: Arc<Places>,
    state: State,
    gradient: Vec<f64>,
    /// For each slot of the field, the parameter that it holds, and what multiplies that.
    sources: Vec<usize>,
    factors: Vec<f64>,
    /// The field's number for each column, and then for each term of the covariates.
    predictors: Vec<usize>,
    /// The row, the predictor and the placeholder of each unknown continuous cell.
    holes: Vec<(usize, usize, f64)>,
}

impl Discrete {
    /// The continuous columns of `table` are taken in these `units`.
    pub fn new(
        table: &Table,
        (places, units): (&Arc<Places>, &[Units]),
        reference_scales: &[ReferenceScale],
        priors: (Slab, ThresholdPrior),
        weight: f64,
    ) -> Self {
        let (columns, terms) = (table.columns(), table.terms().len());
        let as_term = |&k: &usize| {
            let mut term: Vec<f64> = columns[k].values.iter().map(|&y| units[k].apply(y)).collect();
            table.unknown_cells(k).for_each(|(row, _)| term[row] = f64::NAN);
            term
        };
        let widened = table.clone().with_more_terms(places.continuous.iter().map(as_term));
        let field = Field::new(&widened, reference_scales, priors, weight, 0);

        let (p, order) = (places.discrete.len(), places.order());
        let mut predictors = vec![0; order];
        let numbers = (0..p).chain(p + terms..);
        (places.discrete.iter().chain(&places.continuous).zip(numbers))
            .for_each(|(&column, number)| predictors[column] = number);
        predictors.extend(p..p + terms);

        let mut sources: Vec<usize> = (0..field.main_effects.count()).collect();
        for &i in &places.discrete {
            sources.extend(places.effects[i].clone());
            sources.extend(places.continuous.iter().map(|&k| places.weight(i, k)));
        }
        sources.extend(pairs(order).map(|(a, b)| places.weight(a, b)));

        let layout = Layout::with_edges(field.fixed_slots(), pair_count(order));
        let mut state = State::zeros(&layout, field.missing.len());
        state.graph.fill(true);
        let holes_of = |&k: &usize| {
            let predictor = predictors[k];
            table.unknown_cells(k).map(move |(row, range)| {
                (row, predictor, range.map_or(0.0, |_| units[k].apply(columns[k].values[row])))
            })
        };
        Self {
            holes: places.continuous.iter().flat_map(holes_of).collect(),
            gradient: vec![0.0; sources.len()],
            factors: vec![1.0; sources.len()],
            places: places.clone(),
            field,
            state,
            sources,
            predictors,
        }
    }

    /// The number of missing discrete cells, which come first among a group's latent values.
    pub fn missing(&self) -> usize {
        self.state.latent.len()
    }

    /// Writes the main effects of a network without edges, and a first value for each missing code.
    pub fn start(
        &mut self,
        table: &Table,
        (parameters, latent): (&mut [f64], &mut [f64]),
        rng: &mut Stream,
    ) -> Result<()> {
        self.field.start(table, &mut self.state, rng)?;
        let mains = self.field.main_effects.count();
        parameters[..mains].copy_from_slice(&self.state.parameters[..mains]);
        latent[..self.missing()].copy_from_slice(&self.state.latent);
        Ok(())
    }

    /// Copies a group's `latent` values into the data.
    pub fn fill_missing(&mut self, latent: &[f64]) -> Result<()> {
        let (codes, values) = latent.split_at(self.missing());
        self.state.latent.copy_from_slice(codes);
        self.fill_continuous(values);
        self.field.fill_missing(&self.state)
    }

    pub fn fill_continuous(&mut self, values: &[f64]) {
        for (&(row, predictor, placeholder), value) in self.holes.iter().zip(values) {
            self.field.likelihood.scores_mut().set_term(row, predictor, placeholder + value);
        }
    }

    /// Redraws the missing codes, and leaves the caches stale.
    pub fn impute(&mut self, parameters: &[f64], latent: &mut [f64], rng: &mut Stream) {
        self.load(parameters);
        self.field.impute(&mut self.state, |_, _| 0.0, rng);
        latent[..self.missing()].copy_from_slice(&self.state.latent);
    }

    pub fn refresh(&mut self, parameters: &[f64]) {
        self.load(parameters);
        self.field.refresh_likelihood(&self.state);
    }

    fn load(&mut self, parameters: &[f64]) {
        for &k in &self.places.continuous {
            let factor = 2.0 * self.places.per_sd(k, parameters);
            for i in 0..self.field.variables() {
                self.factors[self.field.slot(i, self.predictors[k])] = factor;
            }
        }
        let values = self.sources.iter().zip(&self.factors).map(|(&k, own)| own * parameters[k]);
        self.state.parameters.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    }

    /// Adds the derivatives of the log likelihood to `gradient`, and returns it.
    pub fn log_likelihood(&mut self, parameters: &[f64], gradient: &mut [f64]) -> f64 {
        self.gradient.fill(0.0);
        let sum = self.field.log_likelihood(&mut self.gradient);
        for (slot, derivative) in self.gradient.iter().enumerate() {
            gradient[self.sources[slot]] += self.factors[slot] * derivative;
        }
        for &k in &self.places.continuous {
            for i in 0..self.field.variables() {
                let slot = self.field.slot(i, self.predictors[k]);
                let effect = self.factors[slot] * parameters[self.sources[slot]];
                gradient[self.places.own[k].start] -= effect * self.gradient[slot];
            }
        }
        sum
    }

    /// The field's numbers for a variable and one of its predictors, and the factor of their weight.
    #[inline]
    fn link(&self, end: usize, other: usize) -> (usize, f64) {
        let j = self.predictors[other];
        (j, self.factors[self.field.slot(self.predictors[end], j)])
    }

    /// The change in a variable's log conditional if it took its main effects from `trial`, and
    /// the weight of one `other` predictor went from one value to another.
    #[inline]
    pub fn try_change(
        &mut self,
        end: usize,
        trial: &[f64],
        other: Option<(usize, [f64; 2])>,
        detail: Detail,
    ) -> f64 {
        let change = other.map(|(other, [from, to])| {
            let (neighbour, factor) = self.link(end, other);
            NewWeight { neighbour, from: factor * from, to: factor * to }
        });
        let (Field { likelihood, main_effects, .. }, i) = (&mut self.field, self.predictors[end]);
        let main = &trial[main_effects.slots(i)];
        likelihood.try_change(i, |h| main_effects.potentials(i, main, h), change, detail)
    }

    #[inline]
    pub fn keep_trial(&mut self, end: usize, detail: Detail) {
        self.field.likelihood.keep_trial_in(self.predictors[end], detail);
    }

    /// Writes the derivatives by a variable's main effects, here or at its last trial, and returns
    /// that by the weight of an `other` predictor.
    #[inline]
    pub fn differentiate(
        &self,
        (end, other): (usize, Option<usize>),
        at_trial: bool,
        gradient: &mut [f64],
    ) -> f64 {
        let (Field { likelihood, main_effects, .. }, i) = (&self.field, self.predictors[end]);
        let conditional = if at_trial { likelihood.trial(i) } else { likelihood.current(i) };
        let own = &mut gradient[main_effects.slots(i)];
        own.fill(0.0);
        main_effects.add_gradient(i, conditional.potential_gradient(), own);
        other.map_or(0.0, |other| {
            let (j, factor) = self.link(end, other);
            factor * conditional.weight_gradient(likelihood.scores(), j)
        })
    }

    /// The information in one variable's conditional.
    pub fn information(&self, column: usize, parameters: &[f64]) -> Information {
        let (field, i) = (&self.field, self.predictors[column]);
        let mains = field.main_effects.slots(i);
        let row_of = |j: usize| mains.len() + j - usize::from(j > i);
        let mut rows: Vec<_> = mains.clone().enumerate().map(|(row, k)| (k, row, 1.0)).collect();
        for (other, &j) in self.predictors.iter().enumerate().filter(|own| own.0 != column) {
            let (k, factor) = (self.sources[field.slot(i, j)], self.factors[field.slot(i, j)]);
            rows.push((k, row_of(j), factor));
            if self.places.continuous.contains(&other) {
                rows.push((self.places.own[other].start, row_of(j), -factor * parameters[k]));
            }
        }
        Information::through(&rows, &field.likelihood.negative_hessian(i, &field.main_effects))
    }
}
