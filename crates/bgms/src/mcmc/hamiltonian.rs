//! NUTS on a model: the metric and the step size, and how warm-up tunes them.

use std::f64::consts::FRAC_PI_2;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::Trajectory;
use super::metric::{Metric, Whitening};
use super::nuts::{Landscape, MAX_STEP, Nuts, Tuning};
use super::step_size::{self, DualAveraging};
use super::warmup::Window;
use crate::model::Model;
use crate::progress::Progress;
use crate::random::Stream;
use crate::settings::SamplerSettings;

/// The acceptance rate below which leaps of one step do worse than those of two.
const LEAST_LEAP_RATE: f64 = 0.7;

/// The most that a leap of several steps turns a normal target: a little over a quarter, which makes
/// up for the leaps that are refused.
const WIDEST_TURN: f64 = 1.8;

/// The tuning and working memory of NUTS.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hamiltonian {
    metric: Metric,
    step_size: f64,
    /// Whether a leap is a single step. On a target that is all but normal, that gives an
    /// independent draw for one evaluation, and all transitions make do with rough gradients.
    leaps: bool,
    /// The number of such leaps since the last retuning, and the sum of their acceptance rates.
    #[serde(skip)]
    leaps_taken: (f64, f64),
    /// Present during warm-up.
    #[serde(skip)]
    averaging: Option<DualAveraging>,
    #[serde(skip)]
    nuts: Nuts,
    #[serde(skip)]
    frame: Frame,
}

/// Whitened coordinates whose origin is the model's position at the start of a transition.
#[derive(Clone, Debug, Default)]
struct Frame {
    whitening: Whitening,
    origin: Vec<f64>,
    /// Where the model stands now, in z and by slot.
    z: Vec<f64>,
    point: Vec<f64>,
    gradient_by_slot: Vec<f64>,
    gradient_at_origin: Vec<f64>,
    /// Whether this transition makes do with the model's rough gradients.
    is_rough: bool,
}

impl Frame {
    /// The log density where the model stands. Writes its gradient by slot.
    fn log_density(&mut self, model: &mut dyn Model) -> f64 {
        if self.is_rough {
            model.log_density_with_rough_gradient(&mut self.gradient_by_slot)
        } else {
            model.log_density(&mut self.gradient_by_slot)
        }
    }
}

/// A model seen through a [`Frame`].
struct Whitened<'a> {
    model: &'a mut dyn Model,
    frame: &'a mut Frame,
    progress: &'a Progress,
}

impl Whitened<'_> {
    fn move_to(&mut self, z: &[f64]) {
        let frame = &mut *self.frame;
        if frame.z != z {
            z.clone_into(&mut frame.z);
            frame.whitening.displace(self.model.curvature(), &frame.origin, z, &mut frame.point);
            self.model.move_to(&frame.point);
        }
    }
}

impl Landscape for Whitened<'_> {
    fn evaluate(&mut self, z: &[f64], gradient: &mut [f64]) -> f64 {
        // A NaN ends the trajectory at once, and the chain then sees the cancellation.
        if self.progress.check().is_err() {
            return f64::NAN;
        }
        self.move_to(z);
        let log_density = self.frame.log_density(self.model);
        self.frame.whitening.pull_back(
            self.model.curvature(),
            &self.frame.gradient_by_slot,
            gradient,
        );
        log_density
    }
}

impl Hamiltonian {
    /// Unit scales, to be tuned by [`retune`](Self::retune).
    pub fn new(slots: usize) -> Self {
        Self::tuned(Metric::Diagonal(vec![1.0; slots]), MAX_STEP, false)
    }

    /// A sampler with this tuning, which it is not adapting.
    pub fn tuned(metric: Metric, step_size: f64, leaps: bool) -> Self {
        let (leaps_taken, averaging, nuts, frame) = Default::default();
        Self { metric, step_size, leaps, leaps_taken, averaging, nuts, frame }
    }

    /// Whether this tuning can belong to a model with so many slots.
    pub fn fits(&self, slots: usize) -> bool {
        !matches!(&self.metric, Metric::Diagonal(scales) if scales.len() != slots)
    }

