//! Multiplying rows by exp(step · x), where x takes a few whole values, with no exponential per
//! row.

use fearless_simd::{f64x8, i64x8, prelude::*};

use super::columns::CodedColumn;
use super::lanes::{self, LANE_INDICES, LANES, blocks, blocks_mut, load, splat};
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
    /// Writes the values to `out`.
    pub(super) fn write(&self, out: &mut [f64]) {
        /// Among so few codes, comparisons of whole blocks are faster than lookups by lane.
        const FEW: usize = 5;
        vectorised!(simd => {
            let (out, categories) = (blocks_mut(out), self.column.categories);
            if categories <= FEW {
                let scaled = self.by_block::<_, FEW>(simd, out.len());
                for (b, out) in out.iter_mut().enumerate() {
                    scaled(b).store_array(out);
                }
                return;
            }
            let mut table = [0.0; MAX_CATEGORIES];
            for b in 0..categories.div_ceil(LANES) {
                self.factors(simd, b * LANES).store_array(&mut blocks_mut(&mut table)[b]);
            }
            let codes = self.column.codes.as_chunks::<LANES>().0;
            for ((out, from), codes) in out.iter_mut().zip(blocks(self.from)).zip(codes) {
                let factor = |lane: usize| table[usize::from(codes[lane]) % MAX_CATEGORIES];
                (load(simd, from) * f64x8::from_fn(simd, factor)).store_array(out);
            }
        });
    }

    /// The factors of a block of codes, from the code `first` on.
    #[inline(always)]
    fn factors<S: Simd>(&self, simd: S, first: usize) -> f64x8<S> {
        let codes = load(simd, &LANE_INDICES) + first as f64;
        lanes::exp((codes - self.column.centre) * self.step)
    }

    /// A function from b < `count` to block b of the scaled values. There must be at most `CODES`
    /// codes.
    #[inline(always)]
    pub(super) fn by_block<S: Simd, const CODES: usize>(
        &self,
        simd: S,
        count: usize,
    ) -> impl Fn(usize) -> f64x8<S> {
        let (from, codes) =
            (&blocks(self.from)[..count], &self.column.codes.as_chunks::<LANES>().0[..count]);
        let factors = self.factors(simd, 0);
        #[inline(always)]
        move |b| {
            let codes = i64x8::from_fn(
                simd,
                #[inline(always)]
                |lane| i64::from(codes[b][lane]),
            );
            let mut factor = splat(simd, factors[0]);
            for code in 1..CODES {
                factor = codes.simd_eq(code as i64).select(splat(simd, factors[code]), factor);
            }
            load(simd, &from[b]) * factor
        }
    }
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
                    assert_eq!(sum, series.log_sum(None, &mut t));
                    for v in 0..72 {
                        assert_close(t[v] / from[v] / (-0.4 * centred[v]).exp(), 1.0, 1e-14);
                    }
                }
            }
        });
    }
}
