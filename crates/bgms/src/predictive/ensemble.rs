//! Sets of joint distributions, and those of a fit.

use ndarray::Array2;
use rayon::prelude::*;

use super::{Joint, Variable};
use crate::data::Table;
use crate::error::{Error, Result, require};
use crate::fit::Fit;
use crate::network::Parameter;
use crate::progress::Progress;

/// At least one distribution of the same variables. Each is built when it is needed.
pub struct Ensemble<'a> {
    count: usize,
    member: Box<dyn Fn(usize) -> Joint + Sync + 'a>,
}

impl Ensemble<'_> {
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

impl Fit {
    /// The distribution at the posterior means.
    ///
    /// The diagonal of Θ is the reciprocal of the mean residual variances or, if that is not
    /// positive definite, its own mean.
    pub fn at_means(&self, progress: &Progress) -> Result<Joint> {
        let (plan, parameters) = (self.plan(), self.plan().parameters());
        if plan.design().is_some() {
            let problem = "must be chosen, with Fit::group: a comparison has a network for each";
            return Err(Error::argument("group", problem));
        }
        let variables = Variable::of(plan);
        let joint = |values: &[f64]| {
            Joint::new(&variables, parameters.iter().copied().zip(values.iter().copied()))
        };
        let means: Vec<f64> = self.summary().estimates.iter().map(|row| row.mean).collect();
        let mut harmonic = means.clone();
        let diagonal = (harmonic.iter_mut().zip(&parameters))
            .filter(|(_, parameter)| matches!(parameter, Parameter::Precision { .. }));
        for ((entry, _), variance) in diagonal.zip(self.residual_variances(progress)?) {
            *entry = variance.mean.recip();
        }
        let preferred = joint(&harmonic);
        let mut joint = if preferred.factor().is_ok() { preferred } else { joint(&means) };
        if joint.by_kind().0.is_empty() {
            joint.estimate_means(values(plan.table()).view(), progress)?;
        }
        Ok(joint)
    }

    /// The distributions of at most `most` draws, spread evenly through all chains.
    pub fn ensemble(&self, most: usize, progress: &Progress) -> Result<Ensemble<'_>> {
        require(most >= 1, "ndraws", "must be at least 1", most)?;
        let (at_means, parameters) = (self.at_means(progress)?, self.plan().parameters());
        let total: u64 = self.chains().iter().map(|chain| chain.draws().len() as u64).sum();
        let count = total.min(most as u64);
        let all = (0..).zip(self.chains().iter().flat_map(|chain| chain.draws().iter()));
        let kept: Vec<_> = all.filter(|(number, _)| number * count % total < count).collect();
        let member = move |k: usize| {
            // A Gaussian model has no draws of its means. A mixed model's replace these.
            let mean = |variable| (Parameter::Mean { variable }, at_means.mean(variable));
            let drawn = kept[k].1.clone().map(|(slot, value)| (parameters[slot], value));
            Joint::new(&at_means.variables, at_means.by_kind().1.into_iter().map(mean).chain(drawn))
        };
        Ok(Ensemble { count: count as usize, member: Box::new(member) })
    }
}

pub(super) fn values(table: &Table) -> Array2<f64> {
    let shape = (table.rows(), table.columns().len());
    Array2::from_shape_fn(shape, |(row, i)| table.columns()[i].values[row])
}
