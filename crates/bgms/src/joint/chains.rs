//! Gibbs chains on discrete variables, run until they pass a convergence check.
//!
//! No fixed number of sweeps is enough for every network: strong weights make modes that a chain
//! never leaves. So many chains start from dispersed states, and run for twice as long each time
//! until they cannot be told apart. If that takes too long, they switch to parallel tempering
//! (Geyer 1991): each chain gets a ladder of flatter copies, through which its state can cross to
//! another mode.

use rand::RngExt;

use super::{Joint, NodePotential, Resources, Variable};
use crate::error::Result;
use crate::kernel::{Categories, Matrix, add_scaled, dot};
use crate::math::sample_variance;
use crate::progress::Progress;
use crate::random::{self, Stream};

/// The number of chains, which advance together.
pub(crate) const CHAINS: usize = 64;

/// A run shows that the chains mix if it is this many autocorrelation times long.
const TIMES_PER_RUN: f64 = 10.0;

/// Kept states are this many autocorrelation times apart, which leaves a correlation near e⁻⁶.
const TIMES_PER_ROW: f64 = 3.0;

/// The lengths in sweeps of the first run, and of the last one without tempering.
const SHORTEST_RUN: usize = 16;
const LONGEST_PLAIN_RUN: usize = 1 << 11;

const MOST_RUNGS: usize = 128;

/// One value for each chain.
type ByChain = [f64; CHAINS];

/// One rung of the temperature ladder: chains whose target is p(x)^`power`.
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
        for potential in &mut joint.potentials {
            if let NodePotential::Discrete(mains) = potential {
                *mains = Categories::new(mains.logs().iter().map(|log| power * log).collect());
            }
        }
        Self { power, joint, scores }
    }

    fn sweep(&mut self, offsets: Option<&Matrix>, rng: &mut Stream) {
        let mut slopes = [0.0; CHAINS];
        for i in 0..self.scores.rows() {
            self.joint.condition(i, &self.scores, &mut slopes);
            offsets.iter().for_each(|offsets| add_scaled(&mut slopes, self.power, offsets.row(i)));
            self.joint.draw(i, &slopes, rng, self.scores.row_mut(i));
        }
    }
}

/// Chains of a distribution that has discrete variables only.
#[derive(Clone, Debug)]
pub(crate) struct Chains {
    /// The rungs in order of decreasing power. The first has power 1.
    rungs: Vec<Rung>,
    /// Variable × chain: the covariates' contribution to each variable's slope, if they make one.
    offsets: Option<Matrix>,
    rounds: usize,
    /// The thinning interval: the rounds after which a state counts as independent of the last.
    spacing: usize,
}

impl Chains {
    /// Runs chains to convergence under each of some `typical` vectors of offsets, or without
    /// offsets if there are none, and keeps the slowest.
    pub fn converge(
        joint: &Joint,
        typical: &[Vec<f64>],
        resources: &mut Resources,
    ) -> Result<Self> {
        let mut converge = |offset: Option<&[f64]>| {
            let (mut chains, time) = Self::mixed(joint, offset, resources)?;
            chains.spacing = ((TIMES_PER_ROW * time).ceil() as usize).max(1);
            Ok(chains)
        };
        let all: Vec<Self> =
            typical.iter().map(|offset| converge(Some(offset))).collect::<Result<_>>()?;
        match all.into_iter().max_by_key(|chains| (chains.rungs.len(), chains.spacing)) {
            // The offsets change between kept states, so a chain must also adapt to a new target.
            Some(slowest) => Ok(Self { spacing: 2 * slowest.spacing, ..slowest }),
            None => converge(None),
        }
    }

    /// Keeps states at least so many `sweeps` apart.
    pub fn at_least_apart(self, sweeps: usize) -> Self {
        Self { spacing: self.spacing.max(sweeps), ..self }
    }

    /// Thins to one autocorrelation time instead, which estimates a mean more cheaply.
    pub fn less_thinned(self) -> Self {
        Self { spacing: self.spacing.div_ceil(TIMES_PER_ROW as usize), ..self }
    }

