//! Running a job on its own threads while Python stays responsive.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use bgms::Progress;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::convert::python_error;

/// The Python side of a long job: how many threads it gets, and who hears of its progress.
#[derive(FromPyObject)]
pub struct Watcher {
    threads: usize,
    /// Raises an exception if the job is to be cancelled.
    check: Py<PyAny>,
    /// Called with the task, its completed steps, its total and its number.
    report: Py<PyAny>,
}

impl Watcher {
    /// Runs `job` without the GIL, and polls signals and the watcher ten times a second.
    /// An exception from either cancels the job, and is raised once its threads are gone.
    ///
    /// Each call has a pool of its own, because a global one would hang after `fork()`.
    pub fn wait<T: Send>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&Progress) -> bgms::Result<T> + Send,
    ) -> PyResult<T> {
        let progress = Progress::default();
        let supervise = |pool: &rayon::ThreadPool| {
            pool.in_place_scope(|scope| {
                let (sender, receiver) = mpsc::channel();
                let progress = &progress;
                scope.spawn(move |_| drop(sender.send(job(progress))));
                loop {
                    let outcome = receiver.recv_timeout(Duration::from_millis(100));
                    self.poll(progress).inspect_err(|_| progress.cancel())?;
                    match outcome {
                        Ok(result) => return result.map_err(python_error),
                        Err(RecvTimeoutError::Timeout) => {}
                        // The job panicked, and the scope passes that on.
                        Err(error) => return Err(PyRuntimeError::new_err(error.to_string())),
                    }
                }
            })
        };
        let builder = || rayon::ThreadPoolBuilder::new().num_threads(self.threads);
        py.detach(|| builder().build_scoped(|thread| thread.run(), supervise))
            .map_err(|error| PyRuntimeError::new_err(format!("could not start threads: {error}")))?
    }

    fn poll(&self, progress: &Progress) -> PyResult<()> {
        Python::attach(|py| {
            py.check_signals()?;
            self.check.call0(py)?;
            let status = progress.status();
            if status.total > 0 {
                self.report
                    .call1(py, (status.task, status.completed, status.total, status.number))?;
            }
            Ok(())
        })
    }
}
