//! Scalar special functions.

use std::f64::consts::{SQRT_2, TAU};

/// ½ ln 2π.
pub const LOG_ROOT_TAU: f64 = 0.918_938_533_204_672_7;

/// ln(eᵃ + eᵇ).
pub fn log_add_exp(a: f64, b: f64) -> f64 {
    if a == f64::NEG_INFINITY { b } else { a.max(b) + (-(a - b).abs()).exp().ln_1p() }
}

/// 1/(1 + e⁻ˣ).
pub fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// ln(p/(1 − p)).
pub fn logit(p: f64) -> f64 {
    p.ln() - (-p).ln_1p()
}

/// ln B(a, b).
pub fn log_beta(a: f64, b: f64) -> f64 {
    libm::lgamma(a) + libm::lgamma(b) - libm::lgamma(a + b)
}

/// The standard normal distribution function.
pub fn normal_cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x / SQRT_2)
}

/// φ(x)/(1 − Φ(x)): the mean of a standard normal variable that is above x.
pub fn normal_hazard(x: f64) -> f64 {
    // Both would underflow further out, where the ratio's continued fraction is good to 1e-8.
    if x > 30.0 {
        return x + 1.0 / (x + 2.0 / x);
    }
    (-0.5 * x * x - LOG_ROOT_TAU).exp() / normal_cdf(-x)
}

/// The standard normal quantile, for 0 < p < 1.
pub fn normal_quantile(p: f64) -> f64 {
    // Abramowitz and Stegun 26.2.23 is good to 4.5e-4, and each Halley step cubes the error.
    let tail = p.min(1.0 - p);
    let t = (-2.0 * tail.ln()).sqrt();
    let mut x = (2.515517 + t * (0.802853 + t * 0.010328))
        / (1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308)))
        - t;
    for _ in 0..2 {
        let newton = (normal_cdf(x) - tail) * TAU.sqrt() * (0.5 * x * x).exp();
        x -= newton / (1.0 + 0.5 * x * newton);
    }
    if p < 0.5 { x } else { -x }
}

/// The mean of some values, and the sum of their squared deviations from it.
pub fn mean_and_squares(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (mean, values.iter().map(|x| (x - mean).powi(2)).sum())
}

/// The variance with n − 1 in the denominator.
pub fn sample_variance(values: &[f64]) -> f64 {
    mean_and_squares(values).1 / (values.len() as f64 - 1.0)
}

/// The quantile of sorted values, by linear interpolation.
pub fn quantile(sorted: &[f64], probability: f64) -> f64 {
    let position = probability * (sorted.len() - 1) as f64;
    let (low, high) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    low + position.fract() * (high - low)
}

/// The values in increasing order.
pub fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// Helmert's contrast k ≥ 1 sets level k against the mean of those before it, and has length 1.
pub fn helmert(level: usize, k: usize) -> f64 {
    let length = ((k * (k + 1)) as f64).sqrt();
    match level {
        _ if level < k => -1.0 / length,
        _ if level == k => k as f64 / length,
        _ => 0.0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_close;

    #[test]
    fn normal_quantiles_match_tables() {
        assert_close(normal_quantile(0.975), 1.959_963_984_540_054, 1e-14);
        assert_close(normal_quantile(1e-9), -5.997_807_015_007_686, 1e-14);
        assert_close(normal_quantile(0.5), 0.0, 1e-15);
    }
}
