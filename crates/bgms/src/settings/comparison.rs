//! What a comparison needs beyond the settings of one network.

use serde::{Deserialize, Serialize};

use super::{SamplerSettings, UpdateMethod};
use crate::data::{Column, Margins, Table, Units, label_order, numbered};
use crate::error::{Error, Result, require};
use crate::prior::{Density, EdgePrior, Prior};
use crate::progress::Progress;

/// The groups of a table's rows, and the priors of their differences.
///
/// The [`ModelSettings`](crate::ModelSettings) that hold it give the rest: their interaction and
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
    /// is `difference_slab` or, if that is standardised, a standard normal. If not, each group has
    /// its own pseudo-rows or, under another threshold prior, the contrasts have
    /// [`FREE_SCALE`](Self::FREE_SCALE).
    pub main_difference_slab: Option<Prior>,
    /// Whether a variable's main effects can be equal in all groups. If not, they always differ.
    pub main_difference_selection: bool,
}

impl Comparison {
    /// The most groups. The Hessian grows with the square of their number.
    pub const MAX_GROUPS: usize = 20;

    /// The fewest rows of a group. Its means and covariances are part of every fit, also of one that
    /// is shared without rows, and those of fewer people would give their answers away.
    pub const MIN_ROWS: usize = 10;

    /// The default `difference_slab`.
    pub const DEFAULT_SLAB: Prior = Prior::StandardizedCauchy { scale: 0.1 };

    /// The default prior of which pairs differ. One that learns would take a few real differences
    /// among many equal pairs for noise.
    pub const DEFAULT_PRIOR: EdgePrior = EdgePrior::Bernoulli(0.5);

    /// The default scale for the contrasts of main effects that are not tested. It is wide, because
    /// the weights would take up any difference in level that it forbids.
    pub const FREE_SCALE: f64 = 5.0;

    /// The default comparison of the groups that `labels` names, row by row. They are numbered in
    /// their [`label_order`], so the order of the rows sets no difference's sign.
    pub fn of(labels: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let (distinct, places) = numbered(labels);
        let (order, mut numbers) = (label_order(&distinct), vec![0; distinct.len()]);
        order.iter().enumerate().for_each(|(number, &place)| numbers[place] = number);
        Self {
            groups: order.iter().map(|&place| distinct[place].clone()).collect(),
            membership: places.into_iter().map(|place| numbers[place]).collect(),
            difference_slab: Self::DEFAULT_SLAB,
            main_difference_slab: None,
            main_difference_selection: false,
        }
    }

    /// Fills in the defaults that are particular to comparisons. A category that one group seldom
    /// uses gives its contrast a wide and skewed posterior, in which NUTS needs shorter steps.
    pub(super) fn resolve_defaults(
        &mut self,
        table: &Table,
        thresholds: Prior,
        sampler: &mut SamplerSettings,
    ) -> Result<()> {
        if !self.shares_slab() {
            self.main_difference_slab = self.main_slab(thresholds);
        }
        let has_rare_category = |column: &Column| {
            let categories = column.scale().map_or(0, |scale| scale.categories);
            let uses = |code: usize| column.observed().filter(|&x| x == code as f64).count();
            (0..categories).any(|code| uses(code) < categories)
        };
        if sampler.update_method != UpdateMethod::AdaptiveMetropolis
            && self.split(table)?.iter().flat_map(Table::columns).any(has_rare_category)
        {
            sampler.target_accept.get_or_insert(0.95);
        }
        Ok(())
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

    /// The density of all contrasts of a weight together, given that which `difference_slab` has.
    ///
    /// With more than two groups, the difference between any two is √2 times a projection of the
    /// contrasts. A spherical density treats all such projections, and so all groups, alike.
    pub(crate) fn of_contrasts(&self, slab: Density) -> Density {
        match self.groups.len() - 1 {
            contrasts @ 2.. if self.difference_slab.is_standardized() => {
                slab.divided(std::f64::consts::SQRT_2).spherical(contrasts)
            }
            _ => slab,
        }
    }

    /// The rows of each group, on the scales of the whole table.
    pub(crate) fn split(&self, table: &Table) -> Result<Vec<Table>> {
        let (count, rows) = (self.groups.len(), table.rows());
        let requirement = format!("must have 2 to {} groups", Self::MAX_GROUPS);
        require((2..=Self::MAX_GROUPS).contains(&count), "group", &requirement, count)?;
        let (labels, requirement) = (self.membership.len(), format!("must label {rows} rows"));
        require(labels == rows, "group", &requirement, labels)?;
        let highest = self.membership.iter().copied().max().unwrap_or(0);
        require(highest < count, "group", &format!("must have numbers below {count}"), highest)?;
        (0..count).map(|group| self.rows_of(group, table)).collect()
    }

    /// The columns that `margins` ranks in any group. Each is then ranked in all of them.
    pub(crate) fn ranked(
        &self,
        margins: &Margins,
        table: &Table,
        progress: &Progress,
    ) -> Result<Vec<usize>> {
        let mut ranked = std::collections::BTreeSet::new();
        for rows in self.split(table)? {
            ranked.extend(margins.ranked(&rows, progress)?);
        }
        Ok(ranked.into_iter().collect())
    }

    fn rows_of(&self, group: usize, table: &Table) -> Result<Table> {
        let name = &self.groups[group];
        let size = self.membership.iter().filter(|&&member| member == group).count();
        let requirement = format!("{name:?} must have at least 2 rows");
        require(size >= 2 || table.rows() == 0, "group", &requirement, size)?;
        let varies = |rows: Table| {
            rows.continuous()
                .try_for_each(|k| Units::standard(&rows.columns()[k], None).map(drop))?;
            Ok(rows)
        };
        table.select(|row| self.membership[row] == group).and_then(varies).map_err(|error| {
            match error {
                Error::Column { column, problem } => {
                    Error::Column { column, problem: format!("in group {name:?} {problem}") }
                }
                other => other,
            }
        })
    }
}
