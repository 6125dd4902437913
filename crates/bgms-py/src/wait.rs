//! Running a job on its own threads while Python stays responsive.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use bgms::Progress;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::convert::python_error;

/// The Python side of a long job: how many threads it gets, and who hears of its progress.
#[derive(FromPyObject)]
pub struct Watcher<'py> {
    threads: usize,
    /// Raises an exception if the job is to be cancelled.
    check: Bound<'py, PyAny>,
    /// Called with the task, its completed steps, its total and its number.
    report: Bound<'py, PyAny>,
}

impl Watcher<'_> {
    /// Runs `job` without the GIL, and polls signals and the watcher ten times a second.
    /// An exception from either cancels the job, and is raised once its threads are gone.
    ///
    /// Each call has a new pool, because a global one would hang after `fork()`.
    pub fn wait<T: Send>(
        &self,
        job: impl FnOnce(&Progress) -> bgms::Result<T> + Send,
    ) -> PyResult<T> {
        let (progress, threads) = (Progress::default(), self.threads);
        let (check, report) = (self.check.as_unbound(), self.report.as_unbound());
        let supervise = |pool: &rayon::ThreadPool| {
            pool.in_place_scope(|scope| {
                let (sender, receiver) = mpsc::channel();
                let progress = &progress;
                scope.spawn(move |_| drop(sender.send(job(progress))));
                loop {
                    let outcome = receiver.recv_timeout(Duration::from_millis(100));
                    Python::attach(|py| poll(check.bind(py), report.bind(py), progress))
                        .inspect_err(|_| progress.cancel())?;
                    match outcome {
                        Ok(result) => return result.map_err(python_error),
                        Err(RecvTimeoutError::Timeout) => {}
                        // The job panicked, and the scope passes that on.
                        Err(error) => return Err(PyRuntimeError::new_err(error.to_string())),
                    }
                }
            })
        };
        let builder = || rayon::ThreadPoolBuilder::new().num_threads(threads);
        let py = self.check.py();
        py.detach(|| builder().build_scoped(|thread| thread.run(), supervise))
            .map_err(|error| PyRuntimeError::new_err(format!("could not start threads: {error}")))?
    }
}

fn poll(check: &Bound<'_, PyAny>, report: &Bound<'_, PyAny>, progress: &Progress) -> PyResult<()> {
    check.py().check_signals()?;
    check.call0()?;
    let status = progress.status();
    if status.total > 0 {
        report.call1((status.task, status.completed, status.total, status.number))?;
    }
    Ok(())
}
