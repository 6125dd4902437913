//! Moving a precision matrix Ω one entry at a time, when people's own values are integrated out.
//!
//! Integrating out a mean or a Wishart matrix leaves factors |Ω + P|^−w exp(tr(HM)/2), where
//! M = (Ω + P)⁻¹. A move adds d to Ω_ij and c to Ω_jj, which is a change of rank 2. It multiplies
//! |Ω + P| by q = (1 + dM_ij)² + M_jj(c − d²M_ii). With m the columns i and j of M, it takes mGmᵀ from
//! M, where qG has the entries −d²M_jj, d(1 + dM_ij) and c − d²M_ii.

use rand::RngExt;

use crate::error::Result;
use crate::kernel::{LaneMatrix, Lanes};
use crate::model::ggm::{EdgeCurve, Precision, Target};
use crate::model::{EdgeMoves, NewtonProposal};
use crate::pairs::pairs;
use crate::progress::Progress;
use crate::random::Stream;
use crate::slice::slice_step;

/// One such factor in each lane.
pub struct IntegratedOut {
    /// w.
    pub power: Lanes,
    /// M.
    pub inverse: LaneMatrix,
    /// H, unless it is zero.
    pub squares: Option<LaneMatrix>,
}

/// The density of Ω: that of a Gaussian model, times the `parts`.
pub struct EntryLikelihood<'a> {
    pub target: Target,
    pub parts: Vec<IntegratedOut>,
    /// About how many Gaussian rows would tell as much. It only sets the size of steps.
    pub information: f64,
    /// A further log likelihood of each diagonal entry.
    pub of_diagonal: &'a dyn Fn(usize, f64) -> f64,
}

/// The entries ii, ij and jj of a symmetric matrix.
type Corner = [Lanes; 3];

/// q and qG for the move (d, c).
#[inline(always)]
fn determinant_and_update([ii, ij, jj]: Corner, d: f64, c: f64) -> (Lanes, Corner) {
    let (across, last) = (ij * d + 1.0, Lanes::splat(c) - ii * (d * d));
    (across * across + jj * last, [jj * -(d * d), across * d, last])
}

/// The log density along the moves of one pair, or of one diagonal entry.
struct Plane<'a> {
    likelihood: &'a EntryLikelihood<'a>,
    ends: (usize, usize),
    diagonal: f64,
    /// The corner of M of each part, and that of MHM.
    inverses: Vec<Corner>,
    squares: Vec<Corner>,
    logs: Vec<Lanes>,
}

impl Plane<'_> {
    /// Its change by the move (d, c), without the slab and the power of |Ω|.
    fn log_ratio(&mut self, d: f64, c: f64) -> f64 {
        let (EntryLikelihood { target, parts, of_diagonal, .. }, (i, j)) =
            (self.likelihood, self.ends);
        let mut sum = Lanes::ZERO;
        for (k, &corner) in self.inverses.iter().enumerate() {
            let (q, [ii, ij, jj]) = determinant_and_update(corner, d, c);
            self.logs[k] = q;
            if let Some(&[a, b, c]) = self.squares.get(k) {
                sum += (ii * a + ij * b * 2.0 + jj * c) / q * 0.5;
            }
        }
        if self.logs.iter().any(|q| q.0.iter().fold(false, |is_out, &q| is_out | (q < 1e-300))) {
            return f64::NEG_INFINITY;
        }
        Lanes::ln_in_place(&mut self.logs);
        parts.iter().zip(&self.logs).for_each(|(part, &log)| sum += part.power * log);
        let (from, to) = (self.diagonal, self.diagonal + c);
        target.prior.log_diagonal_ratio(from, to) + of_diagonal(j, to)
            - of_diagonal(j, from)
            - (target.scatter[(i, j)] * d + 0.5 * target.scatter[(j, j)] * c + sum.total())
    }

    fn along(&mut self, curve: &EdgeCurve, entry: f64) -> f64 {
        self.log_ratio(entry - curve.entry, curve.diagonal_at(entry) - curve.diagonal)
    }
}

