//! Refuses a study in which a network would rest on a few rows.

use std::collections::BTreeMap;

use crate::data::Table;
use crate::error::{Error, Result, require};
use crate::settings::Comparison;

/// Refuses a small group, and weights that leave a network or a group to a few rows or clusters.
pub(super) fn check(table: &Table, comparison: Option<&Comparison>) -> Result<()> {
    let Some(comparison) = comparison else { return check_weights(table, "") };
    let groups = comparison.split(table)?;
    check_group_sizes(comparison)?;
    (groups.iter().zip(&comparison.groups))
        .try_for_each(|(rows, name)| check_weights(rows, &format!(" in group {name:?}")))
}

/// A comparison without rows has no group to refuse.
pub(super) fn check_group_sizes(comparison: &Comparison) -> Result<()> {
    comparison.groups.iter().enumerate().try_for_each(|(group, name)| {
        let size = comparison.membership.iter().filter(|&&member| member == group).count();
        let requirement = format!("{name:?} must have at least {} rows", Comparison::MIN_ROWS);
        let found = format!(
            "{size}: the results of so few would give their answers away. Drop such a group's \
             rows, or merge it with another"
        );
        require(size == 0 || size >= Comparison::MIN_ROWS, "group", &requirement, found)
    })
}

/// The design effect comes from leaving out one row or cluster at a time. If a handful of them
/// decide the estimates, it is as uncertain as a variance of so few values, and chance passes for edges.
fn check_weights(table: &Table, place: &str) -> Result<()> {
    let Some(weights) = table.weights() else { return Ok(()) };
    let mut units = vec![("rows", weights.to_vec())];
    if let Some(clusters) = &table.design().clusters {
        let mut totals = BTreeMap::<usize, f64>::new();
        clusters.iter().zip(weights).for_each(|(c, w)| *totals.entry(*c).or_default() += w);
        units.push(("clusters", totals.into_values().collect()));
    }
    for (unit, mut weights) in units {
        weights.sort_unstable_by(|a, b| b.total_cmp(a));
        // A handful is a twentieth of them, and at most ten.
        let (count, mut share) = (weights.len(), 0.0);
        for (heaviest, weight) in (1..).zip(&weights).take(((count + 10) / 20).min(10)) {
            share += weight / table.rows() as f64;
            if share > 0.5 {
                let problem = format!(
                    "put {:.0}% of all the weight{place} on {heaviest} of the {count} {unit}, so \
                     that chance in so few would pass for edges. Look for a typing error or a code \
                     for no answer among the largest weights, or trim them to a few times the mean",
                    100.0 * share
                );
                return Err(Error::argument("weights", problem));
            }
        }
    }
    Ok(())
}
