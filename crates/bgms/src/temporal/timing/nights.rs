//! Finds the nights in times on a clock: the hours in which a person does not answer.

use std::ops::Range;

use super::{
    SECONDS_AN_HOUR, TimeScale, TimedRows, counters, gaps_within, median, runs, typical_gap,
};

pub(super) const HOURS_A_DAY: f64 = 24.0;
/// The hour of a local clock at which most people sleep.
const DEAD_OF_NIGHT: f64 = 4.0;
/// The share of a person's answers that may stray into their night.
const STRAY_ANSWERS: f64 = 0.03;
/// A pause of so many hours in every day can be a night, however far apart the prompts are.
const SHORTEST_SLEEP: f64 = 6.5;
/// With answers on fewer of the days than this share to a second prompt, there is no second prompt.
const FEWEST_DAYS_WITH_TWO: f64 = 0.2;

/// Times as hours since a midnight.
pub(super) struct Clock {
    pub hours: Vec<f64>,
    /// Whether that midnight is the people's own.
    is_local: bool,
}

pub(super) enum Nights {
    /// There are several prompts a day. Each row has its day, and its hour on a clock that runs on
    /// past midnight until that day ends.
    Found {
        day: Vec<i64>,
        hour: Vec<f64>,
    },
    /// There is at most one prompt a day, and each row has its day.
    OnceADay(Vec<i64>),
    RoundTheClock,
    /// Either of two pauses could be the night.
    Ambiguous,
}

impl Clock {
    /// The times of the `rows`, if they are on a clock: timestamps, or numbers that have nights when
    /// they are read as days, hours, minutes, seconds or milliseconds.
    pub fn of(rows: &TimedRows, scale: TimeScale) -> Option<Self> {
        Self::of_timestamps(rows, scale).or_else(|| {
            let counts_prompts = rows.day.is_some() && counters::unit(&rows.gaps()) == Some(1.0);
            let hours = [1.0 / HOURS_A_DAY, 1.0, 60.0, SECONDS_AN_HOUR, 1e3 * SECONDS_AN_HOUR];
            let clocks = hours.into_iter().map(|an_hour| Self::new(rows, an_hour, scale));
            clocks.take_while(|_| !counts_prompts).find(|x| x.has_evident_nights(&rows.people))
        })
    }

    /// The times of the `rows`, if their `scale` is a clock or they are as large as Unix time.
    pub fn of_timestamps(rows: &TimedRows, scale: TimeScale) -> Option<Self> {
        if scale != TimeScale::Number {
            return Some(Self::new(rows, SECONDS_AN_HOUR, scale));
        }
        let (middle, gap) = (median(rows.time.iter().copied())?, typical_gap(&rows.gaps()));
        // The years 1989 to 2096. A serial number of that size would rise by 1.
        let is_unix = |second: &f64| (6e8..4e9).contains(&(middle / second)) && gap > 30.0 * second;
        let second = [1.0, 1e3, 1e6, 1e9].into_iter().find(is_unix)?;
        Some(Self::new(rows, second * SECONDS_AN_HOUR, scale))
    }

    fn new(rows: &TimedRows, an_hour: f64, scale: TimeScale) -> Self {
        let hours = rows.time.iter().map(|time| time / an_hour).collect();
        Self { hours, is_local: scale == TimeScale::Local }
    }

    /// Whether most people have a pause in every day that missed prompts cannot explain.
    fn has_evident_nights(&self, people: &[Range<usize>]) -> bool {
        let gaps = gaps_within(&self.hours, people);
        let gap = typical_gap(&gaps);
        // Two or three prompts a day are about as far apart as a night is long. But an exact rhythm of
        // 12 may as well be months.
        let are_far_apart = gap > 6.0 && counters::unit(&gaps).is_none();
        let has_nights = |rows: &&Range<usize>| {
            let hours = &self.hours[(*rows).clone()];
            let (night, span) = (Pause::longest(hours).length, hours[hours.len() - 1] - hours[0]);
            // So many answers would fall into that pause, if the prompts went on through it.
            let expected = hours.len() as f64 * (night - gap) / HOURS_A_DAY;
            (span > HOURS_A_DAY && night >= (1.5 * gap).max(5.0) && expected >= 3.5)
                || (are_far_apart && night >= 8.5 && hours.len() >= 10)
        };
        (0.1..14.0).contains(&gap) && 2 * people.iter().filter(has_nights).count() >= people.len()
    }

