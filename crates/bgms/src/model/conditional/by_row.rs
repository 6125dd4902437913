//! The conditionals that one draw gives some rows, in the models that no one `Joint` describes.

use rand::RngExt;

use super::blocks::BlockConditionals;
use super::varying::VaryingConditionals;
use super::{ConditionalModel, Stratum, TermTable, VaryingRows};
use crate::data::Table;
use crate::error::Result;
use crate::kernel::{Cholesky, Matrix};
use crate::model::Parameter;
use crate::random::Stream;

#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "there is one for each chunk of rows")]
enum RowPart {
    Varying(VaryingConditionals),
    Blocks(BlockConditionals),
}

/// Some rows, with their conditionals at one draw.
#[derive(Clone)]
pub(crate) struct RowConditionals<'a> {
    terms: &'a TermTable,
    stratum: usize,
    part: RowPart,
    coefficients: Vec<f64>,
}

impl ConditionalModel {
    /// The conditionals of other `rows`, if this model [is by row](Self::is_by_row) and has one stratum.
    /// They have yet to be [set](RowConditionals::set).
    pub(crate) fn on_rows(&self, rows: VaryingRows) -> Option<RowConditionals<'_>> {
        let part = match &self.strata[0] {
            Stratum { varying: Some(part), .. } => RowPart::Varying(part.on_rows(rows)),
            Stratum { blocks, .. } => RowPart::Blocks(blocks.as_ref()?.on_rows(rows)),
        };
        Some(RowConditionals { terms: &self.terms, stratum: 0, part, coefficients: Vec::new() })
    }

    /// The fitted rows of each stratum of such a model, and their conditionals at the `values` of all slots
    /// with the unknown cells at `latent`.
    pub(crate) fn on_fitted_rows(
        &self,
        values: &[f64],
        latent: &[f64],
    ) -> Result<Vec<(&Table, RowConditionals<'_>)>> {
        let mut found = Vec::new();
        for (stratum, fitted) in self.strata.iter().enumerate() {
            let mut copy = fitted.clone();
            copy.fill_missing(latent)?;
            if let Some(part) =
                copy.varying.map(RowPart::Varying).or(copy.blocks.map(RowPart::Blocks))
            {
                let (terms, coefficients) = (&*self.terms, Vec::new());
                let mut rows = RowConditionals { terms, stratum, part, coefficients };
                rows.set(values);
                found.push((&*fitted.table, rows));
            }
        }
        Ok(found)
    }
}

impl RowConditionals<'_> {
    /// Takes the value of every slot from a `draw`.
    pub fn set(&mut self, draw: &[f64]) {
        let coefficient = |k| self.terms.combine(&self.terms.factors[self.stratum], k, draw);
        self.coefficients = (0..self.terms.index.count).map(coefficient).collect();
        if let RowPart::Varying(part) = &mut self.part {
            part.refresh(&self.coefficients);
        }
    }

    /// The coefficients that stand for a `parameter` of a single network: one, or a pair's block.
    pub fn coefficients(&self, parameter: Parameter) -> &[f64] {
        let index = &self.terms.index;
        let count = match parameter {
            Parameter::Weight { a, b } => index.scores[a] * index.scores[b],
            _ => 1,
        };
        &self.coefficients[index.of_parameter(parameter)..][..count]
    }

    /// The code or the standardised value of a node in a row.
    pub fn value(&self, node: usize, row: usize) -> f64 {
        match &self.part {
            RowPart::Varying(part) => part.value(node, row),
            RowPart::Blocks(part) => part.value(node, row),
        }
    }

    /// By row, the centred score u and the rest score of a node that is not unordered.
    pub fn scores_and_rests(&self, node: usize) -> Vec<(f64, f64)> {
        match &self.part {
            RowPart::Varying(part) => part.scores_and_rests(node),
            RowPart::Blocks(part) => part.scores_and_rests(node, &self.coefficients),
        }
    }

    /// Quantity × row: the probability of each category, or a mean and a standard deviation.
    pub fn distribution(&self, node: usize) -> Matrix {
        match &self.part {
            RowPart::Varying(part) => part.distribution(node, &self.coefficients),
            RowPart::Blocks(part) => part.distribution(node, &self.coefficients),
        }
    }

    /// Redraws every unknown cell once. Distributions are stale until the next [`set`](Self::set).
    pub fn sweep(&mut self, rng: &mut Stream) {
        match &mut self.part {
            RowPart::Varying(part) => part.sweep(&self.coefficients, rng),
            RowPart::Blocks(part) => part.sweep(&self.coefficients, rng),
        }
    }

    /// Whether, in every row, all eigenvalues of the continuous scores' precision matrix exceed `least`.
    pub fn has_precision_above(&self, least: f64) -> bool {
        let (index, unmoderated) = (&*self.terms.index, Matrix::zeros(0, 1));
        let moderators = match &self.part {
            RowPart::Varying(part) => part.moderators(),
            RowPart::Blocks(_) => &unmoderated,
        };
        let (nodes, weight) = (&index.continuous, |i, j| self.coefficients[index.weight(i, j)]);
        (0..moderators.columns()).all(|row| {
            let precision = Matrix::from_fn(nodes.len(), nodes.len(), |a, b| {
                let (i, j) = (nodes[a], nodes[b]);
                let changes = 0..moderators.rows();
                let change: f64 =
                    changes.map(|t| weight(i, index.product(j, t)) * moderators[(t, row)]).sum();
                if a == b { 1.0 - least } else { -2.0 * (weight(i, j) + change) }
            });
            Cholesky::of(&precision, nodes.len()).is_ok()
        })
    }
}

/// For each `unknown` cell of a column, the row whose value it starts with: its own if it is censored,
/// and a random one that has a value if it is missing.
pub(super) fn first_sources<T>(
    unknown: &[(usize, Option<T>)],
    rows: usize,
    rng: &mut Stream,
) -> Vec<usize> {
    let mut is_missing = vec![false; rows];
    unknown.iter().for_each(|(row, range)| is_missing[*row] = range.is_none());
    let seen = Vec::from_iter((0..rows).filter(|&row| !is_missing[row]));
    let source = |&(row, _): &(usize, _)| {
        if is_missing[row] { seen[rng.random_range(..seen.len())] } else { row }
    };
    unknown.iter().map(source).collect()
}
