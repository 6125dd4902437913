//! The matrix product behind the large factorisations and updates. Several rows share each load.

use fearless_simd::prelude::*;

use super::lanes::{Block, load, splat};

/// The rows that are updated together.
pub(super) const ROWS: usize = 4;

/// Below this order, one row at a time is as fast.
pub(super) const LEAST_ORDER: usize = 80;

/// The number of a source row, and the multiple of it that each of the rows gains.
pub(super) type Term = (usize, [f64; ROWS]);

/// Adds the `terms` of `sources` to [`ROWS`] `rows` of the same length, from block `first` on.
#[inline(always)]
pub(super) fn add_product<S: Simd>(
    simd: S,
    rows: &mut [Block],
    sources: &[Block],
    terms: &[Term],
    mut first: usize,
) {
    let width = rows.len() / ROWS;
    // Only where a block is one register are there enough of them for sixteen sums.
    while size_of::<S::f64s>() == size_of::<Block>() && width - first >= 4 {
        first += add_tile::<S, 4>(simd, rows, sources, terms, first);
    }
    while first < width {
        first += add_tile::<S, 1>(simd, rows, sources, terms, first);
    }
}

/// Does `BLOCKS` blocks of each row, whose sums stay in registers, and returns `BLOCKS`.
#[inline(always)]
fn add_tile<S: Simd, const BLOCKS: usize>(
    simd: S,
    rows: &mut [Block],
    sources: &[Block],
    terms: &[Term],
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
        let tile = &sources[source * width + first..][..BLOCKS];
        for b in 0..BLOCKS {
            let vector = load(simd, &tile[b]);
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
