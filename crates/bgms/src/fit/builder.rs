//! The short way to a fit.

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Fit, Plan, Rounds, Settling};
use crate::data::{Margins, Shapes, Table};
use crate::error::{Error, Result};
use crate::prior::{EdgePrior, Prior};
use crate::progress::Progress;
use crate::settings::Comparison;
use crate::settings::{Likelihood, ModelSettings, SamplerSettings, UpdateMethod};

/// Fits a network with the defaults of `bgms.bgm` in Python. The column types choose the model.
///
/// [`model`](Self::model) and [`sampler`](Self::sampler) set all options at once. The common ones also
/// have methods of their own, which take precedence. So the order of the calls does not matter.
#[derive(Clone, Debug)]
#[must_use]
pub struct Bgm<'a> {
    table: Table,
    choices: Choices,
    settling: Option<Settling>,
    pool: Option<&'a ThreadPool>,
    progress: Option<&'a Progress>,
}

/// What each method was given, if it was called.
#[derive(Clone, Debug, Default)]
struct Choices {
    model: Option<ModelSettings>,
    interaction_prior: Option<Prior>,
    edge_prior: Option<EdgePrior>,
    margins: Option<Margins>,
    covariate_shape: Option<Shapes>,
    likelihood: Option<Likelihood>,
    edge_selection: Option<bool>,
    comparison: Option<Comparison>,
    sampler: Option<SamplerSettings>,
    update_method: Option<UpdateMethod>,
    iter: Option<usize>,
    chains: Option<usize>,
    seed: Option<u64>,
}

impl Choices {
    /// The settings, and the length of the run if one was chosen.
    fn resolve(self) -> (ModelSettings, SamplerSettings, Option<usize>) {
        let defaults = self.comparison.clone().map(ModelSettings::comparing).unwrap_or_default();
        let given = self.model.unwrap_or(defaults);
        let model = ModelSettings {
            interaction_prior: self.interaction_prior.unwrap_or(given.interaction_prior),
            edge_prior: self.edge_prior.unwrap_or(given.edge_prior),
            margins: self.margins.unwrap_or(given.margins),
            covariate_shape: self.covariate_shape.unwrap_or(given.covariate_shape),
            likelihood: self.likelihood.unwrap_or(given.likelihood),
            edge_selection: self.edge_selection.unwrap_or(given.edge_selection),
            comparison: self.comparison.or(given.comparison),
            ..given
        };
        let iter = self.iter.or(self.sampler.as_ref().map(|sampler| sampler.iter));
        let given = self.sampler.unwrap_or_default();
        let sampler = SamplerSettings {
            update_method: self.update_method.unwrap_or(given.update_method),
            iter: iter.unwrap_or(given.iter),
            chains: self.chains.unwrap_or(given.chains),
            seed: self.seed.unwrap_or(given.seed),
            ..given
        };
        (model, sampler, iter)
    }
}

impl<'a> Bgm<'a> {
    /// The default fit of a table, with a random seed.
    pub fn new(table: Table) -> Self {
        Self { table, choices: Choices::default(), settling: None, pool: None, progress: None }
    }

    /// Every option that defines the posterior.
    pub fn model(mut self, model: ModelSettings) -> Self {
        self.choices.model = Some(model);
        self
    }

    /// Every option of the sampler, the number of draws included.
    pub fn sampler(mut self, sampler: SamplerSettings) -> Self {
        self.choices.sampler = Some(sampler);
        self
    }

    /// The prior of the weight of an edge that is present.
    pub fn interaction_prior(mut self, prior: Prior) -> Self {
        self.choices.interaction_prior = Some(prior);
        self
    }

    /// The prior of the graph.
    pub fn edge_prior(mut self, prior: EdgePrior) -> Self {
        self.choices.edge_prior = Some(prior);
        self
    }

    /// Which continuous columns are replaced by their normal scores.
    pub fn margins(mut self, margins: Margins) -> Self {
        self.choices.margins = Some(margins);
        self
    }

    /// Which numeric covariates can enter as curves.
    pub fn covariate_shape(mut self, shapes: Shapes) -> Self {
        self.choices.covariate_shape = Some(shapes);
        self
    }

    /// The likelihood of the discrete variables.
    pub fn likelihood(mut self, likelihood: Likelihood) -> Self {
        self.choices.likelihood = Some(likelihood);
        self
    }

    /// Whether edges can be absent.
    pub fn edge_selection(mut self, select: bool) -> Self {
        self.choices.edge_selection = Some(select);
        self
    }

    /// Compares the networks of groups of rows, as `bgms.bgm_compare` does. See [`Fit::group`].
    pub fn compare(mut self, comparison: Comparison) -> Self {
        self.choices.comparison = Some(comparison);
        self
    }

    /// The sampler.
    pub fn update_method(mut self, method: UpdateMethod) -> Self {
        self.choices.update_method = Some(method);
        self
    }

    /// The draws kept from each chain. By default they go on until the fit has
    /// [converged](Fit::converged).
    pub fn iter(mut self, iter: usize) -> Self {
        self.choices.iter = Some(iter);
        self
    }

    /// The number of chains.
    pub fn chains(mut self, chains: usize) -> Self {
        self.choices.chains = Some(chains);
        self
    }

    /// Fixes every draw.
    pub fn seed(mut self, seed: u64) -> Self {
        self.choices.seed = Some(seed);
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
        let (model, sampler, iter) = self.choices.resolve();
        let job = || {
            let plan = Plan::new(self.table, model, &sampler, progress)?;
            Rounds::new(iter, self.settling).run(&plan, progress)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Column;
    use crate::testing::normals;

    #[test]
    fn the_order_of_the_calls_does_not_matter() {
        let column = |seed| Column::continuous(format!("x{seed}"), normals(seed, 40));
        let table = Table::new((0..3).map(column).collect()).unwrap();
        let calls: [for<'a> fn(Bgm<'a>) -> Bgm<'a>; 6] = [
            |bgm| bgm.seed(1),
            |bgm| bgm.sampler(SamplerSettings { seed: 2, chains: 1, ..SamplerSettings::default() }),
            |bgm| bgm.iter(20),
            |bgm| bgm.compare(Comparison::of(["a", "b"].repeat(20))),
            |bgm| bgm.model(ModelSettings { standardize: false, ..ModelSettings::default() }),
            |bgm| bgm.edge_prior(EdgePrior::Bernoulli(0.2)),
        ];
        let start = Bgm::new(table);
        let forwards = calls.iter().fold(start.clone(), |bgm, call| call(bgm)).fit().unwrap();
        let backwards = calls.iter().rev().fold(start, |bgm, call| call(bgm)).fit().unwrap();
        assert_eq!(forwards.chains()[0].draws(), backwards.chains()[0].draws());
        let (model, sampler) =
            (forwards.plan().model_settings(), forwards.plan().sampler_settings());
        assert_eq!((sampler.seed, sampler.chains, sampler.iter), (1, 1, 20));
        assert!(model.comparison.is_some() && !model.standardize);
        assert_eq!(model.edge_prior, EdgePrior::Bernoulli(0.2));
    }
}
