//! One population of the multilevel autoregression, and the people that are drawn from it.

use rand::RngExt;
use rand_distr::ChiSquared;

use super::stationary::{is_stationary, made_stationary, stationary_covariance};
use crate::error::{Error, Result};
use crate::kernel::{Cholesky, Matrix, dot};
use crate::pairs::pairs;
use crate::random::{self, Stream};
use crate::temporal::StudyDesign;
use crate::temporal::model::Population;

/// A person's slopes are drawn at most so often before they are shrunk.
const MOST_ATTEMPTS: usize = 20;

/// A centred normal distribution.
#[derive(Clone, Debug)]
pub(super) struct CentredNormal {
    precision: Matrix,
    factor: Cholesky,
}

impl CentredNormal {
    pub fn with_precision(precision: &Matrix) -> Result<Self> {
        let factor = Cholesky::of(precision, precision.rows())?;
        Ok(Self { precision: precision.clone(), factor })
    }

    fn draw(&self, rng: &mut Stream) -> Vec<f64> {
        let mut values = Vec::from_iter((0..self.factor.size()).map(|_| random::normal(rng)));
        self.factor.solve_upper_in_place(&mut values);
        values
    }

    fn partial_correlations(&self) -> Vec<f64> {
        let k = &self.precision;
        pairs(k.rows()).map(|(i, j)| -k[(i, j)] / (k[(i, i)] * k[(j, j)]).sqrt()).collect()
    }
}

/// The parameters of the model, in the units of the scores.
#[derive(Clone, Debug)]
pub(super) struct Autoregression {
    /// The mean scores at the average of every trend and covariate.
    pub means: Vec<f64>,
    /// B, whose entry (j, k) is the effect of k on j a step later.
    pub lags: Matrix,
    /// Δ for each moderator column, laid out as B.
    pub changes: Vec<Matrix>,
    /// Those of the average person, with the precision Θ.
    pub innovations: CentredNormal,
    /// The deviations at the start of a run, with the covariance Σ₀.
    pub start: CentredNormal,
    /// People's means, with the precision Ψ. A fit of one person has none.
    pub between: Option<CentredNormal>,
    /// τ, laid out as B, if people differ in their slopes.
    pub slope_sds: Option<Matrix>,
    /// ν, which is infinite if people share Θ.
    pub freedom: f64,
    /// The variables in which people have spreads of their own, and the logs of those.
    pub log_spreads: Option<(Vec<usize>, CentredNormal)>,
    /// Term × variable, without the intercept.
    pub prompt_effects: Matrix,
    pub person_effects: Matrix,
}

/// One person's parameters.
pub(super) struct Respondent<'a> {
    population: &'a Autoregression,
    pub means: Vec<f64>,
    spreads: Vec<f64>,
    lags: Matrix,
    /// With Θ = UᵀU, the person's precision is UᵀWU. This is the factor of W, whose mean is I.
    relative_precision: Option<Cholesky>,
}

impl Autoregression {
    /// The model of a `population` in the units of the scores.
    pub fn of(population: &Population, spread_nodes: &[usize]) -> Result<Self> {
        let order = population.lags.rows();
        let has_people = population.between.order() > 0;
        let [prompt, person] = [&population.prompt_effects, &population.person_effects];
        let from_row = |first: bool, effects: &Matrix| {
            let first = usize::from(first);
            Matrix::from_fn(effects.rows() - first, order, |k, j| effects[(first + k, j)])
        };
        let between = has_people.then(|| CentredNormal::with_precision(population.between.theta()));
        let log_spreads = (!spread_nodes.is_empty())
            .then(|| CentredNormal::with_precision(&population.spread_precision));
        Ok(Self {
            means: if has_people { person } else { prompt }.row(0)[..order].to_vec(),
            lags: population.lags.clone(),
            changes: population.changes.clone(),
            innovations: CentredNormal::with_precision(population.contemporaneous.theta())?,
            start: CentredNormal::with_precision(&population.start_precision)?,
            between: between.transpose()?,
            slope_sds: Some(population.slope_sds.clone()).filter(|sds| sds.rows() > 0),
            freedom: population.freedom,
            log_spreads: log_spreads.transpose()?.map(|logs| (spread_nodes.to_vec(), logs)),
            prompt_effects: from_row(!has_people, prompt),
            person_effects: from_row(has_people, person),
        })
    }

