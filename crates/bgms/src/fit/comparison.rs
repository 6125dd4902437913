//! What only a comparison has: the network of each group, and the sizes of their differences.

use ndarray::Array2;
use rayon::prelude::*;

use super::network::Network;
use super::{Fit, Plan};
use crate::data::Table;
use crate::error::{Error, Result, require};
use crate::joint::Joint;
use crate::kernel::dot;
use crate::mcmc::{Chain, Draws};
use crate::model::compare::Contrasts;
use crate::model::{Parameter, State};
use crate::posterior::{Posterior, Series, Size, Summariser, Widening};
use crate::progress::Progress;
use crate::settings::Comparison;

impl Fit {
    fn comparison(&self) -> Option<(&Contrasts, &Comparison)> {
        let Network::Compare(model) = &self.plan.network else { return None };
        Some((model.design(), self.plan.model_settings().comparison.as_ref()?))
    }

    /// In a comparison, the matrix C of groups × contrasts: a group's parameter is its baseline
    /// plus its row of C times the contrasts.
    pub fn contrasts(&self) -> Option<Array2<f64>> {
        let (design, _) = self.comparison()?;
        let shape = (design.groups(), design.groups() - 1);
        Some(Array2::from_shape_fn(shape, |(group, k)| design.coefficients(group)[k + 1]))
    }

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
        let Some((design, comparison)) = self.comparison() else {
            return Err(Error::argument("group", "needs a fit that compares groups"));
        };
        let count = design.groups();
        require(group < count, "group", &format!("must be below {count}"), group)?;
        let rows = comparison.split(self.plan.table())?.swap_remove(group);
        let plan = self.plan.of_group(group, rows)?;
        let chain = |chain: &Chain| {
            let draws = group_draws(design, group, chain.draws(), &plan, progress)?;
            Ok(chain.with_draws(draws).without_hyperparameters())
        };
        let chains: Vec<Chain> = self.chains.iter().map(chain).collect::<Result<_>>()?;
        let widening = Widening::all(&plan.widening(), chains.iter().map(Chain::draws));
        let posterior =
            Posterior::new(plan.layout(), chains.iter().map(Chain::draws)).widened(&widening);
        let summary = posterior.summarise(&[], progress)?;
        // The groups share one s, so that their standardised weights differ where their weights do.
        Ok(Self { plan, chains, widening, summary, at_means: self.at_means.clone() })
    }

    /// In a comparison, each group's distribution at the posterior means, with its rows.
    pub(super) fn groups_at_means(&self) -> Result<Option<Vec<(Joint, Table)>>> {
        let Some((design, comparison)) = self.comparison() else { return Ok(None) };
        let means: Vec<f64> = self.summary.estimates.iter().map(|row| row.mean).collect();
        let with_joint = |(group, rows): (usize, Table)| {
            let own = (0..).map(|k| design.combine(design.coefficients(group), k, &means));
            let parameters = Parameter::all(&rows).into_iter().zip(own);
            (Joint::given(&self.variables(), rows.coding().clone(), parameters), rows)
        };
        Ok(Some(
            comparison.split(self.plan.table())?.into_iter().enumerate().map(with_joint).collect(),
        ))
    }

    /// In a comparison, the size of the difference in each pair's weight.
    pub(super) fn sizes_of_differences(&self, progress: &Progress) -> Result<Option<Vec<Size>>> {
        let Some((design, _)) = self.comparison() else { return Ok(None) };
        let (fixed, summariser) = (self.plan.layout().fixed(), self.posterior().summariser());
        let series =
            self.standardized().map(progress, |slot, own| (slot >= fixed).then(|| own.clone()))?;
        let contrasts: Vec<Series> = series.into_iter().flatten().collect();
        let size = |own| progress.check().map(|()| size_of_difference(design, &summariser, own));
        contrasts.par_chunks(design.groups() - 1).map(size).collect::<Result<_>>().map(Some)
    }
}

fn group_draws(
    design: &Contrasts,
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
        own.record(alone.layout(), (&state, &[]), None, statistics)?;
    }
    Ok(own)
}

/// The size is the range over the groups, in each draw. The sign is that between the two groups
/// whose posterior means differ most.
fn size_of_difference(design: &Contrasts, summariser: &Summariser, contrasts: &[Series]) -> Size {
    let by_group = |values: &[f64]| -> Vec<f64> {
        (0..design.groups()).map(|group| dot(&design.coefficients(group)[1..], values)).collect()
    };
    let ends = |offsets: &[f64]| {
        let order = |a: &usize, b: &usize| offsets[*a].total_cmp(&offsets[*b]);
        let groups = 0..offsets.len();
        (groups.clone().max_by(order).unwrap_or(0), groups.min_by(order).unwrap_or(0))
    };
    let sums: Vec<f64> = contrasts.iter().map(|series| series.values.iter().sum()).collect();
    let (highest, lowest) = ends(&by_group(&sums));
    let in_draw = |k: usize| {
        let offsets =
            by_group(&contrasts.iter().map(|series| series.values[k]).collect::<Vec<_>>());
        let (top, bottom) = ends(&offsets);
        (offsets[highest] - offsets[lowest], offsets[top] - offsets[bottom])
    };
    let draws = contrasts[0].draws.clone();
    let (values, ranges): (Vec<f64>, Vec<f64>) = (0..draws.len()).map(in_draw).unzip();
    Size::new(summariser, &Series { draws, values }, &ranges)
}
