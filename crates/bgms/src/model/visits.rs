//! How often each edge is worth a move.

use serde::{Deserialize, Serialize};

use crate::math::{logistic, logit};

/// A timetable that visits decided edges less often. It is fixed after warm-up, so it does not
/// depend on the state, and an edge's last log odds stay an unbiased draw until its next visit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Visits {
    /// Sweeps between the visits to each indicator: a power of 2. Empty visits all in every sweep.
    periods: Vec<u8>,
    sweeps: u8,
}

impl Visits {
    /// The timetable for edges with these inclusion probabilities. An edge is decided only if both
    /// its posterior odds and its Bayes factor are, since verdicts rest on the second.
    ///
    /// A present edge needs far stronger evidence. Its rare absences are the way by which a
    /// collinear edge comes in, and a short window that misses them overrates it.
    pub(crate) fn for_evidence(
        probabilities: impl Iterator<Item = f64>,
        prior_log_odds: &[f64],
    ) -> Self {
        let period = |(probability, prior): (f64, &f64)| {
            let log_odds = logit(probability.clamp(logistic(-30.0), logistic(30.0)));
            match log_odds.abs().min((log_odds - prior).abs()) {
                12.0.. if log_odds > 0.0 => 4,
                _ if log_odds > 0.0 => 1,
                5.5.. => 16,
                4.8.. => 8,
                3.7.. => 4,
                3.0.. => 2,
                _ => 1,
            }
        };
        Self { periods: probabilities.zip(prior_log_odds).map(period).collect(), sweeps: 0 }
    }

    /// Those of `count` indicators that the next sweep visits.
    pub(super) fn next(&mut self, count: usize) -> impl Iterator<Item = usize> {
        self.sweeps = self.sweeps.wrapping_add(1);
        let (periods, turn) = (&self.periods, usize::from(self.sweeps));
        (0..count).filter(move |&k| {
            periods
                .get(k)
                .is_none_or(|&period| (turn + k) & usize::from(period.wrapping_sub(1)) == 0)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_edges_that_are_decided_on_both_scales_wait() {
        let probabilities = [0.5, 0.04, 0.01, 0.005, 0.0, 0.999, 1.0, 0.001];
        let priors = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -5.0];
        let mut visits = Visits::for_evidence(probabilities.into_iter(), &priors);
        let mut counts = [0; 8];
        (0..640).for_each(|_| visits.next(8).for_each(|k| counts[k] += 1));
        assert_eq!(counts, [640, 320, 160, 80, 40, 640, 160, 640]);
    }
}
