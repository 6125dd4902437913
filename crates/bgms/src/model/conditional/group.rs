//! The rows of one group, and their likelihood under that group's own parameters.

use std::ops::Range;
use std::sync::Arc;

use super::design::Term;
use super::discrete::Discrete;
use super::places::Places;
use super::regressions::Regressions;
use crate::data::{Column, Table, Units};
use crate::error::Result;
use crate::kernel::Matrix;
use crate::model::ThresholdPrior;
use crate::model::discrete::Detail;
use crate::prior::{ReferenceScale, Slab};
use crate::progress::Progress;
use crate::random::Stream;

/// A complete network, whose parameters the comparison sets. Its likelihood is the product of the
/// conditionals of all its variables, raised to a power.
#[derive(Clone, Debug)]
pub(super) struct Group {
    pub table: Arc<Table>,
    places: Arc<Places>,
    pub discrete: Option<Discrete>,
    pub continuous: Option<Regressions>,
    /// The places of its missing cells among the latent values of the comparison. The discrete
    /// columns come first.
    pub cells: Range<usize>,
    pub parameters: Vec<f64>,
    /// The parameters of the last trial, where it changed them.
    pub trial: Vec<f64>,
    /// Room for the derivatives of its log likelihood.
    pub gradient: Vec<f64>,
}

/// The negative Hessian of one conditional by some parameters, or its expectation.
pub(super) struct Information {
    pub parameters: Vec<usize>,
    pub matrix: Matrix,
}

impl Information {
    /// Each of `rows` is a parameter, the row of `inner` that it moves, and how fast.
    pub fn through(rows: &[(usize, usize, f64)], inner: &Matrix) -> Self {
        let entry = |a: usize, b: usize| rows[a].2 * rows[b].2 * inner[(rows[a].1, rows[b].1)];
        Self {
            parameters: rows.iter().map(|row| row.0).collect(),
            matrix: Matrix::from_fn(rows.len(), rows.len(), entry),
        }
    }
}

impl Group {
    /// Each continuous column is standardised within the group, so that its units do not matter.
    pub fn new(
        table: Table,
        (places, first_cell): (&Arc<Places>, usize),
        reference_scales: &[ReferenceScale],
        priors: (Slab, ThresholdPrior),
        power: f64,
        progress: &Progress,
    ) -> Result<Self> {
        let units = |(column, reference_scale): (&Column, &ReferenceScale)| match column.scale() {
            Some(_) => Ok(Units { centre: reference_scale.centre, scale: 1.0 }),
            None => Units::standard(column, table.weights()),
        };
        let units: Vec<Units> =
            table.columns().iter().zip(reference_scales).map(units).collect::<Result<_>>()?;
        let discrete = (!places.discrete.is_empty())
            .then(|| Discrete::new(&table, (places, &units), reference_scales, priors, power));
        let continuous = (!places.continuous.is_empty())
            .then(|| Regressions::new(&table, (places, &units), power, progress));
        let missing: usize = (0..units.len()).map(|k| table.unknown_cells(k).count()).sum();
        let zeros = vec![0.0; places.meanings.len()];
        Ok(Self {
            table: Arc::new(table),
            places: places.clone(),
            discrete,
            continuous: continuous.transpose()?,
            cells: first_cell..first_cell + missing,
            parameters: zeros.clone(),
            trial: zeros.clone(),
            gradient: zeros,
        })
    }

    /// Starts as a network without edges would, and writes its cells to `latent`.
    pub fn start(&mut self, latent: &mut [f64], rng: &mut Stream) -> Result<()> {
        let own = &mut latent[self.cells.clone()];
        self.parameters.fill(0.0);
        if let Some(discrete) = &mut self.discrete {
            discrete.start(&self.table, (&mut self.parameters, own), rng)?;
        }
        self.continuous.iter().for_each(|continuous| continuous.start(own, rng));
        self.fill_missing(latent)
    }

    /// Copies its cells from `latent` into the data.
    pub fn fill_missing(&mut self, latent: &[f64]) -> Result<()> {
        let own = &latent[self.cells.clone()];
        self.continuous.iter_mut().for_each(|continuous| continuous.fill_missing(own));
        self.discrete.iter_mut().try_for_each(|discrete| discrete.fill_missing(own))
    }

