//! The short way to a fit.

use std::fmt;
use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Fit, Plan, Rounds, Settling};
use crate::data::{Margins, Shapes, Table};
use crate::error::{Error, Result};
use crate::prior::{EdgePrior, Prior};
use crate::progress::Progress;
use crate::settings::{Likelihood, ModelSettings, SamplerSettings, UpdateMethod};

/// Fits a network with the defaults of `bgms.bgm` in Python. The column types choose the model.
///
/// [`model`](Self::model) and [`sampler`](Self::sampler) set all options at once. The common ones also
/// have a method each, which takes precedence. So the order of the calls does not matter.
#[derive(Clone)]
#[must_use]
pub struct Bgm<'a> {
    table: Table,
    defaults: ModelSettings,
    model: Option<ModelSettings>,
    sampler: Option<SamplerSettings>,
    single_options: Vec<Arc<Setter>>,
    iter: Option<usize>,
    settling: Option<Settling>,
    threads: Option<Threads<'a>>,
    progress: Option<&'a Progress>,
}

/// Sets one option.
type Setter = dyn Fn(&mut ModelSettings, &mut SamplerSettings) + Send + Sync;

/// A rayon pool, as [`Bgm::pool`] takes it.
#[derive(Clone, Debug)]
pub enum Threads<'a> {
    /// The fit keeps it, and so it serves all later calls too: extending, analyses and prediction.
    Shared(Arc<ThreadPool>),
    /// It serves this one call, since the fit outlives the loan.
    Borrowed(&'a ThreadPool),
}

impl From<&Arc<ThreadPool>> for Threads<'_> {
    fn from(pool: &Arc<ThreadPool>) -> Self {
        Self::Shared(pool.clone())
    }
}

impl<'a> From<&'a ThreadPool> for Threads<'a> {
    fn from(pool: &'a ThreadPool) -> Self {
        Self::Borrowed(pool)
    }
}

impl fmt::Debug for Bgm<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Bgm").field(&self.table).field(&self.settings()).finish()
    }
}

impl<'a> Bgm<'a> {
    /// The default fit of a table, with a random seed.
    pub fn new(table: Table) -> Self {
        let (defaults, model, sampler, single_options) = Default::default();
        let (iter, settling, threads, progress) = Default::default();
        Self { table, defaults, model, sampler, single_options, iter, settling, threads, progress }
    }

    /// The settings that count unless [`model`](Self::model) is called.
    pub(crate) fn with_defaults(self, defaults: ModelSettings) -> Self {
        Self { defaults, ..self }
    }

    /// Sets one option, after those that were given all at once.
    pub(crate) fn set(
        mut self,
        option: impl Fn(&mut ModelSettings, &mut SamplerSettings) + Send + Sync + 'static,
    ) -> Self {
        self.single_options.push(Arc::new(option));
        self
    }

    fn settings(&self) -> (ModelSettings, SamplerSettings) {
        let mut model = self.model.as_ref().unwrap_or(&self.defaults).clone();
        let mut sampler = self.sampler.clone().unwrap_or_default();
        sampler.iter = self.iter.unwrap_or(sampler.iter);
        self.single_options.iter().for_each(|set| set(&mut model, &mut sampler));
        (model, sampler)
    }

    /// Every option that defines the posterior.
    pub fn model(self, model: ModelSettings) -> Self {
        Self { model: Some(model), ..self }
    }

    /// Every option of the sampler, the number of draws included.
    pub fn sampler(self, sampler: SamplerSettings) -> Self {
        Self { sampler: Some(sampler), ..self }
    }

    /// The prior of the weight of an edge that is present.
    pub fn interaction_prior(self, prior: Prior) -> Self {
        self.set(move |model, _| model.interaction_prior = prior)
    }

    /// The prior of the graph.
    pub fn edge_prior(self, prior: EdgePrior) -> Self {
        self.set(move |model, _| model.edge_prior = prior.clone())
    }

    /// Which continuous columns are replaced by their normal scores.
    pub fn margins(self, margins: Margins) -> Self {
        self.set(move |model, _| model.margins = margins.clone())
    }

    /// Which numeric covariates can enter as curves.
    pub fn covariate_shape(self, shapes: Shapes) -> Self {
        self.set(move |model, _| model.covariate_shape = shapes.clone())
    }

    /// The likelihood of the discrete variables.
    pub fn likelihood(self, likelihood: Likelihood) -> Self {
        self.set(move |model, _| model.likelihood = likelihood)
    }

    /// Whether edges can be absent.
    pub fn edge_selection(self, select: bool) -> Self {
        self.set(move |model, _| model.edge_selection = select)
    }

    /// The sampler.
    pub fn update_method(self, method: UpdateMethod) -> Self {
        self.set(move |_, sampler| sampler.update_method = method)
    }

    /// The draws kept from each chain. By default they go on until the fit has
    /// [converged](Fit::converged).
    pub fn iter(self, iter: usize) -> Self {
        Self { iter: Some(iter), ..self }
    }

    /// The number of chains.
    pub fn chains(self, chains: usize) -> Self {
        self.set(move |_, sampler| sampler.chains = chains)
    }

    /// Fixes every draw.
    pub fn seed(self, seed: u64) -> Self {
        self.set(move |_, sampler| sampler.seed = seed)
    }

    /// Goes on sampling until the verdicts have settled.
    pub fn until_settled(self, settling: Settling) -> Self {
        Self { settling: Some(settling), ..self }
    }

    /// Runs on this pool. Given as an `&Arc`, it also serves every later call on the fit. By default a
    /// pool with a thread for each core is started and ended, and later calls use the caller's current one.
    pub fn pool(self, pool: impl Into<Threads<'a>>) -> Self {
        Self { threads: Some(pool.into()), ..self }
    }

    /// Reports to `progress`, through which another thread can watch and cancel the fit.
    pub fn progress(self, progress: &'a Progress) -> Self {
        Self { progress: Some(progress), ..self }
    }

    /// Checks the options, samples and summarises.
    pub fn fit(self) -> Result<Fit> {
        let unwatched = Progress::default();
        let progress = self.progress.unwrap_or(&unwatched);
        let (model, sampler) = self.settings();
        let iter = self.iter.or(self.sampler.map(|given| given.iter));
        let job = || {
            let plan = Plan::new(self.table, model, &sampler, progress)?;
            Rounds::new(iter, self.settling).run(&plan, progress)
        };
        match self.threads {
            Some(Threads::Shared(pool)) => pool.install(job).map(|fit| fit.on_pool(pool)),
            Some(Threads::Borrowed(pool)) => pool.install(job),
            None => ThreadPoolBuilder::new()
                .build()
                .map_err(|error| Error::System(error.to_string()))?
                .install(job),
        }
    }
}
