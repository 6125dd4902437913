//! What is worked out once for a cell, before any sampling.

use serde::{Deserialize, Serialize};

use super::calibrated::Calibration;
use super::cell::Cell;
use super::channels::Channels;
use super::saddle::Transforms;
use super::surface::Surfaces;
use crate::error::{Error, Result};
use crate::progress::Progress;

/// How log J is estimated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// A regression on true values from whole graphs. It is the most accurate.
    #[default]
    Calibrated,
    /// The saddle map of moments that are summed over the components of the mediating block.
    Surface,
    /// The saddle map of moments that are summed over its nodes and edges.
    Additive,
}

/// All that [`Constants`] depend on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// The prior of the precision matrix.
    pub cell: Cell,
    /// The order of that matrix.
    pub nodes: usize,
    /// The estimator that is asked for.
    pub method: Method,
}

/// The constants of an estimator: a few thousand bytes, which can be stored or sent elsewhere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Constants {
    pub(super) recipe: Recipe,
    pub(super) transforms: Transforms,
    pub(super) estimator: Estimator,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Estimator {
    Calibrated(Calibration),
    Surface(Channels, Box<Surfaces>),
    Additive(Channels),
}

impl Constants {
    /// Builds the constants on the current rayon pool. They are the same for any number of threads.
    ///
    /// Surfaces exist only for a diagonal shape of 1. For any other, or if they cannot be fitted,
    /// the additive estimator stands in, as [`method`](Self::method) tells.
    pub fn build(recipe: Recipe, progress: &Progress) -> Result<Self> {
        let Recipe { cell, nodes, method } = &recipe;
        cell.validate()?;
        let transforms = Transforms::new(cell);
        let estimator = match method {
            Method::Calibrated => Estimator::Calibrated(Calibration::fit(
                cell,
                *nodes,
                transforms.log_isolated(),
                progress,
            )?),
            Method::Surface if cell.is_exponential() => match Surfaces::fit(cell, *nodes, progress)
            {
                Ok(surfaces) => Estimator::Surface(Channels::new(cell), Box::new(surfaces)),
                Err(Error::Numerical(_)) => Estimator::Additive(Channels::new(cell)),
                Err(error) => return Err(error),
            },
            Method::Surface | Method::Additive => Estimator::Additive(Channels::new(cell)),
        };
        Ok(Self { recipe, transforms, estimator })
    }

    /// What they were built from.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The estimator that is in use.
    pub fn method(&self) -> Method {
        match self.estimator {
            Estimator::Calibrated(_) => Method::Calibrated,
            Estimator::Surface(..) => Method::Surface,
            Estimator::Additive(_) => Method::Additive,
        }
    }

    /// log ψ₀: the value of log J for an edge that touches no other.
    pub fn log_isolated(&self) -> f64 {
        self.transforms.log_isolated()
    }

    /// Fails unless these constants, which may have been read from a file, can be used.
    pub(super) fn validate(&self) -> Result<()> {
        match &self.estimator {
            Estimator::Calibrated(calibration) if !calibration.is_whole() => {
                Err(Error::Damaged("its Z-ratio constants are incomplete".into()))
            }
            _ => self.recipe.cell.validate(),
        }
    }
}
