//! Random-walk Metropolis with a step size for each slot, tuned in warm-up.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::model::{Model, Walk};
use crate::progress::Progress;
use crate::random::{self, Stream};
use crate::settings::SamplerSettings;

/// The tuning of the random walk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Metropolis {
    pub(crate) scales: Vec<f64>,
    /// How often each slot has been tuned; empty after warm-up.
    #[serde(skip)]
    pub(crate) updates: Vec<u32>,
}

impl Metropolis {
    /// Starts at 2.4 standard deviations, which is best for a normal conditional.
    pub fn new(slots: usize) -> Self {
        Self { scales: vec![2.4; slots], updates: vec![0; slots] }
    }

    /// Whether this tuning can belong to a model with so many slots.
    pub fn fits(&self, slots: usize) -> bool {
        self.scales.len() == slots
    }

    /// Makes one sweep, and returns its mean acceptance probability.
    pub fn step(
        &mut self,
        model: &mut dyn Model,
        settings: &SamplerSettings,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<f64> {
        let target = settings.target_accept.unwrap_or(0.44);
        let mut sweep =
            Sweep { tuning: self, target, rng, progress, moves: 0, acceptance_sum: 0.0 };
        model.random_walk(&mut sweep)?;
        Ok(sweep.acceptance_sum / f64::from(sweep.moves))
    }

    /// Ends warm-up.
    pub fn freeze(&mut self) {
        self.updates = Vec::new();
    }
}

struct Sweep<'a> {
    tuning: &'a mut Metropolis,
    target: f64,
    rng: &'a mut Stream,
    progress: &'a Progress,
    moves: u32,
    acceptance_sum: f64,
}

impl Walk for Sweep<'_> {
    fn step(&mut self, slot: usize) -> Result<f64> {
        self.progress.check()?;
        Ok(self.tuning.scales[slot] * random::normal(self.rng))
    }

    fn accept(&mut self, slot: usize, log_ratio: f64) -> bool {
        let probability = if log_ratio.is_nan() { 0.0 } else { log_ratio.min(0.0).exp() };
        self.moves += 1;
        self.acceptance_sum += probability;
        if let Some(updates) = self.tuning.updates.get_mut(slot) {
            // Robbins-Monro on the log scale.
            *updates += 1;
            let gain = f64::from(*updates).powf(-0.6);
            self.tuning.scales[slot] *= (gain * (probability - self.target)).exp();
        }
        random::accept(log_ratio, self.rng)
    }
}
