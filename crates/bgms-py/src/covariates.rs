//! The rows that covariates would give away, and the terms that they share.

use bgms::Design;
use bgms::data::Strata;
use pyo3::prelude::*;

use crate::convert::{Serde, python_error};
use crate::plan::Plan;

/// Each exposed row, with the covariate that sets it apart unless several together do.
#[pyfunction]
pub fn exposed_rows(
    py: Python<'_>,
    design: Serde<Design>,
    missing: Vec<Vec<usize>>,
    membership: Option<Vec<usize>>,
) -> PyResult<Vec<(usize, Option<usize>)>> {
    let strata = Strata::of(membership.iter().flatten().map(usize::to_string));
    let exposed = py.detach(|| design.0.exposed_rows(&missing, &strata)).map_err(python_error)?;
    Ok(exposed.iter().map(|exposed| (exposed.row, exposed.covariate)).collect())
}

#[pyfunction]
pub fn interaction_terms(plan: &Plan) -> usize {
    plan.0.interaction_terms()
}
