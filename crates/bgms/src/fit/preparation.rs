//! What a plan works out from the data before it builds its model.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::DesignEffect;
use super::constants::Precomputed;
use super::joint::AtMeans;
use super::normaliser::Summation;
use crate::data::{Curves, LevelShares, RankedColumns, Table};
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::settings::ModelSettings;

/// What was worked out from the inputs and is stored, since another version might differ in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Preparation {
    pub ranking: RankedColumns,
    /// The numeric covariates that have no curve here are lines.
    pub curves: Curves,
    pub level_shares: Vec<LevelShares>,
    /// The graph without selection, if it is not the complete one.
    pub graph: Option<Vec<bool>>,
    pub design_effect: Option<DesignEffect>,
    pub normaliser: Option<Summation>,
    pub constants: Precomputed,
    /// What a fit keeps when its rows are left out.
    pub in_place_of_rows: Option<AtMeans>,
    /// Whether weights are per conditional sd of their continuous ends, as in the plan of one stratum.
    #[serde(skip)]
    pub is_per_sd: bool,
}

impl Preparation {
    /// Everything but the normaliser and the constants, which need the fitted table.
    pub fn new(table: &Arc<Table>, model: &ModelSettings, progress: &Progress) -> Result<Self> {
        // The table of an earlier plan comes with its curves.
        let table = &table.with_curves(&Curves::default())?;
        let strata = &model.strata();
        let measure = |rows: &Table| DesignEffect::measure(rows, model, progress);
        // The test of normality needs the effective number of rows, and ranking then changes that.
        let mut found = Self { design_effect: measure(table)?, ..Self::default() };
        found.level_shares = LevelShares::of_incomplete_strata(table, strata)?;
        let curves = |rows: &Table| {
            model
                .covariate_shape
                .curves(&rows.dummy_coded()?.table, strata, progress)?
                .with_products(rows, &model.products())
        };
        // A column that only a curve keeps from being normal needs no ranks. Ranking bends the
        // effects on a column, so the curves are then found anew.
        found.curves = curves(&*found.fitted(table, model)?)?;
        let unranked = found.fitted(table, model)?;
        let unranked = unranked.dummy_coded()?.table;
        found.ranking = RankedColumns::choose(&unranked, &model.margins, strata, progress)?;
        if !found.ranking.ranked.is_empty() {
            found.curves = Curves::default();
            found.curves = curves(&*found.fitted(table, model)?)?;
        }
        let is_as_given = found.ranking.ranked.is_empty() && found.curves == Curves::default();
        if !is_as_given && found.design_effect.is_some() {
            found.design_effect = measure(&*found.fitted(table, model)?)?;
        }
        Ok(found)
    }

    /// What holds for one stratum alone, as a network without selection.
    pub fn of_stratum(&self, stratum: usize) -> Self {
        let level_shares = self.level_shares.iter().filter(|levels| levels.stratum == stratum);
        Self {
            design_effect: self.design_effect.as_ref().map(|effect| effect.of_stratum(stratum)),
            curves: self.curves.of_stratum(stratum),
            level_shares: level_shares.cloned().collect(),
            constants: Precomputed::default(),
            ..self.clone()
        }
    }

    /// `table` as the model sees it: with its curves, its normal scores and its design effect.
    pub fn fitted(&self, table: &Arc<Table>, model: &ModelSettings) -> Result<Arc<Table>> {
        let table = &table.with_curves(&self.curves)?;
        let is_ranked = self.in_place_of_rows.is_none() && !self.ranking.ranked.is_empty();
        if !is_ranked && self.design_effect.is_none() {
            return Ok(table.clone());
        }
        let mut fitted = match is_ranked {
            true => self.ranking.apply(table, &model.strata())?,
            false => Table::clone(table),
        };
        fitted.design_effect = self.design_effect.as_ref().map_or(1.0, |effect| effect.value);
        let is_sound = fitted.design_effect.is_normal() && fitted.design_effect > 0.0;
        is_sound
            .then(|| fitted.into())
            .ok_or_else(|| Error::Damaged("its design effect is not positive".into()))
    }
}
