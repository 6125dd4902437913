//! The statistics of a study that the predictive check compares. Each pools all people.

use ndarray::ArrayView1;

use crate::data::{Column, Units};
use crate::error::Result;
use crate::kernel::dot;
use crate::math::{mean_and_squares, sample_variance};
use crate::pairs::pairs;
use crate::predictive::{quantiles, shares};
use crate::temporal::{Occasions, TemporalPlan, limits};

/// A person's sd, line and constancy in a variable count if there are at least so many answers.
const LEAST_ANSWERS: usize = 3;

/// Statistics of one kind, for each variable in turn unless it says otherwise.
///
/// Correlations are those of the answers, once each person's are centred and divided by their sd.
/// That biases them in short series, but it does so in the replicates too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TemporalStatistic {
    /// The share of each category of each discrete variable.
    Proportions,
    /// The [`QUANTILES`](crate::predictive::QUANTILES) of each continuous variable.
    Quantiles,
    /// The correlation of each pair at the same step.
    Correlations,
    /// The correlation with the step before.
    #[serde(rename = "lag_1")]
    Lag1,
    /// The correlation with two steps before.
    #[serde(rename = "lag_2")]
    Lag2,
    /// The correlation of a day's first row with the last of the day before.
    Overnight,
    /// The share of a person's variance that a line of their own explains, on average over people.
    OwnTrends,
    /// The sd over people of their means, in sds of the data.
    Means,
    /// The sd over people of their sds, in sds of the data.
    Spreads,
    /// The share of people who always give the same answer.
    NeverVary,
}

/// What the statistics need of a study, apart from its answers.
pub(super) struct StudyFrame<'a> {
    plan: &'a TemporalPlan,
    /// Each person's rows.
    people: Vec<Vec<usize>>,
    /// The pairs of rows that are one step apart, two steps apart, and a night apart.
    apart: [Vec<(usize, usize)>; 3],
    /// The units of each variable in the data.
    units: Vec<Units>,
}

/// One variable's answers, split by person.
#[derive(Default)]
struct ByPerson {
    /// By row, the answer in its person's sds from that person's mean. It is zero if it is missing,
    /// or if the person never varies.
    deviations: Vec<f64>,
    /// By row, 1 where it has such a deviation.
    counts: Vec<f64>,
    /// Of everyone who answered.
    means: Vec<f64>,
    /// Of those with enough answers.
    sds: Vec<f64>,
    /// Of those of them who vary: the squared correlation of their answers with time.
    explained: Vec<f64>,
}

impl<'a> StudyFrame<'a> {
    pub fn of(plan: &'a TemporalPlan) -> Result<Self> {
        let timeline = &plan.timeline;
        let people: Vec<Vec<usize>> =
            (0..timeline.people.len()).map(|place| timeline.rows_of(place).collect()).collect();
        let triples = timeline.runs.iter().flatten().flat_map(|run| run.windows(3));
        let days = plan.occasions().day.as_ref();
        let nights = (people.iter().flat_map(|rows| rows.windows(2)))
            .map(|pair| (pair[0], pair[1]))
            .filter(|&(before, after)| days.is_some_and(|day| day[after] - day[before] == 1));
        let second = triples.filter_map(|steps| steps[0].zip(steps[2]));
        let apart = [timeline.lags().collect(), second.collect(), nights.collect()];
        let units = plan.table().columns().iter().map(|column| Units::standard(column, None));
        Ok(Self { plan, apart, units: units.collect::<Result<_>>()?, people })
    }

