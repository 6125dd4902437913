//! The length of a run.

use pyo3::prelude::*;

use crate::convert::python_error;
use crate::fit::{Fit, Settling};
use crate::plan::Plan;
use crate::wait::Watcher;

/// Takes a run, round by round, to its length.
#[pyclass(module = "bgms._core")]
pub struct Rounds(bgms::Rounds);

#[pymethods]
impl Rounds {
    #[new]
    fn new(iter: Option<usize>, settling: Option<Settling>, pauses: bool) -> Self {
        let rounds = bgms::Rounds::new(iter, settling.map(Settling::into));
        Self(if pauses { rounds.pausing() } else { rounds })
    }

    fn run(&self, plan: &Plan, watcher: Watcher) -> PyResult<Fit> {
        watcher.wait(|progress| self.0.clone().run(&plan.0, progress)).map(Fit::of)
    }

    fn first(&self, plan: &Plan) -> PyResult<Plan> {
        self.0.first(&plan.0).map(Plan).map_err(python_error)
    }

    fn after(&mut self, fit: &Fit, watcher: Watcher) -> PyResult<Option<Fit>> {
        let fit = fit.whole()?;
        Ok(watcher.wait(|progress| self.0.after(fit, progress))?.map(Fit::of))
    }
}
