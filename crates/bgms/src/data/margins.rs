//! Which continuous columns are fitted as their normal scores.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::normality::is_clearly_not_normal;
use super::{Table, Units};
use crate::error::{Error, Result};
use crate::progress::Progress;

/// How a continuous column enters the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Margin {
    /// As its normal scores if it is clearly not normal, and otherwise as it is. Ranking a normal
    /// column would add noise, which shows as false edges among collinear ones.
    Auto,
    /// As it is.
    Gaussian,
    /// As its normal scores Φ⁻¹((rank − ½)/n).
    Ranks,
}

/// The margin of every continuous column.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Margins {
    /// One for all columns.
    All(Margin),
    /// By name. The other columns are [`Margin::Auto`].
    Named(BTreeMap<String, Margin>),
}

impl Margins {
    /// The columns of `table` that are to be ranked.
    pub(super) fn ranked(&self, table: &Table, progress: &Progress) -> Result<Vec<usize>> {
        let columns = table.columns();
        let is_continuous = |name: &String| table.continuous().any(|k| columns[k].name == *name);
        if let Self::Named(named) = self
            && let Some(name) = named.keys().find(|name| !is_continuous(name))
        {
            let problem = format!("names {name:?}, which is not a continuous column");
            return Err(Error::argument("margins", problem));
        }
        let mut ranked = Vec::new();
        for k in table.continuous().filter(|_| table.rows() > 0) {
            progress.check()?;
            let units = Units::standard(&columns[k], table.weights())?;
            let margin = match self {
                Self::All(margin) => *margin,
                Self::Named(named) => named.get(&columns[k].name).copied().unwrap_or(Margin::Auto),
            };
            if margin == Margin::Ranks
                || margin == Margin::Auto && is_clearly_not_normal(table, k, units)
            {
                ranked.push(k);
            }
        }
        Ok(ranked)
    }
}
