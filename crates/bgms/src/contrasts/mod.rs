//! The comparison of groups as a table of terms, with a stratum for each group.
//!
//! Each parameter ψ of a network has a baseline and G − 1 contrasts δ_k. In group g it is
//! ψ + Σ_k C_gk δ_k, where the columns of C sum to zero. One indicator governs all contrasts of a
//! pair's weight and, if they are selected, one governs those of a variable's main effects.

#[cfg(test)]
mod continuous_tests;
mod schema;
#[cfg(test)]
mod tests;

#[cfg(test)]
pub(crate) use continuous_tests::compared;

use crate::data::Table;
use crate::error::{Error, Result};
use crate::math::helmert;
use crate::model::Priors;
use crate::model::conditional::{ConditionalModel, Entries, Stratum, Term, TermTable};
use crate::pairs::pairs;
use crate::prior::{Density, ReferenceScale};
use crate::progress::Progress;
use crate::settings::{Comparison, ModelSettings};

/// The numbers of the two families of indicators.
const PAIR_FAMILY: usize = 0;
const MAIN_FAMILY: usize = 1;

/// The model that compares the networks of groups. A table without rows gives the prior.
pub fn comparison_model(
    table: &Table,
    settings: &ModelSettings,
    comparison: &Comparison,
    progress: &Progress,
) -> Result<ConditionalModel> {
    if comparison.main_difference_selection && table.continuous().next().is_some() {
        let problem = "needs discrete variables only, since each group has its own units for a \
                       continuous one";
        return Err(Error::argument("main_difference_selection", problem));
    }
    let has_slab = comparison.main_slab(settings.threshold_prior).is_some();
    if has_slab {
        table.refuse_unordered(
            "so main_difference_selection and main_difference_scale have no meaning: their prior \
             would depend on which of its labels comes first",
        )?;
    }
    let (priors, power) =
        (Priors::new(table, settings)?, settings.checked_pseudolikelihood_weight()?);
    let groups = comparison.split(table)?;
    let contrasts = contrast_matrix(groups.len());
    let factors = contrasts.iter().map(|row| [&[1.0], &row[..]].concat()).collect();
    let terms = TermTable::new(table, terms(table, settings, comparison, &priors)?, factors)
        .with_levels(settings.checked_shares(table)?);

    // The prior of the thresholds adds pseudo-observations to each group. If the contrasts of main
    // effects have a slab, those go to an extra stratum without data, which has the baseline alone.
    let pseudo_rows = priors.thresholds()?.pseudo_rows;
    let mut strata = Vec::new();
    for (group, rows) in groups.into_iter().enumerate() {
        let given = settings.stratum_scales.get(group).map(Vec::as_slice);
        let scales = ReferenceScale::given_or_alone(given, &rows)?.into_owned();
        let prior = (&scales[..], if has_slab { 0.0 } else { pseudo_rows });
        strata.push(match terms.has_blocks() {
            true => Stratum::of_blocks(rows, (&terms, settings.rare_in(group)), prior, power),
            false => Stratum::new(rows, &terms, prior, power, progress)?,
        });
    }
    if has_slab && pseudo_rows > 0.0 {
        let prior = (&priors.reference_scales[..], pseudo_rows);
        strata.push(Stratum::new(table.select(|_| false)?, &terms, prior, power, progress)?);
    }
    let schema = schema::schema(table, &terms, contrasts);
    Ok(ConditionalModel::new(terms, strata, schema))
}

/// The rows of C. With two groups it is (−½, ½)ᵀ, so that δ is the second group less the first.
/// With more, it holds the normalised Helmert contrasts.
fn contrast_matrix(groups: usize) -> Vec<Vec<f64>> {
    match groups {
        2 => vec![vec![-0.5], vec![0.5]],
        _ => (0..groups).map(|group| (1..groups).map(|k| helmert(group, k)).collect()).collect(),
    }
}

/// The order of the terms gives the numbers of the slots, which saved fits hold.
fn terms(
    table: &Table,
    settings: &ModelSettings,
    comparison: &Comparison,
    priors: &Priors,
) -> Result<Vec<Term>> {
    let slab = priors.slab(settings.interaction_prior, "interaction_prior")?;
    let main_prior = priors.thresholds()?.density;
    let main_slab = match comparison.main_slab(settings.threshold_prior) {
        Some(prior) if prior.is_standardized() => {
            return Err(Error::argument("main_difference_scale", "cannot be standardised"));
        }
        Some(prior) => prior.density("main_difference_scale")?,
        None => Density::FLAT,
    };
    let difference_slab = priors.slab(comparison.difference_slab, "difference_scale")?;

    let baseline = |entries, prior| Term::new(entries, 0..1, prior);
    let contrasts = |entries, prior| Term::new(entries, 1..comparison.groups.len(), prior);
    let both = |entries, prior| [baseline(entries, prior), contrasts(entries, prior)];
    let nodes = table.columns().len();
    let discrete = || (0..nodes).filter(|&node| table.columns()[node].scale().is_some());
    let edge = |(pair, (a, b))| (pair, Entries::edge(a, b), table.block_width(a, b));
    let edges = || pairs(nodes).enumerate().map(edge);

    let mut terms = Vec::from_iter(discrete().map(|k| baseline(Entries::Node(k), main_prior)));
    terms.extend(
        discrete().map(|node| Term {
            family: (settings.edge_selection && comparison.main_difference_selection)
                .then_some(MAIN_FAMILY),
            is_rescaled: comparison.shares_slab(),
            ..contrasts(Entries::Node(node), main_slab)
        }),
    );
    for node in discrete() {
        let prior = priors.reference_scales[node].effect_prior();
        let covariates = nodes..nodes + table.terms().len();
        terms.extend(
            covariates.flat_map(|predictor| both(Entries::Single { node, predictor }, prior)),
        );
    }
    terms.extend(edges().map(|(pair, edge, width)| baseline(edge, slab.of(pair).spherical(width))));
    // s is at most about 1, and a variable that the others all but determine has ln s near −5.
    terms.extend(table.continuous().flat_map(|k| both(Entries::Node(k), Density::normal(3.0))));
    // Beside unordered variables, the mean and the covariate effects are not integrated out.
    for node in table.continuous().filter(|_| settings.has_unordered()) {
        let alone = Term::of_node(node, table, priors)?.into_iter();
        let of_mean = alone.filter(|term| term.entries != Entries::Node(node));
        terms.extend(of_mean.flat_map(|term| both(term.entries, term.prior)));
    }
    terms.extend(edges().map(|(pair, edge, width)| Term {
        family: Some(PAIR_FAMILY),
        is_rescaled: true,
        ..contrasts(edge, comparison.of_contrasts(difference_slab.of(pair), width))
    }));
    Ok(terms)
}
