//! How sure the sign of a standardised weight is, and how large the weight could be.

use serde::Serialize;

use super::{Inclusion, NormalLikelihood, Series, Summariser};
use crate::math::{logistic, logit};

/// The posterior probability that a weight's size is beyond its [`bound`](Size::bound).
const TAIL: f64 = 0.05;

/// So many draws with an edge say enough of its size.
const ENOUGH_DRAWS: usize = 100;

/// What the verdicts "present", "absent" and "negligible" need beside the Bayes factor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Size {
    /// The log posterior odds of the likelier sign over the other; infinite if no draw has that. An
    /// edge that has no sign has its log Bayes factor here, at prior odds that the other pairs leave even.
    /// For a change with a moderator, it is at most the log Bayes factor that is left beyond what the
    /// spreads of ordinal variables explain.
    pub sign_log_odds: f64,
    /// Where they would be if they were two Monte Carlo standard errors lower, and higher.
    pub sign_range: [f64; 2],
    /// That error.
    pub se_sign: f64,
    /// |r| is at most this with probability 0.95, zeros included, if the pair's prior odds given the
    /// other pairs are raised to even wherever they are lower.
    pub bound: f64,
    /// Where that bound would be if its probability were two standard errors lower, and higher.
    pub bound_range: [f64; 2],
    /// The standard error of that probability, as log odds.
    pub se_bound: f64,
}

/// How likely a pair is to be present at prior odds that are at least even.
pub(crate) struct Presence {
    log_odds: f64,
    /// Their Monte Carlo error.
    error: f64,
    /// What the sampled odds were multiplied by.
    raise: f64,
    likelihood: Option<NormalLikelihood>,
}

impl Presence {
    /// The posterior odds of `inclusion` times `raise`. The `likelihood` serves if draws are few.
    pub fn new(inclusion: &Inclusion, raise: f64, likelihood: Option<NormalLikelihood>) -> Self {
        let log_odds = logit(inclusion.probability) + raise.ln();
        Self { log_odds, error: inclusion.se_rb.max(0.0), raise, likelihood }
    }

    /// Sizes that stand in for the draws that the sampled odds cost a pair, which is in `drawn`
    /// draws. Odds are only raised to even, where they are the Bayes factor. Without a likelihood, the
    /// pair gets the benefit of the doubt: one more draw, beyond any size.
    fn missed_sizes(&self, drawn: usize) -> Vec<f64> {
        let share = 1.0 - self.raise.recip();
        match (ENOUGH_DRAWS.saturating_sub(drawn) as f64 * share) as usize {
            0 if drawn > 0 => Vec::new(),
            count => match self.likelihood {
                Some(likelihood) => likelihood.sizes(self.log_odds.exp(), count.max(1)).collect(),
                None => vec![f64::INFINITY],
            },
        }
    }
}

impl Size {
    /// The sign is that of `signed`. `sizes` has the size in each of the same draws.
    pub(crate) fn new(
        summariser: &Summariser,
        (signed, sizes): (&Series, &[f64]),
        presence: &Presence,
    ) -> Self {
        let (total, listed) = (summariser.total() as f64, sizes.len() as f64);
        // The share of `values` that are above some level, and the error of their number.
        let share_above = |values: &[f64], level: f64| {
            let share = values.iter().filter(|&&value| value > level).count() as f64 / listed;
            // The draws of a weight that is this seldom present are too far apart to be correlated.
            let variance = if listed < 0.25 * TAIL * total {
                listed * share * (1.0 - share)
            } else {
                let excess = |k: usize| f64::from(values[k] > level) - share;
                total * total * summariser.squared_error(&signed.draws, excess)
            };
            (share, variance.max(0.0).sqrt())
        };
        let (positive, error) = share_above(&signed.values, 0.0);
        let (sign_log_odds, se_sign) = match logit(positive).abs() {
            _ if sizes.is_empty() => (0.0, f64::INFINITY),
            f64::INFINITY => (f64::INFINITY, 1.0),
            log_odds => (log_odds, error / (listed * positive * (1.0 - positive))),
        };
        // What no draw shows can still have a probability of three over their number.
        let least = if sign_log_odds.is_finite() {
            sign_log_odds - 2.0 * se_sign
        } else {
            (listed / 3.0).ln()
        };
        let sign = Self {
            sign_log_odds,
            sign_range: [least, sign_log_odds + 2.0 * se_sign],
            se_sign,
            bound: 0.0,
            bound_range: [0.0; 2],
            se_bound: 0.0,
        };
        // A weight that is this unlikely to be present has a bound of zero, beyond any doubt.
        let probability = logistic(presence.log_odds);
        if probability < 0.25 * TAIL {
            return sign;
        }

        // Sizes are not negative, so their bits are in their order.
        let missed = presence.missed_sizes(sizes.len());
        let mut ordered: Vec<u64> = sizes.iter().chain(&missed).map(|x| x.to_bits()).collect();
        let count = ordered.len();
        let mut exceeded_by = |tail: f64| match (tail / probability * count as f64) as usize {
            above if above >= count => 0.0,
            above => f64::from_bits(*ordered.select_nth_unstable(count - 1 - above).1),
        };
        let bound = exceeded_by(TAIL);
        // The tail is the probability of presence times a share of the sizes, and both have errors.
        let by_sizes = probability * share_above(sizes, bound).1 / count as f64;
        let se_tail = by_sizes.hypot(TAIL * (1.0 - probability) * presence.error);
        let bound_range = [2.0, -2.0].map(|errors| exceeded_by(TAIL + errors * se_tail));
        Self { bound, bound_range, se_bound: se_tail / (TAIL * (1.0 - TAIL)), ..sign }
    }

