//! The network of one stratum, in a model that has a network for each.

use std::sync::Arc;

use super::joint::AtMeans;
use super::{Inference, Plan};
use crate::data::Table;
use crate::error::{Error, Result, require};
use crate::joint::Joint;
use crate::mcmc::{Chain, Draws};
use crate::model::conditional::ConditionalModel;
use crate::model::{Model, Parameter, State};
use crate::pool::enter;
use crate::progress::Progress;

impl Inference {
    /// The rows of one `stratum`, and the parameters that each draw gives it.
    pub(crate) fn stratum(&self, stratum: usize, progress: &Progress) -> Result<Self> {
        enter!(self.pool, self.stratum(stratum, progress));
        let Some(model) = self.plan.stratified() else {
            return Err(Error::argument("group", "needs a fit that has groups"));
        };
        let mut parts = self.plan.model_settings().strata().split(self.plan.table())?;
        let requirement = format!("must be below {}", parts.len());
        require(stratum < parts.len(), "group", &requirement, stratum)?;
        let plan = self.plan.of_stratum(stratum, parts.swap_remove(stratum).into_owned())?;
        let chain = |chain: &Chain| {
            let draws = stratum_draws(model, stratum, chain.draws(), &plan, progress)?;
            Ok(chain.with_draws(draws).without_hyperparameters())
        };
        let chains = self.chains.iter().map(chain).collect::<Result<_>>()?;
        // The strata share one s, so that their standardised weights differ where their weights do.
        let at_means = AtMeans {
            means: self.stratum_means(model, stratum),
            moments: Vec::from_iter(self.at_means.moments.get(stratum).cloned()),
            ..self.at_means.clone()
        };
        let inflation = plan.variance_inflation();
        let summarised = Self::new(plan, chains, &[], &inflation, progress)?;
        Ok(Self { at_means, pool: self.pool.clone(), ..summarised })
    }

    /// The means of a stratum's columns and terms, over the cells that each chain imputed last.
    fn stratum_means(&self, model: &ConditionalModel, stratum: usize) -> Vec<f64> {
        let by_chain: Vec<_> =
            self.chains.iter().map(|chain| model.means(stratum, &chain.state().latent)).collect();
        let mean = |k| by_chain.iter().map(|means| means[k]).sum::<f64>() / by_chain.len() as f64;
        (0..by_chain[0].len()).map(mean).collect()
    }

    /// Each stratum's distribution at the posterior means, with its rows; `None` for a single network.
    pub(super) fn strata_at_means(&self) -> Result<Option<Vec<(Joint, Table)>>> {
        let Some(model) = self.plan.stratified() else { return Ok(None) };
        let means: Vec<f64> = self.summary.estimates.iter().map(|row| row.mean).collect();
        let mut found = Vec::new();
        let parts = self.plan.model_settings().strata().split(self.plan.table())?;
        for (stratum, rows) in parts.into_iter().map(|rows| rows.into_owned()).enumerate() {
            let (wanted, alone) =
                (Parameter::all(&rows), self.plan.of_stratum(stratum, rows.clone())?);
            let mut network = vec![0.0; wanted.len()];
            model.write_network(stratum, &means, (&wanted, &alone.units()), &mut network);
            found.push((alone.joints(&self.stratum_means(model, stratum))(&network), rows));
        }
        Ok(Some(found))
    }
}

/// The `draws` of the whole model, as draws of the single network that `alone` plans.
fn stratum_draws(
    model: &ConditionalModel,
    stratum: usize,
    draws: &Draws,
    alone: &Plan,
    progress: &Progress,
) -> Result<Draws> {
    // The values are in the units of the fit already.
    let layout = alone.layout().clone().with_units(Arc::default());
    let (wanted, units) = (Parameter::all(alone.table()), alone.units());
    let (mut converted, mut state) = (Draws::new(&layout, false), State::zeros(&layout, 0));
    let (mut values, mut network) = (vec![0.0; model.layout().recorded()], vec![0.0; wanted.len()]);
    state.graph.fill(true);
    for (draw, &statistics) in draws.iter().zip(draws.statistics()) {
        progress.check()?;
        values.fill(0.0);
        draw.for_each(|(slot, value)| values[slot] = value);
        match alone.conditional() {
            Some(alone) => network = model.slots_alone(stratum, &values, alone),
            None => model.write_network(stratum, &values, (&wanted, &units), &mut network),
        }
        let (sampled, generated) = network.split_at(layout.slots());
        state.parameters.copy_from_slice(sampled);
        converted.record(&layout, (&state, generated), None, statistics)?;
    }
    Ok(converted)
}
