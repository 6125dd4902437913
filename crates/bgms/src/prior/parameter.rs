//! Priors on one real parameter.

use std::f64::consts::PI;

use rand::RngExt;
use rand_distr::ChiSquared;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, require};
use crate::kernel::dot;
use crate::math::{LOG_ROOT_TAU, log_beta, logistic};
use crate::random::Stream;

/// A prior on the real line, for a weight, a threshold or a mean.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Prior {
    /// Normal with mean zero.
    Normal {
        /// The standard deviation.
        scale: f64,
    },
    /// Cauchy, centred on zero.
    Cauchy {
        /// The upper quartile.
        scale: f64,
    },
    /// The distribution of x when logistic(x) is Beta(`alpha`, `beta`).
    BetaPrime {
        /// The first shape, which is the rate of the left tail.
        alpha: f64,
        /// The second shape, which is the rate of the right tail.
        beta: f64,
    },
    /// Normal on a scale that no unit or coding changes: that of the standardised weight r = 2ω s_i
    /// s_j or, for a mean, standard deviations from the column's sample mean.
    StandardizedNormal {
        /// The standard deviation.
        scale: f64,
    },
    /// Cauchy on the scale of [`StandardizedNormal`](Self::StandardizedNormal).
    StandardizedCauchy {
        /// The upper quartile.
        scale: f64,
    },
    /// For thresholds: imaginary rows in which all other variables are at their means, spread
    /// evenly over a variable's K categories. Its probabilities there are Dirichlet(`rows`/K),
    /// whichever end of the variable is called low.
    PseudoRow {
        /// How many rows the prior is worth.
        rows: f64,
    },
}

/// Refuses a prior's constant outside 10⁻⁶ to 10⁶, past which its squares lose the data in rounding.
pub(crate) fn require_moderate(argument: &'static str, name: &str, value: f64) -> Result<()> {
    let requirement = format!("needs its {name} between 1e-6 and 1e6");
    require((1e-6..=1e6).contains(&value), argument, &requirement, value)
}

impl Prior {
    /// Checks the constants and prepares the density; an error names `argument`. The density of a
    /// standardised prior is on the standardised scale.
    pub fn density(self, argument: &'static str) -> Result<Density> {
        let (family, log_constant) = match self {
            Self::Normal { scale } | Self::StandardizedNormal { scale } => {
                require_moderate(argument, "scale", scale)?;
                (DensityKind::Normal { scale }, -scale.ln() - LOG_ROOT_TAU)
            }
            Self::Cauchy { scale } | Self::StandardizedCauchy { scale } => {
                require_moderate(argument, "scale", scale)?;
                (DensityKind::Cauchy { scale }, -(PI * scale).ln())
            }
            Self::BetaPrime { alpha, beta } => {
                require_moderate(argument, "alpha", alpha)?;
                require_moderate(argument, "beta", beta)?;
                (DensityKind::BetaPrime { alpha, beta }, -log_beta(alpha, beta))
            }
            Self::PseudoRow { .. } => {
                let problem = "cannot be a pseudo-row; only thresholds can";
                return Err(Error::argument(argument, problem));
            }
        };
        Ok(Density { family, log_constant })
    }

    /// Whether the prior is stated on the standardised scale.
    pub fn is_standardized(self) -> bool {
        matches!(self, Self::StandardizedNormal { .. } | Self::StandardizedCauchy { .. })
    }

    /// A normal or Cauchy prior at a `multiple` of its scale. Any other stays as it is.
    pub(crate) fn times(mut self, multiple: f64) -> Self {
        if let Self::Normal { scale }
        | Self::Cauchy { scale }
        | Self::StandardizedNormal { scale }
        | Self::StandardizedCauchy { scale } = &mut self
        {
            *scale *= multiple;
        }
        self
    }

    /// The scale of a normal or Cauchy prior.
    pub fn scale(self) -> Option<f64> {
        match self {
            Self::Normal { scale }
            | Self::Cauchy { scale }
            | Self::StandardizedNormal { scale }
            | Self::StandardizedCauchy { scale } => Some(scale),
            Self::BetaPrime { .. } | Self::PseudoRow { .. } => None,
        }
    }
}

