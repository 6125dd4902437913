//! log J as a function of the distribution of the coupling between a pair's endpoints.
//!
//! Integrating out the endpoints' 2 × 2 Schur complement leaves a *pair integral* of their coupling
//! c through the rest of the graph:
//!
//! I(c) = ∫∫ (ab − c²)₊^δ (ab)^(α−1) exp(−η(a + b)) da db without the edge, and
//! G(c) = ∫ I(u) slab(u + c) du with it.
//!
//! With their cosine transforms and the characteristic function φ of c, J = ∫φÎ / ∫φĜ.

use std::f64::consts::PI;
use std::iter::Sum;
use std::ops::{Add, Mul};

use serde::{Deserialize, Serialize};

use super::cell::{Cell, SlabFamily};
use super::quadrature::half_line_rule;
use crate::math::log_beta;

/// The moments (S₁, S₂) of a coupling: the prior means of Σu and Σu². Given the block's precision
/// matrix, the u are the numbers for which φ(t) = Π (1 + ut²)^−½.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CouplingMoments(pub f64, pub f64);

impl Add for CouplingMoments {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl Mul<f64> for CouplingMoments {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self(self.0 * factor, self.1 * factor)
    }
}

impl Sum for CouplingMoments {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), Add::add)
    }
}

/// The transforms of a cell's pair integrals on a grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transforms {
    pub(crate) points: Vec<GridPoint>,
    /// log ψ₀ = log I(0)/G(0): the value for an edge that touches no other.
    pub(crate) log_isolated: f64,
}

/// One point t of the grid: t², and Î(t) and Ĝ(t) times the quadrature weight of t.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GridPoint {
    pub square: f64,
    pub absent: f64,
    pub present: f64,
}

impl Transforms {
    pub fn new(cell: &Cell) -> Self {
        // I is the density of ρ√(ab), with ρ ∝ (1 − ρ²)^δ and a, b ~ Gamma(m, η).
        let (m, c) = (cell.delta + cell.shape + 0.5, cell.delta + 1.5);
        let width = 2.0 * cell.eta * c.sqrt() / m;
        // Î decays as t^−2m, and oscillates if the shape is large.
        let end = width.max(1.0) * (10.0 + (14.0 / (2.0 * m - 1.0).max(1.0)).exp());
        let rule = half_line_rule(0.01 * width.min(1.0), 0.3 / cell.shape.max(1.0).sqrt());
        let mut series = Hypergeometric::new(m, c);
        let points: Vec<GridPoint> = (rule.take_while(|&(t, _)| t < end))
            .map(|(t, weight)| {
                let z = (0.5 * t / cell.eta).powi(2);
                let transform =
                    if cell.is_exponential() { (1.0 + z).powf(-c) } else { series.at(z) };
                let log_slab = if cell.slab == SlabFamily::Normal { -0.5 * t * t } else { -t };
                let absent = weight * transform;
                GridPoint { square: t * t, absent, present: absent * log_slab.exp() }
            })
            .collect();
        // ∫Î = π I(0) has a closed form, so the grid need not cover the slow tail of Î.
        let log_absent = (PI * cell.eta).ln() + 2.0 * (libm::lgamma(m - 0.5) - libm::lgamma(m))
            - log_beta(0.5, cell.delta + 1.0);
        let present: f64 = points.iter().map(|point| point.present).sum();
        Self { points, log_isolated: (log_absent - present.ln()).max(0.0) }
    }

    /// (∫φÎ, ∫φĜ), where `phi` takes t².
    pub fn integrals(&self, phi: impl Fn(f64) -> f64) -> (f64, f64) {
        self.points.iter().fold((0.0, 0.0), |(absent, present), point| {
            let phi = phi(point.square);
            (absent + phi * point.absent, present + phi * point.present)
        })
    }

    /// The saddle map: log J for a coupling with these moments, if all its u were equal.
    pub fn saddle(&self, CouplingMoments(first, second): CouplingMoments) -> f64 {
        if first <= 0.0 {
            return self.log_isolated;
        }
        let u = second / first;
        let exponent = |square: f64| if u > 0.0 { (u * square).ln_1p() / u } else { square };
        let (absent, present) = self.integrals(|square| (-0.5 * first * exponent(square)).exp());
        (absent / present).ln().max(0.0).min(self.log_isolated)
    }
}

/// F = ₂F₁(m, m; c; −z) at increasing z, by Runge-Kutta steps on its differential equation
/// (1 + z)F″ + (c − 1 + 2mz)F′ + m²zF = 0, in which a prime is d/d(log z).
struct Hypergeometric {
    m: f64,
    c: f64,
    log_z: f64,
    /// F and F′.
    state: [f64; 2],
}

