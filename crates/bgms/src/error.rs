//! The crate's error type.

/// Why a call gave no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A column cannot be modelled as it is.
    #[error("column {column:?} {problem}")]
    Column {
        /// The column's name.
        column: String,
        /// What was found, and the remedy.
        problem: String,
    },
    /// An argument is out of range, or does not suit the data or the other arguments.
    #[error("{argument} {problem}")]
    Argument {
        /// The argument's name.
        argument: &'static str,
        /// What was found, and the remedy.
        problem: String,
    },
    /// The fit would need more memory than the operating system grants.
    #[error(
        "this fit would need about {megabytes} MB of memory, which is more than there is; lower \
         iter, chains or cores, or fit fewer columns"
    )]
    TooLarge {
        /// The estimate.
        megabytes: u64,
    },
    /// Memory ran out during the run.
    #[error(
        "memory ran out when the draws needed another {megabytes} MB; lower iter, chains or \
         cores, or fit fewer columns"
    )]
    OutOfMemory {
        /// The size of the allocation that failed.
        megabytes: u64,
    },
    /// The call needs the data's rows, and the fit was kept [without
    /// them](crate::Fit::without_rows).
    #[error("{0} needs the rows of the data, and this fit was saved without them")]
    NoRows(&'static str),
    /// Stored draws or a stored chain do not belong to the model that they came with.
    #[error("the stored fit is damaged: {0}")]
    Damaged(String),
    /// A computation left the range of floating-point numbers and could not be repaired.
    #[error("sampling failed: {0}")]
    Numerical(String),
    /// The operating system refused a resource, such as a thread.
    #[error("{0}")]
    System(String),
    /// [`Progress::cancel`](crate::Progress::cancel) was called.
    #[error("the run was cancelled")]
    Cancelled,
}

/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An [`Error::Argument`].
    pub fn argument(argument: &'static str, problem: impl Into<String>) -> Self {
        Self::Argument { argument, problem: problem.into() }
    }
}

/// Refuses `argument` unless `holds`, saying what it must be and what it was.
pub(crate) fn require(
    holds: bool,
    argument: &'static str,
    requirement: &str,
    found: impl std::fmt::Display,
) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::argument(argument, format!("{requirement}, not {found}")))
    }
}
