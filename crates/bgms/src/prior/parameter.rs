//! Priors on one real parameter.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use crate::error::{Result, require};
use crate::math::{LOG_ROOT_TAU, log_beta, logistic};

/// A prior on the real line, for a weight, a threshold or a mean.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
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
    /// The law of x when logistic(x) is Beta(`alpha`, `beta`).
    BetaPrime {
        /// The first shape, which is the rate of the left tail.
        alpha: f64,
        /// The second shape, which is the rate of the right tail.
        beta: f64,
    },
}

/// Refuses a prior's constant outside 10⁻⁶ to 10⁶, past which its squares lose the data in rounding.
pub(crate) fn require_moderate(argument: &'static str, name: &str, value: f64) -> Result<()> {
    let requirement = format!("needs its {name} between 1e-6 and 1e6");
    require((1e-6..=1e6).contains(&value), argument, &requirement, value)
}

impl Prior {
    /// Checks the constants, blaming `argument`, and prepares the density.
    pub fn density(self, argument: &'static str) -> Result<Density> {
        let log_constant = match self {
            Self::Normal { scale } => {
                require_moderate(argument, "scale", scale)?;
                -scale.ln() - LOG_ROOT_TAU
            }
            Self::Cauchy { scale } => {
                require_moderate(argument, "scale", scale)?;
                -(PI * scale).ln()
            }
            Self::BetaPrime { alpha, beta } => {
                require_moderate(argument, "alpha", alpha)?;
                require_moderate(argument, "beta", beta)?;
                -log_beta(alpha, beta)
            }
        };
        Ok(Density { prior: self, log_constant })
    }
}

/// A valid [`Prior`] with its normalising constant, which does not cancel in an edge move.
#[derive(Clone, Copy, Debug)]
pub struct Density {
    prior: Prior,
    log_constant: f64,
}

impl Density {
    /// The family and its constants.
    pub fn prior(&self) -> Prior {
        self.prior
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
        match self.prior {
            Prior::Normal { scale } => {
                let precision = (scale * scale).recip();
                for (x, slope) in values.iter().zip(slopes) {
                    *slope = -x * precision;
                    sum += 0.5 * x * *slope;
                }
            }
            Prior::Cauchy { scale } => {
                for (x, slope) in values.iter().zip(slopes) {
                    *slope = -2.0 * x / (scale * scale + x * x);
                    sum -= (x / scale).powi(2).ln_1p();
                }
            }
            Prior::BetaPrime { alpha, beta } => {
                // ln(1 + eˣ) = max(x, 0) + ln(1 + e^−|x|), and the last factors, at most 2, multiply.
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

    /// The precision of a normal distribution that stands in for this one near x; always positive.
    pub fn precision_near(&self, x: f64) -> f64 {
        match self.prior {
            Prior::Normal { scale } => (scale * scale).recip(),
            // The curvature is negative in the tails; this is the Fisher information when x = 0.
            Prior::Cauchy { scale } => 1.0 / (2.0 * scale * scale + x * x),
            // The curvature vanishes in the tails, where the density falls at the smaller rate or faster.
            Prior::BetaPrime { alpha, beta } => {
                let tail = alpha.min(beta).min(1.0).powi(2) / (2.0 + x.abs());
                ((alpha + beta) * logistic(x) * logistic(-x)).max(tail)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{FAMILIES, assert_close};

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
