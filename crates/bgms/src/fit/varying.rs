//! What a fit needs whose weights differ from row to row.

use super::{AnyPlan, Inference};
use crate::data::{Table, Units};
use crate::error::Result;
use crate::joint::{Joint, PartialMoments, Variable};
use crate::kernel::Matrix;
use crate::mcmc::{Chain, Draws};
use crate::model::conditional::{ConditionalModel, RowConditionals};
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
        let latent = &self.chains[0].state().latent;
        let means = Vec::from_iter(self.summary.estimates.iter().map(|row| row.mean));
        let strata = model.on_fitted_rows(&means, latent)?;
        strata.iter().try_for_each(|(table, rows)| add_moments(table, rows, moments, progress))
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

/// Adds the rows of a `table` to the `moments`, given their conditionals.
fn add_moments(
    table: &Table,
    rows: &RowConditionals,
    moments: &mut PartialMoments,
    progress: &Progress,
) -> Result<()> {
    // The edges of unordered variables are measured apart.
    let is_unordered = |node: usize| table.columns()[node].is_unordered();
    // Continuous variables are taken as their scores u, which have a conditional sd of 1.
    let stated = |parameter: Parameter| match parameter {
        Parameter::Precision { .. } => Some((parameter, 1.0)),
        Parameter::Mean { .. } | Parameter::Effect { .. } | Parameter::TotalEffect { .. } => None,
        Parameter::Weight { a, b } if is_unordered(a) || is_unordered(b) => None,
        _ => Some((parameter, rows.coefficients(parameter)[0])),
    };
    let variables = Variable::all(table, std::iter::repeat(Units::IDENTITY));
    let joint = Joint::new(&variables, Parameter::all(table).into_iter().filter_map(stated));
    let [mut scores, mut rests] = [(); 2].map(|()| Matrix::zeros(variables.len(), table.rows()));
    for (node, variable) in variables.iter().enumerate().filter(|(k, _)| !is_unordered(*k)) {
        for (row, (score, rest)) in rows.scores_and_rests(node).into_iter().enumerate() {
            let of_code = variable.categories().map(|_| variable.score(rows.value(node, row)));
            (scores[(node, row)], rests[(node, row)]) = (of_code.unwrap_or(score), rest);
        }
    }
    moments.add_given(&joint, (&scores, Some(&rests)), |row| table.weight(row), progress)
}
