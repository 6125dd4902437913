//! The priors of a table's parameters, in the units that a model works in.

use super::Layout;
use crate::data::{Column, Table, Units};
use crate::error::{Error, Result};
use crate::model::Parameter;
use crate::prior::{Density, PrecisionPrior, Prior, ReferenceScale, Slab, require_moderate};
use crate::settings::ModelSettings;

/// How the settings apply to each column.
///
/// A continuous column has three units: the user's; the *fitted* one, in which results are reported
/// and plain priors are stated; and the *working* one of the model. Under a standardised slab the
/// working unit is the conditional standard deviation s, so that all continuous pairs have one
/// slab, as the Z-ratio engine needs. Otherwise it is the fitted one.
pub(crate) struct Priors<'a> {
    table: &'a Table,
    settings: &'a ModelSettings,
    pub reference_scales: Vec<ReferenceScale>,
    /// The fitted units of each column, about its mean.
    pub fitted: Vec<Units>,
    /// The working unit of each column, in fitted ones.
    pub stretches: Vec<f64>,
}

/// The prior of a discrete variable's main effects.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ThresholdPrior {
    /// The prior of each parameter.
    pub density: Density,
    /// Imaginary rows, which are part of the variable's conditional.
    pub pseudo_rows: f64,
}

impl ThresholdPrior {
    pub const FLAT: Self = Self { density: Density::FLAT, pseudo_rows: 0.0 };
}

/// How the prior of one slot, in the model's working units, depends on the slab's scale.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Role {
    /// The prior does not depend on it.
    Unaffected,
    /// The slot has this slab, together with the other slots of its indicator.
    Slab(Density),
    /// The prior has a factor exp(−`rate` · x). If the rate is inversely proportional to the scale,
    /// that only rescales a precision matrix, and the prior of the graph stays as it is.
    Diagonal { rate: f64 },
}

impl<'a> Priors<'a> {
    pub fn new(table: &'a Table, settings: &'a ModelSettings) -> Result<Self> {
        let reference_scales =
            ReferenceScale::given_or_alone(settings.reference_scales.as_deref(), table)?;
        let units = |(column, reference_scale)| {
            fitted_units(column, table.weights(), reference_scale, settings.standardize)
        };
        let columns = table.columns().iter().zip(&*reference_scales);
        let fitted = columns.map(units).collect::<Result<Vec<_>>>()?;
        let mut stretches = vec![1.0; fitted.len()];
        if settings.interaction_prior.is_standardized() {
            table
                .continuous()
                .for_each(|k| stretches[k] = reference_scales[k].conditional_sd / fitted[k].scale);
        }
        let reference_scales = reference_scales.into_owned();
        Ok(Self { table, settings, reference_scales, fitted, stretches })
    }

    /// The working units of a column, about its mean.
    pub fn working(&self, column: usize) -> Units {
        let Units { centre, scale } = self.fitted[column];
        Units { centre, scale: scale * self.stretches[column] }
    }

    /// Gives `layout` the units that turn the working values of the parameters into fitted units.
    pub fn reporting(&self, layout: Layout) -> Layout {
        if self.stretches.iter().all(|&stretch| stretch == 1.0) {
            return layout;
        }
        let unit = |parameter| match parameter {
            Parameter::Mean { variable } | Parameter::Effect { variable, .. } => {
                self.stretches[variable]
            }
            Parameter::Precision { variable } => self.stretches[variable].powi(-2),
            Parameter::Weight { a, b } => (self.stretches[a] * self.stretches[b]).recip(),
            _ => 1.0,
        };
        layout.with_units(Parameter::all(self.table).into_iter().map(unit).collect())
    }

    /// `prior` as a slab for each pair of columns.
    pub fn slab(&self, prior: Prior, argument: &'static str) -> Result<Slab> {
        let spread = |(column, reference_scale): (&Column, &ReferenceScale)| {
            column.scale().map_or(1.0, |_| reference_scale.conditional_sd)
        };
        let spreads: Vec<f64> =
            self.table.columns().iter().zip(&self.reference_scales).map(spread).collect();
        Slab::new(prior, argument, &spreads)
    }

    pub fn thresholds(&self) -> Result<ThresholdPrior> {
        const ARGUMENT: &str = "threshold_prior";
        match self.settings.threshold_prior {
            Prior::PseudoRow { rows } => require_moderate(ARGUMENT, "rows", rows)
                .map(|()| ThresholdPrior { pseudo_rows: rows, ..ThresholdPrior::FLAT }),
            prior if prior.is_standardized() => {
                Err(Error::argument(ARGUMENT, "cannot be standardised; use a pseudo-row"))
            }
            prior => Ok(ThresholdPrior { density: prior.density(ARGUMENT)?, pseudo_rows: 0.0 }),
        }
    }

    /// The prior of the precision matrix of the continuous columns, of which there must be one.
    pub fn precision(&self) -> Result<PrecisionPrior> {
        let ModelSettings { interaction_prior, precision_scale_prior, .. } = *self.settings;
        let tilt = self.settings.tilt(self.table.continuous().count());
        PrecisionPrior::new(interaction_prior, precision_scale_prior, tilt)
    }
}

/// The units in which a column is fitted. A continuous column is always centred. If there are no
/// rows, its reference scale supplies the mean and the standard deviation.
fn fitted_units(
    column: &Column,
    weights: Option<&[f64]>,
    reference_scale: &ReferenceScale,
    standardize: bool,
) -> Result<Units> {
    if column.scale().is_some() {
        return Ok(Units::IDENTITY);
    }
    let stated = Units { centre: reference_scale.centre, scale: reference_scale.sd };
    match if column.values.is_empty() { stated } else { Units::standard(column, weights)? } {
        units if standardize => Ok(units),
        Units { scale, .. } if scale > 1e50 => {
            Err(column.error("is too large to fit as it is; standardize it"))
        }
        Units { centre, .. } => Ok(Units { centre, scale: 1.0 }),
    }
}