    /// The sweeps that so many `states` take.
    pub fn sweeps_for(&self, states: usize) -> usize {
        states.div_ceil(CHAINS).saturating_mul(self.spacing * self.rungs.len())
    }

    /// Sets the offsets of one chain.
    pub fn set_offsets(&mut self, chain: usize, offsets: impl Iterator<Item = f64>) {
        let variables = self.rungs[0].scores.rows();
        let all = self.offsets.get_or_insert_with(|| Matrix::zeros(variables, CHAINS));
        offsets.enumerate().for_each(|(i, offset)| all[(i, chain)] = offset);
    }

    /// Chains that have converged under these `offsets`, and their autocorrelation time.
    fn mixed(
        joint: &Joint,
        offsets: Option<&[f64]>,
        resources: &mut Resources,
    ) -> Result<(Self, f64)> {
        let (starts, direction) = dispersed_starts(joint, resources.rng);
        let offsets =
            offsets.map(|offsets| Matrix::from_fn(offsets.len(), CHAINS, |i, _| offsets[i]));
        let mut chains =
            Self { rungs: vec![Rung::new(joint, 1.0, starts)], offsets, rounds: 0, spacing: 0 };
        let mut time = chains.mix(LONGEST_PLAIN_RUN, &direction, resources)?;
        if time.is_none() {
            chains
                .rungs
                .extend(ladder(joint, chains.offsets.as_ref(), resources)?.into_iter().rev());
            time = chains.mix(usize::MAX, &direction, resources)?;
        }
        Ok((chains, time.ok_or_else(|| resources.exhausted())?))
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
        resources: &mut Resources,
    ) -> Result<Option<f64>> {
        (0..SHORTEST_RUN).try_for_each(|_| self.advance(resources.rng, resources.progress))?;
        for length in (SHORTEST_RUN.ilog2()..=longest.ilog2()).map(|doublings| 1 << doublings) {
            resources.spend(length * self.rungs.len())?;
            let time = self.autocorrelation_time(length, direction, resources)?;
            if TIMES_PER_RUN * time <= length as f64 {
                return Ok(Some(time));
            }
        }
        Ok(None)
    }

    /// Runs `length` rounds, and returns the largest autocorrelation time τ among the scores and
    /// their sum along `direction`. The variance of a chain's mean is τ/`length` of the total
    /// variance, so chains that are stuck give τ near `length`.
    fn autocorrelation_time(
        &mut self,
        length: usize,
        direction: &[f64],
        resources: &mut Resources,
    ) -> Result<f64> {
        let mut watched = vec![([0.0; CHAINS], 0.0); direction.len() + 1];
        let mut along = [0.0; CHAINS];
        for _ in 0..length {
            self.advance(resources.rng, resources.progress)?;
            let scores = &self.rungs[0].scores;
            scores.combine_rows(direction.iter().copied().enumerate(), &mut along);
            let series = (0..scores.rows()).map(|i| scores.row(i)).chain([along.as_slice()]);
            for ((sums, squares), values) in watched.iter_mut().zip(series) {
                add_scaled(sums, 1.0, values);
                *squares += dot(values, values);
            }
        }
        let count = (length * CHAINS) as f64;
        let time = |(sums, squares): &(ByChain, f64)| {
            let total = squares / count - (sums.iter().sum::<f64>() / count).powi(2);
            if total > 0.0 { sample_variance(sums) / (length as f64 * total) } else { 0.0 }
        };
        Ok(watched.iter().map(time).fold(0.0, f64::max))
    }

    /// Sweeps every rung, and proposes swaps between adjacent rungs. The even and the odd pairs
    /// take turns, which keeps a state moving in one direction along the ladder.
    fn advance(&mut self, rng: &mut Stream, progress: &Progress) -> Result<()> {
        self.rungs.iter_mut().for_each(|rung| rung.sweep(self.offsets.as_ref(), rng));
        self.rounds += 1;
        for upper in (self.rounds % 2..self.rungs.len() - 1).step_by(2) {
            let [above, below] = [upper, upper + 1].map(|k| {
                log_weights(&self.rungs[0].joint, self.offsets.as_ref(), &self.rungs[k].scores)
            });
            let (top, bottom) = self.rungs.split_at_mut(upper + 1);
            let (upper, lower) = (&mut top[upper], &mut bottom[0]);
            for chain in 0..CHAINS {
                let log_ratio = (upper.power - lower.power) * (below[chain] - above[chain]);
                if random::accept(log_ratio, rng) {
                    for cell in (0..upper.scores.rows()).map(|i| (i, chain)) {
                        std::mem::swap(&mut upper.scores[cell], &mut lower.scores[cell]);
                    }
                }
            }
        }
        progress.check()
    }
}

