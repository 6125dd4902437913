//! Monte Carlo maximum likelihood in an [`ExponentialFamily`], from one sample of states.
//!
//! Z(θ) is estimated by reweighting the sample (Geyer and Thompson 1992). Newton steps maximise the
//! estimated likelihood for as long as the weights stay even; an [`MleSearch`](super::MleSearch)
//! then draws a new sample. Each step comes from conjugate gradients, so the covariance matrix of
//! the statistics need not be formed.

use std::sync::Arc;

use super::ExponentialFamily;
use crate::error::Result;
use crate::kernel::{Cholesky, Matrix, Padded, add_scaled, dot};
use crate::model::States;
use crate::progress::Progress;

/// States with importance weights that make them represent the distribution at θ.
#[derive(Clone, Debug)]
pub(crate) struct WeightedStates {
    pub states: Arc<States>,
    pub theta: Vec<f64>,
    /// The log weights, up to a constant.
    pub energies: Padded,
    /// Whether these are all possible states, which represent any θ exactly.
    pub is_exhaustive: bool,
}

impl WeightedStates {
    /// States that were drawn at θ.
    pub fn drawn(states: States, theta: Vec<f64>) -> Self {
        Self {
            energies: states.by_state(|_| 0.0),
            states: states.into(),
            theta,
            is_exhaustive: false,
        }
    }

    /// All states of a family without covariates, at θ = 0.
    pub fn all_states(family: &ExponentialFamily) -> Self {
        let theta = vec![0.0; family.dimension()];
        Self { is_exhaustive: true, ..Self::drawn(States::all(family.levels.clone()), theta) }
    }

    /// Reweights the states to represent another `theta`.
    pub fn move_to(&mut self, family: &ExponentialFamily, theta: &[f64]) {
        let mut step = theta.to_vec();
        add_scaled(&mut step, -1.0, &self.theta);
        self.states.add_energies(&family.pairs, &step, &mut self.energies);
        self.theta = theta.to_vec();
    }

    pub fn step_from(&self, start: &Self) -> Vec<f64> {
        self.theta.iter().zip(&start.theta).map(|(to, from)| to - from).collect()
    }

    /// Tilts the weights until the statistics have these `means`, which a far larger sample gave at
    /// the same θ. A combination of categories that this sample lacks cannot be matched, so the
    /// tilt has a prior that is worth one state.
    pub fn calibrate(
        &mut self,
        family: &ExponentialFamily,
        means: &[f64],
        progress: &Progress,
    ) -> Result<()> {
        let theta = self.theta.clone();
        let goal = Goal::new(family, |_, _| true, (means, self.states.len() as f64), (&theta, 1.0));
        (0..3).try_for_each(|_| goal.maximise(self, progress).map(drop))?;
        self.theta = theta;
        Ok(())
    }

    /// The probability of each state.
    pub fn weights(&self) -> Padded {
        let mut weights = self.energies.clone();
        self.states.normalise(&mut weights);
        weights
    }

    /// The effective sample size under these `weights`, as a share of the number of states.
    fn efficiency(&self, weights: &[f64]) -> f64 {
        if self.is_exhaustive {
            1.0
        } else {
            (self.states.len() as f64 * dot(weights, weights)).recip()
        }
    }
}

/// The means to be matched, and the parameters that are free to match them: all potentials, and the
/// couplings of some pairs.
pub(crate) struct Goal<'a> {
    pub family: &'a ExponentialFamily,
    /// The free pairs, and the indices of all free parameters among the family's statistics.
    pairs: Vec<(usize, usize)>,
    places: Vec<usize>,
    /// The target means. This and the next three fields have an entry for each of `places`.
    means: Vec<f64>,
    prior_mean: Vec<f64>,
    /// Roughly the variance of each statistic.
    variances: Vec<f64>,
    /// The precision of a normal prior about `prior_mean`, divided by the number of rows. It keeps
    /// θ finite where a category or a combination was never seen.
    ridge: Vec<f64>,
    /// A Newton decrement below this is small beside the sampling error of the means.
    tolerance: f64,
    /// The factor of the penalised covariance at a nearby θ, if that is known.
    nearby: Option<Cholesky>,
}

/// The least efficiency at which a sample is still used.
pub(super) const LEAST_EFFICIENCY: f64 = 0.3;

/// Down to this efficiency, the covariance of the statistics is about what it was under even weights.
const NEARBY_EFFICIENCY: f64 = 0.5;

