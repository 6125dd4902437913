//! The groups of a comparison, each as a fit of its own.

use super::{Fit, Plan};
use crate::error::{Error, Result, require};
use crate::mcmc::Chain;
use crate::model::State;
use crate::model::compare::Design;
use crate::posterior::{Draws, Posterior};
use crate::progress::Progress;
use crate::settings::ModelSettings;

impl Fit {
    /// The network of one group of a comparison, on the current rayon pool: that group's rows, and
    /// its own parameters in every draw. It reads like a fit without edge selection.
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
        let settings = self.plan.model_settings();
        let Some((design, comparison)) = self.plan.design().zip(settings.comparison.as_ref())
        else {
            return Err(Error::argument("group", "needs a fit that compares groups"));
        };
        let count = design.groups();
        require(group < count, "group", &format!("must be below {count}"), group)?;
        let rows = comparison.split(self.plan.table())?.swap_remove(group);
        let alone = ModelSettings { comparison: None, edge_selection: false, ..settings.clone() };
        let plan = Plan::new(rows, alone, self.plan.sampler_settings(), progress)?;
        let chain = |chain: &Chain| {
            let draws = group_draws(design, group, chain.draws(), &plan, progress)?;
            Ok(chain.with_draws(draws).without_hyperparameters())
        };
        let chains: Vec<Chain> = self.chains.iter().map(chain).collect::<Result<_>>()?;
        let posterior = Posterior::new(plan.layout(), chains.iter().map(Chain::draws));
        let summary = posterior.summarise(&[], progress)?;
        // The groups share one s, so that their standardised weights differ where their weights do.
        Ok(Self { plan, chains, summary, spreads: self.spreads.clone() })
    }
}

fn group_draws(
    design: &Design,
    group: usize,
    draws: &Draws,
    alone: &Plan,
    progress: &Progress,
) -> Result<Draws> {
    let (contents, coefficients) = (design.contents(), design.coefficients(group));
    let (mut own, mut state) = (Draws::new(alone.layout(), false), State::zeros(alone.layout(), 0));
    state.graph.fill(true);
    for (draw, &statistics) in draws.iter().zip(draws.statistics()) {
        progress.check()?;
        state.parameters.fill(0.0);
        draw.for_each(|(slot, value)| {
            let (parameter, component) = contents[slot];
            state.parameters[parameter] += coefficients[component] * value;
        });
        own.record(alone.layout(), &state, None, statistics)?;
    }
    Ok(own)
}
