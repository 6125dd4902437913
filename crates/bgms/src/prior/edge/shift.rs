//! How the joint precision prior shifts the odds of edges.
//!
//! That prior multiplies the probability of each graph Γ by Z(Γ), the normaliser of the precision
//! matrix's prior. Independent edges of probabilities π then have the total weight
//! C(π) = Σ P(Γ | π) Z(Γ), and their true probabilities d satisfy ∂ln C/∂logit π = d − π.
//!
//! If all pairs of q nodes have one π, the *shift* G = logit d − logit π is a smooth function of
//! x = (q − 2)d, the expected number of other edges at either end. With g(x) the mean of G from 0
//! to x, integration gives exactly
//!
//! ln C = Σₑ [ln(1 − πₑ + πₑ exp Gₑ) + dₑ (gₑ − Gₑ)].
//!
//! Under unequal π no table could hold C. Then ln Z is approximated by S = Σₑ dₑ gₑ, and
//! Gₑ = ∂S/∂dₑ. Each pair takes gₑ at the x where an evenly dense graph has the same h + c: h is
//! the harmonic mean of the other edges at its two ends, and c counts its common neighbours. Both
//! vanish for an edge to a leaf, which indeed has the shift of an isolated edge. Equal weights for
//! h and c predict the densities of prior-only runs best, for 8 to 50 nodes and either slab.

use serde::{Deserialize, Serialize};

use super::blocks::{cell, cells, pair_total};
use crate::math::{log_add_exp, logistic};

/// The shift G as a function of x: linear between knots, and constant beyond them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EdgeShift {
    pub(crate) knots: Vec<Knot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Knot {
    pub degree: f64,
    pub shift: f64,
    /// The integral of G from 0 to here.
    pub area: f64,
}

/// The effect of the joint prior at given block probabilities.
pub(super) struct Tilted {
    /// ln C.
    pub log_normaliser: f64,
    /// G for each cell.
    pub shifts: Vec<f64>,
}

impl EdgeShift {
    /// From G(0) and further points (x, G). A point whose x does not increase is left out.
    pub fn new(isolated: f64, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let mut knots = vec![Knot { degree: 0.0, shift: isolated, area: 0.0 }];
        for (degree, shift) in points {
            let last = knots[knots.len() - 1];
            if degree > last.degree {
                let area = last.area + 0.5 * (degree - last.degree) * (shift + last.shift);
                knots.push(Knot { degree, shift, area });
            }
        }
        Self { knots }
    }

    /// G and g at a positive x.
    #[inline]
    pub fn at(&self, degree: f64) -> (f64, f64) {
        let next = self.knots.partition_point(|knot| knot.degree < degree).max(1);
        let left = self.knots[next - 1];
        let run = degree - left.degree;
        let slope = |right: &Knot| (right.shift - left.shift) / (right.degree - left.degree);
        let shift = left.shift + run * self.knots.get(next).map_or(0.0, slope);
        (shift, (left.area + 0.5 * run * (left.shift + shift)) / degree)
    }

    /// Solves logit d = logit π + G(d) by iteration, for blocks with `sizes` continuous nodes and
    /// the `log_odds` logit π in each cell. ln C is stationary there, so its error is of second order.
    pub(super) fn tilt(&self, sizes: &[usize], log_odds: &[f64]) -> Tilted {
        let mut shifts = vec![self.knots[0].shift; log_odds.len()];
        let (mut densities, mut used, mut log_z) = (shifts.clone(), shifts.clone(), 0.0);
        for _ in 0..100 {
            used.copy_from_slice(&shifts);
            (0..used.len()).for_each(|c| densities[c] = logistic(log_odds[c] + used[c]));
            log_z = self.mean_field(sizes, &densities, &mut shifts);
            if used.iter().zip(&shifts).all(|(old, new)| (old - new).abs() < 1e-4) {
                break;
            }
        }
        let by_cell = cells(sizes.len()).enumerate().map(|(c, (r, s))| {
            let log_weight =
                log_add_exp(0.0, log_odds[c] + used[c]) - log_add_exp(0.0, log_odds[c]);
            pair_total(sizes, r, s) as f64 * (log_weight - densities[c] * used[c])
        });
        Tilted { log_normaliser: log_z + by_cell.sum::<f64>(), shifts }
    }

