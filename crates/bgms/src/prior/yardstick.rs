//! The constants by which standardised priors are stated.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::data::{Column, Table, Units};
use crate::error::{Error, Result};

/// The location and the spread of one column, in its own codes or units.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Yardstick {
    /// The mean.
    pub centre: f64,
    /// The standard deviation.
    pub sd: f64,
    /// s: the standard deviation given all other columns.
    pub conditional_sd: f64,
}

impl Yardstick {
    /// That of a column that is unrelated to the others. A discrete one gets an even share of one
    /// more row in each category, so that it has a spread whatever was observed.
    pub fn alone(column: &Column) -> Result<Self> {
        let Some(scale) = column.scale() else {
            let Units { centre, scale: sd } = Units::standard(column)?;
            return Ok(Self { centre, sd, conditional_sd: sd });
        };
        let (count, categories) = (column.observed().count() as f64, scale.categories as f64);
        let middle = 0.5 * (categories - 1.0);
        let centre = if count > 0.0 { column.observed().sum::<f64>() / count } else { middle };
        let squares: f64 = column.observed().map(|code| (code - centre).powi(2)).sum();
        let sd = ((squares + (categories * categories - 1.0) / 12.0) / (count + 1.0)).sqrt();
        Ok(Self { centre, sd, conditional_sd: sd })
    }

    /// Those that are `given`, if they suit the table, or else that of each column alone.
    pub(crate) fn given_or_alone<'a>(
        given: Option<&'a [Self]>,
        table: &Table,
    ) -> Result<Cow<'a, [Self]>> {
        let Some(given) = given else { return table.columns().iter().map(Self::alone).collect() };
        let suits = |(yardstick, column): (&Self, &Column)| {
            let Self { centre, sd, conditional_sd } = *yardstick;
            let codes = column.scale().map(|scale| 0.0..=(scale.categories - 1) as f64);
            [sd, conditional_sd].iter().all(|spread| spread.is_normal() && *spread > 0.0)
                && codes.map_or(centre.is_finite(), |codes| codes.contains(&centre))
        };
        if given.len() == table.columns().len() && given.iter().zip(table.columns()).all(suits) {
            return Ok(Cow::Borrowed(given));
        }
        let problem = "must give each column a centre within its range, and positive spreads";
        Err(Error::argument("yardsticks", problem))
    }
}
