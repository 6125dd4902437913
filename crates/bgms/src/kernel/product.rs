//! The matrix product behind the Cholesky factorisation. Several rows share each load.

use fearless_simd::prelude::*;

use super::lanes::{Block, load, splat};

/// The rows that are updated together.
pub(super) const ROWS: usize = 4;

/// A source row, and the multiple of it that each of the rows loses.
type Term<'a> = (&'a [Block], [f64; ROWS]);

/// Subtracts the `terms` from [`ROWS`] `rows` of the same length, from block `first` on.
#[inline(always)]
pub(super) fn subtract_product<'a, S: Simd>(
    simd: S,
    rows: &mut [Block],
    terms: impl Iterator<Item = Term<'a>> + Clone,
    mut first: usize,
) {
    let width = rows.len() / ROWS;
    // Only where a block is one register are there enough of them for sixteen sums.
    let is_roomy = size_of::<S::f64s>() == size_of::<Block>();
    while first < width {
        first += match width - first {
            4.. if is_roomy => subtract_tile::<S, 4>(simd, rows, terms.clone(), first),
            2.. if is_roomy => subtract_tile::<S, 2>(simd, rows, terms.clone(), first),
            _ => subtract_tile::<S, 1>(simd, rows, terms.clone(), first),
        };
    }
}

/// Does `BLOCKS` blocks of each row, whose sums stay in registers, and returns `BLOCKS`.
#[inline(always)]
fn subtract_tile<'a, S: Simd, const BLOCKS: usize>(
    simd: S,
    rows: &mut [Block],
    terms: impl Iterator<Item = Term<'a>>,
    first: usize,
) -> usize {
    let width = rows.len() / ROWS;
    let mut sums = [[splat(simd, 0.0); BLOCKS]; ROWS];
    for k in 0..ROWS {
        for b in 0..BLOCKS {
            sums[k][b] = load(simd, &rows[k * width + first + b]);
        }
    }
    for (source, shares) in terms {
        let tile = &source[first..][..BLOCKS];
        for b in 0..BLOCKS {
            let vector = -load(simd, &tile[b]);
            for k in 0..ROWS {
                sums[k][b] = vector.mul_add(shares[k], sums[k][b]);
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
