//! The names of the temporal model's parameters and networks.

use std::ops::Range;

use super::Slots;
use super::population::{ChangeSlots, upper_triangle};
use crate::model::{Block, Dimension, Family, Label, NetworkSchema, Schema};
use crate::moderators::add_changes;

impl Slots {
    pub fn schema(&self, nodes: &[String]) -> Schema {
        let all: Vec<usize> = (0..self.order).collect();
        let listed = |name, nodes: &[usize]| {
            Dimension::Listed(name, nodes.iter().copied().map(Label::Node).collect())
        };
        let (variable, with_spread) =
            (listed("variable", &all), listed("spread_variable", &self.spread_nodes));
        let entries = |name, among: &[usize]| {
            let label = |(i, j)| Label::Text(format!("{} – {}", nodes[among[i]], nodes[among[j]]));
            Dimension::Listed(
                name,
                upper_triangle(among.len()).map(|x: (usize, usize)| label(x)).collect(),
            )
        };
        let numbers =
            |name, count| Dimension::Listed(name, (0..count).map(Label::Number).collect());
        let block = |name, phrase, dimension: &Dimension, slots: &Range<usize>| {
            Block::new(name, phrase, dimension.clone(), slots.clone())
        };
        let by_term = |name, term, slots: &Range<usize>| Block {
            dimensions: vec![variable.clone(), numbers(term, slots.len() / self.order)],
            ..block(name, "the mean of", &variable, slots)
        };
        let (pairs, ordered) = (&Dimension::Pairs, &Dimension::OrderedPairs);
        let (within, between) = (&self.contemporaneous, &self.between);
        let (of_start, of_spreads) =
            (&entries("start_entry", &all), &entries("spread_entry", &self.spread_nodes));
        let blocks = [
            block("temporal", "the lagged weight of", ordered, &self.lags),
            block("contemporaneous", "the contemporaneous weight of", pairs, &within.weights),
            block("between", "the between-person weight of", pairs, &between.weights),
            block(
                "contemporaneous_diagonal",
                "the innovation precision of",
                &variable,
                &within.diagonal,
            ),
            block(
                "between_diagonal",
                "the between-person precision of",
                &variable,
                &between.diagonal,
            ),
            block("slope_sd", "the sd over people of", ordered, &self.slope_sds),
            block("freedom", "the degrees of freedom of", &numbers("wishart", 1), &self.freedom),
            block(
                "start_precision",
                "the precision at a run's start of",
                of_start,
                &self.start_precision,
            ),
            block(
                "spread_precision",
                "the precision of the log spreads of",
                of_spreads,
                &self.spread_precision,
            ),
            by_term("prompt_effect", "prompt_term", &self.prompt_effects),
            by_term("person_effect", "person_term", &self.person_effects),
            block("within_sd", "the within-person sd of", &variable, &self.within_sds),
            block("between_share", "the between-person share of", &variable, &self.between_shares),
            block(
                "log_spread_sd",
                "the sd of the log spread of",
                &with_spread,
                &self.log_spread_sds,
            ),
        ];
        let family = |name, phrase, dimension: &Dimension, indicators: &Range<usize>| Family {
            name,
            phrase,
            dimension: dimension.clone(),
            indicators: indicators.clone(),
        };
        let families = [
            family("between_indicator", "the between-person edge", pairs, &between.indicators),
            family(
                "contemporaneous_indicator",
                "the contemporaneous edge",
                pairs,
                &within.indicators,
            ),
            family("temporal_indicator", "the lagged edge", ordered, &self.lag_indicators),
        ];
        let networks = [
            ("temporal", "temporal_indicator", "within_sd"),
            ("contemporaneous", "contemporaneous_indicator", "contemporaneous_diagonal"),
            ("between", "between_indicator", "between_diagonal"),
        ];
        let network = |(name, family, by)| NetworkSchema {
            is_correlation: name != "temporal",
            standardized_by: Some(by),
            ..NetworkSchema::new(name, name, Some(family))
        };
        let families: Vec<_> = families.into_iter().filter(|x| !x.indicators.is_empty()).collect();
        let mut schema = Schema {
            nodes: nodes.to_vec(),
            blocks: blocks.into_iter().filter(|block| !block.slots.is_empty()).collect(),
            networks: networks.into_iter().take(families.len()).map(network).collect(),
            families,
            held: Vec::new(),
        };
        for (place, ChangeSlots { weights, indicators, .. }) in self.changes.iter().enumerate() {
            let (weights, indicators) = (weights.clone().collect(), indicators.clone());
            add_changes(&mut schema, place, weights, indicators);
        }
        schema
    }
}