    /// Every family with its statistics, for `columns` that are missing where those of the data are.
    /// A family that the study cannot show has none.
    pub fn statistics(&self, columns: &[Vec<f64>]) -> Vec<(TemporalStatistic, Vec<f64>)> {
        let split: Vec<_> =
            (0..columns.len()).map(|j| self.split(&columns[j], self.units[j])).collect();
        let each = |applies: bool, of: &dyn Fn(&ByPerson) -> f64| {
            // A statistic of no people is NaN, and counts as zero.
            split
                .iter()
                .filter(|_| applies)
                .map(of)
                .map(|x| if x.is_nan() { 0.0 } else { x })
                .collect()
        };
        let [lag_1, lag_2, overnight] = self.apart.each_ref().map(|rows| {
            each(rows.len() >= limits::MIN_LAGS, &|variable| variable.autocorrelation(rows))
        });
        let correlations = pairs(split.len()).map(|(a, b)| split[a].correlation(&split[b]));

        let (mut proportions, mut of_numbers) = (Vec::new(), Vec::new());
        for (scale, values) in self.plan.table().columns().iter().map(Column::scale).zip(columns) {
            let observed: Vec<f64> = values.iter().copied().filter(|x| !x.is_nan()).collect();
            match scale {
                Some(scale) => {
                    proportions.extend(shares(scale.categories, ArrayView1::from(&observed)))
                }
                None => of_numbers.extend(quantiles(observed)),
            }
        }
        let has_people = self.people.len() > 1;
        let never_vary = |x: &ByPerson| 1.0 - x.explained.len() as f64 / x.sds.len() as f64;
        vec![
            (TemporalStatistic::Proportions, proportions),
            (TemporalStatistic::Quantiles, of_numbers),
            (TemporalStatistic::Correlations, correlations.collect()),
            (TemporalStatistic::Lag1, lag_1),
            (TemporalStatistic::Lag2, lag_2),
            (TemporalStatistic::Overnight, overnight),
            (TemporalStatistic::OwnTrends, each(has_people, &|x| mean_and_squares(&x.explained).0)),
            (TemporalStatistic::Means, each(has_people, &|x| sample_variance(&x.means).sqrt())),
            (TemporalStatistic::Spreads, each(has_people, &|x| sample_variance(&x.sds).sqrt())),
            (TemporalStatistic::NeverVary, each(has_people, &never_vary)),
        ]
    }

    fn split(&self, values: &[f64], units: Units) -> ByPerson {
        let Occasions { day, step, .. } = self.plan.occasions();
        let (time, zeros) = (day.as_ref().unwrap_or(step), vec![0.0; values.len()]);
        let mut split =
            ByPerson { deviations: zeros.clone(), counts: zeros, ..ByPerson::default() };
        for rows in &self.people {
            let rows: Vec<usize> =
                rows.iter().copied().filter(|&row| !values[row].is_nan()).collect();
            let answers: Vec<f64> = rows.iter().map(|&row| units.apply(values[row])).collect();
            let (mean, squares) = mean_and_squares(&answers);
            split.means.extend(Some(mean).filter(|_| !rows.is_empty()));
            if rows.len() < LEAST_ANSWERS {
                continue;
            }
            let sd = (squares / (rows.len() - 1) as f64).sqrt();
            split.sds.push(sd);
            if answers.iter().all(|&answer| answer == answers[0]) {
                continue;
            }
            let times: Vec<f64> =
                rows.iter().map(|&row| (time[row] - time[rows[0]]) as f64).collect();
            let mut with_time = 0.0;
            for ((&row, answer), time) in rows.iter().zip(answers).zip(&times) {
                (split.deviations[row], split.counts[row]) = ((answer - mean) / sd, 1.0);
                with_time += (answer - mean) * time;
            }
            split
                .explained
                .push(correlation(with_time, squares, mean_and_squares(&times).1).powi(2));
        }
        split
    }
}

impl ByPerson {
    /// Over the pairs of `rows` that both have a deviation.
    fn autocorrelation(&self, rows: &[(usize, usize)]) -> f64 {
        let Self { deviations: x, counts, .. } = self;
        let sum = |term: &dyn Fn(usize, usize) -> f64| rows.iter().map(|&(s, t)| term(s, t)).sum();
        correlation(
            sum(&|s, t| x[s] * x[t]),
            sum(&|s, t| x[s] * x[s] * counts[t]),
            sum(&|s, t| x[t] * x[t] * counts[s]),
        )
    }

    /// Over the rows in which both variables have a deviation.
    fn correlation(&self, other: &Self) -> f64 {
        let squares = |of: &Self, beside: &Self| {
            of.deviations.iter().zip(&beside.counts).map(|(x, count)| x * x * count).sum()
        };
        correlation(
            dot(&self.deviations, &other.deviations),
            squares(self, other),
            squares(other, self),
        )
    }
}

/// The correlation from a sum of `products` and two sums of squares; zero if either is.
fn correlation(products: f64, first: f64, second: f64) -> f64 {
    if first * second > 0.0 { products / (first * second).sqrt() } else { 0.0 }
}
