//! Columns that a network is conditioned on, and the terms by which they enter it.

use serde::{Deserialize, Serialize};

use super::{Column, Curve, Interaction, Units};
use crate::error::{Error, Result};
use crate::math::helmert;

/// A column whose distribution is not modelled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Covariate {
    /// The name that errors and labels use.
    pub name: String,
    /// The names of its levels if it is unordered, and otherwise none.
    pub levels: Vec<String>,
    /// Numbers, or places among the levels.
    pub values: Vec<f64>,
}

impl Covariate {
    /// Numbers, or the codes of ordered categories, which enter as a line. A plan bends it where the
    /// data show a curve, unless its [`Shape`](super::Shape) is linear.
    pub fn linear(name: impl Into<String>, values: Vec<f64>) -> Self {
        Self { name: name.into(), levels: Vec::new(), values }
    }

    /// Labels without an order. Each gets an effect, and none is a reference.
    pub fn unordered(
        name: impl Into<String>,
        labels: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        let (levels, places) = super::numbered(labels);
        Self { name: name.into(), levels, values: places.into_iter().map(|k| k as f64).collect() }
    }

    pub(super) fn error(&self, problem: impl Into<String>) -> Error {
        Error::Column { column: self.name.clone(), problem: problem.into() }
    }

    /// The name of each of its terms.
    pub(super) fn term_names(&self, coding: &Coding) -> Vec<String> {
        let name = |k: usize| match coding {
            Coding::Levels(_) => format!("{} (contrast {})", self.name, k + 1),
            _ if k == 0 => self.name.clone(),
            _ => format!("{} (bend {k})", self.name),
        };
        (0..coding.width()).map(name).collect()
    }
}

/// The map from a covariate's values to its *terms*, whose weighted means are zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Coding {
    /// One term: the value in standard deviations.
    Linear(Units),
    /// The linear term, and then the terms of a curve.
    Curved(Units, Curve),
    /// For each of K levels, its K − 1 orthonormal Helmert contrasts. Independent normal priors on
    /// those are exchangeable in the levels.
    Levels(Vec<Vec<f64>>),
    /// Terms that follow from those of several covariates. These come last, and have no column.
    Interaction(Interaction),
}

impl Coding {
    pub(super) fn of(covariate: &Covariate, weights: Option<&[f64]>) -> Result<Self> {
        let (values, count) = (&covariate.values, covariate.levels.len());
        let is_legal = |x: f64| x.is_finite() && (count == 0 || is_place(x, count));
        if let Some(row) = values.iter().position(|&x| !is_legal(x)) {
            return Err(covariate.error(format!("has {} in row {row}", values[row])));
        }
        if count == 0 {
            let column = Column::continuous(covariate.name.clone(), values.clone());
            return Units::standard(&column, weights).map(Self::Linear);
        }
        // Levels are ranked by first appearance, so that their given order changes no draw.
        let (mut ranks, mut shares, mut seen) = (vec![None; count], vec![0.0; count], 0);
        for (row, &value) in values.iter().enumerate() {
            if ranks[value as usize].is_none() {
                (ranks[value as usize], seen) = (Some(seen), seen + 1);
            }
            shares[value as usize] += weights.map_or(1.0, |weights| weights[row]);
        }
        if count == 1 {
            return Err(covariate.error("is constant; leave it out"));
        }
        if let Some(level) = ranks.iter().position(Option::is_none).filter(|_| seen > 0) {
            return Err(covariate.error(format!("is never {:?}", covariate.levels[level])));
        }
        let total = shares.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let contrast = |level: usize, k: usize| helmert(ranks[level].unwrap_or(level), k);
        let mut by_rank: Vec<usize> = (0..count).collect();
        by_rank.sort_by_key(|&level| ranks[level]);
        let mean = |k| by_rank.iter().map(|&l| shares[l] * contrast(l, k)).sum::<f64>() / total;
        let means: Vec<f64> = (1..count).map(mean).collect();
        let centred = |level| (1..count).map(|k| contrast(level, k) - means[k - 1]).collect();
        Ok(Self::Levels((0..count).map(centred).collect()))
    }

    /// This coding with the given `curve` and no other. `None` if that curve is damaged, or is
    /// given to levels.
    pub(super) fn with_curve(&self, curve: Option<&Curve>) -> Option<Self> {
        match (self, curve) {
            (Self::Levels(_) | Self::Interaction(_), _) => curve.is_none().then(|| self.clone()),
            (Self::Linear(units) | Self::Curved(units, _), None) => Some(Self::Linear(*units)),
            (Self::Linear(units) | Self::Curved(units, _), Some(curve)) => {
                curve.is_sound().then(|| Self::Curved(*units, curve.clone()))
            }
        }
    }

    /// The number of terms.
    pub fn width(&self) -> usize {
        match self {
            Self::Linear(_) => 1,
            Self::Curved(_, curve) => curve.terms(),
            Self::Interaction(interaction) => interaction.width(),
            Self::Levels(rows) => rows.len().saturating_sub(1),
        }
    }

    /// Whether a value is one that the covariate can take.
    pub fn admits(&self, value: f64) -> bool {
        match self {
            Self::Linear(_) | Self::Curved(..) => value.is_finite(),
            Self::Levels(rows) => is_place(value, rows.len()),
            Self::Interaction(_) => false,
        }
    }

    /// The codings among `all` that belong to one covariate, and so are no interactions.
    pub fn of_columns(all: &[Self]) -> &[Self] {
        &all[..all.iter().take_while(|coding| !matches!(coding, Self::Interaction(_))).count()]
    }

    /// The terms of one row, in which `value` gives each covariate. A value must be
    /// [admitted](Self::admits), or else missing, which gives zeros.
    pub fn row(all: &[Self], value: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut terms = Vec::with_capacity(all.iter().map(Self::width).sum());
        for (c, coding) in all.iter().enumerate() {
            match coding {
                Self::Interaction(interaction) => terms.extend(interaction.terms(&terms)),
                _ if value(c).is_nan() => terms.resize(terms.len() + coding.width(), 0.0),
                Self::Linear(units) => terms.push(units.apply(value(c))),
                Self::Curved(units, curve) => {
                    terms.push(units.apply(value(c)));
                    terms.extend((0..curve.terms() - 1).map(|k| curve.bend(value(c), k)));
                }
                Self::Levels(rows) => terms.extend(&rows[value(c) as usize]),
            }
        }
        terms
    }

    /// Every term of some covariates: the number of its covariate, and its place among that one's terms.
    pub fn terms(all: &[Self]) -> impl Iterator<Item = (usize, usize)> {
        all.iter().enumerate().flat_map(|(c, coding)| (0..coding.width()).map(move |k| (c, k)))
    }
}

fn is_place(value: f64, count: usize) -> bool {
    value.fract() == 0.0 && (0.0..count as f64).contains(&value)
}
