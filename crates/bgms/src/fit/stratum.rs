//! What only a comparison has: the network of each group, and the sizes of their differences.

use std::sync::Arc;

use ndarray::Array2;

use super::joint::AtMeans;
use super::model::BuiltIn;
use super::{Fit, Plan};
use crate::data::Table;
use crate::error::{Error, Result, require};
use crate::joint::Joint;
use crate::mcmc::{Chain, Draws};
use crate::model::conditional::Compare;
use crate::model::{Model, Parameter, State};
use crate::posterior::{Inflation, Posterior};
use crate::progress::Progress;
use crate::settings::Comparison;

impl Fit {
    fn comparison(&self) -> Option<(&Compare, &Comparison)> {
        let BuiltIn::Compare(model) = &self.plan.model else { return None };
        Some((model, self.plan.model_settings().comparison.as_ref()?))
    }

    /// In a comparison, the matrix C of groups × contrasts: a group's parameter is its baseline
    /// plus its row of C times the contrasts.
    pub fn contrasts(&self) -> Option<Array2<f64>> {
        let design = self.comparison()?.0.design();
        let shape = (design.groups(), design.groups() - 1);
        Some(Array2::from_shape_fn(shape, |(group, k)| design.coefficients(group)[k + 1]))
    }

    /// The network of one group of a comparison, on the current rayon pool: that group's rows, and
    /// its own parameters in every draw. It reads like a fit without edge selection, but its weights
    /// are per conditional standard deviation of a continuous variable, as in the comparison.
    ///
    /// Its chains are still those of the comparison, which is the fit to extend or to store.
    ///
    /// ```
    /// use bgms::{Bgm, Column, Comparison, Progress, Table, Verdict};
    ///
    /// // `b` mostly copies `a` among the patients, and is unrelated to it among the controls.
    /// let a = |row: usize| row % 2;
    /// let b = |row: usize| if row >= 400 && row % 5 > 0 { a(row) } else { row / 10 % 2 };
    /// let (a, b): (Vec<_>, Vec<_>) = (0..800).map(|row| (a(row) as f64, b(row) as f64)).unzip();
    /// let table = Table::new(vec![Column::ordinal("a", &a), Column::ordinal("b", &b)])?;
    /// let labels = (0..800).map(|row| if row < 400 { "controls" } else { "patients" });
    /// let fit = Bgm::new(table).compare(Comparison::of(labels)).seed(1).fit()?;
    ///
    /// assert_eq!(fit.edges()[0].inclusion.unwrap().verdict(10.0), Verdict::Present);
    /// assert!(fit.group(1, &Progress::default())?.edges()[0].weight.lower > 1.0);
    /// # Ok::<(), bgms::Error>(())
    /// ```
    pub fn group(&self, group: usize, progress: &Progress) -> Result<Self> {
        let Some((model, comparison)) = self.comparison() else {
            return Err(Error::argument("group", "needs a fit that compares groups"));
        };
        let count = comparison.groups.len();
        require(group < count, "group", &format!("must be below {count}"), group)?;
        let rows = comparison.split(self.plan.table())?.swap_remove(group);
        let plan = self.plan.of_group(group, rows)?;
        let chain = |chain: &Chain| {
            let draws = group_draws(model, group, chain.draws(), &plan, progress)?;
            Ok(chain.with_draws(draws).without_hyperparameters())
        };
        let chains: Vec<Chain> = self.chains.iter().map(chain).collect::<Result<_>>()?;
        let inflation = Inflation::all(&plan.variance_inflation(), chains.iter().map(Chain::draws));
        let posterior =
            Posterior::new(plan.layout(), chains.iter().map(Chain::draws)).inflated(&inflation);
        let summary = posterior.summarise(&[], progress)?;
        // The groups share one s, so that their standardised weights differ where their weights do.
        let at_means = AtMeans {
            means: self.group_means(model, group),
            moments: Vec::from_iter(self.at_means.moments.get(group).cloned()),
            ..self.at_means.clone()
        };
        Ok(Self { plan, chains, inflation, summary, at_means })
    }

    /// The means of a group's columns and terms, over the cells that each chain imputed last.
    fn group_means(&self, model: &Compare, group: usize) -> Vec<f64> {
        let own: Vec<_> =
            self.chains.iter().map(|chain| model.means(group, &chain.state().latent)).collect();
        let mean = |k| own.iter().map(|means| means[k]).sum::<f64>() / own.len() as f64;
        (0..own[0].len()).map(mean).collect()
    }

    /// In a comparison, each group's distribution at the posterior means, with its rows.
    pub(super) fn groups_at_means(&self) -> Result<Option<Vec<(Joint, Table)>>> {
        let Some((model, comparison)) = self.comparison() else { return Ok(None) };
        let means: Vec<f64> = self.summary.estimates.iter().map(|row| row.mean).collect();
        let with_joint = |(group, rows): (usize, Table)| {
            let (wanted, alone) = (Parameter::all(&rows), self.plan.of_group(group, rows.clone())?);
            let mut own = vec![0.0; wanted.len()];
            model.write_network(group, &means, (&wanted, &alone.units()), &mut own);
            Ok((alone.joints(&self.group_means(model, group))(&own), rows))
        };
        let groups = comparison.split(self.plan.table())?.into_iter().enumerate();
        groups.map(with_joint).collect::<Result<_>>().map(Some)
    }
}

fn group_draws(
    model: &Compare,
    group: usize,
    draws: &Draws,
    alone: &Plan,
    progress: &Progress,
) -> Result<Draws> {
    // The values are in the units of the fit already.
    let layout = alone.layout().clone().with_units(Arc::default());
    let (wanted, units) = (Parameter::all(alone.table()), alone.units());
    let (mut own, mut state) = (Draws::new(&layout, false), State::zeros(&layout, 0));
    let (mut values, mut network) = (vec![0.0; model.layout().recorded()], vec![0.0; wanted.len()]);
    state.graph.fill(true);
    for (draw, &statistics) in draws.iter().zip(draws.statistics()) {
        progress.check()?;
        values.fill(0.0);
        draw.for_each(|(slot, value)| values[slot] = value);
        model.write_network(group, &values, (&wanted, &units), &mut network);
        let (sampled, generated) = network.split_at(layout.slots());
        state.parameters.copy_from_slice(sampled);
        own.record(&layout, (&state, generated), None, statistics)?;
    }
    Ok(own)
}
