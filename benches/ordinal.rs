//! The two costs of an iteration of the ordinal model: a gradient, and a sweep over the edges.

#![allow(missing_docs, reason = "criterion's macros write undocumented items")]

mod items;

use std::sync::Arc;

use bgms::mcmc::Run;
use bgms::model::{EdgeMoves, Model};
use bgms::prior::GraphPrior;
use bgms::random::stream;
use bgms::unstable::Omrf;
use bgms::{EdgePrior, ModelSettings, Progress, SamplerSettings};
use criterion::{Criterion, criterion_group, criterion_main};
use items::items;

fn ordinal(criterion: &mut Criterion) {
    let progress = Progress::default();
    for (rows, variables, categories) in [(350, 18, 2), (350, 17, 5), (5000, 25, 6)] {
        let table = Arc::new(items(rows, variables, categories));
        let mut model = Omrf::new(table, &ModelSettings::default()).unwrap();
        let settings = SamplerSettings { warmup: 100, iter: 1, seed: 1, ..Default::default() };
        let run = Run::new(&mut model, GraphPrior::Sampled(EdgePrior::Bernoulli(0.5)), &settings);
        run.unwrap().sample_chain(&mut model, 0, &progress).unwrap();

        let mut group = criterion
            .benchmark_group(format!("ordinal {rows} × {variables}, {categories} categories"));
        let (point, mut gradient) =
            (model.state().parameters.clone(), vec![0.0; model.layout().slots()]);
        group.bench_function("gradient", |bencher| {
            bencher.iter(|| {
                model.move_to(&point);
                model.log_density(&mut gradient)
            });
        });
        let (start, mut rng) = (model.state().clone(), stream(2, 0));
        let mut moves = EdgeMoves::new(vec![0.0; model.layout().indicators()], &progress);
        group.bench_function("edge sweep", |bencher| {
            model.restore(&start).unwrap();
            bencher.iter(|| model.move_edges(&mut moves, &mut rng).unwrap());
        });
    }
}

criterion_group!(benches, ordinal);
criterion_main!(benches);
