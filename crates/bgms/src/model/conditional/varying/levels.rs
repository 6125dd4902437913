//! The conditional of an unordered node, among conditionals that vary by row.

use super::NodeEvaluation;
use super::rows::VaryingData;
use crate::data::LevelScores;
use crate::kernel::{Matrix, multinomial_in_place, multinomial_probabilities};
use crate::model::discrete::Detail;

/// A node's scores, and its potentials h.
type LevelTerms<'a> = (&'a LevelScores, &'a [f64]);

/// How far the k-th score of a `level` is from that of the first.
fn step(scores: &LevelScores, level: usize, k: usize) -> f64 {
    scores.by_level[level][k] - scores.by_level[0][k]
}

/// Writes the log odds of each later level against the first, given the node's `rests`.
fn write_odds((scores, potentials): LevelTerms, rests: &Matrix, odds: &mut Matrix) {
    let (sources, later) = (Vec::from_iter(0..rests.rows()), 1..potentials.len());
    let steps =
        sources.iter().flat_map(|&k| later.clone().map(move |level| step(scores, level, k)));
    rests.combine_many(&sources, &Vec::from_iter(steps), later.len(), odds);
    for level in later {
        odds.row_mut(level - 1).iter_mut().for_each(|log| *log += potentials[level]);
    }
}

/// The log likelihood of some `codes`, `at` some rest scores. If that is to have derivatives, it gets
/// those by its rest scores, and those by its potentials are added. `room` has a row for each level.
pub(super) fn evaluate(
    data: &VaryingData,
    (scores, potentials): LevelTerms,
    codes: &[f64],
    at: &mut NodeEvaluation,
    room: &mut Matrix,
) -> f64 {
    write_odds((scores, potentials), &at.rests, room);
    let log_likelihood = multinomial_in_place(room, potentials.len(), codes, &data.weights);
    if at.detail != Some(Detail::Value) {
        let later = 0..scores.width();
        let (sources, count) = (Vec::from_iter(later.clone()), at.pulls.rows());
        let steps = later.clone().flat_map(|row| (0..count).map(move |k| step(scores, row + 1, k)));
        room.combine_many(&sources, &Vec::from_iter(steps), count, &mut at.pulls);
        room.dot_rows(later, &data.ones, |row, sum| at.by_potential[row + 1] += sum);
    }
    log_likelihood
}

/// Writes the `probabilities`, as level × row.
pub(super) fn distribute(conditional: LevelTerms, rests: &Matrix, probabilities: &mut Matrix) {
    let mut odds = probabilities.clone();
    write_odds(conditional, rests, &mut odds);
    multinomial_probabilities(&mut odds, probabilities.rows(), probabilities);
}
