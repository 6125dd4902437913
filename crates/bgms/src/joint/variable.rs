//! The map between a variable's values and its scores in a model.

use std::sync::Arc;

use crate::data::{
    Column, Expectation, Heap, Kind, NormalScores, RankedColumns, ScoreRange, Table, Units,
};

/// How the values of a variable enter a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// The type.
    pub kind: Kind,
    /// The map of a ranked variable to its normal scores, which comes before `units`.
    ranks: Option<Arc<NormalScores>>,
    /// The map to the score z. It takes a Blume-Capel code to its distance from the baseline.
    units: Units,
}

impl Variable {
    /// The columns of `table`, of which the continuous ones are fitted in these `units`.
    pub fn all(table: &Table, units: impl IntoIterator<Item = Units>) -> Vec<Self> {
        let variable = |(column, units): (&Column, Units)| {
            let shift = |scale: crate::data::Scale| Units { centre: -scale.score(0.0), scale: 1.0 };
            Self { kind: column.kind, ranks: None, units: column.scale().map_or(units, shift) }
        };
        table.columns().iter().zip(units).map(variable).collect()
    }

    /// As [`all`](Self::all), but the columns that are ranked go through their normal scores first.
    pub(crate) fn ranked(table: &Table, units: Vec<Units>, ranking: &RankedColumns) -> Vec<Self> {
        let mut variables = Self::all(table, units);
        ranking.scores(table).for_each(|(k, scores)| variables[k].ranks = Some(scores.into()));
        variables
    }

    /// The number of categories of a discrete variable.
    pub fn categories(&self) -> Option<usize> {
        match self.kind {
            Kind::Discrete(scale) => Some(scale.categories),
            Kind::Continuous => None,
        }
    }

    pub(crate) fn is_unordered(&self) -> bool {
        matches!(self.kind, Kind::Discrete(scale) if scale.is_unordered)
    }

    pub(crate) fn score(&self, value: f64) -> f64 {
        self.units.apply(self.ranks.as_ref().map_or(value, |ranks| ranks.score(value)))
    }

    pub(crate) fn value(&self, score: f64) -> f64 {
        let plain = self.units.centre + self.units.scale * score;
        self.ranks.as_ref().map_or(plain, |ranks| ranks.value(plain))
    }

    /// Whether some of its values only say that its score is beyond a cut.
    pub(crate) fn is_censored(&self) -> bool {
        self.ranks.as_ref().is_some_and(|ranks| !ranks.heaps().is_empty())
    }

    fn heap_of(&self, value: f64) -> Option<Heap> {
        self.ranks.as_ref()?.heap_of(value)
    }

    /// The interval in which the score of a censored value lies.
    pub(crate) fn score_range(&self, value: f64) -> Option<ScoreRange> {
        Some(self.heap_of(value)?.range().mapped(|score| self.units.apply(score)))
    }

    /// The variance of the scores that a value could stand for; zero unless it is censored.
    pub(crate) fn score_variance(&self, value: f64) -> f64 {
        let variance = self.heap_of(value).map_or(0.0, |heap| heap.standard_tail().variance);
        variance / self.units.scale.powi(2)
    }

    /// The mean [`score`](Self::score) of the value, if the model's score has this `mean` and `sd`.
    pub(crate) fn expected_score(&self, mean: f64, sd: f64) -> f64 {
        let Units { centre, scale } = self.units;
        let shift = |heap: &Heap| {
            let tail = heap.tail(centre + scale * mean, scale * sd);
            tail.probability * (heap.standard_tail().mean - tail.mean) / scale
        };
        mean + self.ranks.iter().flat_map(|ranks| ranks.heaps()).map(shift).sum::<f64>()
    }

    /// The distribution of the value when the score is normal with this `mean` and `sd`.
    pub(crate) fn moments(&self, mean: f64, sd: f64) -> Expectation {
        let Units { centre, scale } = self.units;
        let (mean, sd) = (centre + scale * mean, scale * sd);
        let unranked = Expectation { mean, sd, slope: 1.0 };
        let by_score = self.ranks.as_ref().map_or(unranked, |ranks| ranks.moments(mean, sd));
        Expectation { slope: scale * by_score.slope, ..by_score }
    }
}
