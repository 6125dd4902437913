//! Finds an end category that is no step of its scale, such as an unlabelled 6 for "don't know"
//! beside 1 to 5.
//!
//! People in a true end category are the most extreme on the related items too. So each item is
//! predicted from its closest relatives, by a regression without the rows in that category. The
//! category is false if the predictions of its rows fall back from those of the neighbouring
//! category by over half the way to the mean, and by more than chance explains.

use super::RawColumn;
use crate::error::{Result, require};
use crate::kernel::{Cholesky, Matrix, add_scaled, dot};

/// The most items that predict another.
const PREDICTORS: usize = 6;
/// The share of the way from the neighbouring category to the mean that a false end falls back.
const LEAST_FALL: f64 = 0.5;
/// The standard errors by which it falls back.
const LEAST_Z: f64 = 3.5;
/// The fewest rows of an end category, and of its neighbour, whose mean prediction is compared.
const FEWEST_ROWS: usize = 5;
/// Keeps the regression solvable if one predictor copies another, per row.
const RIDGE: f64 = 1e-6;

/// The lowest or highest value of an item, whose rows answer the other items like average rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FalseEnd {
    /// The item's place among the items.
    pub item: usize,
    /// The value.
    pub value: f64,
    /// How far its rows fall back from those of the next value, in standard errors.
    pub z: f64,
}

/// The end categories of the `items` of a questionnaire that are no steps of their scales.
///
/// Each item has a value for every row, which is NaN if it is missing.
pub fn false_ends(items: &[RawColumn]) -> Result<Vec<FalseEnd>> {
    let rows = items.first().map_or(0, |item| item.values.len());
    for length in items.iter().map(|item| item.values.len()) {
        require(length == rows, "items", &format!("must have {rows} rows"), length)?;
    }
    let scores = Vec::from_iter(items.iter().map(|item| standardised(&item.values)));
    let mut found = Vec::new();
    for (item, RawColumn { values, .. }) in items.iter().enumerate() {
        let others = scores.iter().enumerate().filter(|&(other, _)| other != item);
        let mut relatives = Vec::from_iter(others.map(|(_, x)| (dot(x, &scores[item]).abs(), x)));
        relatives.sort_by(|a, b| b.0.total_cmp(&a.0));
        let predictors = Vec::from_iter(relatives.iter().take(PREDICTORS).map(|&(_, x)| &x[..]));
        for sign in [-1.0, 1.0] {
            let signed = Vec::from_iter(values.iter().map(|value| sign * value));
            if let Some((top, z)) = false_top(&signed, &predictors, items.len()) {
                found.push(FalseEnd { item, value: sign * top, z });
            }
        }
    }
    Ok(found)
}

/// The highest of the `values` with its z, if it is false. The `predictors` were picked from
/// `among` items.
fn false_top(values: &[f64], predictors: &[&[f64]], among: usize) -> Option<(f64, f64)> {
    let below = |bound: f64| values.iter().copied().filter(move |&value| value < bound);
    let top = below(f64::INFINITY).reduce(f64::max)?;
    let next = below(top).reduce(f64::max)?;
    let rest = Vec::from_iter(values.iter().map(|&x| if x < top { x } else { f64::NAN }));
    let (predictions, explained) = regression(&rest, predictors)?;
    // Picking a predictor from p unrelated items adds about 2 ln p to n·R², and an item that
    // nothing predicts falls back to the mean at both ends.
    if explained < 10.0 + 2.0 * predictors.len() as f64 * (among as f64).ln() {
        return None;
    }
    let of = |category: f64| {
        let rows = values.iter().zip(&predictions).filter(|&(&value, _)| value == category);
        let (count, mean, variance) = moments(rows.map(|(_, &prediction)| prediction));
        (count >= FEWEST_ROWS as f64).then_some((count, mean, variance))
    };
    let (ends, end_mean, end_variance) = of(top)?;
    let (neighbours, mean, variance) = of(next)?;
    // A few rows can have a small variance by chance, so theirs counts only if it is the larger.
    let z = (mean - end_mean) / (end_variance.max(variance) / ends + variance / neighbours).sqrt();
    (mean - end_mean > LEAST_FALL * mean && z > LEAST_Z).then_some((top, z))
}

