//! The rows of one stratum, and their likelihood as a function of that stratum's coefficients.

use std::ops::Range;
use std::sync::Arc;

use super::blocks::BlockConditionals;
use super::coefficients::CoefficientIndex;
use super::continuous::ContinuousConditionals;
use super::discrete::DiscreteConditionals;
use super::terms::Effect;
use super::varying::VaryingConditionals;
use super::{Entries, TermTable};
use crate::data::{Column, Table, Units};
use crate::error::Result;
use crate::kernel::Matrix;
use crate::model::discrete::Detail;
use crate::prior::ReferenceScale;
use crate::progress::Progress;
use crate::random::Stream;

/// The product of the conditionals of all nodes over some rows, raised to a power.
#[derive(Clone, Debug)]
pub(crate) struct Stratum {
    pub(super) table: Arc<Table>,
    index: Arc<CoefficientIndex>,
    pub(super) discrete: Option<DiscreteConditionals>,
    pub(super) continuous: Option<ContinuousConditionals>,
    /// All conditionals, in place of those two, if the weights differ from row to row.
    pub(super) varying: Option<VaryingConditionals>,
    /// All conditionals, in place of the others, if a node is unordered and no weight varies.
    pub(super) blocks: Option<BlockConditionals>,
    /// The places of its unknown cells among the model's latent values.
    pub(super) cells: Range<usize>,
    /// The power of its conditionals.
    pub(super) power: f64,
    pub(super) coefficients: Vec<f64>,
    /// The coefficients of the last trial, where it changed them.
    pub(super) trial: Vec<f64>,
    /// Room for the derivatives of its log likelihood.
    pub(super) gradient: Vec<f64>,
}

/// The negative Hessian of one conditional by some coefficients, or its expectation.
pub(super) struct Information {
    pub coefficients: Vec<usize>,
    pub matrix: Matrix,
}

impl Information {
    /// The chain rule. Each of `rows` is a coefficient, the row of `inner` that it moves, and how fast.
    pub fn through(rows: &[(usize, usize, f64)], inner: &Matrix) -> Self {
        let entry = |a: usize, b: usize| rows[a].2 * rows[b].2 * inner[(rows[a].1, rows[b].1)];
        let matrix = Matrix::from_fn(rows.len(), rows.len(), entry);
        Self { coefficients: rows.iter().map(|row| row.0).collect(), matrix }
    }
}

impl Stratum {
    /// Continuous columns are standardised within the stratum, so that their units do not matter.
    /// The conditional of each discrete node gets `pseudo_rows` at the centres of the `scales`.
    pub fn new(
        table: Table,
        TermTable { index, .. }: &TermTable,
        (scales, pseudo_rows): (&[ReferenceScale], f64),
        power: f64,
        progress: &Progress,
    ) -> Result<Self> {
        let units = |(column, scale): (&Column, &ReferenceScale)| match column.scale() {
            Some(_) => Ok(Units { centre: scale.centre, scale: 1.0 }),
            None => Units::standard(column, table.weights()),
        };
        let units: Vec<_> = table.columns().iter().zip(scales).map(units).collect::<Result<_>>()?;
        let discrete = (!index.discrete.is_empty()).then(|| {
            DiscreteConditionals::new(&table, index, &units, (scales, pseudo_rows), power)
        });
        let continuous = (!index.continuous.is_empty())
            .then(|| ContinuousConditionals::new(&table, index, &units, power, progress));
        Ok(Self {
            discrete,
            continuous: continuous.transpose()?,
            ..Self::empty(table, index, power)
        })
    }

    /// The stratum of a [varying](TermTable::varying) table, with the value of each moderator column
    /// in every row. Continuous columns are standardised by their `scales`.
    pub fn varying(
        table: Table,
        terms: (&TermTable, &[(usize, usize)]),
        moderators: &[Vec<f64>],
        (scales, pseudo_rows): (&[ReferenceScale], f64),
        power: f64,
    ) -> Self {
        let part =
            VaryingConditionals::new(&table, terms, moderators, (scales, pseudo_rows), power);
        Self { varying: Some(part), ..Self::empty(table, &terms.0.index, power) }
    }

    /// The stratum of a table that has [levels](TermTable::with_levels). Continuous columns are
    /// standardised by their `scales`. The `terms` come with the levels that are rare in these rows.
    pub fn of_blocks(
        table: Table,
        terms: (&TermTable, &[(usize, usize)]),
        (scales, pseudo_rows): (&[ReferenceScale], f64),
        power: f64,
    ) -> Self {
        let part = BlockConditionals::new(&table, terms, (scales, pseudo_rows), power);
        Self { blocks: Some(part), ..Self::empty(table, &terms.0.index, power) }
    }

