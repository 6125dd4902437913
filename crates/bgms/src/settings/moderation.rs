//! What a network whose weights change with some covariates needs beyond the settings of a plain one.

use serde::{Deserialize, Serialize};

use super::{Comparison, Likelihood, ModelSettings};
use crate::data::{Design, ModeratorCoding, Table};
use crate::error::{Error, Result, require};
use crate::prior::{EdgePrior, Prior};

const ARGUMENT: &str = "moderators";

/// A covariate with which the weights may change, or the product of two.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Moderator {
    /// The names of its one or two covariates.
    pub covariates: Vec<String>,
    /// The prior of which pairs it moderates, if that is not the one that all moderators have.
    #[serde(default)]
    pub prior: Option<EdgePrior>,
    #[serde(default)]
    coding: ModeratorCoding,
}

impl Moderator {
    /// The covariate of this name.
    pub fn of(name: impl Into<String>) -> Self {
        Self { covariates: vec![name.into()], prior: None, coding: ModeratorCoding::default() }
    }

    /// The product of two covariates, each of which must be a moderator too. Its change is the
    /// difference of two differences.
    pub fn product(first: impl Into<String>, second: impl Into<String>) -> Self {
        Self { covariates: vec![first.into(), second.into()], ..Self::of("") }
    }

    /// Such as "age" or "arm × time".
    pub fn name(&self) -> String {
        self.covariates.join(" × ")
    }

    /// How its covariates are coded. A [`Plan`](crate::Plan) takes that from the data.
    pub fn coding(&self) -> &ModeratorCoding {
        &self.coding
    }
}

/// The moderators of a network, and the priors of the changes in its weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Moderation {
    /// Each has a family of indicators, with one for every pair.
    pub moderators: Vec<Moderator>,
    /// The prior of a change that is not zero: that between any two labels, or from one standard
    /// deviation below the mean to one above.
    pub slab: Prior,
    /// The prior of which pairs a moderator changes.
    pub prior: EdgePrior,
}

impl Default for Moderation {
    /// No moderators yet, and the priors that the differences between groups have.
    fn default() -> Self {
        Self {
            moderators: Vec::new(),
            slab: Comparison::DEFAULT_SLAB,
            prior: Comparison::DEFAULT_PRIOR,
        }
    }
}

impl Moderation {
    /// The most moderators.
    pub const MAX_MODERATORS: usize = 8;
    /// The most columns of all moderators. One with K unordered labels has K − 1.
    pub const MAX_COLUMNS: usize = 24;

    /// The place of the moderator that has these `covariates`, in any order.
    pub fn position(&self, covariates: &[impl AsRef<str>]) -> Option<usize> {
        self.moderators.iter().position(|moderator| {
            let has = |name: &str| covariates.iter().any(|given| given.as_ref() == name);
            moderator.covariates.len() == covariates.len()
                && moderator.covariates.iter().all(|name| has(name))
        })
    }

    /// The prior of which pairs each moderator changes.
    pub(crate) fn priors(&self) -> impl Iterator<Item = &EdgePrior> {
        self.moderators.iter().map(|moderator| moderator.prior.as_ref().unwrap_or(&self.prior))
    }

