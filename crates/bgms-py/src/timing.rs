//! From a study's times to days and steps.

use bgms::temporal::{TimeScale, Timing};
use pyo3::prelude::*;

use crate::convert::{Serde, python_error};

#[pyfunction]
pub fn read_times(
    py: Python<'_>,
    person: Vec<usize>,
    day: Option<Vec<i64>>,
    time: Vec<f64>,
    scale: Serde<TimeScale>,
) -> PyResult<Serde<Timing>> {
    let timing = py.detach(|| Timing::read(&person, day.as_deref(), &time, scale.0));
    timing.map(Serde).map_err(python_error)
}
