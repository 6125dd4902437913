//! The threads that a fit was given, which serve all that is later computed from it.

use std::sync::Arc;

use rayon::ThreadPool;

/// A shared rayon pool or, by default, whichever pool the calling thread is on.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pool(pub Option<Arc<ThreadPool>>);

impl Pool {
    /// The shared pool, unless there is none or this thread belongs to it.
    pub fn to_enter(&self) -> Option<&ThreadPool> {
        self.0.as_deref().filter(|pool| pool.current_thread_index().is_none())
    }

    /// Runs `job` on these threads.
    pub fn install<T: Send>(&self, job: impl FnOnce() -> T + Send) -> T {
        match self.to_enter() {
            Some(pool) => pool.install(job),
            None => job(),
        }
    }
}

/// Opens a function that works in parallel. If it was called from outside the `Pool`, this makes
/// the same `call` again from inside, and returns its result.
macro_rules! enter {
    ($pool:expr, $call:expr) => {
        if let Some(pool) = $pool.clone().to_enter() {
            return pool.install(|| $call);
        }
    };
}
pub(crate) use enter;