/// The family of a [`Density`], with its constants.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum DensityKind {
    Normal {
        scale: f64,
    },
    Cauchy {
        scale: f64,
    },
    /// The multivariate Cauchy distribution, which is invariant under rotations.
    Spherical {
        scale: f64,
    },
    BetaPrime {
        alpha: f64,
        beta: f64,
    },
    Flat,
}

/// A valid [`Prior`] with its normalising constant, which does not cancel in an edge move.
#[derive(Clone, Copy, Debug)]
pub struct Density {
    family: DensityKind,
    /// The log normalising constant, per value.
    log_constant: f64,
}

impl Density {
    /// The flat density, for parameters whose prior is added elsewhere.
    pub(crate) const FLAT: Self = Self { family: DensityKind::Flat, log_constant: 0.0 };

    pub(crate) fn normal(scale: f64) -> Self {
        Self { family: DensityKind::Normal { scale }, log_constant: -scale.ln() - LOG_ROOT_TAU }
    }

    pub(crate) fn family(&self) -> DensityKind {
        self.family
    }

    /// The scale of a normal or Cauchy density.
    pub(crate) fn scale(&self) -> Option<f64> {
        match self.family {
            DensityKind::Normal { scale }
            | DensityKind::Cauchy { scale }
            | DensityKind::Spherical { scale } => Some(scale),
            DensityKind::BetaPrime { .. } | DensityKind::Flat => None,
        }
    }

    /// The density of x/`divisor`, if this is that of x. A density without a scale stays as it is.
    #[inline]
    pub(crate) fn divided(mut self, divisor: f64) -> Self {
        if let DensityKind::Normal { scale }
        | DensityKind::Cauchy { scale }
        | DensityKind::Spherical { scale } = &mut self.family
        {
            *scale /= divisor;
            self.log_constant += divisor.ln();
        }
        self
    }

    /// The rotation-invariant density of `count` values that has this one as its margins.
    /// [`log_sum`](Self::log_sum) must then be given that many values.
    pub(crate) fn spherical(self, count: usize) -> Self {
        let (DensityKind::Cauchy { scale }, 2..) = (self.family, count) else { return self };
        let half = 0.5 * (count + 1) as f64;
        let log_constant = (libm::lgamma(half) - half * PI.ln()) / count as f64 - scale.ln();
        Self { family: DensityKind::Spherical { scale }, log_constant }
    }

    /// A [spherical](Self::spherical) Cauchy density of scale σ is a mixture of normal ones, whose precision
    /// is χ²₁/σ². Draws that precision given the `values`; `None` for any other density.
    pub(crate) fn draw_precision(&self, values: &[f64], rng: &mut Stream) -> Option<f64> {
        let DensityKind::Spherical { scale } = self.family else { return None };
        let squares = ChiSquared::new((values.len() + 1) as f64).ok()?;
        Some(rng.sample(squares) / (scale * scale + dot(values, values)))
    }

    /// The log density at x.
    #[inline]
    pub fn log(&self, x: f64) -> f64 {
        self.log_sum(&[x], &mut [0.0])
    }

    /// The sum of the log densities of `values`. Writes the derivative at each to `slopes`.
    #[inline]
    pub fn log_sum(&self, values: &[f64], slopes: &mut [f64]) -> f64 {
        let mut sum = values.len() as f64 * self.log_constant;
        match self.family {
            DensityKind::Normal { scale } => {
                let precision = (scale * scale).recip();
                for (x, slope) in values.iter().zip(slopes) {
                    *slope = -x * precision;
                    sum += 0.5 * x * *slope;
                }
            }
            DensityKind::Cauchy { scale } => {
                for (x, slope) in values.iter().zip(slopes) {
                    *slope = -2.0 * x / (scale * scale + x * x);
                    // `ln_1p` is slower, for a relative accuracy that a sum has no use for.
                    sum -= (1.0 + (x / scale).powi(2)).ln();
                }
            }
            DensityKind::Spherical { scale } => {
                let (power, squares) = ((values.len() + 1) as f64, dot(values, values));
                for (x, slope) in values.iter().zip(slopes) {
                    *slope = -power * x / (scale * scale + squares);
                }
                sum -= 0.5 * power * (squares / (scale * scale)).ln_1p();
            }
            DensityKind::Flat => slopes[..values.len()].fill(0.0),
            DensityKind::BetaPrime { alpha, beta } => {
                // ln(1 + eˣ) = max(x, 0) + ln(1 + e^−|x|). The factors 1 + e^−|x| are at most 2, so
                // a thousand of them can be multiplied before one logarithm is taken.
                for (values, slopes) in values.chunks(1000).zip(slopes.chunks_mut(1000)) {
                    let mut product = 1.0;
                    for (&x, slope) in values.iter().zip(slopes) {
                        let small = (-x.abs()).exp();
                        let logistic = if x > 0.0 { 1.0 } else { small } / (1.0 + small);
                        *slope = alpha - (alpha + beta) * logistic;
                        sum += alpha * x - (alpha + beta) * x.max(0.0);
                        product *= 1.0 + small;
                    }
                    sum -= (alpha + beta) * product.ln();
                }
            }
        }
        sum
    }

