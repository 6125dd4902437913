//! Matches the answers of each day to the prompts of a schedule that is learned from all days.
//!
//! Prompt k is answered at a time `usual[k]` + the person's offset + a deviation. Deviations are normal,
//! and follow an autoregression through the day, since a whole day can be late: the schedule may start
//! on waking, or the clock change for the summer. Matching the answers to prompts (by dynamic
//! programming) alternates with estimating the schedule from the matches.

use std::ops::Range;

use super::{Steps, TimedRows, gaps_within, median, typical_gap};
use crate::math::{log_beta, quantile, sorted};

/// Past so many prompts a day, they are taken to be evenly spaced.
const MOST_PROMPTS: usize = 24;
/// The share of the days that may have more answers than there are prompts.
const OVERFULL_DAYS: f64 = 0.03;
/// The number of prompts is chosen from the first people, who have about so many rows.
const ROWS_TO_CHOOSE_FROM: usize = 3000;
const ROUNDS: usize = 6;
/// The sd of the deviations, as a share of the time between prompts, from which matches are doubtful.
/// Prompts that are drawn at random in successive blocks of time have 0.29.
const DOUBTFUL_SD: f64 = 0.42;

/// The prompt of each row in its `day`, from its `time` within that day.
pub(super) fn steps(rows: &TimedRows, day: &[i64], time: &[f64]) -> Steps {
    // Times of day after midnight sort before the morning's, but come last.
    let days = rows.days(day);
    let mut order = Vec::from_iter(0..time.len());
    days.iter().for_each(|day| order[day.clone()].sort_by(|&a, &b| time[a].total_cmp(&time[b])));
    let time = Vec::from_iter(order.iter().map(|&row| time[row]));
    let before = |row| days.partition_point(|day| day.start < row);
    let people = rows.people.iter().map(|rows| &days[before(rows.start)..before(rows.end)]);
    let gap = typical_gap(&gaps_within(&time, &days));
    let answers = Answers { time: &time, people: people.collect(), gap };

    let mut steps = answers.steps();
    let in_order = steps.step.clone();
    order.iter().zip(in_order).for_each(|(&row, step)| steps.step[row] = step);
    steps
}

#[derive(Clone)]
struct Answers<'a> {
    time: &'a [f64],
    /// The rows of each day of each person.
    people: Vec<&'a [Range<usize>]>,
    /// The typical time between prompts.
    gap: f64,
}

impl Answers<'_> {
    fn days(&self) -> impl Iterator<Item = &Range<usize>> {
        self.people.iter().copied().flatten()
    }

    fn steps(&self) -> Steps {
        let sizes = sorted(self.days().map(|day| day.len() as f64));
        let fewest = quantile(&sizes, 1.0 - OVERFULL_DAYS).ceil() as usize;
        if fewest > MOST_PROMPTS {
            return self.evenly_spaced();
        }
        let count = self.prompts_a_day(fewest, &sizes);
        let (timetable, prompt) = Timetable::learn(self, count, count);
        let reading = format!(
            "Answers were matched by their times to a schedule of {count} prompts a day, and a \
             prompt without one left a gap."
        );
        let mut steps = Steps::new(prompt.iter().map(|&k| k as i64 + 1).collect(), reading);
        let overfull = self.days().filter(|day| day.len() > count).count();
        if overfull > 0 {
            steps.cautions.push(format!(
                "The times show {count} prompts a day, but {overfull} of the days have more rows. \
                 Those days' rows count as successive. Check them for prompts that were answered twice."
            ));
        }
        let are_any_missed = self.days().any(|day| day.len() < count);
        if are_any_missed && timetable.innovation_sd() > DOUBTFUL_SD * self.gap {
            steps.cautions.push(
                "The times of the prompts vary so much that a missed prompt cannot always be placed, \
                 and some lags may span one. Give the day and the prompt's number instead, if the \
                 data have them."
                    .into(),
            );
        }
        steps
    }

    /// The number of prompts, at least `fewest`, that explains the days best. If many days have the
    /// largest of the `sizes`, they are complete. If few have, perhaps no day is.
    fn prompts_a_day(&self, fewest: usize, sizes: &[f64]) -> usize {
        let largest = sizes[sizes.len() - 1];
        let fullest = sizes.iter().filter(|&&size| size == largest).count();
        let most = largest as usize + if fullest < 5 { 3 } else { 0 };
        let most = most.min(fewest + 4).min(MOST_PROMPTS);
        if most == fewest {
            return fewest;
        }
        let mut some = self.clone();
        let enough = some.people.iter().position(|days| days[0].start > ROWS_TO_CHOOSE_FROM);
        some.people.truncate(enough.unwrap_or(usize::MAX));
        // Each prompt costs what the Bayesian information criterion asks for one parameter.
        let penalty = 0.5 * (some.days().map(Range::len).sum::<usize>() as f64).ln();
        let merit = |count: usize| {
            Timetable::learn(&some, count, fewest).0.log_likelihood - penalty * count as f64
        };
        let merits = (fewest..=most).map(|count| (count, merit(count)));
        merits.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(fewest, |best| best.0)
    }

    fn evenly_spaced(&self) -> Steps {
        let mut step = vec![1; self.time.len()];
        for row in self.days().flat_map(|day| day.start + 1..day.end) {
            let passed = ((self.time[row] - self.time[row - 1]) / self.gap).round();
            step[row] = step[row - 1] + passed.clamp(1.0, 1e6) as i64;
        }
        let reading = "A day's prompts were counted from its first answer at their usual spacing, \
                       and a longer pause left a gap.";
        Steps::new(step, reading)
    }

    /// The middle of the hours in which each person answers, less that of the median person.
    fn first_offsets(&self) -> Vec<f64> {
        let middle = |days: &&[Range<usize>]| {
            let times = sorted(self.time[days[0].start..days[days.len() - 1].end].iter().copied());
            (quantile(&times, 0.05) + quantile(&times, 0.95)) / 2.0
        };
        let middles = Vec::from_iter(self.people.iter().map(middle));
        let usual = median(middles.iter().copied()).unwrap_or(0.0);
        let spread = median(middles.iter().map(|middle| (middle - usual).abs())).unwrap_or(0.0);
        // On a schedule that people share, a middle moves only through missed prompts.
        let is_shared = spread < 0.1 * self.gap;
        middles.iter().map(|middle| if is_shared { 0.0 } else { middle - usual }).collect()
    }
}

