//! A quadratic form that links each row of a table to the rows beside it.

use fearless_simd::{f64x8, prelude::*, u64x8};

use super::lane_matrix::{LaneMatrix, Lanes};
use super::lanes::{LANES, ln, load, splat};

/// The number of terms of a [`BandedForm`].
pub const BANDS: usize = 5;

/// The row of each term's second factor, counted from that of its first.
pub const BAND_OFFSETS: [isize; BANDS] = [0, -1, 1, 0, 0];

/// An entry of a matrix: one for each lane, or one that all lanes share, which takes less cache.
pub trait BandEntry: Copy {
    fn in_lanes<S: Simd>(&self, simd: S) -> f64x8<S>;
}

impl BandEntry for Lanes {
    #[inline(always)]
    fn in_lanes<S: Simd>(&self, simd: S) -> f64x8<S> {
        load(simd, &self.0)
    }
}

impl BandEntry for f64 {
    #[inline(always)]
    fn in_lanes<S: Simd>(&self, simd: S) -> f64x8<S> {
        splat(simd, *self)
    }
}

/// The form Σ_t Σ_m w_tm · u_tᵀ M_m u_(t + o_m) in the rows u_t of a table, which must be symmetric.
/// The weights w of the first and the last row are zero, so that every other row has both neighbours.
#[derive(Clone, Copy)]
pub struct BandedForm<'a, T> {
    /// Each M, row by row.
    pub matrices: [&'a [T]; BANDS],
    pub weights: &'a [[Lanes; BANDS]],
}

/// A table whose cells are bounded, and the u that stands for them: a cell moves by `scales` of its
/// column for each unit that u does.
pub struct BoundedCells<'a> {
    pub u: &'a mut LaneMatrix,
    pub cells: &'a mut LaneMatrix,
    pub bounds: &'a [LaneMatrix; 2],
    /// Each scale, and its reciprocal.
    pub scales: &'a [[Lanes; 2]],
}

/// The state of a xoshiro256++ generator in each lane (Blackman and Vigna 2021). A chain seeds them
/// from its own stream, whose bits would cost as much as the rest of a sweep.
pub type LaneBits = [[u64; LANES]; 4];

#[inline(always)]
fn next_bits<S: Simd>([a, b, c, d]: &mut [u64x8<S>; 4]) -> u64x8<S> {
    let (sum, shifted) = (*a + *d, *b << 17);
    let bits = ((sum << 23) | (sum >> 41)) + *a;
    (*c, *d) = (*c ^ *a, *d ^ *b);
    (*b, *a) = (*b ^ *c, *a ^ *d);
    (*c, *d) = (*c ^ shifted, (*d << 45) | (*d >> 19));
    bits
}

/// The middle of the one of 2³² equal parts of (0, 1) that 32 `bits` number.
#[inline(always)]
fn uniform<S: Simd>(bits: u64x8<S>) -> f64x8<S> {
    ((bits << 20) | (1f64.to_bits() | 1 << 19)).bitcast::<f64x8<S>>() - 1.0
}

