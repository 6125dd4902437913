//! The evidence for and against one edge.

use serde::Serialize;

use super::Size;
use crate::math::{logistic, logit, sample_variance};
use crate::mcmc::audits::{AuditedOdds, levelling_factors};
use crate::mcmc::convergence::{effective_size, r_hat};
use crate::mcmc::evidence::Evidence;

/// The posterior of one indicator. κ is its Rao-Blackwellised draw.
///
/// With many rows, most κ are guesses that exact ones correct. `sd`, `ess` and `rhat` are then those of the
/// guesses, and all else is corrected.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Inclusion {
    /// The posterior inclusion probability: the mean of κ.
    pub probability: f64,
    /// The share of draws in which the edge is present.
    pub raw_probability: f64,
    /// The prior inclusion probability.
    pub prior_probability: f64,
    /// The standard deviation of κ.
    pub sd: f64,
    /// The Monte Carlo standard error of `probability`.
    pub mcse: f64,
    /// The effective sample size of κ.
    pub ess: f64,
    /// The split R-hat of κ.
    pub rhat: f64,
    /// The log of the Bayes factor for presence; finite unless the indicator is `held`, and then NaN.
    pub log_bf: f64,
    /// The Monte Carlo standard error of `log_bf`, from κ.
    pub se_rb: f64,
    /// That error from the counts of flips, as if the indicator were a two-state Markov chain.
    pub se_two_state: f64,
    /// How often the edge came in, from one draw to the next.
    pub n01: usize,
    /// How often it went out.
    pub n10: usize,
    /// The sign and the size of its standardised weight, if it governs one.
    pub size: Option<Size>,
    /// The value at which the indicator was held, if it was forced or forbidden.
    pub held: Option<bool>,
}

impl Inclusion {
    /// Pools the chains' sums. `present` numbers the draws, through all chains, that have the edge.
    pub(super) fn new(
        chains: &[&Evidence],
        indicator: usize,
        present: &[u32],
        length: usize,
        prior_log_odds: f64,
    ) -> Self {
        let total = (chains.len() * length) as f64;
        let [inside, outside] = Evidence::pooled_log_sums(chains, indicator);
        let mut log_odds = inside - outside;

        // Work with the smaller of κ and 1 − κ, whose variation rounding has not erased.
        let (side, mean) = (usize::from(log_odds > 0.0), logistic(-log_odds.abs()));
        let factors = levelling_factors(chains, indicator, side);
        let levelled = || chains.iter().zip(&factors);
        let squares =
            levelled().map(|(chain, factor)| factor * factor * chain.squares(indicator)[side]);
        let square = squares.sum::<f64>() / total;
        let variance = (square - mean * mean).max(0.0);
        let (batches, batch_length) = chains[0].batches();
        let batch_means: Vec<f64> = levelled()
            .flat_map(|(chain, factor)| {
                (0..batches).map(move |batch| factor * chain.batch(batch, indicator)[side])
            })
            .collect();
        let batched_share = (batches * batch_length) as f64 / length as f64;
        let mcse = (sample_variance(&batch_means) / effective_size(&batch_means, chains.len())
            * batched_share)
            .sqrt();

        let half = batches / 2;
        let halves = batch_means
            .chunks(batches)
            .flat_map(|chain| [&chain[..half], &chain[batches - half..]]);
        let half_means: Vec<f64> =
            halves.map(|part| part.iter().sum::<f64>() / half as f64).collect();
        let between = sample_variance(&half_means) * (1.0 - 1.0 / half_means.len() as f64);
        let rhat = r_hat(&half_means, variance - between, half * batch_length);
        // Batch means are stored in single precision, so smaller differences are rounding.
        let constant = variance <= 1e-10 * mean * mean || mean < 1e-30;
        let (sd, mut mcse, ess, rhat) = match constant {
            true => (0.0, 0.0, f64::NAN, 1.0),
            false => (variance.sqrt(), mcse, variance / (mcse * mcse), rhat),
        };

        let mut se_rb = if mean < 1e-30 { f64::NAN } else { mcse / (mean * (1.0 - mean)) };
        if let Some(audited) =
            AuditedOdds::of(chains, indicator).filter(|_| prior_log_odds.is_finite())
        {
            (log_odds, se_rb) = (audited.log_odds, audited.error.hypot(audited.slope * se_rb));
            // `max` passes over the NaN of an edge that is too decided to have an error of its own.
            mcse = se_rb.max(audited.error) * logistic(log_odds) * logistic(-log_odds);
        }

        let flips = Transitions::count(present, chains.len(), length);
        let held = prior_log_odds.is_infinite().then_some(prior_log_odds > 0.0);
        Self {
            probability: logistic(log_odds),
            raw_probability: present.len() as f64 / total,
            prior_probability: logistic(prior_log_odds),
            sd,
            mcse,
            ess,
            rhat,
            log_bf: if held.is_some() { f64::NAN } else { log_odds - prior_log_odds },
            se_rb,
            se_two_state: flips.log_odds_error(total),
            n01: flips.counts[0],
            n10: flips.counts[1],
            size: None,
            held,
        }
    }

