//! Networks that the user states, to plan a study before there are data.

use serde::{Deserialize, Serialize};

use super::answers::AnswerMap;
use super::autoregression::{Autoregression, CentredNormal};
use super::stationary::{is_stationary, stationary_covariance};
use crate::data::{Column, Scale, Table, Units};
use crate::error::{Error, Result, require};
use crate::kernel::{MAX_CATEGORIES, Matrix};
use crate::math::normal_quantile;
use crate::pairs::pairs;
use crate::temporal::limits;
use crate::temporal::model::priors::EXCESS_FREEDOM;
use crate::temporal::scores::Link;

/// The three networks on the standardised scale, and how much people differ. A matrix is a list of
/// its rows.
///
/// ```
/// use bgms::temporal::{StudySchedule, TemporalEnsemble, TemporalPlan, TemporalScenario};
///
/// // Stress carries over, and costs sleep a step later.
/// let scenario = TemporalScenario {
///     names: vec!["stress".into(), "sleep".into()],
///     temporal: vec![vec![0.3, -0.2], vec![0.0, 0.0]],
///     ..Default::default()
/// };
/// let schedule = StudySchedule { people: 30, days: Some(7), prompts: 5, missed: 0.0 };
/// let (ensemble, progress) = (TemporalEnsemble::of_scenario(&scenario)?, &Default::default());
/// let study = ensemble.simulate(schedule, 1, progress)?.remove(0);
///
/// let (table, settings, sampler) = (ensemble.table(&study)?, Default::default(), Default::default());
/// let plan = TemporalPlan::new(table, study.occasions, settings, &sampler, &[], progress)?;
/// assert_eq!(plan.schedule(), schedule);
/// # Ok::<(), bgms::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TemporalScenario {
    /// The names of the variables.
    pub names: Vec<String>,
    /// The weight from the variable of the row to that of the column a step later.
    pub temporal: Vec<Vec<f64>>,
    /// The partial correlations of the innovations. The diagonal is ignored, and no rows are no edges.
    pub contemporaneous: Vec<Vec<f64>>,
    /// The partial correlations of people's means, given in the same way.
    pub between: Vec<Vec<f64>>,
    /// The share of the variance of a score that lies between people: one for all, or one for each.
    pub between_share: Vec<f64>,
    /// The sd over people of every temporal weight.
    pub temporal_sd: f64,
    /// The sd over people of a contemporaneous weight near zero, which is 1/√ν. By default ν is the
    /// median of its prior.
    pub contemporaneous_sd: Option<f64>,
    /// The sd over people of the log of each variable's spread.
    pub log_spread_sd: f64,
    /// For each variable, how common each of its categories is. One without any is continuous, with
    /// a mean of 0 and an sd of about 1. If the list is empty, all are.
    pub categories: Vec<Vec<f64>>,
}

impl Default for TemporalScenario {
    /// No variables, and people who differ about as much as in fits of real diaries.
    fn default() -> Self {
        let (names, temporal, contemporaneous, between, categories) = Default::default();
        Self {
            names,
            temporal,
            contemporaneous,
            between,
            between_share: vec![0.4],
            temporal_sd: 0.06,
            contemporaneous_sd: None,
            log_spread_sd: 0.3,
            categories,
        }
    }
}

