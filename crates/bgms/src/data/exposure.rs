//! The rows whose answers the effects of the covariates would give away.
//!
//! The effect of a level that one person has is that person's row, and so is the slope on a number
//! that one person alone is far out on. Such rows tell next to nothing about the network, since
//! their effect absorbs them. They are chosen by their covariates and by which cells are missing,
//! never by an answer, so the network given the covariates is the same without them.

use std::collections::BTreeSet;

use super::{Basis, Covariate, Design, Strata, Table};
use crate::error::{Error, Result};

/// The most leverage of any row. At 1, its fitted values are its answers.
pub(crate) const MOST_LEVERAGE: f64 = 0.9;

/// A cluster may be a person who was asked many times, or a school. Two to four clusters are taken
/// to hide each other once they have so many rows.
const ROWS_OF_LARGE_CLUSTERS: usize = 50;

/// A row that the covariates set apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExposedRow {
    /// The number of the row.
    pub row: usize,
    /// The covariate that sets it apart, unless only several together do.
    pub covariate: Option<usize>,
}

impl Design {
    /// The fewest people that an effect of a covariate may rest on.
    pub const MIN_PEOPLE: usize = 5;
    /// The largest share of the rows that is dropped for being [exposed](Self::exposed_rows).
    pub const MAX_EXPOSED_SHARE: f64 = 0.2;

    /// The rows that must go before the effects of the covariates can be published: those of a level
    /// with fewer than [`MIN_PEOPLE`](Self::MIN_PEOPLE) rows or small clusters, those of as few
    /// numbers far from all others, and any that several covariates together single out.
    ///
    /// An effect on a variable rests on those who answered it, so `missing` has, for each variable,
    /// the rows that lack it, in rising order. The `strata` are searched one by one, since each
    /// has its effects. Once the rows that are returned have gone, no other is exposed.
    pub fn exposed_rows(&self, missing: &[Vec<usize>], strata: &Strata) -> Result<Vec<ExposedRow>> {
        let Some(rows) = self.covariates.first().map(|first| first.values.len()) else {
            return Ok(Vec::new());
        };
        self.check_lengths(rows)?;
        let mut exposed = Vec::new();
        for mut members in strata.rows(rows)? {
            while let Some((covariate, mut found)) = self.first_exposed(&members, missing) {
                found.sort_unstable();
                members.retain(|row| found.binary_search(row).is_err());
                exposed.extend(found.into_iter().map(|row| ExposedRow { row, covariate }));
            }
        }
        Ok(exposed)
    }

    /// Removes those of the `rows` that are exposed, unless they are too many.
    pub(super) fn drop_exposed(&self, rows: &mut Vec<usize>, columns: &[&[f64]]) -> Result<()> {
        let design = self.select(rows);
        let lacking =
            |values: &&[f64]| (0..rows.len()).filter(|&k| values[rows[k]].is_nan()).collect();
        let missing = Vec::from_iter(columns.iter().map(lacking));
        let exposed = design.exposed_rows(&missing, &Strata::default())?;
        if exposed.len() as f64 > Self::MAX_EXPOSED_SHARE * rows.len() as f64 {
            let remedy = "merge rare levels, or leave that covariate out";
            return Err(design.exposure_error(&exposed, remedy));
        }
        let dropped = BTreeSet::from_iter(exposed.iter().map(|exposed| rows[exposed.row]));
        rows.retain(|row| !dropped.contains(row));
        Ok(())
    }

    fn exposure_error(&self, exposed: &[ExposedRow], remedy: &str) -> Error {
        let (count, first) = (exposed.len(), exposed[0].covariate);
        let cause =
            first.map_or("several together".into(), |k| format!("{:?}", self.covariates[k].name));
        let problem = format!(
            "set {count} of the rows apart, first by {cause}, so that their effects would \
             give those rows away; {remedy}"
        );
        Error::argument("covariates", problem)
    }

