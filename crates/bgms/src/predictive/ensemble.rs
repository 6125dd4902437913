//! Sets of joint distributions, and those of a fit.

use rayon::prelude::*;

use super::Joint;
use crate::error::{Result, require};
use crate::fit::Inference;
use crate::pool::Pool;
use crate::progress::Progress;

/// At least one distribution of the same variables. Each is built when it is needed.
pub struct Ensemble<'a> {
    count: usize,
    pub(super) pool: Pool,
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

    /// The [corrected](Joint::corrected) members, which rows are drawn from. All are built at once.
    pub(super) fn corrected(&self, progress: &Progress) -> Result<Ensemble<'static>> {
        self.member(0).prepare_correction(progress)?;
        let members =
            self.map("matching the data", progress, |_, joint| joint.corrected(progress))?;
        Ok(Ensemble {
            count: self.count,
            pool: self.pool.clone(),
            member: Box::new(move |k| members[k].clone()),
        })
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
        Self { count: 1, pool: Pool::default(), member: Box::new(move |_| joint.clone()) }
    }
}

impl Inference {
    /// The [`ensemble`](Self::ensemble) of some `draws`, or else the distribution at the posterior means.
    pub(super) fn ensemble_or_means(
        &self,
        draws: Option<usize>,
        progress: &Progress,
    ) -> Result<Ensemble<'_>> {
        match draws {
            Some(most) => self.ensemble(most, progress),
            None => Ok(Ensemble { pool: self.pool.clone(), ..self.at_means(progress)?.into() }),
        }
    }

    /// The distributions of at most `most` draws, spread evenly through all chains.
    pub fn ensemble(&self, most: usize, progress: &Progress) -> Result<Ensemble<'_>> {
        require(most >= 1, "ndraws", "must be at least 1", most)?;
        // Draws under the exact likelihood need no correction.
        let correction =
            self.at_means(progress)?.correction.filter(|_| self.normalisation().is_none());
        let (joint, layout) = (self.joints(), self.plan().layout());
        let kept: Vec<_> = self.thinned(most).collect();
        let count = kept.len();
        let member = move |k: usize| {
            let correction = correction.clone().map(|(shared, _)| (shared, Some(k)));
            Joint { correction, ..joint(&layout.dense(kept[k].clone())) }
        };
        Ok(Ensemble { count, pool: self.pool.clone(), member: Box::new(member) })
    }
}
