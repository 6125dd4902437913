//! Multinomial NUTS (Betancourt 2017) and fixed-length HMC, with unit mass, on a target that is
//! already whitened.

use rand::RngExt;

use super::Trajectory;
use crate::kernel::{add_scaled, dot};
use crate::math::log_add_exp;
use crate::random::{self, Stream};

/// The largest step. Three such steps turn a standard normal target just past a half-circle.
pub const MAX_STEP: f64 = 1.1;

/// An energy error above this is a divergence.
const DIVERGENCE: f64 = 1000.0;

/// A log density with its gradient.
pub trait LogDensity {
    /// Returns the log density at `position` and writes its gradient.
    fn evaluate(&mut self, position: &[f64], gradient: &mut [f64]) -> f64;
}

/// A point of phase space.
#[derive(Clone, Debug, Default)]
struct Point {
    position: Vec<f64>,
    momentum: Vec<f64>,
    gradient: Vec<f64>,
    log_density: f64,
}

impl Point {
    fn energy(&self) -> f64 {
        0.5 * dot(&self.momentum, &self.momentum) - self.log_density
    }

    fn copy_from(&mut self, other: &Self) {
        self.position.clone_from(&other.position);
        self.momentum.clone_from(&other.momentum);
        self.gradient.clone_from(&other.gradient);
        self.log_density = other.log_density;
    }

    /// One leapfrog step, with kicks of tan(ε/2) and a drift of sin ε in place of ε/2 and ε.
    ///
    /// Three shears are reversible and preserve volume whatever their sizes. With these sizes they
    /// compose to the exact flow of a standard normal target, a rotation by ε. So only the target's
    /// departure from that shape causes an energy error, and steps can be much longer.
    fn leapfrog(&mut self, target: &mut dyn LogDensity, step: Step) {
        add_scaled(&mut self.momentum, step.kick, &self.gradient);
        add_scaled(&mut self.position, step.drift, &self.momentum);
        self.log_density = target.evaluate(&self.position, &mut self.gradient);
        add_scaled(&mut self.momentum, step.kick, &self.gradient);
    }
}

#[derive(Clone, Copy, Debug)]
struct Step {
    kick: f64,
    drift: f64,
}

impl Step {
    fn new(signed_size: f64) -> Self {
        Self { kick: (0.5 * signed_size).tan(), drift: signed_size.sin() }
    }
}

/// What NUTS keeps of a subtree of the trajectory.
#[derive(Clone, Debug, Default)]
struct Tree {
    /// The momenta at the end where it started growing, and at the end where it stopped.
    first: Vec<f64>,
    last: Vec<f64>,
    momentum_sum: Vec<f64>,
    /// The log of the sum of exp(H₀ − H) over its points.
    log_weight: f64,
    /// One of those points, drawn by weight.
    choice: Vec<f64>,
    choice_log_density: f64,
    choice_energy: f64,
}

impl Tree {
    fn become_leaf(&mut self, point: &Point, energy: f64, log_weight: f64) {
        self.first.clone_from(&point.momentum);
        self.last.clone_from(&point.momentum);
        self.momentum_sum.clone_from(&point.momentum);
        self.choice.clone_from(&point.position);
        (self.choice_log_density, self.choice_energy) = (point.log_density, energy);
        self.log_weight = log_weight;
    }

    fn take_choice(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.choice, &mut other.choice);
        (self.choice_log_density, self.choice_energy) =
            (other.choice_log_density, other.choice_energy);
    }

    /// Appends the tree that grew from this one's last point, and checks for a U-turn: of the
    /// whole, and of each half together with the adjacent point of the other.
    fn append(&mut self, next: &mut Self) -> Growth {
        let turns = |sum: &[f64], more: &[f64], ends: [&[f64]; 2]| {
            ends.iter().any(|end| dot(sum, end) + dot(more, end) <= 0.0)
        };
        let turned = turns(&self.momentum_sum, &next.momentum_sum, [&self.first, &next.last])
            || turns(&self.momentum_sum, &next.first, [&self.first, &next.first])
            || turns(&next.momentum_sum, &self.last, [&self.last, &next.last]);
        add_scaled(&mut self.momentum_sum, 1.0, &next.momentum_sum);
        std::mem::swap(&mut self.last, &mut next.last);
        self.log_weight = log_add_exp(self.log_weight, next.log_weight);
        if turned { Growth::Turned } else { Growth::Continues }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Growth {
    Continues,
    Turned,
    Diverged,
}

/// Grows subtrees in one direction, and tallies their steps.
struct Builder<'a> {
    target: &'a mut dyn LogDensity,
    rng: &'a mut Stream,
    initial_energy: f64,
    steps: u32,
    acceptance_sum: f64,
}