    pub fn nights(&self, people: &[Range<usize>]) -> Nights {
        let quietest = Pause::longest(&self.hours).middle;
        let day_from = |hour: f64| Vec::from_iter(self.hours.iter().map(|&x| day_of(x, hour)));
        let sizes = day_sizes(&day_from(quietest), people);
        let share_with = |least: usize| {
            sizes.iter().filter(|&&n| n >= least).count() as f64 / sizes.len() as f64
        };
        if share_with(2) < FEWEST_DAYS_WITH_TWO {
            return Nights::OnceADay(self.diary_days(people, quietest));
        }

        let is_twice_a_day = self.is_local && share_with(3) < 0.1;
        let usual = if self.is_local { DEAD_OF_NIGHT } else { quietest };
        let hours_of = |rows: &Range<usize>| &self.hours[rows.clone()];
        let near = Vec::from_iter(people.iter().map(|rows| Pause::around(hours_of(rows), usual)));
        let common = median(near.iter().map(|pause| pause.length)).filter(|&x| x >= SHORTEST_SLEEP);
        // The pause at the usual hour is a person's night, unless it is clearly too short, as it is
        // for someone in another time zone or on night shifts. The longest pause may be by day.
        let night_of = |(rows, near): (&Range<usize>, Pause)| {
            let longest = Pause::within(hours_of(rows), usual, HOURS_A_DAY / 2.0);
            let enough = 0.7 * longest.length.min(common.unwrap_or(HOURS_A_DAY));
            if is_twice_a_day || near.length >= enough.min(SHORTEST_SLEEP) { near } else { longest }
        };
        let nights = Vec::from_iter(people.iter().zip(near).map(night_of));
        let length = median(nights.iter().map(|night| night.length)).unwrap_or(0.0);
        let gap = typical_gap(&gaps_within(&self.hours, people));
        if length < SHORTEST_SLEEP.min((1.5 * gap).max(3.0)) {
            return Nights::RoundTheClock;
        }
        // The longest pause by day, on clocks that are set to have each person's night at 0.
        let set_to_night = people.iter().zip(&nights).flat_map(|(rows, night)| {
            self.hours[rows.clone()].iter().map(move |hour| hour - night.middle)
        });
        let by_day = || {
            let noon = HOURS_A_DAY / 2.0;
            Pause::within(&Vec::from_iter(set_to_night), noon, noon - length / 2.0).length
        };
        if !self.is_local && by_day() >= SHORTEST_SLEEP {
            return Nights::Ambiguous;
        }

        let (mut day, mut hour) = (Vec::new(), Vec::new());
        for (rows, night) in people.iter().zip(&nights) {
            for &time in &self.hours[rows.clone()] {
                let number = day_of(time, night.middle);
                day.push(number);
                hour.push(time - HOURS_A_DAY * number as f64);
            }
        }
        Nights::Found { day, hour }
    }

    /// The days of a diary with one prompt a day. They begin in the `usual` quiet hours, unless that
    /// gives a person more days with two answers than their own quiet hours do.
    fn diary_days(&self, people: &[Range<usize>], usual: f64) -> Vec<i64> {
        let of_person = |rows: &Range<usize>| {
            let hours = &self.hours[rows.clone()];
            let from =
                |pause: Pause| Vec::from_iter(hours.iter().map(|&x| day_of(x, pause.middle)));
            let count = |day: &[i64]| runs(day, 0..day.len()).len();
            let (common, own) = (from(Pause::around(hours, usual)), from(Pause::longest(hours)));
            let mut day = if count(&own) > count(&common) { own } else { common };
            // Of two answers hours apart on one day, the first makes up for a missed day before.
            for row in 1..day.len() {
                let is_free = row == 1 || day[row - 2] < day[row] - 1;
                if day[row] == day[row - 1] && is_free && hours[row] - hours[row - 1] > 4.0 {
                    day[row - 1] -= 1;
                }
            }
            day
        };
        people.iter().flat_map(of_person).collect()
    }
}

