//! Each person's rows in the order of time, cut into runs of successive steps.

use serde::{Deserialize, Serialize};

use super::{Occasions, StudyDesign, limits};
use crate::data::Table;
use crate::error::{Error, Result};

/// Successive steps of one person: the row of each, or `None` for a missed prompt. It begins and
/// ends with a row.
pub(super) type Stretch = Vec<Option<usize>>;

/// The runs of every person who answered anything.
#[derive(Clone, Debug, Default)]
pub(super) struct Timeline {
    /// The number that each has in the [`Occasions`].
    pub people: Vec<usize>,
    pub runs: Vec<Vec<Stretch>>,
}

/// How much a study holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StudyCounts {
    /// The people who answered anything.
    pub people: usize,
    /// The rows with an answer.
    pub rows: usize,
    /// The pairs of such rows that are one step apart.
    pub lags: usize,
    /// The runs, which no lag joins.
    pub runs: usize,
    /// The missed prompts inside runs, which are drawn like missing cells.
    pub missed_prompts: usize,
    /// The missing cells of the rows with an answer.
    pub missing_cells: usize,
    /// The least, the median and the largest number of rows of a person.
    pub rows_per_person: [usize; 3],
    /// The rows of those people who have [enough for a diary](StudyDesign::DIARY_PROMPTS).
    pub diary_rows: usize,
    /// Whether the rows have days, which no lag crosses.
    pub has_days: bool,
}

impl Timeline {
    /// So many missed prompts in a row are drawn. After more, next to nothing is left of a lag.
    pub const LONGEST_GAP: i64 = 3;

    pub fn new(table: &Table, occasions: &Occasions) -> Self {
        let Occasions { person, day, step } = occasions;
        let is_answered = |&row: &usize| table.columns().iter().any(|c| !c.values[row].is_nan());
        let rows: Vec<usize> = occasions.order().into_iter().filter(is_answered).collect();
        let is_one_run = |&a: &usize, &b: &usize| {
            day.as_ref().is_none_or(|day| day[a] == day[b])
                && step[b] - step[a] <= Self::LONGEST_GAP + 1
        };
        let with_gaps = |rows: &[usize]| {
            let mut run = Stretch::new();
            for &row in rows {
                run.resize((step[row] - step[rows[0]]) as usize, None);
                run.push(Some(row));
            }
            run
        };
        let of_person =
            |rows: &[usize]| (person[rows[0]], rows.chunk_by(is_one_run).map(with_gaps).collect());
        let (people, runs) = rows.chunk_by(|&a, &b| person[a] == person[b]).map(of_person).unzip();
        Self { people, runs }
    }

    /// The rows of the person at this place, in the order of time.
    pub fn rows_of(&self, place: usize) -> impl Iterator<Item = usize> + Clone {
        self.runs[place].iter().flatten().flatten().copied()
    }

    /// Every row, with the place of its person.
    pub fn rows(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        (0..self.runs.len()).flat_map(|place| self.rows_of(place).map(move |row| (place, row)))
    }

    /// The pairs of rows that are one step apart.
    pub fn lags(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        let pairs = self.runs.iter().flatten().flat_map(|run| run.windows(2));
        pairs.filter_map(|pair| pair[0].zip(pair[1]))
    }

    /// The mean of each person's `values` that are not NaN, or NaN if there are none.
    pub fn person_means(&self, values: &[f64]) -> Vec<f64> {
        let mean = |place| {
            let known = self.rows_of(place).map(|row| values[row]).filter(|x| !x.is_nan());
            known.clone().sum::<f64>() / known.count() as f64
        };
        (0..self.runs.len()).map(mean).collect()
    }

    /// Whether anyone has two `values` that differ.
    pub fn varies_within_anyone(&self, values: &[f64]) -> bool {
        (0..self.runs.len()).any(|place| {
            let mut known = self.rows_of(place).map(|row| values[row]).filter(|x| !x.is_nan());
            known.next().is_some_and(|first| known.any(|x| x != first))
        })
    }

    pub fn counts(&self, table: &Table, occasions: &Occasions) -> StudyCounts {
        let people = self.people.len();
        let mut lengths: Vec<usize> = (0..people).map(|k| self.rows_of(k).count()).collect();
        lengths.sort_unstable();
        let (runs, at) = (self.runs.iter().flatten(), |k: usize| lengths.get(k).map_or(0, |&n| n));
        let missing =
            |row: usize| table.columns().iter().filter(|c| c.values[row].is_nan()).count();
        StudyCounts {
            people,
            rows: lengths.iter().sum(),
            lags: self.lags().count(),
            runs: runs.clone().count(),
            missed_prompts: runs.flatten().filter(|step| step.is_none()).count(),
            missing_cells: self.rows().map(|(_, row)| missing(row)).sum(),
            rows_per_person: [at(0), at(people / 2), at(people.saturating_sub(1))],
            diary_rows: lengths.iter().filter(|&&rows| rows >= StudyDesign::DIARY_PROMPTS).sum(),
            has_days: occasions.day.is_some(),
        }
    }

    /// Refuses rows that cannot tell the networks apart.
    pub fn require_enough(&self, table: &Table, counts: &StudyCounts) -> Result<()> {
        let seen_thrice = (0..counts.people).filter(|&k| self.rows_of(k).count() >= 3).count();
        if seen_thrice < counts.people.div_ceil(10).clamp(1, limits::MIN_LAGS) {
            let problem = format!(
                "has too few steps: {seen_thrice} of {} people have three rows or more. With two, \
                 a lagged edge cannot be told from a lasting difference between people",
                counts.people
            );
            return Err(Error::argument("time", problem));
        }
        if counts.lags < limits::MIN_LAGS {
            let nights = "; no lag crosses a night, so a diary with one prompt a day has the day \
                          as its time, and no days";
            let problem = format!(
                "has too few steps: {} rows follow another of the same person by one step, and at \
                 least {} must{}",
                counts.lags,
                limits::MIN_LAGS,
                if counts.has_days { nights } else { "" },
            );
            return Err(Error::argument("time", problem));
        }
        match table.columns().iter().find(|column| !self.varies_within_anyone(&column.values)) {
            Some(column) => {
                Err(column
                    .error("never varies within anyone; make it a covariate, or leave it out"))
            }
            None => Ok(()),
        }
    }
}

impl StudyCounts {
    /// The design that was `asked` for if these counts allow it, or else the one that they suggest.
    pub(super) fn design(&self, asked: Option<StudyDesign>) -> Result<StudyDesign> {
        let suggested = match self.people {
            0 => return Ok(asked.unwrap_or(StudyDesign::Diary)),
            1 => StudyDesign::OnePerson,
            _ if 2 * self.diary_rows >= self.rows => StudyDesign::Diary,
            _ => StudyDesign::Panel,
        };
        let design = asked.unwrap_or(suggested);
        if (design == StudyDesign::OnePerson) == (self.people == 1) {
            return Ok(design);
        }
        let problem = format!(
            "must be \"one-person\" if and only if the data have one person, and they have {}",
            self.people
        );
        Err(Error::argument("design", problem))
    }
}
