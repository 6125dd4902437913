//! Steps for rows that are not parted into days: a count, the waves of a panel, or a rhythm.

use super::{Steps, TimedRows, counters, median, typical_gap};
use crate::error::{Error, Result};
use crate::math::sorted;

const MOST_WAVES: usize = 30;
/// With so few waves, a gap that everyone has costs a large share of the lags.
const MOST_PANEL_WAVES: usize = 8;
/// With fewer people, a time that all of them lack may be a prompt that all of them missed.
const FEWEST_FOR_WAVES: usize = 8;
/// The share of its neighbours' rows below which a wave is only a few stray rows.
const LEAST_WAVE: f64 = 0.2;
/// The share of the gaps under half of the typical one from which the times follow no rhythm.
const MOST_SHORT_GAPS: f64 = 0.1;
/// The least weight of the latest answer in the estimate of when a person's next is due.
const TRACKING_GAIN: f64 = 0.3;

/// The steps of times that are in some `unit`, such as "day".
pub(super) fn steps(rows: &TimedRows, unit: &str) -> Result<Steps> {
    let gaps = rows.gaps();
    let counted = counters::unit(&gaps);
    let by_count = |size: f64| {
        let step = counters::in_units(&rows.time, size);
        let reading = match (unit, size == 1.0) {
            ("unit", true) => "The time numbered the steps".into(),
            _ => format!("A step was {}", amount(size, unit)),
        };
        let mut steps = Steps::new(step, format!("{reading}, and a skipped one left a gap."));
        let times = distinct(&rows.time);
        let has_hole = times.windows(2).any(|pair| pair[1] - pair[0] > 1.5 * size);
        if unit != "unit" && times.len() > MOST_WAVES {
            // Whoever starts on a date of their own is at their first step then.
            steps.step = rows.since_first(steps.step);
        } else if has_hole
            && times.len() <= MOST_PANEL_WAVES
            && rows.people.len() >= FEWEST_FOR_WAVES
        {
            steps.cautions.push(
                "The times are evenly spaced but for a step that nobody has, which stays a gap. To \
                 take all waves as successive, number them 1, 2, 3 and so on."
                    .into(),
            );
        }
        steps
    };
    match counted {
        Some(size) if are_evenly_spaced(&distinct(&rows.time), size) => Ok(by_count(size)),
        _ => match (waves(rows, unit), counted) {
            (Some(steps), _) => Ok(steps),
            (None, Some(size)) => Ok(by_count(size)),
            (None, None) => by_rhythm(rows, &gaps, unit),
        },
    }
}

pub(super) fn distinct(values: &[f64]) -> Vec<f64> {
    let mut values = sorted(values.iter().copied());
    values.dedup();
    values
}

/// Whether the distinct `times` are a count with a few numbers left out, as 1, 2, 4 and 5 are. The
/// months 0, 3 and 12 are not.
pub(super) fn are_evenly_spaced(times: &[f64], unit: f64) -> bool {
    let near = times.windows(2).filter(|pair| pair[1] - pair[0] < 1.25 * unit).count();
    let span = times[times.len() - 1] - times[0];
    3 * near > 2 * (times.len() - 1)
        || (unit == 1.0 && times[0] == 1.0 && span < 1.4 * times.len() as f64)
}

/// The waves that people share: on the calendar, or else since each person's first row.
fn waves(rows: &TimedRows, unit: &str) -> Option<Steps> {
    let mut elapsed = rows.clone();
    for person in &rows.people {
        elapsed.time[person.clone()].iter_mut().for_each(|time| *time -= rows.time[person.start]);
    }
    let (wave, usual_times) = find_waves(rows).or_else(|| find_waves(&elapsed))?;
    let is_complete = rows.people.len() * usual_times.len() == wave.len();
    if rows.people.len() < FEWEST_FOR_WAVES && !is_complete {
        return None;
    }
    let intervals = Vec::from_iter(usual_times.windows(2).map(|pair| pair[1] - pair[0]));
    let (count, typical) = (usual_times.len(), typical_gap(&sorted(intervals.iter().copied())));
    let is_even = intervals.iter().all(|interval| (interval / typical - 1.0).abs() < 0.25);
    if !is_even && are_evenly_spaced(&usual_times, typical) {
        // Even waves but for a pause, which must stay a gap.
        return None;
    }
    let step = wave.iter().map(|&wave| wave as i64 + 1).collect();
    let apart = match is_even {
        true => format!("about {} apart", amount(typical, unit)),
        false => {
            let lengths = intervals.iter().map(|&interval| amount(interval, unit));
            format!("at uneven intervals ({})", Vec::from_iter(lengths).join(", "))
        }
    };
    let reading = format!(
        "The times fell into {count} waves {apart}. Each wave was one step, and a missed wave left \
         a gap."
    );
    let mut steps = Steps::new(step, reading);
    if !is_even {
        steps.cautions.push(format!(
            "The {count} waves are {apart}, and each counts as one step. A lagged weight is then an \
             average over those intervals."
        ));
    }
    Some(steps)
}

