//! A regular schedule of prompts: that of a planned study, or the one nearest to a real study's.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::timeline::Timeline;
use super::{Occasions, limits};
use crate::error::{Error, Result, require};

/// A study in which everybody gets the same prompts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StudySchedule {
    /// The number of people.
    pub people: usize,
    /// The number of days, if there are several prompts a day. No lag crosses a night.
    pub days: Option<usize>,
    /// The prompts of a day or, without days, all the prompts or waves of a person.
    pub prompts: usize,
    /// The probability that a prompt is missed, which is the same for all.
    pub missed: f64,
}

impl StudySchedule {
    /// The largest share of missed prompts.
    const MOST_MISSED: f64 = 0.9;

    /// The schedule of the typical person, with as many prompts missed as gives the study's rows.
    pub(super) fn nearest_to(occasions: &Occasions, timeline: &Timeline) -> Self {
        let people = timeline.people.len();
        if people == 0 {
            return Self::default();
        }
        // Those who drop out early have few rows, and so little say in how long the study is.
        let of_median_row = |length: &dyn Fn(usize) -> usize| {
            let lengths: Vec<usize> = (0..people).map(length).collect();
            let mut by_row = Vec::from_iter(timeline.rows().map(|(place, _)| lengths[place]));
            let middle = by_row.len() / 2;
            *by_row.select_nth_unstable(middle).1
        };
        // A pause between two bursts is no part of the schedule, so lengths are counts and not spans.
        let days = occasions.day.as_ref().map(|day| {
            of_median_row(&|k| BTreeSet::from_iter(timeline.rows_of(k).map(|row| day[row])).len())
        });
        let prompts = match days {
            Some(_) => span(usual_steps(timeline.rows().map(|(_, row)| occasions.step[row]))),
            None => of_median_row(&|k| timeline.runs[k].iter().map(Vec::len).sum()).max(3),
        };
        let full = Self { people, days, prompts, missed: 0.0 };
        let missed = 1.0 - timeline.rows().count() as f64 / full.expected_rows();
        Self { missed: (100.0 * missed.clamp(0.0, Self::MOST_MISSED)).round() / 100.0, ..full }
    }

    /// The expected number of answered prompts.
    pub fn expected_rows(&self) -> f64 {
        self.people as f64
            * self.days.unwrap_or(1) as f64
            * self.prompts as f64
            * (1.0 - self.missed)
    }

    /// Refuses what is no schedule, or has more answers to so many `variables` than can be fitted.
    pub(super) fn require_valid(&self, variables: usize) -> Result<()> {
        let Self { people, days, prompts, missed } = *self;
        require(people >= 1, "people", "must be at least 1", people)?;
        require(days != Some(0), "days", "must be at least 1", 0)?;
        if days.is_some() && prompts == 1 {
            let problem = "are for several prompts a day, since no lag crosses a night. With one \
                           a day, leave the days out and give their number as the prompts";
            return Err(Error::argument("days", problem));
        }
        require(prompts >= 2, "prompts", "must be at least 2", prompts)?;
        let range = format!("must be a share from 0 to {}", Self::MOST_MISSED);
        require((0.0..=Self::MOST_MISSED).contains(&missed), "missed", &range, missed)?;
        let (all, most) =
            (Self { missed: 0.0, ..*self }.expected_rows(), limits::MAX_CELLS / variables);
        let requirement =
            format!("must have at most {most} prompts in all, for {variables} variables");
        require(all <= most as f64, "people", &requirement, all)
    }

    /// Refuses a schedule that a fit would refuse even if no prompt were missed.
    pub(super) fn require_enough(&self) -> Result<()> {
        let days = self.days.unwrap_or(1);
        let each = days * self.prompts;
        require(each >= 3, "prompts", "must give each person at least 3 rows", each)?;
        let lags = self.people * days * (self.prompts - 1);
        let requirement = format!(
            "must have at least {} rows in all that follow another by one step",
            limits::MIN_LAGS
        );
        require(lags >= limits::MIN_LAGS, "people", &requirement, lags)
    }
}

/// The number of whole numbers from the least of `numbers` to the largest.
fn span(numbers: impl Iterator<Item = i64> + Clone) -> usize {
    numbers.clone().max().zip(numbers.min()).map_or(0, |(last, first)| (last - first + 1) as usize)
}

/// The distinct `steps`, less those that hardly any row has, which are extra answers.
fn usual_steps(steps: impl Iterator<Item = i64>) -> impl Iterator<Item = i64> + Clone {
    let mut counts = BTreeMap::new();
    steps.for_each(|step| *counts.entry(step).or_insert(0) += 1);
    let most: usize = counts.values().copied().max().unwrap_or(0);
    counts.retain(|_, count| 10 * *count >= most);
    Vec::from_iter(counts.into_keys()).into_iter()
}
