//! How sure the sign of a standardised weight is, and how large the weight could be.

use serde::Serialize;

use super::{Series, Summariser};

/// The posterior probability that a weight's size is beyond its [`bound`](Size::bound).
const TAIL: f64 = 0.05;

/// What the verdicts "present" and "negligible" need beside the Bayes factor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Size {
    /// The log posterior odds of the likelier sign over the other; infinite if no draw has that.
    pub sign_log_odds: f64,
    /// Where they would be if they were two Monte Carlo standard errors lower, and higher.
    pub sign_range: [f64; 2],
    /// That error.
    pub se_sign: f64,
    /// |r| is at most this with probability 0.95, zeros included.
    pub bound: f64,
    /// Where that bound would be if its probability were two standard errors lower, and higher.
    pub bound_range: [f64; 2],
    /// The standard error of that probability, as log odds.
    pub se_bound: f64,
}

impl Size {
    /// The sign is that of `signed`. `sizes` has the size in each of the same draws.
    pub(crate) fn new(summariser: &Summariser, signed: &Series, sizes: &[f64]) -> Self {
        let (total, listed) = (summariser.total() as f64, sizes.len() as f64);
        let positive = signed.values.iter().filter(|&&value| value > 0.0).count() as f64;
        let share = positive / listed;
        // A weight that is this seldom present has a bound of zero, beyond any doubt, and the
        // draws that have it are too far apart to be correlated.
        let is_rare = listed < 0.25 * TAIL * total;
        // The error of the mean of a flag less its `share`, over the draws that are listed.
        let error = |values: &[f64], above: f64, share: f64| {
            let value = |k: usize| f64::from(values[k] > above) - share;
            summariser.squared_error(&signed.draws, value).max(0.0).sqrt()
        };
        let (sign_log_odds, se_sign) = match (share / (1.0 - share)).ln().abs() {
            _ if sizes.is_empty() => (0.0, f64::INFINITY),
            f64::INFINITY => (f64::INFINITY, 1.0),
            log_odds if is_rare => (log_odds, (listed * share * (1.0 - share)).sqrt().recip()),
            log_odds => {
                let se_share = error(&signed.values, 0.0, share) * total / listed;
                (log_odds, se_share / (share * (1.0 - share)))
            }
        };
        // What no draw shows can still have a probability of three over their number.
        let least = if sign_log_odds.is_finite() {
            sign_log_odds - 2.0 * se_sign
        } else {
            (listed / 3.0).ln()
        };
        let sign_range = [least, sign_log_odds + 2.0 * se_sign];
        let sign = Self {
            sign_log_odds,
            sign_range,
            se_sign,
            bound: 0.0,
            bound_range: [0.0; 2],
            se_bound: 0.0,
        };
        if is_rare {
            return sign;
        }

        // Sizes are not negative, so their bits are in their order.
        let mut ordered: Vec<u64> = sizes.iter().map(|size| size.to_bits()).collect();
        let mut exceeded_by = |probability: f64| match (probability * total) as usize {
            above if above >= ordered.len() => 0.0,
            above => f64::from_bits(*ordered.select_nth_unstable(sizes.len() - 1 - above).1),
        };
        let bound = exceeded_by(TAIL);
        let se_tail = error(sizes, bound, 0.0);
        let bound_range = [2.0, -2.0].map(|errors| exceeded_by(TAIL + errors * se_tail));
        Self { bound, bound_range, se_bound: se_tail / (TAIL * (1.0 - TAIL)), ..sign }
    }

    /// That of one weight.
    pub(crate) fn of(summariser: &Summariser, weight: &Series) -> Self {
        let sizes: Vec<f64> = weight.values.iter().map(|value| value.abs()).collect();
        Self::new(summariser, weight, &sizes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::{logit, normal_cdf, normal_quantile};
    use crate::testing::{assert_close, normals};

    #[test]
    fn a_spike_and_a_normal_slab_give_their_odds_and_bound_within_the_stated_errors() {
        // Present in every other draw, and then N(1, 1).
        let values = normals(1, 20_000).into_iter().map(|z| z + 1.0).collect();
        let weight = Series { draws: (0..20_000).map(|k| 2 * k).collect(), values };
        let size = Size::of(&Summariser::new(4, 10_000), &weight);
        let share = normal_cdf(1.0);
        let se_sign = (20_000.0 * share * (1.0 - share)).sqrt().recip();
        assert_close(size.se_sign / se_sign, 1.0, 0.2);
        assert!((size.sign_log_odds - logit(share)).abs() < 4.0 * se_sign);
        // The lower tail holds another 0.0005 of the slab.
        let (bound, [low, high]) = (1.0 + normal_quantile(0.9005), size.bound_range);
        assert!(low < size.bound && size.bound < high && (size.bound - bound).abs() < high - low);
        assert_close(size.se_bound * 0.0475 / (0.09f64 * 20_000.0).sqrt() * 40_000.0, 1.0, 0.2);
    }

    #[test]
    fn a_weight_that_is_seldom_present_has_a_bound_of_zero() {
        let weight = Series { draws: (0..40).map(|k| 25 * k).collect(), values: vec![0.7; 40] };
        let size = Size::of(&Summariser::new(1, 1000), &weight);
        assert_eq!((size.bound, size.sign_log_odds), (0.0, f64::INFINITY));
        assert_close(size.sign_range[0], (40.0f64 / 3.0).ln(), 1e-12);
    }
}