    /// The first covariate that sets some of `rows` apart, and those rows.
    fn first_exposed(
        &self,
        rows: &[usize],
        missing: &[Vec<usize>],
    ) -> Option<(Option<usize>, Vec<usize>)> {
        // The first list of gaps is empty, and stands for every complete variable.
        let incomplete = missing.iter().map(Vec::as_slice).filter(|lacking| !lacking.is_empty());
        let gaps: Vec<&[usize]> = std::iter::once(&[][..]).chain(incomplete).collect();
        let by_one = self.covariates.iter().enumerate().find_map(|(place, covariate)| {
            let mut sorted: Vec<RowValue> =
                rows.iter().map(|&row| (covariate.values[row], row)).collect();
            sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let is_number = covariate.levels.is_empty() && ties(&sorted).nth(2).is_some();
            let mut found = gaps.iter().map(|lacking| match is_number {
                true => far_out(&answering(&sorted, lacking)),
                false => self.in_rare_levels(&sorted, lacking),
            });
            Some((Some(place), found.find(|found| !found.is_empty())?))
        });
        by_one.or_else(|| {
            let mut found = gaps.iter().map(|lacking| {
                let answered = rows.iter().filter(|row| lacking.binary_search(row).is_err());
                self.singled_out(&Vec::from_iter(answered.copied()))
            });
            Some((None, found.find(|found| !found.is_empty())?))
        })
    }

    /// The rows of the levels in which too few people answered a variable, which the rows in `lacking`
    /// did not. If hardly anyone in a level answered it, only the rows that did must go.
    ///
    /// Where most rows are in levels of a few clusters, the levels are sampling strata, and need
    /// only rows. If most of those are single clusters, the covariate only names the clusters.
    fn in_rare_levels(&self, sorted: &[RowValue], lacking: &[usize]) -> Vec<usize> {
        let people = |cells: &[RowValue]| -> Vec<usize> {
            let person = |&(_, row): &RowValue| self.clusters.as_ref().map_or(row, |all| all[row]);
            cells.iter().map(person).collect()
        };
        let levels = ties(sorted).count();
        let of_few = ties(sorted).filter(|level| are_too_few(people(level)));
        let are_sampling_strata = 2 * of_few.map(<[RowValue]>::len).sum::<usize>() > sorted.len();
        let names_clusters =
            2 * ties(sorted).filter(|level| is_one(&people(level))).count() > levels;
        let exposed = |level: &[RowValue]| {
            let answers = answering(level, lacking);
            let people = people(&answers);
            let is_exposed = match are_sampling_strata {
                true => people.len() < Self::MIN_PEOPLE || !names_clusters && is_one(&people),
                false => is_rare(&people),
            };
            match levels > 1 && is_exposed {
                true if Self::MIN_PEOPLE * answers.len() < level.len() => answers,
                true => level.to_vec(),
                false => Vec::new(),
            }
        };
        ties(sorted).flat_map(exposed).map(|(_, row)| row).collect()
    }

    /// Those of `rows` that have too much leverage. There are none if the terms are so many that
    /// the table will be refused.
    fn singled_out(&self, rows: &[usize]) -> Vec<usize> {
        if self.term_count() > Self::MAX_TERMS.min(rows.len() / 2) {
            return Vec::new();
        }
        let terms = |covariate: &Covariate| -> Vec<Vec<f64>> {
            let values = rows.iter().map(|&row| covariate.values[row]);
            let dummy = |level| values.clone().map(|x| f64::from(x == level as f64)).collect();
            match covariate.levels.len() {
                0 => vec![values.collect()],
                levels => (1..levels).map(dummy).collect(),
            }
        };
        let basis = Basis::spanning(self.covariates.iter().flat_map(terms));
        (0..rows.len()).filter(|&k| basis.leverage(k) > MOST_LEVERAGE).map(|k| rows[k]).collect()
    }
}

impl Table {
    /// Refuses a table whose covariates expose any row.
    pub(crate) fn require_unexposed(&self, strata: &Strata) -> Result<()> {
        let missing = Vec::from_iter(self.columns().iter().map(|c| c.missing_rows().collect()));
        let remedy = "to share a fit without its rows, fit again without those";
        match &self.design().exposed_rows(&missing, strata)?[..] {
            [] => Ok(()),
            exposed => Err(self.design().exposure_error(exposed, remedy)),
        }
    }
}

