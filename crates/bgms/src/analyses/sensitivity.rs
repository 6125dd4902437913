//! Which verdicts hold when the scale of the slab changes.

use ndarray::Array2;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::curves::{Anchor, EvidenceCurves};
use super::reweighting::{Reweighting, reweight};
use crate::error::{Error, Result, require};
use crate::fit::{AnyPlan, Fit, Plan};
use crate::math::{logit, quantile, sorted};
use crate::model::Block;
use crate::pool::enter;
use crate::posterior::{Check, Criteria, Verdict};
use crate::prior::{Prior, Rate};
use crate::progress::Progress;
use crate::random;
use crate::settings::SamplerSettings;

const GRID_SIZE: usize = 41;
/// The anchor nearest to this is fitted twice.
const REPEATED_NEAR: f64 = 1.6;
/// A refit that has not converged gets one more try, this many times as long.
const LENGTHENING: usize = 4;

/// Whether the prior of a precision matrix's diagonal changes with the scale of the slab.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Vary {
    /// Holds the diagonal prior's rate or its eta, whichever the fit stated.
    Auto,
    /// Holds the diagonal prior's rate.
    Slab,
    /// Holds the diagonal prior's eta, so that the scale only rescales the matrix.
    SlabAndDiagonal,
}

/// The options of [`prior_sensitivity`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SensitivitySettings {
    /// The multiples of the fitted scale at which to refit. Between them, draws are reweighted.
    pub anchors: Vec<f64>,
    /// What the verdicts require.
    pub criteria: Criteria,
    /// What else changes with the scale.
    pub vary: Vary,
    /// A log Bayes factor whose range is no larger than this has not moved.
    pub tolerance: f64,
    /// Reweighted draws with a smaller effective size are not used.
    pub ess_floor: f64,
    /// Draws in each chain of a refit: by default as many as in the fit, and at least 1000.
    pub iter: Option<usize>,
    /// Fixes the refits. The default is the fit's.
    pub seed: Option<u64>,
}

impl Default for SensitivitySettings {
    fn default() -> Self {
        Self {
            anchors: vec![0.4, 0.63, 1.0, 1.6, 2.5],
            criteria: Criteria::default(),
            vary: Vary::Auto,
            tolerance: 0.5 * std::f64::consts::LN_10,
            ess_floor: 400.0,
            iter: None,
            seed: None,
        }
    }
}

/// How a verdict fares over the scales.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum Stability {
    /// The verdict never changes.
    Stable,
    /// The verdict changes, but the evidence moves by no more than the tolerance or the Monte Carlo
    /// error.
    WithinNoise,
    /// The verdict changes, and the evidence moves by more.
    Moved,
    /// At the fitted scale the verdict is fragile, or the chains disagree on it.
    NotCertifiable,
}

/// What the scale does to one indicator.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Robustness {
    /// Its lowest and its highest log Bayes factor.
    pub range: [f64; 2],
    /// The multiples between which its verdict stays that of the fit.
    pub holds: [f64; 2],
    /// The conclusion.
    pub stability: Stability,
}

/// The evidence for every indicator at multiples of the fitted scale.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sensitivity {
    /// The fitted scale.
    pub scale: f64,
    /// The multiples.
    pub grid: Vec<f64>,
    /// The indices in `grid` of the multiples that were fitted.
    pub anchors: Vec<usize>,
    /// Indicator × multiple; NaN between refits whose draws cannot be reweighted.
    pub log_bf: Array2<f64>,
    /// The Monte Carlo standard error of `log_bf`.
    pub mcse: Array2<f64>,
    /// The verdicts that follow.
    pub verdicts: Array2<Option<Verdict>>,
    /// The summary for each indicator.
    pub edges: Vec<Robustness>,
    /// The 95th percentile of the differences in log Bayes factor between two fits at one scale.
    pub noise: f64,
    /// The multiples whose refits did not converge, with the reason.
    pub dropped: Vec<(f64, String)>,
    /// In a network, the root mean square of the weights of present edges, on the scale of the slab,
    /// and the standard error of its log.
    pub preferred_scale: Option<(f64, f64)>,
}

/// Traces each Bayes factor as the scale of the tested weights' slab changes. Only one refit is in
/// memory at a time.
pub fn prior_sensitivity(
    fit: &Fit,
    settings: &SensitivitySettings,
    progress: &Progress,
) -> Result<Sensitivity> {
    enter!(fit.pool, prior_sensitivity(fit, settings, progress));
    let model = fit.plan().model_settings();
    fit.require_rows("the sensitivity check")?;
    let holds_rate = match settings.vary {
        Vary::Auto => matches!(model.precision_scale_prior.rate, Rate::Absolute(_)),
        vary => vary == Vary::Slab,
    };
    let found = over_scales(fit, &Refits { plan: fit.plan(), holds_rate }, settings, progress)?;
    Ok(Sensitivity { preferred_scale: preferred_scale(fit, progress)?, ..found })
}

