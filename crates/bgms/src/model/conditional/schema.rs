//! The names of a comparison's baselines, contrasts and indicators.

use super::Contrasts;
use crate::data::Table;
use crate::model::{Block, Dimension, Family, Label, NetworkSchema, Parameter, Schema};
use crate::pairs::pair_count;

/// The block of each continuous variable's ln s, in its standard deviations within a group.
const LOG_SD: &str = "log_sd";

impl Contrasts {
    /// Each block of one network becomes a baseline, and a difference that keeps its name.
    pub(super) fn schema(&self, table: &Table) -> Schema {
        let Schema { nodes, blocks: own, .. } = Parameter::schema_of(table, &self.places.meanings);
        let (mut blocks, mut differences) = (Vec::new(), Vec::new());
        for mut block in own {
            if block.name == Block::DIAGONAL {
                block.name = LOG_SD;
            }
            let (name, phrases) = match block.name {
                Block::WEIGHTS => (
                    "baseline_pairwise",
                    ["the baseline of the weight of", "a difference in the weight of"],
                ),
                Block::EFFECTS => (
                    "baseline_covariate_effect",
                    ["the baseline covariate effect on", "a difference in the covariate effect on"],
                ),
                LOG_SD => {
                    ("baseline_log_sd", ["the baseline log sd of", "a difference in the log sd of"])
                }
                _ => ("baseline_main", ["the baseline of", "a difference in"]),
            };
            let components = block.slots.iter().map(|&parameter| self.components(parameter));
            let slots = components.clone().map(|slots| slots[0]).collect();
            blocks.push(Block { name, phrase: phrases[0], slots, ..block.clone() });
            let (slots, mut dimensions) =
                (components.flat_map(|slots| &slots[1..]).copied().collect(), block.dimensions);
            if self.groups() > 2 {
                dimensions.push(Dimension::Listed(
                    "contrast",
                    (1..self.groups()).map(Label::Number).collect(),
                ));
            }
            differences.push(Block { name: block.name, phrase: phrases[1], dimensions, slots });
        }
        blocks.append(&mut differences);
        let generated = self.layout.slots()..self.layout.recorded();
        if !generated.is_empty() {
            let listed = |name, labels: Vec<Label>| Dimension::Listed(name, labels);
            blocks.push(Block {
                name: "group_covariate_effect",
                phrase: "the covariate effect in",
                dimensions: vec![
                    listed("group_number", (1..=self.groups()).map(Label::Number).collect()),
                    listed(
                        "continuous_variable",
                        self.places.continuous.iter().copied().map(Label::Node).collect(),
                    ),
                    listed("term", table.term_names().into_iter().map(Label::Text).collect()),
                ],
                slots: generated.collect(),
            });
        }
        let (pairs, all) = (pair_count(nodes.len()), self.layout.indicators());
        let families = [
            Family {
                name: "indicator",
                phrase: "the test of a difference in the weight of",
                dimension: Dimension::Pairs,
                indicators: 0..pairs,
            },
            Family {
                name: "main_indicator",
                phrase: "the test of a difference in the main effects of",
                dimension: Dimension::Listed(
                    "variable",
                    (0..nodes.len()).map(Label::Node).collect(),
                ),
                indicators: pairs..all,
            },
        ];
        let families =
            families.into_iter().filter(|family| !family.indicators.is_empty()).collect();
        let contrasts = (0..self.groups()).map(|group| self.coefficients(group)[1..].to_vec());
        let networks = vec![
            NetworkSchema::new("baseline", "baseline_pairwise", None),
            NetworkSchema {
                contrasts: contrasts.collect(),
                ..NetworkSchema::new("differences", Block::WEIGHTS, Some("indicator"))
            },
        ];
        Schema { nodes, blocks, families, networks, ..Schema::default() }
    }
}
