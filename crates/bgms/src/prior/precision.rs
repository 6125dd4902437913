//! The prior of a precision matrix Θ on a graph:
//!
//! ρ(Θ) = |Θ|^δ · Π_j g(Θ_jj/2) · Π_edges ½ f(−Θ_ij/2),
//!
//! with a gamma density g and the slab f. It is a density in the free entries of Θ.

use std::f64::consts::LN_2;

use rand::RngExt;
use rand_distr::Exp1;
use serde::{Deserialize, Serialize};

use super::{Density, DensityKind, Prior, require_moderate};
use crate::error::{Error, Result, require};
use crate::graph::Adjacency;
use crate::kernel::Matrix;
use crate::math::LOG_ROOT_TAU;
use crate::random::{self, Stream};

/// The gamma prior of half of each diagonal entry of a precision matrix.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScalePrior {
    /// The shape; 1 gives the exponential distribution.
    pub shape: f64,
    /// The rate.
    pub rate: Rate,
}

/// The ways to give the rate of a [`ScalePrior`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Rate {
    /// Under a standardised slab, a rate of 1 on s_j²Θ_jj/2. Under any other, an eta of 1.
    Auto,
    /// The rate itself, in the units of the slab: under a standardised one, on s_j²Θ_jj/2.
    Absolute(f64),
    /// The rate times the slab's scale on ω. With this fixed, changing that scale only rescales Θ.
    Eta(f64),
}

impl Rate {
    /// This rate, with [`Auto`](Self::Auto) as the eta that it stands for under `slab`.
    pub(crate) fn resolved(self, slab: Prior) -> Self {
        match (self, slab.scale()) {
            (Self::Auto, Some(scale)) if slab.is_standardized() => Self::Eta(0.5 * scale),
            (Self::Auto, _) => Self::Eta(1.0),
            (given, _) => given,
        }
    }
}

impl Default for ScalePrior {
    fn default() -> Self {
        Self { shape: 1.0, rate: Rate::Auto }
    }
}

/// How the prior of the graph and that of the precision matrix are combined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PrecisionGraphPrior {
    /// The prior of the matrix is normalised on each graph, so the graph keeps its stated prior.
    #[default]
    Hierarchical,
    /// Their product is normalised once, over all graphs, which favours sparse ones.
    Joint,
}

/// How the [Z-ratio](crate::zratio) log J of an edge move is estimated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(rename_all = "kebab-case")]
pub enum ZRatioMethod {
    /// A regression on true values from whole graphs. It is the most accurate.
    #[default]
    Calibrated,
    /// The saddle map of moments that are summed over the components of the mediating block.
    Surface,
    /// The saddle map of moments that are summed over the nodes and edges of the mediating block.
    Additive,
}

/// The default power δ of the determinant of a precision matrix of this order.
pub fn default_tilt(order: usize) -> f64 {
    0.5 * (order.max(1) as f64).ln()
}

/// A valid prior of a precision matrix of a given order.
#[derive(Clone, Copy, Debug)]
pub struct PrecisionPrior {
    slab: Density,
    shape: f64,
    rate: f64,
    tilt: f64,
}

impl PrecisionPrior {
    /// The prior with this slab, diagonal prior and determinant tilt δ. A standardised slab takes
    /// every variable to have s = 1, so that it is a density of 2ω.
    pub fn new(slab: Prior, diagonal: ScalePrior, tilt: f64) -> Result<Self> {
        const ARGUMENT: &str = "precision_scale_prior";
        let density = slab.density("interaction_prior")?;
        let density = if slab.is_standardized() { density.divided(2.0) } else { density };
        require((0.0..=1e6).contains(&tilt), "delta", "must be between 0 and 1e6", tilt)?;
        require_moderate(ARGUMENT, "shape", diagonal.shape)?;
        let rate = match (diagonal.rate.resolved(slab), density.scale()) {
            (Rate::Absolute(rate), _) => require_moderate(ARGUMENT, "rate", rate).map(|()| rate)?,
            (Rate::Eta(eta), Some(scale)) => {
                require_moderate(ARGUMENT, "eta", eta).map(|()| eta / scale)?
            }
            _ => {
                let problem = "must have a rate of its own, such as an exponential prior with rate 1, \
                               since a beta-prime slab has no scale to take it from";
                return Err(Error::argument(ARGUMENT, problem));
            }
        };
        Ok(Self { slab: density, shape: diagonal.shape, rate, tilt })
    }

