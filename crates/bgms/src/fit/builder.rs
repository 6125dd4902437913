//! The short way to a fit.

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Fit, Plan, Settling};
use crate::data::{Margins, Shapes, Table};
use crate::error::{Error, Result};
use crate::prior::{EdgePrior, Prior};
use crate::progress::Progress;
use crate::settings::Comparison;
use crate::settings::{Likelihood, ModelSettings, SamplerSettings, UpdateMethod};

/// Fits a network with the defaults of `bgms.bgm` in Python. The column types choose the model.
///
/// The common options have methods of their own, and [`model`](Self::model) and
/// [`sampler`](Self::sampler) set all of them at once.
#[derive(Clone, Debug)]
#[must_use]
pub struct Bgm<'a> {
    table: Table,
    model: ModelSettings,
    sampler: SamplerSettings,
    /// Whether these were chosen, or are defaults that may yet change.
    has_edge_prior: bool,
    has_iter: bool,
    settling: Option<Settling>,
    pool: Option<&'a ThreadPool>,
    progress: Option<&'a Progress>,
}

impl<'a> Bgm<'a> {
    /// The default fit of a table, with a random seed.
    pub fn new(table: Table) -> Self {
        let (model, sampler) = Default::default();
        Self {
            table,
            model,
            sampler,
            has_edge_prior: false,
            has_iter: false,
            settling: None,
            pool: None,
            progress: None,
        }
    }

    /// Replaces every option that defines the posterior.
    pub fn model(self, model: ModelSettings) -> Self {
        Self { model, has_edge_prior: true, ..self }
    }

    /// Replaces every option of the sampler.
    pub fn sampler(self, sampler: SamplerSettings) -> Self {
        Self { sampler, has_iter: true, ..self }
    }

    /// The prior of the weight of an edge that is present.
    pub fn interaction_prior(mut self, prior: Prior) -> Self {
        self.model.interaction_prior = prior;
        self
    }

    /// The prior of the graph.
    pub fn edge_prior(mut self, prior: EdgePrior) -> Self {
        (self.model.edge_prior, self.has_edge_prior) = (prior, true);
        self
    }

    /// Which continuous columns are replaced by their normal scores.
    pub fn margins(mut self, margins: Margins) -> Self {
        self.model.margins = margins;
        self
    }

    /// Which numeric covariates can enter as curves.
    pub fn covariate_shape(mut self, shapes: Shapes) -> Self {
        self.model.covariate_shape = shapes;
        self
    }

    /// The likelihood of the discrete variables.
    pub fn likelihood(mut self, likelihood: Likelihood) -> Self {
        self.model.likelihood = likelihood;
        self
    }

    /// Whether edges can be absent.
    pub fn edge_selection(mut self, select: bool) -> Self {
        self.model.edge_selection = select;
        self
    }

    /// Compares the networks of groups of rows, as `bgms.bgm_compare` does. See [`Fit::group`].
    pub fn compare(mut self, comparison: Comparison) -> Self {
        if !self.has_edge_prior {
            self.model.edge_prior = Comparison::DEFAULT_PRIOR;
        }
        self.model.comparison = Some(comparison);
        self
    }

    /// The sampler.
    pub fn update_method(mut self, method: UpdateMethod) -> Self {
        self.sampler.update_method = method;
        self
    }

    /// The draws kept from each chain. By default they go on until the fit has
    /// [converged](Fit::converged).
    pub fn iter(mut self, iter: usize) -> Self {
        (self.sampler.iter, self.has_iter) = (iter, true);
        self
    }

    /// The number of chains.
    pub fn chains(mut self, chains: usize) -> Self {
        self.sampler.chains = chains;
        self
    }

    /// Fixes every draw.
    pub fn seed(mut self, seed: u64) -> Self {
        self.sampler.seed = seed;
        self
    }

    /// Goes on sampling until the verdicts have settled.
    pub fn until_settled(self, settling: Settling) -> Self {
        Self { settling: Some(settling), ..self }
    }

    /// Runs on this pool. By default the fit starts a pool of its own, with a thread for each core.
    pub fn pool(self, pool: &'a ThreadPool) -> Self {
        Self { pool: Some(pool), ..self }
    }

    /// Reports to `progress`, through which another thread can watch and cancel the fit.
    pub fn progress(self, progress: &'a Progress) -> Self {
        Self { progress: Some(progress), ..self }
    }

    /// Checks the options, samples and summarises.
    pub fn fit(self) -> Result<Fit> {
        let unwatched = Progress::default();
        let progress = self.progress.unwrap_or(&unwatched);
        let job = || {
            let plan = Plan::new(self.table, self.model, &self.sampler, progress)?;
            let fit = if self.has_iter { plan.fit(progress)? } else { plan.converged(progress)? };
            match &self.settling {
                Some(settling) => fit.settled(settling, progress),
                None => Ok(fit),
            }
        };
        match self.pool {
            Some(pool) => pool.install(job),
            None => ThreadPoolBuilder::new()
                .build()
                .map_err(|error| Error::System(error.to_string()))?
                .install(job),
        }
    }
}
