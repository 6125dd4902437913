//! Ordinal, Blume-Capel and mixed models under the exact likelihood.

use std::sync::Arc;

use super::{Levels, States, Support};
use crate::data::{Column, Table};
use crate::math::log_add_exp;
use crate::model::mixed::Mixed;
use crate::model::omrf::Omrf;
use crate::model::omrf::tests::{scales, table};
use crate::model::{Model, Parameter};
use crate::progress::Progress;
use crate::settings::ModelSettings;
use crate::testing::*;

fn every_state() -> Option<Arc<Support>> {
    let categories = scales().into_iter().map(|scale| scale.categories);
    let states = States::all(Levels::new(categories, vec![0.7; scales().len()]));
    Some(Arc::new(Support { log_weights: states.by_state(|_| 0.0), states }))
}

#[test]
fn gradients_caches_and_stored_chains_are_right() {
    let (discrete, settings) = (table(&scales(), 60, 0.1), ModelSettings::default());
    let mut columns = discrete.columns().to_vec();
    columns.insert(1, Column::continuous("y", normals(1, 60)));
    columns.push(Column::continuous("z", normals(2, 60)));
    assert_sound(Omrf::new(discrete, &settings).unwrap().with_support(every_state()), 0.1);
    let mixed = Mixed::new(Table::new(columns).unwrap().into(), &settings, &Progress::default());
    assert_sound(mixed.unwrap().with_support(every_state()), 0.1);
}

#[test]
fn the_likelihood_equals_a_plain_sum_over_all_states() {
    let (rows, scales) = (table(&scales(), 60, 0.0), scales());
    let none = rows.select(|_| false).unwrap();
    let mut prior = Omrf::new(none.into(), &plain()).unwrap();
    let mut model = Omrf::new(rows.clone(), &plain()).unwrap().with_support(every_state());
    let point = scatter(&mut model, &[true; 10], 0.1);
    scatter(&mut prior, &[true; 10], 0.0);
    prior.move_to(&point);

    let energy = |codes: &dyn Fn(usize) -> f64| -> f64 {
        let score = |i: usize| scales[i].score(codes(i));
        let statistic = |parameter| match parameter {
            Parameter::Threshold { variable, category } => {
                f64::from(codes(variable) == category as f64)
            }
            Parameter::Linear { variable } => score(variable),
            Parameter::Quadratic { variable } => score(variable).powi(2),
            Parameter::Weight { a, b } => 2.0 * score(a) * score(b),
            _ => unreachable!(),
        };
        let terms = Parameter::all(&rows).into_iter().zip(&point);
        terms.map(|(parameter, value)| statistic(parameter) * value).sum()
    };
    let below = |i: usize| scales[..i].iter().map(|scale| scale.categories).product::<usize>();
    let of_state = |state: usize| energy(&|i| (state / below(i) % scales[i].categories) as f64);
    let log_normaliser =
        (0..below(scales.len())).map(of_state).fold(f64::NEG_INFINITY, log_add_exp);
    let observed: f64 = (0..60).map(|row| energy(&|i| rows.columns()[i].values[row])).sum();
    let found = density(&mut model).0 - density(&mut prior).0;
    assert_close(found, observed - 60.0 * log_normaliser, 1e-11);
}
