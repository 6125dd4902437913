//! The correction of evidence that a [surrogate](super::surrogate) guessed.
//!
//! Exact inclusion odds take a reading of two columns for each edge, which costs far more than a
//! surrogate transition. So a chain that has a surrogate records the odds under its quadratic in every
//! draw, and in some draws, the *audits*, the exact odds too. That is two-phase sampling.
//! With each term the log odds of a mean κ, the regression estimator is
//!
//! exact in the audits + slope × (guessed in all draws − guessed in the audits).
//!
//! The bracket tends to zero, so this converges to the exact odds however wrong the guesses are. Good
//! guesses make it nearly as precise as if every draw had been audited.

use serde::{Deserialize, Serialize};

use super::convergence::effective_size;
use super::evidence::Evidence;
use crate::math::{log_add_exp, sample_variance};

/// A chain's audits. It has none if its evidence is exact.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Audits {
    /// The draws from one audit to the next. The first draw has one.
    period: usize,
    /// The log odds of every indicator, audit by audit.
    guessed: Vec<f32>,
    exact: Vec<f32>,
}

impl Audits {
    /// With p variables an audit costs about p/7 transitions. And at a given acceptance rate, the error of
    /// a guess falls as 1/p. So a period of about 0.4 p keeps both the cost and the noise small.
    fn period_for(indicators: usize) -> usize {
        (3 * indicators.isqrt() / 5).clamp(4, 32)
    }

    /// Whether the draw that follows so many `draws` is to be audited.
    pub fn is_due(&self, draws: usize) -> bool {
        self.is_empty() || draws.is_multiple_of(self.period)
    }

    pub fn record(&mut self, guessed: &[f64], exact: &[f64]) {
        if self.is_empty() {
            self.period = Self::period_for(exact.len());
        }
        let stored = |log_odds: &f64| log_odds.clamp(-1e12, 1e12) as f32;
        self.guessed.extend(guessed.iter().map(stored));
        self.exact.extend(exact.iter().map(stored));
    }

    pub fn is_empty(&self) -> bool {
        self.exact.is_empty()
    }

    pub fn fits(&self, indicators: usize, draws: usize) -> bool {
        let is_complete =
            || self.period > 0 && self.exact.len() == indicators * draws.div_ceil(self.period);
        self.guessed.len() == self.exact.len() && (self.is_empty() || is_complete())
    }

    /// The guessed and the exact log odds of one of so many `indicators`.
    fn of(&self, indicator: usize, indicators: usize) -> [Vec<f64>; 2] {
        let column =
            |all: &[f32]| all[indicator..].iter().step_by(indicators).map(|&x| x.into()).collect();
        [column(&self.guessed), column(&self.exact)]
    }
}

/// What the audits make of one indicator's evidence.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AuditedOdds {
    /// The posterior log odds.
    pub log_odds: f64,
    /// How much of the Monte Carlo error of the recorded log odds carries over to those.
    pub slope: f64,
    /// The standard error that the audits add; NaN if there is only one.
    pub error: f64,
}

impl AuditedOdds {
    /// For `chains` of the same length. `None` if all their evidence is exact.
    pub fn of(chains: &[&Evidence], indicator: usize) -> Option<Self> {
        let (plain, audited): (Vec<&Evidence>, Vec<_>) =
            chains.iter().partition(|chain| chain.audits.is_empty());
        let (indicators, draws) = audited.first().map(|it| (it.log_far.len(), it.draws))?;
        let by_chain = Vec::from_iter(audited.iter().map(|it| it.audits.of(indicator, indicators)));
        let slope = slope_within(&by_chain);
        let [guessed, exact] = [0, 1].map(|kind| {
            Sides::of(by_chain.iter().flat_map(|log_odds| log_odds[kind].iter().copied()))
        });
        let [inside, outside] = Evidence::pooled_log_sums(&audited, indicator);
        let log_odds = exact.log_odds() + slope * (inside - outside - guessed.log_odds());
        let residuals = exact.influences().zip(guessed.influences()).map(|(a, b)| a - slope * b);
        let residuals = Vec::from_iter(residuals);
        // What the guesses miss may mix slowly. `min` passes over the NaN of too few audits.
        let size = effective_size(&residuals, audited.len()).min(residuals.len() as f64);
        let error = (sample_variance(&residuals) / size).sqrt();

        // A chain whose warm-up dropped its surrogate has exact evidence, which joins in as it is.
        let (sums, count) = (Evidence::pooled_log_sums(&plain, indicator), audited.len() * draws);
        let [inside, outside] = [0, 1]
            .map(|side| log_add_exp(sums[side], (count as f64).ln() + log_sides(log_odds)[side]));
        let share = audited.len() as f64 / chains.len() as f64;
        let slope = 1.0 - share * (1.0 - slope);
        Some(Self { log_odds: inside - outside, slope, error: share * error })
    }
}

