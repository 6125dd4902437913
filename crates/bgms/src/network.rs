//! The model that a table's column types call for, and the names of its parameters.

use std::sync::Arc;

use serde::Serialize;

use crate::data::{Kind, Table};
use crate::error::Result;
use crate::model::Model;
use crate::model::omrf::Omrf;
use crate::pairs::pairs;
use crate::settings::ModelSettings;

/// One of the built-in models.
#[derive(Clone, Debug)]
pub(crate) enum Network {
    Ordinal(Omrf),
}

impl Network {
    pub fn new(table: &Arc<Table>, settings: &ModelSettings) -> Result<Self> {
        Ok(Self::Ordinal(Omrf::new(table.clone(), settings)?))
    }

    pub fn model(&self) -> &dyn Model {
        match self {
            Self::Ordinal(model) => model,
        }
    }

    pub fn model_mut(&mut self) -> &mut dyn Model {
        match self {
            Self::Ordinal(model) => model,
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
    /// The weight ω of the pair of variables `a` < `b`.
    Weight { a: usize, b: usize },
}

impl Parameter {
    /// The parameter in each slot of the model of `table`.
    pub fn all(table: &Table) -> Vec<Self> {
        let mut parameters = Vec::new();
        for (variable, column) in table.columns().iter().enumerate() {
            match column.kind {
                Kind::Discrete(scale) if scale.baseline.is_some() => {
                    parameters.extend([Self::Linear { variable }, Self::Quadratic { variable }]);
                }
                Kind::Discrete(scale) => parameters.extend(
                    (1..scale.categories).map(|category| Self::Threshold { variable, category }),
                ),
                Kind::Continuous => {}
            }
        }
        parameters.extend(pairs(table.columns().len()).map(|(a, b)| Self::Weight { a, b }));
        parameters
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
            Self::Weight { a, b } => format!("the weight of {} – {}", name(a), name(b)),
        }
    }
}
