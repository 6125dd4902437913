//! One simulated study, and how its verdicts compare with the network that it came from.

use ndarray::{ArrayView1, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use crate::data::{Column, Covariate, Design, Table};
use crate::error::Result;
use crate::fit::{Edge, Plan};
use crate::joint::{Joint, NodePotential, PartialMoments};
use crate::pairs::{pair_count, pair_index};
use crate::posterior::{Criteria, Verdict};
use crate::progress::Progress;

/// A simulated study with its plan. [`storage`](crate::storage) can carry it to another machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub(super) plan: Plan,
    /// The place of the network that is judged, among those of the fit.
    pub(super) network: usize,
    /// The truth of each pair.
    pub(super) truth: Vec<Truth>,
    pub(super) criteria: Criteria,
}

/// What a pair is in the network that a study came from.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Truth {
    /// The standardised weight.
    pub weight: f64,
    /// Whether the inclusion probability is above ½. Any posterior draw also has faint edges that
    /// come and go, and missing those says nothing of a study's power.
    pub is_expected: bool,
}

/// The counts that a [`Power`](super::Power) averages, among the pairs that are tested.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub(super) pairs: f64,
    pub(super) zeros: f64,
    pub(super) edges: f64,
    pub(super) large: f64,
    pub(super) found: f64,
    pub(super) found_large: f64,
    pub(super) ruled_out: f64,
    pub(super) undecided: f64,
    pub(super) false_present: f64,
    pub(super) false_absent: f64,
    pub(super) false_negligible: f64,
}

impl Trial {
    /// Fits the study on the current rayon pool.
    pub fn run(self, progress: &Progress) -> Result<Outcome> {
        let fit = self.plan.fit(progress)?;
        let edges = fit.networks().nth(self.network).map_or(Vec::new(), |network| network.edges());
        Ok(Outcome::of(edges.into_iter().zip(self.truth), self.criteria))
    }
}

impl Outcome {
    /// Judges the verdict on each of the `edges` that is tested by its truth.
    pub(crate) fn of<'a>(
        edges: impl Iterator<Item = (Edge<'a>, Truth)>,
        criteria: Criteria,
    ) -> Self {
        let mut outcome = Self::default();
        for (edge, truth) in edges {
            if let Some(inclusion) = edge.inclusion.filter(|inclusion| inclusion.held.is_none()) {
                let verdict = inclusion.verdict(criteria);
                outcome.add(verdict, edge.weight.mean, truth, criteria.negligible_size);
            }
        }
        outcome
    }

    /// That of a study which says nothing of pairs with these `truths`.
    pub(crate) fn undecided(truths: impl Iterator<Item = Truth>, criteria: Criteria) -> Self {
        let mut outcome = Self::default();
        truths.for_each(|truth| {
            outcome.add(Verdict::Undecided, 0.0, truth, criteria.negligible_size)
        });
        outcome
    }

    fn add(&mut self, verdict: Verdict, estimate: f64, truth: Truth, negligible_size: f64) {
        let is_zero = truth.weight == 0.0;
        // A weight that the user set to exactly that size may have been rounded below it.
        let is_large = !is_zero && truth.weight.abs() >= negligible_size - 1e-12;
        let is_edge = !is_zero && (is_large || truth.is_expected);
        self.pairs += 1.0;
        self.zeros += f64::from(is_zero);
        self.edges += f64::from(is_edge);
        self.large += f64::from(is_large);
        match verdict {
            Verdict::Present if estimate * truth.weight > 0.0 => {
                self.found += f64::from(is_edge);
                self.found_large += f64::from(is_large);
            }
            Verdict::Present => self.false_present += 1.0,
            Verdict::Absent | Verdict::Negligible if is_zero => self.ruled_out += 1.0,
            Verdict::Absent => self.false_absent += f64::from(is_edge),
            Verdict::Negligible => self.false_negligible += f64::from(is_large),
            _ => self.undecided += 1.0,
        }
    }
}

/// The standardised weight of each pair of `joint`, which `rows` were drawn from.
pub(super) fn standardized_weights(
    joint: &Joint,
    rows: ArrayView2<'_, f64>,
    progress: &Progress,
) -> Result<Vec<f64>> {
    let mut moments = PartialMoments::new(joint.variables.iter().map(|v| v.categories().is_some()));
    moments.add(joint, &joint.complete_scores(rows, 0, progress)?, |_| 1.0, progress)?;
    let unit = |i: usize| match joint.potentials[i] {
        NodePotential::Continuous { precision, .. } => precision.sqrt().recip(),
        NodePotential::Discrete(_) => 1.0,
    };
    let order = joint.variables.len();
    let mut weights = vec![0.0; pair_count(order)];
    for (j, neighbours) in joint.neighbours.iter().enumerate() {
        for &(i, coupling) in neighbours.iter().filter(|&&(i, _)| i < j) {
            weights[pair_index(order, i, j)] = coupling * unit(i) * unit(j) * moments.factor(i, j);
        }
    }
    Ok(weights)
}

/// The columns and the covariates of `template`, with these `values`.
pub(crate) fn refill(template: &Table, values: ArrayView2<'_, f64>) -> Result<Table> {
    let (variables, given) = values.split_at(Axis(1), template.columns().len());
    let columns = (template.columns().iter().zip(variables.columns()))
        .map(|(column, values)| Column { values: values.to_vec(), ..column.clone() });
    let covariates = (template.design().covariates.iter().zip(given.columns()))
        .filter_map(|(covariate, values)| as_observed(covariate, values));
    let design = Design { covariates: covariates.collect(), ..Design::default() };
    Table::new(columns.collect())?.with_design(design)
}

/// A covariate with only the levels that occur in a study, or `None` if it is constant there.
fn as_observed(covariate: &Covariate, values: ArrayView1<'_, f64>) -> Option<Covariate> {
    let met = |level: &usize| values.iter().any(|&value| value as usize == *level);
    let used: Vec<usize> = (0..covariate.levels.len()).filter(met).collect();
    let recoded = |&value: &f64| match used.binary_search(&(value as usize)) {
        Ok(place) => place as f64,
        Err(_) => value,
    };
    values.iter().any(|&value| value != values[0]).then(|| Covariate {
        name: covariate.name.clone(),
        levels: used.iter().map(|&level| covariate.levels[level].clone()).collect(),
        values: values.iter().map(recoded).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_verdict_is_judged_against_the_truth() {
        let mut outcome = Outcome::default();
        for (verdict, weights) in [
            (Verdict::Present, &[0.3, 0.05, -0.3, 0.0][..]),
            (Verdict::Absent, &[0.0, 0.05]),
            (Verdict::Negligible, &[0.0, 0.05, 0.1]),
            (Verdict::Undecided, &[0.0]),
        ] {
            for &weight in weights {
                outcome.add(verdict, 0.2, Truth { weight, is_expected: true }, 0.1);
            }
        }
        for verdict in [Verdict::Present, Verdict::Absent] {
            outcome.add(verdict, 0.2, Truth { weight: 0.05, is_expected: false }, 0.1);
        }
        let wanted = Outcome {
            pairs: 12.0,
            zeros: 4.0,
            edges: 6.0,
            large: 3.0,
            found: 2.0,
            found_large: 1.0,
            ruled_out: 2.0,
            undecided: 1.0,
            false_present: 2.0,
            false_absent: 1.0,
            false_negligible: 1.0,
        };
        assert_eq!(outcome, wanted);
    }
}
