//! What is derived from a fit's edges, against calculations from its raw draws.

use std::f64::consts::TAU;

use ndarray::Axis;

use super::*;
use crate::testing::{assert_close, assert_within, normals};
use crate::{Bgm, Column, Fit, ModelSettings, Prior, Table, Verdict};

/// The columns are x, a, y, b, z, of which a and b are binary. Only x – y and a – b are related, and
/// x – z is forced. The continuous columns have different units.
fn mixed_fit(interaction_prior: Prior) -> Fit {
    let noise = [1, 2, 3, 4, 5].map(|seed| normals(seed, 150));
    let column = |value: &dyn Fn(usize) -> f64| (0..150).map(value).collect::<Vec<_>>();
    let table = Table::new(vec![
        Column::continuous("x", column(&|k| 3.0 * noise[0][k])),
        Column::ordinal("a", &column(&|k| f64::from(noise[1][k] > 0.0))),
        Column::continuous("y", column(&|k| noise[0][k] + noise[2][k])),
        Column::ordinal("b", &column(&|k| f64::from(noise[1][k] + noise[3][k] > 0.0))),
        Column::continuous("z", column(&|k| 0.1 * noise[4][k])),
    ]);
    let forced_edges = vec![("x".into(), "z".into())];
    let model = ModelSettings { interaction_prior, forced_edges, ..ModelSettings::default() };
    Bgm::new(table.unwrap()).model(model).iter(300).seed(1).fit().unwrap()
}

#[test]
fn reported_graphs_have_the_true_edges_and_count_only_the_tested_ones() {
    let fit = mixed_fit(Prior::Normal { scale: 1.0 });
    let (edges, median) = (fit.edges(), median_graph(&fit).unwrap());
    let named = edges.iter().zip(median).filter(|(_, is_in)| *is_in).map(|(e, _)| [e.a, e.b]);
    assert_eq!(named.collect::<Vec<_>>(), [["x", "y"], ["x", "z"], ["a", "b"]]);

    let [xy, ab] = [1, 5].map(|pair| edges[pair].inclusion.unwrap());
    let found = false_edges(&fit, Reported::Median).unwrap();
    assert_eq!(found.reported, 2);
    assert_close(found.expected_false, 2.0 - xy.probability - ab.probability, 1e-15);
    assert_close(found.false_discovery_rate, found.expected_false / 2.0, 0.0);

    assert_eq!([xy.verdict(10.0), ab.verdict(10.0)], [Verdict::Present; 2]);
    let present = |threshold: f64| false_edges(&fit, Reported::Present(threshold.into()));
    assert_eq!(present(10.0).unwrap().reported, 2);
    let none = present(1e300).unwrap();
    assert_eq!((none.reported, none.false_discovery_rate), (0, 0.0));
}

#[test]
fn log_odds_are_those_of_the_two_by_two_table() {
    let fit = mixed_fit(Prior::Normal { scale: 1.0 });
    let found = log_odds(&fit, fit.networks().next().unwrap().schema().name).unwrap();
    assert_eq!(found.iter().flatten().count(), 1);
    let columns = fit.plan().table().columns();
    let count = |cell| {
        columns[1].values.iter().zip(&columns[3].values).filter(|&(&a, &b)| (a, b) == cell).count()
    };
    let [n00, n01, n10, n11] = [(0., 0.), (0., 1.), (1., 0.), (1., 1.)].map(|c| count(c) as f64);
    // The prior shrinks the estimate by about 4%, which is well within its standard deviation.
    let estimate = found[5].unwrap();
    assert!((estimate.mean - (n00 * n11 / (n01 * n10)).ln()).abs() < estimate.sd);
}

#[test]
fn the_precision_matrix_is_that_of_the_data_and_summarises_its_draws() {
    let fit = mixed_fit(Prior::Normal { scale: 1.0 });
    let matrix = PrecisionMatrix::unstandardized(&fit).unwrap();
    let (estimates, draws) = (matrix.estimates(), matrix.draws());
    let truth = [[2.0 / 9.0, -1.0 / 3.0, 0.0], [-1.0 / 3.0, 1.0, 0.0], [0.0, 0.0, 100.0]];
    for ((i, j), estimate) in estimates.indexed_iter() {
        let entry = draws.index_axis(Axis(3), j).index_axis_move(Axis(2), i);
        assert_close(estimate.mean, entry.mean().unwrap(), 1e-10);
        assert_close(estimate.sd, entry.flatten().std(1.0), 1e-10);
        assert_within(estimate.mean, truth[i][j], estimate.sd);
        assert!(estimate.lower <= estimate.upper);
    }
    let fitted = PrecisionMatrix::as_fitted(&fit).unwrap();
    let weights = fit.posterior().values(&[fit.plan().layout().slots_of(1).start]);
    let entry = fitted.draws().index_axis_move(Axis(3), 0).index_axis_move(Axis(2), 1);
    assert_eq!(entry, -2.0 * &weights.index_axis(Axis(2), 0));
    assert_close(
        fitted.estimates()[[0, 1]].mean_included,
        -2.0 * fit.edges()[1].weight.mean_included,
        0.0,
    );
}

#[test]
fn a_weight_has_the_density_of_its_slab_unless_it_is_in_the_precision_matrix() {
    let fit = mixed_fit(Prior::Cauchy { scale: 2.0 });
    assert!(weight_prior(&fit, 1, false).is_none());
    assert_close(weight_prior(&fit, 5, false).unwrap()(2.0), 0.5 / TAU, 1e-15);
    // On the standardised scale it is a Cauchy density too, so it falls by half at its scale.
    let standardized = weight_prior(&fit, 5, true).unwrap();
    let scale = 2.0 / (TAU * standardized(0.0));
    assert_close(standardized(scale), standardized(0.0) / 2.0, 1e-14);
}

#[test]
fn smoothed_normal_draws_give_the_normal_density_and_its_ratio_at_zero() {
    let draws: Vec<f64> = normals(6, 40_000).iter().map(|z| 1.0 + z).collect();
    let density = KernelDensity::new(draws.iter().copied()).unwrap();
    // The estimate has the mean N(1, 1 + h²), and a variance of at most f/(2√π n h).
    let (h, n) = (density.bandwidth(), draws.len() as f64);
    assert_close(h, 0.9 * n.powf(-0.2), 0.003);
    let wanted = (-0.5 / (1.0 + h * h)).exp() / (TAU * (1.0 + h * h)).sqrt();
    let error = (wanted / ((2.0 * TAU).sqrt() * n * h)).sqrt();
    assert_within(density.savage_dickey(1.0).unwrap(), -wanted.ln(), error / wanted);

    assert_eq!(KernelDensity::new(draws.iter().map(|x| x + 9.0)).unwrap().savage_dickey(1.0), None);
    assert!(KernelDensity::new([1.0; 50]).is_none() && KernelDensity::new([1.0, 2.0]).is_none());
}