    /// A stratum that has no conditionals yet.
    fn empty(table: Table, index: &Arc<CoefficientIndex>, power: f64) -> Self {
        let cells = 0..(0..index.nodes()).map(|k| table.unknown_cells(k).count()).sum();
        let (table, index) = (Arc::new(table), index.clone());
        let [coefficients, trial, gradient] = [(); 3].map(|()| vec![0.0; index.count]);
        let (discrete, continuous, varying, blocks) = (None, None, None, None);
        Self {
            table,
            index,
            discrete,
            continuous,
            varying,
            blocks,
            cells,
            power,
            coefficients,
            trial,
            gradient,
        }
    }

    /// Starts as a network without edges would, and writes its cells to `latent`.
    pub(super) fn start(&mut self, latent: &mut [f64], rng: &mut Stream) -> Result<()> {
        let cells = &mut latent[self.cells.clone()];
        self.coefficients.fill(0.0);
        if let Some(part) = &mut self.varying {
            return part.start(&mut self.coefficients, cells, rng);
        }
        if let Some(part) = &mut self.blocks {
            return part.start(&mut self.coefficients, cells, rng);
        }
        if let Some(discrete) = &mut self.discrete {
            discrete.start(&self.table, (&mut self.coefficients, cells), rng)?;
        }
        self.continuous.iter().for_each(|part| part.start(cells, rng));
        self.fill_missing(latent)
    }

    /// Copies its cells from `latent` into the data.
    pub(super) fn fill_missing(&mut self, latent: &[f64]) -> Result<()> {
        let cells = &latent[self.cells.clone()];
        self.varying.iter_mut().try_for_each(|part| part.fill_missing(cells))?;
        self.blocks.iter_mut().try_for_each(|part| part.fill_missing(cells))?;
        self.continuous.iter_mut().for_each(|part| part.fill_missing(cells));
        self.discrete.iter_mut().try_for_each(|part| part.fill_missing(cells))
    }

    /// Redraws its cells, and writes them to `latent`.
    pub(super) fn impute(&mut self, latent: &mut [f64], rng: &mut Stream) {
        let cells = &mut latent[self.cells.clone()];
        if cells.is_empty() {
            return;
        }
        self.varying.iter_mut().for_each(|part| part.impute(&self.coefficients, cells, rng));
        self.blocks.iter_mut().for_each(|part| part.impute(&self.coefficients, cells, rng));
        self.discrete.iter_mut().for_each(|part| part.impute(&self.coefficients, cells, rng));
        self.continuous.iter_mut().for_each(|part| part.impute(cells, rng));
        self.discrete.iter_mut().for_each(|part| part.fill_continuous(&cells[part.missing()..]));
        self.refresh();
    }

    /// Rebuilds every cache from the coefficients.
    pub(super) fn refresh(&mut self) {
        self.varying.iter_mut().for_each(|part| part.refresh(&self.coefficients));
        self.blocks.iter_mut().for_each(BlockConditionals::refresh);
        self.discrete.iter_mut().for_each(|part| part.refresh(&self.coefficients));
        self.continuous.iter_mut().for_each(|part| part.refresh(&self.coefficients));
    }

    /// The log likelihood. Writes its derivatives to `gradient`.
    pub fn log_likelihood(&mut self) -> f64 {
        let Self { discrete, continuous, varying, blocks, coefficients, gradient, .. } = self;
        gradient.fill(0.0);
        if let Some(part) = varying {
            return part.log_likelihood(coefficients, gradient);
        }
        if let Some(part) = blocks {
            return part.log_likelihood(coefficients, gradient);
        }
        discrete.as_mut().map_or(0.0, |part| part.log_likelihood(coefficients, gradient))
            + continuous.as_ref().map_or(0.0, |part| part.log_likelihood(coefficients, gradient))
    }

    /// The log likelihood without its derivatives.
    pub(super) fn log_likelihood_alone(&mut self) -> f64 {
        let Self { discrete, continuous, varying, blocks, coefficients, gradient, .. } = self;
        if let Some(part) = varying {
            return part.log_likelihood_alone(coefficients);
        }
        if let Some(part) = blocks {
            return part.log_likelihood_alone(coefficients);
        }
        discrete.as_mut().map_or(0.0, |part| part.field.log_density_alone())
            + continuous.as_ref().map_or(0.0, |part| part.log_likelihood(coefficients, gradient))
    }