/// The least precision of the prior of a potential or a coupling: that of a standard deviation of 2
/// in the log odds. A prior worth a few rows would leave two rare items almost free, since their
/// product hardly varies. One row that a sample lacks would then move their coupling by hundreds.
const LEAST_PRECISION: f64 = 0.25;

impl<'a> Goal<'a> {
    /// The `means` come from this many `rows`. The couplings' prior is centred at `prior_mean` and
    /// is worth `prior_rows` rows, or more where there are few rows for each free coupling.
    pub fn new(
        family: &'a ExponentialFamily,
        is_free: impl Fn(usize, usize) -> bool,
        (means, rows): (&[f64], f64),
        (prior_mean, prior_rows): (&[f64], f64),
    ) -> Self {
        let (levels, order) = (&family.levels, family.variables.len());
        let free =
            (levels.count()..).zip(&family.pairs).filter(|(_, pair)| is_free(pair.0, pair.1));
        let (couplings, pairs): (Vec<usize>, Vec<(usize, usize)>) = free.unzip();
        let places: Vec<usize> = (0..levels.count()).chain(couplings).collect();

        let mut variances: Vec<f64> =
            means[..levels.count()].iter().map(|p| p.max(0.0) + 0.5 / rows).collect();
        let spread = |i: usize| {
            let shares = (i < order).then(|| levels.of(i).iter().zip(&variances[levels.places(i)]));
            shares.map_or(1.0, |shares| shares.map(|(x, share)| share * x * x).sum())
        };
        let spreads: Vec<f64> = (0..family.columns.len()).map(spread).collect();
        variances.extend(pairs.iter().map(|&(i, j)| spreads[i] * spreads[j]));
        let degree = 2.0 * pairs.len() as f64 / order as f64;
        let worth = prior_rows + degree * degree / rows;
        let ridge = |(k, variance): (usize, &f64)| {
            let precision = if k < levels.count() { 0.0 } else { worth * variance };
            precision.max(LEAST_PRECISION) / rows
        };
        Self {
            means: places.iter().map(|&k| means[k]).collect(),
            prior_mean: places.iter().map(|&k| prior_mean[k]).collect(),
            ridge: variances.iter().enumerate().map(ridge).collect(),
            tolerance: 0.05 * places.len() as f64 / rows,
            nearby: None,
            family,
            pairs,
            places,
            variances,
        }
    }

    /// Takes the `covariance` of all statistics at a nearby θ for the true one while the weights are fairly even,
    /// and as the preconditioner of conjugate gradients beyond. No variable may have quadratic potentials.
    pub fn near(self, covariance: &Matrix) -> Self {
        let mut penalised = covariance.submatrix(&self.places);
        self.ridge.iter().enumerate().for_each(|(k, ridge)| penalised[(k, k)] += ridge);
        Self { nearby: Cholesky::of(&penalised, self.places.len()).ok(), ..self }
    }

    /// The number of free parameters.
    pub fn dimension(&self) -> usize {
        let (family, order) = (self.family, self.family.variables.len());
        let free_potentials =
            |i: usize| if family.is_quadratic(i) { 2 } else { family.levels.of(i).len() - 1 };
        (0..order).map(free_potentials).sum::<usize>() + self.pairs.len()
    }

    fn free_part(&self, all: &[f64]) -> Vec<f64> {
        self.places.iter().map(|&k| all[k]).collect()
    }

    /// The derivative of the penalised log likelihood of a row, where the statistics have these `means`.
    fn gradient(&self, theta: &[f64], means: &[f64]) -> Vec<f64> {
        let derivative = |(k, &place): (usize, &usize)| {
            self.means[k] - means[k] - self.ridge[k] * (theta[place] - self.prior_mean[k])
        };
        self.places.iter().enumerate().map(derivative).collect()
    }

