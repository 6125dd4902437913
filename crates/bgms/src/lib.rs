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
//! | To | Use |
//! |---|---|
//! | Give data | [`Table`], [`Column`], and [`data`] for columns that are not coded yet |
//! | Add covariates, weights or clusters | [`Design`], with [`Table::with_design`] |
//! | Fit a variable whose categories have no order | [`Column::unordered`] and [`analysis::interaction`] |
//! | Let weights change with covariates | [`Bgm::moderators`], [`Inference::moderation`] and [`Inference::at`] |
//! | Fit | [`Bgm`], or its steps [`Plan`] and [`Fit`], which run on the current rayon pool |
//! | Set options | [`ModelSettings`], [`SamplerSettings`], [`Comparison`] and [`prior`] |
//! | Read results | [`Inference::edges`], each [`Network`] of [`Inference::networks`], and [`posterior`] |
//! | Go further | [`analysis`] and [`predictive`] |
//! | Store a fit | [`storage`] |
//! | Fit a model of your own | [`CustomPlan`], [`model`], [`random`] and, for a precision matrix, [`zratio`] |
//!
//! The crate never prints and has no global state.

// Each module imports only from those above it.
mod error;
mod math;
mod pairs;
mod pool;
mod progress;
pub mod random;
mod slice;

mod kernel;

mod graph;

pub mod data;

pub mod prior;

mod settings;

pub mod model;

mod unordered;

mod contrasts;
mod moderators;

pub mod zratio;

mod joint;

pub mod mcmc;

pub mod posterior;

mod fit;

mod analyses;
pub mod predictive;

mod compare;
mod moderation;

pub mod temporal;

#[cfg(test)]
mod testing;

pub use data::{Column, Covariate, Design, Margin, Margins, Shape, Shapes, Table};
pub use error::{Error, Result};
pub use fit::{
    AnyPlan, AsNetwork, Bgm, CustomPlan, DesignEffect, Edge, Fit, Inference, Network,
    Normalisation, Plan, Rounds, Settling, Threads, UndeclaredCluster, limits,
};
pub use posterior::{Criteria, Verdict};
pub use prior::{EdgePrior, Prior};
pub use progress::{Progress, Status};
pub use settings::{
    Comparison, ExactMethod, Likelihood, ModelSettings, Moderation, Moderator, SamplerSettings,
    UpdateMethod,
};

/// What is computed from a [`Fit`] on request.
pub mod analysis {
    pub use crate::analyses::*;
    pub use crate::compare::{Difference, Overall, centrality_difference, difference, overall};
    pub use crate::moderation::{Moderated, NetworkAt, any_moderation, weight_along};
}

/// A fit as bytes, whole or as a record and a checkpoint.
pub mod storage {
    pub use crate::fit::{Restoration, from_bytes, to_bytes};
}

/// What the benchmarks and the Python bindings reach inside for. It changes without notice.
#[doc(hidden)]
pub mod unstable {
    pub use crate::contrasts::comparison_model;
    pub use crate::graph::Adjacency;
    pub use crate::kernel::{
        Cholesky, Deferred, Matrix, Padded, PowerSeries, RowWeights, exp_in_place, instruction_set,
    };
    pub use crate::mcmc::hyper_draws::HyperDraws;
    pub use crate::model::ggm::{Ggm, JointPriorOdds, measure_edge_shift};
    pub use crate::model::omrf::Omrf;
    pub use crate::pairs::{pair_count, pairs};
    pub use crate::prior::edge::Hyperprior;
}