/// For each chain, the factor that puts its records of one `side` (κ or 1 − κ) on a level with the others'.
///
/// Each chain has a quadratic of its own, and so its own bias, which no length of run would remove and
/// R-hat would take for a failure to mix. The factors keep the pooled sum as it is.
pub(crate) fn levelling_factors(chains: &[&Evidence], indicator: usize, side: usize) -> Vec<f64> {
    if chains.iter().all(|chain| chain.audits.is_empty()) {
        return vec![1.0; chains.len()];
    }
    let log_bias = |chain: &&Evidence| {
        if chain.audits.is_empty() {
            return 0.0;
        }
        let both = chain.audits.of(indicator, chain.log_far.len());
        let [guessed, exact] = both.map(|all| Sides::of(all.into_iter()).log_means[side]);
        guessed - exact
    };
    let log_biases = Vec::from_iter(chains.iter().map(log_bias));
    let usual = log_biases.iter().sum::<f64>() / chains.len() as f64;
    // Only an edge that is far too decided to be checked has biases beyond these limits.
    let factors = Vec::from_iter(log_biases.iter().map(|log| (usual - log).clamp(-2.0, 2.0).exp()));
    let pooled = Evidence::pooled_log_sums(chains, indicator)[side];
    let shares = chains.iter().map(|chain| (chain.log_sums(indicator)[side] - pooled).exp());
    let total: f64 = shares.zip(&factors).map(|(share, factor)| share * factor).sum();
    factors.into_iter().map(|factor| factor / total).collect()
}

/// The regression of exact on guessed log odds, within chains, since each has a quadratic of its own. It
/// is shrunk towards 1, which it stays at if the guesses hardly vary.
fn slope_within(chains: &[[Vec<f64>; 2]]) -> f64 {
    let (mut products, mut squares) = (1.0, 1.0);
    for [guessed, exact] in chains {
        let mean = guessed.iter().sum::<f64>() / guessed.len() as f64;
        for (x, y) in guessed.iter().zip(exact) {
            products += (x - mean) * (y - exact[0]);
            squares += (x - mean).powi(2);
        }
    }
    (products / squares).clamp(0.0, 1.0)
}

/// ln κ and ln(1 − κ).
fn log_sides(log_odds: f64) -> [f64; 2] {
    let likelier = -log_add_exp(0.0, -log_odds.abs());
    [likelier + log_odds.min(0.0), likelier - log_odds.max(0.0)]
}

/// ln κ and ln(1 − κ) in each audit, and the logs of their means.
struct Sides {
    logs: Vec<[f64; 2]>,
    log_means: [f64; 2],
}

impl Sides {
    fn of(log_odds: impl Iterator<Item = f64>) -> Self {
        let logs = Vec::from_iter(log_odds.map(log_sides));
        let log_mean = |side: usize| {
            let largest = logs.iter().map(|log| log[side]).fold(f64::MIN, f64::max);
            let sum: f64 = logs.iter().map(|log| (log[side] - largest).exp()).sum();
            largest + (sum / logs.len() as f64).ln()
        };
        Self { log_means: [0, 1].map(log_mean), logs }
    }