    /// The preconditioner of conjugate gradients. Without a [nearby](Self::near) covariance, it divides by
    /// the variances, and projects the potentials of a Blume-Capel variable on quadratics.
    fn precondition(&self, residual: &[f64]) -> Vec<f64> {
        if let Some(factor) = &self.nearby {
            let mut solution = residual.to_vec();
            factor.solve_in_place(&mut solution);
            return solution;
        }
        let mut scaled: Vec<f64> =
            residual.iter().zip(&self.variances).map(|(r, v)| r / v).collect();
        for i in (0..self.family.variables.len()).filter(|&i| self.family.is_quadratic(i)) {
            let (range, levels) = (self.family.levels.places(i), self.family.levels.of(i));
            let variances = &self.variances[range.clone()];
            let product = |a: &[f64], b: &[f64]| -> f64 {
                variances.iter().zip(a).zip(b).map(|((v, a), b)| v * a * b).sum()
            };
            let (mut basis, mut projection) = (Vec::<Vec<f64>>::new(), vec![0.0; range.len()]);
            for power in 0..3 {
                let mut next: Vec<f64> = levels.iter().map(|x| x.powi(power)).collect();
                for earlier in &basis {
                    let share = product(&next, earlier) / product(earlier, earlier);
                    add_scaled(&mut next, -share, earlier);
                }
                let share = dot(&next, &residual[range.clone()]) / product(&next, &next);
                add_scaled(&mut projection, share, &next);
                basis.push(next);
            }
            scaled[range].copy_from_slice(&projection);
        }
        scaled
    }

    /// Solves (C + ridge) x = `gradient` by conjugate gradients, where C is the covariance of the
    /// statistics. A category that is too rare among the states counts as having its target share,
    /// which bounds its step.
    fn solve(
        &self,
        states: &States,
        (weights, means): (&[f64], &[f64]),
        gradient: &[f64],
    ) -> Vec<f64> {
        const MOST_STEPS: usize = 150;
        let mut diagonal = self.ridge.clone();
        (0..self.family.levels.count())
            .for_each(|k| diagonal[k] += (self.means[k] - means[k]).max(0.0));
        let (mut solution, mut residual) = (vec![0.0; gradient.len()], gradient.to_vec());
        let mut direction = self.precondition(&residual);
        let (mut size, mut gained, mut work) =
            (dot(&residual, &direction), 0.0, states.by_state(|_| 0.0));
        for _ in 0..MOST_STEPS {
            work.fill(-dot(means, &direction));
            states.add_energies(&self.pairs, &direction, &mut work);
            work.iter_mut().zip(weights).for_each(|(energy, weight)| *energy *= weight);
            let mut image = states.sums(&self.pairs, &work);
            image.iter_mut().zip(&diagonal).zip(&direction).for_each(|((x, d), v)| *x += d * v);
            let length = size / dot(&direction, &image);
            if !length.is_normal() {
                break;
            }
            add_scaled(&mut solution, length, &direction);
            add_scaled(&mut residual, -length, &image);
            gained += length * size;
            let mut next = self.precondition(&residual);
            let last = std::mem::replace(&mut size, dot(&residual, &next));
            if size < 2e-3 * gained {
                break;
            }
            add_scaled(&mut next, size / last, &direction);
            direction = next;
        }
        solution
    }

    /// The squared Mahalanobis length of a difference in the statistics' means, under their
    /// covariance in `sample`.
    pub fn squared_distance(&self, sample: &WeightedStates, difference: &[f64]) -> f64 {
        let (weights, difference) = (sample.weights(), self.free_part(difference));
        let means = sample.states.sums(&self.pairs, &weights);
        dot(&difference, &self.solve(&sample.states, (&weights, &means), &difference))
    }

    /// Maximises the penalised likelihood by damped Newton steps, reweighting `sample` as θ moves.
    /// Returns the sample's efficiency at the maximum, or `None` if that was not reached.
    pub fn maximise(
        &self,
        sample: &mut WeightedStates,
        progress: &Progress,
    ) -> Result<Option<f64>> {
        const MOST_STEPS: usize = 40;
        let states = sample.states.clone();
        for _ in 0..MOST_STEPS {
            progress.check()?;
            let mut weights = sample.energies.clone();
            let before = states.normalise(&mut weights);
            let efficiency = sample.efficiency(&weights);
            if efficiency < LEAST_EFFICIENCY {
                break;
            }
            let means = states.sums(&self.pairs, &weights);
            let gradient = self.gradient(&sample.theta, &means);
            let is_near =
                self.nearby.is_some() && efficiency >= NEARBY_EFFICIENCY && !sample.is_exhaustive;
            let step = match is_near {
                true => self.precondition(&gradient),
                false => self.solve(&states, (&weights, &means), &gradient),
            };
            let (decrement, mut gains) = (dot(&gradient, &step), states.by_state(|_| 0.0));
            states.add_energies(&self.pairs, &step, &mut gains);

            let (linear, mut length) = (decrement + dot(&means, &step), 1.0);
            let penalty: f64 =
                step.iter().zip(&self.ridge).map(|(x, ridge)| 0.5 * ridge * x * x).sum();
            let is_too_far = |length: f64, weights: &mut Padded| {
                weights.copy_from_slice(&sample.energies);
                add_scaled(weights, length, &gains);
                let gain =
                    length * (linear - length * penalty) + before - states.normalise(weights);
                gain < 0.1 * length * decrement - 1e-12
                    || sample.efficiency(weights) < 0.5 * LEAST_EFFICIENCY
            };
            while is_too_far(length, &mut weights) && length > 1e-6 {
                length *= 0.5;
            }
            add_scaled(&mut sample.energies, length, &gains);
            self.places.iter().zip(step).for_each(|(&k, step)| sample.theta[k] += length * step);
            if decrement < self.tolerance {
                return Ok(Some(sample.efficiency(&weights)));
            }
        }
        Ok(None)
    }