/// Times that start again each day, in the order in which a person lives them. If they are hours of
/// the day, those after midnight come last.
pub(super) fn times_of_day(rows: &TimedRows) -> Vec<f64> {
    let latest = rows.time.iter().copied().fold(0.0, f64::max);
    let is_written = |time: &f64| time.fract() == 0.0 && time % 100.0 < 60.0;
    let in_hours = |time: f64| match latest {
        ..=1.0 => time * HOURS_A_DAY,
        ..=HOURS_A_DAY => time,
        // 930 for half past nine.
        ..=2400.0 if rows.time.iter().all(is_written) && latest > 1440.0 => {
            (time / 100.0).floor() + time % 100.0 / 60.0
        }
        ..=1440.0 => time / 60.0,
        _ => time / SECONDS_AN_HOUR,
    };
    let mut hours = Vec::from_iter(rows.time.iter().copied().map(in_hours));
    // Only times that reach the late evening can run past midnight.
    if (22.0..=HOURS_A_DAY).contains(&in_hours(latest)) && hours.iter().all(|&hour| hour >= 0.0) {
        for person in &rows.people {
            let hours = &mut hours[person.clone()];
            let night = Pause::around(hours, DEAD_OF_NIGHT);
            if night.length >= 4.0 {
                hours.iter_mut().filter(|x| **x < night.middle).for_each(|x| *x += HOURS_A_DAY);
            }
        }
    }
    hours
}

fn day_of(hours: f64, start: f64) -> i64 {
    ((hours - start) / HOURS_A_DAY).floor() as i64
}

fn day_sizes(day: &[i64], people: &[Range<usize>]) -> Vec<usize> {
    people.iter().flat_map(|rows| runs(day, rows.clone())).map(|rows| rows.len()).collect()
}

/// Hours of the day in which there are no answers, or only strays.
#[derive(Clone, Copy)]
struct Pause {
    middle: f64,
    length: f64,
}

impl Pause {
    fn longest(hours: &[f64]) -> Self {
        Self::within(hours, DEAD_OF_NIGHT, HOURS_A_DAY / 2.0)
    }

    fn around(hours: &[f64], hour: f64) -> Self {
        Self::within(hours, hour, 3.0)
    }

    /// The longest pause whose middle is at most `reach` hours from `hour`, to the half hour.
    fn within(hours: &[f64], hour: f64, reach: f64) -> Self {
        let of_day = Vec::from_iter(hours.iter().map(|hour| hour.rem_euclid(HOURS_A_DAY)));
        let mut distances = of_day.clone();
        let strays = (STRAY_ANSWERS * hours.len() as f64) as usize;
        let at = |half_hours: i32| {
            let middle = hour + f64::from(half_hours) / 2.0;
            let centre = middle.rem_euclid(HOURS_A_DAY);
            for (distance, time) in distances.iter_mut().zip(&of_day) {
                *distance = (time - centre).abs().min(HOURS_A_DAY - (time - centre).abs());
            }
            let nearest = *distances.select_nth_unstable_by(strays, f64::total_cmp).1;
            Self { middle, length: 2.0 * nearest }
        };
        let steps = (2.0 * reach) as i32;
        let pauses = (-steps..=steps).map(at);
        pauses
            .max_by(|a, b| a.length.total_cmp(&b.length))
            .unwrap_or(Self { middle: hour, length: 0.0 })
    }
}
