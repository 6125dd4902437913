//! A fit in two parts, as a file holds it.
//!
//! The *record* is the table, the settings and the draws, which need no Rust type and are the
//! caller's to store. The *checkpoint* is all else that lets the chains go on. It carries a
//! version, and a change to any type in it needs a new one, with a reader for the old in
//! [`stored`](super::stored).

use ndarray::ArrayView2;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::joint::AtMeans;
use super::plan::Inputs;
use super::preparation::Preparation;
use super::stored::format_2;
use super::{AnyPlan, Fit, Inference, Plan};
use crate::data::Table;
use crate::error::{Error, Result};
use crate::mcmc::Chain;
use crate::pool::enter;
use crate::progress::Progress;
use crate::settings::{ModelSettings, SamplerSettings};

const VERSION: u32 = 4;

#[derive(Serialize, Deserialize)]
struct Checkpoint<T> {
    /// It comes first, so that it can be read without the rest.
    version: u32,
    /// What the plan worked out from its inputs.
    preparation: T,
    /// Without the values of their draws.
    chains: Vec<Chain>,
}

/// The version of a checkpoint, which is a CBOR map with "version" as its first key.
fn version_of(checkpoint: &[u8]) -> Result<u32> {
    let value = checkpoint.get(1..).and_then(|entries| entries.strip_prefix(b"\x67version"));
    from_bytes(value.ok_or_else(|| Error::Damaged("its checkpoint has no version".into()))?)
}

/// A value as CBOR, which names its fields and, unlike JSON, holds every float.
pub fn to_bytes(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).map_err(|error| Error::System(error.to_string()))?;
    Ok(bytes)
}

/// The value that [`to_bytes`] wrote.
pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    ciborium::from_reader(bytes).map_err(|error| Error::Damaged(error.to_string()))
}

/// The preparation and the chains in a checkpoint of today's version.
pub(crate) fn read_checkpoint<T: DeserializeOwned>(checkpoint: &[u8]) -> Result<(T, Vec<Chain>)> {
    match version_of(checkpoint)? {
        VERSION => {
            from_bytes(checkpoint).map(|read: Checkpoint<T>| (read.preparation, read.chains))
        }
        other => Err(Error::Damaged(format!("its checkpoint has the unknown version {other}"))),
    }
}

impl<P: AnyPlan> Fit<P> {
    /// The checkpoint of these chains, whose plan has this `preparation`.
    pub(crate) fn checkpoint_with(&self, preparation: &impl Serialize) -> Result<Vec<u8>> {
        let chains =
            self.chains.iter().map(|chain| chain.with_draws(chain.draws().without_values()));
        to_bytes(&Checkpoint { version: VERSION, preparation, chains: chains.collect() })
    }

    /// These results under a `plan` without rows. The chains lose all that they hold of the rows.
    pub(crate) fn under_plan_without_rows(&self, plan: P) -> Result<Self> {
        let chain =
            |chain: &Chain| Ok(chain.with_draws(chain.draws().try_clone()?).without_latent());
        let inference = Inference {
            plan,
            chains: self.chains.iter().map(chain).collect::<Result<_>>()?,
            inflation: self.inflation.clone(),
            summary: self.summary.clone(),
            has_drawn_sds: self.has_drawn_sds,
            pool: self.pool.clone(),
            at_means: self.at_means.clone(),
        };
        Ok(Self { inference })
    }
}

impl Fit {
    /// All of this fit but its table, its settings and its draws. See [`Restoration`].
    pub fn checkpoint(&self) -> Result<Vec<u8>> {
        self.checkpoint_with(&self.plan.preparation)
    }

    /// This fit without the rows of its table or their imputed cells, so that it can be shared. It
    /// keeps their category shares and covariances.
    /// Its results stay as they are, and whatever needs the rows fails with [`Error::NoRows`].
    ///
    /// It is refused if the effects of the covariates would
    /// [give a row away](crate::Design::exposed_rows).
    pub fn without_rows(&self, progress: &Progress) -> Result<Self> {
        enter!(self.pool, self.without_rows(progress));
        self.plan.table().require_unexposed(&self.plan.model_settings().strata())?;
        let at_means = AtMeans { moments: self.moments(progress)?, ..self.at_means.clone() };
        let mut fit = self.under_plan_without_rows(self.plan.without_rows(at_means.clone())?)?;
        fit.inference.at_means = at_means;
        Ok(fit)
    }
}

impl Inference {
    /// Fails if the fit is [without its rows](Fit::without_rows), which `what` needs.
    pub fn require_rows(&self, what: &'static str) -> Result<()> {
        self.plan.preparation.in_place_of_rows.as_ref().map_or(Ok(()), |_| Err(Error::NoRows(what)))
    }
}

/// A fit that is being put together from its record and its [checkpoint](Fit::checkpoint).
#[derive(Debug)]
pub struct Restoration<P = Plan> {
    pub(crate) plan: P,
    pub(crate) chains: Vec<Chain>,
}

impl Restoration {
    /// Starts from all but the draws.
    pub fn new(
        table: Table,
        model: ModelSettings,
        sampler: SamplerSettings,
        checkpoint: &[u8],
    ) -> Result<Self> {
        let (preparation, chains) = match version_of(checkpoint)? {
            2 | 3 => format_2::read_checkpoint(checkpoint)?,
            _ => read_checkpoint::<Preparation>(checkpoint)?,
        };
        let plan = Plan::try_from((Inputs { table: table.into(), model, sampler }, preparation))?;
        Ok(Self { plan, chains })
    }
}

impl<P: AnyPlan> Restoration<P> {
    /// The plan, whose schema says where each part of the record belongs.
    pub fn plan(&self) -> &P {
        &self.plan
    }

    /// Gives a chain its next draws: a row for each, of every slot and of every indicator.
    pub fn append(
        &mut self,
        chain: usize,
        values: ArrayView2<'_, f64>,
        graphs: ArrayView2<'_, bool>,
    ) -> Result<()> {
        let layout = self.plan.model().layout();
        let shapes = (values.ncols(), graphs.dim());
        match self.chains.get_mut(chain) {
            Some(chain) if shapes == (layout.recorded(), (values.nrows(), layout.indicators())) => {
                chain.draws.refill(layout, values, graphs)
            }
            _ => Err(Error::Damaged("its draws do not match its model".into())),
        }
    }

    /// Checks that every draw has come, and summarises them on the current rayon pool.
    pub fn finish(self, progress: &Progress) -> Result<Fit<P>> {
        Fit::from_chains(self.plan, self.chains, progress)
    }
}
