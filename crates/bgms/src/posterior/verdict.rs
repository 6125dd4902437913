//! What the evidence for an edge lets one claim.

use serde::{Deserialize, Serialize};

use super::Inclusion;

/// What the evidence says of an edge: the first of present, absent and negligible that holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// There is an edge, of a known sign: the Bayes factor and the odds of that sign both reach the
    /// threshold. In a dense network the other pairs alone can carry the Bayes factor that far. An
    /// edge without a sign needs that Bayes factor at even prior odds too.
    Present,
    /// None of the others.
    Undecided,
    /// Any edge is too small to matter: with probability 0.95, its standardised weight is less
    /// than the negligible size. The emptiness of the rest of the network does not count towards that.
    Negligible,
    /// The two are conditionally independent: any edge is negligible, and the Bayes factor is at most
    /// the threshold's reciprocal.
    Absent,
    /// The edge was given, and not tested.
    Forced,
    /// It was ruled out, and not tested.
    Forbidden,
}

/// What a [`Verdict`] requires. A number stands for the evidence threshold.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Criteria {
    /// The Bayes factor, and the odds of a sign, that count as evidence.
    pub evidence_threshold: f64,
    /// The standardised weight below which an edge does not matter. At 0 none is negligible, and
    /// the Bayes factor alone decides absence.
    pub negligible_size: f64,
}

impl Default for Criteria {
    fn default() -> Self {
        Self { evidence_threshold: 10.0, negligible_size: 0.1 }
    }
}

impl From<f64> for Criteria {
    fn from(evidence_threshold: f64) -> Self {
        Self { evidence_threshold, ..Self::default() }
    }
}

impl Criteria {
    /// The verdict on an edge with this log Bayes factor, log odds of its sign, and bound of its size.
    pub fn verdict(self, log_bf: f64, sign_log_odds: f64, bound: f64) -> Verdict {
        let (evidence, is_small) = (self.evidence_threshold.ln(), bound < self.negligible_size);
        if log_bf >= evidence && sign_log_odds >= evidence {
            Verdict::Present
        } else if log_bf <= -evidence && (is_small || self.negligible_size == 0.0) {
            Verdict::Absent
        } else if is_small {
            Verdict::Negligible
        } else {
            Verdict::Undecided
        }
    }

    /// The verdict on something that has no sign and no size.
    pub(crate) fn by_bayes_factor(self, log_bf: f64) -> Verdict {
        Self { negligible_size: 0.0, ..self }.verdict(log_bf, f64::INFINITY, f64::INFINITY)
    }
}

impl Inclusion {
    /// The Bayes factor for presence, which is infinite if its log is above 709.
    pub fn bayes_factor(&self) -> f64 {
        self.log_bf.exp()
    }

    /// The verdict. Without a [`size`](Self::size), it rests on the Bayes factor alone.
    pub fn verdict(&self, criteria: impl Into<Criteria>) -> Verdict {
        self.verdict_at(criteria.into(), [0.0; 3])
    }

    /// Whether a longer run could well change the verdict: it changes within two Monte Carlo
    /// standard errors of the Bayes factor, the sign's odds or the size.
    pub fn is_fragile(&self, criteria: impl Into<Criteria>) -> bool {
        self.is_open(criteria.into(), 0.0)
    }

    /// Whether the verdict [is fragile](Self::is_fragile) by errors that exceed `precision`, as log odds.
    pub(crate) fn is_open(&self, criteria: Criteria, precision: f64) -> bool {
        let [se_sign, se_bound] = self.size.map_or([0.0; 2], |size| [size.se_sign, size.se_bound]);
        let doubts =
            [self.se_log_bf(), se_sign, se_bound].map(|error| f64::from(error > precision));
        let corner = |bits: usize| std::array::from_fn(|k| doubts[k] * [-1.0, 1.0][bits >> k & 1]);
        (0..8).any(|bits| self.verdict_at(criteria, corner(bits)) != self.verdict(criteria))
    }

    fn se_log_bf(&self) -> f64 {
        self.se_rb.max(self.se_two_state)
    }

    /// The verdict if each of the three quantities were lower (−1) or higher (1) by two errors.
    fn verdict_at(&self, criteria: Criteria, [evidence, sign, bound]: [f64; 3]) -> Verdict {
        if let Some(is_on) = self.held {
            return if is_on { Verdict::Forced } else { Verdict::Forbidden };
        }
        let moved = |value: f64, range: [f64; 2], side: f64| {
            if side == 0.0 { value } else { range[usize::from(side > 0.0)] }
        };
        let range = [-2.0, 2.0].map(|errors| self.log_bf + errors * self.se_log_bf());
        let log_bf = moved(self.log_bf, range, evidence);
        let Some(size) = self.size else {
            return criteria.by_bayes_factor(log_bf);
        };
        let sign = moved(size.sign_log_odds, size.sign_range, sign);
        criteria.verdict(log_bf, sign, moved(size.bound, size.bound_range, bound))
    }
}
