//! The conditionals of one stratum's discrete nodes.

use std::sync::Arc;

use super::coefficients::CoefficientIndex;
use super::stratum::Information;
use crate::data::{Table, Units};
use crate::error::Result;
use crate::model::discrete::{Detail, Field, NewWeight};
use crate::model::{Layout, State, ThresholdPrior};
use crate::pairs::{pair_count, pairs};
use crate::prior::{ReferenceScale, Slab};
use crate::random::Stream;

/// A field to which each continuous node is one more covariate, with the effect 2ω/s. The terms
/// have the priors, so the field has none but its pseudo-rows.
#[derive(Clone, Debug)]
pub(super) struct DiscreteConditionals {
    pub field: Field,
    index: Arc<CoefficientIndex>,
    state: State,
    gradient: Vec<f64>,
    /// For each slot of the field, the coefficient that it holds, and what multiplies that.
    sources: Vec<usize>,
    factors: Vec<f64>,
    /// The field's number for each predictor.
    predictors: Vec<usize>,
    /// The row, the predictor and the placeholder of each unknown continuous cell.
    holes: Vec<(usize, usize, f64)>,
}

impl DiscreteConditionals {
    /// The continuous columns of `table` are taken in these `units`.
    pub fn new(
        table: &Table,
        index: &Arc<CoefficientIndex>,
        units: &[Units],
        (scales, pseudo_rows): (&[ReferenceScale], f64),
        power: f64,
    ) -> Self {
        let (columns, covariates) = (table.columns(), table.terms().len());
        let as_covariate = |&k: &usize| {
            let mut values = Vec::from_iter(columns[k].values.iter().map(|&y| units[k].apply(y)));
            table.unknown_cells(k).for_each(|(row, _)| values[row] = f64::NAN);
            values
        };
        let extended = table.clone().with_more_terms(index.continuous.iter().map(as_covariate));
        let priors = (Slab::flat(), ThresholdPrior { pseudo_rows, ..ThresholdPrior::FLAT });
        let field = Field::new(&extended, scales, priors, power, 0);

        let (p, nodes) = (index.discrete.len(), index.nodes());
        let mut predictors = vec![0; nodes];
        let numbers = (0..p).chain(p + covariates..);
        (index.discrete.iter().chain(&index.continuous).zip(numbers))
            .for_each(|(&column, number)| predictors[column] = number);
        predictors.extend(p..p + covariates);

        let mut sources: Vec<usize> = (0..field.main_effects.count()).collect();
        for &i in &index.discrete {
            let others = (nodes..nodes + covariates).chain(index.continuous.iter().copied());
            sources.extend(others.map(|k| index.weight(i, k)));
        }
        sources.extend(pairs(nodes).map(|(a, b)| index.weight(a, b)));

        let layout = Layout::with_edges(field.fixed_slots(), pair_count(nodes));
        let mut state = State::zeros(&layout, field.missing.len());
        state.graph.fill(true);
        let holes_of = |&k: &usize| {
            let predictor = predictors[k];
            table.unknown_cells(k).map(move |(row, range)| {
                (row, predictor, range.map_or(0.0, |_| units[k].apply(columns[k].values[row])))
            })
        };
        Self {
            holes: index.continuous.iter().flat_map(holes_of).collect(),
            gradient: vec![0.0; sources.len()],
            factors: vec![1.0; sources.len()],
            index: index.clone(),
            field,
            state,
            sources,
            predictors,
        }
    }

    /// The number of missing discrete cells, which come first among a stratum's latent values.
    pub fn missing(&self) -> usize {
        self.state.latent.len()
    }

    /// Writes the main effects of a network without edges, and a first value for each missing code.
    pub fn start(
        &mut self,
        table: &Table,
        (coefficients, latent): (&mut [f64], &mut [f64]),
        rng: &mut Stream,
    ) -> Result<()> {
        self.field.start(table, &mut self.state, rng)?;
        let mains = self.field.main_effects.count();
        coefficients[..mains].copy_from_slice(&self.state.parameters[..mains]);
        latent[..self.missing()].copy_from_slice(&self.state.latent);
        Ok(())
    }

    /// Copies a stratum's `latent` values into the data.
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
    pub fn impute(&mut self, coefficients: &[f64], latent: &mut [f64], rng: &mut Stream) {
        self.load(coefficients);
        self.field.impute(&mut self.state, |_, _| 0.0, rng);
        latent[..self.missing()].copy_from_slice(&self.state.latent);
    }

