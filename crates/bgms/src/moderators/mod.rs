//! A network whose weights change with moderators, as a table of terms.
//!
//! In a row with the moderator columns m, a pair has the weight ω + Σ_k δ_k·m_k. The average weight
//! ω has an indicator, as in a plain network, and so has the change δ_k with each moderator k. Every
//! moderator is a covariate too, and changes the spread of every variable. Otherwise a mean that is
//! curved in it, or a spread that grows, would show as a change in the weights.

mod schema;
#[cfg(test)]
mod tests;

pub(crate) use schema::{NAMES, add_changes};

use crate::data::Table;
use crate::error::{Result, require};
use crate::model::Priors;
use crate::model::conditional::{ConditionalModel, Entries, Stratum, Term, TermTable};
use crate::pairs::pairs;
use crate::prior::{Density, GraphPrior};
use crate::settings::{ModelSettings, Moderation};

/// The prior sd of what a moderator column does to ln s, or to one shape of a discrete variable.
const SPREAD_SD: f64 = 2.0;

/// The model of a network with these moderators, which must have been coded.
pub(crate) fn moderated_model(
    table: &Table,
    settings: &ModelSettings,
    moderation: &Moderation,
) -> Result<ConditionalModel> {
    let count = moderation.moderators.len();
    require((1..=NAMES.len()).contains(&count), "moderators", "must be few, but not none", count)?;
    let codings = moderation.moderators.iter().map(|moderator| moderator.coding());
    codings.clone().try_for_each(|coding| coding.check(table))?;
    let columns = Vec::from_iter(codings.flat_map(|coding| coding.columns_of(table)));
    let (priors, power) =
        (Priors::new(table, settings)?, settings.checked_pseudolikelihood_weight()?);
    let terms = terms(table, settings, moderation, &priors)?;
    let terms = TermTable::varying(table, terms, columns.len())
        .with_levels(settings.checked_shares(table)?);
    let prior = (&priors.reference_scales[..], priors.thresholds()?.pseudo_rows);
    let stratum =
        Stratum::varying(table.clone(), (&terms, settings.rare_in(0)), &columns, prior, power);
    let schema = schema::schema(table, &terms, moderation);
    Ok(ConditionalModel::new(terms, vec![stratum], schema))
}

/// The edges have the edge prior of the `settings`, and each moderator has a prior to itself.
pub(crate) fn graph_prior(settings: &ModelSettings, moderation: &Moderation) -> GraphPrior {
    let mut priors = vec![("indicator", settings.edge_prior.clone())];
    priors.extend(NAMES.iter().map(|names| names.family).zip(moderation.priors().cloned()));
    GraphPrior::ByFamily(priors)
}

/// The order of the terms gives the numbers of the slots, which saved fits hold.
fn terms(
    table: &Table,
    settings: &ModelSettings,
    moderation: &Moderation,
    priors: &Priors,
) -> Result<Vec<Term>> {
    let slab = priors.slab(settings.interaction_prior, "interaction_prior")?;
    let change_slab = priors.slab(moderation.slab, "moderation_scale")?;
    let nodes = table.columns().len();
    let always = |entries, prior| Term::new(entries, 0..1, prior);
    let tested = |entries, prior, family| Term {
        family: Some(family),
        is_rescaled: true,
        ..always(entries, prior)
    };

    let mut terms = Vec::new();
    for (node, column) in table.columns().iter().enumerate() {
        terms.extend(Term::of_node(node, table, priors)?);
        // The means of its scores are all that there is to a binary or an unordered variable.
        if column.scale().is_none_or(|scale| scale.categories > 2 && !scale.is_unordered) {
            terms.push(always(Entries::Spread(node), Density::normal(SPREAD_SD)));
        }
    }
    let edges = || pairs(nodes).enumerate();
    terms.extend(edges().map(|(pair, (a, b))| {
        tested(Entries::edge(a, b), slab.of(pair).spherical(table.block_width(a, b)), 0)
    }));
    let mut first = 0;
    for (moderator, family) in moderation.moderators.iter().zip(1..) {
        let width = moderator.coding().width();
        // Under a spherical slab, the difference between any two labels has the same prior.
        terms.extend(edges().map(|(pair, (a, b))| {
            let entries = Entries::Change { nodes: [a, b], columns: [first, first + width] };
            tested(entries, change_slab.of(pair).spherical(width * table.block_width(a, b)), family)
        }));
        first += width;
    }
    Ok(terms)
}
