//! How the evidence for each edge changes with the scale of the slab, from the draws at one scale.
//!
//! If w is the ratio of the new prior to the fitted one, the posterior odds of an edge change by
//! the factor E[w | present] / E[w | absent]. Multiplying the Rao-Blackwellised odds by it keeps
//! their precision, which reweighted shares of draws would lose.

use ndarray::Array2;
use rayon::prelude::*;

use crate::error::{Result, require};
use crate::fit::Fit;
use crate::model::Role;
use crate::posterior::{Posterior, Series};
use crate::progress::Progress;

/// Monte Carlo errors come from this many batches of consecutive draws.
const BATCHES: usize = 32;

/// An edge must be present in this many draws, and absent in as many, for both means to be known.
const FEWEST_DRAWS: usize = 100;

/// The change of every log Bayes factor at some multiples of the fitted scale.
#[derive(Clone, Debug)]
pub struct Reweighting {
    /// The importance-sampling effective size (Σw)²/Σw² at each multiple.
    pub ess: Vec<f64>,
    /// Indicator × multiple; NaN where an edge is hardly ever present, or hardly ever absent.
    pub shift: Array2<f64>,
    /// The Monte Carlo standard error of `shift`.
    pub mcse: Array2<f64>,
}

/// For every draw, the terms of the log prior that depend on the scale, at a `multiple` of it.
fn log_densities(
    roles: &[Role],
    posterior: &Posterior<'_>,
    multiple: f64,
    progress: &Progress,
) -> Result<Vec<f64>> {
    require((1e-6..=1e6).contains(&multiple), "anchors", "must be moderate multiples", multiple)?;
    let (layout, mut values, mut slopes) = (posterior.layout(), Vec::new(), Vec::new());
    let mut logs = Vec::new();
    for mut draw in posterior.chains().iter().flat_map(|chain| chain.iter()) {
        progress.check()?;
        let mut log = 0.0;
        while let Some((slot, x)) = draw.next() {
            log += match roles[slot] {
                Role::Unaffected => 0.0,
                Role::Diagonal { rate } => -rate / multiple * x,
                Role::Slab(slab) => {
                    let end =
                        layout.indicator_of(slot).map_or(slot + 1, |k| layout.slots_of(k).end);
                    values.clear();
                    values.push(x);
                    values.extend(draw.by_ref().take(end - slot - 1).map(|(_, x)| x));
                    slopes.resize(values.len(), 0.0);
                    slab.divided(multiple.recip()).log_sum(&values, &mut slopes)
                }
            };
        }
        logs.push(log);
    }
    Ok(logs)
}

/// Reweights the draws of `fit`, on the current rayon pool. The rate of a precision matrix's
/// diagonal changes with the scale unless `holds_rate`. Holding it keeps the prior of the graph
/// only if the matrix has one entry.
pub fn reweight(
    fit: &Fit,
    holds_rate: bool,
    multiples: &[f64],
    progress: &Progress,
) -> Result<Reweighting> {
    let (posterior, mut roles) = (&fit.as_sampled(), fit.plan().roles());
    for role in roles.iter_mut().filter(|role| holds_rate && matches!(role, Role::Diagonal { .. }))
    {
        *role = Role::Unaffected;
    }
    let fitted = log_densities(&roles, posterior, 1.0, progress)?;
    let weigh = |&multiple: &f64| {
        let new = log_densities(&roles, posterior, multiple, progress)?;
        Ok(Weights::new(new.iter().zip(&fitted).map(|(new, old)| new - old).collect()))
    };
    let weights: Vec<Weights> = multiples.par_iter().map(weigh).collect::<Result<_>>()?;
    let (layout, slots) = (posterior.layout(), posterior.layout().slots());
    let by_slot = posterior.map_slots(layout.fixed()..slots, progress, |_, series| {
        weights.iter().map(|weights| weights.shift(series)).collect::<Vec<_>>()
    })?;
    let of = |k: usize| &by_slot[layout.slots_of(k).start - layout.fixed()];
    let shape = (layout.indicators(), multiples.len());
    let [shift, mcse] = [0, 1].map(|part| Array2::from_shape_fn(shape, |(k, m)| of(k)[m][part]));
    Ok(Reweighting { ess: weights.iter().map(Weights::ess).collect(), shift, mcse })
}

/// The importance weight of every draw.
struct Weights {
    values: Vec<f64>,
    all: [Batch; BATCHES],
}

/// The number of some draws, and the sum of their weights.
#[derive(Clone, Copy, Default)]
struct Batch {
    count: f64,
    weight: f64,
}

impl Weights {
    fn new(mut values: Vec<f64>) -> Self {
        let largest = values.iter().copied().fold(f64::MIN, f64::max);
        values.iter_mut().for_each(|log| *log = (*log - largest).exp());
        Self { all: batches(&values, 0..values.len()), values }
    }

    fn ess(&self) -> f64 {
        self.values.iter().sum::<f64>().powi(2) / self.values.iter().map(|w| w * w).sum::<f64>()
    }

    /// log E[w | present] − log E[w | absent], and its standard error by the delta method.
    fn shift(&self, series: &Series) -> [f64; 2] {
        let listed = series.draws.len();
        if listed.min(self.values.len() - listed) < FEWEST_DRAWS {
            return [f64::NAN; 2];
        }
        let present = batches(&self.values, series.draws.iter().map(|&draw| draw as usize));
        let absent = std::array::from_fn(|b| Batch {
            count: self.all[b].count - present[b].count,
            weight: self.all[b].weight - present[b].weight,
        });
        let [(above, first), (below, second)] = [present, absent].map(|side| {
            let count: f64 = side.iter().map(|batch| batch.count).sum();
            let weight: f64 = side.iter().map(|batch| batch.weight).sum();
            ((weight / count).ln(), side.map(|batch| batch.weight / weight - batch.count / count))
        });
        let squares: f64 = first.iter().zip(second).map(|(a, b)| (a - b).powi(2)).sum();
        [above - below, (squares * BATCHES as f64 / (BATCHES - 1) as f64).sqrt()]
    }
}

fn batches(weights: &[f64], draws: impl Iterator<Item = usize>) -> [Batch; BATCHES] {
    let (mut batches, length) = ([Batch::default(); BATCHES], weights.len().div_ceil(BATCHES));
    for draw in draws {
        let batch = &mut batches[draw / length];
        (batch.count, batch.weight) = (batch.count + 1.0, batch.weight + weights[draw]);
    }
    batches
}
