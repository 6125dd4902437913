//! A limit on the work of sampling from a distribution or of searching for one. It is counted in
//! sweeps, so that the outcome for a seed does not depend on the machine.

use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::random::Stream;

/// What sampling draws on: a budget of sweeps, a random stream, and the progress that can cancel it.
pub(crate) struct Resources<'a> {
    /// The Gibbs sweeps that are left. One sweep updates all the chains at one temperature.
    sweeps: usize,
    /// What the user is told when they run out.
    failure: &'static str,
    pub rng: &'a mut Stream,
    pub progress: &'a Progress,
}

impl<'a> Resources<'a> {
    /// The budget for chains to converge to one distribution.
    pub fn for_mixing(rng: &'a mut Stream, progress: &'a Progress) -> Self {
        let failure = "the network's weights are so strong that its distribution falls into \
                       separate modes, and their shares could not be found; simulate fewer \
                       variables or weaker weights";
        Self { sweeps: 1 << 20, failure, rng, progress }
    }

    /// The budget for all the samples of one search for a distribution that has given means.
    pub fn for_matching(sweeps: usize, rng: &'a mut Stream, progress: &'a Progress) -> Self {
        let failure = "no distribution was found that has the data's shares and covariances, \
                       because the discrete variables are too closely tied for so few rows; fit \
                       fewer of them, or more rows";
        Self { sweeps, failure, rng, progress }
    }

    /// Pays for `sweeps` before they are made, so that work which cannot be finished is not begun.
    pub fn spend(&mut self, sweeps: usize) -> Result<()> {
        self.sweeps = self.sweeps.checked_sub(sweeps).ok_or_else(|| self.exhausted())?;
        Ok(())
    }

    /// The error of a search that gives up.
    pub fn exhausted(&self) -> Error {
        Error::Numerical(self.failure.into())
    }
}