/// A model that can be fitted again at other scales of its slab.
pub(crate) trait Rescalable {
    type Plan: AnyPlan;

    /// The slab of the tested weights, if any are tested.
    fn slab(&self) -> Option<Prior>;

    /// The settings of a refit, whose length can be overruled.
    fn sampler(&self) -> SamplerSettings;

    /// The fit at a `multiple` of the slab's scale.
    fn refit(
        &self,
        multiple: f64,
        sampler: &SamplerSettings,
        progress: &Progress,
    ) -> Result<Fit<Self::Plan>>;

    /// The draws of a fit at further `multiples` of its scale, if reweighting is valid.
    fn reweight(
        &self,
        _fit: &Fit<Self::Plan>,
        _multiples: &[f64],
        _progress: &Progress,
    ) -> Result<Option<Reweighting>> {
        Ok(None)
    }
}

/// Those of a [`Plan`]. The diagonal's prior keeps its rate if `holds_rate`, and else its eta.
struct Refits<'a> {
    plan: &'a Plan,
    holds_rate: bool,
}

impl Rescalable for Refits<'_> {
    type Plan = Plan;

    fn slab(&self) -> Option<Prior> {
        let model = self.plan.model_settings();
        model.edge_selection.then(|| model.tested_slab())
    }

    fn sampler(&self) -> SamplerSettings {
        let fitted = self.plan.sampler_settings();
        let (iter, warmup) = (fitted.iter.max(1000), fitted.warmup.max(SamplerSettings::WARMUP));
        SamplerSettings { iter, warmup, ..fitted.clone() }
    }

    fn refit(&self, multiple: f64, sampler: &SamplerSettings, progress: &Progress) -> Result<Fit> {
        let model = self.plan.model_settings().rescaled(multiple, self.holds_rate);
        let engines = Vec::from_iter(self.plan.engine().cloned());
        Plan::for_refit(self.plan.table().clone(), model, sampler, &engines, progress)?
            .fit(progress)
    }

    fn reweight(
        &self,
        fit: &Fit,
        multiples: &[f64],
        progress: &Progress,
    ) -> Result<Option<Reweighting>> {
        // With its rate held, the prior of a precision matrix changes shape, and so do the prior
        // odds or the normaliser of each graph. Reweighting cannot account for that.
        let diagonal = fit.plan().schema().block(Block::DIAGONAL);
        let is_valid = !self.holds_rate || diagonal.is_none_or(|block| block.slots.len() < 2);
        is_valid.then(|| reweight(fit, self.holds_rate, multiples, progress)).transpose()
    }
}

/// [`prior_sensitivity`] for any `model`, without a preferred scale.
pub(crate) fn over_scales<M: Rescalable>(
    fit: &Fit<M::Plan>,
    model: &M,
    settings: &SensitivitySettings,
    progress: &Progress,
) -> Result<Sensitivity> {
    let mut analysis = SensitivityAnalysis::new(fit, model, settings, progress)?;
    let (mut anchors, mut dropped) = (Vec::new(), Vec::new());
    for multiple in analysis.multiples.clone() {
        let found = if multiple == 1.0 {
            Ok(analysis.anchor(fit, 1.0)?)
        } else {
            analysis.refit(multiple)?
        };
        match found {
            Ok(anchor) => anchors.push(anchor),
            Err(reason) => dropped.push((multiple, reason)),
        }
    }
    let (grid, fitted) = (analysis.grid.clone(), analysis.place(1.0));
    let distance = |anchor: &&Anchor| (grid[anchor.place] - REPEATED_NEAR).abs();
    let refits = anchors.iter().filter(|anchor| anchor.place != fitted);
    let Some(repeated) = refits.min_by(|a, b| distance(a).total_cmp(&distance(b))) else {
        let reasons: Vec<_> =
            dropped.iter().map(|(at, why)| format!("at {at} times the scale, {why}")).collect();
        let problem = format!(
            "is too low, or the anchors too far. No refit converged: {}",
            reasons.join("; ")
        );
        return Err(Error::argument("iter", problem));
    };
    let noise =
        analysis.refit(grid[repeated.place])?.map_or(f64::NAN, |again| noise(repeated, &again));
    let curves = EvidenceCurves::join(&anchors, &grid, settings.ess_floor, settings.criteria);
    let doubtful = analysis.doubtful();
    let judge = |k| analysis.judge(k, &curves, &anchors, noise, doubtful[k]);
    Ok(Sensitivity {
        scale: analysis.scale,
        edges: (0..doubtful.len()).map(judge).collect(),
        anchors: anchors.iter().map(|anchor| anchor.place).collect(),
        preferred_scale: None,
        log_bf: curves.log_bf,
        mcse: curves.mcse,
        verdicts: curves.verdicts,
        grid,
        noise,
        dropped,
    })
}

