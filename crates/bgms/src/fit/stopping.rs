//! When a fit has enough draws: once it has converged, or once its verdicts have settled.

use std::time::Duration;

use super::{AnyPlan, Inference, Plan};
use crate::data::Column;
use crate::posterior::{Check, Criteria};
use crate::settings::SamplerSettings;

/// When a fit counts as settled, and how long it may take to get there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settling {
    /// The Bayes factor that counts as evidence.
    pub evidence_threshold: f64,
    /// The standardised weight below which an edge is negligible.
    pub negligible_size: f64,
    /// A verdict that is fragile is accepted once the log odds that it rests on have this standard
    /// error.
    pub precision: f64,
    /// No round is begun that is expected to end later than this.
    pub time_limit: Duration,
}

impl Default for Settling {
    fn default() -> Self {
        let Criteria { evidence_threshold, negligible_size } = Criteria::default();
        Self {
            evidence_threshold,
            negligible_size,
            precision: 0.05,
            time_limit: Duration::from_secs(600),
        }
    }
}

impl Plan {
    /// The draws that a run without a given length starts with: the usual 2000 where they are
    /// cheap, and a half or a quarter of that as an iteration takes more multiply-adds.
    pub fn default_iter(&self) -> usize {
        let (table, continuous) = (self.table(), self.table().continuous().count() as f64);
        let discrete = table.columns().len() as f64 - continuous;
        let scores = table.columns().iter().map(Column::score_count).sum::<usize>() as f64;
        let columns = self.model_settings().moderator_columns() as f64;
        let fitted = if self.is_by_row() { scores } else { discrete };
        let conditionals = table.rows() as f64 * fitted * (30.0 + fitted) * (1.0 + columns);
        let normaliser =
            self.preparation.normaliser.as_ref().map_or(0.0, |exact| exact.work(table));
        let censored = self.fitted.censored_count() as f64 * (60.0 + continuous + discrete);
        match conditionals.max(normaliser) + censored + 1.5 * continuous.powi(3) {
            ..1e6 => SamplerSettings::ITER,
            1e6..2e7 => SamplerSettings::ITER / 2,
            _ => SamplerSettings::ITER / 4,
        }
    }
}

impl<P: AnyPlan> Inference<P> {
    /// How many more draws a run without a given length wants from each chain; 0 once it is done.
    ///
    /// It starts with [`Plan::default_iter`], and doubles until it has converged and, below the usual
    /// length, is precise. Its budget is sixteen times the usual length, and a quarter of a billion
    /// stored values. Neither counts time, so the seed still fixes the draws.
    pub fn missing_draws(&self) -> usize {
        const MOST_VALUES: usize = 250_000_000;
        let (first, length) = (self.plan.first_iter(), self.posterior().length());
        let stored: usize = self.chains.iter().map(|chain| chain.draws().stored()).sum();
        let is_done =
            || self.has_converged() && (length >= SamplerSettings::ITER || self.is_precise());
        match first * length.div_ceil(first).next_power_of_two() - length {
            _ if length >= 16 * SamplerSettings::ITER => 0,
            0 if 2 * stored <= MOST_VALUES && !is_done() => length,
            short => short,
        }
    }

    /// Whether at least half of the inclusion probabilities between 0.1 and 0.9 are known to 0.01.
    fn is_precise(&self) -> bool {
        let open =
            self.summary.inclusions.iter().filter(|edge| (0.1..0.9).contains(&edge.probability));
        2 * open.clone().filter(|edge| edge.mcse <= 0.01).count() >= open.count()
    }

    /// Whether every R-hat and effective sample size passes its check.
    pub fn has_converged(&self) -> bool {
        self.warnings().iter().all(|warning| warning.check != Check::NotConverged)
    }

    /// The indicators whose verdict is fragile, by an error that is not yet small.
    pub fn open_edges(&self, settling: &Settling) -> Vec<usize> {
        let &Settling { evidence_threshold, negligible_size, precision, .. } = settling;
        let (criteria, all) =
            (Criteria { evidence_threshold, negligible_size }, &self.summary.inclusions);
        (0..all.len()).filter(|&k| all[k].is_open(criteria, precision)).collect()
    }

    /// Whether the chains have converged and no edge is [open](Self::open_edges).
    pub fn is_settled(&self, settling: &Settling) -> bool {
        self.open_edges(settling).is_empty() && self.has_converged()
    }
}
