//! The parameters of one network, in the order of its slots.

use super::{Block, Dimension, Family, Label, NetworkSchema, Schema};
use crate::data::{Kind, Table};
use crate::pairs::{pair_count, pairs};

/// What a slot of a built-in model holds. Variables are numbered as the table's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// The threshold of an ordinal variable's category, which has the code `category` ≥ 1.
    Threshold { variable: usize, category: usize },
    /// The linear main effect of a Blume-Capel variable.
    Linear { variable: usize },
    /// The quadratic main effect of a Blume-Capel variable.
    Quadratic { variable: usize },
    /// The mean of a continuous variable in mixed data, when all scores are 0.
    Mean { variable: usize },
    /// The diagonal entry Θ_jj of the precision matrix for a continuous variable.
    Precision { variable: usize },
    /// The weight ω of the pair of variables `a` < `b`.
    Weight { a: usize, b: usize },
    /// What a term of the covariates adds to a discrete variable's rest score, or to the mean of a
    /// continuous one.
    Effect { variable: usize, term: usize },
    /// In mixed data, a term's effect on a discrete variable if the continuous ones are not given.
    TotalEffect { variable: usize, term: usize },
}

impl Parameter {
    /// The parameter in each slot of the model of `table`.
    pub fn all(table: &Table) -> Vec<Self> {
        let (mut parameters, mut continuous) = (Vec::new(), Vec::new());
        for (variable, column) in table.columns().iter().enumerate() {
            match column.kind {
                Kind::Discrete(scale) if scale.baseline.is_some() => {
                    parameters.extend([Self::Linear { variable }, Self::Quadratic { variable }]);
                }
                Kind::Discrete(scale) => parameters.extend(
                    (1..scale.categories).map(|category| Self::Threshold { variable, category }),
                ),
                Kind::Continuous => continuous.push(variable),
            }
        }
        let (order, is_gaussian) = (table.columns().len(), parameters.is_empty());
        let by_term = |variable| (0..table.terms().len()).map(move |term| (variable, term));
        let effect = |(variable, term)| Self::Effect { variable, term };
        let discrete = (0..order).filter(|k| !continuous.contains(k)).flat_map(by_term);
        if continuous.is_empty() {
            parameters.extend(discrete.map(effect));
        } else if !is_gaussian {
            parameters
                .extend(discrete.map(|(variable, term)| Self::TotalEffect { variable, term }));
            parameters.extend(continuous.iter().map(|&variable| Self::Mean { variable }));
        }
        parameters.extend(continuous.iter().map(|&variable| Self::Precision { variable }));
        parameters.extend(pairs(order).map(|(a, b)| Self::Weight { a, b }));
        if !continuous.is_empty() {
            parameters.extend((0..order).flat_map(by_term).map(effect));
        }
        parameters
    }

    /// The schema of the model of `table`. Its main effects run column by column.
    pub fn schema(table: &Table) -> Schema {
        Self::schema_of(table, &Self::all(table))
    }

    /// The schema of a model of `table` whose slots hold these `parameters`.
    pub fn schema_of(table: &Table, parameters: &[Self]) -> Schema {
        let (mut mains, mut diagonal, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        let (mut effects, mut totals) = (Vec::new(), Vec::new());
        for (slot, &parameter) in parameters.iter().enumerate() {
            let mut main = |variable, label| mains.push((variable, slot, label));
            match parameter {
                Self::Threshold { variable, category } => {
                    main(variable, Label::Category(variable, category))
                }
                Self::Linear { variable } => main(variable, Label::Term(variable, "linear")),
                Self::Quadratic { variable } => main(variable, Label::Term(variable, "quadratic")),
                Self::Mean { variable } => main(variable, Label::Term(variable, "mean")),
                Self::Precision { variable } => {
                    diagonal.push((variable, slot, Label::Node(variable)))
                }
                Self::Weight { .. } => weights.push(slot),
                Self::Effect { variable, .. } => effects.push((variable, slot)),
                Self::TotalEffect { variable, .. } => totals.push((variable, slot)),
            }
        }
        mains.sort_by_key(|&(variable, ..)| variable);
        let listed = |name, phrase, dimension, entries: Vec<(usize, usize, Label)>| {
            let (slots, labels): (Vec<_>, _) =
                entries.into_iter().map(|(_, slot, label)| (slot, label)).unzip();
            Block::new(name, phrase, Dimension::Listed(dimension, labels), slots)
        };
        let by_term = |name, phrase, entries: Vec<(usize, usize)>| {
            let (mut nodes, slots): (Vec<_>, _) = entries.into_iter().unzip();
            nodes.dedup();
            // A dimension has the same labels in every block that names it.
            let has_all = nodes.len() == table.columns().len();
            let dimension = if has_all { "variable" } else { "discrete_variable" };
            let nodes = Dimension::Listed(dimension, nodes.into_iter().map(Label::Node).collect());
            let terms = table.term_names().into_iter().map(Label::Text).collect();
            Block { name, phrase, dimensions: vec![nodes, Dimension::Listed("term", terms)], slots }
        };
        let blocks = [
            listed("main", "", "parameter", mains),
            listed(Block::DIAGONAL, "the precision of", "continuous_variable", diagonal),
            Block::new(Block::WEIGHTS, "the weight of", Dimension::Pairs, weights),
            by_term(Block::EFFECTS, "the covariate effect on", effects),
            by_term("total_covariate_effect", "the covariate effect on", totals),
        ];
        let indicators = 0..pair_count(table.columns().len());
        Schema {
            nodes: table.columns().iter().map(|column| column.name.clone()).collect(),
            blocks: blocks.into_iter().filter(|block| !block.slots.is_empty()).collect(),
            families: vec![Family {
                name: "indicator",
                phrase: "the edge",
                dimension: Dimension::Pairs,
                indicators,
            }],
            networks: vec![NetworkSchema {
                is_correlation: true,
                ..NetworkSchema::new("network", Block::WEIGHTS, Some("indicator"))
            }],
            held: Vec::new(),
        }
    }
}