impl Builder<'_> {
    /// Takes 2^`spare.len()` steps from `end`, and describes them in `tree`.
    fn grow(&mut self, end: &mut Point, step: Step, tree: &mut Tree, spare: &mut [Tree]) -> Growth {
        let Some((second, spare)) = spare.split_first_mut() else {
            end.leapfrog(self.target, step);
            self.steps += 1;
            let energy = end.energy();
            let error = energy - self.initial_energy;
            if !error.is_finite() || error > DIVERGENCE {
                return Growth::Diverged;
            }
            self.acceptance_sum += (-error).exp().min(1.0);
            tree.become_leaf(end, energy, -error);
            return Growth::Continues;
        };
        for half in [&mut *tree, &mut *second] {
            match self.grow(end, step, half, spare) {
                Growth::Continues => {}
                stop => return stop,
            }
        }
        let growth = tree.append(second);
        if random::accept(second.log_weight - tree.log_weight, self.rng) {
            tree.take_choice(second);
        }
        growth
    }
}

/// The working memory of NUTS. Every trajectory starts at the origin.
#[derive(Clone, Debug, Default)]
pub struct Nuts {
    /// The backward and forward ends of the trajectory.
    ends: [Point; 2],
    whole: Tree,
    subtrees: Vec<Tree>,
}

impl Nuts {
    /// Sets the log density and gradient at the origin, and draws a momentum.
    pub fn begin(&mut self, log_density: f64, gradient: &[f64], rng: &mut Stream) {
        let [start, other] = &mut self.ends;
        start.log_density = log_density;
        gradient.clone_into(&mut start.gradient);
        start.position.clear();
        start.position.resize(gradient.len(), 0.0);
        start.momentum.clear();
        start.momentum.extend(gradient.iter().map(|_| random::normal(rng)));
        other.copy_from(start);
    }

    /// After [`begin`](Self::begin), the acceptance probability of a single step.
    pub fn probe(&mut self, target: &mut dyn LogDensity, step_size: f64) -> f64 {
        let [start, end] = &mut self.ends;
        end.copy_from(start);
        end.leapfrog(target, Step::new(step_size));
        let gain = start.energy() - end.energy();
        if gain.is_finite() { gain.exp().min(1.0) } else { 0.0 }
    }

    /// After [`begin`](Self::begin), makes a transition of fixed-length HMC: takes so many `steps`,
    /// and accepts or rejects their end point.
    pub fn fixed_length(
        &mut self,
        target: &mut dyn LogDensity,
        (steps, step_size): (u32, f64),
        rng: &mut Stream,
    ) -> Transition<'_> {
        let ([start, end], step, mut taken) = (&mut self.ends, Step::new(step_size), 0);
        while taken == 0 || taken < steps && end.log_density.is_finite() {
            end.leapfrog(target, step);
            taken += 1;
        }
        let error = end.energy() - start.energy();
        let diverged = !error.is_finite() || error > DIVERGENCE;
        let chosen = if !diverged && random::accept(-error, rng) { end } else { start };
        Transition {
            position: &chosen.position,
            acceptance_rate: if diverged { 0.0 } else { (-error).exp().min(1.0) },
            trajectory: Trajectory {
                log_density: chosen.log_density,
                energy: chosen.energy(),
                step_size,
                steps: taken,
                depth: taken.ilog2() + 1,
                diverged,
                cut_short: false,
            },
        }
    }

    /// After [`begin`](Self::begin), makes one NUTS transition.
    pub fn transition(
        &mut self,
        target: &mut dyn LogDensity,
        tuning: Tuning,
        rng: &mut Stream,
    ) -> Transition<'_> {
        let Tuning { step_size, max_depth, overshoot } = tuning;
        self.subtrees.resize_with(max_depth as usize, Tree::default);
        let initial_energy = self.ends[0].energy();
        self.whole.become_leaf(&self.ends[0], initial_energy, 0.0);
        let mut builder = Builder { target, rng, initial_energy, steps: 0, acceptance_sum: 0.0 };
        let (mut growth, mut depth, mut forward) = (Growth::Continues, 0, true);
        while growth == Growth::Continues && depth < max_depth {
            if builder.rng.random() {
                forward = !forward;
                std::mem::swap(&mut self.whole.first, &mut self.whole.last);
            }
            let step = Step::new(if forward { step_size } else { -step_size });
            let (new, spare) = self.subtrees[..=depth as usize].split_at_mut(1);
            growth = builder.grow(&mut self.ends[usize::from(forward)], step, &mut new[0], spare);
            depth += 1;
            if growth == Growth::Continues {
                let old_log_weight = self.whole.log_weight;
                growth = self.whole.append(&mut new[0]);
                let rival = if overshoot { old_log_weight } else { self.whole.log_weight };
                if random::accept(new[0].log_weight - rival, builder.rng) {
                    self.whole.take_choice(&mut new[0]);
                }
            }
        }
        Transition {
            position: &self.whole.choice,
            acceptance_rate: builder.acceptance_sum / f64::from(builder.steps),
            trajectory: Trajectory {
                log_density: self.whole.choice_log_density,
                energy: self.whole.choice_energy,
                step_size,
                steps: builder.steps,
                depth,
                diverged: growth == Growth::Diverged,
                cut_short: growth == Growth::Continues,
            },
        }
    }
}

