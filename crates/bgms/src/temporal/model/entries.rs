//! Moving a precision matrix Ω one entry at a time, when people's own values are integrated out.
//!
//! Integrating out a mean or a Wishart matrix leaves factors |Ω + P|^−w exp(tr(HM)/2), where
//! M = (Ω + P)⁻¹. A move adds d to Ω_ij and c to Ω_jj, which is a change of rank 2. It multiplies
//! |Ω + P| by q = (1 + dM_ij)² + M_jj(c − d²M_ii). With m the columns i and j of M, it takes mGmᵀ from
//! M, where qG has the entries −d²M_jj, d(1 + dM_ij) and c − d²M_ii.

use rand::RngExt;

use crate::error::Result;
use crate::kernel::{LaneMatrix, Lanes, with_best_instructions};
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
    likelihood: EntryLikelihood<'a>,
    ends: (usize, usize),
    diagonal: f64,
    /// The corner of M of each part, and that of MHM.
    inverses: Vec<Corner>,
    squares: Vec<Corner>,
    /// Scratch space: a logarithm for each part, and two vectors.
    logs: Vec<Lanes>,
    vectors: [Vec<Lanes>; 2],
}

impl<'a> Plane<'a> {
    fn new(likelihood: EntryLikelihood<'a>) -> Self {
        let (order, parts) = (likelihood.target.scatter.rows(), likelihood.parts.len());
        let (logs, vectors) =
            (vec![Lanes::ZERO; parts], [(); 2].map(|()| vec![Lanes::ZERO; order]));
        Self {
            likelihood,
            ends: (0, 0),
            diagonal: 0.0,
            inverses: Vec::new(),
            squares: Vec::new(),
            logs,
            vectors,
        }
    }

    /// Turns to the moves of Ω_ij and Ω_jj.
    fn turn_to(&mut self, precision: &Precision, i: usize, j: usize) {
        (self.ends, self.diagonal) = ((i, j), precision.theta()[(j, j)]);
        self.inverses.clear();
        self.squares.clear();
        let [of_i, of_j] = &mut self.vectors;
        for IntegratedOut { inverse, squares, .. } in &self.likelihood.parts {
            self.inverses.push([inverse[(i, i)], inverse[(i, j)], inverse[(j, j)]]);
            let Some(squares) = squares else { continue };
            let (a, b) = (inverse.row(i), inverse.row(j));
            for (column, product) in [(a, &mut *of_i), (b, of_j)] {
                product.fill(Lanes::ZERO);
                squares.add_applied(column, product);
            }
            self.squares.push([Lanes::dot(a, of_i), Lanes::dot(a, of_j), Lanes::dot(b, of_j)]);
        }
    }

    /// The change by the move (d, c), without the slab and the power of |Ω|.
    fn log_ratio(&mut self, d: f64, c: f64) -> f64 {
        let (EntryLikelihood { target, parts, of_diagonal, .. }, (i, j)) =
            (&self.likelihood, self.ends);
        let (mut sum, mut is_singular) = (Lanes::ZERO, false);
        with_best_instructions(
            #[inline(always)]
            || {
                for (k, &corner) in self.inverses.iter().enumerate() {
                    let (q, [ii, ij, jj]) = determinant_and_update(corner, d, c);
                    self.logs[k] = q;
                    is_singular = q.0.iter().fold(is_singular, |is_any, &q| is_any | (q < 1e-300));
                    if let Some(&[a, b, c]) = self.squares.get(k) {
                        sum += (ii * a + ij * b * 2.0 + jj * c) / q * 0.5;
                    }
                }
            },
        );
        if is_singular {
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

    /// Updates each M for the move (d, c).
    fn follow(&mut self, d: f64, c: f64) {
        for (part, &corner) in self.likelihood.parts.iter_mut().zip(&self.inverses) {
            let (q, update) = determinant_and_update(corner, d, c);
            let factor = -Lanes::ONE / q;
            part.inverse.add_form_of_two_rows(
                self.ends,
                update.map(|entry| entry * factor),
                &mut self.vectors,
            );
        }
    }
}

impl EntryLikelihood<'_> {
    /// Moves every free entry and, given `edges`, proposes to flip every pair. Those are the chain's
    /// moves, the first indicator of this matrix, and its number among the model's matrices.
    pub fn sweep(
        self,
        precision: &mut Precision,
        mut edges: Option<(&mut EdgeMoves, usize, usize)>,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<()> {
        // |Ω| is proportional to the residual ξ of a column, and the Jacobian of ln ξ adds a power.
        let (prior, power, information) =
            (self.target.prior, self.target.power() + 1.0, self.information);
        let mut plane = Plane::new(self);
        for (pair, (a, b)) in pairs(precision.order()).enumerate() {
            progress.check()?;
            let (i, j) = if rng.random() { (a, b) } else { (b, a) };
            let (curve, was_present) = (precision.curve(i, j), precision.graph().contains(i, j));
            let mut entry = was_present.then_some(curve.entry);
            plane.turn_to(precision, i, j);
            // C_ii does not change along the curve, so neither does this rough sd of the entry.
            let sd = (information * curve.curvature + prior.rough_slab_precision()).sqrt().recip();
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
                plane.follow(value - curve.entry, curve.diagonal_at(value) - curve.diagonal);
                precision.move_along(&curve, entry);
                precision.refresh_if_drifted(j)?;
            }
        }
        let width = 3.0 * (2.0 / (information + 2.0)).sqrt();
        for j in 0..precision.order() {
            let old = precision.residual(j);
            plane.turn_to(precision, j, j);
            let log_density = |step: f64| power * step + plane.log_ratio(0.0, old * step.exp_m1());
            let change = old * slice_step(0.0, width, rng, log_density).exp_m1();
            plane.follow(0.0, change);
            precision.set_residual(j, old + change);
        }
        precision.refresh()
    }
}
