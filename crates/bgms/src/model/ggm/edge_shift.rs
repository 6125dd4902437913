//! Measuring how the joint prior shifts the odds of an edge, at every density of the graph.

use super::JointPriorOdds;
use crate::error::Result;
use crate::math::{logistic, logit};
use crate::prior::{EdgeShift, PrecisionPrior};
use crate::progress::Progress;

/// The largest Monte Carlo standard error of a shift, up to a degree of [`SPARSE`]. It grows in
/// proportion beyond, where sweeps are costly.
const TOLERANCE: f64 = 0.003;
const SPARSE: f64 = 32.0;

/// Knots are evenly spaced in ln(degree + 1), at most this far apart.
const SPACING: f64 = 0.3;

/// The highest density that is measured. Nearer to the complete graph, the estimates are noisier.
const DENSEST: f64 = 0.97;

/// Tabulates the shift for a matrix of this order, which is at least 2. The table depends on the
/// arguments alone.
///
/// A sweep over a dense graph costs order⁴, but the shift depends mostly on the degree. So a large
/// matrix is represented by a smaller one of the same degree. Degrees that no such matrix reaches
/// are extrapolated by the power law of the last knots.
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
        // The previous shift aims the run at this degree. The knot is put at the degree that the
        // run actually had.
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
