//! The linear map that whitens a model's active coordinates, for any graph.

use serde::{Deserialize, Serialize};

use super::slab_scales::DrawnSlab;
use crate::kernel::{Cholesky, LANES, Padded, dot};
use crate::model::{Curvature, Layout};

/// The most shared slots that are factored together. That takes about half a second, in which a run
/// cannot be cancelled. The limit is needed because a graph can grow far past the one that the
/// metric was chosen for.
const MOST_FACTORED: usize = 2000;

/// The entries of `Whitening::places` for a slot that is local to a block, and for an inactive one.
const LOCAL: usize = usize::MAX - 1;
const INACTIVE: usize = usize::MAX;

/// The kind of mass matrix. It is kept by slot, so it serves every graph.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    /// A standard deviation for each slot.
    Diagonal(Vec<f64>),
    /// The active sub-block of the model's curvature.
    Hessian,
    /// That sub-block without the correlations among shared slots, where those are too costly to
    /// factor.
    BlockHessian,
}

impl Metric {
    /// Chooses between the two Hessian metrics for graphs like `graph`. Dropping the correlations
    /// lengthens trajectories by some tens of gradients, so they are kept if they cost no more than
    /// that.
    pub fn from_curvature(
        curvature: &Curvature,
        layout: &Layout,
        graph: &[bool],
        selecting: bool,
    ) -> Self {
        let local: usize = curvature.blocks().iter().map(|block| block.local.len()).sum();
        let shared = (layout.active(graph).count() - local) as f64;
        let cost = 8.0 * shared * shared + if selecting { shared.powi(3) / 6.0 } else { 0.0 };
        if cost <= 100.0 * curvature.gradient_cost() { Self::Hessian } else { Self::BlockHessian }
    }
}

/// The map z ↦ displacement under which z is close to standard normal.
///
/// With a curvature, the shared slots move by U⁻¹z, where UᵀU is the active part of the blocks'
/// remainders. Each block's local slots follow them along its slopes, and add U_block⁻¹z.
#[derive(Clone, Debug, Default)]
pub struct Whitening {
    /// The graph that the rest was prepared for.
    graph: Option<Vec<bool>>,
    /// The active slots that are local to no block. They are the first entries of z.
    shared: Vec<usize>,
    /// Their standard deviations, unless `factor` is in use.
    scales: Vec<f64>,
    factor: Option<Cholesky>,
    /// For each block, its active shared slots, as indices in the block and in `shared`.
    links: Vec<Vec<(usize, usize)>>,
    dimension: usize,
    /// The index of each slot in `shared`, or `LOCAL` or `INACTIVE`.
    places: Vec<usize>,
    shared_values: Padded,
    local_values: Padded,
    local_shift: Padded,
}

impl Whitening {
    /// The length of z.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// Forgets the map, because the metric or the curvature has changed.
    pub fn invalidate(&mut self) {
        self.graph = None;
    }

    /// Builds the map for a graph, unless the graph is that of the last call. Any drawn `slabs` replace
    /// those of the curvature.
    pub(super) fn prepare(
        &mut self,
        metric: &Metric,
        curvature: &Curvature,
        layout: &Layout,
        (graph, slabs): (&[bool], &[DrawnSlab]),
    ) {
        if self.graph.as_deref() == Some(graph) && slabs.is_empty() {
            return;
        }
        graph.clone_into(self.graph.get_or_insert_default());
        let blocks = if matches!(metric, Metric::Diagonal(_)) { &[] } else { curvature.blocks() };

        self.places.clear();
        self.places.resize(layout.slots(), INACTIVE);
        blocks.iter().flat_map(|block| &block.local).for_each(|&slot| self.places[slot] = LOCAL);
        self.shared.clear();
        self.dimension = 0;
        layout.active(graph).for_each(|slot| {
            self.dimension += 1;
            if self.places[slot] != LOCAL {
                self.places[slot] = self.shared.len();
                self.shared.push(slot);
            }
        });
        self.links.resize_with(blocks.len(), Vec::new);
        for (block, links) in blocks.iter().zip(&mut self.links) {
            // Which slots are active is unpredictable, so they are gathered without a branch.
            links.resize(block.shared.len(), (0, 0));
            let mut count = 0;
            for (k, &slot) in block.shared.iter().enumerate() {
                links[count] = (k, self.places[slot]);
                count += usize::from(self.places[slot] < LOCAL);
            }
            links.truncate(count);
        }
        let widest = blocks.iter().map(|block| block.local.len()).max().unwrap_or(0);
        self.local_values.reset(widest);
        self.local_shift.reset(widest);
        self.shared_values.reset(self.shared.len());

        self.scales.clear();
        if let Metric::Diagonal(scales) = metric {
            self.scales.extend(self.shared.iter().map(|&slot| scales[slot]));
            self.factor = None;
            return;
        }
        let mut diagonal =
            Vec::from_iter(self.shared.iter().map(|&slot| curvature.precision(slot)));
        for slab in slabs {
            for slot in slab.slots.clone() {
                diagonal[self.places[slot]] = curvature.without_slab(slot) + slab.precision;
            }
        }
        let factors = matches!(metric, Metric::Hessian) && self.shared.len() <= MOST_FACTORED;
        self.factor = factors.then(|| self.factor_shared(curvature, &diagonal)).flatten();
        if self.factor.is_none() {
            self.scales.extend(diagonal.iter().map(|precision| precision.sqrt().recip()));
        }
    }

