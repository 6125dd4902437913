//! Times that count: they rise by one unit from each prompt or wave to the next.

use std::ops::Range;

use super::{Steps, TimedRows, gaps_within, spacing};

/// The share of the gaps that must be one unit long. If fewer are, the unit is only the precision
/// of a measurement, as with whole minutes.
const LEAST_SINGLE_STEPS: f64 = 0.15;
/// The longest day, in prompts, that a running number is cut into.
const MOST_PROMPTS: i64 = 100;

/// The smallest of the `gaps` (in rising order), if it is common and all others are multiples of it.
pub(super) fn unit(gaps: &[f64]) -> Option<f64> {
    // Decimal fractions, as in 0.1, 0.2, 0.3, are not exact multiples of each other.
    const ROUNDING: f64 = 1e-4;
    let unit = *gaps.first()?;
    let share = |units: f64| {
        let count = gaps.iter().filter(|&gap| (gap / unit - units).abs() < ROUNDING).count();
        count as f64 / gaps.len() as f64
    };
    let is_multiple = |gap: &f64| (gap / unit - (gap / unit).round()).abs() < ROUNDING;
    // Missed prompts make a gap of two units rarer than a gap of one, but for chance.
    let is_commonest = share(2.0) <= 1.5 * share(1.0) + 3.0 / gaps.len() as f64;
    (gaps.iter().all(is_multiple) && share(1.0) >= LEAST_SINGLE_STEPS && is_commonest)
        .then_some(unit)
}

/// The times as steps of `unit`. The user's own numbering is kept if it has steps of 1.
pub(super) fn in_units(time: &[f64], unit: f64) -> Vec<i64> {
    let first = time.iter().copied().fold(f64::INFINITY, f64::min);
    let start = if unit == 1.0 && (0.0..=100.0).contains(&first) { first as i64 } else { 1 };
    let limit = super::LARGEST_NUMBER as f64;
    time.iter().map(|time| start + ((time - first) / unit + 1e-3).min(limit) as i64).collect()
}

/// The prompt of each row in its day, if the times count prompts. They either start again on each of
/// the `days`, or else run on.
pub(super) fn in_days(rows: &TimedRows, days: &[Range<usize>], runs_on: bool) -> Option<Steps> {
    let unit = unit(&gaps_within(&rows.time, days))?;
    if runs_on {
        return Some(of_running_number(rows, days, &in_units(&rows.time, unit)));
    }
    // Hours such as 9, 10, 15 and 21 are four prompts, and their unit is of no account.
    let are_numbered = spacing::are_evenly_spaced(&spacing::distinct(&rows.time), unit);
    let reading = "The time numbered the prompts of a day, and a skipped number left a gap.";
    are_numbered.then(|| Steps::new(in_units(&rows.time, unit), reading))
}

/// A number that runs on across the days, as the place of each prompt in its day.
fn of_running_number(rows: &TimedRows, days: &[Range<usize>], number: &[i64]) -> Steps {
    let mut step = number.to_vec();
    for day in days {
        step[day.clone()].iter_mut().for_each(|step| *step += 1 - number[day.start]);
    }
    let longest = step.iter().copied().max().unwrap_or(1);
    let days_of = |person: &Range<usize>| {
        let before = |row| days.partition_point(|day| day.start < row);
        &days[before(person.start)..before(person.end)]
    };
    for length in longest..=(2 * longest).min(MOST_PROMPTS) {
        let fitting = |person| first_numbers(days_of(person), number, length);
        let firsts = Vec::from_iter(rows.people.iter().map(fitting));
        if firsts.iter().filter(|firsts| firsts.is_empty()).count() * 10 > firsts.len() {
            continue;
        }
        // Someone who never answered a day's first prompt is numbered as most others are.
        let mut votes = vec![0; length as usize];
        firsts.iter().flatten().for_each(|&first| votes[first as usize] += 1);
        for (person, firsts) in rows.people.iter().zip(&firsts) {
            if let Some(first) = firsts.iter().max_by_key(|&&first| votes[first as usize]) {
                person
                    .clone()
                    .for_each(|row| step[row] = (number[row] - first).rem_euclid(length) + 1);
            }
        }
        let reading = format!(
            "The time was a running number, which was cut into days of {length} prompts, and a \
             skipped number left a gap."
        );
        return Steps::new(step, reading);
    }
    let reading = "The time was a running number, and a day's prompts were counted from its first \
                   answer.";
    let mut steps = Steps::new(step, reading);
    if days.iter().all(|day| steps.step[day.end - 1] == day.len() as i64) {
        steps.cautions.push(
            "The time seems to count the answers, and not the prompts: it never skips a number, \
             although the days differ in length. A missed prompt then leaves no gap. Give the \
             timestamp or the prompt's number instead, if the data have one."
                .into(),
        );
    }
    steps
}

/// The remainders, on division by `length`, that the number of a day's first prompt can have if each
/// of a person's `days` lies in a stretch of `length` numbers to itself.
fn first_numbers(days: &[Range<usize>], number: &[i64], length: i64) -> Vec<i64> {
    let fits = |first: &i64| {
        let stretch = |row: usize| (number[row] - first).div_euclid(length);
        days.iter().all(|day| stretch(day.start) == stretch(day.end - 1))
            && days.windows(2).all(|pair| stretch(pair[0].start) != stretch(pair[1].start))
    };
    (0..length).filter(fits).collect()
}
