//! What a network says of data: predictions, simulated rows, and checks of the model against them.
//!
//! A [`Joint`] is the distribution of the variables at given parameters, whatever their types. An
//! [`Ensemble`] is a set of them, such as some posterior draws. A [`Fit`](crate::Fit) gives both,
//! unless it has moderators or unordered variables. [`Inference::predict`](crate::Inference::predict),
//! [`Inference::simulate`](crate::Inference::simulate) and every function that takes a fit serve those too.
//!
//! Data go in and come out as rows × variables, as in a [`Table`](crate::Table): the codes of
//! categories, continuous values in the user's units, and NaN for a missing cell. Any covariates
//! follow as further columns. The work runs on the current rayon pool, and no result depends on the
//! number of threads.

mod by_row;
mod calibration;
mod check;
mod ensemble;
mod power;
mod predict;
mod predictability;
mod rows;
mod simulate;
mod statistics;
#[cfg(test)]
mod tests;

pub use calibration::{Calibration, CalibrationSettings, calibrate};
pub use check::{PredictiveCheck, StatisticCheck, check};
pub use ensemble::Ensemble;
pub use power::{Expected, Outcome, Power, PowerSettings, PowerStudy, Trial, centred_main_effects};
pub(crate) use power::{Truth, check_effort, refill, run_trials, seed_of_trial};
pub use predict::{Prediction, predict};
pub use predictability::{Predictability, predictability};
pub(crate) use simulate::MOST_VALUES;
pub use simulate::{SimulationSettings, simulate, simulate_given};
pub use statistics::{ModeratorPart, QUANTILES, Statistic, moderator_parts};
pub(crate) use statistics::{quantiles, shares};

pub use crate::joint::Joint;
use crate::joint::{CHUNK, Variable};
use crate::math::{quantile, sorted};

/// The mean and the central 95% of a sample.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Interval {
    /// The mean.
    pub mean: f64,
    /// The 2.5% quantile.
    pub lower: f64,
    /// The 97.5% quantile.
    pub upper: f64,
}

impl Interval {
    fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let values = sorted(values);
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        Self { mean, lower: quantile(&values, 0.025), upper: quantile(&values, 0.975) }
    }
}
