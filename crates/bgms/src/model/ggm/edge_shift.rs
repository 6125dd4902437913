//! Measuring how the joint prior shifts the odds of an edge, at every density of the graph.

use super::JointPriorOdds;
use crate::error::Result;
use crate::math::{logistic, logit};
use crate::prior::{EdgeShift, PrecisionPrior};
use crate::progress::Progress;

/// The most that the Monte Carlo standard error of a shift may be, up to [`SPARSE`] degrees.
/// It grows in proportion beyond, where sweeps are dear.
const TOLERANCE: f64 = 0.003;
const SPARSE: f64 = 32.0;

/// Knots are evenly spaced in ln(degree + 1), at most this far apart.
const SPACING: f64 = 0.3;

/// Nearer to the complete graph, the estimates are noisier.
const DENSEST: f64 = 0.97;

/// The table for a matrix of this order, which is at least 2. It depends on its arguments alone.
///
/// A sweep over a dense graph costs order⁴, but the shift depends mostly on the degree. So a large
/// matrix is represented by a smaller one of the same degree, and the degrees that no such matrix
/// reaches follow the power law of the last that do.
pub fn measure_edge_shift(
    prior: PrecisionPrior,
    order: usize,
    progress: &Progress,
) -> Result<EdgeShift> {
    let largest_dense = if prior.has_normal_mixture_slab() { 128 } else { 64 };
    let degrees = knots(0.0, DENSEST * (order.min(largest_dense) - 2) as f64);
    progress.begin("edge prior correction", degrees.len() + 1);

    let mut nodes = order.min(2 * largest_dense);
    let mut chain = JointPriorOdds::new(prior, nodes)?;
    let isolated = chain.common(-40.0, TOLERANCE, progress)? + 40.0;
    progress.step()?;
    let (mut points, mut shift) = (Vec::new(), isolated);
    for degree in degrees {
        if degree > SPARSE && nodes > largest_dense {
            nodes = largest_dense;
            chain = JointPriorOdds::new(prior, nodes)?;
        }
        // The last shift aims the run at this degree, and the knot goes where the run went.
        let (others, tolerance) = ((nodes - 2) as f64, TOLERANCE * (degree / SPARSE).max(1.0));
        let nominal = logit(degree / others) - shift;
        let log_odds = chain.common(nominal, tolerance, progress)?;
        shift = log_odds - nominal;
        points.push((others * logistic(log_odds), shift));
        progress.step()?;
    }

    if let [.., (earlier, earlier_shift), _, (last, _)] = points[..] {
        // The shift of a normal slab falls as 1/√degree in the end, and no other falls faster.
        let power = ((shift / earlier_shift).abs().ln() / (last / earlier).ln()).clamp(-0.5, 0.0);
        let beyond = knots(last, (order - 2) as f64).into_iter();
        points.extend(beyond.map(|degree| (degree, shift * (degree / last).powf(power))));
    }
    Ok(EdgeShift::new(isolated, points))
}

/// Degrees above `from` and up to `to`: three or more, unless those are equal.
fn knots(from: f64, to: f64) -> Vec<f64> {
    let span = ((to + 1.0) / (from + 1.0)).ln();
    let count = if span > 0.0 { (span / SPACING).ceil().max(3.0) } else { 0.0 };
    (1..=count as u32).map(|k| (from + 1.0) * (span * f64::from(k) / count).exp() - 1.0).collect()
}