    /// The slab f, which is a density of ω = −Θ_ij/2.
    pub fn slab(&self) -> &Density {
        &self.slab
    }

    /// The shape of g.
    pub fn shape(&self) -> f64 {
        self.shape
    }

    /// The rate of g.
    pub fn rate(&self) -> f64 {
        self.rate
    }

    /// The power δ of the determinant.
    pub fn tilt(&self) -> f64 {
        self.tilt
    }

    /// log ½f(−Θ_ij/2): the factor of an edge that is present.
    #[inline]
    pub fn log_edge(&self, entry: f64) -> f64 {
        self.slab.log(-0.5 * entry) - LN_2
    }

    /// log g(`to`/2) − log g(`from`/2): the change when a diagonal entry moves.
    #[inline]
    pub fn log_diagonal_ratio(&self, from: f64, to: f64) -> f64 {
        self.log_shape_ratio(from, to) - 0.5 * self.rate * (to - from)
    }

    /// The part of [`log_diagonal_ratio`](Self::log_diagonal_ratio) that is not conjugate.
    #[inline]
    pub fn log_shape_ratio(&self, from: f64, to: f64) -> f64 {
        if self.shape == 1.0 { 0.0 } else { (self.shape - 1.0) * (to / from).ln() }
    }

    /// log ρ(Θ) − δ log|Θ|, up to a constant. Adds its derivative with respect to each free entry
    /// to the upper triangle of `gradient`.
    pub fn log_untilted(&self, theta: &Matrix, graph: &Adjacency, gradient: &mut Matrix) -> f64 {
        let (mut sum, mut slope) = (0.0, [0.0]);
        for j in 0..graph.nodes() {
            sum += self.log_diagonal_ratio(1.0, theta[(j, j)]);
            gradient[(j, j)] += (self.shape - 1.0) / theta[(j, j)] - 0.5 * self.rate;
        }
        graph.edges().for_each(|edge| {
            sum += self.slab.log_sum(&[-0.5 * theta[edge]], &mut slope) - LN_2;
            gradient[edge] -= 0.5 * slope[0];
        });
        sum
    }

    /// Whether the slab is normal given [`draw_slab_precision`](Self::draw_slab_precision).
    pub fn has_normal_mixture_slab(&self) -> bool {
        self.slab.scale().is_some()
    }

    /// The precision 1/τ of a centred normal slab on Θ_ij, given that `entry` if the edge is
    /// present.
    ///
    /// A Cauchy slab is a scale mixture of such normals, and this draws the mixing variable from
    /// its conditional. For a beta-prime slab the normal is only an approximation.
    #[inline]
    pub fn draw_slab_precision(&self, entry: Option<f64>, rng: &mut Stream) -> f64 {
        match (self.slab.family(), entry) {
            (DensityKind::Normal { scale }, _) => 0.25 / (scale * scale),
            (DensityKind::Cauchy { scale }, None) => 0.25 * (random::normal(rng) / scale).powi(2),
            (DensityKind::Cauchy { scale }, Some(entry)) => {
                2.0 * rng.sample::<f64, _>(Exp1) / (4.0 * scale * scale + entry * entry)
            }
            _ => self.rough_slab_precision(),
        }
    }

    /// The precision of a normal distribution that is about as wide as the slab on Θ_ij.
    #[inline]
    pub fn rough_slab_precision(&self) -> f64 {
        0.25 * self.slab.precision_near(0.0)
    }

    /// The log ratio at `entry` of the slab to the normal of this `precision` that approximated it.
    #[inline]
    pub fn log_slab_correction(&self, entry: f64, precision: f64) -> f64 {
        if self.has_normal_mixture_slab() {
            return 0.0;
        }
        self.log_edge(entry) + 0.5 * (precision * entry * entry - precision.ln()) + LOG_ROOT_TAU
    }
}
