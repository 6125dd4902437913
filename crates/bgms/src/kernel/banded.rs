//! A quadratic form that links each row of a table to the rows beside it.

use fearless_simd::{f64x8, prelude::*, u64x8};

use super::lane_matrix::{LaneMatrix, Lanes};
use super::lanes::{LANES, ln, load, splat};

/// The number of terms of a [`BandedForm`].
pub const BANDS: usize = 5;

/// The form Σ_t Σ_m w_tm · u_tᵀ M_m u_(t + o_m) in the rows u_t of a table, which must be symmetric.
/// The weights w of the first and the last row are zero, so that every other row has both neighbours.
#[derive(Clone, Copy)]
pub struct BandedForm<'a> {
    pub matrices: &'a [LaneMatrix; BANDS],
    pub weights: &'a [[Lanes; BANDS]],
}

/// A table whose cells are bounded, and the u that stands for them: a cell moves by `scales` of its
/// column for each unit that u does.
pub struct BoundedCells<'a> {
    pub u: &'a mut LaneMatrix,
    pub cells: &'a mut LaneMatrix,
    pub bounds: &'a [LaneMatrix; 2],
    pub scales: &'a [Lanes],
}

impl BandedForm<'_> {
    /// The o of each term.
    pub const OFFSETS: [isize; BANDS] = [0, -1, 1, 0, 0];

    /// Moves each of the `sites` (row, column) in turn, so that exp(−form/2) within the bounds stays
    /// invariant. Each move is a slice step (Neal 2003), whose slice has a closed form here: it never
    /// fails or loops, however far out the bounds are. `noise` has random bits for each site and lane.
    pub fn slice_sweep(self, sites: &[(u32, u32)], table: BoundedCells, noise: &[[u64; LANES]]) {
        vectorised!(simd => self.slice_sweep_with(simd, sites, table, noise));
    }

    #[inline(always)]
    fn slice_sweep_with<S: Simd>(
        self,
        simd: S,
        sites: &[(u32, u32)],
        BoundedCells { u, cells, bounds, scales }: BoundedCells,
        noise: &[[u64; LANES]],
    ) {
        let reciprocals: Vec<Lanes> = scales.iter().map(|&scale| Lanes::ONE / scale).collect();
        for (&(t, j), bits) in sites.iter().zip(noise) {
            let (site @ (t, j), bits) =
                ((t as usize, j as usize), u64x8::load_array_ref(simd, bits));
            let (slope, curvature) = self.along(simd, u, site);
            // A lane without a row here has no curvature, and bounds that hold it still.
            let variance = splat(simd, 1.0) / curvature.max(1e-100);
            let to_centre = -slope * variance;
            let depth = ln(uniform(bits >> 32)) * -2.0;
            let radius = to_centre.mul_add(to_centre, depth * variance).sqrt();

            let (cell, per_unit) = (load(simd, &cells[site].0), load(simd, &reciprocals[j].0));
            let (lower, upper) = (load(simd, &bounds[0][site].0), load(simd, &bounds[1][site].0));
            let from = (to_centre - radius).max((lower - cell) * per_unit);
            let to = (to_centre + radius).min((upper - cell) * per_unit);
            let step = (to - from).mul_add(uniform(bits & 0xffff_ffff), from);
            (load(simd, &u[site].0) + step).store_array(&mut u[(t, j)].0);
            let moved = step.mul_add(load(simd, &scales[j].0), cell);
            moved.max(lower).min(upper).store_array(&mut cells[site].0);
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
            rows[m] = &self.matrices[m].row(j)[..order];
            neighbours[m] = u.row(t.wrapping_add_signed(Self::OFFSETS[m]));
        }
        let mut sums = [zero; BANDS];
        for k in 0..order {
            for m in 0..BANDS {
                sums[m] =
                    load(simd, &rows[m][k].0).mul_add(load(simd, &neighbours[m][k].0), sums[m]);
            }
        }
        let (mut slope, mut curvature) = (zero, zero);
        for m in 0..BANDS {
            let weight = load(simd, &self.weights[t][m].0);
            slope = weight.mul_add(sums[m], slope);
            if Self::OFFSETS[m] == 0 {
                curvature = weight.mul_add(load(simd, &rows[m][j].0), curvature);
            }
        }
        (slope, curvature)
    }
}

/// The middle of the one of 2³² equal parts of (0, 1) that 32 `bits` number.
#[inline(always)]
fn uniform<S: Simd>(bits: u64x8<S>) -> f64x8<S> {
    ((bits << 20) | (1f64.to_bits() | 1 << 19)).bitcast::<f64x8<S>>() - 1.0
}
