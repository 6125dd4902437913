//! From the times that a study recorded to days and steps.
//!
//! Whole numbers that count prompts or waves are taken as they are (`counters`). Times on a clock are
//! cut into days at each person's night (`nights`), and the answers of a day are matched to its prompts
//! (`prompts`). With at most one answer a day, the rows form waves or follow a rhythm (`spacing`).

mod counters;
mod nights;
mod prompts;
mod spacing;
#[cfg(test)]
mod tests;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::occasions::{LARGEST_NUMBER, Occasions};
use crate::error::{Error, Result, require};
use crate::math::{quantile, sorted};
use nights::{Clock, HOURS_A_DAY, Nights};

const SECONDS_AN_HOUR: f64 = 3600.0;

/// What the times of a study are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TimeScale {
    /// Numbers whose meaning is read from their pattern: prompts, waves, years, hours since the start,
    /// hours of the day, or Unix time.
    Number,
    /// Seconds since some midnight, by each person's own clock.
    Local,
    /// Seconds since some midnight, by a clock that need not be the people's own, such as UTC.
    Universal,
}

/// The occasions that a study's times stand for.
///
/// ```
/// use bgms::temporal::{TimeScale, Timing};
///
/// // Surveys every other year. The second person entered late, and missed 2010.
/// let years = [2006.0, 2008.0, 2010.0, 2008.0, 2012.0];
/// let timing = Timing::read(&[0, 0, 0, 1, 1], None, &years, TimeScale::Number)?;
/// assert_eq!(timing.occasions.step, [1, 2, 3, 2, 4]);
/// # Ok::<(), bgms::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// Two answers to one prompt or wave share a step, which a fit refuses.
    pub occasions: Occasions,
    /// How the times were read, in sentences that hold no date or time of day.
    pub reading: String,
    /// What the user should know about that reading, a sentence or two each.
    pub cautions: Vec<String>,
}

impl Timing {
    /// Reads the `time`, and the number of the `day` if that is known, of rows in any order.
    ///
    /// # Errors
    /// If one person has the same time twice, the times follow no schedule, or they have nights that
    /// cannot be told from the days.
    pub fn read(
        person: &[usize],
        day: Option<&[i64]>,
        time: &[f64],
        scale: TimeScale,
    ) -> Result<Self> {
        let order = checked_order(person, day, time)?;
        let rows = TimedRows::new(
            Vec::from_iter(order.iter().map(|&row| person[row])),
            day.map(|day| order.iter().map(|&row| day[row]).collect()),
            order.iter().map(|&row| time[row]).collect(),
        );
        // One day a person parts no rows, and may be no more than a column that had to be filled.
        if rows.day.as_ref().is_some_and(|day| rows.days(day).len() == rows.people.len()) {
            return Self::read(person, None, time, scale);
        }
        if day.is_some() && rows.goes_back_in_time(scale) {
            let mut timing = Self::read(person, None, time, scale)?;
            let caution = "The days are not in the order of the timestamps, as days of the week or \
                           month are not. So only the timestamps are used.";
            timing.cautions.push(caution.into());
            return Ok(timing);
        }
        let Steps { day, step, reading, cautions } = rows.steps(scale)?;
        let as_given = |values: Vec<i64>| {
            let mut restored = vec![0; values.len()];
            order.iter().zip(values).for_each(|(&row, value)| restored[row] = value);
            restored
        };
        let day = day.map(|day| as_given(rows.since_first(day)));
        let occasions = Occasions { person: person.to_vec(), day, step: as_given(step) };
        Ok(Self { occasions, reading, cautions })
    }
}

/// The rows by person, day and time.
fn checked_order(person: &[usize], day: Option<&[i64]>, time: &[f64]) -> Result<Vec<usize>> {
    let one_a_row = format!("must have a value for each of the {} rows", person.len());
    require(time.len() == person.len(), "time", &one_a_row, time.len())?;
    if let Some(day) = day {
        require(day.len() == person.len(), "day", &one_a_row, day.len())?;
        let widest = day.iter().map(|day| day.unsigned_abs()).max().unwrap_or(0);
        require(widest <= LARGEST_NUMBER as u64 / 4, "day", "must be at most 2^50", widest)?;
    }
    // Nanoseconds since 1970 are the largest numbers that anyone keeps time in.
    if let Some(wild) = time.iter().find(|time| time.is_nan() || time.abs() > 1e19) {
        return Err(Error::argument("time", format!("must be a finite time, not {wild:e}")));
    }
    let key = |row: usize| (person[row], day.map(|day| day[row]));
    let mut order = Vec::from_iter(0..person.len());
    order.sort_by(|&a, &b| key(a).cmp(&key(b)).then(time[a].total_cmp(&time[b])));
    match order.windows(2).find(|x| key(x[0]) == key(x[1]) && time[x[0]] == time[x[1]]) {
        None => Ok(order),
        Some(pair) => Err(Error::argument(
            "time",
            format!(
                "is the same in rows {} and {} (counted from 0), which belong to one person; keep \
                 one row for each person and time",
                pair[0], pair[1]
            ),
        )),
    }
}

