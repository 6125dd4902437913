//! A fit that one system stored opens on another, and goes on there.
//!
//! Give each system in turn the same folder in `BGMS_EXCHANGE`. It leaves its fits there, and checks
//! all that it finds. Without the variable, a system checks only its own.

use std::env::consts::{ARCH, OS};
use std::error::Error;
use std::fs;
use std::path::PathBuf;

use bgms::random::{normal, stream};
use bgms::storage::{from_bytes, to_bytes};
use bgms::temporal::{Occasions, TemporalPlan};
use bgms::{
    AnyPlan, Bgm, Column, Comparison, Covariate, Design, Fit, Likelihood, Moderator, Progress,
    SamplerSettings, Table,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const ROWS: usize = 120;

/// The mean of every weight, and its log Bayes factor, now and after three more draws. Systems round
/// differently, but those are too few draws for that to part the chains.
fn results<P: AnyPlan>(fit: &Fit<P>) -> Outcome<Vec<f64>> {
    let mut numbers = Vec::new();
    for fit in [fit, &fit.extended(3, &Progress::default())?] {
        for edge in fit.networks().flat_map(|network| network.edges()) {
            numbers.push(edge.weight.mean);
            numbers.extend(edge.inclusion.map(|evidence| evidence.log_bf));
        }
    }
    Ok(numbers)
}

fn exchange<P: AnyPlan + Serialize + DeserializeOwned>(kind: &str, fit: Fit<P>) -> Outcome {
    let (system, shared) = (format!("{OS}-{ARCH}"), std::env::var_os("BGMS_EXCHANGE"));
    let mut stored = vec![(system.clone(), to_bytes(&(results(&fit)?, fit))?)];
    if let Some(shared) = shared {
        let folder = PathBuf::from(shared).join("crate").join(kind);
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(system), stored.remove(0).1)?;
        for file in fs::read_dir(folder)? {
            let path = file?.path();
            stored.push((path.display().to_string(), fs::read(path)?));
        }
    }
    for (source, bytes) in stored {
        let (expected, opened): (Vec<f64>, Fit<P>) = from_bytes(&bytes)?;
        let found = results(&opened)?;
        assert!(!found.is_empty() && found.len() == expected.len(), "{source}");
        for (here, there) in found.into_iter().zip(expected) {
            let is_close = here == there || (here - there).abs() < 1e-6 * (1.0 + there.abs());
            assert!(is_close, "{source}: {here} here, but {there} there");
        }
        println!("checked {source}");
    }
    Ok(())
}

/// Three related columns, whose types are the letters: ordinal, unordered or continuous.
fn table(types: &str) -> Outcome<Table> {
    let mut rng = stream(1, 0);
    let shared = Vec::from_iter((0..ROWS).map(|_| normal(&mut rng)));
    let column = |(name, kind)| {
        let values = Vec::from_iter(shared.iter().map(|z| z + normal(&mut rng)));
        let codes = Vec::from_iter(values.iter().map(|x| x.round().clamp(-1.0, 1.0)));
        match kind {
            'o' => Column::ordinal(name, &codes),
            'u' => Column::unordered(name, &codes),
            _ => Column::continuous(name, values),
        }
    };
    Ok(Table::new(["a", "b", "c"].into_iter().zip(types.chars()).map(column).collect())?)
}

fn sampler() -> SamplerSettings {
    SamplerSettings { iter: 30, chains: 2, seed: 1, ..Default::default() }
}

#[test]
fn networks_of_one_occasion() -> Outcome {
    let bgm = |types| table(types).map(|table| Bgm::new(table).sampler(sampler()));
    for (kind, types) in
        [("ordinal", "ooo"), ("gaussian", "ccc"), ("mixed", "occ"), ("unordered", "uoc")]
    {
        exchange(kind, bgm(types)?.fit()?)?;
    }
    exchange("exact", bgm("ooo")?.likelihood(Likelihood::Exact).fit()?)?;
    let groups = Comparison::of(["x", "y"].repeat(ROWS / 2));
    exchange("comparison", bgm("ooc")?.compare(groups).fit()?)?;

    let age = Covariate::linear("age", (0..ROWS).map(|row| (row % 41) as f64).collect());
    let aged = table("ooc")?.with_design(Design { covariates: vec![age], ..Default::default() })?;
    let moderated = Bgm::new(aged).sampler(sampler()).moderators([Moderator::of("age")]);
    exchange("moderated", moderated.fit()?)
}

#[test]
fn networks_over_time() -> Outcome {
    let (person, step) = (0..ROWS).map(|row| (row / 12, row as i64 % 12)).unzip();
    let (occasions, progress) = (Occasions { person, day: None, step }, &Progress::default());
    let settings = Default::default();
    let plan = TemporalPlan::new(table("ccc")?, occasions, settings, &sampler(), &[], progress)?;
    exchange("temporal", plan.fit(progress)?)
}
