//! The matrix product behind the Cholesky factorisation. Several rows share each load.

use fearless_simd::prelude::*;

use super::lanes::{LaneBlock, fills_one_register, load, splat};

/// The rows that are updated together.
pub(super) const ROWS: usize = 4;

/// A row to subtract, and its coefficient for each of the rows that are updated.
type SourceRow<'a> = (&'a [LaneBlock], [f64; ROWS]);

/// Subtracts the `terms` from [`ROWS`] `rows` of the same length, from block `first` on.
#[inline(always)]
pub(super) fn subtract_product<'a, S: Simd>(
    simd: S,
    rows: &mut [LaneBlock],
    terms: impl Iterator<Item = SourceRow<'a>> + Clone,
    mut first: usize,
) {
    let width = rows.len() / ROWS;
    // Sixteen sums fit in the registers only where a block takes one register.
    let has_registers = fills_one_register::<S>();
    while first < width {
        first += match width - first {
            4.. if has_registers => subtract_tile::<S, 4>(simd, rows, terms.clone(), first),
            2.. if has_registers => subtract_tile::<S, 2>(simd, rows, terms.clone(), first),
            _ => subtract_tile::<S, 1>(simd, rows, terms.clone(), first),
        };
    }
}

/// Updates `BLOCKS` blocks of each row, whose sums stay in registers, and returns `BLOCKS`.
#[inline(always)]
fn subtract_tile<'a, S: Simd, const BLOCKS: usize>(
    simd: S,
    rows: &mut [LaneBlock],
    terms: impl Iterator<Item = SourceRow<'a>>,
    first: usize,
) -> usize {
    let width = rows.len() / ROWS;
    let mut sums = [[splat(simd, 0.0); BLOCKS]; ROWS];
    for k in 0..ROWS {
        for b in 0..BLOCKS {
            sums[k][b] = load(simd, &rows[k * width + first + b]);
        }
    }
    for (source, coefficients) in terms {
        let tile = &source[first..][..BLOCKS];
        for b in 0..BLOCKS {
            let vector = -load(simd, &tile[b]);
            for k in 0..ROWS {
                sums[k][b] = vector.mul_add(coefficients[k], sums[k][b]);
            }
        }
    }
    for k in 0..ROWS {
        for b in 0..BLOCKS {
            sums[k][b].store_array(&mut rows[k * width + first + b]);
        }
    }
    BLOCKS
}
