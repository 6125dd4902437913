//! The reader of what version 0.1.0 serialised. It is frozen: it names that version's keys as text,
//! and writes out what it did wherever a key is newer, so that no default of today's can enter.

use ciborium::Value;

use super::checkpoint::from_bytes;
use super::{Fit, Plan};
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::settings::ModelSettings;

const MODEL_KEYS: [&str; 11] = [
    "interaction_prior",
    "threshold_prior",
    "means_prior",
    "precision_scale_prior",
    "delta",
    "edge_selection",
    "edge_prior",
    "precision_graph_prior",
    "zratio_method",
    "standardize",
    "pseudolikelihood_weight",
];
const SAMPLER_KEYS: [&str; 9] = [
    "update_method",
    "target_accept",
    "nuts_max_depth",
    "learn_mass_matrix",
    "iter",
    "warmup",
    "chains",
    "zratio_gauge_sweeps",
    "seed",
];

impl Fit {
    /// Reads a `Plan` and its `Chain`s as version 0.1.0 serialised them to CBOR, and summarises
    /// them on the current rayon pool. Its `Fit` was the pair of a plan and a list of chains.
    pub fn from_format_1(plan: &[u8], chains: &[&[u8]], progress: &Progress) -> Result<Self> {
        let damaged = |error: ciborium::value::Error| Error::Damaged(error.to_string());
        let plan: Plan = migrate_plan(from_bytes(plan)?)?.deserialized().map_err(damaged)?;
        let chain = |bytes: &&[u8]| {
            let mut chain: Value = from_bytes(bytes)?;
            insert(field(&mut chain, "visits")?, "rare", Value::Array(Vec::new()))?;
            progress.check().and_then(|()| chain.deserialized().map_err(damaged))
        };
        Self::from_chains(plan, chains.iter().map(chain).collect::<Result<_>>()?, progress)
    }
}

/// One map held the inputs and what was prepared from them.
fn migrate_plan(mut plan: Value) -> Result<Value> {
    for (part, keys) in [("model", &MODEL_KEYS[..]), ("sampler", &SAMPLER_KEYS)] {
        keys.iter().try_for_each(|key| field(field(&mut plan, part)?, key).map(drop))?;
    }
    let newer =
        Value::serialized(&ModelSettings::unstated()).ok().and_then(|all| all.into_map().ok());
    for (key, value) in newer.unwrap_or_default() {
        insert(field(&mut plan, "model")?, key.as_text().unwrap_or_default(), value)?;
    }
    let table = field(&mut plan, "table")?;
    *table = Value::Array(vec![std::mem::replace(table, Value::Null), Value::Map(Vec::new())]);
    insert(field(&mut plan, "constants")?, "start", Value::Array(Vec::new()))?;
    insert(&mut plan, "ranked", Value::Array(Vec::new()))?;
    insert(&mut plan, "in_place_of_rows", Value::Null)?;
    let mut part = |keys: &[&str]| {
        let entry = |key: &&str| {
            Ok(((*key).into(), std::mem::replace(field(&mut plan, key)?, Value::Null)))
        };
        keys.iter().map(entry).collect::<Result<_>>().map(Value::Map)
    };
    let inputs = part(&["table", "model", "sampler"])?;
    Ok(Value::Array(vec![inputs, part(&["ranked", "graph", "constants", "in_place_of_rows"])?]))
}

fn field<'a>(map: &'a mut Value, key: &str) -> Result<&'a mut Value> {
    let entry = map.as_map_mut().into_iter().flatten().find(|(own, _)| own.as_text() == Some(key));
    entry.map(|(_, value)| value).ok_or_else(|| Error::Damaged(format!("it lacks {key:?}")))
}

fn insert(map: &mut Value, key: &str, value: Value) -> Result<()> {
    let entries =
        map.as_map_mut().ok_or_else(|| Error::Damaged(format!("it has no place for {key:?}")))?;
    entries.push((key.into(), value));
    Ok(())
}
