//! What a plan works out from the data before it builds its model.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::DesignEffect;
use super::constants::Precomputed;
use super::joint::AtMeans;
use super::normaliser::Normaliser;
use crate::data::{Curves, Heap, LevelShares, Ranking, Table};
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::settings::ModelSettings;

/// What was worked out from the inputs and is stored, since another version might differ in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Preparation {
    /// The columns that are fitted as their normal scores.
    pub ranked: Vec<usize>,
    /// Those of them whose heaps are censored.
    pub censored: Vec<usize>,
    /// The numeric covariates that have no curve here are lines.
    pub curves: Curves,
    pub level_shares: Vec<LevelShares>,
    /// The graph without selection, if it is not the complete one.
    pub graph: Option<Vec<bool>>,
    pub design_effect: Option<DesignEffect>,
    pub normaliser: Option<Normaliser>,
    pub constants: Precomputed,
    /// What a fit keeps when its rows are left out.
    pub in_place_of_rows: Option<AtMeans>,
    /// Whether weights are per s of their continuous ends, as in one group of a comparison.
    #[serde(skip)]
    pub is_per_sd: bool,
}

impl Preparation {
    /// All but the normaliser and the constants.
    pub fn new(table: &Arc<Table>, model: &ModelSettings, progress: &Progress) -> Result<Self> {
        // The table of an earlier plan comes with its curves.
        let table = &table.with_curves(&Curves::default())?;
        let strata = &model.strata();
        let measure = |rows: &Table| DesignEffect::measure(rows, model, progress);
        // The test of normality needs the effective number of rows, and ranking then changes that.
        let mut found = Self { design_effect: measure(table)?, ..Self::default() };
        found.level_shares = LevelShares::of_incomplete_strata(table, strata)?;
        let curves = |rows: &Table| model.covariate_shape.curves(rows, strata, progress);
        // A column that only a curve keeps from being normal needs no ranks. Ranking bends the
        // effects on a column, so the curves are then found anew.
        found.curves = curves(&*found.fitted(table, model)?)?;
        found.ranked = model.margins.ranked(&*found.fitted(table, model)?, strata, progress)?;
        if !found.ranked.is_empty() {
            let parts = strata.split(table)?;
            let has_heap =
                |&k: &usize| parts.iter().any(|p| Heap::matters_in(&p.columns()[k], p.weights()));
            found.censored = found.ranked.iter().copied().filter(has_heap).collect();
            found.curves = Curves::default();
            found.curves = curves(&*found.fitted(table, model)?)?;
        }
        let is_as_given = found.ranked.is_empty() && found.curves == Curves::default();
        if !is_as_given && found.design_effect.is_some() {
            found.design_effect = measure(&*found.fitted(table, model)?)?;
        }
        Ok(found)
    }

    pub fn ranking(&self) -> Ranking<'_> {
        Ranking { ranked: &self.ranked, censored: &self.censored }
    }

    pub fn fitted(&self, table: &Arc<Table>, model: &ModelSettings) -> Result<Arc<Table>> {
        let table = &table.with_curves(&self.curves)?;
        let is_ranked = self.in_place_of_rows.is_none() && !self.ranked.is_empty();
        if !is_ranked && self.design_effect.is_none() {
            return Ok(table.clone());
        }
        let mut fitted = match is_ranked {
            true => self.ranking().apply(table, &model.strata())?,
            false => Table::clone(table),
        };
        fitted.design_effect = self.design_effect.as_ref().map_or(1.0, |effect| effect.value);
        let is_sound = fitted.design_effect.is_normal() && fitted.design_effect > 0.0;
        is_sound
            .then(|| fitted.into())
            .ok_or_else(|| Error::Damaged("its design effect is not positive".into()))
    }
}