    /// Returns S at the `densities` d of the cells, and writes their `shifts`.
    pub(super) fn mean_field(&self, sizes: &[usize], densities: &[f64], shifts: &mut [f64]) -> f64 {
        let blocks = sizes.len();
        let others = sizes.iter().sum::<usize>().saturating_sub(2).max(1) as f64;
        // The nodes of each block t, apart from one of block r and one of block s.
        let thirds = |r: usize, s: usize| {
            let taken = move |t: usize| usize::from(t == r) + usize::from(t == s);
            (0..blocks)
                .map(move |t| (sizes[t].saturating_sub(taken(t)) as f64, cell(r, t), cell(s, t), t))
        };
        // The derivatives of each pair's term of S with respect to c, and to the other edges at
        // either end.
        let (mut by_common, mut by_end) = (vec![0.0; shifts.len()], vec![0.0; blocks * blocks]);
        let mut log_z = 0.0;
        for (rs, (r, s)) in cells(blocks).enumerate() {
            let (mut a, mut b, mut common) = (1e-6, 1e-6, 0.0);
            for (count, rt, st, _) in thirds(r, s) {
                a += count * densities[rt];
                b += count * densities[st];
                common += count * densities[rt] * densities[st];
            }
            // x solves x + x²/(q − 2) = h + c, and g′(x) = (G − g)/x.
            let sum = 2.0 * a * b / (a + b) + common;
            let root = (1.0 + 4.0 * sum / others).sqrt();
            let degree = 2.0 * sum / (1.0 + root);
            let (shift, mean) = self.at(degree);
            log_z += pair_total(sizes, r, s) as f64 * densities[rs] * mean;
            shifts[rs] = mean;
            by_common[rs] = densities[rs] * (shift - mean) / (degree * root);
            by_end[r * blocks + s] = by_common[rs] * 2.0 * (b / (a + b)).powi(2);
            by_end[s * blocks + r] = by_common[rs] * 2.0 * (a / (a + b)).powi(2);
        }
        for (shift, (r, s)) in shifts.iter_mut().zip(cells(blocks)) {
            for (count, rt, st, t) in thirds(r, s) {
                let by_triangle = by_common[rt] * densities[st] + by_common[st] * densities[rt];
                *shift += count * (by_end[r * blocks + t] + by_end[s * blocks + t] + by_triangle);
            }
        }
        log_z
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_close;

    fn table() -> EdgeShift {
        EdgeShift::new(-2.0, [(1.0, -1.9), (4.0, -1.5), (9.0, -1.2)])
    }

    #[test]
    fn the_normaliser_has_the_derivative_that_defines_it() {
        let (sizes, log_odds) = ([6, 1, 0, 4], [3.0, 0.5, 0.0, 1.0, 2.0, 0.3, -1.0, 2.0, 0.0, 1.5]);
        let shifts = table().tilt(&sizes, &log_odds).shifts;
        for (c, (r, s)) in cells(4).enumerate() {
            let [below, above] = [-0.01, 0.01].map(|step| {
                let mut moved = log_odds;
                moved[c] += step;
                table().tilt(&sizes, &moved).log_normaliser
            });
            let excess = logistic(log_odds[c] + shifts[c]) - logistic(log_odds[c]);
            assert_close((above - below) / 0.02, pair_total(&sizes, r, s) as f64 * excess, 1e-4);
        }
    }

    #[test]
    fn blocks_of_one_probability_act_as_one_block() {
        let (whole, parts) = (table().tilt(&[11], &[1.0]), table().tilt(&[6, 1, 4], &[1.0; 6]));
        assert_close(parts.log_normaliser, whole.log_normaliser, 1e-9);
        let degree = 9.0 * logistic(1.0 + whole.shifts[0]);
        assert_close(whole.shifts[0], table().at(degree).0, 1e-4);
    }
}