/// How a transition is made.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    pub step_size: f64,
    pub max_depth: u32,
    /// Whether to favour the newer half of the trajectory (biased progressive sampling). That
    /// leaves the target invariant, and tends to land on its far side, which makes successive draws
    /// negatively correlated.
    pub overshoot: bool,
}

/// The outcome of one transition.
pub struct Transition<'a> {
    /// The point that was chosen.
    pub position: &'a [f64],
    /// The mean of min(1, exp(H₀ − H)) over all points that could be chosen.
    pub acceptance_rate: f64,
    /// What is recorded of the trajectory.
    pub trajectory: Trajectory,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, assert_mean};

    /// Independent coordinates with the given log density and derivative, seen from `origin`.
    struct Product {
        origin: Vec<f64>,
        term: fn(usize, f64) -> (f64, f64),
    }

    impl LogDensity for Product {
        fn evaluate(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
            let mut sum = 0.0;
            for k in 0..position.len() {
                let (log, slope) = (self.term)(k, self.origin[k] + position[k]);
                (sum, gradient[k]) = (sum + log, slope);
            }
            sum
        }
    }

    fn run(
        mut target: Product,
        step: f64,
        depth: u32,
        draws: usize,
    ) -> Vec<(Vec<f64>, f64, Trajectory)> {
        let (mut nuts, mut rng) = (Nuts::default(), random::stream(1, 0));
        let zeros = vec![0.0; target.origin.len()];
        let draw = |turn: usize| {
            let tuning =
                Tuning { step_size: step, max_depth: depth, overshoot: turn.is_multiple_of(2) };
            let mut gradient = zeros.clone();
            nuts.begin(target.evaluate(&zeros, &mut gradient), &gradient, &mut rng);
            let transition = nuts.transition(&mut target, tuning, &mut rng);
            add_scaled(&mut target.origin, 1.0, transition.position);
            (target.origin.clone(), transition.acceptance_rate, transition.trajectory)
        };
        (0..draws).map(draw).collect()
    }

    #[test]
    fn a_standard_normal_target_has_no_energy_error() {
        let target = Product { origin: vec![0.5; 300], term: |_, x| (-0.5 * x * x, -x) };
        for (_, acceptance_rate, trajectory) in run(target, MAX_STEP, 10, 50) {
            assert_close(acceptance_rate, 1.0, 1e-10);
            assert!(trajectory.steps <= 7 && !trajectory.cut_short);
        }
    }

    #[test]
    fn a_skewed_and_badly_scaled_target_is_sampled_exactly() {
        // Coordinate k is the log of a Gamma(k + 1) variate, so eˣ has mean and variance k + 1.
        let term = |k, x: f64| ((k + 1) as f64 * x - x.exp(), (k + 1) as f64 - x.exp());
        let draws = run(Product { origin: vec![0.0; 4], term }, 0.45, 10, 100_000);
        for k in 0..4 {
            let shape = (k + 1) as f64;
            assert_mean(draws.iter().map(|draw| draw.0[k].exp()), shape);
            assert_mean(draws.iter().map(|draw| (draw.0[k].exp() - shape).powi(2)), shape);
        }
    }

    #[test]
    fn fixed_length_hmc_samples_a_skewed_target_exactly_even_with_the_wrong_gradient() {
        type Coordinate = fn(usize, f64) -> (f64, f64);
        // The log of a Gamma(2) variate, with its true derivative and with a line in place of it.
        let terms: [Coordinate; 2] =
            [|_, x| (2.0 * x - x.exp(), 2.0 - x.exp()), |_, x| (2.0 * x - x.exp(), 0.3 - x)];
        for (term, steps) in terms.into_iter().zip([2, 1]) {
            let (mut nuts, mut rng) = (Nuts::default(), random::stream(1, 0));
            let (mut target, mut gradient) = (Product { origin: vec![0.0], term }, [0.0]);
            let draw = |_| {
                nuts.begin(target.evaluate(&[0.0], &mut gradient), &gradient, &mut rng);
                let step = nuts.fixed_length(&mut target, (steps, 0.8), &mut rng).position[0];
                target.origin[0] += step;
                target.origin[0].exp()
            };
            let draws: Vec<f64> = (0..100_000).map(draw).collect();
            assert_mean(draws.iter().copied(), 2.0);
            assert_mean(draws.iter().map(|x| (x - 2.0).powi(2)), 2.0);
        }
    }

    #[test]
    fn a_flat_target_stops_at_the_greatest_depth_and_a_cliff_diverges() {
        let flat = Product { origin: vec![0.0], term: |_, _| (0.0, 0.0) };
        let trajectory = run(flat, 0.1, 4, 1)[0].2;
        assert_eq!(
            (trajectory.steps, trajectory.cut_short, trajectory.diverged),
            (15, true, false)
        );

        let term = |_, x| (if x == 0.0 { 0.0 } else { f64::NAN }, 0.0);
        let (position, _, trajectory) =
            run(Product { origin: vec![0.0], term }, 0.1, 4, 1).remove(0);
        assert_eq!((position, trajectory.steps, trajectory.diverged), (vec![0.0], 1, true));
    }
}
