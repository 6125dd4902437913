//! Monte Carlo reference values for a mediating block in isolation: its moments and its exact
//! ratio.
//!
//! Given H = K⁻¹ of the block, the legs of an endpoint with neighbours A are normal with covariance
//! M_A = (diag(1/v) + 2ηH_AA)⁻¹, where v holds the variances that the slab mixes. Integrating out
//! both endpoints' legs weights H by W = √(det M_A det M_B / Πv), and leaves their coupling with
//! the characteristic function φ(t) = det(1 + t²P)^−½, where P = M_A H_AB M_B H_BA.

use super::block::Mediators;
use super::cell::Cell;
use super::saddle::{CouplingMoments, Transforms};
use crate::error::Result;
use crate::kernel::{Cholesky, Matrix, Padded, add_scaled, dot};
use crate::model::ggm::PriorChain;
use crate::progress::Progress;
use crate::random::Stream;

/// The prior chain forgets its start within a few sweeps.
const BURN_IN: usize = 8;

/// The block's moments (S₁, S₂), estimated from this many `draws`.
pub fn block_moments(
    cell: &Cell,
    block: &Mediators,
    draws: usize,
    rng: &mut Stream,
    progress: &Progress,
) -> Result<CouplingMoments> {
    let traces = |p: &mut Matrix| {
        let rows = (0..p.rows()).map(|a| CouplingMoments(p[(a, a)], dot(p.row(a), p.row(a))));
        rows.sum::<CouplingMoments>()
    };
    let draws = weighted_draws(cell, block, draws, rng, progress, traces)?;
    let total: f64 = draws.iter().map(|(weight, _)| weight).sum();
    Ok(draws.iter().map(|&(weight, moments)| moments * (weight / total)).sum())
}

/// log J if the block were all that joins the endpoints, and its standard error by batch means. The
/// numerator and the denominator share their draws.
pub fn block_log_ratio(
    cell: &Cell,
    transforms: &Transforms,
    block: &Mediators,
    draws: usize,
    rng: &mut Stream,
    progress: &Progress,
) -> Result<(f64, f64)> {
    const BATCHES: usize = 10;
    let mut form = Tridiagonal::default();
    let integrals = |p: &mut Matrix| {
        form.reduce(p);
        transforms.integrals(|square| form.shifted_determinant(square).sqrt().recip())
    };
    let draws = weighted_draws(cell, block, draws, rng, progress, integrals)?;
    let sum = |draws: &[(f64, (f64, f64))]| {
        draws.iter().fold((0.0, 0.0), |sum, (w, pair)| (sum.0 + w * pair.0, sum.1 + w * pair.1))
    };
    let (absent, present) = sum(&draws);
    let batches = draws.chunks(draws.len().div_ceil(BATCHES)).map(sum);
    let squares: f64 = batches.map(|(a, b)| (a / absent - b / present).powi(2)).sum();
    Ok(((absent / present).ln(), (squares * BATCHES as f64 / (BATCHES - 1) as f64).sqrt()))
}

/// For each of `count` draws of H, returns its weight W relative to the largest, and the result of
/// `read` on a symmetric matrix with the eigenvalues of P.
fn weighted_draws<T>(
    cell: &Cell,
    block: &Mediators,
    count: usize,
    rng: &mut Stream,
    progress: &Progress,
    mut read: impl FnMut(&mut Matrix) -> T,
) -> Result<Vec<(f64, T)>> {
    let prior = cell.prior()?;
    let mut chain = PriorChain::new(prior, &block.graph, rng)?;
    let mut legs = block.legs.each_ref();
    legs.sort_by_key(|legs| legs.len());
    let [smaller, larger] = legs;
    let mut factors = [Cholesky::default(), Cholesky::default()];
    let [mut half, mut whitened, mut product] = [(); 3].map(|()| Matrix::default());
    let mut draws = Vec::with_capacity(count);
    for sweep in 0..BURN_IN + count {
        chain.sweep(None, rng, progress)?;
        if sweep < BURN_IN {
            continue;
        }
        let (h, mut log_weight) = (chain.precision().inverse(), 0.0);
        for (factor, legs) in factors.iter_mut().zip(legs) {
            let fill = |upper: &mut Matrix| {
                for a in 0..legs.len() {
                    (a..legs.len())
                        .for_each(|b| upper[(a, b)] = 2.0 * cell.eta * h[(legs[a], legs[b])]);
                    let precision = prior.draw_slab_precision(None, rng);
                    upper[(a, a)] += precision;
                    log_weight += if precision == 1.0 { 0.0 } else { 0.5 * precision.ln() };
                }
            };
            factor.refactor(legs.len(), fill)?;
            log_weight -= 0.5 * factor.log_determinant();
        }
        // With M⁻¹ = UᵀU and X = U_A⁻ᵀ H_AB U_B⁻¹, P is similar to XXᵀ.
        solve_rows(&factors[0], larger.len(), |b, a| h[(larger[b], smaller[a])], &mut half);
        solve_rows(&factors[1], smaller.len(), |a, b| half[(b, a)], &mut whitened);
        product.reset(smaller.len(), smaller.len());
        for a in 0..smaller.len() {
            whitened.dot_rows(0..smaller.len(), whitened.row(a), |b, sum| product[(a, b)] = sum);
        }
        draws.push((log_weight, read(&mut product)));
    }
    let largest = draws.iter().map(|draw| draw.0).fold(f64::MIN, f64::max);
    Ok(draws.into_iter().map(|(log_weight, value)| ((log_weight - largest).exp(), value)).collect())
}

