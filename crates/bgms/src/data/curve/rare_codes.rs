//! Codes that differ in their effects, but that too few people share for each to get one.

use std::collections::BTreeMap;

use super::knots::{Knots, Observation};
use crate::data::Design;

/// The z score from which rows with one code are taken to be alike.
const ALIKE: f64 = 3.5;
/// That score once many other codes have shown that they need an effect each.
const ALIKE_AMONG_CODES: f64 = 1.5;

/// What is wrong with a covariate that [`are_alike`] holds for.
pub(super) fn problem() -> String {
    format!(
        "seems to hold codes, such as those of sites, and those that fewer than {} people have \
         cannot get the effects that they need; merge them, or type the covariate as unordered, \
         which drops their rows. If such rows come from one person, give the people as clusters",
        Design::MIN_PEOPLE
    )
}

/// Whether people who share a value that is no knot have such similar `residuals` that edges would
/// be false. It takes 1 in √n of the `rows` to leave a correlation as large as the noise.
///
/// The statistic is the sum of products of residuals over the pairs of people who share a value.
pub(super) fn are_alike(
    rows: &[Observation],
    residuals: &[f64],
    knots: &Knots,
    are_codes: bool,
) -> bool {
    let mut codes: BTreeMap<i64, BTreeMap<usize, f64>> = BTreeMap::new();
    let mut count = 0;
    for (row, residual) in rows.iter().zip(residuals).filter(|(row, _)| knots.lack_code(row.value))
    {
        *codes.entry(row.value as i64).or_default().entry(row.person).or_default() += residual;
        count += 1;
    }
    let over_pairs = |of: &dyn Fn(f64) -> f64| {
        let in_code = |people: &BTreeMap<usize, f64>| {
            let terms = people.values().map(|&residual| of(residual));
            0.5 * (terms.clone().sum::<f64>().powi(2) - terms.map(|x| x * x).sum::<f64>())
        };
        codes.values().map(in_code).sum::<f64>()
    };
    let needed = if are_codes { ALIKE_AMONG_CODES } else { ALIKE };
    count * count >= rows.len() && over_pairs(&|r| r) > needed * over_pairs(&|r| r * r).sqrt()
}
