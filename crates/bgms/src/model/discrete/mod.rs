//! The pseudolikelihood and the exact likelihood of discrete variables, for any model that has
//! some.
//!
//! Variable i takes the code c with probability proportional to exp(h_i(c) + c r_i), where the
//! rest score is r_i = 2 Σ_j ω_ij x_j over the scores x_j of the other variables. A model maps its
//! parameters to the *potentials* h and the *weights* ω, and maps the derivatives back.

mod conditional;
mod exact;
#[cfg(test)]
mod exact_tests;
mod expansion;
mod field;
mod field_exact;
mod field_moves;
mod hessian;
mod main_effects;
mod pseudolikelihood;
mod rows;
mod scores;
mod states;

pub use conditional::{Conditional, Detail, NewWeight};
pub use exact::{Exact, Support};
pub(crate) use field::depends_on_moves;
pub use field::{Field, Induced};
pub use main_effects::MainEffects;
pub use pseudolikelihood::Pseudolikelihood;
pub use scores::Scores;
pub use states::{Levels, States};
