//! Codes that differ in their effects, but that are too rare or too many for each to get one.

use std::collections::BTreeMap;

use super::knots::{Knots, Observation};
use super::residuals::Residuals;
use crate::data::Design;

/// The z score of the analysis of variance from which rows with one code are taken to be alike.
const ALIKE: f64 = 3.5;
/// The z score that the products of their residuals must reach too, in case variances are unequal.
const ALIKE_IN_PAIRS: f64 = 2.0;
/// The z score of those products that suffices once many other codes have shown that they need an effect each.
const ALIKE_AMONG_CODES: f64 = 1.5;
/// The share of the variance, times √n, from which what codes leave in the residuals makes edges.
const HARMFUL: f64 = 2.0;

/// What is wrong with a covariate whose codes [`lack_effects`].
pub(super) fn problem(knots: &Knots) -> String {
    let cause = match knots.are_few {
        true => format!(
            "those that fewer than {} people have cannot get the effects that they need; merge \
             them, or type the covariate as unordered, which drops their rows",
            Design::MIN_PEOPLE
        ),
        false => format!(
            "more than {0} cannot get the effects that they need; fit the rows of fewer than {0} \
             codes at a time, or subtract each code's mean from continuous variables and leave \
             the covariate out",
            Design::MAX_TERMS
        ),
    };
    format!(
        "seems to hold codes, such as those of sites, and {cause}. If such rows come from one \
         person, give the people as clusters"
    )
}

/// Whether the values that have no effect to themselves leave so much in the `residuals` that edges
/// would be false. They `are_codes` if many others have needed an effect each.
pub(super) fn lack_effects(
    rows: &[Observation],
    residuals: &Residuals,
    knots: &Knots,
    are_codes: bool,
) -> bool {
    let mut sums: BTreeMap<i64, BTreeMap<usize, (f64, f64)>> = BTreeMap::new();
    let (mut count, mut squares) = (0.0, 0.0);
    for (row, residual) in rows.iter().zip(&residuals.values) {
        if knots.lack_code(row.value) {
            let sum = sums.entry(row.value as i64).or_default().entry(row.person).or_default();
            *sum = (sum.0 + residual, sum.1 + 1.0);
            (count, squares) = (count + 1.0, squares + residual * residual);
        }
    }
    let means = |people: BTreeMap<_, _>| people.into_values().map(|(sum, n)| sum / n).collect();
    let codes = Codes(sums.into_values().map(means).collect());

    let (all, variance) = (rows.len() as f64, residuals.mean_square());
    let products = codes.over_pairs(|r| r);
    let in_pairs = products / codes.over_pairs(|r| r * r).sqrt();
    if are_codes && knots.are_few {
        // Such rows then lie farther from their fitted values than the others, even a code's only row.
        let expected = count * (all * variance - squares) / (all - count);
        let lie_off =
            squares > 3.0 * expected && squares - expected > HARMFUL * all.sqrt() * variance;
        if lie_off || count * count >= all && in_pairs > ALIKE_AMONG_CODES {
            return true;
        }
    }
    // What a curve has missed of a measurement is shared by neighbouring values too.
    let covariance = products / codes.over_pairs(|_| 1.0);
    in_pairs > ALIKE_IN_PAIRS
        && codes.analysis_of_variance() > ALIKE
        && covariance * count > HARMFUL * all.sqrt() * variance
        && covariance > 2.0 * codes.covariance_of_neighbours()
}

/// For each value in rising order, the mean residual of each person who has it.
struct Codes(Vec<Vec<f64>>);

impl Codes {
    /// The sum of f(a) f(b) over the pairs of people who share a value.
    fn over_pairs(&self, f: impl Fn(f64) -> f64) -> f64 {
        let in_code = |people: &Vec<f64>| {
            let terms = people.iter().map(|&residual| f(residual));
            0.5 * (terms.clone().sum::<f64>().powi(2) - terms.map(|x| x * x).sum::<f64>())
        };
        self.0.iter().map(in_code).sum()
    }

    /// The mean product over the pairs of people whose values are next to each other.
    fn covariance_of_neighbours(&self) -> f64 {
        let total = |f: fn(&Vec<f64>) -> f64| -> f64 {
            self.0.windows(2).map(|pair| f(&pair[0]) * f(&pair[1])).sum()
        };
        total(|people| people.iter().sum()) / total(|people| people.len() as f64)
    }

    /// The z score of F between and within the shared values, by Paulson's (1942) cube root.
    fn analysis_of_variance(&self) -> f64 {
        let (mut between, mut within, mut values, mut freedom) = (0.0, 0.0, 0.0, 0.0);
        for people in self.0.iter().filter(|people| people.len() > 1) {
            let size = people.len() as f64;
            let mean = people.iter().sum::<f64>() / size;
            between += size * mean * mean;
            within += people.iter().map(|residual| (residual - mean).powi(2)).sum::<f64>();
            (values, freedom) = (values + 1.0, freedom + size - 1.0);
        }
        let (above, below) = (f64::cbrt(between / values), f64::cbrt(within / freedom));
        let (a, b): (f64, f64) = (2.0 / (9.0 * values), 2.0 / (9.0 * freedom));
        ((1.0 - b) * above - (1.0 - a) * below) / (b * above * above + a * below * below).sqrt()
    }
}
