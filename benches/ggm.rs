//! The cost of one iteration of the Gaussian model, on simulated graphs of mean degree 3.

mod common;

use bgms::model::{Conjugate, EdgeMoves, Model};
use bgms::random::stream;
use bgms::unstable::pair_count;
use bgms::unstable::{Ggm, JointPriorOdds, measure_edge_shift};
use bgms::{ModelSettings, Progress};
use common::simulate;
use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};

fn iterations(criterion: &mut Criterion) {
    let (mut group, progress) = (criterion.benchmark_group("ggm"), Progress::default());
    group.sample_size(10);
    for p in [18, 50, 100, 200, 500] {
        let mut model = Ggm::new(simulate(p), &ModelSettings::default(), &progress).unwrap();
        let mut moves = EdgeMoves::new(vec![0.0; pair_count(p)], &progress);
        let mut rng = stream(2, 0);
        let mut sweep =
            |model: &mut Ggm| model.gibbs_sweep(Some(&mut moves), &mut rng, &progress).unwrap();
        model.start(&vec![false; pair_count(p)], &mut stream(3, 0)).unwrap();
        (0..10).for_each(|_| sweep(&mut model));

        group.bench_function(BenchmarkId::new("gibbs sweep", p), |b| b.iter(|| sweep(&mut model)));
        group.bench_function(BenchmarkId::new("correction table", p), |b| {
            b.iter(|| measure_edge_shift(*model.prior(), p, &progress))
        });
        if p <= 200 {
            let [mut point, mut gradient] = [(); 2].map(|()| vec![0.0; model.layout().slots()]);
            model.coordinates(&mut point);
            group.bench_function(BenchmarkId::new("gradient", p), |b| {
                b.iter(|| {
                    model.move_to(&point);
                    model.log_density(&mut gradient)
                })
            });
            group.bench_function(BenchmarkId::new("prior odds", p), |b| {
                b.iter(|| JointPriorOdds::new(*model.prior(), p)?.common(0.0, 0.01, &progress))
            });
        }
    }
}

criterion_group!(benches, iterations);
criterion_main!(benches);
