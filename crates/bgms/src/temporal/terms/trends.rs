//! The trends that all people share: a line over time, and a mean for each prompt of the day or wave.

use std::collections::{BTreeMap, BTreeSet};

use super::Shift;
use super::basis::TermSource;
use crate::data::{Basis, Design};
use crate::kernel::dot;
use crate::math::sorted;
use crate::temporal::timeline::Timeline;
use crate::temporal::{Occasions, StudyDesign};

/// With more distinct prompts of the day or waves than this, they have a line and not a mean each.
const MOST_MEANS: usize = 24;
/// The pieces of a moderator's curves. Those of the study must follow a treatment that sets in at once.
const PIECES_OF_STUDY: usize = 10;
const PIECES_OF_DAY: usize = 3;

pub(super) fn trends(
    occasions: &Occasions,
    timeline: &Timeline,
    design: StudyDesign,
) -> Vec<TermSource> {
    let since_first = |shift, times| TermSource::line(shift, since_first(times, timeline));
    let (steps, means) = (&occasions.step, step_means(&occasions.step, timeline));
    let Some(days) = &occasions.day else {
        let by_wave = means.filter(|_| design == StudyDesign::Panel);
        return vec![by_wave.unwrap_or_else(|| since_first(Shift::Step, steps))];
    };
    let through_the_day =
        || TermSource::line(Shift::Step, timeline.rows().map(|(_, row)| steps[row] as f64));
    vec![since_first(Shift::Day, days), means.unwrap_or_else(through_the_day)]
}

/// For each column of the `moderators`, a curve over the study and one through the day. A treated arm
/// that improves would otherwise seem to carry more over from one prompt to the next.
///
/// The columns are centred, so the curve of the average person is added too, less its line.
pub(super) fn moderated_trends(
    Occasions { day, step, .. }: &Occasions,
    timeline: &Timeline,
    moderators: &[Vec<f64>],
) -> TermSource {
    let mut columns = Vec::new();
    if !moderators.is_empty() {
        let over_study = since_first(day.as_ref().unwrap_or(step), timeline).collect();
        let mut shapes = broken_line(over_study, PIECES_OF_STUDY);
        columns.extend(shapes.iter().skip(1).cloned());
        if day.is_some() {
            let steps = timeline.rows().map(|(_, row)| step[row] as f64).collect();
            shapes.extend(broken_line(steps, PIECES_OF_DAY));
        }
        let product = |column: &Vec<f64>, shape: &Vec<f64>| {
            timeline.rows().zip(shape).map(|((place, _), x)| column[place] * x).collect()
        };
        for column in moderators {
            columns.extend(shapes.iter().map(|shape| product(column, shape)));
        }
    }
    TermSource { columns, effects: Vec::new() }
}

/// A centred, orthonormal basis of the lines that bend at quantiles of the `times`, so that each of
/// their `pieces` has as many rows. The straight line comes first.
fn broken_line(times: Vec<f64>, pieces: usize) -> Vec<Vec<f64>> {
    let ordered = sorted(times.iter().copied());
    let knots = (1..pieces).filter_map(|k| ordered.get(k * ordered.len() / pieces));
    let hinges = knots.map(|knot| times.iter().map(|time| (time - knot).max(0.0)).collect());
    Basis::spanning([times.clone()].into_iter().chain(hinges)).0
}

/// The `times` of the timeline's rows, less that of the person's first.
fn since_first(times: &[i64], timeline: &Timeline) -> impl Iterator<Item = f64> {
    (0..timeline.people.len()).flat_map(move |place| {
        let first = timeline.rows_of(place).next().map_or(0, |row| times[row]);
        timeline.rows_of(place).map(move |row| (times[row] - first) as f64)
    })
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
