//! A temporal fit as a record and a checkpoint, and without its rows.

use super::plan::{TemporalConstants, TemporalInputs};
use super::{Occasions, TemporalPlan, TemporalSettings};
use crate::data::Table;
use crate::error::{Error, Result};
use crate::fit::{Fit, Restoration, read_checkpoint};
use crate::settings::SamplerSettings;

impl Fit<TemporalPlan> {
    /// All of this fit but its table, its occasions, its settings and its draws. See [`Restoration`].
    pub fn checkpoint(&self) -> Result<Vec<u8>> {
        self.checkpoint_with(&self.plan().constants)
    }

    /// This fit without its rows, their occasions and all that it estimated of single people, so that
    /// it can be shared. Its other results stay as they are.
    pub fn without_rows(&self) -> Result<Self> {
        let TemporalPlan { inputs, constants, .. } = self.plan();
        if self.plan().exposes_someone() {
            let problem = "single out fewer than 5 people, whose means their effects would give \
                           away; merge or leave out the rare values to share the fit without its rows";
            return Err(Error::argument("covariates", problem));
        }
        let day = inputs.occasions.day.as_ref().map(|_| Vec::new());
        let inputs = TemporalInputs {
            table: inputs.table.select(|_| false)?.into(),
            occasions: Occasions { person: Vec::new(), day, step: Vec::new() }.into(),
            ..inputs.clone()
        };
        let mut constants = TemporalConstants::clone(constants);
        (constants.terms.of_prompt.values, constants.terms.of_person.values) = Default::default();
        constants.terms.moderators.clear();
        self.under_plan_without_rows((inputs, constants).try_into()?)
    }
}

impl Restoration<TemporalPlan> {
    /// Starts to put a temporal fit together, from all but its draws.
    pub fn temporal(
        table: Table,
        occasions: Occasions,
        settings: TemporalSettings,
        sampler: SamplerSettings,
        checkpoint: &[u8],
    ) -> Result<Self> {
        let (constants, chains) = read_checkpoint::<TemporalConstants>(checkpoint)?;
        let inputs =
            TemporalInputs { table: table.into(), occasions: occasions.into(), settings, sampler };
        Ok(Self { plan: (inputs, constants).try_into()?, chains })
    }
}