/// Rows in the order of person, day and time.
#[derive(Clone)]
struct TimedRows {
    /// The rows of each person.
    people: Vec<Range<usize>>,
    day: Option<Vec<i64>>,
    time: Vec<f64>,
}

/// A reading of [`TimedRows`], row by row.
struct Steps {
    day: Option<Vec<i64>>,
    step: Vec<i64>,
    reading: String,
    cautions: Vec<String>,
}

impl Steps {
    fn new(step: Vec<i64>, reading: impl Into<String>) -> Self {
        Self { day: None, step, reading: reading.into(), cautions: Vec::new() }
    }

    /// These steps as the prompts of the days, which `origin` says how they were found.
    fn in_days(self, day: Vec<i64>, origin: &str) -> Self {
        let reading = format!("{origin} {}", self.reading);
        Self { day: Some(day), reading, ..self }
    }
}

impl TimedRows {
    fn new(person: Vec<usize>, day: Option<Vec<i64>>, time: Vec<f64>) -> Self {
        Self { people: runs(&person, 0..person.len()), day, time }
    }

    fn steps(&self, scale: TimeScale) -> Result<Steps> {
        if self.gaps().is_empty() && self.day.is_none() {
            return Ok(Steps::new(vec![1; self.time.len()], "Nobody had more than one row."));
        }
        match (&self.day, scale) {
            (Some(day), _) if self.days(day).len() == day.len() => {
                let time = day.iter().map(|&day| day as f64).collect();
                spacing::steps(&self.with_time(time), "day")
            }
            (Some(day), _) => self.in_given_days(day, scale),
            (None, _) => match Clock::of(self, scale) {
                Some(clock) => self.by_the_clock(&clock),
                None => spacing::steps(self, "unit"),
            },
        }
    }

    fn by_the_clock(&self, clock: &Clock) -> Result<Steps> {
        let hours = self.with_time(clock.hours.clone());
        let days = self.with_time(clock.hours.iter().map(|hour| hour / HOURS_A_DAY).collect());
        match clock.nights(&self.people) {
            Nights::Found { day, hour } => {
                let origin = "Each person's days were parted at the hours in which they did not \
                              answer.";
                Ok(prompts::steps(self, &day, &hour).in_days(day, origin))
            }
            Nights::OnceADay(_) if typical_gap(&days.gaps()) > 1.5 => spacing::steps(&days, "day"),
            Nights::OnceADay(day) => Ok(Steps::new(
                self.since_first(day),
                "The times showed one answer a day, so a step is a day. An answer after midnight \
                 counted for the day before, and a day without one left a gap.",
            )),
            Nights::RoundTheClock => spacing::steps(&hours, "hour"),
            Nights::Ambiguous => Err(Error::argument(
                "time",
                "has two long pauses in every 24 hours, and does not show which is the night; give \
                 the day of each row too, or timestamps in local time",
            )),
        }
    }

    fn in_given_days(&self, day: &[i64], scale: TimeScale) -> Result<Steps> {
        const GIVEN: &str = "The data gave the day of each row.";
        let days = self.days(day);
        let goes_on = self.goes_on_across(&days);
        if let Some(clock) = Clock::of(self, scale).filter(|_| goes_on) {
            match clock.nights(&self.people) {
                // A calendar date puts an answer just after midnight before a whole night.
                Nights::Found { day: found, .. }
                    if days.iter().any(|rows| found[rows.start] != found[rows.end - 1]) =>
                {
                    return self.by_the_clock(&clock);
                }
                Nights::Found { hour, .. } => {
                    return Ok(prompts::steps(self, day, &hour).in_days(day.to_vec(), GIVEN));
                }
                Nights::OnceADay(_) => return self.by_the_clock(&clock),
                Nights::RoundTheClock | Nights::Ambiguous => {}
            }
        }
        let steps = if let Some(steps) = counters::in_days(self, &days, goes_on) {
            steps
        } else if goes_on {
            prompts::steps(self, day, &self.since_the_day_began(day, &days))
        } else {
            prompts::steps(self, day, &nights::times_of_day(self))
        };
        Ok(steps.in_days(day.to_vec(), GIVEN))
    }

