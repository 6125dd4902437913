//! The samplers that a chain can use.

use serde::{Deserialize, Serialize};

use super::hamiltonian::Hamiltonian;
use super::metropolis::Metropolis;
use super::{Run, Statistics};
use crate::error::{Error, Result};
use crate::model::{EdgeMoves, Model};
use crate::progress::Progress;
use crate::random::Stream;
use crate::settings::UpdateMethod;

/// A sampler with its tuning.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampler {
    Nuts(Box<Hamiltonian>),
    Metropolis(Metropolis),
    Gibbs,
}

/// The method that `wanted` means for a model.
pub fn resolve(wanted: UpdateMethod, model: &mut dyn Model) -> Result<UpdateMethod> {
    match (wanted, model.conjugate().is_some()) {
        (UpdateMethod::Auto, true) => Ok(UpdateMethod::Gibbs),
        (UpdateMethod::Auto, false) => Ok(UpdateMethod::Nuts),
        (UpdateMethod::Gibbs, false) => Err(no_gibbs()),
        (method, _) => Ok(method),
    }
}

fn no_gibbs() -> Error {
    let problem = "\"gibbs\" needs continuous variables only, and a normal or Cauchy \
                   slab; use \"auto\"";
    Error::argument("update_method", problem)
}

impl Sampler {
    /// An untuned sampler.
    pub fn new(method: UpdateMethod, slots: usize) -> Self {
        match method {
            UpdateMethod::Auto | UpdateMethod::Nuts => {
                Self::Nuts(Box::new(Hamiltonian::new(slots)))
            }
            UpdateMethod::AdaptiveMetropolis => Self::Metropolis(Metropolis::new(slots)),
            UpdateMethod::Gibbs => Self::Gibbs,
        }
    }

    /// Whether this tuning can belong to a model with so many slots.
    pub fn fits(&self, slots: usize) -> bool {
        match self {
            Self::Nuts(nuts) => nuts.fits(slots),
            Self::Metropolis(metropolis) => metropolis.fits(slots),
            Self::Gibbs => true,
        }
    }

    /// Updates the graph, given `moves`, and the parameters.
    pub fn step(
        &mut self,
        model: &mut dyn Model,
        mut moves: Option<&mut EdgeMoves>,
        run: &Run,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<Statistics> {
        if let (Some(moves), Self::Nuts(_) | Self::Metropolis(_)) = (&mut moves, &self) {
            moves.plan(&model.state().graph, rng);
            model.move_edges(moves, rng)?;
        }
        let (acceptance_rate, trajectory) = match self {
            Self::Nuts(nuts) => {
                model.resize_blocks(rng);
                let (rate, trajectory) = nuts.step(model, run.settings(), rng, progress);
                (Some(rate), Some(trajectory))
            }
            Self::Metropolis(walk) => {
                (Some(walk.step(model, run.settings(), rng, progress)?), None)
            }
            Self::Gibbs => {
                let conjugate = model.conjugate().ok_or_else(no_gibbs)?;
                conjugate.gibbs_sweep(moves.as_deref_mut(), rng, progress)?;
                (None, None)
            }
        };
        let edge_acceptance_rate = moves.map(EdgeMoves::take_acceptance_rate);
        Ok(Statistics { acceptance_rate, edge_acceptance_rate, trajectory })
    }

    /// Ends warm-up.
    pub fn freeze(&mut self) {
        match self {
            Self::Nuts(nuts) => nuts.freeze(),
            Self::Metropolis(metropolis) => metropolis.freeze(),
            Self::Gibbs => {}
        }
    }
}
