//! The main kernels beside this core's peak rate. An "element" is one multiply or multiply-add.

#![allow(missing_docs, reason = "criterion's macros write undocumented items")]

use std::hint::black_box;

use bgms::random::{normal, stream};
use bgms::unstable::{Cholesky, Matrix, Padded, PowerSeries, RowWeights, exp_in_place};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use fearless_simd::{Level, dispatch, f64x8, prelude::*};

const ROWS: usize = 344;
const NEIGHBOURS: usize = 8;
const CATEGORIES: usize = 5;

/// Independent chains of multiply-adds. AVX2 has registers for 6, and AVX-512 needs more than 8
/// to fill its pipes.
fn peak<const CHAINS: usize>(steps: usize) -> f64 {
    dispatch!(Level::new(), simd => {
        let mut sums = [f64x8::splat(simd, 0.0); CHAINS];
        for (k, sum) in sums.iter_mut().enumerate() {
            *sum += k as f64;
        }
        for _ in 0..steps {
            for sum in &mut sums {
                *sum = sum.mul_add(0.999, 0.001);
            }
        }
        let mut total = 0.0;
        for sum in sums {
            total += sum.reduce_sum();
        }
        total
    })
}

fn kernels(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group(bgms::unstable::instruction_set());
    let mut time = |name: &str, multiplies: usize, kernel: &mut dyn FnMut() -> f64| {
        group.throughput(Throughput::Elements(multiplies as u64));
        group.bench_function(name, |bencher| bencher.iter(&mut *kernel));
    };
    time("peak, 6 chains", 8 * 6 * 1000, &mut || peak::<6>(black_box(1000)));
    time("peak, 12 chains", 8 * 12 * 1000, &mut || peak::<12>(black_box(1000)));

    let mut rng = stream(1, 0);
    let data = Matrix::from_fn(NEIGHBOURS, ROWS, |_, _| normal(&mut rng));
    let [mut rest, mut odds, mut means] = [(); 3].map(|()| Padded::zeros(ROWS));
    time("rest scores", NEIGHBOURS * ROWS, &mut || {
        data.combine_rows((0..NEIGHBOURS).map(|j| (j, 0.1)), &mut rest);
        rest[0]
    });
    time("weight gradients", NEIGHBOURS * ROWS, &mut || {
        let mut total = 0.0;
        data.dot_rows(0..NEIGHBOURS, &rest, |_, product| total += product);
        total
    });
    time("exp", 16 * ROWS, &mut || {
        odds.copy_from_slice(&rest);
        exp_in_place(&mut odds);
        odds[0]
    });
    let (weights, mut counts) = (RowWeights::new(&[1.0; ROWS]), [0.0; CATEGORIES]);
    let series = PowerSeries {
        log_coefficients: &[0.1; CATEGORIES],
        reach: 8.0,
        weights: &weights,
        weight_at_one: 0.0,
    };
    time("normalisers", CATEGORIES * ROWS, &mut || series.log_sum(None, &mut odds));
    time("normalisers and moments", (3 * CATEGORIES - 2) * ROWS, &mut || {
        series.log_sum_and_moments(None, &mut odds, &mut means, &mut counts)
    });

    let definite =
        |order| Matrix::from_fn(order, order, |i, j| 0.5f64.powi(i.abs_diff(j).min(20) as i32));
    let (small, mut factor) = (definite(64), Cholesky::default());
    time("Cholesky, order 64", 64usize.pow(3) / 6, &mut || {
        f64::from(factor.refactor_from(&small, 64).is_ok())
    });
    let mut large = definite(200);
    time("rank-2 update, order 200", 2 * 200 * 200, &mut || {
        large.exchange_outer_products(&rest[..200], &rest[..200]);
        large[(0, 0)]
    });
}

criterion_group!(benches, kernels);
criterion_main!(benches);