    /// Checks the moderators against `table`, and codes them by its rows.
    pub(crate) fn resolve(&mut self, table: &Table) -> Result<()> {
        let requirement = format!("must list 1 to {} of them", Self::MAX_MODERATORS);
        let count = self.moderators.len();
        require((1..=Self::MAX_MODERATORS).contains(&count), ARGUMENT, &requirement, count)?;
        require(table.rows() >= 2, "data", "must have rows to code moderators by", table.rows())?;
        let codings = (0..count).map(|place| self.code(place, table));
        let codings: Vec<ModeratorCoding> = codings.collect::<Result<_>>()?;
        let columns: usize = codings.iter().map(ModeratorCoding::width).sum();
        let requirement = format!(
            "must have at most {} columns, one for each number and for each label but the first",
            Self::MAX_COLUMNS
        );
        require(columns <= Self::MAX_COLUMNS, ARGUMENT, &requirement, columns)?;
        if let Some(place) = ModeratorCoding::first_redundant(&codings, table) {
            let problem = format!(
                "has {:?}, which the moderators before it determine, as when no row has some \
                 combination of labels; leave it out",
                self.moderators[place].name()
            );
            return Err(Error::argument(ARGUMENT, problem));
        }
        if let Some(place) = codings.iter().position(|coding| coding.has_rare_cell(table)) {
            let problem = format!(
                "has {:?}, but fewer than {} people have some combination of its labels, and its \
                 effects would give their answers away. Merge labels, or leave the product out",
                self.moderators[place].name(),
                Design::MIN_PEOPLE
            );
            return Err(Error::argument(ARGUMENT, problem));
        }
        self.moderators.iter_mut().zip(codings).for_each(|(one, coding)| one.coding = coding);
        Ok(())
    }

    fn code(&self, place: usize, table: &Table) -> Result<ModeratorCoding> {
        let (moderator, given) = (&self.moderators[place], &table.design().covariates);
        let refuse = |problem: &str| {
            Err(Error::argument(ARGUMENT, format!("has {:?}{problem}", moderator.name())))
        };
        let number = |name: &String| given.iter().position(|covariate| covariate.name == *name);
        let Some(numbers): Option<Vec<_>> = moderator.covariates.iter().map(number).collect()
        else {
            return refuse(", but a moderator must be among the covariates of the table");
        };
        let is_listed = |name: &String| self.position(&[name]).is_some();
        match numbers[..] {
            [] | [_, _, _, ..] => refuse(", but a moderator is one column or the product of two"),
            [a, b] if a == b => refuse(", but a product needs two different columns"),
            _ if self.position(&moderator.covariates) != Some(place) => refuse(" more than once"),
            _ if !moderator.covariates.iter().all(is_listed) => refuse(
                ", but not each of its two columns. List those too, or the product would take up \
                 what either does alone",
            ),
            [a, b] if given[a].levels.len() > 2 && given[b].levels.len() > 2 => refuse(
                ", but a product of two unordered columns with over two labels each has no one \
                 size to judge. Merge the labels of one into two",
            ),
            _ => ModeratorCoding::new(table, &numbers),
        }
    }
}

impl ModelSettings {
    /// The moderators; none for a network whose weights are the same in all rows.
    pub fn moderators(&self) -> &[Moderator] {
        self.moderation.as_ref().map_or(&[], |moderation| &moderation.moderators)
    }

    /// The number of columns of all moderators, once they are coded.
    pub(crate) fn moderator_columns(&self) -> usize {
        self.moderators().iter().map(|moderator| moderator.coding.width()).sum()
    }

    /// The two covariates of each product, whose effect on the variables is then in the model too.
    pub(crate) fn products(&self) -> Vec<[usize; 2]> {
        let product = |moderator: &Moderator| match moderator.coding.factors() {
            [first, second] => Some([first.covariate, second.covariate]),
            _ => None,
        };
        self.moderators().iter().filter_map(product).collect()
    }

    /// Refuses the options that moderators rule out, and codes the moderators.
    pub(super) fn resolve_moderation(&mut self, table: &Table) -> Result<()> {
        if self.moderation.is_none() {
            return Ok(());
        }
        if self.strata().count() > 1 {
            let problem = "cannot be combined with groups; make the group one more moderator";
            return Err(Error::argument(ARGUMENT, problem));
        }
        if self.likelihood == Likelihood::Exact {
            return Err(Likelihood::refusal("takes no moderators"));
        }
        self.refuse_precision_options("moderators")?;
        self.moderation.as_mut().map_or(Ok(()), |moderation| moderation.resolve(table))
    }
}
