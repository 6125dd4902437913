//! The names of a moderated network's parameters and indicators.

use std::ops::Range;

use crate::data::{ModeratorCoding, Table};
use crate::model::conditional::{Entries, TermTable};
use crate::model::{Block, Dimension, Family, Label, NetworkSchema, Schema};
use crate::pairs::pair_count;
use crate::settings::Moderation;
use crate::unordered::{LEVEL_EFFECTS, with_blocks};

/// What a schema calls the parts of one moderator.
#[derive(Clone, Copy)]
pub(crate) struct ModeratorNames {
    /// Its network, and the block of its changes.
    pub network: &'static str,
    pub family: &'static str,
    dimension: &'static str,
    phrases: [&'static str; 2],
}

macro_rules! numbered {
    ($($number:literal)*) => {
        [$(ModeratorNames {
            network: concat!("moderation_", $number),
            family: concat!("moderation_", $number, "_indicator"),
            dimension: concat!("contrast_", $number),
            phrases: [
                concat!("the change with moderator ", $number, " in the weight of"),
                concat!("the test of a change with moderator ", $number, " in the weight of"),
            ],
        }),*]
    };
}

/// Those of each moderator in turn.
pub(crate) const NAMES: [ModeratorNames; Moderation::MAX_MODERATORS] = numbered!(1 2 3 4 5 6 7 8);

/// The blocks and the network of a plain fit, with ln s for its precisions, and a further network
/// for each moderator.
pub(super) fn schema(table: &Table, terms: &TermTable, moderation: &Moderation) -> Schema {
    let mut schema = terms.schema_by_row(table);
    schema.blocks.extend(spreads(table, terms, moderation));

    let pairs = pair_count(table.columns().len());
    for (place, moderator) in moderation.moderators.iter().enumerate() {
        let indicators = (place + 1) * pairs..(place + 2) * pairs;
        let firsts =
            |slots: Range<usize>| slots.clone().step_by(slots.len() / moderator.coding().width());
        let slots =
            indicators.clone().flat_map(|indicator| firsts(terms.layout.slots_of(indicator)));
        add_changes(&mut schema, place, slots.collect(), indicators);
    }
    with_blocks(schema, (table, terms), &[(Block::EFFECTS, LEVEL_EFFECTS)])
}

/// Adds the network of the changes with the moderator at a `place`. It has the pairs of the schema's
/// first network, and is standardised as that is.
pub(crate) fn add_changes(
    schema: &mut Schema,
    place: usize,
    slots: Vec<usize>,
    indicators: Range<usize>,
) {
    let (names, width) = (NAMES[place], slots.len() / indicators.len());
    let NetworkSchema { block, standardized_by, .. } = schema.networks[0];
    let dimension = schema.block(block).expect("a network has its block").dimensions[0].clone();
    let mut block = Block::new(names.network, names.phrases[0], dimension.clone(), slots);
    let contrasts = Dimension::Listed(names.dimension, (1..=width).map(Label::Number).collect());
    block.dimensions.extend((width > 1).then_some(contrasts));
    schema.blocks.push(block);
    let (name, phrase) = (names.family, names.phrases[1]);
    schema.families.push(Family { name, phrase, dimension, indicators });
    schema.networks.push(NetworkSchema {
        contrasts: ModeratorCoding::contrasts(width),
        standardized_by,
        ..NetworkSchema::new(names.network, names.network, Some(name))
    });
}

/// What each moderator column does to each ln s, and to each shape of a discrete variable.
fn spreads(table: &Table, terms: &TermTable, moderation: &Moderation) -> Option<Block> {
    let mut columns = Vec::new();
    for moderator in &moderation.moderators {
        match moderator.coding().width() {
            1 => columns.push(moderator.name()),
            width => columns.extend((1..=width).map(|k| format!("{} ({k})", moderator.name()))),
        }
    }
    let (mut labels, mut slots) = (Vec::new(), Vec::new());
    for (node, column) in table.columns().iter().enumerate() {
        let of_node = terms.slots_of(Entries::Spread(node));
        labels.extend((2..2 + of_node.len() / columns.len()).map(|degree| match column.scale() {
            Some(_) => Label::Text(format!("{} (degree {degree})", column.name)),
            None => Label::Text(format!("{} (log sd)", column.name)),
        }));
        slots.extend(of_node);
    }
    let dimensions = vec![
        Dimension::Listed("spread", labels),
        Dimension::Listed("moderator_column", columns.into_iter().map(Label::Text).collect()),
    ];
    let (name, phrase) = ("spread_effect", "the change in the spread of");
    (!slots.is_empty()).then_some(Block { name, phrase, dimensions, slots })
}
