//! One variable's type and values.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::kernel::MAX_CATEGORIES;

/// The categories of a discrete variable, which are coded 0, 1, ….
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scale {
    /// How many categories there are; 2 for a binary variable.
    pub categories: usize,
    /// The code of a Blume-Capel variable's baseline category; `None` for an ordinal variable.
    pub baseline: Option<usize>,
    /// Whether the codes only name the categories, which have no order.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unordered: bool,
}

impl Scale {
    /// A scale with a free threshold for every category but the first.
    pub fn ordinal(categories: usize) -> Self {
        Self { categories, baseline: None, is_unordered: false }
    }

    /// A scale whose categories have no order. Two of them are a binary variable, which is the same model.
    pub fn unordered(categories: usize) -> Self {
        Self { is_unordered: categories > 2, ..Self::ordinal(categories) }
    }

    /// A scale whose main effect is quadratic in the distance from the `baseline` code.
    pub fn blume_capel(categories: usize, baseline: usize) -> Self {
        Self { baseline: Some(baseline), ..Self::ordinal(categories) }
    }

    /// The number that stands for a code in the model: its distance from the baseline, if any.
    #[inline]
    pub fn score(self, code: f64) -> f64 {
        code - self.baseline.unwrap_or(0) as f64
    }
}

/// The type of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Binary, ordinal, Blume-Capel or unordered.
    Discrete(Scale),
    /// Any real number.
    Continuous,
}

/// A named variable with its observations.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Column {
    /// The name that errors use.
    pub name: String,
    /// The type.
    pub kind: Kind,
    /// Category codes or measurements, with NaN for a missing cell.
    pub values: Vec<f64>,
}

impl Column {
    /// An ordinal or binary column. The sorted distinct `values` become the codes 0, 1, ….
    pub fn ordinal(name: impl Into<String>, values: &[f64]) -> Self {
        let mut levels: Vec<f64> = values.iter().copied().filter(|x| x.is_finite()).collect();
        levels.sort_by(f64::total_cmp);
        levels.dedup();
        let code =
            |x: f64| if x.is_finite() { levels.partition_point(|&l| l < x) as f64 } else { x };
        Self::coded(name, Scale::ordinal(levels.len()), values.iter().copied().map(code).collect())
    }

    /// A column whose `values` only name categories. They are coded as for an [ordinal](Self::ordinal) one.
    pub fn unordered(name: impl Into<String>, values: &[f64]) -> Self {
        let Self { name, kind, values } = Self::ordinal(name, values);
        let categories = if let Kind::Discrete(scale) = kind { scale.categories } else { 0 };
        Self::coded(name, Scale::unordered(categories), values)
    }

    /// A discrete column whose values are codes already.
    pub fn coded(name: impl Into<String>, scale: Scale, codes: Vec<f64>) -> Self {
        Self { name: name.into(), kind: Kind::Discrete(scale), values: codes }
    }

    /// A continuous column.
    pub fn continuous(name: impl Into<String>, values: Vec<f64>) -> Self {
        Self { name: name.into(), kind: Kind::Continuous, values }
    }

    /// The scale of a discrete column.
    pub fn scale(&self) -> Option<Scale> {
        match self.kind {
            Kind::Discrete(scale) => Some(scale),
            Kind::Continuous => None,
        }
    }

    /// The values that are not missing.
    pub fn observed(&self) -> impl Iterator<Item = f64> + Clone {
        self.values.iter().copied().filter(|x| !x.is_nan())
    }

    /// The values that are not missing, each with the weight of its row.
    pub(crate) fn weighted<'a>(
        &'a self,
        weights: Option<&'a [f64]>,
    ) -> impl Iterator<Item = (f64, f64)> + Clone {
        let with_weight = move |(row, &x): (usize, &f64)| (x, weights.map_or(1.0, |all| all[row]));
        self.values.iter().enumerate().map(with_weight).filter(|(x, _)| !x.is_nan())
    }

    /// The values that are not missing, in increasing order.
    pub(super) fn sorted(&self) -> Vec<f64> {
        crate::math::sorted(self.observed())
    }

    /// The rows whose value is missing.
    pub fn missing_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.values.len()).filter(|&row| self.values[row].is_nan())
    }

    pub(crate) fn error(&self, problem: impl Into<String>) -> Error {
        Error::Column { column: self.name.clone(), problem: problem.into() }
    }

    pub(super) fn validate(&self) -> Result<()> {
        if let Some(row) = self.values.iter().position(|x| x.is_infinite()) {
            return Err(self.error(format!("is infinite in row {row}; correct it or make it NaN")));
        }
        if !self.values.is_empty() && self.observed().next().is_none() {
            return Err(self.error("has no observed value; leave it out"));
        }
        let Some(Scale { categories, baseline, is_unordered }) = self.scale() else {
            return Ok(());
        };
        if is_unordered && baseline.is_some() {
            return Err(self.error("is unordered, and so can have no baseline"));
        }
        let fewest = if baseline.is_some() { 3 } else { 2 };
        if !(fewest..=MAX_CATEGORIES).contains(&categories) {
            return Err(self.error(format!(
                "has {categories} categories, but its type needs {fewest} to {MAX_CATEGORIES}; \
                 change its type or leave it out"
            )));
        }
        let is_code = |x: f64| x >= 0.0 && x < categories as f64 && x.fract() == 0.0;
        match self.observed().chain(baseline.map(|code| code as f64)).find(|&x| !is_code(x)) {
            Some(x) => Err(self.error(format!(
                "has {x} as a value or baseline, but its codes are the whole numbers 0 to {}",
                categories - 1
            ))),
            None => Ok(()),
        }
    }
}
