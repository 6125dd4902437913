//! A chain's Z-ratio diagnostics, and the warnings that follow from them.

use serde::{Deserialize, Serialize};

use super::cache::Counters;
use super::constants::Constants;
use crate::math::mean_and_squares;
use crate::prior::ZRatioMethod;

const FLIP_TOLERANCE: f64 = 0.01;
const HARM_TOLERANCE: f64 = 0.02;

/// What one chain reports of its Z-ratios.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnostics {
    /// The chain's use of the engine, warm-up included.
    pub counters: Counters,
    /// The gauge's readings after the chain's last draw, unless the gauge was turned off.
    pub gauge: Option<Gauge>,
}

/// The two readings of the gauge. An error is the estimate of log J less its reference.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gauge {
    /// The effect on single decisions.
    pub flips: Flips,
    /// The effect on the mean inclusion probability.
    pub harm: Harm,
}

/// An audit of the edge moves of extra sweeps. A move's reference is the exact ratio of its
/// mediating block or, if the diagonal's shape is not 1, the pair's true value on the chain's last
/// graph.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flips {
    /// The share of add and delete decisions that the reference would reverse.
    pub flip_rate: f64,
    /// The share that the reference's Monte Carlo error alone would reverse.
    pub noise_floor: f64,
    /// The number of moves whose estimate can be in error: those with a block of two nodes or more.
    pub moves_seen: usize,
    /// The error of each move that was audited.
    pub errors: Vec<f64>,
    /// The number of nodes in the block of each audited move.
    pub block_sizes: Vec<usize>,
}

/// The errors against the true values of all pairs of the chain's last graph.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Harm {
    /// The mean error.
    pub error_mean: f64,
    /// The standard deviation of the errors, which includes the noise of the true values.
    pub error_sd: f64,
    /// The mean of π(1 − π) over the pairs, where π is the inclusion probability in this chain.
    pub sensitivity: f64,
    /// The mean of π(1 − π) times the error: the shift of the mean π under a fixed edge prior.
    pub shift: f64,
    /// The Monte Carlo standard error of the shift.
    pub shift_se: f64,
    /// The factor by which an edge prior with learned parameters multiplies the shift. It is
    /// unknown for a block prior.
    pub amplification: Option<f64>,
}

impl Flips {
    /// The mean and the standard deviation of the errors; NaN if there are too few.
    pub fn error_summary(&self) -> (f64, f64) {
        let (count, (mean, squares)) = (self.errors.len() as f64, mean_and_squares(&self.errors));
        (mean, (squares / (count - 1.0).max(0.0)).sqrt())
    }

    /// Whether more than 1% of the decisions are reversed, beyond the noise.
    pub fn is_flagged(&self) -> bool {
        self.flip_rate > FLIP_TOLERANCE + self.noise_floor
    }
}

impl Harm {
    /// The predicted distortion of the mean inclusion probability.
    pub fn predicted(&self) -> Option<f64> {
        Some(self.shift.abs() * self.amplification?)
    }

    /// Whether the predicted distortion is above 0.02 and stands out from the noise. Without a
    /// prediction, the shift serves as its lower bound.
    pub fn is_flagged(&self) -> bool {
        self.at_least() > HARM_TOLERANCE && self.shift.abs() > 2.0 * self.shift_se
    }

    fn at_least(&self) -> f64 {
        self.predicted().unwrap_or(self.shift.abs())
    }
}

/// Warnings about the Z-ratios of `chains`, which ran on `constants`. Each comes with the option
/// that its remedy names, if the model `has_alternatives` to this prior and this method.
pub fn doubts<'a>(
    constants: &Constants,
    chains: impl Iterator<Item = &'a Diagnostics>,
    has_alternatives: bool,
) -> impl Iterator<Item = (String, Option<&'static str>)> {
    let gauges: Vec<&Gauge> = chains.filter_map(|chain| chain.gauge.as_ref()).collect();
    // Which chains raised a flag, and the largest reading among them.
    let flagged = |reading: fn(&Gauge) -> Option<f64>| {
        let readings =
            gauges.iter().enumerate().filter_map(|(k, gauge)| Some((k, reading(gauge)?)));
        let (chains, readings): (Vec<_>, Vec<_>) =
            readings.map(|(k, x)| (k.to_string(), x)).unzip();
        let label = if chains.len() == 1 { "chain" } else { "chains" };
        Some((format!("{label} {}", chains.join(", ")), readings.into_iter().reduce(f64::max)?))
    };
    let flips =
        flagged(|Gauge { flips, .. }| flips.is_flagged().then_some(100.0 * flips.flip_rate)).map(
            |(chains, most)| format!("reverse up to {most:.1}% of the edge decisions ({chains})"),
        );
    let harm = flagged(|Gauge { harm, .. }| harm.is_flagged().then(|| harm.at_least())).map(
        |(chains, most)| {
            format!("shift the mean inclusion probability by up to {most:.3} ({chains})")
        },
    );
    let (remedy, option) = match constants.method() {
        _ if !has_alternatives => ("Do not rely on verdicts that are near a threshold.", None),
        ZRatioMethod::Calibrated => (
            "Compare with the joint precision_graph_prior, another model that needs no such estimate.",
            Some("precision_graph_prior"),
        ),
        _ => ("Use the calibrated zratio_method, which is more accurate.", Some("zratio_method")),
    };
    let findings: Vec<String> = flips.into_iter().chain(harm).collect();
    let distorted = (!findings.is_empty()).then(|| {
        format!(
            "The hierarchical graph prior rests on estimated Z-ratios, whose errors may {}. {remedy}",
            findings.join(" and ")
        )
    });
    let recipe = constants.recipe();
    let unfitted = (constants.method() != recipe.method && recipe.cell.is_exponential()).then(|| {
        format!("The Z-ratio surfaces could not be fitted, so the additive estimator stood in. {remedy}")
    });
    unfitted.into_iter().chain(distorted).map(move |message| (message, option))
}
