//! The terms that shift the means: trends, and the covariates of a prompt or of a person.

use serde::{Deserialize, Serialize};

use super::timeline::Timeline;
use super::{Occasions, StudyDesign};
use crate::data::{Basis, Coding, Covariate, Design, MOST_LEVERAGE, Strata, Table};
use crate::error::{Error, Result};
use crate::kernel::{add_scaled, dot};

/// With more distinct prompts of the day or waves than this, they have a line and not a mean each.
const MOST_MEANS: usize = 24;

/// What shifts the mean of a variable. Effects are for one unit, or against the average row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shift {
    /// A day more since the person's first.
    Day,
    /// A step more: in the day if there are days, and else since the person's first.
    Step,
    /// Being at the step with this number: a prompt of the day, or a wave.
    AtStep(i64),
    /// A covariate, by its number, and the place of its level if it is unordered. It is the effect
    /// of a change within a person.
    Within(usize, Option<usize>),
    /// As `Within`, for the effect of a difference between people: in a covariate of the person, or
    /// in the person's mean of a covariate of the prompt.
    Between(usize, Option<usize>),
}

/// Orthogonal terms with a mean square of 1, and what their coefficients say.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct TermBasis {
    /// The value of each term, by row or by person. A stored plan makes them anew.
    #[serde(skip)]
    pub values: Vec<Vec<f64>>,
    pub count: usize,
    /// Each effect that is reported, as a combination of the coefficients of the terms.
    pub effects: Vec<(Shift, Vec<f64>)>,
}

/// The columns of one covariate or trend, and each of its effects as a combination of their slopes.
struct TermSource {
    columns: Vec<Vec<f64>>,
    effects: Vec<(Shift, Vec<f64>)>,
}

impl TermSource {
    fn line(shift: Shift, values: impl Iterator<Item = f64>) -> Self {
        Self { columns: vec![values.collect()], effects: vec![(shift, vec![1.0])] }
    }

    /// A mean for each of the distinct `steps`, if they are few.
    fn means(steps: &[i64]) -> Option<Self> {
        let mut distinct = steps.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        let later = distinct.get(1..).filter(|_| distinct.len() <= MOST_MEANS)?;
        let is_at = |level: &i64| steps.iter().map(|step| f64::from(step == level)).collect();
        let columns: Vec<Vec<f64>> = later.iter().map(is_at).collect();
        let shares: Vec<f64> = columns.iter().map(|x| dot(x, x) / steps.len() as f64).collect();
        let against_average = |&step: &i64| {
            let factors = later.iter().zip(&shares).map(|(&k, share)| f64::from(k == step) - share);
            (Shift::AtStep(step), factors.collect())
        };
        Some(Self { columns, effects: distinct.iter().map(against_average).collect() })
    }

    fn covariate(
        coding: &Coding,
        shift: impl Fn(Option<usize>) -> Shift,
        columns: Vec<Vec<f64>>,
    ) -> Self {
        let effects = match coding {
            Coding::Levels(rows) => (0..).map(|k| shift(Some(k))).zip(rows.clone()).collect(),
            Coding::Linear(units) => vec![(shift(None), vec![units.scale.recip()])],
            Coding::Curved(..) | Coding::Interaction(_) => Vec::new(),
        };
        Self { columns, effects }
    }
}

/// A regression that grows by one source at a time.
#[derive(Default)]
struct Regressions {
    basis: Basis,
    /// Each column that added a direction, and the effects as combinations of those columns' slopes.
    columns: Vec<Vec<f64>>,
    effects: Vec<(Shift, Vec<f64>)>,
}

impl Regressions {
    /// Adds what is new in `source`. If part of it is not, its effects cannot be told and are left out.
    fn add(&mut self, source: TermSource) -> bool {
        let (first, wanted) = (self.columns.len(), source.columns.len());
        for column in source.columns {
            if let Some(direction) = self.basis.residual(column.clone()) {
                self.basis.0.push(direction);
                self.columns.push(column);
            }
        }
        let is_whole = self.columns.len() == first + wanted;
        let shifted = |(shift, factors)| (shift, [vec![0.0; first], factors].concat());
        self.effects.extend(source.effects.into_iter().filter(|_| is_whole).map(shifted));
        is_whole
    }

    /// The terms at `length` places, after an intercept if that is wanted.
    ///
    /// With the columns X = QR, slopes β give the coefficients γ = Rβ, so an effect cᵀβ is (R⁻ᵀc)ᵀγ.
    fn finish(self, length: usize, has_intercept: bool) -> TermBasis {
        let (root, Self { basis, columns, mut effects }) = ((length as f64).sqrt(), self);
        let entry = |i: usize, j: usize| dot(&basis.0[i], &columns[j]) / root;
        let transposed: Vec<Vec<f64>> =
            (0..columns.len()).map(|j| (0..=j).map(|i| entry(i, j)).collect()).collect();
        for (_, factors) in &mut effects {
            factors.resize(columns.len(), 0.0);
            for (j, row) in transposed.iter().enumerate() {
                factors[j] = (factors[j] - dot(&row[..j], &factors[..j])) / row[j];
            }
            factors.splice(..0, has_intercept.then_some(0.0));
        }
        let scaled = basis.0.iter().map(|direction| direction.iter().map(|x| x * root).collect());
        let values: Vec<_> =
            has_intercept.then(|| vec![1.0; length]).into_iter().chain(scaled).collect();
        TermBasis { count: values.len(), values, effects }
    }
}

