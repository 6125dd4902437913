//! The table of terms, which says how the slots of a model give each stratum's coefficients.
//!
//! A *coefficient* is one number in a node's conditional, such as the weight of another node. In
//! stratum g, coefficient c is Σ_k factor(g, k) · slot(c, k). With two strata whose factors are
//! (1, −½) and (1, ½), for instance, slot(c, 0) is their mean and slot(c, 1) their difference.

use std::ops::Range;
use std::sync::Arc;

use super::coefficients::CoefficientIndex;
use super::sizes::WeightBlock;
use crate::data::{LevelScores, Table};
use crate::error::Result;
use crate::model::{Block, Layout, Parameter, Priors, Schema};
use crate::prior::Density;

/// Where a term enters the conditionals. The *predictors* are the nodes and then the table's covariate
/// columns, which a continuous node takes only in a [varying](TermTable::varying) table. A sweep
/// visits entries in the order in which they sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Entries {
    /// One weight that two different nodes share, each on a predictor. If one is unordered, it is a
    /// block of weights, with a row for each score of the first node and a column for each of the second.
    Pair { nodes: [usize; 2], predictors: [usize; 2] },
    /// All main effects of a discrete node, or ln s of a continuous one. ln s can have no indicator.
    Node(usize),
    /// The weight of one predictor on each score of one node.
    Single { node: usize, predictor: usize },
    /// The changes in the weight of two nodes, or in their block, with each of some moderator columns.
    Change { nodes: [usize; 2], columns: [usize; 2] },
    /// The effects of all moderator columns on a node's spread: on its ln s, or on its shapes.
    Spread(usize),
    /// The mean of a continuous node, in a table that varies or has blocks.
    Mean(usize),
}

impl Entries {
    /// The edge between two nodes, in which each is a predictor of the other.
    pub fn edge(a: usize, b: usize) -> Self {
        Self::Pair { nodes: [a.min(b), a.max(b)], predictors: [a.max(b), a.min(b)] }
    }

    /// The node of each entry, with its predictor if it is a weight, or the other node of a change.
    #[inline]
    pub(super) fn iter(self) -> impl Iterator<Item = (usize, Option<usize>)> {
        let (first, second) = match self {
            Self::Pair { nodes: [a, b], predictors: [j, k] } => ((a, Some(j)), Some((b, Some(k)))),
            Self::Change { nodes: [a, b], .. } => ((a, Some(b)), Some((b, Some(a)))),
            Self::Node(node) | Self::Spread(node) | Self::Mean(node) => ((node, None), None),
            Self::Single { node, predictor } => ((node, Some(predictor)), None),
        };
        std::iter::once(first).chain(second)
    }
}

/// Slots that have one prior, and are in the model or out of it together.
#[derive(Clone, Debug)]
pub(crate) struct Term {
    pub entries: Entries,
    /// Its columns in the table's matrix of factors. For each such column k in turn, the term has
    /// slot(c, k) for every coefficient c of its entries.
    pub factors: Range<usize>,
    pub prior: Density,
    /// The number of its indicator's family, or `None` if it is always in the model.
    pub family: Option<usize>,
    /// Whether the analysis of prior sensitivity varies the scale of its prior.
    pub is_rescaled: bool,
}

impl Term {
    /// A term that is always in the model.
    pub fn new(entries: Entries, factors: Range<usize>, prior: Density) -> Self {
        Self { entries, factors, prior, family: None, is_rescaled: false }
    }

    /// The terms of one node alone, in a table whose means are terms: its main effects
    /// or its ln s and its mean, and the effects of the covariates.
    pub fn of_node(node: usize, table: &Table, priors: &Priors) -> Result<Vec<Self>> {
        /// The prior sd of a continuous variable's mean, and of a covariate's effect on it, in its sds.
        const MEAN_SD: f64 = 2.0;
        /// That of ln s. s is at most about 1, and near e⁻⁵ for a variable that the others all but determine.
        const LOG_SD_SD: f64 = 3.0;
        let (always, nodes) =
            (|entries, prior| Self::new(entries, 0..1, prior), table.columns().len());
        let (mut terms, mut effect_prior) =
            (Vec::new(), priors.reference_scales[node].effect_prior());
        if table.columns()[node].scale().is_some() {
            terms.push(always(Entries::Node(node), priors.thresholds()?.density));
        } else {
            effect_prior = Density::normal(MEAN_SD);
            terms.push(always(Entries::Node(node), Density::normal(LOG_SD_SD)));
            terms.push(always(Entries::Mean(node), effect_prior));
        }
        let covariates = nodes..nodes + table.terms().len();
        terms.extend(
            covariates.map(|predictor| always(Entries::Single { node, predictor }, effect_prior)),
        );
        Ok(terms)
    }
}

