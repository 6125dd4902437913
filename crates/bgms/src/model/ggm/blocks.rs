//! The move that redraws the edges between two groups of collinear variables, while all other weights adapt.
//!
//! A contrast within one group may be related to a contrast within the other. That takes all the edges between
//! them or none, and other edges can stand in for the lot. The posterior then has modes, and the weights that
//! a column or a clique holds fixed keep it in the current one for thousands of sweeps.
//!
//! So this move is made of surrogate transitions (Liu 2001). Each sweeps over the block's edges in a
//! [normal approximation](super::block_normal), in which every weight is integrated out. The sweeps are
//! reversible under it, so one Metropolis-Hastings step on the true density accepts or rejects their end point.

use rand::RngExt;

use super::block_normal::{BlockNormal, Unknown};
use super::conditionals::Target;
use super::precision::Precision;
use crate::graph::Adjacency;
use crate::kernel::{Pivot, Subset};
use crate::model::EdgeMoves;
use crate::prior::PrecisionPrior;
use crate::random::{self, Stream};

/// About half of the transitions are accepted, and so many take as long as fitting the approximation.
const TRANSITIONS: usize = 8;
/// The sweeps of one transition.
const SWEEPS: usize = 4;

/// The approximation takes the square of its unknowns in memory, and their cube in time.
const MOST_UNKNOWNS: usize = 1000;

/// The working memory of the move.
#[derive(Clone, Debug, Default)]
pub(super) struct BlockSampler {
    normal: BlockNormal,
}

impl BlockSampler {
    /// Redraws the edges of these `pairs`, at random so often that it takes about as long as the `work` of the
    /// other moves, in multiply-adds. U is then out of date.
    pub fn step(
        &mut self,
        (pairs, work): (&[(usize, usize)], f64),
        target: &Target,
        precision: &mut Precision,
        moves: &mut EdgeMoves,
        rng: &mut Stream,
    ) {
        // For reversibility, whether the move is made must not depend on the block's own edges.
        let mut others = precision.graph().clone();
        for &(i, j) in pairs.iter().filter(|&&(i, j)| precision.graph().contains(i, j)) {
            others.toggle(i, j);
        }
        let unknowns = others.nodes() + others.edges().count() + pairs.len();
        if unknowns > MOST_UNKNOWNS || rng.random::<f64>() * Self::cost(unknowns) > work {
            return;
        }
        let (prior, theta) = (&target.prior, precision.theta());
        let diagonal = (0..others.nodes()).map(|j| Unknown { ends: (j, j), slab: 0.0 });
        let edges = (others.edges())
            .map(|ends| Unknown { ends, slab: prior.draw_slab_precision(Some(theta[ends]), rng) });
        let Some(mut misfit) = self.normal.fit((diagonal.chain(edges), pairs), target, theta)
        else {
            return;
        };

        for _ in 0..TRANSITIONS {
            let mut block = CollapsedBlock::new(&self.normal, pairs, prior, precision, rng);
            let is_backward = rng.random();
            (0..SWEEPS).for_each(|_| block.sweep(is_backward, prior, moves, rng));
            let (graph, entries) = block.draw(rng);
            let proposed = self.normal.log_misfit(&entries, target);
            if let Some(proposed) = proposed.filter(|new| random::accept(new - misfit, rng)) {
                misfit = proposed;
                precision.reset(graph);
                precision.assign(|i, j| self.normal.trial()[(i, j)]);
            }
        }
    }

    /// Roughly the multiply-adds that take as long as the move: a factorisation, and the transitions.
    fn cost(unknowns: usize) -> f64 {
        (unknowns as f64).powi(3) / 6.0 + 6e6
    }
}

/// The edges of a block, with their entries integrated out.
struct CollapsedBlock<'a> {
    normal: &'a BlockNormal,
    pairs: &'a [(usize, usize)],
    graph: Adjacency,
    /// The precision 1/τ of the slab of each edge that is present.
    slabs: Vec<Option<f64>>,
    subset: Subset,
}

impl<'a> CollapsedBlock<'a> {
    fn new(
        normal: &'a BlockNormal,
        pairs: &'a [(usize, usize)],
        prior: &PrecisionPrior,
        precision: &Precision,
        rng: &mut Stream,
    ) -> Self {
        let (graph, theta) = (precision.graph().clone(), precision.theta());
        let slab = |&(i, j): &(usize, usize)| {
            graph.contains(i, j).then(|| prior.draw_slab_precision(Some(theta[(i, j)]), rng))
        };
        let slabs = pairs.iter().map(slab).collect();
        Self { normal, pairs, graph, slabs, subset: Subset::new(pairs.len()) }
    }

    /// Proposes to flip each edge in turn. The sweep in one direction is the reverse of that in the other.
    fn sweep(
        &mut self,
        is_backward: bool,
        prior: &PrecisionPrior,
        moves: &mut EdgeMoves,
        rng: &mut Stream,
    ) {
        // The subset has lost track of the edges that left it in the last sweep.
        self.subset.clear();
        let count = self.pairs.len();
        for k in 0..count {
            if let Some(slab) = self.slabs[k] {
                self.insert(k, self.entering(k, slab));
            }
        }
        for turn in 0..count {
            let k = if is_backward { count - 1 - turn } else { turn };
            let ((i, j), is_present) = (self.pairs[k], self.slabs[k].is_some());
            let slab = self.slabs[k].unwrap_or_else(|| prior.draw_slab_precision(None, rng));
            let pivot = if is_present { self.subset.leaving(k) } else { self.entering(k, slab) };
            if moves.flips_edge(&self.graph, (i, j), pivot.log_gain(slab), rng) {
                match is_present {
                    true => self.subset.remove(k),
                    false => self.insert(k, pivot),
                }
                self.slabs[k] = (!is_present).then_some(slab);
                self.graph.toggle(i, j);
            }
        }
    }

    /// The graph that the sweeps have reached, and a draw of the block's entries.
    fn draw(mut self, rng: &mut Stream) -> (Adjacency, Vec<f64>) {
        let mut entries = vec![0.0; self.pairs.len()];
        self.subset.solve_perturbed(|| random::normal(rng)).for_each(|(k, b)| entries[k] = b);
        (self.graph, entries)
    }

    fn entering(&self, k: usize, slab: f64) -> Pivot {
        self.subset.entering(k, self.normal.curvature[(k, k)] + slab, self.normal.linear[k])
    }

    fn insert(&mut self, k: usize, pivot: Pivot) {
        self.subset.insert(k, pivot, &self.normal.curvature, [(k, 1.0), (k, 0.0)]);
    }
}
