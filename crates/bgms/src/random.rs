//! Random streams and the variates that the samplers share.

use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal};

/// The generator of every chain.
pub type Stream = rand_chacha::ChaCha8Rng;

/// Stream number `index` of `seed`. Streams never overlap, whatever their seeds and numbers.
pub fn stream(seed: u64, index: u64) -> Stream {
    let mut stream = Stream::seed_from_u64(seed);
    stream.set_stream(index);
    stream
}

/// A standard normal draw.
#[inline]
pub fn normal(rng: &mut Stream) -> f64 {
    rng.sample(StandardNormal)
}

/// A standard normal draw, truncated below at `least`; NaN if the square of `least` is not finite.
#[inline]
pub(crate) fn normal_above(least: f64, rng: &mut Stream) -> f64 {
    if !(least * least).is_finite() {
        return f64::NAN;
    }
    // Above ½ most normal draws would be rejected, so propose from an exponential (Robert 1995).
    if least > 0.5 {
        let rate = 0.5 * (least + (least * least + 4.0).sqrt());
        loop {
            let z = least + rng.sample::<f64, _>(Exp1) / rate;
            if 0.5 * (z - rate).powi(2) <= rng.sample(Exp1) {
                return z;
            }
        }
    }
    loop {
        let z = if least >= 0.0 { normal(rng).abs() } else { normal(rng) };
        if z >= least {
            return z;
        }
    }
}

/// The Metropolis decision: true with probability min(1, exp(`log_ratio`)), and false for NaN.
#[inline]
pub fn accept(log_ratio: f64, rng: &mut Stream) -> bool {
    log_ratio >= 0.0 || -log_ratio < rng.sample(Exp1)
}

/// An index drawn in proportion to exp(`log_weights`), which are overwritten.
pub fn categorical(log_weights: &mut [f64], rng: &mut Stream) -> usize {
    let largest = log_weights.iter().copied().fold(f64::MIN, f64::max);
    let mut total = 0.0;
    for weight in log_weights.iter_mut() {
        total += (*weight - largest).exp();
        *weight = total;
    }
    let point = total * rng.random::<f64>();
    log_weights[..log_weights.len() - 1].iter().filter(|&&sum| sum <= point).count()
}