    fn log_odds(&self) -> f64 {
        self.log_means[0] - self.log_means[1]
    }

    /// Terms whose mean is, to first order, the error of those log odds.
    fn influences(&self) -> impl Iterator<Item = f64> {
        let [inside, outside] = self.log_means;
        self.logs.iter().map(move |log| (log[0] - inside).exp() - (log[1] - outside).exp())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::{logistic, logit};
    use crate::testing::{assert_close, assert_mean, normals};

    /// A chain whose exact log odds are `centre` plus standard normal noise. With a `guess`, that gives
    /// what is recorded, from the exact log odds and more such noise.
    fn chain(seed: u64, centre: f64, guess: Option<fn(f64, f64) -> f64>) -> Evidence {
        let mut evidence = Evidence::new(1);
        for (draw, noise) in normals(seed, 1600).chunks(2).enumerate() {
            let exact = centre + noise[0];
            let recorded = guess.map_or(exact, |guess| guess(exact, noise[1]));
            evidence.record(&[recorded]);
            if guess.is_some() && evidence.audits.is_due(draw) {
                evidence.audits.record(&[recorded], &[exact]);
            }
        }
        assert!(evidence.fits(1, 800));
        evidence
    }

    /// The log odds of the mean of κ, by quadrature.
    fn true_log_odds(centre: f64) -> f64 {
        let points = (-800..=800).map(|k| f64::from(k) / 100.0);
        let weight = |z: f64| (-0.5 * z * z).exp();
        let sum: f64 = points.clone().map(|z| weight(z) * logistic(centre + z)).sum();
        logit(sum / points.map(weight).sum::<f64>())
    }

    #[test]
    fn good_biased_and_useless_guesses_all_give_the_exact_odds() {
        let guesses: [fn(f64, f64) -> f64; 3] =
            [|x, z| x + 0.1 * z, |x, z| 1.5 * x + 2.0 + 0.3 * z, |_, z| 4.0 + z];
        for (guess, centre) in guesses.into_iter().zip([0.5, -4.0, -1.0]) {
            let estimate = |run: u64| {
                let kinds =
                    [Some(guess), Some(guess), Some(guess).filter(|_| run.is_multiple_of(2))];
                let chains = [0, 1, 2].map(|k| chain(3 * run + k as u64, centre, kinds[k]));
                AuditedOdds::of(&chains.each_ref(), 0).unwrap().log_odds
            };
            assert_mean((0..200).map(estimate), true_log_odds(centre));
        }
    }

    #[test]
    fn with_useless_guesses_the_error_is_that_of_the_audits_alone() {
        let squared_error = |run: u64| {
            let found = AuditedOdds::of(&[&chain(run, 0.5, Some(|_, z| 4.0 + z))], 0).unwrap();
            ((found.log_odds - true_log_odds(0.5)) / found.error).powi(2)
        };
        assert_mean((0..400).map(squared_error), 1.0);
    }

    #[test]
    fn the_error_allows_for_slow_odds_that_the_guesses_miss() {
        let squared_error = |run: u64| {
            let (mut evidence, mut exact) = (Evidence::new(1), 0.0);
            for (draw, noise) in normals(run, 16_000).chunks(2).enumerate() {
                exact = 0.95 * exact + 0.3 * noise[0];
                evidence.record(&[noise[1]]);
                if evidence.audits.is_due(draw) {
                    evidence.audits.record(&[noise[1]], &[exact]);
                }
            }
            let found = AuditedOdds::of(&[&evidence], 0).unwrap();
            (found.log_odds / found.error).powi(2)
        };
        assert_mean((0..200).map(squared_error), 1.0);
    }

    #[test]
    fn a_decisive_edge_keeps_the_size_of_its_exact_odds() {
        let audited = chain(1, 3000.0, Some(|x, _| x - 100.0));
        let [inside, outside] = chain(1, 3000.0, None).log_sums(0);
        assert_close(AuditedOdds::of(&[&audited], 0).unwrap().log_odds, inside - outside, 1e-6);
    }
}
