//! Replacing continuous columns by their normal scores.

use serde::{Deserialize, Serialize};

use super::{Heap, Margins, NormalScores, ScoreRange, Strata, Table};
use crate::error::{Error, Result};
use crate::progress::Progress;

/// The columns that are fitted as their normal scores, and those of them whose heaps are censored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RankedColumns {
    pub ranked: Vec<usize>,
    pub censored: Vec<usize>,
}

/// The row of each censored cell of a column, and the range of its score.
pub(super) type CensoredCells = Vec<(usize, ScoreRange)>;

impl RankedColumns {
    /// The choice that `margins` makes. A column that any stratum needs ranked or censored is so in all.
    pub fn choose(
        table: &Table,
        margins: &Margins,
        strata: &Strata,
        progress: &Progress,
    ) -> Result<Self> {
        let parts = strata.split(table)?;
        let by_part = parts.iter().map(|part| margins.ranked(part, progress));
        let mut ranked = by_part.collect::<Result<Vec<_>>>()?.concat();
        ranked.sort_unstable();
        ranked.dedup();
        let has_heap =
            |&k: &usize| parts.iter().any(|p| Heap::matters_in(&p.columns()[k], p.weights()));
        Ok(Self { censored: ranked.iter().copied().filter(has_heap).collect(), ranked })
    }

    /// The map to the scores of each ranked column of `table`.
    pub fn scores(&self, table: &Table) -> impl Iterator<Item = (usize, NormalScores)> {
        self.ranked.iter().map(move |&k| {
            (k, NormalScores::of(&table.columns()[k], table.weights(), self.censored.contains(&k)))
        })
    }

    /// `table` with its ranked columns as scores. The rows of each stratum are ranked among themselves.
    pub fn apply(&self, table: &Table, strata: &Strata) -> Result<Table> {
        let mut columns = table.columns().to_vec();
        let can_rank = |&k: &usize| table.rows() > 0 && table.continuous().any(|other| other == k);
        if !self.ranked.iter().all(can_rank) {
            return Err(Error::Damaged("a ranked column is not a continuous one".into()));
        }
        let mut censored = vec![CensoredCells::new(); columns.len()];
        for (part, rows) in strata.split(table)?.iter().zip(strata.rows(table.rows())?) {
            for (k, scores) in self.scores(part) {
                for &row in &rows {
                    let value = &mut columns[k].values[row];
                    censored[k].extend(scores.heap_of(*value).map(|heap| (row, heap.range())));
                    *value = scores.score(*value);
                }
            }
        }
        Ok(table.with_columns(columns)?.with_censored(censored))
    }
}
