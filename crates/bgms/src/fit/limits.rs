//! The sizes past which a fit is refused before it starts.

use crate::data::{Column, Table};
use crate::error::{Error, Result, require};
use crate::mcmc::Statistics;
use crate::pairs::pair_count;
use crate::settings::{ModelSettings, SamplerSettings};

/// The most rows of a table.
pub const MAX_ROWS: usize = 10_000_000;
/// The most columns of a table.
pub const MAX_VARIABLES: usize = 2000;
/// The most columns that are fitted by their conditionals, as all discrete ones are. Their curvature
/// grows as the cube of their number.
pub const MAX_DISCRETE_VARIABLES: usize = 500;

/// The most states of the discrete variables that the exact likelihood enumerates.
pub const MAX_STATES: usize = 1 << 21;
/// The most main effects and weights of discrete variables under the exact likelihood.
pub const MAX_EXACT_PARAMETERS: usize = 1000;
/// The most effective rows for importance sampling, whose long run must be far longer.
pub const MAX_IMPORTANCE_ROWS: usize = 200_000;
/// The largest error of importance sampling that a fit accepts, in posterior standard deviations.
pub const MAX_IMPORTANCE_ERROR: f64 = 0.25;

/// Refuses a fit that is past a limit, or needs more memory than the operating system will grant.
pub(super) fn check(table: &Table, model: &ModelSettings, sampler: &SamplerSettings) -> Result<()> {
    let discrete = table.columns().iter().filter(|column| column.scale().is_some()).count();
    let scores = table.columns().iter().map(Column::score_count).sum();
    let is_all_conditional = model.is_all_conditional() || scores > table.columns().len();
    let conditionals = if is_all_conditional { scores } else { discrete };
    for (count, most, what) in [
        (table.rows(), MAX_ROWS, "rows"),
        (table.columns().len(), MAX_VARIABLES, "columns"),
        (discrete, MAX_DISCRETE_VARIABLES, "discrete columns"),
        (
            conditionals,
            MAX_DISCRETE_VARIABLES,
            "columns if it has groups or moderators, or unordered labels, each of which counts",
        ),
    ] {
        require(count <= most, "data", &format!("must have at most {most} {what}"), count)?;
    }
    reserve(memory_needed(table, model, sampler)).map_err(|megabytes| Error::TooLarge { megabytes })
}

/// Fails if the draws have left no memory for their summary.
pub(super) fn check_summary(sampler: &SamplerSettings) -> Result<()> {
    let bytes = rayon::current_num_threads() as f64 * unpacked(sampler);
    reserve(bytes).map_err(|megabytes| Error::OutOfMemory { megabytes })
}

/// Fails with the megabytes if the operating system would not grant so many `bytes`. Reserving
/// touches no page, so the question costs nothing.
pub(crate) fn reserve(bytes: f64) -> std::result::Result<(), u64> {
    let mut probe = Vec::<u8>::new();
    let is_granted = bytes < 1e12 && probe.try_reserve_exact(bytes as usize).is_ok();
    std::hint::black_box(probe);
    is_granted.then_some(()).ok_or((bytes / 1e6) as u64)
}

/// The bytes in which one thread's summaries unpack 64 slots of every draw at a time.
fn unpacked(sampler: &SamplerSettings) -> f64 {
    64.0 * 12.0 * (sampler.chains * sampler.iter) as f64
}

/// Roughly the bytes that a fit holds at its peak, on the current rayon pool. Under selection it
/// supposes that each variable has ten edges in a draw, and that a twentieth of the pairs are in.
fn memory_needed(table: &Table, model: &ModelSettings, sampler: &SamplerSettings) -> f64 {
    const NUMBER: f64 = size_of::<f64>() as f64;
    let scales = table.columns().iter().filter_map(|column| column.scale());
    let (discrete, categories) =
        (scales.clone().count() as f64, scales.map(|s| s.categories).sum::<usize>() as f64);
    // An unordered variable counts as one for each of its scores.
    let scores = table.columns().iter().map(Column::score_count).sum();
    let (rows, variables, pairs) = (table.rows() as f64, scores as f64, pair_count(scores) as f64);
    // Unless the weights themselves are selected, every stratum has a value for every pair.
    let strata = model.strata().count() as f64;
    let edges = if model.edge_selection && model.tests_weights() {
        pairs.min(5.0 * variables + 0.05 * pairs)
    } else {
        strata * pairs
    };

    // A moderator has a column or more, which changes about half of the pairs in a draw.
    let changes = model.moderator_columns().max(model.moderators().len()) as f64;
    let edges = edges + 0.5 * changes * pairs;

    let terms = table.terms().len() as f64;
    let draw = NUMBER
        * ((strata + 1.0) * variables * terms
            + strata * categories
            + 2.0 * (variables - discrete)
            + edges)
        + pairs / 8.0
        + size_of::<Statistics>() as f64;
    let kept = sampler.chains as f64 * (sampler.iter as f64 * draw + 400.0 * pairs);
    // A continuous variable that is fitted by its conditional has its s in all conditionals.
    let (conditionals, width) = if model.is_all_conditional() {
        (variables, 2.0 * variables - discrete)
    } else {
        (discrete, discrete)
    };
    let curvature = (strata + changes).powi(2) * conditionals * (width + 2.0 * terms).powi(2);
    let by_row =
        if changes > 0.0 { (6.0 + changes) * variables + 2.0 * categories } else { 5.0 * discrete };
    let working = NUMBER * (rows * by_row + curvature + 16.0 * variables.powi(2));
    3.0 * NUMBER * rows * (variables + terms)
        + kept
        + rayon::current_num_threads().min(sampler.chains) as f64 * working.max(unpacked(sampler))
}
