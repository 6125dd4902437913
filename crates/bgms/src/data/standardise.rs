//! The location and scale of a continuous column.

use serde::{Deserialize, Serialize};

use super::Column;
use crate::error::Result;

/// The map x ↦ (x − `centre`)/`scale` from a user's units to those that a model is fitted in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Units {
    /// The value that becomes zero.
    pub centre: f64,
    /// The difference that becomes one.
    pub scale: f64,
}

impl Units {
    /// The map that changes nothing.
    pub const IDENTITY: Self = Self { centre: 0.0, scale: 1.0 };

    /// The weighted mean and standard deviation (n − 1 form) of a column's observed values.
    /// A column without rows keeps its units, and a constant one is refused.
    pub(crate) fn standard(column: &Column, weights: Option<&[f64]>) -> Result<Self> {
        let Some(first) = column.observed().next() else { return Ok(Self::IDENTITY) };
        // Measuring from one value, in units of the spread, keeps every sum in range.
        let spread = column.observed().map(|x| (x - first).abs()).fold(0.0, f64::max);
        if spread == 0.0 {
            return Err(column.error("is constant; leave it out"));
        }
        if !spread.is_normal() {
            return Err(column.error("spans too wide or too narrow a range; change its units"));
        }
        let values = column.weighted(weights).map(|(x, w)| ((x - first) / spread, w));
        let (total, count) = (values.clone().map(|(_, w)| w).sum::<f64>(), values.clone().count());
        let mean = values.clone().map(|(x, w)| w * x).sum::<f64>() / total;
        let squares: f64 = values.map(|(x, w)| w * (x - mean).powi(2)).sum();
        let variance = squares / (total - total / count as f64);
        Ok(Self { centre: first + spread * mean, scale: spread * variance.sqrt() })
    }

    /// A user's value in the units of the model.
    #[inline]
    pub fn apply(self, value: f64) -> f64 {
        (value - self.centre) / self.scale
    }
}
