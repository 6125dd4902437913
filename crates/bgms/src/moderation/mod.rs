//! What only a network with moderators has: its changes, and the network at given values.

mod at;

pub use at::{NetworkAt, weight_along};

use crate::analyses::AnyEdge;
use crate::data::Table;
use crate::error::{Error, Result};
use crate::fit::{AnyPlan, Bgm, Fit, Inference, Network, Plan};
use crate::kernel::dot;
use crate::model::conditional::ConditionalModel;
use crate::moderators::NAMES;
use crate::pairs::pair_count;
use crate::pool::enter;
use crate::progress::Progress;
use crate::settings::{Moderation, Moderator};

impl Bgm<'_> {
    /// Lets the weights change with some covariates of the table, as `moderators=` does in Python.
    /// [`Inference::edges`] is then the network of the average row.
    ///
    /// ```
    /// use bgms::{Bgm, Column, Covariate, Design, Moderator, Progress, Table, Verdict};
    ///
    /// // `b` mostly copies `a` at a dose of 1, and is unrelated to it at 0.
    /// let column = |value: fn(usize) -> usize| Vec::from_iter((0..800).map(|row| value(row) as f64));
    /// let b = column(|row| if row >= 400 && row % 5 > 0 { row % 2 } else { row / 10 % 2 });
    /// let columns = vec![Column::ordinal("a", &column(|row| row % 2)), Column::ordinal("b", &b)];
    /// let covariates = vec![Covariate::linear("dose", column(|row| row / 400))];
    /// let table = Table::new(columns)?.with_design(Design { covariates, ..Design::default() })?;
    /// let fit = Bgm::new(table).moderators([Moderator::of("dose")]).iter(300).seed(1).fit()?;
    ///
    /// let change = fit.moderation(&["dose"])?.edges()[0];
    /// assert_eq!(change.inclusion.unwrap().verdict(10.0), Verdict::Present);
    /// assert!(fit.at(&[("dose", 1.0)], &Progress::default())?.network().edges()[0].weight.lower > 1.0);
    /// # Ok::<(), bgms::Error>(())
    /// ```
    pub fn moderators(self, moderators: impl IntoIterator<Item = Moderator>) -> Self {
        let moderators = Vec::from_iter(moderators);
        self.set(move |model, _| {
            model.moderation.get_or_insert_default().moderators.clone_from(&moderators);
        })
    }
}

/// A plan that can have moderators. They change the weights of its first network.
pub trait Moderated: AnyPlan + Clone {
    /// Its coded moderators, if it has any.
    fn moderation(&self) -> Option<&Moderation>;
    /// The table that has them as covariates.
    fn table(&self) -> &Table;
    /// The sum of the weights in `values`, each times its factor, for the pair that has this `slot` in the
    /// first network. If its edge has no sign, the values come in blocks, and this is the size of their sum.
    fn weight_of_sum(&self, _slot: usize, values: &[f64], factors: &[f64]) -> f64 {
        dot(values, factors)
    }
    /// What [`any_moderation`] does for the moderator at this `place`, given its `iter` and its seed.
    #[doc(hidden)]
    fn any_change(
        fit: &Fit<Self>,
        place: usize,
        chains: (Option<usize>, u64),
        progress: &Progress,
    ) -> Result<AnyEdge>;
}

impl Moderated for Plan {
    fn moderation(&self) -> Option<&Moderation> {
        self.model_settings().moderation.as_ref()
    }

    fn table(&self) -> &Table {
        self.table()
    }

    fn weight_of_sum(&self, slot: usize, values: &[f64], factors: &[f64]) -> f64 {
        let size = |model: &ConditionalModel| model.terms.size_of_sum(slot, values, factors);
        self.conditional().and_then(size).unwrap_or_else(|| dot(values, factors))
    }

    fn any_change(
        fit: &Fit,
        place: usize,
        chains: (Option<usize>, u64),
        progress: &Progress,
    ) -> Result<AnyEdge> {
        let pairs = pair_count(fit.plan().table().columns().len());
        let with_prior = |prior| {
            let mut model = fit.plan().model_settings().clone();
            model.moderation.get_or_insert_default().moderators[place].prior = Some(prior);
            model
        };
        AnyEdge::test(fit, (place + 1) * pairs..(place + 2) * pairs, with_prior, chains, progress)
    }
}

impl<P: Moderated> Inference<P> {
    /// The changes in the weights with the moderator that has these one or two `covariates`.
    pub fn moderation(&self, covariates: &[&str]) -> Result<Network<'_>> {
        self.network(NAMES[self.moderator(covariates)?].network)
    }

    fn moderated(&self) -> Result<&Moderation> {
        self.plan().moderation().ok_or_else(|| Error::argument("fit", "must have moderators"))
    }

    /// The place of the moderator that has these `covariates`.
    pub(crate) fn moderator(&self, covariates: &[&str]) -> Result<usize> {
        let moderation = self.moderated()?;
        moderation.position(covariates).ok_or_else(|| {
            let names = Vec::from_iter(moderation.moderators.iter().map(Moderator::name));
            let problem = format!("must be one of {names:?}, not {:?}", covariates.join(" × "));
            Error::argument("moderator", problem)
        })
    }
}

/// Whether the moderator that has these `covariates` changes any weight. It runs new chains, of
/// `iter` draws or until they converge, in which no change at all has a prior probability of ½. Under
/// weights or clusters, they have a design effect that suffices for the least sure change.
pub fn any_moderation<P: Moderated>(
    fit: &Fit<P>,
    covariates: &[&str],
    iter: Option<usize>,
    seed: u64,
    progress: &Progress,
) -> Result<AnyEdge> {
    enter!(fit.pool, any_moderation(fit, covariates, iter, seed, progress));
    P::any_change(fit, fit.moderator(covariates)?, (iter, seed), progress)
}
