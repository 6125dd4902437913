//! Simulated studies against closed forms.

use super::stationary::{is_stationary, made_stationary};
use super::*;
use crate::kernel::Matrix;
use crate::math::{mean_and_squares, sample_variance};
use crate::progress::Progress;
use crate::temporal::StudySchedule;

/// Two variables, in people who differ in nothing but their means.
fn scenario(temporal: [[f64; 2]; 2], within: f64, between: f64) -> TemporalScenario {
    let symmetric = |weight: f64| vec![vec![0.0, weight], vec![weight, 0.0]];
    TemporalScenario {
        names: vec!["a".into(), "b".into()],
        temporal: temporal.map(Vec::from).into(),
        contemporaneous: symmetric(within),
        between: symmetric(between),
        between_share: vec![0.5],
        temporal_sd: 0.0,
        contemporaneous_sd: Some(0.0),
        log_spread_sd: 0.0,
        categories: Vec::new(),
    }
}

fn simulate(scenario: &TemporalScenario, people: usize, prompts: usize) -> SimulatedStudy {
    let schedule = StudySchedule { people, days: None, prompts, missed: 0.0 };
    let ensemble = TemporalEnsemble::of_scenario(scenario).unwrap();
    ensemble.simulate(schedule, 1, &Progress::default()).unwrap().remove(0)
}

/// Asserts that independent `values` have the mean `wanted`, to four standard errors.
#[track_caller]
fn assert_mean(values: impl Iterator<Item = f64>, wanted: f64) {
    let values: Vec<f64> = values.collect();
    let mean = mean_and_squares(&values).0;
    let error = (sample_variance(&values) / values.len() as f64).sqrt();
    assert!((mean - wanted).abs() < 4.0 * error, "{mean} ± {error} is not {wanted}");
}

#[test]
fn covariances_are_those_of_the_stated_networks() {
    // a → a is 0.5 and a → b is 0.4, so the innovations have the variances 0.75 and 0.84.
    let study = simulate(&scenario([[0.5, 0.4], [0.0, 0.0]], 0.3, -0.6), 40_000, 3);
    let together = 0.5 * 0.4 + 0.3 * (0.75_f64 * 0.84).sqrt();
    let between = [[1.0, -0.6], [-0.6, 1.0]];
    let now = [[1.0, together], [together, 1.0]];
    let later = [[0.5, 0.4], [0.5 * together, 0.4 * together]];
    for (first, lag, within) in [(0, 0, now), (2, 0, now), (0, 1, later), (1, 1, later)] {
        for (a, b) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let product = |row: usize| study.values[(row, a)] * study.values[(row + lag, b)];
            let wanted = 0.5 * (within[a][b] + between[a][b]);
            assert_mean((first..120_000).step_by(3).map(product), wanted);
        }
    }
}

#[test]
fn the_true_weights_are_the_stated_ones() {
    let stated = scenario([[0.5, 0.4], [-0.2, 0.3]], 0.3, 0.0);
    let networks = TemporalEnsemble::of_scenario(&stated).unwrap().members[0].networks().unwrap();
    for (found, wanted) in networks.concat().into_iter().zip([0.5, 0.4, -0.2, 0.3, 0.3]) {
        assert!((found - wanted).abs() < 1e-11, "{found} is not {wanted}");
    }
    assert_eq!(networks[2], [0.0]);
}

#[test]
fn people_differ_as_stated() {
    let stated = TemporalScenario {
        between_share: vec![0.001],
        temporal_sd: 0.1,
        contemporaneous_sd: Some(0.25),
        log_spread_sd: 0.3,
        ..scenario([[0.0; 2]; 2], 0.0, 0.0)
    };
    let (study, people) = (simulate(&stated, 200_000, 2), (0..400_000).step_by(2));
    let a = |row: usize| study.values[(row, 0)] / 0.999_f64.sqrt();
    // A spread has the mean square exp(2 · 0.3²), and an inverse Wishart the mean ν/(ν − p − 1).
    let (spread, innovation) = (0.18_f64.exp(), 16.0 / 13.0);
    assert_mean(people.clone().map(|row| a(row).powi(2)), 0.001 + spread);
    assert_mean(people.map(|row| a(row + 1).powi(2)), 0.001 + spread * (innovation + 0.02));
}

#[test]
fn categories_have_their_shares() {
    let categories = vec![vec![0.7, 0.2, 0.1], vec![1.0, 1.0]];
    let stated = TemporalScenario { categories, ..scenario([[0.3, 0.2], [0.0, 0.3]], 0.3, 0.3) };
    let study = simulate(&stated, 20_000, 2);
    for (variable, code, share) in [(0, 0.0, 0.7), (0, 1.0, 0.2), (0, 2.0, 0.1), (1, 1.0, 0.5)] {
        let answers = study.values.column(variable).into_iter().skip(1).step_by(2);
        assert_mean(answers.map(|&answer| f64::from(answer == code)), share);
    }
}

#[test]
fn nobody_grows_without_bound() {
    // About half of the slopes that are drawn are not stationary.
    let stated =
        TemporalScenario { temporal_sd: 0.3, ..scenario([[0.85, 0.0], [0.0, 0.85]], 0.0, 0.0) };
    assert!(simulate(&stated, 200, 300).values.iter().all(|value| value.abs() < 100.0));

    // Its eigenvalues are ±1.1i, though no variable carries over.
    let rotation = Matrix::from_fn(2, 2, |j, k| [[0.0, 1.1], [-1.1, 0.0]][j][k]);
    assert!(!is_stationary(&rotation));
    assert!((0.99..1.0).contains(&made_stationary(rotation)[(0, 1)]));
    assert!(is_stationary(&Matrix::from_fn(2, 2, |j, k| [[0.9, 50.0], [0.0, 0.9]][j][k])));
}
