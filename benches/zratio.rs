//! The cost of the hierarchical graph prior: its constants, and log J inside a sweep.
//!
//! Everything runs on one thread.

mod common;

use std::hint::black_box;

use bgms::model::{Conjugate, EdgeMoves, Model};
use bgms::prior::ZRatioMethod;
use bgms::random::stream;
use bgms::unstable::Adjacency;
use bgms::unstable::Ggm;
use bgms::unstable::{pair_count, pairs};
use bgms::zratio::Engine;
use bgms::zratio::{Cell, Constants, Recipe};
use bgms::{ModelSettings, Progress};
use criterion::{Criterion, criterion_group, criterion_main};
use rand::RngExt;

const METHODS: [ZRatioMethod; 3] =
    [ZRatioMethod::Calibrated, ZRatioMethod::Surface, ZRatioMethod::Additive];

fn build(nodes: usize, method: ZRatioMethod) -> Constants {
    let recipe = Recipe { cell: Cell::default_for(nodes), nodes, method };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| Constants::build(recipe, &Progress::default())).unwrap()
}

fn constants(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("zratio constants");
    group.sample_size(10);
    for (nodes, method) in [10, 50, 200].into_iter().flat_map(|p| METHODS.map(|m| (p, m))) {
        group.bench_function(format!("{method:?} p={nodes}"), |b| b.iter(|| build(nodes, method)));
    }
}

/// Every pair of a random graph, with a warm cache.
fn all_pairs(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("zratio all pairs");
    for (nodes, density) in [(50, 0.5), (200, 0.05)] {
        let mut rng = stream(1, 0);
        let graph = Adjacency::from_edges(nodes, pairs(nodes).filter(|_| rng.random_bool(density)));
        for method in METHODS {
            let mut engine = None;
            group.bench_function(format!("{method:?} p={nodes} density={density}"), |b| {
                let engine =
                    engine.get_or_insert_with(|| Engine::new(build(nodes, method)).unwrap());
                b.iter(|| {
                    pairs(nodes)
                        .map(|(i, j)| engine.log_ratio(black_box(&graph), i, j))
                        .sum::<f64>()
                });
            });
        }
    }
}

/// A Gibbs sweep with edge moves, at the posterior of each prior.
fn sweeps(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("zratio sweep");
    let (progress, mut rng) = (Progress::default(), stream(3, 0));
    for (nodes, prior) in [50, 200].into_iter().flat_map(|p| [(p, "joint"), (p, "hierarchical")]) {
        let mut chain = None;
        group.bench_function(format!("{prior} p={nodes}"), |b| {
            let (model, engine) = chain.get_or_insert_with(|| {
                let mut model =
                    Ggm::new(common::simulate(nodes), &ModelSettings::default(), &progress)
                        .unwrap();
                model.start(&vec![false; pair_count(nodes)], &mut rng).unwrap();
                let engine = (prior == "hierarchical")
                    .then(|| Engine::new(build(nodes, ZRatioMethod::Calibrated)).unwrap());
                (model, engine)
            });
            let mut moves = EdgeMoves::new(vec![0.0; pair_count(nodes)], &progress)
                .normalised_by(engine.as_mut());
            b.iter(|| model.gibbs_sweep(Some(&mut moves), &mut rng, &progress).unwrap());
        });
    }
}

criterion_group!(benches, constants, all_pairs, sweeps);
criterion_main!(benches);
