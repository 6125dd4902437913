//! The trends that all people share: a line over time, and a mean for each prompt of the day or wave.

use std::collections::{BTreeMap, BTreeSet};

use super::Shift;
use super::basis::TermSource;
use crate::data::Design;
use crate::kernel::dot;
use crate::temporal::timeline::Timeline;
use crate::temporal::{Occasions, StudyDesign};

/// With more distinct prompts of the day or waves than this, they have a line and not a mean each.
const MOST_MEANS: usize = 24;

pub(super) fn trends(
    occasions: &Occasions,
    timeline: &Timeline,
    design: StudyDesign,
) -> Vec<TermSource> {
    let since_first = |shift, times: &[i64]| {
        let of_person = |place| {
            let first = timeline.rows_of(place).next().map_or(0, |row| times[row]);
            timeline.rows_of(place).map(move |row| (times[row] - first) as f64)
        };
        TermSource::line(shift, (0..timeline.people.len()).flat_map(of_person))
    };
    let (steps, means) = (&occasions.step, step_means(&occasions.step, timeline));
    let Some(days) = &occasions.day else {
        let by_wave = means.filter(|_| design == StudyDesign::Panel);
        return vec![by_wave.unwrap_or_else(|| since_first(Shift::Step, steps))];
    };
    let through_the_day =
        || TermSource::line(Shift::Step, timeline.rows().map(|(_, row)| steps[row] as f64));
    vec![since_first(Shift::Day, days), means.unwrap_or_else(through_the_day)]
}

/// A mean for each of the distinct `steps`, if they are few. A step that only a handful of people
/// have counts as the nearest other, since its mean would give their answers away.
fn step_means(steps: &[i64], timeline: &Timeline) -> Option<TermSource> {
    let mut people: BTreeMap<i64, BTreeSet<usize>> = BTreeMap::new();
    timeline
        .rows()
        .for_each(|(place, row)| _ = people.entry(steps[row]).or_default().insert(place));
    people.retain(|_, people| people.len() >= Design::MIN_PEOPLE.min(timeline.people.len()));
    let distinct: Vec<i64> = people.into_keys().collect();
    let later = distinct.get(1..).filter(|_| distinct.len() <= MOST_MEANS)?;
    let nearest = |(_, row): (usize, usize)| distinct.iter().min_by_key(|k| k.abs_diff(steps[row]));
    let steps: Vec<&i64> = timeline.rows().filter_map(nearest).collect();

    let is_at = |level: &i64| steps.iter().map(|&step| f64::from(step == level)).collect();
    let columns: Vec<Vec<f64>> = later.iter().map(is_at).collect();
    let shares: Vec<f64> = columns.iter().map(|x| dot(x, x) / steps.len() as f64).collect();
    let against_average = |&step: &i64| {
        let factors = later.iter().zip(&shares).map(|(&k, share)| f64::from(k == step) - share);
        (Shift::AtStep(step), factors.collect())
    };
    Some(TermSource { columns, effects: distinct.iter().map(against_average).collect() })
}
