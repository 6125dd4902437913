//! How a model describes itself. Summaries, warnings, storage and labels read this, and so need
//! no case for any model.

use std::ops::Range;

use serde::Serialize;

use super::Layout;
use crate::error::{Result, require};
use crate::pairs::pair_count;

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

impl Label {
    fn node(&self) -> Option<usize> {
        match *self {
            Self::Node(node) | Self::Category(node, _) | Self::Term(node, _) => Some(node),
            Self::Number(_) | Self::Text(_) => None,
        }
    }
}

/// One axis of a [`Block`] or a [`Family`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dimension {
    /// Every pair of nodes: (0, 1), (0, 2), …, (1, 2), ….
    Pairs,
    /// Every node to every node, itself included: 0 → 0, 0 → 1, …, 1 → 0, 1 → 1, ….
    OrderedPairs,
    /// A name, and the label of each place.
    Listed(&'static str, Vec<Label>),
}

/// An array of parameters.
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
    /// The weights that a built-in model tests.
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

    /// Whether its first dimension runs over pairs of nodes, ordered or not.
    pub fn is_of_pairs(&self) -> bool {
        matches!(self.dimensions.first(), Some(Dimension::Pairs | Dimension::OrderedPairs))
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

/// A block of weights over pairs, and the family of indicators that tests them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NetworkSchema {
    /// The name by which a fit is asked for this network.
    pub name: &'static str,
    /// The name of its [`Block`].
    pub block: &'static str,
    /// The name of its [`Family`], or `None` if every edge is always present.
    pub family: Option<&'static str>,
    /// Whether its standardised weights are partial correlations, and so lie between −1 and 1.
    pub is_correlation: bool,
    /// Empty if each pair has one weight. Otherwise a pair's slots are contrasts between some levels,
    /// and each level has a row of coefficients here. The size of an edge is its range over the levels.
    pub contrasts: Vec<Vec<f64>>,
    /// The name of a [`Block`] with a slot for each node, by which each draw is standardised. For
    /// unordered pairs it is the diagonal d of a precision matrix, and a weight ω becomes
    /// 2ω/√(d_a d_b). For ordered ones it has standard deviations s, and ω becomes ω s_a/s_b.
    pub standardized_by: Option<&'static str>,
    /// The pairs, in increasing order, whose edges have several weights and so no sign. Their slot in
    /// the block holds the size of those, as a [summary](Layout::with_summaries).
    pub unsigned: Vec<usize>,
}

impl NetworkSchema {
    /// A network with one unbounded weight for each pair.
    pub fn new(name: &'static str, block: &'static str, family: Option<&'static str>) -> Self {
        Self {
            name,
            block,
            family,
            is_correlation: false,
            contrasts: Vec::new(),
            standardized_by: None,
            unsigned: Vec::new(),
        }
    }

    /// Whether the edge of this `pair` has a sign.
    pub fn is_signed(&self, pair: usize) -> bool {
        self.unsigned.binary_search(&pair).is_err()
    }
}

