//! Whether events happen as often as the conditional distributions say.

use ndarray::{Array2, ArrayView2, Axis};
use rand::RngExt;
use rayon::prelude::*;

use super::by_row::ByRow;
use super::predict::average;
use super::rows::Rows;
use super::{quantile, sorted};
use crate::error::{Result, require};
use crate::fit::Inference;
use crate::joint::NormalSummary;
use crate::pool::enter;
use crate::progress::Progress;
use crate::random::{self, Stream};

/// The options of [`calibrate`].
#[derive(Clone, Copy, Debug)]
pub struct CalibrationSettings {
    /// The most posterior draws that predictions average over.
    pub draws: usize,
    /// The number of curves that make the band. Each comes from data simulated from the
    /// predictions.
    pub replicates: usize,
    /// The quantiles of those curves at which the band ends.
    pub band: (f64, f64),
    /// The number of evenly spaced probabilities from 0 to 1.
    pub grid_size: usize,
    /// The seed of the band, and of the imputation of missing predictors.
    pub seed: u64,
}

/// The calibration of one variable at each probability of the grid; NaN if it is never observed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Calibration {
    /// How often the events with each probability happened.
    pub curve: Vec<f64>,
    /// The lower end of the band.
    pub lower: Vec<f64>,
    /// The upper end of the band.
    pub upper: Vec<f64>,
}

impl Calibration {
    /// The mean and the largest distance of the curve from the diagonal, and the share of it that
    /// is outside its band.
    pub fn deviations(&self) -> [f64; 3] {
        let count = self.curve.len() as f64;
        let distances =
            self.curve.iter().enumerate().map(|(k, y)| (y - k as f64 / (count - 1.0)).abs());
        let is_outside =
            |&k: &usize| self.curve[k] < self.lower[k] || self.curve[k] > self.upper[k];
        let outside = (0..self.curve.len()).filter(is_outside).count() as f64 / count;
        match distances.clone().sum::<f64>() / count {
            mean if mean.is_nan() => [mean; 3],
            mean => [mean, distances.fold(0.0, f64::max), outside],
        }
    }
}

/// The calibration of each variable where it is observed: in `newdata`, or else in the fitted rows
/// with their weights. For the fitted rows, the band's variance is inflated by the clusters' part
/// of the design effect.
///
/// For a discrete variable the events are x ≤ c, and the curve is their isotonic regression on
/// P(x ≤ c). For an unordered one they are x = c. For a continuous one the curve is the distribution
/// of F(y), which should be uniform.
pub fn calibrate(
    fit: &Inference,
    newdata: Option<ArrayView2<'_, f64>>,
    settings: CalibrationSettings,
    progress: &Progress,
) -> Result<Vec<Calibration>> {
    enter!(fit.pool, calibrate(fit, newdata, settings, progress));
    let CalibrationSettings { draws, replicates, band: (low, high), grid_size, seed } = settings;
    require((2..=10_000).contains(&replicates), "nrep", "must be 2 to 10000", replicates)?;
    require((2..=1001).contains(&grid_size), "grid_size", "must be 2 to 1001", grid_size)?;
    let is_band = 0.0 <= low && low < high && high <= 1.0;
    require(is_band, "probs", "must be two rising probabilities", format!("({low}, {high})"))?;

    let (columns, Rows { values, weights }) =
        (fit.plan().table().columns(), Rows::of(fit, newdata)?);
    let all = Vec::from_iter(0..columns.len());
    let predictions = if let Some(source) = ByRow::of(fit)? {
        source.probabilities(draws, values.view(), seed, progress)?
    } else {
        let scores = fit.at_means(progress)?.complete_scores(values.view(), seed, progress)?;
        average(&fit.ensemble(draws, progress)?, &scores, &all, NormalSummary::Rank, progress)?
    };
    // The replicates carry the weights, so they already have this part of the design effect.
    let of_weights = fit.plan().table().kish_factor();
    let design_effect = fit.plan().design_effect().filter(|_| newdata.is_none());
    let grid: Vec<f64> = (0..grid_size).map(|k| k as f64 / (grid_size - 1) as f64).collect();

    progress.begin("calibrating", all.len() * replicates);
    let calibrate_variable = |i: usize| {
        let rows: Vec<usize> = (0..values.nrows()).filter(|&r| !values[(r, i)].is_nan()).collect();
        if rows.is_empty() {
            let [curve, lower, upper] = [(); 3].map(|()| vec![f64::NAN; grid_size]);
            return Ok(Calibration { curve, lower, upper });
        }
        let predicted = predictions[i].estimate.select(Axis(0), &rows);
        let weights: Vec<f64> = rows.iter().map(|&row| weights[row]).collect();
        let events =
            columns[i].scale().map(|scale| Events::new(&predicted, &weights, scale.is_unordered));
        let curve = match &events {
            Some(events) => events.curve(|row| values[(rows[row], i)] as usize, &grid),
            None => distribution(predicted.iter().copied(), &weights, grid_size),
        };
        let mut rng = random::stream(seed, i as u64);
        let replicate = |_| {
            progress.step()?;
            Ok(match &events {
                Some(events) => {
                    let codes = draw_codes(&predicted, &mut rng);
                    events.curve(|row| codes[row], &grid)
                }
                None => distribution(rows.iter().map(|_| rng.random()), &weights, grid_size),
            })
        };
        let curves: Vec<Vec<f64>> = (0..replicates).map(replicate).collect::<Result<_>>()?;
        let ratio = design_effect.and_then(|effect| effect.tested.residuals.get(i));
        let stretch = ratio.map_or(0.0, |ratio| (ratio / of_weights).max(1.0).sqrt() - 1.0);
        let ends = (0..grid_size).map(|k| {
            let heights = sorted(curves.iter().map(|curve| curve[k]));
            let [low, middle, high] = [low, 0.5, high].map(|share| quantile(&heights, share));
            [low, high].map(|end| (end + stretch * (end - middle)).clamp(0.0, 1.0)).into()
        });
        let (lower, upper) = ends.unzip();
        Ok(Calibration { curve, lower, upper })
    };
    all.into_par_iter().map(calibrate_variable).collect()
}

