//! Moment estimates of each variable's scales, which the standardised priors need before sampling.

use super::model::NodeScales;
use super::scores::CellScores;
use super::terms::MeanTerms;
use super::timeline::Timeline;
use crate::error::Result;
use crate::kernel::{Matrix, dot};
use crate::math::mean_and_squares;

/// The scales of each variable, in the units of its scores.
pub(super) fn reference_scales(
    scores: &[CellScores],
    timeline: &Timeline,
    terms: &MeanTerms,
) -> Result<Vec<NodeScales>> {
    let (people, rows) = (timeline.people.len(), timeline.rows().count());
    if rows == 0 {
        return Ok(vec![NodeScales::UNIT; scores.len()]);
    }
    let parts: Vec<_> = scores.iter().map(|one| VarianceParts::of(one, timeline, terms)).collect();
    let within = unexplained(parts.iter().map(|part| &part.deviations[..]), rows - people)?;
    let between = unexplained(parts.iter().map(|part| &part.means[..]), people - 1)?;
    let noise_of_mean =
        (0..people).map(|place| 1.0 / timeline.rows_of(place).count() as f64).sum::<f64>()
            / people as f64;
    let scales = |(j, part): (usize, &VarianceParts)| {
        let x = &part.deviations;
        let (products, squares) =
            timeline.lags().fold((0.0, 0.0), |(products, squares), (a, b)| {
                (products + x[a] * x[b], squares + 0.5 * (x[a] * x[a] + x[b] * x[b]))
            });
        let autocorrelation = (products / squares.max(f64::MIN_POSITIVE)).clamp(-0.95, 0.95);
        let conditional = part.within * within[j];
        // Observed means are noisy. Taking all of that noise out could leave nothing.
        let of_means = part.between * between[j];
        let of_true_means = (of_means - conditional * noise_of_mean).max(0.25 * of_means);
        NodeScales {
            within: part.within.sqrt(),
            innovation: (conditional * (1.0 - autocorrelation.powi(2))).sqrt(),
            between: of_true_means.max(0.01 * conditional).sqrt(),
            is_binary: scores[j].link.is_binary(),
        }
    };
    Ok(parts.iter().enumerate().map(scales).collect())
}

/// One variable's standardised guesses, split into people's means and the deviations from those.
/// Both are free of their terms, and zero where they are missing.
struct VarianceParts {
    means: Vec<f64>,
    deviations: Vec<f64>,
    between: f64,
    within: f64,
}

impl VarianceParts {
    fn of(scores: &CellScores, timeline: &Timeline, terms: &MeanTerms) -> Self {
        let known: Vec<f64> = scores.guesses.iter().copied().filter(|x| !x.is_nan()).collect();
        let (centre, squares) = mean_and_squares(&known);
        let sd = (squares / known.len() as f64).sqrt();
        let standard: Vec<f64> = scores.guesses.iter().map(|x| (x - centre) / sd).collect();
        let (mut means, mut deviations) =
            (timeline.person_means(&standard), vec![0.0; standard.len()]);
        for (place, row) in timeline.rows().filter(|&(_, row)| !standard[row].is_nan()) {
            deviations[row] = standard[row] - means[place];
        }
        let people = means.iter().filter(|mean| !mean.is_nan()).count();
        means.iter_mut().filter(|mean| mean.is_nan()).for_each(|mean| *mean = 0.0);
        terms.of_prompt.remove_from(&mut deviations);
        terms.of_person.remove_from(&mut means);
        let variance = |x: &[f64], freedom: usize| (dot(x, x) / freedom.max(1) as f64).max(1e-8);
        let within = variance(&deviations, known.len() - people);
        let between = variance(&means, people.saturating_sub(terms.of_person.count));
        Self { means, deviations, between, within }
    }
}

/// The share of each centred column's variance that the others leave unexplained. A ridge of
/// columns/`freedom` discounts what they explain by chance.
fn unexplained<'a>(columns: impl Iterator<Item = &'a [f64]>, freedom: usize) -> Result<Vec<f64>> {
    let columns: Vec<&[f64]> = columns.collect();
    let lengths: Vec<f64> = columns.iter().map(|x| dot(x, x).sqrt().max(1e-100)).collect();
    let (order, ridge) = (columns.len(), columns.len() as f64 / freedom.max(1) as f64);
    let correlation = |i: usize, j: usize| dot(columns[i], columns[j]) / lengths[i] / lengths[j];
    let entry = |i, j| if i == j { 1.0 } else { correlation(i, j) / (1.0 + ridge) };
    let inverse = Matrix::from_fn(order, order, entry).inverse()?;
    Ok((0..order).map(|j| inverse[(j, j)].recip()).collect())
}