struct SensitivityAnalysis<'a, M: Rescalable> {
    fit: &'a Fit<M::Plan>,
    model: &'a M,
    settings: &'a SensitivitySettings,
    progress: &'a Progress,
    scale: f64,
    /// The multiples at which the model is fitted, and those at which the curves are evaluated.
    multiples: Vec<f64>,
    grid: Vec<f64>,
    seeds: random::Stream,
}

impl<'a, M: Rescalable> SensitivityAnalysis<'a, M> {
    fn new(
        fit: &'a Fit<M::Plan>,
        model: &'a M,
        settings: &'a SensitivitySettings,
        progress: &'a Progress,
    ) -> Result<Self> {
        let SensitivitySettings { tolerance, ess_floor, iter, .. } = settings;
        let Some(slab) = model.slab() else {
            let problem = "has no verdicts for the prior to change, without selection";
            return Err(Error::argument("fit", problem));
        };
        let Some(scale) = slab.scale() else {
            let problem =
                "is beta-prime, which has no scale to vary; fit with a normal or Cauchy slab";
            return Err(Error::argument("interaction_prior", problem));
        };
        require(*tolerance >= 0.0, "tolerance", "must be at least 0", tolerance)?;
        require(*ess_floor >= 1.0, "ess_floor", "must be at least 1", ess_floor)?;
        // In shorter chains R-hat is too noisy to judge a refit by.
        iter.map_or(Ok(()), |iter| require(iter >= 100, "iter", "must be at least 100", iter))?;
        for anchor in &settings.anchors {
            require(anchor.is_finite() && *anchor > 0.0, "anchors", "must be above 0", anchor)?;
        }
        let mut multiples = sorted(settings.anchors.iter().copied().chain([1.0]));
        multiples.dedup();
        let [least, .., most] = multiples[..] else {
            let problem = "needs a multiple of the fitted scale other than 1";
            return Err(Error::argument("anchors", problem));
        };
        let evenly =
            (0..GRID_SIZE).map(|k| least * (most / least).powf(k as f64 / (GRID_SIZE - 1) as f64));
        let is_new = |x: &f64| multiples.iter().all(|multiple| (x / multiple - 1.0).abs() > 1e-9);
        let grid = sorted(evenly.filter(is_new).chain(multiples.iter().copied()));
        let seeds = random::stream(settings.seed.unwrap_or(model.sampler().seed), u64::MAX / 3);
        Ok(Self { fit, model, settings, progress, scale, multiples, grid, seeds })
    }

    fn place(&self, multiple: f64) -> usize {
        self.grid.partition_point(|&point| point < multiple)
    }

    fn anchor(&self, fit: &Fit<M::Plan>, multiple: f64) -> Result<Anchor> {
        let place = self.place(multiple);
        let multiples = Vec::from_iter(self.grid.iter().map(|other| other / self.grid[place]));
        let reweighted = self.model.reweight(fit, &multiples, self.progress)?;
        Ok(Anchor { place, evidence: fit.summary().inclusions.clone(), reweighted })
    }

    /// The anchor at a multiple, or why its fit cannot be trusted.
    fn refit(&mut self, multiple: f64) -> Result<std::result::Result<Anchor, String>> {
        let (usual, seed, mut fault) = (self.model.sampler(), self.seeds.random(), String::new());
        for length in [1, LENGTHENING] {
            let iter = length * self.settings.iter.unwrap_or(usual.iter);
            let sampler =
                SamplerSettings { iter, warmup: length * usual.warmup, seed, ..usual.clone() };
            let refit = self.model.refit(multiple, &sampler, self.progress)?;
            match fault_of(&refit) {
                Some(found) => fault = found,
                None => return self.anchor(&refit, multiple).map(Ok),
            }
        }
        Ok(Err(fault))
    }

    /// Whether each fitted verdict is fragile, or differs between the Bayes factors of single
    /// chains.
    fn doubtful(&self) -> Vec<bool> {
        let by_chain: Vec<_> =
            self.fit.chains().iter().map(|chain| chain.draws().inclusion_probabilities()).collect();
        let criteria = self.settings.criteria;
        let doubtful = |(k, edge): (usize, &crate::posterior::Inclusion)| {
            let verdict = |probabilities: &Vec<f64>| {
                let mut edge = *edge;
                edge.log_bf =
                    logit(probabilities[k].clamp(0.0, 1.0)) - logit(edge.prior_probability);
                edge.verdict(criteria)
            };
            edge.is_fragile(criteria)
                || by_chain
                    .iter()
                    .any(|probabilities| verdict(probabilities) != verdict(&by_chain[0]))
        };
        self.fit.summary().inclusions.iter().enumerate().map(doubtful).collect()
    }

