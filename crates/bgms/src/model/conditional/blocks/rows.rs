//! The rows of a network that has unordered nodes, and what is constant in its conditionals.

use std::ops::Range;
use std::sync::Arc;

use super::super::coefficients::CoefficientIndex;
use super::super::{TermTable, VaryingRows};
use super::{BlockConditionals, Scratch};
use crate::data::{LevelScores, ScoreRange, Table};
use crate::kernel::{Matrix, PANEL, Padded};
use crate::model::discrete::MainEffects;
use crate::prior::ReferenceScale;

/// The most rows of a tile.
pub(super) const TILE: usize = 4 * PANEL;

/// Some rows, padded with rows of no weight.
#[derive(Clone, Debug)]
pub(super) struct Tile {
    /// Node × row: codes or standardised values, with the unknown cells filled in.
    pub values: Matrix,
    /// Predictor × row: a 1, the covariates, and the scores of each node, not yet divided by any s.
    pub predictors: Matrix,
    /// The power of each row's conditionals.
    pub weights: Padded,
    /// By ordered node, the sum of those powers in each category.
    pub counts: Vec<Vec<f64>>,
}

impl Tile {
    /// Takes the counts from the values.
    pub fn count(&mut self, data: &BlockData) {
        for (node, (counts, response)) in self.counts.iter_mut().zip(&data.responses).enumerate() {
            let Response::Ordered { categories, .. } = *response else { continue };
            *counts = vec![0.0; categories];
            let cells = self.values.row(node).iter().zip(&*self.weights);
            cells.for_each(|(&code, weight)| counts[code as usize] += weight);
        }
    }
}

/// The type of a node. A discrete one has a `number` among those, and so many `categories`.
#[derive(Clone, Debug)]
pub(super) enum Response {
    Continuous,
    Ordered { number: usize, categories: usize, centre: f64 },
    Unordered { number: usize, scores: LevelScores },
}

impl Response {
    /// The number and the categories of a discrete node.
    pub fn discrete(&self) -> Option<(usize, usize)> {
        match *self {
            Self::Continuous => None,
            Self::Ordered { number, categories, .. } => Some((number, categories)),
            Self::Unordered { number, ref scores } => Some((number, scores.shares.len())),
        }
    }

    /// The number of linear predictors: for an unordered node, the log odds of each level but the first.
    pub fn outcomes(&self) -> usize {
        if let Self::Unordered { scores, .. } = self { scores.width() } else { 1 }
    }
}

/// How one predictor enters the rest scores of a node.
#[derive(Clone, Copy, Debug)]
pub(super) struct PredictorLink {
    pub predictor: usize,
    /// The coefficient in the node's first rest score, and the step to that in the next.
    pub first: usize,
    pub stride: usize,
    /// What multiplies each coefficient: a constant, and 1/s if this is the coefficient of an ln s.
    pub factor: f64,
    pub log_sd: Option<usize>,
}

#[derive(Debug)]
pub(super) struct BlockData {
    pub rows: usize,
    pub predictors: usize,
    pub responses: Vec<Response>,
    /// By node: the predictors that are its scores, and the links of its conditional.
    pub scores: Vec<Range<usize>>,
    pub links: Vec<Vec<PredictorLink>>,
    pub mains: MainEffects,
    pub pseudo_rows: f64,
    /// By node, the row of each cell that has to be drawn, with its range if it is censored.
    pub unknown: Vec<Vec<(usize, Option<ScoreRange>)>>,
}

impl BlockData {
    pub fn levels(&self, node: usize) -> Option<&LevelScores> {
        if let Response::Unordered { scores, .. } = &self.responses[node] {
            Some(scores)
        } else {
            None
        }
    }

    /// Gives a cell of a `tile` this `value`, and its scores.
    pub fn set(&self, tile: &mut Tile, (node, row): (usize, usize), value: f64) {
        let first = self.scores[node].start;
        tile.values[(node, row)] = value;
        match &self.responses[node] {
            Response::Continuous => tile.predictors[(first, row)] = value,
            Response::Ordered { centre, .. } => tile.predictors[(first, row)] = value - centre,
            Response::Unordered { scores, .. } => (scores.by_level[value as usize].iter())
                .zip(first..)
                .for_each(|(&score, predictor)| tile.predictors[(predictor, row)] = score),
        }
    }
}