    /// This size for an edge that has no sign. What the other pairs lend to its Bayes factor is taken
    /// out by multiplying its posterior odds by a `factor`, and the rest must do what a sign does.
    pub(crate) fn without_sign(self, inclusion: &Inclusion, factor: f64) -> Self {
        let log_odds = inclusion.log_bf + logit(inclusion.prior_probability) + factor.ln();
        let error = inclusion.se_rb.max(0.0);
        let sign_range = [-2.0, 2.0].map(|errors| log_odds + errors * error);
        Self { sign_log_odds: log_odds, sign_range, se_sign: error, ..self }
    }

    /// This size, if its sign is to count for no more than a `share` of the log Bayes factor.
    pub(crate) fn held_to(self, share: f64, inclusion: &Inclusion) -> Self {
        let (most, error) =
            (share * inclusion.log_bf.min(f64::MAX), share * inclusion.se_rb.max(0.0));
        let [low, high] = self.sign_range;
        Self {
            sign_log_odds: self.sign_log_odds.min(most),
            sign_range: [low.min(most - 2.0 * error), high.min(most + 2.0 * error)],
            se_sign: if most < self.sign_log_odds { error } else { self.se_sign },
            ..self
        }
    }

    /// That of one weight.
    pub(crate) fn of(summariser: &Summariser, weight: &Series, presence: &Presence) -> Self {
        let sizes: Vec<f64> = weight.values.iter().map(|value| value.abs()).collect();
        Self::new(summariser, (weight, &sizes), presence)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::{normal_cdf, normal_quantile};
    use crate::testing::{assert_close, normals};

    fn presence(probability: f64, raise: f64) -> Presence {
        Presence { log_odds: logit(probability) + raise.ln(), error: 0.0, raise, likelihood: None }
    }

    #[test]
    fn a_spike_and_a_normal_slab_give_their_odds_and_bound_within_the_stated_errors() {
        // Present in every other draw, and then N(1, 1).
        let values = normals(1, 20_000).into_iter().map(|z| z + 1.0).collect();
        let weight = Series { draws: (0..20_000).map(|k| 2 * k).collect(), values };
        let size = Size::of(&Summariser::new(4, 10_000), &weight, &presence(0.5, 1.0));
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
    fn a_weight_that_is_seldom_present_has_a_bound_of_zero_unless_its_prior_odds_kept_it_out() {
        let weight = Series { draws: (0..40).map(|k| 25 * k).collect(), values: vec![0.7; 40] };
        let size = |raise| Size::of(&Summariser::new(1, 1000), &weight, &presence(0.04, raise));
        assert_eq!((size(1.0).bound, size(1.0).sign_log_odds), (0.0, f64::INFINITY));
        assert_close(size(1.0).sign_range[0], (40.0f64 / 3.0).ln(), 1e-12);
        assert_eq!(size(10.0).bound, 0.7);
    }
}
