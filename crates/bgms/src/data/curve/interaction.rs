//! Effects of several covariates that do not add up.
//!
//! If a variable is a + b plus noise, its normal scores are a curve in a + b, and no curves in a and
//! in b sum to that. So a curve can also be one of an *index*, which is a weighted sum of the
//! covariates' terms, as in projection pursuit. And where the effect of one covariate differs by
//! another, it takes [products](super::products) of their terms.

use serde::{Deserialize, Serialize};

use super::Curve;
use super::draft::{Abscissa, Draft};
use super::products::Pair;
use super::residuals::Residuals;
use super::sample::{Sample, centred};
use crate::data::basis::ridge_slopes;
use crate::data::{Coding, Table, part};
use crate::kernel::dot;

/// Functions of the covariates' terms, less their regression on those terms. The coefficients of
/// the covariates' terms so keep their meaning, as the additive part of the effects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Interaction {
    pub form: Form,
    /// For each function, its slopes on those terms.
    pub explained: Vec<Vec<f64>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Form {
    /// The bends of a curve in the index that has these factors.
    Bends { factors: Vec<f64>, curve: Curve },
    /// The product of two terms, about its weighted mean.
    Product { pair: Pair, mean: f64 },
}

impl Interaction {
    /// The bends of a finished `draft` of an index, given the covariates' `terms` in every row.
    pub(super) fn of_index(draft: &Draft, table: &Table, terms: &[Vec<f64>]) -> Option<Self> {
        let Abscissa::Index(factors) = &draft.abscissa else { return None };
        let curve = Curve::new(draft, table, &[]);
        let explained = |k: usize| {
            let bend: Vec<f64> = draft.values.iter().map(|&value| curve.bend(value, k)).collect();
            slopes(&bend, terms, |row| table.weight(row))
        };
        let explained = (0..curve.terms() - 1).map(explained).collect();
        Some(Self { form: Form::Bends { factors: factors.clone(), curve }, explained })
    }

    /// The product of a `pair` of those `terms`.
    pub(super) fn of_product(pair: Pair, table: &Table, terms: &[Vec<f64>]) -> Self {
        let product =
            Vec::from_iter(terms[pair[0]].iter().zip(&terms[pair[1]]).map(|(a, b)| a * b));
        let weights = Vec::from_iter((0..table.rows()).map(|row| table.weight(row)));
        let mean = dot(&weights, &product) / weights.iter().sum::<f64>();
        let explained = vec![slopes(&product, terms, |row| weights[row])];
        Self { form: Form::Product { pair, mean }, explained }
    }

    /// The number of its terms.
    pub fn width(&self) -> usize {
        self.explained.len()
    }

    /// Its terms in a row, whose `terms` begin with those of the covariates.
    pub(in crate::data) fn terms(&self, terms: &[f64]) -> Vec<f64> {
        let sum = |factors: &[f64]| dot(factors, &terms[..factors.len()]);
        let whole = |k: usize| match &self.form {
            Form::Bends { factors, curve } => curve.bend(sum(factors), k),
            Form::Product { pair, mean } => terms[pair[0]] * terms[pair[1]] - mean,
        };
        self.explained.iter().enumerate().map(|(k, slopes)| whole(k) - sum(slopes)).collect()
    }

    /// Whether a stored one can be evaluated on so many `terms`.
    pub(super) fn is_sound(&self, terms: usize) -> bool {
        let has_sound_form = match &self.form {
            Form::Bends { factors, curve } => {
                curve.is_sound() && curve.terms() == 1 + self.width() && factors.len() == terms
            }
            Form::Product { pair, .. } => self.width() == 1 && pair.iter().all(|&k| k < terms),
        };
        has_sound_form && self.explained.iter().all(|slopes| slopes.len() == terms)
    }
}

/// The indexes that are likeliest to bend. They are the fitted values of the variable that is least
/// additive by Tukey's test, from the `free` covariates: without their curves, and with them.
pub(super) fn suspect_indexes(
    table: &Table,
    (coding, terms): (&[Coding], &[Vec<f64>]),
    free: &[usize],
    samples: &[Sample],
) -> Vec<Draft> {
    let Some((sample, fitted)) = least_additive(table, samples) else { return Vec::new() };
    let draft = |with_bends: bool| {
        let is_used = |&(_, (c, k)): &(usize, (usize, usize))| {
            free.contains(&c) && (with_bends || k == 0 || matches!(coding[c], Coding::Levels(_)))
        };
        let used: Vec<usize> =
            Coding::terms(coding).enumerate().filter(is_used).map(|term| term.0).collect();
        let predictors: Vec<_> =
            used.iter().map(|&t| centred(part(&terms[t], &sample.rows))).collect();
        let mut factors = vec![0.0; terms.len()];
        used.iter()
            .zip(slopes(&fitted, &predictors, |_| 1.0))
            .for_each(|(&t, slope)| factors[t] = slope);
        let index = |row: usize| used.iter().map(|&t| factors[t] * terms[t][row]).sum();
        let values = (0..table.rows()).map(index).collect();
        Draft::new(values, Abscissa::Index(factors), samples)
    };
    let has_curves = coding.iter().any(|coding| matches!(coding, Coding::Curved(..)));
    draft(false).into_iter().chain(has_curves.then(|| draft(true)).flatten()).collect()
}

/// The stratum and the fitted values of the variable whose residuals follow the squares of those
/// values most.
fn least_additive<'a>(table: &Table, samples: &'a [Sample]) -> Option<(&'a Sample, Vec<f64>)> {
    let tukey = |sample: &'a Sample, variable: usize| {
        let fitted = Residuals::fitted(
            &part(&table.columns()[variable].values, &sample.rows),
            &sample.basis,
        );
        let squares = sample.basis.residual(fitted.iter().map(|x| x * x).collect())?;
        let chi_square = sample.chi_square(&squares, variable);
        chi_square.is_finite().then_some((chi_square, (sample, fitted)))
    };
    let variables = 0..table.columns().len();
    let tests =
        samples.iter().flat_map(|sample| variables.clone().filter_map(move |k| tukey(sample, k)));
    tests.max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

/// The weighted regression of `response` on centred `predictors`. The ridge serves collinear ones.
fn slopes(response: &[f64], predictors: &[Vec<f64>], weight: impl Fn(usize) -> f64) -> Vec<f64> {
    ridge_slopes(response, predictors, weight, 1e-9 * response.len() as f64)
        .unwrap_or_else(|| vec![0.0; predictors.len()])
}
