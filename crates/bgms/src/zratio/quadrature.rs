//! Trapezoid rules on stretched axes, where their error falls exponentially with the step.

use std::f64::consts::FRAC_2_PI;

use super::cell::{Cell, SlabFamily};

/// A quadrature rule: points with their weights.
pub type Rule = Vec<(f64, f64)>;

/// A rule ends where its log weights have fallen by this much.
pub const DEPTH: f64 = 20.0;

/// A rule for the mean over the gamma distribution, evenly spaced in the logarithm.
pub fn gamma_rule(shape: f64, rate: f64) -> Rule {
    let step = 0.6 / (1.0 + shape).sqrt();
    let log_weight = |x: f64| shape * (x - x.exp_m1());
    // A tiny shape has mass further left, where every integrand here vanishes.
    let matters = |&x: &f64| log_weight(x) > -DEPTH && x > -3.0 * DEPTH;
    let left = (1..).map(|k| -f64::from(k) * step).take_while(matters);
    let right = (0..).map(|k| f64::from(k) * step).take_while(matters);
    let rule: Rule =
        left.chain(right).map(|x| (shape / rate * x.exp(), log_weight(x).exp())).collect();
    let total: f64 = rule.iter().map(|(_, weight)| weight).sum();
    rule.into_iter().map(|(point, weight)| (point, weight / total)).collect()
}

/// A rule for the variance v of the normal distributions that the slab mixes: 1 for the normal
/// slab, and 1/z² with a standard normal z for the Cauchy. Integrands must fall as 1/√v.
pub fn slab_variance_rule(cell: &Cell) -> Rule {
    const STEP: f64 = 0.4;
    match cell.slab {
        SlabFamily::Normal => vec![(1.0, 1.0)],
        SlabFamily::Cauchy => {
            // Integrands start to fall where v passes (δ + α)/η², or 1.
            let least = 3e-3 * (cell.eta / (cell.delta + cell.shape).sqrt()).min(1.0);
            (0..)
                .map(|k| 5.0 * (-f64::from(k) * STEP).exp())
                .take_while(|&z| z > least)
                .map(|z| (z.powi(-2), STEP * z * FRAC_2_PI.sqrt() * (-0.5 * z * z).exp()))
                .collect()
        }
    }
}

/// An infinite rule for ∫₀^∞ of an even function, with points at `scale` · sinh(k · `step`).
pub fn half_line_rule(scale: f64, step: f64) -> impl Iterator<Item = (f64, f64)> {
    (0..).map(move |k| {
        let (u, share) = (f64::from(k) * step, if k == 0 { 0.5 } else { 1.0 });
        (scale * u.sinh(), share * step * scale * u.cosh())
    })
}
