//! What networks over time say of studies: simulated people, a check of the model against the data,
//! and what a study of some size can expect to find.
//!
//! A [`TemporalEnsemble`] holds the populations that people are drawn from. They come from a fit, or
//! from a [`TemporalScenario`] that states the networks. People and their series are drawn by code
//! that the sampler does not use, so simulated studies are an independent test of it. The work runs on the current rayon pool, and
//! no result depends on the number of threads.

mod answers;
mod autoregression;
mod check;
mod ensemble;
mod power;
mod scenario;
mod stationary;
mod statistics;
#[cfg(test)]
mod tests;

pub use check::check;
pub use ensemble::{SimulatedStudy, TemporalEnsemble};
pub use power::{
    TemporalOutcome, TemporalPower, TemporalPowerSettings, TemporalPowerStudy, TemporalTrial,
};
pub use scenario::TemporalScenario;
pub use statistics::TemporalStatistic;
