//! Slice sampling in one dimension (Neal 2003).

use rand::RngExt;
use rand_distr::Exp1;

use crate::random::Stream;

/// The most intervals of `width` that stepping out can span.
const REACH: u32 = 64;

/// A step from `x` that leaves `log_density` invariant. Any positive `width` is valid, and about
/// two standard deviations is quickest.
pub(crate) fn slice_step(
    x: f64,
    width: f64,
    rng: &mut Stream,
    mut log_density: impl FnMut(f64) -> f64,
) -> f64 {
    let level = log_density(x) - rng.sample::<f64, _>(Exp1);
    let left = x - width * rng.random::<f64>();
    let to_the_left = rng.random_range(0..REACH);
    let mut step_out = |mut end: f64, step: f64, mut steps: u32| {
        while steps > 0 && log_density(end) > level {
            (end, steps) = (end + step, steps - 1);
        }
        end
    };
    let mut ends = [
        step_out(left, -width, to_the_left),
        step_out(left + width, width, REACH - 1 - to_the_left),
    ];
    loop {
        let candidate = ends[0] + (ends[1] - ends[0]) * rng.random::<f64>();
        if log_density(candidate) > level || candidate == x || candidate.is_nan() {
            return candidate;
        }
        ends[usize::from(candidate > x)] = candidate;
    }
}
