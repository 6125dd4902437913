//! The cost of one iteration of the Gaussian model, on simulated graphs of mean degree 3.

use std::sync::Arc;

use bgms::kernel::{Cholesky, Matrix};
use bgms::model::ggm::{Ggm, JointPriorOdds};
use bgms::model::{Conjugate, EdgeMoves, Model};
use bgms::pairs::{pair_count, pairs};
use bgms::random::{normal, stream};
use bgms::{Column, ModelSettings, Progress, Table};
use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use rand::RngExt;

const ROWS: usize = 1000;

/// Normal rows whose precision matrix has random edges and a dominant diagonal.
fn simulate(p: usize) -> Arc<Table> {
    let mut rng = stream(1, 0);
    let mut theta = Matrix::from_fn(p, p, |i, j| if i == j { 0.3 } else { 0.0 });
    for (i, j) in pairs(p) {
        if rng.random_bool(3.0 / (p - 1) as f64) {
            let size = rng.random_range(0.1..0.4);
            theta[(i, j)] = if rng.random() { size } else { -size };
            theta[(i, i)] += size;
            theta[(j, j)] += size;
        }
    }
    let factor = Cholesky::of(&theta, p).expect("a dominant diagonal is positive definite");
    let mut rows = Matrix::from_fn(ROWS, p, |_, _| normal(&mut rng));
    (0..ROWS).for_each(|row| factor.solve_upper_in_place(rows.row_mut(row)));
    let column = |j| Column::continuous(format!("x{j}"), (0..ROWS).map(|v| rows[(v, j)]).collect());
    Arc::new(Table::new((0..p).map(column).collect()).expect("the columns are valid"))
}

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
