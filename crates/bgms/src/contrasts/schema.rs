//! The names of a comparison's baselines, contrasts and indicators.

use crate::data::Table;
use crate::model::conditional::TermTable;
use crate::model::{Block, Dimension, Family, Label, NetworkSchema, Parameter, Schema};
use crate::pairs::pair_count;
use crate::unordered::{LEVEL_EFFECTS, with_blocks};

/// The block of each continuous variable's ln s, in its standard deviations within a group.
const LOG_SD: &str = "log_sd";
const BASELINE_EFFECTS: &str = "baseline_covariate_effect";

/// Each block of one network becomes a baseline, and a difference that keeps its name.
pub(super) fn schema(table: &Table, terms: &TermTable, contrasts: Vec<Vec<f64>>) -> Schema {
    let slots_of = |parameter| terms.summands_of(parameter).iter().map(|&(slot, _)| slot);
    let mut parameters = Parameter::all(table);
    // Covariate effects are given the continuous variables, so none is a total effect.
    parameters.retain(|&p| !matches!(p, Parameter::TotalEffect { .. }) && slots_of(p).count() > 0);
    let Schema { nodes, blocks: of_network, .. } = Parameter::schema_of(table, &parameters);
    let numbers = |name, count| Dimension::Listed(name, (1..=count).map(Label::Number).collect());

    let (mut blocks, mut differences) = (Vec::new(), Vec::new());
    for Block { name, mut dimensions, slots, .. } in of_network {
        let name = if name == Block::DIAGONAL { LOG_SD } else { name };
        let (baseline, phrases) = match name {
            Block::WEIGHTS => (
                "baseline_pairwise",
                ["the baseline of the weight of", "a difference in the weight of"],
            ),
            Block::EFFECTS => (
                BASELINE_EFFECTS,
                ["the baseline covariate effect on", "a difference in the covariate effect on"],
            ),
            LOG_SD => {
                ("baseline_log_sd", ["the baseline log sd of", "a difference in the log sd of"])
            }
            _ => ("baseline_main", ["the baseline of", "a difference in"]),
        };
        let by_parameter = slots.iter().map(|&k| slots_of(parameters[k]));
        let slots = by_parameter.clone().flat_map(|slots| slots.take(1)).collect();
        blocks.push(Block {
            name: baseline,
            phrase: phrases[0],
            dimensions: dimensions.clone(),
            slots,
        });
        dimensions.extend((contrasts.len() > 2).then(|| numbers("contrast", contrasts.len() - 1)));
        let slots = by_parameter.flat_map(|slots| slots.skip(1)).collect();
        differences.push(Block { name, phrase: phrases[1], dimensions, slots });
    }
    blocks.append(&mut differences);
    let slots = Vec::from_iter(terms.layout.slots()..terms.layout.recorded());
    if !slots.is_empty() && !terms.has_blocks() {
        let dimensions = vec![
            numbers("group_number", contrasts.len()),
            Dimension::Listed("continuous_variable", table.continuous().map(Label::Node).collect()),
            Dimension::Listed("term", table.term_names().into_iter().map(Label::Text).collect()),
        ];
        let (name, phrase) = ("group_covariate_effect", "the covariate effect in");
        blocks.push(Block { name, phrase, dimensions, slots });
    }
    let pairs = pair_count(nodes.len());
    let mut families = vec![
        Family {
            name: "indicator",
            phrase: "the test of a difference in the weight of",
            dimension: Dimension::Pairs,
            indicators: 0..pairs,
        },
        Family {
            name: "main_indicator",
            phrase: "the test of a difference in the main effects of",
            dimension: Dimension::Listed("variable", (0..nodes.len()).map(Label::Node).collect()),
            indicators: pairs..terms.layout.indicators(),
        },
    ];
    families.retain(|family| !family.indicators.is_empty());
    let differences = NetworkSchema::new("differences", Block::WEIGHTS, Some("indicator"));
    let baseline = NetworkSchema::new("baseline", "baseline_pairwise", None);
    let networks = vec![baseline, NetworkSchema { contrasts, ..differences }];
    let schema = Schema { nodes, blocks, families, networks, ..Schema::default() };
    let of_baseline = (BASELINE_EFFECTS, "baseline_contrast_covariate_effect");
    with_blocks(schema, (table, terms), &[of_baseline, (Block::EFFECTS, LEVEL_EFFECTS)])
}
