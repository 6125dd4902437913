//! The constants of conditionals that vary by row.

use std::sync::Arc;

use super::super::coefficients::CoefficientIndex;
use super::VaryingConditionals;
use crate::data::{Scale, ScoreRange, Table};
use crate::kernel::{Matrix, Padded, add_scaled, dot};
use crate::model::discrete::MainEffects;
use crate::prior::ReferenceScale;

/// The highest degree of a shape. Up to five categories, every threshold can then change freely.
const MOST_DEGREE: usize = 4;

/// The number of shapes of a discrete node. Its main effects limit their degree.
pub(in crate::model::conditional) fn shape_count(scale: Scale) -> usize {
    if scale.baseline.is_some() { 1 } else { (scale.categories - 1).min(MOST_DEGREE) - 1 }
}

/// The polynomials in the code, from degree 2, that are orthogonal and have a mean square of 1.
fn shapes(scale: Scale) -> Vec<Vec<f64>> {
    let count = scale.categories as f64;
    let mut all = vec![vec![1.0; scale.categories]];
    for degree in 1..shape_count(scale) + 2 {
        let mut next =
            Vec::from_iter(all[degree - 1].iter().zip(0u8..).map(|(y, c)| y * f64::from(c)));
        for earlier in &all {
            let overlap = dot(earlier, &next) / count;
            add_scaled(&mut next, -overlap, earlier);
        }
        let size = (dot(&next, &next) / count).sqrt();
        all.push(next.iter().map(|y| y / size).collect());
    }
    all.split_off(2)
}

/// Some rows, as variable × row.
pub(crate) struct VaryingRows {
    /// Codes, or standardised values. An unknown cell holds any legal one.
    pub values: Matrix,
    /// The terms of the covariates, and the moderator columns.
    pub terms: Matrix,
    pub moderators: Matrix,
    /// By node, the row of each cell that has to be drawn, with its range if it is censored.
    pub unknown: Vec<Vec<(usize, Option<ScoreRange>)>>,
}

impl VaryingRows {
    /// The rows of `table`, whose continuous columns are standardised by their `scales`.
    pub fn of(table: &Table, scales: &[ReferenceScale], moderators: &[Vec<f64>]) -> Self {
        let (columns, rows) = (table.columns(), table.rows());
        let units = |k: usize| scales[k].units(&columns[k]);
        let value = |k: usize, row: usize| match columns[k].values[row] {
            missing if missing.is_nan() => 0.0,
            observed => units(k).apply(observed),
        };
        let unknown = |k: usize| {
            let in_units = |range: ScoreRange| range.mapped(|score| units(k).apply(score));
            table.unknown_cells(k).map(|(row, range)| (row, range.map(in_units))).collect()
        };
        let matrix = |all: &[Vec<f64>]| Matrix::from_fn(all.len(), rows, |k, row| all[k][row]);
        Self {
            values: Matrix::from_fn(columns.len(), rows, value),
            terms: matrix(table.terms()),
            moderators: matrix(moderators),
            unknown: (0..columns.len()).map(unknown).collect(),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct DiscreteNode {
    /// Its place among the discrete nodes.
    pub number: usize,
    pub categories: usize,
    /// Its mean code.
    pub centre: f64,
    /// The value of each shape at each code.
    pub shapes: Vec<Vec<f64>>,
}

#[derive(Debug)]
pub(super) struct VaryingData {
    pub values: Matrix,
    pub terms: Matrix,
    pub moderators: Matrix,
    pub unknown: Vec<Vec<(usize, Option<ScoreRange>)>>,
    /// The power of each row's conditionals, and a 1 for each row. Both are zero in the padding.
    pub weights: Padded,
    pub ones: Padded,
    /// By node; `None` for a continuous one.
    pub discrete: Vec<Option<DiscreteNode>>,
    pub mains: MainEffects,
    pub pseudo_rows: f64,
}

impl VaryingData {
    fn new(
        VaryingRows { values, terms, moderators, unknown }: VaryingRows,
        weight: impl Fn(usize) -> f64,
        (discrete, mains, pseudo_rows): (Vec<Option<DiscreteNode>>, MainEffects, f64),
    ) -> Self {
        let [mut weights, mut ones] = [(); 2].map(|()| Padded::zeros(values.columns()));
        (0..values.columns()).for_each(|row| (weights[row], ones[row]) = (weight(row), 1.0));
        Self { values, terms, moderators, unknown, weights, ones, discrete, mains, pseudo_rows }
    }

    /// The potentials h that `coefficients` give a node; none if it is continuous.
    pub fn potentials(&self, node: usize, coefficients: &[f64]) -> Vec<f64> {
        let Some(DiscreteNode { number, categories, .. }) = self.discrete[node] else {
            return Vec::new();
        };
        let mut potentials = vec![0.0; categories];
        self.mains.potentials(number, &coefficients[self.mains.slots(number)], &mut potentials);
        potentials
    }
}

impl VaryingConditionals {
    /// The conditionals of `table`, raised to a `power`. Each discrete one gets `pseudo_rows` at the
    /// centres of the `scales`.
    pub fn new(
        table: &Table,
        index: &Arc<CoefficientIndex>,
        moderators: &[Vec<f64>],
        (scales, pseudo_rows): (&[ReferenceScale], f64),
        power: f64,
    ) -> Self {
        let kinds = Vec::from_iter(table.columns().iter().map(|column| column.scale()));
        let node = |(k, kind): (usize, &Option<Scale>)| {
            kind.map(|scale| DiscreteNode {
                number: index.discrete.partition_point(|&other| other < k),
                categories: scale.categories,
                centre: scales[k].centre,
                shapes: shapes(scale),
            })
        };
        let discrete = kinds.iter().enumerate().map(node).collect();
        let mains = MainEffects::new(&Vec::from_iter(kinds.iter().copied().flatten()));
        let weight = |row: usize| power * table.weight(row) / table.design_effect;
        let rows = VaryingRows::of(table, scales, moderators);
        Self::of(index, VaryingData::new(rows, weight, (discrete, mains, pseudo_rows)))
    }

    /// These conditionals on other `rows`, of equal weight.
    pub(super) fn on_rows(&self, rows: VaryingRows) -> Self {
        let nodes = (self.data.discrete.clone(), self.data.mains.clone(), 0.0);
        Self::of(&self.index, VaryingData::new(rows, |_| 1.0, nodes))
    }
}