struct Timetable {
    usual: Vec<f64>,
    offsets: Vec<f64>,
    sd: f64,
    /// The correlation between the deviations of successive answers.
    correlation: f64,
    /// Of the times, given how many answers each day has.
    log_likelihood: f64,
}

impl Timetable {
    /// A schedule of `count` prompts, and each row's prompt from 0. Days with more than `fullest`
    /// answers are left out, and their rows numbered in turn.
    fn learn(answers: &Answers, count: usize, fullest: usize) -> (Self, Vec<usize>) {
        let mut prompt = vec![0; answers.time.len()];
        answers.days().flat_map(|day| day.clone().enumerate()).for_each(|(k, row)| prompt[row] = k);
        let usable = |days: &&[Range<usize>]| {
            Vec::from_iter(days.iter().filter(|day| day.len() <= fullest).cloned())
        };
        let people = Vec::from_iter(answers.people.iter().map(usable));
        let offsets = answers.first_offsets();
        let moved = people.iter().zip(&offsets).flat_map(|(days, offset)| {
            days.iter().cloned().flatten().map(move |row| answers.time[row] - offset)
        });
        let moved = sorted(moved.chain(people.iter().all(Vec::is_empty).then_some(0.0)));
        let usual = (0..count).map(|k| quantile(&moved, (k as f64 + 0.5) / count as f64)).collect();
        let mut timetable =
            Self { usual, offsets, sd: answers.gap / 3.0, correlation: 0.0, log_likelihood: 0.0 };
        for round in 0..ROUNDS {
            for (person, days) in people.iter().enumerate() {
                if round == 1 || round == 3 {
                    timetable.try_other_offsets(answers, person, days, &mut prompt);
                }
                timetable.match_days(answers.time, days, timetable.offsets[person], &mut prompt);
            }
            timetable.estimate(answers, &people, &prompt);
        }
        (timetable, prompt)
    }

    fn innovation_sd(&self) -> f64 {
        self.sd * (1.0 - self.correlation.powi(2)).sqrt()
    }

