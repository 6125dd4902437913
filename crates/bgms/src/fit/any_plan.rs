//! What a fit needs from a plan, and the plan of a model that was written outside the crate.

use super::{Fit, Inference, Rounds};
use crate::error::Result;
use crate::mcmc::{Chain, Run};
use crate::model::{Model, Schema};
use crate::prior::GraphPrior;
use crate::progress::Progress;
use crate::settings::SamplerSettings;

/// A model with its priors and sampler settings: a [`Plan`](super::Plan) or a [`CustomPlan`].
pub trait AnyPlan: Send + Sync {
    /// The model, before any sampling.
    fn model(&self) -> &dyn Model;

    /// A copy of the model for one chain to move.
    fn copy_model(&self) -> Result<Box<dyn Model>>;

    /// The priors of the graph, and the sampler's settings.
    fn run(&self) -> &Run;

    /// What the slots, the indicators and the networks are.
    fn schema(&self) -> &Schema;

    /// The draws that a run without a given length starts with.
    fn first_iter(&self) -> usize {
        SamplerSettings::ITER
    }

    /// Whether a warning can offer the joint graph prior, or another Z-ratio method, as its remedy.
    fn has_other_graph_priors(&self) -> bool {
        true
    }

    /// This plan with `iter` draws in each chain.
    fn resized(&self, iter: usize) -> Result<Self>
    where
        Self: Sized;

    /// Summarises chains that are known to belong to this plan.
    #[doc(hidden)]
    fn infer(self, chains: Vec<Chain>, progress: &Progress) -> Result<Inference<Self>>
    where
        Self: Sized;
}

/// The plan of any [`Model`]. Its [`Fit`] has the networks that the model's [`Schema`] names, and
/// takes their weights as standardised already, unless that says otherwise. `examples/custom_model.rs` shows one.
#[derive(Clone, Debug)]
pub struct CustomPlan<M> {
    model: M,
    run: Run,
    schema: Schema,
}

impl<M: Model + Clone + Sync + 'static> CustomPlan<M> {
    /// Checks the prior, the settings and the model's schema against the model.
    pub fn new(mut model: M, prior: GraphPrior, settings: &SamplerSettings) -> Result<Self> {
        let run = Run::new(&mut model, prior, settings)?;
        Self::with_run(model, run)
    }

    /// The plan of a `run` of `model` that was set up further, as by [`Run::hold`] or [`Run::normalise`].
    pub fn with_run(model: M, run: Run) -> Result<Self> {
        let schema = run.schema(&model);
        schema.check(model.layout()).map(|()| Self { model, run, schema })
    }

    /// Samples the settings' number of draws, on the current rayon pool.
    pub fn fit(self, progress: &Progress) -> Result<Fit<Self>> {
        Fit::sample(self, progress)
    }

    /// Samples until no [draws are missing](Inference::missing_draws).
    pub fn converged(&self, progress: &Progress) -> Result<Fit<Self>> {
        Rounds::new(None, None).run(self, progress)
    }
}

impl<M: Model + Clone + Sync + 'static> AnyPlan for CustomPlan<M> {
    fn model(&self) -> &dyn Model {
        &self.model
    }

    fn copy_model(&self) -> Result<Box<dyn Model>> {
        Ok(Box::new(self.model.clone()))
    }

    fn run(&self) -> &Run {
        &self.run
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn resized(&self, iter: usize) -> Result<Self> {
        let mut plan = self.clone();
        plan.run.set_iter(iter).map(|()| plan)
    }

    fn infer(self, chains: Vec<Chain>, progress: &Progress) -> Result<Inference<Self>> {
        Inference::by_schema(self, chains, progress)
    }
}

impl<P: AnyPlan> Inference<P> {
    /// Summarises `chains` from nothing but the plan's schema and its run.
    pub(crate) fn by_schema(plan: P, chains: Vec<Chain>, progress: &Progress) -> Result<Self> {
        let prior_log_odds = plan.run().marginal_log_odds(progress)?;
        Self::new(plan, chains, &prior_log_odds, &[], progress)?.with_sizes(&[], progress)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Column, Table};
    use crate::fit::Plan;
    use crate::model::ggm::Ggm;
    use crate::model::{Dimension, Label, NetworkSchema};
    use crate::prior::EdgePrior;
    use crate::settings::{ModelSettings, UpdateMethod};
    use crate::testing::{normals, settings};
    use crate::zratio::Hierarchy;

    fn gaussian() -> (Ggm, Plan) {
        let column = |seed| Column::continuous(format!("x{seed}"), normals(seed, 40));
        let (table, progress) =
            (Table::new((0..4).map(column).collect()).unwrap(), &Progress::default());
        let sampler = settings(UpdateMethod::Gibbs, 50);
        let plan = Plan::new(table.clone(), ModelSettings::default(), &sampler, progress).unwrap();
        (Ggm::new(table.into(), plan.model_settings(), progress).unwrap(), plan)
    }

    #[test]
    fn a_schema_or_priors_that_do_not_suit_the_model_are_refused() {
        let (model, plan) = gaussian();
        let faults: [fn(&mut Schema); 7] = [
            |schema| schema.networks.push(NetworkSchema::new("other", "lacking", None)),
            |schema| schema.networks[0].contrasts = vec![vec![1.0, -1.0]],
            |schema| schema.families[0].dimension = Dimension::OrderedPairs,
            |schema| schema.blocks[1].slots.reverse(),
            |schema| schema.blocks[0].slots[1] = 0,
            |schema| {
                schema.blocks[0].dimensions[0] = Dimension::Listed("", vec![Label::Node(4); 4])
            },
            |schema| schema.held.push(None),
        ];
        assert!(plan.schema().check(plan.layout()).is_ok());
        for spoil in faults {
            let mut schema = plan.schema().clone();
            spoil(&mut schema);
            assert!(schema.check(plan.layout()).is_err());
        }
        for names in [&["indicator"][..], &[], &["lacking"], &["indicator", "indicator"]] {
            let priors = names.iter().map(|&name| (name, EdgePrior::Bernoulli(0.5))).collect();
            let prior = GraphPrior::ByFamily(priors);
            let custom = CustomPlan::new(model.clone(), prior, plan.sampler_settings());
            assert_eq!(custom.is_ok(), names == ["indicator"]);
        }
    }

    #[test]
    fn each_precision_matrix_has_an_engine_to_itself() {
        let ((model, plan), progress) = (gaussian(), &Progress::default());
        let mut run = plan.run.clone();
        let second = Hierarchy::new(plan.engine().unwrap().clone(), (0..6).collect(), 1);
        run.normalise(second.unwrap()).unwrap();
        let fit = CustomPlan::with_run(model, run).unwrap().fit(progress).unwrap();
        let (chain, built_in) = (&fit.chains[0], plan.sample_chain(0, progress).unwrap());
        assert_eq!(chain.draws(), built_in.draws());
        // This model asks only the first.
        let evaluations = chain.zratio.iter().map(|report| report.counters.evaluations > 0);
        assert_eq!(Vec::from_iter(evaluations), [true, false]);
    }
}
