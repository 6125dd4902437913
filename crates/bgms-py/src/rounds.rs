//! The length of a run.

use pyo3::prelude::*;

use crate::convert::python_error;
use crate::fit::{Fit, Settling};
use crate::kinds::for_model;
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
        let run = |progress: &_| {
            for_model!(&plan.0, |plan, wrap| self.0.clone().run(plan, progress).map(wrap))
        };
        watcher.wait(run).map(Fit::of)
    }

    fn first(&self, plan: &Plan) -> PyResult<Plan> {
        for_model!(&plan.0, |plan, wrap| self.0.first(plan).map(wrap))
            .map(Plan)
            .map_err(python_error)
    }

    fn after(&mut self, fit: &Fit, watcher: Watcher) -> PyResult<Option<Fit>> {
        let fit = fit.0.whole()?;
        let next =
            |progress: &_| for_model!(fit, |fit, wrap| Ok(self.0.after(fit, progress)?.map(wrap)));
        Ok(watcher.wait(next)?.map(Fit::of))
    }
}
