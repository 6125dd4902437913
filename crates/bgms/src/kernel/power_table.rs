//! Multiplying rows by exp(step · x), where x takes a few whole values, with no exponential per row.

use fearless_simd::{f64x8, prelude::*};

use super::coded::CodedColumn;
use super::lanes::{self, LANES, blocks, blocks_mut, load, splat};

/// Room for a factor for each code. Any byte can index it, so lookups need no bounds check.
#[derive(Clone, Debug)]
pub struct PowerTable(Box<[f64; 256]>);

impl Default for PowerTable {
    fn default() -> Self {
        Self(Box::new([0.0; 256]))
    }
}

impl PowerTable {
    /// out = t · exp(step · centred code), row by row. In the padding it may use any code.
    #[inline]
    pub fn multiply(&mut self, t: &[f64], step: f64, column: CodedColumn, out: &mut [f64]) {
        let table = &mut *self.0;
        vectorised!(simd => {
            let mut centred = load(simd, &[0., 1., 2., 3., 4., 5., 6., 7.]) - column.centre;
            for block in &mut blocks_mut(table)[..column.categories.div_ceil(LANES)] {
                lanes::exp(centred * step).store_array(block);
                centred += LANES as f64;
            }
            match column.categories {
                2 => multiply_by_comparing::<_, 2>(simd, table, t, column, out),
                3 => multiply_by_comparing::<_, 3>(simd, table, t, column, out),
                4 => multiply_by_comparing::<_, 4>(simd, table, t, column, out),
                5 => multiply_by_comparing::<_, 5>(simd, table, t, column, out),
                _ => {
                    let rows = blocks_mut(out).iter_mut().zip(blocks(t));
                    for ((out, t), codes) in rows.zip(column.codes.as_chunks::<LANES>().0) {
                        let factor = f64x8::from_fn(simd, |lane| table[usize::from(codes[lane])]);
                        (load(simd, t) * factor).store_array(out);
                    }
                }
            }
        });
    }
}

/// Among a few codes, comparisons of whole blocks find the factors faster than lookups by lane.
#[inline(always)]
fn multiply_by_comparing<S: Simd, const CODES: usize>(
    simd: S,
    table: &[f64; 256],
    t: &[f64],
    column: CodedColumn,
    out: &mut [f64],
) {
    let factors: [f64; CODES] = std::array::from_fn(|code| table[code]);
    for (b, (out, t)) in blocks_mut(out).iter_mut().zip(blocks(t)).enumerate() {
        let (centred, mut factor) = (column.block(simd, b), splat(simd, factors[0]));
        for code in 1..CODES {
            let reaches = centred.simd_gt(code as f64 - 0.5 - column.centre);
            factor = reaches.select(splat(simd, factors[code]), factor);
        }
        (load(simd, t) * factor).store_array(out);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::at_every_level;
    use crate::testing::{assert_close, normals};

    #[test]
    fn the_table_gives_what_an_exponential_per_row_gives() {
        at_every_level(|| {
            for categories in [2, 3, 4, 5, 6, 8, 9, 64] {
                let codes: Vec<u8> = (0..72).map(|row| (row * 7 % categories) as u8).collect();
                let centred: Vec<f64> = codes.iter().map(|&code| f64::from(code) - 0.7).collect();
                let column =
                    CodedColumn { categories, codes: &codes, centre: 0.7, centred: Some(&centred) };
                let (t, mut out) = (normals(2, 72), [0.0; 72]);
                PowerTable::default().multiply(&t, -0.4, column, &mut out);
                (0..72).for_each(|v| assert_close(out[v] / t[v], (-0.4 * centred[v]).exp(), 1e-14));
            }
        });
    }
}
