//! Networks of repeated measures: diaries, panels and one person's series.
//!
//! A [`TemporalPlan`] gives a [`Fit`](crate::Fit) with three networks. In "temporal", an edge from a
//! to b says that someone who is above their usual a is above their usual b a step later. In
//! "contemporaneous", a and b move together beyond what the last step predicts. In "between", people
//! who are usually high on a are usually high on b. Each edge is given all the other variables. With
//! [moderators](TemporalSettings::moderation), the lagged weights of a diary can differ between arms.
//!
//! ```
//! use bgms::random::{normal, stream};
//! use bgms::temporal::{Occasions, StudyDesign, TemporalPlan};
//! use bgms::{Column, Progress, SamplerSettings, Table, Verdict};
//!
//! // 20 people on 30 days, whose stress costs them the next day's sleep.
//! let mut rng = stream(1, 0);
//! let stress: Vec<f64> = (0..601).map(|_| normal(&mut rng)).collect();
//! let sleep = stress[..600].iter().map(|stress| normal(&mut rng) - 0.5 * stress).collect();
//! let table = Table::new(vec![
//!     Column::continuous("stress", stress[1..].to_vec()),
//!     Column::continuous("sleep", sleep),
//! ])?;
//! let (person, step) = (0..600).map(|row| (row / 30, row as i64 % 30)).unzip();
//! let occasions = Occasions { person, day: None, step };
//!
//! let (sampler, progress) = (SamplerSettings { seed: 1, ..Default::default() }, &Progress::default());
//! let plan = TemporalPlan::new(table, occasions, Default::default(), &sampler, &[], progress)?;
//! assert_eq!(plan.design(), StudyDesign::Diary);
//! let fit = plan.converged(progress)?;
//! let edge = fit.network("temporal")?.standardized_edges(progress)?[1];
//! assert_eq!((edge.a, edge.b), ("stress", "sleep"));
//! assert_eq!(edge.inclusion.map(|evidence| evidence.verdict(10.0)), Some(Verdict::Present));
//! # Ok::<(), bgms::Error>(())
//! ```

#[cfg(test)]
mod calibration_tests;
pub mod limits;
mod model;
mod moderators;
mod occasions;
mod pilot;
mod plan;
mod predictive;
mod results;
mod schedule;
mod scores;
mod sensitivity;
mod settings;
mod storing;
mod terms;
#[cfg(test)]
mod tests;
mod timeline;
mod timing;

pub use occasions::Occasions;
pub use plan::TemporalPlan;
pub use predictive::{
    SimulatedStudy, TemporalEnsemble, TemporalOutcome, TemporalPower, TemporalPowerSettings,
    TemporalPowerStudy, TemporalScenario, TemporalStatistic, TemporalTrial, check,
};
pub use results::{
    Heterogeneity, MeanEffect, PersonNetworks, effects, heterogeneity, person_networks,
};
pub use schedule::StudySchedule;
pub use sensitivity::{SENSITIVITY_ANCHORS, prior_sensitivity};
pub use settings::{KnownEdges, StudyDesign, TemporalSettings};
pub use terms::Shift;
pub use timeline::StudyCounts;
pub use timing::{TimeScale, Timing};

/// The constants of the model that no setting changes, for whoever describes it.
pub mod constants {
    pub use super::model::priors::{
        EFFECT_SD, EXCESS_FREEDOM, LOG_SPREAD_VARIANCE, SLOPE_SD_SCALE,
    };

    /// The most missed prompts in a row that are drawn. A longer gap starts a new run.
    pub const LONGEST_GAP: i64 = crate::temporal::timeline::Timeline::LONGEST_GAP;
}
