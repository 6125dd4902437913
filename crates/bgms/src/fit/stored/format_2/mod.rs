//! Format 2: its settings and its checkpoint. Checkpoint 3 only added fields, so these types read
//! it too.

pub mod chain;
pub mod covariates;
pub mod preparation;
pub mod priors;
pub mod settings;
pub mod zratio;

use serde::Deserialize;

use self::chain::ChainV2;
use self::preparation::PreparationV2;
use super::migrate_all;
use crate::error::Result;
use crate::fit::checkpoint::from_bytes;
use crate::fit::preparation::Preparation;
use crate::mcmc::Chain;

#[derive(Deserialize)]
struct CheckpointV2 {
    preparation: PreparationV2,
    chains: Vec<ChainV2>,
}

/// The parts of a checkpoint of version 2 or 3.
pub(in crate::fit) fn read_checkpoint(bytes: &[u8]) -> Result<(Preparation, Vec<Chain>)> {
    let CheckpointV2 { preparation, chains } = from_bytes(bytes)?;
    Ok((preparation.into(), migrate_all(chains)))
}