impl Hypergeometric {
    fn new(m: f64, c: f64) -> Self {
        /// The first term of the series, m²z/c, where the steps start.
        const TERM: f64 = 1e-7;
        Self { m, c, log_z: (TERM * c / (m * m)).ln(), state: [1.0 - TERM, -TERM] }
    }

    fn at(&mut self, z: f64) -> f64 {
        let (m, c, distance) = (self.m, self.c, z.ln() - self.log_z);
        if distance <= 0.0 {
            return 1.0 - m * m * z / c;
        }
        let slope = |log_z: f64, [f, derivative]: [f64; 2]| {
            let z = log_z.exp();
            [derivative, -((c - 1.0 + 2.0 * m * z) * derivative + m * m * z * f) / (1.0 + z)]
        };
        let steps = (distance * (20.0 + 2.0 * m + c)).ceil();
        let h = distance / steps;
        for _ in 0..steps as usize {
            let (x, y) = (self.log_z, self.state);
            let ahead = |by: f64, k: [f64; 2]| slope(x + by, [y[0] + by * k[0], y[1] + by * k[1]]);
            let k1 = slope(x, y);
            let k2 = ahead(0.5 * h, k1);
            let k3 = ahead(0.5 * h, k2);
            let k4 = ahead(h, k3);
            self.state = [0, 1].map(|n| y[n] + h / 6.0 * (k1[n] + 2.0 * (k2[n] + k3[n]) + k4[n]));
            self.log_z += h;
        }
        self.state[0]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_close;
    use crate::zratio::quadrature::gamma_rule;

    /// E f(c) under the density I, by a product rule in a, b and arcsin ρ.
    fn mean_under_absent(cell: &Cell, f: impl Fn(f64) -> f64) -> f64 {
        let diagonal = gamma_rule(cell.delta + cell.shape + 0.5, cell.eta);
        let (mut sum, mut total) = (0.0, 0.0);
        for angle in (0..600).map(|k| (f64::from(k) + 0.5) / 600.0 * PI / 2.0) {
            let weight = angle.cos().powf(2.0 * cell.delta + 1.0);
            total += weight;
            for (a, a_weight) in &diagonal {
                let terms =
                    diagonal.iter().map(|(b, b_weight)| b_weight * f(angle.sin() * (a * b).sqrt()));
                sum += weight * a_weight * terms.sum::<f64>();
            }
        }
        sum / total
    }

    #[test]
    fn transforms_give_the_pair_integrals() {
        let normal = |c: f64, v: f64| (-0.5 * c * c / v).exp() / (2.0 * PI * v).sqrt();
        for (delta, eta, shape) in
            [(0.0, 1.0, 1.0), (1.0, 2.0, 1.0), (0.0, 1.0, 2.0), (2.0, 0.5, 0.4)]
        {
            let cell = Cell { delta, eta, shape, slab: SlabFamily::Normal };
            // A normal coupling of variance v has the moments (v, 0).
            let [absent, present] = [0.5, 1.5].map(|v| mean_under_absent(&cell, |c| normal(c, v)));
            let found = Transforms::new(&cell).saddle(CouplingMoments(0.5, 0.0));
            assert_close(found, (absent / present).ln(), 1e-5);

            let cauchy = Cell { slab: SlabFamily::Cauchy, ..cell };
            let at_zero = mean_under_absent(&cell, |c| normal(c, 1.0))
                * Transforms::new(&cell).log_isolated.exp();
            let present = mean_under_absent(&cauchy, |c| 1.0 / (PI * (1.0 + c * c)));
            assert_close(Transforms::new(&cauchy).log_isolated, (at_zero / present).ln(), 1e-5);
        }
    }

    #[test]
    fn the_isolated_constant_matches_its_closed_form() {
        // At δ = 0 and η = 1, ψ₀ is 1/E(1 + 2/ξ)^−½ with ξ ~ Exp(1), which is 1/(e(K₁(1) − K₀(1))).
        let cell = Cell { delta: 0.0, eta: 1.0, shape: 1.0, slab: SlabFamily::Normal };
        let wanted = -1.0 - f64::ln(0.601_907_230_197_234_6 - 0.421_024_438_240_708_3);
        assert_close(Transforms::new(&cell).log_isolated, wanted, 1e-6);
    }

    #[test]
    fn the_differential_equation_gives_the_closed_form_at_shape_two() {
        for c in [1.5, 4.0, 300.0] {
            let mut series = Hypergeometric::new(c + 1.0, c);
            for z in [0.0, 1e-12, 1e-3, 0.4, 3.0, 1e4] {
                let wanted = f64::powf(1.0 + z, -c - 1.0) * (1.0 - (c + 1.0) / c * z / (1.0 + z));
                assert_close(series.at(z), wanted, 1e-7);
            }
        }
    }
}
