//! The model that a table's column types and its settings call for.

use std::sync::Arc;

use crate::contrasts::comparison_model;
use crate::data::{Table, Units};
use crate::error::Result;
use crate::model::conditional::ConditionalModel;
use crate::model::ggm::Ggm;
use crate::model::mixed::Mixed;
use crate::model::omrf::Omrf;
use crate::model::{Model, Role, Support};
use crate::moderators::{self, moderated_model};
use crate::prior::{GraphPrior, ReferenceScale};
use crate::progress::Progress;
use crate::settings::ModelSettings;
use crate::unordered::unordered_model;

/// One of the built-in models.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "a fit has one for each chain")]
pub(super) enum BuiltIn {
    Ordinal(Omrf),
    Gaussian(Ggm),
    Mixed(Mixed),
    Conditional(ConditionalModel),
}

/// Evaluates an expression with whichever model `built_in` holds.
macro_rules! with_model {
    ($built_in:expr, $model:ident => $body:expr) => {
        match $built_in {
            BuiltIn::Ordinal($model) => $body,
            BuiltIn::Gaussian($model) => $body,
            BuiltIn::Mixed($model) => $body,
            BuiltIn::Conditional($model) => $body,
        }
    };
}

impl BuiltIn {
    /// With a `support`, the discrete variables have their exact likelihood.
    pub fn new(
        table: &Arc<Table>,
        settings: &ModelSettings,
        support: Option<Arc<Support>>,
        progress: &Progress,
    ) -> Result<Self> {
        if let Some(comparison) = &settings.comparison {
            return comparison_model(table, settings, comparison, progress).map(Self::Conditional);
        }
        if let Some(moderation) = &settings.moderation {
            return moderated_model(table, settings, moderation).map(Self::Conditional);
        }
        if table.unordered().next().is_some() {
            return unordered_model(table, settings).map(Self::Conditional);
        }
        match table.continuous().count() {
            0 => Omrf::new(table.clone(), settings)
                .map(|model| Self::Ordinal(model.with_support(support))),
            all if all == table.columns().len() => {
                Ggm::new(table.clone(), settings, progress).map(Self::Gaussian)
            }
            _ => Mixed::new(table.clone(), settings, progress)
                .map(|model| Self::Mixed(model.with_support(support))),
        }
    }

    /// The priors of the indicators, if they are sampled.
    pub fn graph_prior(settings: &ModelSettings) -> GraphPrior {
        match &settings.moderation {
            Some(moderation) => moderators::graph_prior(settings, moderation),
            None => GraphPrior::Sampled(settings.edge_prior.clone()),
        }
    }

    /// The units in which each column is fitted, given the reference `scales` of the settings.
    pub fn units(&self, table: &Table, scales: &[ReferenceScale]) -> Vec<Units> {
        match self {
            Self::Conditional(model) if model.is_by_row() => table
                .columns()
                .iter()
                .zip(scales)
                .map(|(column, scale)| scale.units(column))
                .collect(),
            Self::Ordinal(_) | Self::Conditional(_) => vec![Units::IDENTITY; table.columns().len()],
            Self::Gaussian(model) => model.units().to_vec(),
            Self::Mixed(model) => model.units(),
        }
    }

    pub fn model(&self) -> &dyn Model {
        with_model!(self, model => model)
    }

    pub fn model_mut(&mut self) -> &mut dyn Model {
        with_model!(self, model => model)
    }

    pub fn boxed_copy(&self) -> Box<dyn Model> {
        with_model!(self, model => Box::new(model.clone()))
    }

    pub fn conditional(&self) -> Option<&ConditionalModel> {
        if let Self::Conditional(model) = self { Some(model) } else { None }
    }

    pub fn roles(&self) -> Vec<Role> {
        with_model!(self, model => model.roles())
    }
}
