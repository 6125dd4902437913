//! The numbers of the coefficients in one stratum's conditionals.

use std::ops::Range;

use super::Entries;
use super::varying::shape_count;
use crate::data::{Column, Table};
use crate::model::Parameter;
use crate::model::discrete::MainEffects;

/// The main effects of the discrete nodes come first, then ln s of each continuous node, and then
/// the weights of predictors. A weight is per s of each continuous node that it joins.
#[derive(Debug)]
pub(super) struct CoefficientIndex {
    pub discrete: Vec<usize>,
    pub continuous: Vec<usize>,
    unordered: Vec<usize>,
    /// By node: its main effects, or its ln s.
    pub of_node: Vec<Range<usize>>,
    /// By node, the number of its scores. The weights of an unordered one come in blocks.
    pub scores: Vec<usize>,
    /// By node and predictor, the first weight. All without a term share one coefficient, which stays zero.
    weights: Vec<Vec<usize>>,
    first_log_sd: usize,
    /// The number of columns with which weights can change. The next two are used only with some.
    pub moderator_columns: usize,
    /// By node: the effects of those columns on its ln s or on each of its shapes, and its mean.
    pub spreads: Vec<Range<usize>>,
    pub means: Vec<usize>,
    /// By node, the number of its shapes, or 1 for its ln s.
    spread_counts: Vec<usize>,
    /// The number of the first predictor that is a product.
    first_product: usize,
    pub count: usize,
}

impl CoefficientIndex {
    /// An index in which no weight has a term yet.
    pub fn new(table: &Table, moderator_columns: usize) -> Self {
        let (columns, nodes) = (table.columns(), table.columns().len());
        let (discrete, continuous): (Vec<_>, Vec<_>) =
            (0..nodes).partition(|&node| columns[node].scale().is_some());
        let mains = MainEffects::new(&Vec::from_iter(columns.iter().filter_map(Column::scale)));
        let (mut of_node, first_log_sd) = (vec![0..0; nodes], mains.count());
        discrete.iter().enumerate().for_each(|(i, &node)| of_node[node] = mains.slots(i));
        continuous.iter().zip(first_log_sd..).for_each(|(&node, k)| of_node[node] = k..k + 1);
        let zero = first_log_sd + continuous.len();
        let first_product = nodes + table.terms().len();
        Self {
            weights: vec![vec![zero; first_product + nodes * moderator_columns]; nodes],
            unordered: table.unordered().collect(),
            scores: columns.iter().map(Column::score_count).collect(),
            spreads: vec![0..0; nodes],
            means: vec![zero; nodes],
            spread_counts: columns.iter().map(|c| c.scale().map_or(1, shape_count)).collect(),
            count: zero + 1,
            discrete,
            continuous,
            of_node,
            first_log_sd,
            moderator_columns,
            first_product,
        }
    }

    /// The number of coefficients that `entries` have.
    pub fn width(&self, entries: Entries) -> usize {
        match entries {
            Entries::Node(node) => self.of_node[node].len(),
            Entries::Change { columns: [first, end], .. } => {
                (end - first) * self.block_width(entries)
            }
            Entries::Spread(node) => self.spread_counts[node] * self.moderator_columns,
            Entries::Pair { .. } | Entries::Single { .. } => self.block_width(entries),
            Entries::Mean(_) => 1,
        }
    }

    /// The number of coefficients that `entries` have for each of their predictors.
    pub fn block_width(&self, entries: Entries) -> usize {
        entries.iter().map(|(node, _)| self.scores[node]).product()
    }

    /// Gives `entries` their coefficients. It must be called once for each.
    pub fn insert(&mut self, entries: Entries) -> Range<usize> {
        let new = self.count..self.count + self.width(entries);
        match entries {
            Entries::Node(node) => return self.of_node[node].clone(),
            Entries::Spread(node) => self.spreads[node] = new.clone(),
            Entries::Mean(node) => self.means[node] = new.start,
            Entries::Pair { .. } | Entries::Single { .. } | Entries::Change { .. } => {}
        }
        for (node, other) in entries.iter() {
            let firsts = new.clone().step_by(self.block_width(entries));
            for (predictor, k) in self.predictors_of(entries, other).zip(firsts) {
                let takes_columns = self.is_discrete(node)
                    || self.moderator_columns > 0
                    || !self.unordered.is_empty();
                match predictor < self.nodes() {
                    true => {
                        assert_eq!(entries, Entries::edge(node, predictor), "edges are symmetric")
                    }
                    false => assert!(takes_columns, "these effects are integrated out"),
                }
                self.weights[node][predictor] = k;
            }
        }
        self.count = new.end;
        new
    }