/// The least-squares prediction of every row, less the mean of the rows that have a value, and
/// n·R² in those n rows.
fn regression(values: &[f64], predictors: &[&[f64]]) -> Option<(Vec<f64>, f64)> {
    let target = standardised(values);
    let is_used = Vec::from_iter(values.iter().map(|value| f64::from(!value.is_nan())));
    let (rows, size) = (is_used.iter().sum::<f64>(), predictors.len());
    let means = Vec::from_iter(predictors.iter().map(|x| dot(x, &is_used) / rows));
    let mut products = Matrix::zeros(size, size);
    for (a, x) in predictors.iter().enumerate() {
        let used = Vec::from_iter(x.iter().zip(&is_used).map(|(x, used)| used * (x - means[a])));
        for b in a..size {
            products[(a, b)] = dot(&used, predictors[b]);
        }
        products[(a, a)] += RIDGE * rows;
    }
    let covariances = Vec::from_iter(predictors.iter().map(|x| dot(x, &target)));
    let mut slopes = covariances.clone();
    Cholesky::of(&products, size).ok()?.solve_in_place(&mut slopes);
    let mut predictions = vec![-dot(&slopes, &means); values.len()];
    for (x, &slope) in predictors.iter().zip(&slopes) {
        add_scaled(&mut predictions, slope, x);
    }
    Some((predictions, dot(&slopes, &covariances)))
}

/// The z-scores, with 0 for a missing value and throughout a constant column.
fn standardised(values: &[f64]) -> Vec<f64> {
    let (_, mean, variance) = moments(values.iter().copied().filter(|value| !value.is_nan()));
    let scale = variance.sqrt().recip();
    let scores = values.iter().map(|value| (value - mean) * scale);
    scores.map(|score| if score.is_finite() { score } else { 0.0 }).collect()
}

/// The count, the mean and the variance.
fn moments(values: impl Iterator<Item = f64> + Clone) -> (f64, f64, f64) {
    let (count, sum) = values.clone().fold((0.0, 0.0), |(count, sum), x| (count + 1.0, sum + x));
    let mean = sum / count;
    (count, mean, values.map(|x| (x - mean).powi(2)).sum::<f64>() / count)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;
    use rand_distr::StandardNormal;

    use super::*;

    /// Eight items of 1 to 5 with this loading on one trait, of which every other is reversed.
    fn questionnaire(loading: f64, rng: &mut ChaCha8Rng) -> Vec<RawColumn> {
        let mut normal = || rng.sample::<f64, _>(StandardNormal);
        let traits = Vec::from_iter((0..1000).map(|_| normal()));
        let item = |j: i32| {
            let latent = traits.iter().map(|t| (-1f64).powi(j) * loading * t + normal());
            RawColumn::new("", latent.map(|x| (x + 3.0).round().clamp(1.0, 5.0)).collect())
        };
        (0..8).map(item).collect()
    }

    #[test]
    fn a_code_given_at_random_is_found_at_either_end() {
        let mut items = questionnaire(1.0, &mut ChaCha8Rng::seed_from_u64(1));
        items[2].values.iter_mut().step_by(13).for_each(|value| *value = 6.0);
        items[5].values.iter_mut().step_by(17).for_each(|value| *value = 0.0);
        items[6].values.iter_mut().step_by(7).for_each(|value| *value = f64::NAN);
        let found = false_ends(&items).unwrap().into_iter().map(|end| (end.item, end.value));
        assert_eq!(Vec::from_iter(found), [(2, 6.0), (5, 0.0)]);
    }

    #[test]
    fn true_ends_are_kept_however_weakly_the_items_are_related() {
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        for loading in [0.0, 0.2, 0.4, 1.0, 3.0] {
            for _ in 0..10 {
                assert!(false_ends(&questionnaire(loading, &mut rng)).unwrap().is_empty());
            }
        }
    }

    #[test]
    fn degenerate_items_have_no_ends_and_uneven_ones_are_refused() {
        let item = |values: &[f64]| RawColumn::new("", values.to_vec());
        for items in [vec![], vec![item(&[1.0, 2.0])], vec![item(&[f64::NAN; 2]), item(&[1.0; 2])]]
        {
            assert!(false_ends(&items).unwrap().is_empty());
        }
        assert!(false_ends(&[item(&[1.0]), item(&[])]).is_err());
    }
}
