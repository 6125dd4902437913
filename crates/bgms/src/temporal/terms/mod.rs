//! The terms that shift the means: trends, and the covariates of a prompt or of a person.

mod basis;
mod trends;
mod unseen;

use serde::{Deserialize, Serialize};

use self::basis::{Regressions, TermBasis, TermSource};
pub(super) use self::unseen::Unseen;
use super::timeline::Timeline;
use super::{Occasions, StudyDesign, TemporalSettings, moderators};
use crate::data::{Basis, Covariate, Design, MOST_LEVERAGE, Strata, Table};
use crate::error::{Error, Result};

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

/// The terms of a study.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct MeanTerms {
    /// By row of the table. For one person, the first is the intercept.
    pub of_prompt: TermBasis,
    /// By the person's place in the timeline. With several people, the first is the intercept.
    pub of_person: TermBasis,
    /// Whether the effects of the person's covariates would give one person's means away.
    pub exposes_someone: bool,
    /// Each column of the moderators, by the person's place. A stored plan makes them anew.
    #[serde(skip)]
    pub moderators: Vec<Vec<f64>>,
}

impl MeanTerms {
    /// A covariate that varies within people is split into the person's mean and the deviations from
    /// it, since the two effects can differ.
    pub fn new(
        table: &Table,
        (occasions, timeline): (&Occasions, &Timeline),
        design: StudyDesign,
        settings: &TemporalSettings,
    ) -> Result<Self> {
        let (rows, people) = (Vec::from_iter(timeline.rows()), timeline.people.len());
        let (mut within, mut between) = (Regressions::default(), Regressions::default());
        let moderators = match &settings.moderation {
            Some(moderation) => moderators::columns(moderation, table, timeline)?,
            None => Vec::new(),
        };
        if settings.trends {
            let mut all = trends::trends(occasions, timeline, design);
            all.push(trends::moderated_trends(occasions, timeline, &moderators));
            all.into_iter().for_each(|trend| _ = within.add(trend));
        }
        let of_trends = Basis::spanning(within.columns.iter().map(|x| centred_by_person(x, &rows)));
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
                let mut source = TermSource::covariate(coding, |k| Shift::Within(c, k), deviations);
                // Age in a panel only repeats the wave, and an evening the prompt of the day.
                source.columns.retain(|x| of_trends.residual(x.clone()).is_some());
                if source.columns.len() < columns.len() {
                    source.effects.clear();
                }
                within.add(source);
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

        let is_one = design == StudyDesign::OnePerson;
        let mut of_prompt = within.finish(rows.len(), is_one);
        for term in &mut of_prompt.values {
            let in_order = std::mem::replace(term, vec![0.0; table.rows()]);
            rows.iter().zip(in_order).for_each(|(&(_, row), value)| term[row] = value);
        }
        let mut of_person = between.finish(people, !is_one);
        for (j, column) in table.columns().iter().enumerate() {
            let is_missing = |row: &usize| column.values[*row].is_nan();
            let missing = Vec::from_iter(rows.iter().map(|&(_, row)| row).filter(is_missing));
            let unseen = Unseen::of(j, (&missing, rows.len()), &of_prompt.values, is_one)?;
            of_prompt.unseen.extend(unseen);
            let never_answers =
                |&place: &usize| timeline.rows_of(place).all(|row| is_missing(&row));
            let missing = Vec::from_iter((0..people).filter(never_answers));
            of_person.unseen.extend(Unseen::of(j, (&missing, people), &of_person.values, true)?);
        }
        Ok(Self { of_prompt, of_person, exposes_someone, moderators })
    }
}

/// Whether people's means of a standardised term differ by more than rounding.
fn differs(means: &[f64]) -> bool {
    means.iter().any(|mean| (mean - means[0]).abs() > 1e-9)
}

/// The `values` of the `rows`, each of which starts with its person, less each person's mean.
fn centred_by_person(values: &[f64], rows: &[(usize, usize)]) -> Vec<f64> {
    let mut centred = values.to_vec();
    let mut rest = &mut centred[..];
    for of_person in rows.chunk_by(|a, b| a.0 == b.0) {
        let own;
        (own, rest) = rest.split_at_mut(of_person.len());
        let mean = own.iter().sum::<f64>() / own.len() as f64;
        own.iter_mut().for_each(|value| *value -= mean);
    }
    centred
}
