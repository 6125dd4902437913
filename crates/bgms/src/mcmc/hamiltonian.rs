//! The Hamiltonian sampler on a model: its choice between NUTS and fixed-length HMC, and how
//! warm-up tunes the metric and the step size.
//!
//! On a whitened normal target the dynamics are a rotation. A quarter turn gives an independent
//! draw, but NUTS goes on to a half. So where a few steps make a quarter turn, most transitions are
//! fixed-length HMC.

use std::f64::consts::FRAC_PI_2;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::Trajectory;
use super::metric::{Metric, Whitening};
use super::nuts::{LogDensity, MAX_STEP, Nuts, Tuning};
use super::slab_scales::{self, DrawnSlab};
use super::step_size::{self, DualAveraging};
use super::warmup::Window;
use crate::model::Model;
use crate::progress::Progress;
use crate::random::Stream;
use crate::settings::SamplerSettings;

/// The acceptance rate below which HMC with one step does worse than with two.
const LEAST_ONE_STEP_RATE: f64 = 0.7;

/// The largest angle of a fixed-length trajectory of several steps: a little over a quarter turn,
/// which makes up for the proposals that are rejected.
const WIDEST_TURN: f64 = 1.8;

/// The tuning and working memory of the sampler.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hamiltonian {
    metric: Metric,
    step_size: f64,
    /// Whether fixed-length HMC takes a single step. On a nearly normal target, that gives an
    /// independent draw for one evaluation. All transitions then use the model's rough gradients.
    is_one_step: bool,
    /// The number of one-step transitions since the last retuning, and the sum of their acceptance
    /// rates.
    #[serde(skip)]
    one_step_record: (f64, f64),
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
    /// The model's current position, in z and by slot.
    z: Vec<f64>,
    point: Vec<f64>,
    gradient_by_slot: Vec<f64>,
    gradient_at_origin: Vec<f64>,
    /// Whether this transition uses the model's rough gradients.
    is_rough: bool,
    slabs: Vec<DrawnSlab>,
}

impl Frame {
    /// The log density at the model's current position, under the drawn slabs. Writes its gradient by slot.
    fn log_density(&mut self, model: &mut dyn Model) -> f64 {
        let own = if self.is_rough {
            model.log_density_with_rough_gradient(&mut self.gradient_by_slot)
        } else {
            model.log_density(&mut self.gradient_by_slot)
        };
        own + self.gain_from_slabs()
    }

    fn gain_from_slabs(&mut self) -> f64 {
        slab_scales::exchange(&self.slabs, &self.point, &mut self.gradient_by_slot)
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

impl LogDensity for Whitened<'_> {
    fn evaluate(&mut self, z: &[f64], gradient: &mut [f64]) -> f64 {
        // A NaN ends the trajectory at once, and the chain then sees the cancellation.
        if self.progress.check().is_err() {
            return f64::NAN;
        }
        self.move_to(z);
        let log_density = self.frame.log_density(self.model);
        let Frame { whitening, gradient_by_slot, .. } = self.frame;
        whitening.pull_back(self.model.curvature(), gradient_by_slot, gradient);
        log_density
    }
}

impl Hamiltonian {
    /// Unit scales, to be tuned by [`retune`](Self::retune).
    pub fn new(slots: usize) -> Self {
        Self::tuned(Metric::Diagonal(vec![1.0; slots]), MAX_STEP, false)
    }

