//! How a model describes itself. Summaries, warnings, storage and labels read this, and so need
//! no case for any model.

use std::ops::Range;

use serde::Serialize;

use super::Layout;
use crate::pairs::{pair_count, pairs};

/// What one place along a [`Dimension`] stands for. Nodes are numbered as in the [`Schema`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Label {
    /// A node.
    Node(usize),
    /// A node, and the code of one of its categories.
    Category(usize, usize),
    /// A node, and one of its terms, such as `"mean"`.
    Term(usize, &'static str),
    /// A place in a sequence.
    Number(usize),
    /// Anything else.
    Text(String),
}

/// One axis of a [`Block`] or a [`Family`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dimension {
    /// Every pair of nodes: (0, 1), (0, 2), …, (1, 2), ….
    Pairs,
    /// A name, and the label of each place.
    Listed(&'static str, Vec<Label>),
}

/// An array of parameters. One whose first dimension is [`Dimension::Pairs`] holds weights.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Block {
    /// The name of its draws.
    pub name: &'static str,
    /// What a message puts before a label, such as `"the weight of"`.
    pub phrase: &'static str,
    /// Its axes.
    pub dimensions: Vec<Dimension>,
    /// The slot of each entry, with the last dimension running fastest.
    pub slots: Vec<usize>,
}

impl Block {
    /// The weights of a network, or their differences in a comparison.
    pub const WEIGHTS: &str = "pairwise";
    /// The diagonal of the precision matrix, by node.
    pub const DIAGONAL: &str = "precision_diagonal";
    /// The effects of the covariates, by node and term.
    pub const EFFECTS: &str = "covariate_effect";

    /// A block with one dimension.
    pub fn new(
        name: &'static str,
        phrase: &'static str,
        dimension: Dimension,
        slots: impl IntoIterator<Item = usize>,
    ) -> Self {
        Self { name, phrase, dimensions: vec![dimension], slots: slots.into_iter().collect() }
    }

    /// Whether it holds weights.
    pub fn is_of_pairs(&self) -> bool {
        self.dimensions.first() == Some(&Dimension::Pairs)
    }
}

/// Consecutive indicators of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Family {
    /// The name of its draws.
    pub name: &'static str,
    /// What a message puts before a label, such as `"the edge"`.
    pub phrase: &'static str,
    /// Its axis.
    pub dimension: Dimension,
    /// Its numbers in the [`Layout`].
    pub indicators: Range<usize>,
}

/// The names of all of a model's parameters and indicators.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Schema {
    /// The names of the variables.
    pub nodes: Vec<String>,
    /// Every slot is in one of these.
    pub blocks: Vec<Block>,
    /// Every indicator is in one of these.
    pub families: Vec<Family>,
    /// For each indicator, the value at which a run holds it, or `None` if it is free. A model
    /// leaves this empty, and [`Run::schema`](crate::mcmc::Run::schema) fills it in.
    pub held: Vec<Option<bool>>,
}

impl Schema {
    /// Numbers in place of names.
    pub fn numbered(layout: &Layout) -> Self {
        let numbers =
            |name, count| Dimension::Listed(name, (0..count).map(Label::Number).collect());
        let (slots, count) = (layout.recorded(), layout.indicators());
        let dimension = numbers("term", count);
        Self {
            blocks: vec![Block::new("parameter", "parameter", numbers("slot", slots), 0..slots)],
            families: vec![Family {
                name: "indicator",
                phrase: "indicator",
                dimension,
                indicators: 0..count,
            }],
            ..Self::default()
        }
    }

    /// The block of this name.
    pub fn block(&self, name: &str) -> Option<&Block> {
        self.blocks.iter().find(|block| block.name == name)
    }

    /// The number of places along a dimension.
    pub fn length(&self, dimension: &Dimension) -> usize {
        match dimension {
            Dimension::Pairs => pair_count(self.nodes.len()),
            Dimension::Listed(_, labels) => labels.len(),
        }
    }

    /// Each slot that holds a weight, with its pair of nodes.
    pub fn weights(&self) -> impl Iterator<Item = (usize, (usize, usize))> {
        self.blocks.iter().filter(|block| block.is_of_pairs()).flat_map(|block| {
            let by_pair = block.slots.chunks(block.slots.len() / pair_count(self.nodes.len()));
            by_pair
                .zip(pairs(self.nodes.len()))
                .flat_map(|(slots, ends)| slots.iter().map(move |&slot| (slot, ends)))
        })
    }

    /// A phrase that names a slot, such as "the weight of age – income".
    pub fn describe_slot(&self, slot: usize) -> String {
        let found = |block: &Block| {
            let mut place = block.slots.iter().position(|&own| own == slot)?;
            let mut labels = Vec::new();
            for dimension in block.dimensions.iter().rev() {
                labels.insert(0, self.describe(dimension, place % self.length(dimension)));
                place /= self.length(dimension);
            }
            Some(format!("{} {}", block.phrase, labels.join(", ")).trim_start().to_owned())
        };
        self.blocks.iter().find_map(found).unwrap_or_else(|| format!("parameter {slot}"))
    }

    /// A phrase that names an indicator, such as "the edge age – income".
    pub fn describe_indicator(&self, indicator: usize) -> String {
        match self.families.iter().find(|family| family.indicators.contains(&indicator)) {
            Some(Family { phrase, dimension, indicators, .. }) => {
                format!("{phrase} {}", self.describe(dimension, indicator - indicators.start))
            }
            None => format!("indicator {indicator}"),
        }
    }

    fn describe(&self, dimension: &Dimension, place: usize) -> String {
        let nodes = &self.nodes;
        let Dimension::Listed(name, labels) = dimension else {
            let (a, b) = pairs(nodes.len()).nth(place).unwrap_or_default();
            return format!("{} – {}", nodes[a], nodes[b]);
        };
        match &labels[place] {
            Label::Node(node) => nodes[*node].clone(),
            Label::Category(node, code) => format!("threshold {code} of {}", nodes[*node]),
            Label::Term(node, "mean") => format!("the mean of {}", nodes[*node]),
            Label::Term(node, term) => format!("the {term} effect of {}", nodes[*node]),
            Label::Number(number) if nodes.is_empty() => number.to_string(),
            Label::Number(number) => format!("{name} {number}"),
            Label::Text(text) => text.clone(),
        }
    }
}
