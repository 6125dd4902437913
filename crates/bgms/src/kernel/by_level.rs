//! Lookups and sums by level, for a vector x whose entries take only a few values. These `levels`
//! are given in increasing order.

use fearless_simd::prelude::*;

use super::lanes::{LaneBlock, blocks, blocks_mut, load, splat};

/// Calls a function whose const parameter is the number of levels to handle in one pass over the
/// data: all that are `left`, up to six.
macro_rules! with_group {
    ($left:expr, $function:ident $arguments:tt) => {
        match $left {
            1 => $function::<_, 1> $arguments,
            2 => $function::<_, 2> $arguments,
            3 => $function::<_, 3> $arguments,
            4 => $function::<_, 4> $arguments,
            5 => $function::<_, 5> $arguments,
            _ => $function::<_, 6> $arguments,
        }
    };
}

/// out += x · slopes + `values`[k], where x is `levels`[k]. There must be at least two levels.
pub fn add_by_level(out: &mut [f64], x: &[f64], slopes: &[f64], levels: &[f64], values: &[f64]) {
    let (out, x, slopes) = (blocks_mut(out), blocks(x), blocks(slopes));
    vectorised!(simd => {
        let mut k = 0;
        while k + 1 < levels.len() {
            let rest = (&levels[k..], &values[k..]);
            k += with_group!(levels.len() - k - 1, add_group(simd, out, (x, slopes), rest, k == 0));
        }
    });
}

/// Handles the `N` levels after the first, by adding the excess of their values over the first's.
/// The lowest group also adds the first value and x · slopes. Returns `N`.
#[inline(always)]
fn add_group<S: Simd, const N: usize>(
    simd: S,
    out: &mut [LaneBlock],
    (x, slopes): (&[LaneBlock], &[LaneBlock]),
    (levels, values): (&[f64], &[f64]),
    is_lowest: bool,
) -> usize {
    let (share, base) = if is_lowest { (1.0, 0.0) } else { (0.0, values[0]) };
    let (mut limits, mut gains) = ([splat(simd, 0.0); N], [splat(simd, 0.0); N]);
    for k in 0..N {
        (limits[k], gains[k]) = (splat(simd, levels[k + 1]), splat(simd, values[k + 1] - base));
    }
    let (lowest, x, slopes) =
        (splat(simd, values[0] - base), &x[..out.len()], &slopes[..out.len()]);
    for b in 0..out.len() {
        let (x, mut value) = (load(simd, &x[b]), lowest);
        for k in 0..N {
            value = x.simd_ge(limits[k]).select(gains[k], value);
        }
        let sum = load(simd, &out[b]) + value;
        (x * share).mul_add(load(simd, &slopes[b]), sum).store_array(&mut out[b]);
    }
    N
}

/// Adds to `sums`[k] the `weights` of the entries where x is `levels`[k], and writes the
/// elementwise product of the weights and x to `products`.
pub fn sum_by_level(
    weights: &[f64],
    x: &[f64],
    levels: &[f64],
    sums: &mut [f64],
    products: &mut [f64],
) {
    let (weights, x, products) = (blocks(weights), blocks(x), blocks_mut(products));
    vectorised!(simd => {
        let mut k = 0;
        while k < levels.len() {
            let (levels, sums) = (&levels[k..], &mut sums[k..]);
            k += with_group!(levels.len(), sum_group(simd, (weights, x), levels, sums, products));
        }
    });
}

#[inline(always)]
fn sum_group<S: Simd, const N: usize>(
    simd: S,
    (weights, x): (&[LaneBlock], &[LaneBlock]),
    levels: &[f64],
    sums: &mut [f64],
    products: &mut [LaneBlock],
) -> usize {
    let (mut wanted, mut parts) = ([splat(simd, 0.0); N], [splat(simd, 0.0); N]);
    for k in 0..N {
        wanted[k] = splat(simd, levels[k]);
    }
    let (weights, x) = (&weights[..products.len()], &x[..products.len()]);
    for b in 0..products.len() {
        let (weight, x) = (load(simd, &weights[b]), load(simd, &x[b]));
        (weight * x).store_array(&mut products[b]);
        for k in 0..N {
            parts[k] = x.simd_eq(wanted[k]).select(parts[k] + weight, parts[k]);
        }
    }
    for k in 0..N {
        sums[k] += parts[k].reduce_sum();
    }
    N
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::at_every_level;
    use crate::testing::{assert_close, normals};

    #[test]
    fn lookups_and_sums_equal_plain_loops() {
        at_every_level(|| {
            for count in [2, 6, 7, 8, 15] {
                let (levels, values) =
                    (Vec::from_iter((0..count).map(|c| c as f64 - 0.3)), normals(1, count));
                let x: Vec<f64> = (0..64).map(|row| levels[row * 11 % count]).collect();
                let (weights, mut out, mut sums) =
                    (normals(2, 64), vec![1.0; 64], vec![0.0; count]);
                add_by_level(&mut out, &x, &weights, &levels, &values);
                for row in 0..64 {
                    assert_close(
                        out[row],
                        1.0 + x[row] * weights[row] + values[row * 11 % count],
                        1e-14,
                    );
                }
                sum_by_level(&weights, &x, &levels, &mut sums, &mut out);
                (0..64).for_each(|row| sums[row * 11 % count] -= weights[row]);
                sums.iter().for_each(|&left| assert_close(left, 0.0, 1e-14));
                assert_close(out[9], weights[9] * x[9], 0.0);
            }
        });
    }
}
