//! Multiplying rows by exp(step · x), where x takes a few whole values, with no exponential per
//! row.

use fearless_simd::{f64x8, i64x8, prelude::*, u8x64, u64x8};

use super::columns::CodedColumn;
use super::lanes::{self, LANES, blocks, blocks_mut, fills_one_register, load, splat};
use super::softmax::MAX_CATEGORIES;

/// The values `from` · exp(`step` · centred code), row by row. In the padding it may use any code.
#[derive(Clone, Copy, Debug)]
pub struct Scaling<'a> {
    /// The value of each row before scaling.
    pub from: &'a [f64],
    /// The coefficient of the centred code.
    pub step: f64,
    /// The codes.
    pub column: &'a CodedColumn,
}

impl Scaling<'_> {
    /// Whether a [sum](super::PowerSeries::log_sum) writes the values as it goes. That costs nothing while they stay
    /// in the CPU's first cache. More rows are better [written](Self::write) once they are known to be wanted.
    #[inline(always)]
    pub fn is_written_by_sums(&self) -> bool {
        self.from.len() <= 1024
    }

    /// Writes the values to `out`.
    pub fn write(&self, out: &mut [f64]) {
        match self.column.categories {
            ..=2 => self.write_with::<1>(out),
            3..=8 => self.write_with::<3>(out),
            _ => self.write_with::<{ MAX_CATEGORIES.ilog2() as usize }>(out),
        }
    }

    fn write_with<const BITS: usize>(&self, out: &mut [f64]) {
        vectorised!(simd => {
            let out = blocks_mut(out);
            let scaled = self.by_block::<_, BITS>(simd, out.len());
            for (b, out) in out.iter_mut().enumerate() {
                scaled(b).store_array(out);
            }
        });
    }

    /// A function from b < `count` to block b of the scaled values. The codes must have at most
    /// `BITS` bits, each of which multiplies by its own factor.
    #[inline(always)]
    pub(super) fn by_block<S: Simd, const BITS: usize>(
        &self,
        simd: S,
        count: usize,
    ) -> impl Fn(usize) -> f64x8<S> {
        let (from, codes) =
            (&blocks(self.from)[..count], &self.column.codes.as_chunks::<LANES>().0[..count]);
        // The factors of the codes 0 and 1, and then those of the higher bits.
        let centre = self.column.centre;
        let powers = [-centre, 1.0 - centre, 2.0, 4.0, 8.0, 16.0, 32.0, 0.0];
        let factors = lanes::exp(load(simd, &powers) * self.step);
        // One instruction of AVX-512 looks up all lanes in a table of eight.
        let is_tabled = fills_one_register::<S>() && (2..=3).contains(&BITS);
        let table = factors_of::<S, BITS>(i64x8::from_fn(simd, |code| code as i64), factors);
        #[inline(always)]
        move |b| {
            let factor = if is_tabled {
                look_up(table, codes[b])
            } else {
                let codes = i64x8::from_fn(
                    simd,
                    #[inline(always)]
                    |lane| i64::from(codes[b][lane]),
                );
                factors_of::<S, BITS>(codes, factors)
            };
            load(simd, &from[b]) * factor
        }
    }
}

/// The factor of each of the `codes`, from those of the codes 0 and 1 and of the higher bits.
#[inline(always)]
fn factors_of<S: Simd, const BITS: usize>(codes: i64x8<S>, by_bit: f64x8<S>) -> f64x8<S> {
    let [even, odd] = [splat(codes.simd, by_bit[0]), splat(codes.simd, by_bit[1])];
    let mut factor = (codes & 1).simd_eq(0).select(even, odd);
    for bit in 1..BITS {
        factor = (codes & (1 << bit)).simd_eq(0).select(factor, factor * by_bit[1 + bit]);
    }
    factor
}

/// The entry of `table` at each of the `codes`, which must be below 8. Entry c is the bytes from 8c on.
#[inline(always)]
fn look_up<S: Simd>(table: f64x8<S>, codes: [u8; LANES]) -> f64x8<S> {
    let simd = table.simd;
    let starts = u64x8::splat(simd, u64::from_le_bytes(codes) << 3).to_bytes();
    let by_lane = starts.swizzle_dyn(u8x64::from_fn(simd, |byte| (byte / 8) as u8));
    table.swizzle_dyn(by_lane + u8x64::from_fn(simd, |byte| (byte % 8) as u8))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::{PowerSeries, RowWeights, at_every_level};
    use crate::testing::{assert_close, normals};

    #[test]
    fn scaling_gives_what_an_exponential_per_row_gives_within_any_series() {
        at_every_level(|| {
            let (from, weights) = (normals(2, 72), RowWeights::new(&[1.0; 72]));
            let from: Vec<f64> = from.into_iter().map(f64::exp).collect();
            for categories in [2, 3, 4, 5, 6, 7, 8, 9, 64] {
                let codes: Vec<u8> = (0..72).map(|row| (row * 11 % categories) as u8).collect();
                let centred: Vec<f64> = codes.iter().map(|&code| f64::from(code) - 0.7).collect();
                let column = &CodedColumn { categories, codes, centre: 0.7 };
                for terms in [2, 5, 7, 9] {
                    let series = PowerSeries {
                        log_coefficients: &normals(3, terms),
                        reach: 300.0,
                        weights: &weights,
                        weight_at_one: 0.0,
                    };
                    let (scaling, mut t) = (Scaling { from: &from, step: -0.4, column }, [0.0; 72]);
                    let sum = series.log_sum(Some(scaling), &mut t);
                    let mut written = [0.0; 72];
                    scaling.write(&mut written);
                    assert_eq!(t, written);
                    assert_eq!(sum, series.log_sum(None, &mut t));
                    for v in 0..72 {
                        assert_close(t[v] / from[v] / (-0.4 * centred[v]).exp(), 1.0, 1e-14);
                    }
                }
            }
        });
    }
}
