//! Sets of joint distributions, and those of a fit.

use rayon::prelude::*;

use super::Joint;
use crate::error::{Result, require};
use crate::fit::Fit;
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
    /// The distributions of at most `most` draws, spread evenly through all chains.
    pub fn ensemble(&self, most: usize, progress: &Progress) -> Result<Ensemble<'_>> {
        require(most >= 1, "ndraws", "must be at least 1", most)?;
        self.require_joint().and_then(|()| progress.check())?;
        let (joint, slots) = (self.joints(), self.plan().layout().recorded());
        let total: u64 = self.chains().iter().map(|chain| chain.draws().len() as u64).sum();
        let count = total.min(most as u64);
        let all = (0..).zip(self.chains().iter().flat_map(|chain| chain.draws().iter()));
        let kept: Vec<_> = all.filter(|(number, _)| number * count % total < count).collect();
        let member = move |k: usize| {
            let mut values = vec![0.0; slots];
            kept[k].1.clone().for_each(|(slot, value)| values[slot] = value);
            joint(&values)
        };
        Ok(Ensemble { count: count as usize, member: Box::new(member) })
    }
}
