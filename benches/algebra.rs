//! Times the crate's dense algebra and plain calls of faer in turns, on one core, and checks that
//! they agree. Where the crate itself calls faer, a ratio shows what it adds to that call.

use std::hint::black_box;
use std::time::Instant;

use bgms::unstable::{Cholesky, Deferred, Matrix, Padded};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::{factor, inverse, solve};
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};

const ORDERS: [usize; 9] = [8, 16, 32, 64, 96, 128, 256, 500, 1000];
const NAMES: [&str; 6] =
    ["Cholesky", "Solve", "Inverse", "Matrix × vector", "Rank-2 update", "Rank-32 update"];

/// faer's time divided by ours. Each is the least of nine rounds, in which the two alternate.
fn ratio(mut ours: impl FnMut(), mut theirs: impl FnMut()) -> f64 {
    let seconds = |job: &mut dyn FnMut(), repeats: usize| {
        let start = Instant::now();
        (0..repeats).for_each(|_| job());
        start.elapsed().as_secs_f64()
    };
    let repeats = (0.002 / seconds(&mut ours, 1)).ceil() as usize;
    let rounds = (0..9).map(|_| [seconds(&mut ours, repeats), seconds(&mut theirs, repeats)]);
    let least = rounds.fold([f64::INFINITY; 2], |a, b| [a[0].min(b[0]), a[1].min(b[1])]);
    least[1] / least[0]
}

fn ratios(order: usize) -> [f64; 6] {
    let entry = |i: usize, j: usize| f64::from(i == j) + 1.0 / (1.0 + i.abs_diff(j) as f64);
    let (matrix, peer) = (Matrix::from_fn(order, order, entry), Mat::from_fn(order, order, entry));
    let mut memory = MemBuffer::new(inverse::inverse_scratch::<f64>(order, Par::Seq));
    let stack = MemStack::new(&mut memory);
    let agree = |ours: f64, theirs: f64| assert!((ours - theirs).abs() < 1e-9, "{ours} ≠ {theirs}");

    let (mut upper, mut lower) = (Cholesky::default(), peer.clone());
    let factoring = ratio(
        || upper.refactor_from(&matrix, order).unwrap(),
        || {
            lower.copy_from(&peer);
            factor::cholesky_in_place(
                lower.as_mut(),
                Default::default(),
                Par::Seq,
                stack,
                Default::default(),
            )
            .unwrap();
        },
    );

    let (mut x, mut y) = (Padded::zeros(order), Mat::zeros(order, 1));
    let solving = ratio(
        || {
            x[..order].fill(1.0);
            upper.solve_in_place(black_box(&mut x));
        },
        || {
            y.fill(1.0);
            solve::solve_in_place(lower.as_ref(), black_box(y.as_mut()), Par::Seq, stack);
        },
    );
    agree(x[1], y[(1, 0)]);

    let (mut ours, mut theirs) = (Matrix::default(), peer.clone());
    let inverting = ratio(
        || upper.invert_into(&mut ours),
        || {
            inverse::inverse(theirs.as_mut(), lower.as_ref(), Par::Seq, stack);
            for (i, j) in (0..order).flat_map(|j| (0..j).map(move |i| (i, j))) {
                theirs[(i, j)] = theirs[(j, i)];
            }
        },
    );
    agree(ours[(1, 2)], theirs[(1, 2)]);

    let (mut product, mut column) = (Padded::zeros(order), y.clone());
    let multiplying = ratio(
        || matrix.combine_rows(x[..order].iter().copied().enumerate(), black_box(&mut product)),
        || matmul(black_box(&mut column), Accum::Replace, &peer, &y, 1.0, Par::Seq),
    );
    agree(product[1], column[(1, 0)]);

    let vectors = |rank| Mat::from_fn(order, rank, |i, _| x[i]);
    let signed = |rank| Mat::from_fn(order, rank, |i, k| [-x[i], x[i]][k % 2]);
    let (left, right) = (vectors(2), signed(2));
    let updating = ratio(
        || ours.exchange_outer_products(&x, &x),
        || matmul(&mut theirs, Accum::Add, &left, right.transpose(), 1.0, Par::Seq),
    );
    let (left, right, mut deferred) = (vectors(32), signed(32), Deferred::default());
    let deferring = ratio(
        || {
            (0..16).for_each(|_| deferred.exchange(&mut ours, &x, &x));
            deferred.flush(&mut ours);
        },
        || matmul(&mut theirs, Accum::Add, &left, right.transpose(), 1.0, Par::Seq),
    );
    agree(ours[(1, 2)], theirs[(1, 2)]);
    [factoring, solving, inverting, multiplying, updating, deferring]
}

fn main() {
    let table = ORDERS.map(ratios);
    println!(
        "| faer's time over ours, at order | {} |",
        ORDERS.map(|order| order.to_string()).join(" | ")
    );
    for (k, name) in NAMES.iter().enumerate() {
        println!("| {name} | {} |", table.map(|column| format!("{:.2}", column[k])).join(" | "));
    }
}
