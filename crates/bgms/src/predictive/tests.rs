//! Simulation and prediction against the enumerated distributions of small models.

use ndarray::{Array2, ArrayView1, Axis, array};

use super::*;
use crate::data::{Scale, Table};
use crate::error::Error;
use crate::kernel::dot;
use crate::progress::Progress;
use crate::testing::{assert_close, assert_within, column_of};

/// A model as a user gives it. Its log density is written out here, apart from [`Joint`].
struct Model {
    scales: Vec<Option<Scale>>,
    main: Vec<Vec<f64>>,
    pairwise: Array2<f64>,
}

impl Model {
    fn joint(&self) -> Joint {
        let column = |&scale| column_of(scale, Vec::new());
        let table = Table::new(self.scales.iter().map(column).collect()).unwrap();
        Joint::from_matrices(&table, &self.main, self.pairwise.view()).unwrap()
    }

    fn log_density(&self, row: &[f64]) -> f64 {
        let score = |i: usize| self.scales[i].map_or(row[i], |scale| scale.score(row[i]));
        let mut sum = 0.0;
        for (i, main) in self.main.iter().enumerate() {
            sum += match self.scales[i] {
                Some(Scale { baseline: Some(_), .. }) => (main[0] + main[1] * score(i)) * score(i),
                Some(_) if row[i] > 0.0 => main[row[i] as usize - 1],
                _ => 0.0,
            };
            for (j, &entry) in self.pairwise.row(i).iter().enumerate() {
                if self.scales[i].is_none() && self.scales[j].is_none() {
                    sum -= 0.5 * entry * (row[i] - main[0]) * (row[j] - self.main[j][0]);
                } else if i != j {
                    sum += entry * score(i) * score(j);
                }
            }
        }
        sum
    }

    /// The codes of a variable, or a grid on which sums of normal densities are exact to rounding.
    fn support(&self, i: usize) -> Vec<f64> {
        match self.scales[i] {
            Some(scale) => (0..scale.categories).map(|code| code as f64).collect(),
            None => (-40..=40).map(|k| 0.3 * f64::from(k)).collect(),
        }
    }

    /// `rows` with their probabilities, given that one of them occurs.
    fn normalise(&self, rows: Vec<Vec<f64>>) -> Vec<(Vec<f64>, f64)> {
        let logs: Vec<f64> = rows.iter().map(|row| self.log_density(row)).collect();
        let log_total = logs.iter().copied().fold(f64::NEG_INFINITY, crate::math::log_add_exp);
        rows.into_iter().zip(logs.iter().map(|log| (log - log_total).exp())).collect()
    }

    /// Every way to fill the NaN cells of `pattern`, with its conditional probability.
    fn enumerate(&self, pattern: &[f64]) -> Vec<(Vec<f64>, f64)> {
        let mut rows = vec![Vec::new()];
        for (i, &cell) in pattern.iter().enumerate() {
            let values = if cell.is_nan() { self.support(i) } else { vec![cell] };
            let extend =
                |row: &Vec<f64>| Vec::from_iter(values.iter().map(|&x| [row, &[x][..]].concat()));
            rows = rows.iter().flat_map(extend).collect();
        }
        self.normalise(rows)
    }

    fn all(&self) -> Vec<(Vec<f64>, f64)> {
        self.enumerate(&vec![f64::NAN; self.scales.len()])
    }

    fn simulate(&self, rows: usize) -> Array2<f64> {
        let settings = SimulationSettings { rows, least_sweeps: 0, seed: 1 };
        simulate(&self.joint().into(), settings, &Progress::default()).unwrap()
    }
}

fn discrete() -> Model {
    Model {
        scales: vec![
            Some(Scale::ordinal(2)),
            Some(Scale::blume_capel(4, 1)),
            Some(Scale::ordinal(3)),
        ],
        main: vec![vec![-0.4], vec![0.3, -0.5], vec![0.2, -0.7]],
        pairwise: array![[9.0, 0.4, 0.0], [0.4, 9.0, -0.25], [0.0, -0.25, 9.0]],
    }
}

fn mixed() -> Model {
    Model {
        scales: vec![None, Some(Scale::blume_capel(3, 2)), None, Some(Scale::ordinal(2))],
        main: vec![vec![0.5], vec![0.3, -0.6], vec![-1.0], vec![0.2]],
        pairwise: array![
            [1.5, 0.3, -0.6, 0.0],
            [0.3, 0.0, -0.2, 0.15],
            [-0.6, -0.2, 2.0, 0.4],
            [0.0, 0.15, 0.4, 0.0]
        ],
    }
}

/// `count` variables with codes up to `top`, every pair tied by `weight`, and a `field` on the codes
/// that breaks the symmetry between all low and all high. The middle codes get a `bonus`.
fn clique(count: usize, top: usize, weight: f64, field: f64, bonus: f64) -> Model {
    let slope = field - weight * ((count - 1) * top) as f64;
    let main = (1..=top).map(|c| slope * c as f64 + if c < top { bonus } else { 0.0 }).collect();
    Model {
        scales: vec![Some(Scale::ordinal(top + 1)); count],
        main: vec![main; count],
        pairwise: Array2::from_elem((count, count), weight),
    }
}

/// Checks the mean of `statistic` over independent `rows` against an enumerated distribution.
#[track_caller]
fn assert_follows(
    rows: &Array2<f64>,
    truth: &[(Vec<f64>, f64)],
    statistic: impl Fn(&[f64]) -> f64,
) {
    let moment = |power| truth.iter().map(|(row, p)| p * statistic(row).powi(power)).sum::<f64>();
    let found = rows.map_axis(Axis(1), |row| statistic(&row.to_vec())).mean().unwrap();
    let variance = (moment(2) - moment(1).powi(2)).max(1e-20);
    assert_within(found, moment(1), (variance / rows.nrows() as f64).sqrt());
}

