//! A network that has unordered variables, as a table of terms.
//!
//! An edge of such a variable is a block of weights under one indicator. Its slab is spherical, so no
//! order of the levels changes the model. The size of a block Ω is about 2 ‖S_i^½ Ω S_j^½‖, where S is
//! the covariance of a variable's scores given the others. If each of its d weights has the variance
//! σ², the mean square of that size is 4σ² tr S_i tr S_j. So with s² = tr S, the slab of one weight
//! gives a block the size that it gives that weight, whatever d is.

mod schema;
#[cfg(test)]
mod tests;

pub(crate) use schema::{LEVEL_EFFECTS, with_blocks};

use crate::data::Table;
use crate::error::Result;
use crate::model::conditional::{ConditionalModel, Entries, Stratum, Term, TermTable};
use crate::model::{Block, Priors};
use crate::pairs::pairs;
use crate::settings::ModelSettings;

/// The model of a `table` that has unordered columns, whose `settings` have been resolved.
pub(crate) fn unordered_model(table: &Table, settings: &ModelSettings) -> Result<ConditionalModel> {
    let (priors, power) =
        (Priors::new(table, settings)?, settings.checked_pseudolikelihood_weight()?);
    let terms = TermTable::new(table, terms(table, settings, &priors)?, vec![vec![1.0]])
        .with_levels(settings.checked_shares(table)?);
    let prior = (&priors.reference_scales[..], priors.thresholds()?.pseudo_rows);
    let stratum = Stratum::of_blocks(table.clone(), (&terms, settings.rare_in(0)), prior, power);
    let effects = [(Block::EFFECTS, LEVEL_EFFECTS)];
    let schema = with_blocks(terms.schema_by_row(table), (table, &terms), &effects);
    Ok(ConditionalModel::new(terms, vec![stratum], schema))
}

/// The order of the terms gives the numbers of the slots, which saved fits hold.
fn terms(table: &Table, settings: &ModelSettings, priors: &Priors) -> Result<Vec<Term>> {
    let (slab, columns) =
        (priors.slab(settings.interaction_prior, "interaction_prior")?, table.columns());
    let mut terms = Vec::new();
    for node in 0..columns.len() {
        terms.extend(Term::of_node(node, table, priors)?);
    }
    terms.extend(pairs(columns.len()).enumerate().map(|(pair, (a, b))| {
        let prior = slab.of(pair).spherical(table.block_width(a, b));
        Term { family: Some(0), is_rescaled: true, ..Term::new(Entries::edge(a, b), 0..1, prior) }
    }));
    Ok(terms)
}