    fn judge(
        &self,
        k: usize,
        curves: &EvidenceCurves,
        anchors: &[Anchor],
        noise: f64,
        is_doubtful: bool,
    ) -> Robustness {
        let (log_bf, verdicts, fitted) =
            (curves.log_bf.row(k), curves.verdicts.row(k), self.place(1.0));
        let criteria = self.settings.criteria;
        let changes =
            |place: usize| verdicts[place].is_some() && verdicts[place] != verdicts[fitted];
        let by_factor = |place: usize| criteria.by_bayes_factor(log_bf[place]);
        let crosses = |place: usize| changes(place) && by_factor(place) != by_factor(fitted);
        let range =
            [f64::min, f64::max].map(|extreme| log_bf.fold(f64::NAN, |a, &b| extreme(a, b)));
        let least_move = curves
            .mcse
            .row(k)
            .fold(self.settings.tolerance.max(noise), |most, error| most.max(2.0 * error));
        // A change through the sign or the size counts only at a refit where it is clear of Monte
        // Carlo error.
        let by_size = |anchor: &Anchor| {
            changes(anchor.place)
                && !crosses(anchor.place)
                && !anchor.evidence[k].is_fragile(criteria)
        };
        let places = 0..self.grid.len();
        let stability = if is_doubtful {
            Stability::NotCertifiable
        } else if places.clone().any(crosses) && range[1] - range[0] > least_move
            || anchors.iter().any(by_size)
        {
            Stability::Moved
        } else if places.clone().any(changes) {
            Stability::WithinNoise
        } else {
            Stability::Stable
        };
        let reach = |outwards: &mut dyn Iterator<Item = usize>| {
            let unbroken = outwards.take_while(|&place| !changes(place));
            self.grid[unbroken.filter(|&place| verdicts[place].is_some()).last().unwrap_or(fitted)]
        };
        Robustness {
            range,
            holds: [reach(&mut (0..fitted).rev()), reach(&mut (fitted..places.end))],
            stability,
        }
    }
}

/// Why a fit as a whole cannot be trusted, if it cannot. Single edges are judged by their Monte
/// Carlo errors instead.
fn fault_of(fit: &Fit<impl AnyPlan>) -> Option<String> {
    let parameters: Vec<f64> = fit.summary().estimates.iter().map(|row| row.rhat).collect();
    let edges = fit.summary().inclusions.iter().map(|row| row.rhat).collect();
    for (name, rhats) in [("parameters", parameters), ("edges", edges)] {
        let known = sorted(rhats.into_iter().filter(|rhat| !rhat.is_nan()));
        let median = if known.is_empty() { f64::NAN } else { quantile(&known, 0.5) };
        if median.is_nan() || median >= 1.01 {
            return Some(format!("the median R-hat of the {name} is {median:.3}"));
        }
    }
    let is_slow = fit.warnings().iter().any(|warning| warning.check == Check::Energy);
    is_slow.then(|| "a chain explores the energy slowly".into())
}

/// The 95th percentile of the differences in log Bayes factor between two fits at one scale. Bayes
/// factors beyond 1000 are left out: they are imprecise, and far from any usual threshold.
fn noise(first: &Anchor, second: &Anchor) -> f64 {
    let both = first.evidence.iter().zip(&second.evidence);
    let moderate = both.filter(|(one, _)| one.log_bf.abs() <= 1000f64.ln());
    let differences = sorted(moderate.map(|(one, other)| (one.log_bf - other.log_bf).abs()));
    if differences.is_empty() { f64::NAN } else { quantile(&differences, 0.95) }
}

fn preferred_scale(fit: &Fit, progress: &Progress) -> Result<Option<(f64, f64)>> {
    let (model, summary) = (fit.plan().model_settings(), fit.summary());
    let edges: f64 = summary.inclusions.iter().map(|edge| edge.raw_probability).sum();
    let Some(weights) = fit
        .plan()
        .schema()
        .block(Block::WEIGHTS)
        .filter(|_| edges >= 1.0 && !model.is_all_conditional())
    else {
        return Ok(None);
    };
    let estimates = match model.interaction_prior.is_standardized() {
        true => fit.standardized().estimates(progress)?.into_iter().map(|(_, row)| row).collect(),
        false => Vec::from_iter(weights.slots.iter().map(|&slot| summary.estimates[slot])),
    };
    let squares: f64 = estimates.iter().map(|row| row.mean.powi(2) + row.sd.powi(2)).sum();
    Ok(Some(((squares / edges).sqrt(), (2.0 * edges).sqrt().recip())))
}
