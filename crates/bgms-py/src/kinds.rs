//! The kinds of plan and of fit that Python holds. All that is generic is written once, over these.

use bgms::{AnyPlan, Inference};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

/// One value, of a type that depends on the model.
#[derive(Clone, Serialize, Deserialize)]
pub enum ByModel<P> {
    /// That of a [`bgms::Plan`], whose rows are independent observations.
    Plain(P),
}

pub type Planned = ByModel<bgms::Plan>;
pub type Fitted = ByModel<bgms::Fit>;
pub type Restoring = ByModel<bgms::storage::Restoration>;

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
        }
    };
}
pub(crate) use for_model;

impl<P> ByModel<P> {
    /// For what only the models of independent rows have.
    pub fn plain(&self) -> PyResult<&P> {
        match self {
            Self::Plain(value) => Ok(value),
        }
    }
}

/// A whole fit, or a view that was derived from one and can only be read.
pub enum Held {
    Whole(Fitted),
    View(Inference),
}

impl Held {
    pub fn whole(&self) -> PyResult<&Fitted> {
        let refusal = "A view of a fit cannot be extended, refitted or saved.";
        if let Self::Whole(fit) = self { Ok(fit) } else { Err(PyValueError::new_err(refusal)) }
    }

    pub fn inference(&self) -> ByModel<&Inference> {
        match self {
            Self::Whole(fit) => for_model!(fit, |fit, wrap| wrap(&**fit)),
            Self::View(view) => ByModel::Plain(view),
        }
    }
}

impl std::ops::Deref for Held {
    type Target = Inference<dyn AnyPlan>;

    fn deref(&self) -> &Self::Target {
        for_model!(self.inference(), |inference| inference)
    }
}