    /// A person's matches can be out by a whole prompt, which small moves do not mend.
    fn try_other_offsets(
        &mut self,
        answers: &Answers,
        person: usize,
        days: &[Range<usize>],
        prompt: &mut [usize],
    ) {
        let cost = |offset: f64, prompt: &mut [usize]| {
            // A mild preference for the schedule of the others decides between equal fits.
            self.match_days(answers.time, days, offset, prompt) + (offset / answers.gap).powi(2)
        };
        let offsets = [0.0, -1.0, -0.5, 0.5, 1.0].map(|x| self.offsets[person] + x * answers.gap);
        let costs = offsets.map(|offset| (offset, cost(offset, prompt)));
        self.offsets[person] =
            costs.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0.0, |x| x.0);
    }

    /// Gives the rows of the `days` their likeliest prompts, in rising order, and returns the sum of the
    /// squared standardised innovations.
    fn match_days(
        &self,
        time: &[f64],
        days: &[Range<usize>],
        offset: f64,
        prompt: &mut [usize],
    ) -> f64 {
        let (first_weight, weight) = (self.sd.powi(-2), self.innovation_sd().powi(-2));
        // For each answer, and each number of prompts missed before it: the least cost so far, and
        // the number missed before the previous answer on that path.
        let mut best = [[(0.0, 0); MOST_PROMPTS]; MOST_PROMPTS];
        let mut total = 0.0;
        for day in days {
            let deviation =
                |j: usize, missed: usize| time[day.start + j] - offset - self.usual[j + missed];
            let choices = 0..=self.usual.len() - day.len();
            for missed in choices.clone() {
                best[0][missed].0 = first_weight * deviation(0, missed).powi(2);
            }
            for j in 1..day.len() {
                for missed in choices.clone() {
                    best[j][missed] = least((0..=missed).map(|earlier| {
                        let expected = self.correlation * deviation(j - 1, earlier);
                        best[j - 1][earlier].0 + weight * (deviation(j, missed) - expected).powi(2)
                    }));
                }
            }
            let (cost, mut missed) = least(choices.map(|missed| best[day.len() - 1][missed].0));
            total += cost;
            for j in (0..day.len()).rev() {
                prompt[day.start + j] = j + missed;
                missed = best[j][missed].1;
            }
        }
        total
    }

    /// Estimates the schedule from the matched days of the `people`.
    fn estimate(&mut self, answers: &Answers, people: &[Vec<Range<usize>>], prompt: &[usize]) {
        let rows = |person: usize| people[person].iter().cloned().flatten();
        let mut by_prompt = vec![Vec::new(); self.usual.len()];
        for (person, offset) in self.offsets.iter().enumerate() {
            rows(person).for_each(|row| by_prompt[prompt[row]].push(answers.time[row] - offset));
        }
        for (usual, times) in self.usual.iter_mut().zip(by_prompt).filter(|x| !x.1.is_empty()) {
            *usual = times.iter().sum::<f64>() / times.len() as f64;
        }

        let (mut squares, mut products, mut paired_squares) = (0.0, 0.0, 0.0);
        let (mut count, mut pairs, mut log_subsets) = (0.0, 0.0, 0.0);
        for (person, days) in people.iter().enumerate().filter(|(_, days)| !days.is_empty()) {
            let lateness = |row: usize| answers.time[row] - self.usual[prompt[row]];
            let offset = rows(person).map(lateness).sum::<f64>() / rows(person).count() as f64;
            for day in days {
                squares += day.clone().map(|row| (lateness(row) - offset).powi(2)).sum::<f64>();
                for row in day.start + 1..day.end {
                    let (a, b) = (lateness(row - 1) - offset, lateness(row) - offset);
                    products += a * b;
                    paired_squares += (a * a + b * b) / 2.0;
                }
                let (answered, prompts) = (day.len() as f64, self.usual.len() as f64);
                (count, pairs) = (count + answered, pairs + answered - 1.0);
                // The logarithm of the binomial coefficient: any prompts could be the missed ones.
                log_subsets -=
                    (prompts + 1.0).ln() + log_beta(answered + 1.0, prompts - answered + 1.0);
            }
            self.offsets[person] = offset;
        }
        self.sd = (squares / f64::max(count, 1.0)).sqrt().max(0.01 * answers.gap);
        self.correlation = (products / (paired_squares + self.sd.powi(2))).clamp(0.0, 0.98);
        self.log_likelihood =
            -(count - pairs) * self.sd.ln() - pairs * self.innovation_sd().ln() - log_subsets;
    }
}

/// The least of the `costs`, and its place.
fn least(costs: impl Iterator<Item = f64>) -> (f64, usize) {
    let lower =
        |best: (f64, usize), (place, cost)| if cost < best.0 { (cost, place) } else { best };
    costs.enumerate().fold((f64::INFINITY, 0), lower)
}
