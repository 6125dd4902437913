//! The Gibbs sampler that redraws a column of Θ at a time, together with its edges.
//!
//! In the notation of [`Precision`], with a diagonal shape of 1 and slab precisions 1/τ_k, the
//! entries b of column j on its neighbours N and its residual ξ are independent given the rest:
//!
//! b ~ N(−P⁻¹S_Nj, P⁻¹) with P = (S_jj + r) C_NN + diag(1/τ), and ξ ~ Gamma(ν/2 + δ + 1, (S_jj + r)/2).
//!
//! With b integrated out, N has the weight Π τ_k^−½ · det(P)^−½ · exp(½ S_Njᵀ P⁻¹ S_Nj). So edges
//! are added and deleted while the column's other entries adjust, and U is updated once for the
//! whole column.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::Gamma;

use super::blocks::BlockSampler;
use super::cliques::CliqueSampler;
use super::conditionals::Target;
use super::precision::{Precision, ill_conditioned};
use super::scan::Scan;
use crate::error::Result;
use crate::kernel::{Cholesky, Pivot, Subset};
use crate::model::{Candidate, EdgeMoves};
use crate::pairs::pair_index;
use crate::progress::Progress;
use crate::random::{self, Stream};

/// The working memory of the sampler. Nothing in it outlives a sweep.
#[derive(Clone, Debug)]
pub(super) struct ColumnSampler {
    candidates: Vec<usize>,
    /// So many of the first candidates get their evidence from a later visit.
    revisited: usize,
    subset: Subset,
    /// The value that replaces S_jj + r in P. They are equal if the diagonal's shape is 1.
    decay: f64,
    /// 1/τ of each neighbour of the column.
    slab_precisions: Vec<f64>,
    factor: Cholesky,
    solution: Vec<f64>,
    /// The column that is proposed, and the edges in which it differs from the current one.
    entries: Vec<(usize, f64)>,
    toggled: Vec<usize>,
    /// Allocated on first use, since only data with [tied](Scan::tied) variables need it.
    cliques: Option<CliqueSampler>,
    blocks: BlockSampler,
}

/// The normal conditional of column j, as its P and S_j over all possible neighbours. Without the
/// slab, P = decay · U + through_j · U_j U_jᵀ.
#[derive(Clone, Copy)]
struct ColumnNormal<'a> {
    j: usize,
    decay: f64,
    through_j: f64,
    scatter: &'a [f64],
}

impl ColumnNormal<'_> {
    #[inline(always)]
    fn entering(self, subset: &Subset, precision: &Precision, k: usize, slab: f64) -> Pivot {
        let shared = precision.inverse()[(self.j, k)];
        let diagonal = self.decay * precision.variance(k) + self.through_j * shared * shared;
        subset.entering(k, diagonal + slab, self.scatter[k])
    }

    #[inline(always)]
    fn insert(self, subset: &mut Subset, precision: &Precision, k: usize, pivot: Pivot) {
        let (j, inverse) = (self.j, precision.inverse());
        subset.insert(k, pivot, inverse, [(k, self.decay), (j, self.through_j * inverse[(j, k)])]);
    }
}

impl Target {
    /// One sweep, for a model whose scatter is another one each time.
    pub(crate) fn gibbs_sweep(
        &self,
        precision: &mut Precision,
        moves: Option<&mut EdgeMoves>,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<()> {
        let mut sampler = ColumnSampler::new(precision.order());
        sampler.sweep(&Scan::new(self), self, precision, moves, rng, progress)
    }
}

impl ColumnSampler {
    /// For matrices of this order.
    pub fn new(order: usize) -> Self {
        Self {
            candidates: Vec::new(),
            revisited: 0,
            subset: Subset::new(order),
            decay: 0.0,
            slab_precisions: vec![0.0; order],
            factor: Cholesky::default(),
            solution: Vec::new(),
            entries: Vec::new(),
            toggled: Vec::new(),
            cliques: None,
            blocks: BlockSampler::default(),
        }
    }

