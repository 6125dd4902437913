//! The map between a variable's values and its scores in a model.

use std::sync::Arc;

use crate::data::{Column, Kind, Moments, NormalScores, Table, Units};
use crate::fit::Plan;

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

    /// The columns as `plan` fits them.
    pub(super) fn of(plan: &Plan) -> Vec<Self> {
        let mut variables = Self::all(plan.table(), plan.units());
        for &k in plan.ranked() {
            variables[k].ranks = Some(NormalScores::of(&plan.table().columns()[k]).into());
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

    pub(super) fn score(&self, value: f64) -> f64 {
        self.units.apply(self.ranks.as_ref().map_or(value, |ranks| ranks.score(value)))
    }

    pub(super) fn value(&self, score: f64) -> f64 {
        let plain = self.units.centre + self.units.scale * score;
        self.ranks.as_ref().map_or(plain, |ranks| ranks.value(plain))
    }

    /// The distribution of the value when the score is normal with this `mean` and `sd`.
    pub(super) fn moments(&self, mean: f64, sd: f64) -> Moments {
        let Units { centre, scale } = self.units;
        let (mean, sd) = (centre + scale * mean, scale * sd);
        let own = self
            .ranks
            .as_ref()
            .map_or(Moments { mean, sd, slope: 1.0 }, |ranks| ranks.moments(mean, sd));
        Moments { slope: scale * own.slope, ..own }
    }
}