/// The links of a `node`, given the predictors that are each node's `scores`.
fn links(index: &CoefficientIndex, node: usize, scores: &[Range<usize>]) -> Vec<PredictorLink> {
    let (nodes, log_sd) = (index.nodes(), index.log_sd(node));
    let own = |predictor, first| PredictorLink { predictor, first, stride: 1, factor: 1.0, log_sd };
    let mut links = Vec::from_iter(log_sd.map(|_| own(0, index.means[node])));
    links.extend((1..scores[0].start).map(|term| own(term, index.weight(node, nodes + term - 1))));
    for other in (0..nodes).filter(|&other| other != node) {
        let (first, [stride, step]) = index.block_of(node, other, other);
        links.extend(scores[other].clone().enumerate().map(|(k, predictor)| PredictorLink {
            predictor,
            first: first + k * step,
            stride,
            factor: 2.0,
            log_sd: index.log_sd(other),
        }));
    }
    links
}

impl BlockConditionals {
    /// The conditionals of `table`, raised to a `power`. Ordered scores are centred by the `scales`.
    /// Each discrete conditional gets `pseudo_rows` where all scores are zero.
    pub fn new(
        table: &Table,
        (terms, rare): (&TermTable, &[(usize, usize)]),
        (scales, pseudo_rows): (&[ReferenceScale], f64),
        power: f64,
    ) -> Self {
        let (index, levels) = (&terms.index, terms.levels_given(rare));
        let kinds = Vec::from_iter(table.columns().iter().map(|column| column.scale()));
        let response = |node: usize| {
            let number = index.discrete.partition_point(|&other| other < node);
            match (kinds[node], levels[node].clone()) {
                (None, _) => Response::Continuous,
                (_, Some(scores)) => Response::Unordered { number, scores },
                (Some(scale), None) => {
                    let (categories, centre) = (scale.categories, scales[node].centre);
                    Response::Ordered { number, categories, centre }
                }
            }
        };
        let scores = index.score_ranges(1 + table.terms().len());
        let predictors = scores[index.nodes() - 1].end;
        let data = BlockData {
            responses: (0..index.nodes()).map(response).collect(),
            links: (0..index.nodes()).map(|node| links(index, node, &scores)).collect(),
            mains: MainEffects::new(&Vec::from_iter(kinds.iter().copied().flatten())),
            rows: 0,
            unknown: Vec::new(),
            predictors,
            scores,
            pseudo_rows,
        };
        let weight = |row: usize| power * table.weight(row) / table.design_effect;
        Self::of(index, data, VaryingRows::of(table, scales, &[]), weight)
    }

    /// These conditionals on other `rows`, of equal weight.
    pub fn on_rows(&self, rows: VaryingRows) -> Self {
        let BlockData { predictors, responses, scores, links, mains, .. } = &*self.data;
        let data = BlockData {
            predictors: *predictors,
            responses: responses.clone(),
            scores: scores.clone(),
            links: links.clone(),
            mains: mains.clone(),
            pseudo_rows: 0.0,
            rows: 0,
            unknown: Vec::new(),
        };
        Self::of(&self.index, data, rows, |_| 1.0)
    }

    fn of(
        index: &Arc<CoefficientIndex>,
        data: BlockData,
        VaryingRows { values, terms, unknown, .. }: VaryingRows,
        weight: impl Fn(usize) -> f64,
    ) -> Self {
        let data = BlockData { rows: values.columns(), unknown, ..data };
        let tile = |first: usize| {
            let count = TILE.min(data.rows - first);
            let padded = count.next_multiple_of(PANEL);
            let mut tile = Tile {
                values: Matrix::zeros(index.nodes(), padded),
                predictors: Matrix::zeros(data.predictors, padded),
                weights: Padded::zeros(padded),
                counts: vec![Vec::new(); index.nodes()],
            };
            for (place, row) in (first..first + count).enumerate() {
                (tile.weights[place], tile.predictors[(0, place)]) = (weight(row), 1.0);
                (0..terms.rows()).for_each(|k| tile.predictors[(1 + k, place)] = terms[(k, row)]);
                (0..index.nodes()).for_each(|k| data.set(&mut tile, (k, place), values[(k, row)]));
            }
            tile.count(&data);
            tile
        };
        Self {
            tiles: (0..data.rows).step_by(TILE).map(tile).collect(),
            current: vec![None; index.nodes()],
            trials: Default::default(),
            is_active: vec![true; index.count],
            scratch: Scratch::default(),
            index: index.clone(),
            data: Arc::new(data),
        }
    }
}
