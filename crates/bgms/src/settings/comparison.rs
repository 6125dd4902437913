//! What a comparison needs beyond the settings of one network.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Likelihood, ModelSettings, SamplerSettings, UpdateMethod};
use crate::data::{Column, Estimand, Strata, Table};
use crate::error::{Result, require};
use crate::prior::{Density, EdgePrior, Prior};

/// The groups of a table's rows, and the priors of their differences.
///
/// The [`ModelSettings`] that hold it give the rest: their interaction and
/// threshold priors are those of the baselines, and their edge selection and edge prior are those
/// of the differences.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Comparison {
    /// The name of each group.
    pub groups: Vec<String>,
    /// The group of each row, as a place in `groups`.
    pub membership: Vec<usize>,
    /// The prior of each contrast of a weight that differs. A standardised one is that of the
    /// difference between any two groups, however many there are.
    pub difference_slab: Prior,
    /// The prior of each contrast of main effects that differ. If they are selected, the default
    /// is `difference_slab` or, if that is standardised, a standard normal. If not, every group gets
    /// separate pseudo-rows or, under another threshold prior, the contrasts have
    /// [`FREE_SCALE`](Self::FREE_SCALE).
    pub main_difference_slab: Option<Prior>,
    /// Whether a variable's main effects can be equal in all groups. If not, they always differ.
    pub main_difference_selection: bool,
}

impl Comparison {
    /// The most groups. The Hessian grows with the square of their number.
    pub const MAX_GROUPS: usize = 20;

    /// The default `difference_slab`.
    pub const DEFAULT_SLAB: Prior = Prior::StandardizedCauchy { scale: 0.1 };

    /// The default prior of which pairs differ. One that learns would take a few real differences
    /// among many equal pairs for noise.
    pub const DEFAULT_PRIOR: EdgePrior = EdgePrior::Bernoulli(0.5);

    /// The default scale for the contrasts of main effects that are not tested. It is wide, because
    /// the weights would take up any difference in level that it forbids.
    pub const FREE_SCALE: f64 = 5.0;

    /// The default comparison of the groups that `labels` names, row by row. They are numbered in
    /// their [`label_order`](crate::data::label_order), so the order of the rows sets no difference's sign.
    pub fn of(labels: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let Strata { names, membership } = Strata::of(labels);
        Self {
            groups: names,
            membership,
            difference_slab: Self::DEFAULT_SLAB,
            main_difference_slab: None,
            main_difference_selection: false,
        }
    }

    /// Whether the contrasts of main effects have the slab of the weights.
    pub(crate) fn shares_slab(&self) -> bool {
        self.main_difference_slab.is_none()
            && self.main_difference_selection
            && !self.difference_slab.is_standardized()
    }

    /// The slab of the main effects' contrasts under this prior of `thresholds`, if they need one.
    pub(crate) fn main_slab(&self, thresholds: Prior) -> Option<Prior> {
        self.main_difference_slab.or(match (self.difference_slab, thresholds) {
            (slab, _) if self.shares_slab() => Some(slab),
            _ if self.main_difference_selection => Some(Prior::Normal { scale: 1.0 }),
            (_, Prior::PseudoRow { .. }) => None,
            (Prior::Cauchy { .. }, _) => Some(Prior::Cauchy { scale: Self::FREE_SCALE }),
            _ => Some(Prior::Normal { scale: Self::FREE_SCALE }),
        })
    }

    /// The density of all contrasts of a weight together, or of a block of so many weights as `width`
    /// says, given that which `difference_slab` has.
    ///
    /// With more than two groups, the difference between any two is √2 times a projection of the
    /// contrasts. A spherical density treats all such projections, and so all groups, alike.
    pub(crate) fn of_contrasts(&self, slab: Density, width: usize) -> Density {
        match self.groups.len() - 1 {
            contrasts @ 2.. if self.difference_slab.is_standardized() => {
                slab.divided(std::f64::consts::SQRT_2).spherical(contrasts * width)
            }
            _ if width == 1 => slab,
            contrasts => slab.spherical(contrasts * width),
        }
    }