    /// Redraws its cells, and writes them to `latent`.
    pub fn impute(&mut self, latent: &mut [f64], rng: &mut Stream) {
        let own = &mut latent[self.cells.clone()];
        if own.is_empty() {
            return;
        }
        self.discrete.iter_mut().for_each(|discrete| discrete.impute(&self.parameters, own, rng));
        self.continuous.iter_mut().for_each(|continuous| continuous.impute(own, rng));
        self.discrete.iter_mut().for_each(|codes| codes.fill_continuous(&own[codes.missing()..]));
        self.refresh();
    }

    /// Rebuilds every cache from the parameters.
    pub fn refresh(&mut self) {
        self.discrete.iter_mut().for_each(|discrete| discrete.refresh(&self.parameters));
        self.continuous.iter_mut().for_each(|continuous| continuous.refresh(&self.parameters));
    }

    /// Writes the derivatives of the log likelihood to `gradient`, and returns it.
    pub fn log_likelihood(&mut self) -> f64 {
        let Self { discrete, continuous, parameters, gradient, .. } = self;
        gradient.fill(0.0);
        discrete.as_mut().map_or(0.0, |own| own.log_likelihood(parameters, gradient))
            + continuous.as_ref().map_or(0.0, |own| own.log_likelihood(parameters, gradient))
    }

    /// The change in the log likelihood if a term and its ends' main effects took their `trial`.
    #[inline]
    pub fn try_term(&mut self, term: &Term, detail: Detail) -> f64 {
        let first = term.in_network.start;
        let (from, to) = (self.parameters[first], self.trial[first]);
        let try_end = |(end, other): (usize, Option<usize>)| match (
            &mut self.discrete,
            &self.continuous,
            other,
        ) {
            (Some(discrete), ..) if self.places.is_discrete(end) => {
                discrete.try_change(end, &self.trial, other.zip(Some([from, to])), detail)
            }
            (_, Some(continuous), Some(other)) => continuous.after_step(end, other, to - from).0,
            _ => f64::NAN,
        };
        term.ends().map(try_end).sum()
    }

    /// Takes the trial that [`try_term`](Self::try_term) made.
    pub fn keep_term(&mut self, term: &Term, detail: Detail) {
        let first = term.in_network.start;
        let step = self.trial[first] - self.parameters[first];
        for (end, other) in term.ends() {
            if let Some(discrete) = self.discrete.as_mut().filter(|_| self.places.is_discrete(end))
            {
                discrete.keep_trial(end, detail);
                let main = self.places.own[end].clone();
                self.parameters[main.clone()].copy_from_slice(&self.trial[main]);
            } else if let Some((continuous, other)) = self.continuous.as_mut().zip(other) {
                continuous.keep_step(end, other, step);
            }
        }
        self.parameters[first] = self.trial[first];
    }

    /// Writes the derivatives by a term and by its ends' main effects: here, or at the last trial.
    #[inline]
    pub fn differentiate(&mut self, term: &Term, at_trial: bool) {
        let first = term.in_network.start;
        let step = if at_trial { self.trial[first] - self.parameters[first] } else { 0.0 };
        let by_end = |(end, other)| match (&self.discrete, &self.continuous, other) {
            (Some(discrete), ..) if self.places.is_discrete(end) => {
                discrete.differentiate((end, other), at_trial, &mut self.gradient)
            }
            (_, Some(continuous), Some(other)) => continuous.after_step(end, other, step).1,
            _ => f64::NAN,
        };
        let by_weight = term.ends().map(by_end).sum();
        if term.partner.or(term.covariate).is_some() {
            self.gradient[first] = by_weight;
        }
    }

    /// The information in one variable's conditional.
    pub fn information(&self, column: usize) -> Option<Information> {
        match self.places.is_discrete(column) {
            true => Some(self.discrete.as_ref()?.information(column, &self.parameters)),
            false => Some(self.continuous.as_ref()?.information(column)),
        }
    }

    /// Roughly the multiply-adds of one gradient.
    pub fn gradient_cost(&self) -> f64 {
        self.discrete.as_ref().map_or(0.0, |own| own.field.likelihood.gradient_cost())
            + self.continuous.as_ref().map_or(0.0, Regressions::gradient_cost)
    }
}
