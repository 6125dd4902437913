//! A proposal for the edges that leave a [clique](super::cliques), and for their entries B.
//!
//! The edges move with B integrated out, by one of two reversible steps: a scan that flips them
//! one at a time, or exchanges in which two members trade their edges to a few related variables.

use rand::RngExt;

use super::conditionals::Target;
use super::precision::{Precision, ill_conditioned};
use crate::error::Result;
use crate::kernel::{Cholesky, Matrix, Pivot, Subset, add_scaled, dot};
use crate::model::EdgeMoves;
use crate::pairs::pair_index;
use crate::random::{self, Stream};

/// The exchanges that one proposal tries.
const EXCHANGES: usize = 24;

/// An edge that leaves the clique: the index of its end within the clique, its end outside, and a
/// number. The number is its entry of B or, while B is integrated out, the precision 1/τ of its
/// slab.
pub(super) type OutwardEdge = (usize, usize, f64);

/// The normal distribution of B: its precision is Ψ ⊗ C + diag(1/τ), and its linear term is −S.
pub(super) struct OutwardNormal<'a> {
    pub clique: &'a [usize],
    /// Ψ.
    pub rate: &'a Matrix,
    /// Rows g such that C = U − Σ ggᵀ.
    pub removed: &'a Matrix,
    pub target: &'a Target,
}

impl OutwardNormal<'_> {
    /// The entry of Ψ ⊗ C for two edges.
    fn product(&self, precision: &Precision, [(a, k, _), (b, l, _)]: [OutwardEdge; 2]) -> f64 {
        let through = |m: usize| self.removed[(m, k)] * self.removed[(m, l)];
        self.rate[(a, b)]
            * (precision.inverse()[(k, l)] - (0..self.clique.len()).map(through).sum::<f64>())
    }

    fn scatter(&self, (a, k, _): OutwardEdge) -> f64 {
        self.target.scatter[(self.clique[a], k)]
    }

    /// The log weight of these `edges` with B integrated out, without the slabs' normalising
    /// constants.
    fn log_weight(
        &self,
        edges: &[OutwardEdge],
        precision: &Precision,
        factor: &mut Cholesky,
    ) -> f64 {
        let fill = |upper: &mut Matrix| {
            for (row, &edge) in edges.iter().enumerate() {
                let cells = upper.row_mut(row)[row..].iter_mut().zip(&edges[row..]);
                cells.for_each(|(cell, &other)| *cell = self.product(precision, [edge, other]));
                upper[(row, row)] += edge.2;
            }
        };
        if factor.refactor(edges.len(), fill).is_err() {
            return f64::NAN;
        }
        let mut whitened: Vec<f64> = edges.iter().map(|&edge| self.scatter(edge)).collect();
        factor.solve_lower_in_place(&mut whitened);
        0.5 * (dot(&whitened, &whitened) - factor.log_determinant())
    }
}

/// The working memory of the proposal.
#[derive(Clone, Debug)]
pub(super) struct Outward {
    /// The edges that have been flipped in the graph, in turn.
    pub toggled: Vec<(usize, usize)>,
    /// Edge (a, k) has the index a · order + k in this system.
    subset: Subset,
    slab_precisions: Vec<f64>,
    factor: Cholesky,
    /// One row of C, and one of Ψ ⊗ C.
    covariances: Matrix,
    row: Matrix,
}

impl Outward {
    /// For cliques of up to this `size`, in matrices of this `order`.
    pub fn new(size: usize, order: usize) -> Self {
        Self {
            toggled: Vec::new(),
            subset: Subset::new(size * order),
            slab_precisions: vec![0.0; size * order],
            factor: Cholesky::default(),
            covariances: Matrix::zeros(1, order),
            row: Matrix::zeros(1, size * order),
        }
    }

    /// Replaces the current `entries` by those proposed. Given `moves`, it flips edges of the graph.
    pub fn propose(
        &mut self,
        system: &OutwardNormal,
        companions: &[[usize; 3]],
        entries: &mut Vec<OutwardEdge>,
        precision: &mut Precision,
        mut moves: Option<&mut EdgeMoves>,
        rng: &mut Stream,
    ) -> Result<()> {
        let (order, prior) = (precision.order(), &system.target.prior);
        entries.iter_mut().for_each(|edge| edge.2 = prior.draw_slab_precision(Some(edge.2), rng));
        if let Some(moves) = moves.take_if(|_| rng.random_ratio(2, 3)) {
            self.exchange(system, companions, entries, precision, moves, rng);
        }
        self.subset.clear();
        for edge in entries.drain(..) {
            let pivot = self.entering(system, edge, precision);
            if pivot.diagonal.is_nan() || pivot.diagonal <= 0.0 {
                return Err(ill_conditioned());
            }
            self.insert(system, (edge.0, edge.1), pivot, precision);
        }
        if let Some(moves) = moves {
            self.scan(system, precision, moves, rng);
        }
        let drawn = self.subset.solve_perturbed(|| random::normal(rng));
        entries.extend(drawn.map(|(unknown, entry)| (unknown / order, unknown % order, entry)));
        Ok(())
    }

