//! Sets of joint distributions, and where they come from.

use ndarray::Array2;
use rayon::prelude::*;

use super::{Joint, Variable};
use crate::data::Table;
use crate::error::{Error, Result, require};
use crate::fit::Fit;
use crate::network::Parameter;
use crate::posterior::Posterior;
use crate::progress::Progress;

/// A posterior over joint distributions.
pub trait Source: Sync {
    /// The distribution at the posterior means.
    fn at_means(&self, progress: &Progress) -> Result<Joint>;

    /// At most `most` draws, spread evenly through all chains.
    fn draws(&self, most: usize, progress: &Progress) -> Result<Ensemble<'_>>;
}

/// At least one distribution of the same variables. Each is built when it is needed.
pub struct Ensemble<'a> {
    count: usize,
    member: Box<dyn Fn(usize) -> Joint + Sync + 'a>,
}

impl<'a> Ensemble<'a> {
    /// At most `most` draws of `posterior`, spread evenly. `build` gets the active slots of one,
    /// with their values.
    pub fn thinned(
        posterior: &Posterior<'a>,
        most: usize,
        build: impl Fn(&mut dyn Iterator<Item = (usize, f64)>) -> Joint + Sync + 'a,
    ) -> Result<Self> {
        require(most >= 1, "ndraws", "must be at least 1", most)?;
        let total = posterior.chains().len() * posterior.length();
        let count = most.min(total);
        let all = posterior.chains().iter().flat_map(|&chain| chain.iter()).enumerate();
        let kept =
            all.filter(|&(draw, _)| (draw as u64 * count as u64) % (total as u64) < count as u64);
        let draws: Vec<_> = kept.map(|(_, draw)| draw).collect();
        Ok(Self { count, member: Box::new(move |k| build(&mut draws[k].clone())) })
    }

    /// The number of members.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Member number `k`.
    pub fn member(&self, k: usize) -> Joint {
        (self.member)(k)
    }

    /// Calls `visit(k, member)` for every member in parallel, as the steps of `task`.
    pub(super) fn map<T: Send>(
        &self,
        task: &'static str,
        progress: &Progress,
        visit: impl Fn(usize, &Joint) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        progress.begin(task, self.count);
        let step = |k| visit(k, &self.member(k)).and_then(|found| progress.step().map(|()| found));
        (0..self.count).into_par_iter().map(step).collect()
    }
}

impl From<Joint> for Ensemble<'_> {
    fn from(joint: Joint) -> Self {
        Self { count: 1, member: Box::new(move |_| joint.clone()) }
    }
}

impl Source for Fit {
    /// The diagonal of Θ is the reciprocal of the mean residual variances or, if that is not
    /// positive definite, its own mean.
    fn at_means(&self, progress: &Progress) -> Result<Joint> {
        let (plan, parameters) = (self.plan(), self.plan().parameters());
        if plan.design().is_some() {
            let problem = "must be chosen, with Fit::group: a comparison has a network for each";
            return Err(Error::argument("group", problem));
        }
        let variables = Variable::all(plan.table(), plan.units());
        let joint = |values: &[f64]| {
            Joint::new(&variables, parameters.iter().copied().zip(values.iter().copied()))
        };
        let means: Vec<f64> = self.summary().estimates.iter().map(|row| row.mean).collect();
        let mut harmonic = means.clone();
        let diagonal = (harmonic.iter_mut().zip(&parameters))
            .filter(|(_, parameter)| matches!(parameter, Parameter::Precision { .. }));
        for ((entry, _), variance) in diagonal.zip(self.precision().residual_variances(progress)?) {
            *entry = variance.mean.recip();
        }
        let preferred = joint(&harmonic);
        let mut joint = if preferred.factor().is_ok() { preferred } else { joint(&means) };
        if joint.by_kind().0.is_empty() {
            joint.estimate_means(values(plan.table()).view(), progress)?;
        }
        Ok(joint)
    }

    fn draws(&self, most: usize, progress: &Progress) -> Result<Ensemble<'_>> {
        let (at_means, parameters) = (self.at_means(progress)?, self.plan().parameters());
        Ensemble::thinned(&self.posterior(), most, move |draw| {
            // A Gaussian model has no draws of its means. A mixed model's replace these.
            let means = at_means.by_kind().1.into_iter();
            let means =
                means.map(|variable| (Parameter::Mean { variable }, at_means.mean(variable)));
            let drawn = draw.map(|(slot, value)| (parameters[slot], value));
            Joint::new(at_means.variables(), means.chain(drawn))
        })
    }
}

fn values(table: &Table) -> Array2<f64> {
    let shape = (table.rows(), table.columns().len());
    Array2::from_shape_fn(shape, |(row, i)| table.columns()[i].values[row])
}