    /// The derivative of the penalised log likelihood of a row, at `sample` and along a `step`.
    fn slope(&self, sample: &WeightedStates, step: &[f64]) -> f64 {
        let means = sample.states.sums(&self.pairs, &sample.weights());
        dot(&self.gradient(&sample.theta, &means), &self.free_part(step))
    }

    /// Whether the likelihood at a `fresh` sample's θ still rises along the step from `start`, up
    /// to Monte Carlo error. The variance of the step's energy is about its slope at the start.
    pub fn has_not_overshot(&self, start: &WeightedStates, fresh: &WeightedStates) -> bool {
        let step = fresh.step_from(start);
        let error = (self.slope(start, &step).abs() / fresh.states.len() as f64).sqrt();
        self.slope(fresh, &step) > -3.0 * error
    }

    /// Whether a `fresh` sample shows no mode that an `optimised` one, reweighted to the same θ,
    /// lacks.
    ///
    /// Such a mode lies where the pairwise terms are far larger than in any row of the data, as
    /// when all symptoms are present. So even a small mode moves their mean by many standard
    /// errors.
    pub fn shows_no_new_mode(&self, optimised: &WeightedStates, fresh: &WeightedStates) -> bool {
        const STANDARD_ERRORS: f64 = 3.0;
        let mut couplings = fresh.theta.clone();
        couplings[..self.family.levels.count()].fill(0.0);
        let summary = |sample: &WeightedStates| {
            let (weights, mut energies) = (sample.weights(), sample.states.by_state(|_| 0.0));
            sample.states.add_energies(&self.family.pairs, &couplings, &mut energies);
            let mean = dot(&weights, &energies);
            let squares = weights.iter().zip(energies.iter()).map(|(w, x)| w * (x - mean).powi(2));
            (mean, squares.sum::<f64>(), dot(&weights, &weights))
        };
        let (expected, variance, optimised_share) = summary(optimised);
        let (found, _, fresh_share) = summary(fresh);
        found - expected <= STANDARD_ERRORS * (variance * (optimised_share + fresh_share)).sqrt()
    }

    /// What the penalised log likelihood of a row gains from `start` to a `fresh` sample's θ.
    ///
    /// The ratio of the two Z comes from the fresh states, which show any mode that the step has
    /// opened. If they miss the states of the start, that understates the gain.
    pub fn gain(&self, start: &WeightedStates, fresh: &WeightedStates) -> f64 {
        let (back, mut energies) =
            (self.free_part(&start.step_from(fresh)), fresh.energies.clone());
        fresh.states.add_energies(&self.pairs, &back, &mut energies);
        let log_ratio = fresh.states.normalise(&mut energies) - (fresh.states.len() as f64).ln();
        log_ratio - dot(&back, &self.means) + self.penalty(&start.theta)
            - self.penalty(&fresh.theta)
    }

    fn penalty(&self, theta: &[f64]) -> f64 {
        let terms = self.places.iter().zip(&self.prior_mean).zip(&self.ridge);
        terms.map(|((&k, prior_mean), ridge)| 0.5 * ridge * (theta[k] - prior_mean).powi(2)).sum()
    }

    /// The most by which the share of any category in `sample` misses the goal.
    pub fn largest_miss(&self, sample: &WeightedStates) -> f64 {
        let shares = sample.states.sums(&[], &sample.weights());
        let misses = shares.iter().zip(&self.means).map(|(found, wanted)| (found - wanted).abs());
        misses.fold(0.0, f64::max)
    }

    /// `theta`, with its free parameters taken from `source`.
    pub fn with_free_part(&self, mut theta: Vec<f64>, source: &[f64]) -> Vec<f64> {
        self.places.iter().for_each(|&k| theta[k] = source[k]);
        theta
    }
}