    /// Proposes that two members trade their edges to some `companions`, each edge with its slab.
    fn exchange(
        &mut self,
        system: &OutwardNormal,
        companions: &[[usize; 3]],
        edges: &mut Vec<OutwardEdge>,
        precision: &mut Precision,
        moves: &mut EdgeMoves,
        rng: &mut Stream,
    ) {
        let mut current = system.log_weight(edges, precision, &mut self.factor);
        let clique = system.clique;
        for _ in 0..EXCHANGES {
            let a = rng.random_range(0..clique.len());
            let b = (a + rng.random_range(1..clique.len())) % clique.len();
            let group =
                &companions[rng.random_range(0..companions.len())][..rng.random_range(2..=3)];
            let has = |place: usize, k: usize| precision.graph().contains(clique[place], k);
            let differs = |k: &usize| !clique.contains(k) && has(a, *k) != has(b, *k);
            let mut ends: Vec<usize> = group.iter().copied().filter(differs).collect();
            ends.dedup();
            // A scan moves single edges well enough.
            if ends.len() < 2 {
                continue;
            }
            let trade = |&(place, k, slab): &OutwardEdge| match ends.contains(&k)
                && [a, b].contains(&place)
            {
                true => (a + b - place, k, slab),
                false => (place, k, slab),
            };
            let traded: Vec<OutwardEdge> = edges.iter().map(trade).collect();
            let proposed = system.log_weight(&traded, precision, &mut self.factor);
            let (mut log_ratio, before) = (proposed - current, self.toggled.len());
            // The reverse move must pass through the same graphs, since the Z-ratios are estimates.
            let mut flips: Vec<_> =
                ends.iter().flat_map(|&k| [(clique[a], k), (clique[b], k)]).collect();
            if rng.random() {
                flips.reverse();
            }
            for (member, end) in flips {
                let log_odds = moves.prior_log_odds()[pair_index(precision.order(), member, end)]
                    + moves.log_zratio(precision.graph(), member, end);
                log_ratio +=
                    if precision.graph().contains(member, end) { -log_odds } else { log_odds };
                precision.toggle(member, end);
                self.toggled.push((member, end));
            }
            if random::accept(log_ratio, rng) {
                (*edges, current) = (traded, proposed);
            } else {
                self.toggled.drain(before..).for_each(|(j, k)| precision.toggle(j, k));
            }
        }
    }

    /// Proposes to flip each edge in turn, in a random direction.
    fn scan(
        &mut self,
        system: &OutwardNormal,
        precision: &mut Precision,
        moves: &mut EdgeMoves,
        rng: &mut Stream,
    ) {
        let (order, clique) = (precision.order(), system.clique);
        let outside = (0..order).filter(|k| !clique.contains(k));
        let mut candidates: Vec<_> =
            outside.flat_map(|k| (0..clique.len()).map(move |a| (a, k))).collect();
        if rng.random() {
            candidates.reverse();
        }
        for (a, k) in candidates {
            let (member, unknown) = (clique[a], a * order + k);
            let present = precision.graph().contains(member, k);
            let pivot = if present {
                self.subset.leaving(unknown)
            } else {
                let slab = system.target.prior.draw_slab_precision(None, rng);
                self.entering(system, (a, k, slab), precision)
            };
            let log_ratio = pivot.log_gain(self.slab_precisions[unknown])
                + moves.log_zratio(precision.graph(), member, k);
            if moves.flips(pair_index(order, member, k), present, log_ratio, rng) {
                match present {
                    true => self.subset.remove(unknown),
                    false => self.insert(system, (a, k), pivot, precision),
                }
                precision.toggle(member, k);
                self.toggled.push((member, k));
            }
        }
    }

    /// The pivot of an edge that is not in the subset, whose number is its slab's precision.
    fn entering(
        &mut self,
        system: &OutwardNormal,
        edge: OutwardEdge,
        precision: &Precision,
    ) -> Pivot {
        let (unknown, slab) = (edge.0 * precision.order() + edge.1, edge.2);
        self.slab_precisions[unknown] = slab;
        let diagonal = system.product(precision, [edge, edge]) + slab;
        self.subset.entering(unknown, diagonal, system.scatter(edge))
    }

    fn insert(
        &mut self,
        system: &OutwardNormal,
        (a, k): (usize, usize),
        pivot: Pivot,
        precision: &Precision,
    ) {
        let (order, size, covariances) =
            (precision.order(), system.clique.len(), self.covariances.row_mut(0));
        covariances.copy_from_slice(precision.inverse().row(k));
        (0..size)
            .for_each(|m| add_scaled(covariances, -system.removed[(m, k)], system.removed.row(m)));
        for (b, part) in self.row.row_mut(0).chunks_mut(order).take(size).enumerate() {
            part.iter_mut().zip(&*covariances).for_each(|(x, c)| *x = system.rate[(a, b)] * c);
        }
        self.subset.insert(a * order + k, pivot, &self.row, [(0, 1.0), (0, 0.0)]);
    }
}
