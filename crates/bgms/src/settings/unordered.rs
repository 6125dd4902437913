//! What unordered variables need of the settings.

use super::{Likelihood, ModelSettings};
use crate::data::{Column, Table};
use crate::error::{Error, Result};
use crate::pairs::pairs;
use crate::prior::{Prior, ReferenceScale};

/// The most weights of one edge, whose moves need the eigenvectors of their curvature.
const MOST_IN_BLOCK: usize = 400;
/// The most weights in one variable's conditional, whose curvature is a dense matrix.
const MOST_IN_CONDITIONAL: usize = 3000;

impl ModelSettings {
    /// Whether these are the resolved settings of a table that has unordered columns.
    pub(crate) fn has_unordered(&self) -> bool {
        !self.reference_shares.is_empty()
    }

    /// The [`reference_shares`](Self::reference_shares), if they suit `table`.
    pub(crate) fn checked_shares(&self, table: &Table) -> Result<&[Vec<f64>]> {
        let (all, columns) = (&self.reference_shares, table.columns());
        let suits = |(shares, column): (&Vec<f64>, &Column)| match column.is_unordered() {
            true => {
                shares.len() == column.score_count() + 1
                    && shares.iter().all(|&share| share >= 0.0)
                    && shares.iter().filter(|&&share| share > 0.0).count() >= 2
                    && shares.iter().sum::<f64>() < 1.0 + 1e-9
            }
            false => shares.is_empty(),
        };
        let problem = "must give each unordered column shares that add up to at most 1, with two or \
                       more above 0, and no other column any";
        let count = table.unordered().next().map_or(0, |_| columns.len());
        (all.len() == count && all.iter().zip(columns).all(suits))
            .then_some(&all[..])
            .ok_or_else(|| Error::argument("reference_shares", problem))
    }

    /// Refuses the options that unordered columns rule out, and takes the shares of their levels.
    pub(super) fn resolve_unordered(&mut self, table: &Table) -> Result<()> {
        if table.unordered().next().is_none() {
            self.reference_shares.clear();
            self.rare_levels.clear();
            return Ok(());
        }
        if self.likelihood == Likelihood::Exact {
            return Err(Likelihood::refusal("takes no unordered variables"));
        }
        if !matches!(self.threshold_prior, Prior::PseudoRow { .. }) {
            let problem = "must be a pseudo-row if a variable is unordered, as any other prior would \
                           depend on which of its labels comes first";
            return Err(Error::argument("threshold_prior", problem));
        }
        let of_changes =
            self.moderation.as_ref().map_or(self.tested_slab(), |changes| changes.slab);
        for (argument, slab) in
            [("interaction_prior", self.interaction_prior), ("slab", of_changes)]
        {
            if slab.scale().is_none() {
                let problem = "must be normal or Cauchy if a variable is unordered, as any other \
                               prior would depend on the order of its labels";
                return Err(Error::argument(argument, problem));
            }
        }
        self.refuse_precision_options("unordered variables")?;
        check_size(table, self.strata().count() + self.moderator_columns())?;
        let rare_among = |rows: Vec<usize>| {
            let of_column = |k| table.rare_levels(k, &rows).into_iter().map(move |code| (k, code));
            Vec::from_iter(table.unordered().flat_map(of_column))
        };
        self.rare_levels = self.strata().rows(table.rows())?.into_iter().map(rare_among).collect();
        if self.reference_shares.is_empty() {
            let shares = (0..table.columns().len()).map(|k| self.leaning_shares(table, k));
            self.reference_shares = shares.collect();
        }
        if self.rare_levels.iter().all(Vec::is_empty) {
            self.rare_levels.clear();
        }
        Ok(())
    }

    /// The shares of a `column`'s levels, with zero for those that are rare in every stratum.
    ///
    /// If under two levels are left, the data say nothing of the column's edges. All levels then keep
    /// their shares, so that the sizes of those edges have their prior and are not taken for zero.
    fn leaning_shares(&self, table: &Table, column: usize) -> Vec<f64> {
        let mut shares = table.columns()[column].level_shares(table.weights());
        let is_rare =
            |&code: &usize| self.rare_levels.iter().all(|of| of.contains(&(column, code)));
        let rare = Vec::from_iter((0..shares.len()).filter(is_rare));
        if rare.len() + 2 <= shares.len() {
            rare.into_iter().for_each(|code| shares[code] = 0.0);
        }
        shares
    }

    /// The [`rare_levels`](Self::rare_levels) of one `stratum`.
    pub(crate) fn rare_in(&self, stratum: usize) -> &[(usize, usize)] {
        self.rare_levels.get(stratum).map_or(&[], Vec::as_slice)
    }

    /// Whether the level of a `column` with this `code` is rare in any stratum.
    pub(crate) fn is_rare_level(&self, column: usize, code: usize) -> bool {
        self.rare_levels.iter().any(|levels| levels.contains(&(column, code)))
    }

    /// Takes the [`stratum_scales`](Self::stratum_scales) from the `fitted` table, if there are to be
    /// any. Discrete columns keep the scales of all rows, so that their main effects can be compared.
    pub(crate) fn measure_strata(&mut self, fitted: &Table) -> Result<()> {
        self.stratum_scales.clear();
        if !self.has_unordered() || self.strata().count() == 1 {
            return Ok(());
        }
        let of_all = ReferenceScale::given_or_alone(self.reference_scales.as_deref(), fitted)?;
        for rows in self.strata().split(fitted)? {
            let mut scales = of_all.to_vec();
            for k in rows.continuous() {
                scales[k] = ReferenceScale::alone(&rows.columns()[k], rows.weights())?;
            }
            self.stratum_scales.push(scales);
        }
        Ok(())
    }
}

/// Each weight has so many `copies`: itself, and its contrasts between groups or its changes.
fn check_size(table: &Table, copies: usize) -> Result<()> {
    let (columns, remedy) = (table.columns(), "Merge its rarer labels, or make it a covariate");
    let scores = |k: usize| columns[k].score_count();
    let width = |a: usize, b: usize| table.block_width(a, b) * (copies - 1).max(1);
    if let Some((a, b)) = pairs(columns.len()).find(|&(a, b)| width(a, b) > MOST_IN_BLOCK) {
        let (a, b) = if scores(a) < scores(b) { (b, a) } else { (a, b) };
        let (count, other) = (width(a, b), &columns[b].name);
        return Err(columns[a].error(format!(
            "would need {count} weights for its edge with {other:?}, and the limit is {MOST_IN_BLOCK}. {remedy}"
        )));
    }
    let predictors = table.terms().len() + (0..columns.len()).map(scores).sum::<usize>();
    table.unordered().try_for_each(|k| match copies * scores(k) * (predictors - scores(k)) {
        ..=MOST_IN_CONDITIONAL => Ok(()),
        count => Err(columns[k].error(format!(
            "would need {count} weights for all its edges, and the limit is {MOST_IN_CONDITIONAL}. {remedy}"
        ))),
    })
}
