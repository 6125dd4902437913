//! Iterations of a comparison of two groups, beside those of a single network of all their rows.
//!
//! The data are simulated, unless `BGMS_BENCH_CSV` names a file of numbers with a header row and
//! the groups in its first column.

#![allow(missing_docs, reason = "criterion's macros write undocumented items")]

mod items;

use std::sync::Arc;

use bgms::Comparison;
use bgms::mcmc::Run;
use bgms::model::Model;
use bgms::prior::GraphPrior;
use bgms::unstable::{Omrf, comparison_model};
use bgms::{Column, ModelSettings, Progress, SamplerSettings, Table, UpdateMethod};
use criterion::{Criterion, criterion_group, criterion_main};

fn data() -> (Table, Comparison) {
    let Some(path) = std::env::var_os("BGMS_BENCH_CSV") else {
        let labels = (0..350).map(|row| if row < 200 { "first" } else { "second" });
        return (items::items(350, 18, 2), Comparison::of(labels));
    };
    let mut reader = csv::Reader::from_path(path).unwrap();
    let names = reader.headers().unwrap().clone();
    let rows: Vec<csv::StringRecord> = reader.records().map(Result::unwrap).collect();
    let column = |j: usize| {
        let values: Vec<f64> = rows.iter().map(|row| row[j].parse().unwrap()).collect();
        Column::ordinal(&names[j], &values)
    };
    let table = Table::new((1..names.len()).map(column).collect()).unwrap();
    (table, Comparison::of(rows.iter().map(|row| &row[0])))
}

fn compare(criterion: &mut Criterion) {
    /// Continuing a chain rebuilds its Hessian, so each measurement spans many iterations.
    const ITERATIONS: usize = 500;
    let (table, comparison) = data();
    let mut settings = ModelSettings::comparing(comparison.clone());
    let progress = Progress::default();
    let mut models: [(&str, Box<dyn Model>); 2] = [
        (
            "two groups",
            Box::new(comparison_model(&table, &settings, &comparison, &progress).unwrap()),
        ),
        ("pooled", Box::new(Omrf::new(Arc::new(table.clone()), &settings).unwrap())),
    ];
    for update_method in [UpdateMethod::Nuts, UpdateMethod::AdaptiveMetropolis] {
        let mut group =
            criterion.benchmark_group(format!("{ITERATIONS} iterations of {update_method:?}"));
        group.sample_size(10).sampling_mode(criterion::SamplingMode::Flat);
        for (name, model) in &mut models {
            let mut sampler =
                SamplerSettings { update_method, iter: 1, seed: 1, ..Default::default() };
            if *name == "two groups" {
                settings.resolve_defaults(&table, &mut sampler).unwrap();
            }
            let prior = GraphPrior::Sampled(settings.edge_prior.clone());
            let run = Run::new(&mut **model, prior, &sampler).unwrap();
            let warm = run.sample_chain(&mut **model, 0, &progress).unwrap();
            group.bench_function(*name, |bencher| {
                bencher.iter(|| {
                    warm.clone().extend(&mut **model, &run, ITERATIONS, &progress).unwrap()
                });
            });
        }
    }
}

criterion_group!(benches, compare);
criterion_main!(benches);
