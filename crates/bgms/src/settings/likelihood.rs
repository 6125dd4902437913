//! The likelihood of discrete variables.

use serde::{Deserialize, Serialize};

use crate::error::Error;

/// What stands for the likelihood of the discrete variables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Likelihood {
    /// The product of their conditionals, raised to a power.
    #[default]
    Pseudo,
    /// The likelihood itself. It takes neither covariates nor groups.
    Exact,
}

/// How the normaliser of the exact likelihood is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ExactMethod {
    /// By whichever is faster, of those that are accurate for the table.
    #[default]
    Auto,
    /// As a sum over all states.
    Enumeration,
    /// By importance sampling, whose error each fit measures.
    Importance,
}

impl Likelihood {
    /// The error for a `problem` that rules out the exact likelihood.
    pub(crate) fn refusal(problem: impl std::fmt::Display) -> Error {
        Error::argument("likelihood", format!("\"exact\" {problem}; use \"pseudo\""))
    }
}
