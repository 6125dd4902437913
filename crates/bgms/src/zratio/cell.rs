//! The few numbers of a precision prior that J depends on.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, require};
use crate::prior::{DensityKind, PrecisionPrior, Prior, Rate, ScalePrior, default_tilt};

/// The family of a slab with unit scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SlabFamily {
    /// The standard normal distribution.
    Normal,
    /// The standard Cauchy distribution.
    Cauchy,
}

/// The parameters of the prior of K = Θ/(2s), where s is the scale of the slab. J does not depend
/// on s, so one cell serves every scale.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cell {
    /// δ: the power of the determinant.
    pub delta: f64,
    /// η: the rate of the gamma factor of each diagonal entry.
    pub eta: f64,
    /// α: the shape of that factor.
    pub shape: f64,
    /// The family of the prior factor of each edge.
    pub slab: SlabFamily,
}

impl Cell {
    /// The cell of the default priors for this many continuous variables.
    pub fn default_for(nodes: usize) -> Self {
        Self { delta: default_tilt(nodes), eta: 0.05, shape: 1.0, slab: SlabFamily::Cauchy }
    }

    /// The cell of `prior`, whose slab must be normal or Cauchy.
    pub fn of(prior: &PrecisionPrior) -> Result<Self> {
        let (slab, scale) = match prior.slab().family() {
            DensityKind::Normal { scale } => (SlabFamily::Normal, scale),
            DensityKind::Cauchy { scale } => (SlabFamily::Cauchy, scale),
            _ => {
                let problem = "must be normal or Cauchy under the hierarchical graph prior; for a \
                               beta-prime prior, choose the joint precision_graph_prior";
                return Err(Error::argument("interaction_prior", problem));
            }
        };
        // (η/s)·s can differ from η in its last bit. Rounding keeps that from making a new cell.
        let eta = format!("{:.12e}", prior.rate() * scale).parse().unwrap_or(f64::NAN);
        Ok(Self { delta: prior.tilt(), eta, shape: prior.shape(), slab })
    }

    /// Refuses a cell for which the constants are not known to be sound.
    pub(super) fn validate(&self) -> Result<()> {
        let within = |argument, name, value: f64, low: f64, high: f64| {
            let way_out =
                if value > high { " (the joint precision_graph_prior allows more)" } else { "" };
            let requirement = format!(
                "needs {name} between {low} and {high} under the hierarchical graph prior{way_out}"
            );
            require((low..=high).contains(&value), argument, &requirement, value)
        };
        // A diagonal entry without edges is Gamma(δ + α), which must not crowd against zero.
        let least_shape = (0.25 - self.delta).max(1e-6);
        within("delta", "a value", self.delta, 0.0, 1000.0)?;
        within("precision_scale_prior", "its shape", self.shape, least_shape, 100.0)?;
        within("precision_scale_prior", "its eta", self.eta, 1e-6, 1e6)
    }

    /// Whether the diagonal prior is exponential. Then J depends on the endpoints only through the
    /// paths between them, and 0 ≤ log J ≤ log ψ₀.
    pub(super) fn is_exponential(&self) -> bool {
        self.shape == 1.0
    }

    /// The precision prior of this cell with s = ½, so that Θ = K.
    pub(super) fn prior(&self) -> Result<PrecisionPrior> {
        let slab = match self.slab {
            SlabFamily::Normal => Prior::Normal { scale: 0.5 },
            SlabFamily::Cauchy => Prior::Cauchy { scale: 0.5 },
        };
        let diagonal = ScalePrior { shape: self.shape, rate: Rate::Eta(self.eta) };
        PrecisionPrior::new(slab, diagonal, self.delta)
    }
}