/// All terms that have the same entries. They add up to the same coefficients, and move together.
#[derive(Debug)]
pub(super) struct Effect {
    pub number: usize,
    pub entries: Entries,
    pub coefficients: Range<usize>,
    /// Each term with its slots. Only the last can have an indicator.
    pub terms: Vec<(Term, Range<usize>)>,
    pub indicator: Option<usize>,
    /// The slots of all its terms, of which the first `fixed` are always active.
    pub slots: Vec<usize>,
    pub fixed: usize,
    /// The main effects of its discrete nodes, which are shifted together with a proposed weight.
    pub followers: Vec<usize>,
}

impl Effect {
    /// Whether all its terms are in `graph`.
    #[inline]
    pub fn is_whole(&self, graph: &[bool]) -> bool {
        self.indicator.is_none_or(|indicator| graph[indicator])
    }

    #[inline]
    pub fn active_slots(&self, is_whole: bool) -> &[usize] {
        if is_whole { &self.slots } else { &self.slots[..self.fixed] }
    }

    /// The log prior of the terms that are in the model. Writes its derivatives to `slopes`.
    #[inline]
    pub fn log_prior(&self, is_whole: bool, values: &[f64], slopes: &mut [f64]) -> f64 {
        let mut sum = 0.0;
        for (term, slots) in &self.terms {
            match is_whole || term.family.is_none() {
                true => {
                    sum += term.prior.log_sum(&values[slots.clone()], &mut slopes[slots.clone()])
                }
                false => slopes[slots.clone()].fill(0.0),
            }
        }
        sum
    }
}

/// The terms of a model, with the layout that follows from them.
#[derive(Debug)]
pub(crate) struct TermTable {
    pub layout: Layout,
    pub(super) index: Arc<CoefficientIndex>,
    pub(super) effects: Vec<Effect>,
    /// The effect of each indicator.
    pub(super) selected: Vec<usize>,
    /// A row for each stratum. An extra row is their mean: factors that differ between strata are 0 in it.
    pub(super) factors: Vec<Vec<f64>>,
    /// By coefficient, each slot that adds to it with its column of factors.
    pub(super) summands: Vec<Vec<(usize, usize)>>,
    /// By node, its scores if it is unordered.
    pub(super) levels: Vec<Option<LevelScores>>,
    /// The blocks of weights that such nodes have, in the order of their slots.
    pub(super) blocks: Vec<WeightBlock>,
}

impl TermTable {
    /// `factors` has a row for each stratum, and orthogonal columns. Slots and indicators follow the
    /// order of `terms`: first those without a family, and then family by family. The covariate
    /// effects on continuous nodes are no terms, and are generated stratum by stratum. If a node is
    /// unordered, those and the means are terms, and the table needs its [levels](Self::with_levels).
    pub fn new(table: &Table, terms: Vec<Term>, factors: Vec<Vec<f64>>) -> Self {
        let generated = factors.len() * table.continuous().count() * table.terms().len();
        Self::of(CoefficientIndex::new(table, 0), terms, factors, generated)
    }

    /// The table of one stratum whose weights and spreads change with some `moderator_columns`. The
    /// mean of each continuous node is a term here, and so are its covariate effects.
    pub fn varying(table: &Table, terms: Vec<Term>, moderator_columns: usize) -> Self {
        Self::of(CoefficientIndex::new(table, moderator_columns), terms, vec![vec![1.0]], 0)
    }

    fn of(
        mut index: CoefficientIndex,
        mut terms: Vec<Term>,
        mut factors: Vec<Vec<f64>>,
        generated: usize,
    ) -> Self {
        let mut end = 0;
        terms.sort_by_key(|term| term.family);
        let with_slots = |term: Term| {
            let start = end;
            end += index.width(term.entries) * term.factors.len();
            (term, start..end)
        };
        let mut terms: Vec<_> = terms.into_iter().map(with_slots).collect();
        let tested = &terms[terms.partition_point(|(term, _)| term.family.is_none())..];
        let fixed = tested.first().map_or(end, |(_, slots)| slots.start);
        let layout = Layout::new(fixed, tested.iter().map(|(_, slots)| slots.len()))
            .with_generated(generated);

        terms.sort_by_key(|(term, _)| term.entries);
        let effects: Vec<_> = terms.chunk_by(|a, b| a.0.entries == b.0.entries).collect();
        let entries: Vec<Entries> = effects.iter().map(|terms| terms[0].0.entries).collect();
        let effect = |(number, terms): (usize, &[(Term, Range<usize>)])| {
            let slots: Vec<usize> = terms.iter().flat_map(|(_, slots)| slots.clone()).collect();
            let mut indicators = terms.iter().filter_map(|(_, k)| layout.indicator_of(k.start));
            assert!(indicators.clone().count() <= 1, "the same entries have one indicator");
            let follower = |(node, predictor): (usize, Option<usize>)| {
                predictor.filter(|_| index.is_discrete(node))?;
                entries.binary_search(&Entries::Node(node)).ok()
            };
            Effect {
                number,
                entries: entries[number],
                followers: entries[number].iter().filter_map(follower).collect(),
                coefficients: index.insert(entries[number]),
                terms: terms.to_vec(),
                indicator: indicators.next(),
                fixed: slots.partition_point(|&slot| slot < fixed),
                slots,
            }
        };
        let effects: Vec<Effect> = effects.into_iter().enumerate().map(effect).collect();

        let mut selected = vec![0; layout.indicators()];
        let mut summands = vec![Vec::new(); index.count];
        for Effect { number, coefficients, terms, indicator, slots, .. } in &effects {
            indicator.iter().for_each(|&indicator| selected[indicator] = *number);
            let columns = terms.iter().flat_map(|(term, _)| term.factors.clone());
            for (slots, column) in slots.chunks(coefficients.len()).zip(columns) {
                coefficients
                    .clone()
                    .zip(slots)
                    .for_each(|(k, &slot)| summands[k].push((slot, column)));
            }
        }
        let common = |(k, &factor): (usize, &f64)| {
            if factors.iter().all(|row| row[k] == factor) { factor } else { 0.0 }
        };
        factors.push(factors[0].iter().enumerate().map(common).collect());
        let (levels, blocks) = (vec![None; index.nodes()], Vec::new());
        Self {
            layout,
            index: Arc::new(index),
            effects,
            selected,
            factors,
            summands,
            levels,
            blocks,
        }
    }