    /// Allows for a weight whose design effect is `ratio` times that of the fit, and whose draws,
    /// once inflated for it, lie `z` standard deviations from zero where it is present.
    ///
    /// Dividing a normal log likelihood by ρ changes the log Bayes factor by ½ ln ρ − ½ z²(ρ − 1) under
    /// a wide slab, and divides it by about ρ under a narrow one. The weaker claim is kept.
    pub(super) fn temper(&mut self, ratio: f64, z: f64) {
        let (found, wide) = (self.log_bf, 0.5 * ratio.ln());
        if found > 0.0 {
            self.log_bf = (found / ratio).min(found + wide - 0.5 * z * z * (ratio - 1.0)).max(0.0);
        } else if found < 0.0 {
            self.log_bf = (found + wide).min(0.0);
        }
        if self.held.is_none() {
            self.probability = logistic(self.log_bf + logit(self.prior_probability));
        }
    }

    /// Whether the edge never flipped, so that the size of its log Bayes factor, though not the
    /// sign, rests on a few extreme draws.
    pub fn is_rough(&self) -> bool {
        self.held.is_none() && self.n01 + self.n10 == 0
    }
}

/// Steps within chains that start from an absent and from a present edge, and how many flipped.
struct Transitions {
    steps: [usize; 2],
    counts: [usize; 2],
}

impl Transitions {
    fn count(present: &[u32], chains: usize, length: usize) -> Self {
        let listed = |draw: usize| present.binary_search(&(draw as u32)).is_ok();
        let at_start = (0..chains).filter(|chain| listed(chain * length)).count();
        let at_end = (1..=chains).filter(|chain| listed(chain * length - 1)).count();
        let across = (1..chains)
            .filter(|chain| listed(chain * length - 1) && listed(chain * length))
            .count();
        let stays = present.windows(2).filter(|pair| pair[0] + 1 == pair[1]).count() - across;
        let from_present = present.len() - at_end;
        Self {
            steps: [chains * (length - 1) - from_present, from_present],
            counts: [present.len() - at_start - stays, from_present - stays],
        }
    }

    fn log_odds_error(&self, total: f64) -> f64 {
        let [up, down] =
            [0, 1].map(|from| (self.counts[from] as f64 + 0.5) / (self.steps[from] as f64 + 1.0));
        let (share, size) = (up / (up + down), total * (up + down) / (2.0 - up - down));
        (size * share * (1.0 - share)).sqrt().recip()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Verdict;
    use crate::testing::{assert_close, normals};

    fn evidence(log_odds: impl IntoIterator<Item = f64>) -> Evidence {
        let mut evidence = Evidence::new(1);
        log_odds.into_iter().for_each(|x| evidence.record(&[x]));
        evidence
    }

    #[test]
    fn flips_are_counted_within_chains_only() {
        // The chains are 0 1 1 0 1 and 1 1 0 0 0.
        let flips = Transitions::count(&[1, 2, 4, 5, 6], 2, 5);
        assert_eq!((flips.steps, flips.counts), ([4, 4], [2, 2]));
    }

    #[test]
    fn independent_draws_have_the_textbook_error() {
        let chains: Vec<Evidence> = (0..16).map(|seed| evidence(normals(seed, 2000))).collect();
        let inclusion = Inclusion::new(&chains.iter().collect::<Vec<_>>(), 0, &[], 2000, 0.0);
        // About a thousand batch means give the effective size to 10%.
        assert_close(inclusion.ess / 32_000.0, 1.0, 0.3);
        assert_close(inclusion.probability, 0.5, 4.0 * inclusion.mcse);
        assert_close(inclusion.rhat, 1.0, 0.002);
    }

    #[test]
    fn chains_whose_guesses_have_different_biases_converge_unless_their_exact_odds_differ() {
        let chain = |seed: u64, centre: f64, bias: f64| {
            let mut evidence = Evidence::new(1);
            for (draw, noise) in normals(seed, 2000).into_iter().enumerate() {
                let exact = centre + 0.3 * noise;
                if evidence.audits.is_due(draw) {
                    evidence.audits.record(&[exact + bias], &[exact]);
                }
                evidence.record(&[exact + bias]);
            }
            evidence
        };
        let r_hat =
            |chains: [Evidence; 2]| Inclusion::new(&chains.each_ref(), 0, &[], 2000, 0.0).rhat;
        assert_close(r_hat([chain(1, -1.0, -0.3), chain(2, -1.0, 0.3)]), 1.0, 0.002);
        assert!(r_hat([chain(1, -0.7, -0.3), chain(2, -1.3, 0.3)]) > 1.2);
    }

    #[test]
    fn a_decisive_edge_has_a_finite_bayes_factor_and_stuck_chains_an_infinite_r_hat() {
        let (always, never) = (evidence([3000.0; 100]), evidence([-40.0; 100]));
        let present: Vec<u32> = (0..200).collect();
        let decisive = Inclusion::new(&[&always, &always], 0, &present, 100, 1.0);
        assert_close(decisive.log_bf, 2999.0, 1e-12);
        assert!(decisive.is_rough() && !decisive.is_fragile(10.0) && decisive.rhat == 1.0);
        assert_eq!(decisive.verdict(10.0), Verdict::Present);
        assert!(Inclusion::new(&[&always, &never], 0, &present[..100], 100, 0.0).rhat > 100.0);
    }
}