    /// The sum of the log densities of the `weights` that are `present`; the others are zero.
    /// Writes the derivative at each to `slopes`.
    pub fn log_sum_present(&self, weights: &[f64], present: &[bool], slopes: &mut [f64]) -> f64 {
        let absent = present.iter().filter(|present| !**present).count();
        self.log_sum(weights, slopes) - absent as f64 * self.log(0.0)
    }

    /// The precision of a normal approximation to this density near x.
    pub fn precision_near(&self, x: f64) -> f64 {
        match self.family {
            DensityKind::Flat => 0.0,
            DensityKind::Normal { scale } => (scale * scale).recip(),
            // The curvature is negative in the tails; this is the Fisher information when x = 0.
            DensityKind::Cauchy { scale } | DensityKind::Spherical { scale } => {
                1.0 / (2.0 * scale * scale + x * x)
            }
            // The curvature vanishes in the tails, where the density falls at the smaller rate or faster.
            DensityKind::BetaPrime { alpha, beta } => {
                let tail = alpha.min(beta).min(1.0).powi(2) / (2.0 + x.abs());
                ((alpha + beta) * logistic(x) * logistic(-x)).max(tail)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use crate::testing::{FAMILIES, assert_close};

    #[test]
    fn a_spherical_density_has_the_margins_and_the_slopes_that_it_should() {
        let single = FAMILIES[1].density("prior").unwrap().divided(3.0);
        let log = |x: f64, y: f64| single.spherical(2).log_sum(&[x, y], &mut [0.0; 2]);
        let grid = || (-3000..=3000).map(|k| f64::from(k) * 0.01);
        let margin: f64 = grid().map(|u| log(0.3, u.sinh()).exp() * u.cosh() * 0.01).sum();
        assert_close(margin, single.log(0.3).exp(), 1e-9);
        assert_close(margin, 0.4 / (TAU * (0.04 + 0.09)), 1e-9);

        let mut slopes = [0.0; 2];
        single.spherical(2).log_sum(&[0.3, -0.1], &mut slopes);
        assert_close(slopes[1], (log(0.3, -0.1 + 1e-6) - log(0.3, -0.1 - 1e-6)) / 2e-6, 1e-7);
    }

    #[test]
    fn densities_integrate_to_one_and_slopes_are_their_derivatives() {
        for prior in FAMILIES {
            let density = prior.density("prior").unwrap();
            // x = sinh u reaches the Cauchy tails.
            let grid = (-3000..=3000).map(|k| f64::from(k) * 0.01);
            let mass: f64 = grid.map(|u| density.log(u.sinh()).exp() * u.cosh() * 0.01).sum();
            assert_close(mass, 1.0, 1e-9);

            let (values, mut slopes) = ([-800.0, -1.3, 0.0, 0.4, 900.0], [0.0; 5]);
            let sum = density.log_sum(&values, &mut slopes);
            assert_close(sum, values.iter().map(|&x| density.log(x)).sum(), 1e-14);
            for (x, slope) in values.into_iter().zip(slopes) {
                assert_close(slope, (density.log(x + 1e-5) - density.log(x - 1e-5)) / 2e-5, 1e-7);
            }
        }
    }
}