/// The weighted share of `ranks` at or below each point of the grid.
fn distribution(ranks: impl Iterator<Item = f64>, weights: &[f64], grid_size: usize) -> Vec<f64> {
    let (mut counts, total, steps) =
        (vec![0.0; grid_size], weights.iter().sum::<f64>(), grid_size - 1);
    for (rank, weight) in ranks.zip(weights) {
        counts[steps.min((rank * steps as f64).ceil() as usize)] += weight;
    }
    let running = counts.into_iter().scan(0.0, |sum, count: f64| {
        *sum += count;
        Some(*sum / total)
    });
    running.collect()
}

/// One category for each row of `probabilities`. The events of a row are nested, so they cannot be
/// drawn one by one.
fn draw_codes(probabilities: &Array2<f64>, rng: &mut Stream) -> Vec<usize> {
    let draw = |row: ndarray::ArrayView1<'_, f64>| {
        let mut level: f64 = rng.random();
        let passed = row.iter().take_while(|&probability| {
            level -= probability;
            level >= 0.0
        });
        passed.count()
    };
    probabilities.rows().into_iter().map(draw).collect()
}

/// The events x ≤ c for every row and all but the top category, or x = c for every level of an
/// unordered variable. They are in order of increasing probability.
struct Events(Vec<Event>);

struct Event {
    probability: f64,
    row: usize,
    /// The lowest and the highest code with which it happens.
    codes: [usize; 2],
    weight: f64,
}

/// Adjacent events that share one fitted frequency.
struct EventPool {
    /// The lowest and the highest of their probabilities.
    span: [f64; 2],
    hits: f64,
    size: f64,
}

impl Events {
    fn new(probabilities: &Array2<f64>, weights: &[f64], is_unordered: bool) -> Self {
        let mut events = Vec::new();
        for (row, probabilities) in probabilities.rows().into_iter().enumerate() {
            let mut sum = 0.0;
            for code in 0..probabilities.len() - usize::from(!is_unordered) {
                sum += probabilities[code];
                let (lowest, probability) =
                    if is_unordered { (code, probabilities[code]) } else { (0, sum) };
                events.push(Event {
                    probability,
                    row,
                    codes: [lowest, code],
                    weight: weights[row],
                });
            }
        }
        events.sort_unstable_by(|a, b| a.probability.total_cmp(&b.probability));
        Self(events)
    }

    /// The isotonic regression, by pooling adjacent violators. It is linear between the pools and
    /// flat beyond them.
    fn curve(&self, code_of: impl Fn(usize) -> usize, grid: &[f64]) -> Vec<f64> {
        let mut pools: Vec<EventPool> = Vec::new();
        for tied in self.0.chunk_by(|a, b| a.probability == b.probability) {
            let hits = tied.iter().filter(|e| (e.codes[0]..=e.codes[1]).contains(&code_of(e.row)));
            let (hits, size) = (hits.map(|e| e.weight).sum(), tied.iter().map(|e| e.weight).sum());
            let mut pool = EventPool { span: [tied[0].probability; 2], hits, size };
            while let Some(last) =
                pools.pop_if(|last| last.hits * pool.size >= pool.hits * last.size)
            {
                pool.span[0] = last.span[0];
                (pool.hits, pool.size) = (pool.hits + last.hits, pool.size + last.size);
            }
            pools.push(pool);
        }
        let knots = |pool: &EventPool| pool.span.map(|x| (x, pool.hits / pool.size));
        let knots: Vec<(f64, f64)> = pools.iter().flat_map(knots).collect();
        let height = |&x: &f64| match knots.partition_point(|knot| knot.0 <= x) {
            0 => knots[0].1,
            end if end == knots.len() => knots[end - 1].1,
            next => {
                let ((x0, y0), (x1, y1)) = (knots[next - 1], knots[next]);
                y0 + (y1 - y0) * (x - x0) / (x1 - x0)
            }
        };
        grid.iter().map(height).collect()
    }
}
