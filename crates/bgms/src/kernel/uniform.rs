//! Uniform numbers in bulk, for a Gibbs sweep whose time would otherwise go mostly on those.

use super::with_best_instructions;

/// Fills `out` with uniform numbers in (0, 1), given a random `key`. Each has 32 random bits.
///
/// They are the halves of the terms of the SplitMix64 sequence (Steele, Lea and Flood 2014) that starts there.
/// No term waits for the last, so many are computed at once.
pub fn fill_uniform(key: u64, out: &mut [f64]) {
    with_best_instructions(
        #[inline(always)]
        || {
            let (lows, highs) = out.split_at_mut(out.len() / 2);
            let mut state = key;
            for (low, high) in lows.iter_mut().zip(&mut *highs) {
                let term = next_term(&mut state);
                (*low, *high) = (from_top_half(term << 32), from_top_half(term));
            }
            highs[lows.len()..].fill_with(|| from_top_half(next_term(&mut state)));
        },
    );
}

#[inline(always)]
fn next_term(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (*state ^ (*state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// The top 32 `bits`, followed by a 1, become the mantissa of a number between 1 and 2.
#[inline(always)]
fn from_top_half(bits: u64) -> f64 {
    f64::from_bits(1f64.to_bits() | bits >> 32 << 20 | 1 << 19) - 1.0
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
        numbers.chunks_mut(65).for_each(|part| fill_uniform(rng.random(), part));
        assert!(numbers.iter().all(|&u| 0.0 < u && u < 1.0));
        for limit in [0.001, 0.3, 0.99] {
            assert_mean(numbers.iter().map(|&u| f64::from(u < limit)), limit);
        }
        // The two halves of a term are 32 apart.
        for lag in [1, 32] {
            assert_mean(numbers.windows(lag + 1).map(|u| (u[0] - 0.5) * (u[lag] - 0.5)), 0.0);
        }
    }
}
