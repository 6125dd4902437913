//! The beta distribution of an edge probability, which is handled as log odds throughout.

use rand::RngExt;
use rand_distr::{Exp1, Gamma};
use serde::{Deserialize, Serialize};

use crate::error::{Result, require};
use crate::math::log_add_exp;
use crate::random::Stream;

/// Beta(`alpha`, `beta`).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Beta {
    /// The first shape, which acts as a prior count of present edges.
    pub alpha: f64,
    /// The second shape, which acts as a prior count of absent edges.
    pub beta: f64,
}

impl Beta {
    /// Every probability is equally likely.
    pub const UNIFORM: Self = Self { alpha: 1.0, beta: 1.0 };

    /// The mean probability.
    pub fn mean(self) -> f64 {
        self.alpha / (self.alpha + self.beta)
    }

    pub(super) fn validate(self) -> Result<()> {
        [self.alpha, self.beta].into_iter().try_for_each(require_shape)
    }

    /// The distribution after seeing `edges` edges among `pairs` pairs.
    pub(super) fn given(self, edges: usize, pairs: usize) -> Self {
        Self { alpha: self.alpha + edges as f64, beta: self.beta + (pairs - edges) as f64 }
    }

    /// The log density of the log odds, up to a constant.
    pub(super) fn log_kernel(self, log_odds: f64) -> f64 {
        self.alpha * log_odds - (self.alpha + self.beta) * log_add_exp(0.0, log_odds)
    }

    /// Roughly the standard deviation of the log odds.
    pub(super) fn spread(self) -> f64 {
        let variance = |shape: f64| (shape + 1.0) / (shape * shape);
        (variance(self.alpha) + variance(self.beta)).sqrt()
    }

    /// The log odds of a draw. They are finite even where the draw would round to 0 or 1.
    pub(super) fn draw_log_odds(self, rng: &mut Stream) -> f64 {
        draw_log_gamma(self.alpha, rng) - draw_log_gamma(self.beta, rng)
    }
}

/// Refuses a shape outside 10⁻⁶ to 10⁹, past which differences of ln Γ are lost to rounding.
pub(super) fn require_shape(shape: f64) -> Result<()> {
    let requirement = "needs shapes between 1e-6 and 1e9";
    require((1e-6..=1e9).contains(&shape), "edge_prior", requirement, shape)
}

/// A Gamma(a) variate is a Gamma(a + 1) variate times U^(1/a).
fn draw_log_gamma(shape: f64, rng: &mut Stream) -> f64 {
    let larger = Gamma::new(shape + 1.0, 1.0).expect("shapes are positive");
    rng.sample(larger).ln() - rng.sample::<f64, _>(Exp1) / shape
}

/// The probability of a given pattern of edges among pairs that share a beta-distributed
/// probability, from tables of ln Γ.
#[derive(Clone, Debug)]
pub(super) struct BetaMarginal {
    present: Vec<f64>,
    absent: Vec<f64>,
    total: Vec<f64>,
}

impl BetaMarginal {
    /// The tables for up to `pairs` pairs.
    pub fn new(Beta { alpha, beta }: Beta, pairs: usize) -> Self {
        let log_rising = |shape: f64| {
            let base = libm::lgamma(shape);
            (0..=pairs).map(|count| libm::lgamma(shape + count as f64) - base).collect()
        };
        Self {
            present: log_rising(alpha),
            absent: log_rising(beta),
            total: log_rising(alpha + beta),
        }
    }

    /// ln B(α + edges, β + pairs − edges) − ln B(α, β).
    #[inline]
    pub fn log(&self, edges: usize, pairs: usize) -> f64 {
        self.present[edges] + self.absent[pairs - edges] - self.total[pairs]
    }
}