/// The terms of a study.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct MeanTerms {
    /// By row of the table. For one person, the first is the intercept.
    pub of_prompt: TermBasis,
    /// By the person's place in the timeline. With several people, the first is the intercept.
    pub of_person: TermBasis,
    /// Whether the effects of the person's covariates would give one person's means away.
    pub exposes_someone: bool,
}

impl MeanTerms {
    /// A covariate that varies within people is split into the person's mean and the deviations from
    /// it, since the two effects can differ.
    pub fn new(
        table: &Table,
        (occasions, timeline): (&Occasions, &Timeline),
        design: StudyDesign,
        has_trends: bool,
    ) -> Result<Self> {
        let (rows, people) = (Vec::from_iter(timeline.rows()), timeline.people.len());
        let (mut within, mut between) = (Regressions::default(), Regressions::default());
        let (mut personal, mut averaged, mut terms) =
            (Design::default(), Vec::new(), table.terms());
        for (c, covariate) in table.design().covariates.iter().enumerate() {
            let (coding, columns);
            coding = &table.coding()[c];
            (columns, terms) = terms.split_at(coding.width());
            let means: Vec<_> = columns.iter().map(|x| timeline.person_means(x)).collect();
            let of_means = TermSource::covariate(coding, |k| Shift::Between(c, k), means.clone());
            if timeline.varies_within_anyone(&covariate.values) {
                let deviations = |(x, means): (&Vec<f64>, &Vec<f64>)| {
                    rows.iter().map(|&(place, row)| x[row] - means[place]).collect()
                };
                let deviations = columns.iter().zip(&means).map(deviations).collect();
                within.add(TermSource::covariate(coding, |k| Shift::Within(c, k), deviations));
                averaged.push(of_means);
                continue;
            }
            if people > 0 && !(between.add(of_means) && 2 * between.columns.len() <= people) {
                let problem = format!(
                    "cannot be told from the covariates before it with {people} people; leave it out"
                );
                return Err(Error::Column { column: covariate.name.clone(), problem });
            }
            let first = |place| timeline.rows_of(place).next().map(|row| covariate.values[row]);
            let values = (0..people).filter_map(first).collect();
            personal.covariates.push(Covariate { values, ..covariate.clone() });
        }
        let exposes_someone = !personal.exposed_rows(&[], &Strata::default())?.is_empty();
        if exposes_someone {
            between.effects.clear();
        }
        for source in averaged {
            let all = Basis::spanning(between.columns.iter().chain(&source.columns).cloned());
            let alone = Basis::spanning(source.columns.clone());
            let hides = (0..people).all(|place| alone.leverage(place) <= MOST_LEVERAGE);
            if hides && 2 * all.0.len() <= people && source.columns.iter().all(|x| differs(x)) {
                between.add(source);
            }
        }
        if has_trends {
            trends(occasions, timeline, design).into_iter().for_each(|trend| _ = within.add(trend));
        }

        let is_one = design == StudyDesign::OnePerson;
        let mut of_prompt = within.finish(rows.len(), is_one);
        for term in &mut of_prompt.values {
            let in_order = std::mem::replace(term, vec![0.0; table.rows()]);
            rows.iter().zip(in_order).for_each(|(&(_, row), value)| term[row] = value);
        }
        Ok(Self { of_prompt, of_person: between.finish(people, !is_one), exposes_someone })
    }
}

/// Whether people's means of a standardised term differ by more than rounding.
fn differs(means: &[f64]) -> bool {
    means.iter().any(|mean| (mean - means[0]).abs() > 1e-9)
}

impl TermBasis {
    /// Subtracts from `values` their regression on the terms.
    pub fn remove_from(&self, values: &mut [f64]) {
        for term in &self.values {
            let slope = dot(term, values) / dot(term, term);
            add_scaled(values, -slope, term);
        }
    }
}

fn trends(occasions: &Occasions, timeline: &Timeline, design: StudyDesign) -> Vec<TermSource> {
    let since_first = |shift, times: &[i64]| {
        let of_person = |place| {
            let first = timeline.rows_of(place).next().map_or(0, |row| times[row]);
            timeline.rows_of(place).map(move |row| (times[row] - first) as f64)
        };
        TermSource::line(shift, (0..timeline.people.len()).flat_map(of_person))
    };
    let steps: Vec<i64> = timeline.rows().map(|(_, row)| occasions.step[row]).collect();
    let Some(days) = &occasions.day else {
        let by_wave = TermSource::means(&steps).filter(|_| design == StudyDesign::Panel);
        return vec![by_wave.unwrap_or_else(|| since_first(Shift::Step, &occasions.step))];
    };
    let through_the_day = || TermSource::line(Shift::Step, steps.iter().map(|&step| step as f64));
    vec![since_first(Shift::Day, days), TermSource::means(&steps).unwrap_or_else(through_the_day)]
}