impl<T: BandEntry> BandedForm<'_, T> {
    /// Moves each of the `sites` (row, column) in turn, so that exp(−form/2) within the bounds stays
    /// invariant. Each move is a slice step (Neal 2003), whose slice has a closed form here: it never
    /// fails or loops, however far out the bounds are.
    pub fn slice_sweep(self, sites: &[(u32, u32)], table: BoundedCells, noise: &mut LaneBits) {
        vectorised!(simd => self.slice_sweep_with(simd, sites, table, noise));
    }

    #[inline(always)]
    fn slice_sweep_with<S: Simd>(
        self,
        simd: S,
        sites: &[(u32, u32)],
        BoundedCells { u, cells, bounds, scales }: BoundedCells,
        noise: &mut LaneBits,
    ) {
        let mut generator = [u64x8::splat(simd, 0); 4];
        for (word, stored) in generator.iter_mut().zip(&*noise) {
            *word = u64x8::load_array_ref(simd, stored);
        }
        for &(t, j) in sites {
            let (site, bits) = ((t as usize, j as usize), next_bits(&mut generator));
            let (slope, curvature) = self.along(simd, u, site);
            // A lane without a row here has no curvature, and bounds that hold it still.
            let variance = splat(simd, 1.0) / curvature.max(1e-100);
            let to_centre = -slope * variance;
            let depth = ln(uniform(bits >> 32)) * -2.0;
            let radius = to_centre.mul_add(to_centre, depth * variance).sqrt();

            let [scale, reciprocal] = &scales[site.1];
            let (cell, per_unit) = (load(simd, &cells[site].0), load(simd, &reciprocal.0));
            let (lower, upper) = (load(simd, &bounds[0][site].0), load(simd, &bounds[1][site].0));
            let from = (to_centre - radius).max((lower - cell) * per_unit);
            let to = (to_centre + radius).min((upper - cell) * per_unit);
            let step = (to - from).mul_add(uniform(bits & 0xffff_ffff), from);
            (load(simd, &u[site].0) + step).store_array(&mut u[site].0);
            let moved = step.mul_add(load(simd, &scale.0), cell);
            moved.max(lower).min(upper).store_array(&mut cells[site].0);
        }
        for (word, stored) in generator.into_iter().zip(noise) {
            word.store_array(stored);
        }
    }

    /// Half of the first and of the second derivative of the form by one entry of `u`.
    #[inline(always)]
    fn along<S: Simd>(
        self,
        simd: S,
        u: &LaneMatrix,
        (t, j): (usize, usize),
    ) -> (f64x8<S>, f64x8<S>) {
        let (order, zero) = (u.columns(), splat(simd, 0.0));
        let (mut rows, mut neighbours) = ([&[][..]; BANDS], [&[][..]; BANDS]);
        for m in 0..BANDS {
            rows[m] = &self.matrices[m][j * order..][..order];
            neighbours[m] = u.row(t.wrapping_add_signed(BAND_OFFSETS[m]));
        }
        let mut sums = [zero; BANDS];
        for k in 0..order {
            for m in 0..BANDS {
                sums[m] =
                    rows[m][k].in_lanes(simd).mul_add(load(simd, &neighbours[m][k].0), sums[m]);
            }
        }
        let (mut slope, mut curvature) = (zero, zero);
        for m in 0..BANDS {
            let weight = load(simd, &self.weights[t][m].0);
            slope = weight.mul_add(sums[m], slope);
            if BAND_OFFSETS[m] == 0 {
                curvature = weight.mul_add(rows[m][j].in_lanes(simd), curvature);
            }
        }
        (slope, curvature)
    }
}

/// For cells that move by s times `directions`: the range of s, in each column, that keeps all
/// those in their `bounds` whose direction is not zero.
pub fn room_along(
    cells: &LaneMatrix,
    bounds: &[LaneMatrix; 2],
    directions: &LaneMatrix,
    room: &mut [[Lanes; 2]],
) {
    vectorised!(simd => for (j, [down, up]) in room.iter_mut().enumerate() {
        let (mut least, mut most) = (splat(simd, -1e100), splat(simd, 1e100));
        for t in 0..cells.rows() {
            let (cell, direction) = (load(simd, &cells[(t, j)].0), load(simd, &directions[(t, j)].0));
            let (is_still, per_unit) = (direction.simd_eq(0.0), splat(simd, 1.0) / direction);
            let to_lower = (load(simd, &bounds[0][(t, j)].0) - cell) * per_unit;
            let to_upper = (load(simd, &bounds[1][(t, j)].0) - cell) * per_unit;
            least = is_still.select(least, least.max(to_lower.min(to_upper)));
            most = is_still.select(most, most.min(to_lower.max(to_upper)));
        }
        least.min(0.0).store_array(&mut down.0);
        most.max(0.0).store_array(&mut up.0);
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::at_every_level;

    #[test]
    fn each_lane_has_the_published_sequence_of_xoshiro() {
        at_every_level(|| {
            let first = vectorised!(simd => {
                let mut state = [1, 2, 3, 4].map(|word| u64x8::splat(simd, word));
                [(); 4].map(|()| next_bits(&mut state)[5])
            });
            assert_eq!(first, [41943041, 58720359, 3588806011781223, 3591011842654386]);
        });
    }
}