    /// The number of strata that have data.
    pub fn strata(&self) -> usize {
        self.factors.len() - 1
    }

    /// The slots that add up to a `parameter` of a single network, each with its column of factors.
    pub fn summands_of(&self, parameter: Parameter) -> &[(usize, usize)] {
        &self.summands[self.index.of_parameter(parameter)]
    }

    /// The slots of all terms that have these `entries`.
    pub fn slots_of(&self, entries: Entries) -> &[usize] {
        let found = self.effects.binary_search_by_key(&entries, |effect| effect.entries);
        found.map_or(&[], |number| &self.effects[number].slots)
    }

    /// For a table of one stratum whose means are terms, the schema of a plain network, with ln s for its
    /// precisions. It names only the first slot of a term that has one for each score.
    pub fn schema_by_row(&self, table: &Table) -> Schema {
        let mut parameters = Parameter::all(table);
        parameters.retain(|p| !matches!(p, Parameter::TotalEffect { .. } | Parameter::Mean { .. }));
        parameters.extend(table.continuous().map(|variable| Parameter::Mean { variable }));
        let mut schema = Parameter::schema_of(table, &parameters);
        for block in &mut schema.blocks {
            block.slots.iter_mut().for_each(|k| *k = self.summands_of(parameters[*k])[0].0);
            if block.name == Block::DIAGONAL {
                (block.name, block.phrase) = ("log_sd", "the log sd of");
            }
        }
        schema
    }

    /// For each slot of a draw, the slot of a single network of `table` that it stands for, and
    /// whether it is common to all strata. A covariate's effect stands for the total effect
    /// where a single network has both that and the direct one.
    pub fn counterparts(&self, table: &Table) -> Vec<Option<(usize, bool)>> {
        let mut found = vec![None; self.layout.recorded()];
        for (counterpart, parameter) in Parameter::all(table).into_iter().enumerate() {
            let first = self.index.of_parameter(parameter);
            let count = match parameter {
                // The weights of a block are never inflated, as its size could not follow them.
                Parameter::Weight { a, b } => {
                    usize::from(self.index.block_ends(Entries::edge(a, b)).is_none())
                }
                Parameter::Effect { variable, .. } | Parameter::TotalEffect { variable, .. } => {
                    self.index.scores[variable]
                }
                _ => 1,
            };
            for &(slot, column) in self.summands[first..first + count].iter().flatten() {
                found[slot]
                    .get_or_insert((counterpart, self.factors[self.strata()][column] != 0.0));
            }
        }
        found
    }

    /// The effects that change in a move of `effect`: its followers, and then itself.
    #[inline]
    pub(super) fn moved_with<'a>(&'a self, effect: &'a Effect) -> impl Iterator<Item = &'a Effect> {
        effect.followers.iter().map(|&follower| &self.effects[follower]).chain([effect])
    }

    /// The value of a `coefficient` in a stratum that has these `factors`.
    #[inline]
    pub(super) fn combine(&self, factors: &[f64], coefficient: usize, values: &[f64]) -> f64 {
        self.summands[coefficient].iter().map(|&(slot, k)| factors[k] * values[slot]).sum()
    }

    /// The transpose of [`combine`](Self::combine): adds `x` times each factor to its slot.
    #[inline]
    pub(super) fn spread(&self, factors: &[f64], coefficient: usize, x: f64, sums: &mut [f64]) {
        self.summands[coefficient].iter().for_each(|&(slot, k)| sums[slot] += factors[k] * x);
    }

    /// A stratum's factors in the least-squares map from all coefficients back to the slots.
    pub(super) fn inverse_factors(&self, stratum: usize) -> Vec<f64> {
        let rows = &self.factors[..self.strata()];
        let squares = |k: usize| rows.iter().map(|row| row[k].powi(2)).sum::<f64>();
        rows[stratum].iter().enumerate().map(|(k, factor)| factor / squares(k)).collect()
    }
}
