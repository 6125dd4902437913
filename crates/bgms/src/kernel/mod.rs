//! Vector kernels and small dense algebra. Nothing here knows any statistics.
//!
//! Every kernel works on blocks of eight lanes, which are one AVX-512 register, two of AVX2, four
//! of NEON or SSE, or eight scalars. The instruction set is chosen at run time. The order of
//! operations is the same on all of them, so those that fuse multiply and add agree to the bit.
//! That does not hold for the large matrices that are left to faer.

/// Runs an expression compiled for the best instruction set of this CPU.
///
/// Whatever it calls on vectors must be `#[inline(always)]`, to inherit that instruction set.
macro_rules! vectorised {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!($crate::kernel::level::current(), $simd => $body)
    };
}

mod banded;
mod by_level;
mod categories;
mod cholesky;
mod columns;
mod deferred;
mod eigen;
mod gram;
mod lane_matrix;
mod lanes;
mod large;
mod level;
mod matrix;
mod multinomial;
mod product;
mod scaling;
mod softmax;
mod subset;
mod symmetric;
mod tilted;
mod uniform;
mod vector;

pub use banded::{BAND_OFFSETS, BANDS, BandEntry, BandedForm, BoundedCells, LaneBits, room_along};
pub use by_level::{add_by_level, sum_by_level};
pub use categories::Categories;
pub use cholesky::Cholesky;
pub use columns::{CodedColumn, Columns};
pub use deferred::Deferred;
pub use lane_matrix::{LaneCholesky, LaneMatrix, Lanes};
pub use lanes::{LANES, Padded};
#[cfg(test)]
pub(crate) use level::at_every_level;
pub use level::{instruction_set, with_best_instructions};
pub use matrix::Matrix;
pub use multinomial::{PANEL, multinomial_in_place, multinomial_probabilities};
pub use scaling::Scaling;
pub use softmax::{MAX_CATEGORIES, POWER_LIMIT, PowerSeries, RowWeights, softmax_rows};
pub use subset::{Pivot, Subset};
pub use tilted::{TiltedRows, zip_into};
pub use uniform::fill_uniform;
pub use vector::{add_scaled, dot, exp_in_place, scale_pair};
