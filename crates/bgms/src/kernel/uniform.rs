//! Uniform numbers in bulk, for a Gibbs sweep whose time would otherwise go mostly on those.

use super::with_best_instructions;

/// Fills `out` with uniform numbers in (0, 1), given a random `key`.
///
/// They are the terms of the SplitMix64 sequence (Steele, Lea and Flood 2014) that starts there. No term
/// waits for the last, so many are computed at once.
pub fn fill_uniform(key: u64, out: &mut [f64]) {
    with_best_instructions(
        #[inline(always)]
        || {
            let mut state = key;
            for out in out {
                state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
                let z = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
                let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
                // The top bits become the mantissa of a number between 1 and 2, whose last bit is set.
                *out = f64::from_bits(1f64.to_bits() | ((z ^ (z >> 31)) >> 12) | 1) - 1.0;
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::stream;
    use crate::testing::assert_mean;

    #[test]
    fn neighbours_are_uniform_and_uncorrelated() {
        let (mut rng, mut numbers) = (stream(1, 0), vec![0.0; 1 << 18]);
        numbers.chunks_mut(64).for_each(|part| fill_uniform(rng.random(), part));
        assert!(numbers.iter().all(|&u| 0.0 < u && u < 1.0));
        for limit in [0.001, 0.3, 0.99] {
            assert_mean(numbers.iter().map(|&u| f64::from(u < limit)), limit);
        }
        assert_mean(numbers.windows(2).map(|pair| (pair[0] - 0.5) * (pair[1] - 0.5)), 0.0);
    }
}
