//! The kinds of plan and of fit that Python holds. All that is generic is written once, over these.

use bgms::analysis::{self, Sensitivity, SensitivitySettings};
use bgms::predictive::{PowerStudy, Trial};
use bgms::storage::Restoration;
use bgms::temporal::{self, TemporalPlan, TemporalPowerStudy, TemporalTrial};
use bgms::{AnyPlan, Inference, Progress};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

/// One value, of a type that depends on the model.
#[derive(Clone, Serialize, Deserialize)]
pub enum ByModel<P, T> {
    /// That of a [`bgms::Plan`], whose rows are independent observations.
    Plain(P),
    /// That of a [`TemporalPlan`].
    Temporal(T),
}

pub type Planned = ByModel<bgms::Plan, TemporalPlan>;
pub type Fitted = ByModel<bgms::Fit, bgms::Fit<TemporalPlan>>;
pub type Restoring = ByModel<Restoration, Restoration<TemporalPlan>>;
pub type Simulated = ByModel<PowerStudy, TemporalPowerStudy>;
pub type AnyTrial = ByModel<Trial, TemporalTrial>;

/// Evaluates `body` for whichever model a [`ByModel`] holds. In it, `wrap` makes another of that model.
macro_rules! for_model {
    ($value:expr, |$inner:ident| $body:expr) => {
        for_model!($value, |$inner, _wrap| $body)
    };
    ($value:expr, |$inner:ident, $wrap:ident| $body:expr) => {
        match $value {
            $crate::kinds::ByModel::Plain($inner) => {
                #[allow(unused_imports)]
                use $crate::kinds::ByModel::Plain as $wrap;
                $body
            }
            $crate::kinds::ByModel::Temporal($inner) => {
                #[allow(unused_imports)]
                use $crate::kinds::ByModel::Temporal as $wrap;
                $body
            }
        }
    };
}
pub(crate) use for_model;

impl<P, T> ByModel<P, T> {
    /// For what only the models of independent rows have.
    pub fn plain(&self) -> PyResult<&P> {
        let refusal = "Networks over time do not have this result.";
        if let Self::Plain(value) = self { Ok(value) } else { Err(PyValueError::new_err(refusal)) }
    }

    pub fn temporal(&self) -> PyResult<&T> {
        let refusal = "Only networks over time have this result.";
        if let Self::Temporal(value) = self {
            Ok(value)
        } else {
            Err(PyValueError::new_err(refusal))
        }
    }
}

impl Planned {
    /// The indicators that the user forced on or off.
    pub fn known_edges(&self) -> bgms::Result<Vec<(usize, bool)>> {
        match self {
            Self::Plain(plan) => plan.model_settings().known_edges(plan.table()),
            Self::Temporal(plan) => plan.known_edges(),
        }
    }
}

impl Fitted {
    pub fn without_rows(&self, progress: &Progress) -> bgms::Result<Self> {
        match self {
            Self::Plain(fit) => fit.without_rows(progress).map(Self::Plain),
            Self::Temporal(fit) => fit.without_rows().map(Self::Temporal),
        }
    }

    pub fn prior_sensitivity(
        &self,
        settings: &SensitivitySettings,
        progress: &Progress,
    ) -> bgms::Result<Sensitivity> {
        match self {
            Self::Plain(fit) => analysis::prior_sensitivity(fit, settings, progress),
            Self::Temporal(fit) => temporal::prior_sensitivity(fit, settings, progress),
        }
    }
}

/// A whole fit, or a view that was derived from one and can only be read.
pub enum Held {
    Whole(Fitted),
    View(ByModel<Inference, Inference<TemporalPlan>>),
}

impl Held {
    pub fn whole(&self) -> PyResult<&Fitted> {
        let refusal = "A view of a fit cannot be extended, refitted or saved.";
        if let Self::Whole(fit) = self { Ok(fit) } else { Err(PyValueError::new_err(refusal)) }
    }

    pub fn inference(&self) -> ByModel<&Inference, &Inference<TemporalPlan>> {
        match self {
            Self::Whole(fit) => for_model!(fit, |fit, wrap| wrap(&**fit)),
            Self::View(view) => for_model!(view, |view, wrap| wrap(view)),
        }
    }
}

impl std::ops::Deref for Held {
    type Target = Inference<dyn AnyPlan>;

    fn deref(&self) -> &Self::Target {
        for_model!(self.inference(), |inference| inference)
    }
}
