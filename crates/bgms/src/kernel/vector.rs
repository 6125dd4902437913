//! Operations on plain slices of any length.

use fearless_simd::prelude::*;

use super::lanes::{self, LANES, blocks, blocks_mut, load, splat};

/// Σ aᵢ bᵢ.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    vectorised!(simd => dot_with(simd, a, b))
}

#[inline(always)]
pub(super) fn dot_with<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let (a_blocks, a_rest) = a.as_chunks::<LANES>();
    let (b_blocks, b_rest) = b[..a.len()].as_chunks::<LANES>();
    // Four running sums hide the latency of the multiply-add.
    let (mut sums, mut odd) = ([splat(simd, 0.0); 4], splat(simd, 0.0));
    let (a_groups, a_odd) = a_blocks.as_chunks::<4>();
    let (b_groups, b_odd) = b_blocks.as_chunks::<4>();
    for (a, b) in a_groups.iter().zip(b_groups) {
        for k in 0..4 {
            sums[k] = load(simd, &a[k]).mul_add(load(simd, &b[k]), sums[k]);
        }
    }
    for (a, b) in a_odd.iter().zip(b_odd) {
        odd = load(simd, a).mul_add(load(simd, b), odd);
    }
    let mut sum = ((sums[0] + sums[1]) + (sums[2] + sums[3]) + odd).reduce_sum();
    for (a, b) in a_rest.iter().zip(b_rest) {
        sum += a * b;
    }
    sum
}

/// out += scale · x.
pub fn add_scaled(out: &mut [f64], scale: f64, x: &[f64]) {
    vectorised!(simd => add_scaled_with(simd, out, scale, x));
}

#[inline(always)]
pub(super) fn add_scaled_with<S: Simd>(simd: S, out: &mut [f64], scale: f64, x: &[f64]) {
    let (x_blocks, x_rest) = x[..out.len()].as_chunks::<LANES>();
    let (out_blocks, out_rest) = out.as_chunks_mut::<LANES>();
    for (out, x) in out_blocks.iter_mut().zip(x_blocks) {
        load(simd, x).mul_add(scale, load(simd, out)).store_array(out);
    }
    for (out, x) in out_rest.iter_mut().zip(x_rest) {
        *out += scale * x;
    }
}

/// Each pair is a padded vector and a scale. Scales the `first` vector in place, and overwrites the
/// `second` with the scaled `source`.
pub fn scale_pair(first: (&mut [f64], f64), second: (&mut [f64], f64), source: &[f64]) {
    vectorised!(simd => {
        let ((first, first_scale), (second, second_scale)) = (first, second);
        let pairs = blocks_mut(first).iter_mut().zip(blocks_mut(second));
        for ((first, second), source) in pairs.zip(blocks(source)) {
            (load(simd, first) * first_scale).store_array(first);
            (load(simd, source) * second_scale).store_array(second);
        }
    });
}

/// Replaces each x by eˣ, with x clamped to ±708.
pub fn exp_in_place(values: &mut [f64]) {
    vectorised!(simd => {
        let (blocks, rest) = values.as_chunks_mut::<LANES>();
        for block in blocks {
            lanes::exp(load(simd, block)).store_array(block);
        }
        if !rest.is_empty() {
            let mut block = [0.0; LANES];
            block[..rest.len()].copy_from_slice(rest);
            rest.copy_from_slice(&lanes::exp(load(simd, &block)).as_slice()[..rest.len()]);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::at_every_level;
    use crate::testing::{assert_close, normals};

    #[test]
    fn slice_kernels_match_plain_loops_at_every_length() {
        at_every_level(|| {
            for len in 0..50 {
                let (a, b) = (normals(1, len), normals(2, len));
                assert_close(dot(&a, &b), a.iter().zip(&b).map(|(a, b)| a * b).sum(), 1e-13);
                let (mut sum, mut power) = (a.clone(), a.clone());
                add_scaled(&mut sum, 0.3, &b);
                exp_in_place(&mut power);
                for i in 0..len {
                    assert_close(sum[i], a[i] + 0.3 * b[i], 1e-15);
                    assert_close(power[i], a[i].exp(), 1e-15);
                }
            }
        });
    }
}
