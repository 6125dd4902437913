//! The Z-ratio engine, under which the graph's marginal prior is the stated edge prior.
//!
//! The prior of a precision matrix on a graph Γ has a normaliser Z(Γ) without a closed form. The
//! hierarchical prior divides by it, so the odds of adding an edge gain the factor
//! J = Z(Γ without the edge)/Z(Γ with it). J depends only on the graph and on a [`Cell`].
//!
//! [`Constants`] are built once for a cell. An [`Engine`] then estimates log J from the edges near
//! the pair, without sampling, and after a run the [`Gauge`] measures what its error could do.

mod block;
mod cache;
pub(crate) mod calibrated;
pub(crate) mod cell;
#[cfg(test)]
mod chain_tests;
pub(crate) mod channels;
pub(crate) mod constants;
pub(crate) mod diagnostics;
mod engine;
mod gauge;
mod listener;
mod oracle;
mod quadrature;
pub(crate) mod regression;
pub(crate) mod saddle;
pub(crate) mod surface;
#[cfg(test)]
mod tests;
mod training;
mod whole_graph;

pub use cache::Counters;
pub use cell::Cell;
pub use constants::{Constants, Recipe};
pub(crate) use diagnostics::doubts;
pub use diagnostics::{Diagnostics, Gauge};
pub use engine::Engine;
pub(crate) use gauge::FinalState;
pub use gauge::Hierarchy;
