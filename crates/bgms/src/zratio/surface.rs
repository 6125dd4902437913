//! The surface estimator: the moments of each component of a block, from its size and density.

use serde::{Deserialize, Serialize};

use super::block::Component;
use super::cache::Value;
use super::cell::Cell;
use super::oracle::block_moments;
use super::regression::{Range, ridge_regression};
use super::saddle::CouplingMoments;
use super::training::{self, measure_all};
use crate::error::Result;
use crate::kernel::{Matrix, Padded, dot};
use crate::progress::Progress;

/// The range of sizes of the training components. Smaller components have exact additive moments.
pub const SMALLEST: usize = 3;
const LARGEST: usize = 80;

const TERMS: usize = 9;

/// The surfaces of the two families of components: clusters, and sets of bridges.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Surfaces(pub(crate) [Surface; 2]);

/// log S₁ and log S₂ as biquadratics in the log size and the density.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Surface {
    pub hull: [Range; 2],
    pub moments: [([f64; TERMS], Range); 2],
}

/// The predictors of a component's moments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outline {
    pub is_cluster: bool,
    pub size: u32,
    pub density: f32,
}

impl From<Component> for Outline {
    fn from(component: Component) -> Self {
        let (is_cluster, size, edges, possible) = match component {
            Component::Cluster { nodes, edges } => (true, nodes, edges, nodes * (nodes - 1) / 2),
            Component::Bridges { sides: [a, b], edges } => (false, a + b, edges, a * b),
        };
        Self { is_cluster, size, density: edges as f32 / possible as f32 }
    }
}

impl Outline {
    fn point(self) -> [f64; 2] {
        [f64::from(self.size).ln(), self.density.into()]
    }
}

impl Surfaces {
    /// Fits the oracle's moments of random components, up to the size that `nodes` allow.
    pub fn fit(cell: &Cell, nodes: usize, progress: &Progress) -> Result<Self> {
        let growth = nodes.saturating_sub(2).clamp(SMALLEST, LARGEST) as f64 / SMALLEST as f64;
        let sizes = (0..8).rev().map(|k| SMALLEST as f64 * growth.powf(f64::from(k) / 7.0));
        let fills = [1.0, 0.75, 0.5, 0.3, 0.12, 0.0];
        let designs: Vec<(usize, f64, bool)> = sizes
            .flat_map(|size| fills.map(|fill| (size.round() as usize, fill)))
            .flat_map(|(size, fill)| [(size, fill, true), (size, fill, false)])
            .collect();
        let examples = measure_all(&designs, progress, |&(size, fill, is_cluster), rng| {
            let block =
                if is_cluster { training::cluster } else { training::bridges }(size, fill, rng);
            let edges = block.graph.edges().count() as u32;
            let component = if is_cluster {
                Component::Cluster { nodes: size as u32, edges }
            } else {
                Component::Bridges { sides: block.legs.each_ref().map(|l| l.len() as u32), edges }
            };
            let draws = (8000 / size).min(1000);
            Ok((Outline::from(component), block_moments(cell, &block, draws, rng, progress)?))
        })?;
        let (clusters, bridges): (Vec<_>, Vec<_>) =
            examples.into_iter().partition(|(outline, _)| outline.is_cluster);
        Ok(Self([Surface::fit(&bridges)?, Surface::fit(&clusters)?]))
    }

    /// S₁ (`order` 0) or S₂ (`order` 1) of a component, clamped to the range of the training data.
    pub fn moment(&self, outline: Outline, order: usize) -> Value {
        let (Surface { hull, moments }, mut clamped) =
            (&self.0[usize::from(outline.is_cluster)], false);
        let point = [0, 1].map(|axis| hull[axis].clamp(outline.point()[axis], &mut clamped));
        let (coefficients, range) = &moments[order];
        Value { number: range.clamp(dot(coefficients, &terms(point)), &mut clamped).exp(), clamped }
    }
}

impl Surface {
    fn fit(examples: &[(Outline, CouplingMoments)]) -> Result<Self> {
        let points: Vec<[f64; 2]> = examples.iter().map(|(outline, _)| outline.point()).collect();
        let design = Matrix::from_fn(TERMS, points.len(), |term, row| terms(points[row])[term]);
        let fit = |moment: fn(CouplingMoments) -> f64| -> Result<_> {
            let logs = examples.iter().map(|&(_, moments)| moment(moments).ln());
            let mut targets = Padded::zeros(points.len());
            targets.iter_mut().zip(logs.clone()).for_each(|(target, log)| *target = log);
            // The ridge only matters in a small network, whose few sizes leave some terms
            // unidentified.
            let solution = ridge_regression(&design, &targets, 1e-7, &[0.0; TERMS])?;
            Ok((std::array::from_fn(|term| solution[term]), Range::of(logs, 0.1)))
        };
        Ok(Self {
            hull: [0, 1].map(|axis| Range::of(points.iter().map(|point| point[axis]), 0.0)),
            moments: [fit(|moments| moments.0)?, fit(|moments| moments.1)?],
        })
    }
}

fn terms([log_size, density]: [f64; 2]) -> [f64; TERMS] {
    std::array::from_fn(|term| log_size.powi(term as i32 / 3) * density.powi(term as i32 % 3))
}
