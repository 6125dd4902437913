//! The model that a table's column types call for, and the names of its parameters.

use std::sync::Arc;

use serde::Serialize;

use crate::data::{Kind, Table, Units};
use crate::error::Result;
use crate::model::Model;
use crate::model::compare::Compare;
use crate::model::ggm::Ggm;
use crate::model::mixed::Mixed;
use crate::model::omrf::Omrf;
use crate::pairs::pairs;
use crate::progress::Progress;
use crate::settings::ModelSettings;

/// One of the built-in models.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "a fit has one for each chain")]
pub(crate) enum Network {
    Ordinal(Omrf),
    Gaussian(Ggm),
    Mixed(Mixed),
    Compare(Compare),
}

impl Network {
    pub fn new(table: &Arc<Table>, settings: &ModelSettings, progress: &Progress) -> Result<Self> {
        if let Some(comparison) = &settings.comparison {
            return Compare::new(table, settings, comparison).map(Self::Compare);
        }
        let continuous = table.columns().iter().filter(|column| column.kind == Kind::Continuous);
        match continuous.count() {
            0 => Omrf::new(table.clone(), settings).map(Self::Ordinal),
            all if all == table.columns().len() => {
                Ggm::new(table.clone(), settings, progress).map(Self::Gaussian)
            }
            _ => Mixed::new(table.clone(), settings, progress).map(Self::Mixed),
        }
    }

    /// The units in which each column is fitted.
    pub fn units(&self, table: &Table) -> Vec<Units> {
        match self {
            Self::Ordinal(_) | Self::Compare(_) => vec![Units::IDENTITY; table.columns().len()],
            Self::Gaussian(model) => model.units().to_vec(),
            Self::Mixed(model) => model.units(),
        }
    }

    pub fn model(&self) -> &dyn Model {
        match self {
            Self::Ordinal(model) => model,
            Self::Gaussian(model) => model,
            Self::Mixed(model) => model,
            Self::Compare(model) => model,
        }
    }

    pub fn model_mut(&mut self) -> &mut dyn Model {
        match self {
            Self::Ordinal(model) => model,
            Self::Gaussian(model) => model,
            Self::Mixed(model) => model,
            Self::Compare(model) => model,
        }
    }
}

/// What a slot of a built-in model holds. Variables are numbered as the table's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[allow(missing_docs, reason = "the fields are explained by their variants")]
pub enum Parameter {
    /// The threshold of an ordinal variable's category, which has the code `category` ≥ 1.
    Threshold { variable: usize, category: usize },
    /// The linear main effect of a Blume-Capel variable.
    Linear { variable: usize },
    /// Its quadratic main effect.
    Quadratic { variable: usize },
    /// The mean of a continuous variable in mixed data, when all scores are 0.
    Mean { variable: usize },
    /// The diagonal entry Θ_jj of the precision matrix for a continuous variable.
    Precision { variable: usize },
    /// The weight ω of the pair of variables `a` < `b`.
    Weight { a: usize, b: usize },
}

impl Parameter {
    /// The parameter in each slot of the model of `table`.
    pub fn all(table: &Table) -> Vec<Self> {
        let (mut parameters, mut continuous) = (Vec::new(), Vec::new());
        for (variable, column) in table.columns().iter().enumerate() {
            match column.kind {
                Kind::Discrete(scale) if scale.baseline.is_some() => {
                    parameters.extend([Self::Linear { variable }, Self::Quadratic { variable }]);
                }
                Kind::Discrete(scale) => parameters.extend(
                    (1..scale.categories).map(|category| Self::Threshold { variable, category }),
                ),
                Kind::Continuous => continuous.push(variable),
            }
        }
        if !parameters.is_empty() {
            parameters.extend(continuous.iter().map(|&variable| Self::Mean { variable }));
        }
        parameters.extend(continuous.iter().map(|&variable| Self::Precision { variable }));
        parameters.extend(pairs(table.columns().len()).map(|(a, b)| Self::Weight { a, b }));
        parameters
    }

    /// A phrase that names the indicator that governs the parameter's differences between groups.
    pub fn describe_difference(self, table: &Table) -> String {
        let term = match self {
            Self::Threshold { variable, .. }
            | Self::Linear { variable }
            | Self::Quadratic { variable } => {
                format!("the main effects of {}", table.columns()[variable].name)
            }
            _ => self.describe(table),
        };
        format!("the test of a difference in {term}")
    }

    /// A phrase that names the indicator that governs the parameter.
    pub fn describe_inclusion(self, table: &Table) -> String {
        match self {
            Self::Weight { a, b } => {
                format!("the edge {} – {}", table.columns()[a].name, table.columns()[b].name)
            }
            other => format!("the inclusion of {}", other.describe(table)),
        }
    }

    /// A phrase that names the parameter in a message.
    pub fn describe(self, table: &Table) -> String {
        let name = |variable: usize| &table.columns()[variable].name;
        match self {
            Self::Threshold { variable, category } => {
                format!("threshold {category} of {}", name(variable))
            }
            Self::Linear { variable } => format!("the linear effect of {}", name(variable)),
            Self::Quadratic { variable } => format!("the quadratic effect of {}", name(variable)),
            Self::Mean { variable } => format!("the mean of {}", name(variable)),
            Self::Precision { variable } => format!("the precision of {}", name(variable)),
            Self::Weight { a, b } => format!("the weight of {} – {}", name(a), name(b)),
        }
    }
}