impl EntryLikelihood<'_> {
    /// Moves every free entry and, given `edges`, proposes to flip every pair. Those are the chain's
    /// moves, the first indicator of this matrix, and its number among the model's matrices.
    pub fn sweep(
        &mut self,
        precision: &mut Precision,
        mut edges: Option<(&mut EdgeMoves, usize, usize)>,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<()> {
        let prior = self.target.prior;
        for (pair, (a, b)) in pairs(precision.order()).enumerate() {
            progress.check()?;
            let (i, j) = if rng.random() { (a, b) } else { (b, a) };
            let (curve, was_present) = (precision.curve(i, j), precision.graph().contains(i, j));
            let (mut plane, mut entry) =
                (self.plane(precision, i, j), was_present.then_some(curve.entry));
            // C_ii does not change along the curve, so neither does this rough sd of the entry.
            let sd =
                (self.information * curve.curvature + prior.rough_slab_precision()).sqrt().recip();
            if let Some((moves, first, matrix)) = &mut edges {
                let slab =
                    NewtonProposal { slope: 0.0, precision: prior.draw_slab_precision(entry, rng) };
                let [below, at_zero, above] =
                    [-sd, 0.0, sd].map(|entry| plane.along(&curve, entry));
                let proposal = NewtonProposal {
                    slope: (above - below) / (2.0 * sd),
                    precision: ((2.0 * at_zero - above - below) / (sd * sd)).max(0.1 / (sd * sd))
                        + slab.precision,
                };
                let value = entry.unwrap_or_else(|| proposal.draw(rng));
                let log_ratio = plane.along(&curve, value) - at_zero + slab.log_density(value)
                    - proposal.log_density(value)
                    + moves.log_zratio_of(*matrix, precision.graph(), i, j);
                if moves.decide(*first + pair, was_present, log_ratio, rng) {
                    entry = (!was_present).then_some(value);
                }
            }
            let log_density = |entry: f64| plane.along(&curve, entry) + prior.log_edge(entry);
            let entry = entry.map(|entry| slice_step(entry, 3.0 * sd, rng, log_density));
            if was_present || entry.is_some() {
                let value = entry.unwrap_or(0.0);
                self.follow(i, j, value - curve.entry, curve.diagonal_at(value) - curve.diagonal);
                precision.move_along(&curve, entry);
                precision.refresh_if_drifted(j)?;
            }
        }
        // |Ω| is proportional to the residual ξ of a column, and the Jacobian of ln ξ adds a power.
        let (power, width) =
            (self.target.power() + 1.0, 3.0 * (2.0 / (self.information + 2.0)).sqrt());
        for j in 0..precision.order() {
            let (mut plane, old) = (self.plane(precision, j, j), precision.residual(j));
            let log_density = |step: f64| power * step + plane.log_ratio(0.0, old * step.exp_m1());
            let change = old * slice_step(0.0, width, rng, log_density).exp_m1();
            self.follow(j, j, 0.0, change);
            precision.set_residual(j, old + change);
        }
        precision.refresh()
    }

    fn plane(&self, precision: &Precision, i: usize, j: usize) -> Plane<'_> {
        let corner =
            |part: &IntegratedOut| [(i, i), (i, j), (j, j)].map(|entry| part.inverse[entry]);
        let of_squares = |IntegratedOut { inverse, squares, .. }: &IntegratedOut| {
            let (squares, a, b) = (squares.as_ref()?, inverse.row(i), inverse.row(j));
            let (of_a, of_b) = (squares.applied(a), squares.applied(b));
            Some([Lanes::dot(a, &of_a), Lanes::dot(a, &of_b), Lanes::dot(b, &of_b)])
        };
        Plane {
            likelihood: self,
            ends: (i, j),
            diagonal: precision.theta()[(j, j)],
            inverses: self.parts.iter().map(corner).collect(),
            squares: self.parts.iter().filter_map(of_squares).collect(),
            logs: vec![Lanes::ZERO; self.parts.len()],
        }
    }

    /// Updates each M for the move (d, c).
    fn follow(&mut self, i: usize, j: usize, d: f64, c: f64) {
        let order = self.target.scatter.rows();
        let (mut columns, mut weighted) =
            (LaneMatrix::zeros(2, order), LaneMatrix::zeros(2, order));
        for IntegratedOut { inverse, .. } in &mut self.parts {
            let (q, update) =
                determinant_and_update([(i, i), (i, j), (j, j)].map(|x| inverse[x]), d, c);
            let factor = -Lanes::ONE / q;
            let [ii, ij, jj] = update.map(|entry| entry * factor);
            columns.row_mut(0).copy_from_slice(inverse.row(i));
            columns.row_mut(1).copy_from_slice(inverse.row(j));
            weighted.entries.fill(Lanes::ZERO);
            weighted.add_outer_product(&[ii, ij], columns.row(0));
            weighted.add_outer_product(&[ij, jj], columns.row(1));
            inverse.add_products(&weighted.entries, &columns.entries);
        }
    }
}