    fn strata(&self) -> Strata {
        Strata { names: self.groups.clone(), membership: self.membership.clone() }
    }

    /// The rows of each group, on the scales of the whole table.
    pub(crate) fn split(&self, table: &Table) -> Result<Vec<Table>> {
        let count = self.groups.len();
        let requirement = format!("must have 2 to {} groups", Self::MAX_GROUPS);
        require((2..=Self::MAX_GROUPS).contains(&count), "group", &requirement, count)?;
        Ok(self.strata().split(table)?.into_iter().map(Cow::into_owned).collect())
    }
}

/// The questions about any model whose answers depend on whether it is a comparison, or has moderators.
impl ModelSettings {
    /// The defaults for a comparison of groups, as `bgms.bgm_compare` has them.
    pub fn comparing(comparison: Comparison) -> Self {
        Self {
            comparison: Some(comparison),
            edge_prior: Comparison::DEFAULT_PRIOR,
            ..Self::default()
        }
    }

    /// The strata of the rows.
    pub fn strata(&self) -> Strata {
        self.comparison.as_ref().map(Comparison::strata).unwrap_or_default()
    }

    /// Forgets the stratum of each row, for a fit that is kept without its rows.
    pub(crate) fn forget_rows(&mut self) {
        self.comparison.iter_mut().for_each(|comparison| comparison.membership.clear());
    }

    /// These settings for a single network of all rows.
    pub(crate) fn unstratified(&self) -> Self {
        Self {
            comparison: None,
            stratum_scales: Vec::new(),
            rare_levels: Vec::new(),
            ..self.clone()
        }
    }

    /// What the model estimates of each parameter. The first is what its indicators test.
    pub(crate) fn estimands(&self) -> Vec<Estimand> {
        let Some(comparison) = &self.comparison else { return vec![Estimand::Stratum(0)] };
        let groups = (0..comparison.groups.len()).map(Estimand::Stratum);
        [Estimand::Deviations, Estimand::Mean].into_iter().chain(groups).collect()
    }

    /// Whether the likelihood is the product of the conditionals of all variables, the continuous
    /// ones too. Such a model has no precision matrix.
    pub(crate) fn is_all_conditional(&self) -> bool {
        self.comparison.is_some() || self.moderation.is_some() || self.has_unordered()
    }

    /// Whether the first indicator of a pair says that its weight is not zero.
    pub(crate) fn tests_weights(&self) -> bool {
        self.comparison.is_none()
    }

    /// The slab of what the indicators of pairs govern: the weights, or their differences.
    pub fn tested_slab(&self) -> Prior {
        self.comparison.as_ref().map_or(self.interaction_prior, |groups| groups.difference_slab)
    }

    pub(super) fn tested_slab_mut(&mut self) -> &mut Prior {
        let of_differences = self.comparison.as_mut().map(|groups| &mut groups.difference_slab);
        of_differences.unwrap_or(&mut self.interaction_prior)
    }

    /// Checks a comparison against `table`, and fills in the defaults that are particular to it.
    pub(super) fn resolve_comparison(
        &mut self,
        table: &Table,
        sampler: &mut SamplerSettings,
    ) -> Result<()> {
        let Some(comparison) = &mut self.comparison else { return Ok(()) };
        let groups = comparison.split(table)?;
        if self.likelihood == Likelihood::Exact {
            return Err(Likelihood::refusal("cannot compare groups"));
        }
        if !comparison.shares_slab() {
            comparison.main_difference_slab = comparison.main_slab(self.threshold_prior);
        }
        // A category that one group seldom uses gives its contrast a wide and skewed posterior, in
        // which NUTS needs shorter steps.
        let has_rare_category = |column: &Column| {
            let categories = column.scale().map_or(0, |scale| scale.categories);
            let uses = |code: usize| column.observed().filter(|&x| x == code as f64).count();
            (0..categories).any(|code| uses(code) < categories)
        };
        if sampler.update_method != UpdateMethod::AdaptiveMetropolis
            && groups.iter().flat_map(Table::columns).any(has_rare_category)
        {
            sampler.target_accept.get_or_insert(0.95);
        }
        Ok(())
    }
}
