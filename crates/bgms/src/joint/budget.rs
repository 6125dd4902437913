//! A limit on the work of a search. It is counted in sweeps, so that the outcome for a seed does not
//! depend on the machine.

use crate::error::{Error, Result};

/// The Gibbs sweeps that are left, each of all the chains of one rung.
#[derive(Debug)]
pub(crate) struct Budget {
    sweeps: usize,
    /// What the user is told when they run out.
    failure: &'static str,
}

impl Budget {
    /// For the chains of one distribution to reach it.
    pub fn for_mixing() -> Self {
        let failure = "the network's weights are so strong that its distribution falls into \
                       separate modes, and their shares could not be found; simulate fewer \
                       variables or weaker weights";
        Self { sweeps: 1 << 20, failure }
    }

    /// For all the samples of one search for a distribution that has given means.
    pub fn for_matching(sweeps: usize) -> Self {
        let failure = "no distribution was found that has the data's shares and covariances, \
                       because the discrete variables are too closely tied for so few rows; fit \
                       fewer of them, or more rows";
        Self { sweeps, failure }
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
