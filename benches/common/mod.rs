//! Data for the benchmarks of continuous variables.

use std::sync::Arc;

use bgms::random::{normal, stream};
use bgms::unstable::pairs;
use bgms::unstable::{Cholesky, Matrix};
use bgms::{Column, Table};
use rand::RngExt;

const ROWS: usize = 1000;

/// Normal rows whose precision matrix has random edges and a dominant diagonal.
pub fn simulate(p: usize) -> Arc<Table> {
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
