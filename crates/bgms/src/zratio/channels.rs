//! The additive estimator: the moments of a block as a sum over its nodes and edges.

use serde::{Deserialize, Serialize};

use super::block::NeighbourCounts;
use super::cell::{Cell, SlabFamily};
use super::quadrature::{DEPTH, Rule, gamma_rule, half_line_rule, slab_variance_rule};
use super::saddle::CouplingMoments;

/// The contribution of each kind of node or edge to the moments of a mediating block.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Channels {
    /// A common neighbour.
    pub node: CouplingMoments,
    /// An edge between two common neighbours, beyond the contributions of the two nodes.
    pub edge: CouplingMoments,
    /// A bridge.
    pub bridge: CouplingMoments,
}

impl Channels {
    /// Integrates over the priors of the three smallest blocks.
    pub fn new(cell: &Cell) -> Self {
        let (leg, none) = (&slab_variance_rule(cell), &vec![(0.0, 1.0)]);
        let side = |h, first, second| EndpointSums::new(cell.eta, h, first, second);
        let (mut node, mut pair, mut bridge) =
            (WeightedMoments::default(), WeightedMoments::default(), WeightedMoments::default());
        for (entry, weight) in gamma_rule(cell.delta + cell.shape, cell.eta) {
            let both = side([entry.recip(), 0.0, 0.0, 0.0], leg, none);
            node.add(weight, &both, &both);
        }
        for_each_joined_pair(cell, |h, weight| {
            let both = side(h, leg, leg);
            pair.add(weight, &both, &both);
            bridge.add(weight, &side(h, leg, none), &side(h, none, leg));
        });
        Self { node: node.get(), edge: pair.get() + node.get() * -2.0, bridge: bridge.get() }
    }

    /// The moments of a block, and whether S₁ had to be clamped from below. That happens on a large
    /// clique, where the edges' negative contributions outweigh those of the nodes.
    #[inline]
    pub fn moments(&self, counts: &NeighbourCounts) -> (CouplingMoments, bool) {
        let CouplingMoments(first, second) = self.node * f64::from(counts.common)
            + self.edge * f64::from(counts.common_edges)
            + self.bridge * f64::from(counts.bridges);
        let clamped = counts.common_edges > 0 && first < self.bridge.0;
        (CouplingMoments(if clamped { self.bridge.0 } else { first }, second), clamped)
    }
}

/// A 2 × 2 matrix, by rows.
type Square = [f64; 4];

/// Visits H = K⁻¹ for two joined nodes with its prior weight. Nothing depends on the sign of K₁₂,
/// or on the order of the nodes.
fn for_each_joined_pair(cell: &Cell, mut visit: impl FnMut(Square, f64)) {
    let diagonal = gamma_rule(cell.delta + cell.shape + 0.5, cell.eta);
    let power = 2.0 * cell.delta + 2.0;
    for (index, &(a, a_weight)) in diagonal.iter().enumerate() {
        for &(b, b_weight) in &diagonal[..=index] {
            // K₁₂ = √(ab) tanh y, so that |K| = ab/cosh² y.
            let (root, orders) = ((a * b).sqrt(), if a == b { 1.0 } else { 2.0 });
            let rule = half_line_rule((power + a * b).sqrt().recip(), 0.3);
            for (y, y_weight) in rule.take_while(|&(y, _)| power * y.cosh().ln() < DEPTH) {
                let (coupling, stretch) = (root * y.tanh(), y.cosh().powi(2));
                let slab = match cell.slab {
                    SlabFamily::Normal => (-0.5 * coupling * coupling).exp(),
                    SlabFamily::Cauchy => (1.0 + coupling * coupling).recip(),
                };
                let h = [b, -coupling, -coupling, a].map(|entry| entry * stretch / (a * b));
                let weight = orders * a_weight * b_weight * y_weight;
                visit(h, weight * slab * stretch.powf(-0.5 * power));
            }
        }
    }
}

/// One endpoint's factors of W and of P = X·X′ (see `oracle`), summed over the variances V of its
/// legs: w = det(1 + 2ηHV)^−½ and X = V(1 + 2ηHV)⁻¹H. A missing leg has variance zero.
#[derive(Default)]
struct EndpointSums {
    weight: f64,
    /// Σ wX, and Σ w times each product of two entries of X.
    first: Square,
    second: [Square; 4],
}

impl EndpointSums {
    fn new(eta: f64, h: Square, first_leg: &Rule, second_leg: &Rule) -> Self {
        let (mut side, cross) = (Self::default(), 2.0 * eta * (h[0] * h[3] - h[1] * h[2]));
        for &(u, u_weight) in first_leg {
            for &(v, v_weight) in second_leg {
                let shrink = (1.0 + 2.0 * eta * (h[0] * u + h[3] * v + cross * u * v)).recip();
                let x = [u * (h[0] + cross * v), u * h[1], v * h[2], v * (h[3] + cross * u)]
                    .map(|entry| entry * shrink);
                let weight = u_weight * v_weight * shrink.sqrt();
                side.weight += weight;
                for k in 0..4 {
                    side.first[k] += weight * x[k];
                    (0..4).for_each(|l| side.second[k][l] += weight * x[k] * x[l]);
                }
            }
        }
        side
    }
}

/// E[W tr P]/E[W] and E[W tr P²]/E[W].
#[derive(Default)]
struct WeightedMoments {
    weight: f64,
    sum: CouplingMoments,
}

impl WeightedMoments {
    fn add(&mut self, weight: f64, left: &EndpointSums, right: &EndpointSums) {
        self.weight += weight * left.weight * right.weight;
        for (a, b) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            self.sum.0 += weight * left.first[2 * a + b] * right.first[2 * b + a];
            for (c, d) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                self.sum.1 +=
                    weight * left.second[2 * a + b][2 * c + d] * right.second[2 * b + c][2 * d + a];
            }
        }
    }

    fn get(&self) -> CouplingMoments {
        self.sum * self.weight.recip()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_close;

    #[test]
    fn the_constants_match_an_independent_quadrature() {
        for (delta, eta, wanted) in [
            (1.0, 1.0, [0.065797, 0.005849, -0.004823, -0.000143, 0.009103, 0.000375]),
            (2.0, 1.0, [0.045765, 0.002931, -0.001714, 0.000108, 0.003938, 0.000086]),
            (1.0, 2.0, [0.036629, 0.001433, -0.002917, -0.000153, 0.005403, 0.000084]),
        ] {
            let Channels { node, edge, bridge } =
                Channels::new(&Cell { delta, eta, shape: 1.0, slab: SlabFamily::Normal });
            let found = [node.0, node.1, edge.0, edge.1, bridge.0, bridge.1];
            found
                .into_iter()
                .zip(wanted)
                .for_each(|(found, wanted)| assert_close(found, wanted, 2e-6));
        }
    }
}