    /// Makes one transition, and returns its acceptance rate and trajectory.
    pub fn step(
        &mut self,
        model: &mut dyn Model,
        settings: &SamplerSettings,
        rng: &mut Stream,
        progress: &Progress,
    ) -> (f64, Trajectory) {
        // Imputed cells shift the target between transitions. Overshooting would amplify that and,
        // where they share no joint density with the parameters, leaps would damp it.
        let overshoot = model.state().latent.is_empty();
        self.leaps &= overshoot;
        // Whole trajectories in between reach any tail in which leaps would stick.
        let leap = self.leap(settings).filter(|_| overshoot && !rng.random_ratio(1, 8));
        let is_single = leap.is_some() && self.leaps;
        self.begin(model, self.leaps, rng);
        let mut target = Whitened { model, frame: &mut self.frame, progress };
        let transition = match leap {
            Some(leap) => self.nuts.leap(&mut target, leap, rng),
            None => {
                let (step_size, max_depth) = (self.step_size, settings.nuts_max_depth);
                self.nuts.transition(&mut target, Tuning { step_size, max_depth, overshoot }, rng)
            }
        };
        target.move_to(transition.position);
        match &mut self.averaging {
            Some(_) if is_single => {
                let (count, sum) = &mut self.leaps_taken;
                (*count, *sum) = (*count + 1.0, *sum + transition.acceptance_rate);
                // An allowance of eight more leaps keeps a few early refusals from deciding.
                let least = settings.target_accept.unwrap_or(LEAST_LEAP_RATE);
                self.leaps = *count - *sum <= (*count + 8.0) * (1.0 - least);
            }
            // No step is small enough to mend the error of rough gradients.
            Some(averaging) if !self.leaps => {
                // A leap's steps can be shorter than the one being tuned, and errors grow as their
                // square.
                let power = (self.step_size / transition.trajectory.step_size).powi(2);
                self.step_size = averaging.update(transition.acceptance_rate.powf(power));
            }
            _ => {}
        }
        (transition.acceptance_rate, transition.trajectory)
    }

    /// The number and the size of the steps of a leap, if the target is close enough to normal for
    /// one.
    ///
    /// On a whitened normal target, a quarter turn gives an independent draw, but NUTS goes on to a
    /// half.
    fn leap(&self, settings: &SamplerSettings) -> Option<(u32, f64)> {
        if self.leaps {
            return Some((1, FRAC_PI_2));
        }
        let steps = (FRAC_PI_2 / self.step_size).ceil();
        (matches!(self.metric, Metric::Hessian) && steps <= 3.0 && settings.nuts_max_depth > 2)
            .then(|| (steps as u32, self.step_size.min(WIDEST_TURN / steps)))
    }

    /// Takes a new metric from the model's curvature, or else from the window's variances, and
    /// starts tuning the step size afresh.
    pub fn retune(
        &mut self,
        model: &mut dyn Model,
        window: &Window,
        run: &super::Run,
        rng: &mut Stream,
        progress: &Progress,
    ) {
        let settings = run.settings();
        if settings.learn_mass_matrix {
            if !model.curvature().is_empty() {
                let graph = &model.state().graph;
                self.metric =
                    Metric::from_curvature(model.curvature(), model.layout(), graph, run.selects());
            } else if let Metric::Diagonal(scales) = &mut self.metric {
                window.update_scales(scales, model.layout());
            }
        }
        self.frame.whitening.invalidate();
        self.begin(model, false, rng);
        let mut target = Whitened { model, frame: &mut self.frame, progress };
        let wanted = settings.target_accept.unwrap_or(0.8);
        self.step_size =
            step_size::search(self.step_size, wanted, |step| self.nuts.probe(&mut target, step));
        target.model.move_to(&target.frame.origin);
        self.averaging = Some(DualAveraging::new(self.step_size, wanted));
        (self.leaps, self.leaps_taken) = (self.step_size >= MAX_STEP, (0.0, 0.0));
    }

    /// Ends warm-up.
    pub fn freeze(&mut self) {
        if let Some(averaging) = self.averaging.take() {
            self.step_size = averaging.settled();
            self.leaps &= self.leaps_taken.0 >= 20.0;
        }
    }

    /// Centres the frame on the model, and hands NUTS the density there.
    fn begin(&mut self, model: &mut dyn Model, is_rough: bool, rng: &mut Stream) {
        let Frame { whitening, origin, z, point, gradient_by_slot, gradient_at_origin, .. } =
            &mut self.frame;
        whitening.prepare(&self.metric, model.curvature(), model.layout(), &model.state().graph);
        origin.resize(model.layout().slots(), 0.0);
        model.coordinates(origin);
        point.clone_from(origin);
        // Edge moves have touched the caches, so even a stay at the origin must call `move_to`.
        z.clear();
        gradient_by_slot.resize(origin.len(), 0.0);
        gradient_at_origin.resize(whitening.dimension(), 0.0);
        self.frame.is_rough = is_rough;
        let log_density = self.frame.log_density(model);
        let Frame { whitening, gradient_by_slot, gradient_at_origin, .. } = &mut self.frame;
        whitening.pull_back(model.curvature(), gradient_by_slot, gradient_at_origin);
        self.nuts.begin(log_density, gradient_at_origin, rng);
    }
}