    pub fn refresh(&mut self, coefficients: &[f64]) {
        self.load(coefficients);
        self.field.refresh_likelihood(&self.state);
    }

    fn load(&mut self, coefficients: &[f64]) {
        for &k in &self.index.continuous {
            let factor = 2.0 * self.index.per_sd(k, coefficients);
            for i in 0..self.field.variables() {
                self.factors[self.field.slot(i, self.predictors[k])] = factor;
            }
        }
        let values = self.sources.iter().zip(&self.factors).map(|(&k, x)| x * coefficients[k]);
        self.state.parameters.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    }

    /// The log likelihood. Adds its derivatives to `gradient`.
    pub fn log_likelihood(&mut self, coefficients: &[f64], gradient: &mut [f64]) -> f64 {
        self.gradient.fill(0.0);
        self.field.likelihood.differentiate(Detail::Gradient);
        let sum = self.field.log_likelihood(&mut self.gradient);
        for (slot, derivative) in self.gradient.iter().enumerate() {
            gradient[self.sources[slot]] += self.factors[slot] * derivative;
        }
        for &k in &self.index.continuous {
            for i in 0..self.field.variables() {
                let slot = self.field.slot(i, self.predictors[k]);
                let effect = self.factors[slot] * coefficients[self.sources[slot]];
                gradient[self.index.of_node[k].start] -= effect * self.gradient[slot];
            }
        }
        sum
    }

    /// The field's number for a predictor of `node`, and the factor of its weight.
    #[inline]
    fn link(&self, node: usize, predictor: usize) -> (usize, f64) {
        let j = self.predictors[predictor];
        (j, self.factors[self.field.slot(self.predictors[node], j)])
    }

    /// The change in a node's log conditional if it took its main effects from `trial`, and
    /// the weight of one predictor went from one value to another.
    #[inline]
    pub fn try_change(
        &mut self,
        node: usize,
        trial: &[f64],
        weight: Option<(usize, [f64; 2])>,
        detail: Detail,
    ) -> f64 {
        let change = weight.map(|(predictor, [from, to])| {
            let (neighbour, factor) = self.link(node, predictor);
            NewWeight { neighbour, from: factor * from, to: factor * to }
        });
        let (Field { likelihood, main_effects, .. }, i) = (&mut self.field, self.predictors[node]);
        let main = &trial[main_effects.slots(i)];
        likelihood.try_change(i, |h| main_effects.potentials(i, main, h), change, detail)
    }

    #[inline]
    pub fn keep_trial(&mut self, node: usize, detail: Detail) {
        self.field.likelihood.keep_trial_in(self.predictors[node], detail);
    }

    /// Writes the guiding derivatives by a node's main effects, here or at its last trial, and returns
    /// the derivative by the weight of `predictor`.
    #[inline]
    pub fn differentiate(
        &mut self,
        (node, predictor): (usize, Option<usize>),
        at_trial: bool,
        gradient: &mut [f64],
    ) -> f64 {
        if !at_trial {
            self.field.likelihood.guide(self.predictors[node]);
        }
        let (Field { likelihood, main_effects, .. }, i) = (&self.field, self.predictors[node]);
        let conditional = if at_trial { likelihood.trial(i) } else { likelihood.current(i) };
        let by_main = &mut gradient[main_effects.slots(i)];
        by_main.fill(0.0);
        main_effects.add_gradient(i, conditional.potential_gradient(), by_main);
        predictor.map_or(0.0, |predictor| {
            let (j, factor) = self.link(node, predictor);
            factor * conditional.weight_gradient(likelihood.scores(), j)
        })
    }

    /// The information in one node's conditional. Its guiding derivatives are expanded here.
    pub fn information(&mut self, node: usize, coefficients: &[f64]) -> Information {
        let (field, i) = (&mut self.field, self.predictors[node]);
        let mains = field.main_effects.slots(i);
        let row_of = |j: usize| mains.len() + j - usize::from(j > i);
        let mut rows: Vec<_> = mains.clone().enumerate().map(|(row, k)| (k, row, 1.0)).collect();
        for (predictor, &j) in self.predictors.iter().enumerate().filter(|&(k, _)| k != node) {
            let (k, factor) = (self.sources[field.slot(i, j)], self.factors[field.slot(i, j)]);
            rows.push((k, row_of(j), factor));
            let log_sd = (predictor < self.index.nodes()).then(|| self.index.log_sd(predictor));
            rows.extend(log_sd.flatten().map(|s| (s, row_of(j), -factor * coefficients[k])));
        }
        Information::through(&rows, &field.likelihood.expand(i, &field.main_effects))
    }
}
