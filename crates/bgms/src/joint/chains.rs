//! Markov chains that are shown to have reached the distribution of some discrete variables.
//!
//! No fixed number of Gibbs sweeps is enough for every network: strong weights make modes that a
//! chain never leaves. So many chains start as far apart as the weights can hold them, and run for
//! twice as long each time until they cannot be told apart. If that takes too long, each gets a
//! ladder of tempered copies, down which its state can melt and come back in another mode.

use rand::RngExt;

use super::{Budget, Joint, Own, Variable};
use crate::error::Result;
use crate::kernel::{Categories, Matrix, add_scaled, dot};
use crate::progress::Progress;
use crate::random::{self, Stream};

/// The number of chains, which advance together.
pub(crate) const CHAINS: usize = 64;

/// A run shows that the chains mix if it is this many autocorrelation times long.
const TIMES_PER_RUN: f64 = 10.0;

/// Kept states are this many autocorrelation times apart, which leaves a correlation near e⁻⁶.
const TIMES_PER_ROW: f64 = 3.0;

/// The lengths of the first run, and of the last one without tempering.
const SHORTEST_RUN: usize = 16;
const LONGEST_PLAIN_RUN: usize = 1 << 11;

const MOST_RUNGS: usize = 128;

type Lanes = [f64; CHAINS];

/// The chains of p(x)^`power`.
#[derive(Clone, Debug)]
struct Rung {
    power: f64,
    joint: Joint,
    /// Variable × chain.
    scores: Matrix,
}

impl Rung {
    fn new(joint: &Joint, power: f64, scores: Matrix) -> Self {
        let mut joint = joint.clone();
        joint.neighbours.iter_mut().flatten().for_each(|(_, coupling)| *coupling *= power);
        for own in &mut joint.own {
            if let Own::Discrete(mains) = own {
                *mains = Categories::new(mains.logs().iter().map(|log| power * log).collect());
            }
        }
        Self { power, joint, scores }
    }

    fn sweep(&mut self, pushes: &Matrix, rng: &mut Stream) {
        let mut slopes = [0.0; CHAINS];
        for i in 0..self.scores.rows() {
            self.joint.condition(i, &self.scores, &mut slopes);
            add_scaled(&mut slopes, self.power, pushes.row(i));
            self.joint.draw(i, &slopes, rng, self.scores.row_mut(i));
        }
    }
}

/// Chains of a distribution that has discrete variables only.
#[derive(Clone, Debug)]
pub(crate) struct Chains {
    /// By falling power, from 1.
    rungs: Vec<Rung>,
    /// Variable × chain: what covariates add to each slope.
    pushes: Matrix,
    rounds: usize,
    /// The rounds after which a state counts as independent of the last.
    spacing: usize,
}

