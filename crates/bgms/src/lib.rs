//! Bayesian graphical models: which variables are directly related, and how strong the evidence
//! is, for absence too.
//!
//! ```
//! use bgms::{Bgm, Column, Table, Verdict};
//!
//! // `b` mostly copies `a`, and `c` is unrelated to both.
//! let column = |value: fn(usize) -> usize| (0..600).map(|v| value(v) as f64).collect::<Vec<_>>();
//! let table = Table::new(vec![
//!     Column::ordinal("a", &column(|v| v % 3)),
//!     Column::ordinal("b", &column(|v| if v % 5 == 0 { v / 5 % 2 } else { v % 3 })),
//!     Column::ordinal("c", &column(|v| v / 30 % 4)),
//! ])?;
//! let fit = Bgm::new(table).seed(1).fit()?;
//!
//! let evidence = fit.edges().into_iter().filter_map(|edge| edge.inclusion);
//! let verdicts: Vec<_> = evidence.map(|inclusion| inclusion.verdict(10.0)).collect();
//! assert_eq!(verdicts, [Verdict::Present, Verdict::Negligible, Verdict::Negligible]);
//! # Ok::<(), bgms::Error>(())
//! ```
//!
//! Data flow one way: [`data`] and settings make a [`model`], [`mcmc`] samples it, and
//! [`posterior`] summarises the draws. The crate never prints and has no global state.
//! [`Bgm`] is the short way through; [`Plan`] and [`Fit`] are its steps, and run on the current
//! rayon pool.

pub mod data;
mod error;
mod fit;
pub mod graph;
pub mod kernel;
mod math;
pub mod mcmc;
pub mod model;
mod network;
pub mod pairs;
pub mod posterior;
pub mod predictive;
pub mod prior;
mod progress;
pub mod random;
mod settings;
#[cfg(test)]
mod testing;
pub mod zratio;

pub use data::{Column, Margin, Margins, Table};
pub use error::{Error, Result};
pub use fit::{Bgm, Edge, Fit, Plan, Settling, limits};
pub use model::compare::Comparison;
pub use network::Parameter;
pub use posterior::{Criteria, Verdict};
pub use prior::{EdgePrior, Prior};
pub use progress::{Progress, Status};
pub use settings::{ModelSettings, SamplerSettings, UpdateMethod};