/// The names of all of a model's parameters and indicators.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Schema {
    /// The names of the variables.
    pub nodes: Vec<String>,
    /// Every slot is in one of these.
    pub blocks: Vec<Block>,
    /// Every indicator is in one of these.
    pub families: Vec<Family>,
    /// Edge tables, verdicts and centrality are those of one of these.
    pub networks: Vec<NetworkSchema>,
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
        let (name, dimension) = ("indicator", numbers("term", count));
        let families = vec![Family { name, phrase: name, dimension, indicators: 0..count }];
        let blocks = vec![Block::new("parameter", "parameter", numbers("slot", slots), 0..slots)];
        Self { blocks, families, ..Self::default() }
    }

    /// Fails unless the blocks, families and networks agree with each other and with `layout`.
    pub(crate) fn check(&self, layout: &Layout) -> Result<()> {
        let count = self.held.len();
        require(count == layout.indicators(), "run", "must have the model's indicators", count)?;
        let of_blocks = self.blocks.iter().flat_map(|block| &block.dimensions);
        for dimension in of_blocks.chain(self.families.iter().map(|family| &family.dimension)) {
            let Dimension::Listed(name, labels) = dimension else { continue };
            let suits = labels.iter().filter_map(Label::node).all(|node| node < self.nodes.len());
            require(suits, "schema", "must have a name for each node of a dimension", name)?;
        }
        for Block { name, dimensions, slots, .. } in &self.blocks {
            let entries: usize =
                dimensions.iter().map(|dimension| self.length(dimension)).product();
            let suits =
                slots.len() == entries && slots.iter().all(|&slot| slot < layout.recorded());
            require(suits, "schema", "must give each entry of a block a slot", name)?;
        }
        for Family { name, dimension, indicators, .. } in &self.families {
            let suits =
                indicators.len() == self.length(dimension) && indicators.end <= layout.indicators();
            require(suits, "schema", "must give each place of a family an indicator", name)?;
        }
        let mut slots: Vec<_> = self.blocks.iter().flat_map(|block| &block.slots).collect();
        slots.sort_unstable();
        let is_distinct = slots.is_sorted_by(|a, b| a < b);
        require(is_distinct, "schema", "must have no slot twice among its slots", slots.len())?;
        let is_in_turn = self.families.is_sorted_by(|a, b| a.indicators.end <= b.indicators.start);
        require(is_in_turn, "schema", "must list families in turn", self.families.len())?;
        self.networks.iter().try_for_each(|network| {
            let requirement =
                "must give a network a block over pairs, whose slots its family governs";
            require(self.is_sound(network, layout), "schema", requirement, network.name)
        })
    }

    fn is_sound(&self, network: &NetworkSchema, layout: &Layout) -> bool {
        let Some(block) = self.block(network.block).filter(|block| block.is_of_pairs()) else {
            return false;
        };
        let width = network.contrasts.first().map_or(1, Vec::len);
        let is_governed_by = |family: &Family| {
            let governs =
                |(pair, (k, slots)): (usize, (usize, &[usize]))| match network.is_signed(pair) {
                    true => layout.slots_of(k).eq(slots.iter().copied()),
                    false => slots.iter().all(|&slot| layout.indicator_of(slot) == Some(k)),
                };
            let by_pair = family.indicators.clone().zip(block.slots.chunks(width.max(1)));
            family.dimension == block.dimensions[0] && by_pair.enumerate().all(governs)
        };
        let is_by_node = |block: &Block| block.slots.len() == self.nodes.len();
        !block.slots.is_empty()
            && network.standardized_by.is_none_or(|name| self.block(name).is_some_and(is_by_node))
            && block.slots.len() == width * self.length(&block.dimensions[0])
            && network.contrasts.iter().all(|row| row.len() == width)
            && network.family.is_none_or(|name| self.family(name).is_some_and(is_governed_by))
    }

    /// The block of this name.
    pub fn block(&self, name: &str) -> Option<&Block> {
        self.blocks.iter().find(|block| block.name == name)
    }

    /// The family of this name.
    pub fn family(&self, name: &str) -> Option<&Family> {
        self.families.iter().find(|family| family.name == name)
    }

    /// The number of places along a dimension.
    pub fn length(&self, dimension: &Dimension) -> usize {
        match dimension {
            Dimension::Pairs => pair_count(self.nodes.len()),
            Dimension::OrderedPairs => self.nodes.len().pow(2),
            Dimension::Listed(_, labels) => labels.len(),
        }
    }

    /// The two nodes of each place along a dimension of pairs, ordered or not.
    pub fn pairs(&self, dimension: &Dimension) -> impl Iterator<Item = (usize, usize)> + use<> {
        let (nodes, is_ordered) = (self.nodes.len(), *dimension == Dimension::OrderedPairs);
        (0..nodes)
            .flat_map(move |a| (if is_ordered { 0 } else { a + 1 }..nodes).map(move |b| (a, b)))
    }

    /// A phrase that names a slot, such as "the weight of age – income".
    pub fn describe_slot(&self, slot: usize) -> String {
        let found = |block: &Block| {
            let mut place = block.slots.iter().position(|&entry| entry == slot)?;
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
            let (a, b) = self.pairs(dimension).nth(place).unwrap_or_default();
            // Messages keep to Windows-1252, which has no arrow.
            let link = if *dimension == Dimension::Pairs { "–" } else { "->" };
            return format!("{} {link} {}", nodes[a], nodes[b]);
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