/// log p(x) + const for each chain.
fn log_weights(joint: &Joint, offsets: Option<&Matrix>, scores: &Matrix) -> ByChain {
    let (mut sums, mut slopes) = ([0.0; CHAINS], [0.0; CHAINS]);
    for (i, potential) in joint.potentials.iter().enumerate() {
        let NodePotential::Discrete(mains) = potential else { continue };
        joint.condition(i, scores, &mut slopes);
        // The sum below halves the slopes, because each weight is counted at both its ends. An
        // offset is counted once, so it is doubled here.
        offsets.iter().for_each(|offsets| add_scaled(&mut slopes, 2.0, offsets.row(i)));
        for ((sum, &score), slope) in sums.iter_mut().zip(scores.row(i)).zip(slopes) {
            *sum += mains.logs()[joint.variables[i].value(score) as usize] + 0.5 * score * slope;
        }
    }
    sums
}

/// The rungs from power 0, where a sweep is an exact draw, to just below 1. Steps of 0.7 divided by
/// the standard deviation of log p(x) get about 60% of the swaps accepted.
fn ladder(joint: &Joint, offsets: Option<&Matrix>, resources: &mut Resources) -> Result<Vec<Rung>> {
    let (mut rungs, mut power) = (Vec::new(), 0.0);
    let mut scores = Matrix::zeros(joint.variables.len(), CHAINS);
    while power < 1.0 && rungs.len() < MOST_RUNGS {
        resources.progress.check()?;
        let mut rung = Rung::new(joint, power, scores);
        (0..SHORTEST_RUN).for_each(|_| rung.sweep(offsets, resources.rng));
        scores = rung.scores.clone();
        power += 0.7 / sample_variance(&log_weights(joint, offsets, &scores)).sqrt();
        rungs.push(rung);
    }
    Ok(rungs)
}

/// Starting scores, and the signs of the corner that the weights favour most. In a *corner*, every
/// variable is in its lowest or its highest category.
///
/// A mode can hold much of the mass and yet be hard to find. Such modes lie at corners, where the
/// pairwise terms are largest. So three quarters of the chains start at a corner that no single
/// change improves, or at the opposite one. The others start uniformly.
fn dispersed_starts(joint: &Joint, rng: &mut Stream) -> (Matrix, Vec<f64>) {
    const CORNERS: usize = 3 * CHAINS / 8;
    let top = |variable: &Variable| variable.categories().map_or(0, |count| count - 1);
    let tops: Vec<usize> = joint.variables.iter().map(top).collect();
    let corners: Vec<(f64, Vec<f64>)> = (0..CORNERS)
        .map(|k| {
            let sign = |_| if k == 0 || rng.random() { 1.0 } else { -1.0 };
            improve_corner(joint, &tops, (0..tops.len()).map(sign).collect())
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

/// Coordinate ascent: flips `signs` while that raises Σ ω_ij (s_i top_i)(s_j top_j). Returns that
/// sum and the signs.
fn improve_corner(joint: &Joint, tops: &[usize], mut signs: Vec<f64>) -> (f64, Vec<f64>) {
    const MOST_PASSES: usize = 20;
    let mut objective = 0.0;
    for _ in 0..MOST_PASSES {
        let mut flipped = false;
        objective = 0.0;
        for (i, neighbours) in joint.neighbours.iter().enumerate() {
            let field: f64 = neighbours.iter().map(|&(j, w)| w * signs[j] * tops[j] as f64).sum();
            if field * signs[i] < 0.0 {
                (signs[i], flipped) = (-signs[i], true);
            }
            objective += field.abs() * tops[i] as f64;
        }
        if !flipped {
            break;
        }
    }
    (objective, signs)
}
