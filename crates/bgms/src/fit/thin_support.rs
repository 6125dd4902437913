//! Refuses a study in which a network would rest on a few rows.

use std::collections::BTreeMap;

use crate::data::{Strata, Table};
use crate::error::{Error, Result, require};

/// Refuses a small stratum, and weights that leave a stratum to a few rows or clusters.
pub(super) fn check(table: &Table, strata: &Strata) -> Result<()> {
    check_sizes(table, strata)?;
    if table.weights().is_none() {
        return Ok(());
    }
    let mut parts = strata.split(table)?.into_iter().enumerate();
    parts.try_for_each(|(stratum, part)| check_weights(&part, strata.names.get(stratum)))
}

/// Refuses a named stratum that has some rows, but fewer than [`Strata::MIN_ROWS`].
pub(super) fn check_sizes(table: &Table, strata: &Strata) -> Result<()> {
    strata.names.iter().zip(strata.rows(table.rows())?).try_for_each(|(name, rows)| {
        let size = rows.len();
        let requirement = format!("{name:?} must have at least {} rows", Strata::MIN_ROWS);
        let found = format!(
            "{size}: the results of so few would give their answers away. Drop such a group's \
             rows, or merge it with another"
        );
        require(size == 0 || size >= Strata::MIN_ROWS, "group", &requirement, found)
    })
}

/// The design effect comes from leaving out one row or cluster at a time. If a handful of them
/// decide the estimates, it is as uncertain as a variance of so few values, and chance passes for edges.
fn check_weights(table: &Table, group: Option<&String>) -> Result<()> {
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
                let place = group.map_or(String::new(), |name| format!(" in group {name:?}"));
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Column, Design};

    fn table(weights: Vec<f64>) -> Table {
        let column = |name, step: f64| {
            Column::continuous(name, (0..100).map(|row| (step * row as f64).sin()).collect())
        };
        let design = Design { weights: Some(weights), ..Design::default() };
        Table::new(vec![column("a", 1.0), column("b", 2.5)]).unwrap().with_design(design).unwrap()
    }

    #[test]
    fn a_handful_of_rows_may_have_up_to_half_of_the_weight() {
        let heavy = |rows, weight| {
            table((0..100).map(|row| if row < rows { weight } else { 1.0 }).collect())
        };
        assert!(check(&heavy(5, 18.0), &Strata::default()).is_ok());
        let error = check(&heavy(5, 20.0), &Strata::default()).unwrap_err().to_string();
        assert!(error.contains("51% of all the weight on 5 of the 100 rows"), "{error}");
        let halves = Strata::of((0..100).map(|row| if row < 50 { "x" } else { "y" }));
        assert!(check(&heavy(1, 60.0), &Strata::default()).is_ok());
        assert!(check(&heavy(1, 60.0), &halves).unwrap_err().to_string().contains("\"x\""));
    }

    #[test]
    fn a_group_needs_ten_rows() {
        let groups = |size| Strata::of((0..100).map(|row| if row < size { "z" } else { "a" }));
        assert_eq!((&groups(10).names[1][..], groups(10).membership[0]), ("z", 1));
        assert!(check(&table(vec![1.0; 100]), &groups(10)).is_ok());
        let error = check(&table(vec![1.0; 100]), &groups(9)).unwrap_err();
        assert!(error.to_string().contains("\"z\" must have at least 10 rows, not 9"));
    }
}