/// The wave of each row, and the median time of each wave, if the times fall into waves.
///
/// This is single-linkage clustering in which no cluster may hold two rows of one person.
fn find_waves(rows: &TimedRows) -> Option<(Vec<usize>, Vec<f64>)> {
    let times = distinct(&rows.time);
    let place = |row: usize| times.partition_point(|&time| time < rows.time[row]);
    let successive = || rows.people.iter().flat_map(|person| person.start + 1..person.end);
    // A cluster is a stretch of `times`, and each of its ends knows the other. Its first place also
    // knows the earliest place at which one of its people has their next row.
    let mut other_end = Vec::from_iter(0..times.len());
    let mut next_row = vec![usize::MAX; times.len()];
    for (from, to) in successive().map(|row| (place(row - 1), place(row))) {
        next_row[from] = next_row[from].min(to);
    }
    let mut joints = Vec::from_iter(1..times.len());
    joints.sort_by(|&a, &b| (times[a] - times[a - 1]).total_cmp(&(times[b] - times[b - 1])));
    let mut starts = Vec::new();
    for joint in joints {
        let (first, last) = (other_end[joint - 1], other_end[joint]);
        if next_row[first] <= last {
            starts.push(joint);
        } else {
            (other_end[first], other_end[last]) = (last, first);
            next_row[first] = next_row[first].min(next_row[joint]);
        }
    }
    starts.sort_unstable();
    if starts.is_empty() || starts.len() >= MOST_WAVES {
        return None;
    }

    let wave_of = |row| starts.partition_point(|&start| start <= place(row));
    let wave = Vec::from_iter((0..rows.time.len()).map(wave_of));
    let mut members = vec![Vec::new(); starts.len() + 1];
    wave.iter().zip(&rows.time).for_each(|(&wave, &time)| members[wave].push(time));
    let mut joined = vec![0.0; members.len()];
    successive()
        .filter(|&row| wave[row] == wave[row - 1] + 1)
        .for_each(|row| joined[wave[row]] += 1.0);
    // One person's second answer splits a wave, or makes a wave of its own. Either would part
    // everyone else's rows.
    let largest = |waves: &[Vec<f64>]| waves.iter().map(Vec::len).max().unwrap_or(0) as f64;
    let is_wave = |k: usize| {
        let size = members[k].len() as f64;
        size >= LEAST_WAVE * largest(&members[..k]).min(largest(&members[k + 1..]))
            && joined[k] >= (0.5 * size.min(members[k - 1].len() as f64)).max(2.0)
    };
    let usual_times = members.iter().filter_map(|times| median(times.iter().copied())).collect();
    (1..members.len()).all(is_wave).then_some((wave, usual_times))
}

/// Steps of the typical gap, counted from each person's first row.
///
/// An answer is held against the time at which it was due, and not against the answer before: a late
/// answer and then an early one are still one step apart.
fn by_rhythm(rows: &TimedRows, gaps: &[f64], unit: &str) -> Result<Steps> {
    let period = typical_gap(gaps);
    let short = gaps.partition_point(|&gap| gap < 0.5 * period) as f64 / gaps.len() as f64;
    if short > MOST_SHORT_GAPS {
        let problem = format!(
            "follows no schedule: {:.0}% of a person's successive rows are less than half of the \
             usual {} apart, so a missed prompt cannot be told from a late one; give the number of \
             each prompt or wave instead",
            100.0 * short,
            amount(period, unit),
        );
        return Err(Error::argument("time", problem));
    }
    let mut step = vec![1; rows.time.len()];
    for person in &rows.people {
        let mut due = rows.time[person.start];
        for row in person.start + 1..person.end {
            let is_repeat = rows.time[row] - rows.time[row - 1] < 0.15 * period;
            let passed = ((rows.time[row] - due) / period).round().clamp(1.0, 1e9);
            let passed = if is_repeat { 0.0 } else { passed };
            due += passed * period;
            due +=
                TRACKING_GAIN.max(1.0 / (row - person.start + 1) as f64) * (rows.time[row] - due);
            step[row] = step[row - 1] + passed as i64;
        }
    }
    let reading = format!(
        "Successive rows were about {} apart, which was taken as one step, and a longer pause left \
         a gap.",
        amount(period, unit)
    );
    Ok(Steps::new(step, reading))
}

/// Such as "7 days" or "2.5 units".
fn amount(size: f64, unit: &str) -> String {
    let decimals = (1.0 - size.log10().floor()).clamp(0.0, 12.0) as i32;
    let rounded = (size * 10f64.powi(decimals)).round() / 10f64.powi(decimals);
    format!("{rounded} {unit}{}", if rounded == 1.0 { "" } else { "s" })
}