fn assert_moments_follow(rows: &Array2<f64>, truth: &[(Vec<f64>, f64)]) {
    for i in 0..rows.ncols() {
        assert_follows(rows, truth, |row| row[i]);
        (0..=i).for_each(|j| assert_follows(rows, truth, |row| row[i] * row[j]));
    }
}

#[test]
fn simulated_frequencies_are_the_enumerated_ones() {
    let (rows, truth) = (discrete().simulate(100_000), discrete().all());
    for (state, _) in &truth {
        assert_follows(&rows, &truth, |row| f64::from(row == state));
    }
}

#[test]
fn simulated_mixed_and_gaussian_rows_have_the_moments_of_their_density() {
    let gaussian = Model {
        scales: vec![None; 2],
        main: vec![vec![1.0], vec![-2.0]],
        pairwise: array![[2.0, -0.9], [-0.9, 1.2]],
    };
    for model in [mixed(), gaussian] {
        assert_moments_follow(&model.simulate(100_000), &model.all());
    }
}

#[test]
fn modes_that_gibbs_never_leaves_get_their_true_shares() {
    // All low or all high; and three modes, between which Gibbs moves slowly.
    for mut model in [clique(10, 1, 0.8, 0.15, 0.0), clique(8, 2, 0.25, 0.1, 3.2)] {
        // Reversing some variables hides the modes from starts that are all low or all high.
        for (i, scale) in model.scales.clone().into_iter().enumerate().step_by(3) {
            let top = scale.unwrap().categories - 1;
            let old = [&[0.0][..], &model.main[i]].concat();
            model.main[i] = (1..=top).map(|c| old[top - c] - old[top]).collect();
            for j in (0..model.scales.len()).filter(|&j| j != i) {
                let weight = model.pairwise[(i, j)];
                (1..)
                    .zip(&mut model.main[j])
                    .for_each(|(c, x)| *x += 2.0 * weight * (top * c) as f64);
                (model.pairwise[(i, j)], model.pairwise[(j, i)]) = (-weight, -weight);
            }
        }
        let (rows, truth) = (model.simulate(8000), model.all());
        for code in model.support(1) {
            let share: f64 = truth.iter().filter(|(row, _)| row[1] == code).map(|x| x.1).sum();
            assert!(share > 0.02, "the case has lost a mode: {share}");
            assert_follows(&rows, &truth, |row| f64::from(row[1] == code));
        }
        assert_moments_follow(&rows, &truth);
    }
}

#[test]
fn rows_of_a_slow_chain_are_independent() {
    let (model, lag) = (clique(10, 1, 0.3, 0.0, 0.0), crate::joint::CHAINS);
    let centred = (model.simulate(40_000).sum_axis(Axis(1)) - 5.0).to_vec();
    let correlation = dot(&centred[lag..], &centred) / dot(&centred, &centred);
    assert_within(correlation, 0.0, (centred.len() as f64).sqrt().recip());
}

#[test]
fn predictions_are_the_conditionals_of_the_enumerated_distribution() {
    for model in [discrete(), mixed()] {
        let (rows, targets) = (model.simulate(CHUNK + 3), Vec::from_iter(0..model.scales.len()));
        let found = predict(&model.joint().into(), rows.view(), &targets, &Progress::default());
        for (i, prediction) in found.unwrap().into_iter().enumerate() {
            for (row, found) in rows.rows().into_iter().zip(prediction.estimate.rows()) {
                let mut pattern = row.to_vec();
                pattern[i] = f64::NAN;
                let truth = model.enumerate(&pattern);
                let moment =
                    |power| truth.iter().map(|(row, p)| p * row[i].powi(power)).sum::<f64>();
                let wanted = match model.scales[i] {
                    Some(_) => truth.iter().map(|(_, p)| *p).collect(),
                    None => vec![moment(1), (moment(2) - moment(1).powi(2)).sqrt()],
                };
                assert_eq!(found.len(), wanted.len());
                found
                    .iter()
                    .zip(wanted)
                    .for_each(|(&found, wanted)| assert_close(found, wanted, 1e-9));
            }
        }
    }
}

#[test]
fn missing_cells_are_drawn_given_the_rest_of_their_row() {
    let (model, pattern) = (mixed(), [f64::NAN, f64::NAN, 0.7, 1.0]);
    let rows = ArrayView1::from(&pattern).broadcast((10_000, 4)).unwrap().to_owned();
    let completed = model.joint().complete(rows.view(), 1, &Progress::default()).unwrap();
    assert_moments_follow(&completed, &model.enumerate(&pattern));
}

#[test]
fn values_that_a_variable_cannot_take_are_refused_and_a_cancelled_job_stops() {
    let (ensemble, progress) = (Ensemble::from(discrete().joint()), Progress::default());
    for bad in [array![[0.0, 4.0, 0.0]], array![[0.5, 0.0, 0.0]], array![[0.0, 0.0]]] {
        let error = predict(&ensemble, bad.view(), &[0], &progress).unwrap_err();
        assert!(matches!(error, Error::Argument { argument: "newdata", .. }));
    }
    progress.cancel();
    let settings = SimulationSettings { rows: 10, least_sweeps: usize::MAX, seed: 1 };
    assert_eq!(simulate(&ensemble, settings, &progress), Err(Error::Cancelled));
}
