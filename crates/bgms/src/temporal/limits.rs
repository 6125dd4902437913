//! The sizes past which a temporal fit is refused before it starts.

use super::{StudyCounts, StudyDesign};
use crate::error::{Error, Result, require};
use crate::fit::limits::reserve;
use crate::kernel::LANES;
use crate::settings::SamplerSettings;

/// The most variables. In a diary, an iteration grows as the fourth power of their number.
pub const MAX_VARIABLES: usize = 50;
/// The most rows times variables.
pub const MAX_CELLS: usize = 20_000_000;
/// The most terms of the covariates. An unordered one has one fewer than it has levels.
pub const MAX_TERMS: usize = 30;
/// The fewest rows that follow another of the same person by one step.
pub const MIN_LAGS: usize = 20;

pub(super) fn check_size(rows: usize, variables: usize, terms: usize) -> Result<()> {
    for (argument, count, most, what) in [
        ("data", variables, MAX_VARIABLES, "variables for networks over time"),
        ("data", rows * variables, MAX_CELLS, "cells for networks over time"),
        ("covariates", terms, MAX_TERMS, "terms, one for each number or level"),
    ] {
        require(count <= most, argument, &format!("must have at most {most} {what}"), count)?;
    }
    Ok(())
}

/// Refuses a fit that needs more memory than the operating system will grant.
pub(super) fn check_memory(
    (counts, design): (&StudyCounts, StudyDesign),
    (variables, slots): (usize, usize),
    sampler: &SamplerSettings,
) -> Result<()> {
    // The lanes beside a lone long run stay empty.
    let idle = LANES as f64 / counts.runs.clamp(1, LANES) as f64;
    let cells =
        idle * ((counts.rows + counts.missed_prompts + 2 * counts.people) * variables) as f64;
    let people = if design == StudyDesign::Diary { counts.people as f64 } else { 0.0 };
    let matrices = people * (variables * variables) as f64;
    let kept = 2.0 * (cells + 6.0 * matrices) + sampler.iter as f64 * slots as f64;
    let working = 3.0 * cells + 22.0 * matrices;
    let threads = rayon::current_num_threads().min(sampler.chains) as f64;
    let numbers = 5.0 * cells + sampler.chains as f64 * kept + threads * working;
    reserve(numbers * size_of::<f64>() as f64).map_err(|megabytes| Error::TooLarge { megabytes })
}
