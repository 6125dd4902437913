//! Normal and Wishart draws, eight at a time.

use rand::RngExt;
use rand_distr::ChiSquared;

use crate::error::{Error, Result};
use crate::kernel::{Cholesky, LaneCholesky, LaneMatrix, Lanes, Matrix};
use crate::random::{self, Stream};

pub fn normal_lanes(rng: &mut Stream) -> Lanes {
    Lanes::from_fn(|_| random::normal(rng))
}

/// Turns `linear` into a draw from N(P⁻¹ linear, P⁻¹), given the factor of P.
pub fn draw_normal_lanes(factor: &LaneCholesky, linear: &mut [Lanes], rng: &mut Stream) {
    factor.solve_lower_in_place(linear);
    linear.iter_mut().for_each(|x| *x += normal_lanes(rng));
    factor.solve_upper_in_place(linear);
}

/// A draw from N(`precision`⁻¹ `linear`, `precision`⁻¹).
pub fn draw_normal(precision: &Matrix, mut linear: Vec<f64>, rng: &mut Stream) -> Result<Vec<f64>> {
    let factor = Cholesky::of(precision, linear.len())?;
    factor.solve_lower_in_place(&mut linear);
    linear.iter_mut().for_each(|x| *x += random::normal(rng));
    factor.solve_upper_in_place(&mut linear);
    Ok(linear)
}

/// A Wishart matrix with the mean `freedom` · (UᵀU)⁻¹, given U. It is U⁻¹AAᵀU⁻ᵀ with Bartlett's A.
pub fn draw_wishart(
    inverse_scale: &LaneCholesky,
    freedom: Lanes,
    rng: &mut Stream,
) -> Result<LaneMatrix> {
    let order = inverse_scale.0.rows();
    let mut root = LaneMatrix::zeros(order, order);
    for i in 0..order {
        (0..i).for_each(|j| root[(i, j)] = normal_lanes(rng));
        for (entry, freedom) in root[(i, i)].0.iter_mut().zip(freedom.0) {
            let square = ChiSquared::new(freedom - i as f64);
            *entry =
                rng.sample(square.map_err(|error| Error::Numerical(error.to_string()))?).sqrt();
        }
    }
    inverse_scale.solve_upper_in_place(&mut root.entries);
    let root = root.transposed();
    Ok(root.transposed_times(&root))
}

/// The precision of `count` centred normal vectors with these cross-products, under an inverse
/// Wishart prior of their covariance whose mean is the diagonal matrix of `variance`.
pub fn draw_precision(
    (mut scatter, count): (Matrix, f64),
    variance: impl Fn(usize) -> f64,
    rng: &mut Stream,
) -> Result<Matrix> {
    (0..scatter.rows()).for_each(|j| scatter[(j, j)] += variance(j));
    let freedom = super::TemporalPriors::covariance_freedom(scatter.rows()) + count;
    Ok(draw_wishart(&LaneMatrix::splat(&scatter).factored(), Lanes::splat(freedom), rng)?.lane(0))
}
