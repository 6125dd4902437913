//! What a fit needs whose weights differ from row to row.

use super::{AnyPlan, Inference};
use crate::data::Units;
use crate::error::Result;
use crate::joint::{Joint, PartialMoments, Variable};
use crate::kernel::Matrix;
use crate::mcmc::{Chain, Draws};
use crate::model::conditional::ConditionalModel;
use crate::model::{Parameter, State};
use crate::progress::Progress;

impl Inference {
    /// Adds the fitted rows to the `moments` that standardise the weights. Each row has its own
    /// conditionals at the posterior means, and each pair its average weight.
    pub(super) fn add_varying_moments(
        &self,
        model: &ConditionalModel,
        moments: &mut PartialMoments,
        progress: &Progress,
    ) -> Result<()> {
        let (table, latent) = (self.plan.table(), &self.chains[0].state().latent);
        let Some(mut rows) = model.on_fitted_rows(latent)? else { return Ok(()) };
        let means = Vec::from_iter(self.summary.estimates.iter().map(|row| row.mean));
        rows.set(&means);
        // Continuous variables are taken as their scores u, which have a conditional sd of 1.
        let stated = |parameter: Parameter| match parameter {
            Parameter::Precision { .. } => Some((parameter, 1.0)),
            Parameter::Mean { .. } | Parameter::Effect { .. } | Parameter::TotalEffect { .. } => {
                None
            }
            _ => Some((parameter, means[model.terms.summands_of(parameter).first()?.0])),
        };
        let variables = Variable::all(table, std::iter::repeat(Units::IDENTITY));
        let joint = Joint::new(&variables, Parameter::all(table).into_iter().filter_map(stated));
        let score = |node: usize, row: usize| match variables[node].categories() {
            Some(_) => variables[node].score(rows.values()[(node, row)]),
            None => rows.score_and_rest(node, row).0,
        };
        let scores = Matrix::from_fn(variables.len(), table.rows(), score);
        let rests = Matrix::from_fn(variables.len(), table.rows(), |node, row| {
            rows.score_and_rest(node, row).1
        });
        moments.add_given(&joint, (&scores, Some(&rests)), |row| table.weight(row), progress)
    }
}

impl<P: AnyPlan + Clone> Inference<P> {
    /// A view whose draws are those of this fit, inflated as they are reported, after a `change` to
    /// the values of all slots. It has only the indicators that are `kept`, always on and untested.
    pub(crate) fn derived(
        &self,
        kept: std::ops::Range<usize>,
        change: impl Fn(&mut [f64]),
        progress: &Progress,
    ) -> Result<Self> {
        let (layout, posterior) = (self.plan.model().layout(), self.posterior());
        let (mut state, mut reported) = (State::zeros(layout, 0), posterior.draws());
        state.graph[kept].fill(true);
        let chain = |chain: &Chain| {
            let mut draws = Draws::new(layout, false);
            for (&statistics, draw) in chain.draws().statistics().iter().zip(&mut reported) {
                progress.check()?;
                state.parameters = layout.dense(draw);
                change(&mut state.parameters);
                // A draw is in the units that are reported, and a state in those of the model.
                state.parameters.iter_mut().enumerate().for_each(|(k, x)| *x /= layout.unit(k));
                let generated = state.parameters.split_off(layout.slots());
                draws.record(layout, (&state, &generated), None, statistics)?;
            }
            Ok(chain.with_draws(draws))
        };
        let chains = self.chains.iter().map(chain).collect::<Result<_>>()?;
        let view = Self::new(self.plan.clone(), chains, &[], &[], progress)?;
        Ok(Self { at_means: self.at_means.clone(), pool: self.pool.clone(), ..view })
    }
}