/// Sets `out` to the matrix with these `rows` and entries, and solves each row with Uᵀ.
fn solve_rows(
    factor: &Cholesky,
    rows: usize,
    entry: impl Fn(usize, usize) -> f64,
    out: &mut Matrix,
) {
    out.reset(rows, factor.size());
    for row in 0..rows {
        (0..factor.size()).for_each(|column| out[(row, column)] = entry(row, column));
        factor.solve_lower_in_place(out.row_mut(row));
    }
}

/// A tridiagonal matrix T that is similar to a positive semidefinite one.
#[derive(Default)]
struct Tridiagonal {
    /// Each diagonal entry, and the square of the entry before it.
    entries: Vec<(f64, f64)>,
    axis: Padded,
    image: Padded,
}

impl Tridiagonal {
    /// Householder's reduction, from the last row up. It overwrites `matrix`.
    fn reduce(&mut self, matrix: &mut Matrix) {
        let Self { entries, axis, image } = self;
        entries.clear();
        let mut coupling = 0.0;
        for last in (0..matrix.rows()).rev() {
            entries.push((matrix[(last, last)], coupling));
            let column = &matrix.row(last)[..last];
            coupling = dot(column, column);
            if last < 2 || coupling == 0.0 {
                continue;
            }
            // The reflection 1 − vvᵀ/h takes the column to a multiple of its last axis.
            axis.reset(matrix.columns());
            image.reset(matrix.columns());
            axis[..last].copy_from_slice(column);
            axis[last - 1] += coupling.sqrt().copysign(column[last - 1]);
            let h = 0.5 * dot(axis, axis);
            matrix.dot_rows(0..last, axis, |a, product| image[a] = product / h);
            let shift = -0.5 * dot(axis, image) / h;
            add_scaled(image, shift, axis);
            for a in 0..last {
                add_scaled(matrix.row_mut(a), -axis[a], image);
                add_scaled(matrix.row_mut(a), -image[a], axis);
            }
        }
    }

    /// det(1 + `scale` · T), as the product of its pivots, none of which is below 1.
    fn shifted_determinant(&self, scale: f64) -> f64 {
        let (mut determinant, mut pivot) = (1.0, 1.0);
        for &(diagonal, coupling) in &self.entries {
            pivot = (1.0 + scale * (diagonal - scale * coupling / pivot)).max(1.0);
            determinant *= pivot;
        }
        determinant
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::Adjacency;
    use crate::random::stream;
    use crate::testing::{assert_close, assert_mean, positive_definite};
    use crate::zratio::cell::SlabFamily;
    use crate::zratio::channels::Channels;

    #[test]
    fn the_tridiagonal_form_keeps_the_determinant() {
        for size in [1, 2, 3, 9, 20] {
            let matrix = positive_definite(1, size);
            let shifted =
                Matrix::from_fn(size, size, |a, b| f64::from(a == b) + 0.3 * matrix[(a, b)]);
            let mut form = Tridiagonal::default();
            form.reduce(&mut matrix.clone());
            let wanted = Cholesky::of(&shifted, size).unwrap().log_determinant();
            assert_close(form.shifted_determinant(0.3).ln(), wanted, 1e-12);
        }
    }

    #[test]
    fn the_oracle_agrees_with_the_quadrature_of_the_channels() {
        let (progress, mut rng) = (Progress::default(), stream(1, 0));
        for (slab, shape) in
            [(SlabFamily::Normal, 1.0), (SlabFamily::Cauchy, 1.0), (SlabFamily::Cauchy, 2.0)]
        {
            let cell = Cell { delta: 0.7, eta: 1.5, shape, slab };
            let Channels { node, edge, bridge } = Channels::new(&cell);
            let joined = || Adjacency::from_edges(2, [(0, 1)]);
            for (graph, legs, wanted) in [
                (Adjacency::empty(1), [vec![0], vec![0]], node),
                (joined(), [vec![0, 1], vec![0, 1]], node * 2.0 + edge),
                (joined(), [vec![0], vec![1]], bridge),
            ] {
                let block = Mediators { graph, legs };
                let mut run = || block_moments(&cell, &block, 1500, &mut rng, &progress).unwrap();
                let runs: Vec<CouplingMoments> = (0..40).map(|_| run()).collect();
                assert_mean(runs.iter().map(|moments| moments.0), wanted.0);
                assert_mean(runs.iter().map(|moments| moments.1), wanted.1);
            }
        }
    }
}