    /// Whether the times are timestamps, and somewhere fall from one row of a person to the next.
    fn goes_back_in_time(&self, scale: TimeScale) -> bool {
        let is_falling = |rows: &Range<usize>| !self.time[rows.clone()].is_sorted();
        self.people.iter().any(is_falling) && Clock::of_timestamps(self, scale).is_some()
    }

    /// Whether the time runs on from one of the `days` to a person's next, rather than start again.
    fn goes_on_across(&self, days: &[Range<usize>]) -> bool {
        let is_first = |row| self.people.binary_search_by_key(&row, |rows| rows.start).is_ok();
        let mornings = Vec::from_iter(days.iter().map(|rows| rows.start).filter(|&x| !is_first(x)));
        let later = mornings.iter().filter(|&&row| self.time[row] > self.time[row - 1]).count();
        later as f64 >= 0.9 * mornings.len() as f64
    }

    /// A time that runs on, less the usual length of a day for each day since the person's first.
    fn since_the_day_began(&self, day: &[i64], days: &[Range<usize>]) -> Vec<f64> {
        let day = self.since_first(day.to_vec());
        let mut within = self.time.clone();
        let successive = days.windows(2).map(|pair| (pair[0].start, pair[1].start));
        let lengths = successive.filter(|&(a, b)| day[b] == day[a] + 1);
        let length = median(lengths.map(|(a, b)| self.time[b] - self.time[a])).unwrap_or(0.0);
        for rows in days {
            // Each day is moved by whole days' lengths only, so that a missed first prompt shows.
            let person = self.people.partition_point(|person| person.end <= rows.start);
            let origin = self.time[self.people[person].start];
            let start = match length > 0.0 {
                true => origin + length * (day[rows.start] - 1) as f64,
                false => self.time[rows.start],
            };
            within[rows.clone()].iter_mut().for_each(|time| *time -= start);
        }
        within
    }

    fn with_time(&self, time: Vec<f64>) -> Self {
        Self { people: self.people.clone(), day: None, time }
    }

    /// The rows of each day of each person.
    fn days(&self, day: &[i64]) -> Vec<Range<usize>> {
        self.people.iter().flat_map(|rows| runs(day, rows.clone())).collect()
    }

    /// The times from each row to the person's next, in rising order.
    fn gaps(&self) -> Vec<f64> {
        gaps_within(&self.time, &self.people)
    }

    /// The numbers counted from 1 at each person's lowest, so that they give no date away.
    fn since_first(&self, mut numbers: Vec<i64>) -> Vec<i64> {
        for rows in &self.people {
            let first = numbers[rows.clone()].iter().copied().min().unwrap_or(0);
            numbers[rows.clone()].iter_mut().for_each(|number| *number += 1 - first);
        }
        numbers
    }
}

/// The stretches of `rows` in which the `values` stay the same.
fn runs<T: PartialEq>(values: &[T], rows: Range<usize>) -> Vec<Range<usize>> {
    let mut end = rows.start;
    let stretch = |run: &[T]| {
        end += run.len();
        end - run.len()..end
    };
    values[rows].chunk_by(T::eq).map(stretch).collect()
}

/// The positive differences between successive times within the `groups`, in rising order.
fn gaps_within(time: &[f64], groups: &[Range<usize>]) -> Vec<f64> {
    let pairs = groups.iter().flat_map(|rows| time[rows.clone()].windows(2));
    sorted(pairs.map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0))
}

/// The mean time between successive prompts, from `gaps` in rising order. Many gaps span a missed
/// prompt or a night, so the search starts among the shorter ones.
fn typical_gap(gaps: &[f64]) -> f64 {
    let mut typical = gaps.get(gaps.len() / 4).copied().unwrap_or(1.0);
    for _ in 0..3 {
        let below = |share: f64| gaps.partition_point(|&gap| gap < share * typical);
        let near = &gaps[below(0.5)..below(1.5)];
        if !near.is_empty() {
            typical = near.iter().sum::<f64>() / near.len() as f64;
        }
    }
    typical
}

fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let values = sorted(values);
    (!values.is_empty()).then(|| quantile(&values, 0.5))
}