/// Whether there are some `people`, but too few distinct ones to hide each other.
pub(super) fn are_too_few(people: impl IntoIterator<Item = usize>) -> bool {
    let mut seen = BTreeSet::new();
    let stay_few = people.into_iter().all(|person| {
        seen.insert(person);
        seen.len() < Design::MIN_PEOPLE
    });
    stay_few && !seen.is_empty()
}

/// Whether the mean of some rows would give their `people`, or clusters, away.
pub(super) fn is_rare(people: &[usize]) -> bool {
    are_too_few(people.iter().copied()) && (people.len() < ROWS_OF_LARGE_CLUSTERS || is_one(people))
}

fn is_one(people: &[usize]) -> bool {
    people.iter().all(|&person| person == people[0])
}

fn answering(cells: &[RowValue], lacking: &[usize]) -> Vec<RowValue> {
    cells.iter().copied().filter(|(_, row)| lacking.binary_search(row).is_err()).collect()
}

/// A covariate's value, and its row.
type RowValue = (f64, usize);

fn ties(sorted: &[RowValue]) -> impl Iterator<Item = &[RowValue]> {
    sorted.chunk_by(|a, b| a.0 == b.0)
}

/// The few rows at either end that lie over twice as far from the rest as the rest is wide.
fn far_out(sorted: &[RowValue]) -> Vec<usize> {
    const FEW: usize = Design::MIN_PEOPLE - 1;
    // With fewer rows, such a gap is common among sound values.
    if sorted.len() < 5 * FEW {
        return Vec::new();
    }
    let at_end = |is_top: bool| {
        let nth = move |k: usize| sorted[if is_top { sorted.len() - 1 - k } else { k }];
        let far_side = nth(sorted.len() - 1 - FEW).0;
        let is_apart = |&count: &usize| {
            (nth(count - 1).0 - nth(count).0).abs() > 2.0 * (nth(count).0 - far_side).abs()
        };
        (0..(1..=FEW).rfind(is_apart).unwrap_or(0)).map(move |k| nth(k).1)
    };
    at_end(false).chain(at_end(true)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::normals;

    fn exposed(covariates: Vec<Covariate>, strata: &Strata) -> Vec<usize> {
        let found = Design { covariates, ..Design::default() }.exposed_rows(&[], strata).unwrap();
        let mut rows: Vec<usize> = found.iter().map(|exposed| exposed.row).collect();
        rows.sort_unstable();
        rows
    }

    #[test]
    fn a_level_needs_five_rows_in_each_group_that_has_it() {
        let site = |size: usize| {
            let label = move |row: usize| if row < size { "c" } else { ["a", "b"][row % 4 / 2] };
            vec![Covariate::unordered("site", (0..60).map(label))]
        };
        assert_eq!(exposed(site(4), &Strata::default()), [0, 1, 2, 3]);
        assert!(exposed(site(5), &Strata::default()).is_empty());
        assert_eq!(exposed(site(9), &Strata::of(["x", "y"].repeat(30))), [1, 3, 5, 7]);
    }

    #[test]
    fn a_few_numbers_far_out_are_exposed_and_a_long_tail_is_not() {
        let mut values: Vec<f64> = normals(1, 500).iter().map(|z| (0.8 * z).exp()).collect();
        assert!(
            exposed(vec![Covariate::linear("x", values.clone())], &Strata::default()).is_empty()
        );
        (values[7], values[8], values[90]) = (999.0, 1e6, -99.0);
        assert_eq!(exposed(vec![Covariate::linear("x", values)], &Strata::default()), [7, 8, 90]);
    }

    #[test]
    fn two_covariates_that_differ_in_one_row_expose_it() {
        let (first, mut second) = (normals(1, 100), normals(1, 100));
        second[40] += 0.5;
        let covariates = vec![Covariate::linear("a", first), Covariate::linear("b", second)];
        assert_eq!(exposed(covariates, &Strata::default()), [40]);
    }
}
