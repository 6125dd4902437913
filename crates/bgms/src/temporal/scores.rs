//! What each answer says of the normal score z behind it.

use serde::{Deserialize, Serialize};

use super::timeline::Timeline;
use crate::data::{Column, RankedColumns, Strata, Table, Units};
use crate::error::Result;
use crate::math::{LOG_ROOT_TAU, mean_and_squares, normal_quantile, quantile, sorted};

/// How the scores of one variable, whose sd over all rows is about 1, give its answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Link {
    /// The score is the answer in these units.
    Continuous(Units),
    /// The score is the answer's normal score. Beyond these two cuts, it gives a floor or a ceiling.
    Ranked([f64; 2]),
    /// The answer has the code k if the score is between cuts k and k + 1. They are the normal
    /// quantiles of the pooled answers. A lone finite cut is moved to 0.
    Cuts(Vec<f64>),
}

impl Link {
    /// Whether there are just two answers, which give the scores no unit.
    pub fn is_binary(&self) -> bool {
        let Self::Cuts(cuts) = self else { return false };
        cuts.iter().all(|&cut| cut.is_infinite() || cut == 0.0)
    }
}

/// The scores of one variable, by row.
#[derive(Clone, Debug)]
pub(super) struct CellScores {
    pub link: Link,
    /// The least and the largest value of each. They are equal if it was observed exactly.
    pub bounds: Vec<[f64; 2]>,
    /// A likely value of each, for the pilot and the start; NaN if the answer is missing.
    pub guesses: Vec<f64>,
}

const UNKNOWN: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

impl CellScores {
    /// Those of each column of `table`.
    pub fn all(table: &Table, ranking: &RankedColumns) -> Result<Vec<Self>> {
        let is_ranked = table.rows() > 0 && !ranking.ranked.is_empty();
        let ranked = is_ranked.then(|| ranking.apply(table, &Strata::default())).transpose()?;
        let table = ranked.as_ref().unwrap_or(table);
        let of = |(k, column): (usize, &Column)| match column.scale() {
            Some(scale) => Ok(Self::of_categories(column, scale.categories)),
            None => Self::of_numbers(table, k, ranking.ranked.contains(&k)),
        };
        table.columns().iter().enumerate().map(of).collect()
    }

    fn of_numbers(table: &Table, k: usize, is_ranked: bool) -> Result<Self> {
        let column = &table.columns()[k];
        let units = if is_ranked { Units::IDENTITY } else { Units::standard(column, None)? };
        let guesses: Vec<f64> = column.values.iter().map(|&value| units.apply(value)).collect();
        let mut bounds: Vec<[f64; 2]> = guesses.iter().map(|&score| [score; 2]).collect();
        for (row, heap) in table.unknown_cells(k) {
            bounds[row] = heap.map_or(UNKNOWN, |range| range.half_line());
        }
        let floor = bounds.iter().find(|[from, to]| from.is_infinite() && to.is_finite());
        let ceiling = bounds.iter().find(|[from, to]| from.is_finite() && to.is_infinite());
        let heaps = [floor.map_or(UNKNOWN[0], |x| x[1]), ceiling.map_or(UNKNOWN[1], |x| x[0])];
        let link = if is_ranked { Link::Ranked(heaps) } else { Link::Continuous(units) };
        Ok(Self { link, bounds, guesses })
    }

    fn of_categories(column: &Column, categories: usize) -> Self {
        let mut counts = vec![0; categories];
        column.observed().for_each(|code| counts[code as usize] += 1);
        let total: usize = counts.iter().sum();
        let cut = |code: usize| match counts[..code].iter().sum::<usize>() {
            0 => f64::NEG_INFINITY,
            below if below == total => f64::INFINITY,
            below => normal_quantile(below as f64 / total as f64),
        };
        let cuts: Vec<f64> = (0..=categories).map(cut).collect();
        let is_binary = counts.iter().filter(|&&count| count > 0).count() == 2;
        let origin = cuts.iter().copied().find(|cut| is_binary && cut.is_finite()).unwrap_or(0.0);

        // A standard normal score has the mean (φ(a) − φ(b))/P between a and b.
        let density = |cut: f64| (-0.5 * cut * cut - LOG_ROOT_TAU).exp();
        let mean = |code: usize| {
            (density(cuts[code]) - density(cuts[code + 1])) * total as f64 / counts[code] as f64
        };
        let means: Vec<f64> = (0..categories).map(mean).collect();
        let cuts: Vec<f64> = cuts.iter().map(|cut| cut - origin).collect();
        let of_answer = |&value: &f64| match value as usize {
            _ if value.is_nan() => (UNKNOWN, value),
            code => ([cuts[code], cuts[code + 1]], means[code] - origin),
        };
        let (bounds, guesses) = column.values.iter().map(of_answer).unzip();
        Self { link: Link::Cuts(cuts), bounds, guesses }
    }

    /// Keeps only the level of a person whose exact scores all but never move, as when a slider is
    /// left at 50. Each is then known to within a typical person's sd.
    ///
    /// Taken at their word, they would have a spread of zero and an infinite likelihood, and that
    /// one person would decide every trend.
    pub fn blur_flat_series(&mut self, timeline: &Timeline) {
        const LEAST_ROWS: usize = 5;
        const FLAT_SHARE: f64 = 0.1;
        let with_sd = |place: usize| {
            let rows: Vec<usize> =
                timeline.rows_of(place).filter(|&row| !self.guesses[row].is_nan()).collect();
            let scores: Vec<f64> = rows.iter().map(|&row| self.guesses[row]).collect();
            let sd = (mean_and_squares(&scores).1 / (rows.len() as f64 - 1.0)).sqrt();
            (rows.len() >= LEAST_ROWS).then_some((rows, sd))
        };
        let people: Vec<_> = (0..timeline.people.len()).filter_map(with_sd).collect();
        let moving = sorted(people.iter().map(|&(_, sd)| sd).filter(|&sd| sd > 1e-9));
        let typical = if moving.is_empty() { return } else { quantile(&moving, 0.5) };
        let flat = people.iter().filter(|&&(_, sd)| sd < FLAT_SHARE * typical);
        for &row in flat.flat_map(|(rows, _)| rows) {
            let [lower, upper] = self.bounds[row];
            if lower == upper {
                self.bounds[row] = [lower - typical, upper + typical];
            }
        }
    }
}
