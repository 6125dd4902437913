//! The names of the parameters of a model that has unordered variables.

use crate::data::Table;
use crate::model::conditional::{TermTable, WeightBlock};
use crate::model::{Block, Dimension, Label, Schema};
use crate::pairs::pair_index;

/// The block of the covariates' effects on the contrasts of unordered variables, by contrast and term.
pub(crate) const LEVEL_EFFECTS: &str = "contrast_covariate_effect";

/// Completes a `schema` that names only the first slot of whatever has one for each score.
///
/// Where a pair has a block of weights, its size takes their place, and the weights are listed apart.
/// So are the effects on unordered variables: `effects` has the name of each block of covariate effects,
/// and that of the block to which they move.
pub(crate) fn with_blocks(
    mut schema: Schema,
    (table, terms): (&Table, &TermTable),
    effects: &[(&str, &'static str)],
) -> Schema {
    if !terms.has_blocks() {
        return schema;
    }
    let (mut labels, mut slots, mut unsigned) = (Vec::new(), Vec::new(), Vec::new());
    let pairs = schema.length(&Dimension::Pairs);
    for block in schema.blocks.iter_mut().filter(|block| block.is_of_pairs()) {
        let layers = block.slots.len() / pairs;
        for (place, slot) in block.slots.iter_mut().enumerate() {
            *slot = terms.size_slot(*slot).unwrap_or(*slot);
            let Some(&WeightBlock { nodes: [a, b], slots: ref own }) = terms.block_sized_by(*slot)
            else {
                continue;
            };
            let layer = if layers > 1 { format!(" {}", place % layers + 1) } else { String::new() };
            for first in contrasts(table, a) {
                let label = |second| format!("{first} – {second}, in {}{layer}", block.name);
                labels.extend(contrasts(table, b).map(label).map(Label::Text));
            }
            slots.extend(own.clone());
            unsigned.push(pair_index(table.columns().len(), a, b));
        }
    }
    unsigned.sort_unstable();
    unsigned.dedup();
    schema.networks.iter_mut().for_each(|network| network.unsigned.clone_from(&unsigned));
    let dimension = Dimension::Listed("contrast_pair", labels);
    schema.blocks.push(Block::new("contrast_weight", "the weight of", dimension, slots));
    for &(name, apart) in effects {
        let block = schema.blocks.iter_mut().find(|block| block.name == name);
        let of_levels = block.map(|block| split_off_levels(block, table, apart));
        schema.blocks.extend(of_levels);
    }
    schema.blocks.retain(|block| !block.slots.is_empty());
    schema
}

/// The name of each score of a `node`.
fn contrasts(table: &Table, node: usize) -> impl Iterator<Item = String> {
    let column = &table.columns()[node];
    (1..=column.score_count()).map(move |k| match column.is_unordered() {
        true => format!("{} (contrast {k})", column.name),
        false => column.name.clone(),
    })
}

/// Takes the unordered nodes out of a `block` that runs over all, and returns a block of this `name`
/// that runs over their contrasts. The slots of a node's contrasts are consecutive.
fn split_off_levels(block: &mut Block, table: &Table, name: &'static str) -> Block {
    let (columns, all) = (table.columns(), block.clone());
    let of_node = Vec::from_iter(all.slots.chunks(all.slots.len() / columns.len()));
    let ordered = (0..columns.len()).filter(|&node| !columns[node].is_unordered());
    block.slots = ordered.clone().flat_map(|node| of_node[node]).copied().collect();
    block.dimensions[0] = Dimension::Listed("ordered_variable", ordered.map(Label::Node).collect());

    let (mut dimensions, mut slots) = (all.dimensions.clone(), Vec::new());
    for node in table.unordered() {
        for k in 0..columns[node].score_count() {
            slots.extend(of_node[node].iter().map(|first| first + k));
        }
    }
    let labels = table.unordered().flat_map(|node| contrasts(table, node)).map(Label::Text);
    dimensions[0] = Dimension::Listed("level_contrast", labels.collect());
    Block { name, phrase: all.phrase, dimensions, slots }
}
