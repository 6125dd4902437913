//! Effective sample size and R-hat, as Vehtari et al. (2021) define them and ArviZ computes them.

use crate::kernel::dot;
use crate::math::sample_variance;

/// The effective size, for estimating the mean, of `chains` series of equal length laid end to
/// end. Each is split in two first. NaN if they are constant or shorter than four.
pub fn effective_size(values: &[f64], chains: usize) -> f64 {
    let length = values.len() / chains;
    let half = length / 2;
    if half < 2 {
        return f64::NAN;
    }
    let mut centred = Vec::with_capacity(values.len());
    let mut means = Vec::with_capacity(2 * chains);
    let ones = vec![1.0; half];
    for part in values.chunks(length).flat_map(|chain| [&chain[..half], &chain[length - half..]]) {
        let mean = dot(part, &ones) / half as f64;
        means.push(mean);
        centred.extend(part.iter().map(|x| x - mean));
    }
    let total = centred.len() as f64;
    let autocovariance =
        |lag: usize| centred.chunks(half).map(|part| dot(&part[lag..], part)).sum::<f64>() / total;
    let variance = autocovariance(0);
    let within = variance * half as f64 / (half - 1) as f64;
    let pooled = variance + sample_variance(&means);
    if pooled <= 1e-28 * means[0] * means[0] {
        return f64::NAN;
    }
    let correlation = |lag: usize| 1.0 - (within - autocovariance(lag)) / pooled;

    // Geyer: sum pairs of correlations while they are positive, and keep them from rising.
    let (mut even, mut pair) = (1.0, 1.0 + correlation(1));
    let (mut sum, mut ceiling, mut lag) = (0.0, f64::INFINITY, 2);
    while lag + 2 < half && pair > 0.0 {
        ceiling = ceiling.min(pair);
        sum += ceiling;
        even = correlation(lag);
        pair = even + correlation(lag + 1);
        lag += 2;
    }
    let last = if pair >= 0.0 { even } else { even.max(0.0) };
    total / (2.0 * sum - 1.0 + last).max(total.log10().recip())
}

/// R-hat of series of length `length`, from their `means` and their mean `variance` about those
/// means (divided by `length`). Constant series give 1 if they are equal, and ∞ if not.
pub fn r_hat(means: &[f64], variance: f64, length: usize) -> f64 {
    if length < 2 {
        return f64::NAN;
    }
    let between = sample_variance(means);
    let scale = between + means[0] * means[0];
    if variance <= 1e-12 * scale {
        return if between <= 1e-12 * scale { 1.0 } else { f64::INFINITY };
    }
    ((variance + between) / (variance * length as f64 / (length - 1) as f64)).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, normals};

    #[test]
    fn an_autoregression_has_its_known_effective_size() {
        for rho in [-0.4, 0.0, 0.8] {
            let mut x = 0.0;
            let series = normals(1, 400_000).into_iter().map(|noise| {
                x = rho * x + noise;
                x
            });
            let size = effective_size(&series.collect::<Vec<_>>(), 4);
            // The relative error of a window estimator is √(4 · lags/N): under 0.02 for 40 lags.
            assert_close(size / (400_000.0 * (1.0 - rho) / (1.0 + rho)), 1.0, 0.06);
        }
    }

    #[test]
    fn constant_chains_alarm_only_if_they_differ() {
        assert!(effective_size(&[0.3; 100], 2).is_nan());
        assert_eq!(r_hat(&[0.3; 4], 0.0, 50), 1.0);
        assert_eq!(r_hat(&[0.0, 0.0, 1.0, 1.0], 0.0, 50), f64::INFINITY);
    }
}