    /// By node, the numbers of its scores among those of all nodes, which are counted from `first`.
    pub fn score_ranges(&self, mut first: usize) -> Vec<Range<usize>> {
        let take = |&count: &usize| {
            first += count;
            first - count..first
        };
        self.scores.iter().map(take).collect()
    }

    /// The predictor that is a node times a moderator column.
    #[inline]
    pub fn product(&self, node: usize, column: usize) -> usize {
        self.first_product + node * self.moderator_columns + column
    }

    /// The predictors of `entries`, in the entry that [names](Entries::iter) this `other`.
    fn predictors_of(&self, entries: Entries, other: Option<usize>) -> Range<usize> {
        match (entries, other) {
            (_, None) => 0..0,
            (Entries::Change { columns: [first, end], .. }, Some(other)) => {
                self.product(other, first)..self.product(other, end)
            }
            (_, Some(predictor)) => predictor..predictor + 1,
        }
    }

    /// The coefficient of `predictor` in the rest score of `node`, for each score k of the node and l of
    /// the `other` node in that predictor: the first, and its steps with k and with l. A block has a row
    /// for each score of its earlier node.
    pub fn block_of(&self, node: usize, other: usize, predictor: usize) -> (usize, [usize; 2]) {
        let steps = if node < other { [self.scores[other], 1] } else { [1, self.scores[node]] };
        (self.weight(node, predictor), steps)
    }

    /// Whether `entries` can be tried in the conditionals of their own nodes alone. The mean and the
    /// s of a continuous node cannot, as they are in every conditional, and nor can shapes.
    pub fn has_trials(&self, entries: Entries) -> bool {
        match entries {
            Entries::Pair { .. } | Entries::Change { .. } => true,
            Entries::Node(node) | Entries::Single { node, .. } => self.is_discrete(node),
            Entries::Spread(_) | Entries::Mean(_) => false,
        }
    }

    #[inline]
    pub fn nodes(&self) -> usize {
        self.of_node.len()
    }

    #[inline]
    pub fn is_discrete(&self, node: usize) -> bool {
        self.of_node[node].start < self.first_log_sd
    }

    /// The weight of `predictor` in the conditional of `node`.
    #[inline]
    pub fn weight(&self, node: usize, predictor: usize) -> usize {
        self.weights[node][predictor]
    }

    /// The main effects of a node; none if it is continuous.
    pub fn mains(&self, node: usize) -> Range<usize> {
        if self.is_discrete(node) { self.of_node[node].clone() } else { 0..0 }
    }

    /// The two nodes of `entries`, if these are weights between them and either is unordered.
    pub fn block_ends(&self, entries: Entries) -> Option<[usize; 2]> {
        let (Entries::Pair { nodes, .. } | Entries::Change { nodes, .. }) = entries else {
            return None;
        };
        nodes.iter().any(|node| self.unordered.contains(node)).then_some(nodes)
    }

    /// ln s of a continuous node.
    #[inline]
    pub fn log_sd(&self, node: usize) -> Option<usize> {
        (!self.is_discrete(node)).then(|| self.of_node[node].start)
    }

    /// 1/s of a continuous node at these `coefficients`, and 1 for a discrete one.
    #[inline]
    pub fn per_sd(&self, node: usize, coefficients: &[f64]) -> f64 {
        self.log_sd(node).map_or(1.0, |k| (-coefficients[k]).exp())
    }

    /// The coefficient that stands for a `parameter` of a single network. ln s stands for a
    /// precision. One that has no term gets the coefficient that stays zero.
    pub fn of_parameter(&self, parameter: Parameter) -> usize {
        use Parameter::*;
        match parameter {
            Threshold { variable, category } => self.of_node[variable].start + category - 1,
            Linear { variable } | Precision { variable } => self.of_node[variable].start,
            Quadratic { variable } => self.of_node[variable].start + 1,
            Weight { a, b } => self.weight(a, b),
            Effect { variable, term } | TotalEffect { variable, term } => {
                self.weight(variable, self.nodes() + term)
            }
            Mean { variable } => self.means[variable],
        }
    }
}
