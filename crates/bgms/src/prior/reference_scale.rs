//! Reference scales: the constants of the data in which standardised priors are stated.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::Density;
use crate::data::{Column, Table, Units};
use crate::error::{Error, Result};

/// The location and the spread of one column, in the column's codes or units. The variance of an
/// unordered column is the sum of those of its levels' indicators, and its centre is its commonest code.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReferenceScale {
    /// The mean.
    pub centre: f64,
    /// The standard deviation.
    pub sd: f64,
    /// s: the standard deviation given all other columns.
    pub conditional_sd: f64,
}

impl ReferenceScale {
    /// The reference scale of a column that is taken to be independent of the others. A discrete
    /// column gets one more row, spread evenly over its categories, so that its spread is never
    /// zero.
    pub(crate) fn alone(column: &Column, weights: Option<&[f64]>) -> Result<Self> {
        let Some(scale) = column.scale() else {
            let Units { centre, scale: sd } = Units::standard(column, weights)?;
            return Ok(Self { centre, sd, conditional_sd: sd });
        };
        if scale.is_unordered {
            let shares = column.level_shares(weights);
            let mode = (0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b]));
            let sd = shares.iter().map(|share| share * (1.0 - share)).sum::<f64>().sqrt();
            return Ok(Self { centre: mode.unwrap_or(0) as f64, sd, conditional_sd: sd });
        }
        let (codes, categories) = (column.weighted(weights), scale.categories as f64);
        let (count, middle) =
            (codes.clone().map(|(_, w)| w).sum::<f64>(), 0.5 * (categories - 1.0));
        let sum: f64 = codes.clone().map(|(code, w)| w * code).sum();
        let centre = if count > 0.0 { sum / count } else { middle };
        let squares: f64 = codes.map(|(code, w)| w * (code - centre).powi(2)).sum();
        let sd = ((squares + (categories * categories - 1.0) / 12.0) / (count + 1.0)).sqrt();
        Ok(Self { centre, sd, conditional_sd: sd })
    }

    /// The units that standardise a continuous `column`, and leave the codes of a discrete one.
    pub(crate) fn units(&self, column: &Column) -> Units {
        column.scale().map_or(Units { centre: self.centre, scale: self.sd }, |_| Units::IDENTITY)
    }

    /// The prior of each covariate term's effect β on a discrete column: β·s is normal with standard
    /// deviation 2. That is weak, since an effect of that size would all but determine the column.
    pub(crate) fn effect_prior(&self) -> Density {
        Density::normal(2.0 / self.conditional_sd)
    }

    /// The `given` reference scales, once they are checked against the table, or else those of its
    /// columns taken [`alone`](Self::alone).
    pub(crate) fn given_or_alone<'a>(
        given: Option<&'a [Self]>,
        table: &Table,
    ) -> Result<Cow<'a, [Self]>> {
        let alone = |column| Self::alone(column, table.weights());
        let Some(given) = given else { return table.columns().iter().map(alone).collect() };
        let suits = |(reference_scale, column): (&Self, &Column)| {
            let Self { centre, sd, conditional_sd } = *reference_scale;
            let codes = column.scale().map(|scale| 0.0..=(scale.categories - 1) as f64);
            [sd, conditional_sd].iter().all(|spread| spread.is_normal() && *spread > 0.0)
                && codes.map_or(centre.is_finite(), |codes| codes.contains(&centre))
        };
        if given.len() == table.columns().len() && given.iter().zip(table.columns()).all(suits) {
            return Ok(Cow::Borrowed(given));
        }
        let problem = "must give each column a centre within its range, and positive spreads";
        Err(Error::argument("reference_scales", problem))
    }
}
