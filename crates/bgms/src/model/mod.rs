//! What a sampler needs from a model, and the models themselves.

pub(crate) mod conditional;
mod curvature;
mod discrete;
pub(crate) mod ggm;
mod layout;
pub(crate) mod mixed;
mod moves;
pub(crate) mod omrf;
mod parameter;
mod priors;
mod schema;
mod visits;

use serde::{Deserialize, Serialize};

pub use curvature::{Curvature, Section};
pub(crate) use discrete::{Levels, States, Support};
pub use layout::Layout;
pub use moves::{EdgeMoves, NewtonProposal, Normaliser, Walk};
pub(crate) use parameter::Parameter;
pub(crate) use priors::{Priors, Role, ThresholdPrior};
pub use schema::{Block, Dimension, Family, Label, NetworkSchema, Schema};
pub(crate) use visits::{Candidate, Sighting, Visits};

use crate::error::Result;
use crate::prior::Density;
use crate::progress::Progress;
use crate::random::Stream;

/// Where a model stands. Everything else in a model is constant or a cache.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// Whether each indicator is on.
    pub graph: Vec<bool>,
    /// The parameters in the model's working units, a slot each. Those of absent edges are exactly zero.
    pub parameters: Vec<f64>,
    /// What is sampled but not stored, such as imputed cells.
    pub latent: Vec<f64>,
}

impl State {
    /// The empty graph, with every value zero.
    pub fn zeros(layout: &Layout, latent: usize) -> Self {
        let (graph, parameters) = (vec![false; layout.indicators()], vec![0.0; layout.slots()]);
        Self { graph, parameters, latent: vec![0.0; latent] }
    }

    /// The numbers of its indicators, its parameters and its latent values.
    pub(crate) fn shape(&self) -> (usize, usize, usize) {
        (self.graph.len(), self.parameters.len(), self.latent.len())
    }
}

/// A [log density](Model::log_density) as the sum of two parts.
#[derive(Clone, Copy, Debug)]
pub struct DensityParts {
    /// The part that takes an absent weight as one of zero, and so compares different graphs.
    pub smooth: f64,
    /// That of the [slabs](Model::slab) of the weights that are present.
    pub slabs: f64,
}

/// A posterior over graphs and parameters: its mathematics and its caches.
///
/// A model always stands at one [`State`]. The chain owns the random stream and all tuning.
///
/// After [`move_to`](Self::move_to), [`random_walk`](Self::random_walk) or a Gibbs sweep, one of
/// which ends every iteration that no `restore` ends, the caches must equal those that [`restore`](Self::restore) builds,
/// to the bit. That is what lets a stored chain continue as if it had never stopped.
pub trait Model: Send {
    /// The slots of the parameters, and which indicator governs each.
    fn layout(&self) -> &Layout;

    /// The names of its parameters and indicators. By default they are numbered.
    fn schema(&self) -> Schema {
        Schema::numbered(self.layout())
    }

    /// The number of nodes, for a block prior on a model whose schema names no network. By default
    /// it is the number whose [pairs](Dimension::Pairs) are as many as the indicators.
    fn nodes(&self) -> usize {
        (2 * self.layout().indicators()).isqrt() + 1
    }

    /// The current state.
    fn state(&self) -> &State;

    /// Moves to a starting point with the given graph.
    fn start(&mut self, graph: &[bool], rng: &mut Stream) -> Result<()>;

    /// Moves to `state`, whose vectors have the right lengths, and rebuilds every cache, at once or when it
    /// is next needed.
    fn restore(&mut self, state: &State) -> Result<()>;

    /// Writes the unconstrained coordinates of the current state, a slot each.
    ///
    /// They are the stored parameters unless those are constrained.
    fn coordinates(&mut self, coordinates: &mut [f64]) {
        coordinates.copy_from_slice(&self.state().parameters);
    }

    /// Moves to `coordinates` within the current graph. Inactive slots are zero.
    ///
    /// The values can be anything, even NaN; the log density is then allowed not to be finite.
    fn move_to(&mut self, coordinates: &[f64]);

    /// The log density of the coordinates here, up to a constant that may depend on the graph.
    /// Writes its derivatives to the active slots of `gradient`.
    fn log_density(&mut self, gradient: &mut [f64]) -> f64;

    /// The [log density](Self::log_density), with derivatives that need only be close. They guide a proposal, so
    /// they must depend on nothing but the state and the last [`expand`](Self::expand).
    fn log_density_with_rough_gradient(&mut self, gradient: &mut [f64]) -> f64 {
        self.log_density(gradient)
    }

    /// The prior of the slots of an indicator, if they are their own [coordinates](Self::coordinates), and
    /// the indicator changes nothing else.
    fn slab(&self, _indicator: usize) -> Option<Density> {
        None
    }

    /// The log density here, without its derivatives. A model that gives it, a
    /// [`curvature`](Self::curvature), its [slabs](Self::slab) and its [lines](Self::edge_line) can be
    /// sampled with few readings of its data. Its [coordinates](Self::coordinates) must be its parameters.
    fn log_density_in_parts(&mut self) -> Option<DensityParts> {
        None
    }

    /// The slope and the curvature along the line on which an indicator's one slot is added and deleted,
    /// with whatever follows it. The slope is that of a function with this `gradient` by slot, at the same point as
    /// that, and so not at a weight of zero.
    fn edge_line(&self, _indicator: usize, _gradient: &[f64]) -> Option<NewtonProposal> {
        None
    }

    /// Proposes to add or delete the edges that `moves` names.
    fn move_edges(&mut self, moves: &mut EdgeMoves, rng: &mut Stream) -> Result<()>;

    /// Proposes another radius for each large block of weights, which HMC changes only slowly.
    fn resize_blocks(&mut self, _rng: &mut Stream) {}

    /// Proposes a step for each active slot in turn.
    fn random_walk(&mut self, walk: &mut dyn Walk) -> Result<()>;

    /// Redraws the missing cells of the data, if there are any.
    fn impute(&mut self, rng: &mut Stream) -> Result<()>;

    /// The largest share of a column's cells that it redraws, or more.
    fn imputed_share(&self) -> f64 {
        f64::from(!self.state().latent.is_empty())
    }

    /// Whether the kind of sampler shows in the result. It does if the redrawn cells are far from sharing a
    /// joint density with the parameters, and a model that does not know says that it does.
    fn depends_on_moves(&self) -> bool {
        !self.state().latent.is_empty()
    }

    /// Draws what was integrated out, given the current state: a value for each of the layout's
    /// [generated](Layout::with_generated) slots.
    fn generate(&mut self, _values: &mut [f64], _rng: &mut Stream) -> Result<()> {
        Ok(())
    }

    /// Takes the current state as the centre of the approximations that guide its moves,
    /// [`curvature`](Self::curvature) among them. They must depend on nothing but that state.
    fn expand(&mut self, _progress: &Progress) -> Result<()> {
        Ok(())
    }

    /// The negative Hessian by the coordinates, from the last [`expand`](Self::expand).
    /// Without one, NUTS learns a diagonal metric from the draws.
    fn curvature(&self) -> &Curvature {
        Curvature::none()
    }

    /// The model's Gibbs sampler, if it has one under its priors.
    fn conjugate(&mut self) -> Option<&mut dyn Conjugate> {
        None
    }
}

/// A model that can draw from its full conditionals.
pub trait Conjugate {
    /// Redraws every parameter once and, given `moves`, the graph too.
    fn gibbs_sweep(
        &mut self,
        moves: Option<&mut EdgeMoves>,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<()>;
}