    /// Factors the precision of the shared slots. Returns `None` if rounding has made it
    /// indefinite; its diagonal is then used, which is a valid metric too.
    fn factor_shared(&mut self, curvature: &Curvature, diagonal: &[f64]) -> Option<Cholesky> {
        let mut factor = self.factor.take().unwrap_or_default();
        let result = factor.refactor(self.shared.len(), |matrix| {
            for (block, links) in curvature.blocks().iter().zip(&self.links) {
                for (turn, &(k, first)) in links.iter().enumerate() {
                    for &(l, second) in &links[turn + 1..] {
                        matrix[(first.min(second), first.max(second))] += block.remainder[(k, l)];
                    }
                }
            }
            diagonal.iter().enumerate().for_each(|(place, &entry)| matrix[(place, place)] = entry);
        });
        result.ok().map(|()| factor)
    }

    /// Writes `origin` plus the displacement that z stands for to the active slots of `point`.
    pub fn displace(
        &mut self,
        curvature: &Curvature,
        origin: &[f64],
        z: &[f64],
        point: &mut [f64],
    ) {
        let (shared_z, mut local_z) = z.split_at(self.shared.len());
        let shared = &mut self.shared_values;
        shared.fill(0.0);
        shared[..shared_z.len()].copy_from_slice(shared_z);
        match &self.factor {
            Some(factor) => factor.solve_upper_in_place(shared),
            None => shared.iter_mut().zip(&self.scales).for_each(|(x, scale)| *x *= scale),
        }
        for (&slot, step) in self.shared.iter().zip(shared.iter()) {
            point[slot] = origin[slot] + step;
        }
        for (block, links) in curvature.blocks().iter().zip(&self.links) {
            let local = &mut self.local_values[..block.local.len()];
            local.copy_from_slice(&local_z[..block.local.len()]);
            local_z = &local_z[block.local.len()..];
            block.factor.solve_upper_in_place(local);
            let steps = links.iter().map(|&(k, place)| (k, shared[place]));
            block.slopes.combine_rows(steps, &mut self.local_shift);
            for (k, &slot) in block.local.iter().enumerate() {
                point[slot] = origin[slot] + local[k] + self.local_shift[k];
            }
        }
    }

    /// Turns a gradient by slot into the gradient in z: the transpose of
    /// [`displace`](Self::displace).
    pub fn pull_back(&mut self, curvature: &Curvature, by_slot: &[f64], by_z: &mut [f64]) {
        let (shared_z, mut local_z) = by_z.split_at_mut(self.shared.len());
        let shared = &mut self.shared_values;
        for (sum, &slot) in shared.iter_mut().zip(&self.shared) {
            *sum = by_slot[slot];
        }
        for (block, links) in curvature.blocks().iter().zip(&self.links) {
            let local;
            (local, local_z) = local_z.split_at_mut(block.local.len());
            local.iter_mut().zip(&block.local).for_each(|(x, &slot)| *x = by_slot[slot]);
            for &(k, place) in links {
                // A kernel's call costs more than it saves on a few terms.
                shared[place] += if local.len() > 2 * LANES {
                    dot(local, block.slopes.row(k))
                } else {
                    local.iter().zip(block.slopes.row(k)).map(|(a, b)| a * b).sum()
                };
            }
            block.factor.solve_lower_in_place(local);
        }
        match &self.factor {
            Some(factor) => factor.solve_lower_in_place(shared),
            None => shared.iter_mut().zip(&self.scales).for_each(|(x, scale)| *x *= scale),
        }
        shared_z.copy_from_slice(&shared[..shared_z.len()]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::Matrix;
    use crate::model::Section;
    use crate::testing::{assert_close, positive_definite};

    #[test]
    fn the_map_whitens_the_active_part_of_the_hessian_in_every_graph() {
        let layout = Layout::with_edges(5, 3);
        let members = [(vec![0, 1], vec![5, 6]), (vec![2], vec![7, 5]), (vec![3], vec![6, 7, 4])];
        let mut hessian = Matrix::from_fn(8, 8, |i, j| if i == j && i >= 4 { 0.3 } else { 0.0 });
        let mut blocks = Vec::new();
        for (seed, (local, shared)) in (0..).zip(members) {
            let slots = [local.clone(), shared.clone()].concat();
            let term = positive_definite(seed, slots.len());
            for (k, &i) in slots.iter().enumerate() {
                slots.iter().enumerate().for_each(|(l, &j)| hessian[(i, j)] += term[(k, l)]);
            }
            blocks.push(Section::new(local, shared, term).unwrap());
        }
        let curvature = Curvature::new(blocks, vec![0.3; 8], 0.0);

        let mut whitening = Whitening::default();
        for bits in 0..8 {
            let graph: Vec<bool> = (0..3).map(|edge| bits >> edge & 1 == 1).collect();
            whitening.prepare(&Metric::Hessian, &curvature, &layout, (&graph, &[]));
            let dimension = whitening.dimension();
            assert_eq!(dimension, layout.active(&graph).count());
            // If T is the map, TᵀHT is the identity.
            for k in 0..dimension {
                let unit: Vec<f64> = (0..dimension).map(|l| f64::from(l == k)).collect();
                let (mut point, mut image) = ([0.0; 8], vec![0.0; dimension]);
                whitening.displace(&curvature, &[0.0; 8], &unit, &mut point);
                let force: Vec<f64> = (0..8).map(|i| dot(&point, hessian.row(i))).collect();
                whitening.pull_back(&curvature, &force, &mut image);
                (0..dimension).for_each(|l| assert_close(image[l], unit[l], 1e-7));
            }
        }
    }
}