    /// The standardised weights of the temporal, the contemporaneous and any between-person network,
    /// in the order of a fit's pairs.
    pub fn networks(&self) -> Result<Vec<Vec<f64>>> {
        let (order, innovations) = (self.means.len(), self.innovations.precision.inverse()?);
        let covariance = stationary_covariance(&made_stationary(self.lags.clone()), innovations);
        let lag = |(a, b)| self.lags[(b, a)] * (covariance[(a, a)] / covariance[(b, b)]).sqrt();
        let temporal = (0..order * order).map(|pair| lag((pair / order, pair % order))).collect();
        let others = [&self.innovations].into_iter().chain(&self.between);
        Ok([temporal].into_iter().chain(others.map(CentredNormal::partial_correlations)).collect())
    }

    /// The person who has the population's parameters, for runs of at most so many `steps`.
    ///
    /// The model does not require stationary slopes, and a panel's can well be otherwise. But a long
    /// run would then grow without bound, so for one they are shrunk until they are stationary.
    pub fn average_person(&self, steps: usize) -> Respondent<'_> {
        let (lags, is_short) = (self.lags.clone(), steps < StudyDesign::DIARY_PROMPTS);
        Respondent {
            population: self,
            means: self.means.clone(),
            spreads: vec![1.0; self.means.len()],
            lags: if is_short { lags } else { made_stationary(lags) },
            relative_precision: None,
        }
    }

    /// A new person with these columns of the `moderators`, or else with their means. Slopes that
    /// are not stationary are drawn again, and in the end shrunk.
    pub fn draw_person(
        &self,
        steps: usize,
        moderators: &[f64],
        rng: &mut Stream,
    ) -> Result<Respondent<'_>> {
        let (mut person, order) = (self.average_person(steps), self.means.len());
        if let Some(between) = &self.between {
            person.means.iter_mut().zip(between.draw(rng)).for_each(|(mean, own)| *mean += own);
        }
        if let Some((nodes, logs)) = &self.log_spreads {
            nodes.iter().zip(logs.draw(rng)).for_each(|(&j, log)| person.spreads[j] = log.exp());
        }
        if self.freedom.is_finite() {
            person.relative_precision = Some(draw_unit_wishart(order, self.freedom, rng)?);
        }
        if let Some(sds) = &self.slope_sds {
            let shift = |j, k| -> f64 {
                self.changes.iter().zip(moderators).map(|(changes, m)| changes[(j, k)] * m).sum()
            };
            let mut slope =
                |j, k| self.lags[(j, k)] + shift(j, k) + sds[(j, k)] * random::normal(rng);
            let mut draw = || Matrix::from_fn(order, order, &mut slope);
            let stationary =
                std::iter::repeat_with(&mut draw).take(MOST_ATTEMPTS).find(is_stationary);
            person.lags = stationary.unwrap_or_else(|| made_stationary(draw()));
        }
        Ok(person)
    }
}

/// The factor of a Wishart matrix with the mean I. It is AAᵀ/`freedom`, with Bartlett's triangle A.
fn draw_unit_wishart(order: usize, freedom: f64, rng: &mut Stream) -> Result<Cholesky> {
    let mut root = Matrix::zeros(order, order);
    for i in 0..order {
        root.row_mut(i)[..i].fill_with(|| random::normal(rng));
        let square = ChiSquared::new(freedom - i as f64);
        root[(i, i)] = rng.sample(square.map_err(|e| Error::Numerical(e.to_string()))?).sqrt();
    }
    let entry = |i, j| dot(root.row(i), root.row(j)) / freedom;
    Ok(Cholesky::of(&Matrix::from_fn(order, order, entry), order)?)
}

impl Respondent<'_> {
    /// Draws a run of so many `steps`, and gives the number and the scores of each to `visit`.
    pub fn run(&self, steps: usize, rng: &mut Stream, mut visit: impl FnMut(usize, &mut [f64])) {
        let Autoregression { innovations, start, .. } = self.population;
        let (mut deviations, order) = (start.draw(rng), self.means.len());
        let (mut next, mut scores) = (vec![0.0; order], vec![0.0; order]);
        for step in 0..steps {
            if step > 0 {
                next.fill_with(|| random::normal(rng));
                for factor in self.relative_precision.iter().chain([&innovations.factor]) {
                    factor.solve_upper_in_place(&mut next);
                }
                for (j, next) in next.iter_mut().enumerate() {
                    *next +=
                        self.lags.row(j).iter().zip(&deviations).map(|(b, u)| b * u).sum::<f64>();
                }
                std::mem::swap(&mut deviations, &mut next);
            }
            (0..order).for_each(|j| scores[j] = self.means[j] + self.spreads[j] * deviations[j]);
            visit(step, &mut scores);
        }
    }
}