    /// Redraws every column and, given `moves`, proposes to flip every pair. Then redraws a clique
    /// around most [tied](Scan::tied) variables, and perhaps one [block](Scan::blocks). The slab must
    /// be normal or Cauchy. U must be up to date, and is recomputed at the end.
    pub fn sweep(
        &mut self,
        scan: &Scan,
        target: &Target,
        precision: &mut Precision,
        mut moves: Option<&mut EdgeMoves>,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<()> {
        moves.iter_mut().for_each(|moves| moves.begin_turns());
        for (turn, (j, candidates)) in scan.turns().enumerate() {
            progress.check()?;
            precision.update_column(j);
            self.decay = target.column_decay(precision, j);
            self.entries.clear();
            self.toggled.clear();
            if let Some(moves) = moves.as_deref_mut() {
                self.candidates.clear();
                candidates.into_iter().for_each(|part| self.candidates.extend_from_slice(part));
                self.revisited = scan.revisited(turn);
                // A scan in a random direction is reversible, as the proposal of a column must be.
                if target.prior.shape() != 1.0 && rng.random() {
                    self.candidates.reverse();
                    self.revisited = 0;
                }
                self.propose_with_edges((scan, target), precision, j, moves, rng)?;
            } else {
                self.propose_within_graph(target, precision, j, rng)?;
            }
            self.finish_column(target, precision, j, rng)?;
            precision.refresh_if_drifted(j)?;
        }
        for tied in scan.tied() {
            progress.check()?;
            precision.update_all();
            let cliques = self.cliques.get_or_insert_with(|| CliqueSampler::new(precision.order()));
            cliques.step(tied, target, precision, moves.as_deref_mut(), rng)?;
            precision.refresh_if_drifted(tied.0)?;
        }
        if let Some((pairs, moves)) = scan.blocks().choose(rng).zip(moves) {
            // A clique's move takes about as long as 200 multiply-adds for each entry of Θ.
            let work = 200 * scan.tied().count() * precision.order().pow(2);
            self.blocks.step((pairs, work as f64), target, precision, moves, rng);
        }
        precision.refresh()
    }

    /// Scans the candidates with b integrated out, and then draws b.
    fn propose_with_edges(
        &mut self,
        (scan, target): (&Scan, &Target),
        precision: &mut Precision,
        j: usize,
        moves: &mut EdgeMoves,
        rng: &mut Stream,
    ) -> Result<()> {
        let (decay, scatter) = (self.decay, target.scatter.row(j));
        let Self { subset, slab_precisions, .. } = self;
        let through_j = -decay * precision.residual(j);
        let system = ColumnNormal { j, decay, through_j, scatter };

        subset.clear();
        for k in precision.graph().neighbours(j) {
            let entry = precision.theta()[(j, k)];
            slab_precisions[k] = target.prior.draw_slab_precision(Some(entry), rng);
            let pivot = system.entering(subset, precision, k, slab_precisions[k]);
            if pivot.diagonal.is_nan() || pivot.diagonal <= 0.0 {
                return Err(ill_conditioned());
            }
            system.insert(subset, precision, k, pivot);
        }
        let (order, candidates, toggled) = (precision.order(), &self.candidates, &mut self.toggled);
        let candidate = |&k: &usize| Candidate {
            indicator: pair_index(order, j, k),
            is_present: precision.graph().contains(j, k),
            // The edges of tied variables can replace each other, so their moves are never skipped.
            may_wait: !(scan.is_tied(j) | scan.is_tied(k)),
        };
        moves.plan_among(candidates.iter().map(candidate), rng);
        moves.sweep_sparingly(rng, |place, moves, rng| {
            let k = candidates[place];
            let (present, pair) = (precision.graph().contains(j, k), pair_index(order, j, k));
            let (slab, pivot) = if present {
                (slab_precisions[k], subset.leaving(k))
            } else {
                let slab = target.prior.draw_slab_precision(None, rng);
                (slab, system.entering(subset, precision, k, slab))
            };
            let flips = if place < self.revisited {
                moves.flips_edge(precision.graph(), (j, k), pivot.log_gain(slab), rng)
            } else {
                let log_ratio = pivot.log_gain(slab) + moves.log_zratio(precision.graph(), j, k);
                moves.decide(pair, present, log_ratio, rng)
            };
            if flips {
                if present {
                    subset.remove(k);
                } else {
                    precision.update_row(k);
                    system.insert(subset, precision, k, pivot);
                }
                precision.toggle(j, k);
                toggled.push(k);
            }
        })?;
        self.entries.extend(subset.solve_perturbed(|| random::normal(rng)));
        Ok(())
    }

    /// Draws b on the neighbours that the column has.
    fn propose_within_graph(
        &mut self,
        target: &Target,
        precision: &Precision,
        j: usize,
        rng: &mut Stream,
    ) -> Result<()> {
        let Self { entries, factor, solution, .. } = self;
        entries.extend(precision.graph().neighbours(j).map(|k| (k, precision.theta()[(j, k)])));
        let (decay, inverse, of_j) = (self.decay, precision.inverse(), precision.inverse().row(j));
        factor
            .refactor(entries.len(), |upper| {
                for (a, &(k, entry)) in entries.iter().enumerate() {
                    let (row, through_j) = (inverse.row(k), of_j[k] / of_j[j]);
                    for (cell, &(l, _)) in upper.row_mut(a)[a..].iter_mut().zip(&entries[a..]) {
                        *cell = decay * (row[l] - through_j * of_j[l]);
                    }
                    upper[(a, a)] += target.prior.draw_slab_precision(Some(entry), rng);
                }
            })
            .map_err(|_| ill_conditioned())?;
        solution.clear();
        solution.extend(entries.iter().map(|&(k, _)| -target.scatter[(j, k)]));
        factor.solve_lower_in_place(solution);
        solution.iter_mut().for_each(|x| *x += random::normal(rng));
        factor.solve_upper_in_place(solution);
        entries.iter_mut().zip(solution).for_each(|(entry, b)| entry.1 = *b);
        Ok(())
    }

    /// Draws ξ and sets the column.
    ///
    /// A diagonal shape a ≠ 1 adds the factor (ξ + bᵀCb)^(a − 1), for which two Metropolis-Hastings
    /// steps correct: one for b and its edges, and one for ξ.
    fn finish_column(
        &mut self,
        target: &Target,
        precision: &mut Precision,
        j: usize,
        rng: &mut Stream,
    ) -> Result<()> {
        let (prior, rate, power) = (&target.prior, 0.5 * target.decay(j), target.power());
        let mut explained = precision.prepare_column(j, &self.entries);
        let residual = if prior.shape() == 1.0 {
            gamma(power + 1.0, rng)? / rate
        } else {
            let (old, diagonal) = (precision.residual(j), precision.theta()[(j, j)]);
            let log_ratio = target.log_shape_correction(j, self.decay, diagonal, old + explained);
            if !random::accept(log_ratio, rng) {
                self.toggled.drain(..).for_each(|k| precision.toggle(j, k));
                self.entries.clear();
                let neighbours = precision.graph().neighbours(j);
                self.entries.extend(neighbours.map(|k| (k, precision.theta()[(j, k)])));
                explained = precision.prepare_column(j, &self.entries);
            }
            // The proposal replaces the factor by the power of ξ that matches it near the mode,
            // where t = rate · ξ solves t = power + 1 + (a − 1) t/(t + q).
            let (extra, q) = (prior.shape() - 1.0, rate * explained);
            let half = 0.5 * (power + 1.0 + extra - q);
            let mode = half + (half * half + (power + 1.0) * q).sqrt();
            let matched = extra * mode / (mode + q);
            let new = gamma(power + 1.0 + matched, rng)? / rate;
            let log_ratio = prior.log_shape_ratio(old + explained, new + explained)
                - matched * (new / old).ln();
            if random::accept(log_ratio, rng) { new } else { old }
        };
        precision.set_column(j, &self.entries, &self.toggled, [explained, residual]);
        Ok(())
    }
}

/// A gamma variate of unit rate.
fn gamma(shape: f64, rng: &mut Stream) -> Result<f64> {
    Ok(rng.sample(Gamma::new(shape, 1.0).map_err(|_| ill_conditioned())?))
}
