//! Watching and cancelling a run from another thread.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::{Error, Result};

/// Shared between a run, which reports to it, and any thread that watches or cancels the run.
#[derive(Debug, Default)]
pub struct Progress {
    /// The current task's name, its number of steps, and how many tasks have begun.
    task: Mutex<(&'static str, u64, u64)>,
    completed: AtomicU64,
    cancelled: Arc<Flag>,
}

/// The cancellation flag. It fills a cache line, so that the inner loops that read it are not
/// slowed by other chains' writes to the step counter.
#[derive(Debug, Default)]
#[repr(align(64))]
struct Flag(AtomicBool);

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// What the run is doing, such as `"sampling"`; empty before it starts.
    pub task: &'static str,
    /// Steps of that task that are done.
    pub completed: u64,
    /// Steps of that task in all.
    pub total: u64,
    /// How many tasks have begun, which tells two of one name apart.
    pub number: u64,
}

impl Progress {
    /// Makes the run return [`Error::Cancelled`] soon.
    pub fn cancel(&self) {
        self.cancelled.0.store(true, Relaxed);
    }

    /// A reporter for a part of the run whose tasks are not to be shown. Cancelling either reporter
    /// cancels both.
    pub(crate) fn muted(&self) -> Self {
        Self { cancelled: self.cancelled.clone(), ..Self::default() }
    }

    /// The current task and its count of steps.
    pub fn status(&self) -> Status {
        let (task, total, number) = *self.task.lock().unwrap_or_else(PoisonError::into_inner);
        Status { task, completed: self.completed.load(Relaxed), total, number }
    }

    /// Starts a task of `total` steps.
    pub fn begin(&self, task: &'static str, total: usize) {
        let mut guard = self.task.lock().unwrap_or_else(PoisonError::into_inner);
        *guard = (task, total as u64, guard.2 + 1);
        self.completed.store(0, Relaxed);
    }

    /// Counts one step of the task, and fails if the run was cancelled.
    pub fn step(&self) -> Result<()> {
        self.completed.fetch_add(1, Relaxed);
        self.check()
    }

    /// Fails if the run was cancelled.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.cancelled.0.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}