impl Chains {
    /// Runs chains until they mix under each of some `typical` pushes, if there are any, and keeps
    /// the slowest. Kept states will be at least `least_spacing` sweeps apart.
    pub fn settle(
        joint: &Joint,
        typical: &[Vec<f64>],
        least_spacing: usize,
        budget: &mut Budget,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<Self> {
        let mut settle =
            |push: &[f64]| Self::settle_under(joint, push, least_spacing, budget, rng, progress);
        let all: Vec<Self> = typical.iter().map(|push| settle(push)).collect::<Result<_>>()?;
        match all.into_iter().max_by_key(|chains| (chains.rungs.len(), chains.spacing)) {
            // A state must now forget another distribution too, not only its last value.
            Some(slowest) => Ok(Self { spacing: 2 * slowest.spacing, ..slowest }),
            None => settle(&vec![0.0; joint.variables.len()]),
        }
    }

    /// The same chains with states that are only one autocorrelation time apart, which gives a
    /// mean more cheaply.
    pub fn closer(self) -> Self {
        Self { spacing: self.spacing.div_ceil(TIMES_PER_ROW as usize), ..self }
    }

    /// The sweeps that so many `states` take.
    pub fn sweeps_for(&self, states: usize) -> usize {
        states.div_ceil(CHAINS).saturating_mul(self.spacing * self.rungs.len())
    }

    /// Sets the pushes of one chain.
    pub fn push(&mut self, chain: usize, pushes: impl Iterator<Item = f64>) {
        pushes.enumerate().for_each(|(i, push)| self.pushes[(i, chain)] = push);
    }

    fn settle_under(
        joint: &Joint,
        push: &[f64],
        least_spacing: usize,
        budget: &mut Budget,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<Self> {
        let (starts, direction) = dispersed_starts(joint, rng);
        let pushes = Matrix::from_fn(push.len(), CHAINS, |i, _| push[i]);
        let mut chains =
            Self { rungs: vec![Rung::new(joint, 1.0, starts)], pushes, rounds: 0, spacing: 0 };
        let mut time = chains.mix(LONGEST_PLAIN_RUN, &direction, budget, rng, progress)?;
        if time.is_none() {
            chains.rungs.extend(ladder(joint, &chains.pushes, rng, progress)?.into_iter().rev());
            time = chains.mix(usize::MAX, &direction, budget, rng, progress)?;
        }
        let time = time.ok_or_else(|| budget.exhausted())?;
        chains.spacing = least_spacing.max((TIMES_PER_ROW * time).ceil() as usize).max(1);
        Ok(chains)
    }

    /// The next scores of all chains: variable × chain.
    pub fn next(&mut self, rng: &mut Stream, progress: &Progress) -> Result<&Matrix> {
        (0..self.spacing).try_for_each(|_| self.advance(rng, progress))?;
        Ok(&self.rungs[0].scores)
    }

    /// The autocorrelation time, from the first run that is long enough to measure it. The runs
    /// before that one, and at least one, are its warm-up.
    fn mix(
        &mut self,
        longest: usize,
        direction: &[f64],
        budget: &mut Budget,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<Option<f64>> {
        (0..SHORTEST_RUN).try_for_each(|_| self.advance(rng, progress))?;
        for length in (SHORTEST_RUN.ilog2()..=longest.ilog2()).map(|doublings| 1 << doublings) {
            budget.spend(length * self.rungs.len())?;
            let time = self.autocorrelation_time(length, direction, rng, progress)?;
            if TIMES_PER_RUN * time <= length as f64 {
                return Ok(Some(time));
            }
        }
        Ok(None)
    }

    /// Runs `length` rounds, and watches each score and their sum along `direction`. The variance
    /// of a chain's mean is τ/`length` of the total, so chains that are stuck give τ near `length`.
    fn autocorrelation_time(
        &mut self,
        length: usize,
        direction: &[f64],
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<f64> {
        let mut watched = vec![([0.0; CHAINS], 0.0); direction.len() + 1];
        let mut along = [0.0; CHAINS];
        for _ in 0..length {
            self.advance(rng, progress)?;
            let scores = &self.rungs[0].scores;
            scores.combine_rows(direction.iter().copied().enumerate(), &mut along);
            let series = (0..scores.rows()).map(|i| scores.row(i)).chain([along.as_slice()]);
            for ((sums, squares), values) in watched.iter_mut().zip(series) {
                add_scaled(sums, 1.0, values);
                *squares += dot(values, values);
            }
        }
        let count = (length * CHAINS) as f64;
        let time = |(sums, squares): &(Lanes, f64)| {
            let total = squares / count - (sums.iter().sum::<f64>() / count).powi(2);
            if total > 0.0 { variance(sums) / (length as f64 * total) } else { 0.0 }
        };
        Ok(watched.iter().map(time).fold(0.0, f64::max))
    }

    /// Sweeps every rung, and offers exchanges between neighbours: the even pairs and the odd ones
    /// in turn, which keeps a state moving in one direction.
    fn advance(&mut self, rng: &mut Stream, progress: &Progress) -> Result<()> {
        self.rungs.iter_mut().for_each(|rung| rung.sweep(&self.pushes, rng));
        self.rounds += 1;
        for upper in (self.rounds % 2..self.rungs.len() - 1).step_by(2) {
            let [above, below] = [upper, upper + 1]
                .map(|k| log_weights(&self.rungs[0].joint, &self.pushes, &self.rungs[k].scores));
            let (top, bottom) = self.rungs.split_at_mut(upper + 1);
            let (upper, lower) = (&mut top[upper], &mut bottom[0]);
            for chain in 0..CHAINS {
                if random::accept((upper.power - lower.power) * (below[chain] - above[chain]), rng)
                {
                    for i in 0..upper.scores.rows() {
                        std::mem::swap(
                            &mut upper.scores[(i, chain)],
                            &mut lower.scores[(i, chain)],
                        );
                    }
                }
            }
        }
        progress.check()
    }
}

/// log p(x) + const for each chain.
fn log_weights(joint: &Joint, pushes: &Matrix, scores: &Matrix) -> Lanes {
    let (mut sums, mut slopes) = ([0.0; CHAINS], [0.0; CHAINS]);
    for (i, own) in joint.own.iter().enumerate() {
        let Own::Discrete(mains) = own else { continue };
        joint.condition(i, scores, &mut slopes);
        // A weight is met from both its ends, and a push only here.
        add_scaled(&mut slopes, 2.0, pushes.row(i));
        for ((sum, &score), slope) in sums.iter_mut().zip(scores.row(i)).zip(slopes) {
            *sum += mains.logs()[joint.variables[i].value(score) as usize] + 0.5 * score * slope;
        }
    }
    sums
}

fn variance(values: &Lanes) -> f64 {
    let mean = values.iter().sum::<f64>() / CHAINS as f64;
    values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / (CHAINS - 1) as f64
}

/// Rungs from the power 0, where a sweep is an exact draw, to just below 1. Steps of 0.7 over the
/// standard deviation of log p(x) have about 60% of the exchanges accepted.
fn ladder(
    joint: &Joint,
    pushes: &Matrix,
    rng: &mut Stream,
    progress: &Progress,
) -> Result<Vec<Rung>> {
    let (mut rungs, mut power) = (Vec::new(), 0.0);
    let mut scores = Matrix::zeros(joint.variables.len(), CHAINS);
    while power < 1.0 && rungs.len() < MOST_RUNGS {
        progress.check()?;
        let mut rung = Rung::new(joint, power, scores);
        (0..SHORTEST_RUN).for_each(|_| rung.sweep(pushes, rng));
        scores = rung.scores.clone();
        power += 0.7 / variance(&log_weights(joint, pushes, &scores)).sqrt();
        rungs.push(rung);
    }
    Ok(rungs)
}

/// Starting scores, and the signs of the corner that the weights favour most.
///
/// A mode can hold much of the mass and yet be hard to find. Such modes lie at corners, where the
/// weights gain most. So three quarters of the chains start at a corner that no single change
/// improves, or at the opposite one. The others start uniformly.
fn dispersed_starts(joint: &Joint, rng: &mut Stream) -> (Matrix, Vec<f64>) {
    const CORNERS: usize = 3 * CHAINS / 8;
    let top = |variable: &Variable| variable.categories().map_or(0, |count| count - 1);
    let tops: Vec<usize> = joint.variables.iter().map(top).collect();
    let corners: Vec<(f64, Vec<f64>)> = (0..CORNERS)
        .map(|k| {
            let sign = |_| if k == 0 || rng.random() { 1.0 } else { -1.0 };
            climb(joint, &tops, (0..tops.len()).map(sign).collect())
        })
        .collect();
    let starts = Matrix::from_fn(tops.len(), CHAINS, |i, chain| {
        let code = match corners.get(chain / 2) {
            Some((_, signs)) if (signs[i] > 0.0) == (chain % 2 == 0) => tops[i],
            Some(_) => 0,
            None => rng.random_range(0..=tops[i]),
        };
        joint.variables[i].score(code as f64)
    });
    let best = corners.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
    (starts, best.map(|(_, signs)| signs).unwrap_or_default())
}

/// Flips `signs` while that raises Σ ω_ij (s_i top_i)(s_j top_j), and returns that sum with them.
fn climb(joint: &Joint, tops: &[usize], mut signs: Vec<f64>) -> (f64, Vec<f64>) {
    const MOST_PASSES: usize = 20;
    let mut height = 0.0;
    for _ in 0..MOST_PASSES {
        let mut flipped = false;
        height = 0.0;
        for (i, neighbours) in joint.neighbours.iter().enumerate() {
            let pull: f64 = neighbours.iter().map(|&(j, w)| w * signs[j] * tops[j] as f64).sum();
            if pull * signs[i] < 0.0 {
                (signs[i], flipped) = (-signs[i], true);
            }
            height += pull.abs() * tops[i] as f64;
        }
        if !flipped {
            break;
        }
    }
    (height, signs)
}
