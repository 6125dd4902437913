//! The constants of conditionals that vary by row.

use std::ops::Range;

use super::super::TermTable;
use super::super::coefficients::CoefficientIndex;
use super::super::terms::Effect;
use super::VaryingConditionals;
use crate::data::{LevelScores, Scale, ScoreRange, Table};
use crate::kernel::{Matrix, Padded, add_scaled, dot};
use crate::model::discrete::MainEffects;
use crate::prior::ReferenceScale;

/// The highest degree of a shape. Up to five categories, every threshold can then change freely.
const MOST_DEGREE: usize = 4;

/// The number of shapes of a discrete node. Its main effects limit their degree. An unordered node has
/// none, as the covariates' effects on its contrasts change all its levels freely.
pub(in crate::model::conditional) fn shape_count(scale: Scale) -> usize {
    match scale {
        Scale { is_unordered: true, .. } => 0,
        Scale { baseline: Some(_), .. } => 1,
        Scale { categories, .. } => (categories - 1).min(MOST_DEGREE) - 1,
    }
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
    /// Its scores, if it is unordered.
    pub levels: Option<LevelScores>,
}

/// The rows of the matrix of predictors: the scores of all nodes, the covariates, and then each score
/// times each moderator column.
#[derive(Clone, Debug)]
pub(super) struct PredictorRows {
    /// By node.
    pub scores: Vec<Range<usize>>,
    pub terms: Range<usize>,
    columns: usize,
    /// By score, each predictor in its rest score with its coefficient. The covariates of a continuous
    /// node are not among them, as they act on its mean. All scores of a node have the same predictors.
    pub weights: Vec<Vec<(usize, usize)>>,
}

impl PredictorRows {
    fn new(index: &CoefficientIndex, terms: usize) -> Self {
        let (scores, nodes) = (index.score_ranges(0), index.nodes());
        let (terms, columns) =
            (scores[nodes - 1].end..scores[nodes - 1].end + terms, index.moderator_columns);
        let mut all = Self { scores, terms, columns, weights: Vec::new() };
        let scores = (0..nodes).flat_map(|node| (0..index.scores[node]).map(move |k| (node, k)));
        all.weights = scores.map(|(node, k)| all.weights_of(index, node, k)).collect();
        all
    }

    /// Those of the k-th score of a `node`.
    fn weights_of(&self, index: &CoefficientIndex, node: usize, k: usize) -> Vec<(usize, usize)> {
        let mut weights = Vec::new();
        for other in (0..index.nodes()).filter(|&other| other != node) {
            for (l, score) in self.scores[other].clone().enumerate() {
                let coefficient = |predictor: usize| {
                    let (first, steps) = index.block_of(node, other, predictor);
                    first + k * steps[0] + l * steps[1]
                };
                let change = |t| (self.product(score, t), coefficient(index.product(other, t)));
                weights.push((score, coefficient(other)));
                weights.extend((0..self.columns).map(change));
            }
        }
        let terms = self.terms.clone().zip(index.nodes()..).filter(|_| index.is_discrete(node));
        weights.extend(terms.map(|(row, predictor)| (row, index.weight(node, predictor) + k)));
        weights.sort_unstable();
        weights
    }

    /// The predictors that an `effect` has in the `scores` of one node, and predictor × score, its coefficients.
    pub fn weights_in(&self, effect: &Effect, scores: Range<usize>) -> (Vec<usize>, Vec<usize>) {
        let (by_score, mut found) = (&self.weights[scores], (Vec::new(), Vec::new()));
        for (place, &(predictor, k)) in by_score[0].iter().enumerate() {
            if effect.coefficients.contains(&k) {
                found.0.push(predictor);
                found.1.extend(by_score.iter().map(|all| all[place].1));
            }
        }
        found
    }

    /// The row of a `score` times a moderator `column`.
    #[inline]
    pub fn product(&self, score: usize, column: usize) -> usize {
        self.terms.end + score * self.columns + column
    }

    pub fn count(&self) -> usize {
        self.product(self.weights.len(), 0)
    }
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
    pub rows: PredictorRows,
}

impl VaryingData {
    fn new(
        index: &CoefficientIndex,
        VaryingRows { values, terms, moderators, unknown }: VaryingRows,
        weight: impl Fn(usize) -> f64,
        (discrete, mains, pseudo_rows): (Vec<Option<DiscreteNode>>, MainEffects, f64),
    ) -> Self {
        let [mut weights, mut ones] = [(); 2].map(|()| Padded::zeros(values.columns()));
        (0..values.columns()).for_each(|row| (weights[row], ones[row]) = (weight(row), 1.0));
        let rows = PredictorRows::new(index, terms.rows());
        Self {
            values,
            terms,
            moderators,
            unknown,
            weights,
            ones,
            discrete,
            mains,
            pseudo_rows,
            rows,
        }
    }

    /// The scores of a `node`, if it is unordered.
    pub fn levels(&self, node: usize) -> Option<&LevelScores> {
        self.discrete[node].as_ref()?.levels.as_ref()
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
        (terms, rare): (&TermTable, &[(usize, usize)]),
        moderators: &[Vec<f64>],
        (scales, pseudo_rows): (&[ReferenceScale], f64),
        power: f64,
    ) -> Self {
        let (index, levels) = (&terms.index, terms.levels_given(rare));
        let kinds = Vec::from_iter(table.columns().iter().map(|column| column.scale()));
        let node = |(k, kind): (usize, &Option<Scale>)| {
            kind.map(|scale| DiscreteNode {
                number: index.discrete.partition_point(|&other| other < k),
                categories: scale.categories,
                centre: scales[k].centre,
                shapes: shapes(scale),
                levels: levels[k].clone(),
            })
        };
        let discrete = kinds.iter().enumerate().map(node).collect();
        let mains = MainEffects::new(&Vec::from_iter(kinds.iter().copied().flatten()));
        let weight = |row: usize| power * table.weight(row) / table.design_effect;
        let rows = VaryingRows::of(table, scales, moderators);
        Self::of(index, VaryingData::new(index, rows, weight, (discrete, mains, pseudo_rows)))
    }

    /// These conditionals on other `rows`, of equal weight.
    pub fn on_rows(&self, rows: VaryingRows) -> Self {
        let nodes = (self.data.discrete.clone(), self.data.mains.clone(), 0.0);
        Self::of(&self.index, VaryingData::new(&self.index, rows, |_| 1.0, nodes))
    }
}
