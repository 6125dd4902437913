//! Data for the benchmarks of discrete variables.

use bgms::data::Scale;
use bgms::random::{normal, stream};
use bgms::{Column, Table};

/// Questionnaire items, each related to the two before it.
pub fn items(rows: usize, variables: usize, categories: usize) -> Table {
    let mut rng = stream(1, 0);
    let mut traits = vec![[0.0; 2]; rows];
    let mut column = |index: usize| {
        let codes = traits.iter_mut().map(|previous| {
            let value = 0.45 * previous[0] + 0.3 * previous[1] + 0.75 * normal(&mut rng);
            *previous = [value, previous[0]];
            (categories as f64 / (1.0 + (-1.7 * value).exp())).floor()
        });
        Column::coded(format!("item {index}"), Scale::ordinal(categories), codes.collect())
    };
    Table::new((0..variables).map(&mut column).collect()).unwrap()
}
