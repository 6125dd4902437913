//! The constants that are computed once for a cell, before any sampling.

use serde::{Deserialize, Serialize};

use super::calibrated::CountRegression;
use super::cell::Cell;
use super::channels::Channels;
use super::saddle::Transforms;
use super::surface::Surfaces;
use crate::error::{Error, Result};
use crate::prior::ZRatioMethod;
use crate::progress::Progress;

/// All that [`Constants`] depend on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// The prior of the precision matrix.
    pub cell: Cell,
    /// The order of that matrix.
    pub nodes: usize,
    /// The estimator that is asked for.
    pub method: ZRatioMethod,
}

/// The constants of an estimator: a few thousand bytes, which can be stored or sent elsewhere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Constants {
    pub(crate) recipe: Recipe,
    pub(crate) transforms: Transforms,
    pub(crate) estimator: Estimator,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Estimator {
    Calibrated(CountRegression),
    Surface(Channels, Box<Surfaces>),
    Additive(Channels),
}

impl Constants {
    /// Builds the constants on the current rayon pool. They are the same for any number of threads.
    ///
    /// Surfaces exist only for a diagonal shape of 1. For any other shape, or if they cannot be
    /// fitted, the additive estimator is used instead, as [`method`](Self::method) reports.
    pub fn build(recipe: Recipe, progress: &Progress) -> Result<Self> {
        let Recipe { cell, nodes, method } = &recipe;
        cell.validate()?;
        let transforms = Transforms::new(cell);
        let estimator = match method {
            ZRatioMethod::Calibrated => {
                let fitted = CountRegression::fit(cell, *nodes, transforms.log_isolated, progress);
                Estimator::Calibrated(fitted?)
            }
            ZRatioMethod::Surface if cell.is_exponential() => {
                match Surfaces::fit(cell, *nodes, progress) {
                    Ok(surfaces) => Estimator::Surface(Channels::new(cell), Box::new(surfaces)),
                    Err(Error::Numerical(_)) => Estimator::Additive(Channels::new(cell)),
                    Err(error) => return Err(error),
                }
            }
            ZRatioMethod::Surface | ZRatioMethod::Additive => {
                Estimator::Additive(Channels::new(cell))
            }
        };
        Ok(Self { recipe, transforms, estimator })
    }

    /// The recipe that the constants were built from.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The estimator that is in use.
    pub fn method(&self) -> ZRatioMethod {
        match self.estimator {
            Estimator::Calibrated(_) => ZRatioMethod::Calibrated,
            Estimator::Surface(..) => ZRatioMethod::Surface,
            Estimator::Additive(_) => ZRatioMethod::Additive,
        }
    }

    /// log ψ₀: the value of log J for an edge that touches no other.
    pub fn log_isolated(&self) -> f64 {
        self.transforms.log_isolated
    }

    /// Fails unless these constants, which may have been read from a file, can be used.
    pub(super) fn validate(&self) -> Result<()> {
        match &self.estimator {
            Estimator::Calibrated(regression) if !regression.is_complete() => {
                Err(Error::Damaged("its Z-ratio constants are incomplete".into()))
            }
            _ => self.recipe.cell.validate(),
        }
    }
}
