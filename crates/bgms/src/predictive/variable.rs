//! The map between a variable's values and its scores in a model.

use std::sync::Arc;

use crate::data::{Column, Kind, NormalScores, Table, Units};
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
        if self.ranks.is_none() {
            let scale = self.units.scale;
            return Moments { mean: self.value(mean), sd: scale * sd, slope: scale };
        }
        // The trapezoid rule, on a grid that is fine enough for the steps of a count.
        let grid = (-250..=250).map(|step| 0.02 * f64::from(step));
        let (origin, mut sums) = (self.value(mean), [0.0; 4]);
        for z in grid {
            let (weight, offset) = ((-0.5 * z * z).exp(), self.value(mean + sd * z) - origin);
            let terms = [1.0, offset, offset * offset, offset * z];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * term);
        }
        let [_, first, second, cross] = sums.map(|sum| sum / sums[0]);
        // By Stein's lemma, the mean's derivative is E[value · z]/sd.
        Moments {
            mean: origin + first,
            sd: (second - first * first).max(0.0).sqrt(),
            slope: cross / sd,
        }
    }
}

/// The mean and standard deviation of a value, and how fast the mean moves with that of its score.
pub(super) struct Moments {
    pub mean: f64,
    pub sd: f64,
    pub slope: f64,
}