    /// The change in the log likelihood if an effect and its followers took their `trial`.
    /// It is NaN for ln s, which has no move of this kind.
    #[inline]
    pub(super) fn try_effect(&mut self, effect: &Effect, detail: Detail) -> f64 {
        let Self { index, discrete, continuous, varying, blocks, coefficients, trial, .. } = self;
        if let Some(part) = varying {
            return part.try_effect(effect, (coefficients, trial), detail);
        }
        if let Some(part) = blocks {
            return part.try_effect(effect, (coefficients, trial), detail);
        }
        let (from, to) =
            (coefficients[effect.coefficients.start], trial[effect.coefficients.start]);
        let try_entry = |(node, predictor)| match (&mut *discrete, &*continuous, predictor) {
            (Some(part), ..) if index.is_discrete(node) => {
                part.try_change(node, trial, Option::zip(predictor, Some([from, to])), detail)
            }
            (_, Some(part), Some(predictor)) => part.after_step(node, predictor, to - from).0,
            _ => f64::NAN,
        };
        effect.entries.iter().map(try_entry).sum()
    }

    /// Takes the trial that [`try_effect`](Self::try_effect) made.
    pub(super) fn keep_effect(&mut self, effect: &Effect, detail: Detail) {
        if let Some(part) = &mut self.varying {
            return part.keep_effect(effect, &mut self.coefficients, &self.trial);
        }
        if let Some(part) = &mut self.blocks {
            return part.keep_effect(effect, &mut self.coefficients, &self.trial);
        }
        let first = effect.coefficients.start;
        let step = self.trial[first] - self.coefficients[first];
        for (node, predictor) in effect.entries.iter() {
            if let Some(part) = self.discrete.as_mut().filter(|_| self.index.is_discrete(node)) {
                part.keep_trial(node, detail);
                let mains = self.index.of_node[node].clone();
                self.coefficients[mains.clone()].copy_from_slice(&self.trial[mains]);
            } else if let Some((part, predictor)) = self.continuous.as_mut().zip(predictor) {
                part.keep_step(node, predictor, step);
            }
        }
        self.coefficients[first] = self.trial[first];
    }

    /// Writes the derivatives by an effect and its followers: here, or at the last trial.
    #[inline]
    pub(super) fn differentiate(&mut self, effect: &Effect, at_trial: bool) {
        if let Some(part) = &mut self.varying {
            return part.differentiate(effect, at_trial, &self.coefficients, &mut self.gradient);
        }
        if let Some(part) = &mut self.blocks {
            return part.differentiate(effect, at_trial, &self.coefficients, &mut self.gradient);
        }
        let first = effect.coefficients.start;
        let step = if at_trial { self.trial[first] - self.coefficients[first] } else { 0.0 };
        let by_entry = |(node, predictor)| match (&mut self.discrete, &self.continuous, predictor) {
            (Some(part), ..) if self.index.is_discrete(node) => {
                part.differentiate((node, predictor), at_trial, &mut self.gradient)
            }
            (_, Some(part), Some(predictor)) => part.after_step(node, predictor, step).1,
            _ => f64::NAN,
        };
        let by_weight = effect.entries.iter().map(by_entry).sum();
        if !matches!(effect.entries, Entries::Node(_)) {
            self.gradient[first] = by_weight;
        }
    }

    /// The information in one node's conditional.
    pub(super) fn information(&mut self, node: usize) -> Option<Information> {
        if let Some(part) = &self.varying {
            return Some(part.information(node, &self.coefficients));
        }
        if let Some(part) = &self.blocks {
            return Some(part.information(node, &self.coefficients));
        }
        match self.index.is_discrete(node) {
            true => Some(self.discrete.as_mut()?.information(node, &self.coefficients)),
            false => Some(self.continuous.as_ref()?.information(node)),
        }
    }

    /// Roughly the multiply-adds of one gradient.
    pub(super) fn gradient_cost(&self) -> f64 {
        self.discrete.as_ref().map_or(0.0, |part| part.field.likelihood.gradient_cost())
            + self.continuous.as_ref().map_or(0.0, ContinuousConditionals::gradient_cost)
            + self.varying.as_ref().map_or(0.0, VaryingConditionals::gradient_cost)
            + self.blocks.as_ref().map_or(0.0, BlockConditionals::gradient_cost)
    }
}