    /// A sampler with this tuning, which it is not adapting.
    pub fn tuned(metric: Metric, step_size: f64, is_one_step: bool) -> Self {
        let (one_step_record, averaging, nuts, frame) = Default::default();
        Self { metric, step_size, is_one_step, one_step_record, averaging, nuts, frame }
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
        // Imputed cells shift the target between transitions. Overshooting would amplify that
        // shift. Where the cells share no joint density with the parameters, fixed-length HMC would
        // damp it. So a model that imputes never overshoots, and one whose result would show it uses NUTS alone.
        let overshoot = model.state().latent.is_empty();
        self.is_one_step &= overshoot;
        // One transition in eight is NUTS, which reaches any tail in which short trajectories would
        // stick.
        let fixed_length = (self.fixed_length(settings))
            .filter(|_| (overshoot || !model.depends_on_moves()) && !rng.random_ratio(1, 8));
        let is_single = fixed_length.is_some() && self.is_one_step;
        self.begin(model, self.is_one_step, rng);
        let mut target = Whitened { model, frame: &mut self.frame, progress };
        let transition = match fixed_length {
            Some(fixed_length) => self.nuts.fixed_length(&mut target, fixed_length, rng),
            None => {
                let (step_size, max_depth) = (self.step_size, settings.nuts_max_depth);
                self.nuts.transition(&mut target, Tuning { step_size, max_depth, overshoot }, rng)
            }
        };
        target.move_to(transition.position);
        match &mut self.averaging {
            Some(_) if is_single => {
                let (count, sum) = &mut self.one_step_record;
                (*count, *sum) = (*count + 1.0, *sum + transition.acceptance_rate);
                // An allowance of eight more transitions keeps a few early rejections from
                // deciding.
                let least = settings.target_accept.unwrap_or(LEAST_ONE_STEP_RATE);
                self.is_one_step = *count - *sum <= (*count + 8.0) * (1.0 - least);
            }
            // Rough gradients have an error that no step size removes, so they must not tune it.
            Some(averaging) if !self.is_one_step => {
                // Fixed-length HMC can take shorter steps than the one being tuned. Energy errors
                // grow as the square of the step, so its acceptance rate is converted.
                let power = (self.step_size / transition.trajectory.step_size).powi(2);
                self.step_size = averaging.update(transition.acceptance_rate.powf(power));
            }
            _ => {}
        }
        // What is recorded is the model's own density.
        let (mut trajectory, gain) = (transition.trajectory, self.frame.gain_from_slabs());
        (trajectory.log_density, trajectory.energy) =
            (trajectory.log_density - gain, trajectory.energy + gain);
        (transition.acceptance_rate, trajectory)
    }

    /// The number and the size of the steps of fixed-length HMC, if the target is close enough to
    /// normal for it. Up to ten steps are allowed, because a rare category shortens the step although
    /// nearly all directions are normal.
    fn fixed_length(&self, settings: &SamplerSettings) -> Option<(u32, f64)> {
        if self.is_one_step {
            return Some((1, FRAC_PI_2));
        }
        let steps = (FRAC_PI_2 / self.step_size).ceil();
        let most = if settings.nuts_max_depth > 3 { 10.0 } else { 3.0 };
        (matches!(self.metric, Metric::Hessian) && steps <= most && settings.nuts_max_depth > 2)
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
        // Under drawn slabs, the rare levels of a block alone limit the step, and 0.8 lets it diverge there.
        let usual = if model.layout().has_blocks() { 0.9 } else { 0.8 };
        let wanted = settings.target_accept.unwrap_or(usual);
        let mut target = Whitened { model, frame: &mut self.frame, progress };
        self.step_size =
            step_size::search(self.step_size, wanted, |step| self.nuts.probe(&mut target, step));
        target.model.move_to(&target.frame.origin);
        self.averaging = Some(DualAveraging::new(self.step_size, wanted));
        (self.is_one_step, self.one_step_record) = (self.step_size >= MAX_STEP, (0.0, 0.0));
    }

    /// Ends warm-up.
    pub fn freeze(&mut self) {
        if let Some(averaging) = self.averaging.take() {
            self.step_size = averaging.settled();
            self.is_one_step &= self.one_step_record.0 >= 20.0;
        }
    }

    /// Centres the frame on the model, and hands NUTS the density there.
    fn begin(&mut self, model: &mut dyn Model, is_rough: bool, rng: &mut Stream) {
        // A diagonal metric could not follow the drawn slabs.
        let follows = !matches!(self.metric, Metric::Diagonal(_));
        self.frame.slabs = if follows { slab_scales::draw(model, rng) } else { Vec::new() };
        let Frame {
            whitening, origin, z, point, gradient_by_slot, gradient_at_origin, slabs, ..
        } = &mut self.frame;
        let graph = &model.state().graph;
        whitening.prepare(&self.metric, model.curvature(), model.layout(), (graph, slabs));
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
