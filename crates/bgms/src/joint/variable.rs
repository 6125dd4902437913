//! The map between a variable's values and its scores in a model.

use std::sync::Arc;

use crate::data::{Column, Expectation, Kind, NormalScores, Table, Units};

/// How the values of a variable enter a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// The type.
    pub kind: Kind,
    /// What a ranked variable goes through first.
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

    /// The same, but the columns `ranked` go through their normal scores first.
    pub(crate) fn ranked(table: &Table, units: Vec<Units>, ranked: &[usize]) -> Vec<Self> {
        let mut variables = Self::all(table, units);
        for &k in ranked {
            variables[k].ranks =
                Some(NormalScores::of(&table.columns()[k], table.weights()).into());
        }
        variables
    }

    /// The number of categories of a discrete variable.
    pub fn categories(&self) -> Option<usize> {
        match self.kind {
            Kind::Discrete(scale) => Some(scale.categories),
            Kind::Continuous => None,
        }
    }

    pub(crate) fn score(&self, value: f64) -> f64 {
        self.units.apply(self.ranks.as_ref().map_or(value, |ranks| ranks.score(value)))
    }

    pub(crate) fn value(&self, score: f64) -> f64 {
        let plain = self.units.centre + self.units.scale * score;
        self.ranks.as_ref().map_or(plain, |ranks| ranks.value(plain))
    }

    /// The distribution of the value when the score is normal with this `mean` and `sd`.
    pub(crate) fn moments(&self, mean: f64, sd: f64) -> Expectation {
        let Units { centre, scale } = self.units;
        let (mean, sd) = (centre + scale * mean, scale * sd);
        let own = self
            .ranks
            .as_ref()
            .map_or(Expectation { mean, sd, slope: 1.0 }, |ranks| ranks.moments(mean, sd));
        Expectation { slope: scale * own.slope, ..own }
    }
}