impl TemporalScenario {
    /// The columns without rows, the maps to their answers, and the population. The scores of its
    /// average person have an sd of 1, so its lags are the standardised weights.
    pub(super) fn parts(&self) -> Result<(Table, Vec<AnswerMap>, Autoregression)> {
        let order = self.names.len();
        let sizes = format!("must have 2 to {} variables", limits::MAX_VARIABLES);
        require((2..=limits::MAX_VARIABLES).contains(&order), "temporal", &sizes, order)?;
        for (name, sd) in [("temporal_sd", self.temporal_sd), ("log_spread_sd", self.log_spread_sd)]
        {
            require((0.0..=1.0).contains(&sd), name, "must be between 0 and 1", sd)?;
        }
        let weights = square("temporal", &self.temporal, order)?;
        let lags = Matrix::from_fn(order, order, |j, k| weights[(k, j)]);
        let within = correlations("contemporaneous", &self.contemporaneous, order)?;
        let (innovations, stationary) = with_unit_variances(&lags, &within)?;
        let between_variances = self.between_variances()?;
        let between = scaled(&correlations("between", &self.between, order)?, &between_variances);

        let of_logs = |i, j| f64::from(i == j) / self.log_spread_sd.powi(2);
        let log_spreads = (self.log_spread_sd > 1e-100)
            .then(|| CentredNormal::with_precision(&Matrix::from_fn(order, order, of_logs)));
        let population = Autoregression {
            means: vec![0.0; order],
            lags,
            changes: Vec::new(),
            innovations: with_covariance(&innovations, &self.contemporaneous)?,
            start: CentredNormal::with_precision(&stationary.inverse()?)?,
            between: Some(with_covariance(&between, &self.between)?),
            slope_sds: Some(Matrix::from_fn(order, order, |_, _| self.temporal_sd)),
            freedom: self.freedom()?,
            log_spreads: log_spreads.transpose()?.map(|logs| ((0..order).collect(), logs)),
            prompt_effects: Matrix::zeros(0, order),
            person_effects: Matrix::zeros(0, order),
        };
        let count = self.categories.len();
        require(
            [0, order].contains(&count),
            "categories",
            "must be given for each variable",
            count,
        )?;
        let variable = |j: usize| self.variable(j, (1.0 + between_variances[j]).sqrt());
        let (columns, maps) = (0..order).map(variable).collect::<Result<(_, _)>>()?;
        Ok((Table::new(columns)?, maps, population))
    }

    /// The variance of people's means of each variable, beside a variance of 1 within a person.
    fn between_variances(&self) -> Result<Vec<f64>> {
        let (count, order) = (self.between_share.len(), self.names.len());
        let requirement = format!("must have 1 or {order} values");
        require([1, order].contains(&count), "between_share", &requirement, count)?;
        let variance = |&share: &f64| {
            let is_share = (0.001..=0.999).contains(&share);
            require(is_share, "between_share", "must be between 0.001 and 0.999", share)?;
            Ok(share / (1.0 - share))
        };
        self.between_share.iter().cycle().take(order).map(variance).collect()
    }

    fn freedom(&self) -> Result<f64> {
        let order = self.names.len() as f64;
        let Some(sd) = self.contemporaneous_sd else { return Ok(order + 1.0 + EXCESS_FREEDOM.0) };
        // With fewer degrees of freedom, the variance of the innovations has no mean.
        let most = (100.0 / (order + 2.0).sqrt()).floor() / 100.0;
        let requirement = format!("must be between 0 and {most} for {order} variables");
        require((0.0..=most).contains(&sd), "contemporaneous_sd", &requirement, sd)?;
        Ok(sd.powi(-2))
    }

    /// The column of variable `j`, whose score has this `sd` over all rows, and the map to its answers.
    fn variable(&self, j: usize, sd: f64) -> Result<(Column, AnswerMap)> {
        let name = self.names[j].clone();
        let Some(shares) = self.categories.get(j).filter(|shares| !shares.is_empty()) else {
            let link = Link::Continuous(Units { centre: 0.0, scale: sd.recip() });
            return Ok((Column::continuous(name, Vec::new()), AnswerMap::Linked(link)));
        };
        let (count, total) = (shares.len(), shares.iter().sum::<f64>());
        let requirement = format!("must number 2 to {MAX_CATEGORIES} for {name:?}");
        require((2..=MAX_CATEGORIES).contains(&count), "categories", &requirement, count)?;
        let are_shares =
            total.is_finite() && shares.iter().all(|&share| share > 1e-9 * total.abs());
        let requirement = format!("must have positive shares for {name:?}");
        require(are_shares, "categories", &requirement, format!("{shares:?}"))?;
        let inner =
            (1..count).map(|k| sd * normal_quantile(shares[..k].iter().sum::<f64>() / total));
        let cuts = [f64::NEG_INFINITY].into_iter().chain(inner).chain([f64::INFINITY]).collect();
        let column = Column::coded(name, Scale::ordinal(count), Vec::new());
        Ok((column, AnswerMap::Linked(Link::Cuts(cuts))))
    }
}

