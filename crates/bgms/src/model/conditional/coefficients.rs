//! The numbers of the coefficients in one stratum's conditionals.

use std::ops::Range;

use super::Entries;
use crate::data::{Column, Table};
use crate::model::Parameter;
use crate::model::discrete::MainEffects;

/// The main effects of the discrete nodes come first, then ln s of each continuous node, and then
/// the weights of predictors. A weight is per s of each continuous node that it joins.
#[derive(Debug)]
pub(super) struct CoefficientIndex {
    pub discrete: Vec<usize>,
    pub continuous: Vec<usize>,
    /// By node: its main effects, or its ln s.
    pub of_node: Vec<Range<usize>>,
    /// By node and predictor. All weights without a term share one coefficient, which stays zero.
    weights: Vec<Vec<usize>>,
    first_log_sd: usize,
    pub count: usize,
}

impl CoefficientIndex {
    /// An index in which no weight has a term yet.
    pub fn new(table: &Table) -> Self {
        let (columns, nodes) = (table.columns(), table.columns().len());
        let (discrete, continuous): (Vec<_>, Vec<_>) =
            (0..nodes).partition(|&node| columns[node].scale().is_some());
        let mains = MainEffects::new(&Vec::from_iter(columns.iter().filter_map(Column::scale)));
        let (mut of_node, first_log_sd) = (vec![0..0; nodes], mains.count());
        discrete.iter().enumerate().for_each(|(i, &node)| of_node[node] = mains.slots(i));
        continuous.iter().zip(first_log_sd..).for_each(|(&node, k)| of_node[node] = k..k + 1);
        let zero = first_log_sd + continuous.len();
        let weights = vec![vec![zero; nodes + table.terms().len()]; nodes];
        Self { discrete, continuous, of_node, weights, first_log_sd, count: zero + 1 }
    }

    /// Gives `entries` their coefficients. It must be called once for each.
    pub fn insert(&mut self, entries: Entries) -> Range<usize> {
        for (node, predictor) in entries.iter() {
            let Some(predictor) = predictor else { return self.of_node[node].clone() };
            match predictor < self.nodes() {
                true => assert_eq!(entries, Entries::edge(node, predictor), "edges are symmetric"),
                false => assert!(self.is_discrete(node), "these effects are integrated out"),
            }
            self.weights[node][predictor] = self.count;
        }
        self.count += 1;
        self.count - 1..self.count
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
    /// precision, and nothing stands for a mean.
    pub fn of_parameter(&self, parameter: Parameter) -> Option<usize> {
        use Parameter::*;
        Some(match parameter {
            Threshold { variable, category } => self.of_node[variable].start + category - 1,
            Linear { variable } | Precision { variable } => self.of_node[variable].start,
            Quadratic { variable } => self.of_node[variable].start + 1,
            Weight { a, b } => self.weight(a, b),
            Effect { variable, term } | TotalEffect { variable, term } => {
                self.weight(variable, self.nodes() + term)
            }
            Mean { .. } => return None,
        })
    }
}
