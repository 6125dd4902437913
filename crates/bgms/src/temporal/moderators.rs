//! Moderators of the person, with which the lagged weights may change.
//!
//! A person with the moderator columns m has lags about B + Σ_c Δ_c m_c. The columns are coded as in
//! any moderated network, but over people and not over rows, so B is that of the average person.

use super::timeline::Timeline;
use super::{StudyDesign, TemporalPlan};
use crate::analyses::AnyEdge;
use crate::data::Table;
use crate::error::{Error, Result};
use crate::fit::Fit;
use crate::moderation::Moderated;
use crate::progress::Progress;
use crate::settings::{Moderation, SamplerSettings};

const ARGUMENT: &str = "moderators";

/// The first row of each person, in the order of the timeline.
fn first_rows(timeline: &Timeline) -> Vec<usize> {
    (0..timeline.people.len()).filter_map(|place| timeline.rows_of(place).next()).collect()
}

/// Refuses moderators that do not tell people apart, and codes the others.
pub(super) fn resolve(
    moderation: &mut Moderation,
    (table, timeline): (&Table, &Timeline),
    design: StudyDesign,
) -> Result<()> {
    let problem = match design {
        StudyDesign::Diary => None,
        StudyDesign::OnePerson => Some("compare people, and these rows are of one person"),
        StudyDesign::Panel => Some(
            "need a diary. In a panel, people differ only in their means, so a group whose answers \
             merely vary more would seem to have stronger lags. To ask whether the network changed \
             more in one arm, fit the waves with bgm, the product of arm and wave as a moderator \
             and the person as the cluster",
        ),
    };
    if let Some(problem) = problem {
        return Err(Error::argument(ARGUMENT, problem));
    }
    let mut covariates = table.design().covariates.iter();
    if let Some(varying) = covariates.find(|covariate| {
        moderation.position(&[&covariate.name]).is_some()
            && timeline.varies_within_anyone(&covariate.values)
    }) {
        let problem = format!(
            "has {:?}, which changes within a person. A moderator of networks over time has one \
             value for each person: make it a covariate, or give each person's mean of it",
            varying.name
        );
        return Err(Error::argument(ARGUMENT, problem));
    }
    let mut rows = first_rows(timeline);
    rows.sort_unstable();
    moderation.resolve(&table.select(|row| rows.binary_search(&row).is_ok())?)
}

/// Each column of all moderators, by the person's place in the timeline.
pub(super) fn columns(
    moderation: &Moderation,
    table: &Table,
    timeline: &Timeline,
) -> Result<Vec<Vec<f64>>> {
    let (rows, covariates) = (first_rows(timeline), &table.design().covariates);
    let mut columns = Vec::new();
    for coding in moderation.moderators.iter().map(|moderator| moderator.coding()) {
        coding.check(table)?;
        columns.extend(coding.columns(rows.len(), |k, place| covariates[k].values[rows[place]]));
    }
    Ok(columns)
}

impl Moderated for TemporalPlan {
    fn moderation(&self) -> Option<&Moderation> {
        self.model_settings().moderation.as_ref()
    }

    fn table(&self) -> &Table {
        self.table()
    }

    fn any_change(
        fit: &Fit<Self>,
        place: usize,
        (iter, seed): (Option<usize>, u64),
        progress: &Progress,
    ) -> Result<AnyEdge> {
        let plan = fit.plan();
        plan.require_rows("the overall test")?;
        let sparse_plan = |prior| {
            let mut settings = plan.model_settings().clone();
            settings.edge_selection = true;
            settings.moderation.get_or_insert_default().moderators[place].prior = Some(prior);
            let sampler = SamplerSettings { seed, ..plan.sampler_settings().clone() };
            plan.with_settings(settings, &sampler, progress)
        };
        let family = plan.slots().changes[place].indicators.clone();
        AnyEdge::under_sparse_prior((family, plan.known_edges()?), sparse_plan, iter, progress)
    }
}