fn square(name: &'static str, rows: &[Vec<f64>], order: usize) -> Result<Matrix> {
    let is_row = |row: &Vec<f64>| row.len() == order && row.iter().all(|x| x.is_finite());
    if rows.len() != order || !rows.iter().all(is_row) {
        return Err(Error::argument(name, format!("must be {order} × {order} finite numbers")));
    }
    Ok(Matrix::from_fn(order, order, |i, j| rows[i][j]))
}

/// The correlations that these partial ones imply.
fn correlations(name: &'static str, partial: &[Vec<f64>], order: usize) -> Result<Matrix> {
    let none = || Ok(Matrix::zeros(order, order));
    let partial = if partial.is_empty() { none() } else { square(name, partial, order) }?;
    if pairs(order).any(|(i, j)| (partial[(i, j)] - partial[(j, i)]).abs() > 1e-8) {
        return Err(Error::argument(name, "must be symmetric"));
    }
    let precision =
        Matrix::from_fn(order, order, |i, j| if i == j { 1.0 } else { -partial[(i, j)] });
    let problem = "has partial correlations that no variables can have at once; make them smaller";
    let covariance = precision.inverse().map_err(|_| Error::argument(name, problem))?;
    Ok(scaled(&covariance, &Vec::from_iter((0..order).map(|j| covariance[(j, j)].recip()))))
}

/// `matrix` with the variance of each variable multiplied by its entry of `factors`.
fn scaled(matrix: &Matrix, factors: &[f64]) -> Matrix {
    let order = factors.len();
    Matrix::from_fn(order, order, |i, j| matrix[(i, j)] * (factors[i] * factors[j]).sqrt())
}

/// The normal distribution with this `covariance`. Its precision is exactly zero where the `partial`
/// correlations are, since rounding would make edges of those pairs.
fn with_covariance(covariance: &Matrix, partial: &[Vec<f64>]) -> Result<CentredNormal> {
    let (precision, order) = (covariance.inverse()?, covariance.rows());
    let is_zero = |i: usize, j: usize| i != j && partial.get(i).is_none_or(|row| row[j] == 0.0);
    let entry = |i, j| if is_zero(i, j) { 0.0 } else { precision[(i, j)] };
    CentredNormal::with_precision(&Matrix::from_fn(order, order, entry))
}

/// The covariance of innovations with these `correlations` under which every variable has a
/// stationary variance of 1, and that stationary covariance.
///
/// Each round divides the variance of an innovation by the stationary variance that resulted. One
/// goes to zero if the lags alone give its variable more than all of its variance.
fn with_unit_variances(lags: &Matrix, correlations: &Matrix) -> Result<(Matrix, Matrix)> {
    const MOST_ROUNDS: usize = 5000;
    let mut variances = vec![1.0; lags.rows()];
    for _ in 0..if is_stationary(lags) { MOST_ROUNDS } else { 0 } {
        let innovations = scaled(correlations, &variances);
        let stationary = stationary_covariance(lags, innovations.clone());
        if (0..lags.rows()).all(|j| (stationary[(j, j)] - 1.0).abs() < 5e-12) {
            return Ok((innovations, stationary));
        }
        variances.iter_mut().enumerate().for_each(|(j, variance)| *variance /= stationary[(j, j)]);
        if variances.iter().any(|&variance| variance < 1e-6) {
            break;
        }
    }
    let problem = "has weights that would explain more than all of some variable's variance; make \
                   them smaller";
    Err(Error::argument("temporal", problem))
}
