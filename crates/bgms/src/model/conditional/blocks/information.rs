//! The Fisher information in one conditional of a network that has unordered nodes.
//!
//! A weight moves the natural parameter of one of the node's scores, at a rate that is its predictor.
//! A main effect moves that of a statistic of its own, at the rate 1. The information between two
//! coefficients is the sum over the rows of their rates times the covariance of their statistics.

use super::super::stratum::Information;
use super::BlockConditionals;
use super::regression::{NodeRegression, ScaledLink, Scratch};
use super::rows::Tile;
use crate::kernel::{Matrix, Padded, dot, zip_into};

/// The predictor that is 1 in every row.
const ONE: &[usize] = &[0];

/// A function of a node's category, and the predictors that are the rates of its coefficients.
struct RatedStatistic<'a> {
    by_category: Vec<f64>,
    predictors: &'a [usize],
    /// The place of its first rate among those of all statistics.
    first: usize,
}

impl BlockConditionals {
    /// The information in one node's conditional.
    pub fn information(&self, node: usize, coefficients: &[f64]) -> Information {
        let (index, data) = (&*self.index, &*self.data);
        let regression = NodeRegression::new((index, data), node, |k| coefficients[k], |_| true);
        let (links, discrete) = (&regression.links, data.responses[node].discrete());
        let predictors = &regression.wanted[..links.len() + usize::from(discrete.is_none())];

        // Each rate is a coefficient, the row of the inner matrix that it moves, and how fast.
        let (mut statistics, mut rates) = (Vec::new(), Vec::new());
        let (categories, main) = (regression.potentials.len(), index.of_node[node].start);
        for k in 0..index.scores[node] {
            let score = |c: usize| data.levels(node).map_or(c as f64, |u| u.by_level[c][k]);
            let (by_category, first) = ((0..categories).map(score).collect(), k * predictors.len());
            statistics.push(RatedStatistic { by_category, predictors, first });
            for (ScaledLink { link, factor, values }, row) in links.iter().zip(first..) {
                rates.push((link.first + k * link.stride, row, *factor));
                rates.extend(link.log_sd.map(|log_sd| (log_sd, row, -factor * values[k])));
            }
        }
        let mut size = statistics.len() * predictors.len();
        let mains = discrete.map_or(Vec::new(), |(number, _)| {
            (0..index.mains(node).len()).map(|k| data.mains.unit_potentials(number, k)).collect()
        });
        for (k, by_category) in mains.iter().cloned().enumerate() {
            statistics.push(RatedStatistic { by_category, predictors: ONE, first: size });
            rates.push((main + k, size, 1.0));
            size += 1;
        }

        let (mut inner, mut scratch) = (Matrix::zeros(size, size), Scratch::default());
        for tile in &self.tiles {
            discrete.iter().for_each(|_| regression.distribute(tile, &mut scratch));
            add_tile(tile, discrete.map(|_| &scratch.probabilities), &statistics, &mut inner);
        }
        let shares = regression.at_centre();
        for (x, row) in mains.iter().zip(size - mains.len()..) {
            let weighted = Vec::from_iter(x.iter().zip(&shares).map(|(x, share)| x * share));
            for (y, column) in mains.iter().zip(size - mains.len()..=row) {
                let covariance = dot(&weighted, y) - dot(x, &shares) * dot(y, &shares);
                inner[(row, column)] += data.pseudo_rows * covariance;
            }
        }
        rates.extend(discrete.is_none().then_some((main, size - 1, regression.per_sd)));
        let mut information = merged(&rates, &inner);
        if discrete.is_none() {
            let place = information.coefficients.partition_point(|&k| k < main);
            let weights = self.tiles.iter().flat_map(|tile| &*tile.weights);
            information.matrix[(place, place)] += weights.sum::<f64>();
        }
        information
    }
}

/// Adds the rows of a `tile` to the lower triangle of the `inner` matrix. Without `probabilities`, the
/// only statistic has a variance of 1.
fn add_tile(
    tile: &Tile,
    probabilities: Option<&Matrix>,
    statistics: &[RatedStatistic<'_>],
    inner: &mut Matrix,
) {
    /// So many rates are weighted at a time.
    const GROUP: usize = 6;
    let rows = tile.weights.len();
    let mean = |values: &mut dyn Iterator<Item = f64>, otherwise: f64| {
        let (values, mut means) = (Vec::from_iter(values.enumerate()), Padded::zeros(rows));
        match probabilities {
            Some(matrix) => matrix.combine_rows(values.iter().copied(), &mut means),
            None => means.fill(otherwise),
        }
        means
    };
    let means = statistics.iter().map(|x| mean(&mut x.by_category.iter().copied(), 0.0));
    let (means, mut weighted) = (Vec::from_iter(means), Matrix::zeros(GROUP, rows));
    let mut sums = Vec::new();
    for (a, x) in statistics.iter().enumerate() {
        for (b, y) in statistics[..=a].iter().enumerate() {
            let products = &mut x.by_category.iter().zip(&y.by_category).map(|(x, y)| x * y);
            let mut covariance = mean(products, 1.0);
            zip_into(&mut covariance, &means[a], &means[b], |product, x, y| product - x * y);
            zip_into(&mut covariance, &tile.weights, &tile.weights, |v, w, _| v * w);
            // Where both have the same rates, their part is symmetric, and half of it is enough.
            let is_symmetric = x.predictors == y.predictors;
            for (group, first) in x.predictors.chunks(GROUP).zip((0..).step_by(GROUP)) {
                for (k, &predictor) in group.iter().enumerate() {
                    let rate = tile.predictors.row(predictor);
                    zip_into(weighted.row_mut(k), &covariance, rate, |_, v, rate| v * rate);
                }
                let count = if is_symmetric { first + group.len() } else { y.predictors.len() };
                sums.clear();
                sums.resize(count * group.len(), 0.0);
                tile.predictors.dot_many(&y.predictors[..count], &weighted, group.len(), &mut sums);
                for (j, sums) in sums.chunks(group.len()).enumerate() {
                    for (k, sum) in (first..).zip(sums).filter(|(k, _)| !is_symmetric || j <= *k) {
                        inner[(x.first + k, y.first + j)] += sum;
                        if is_symmetric && a != b && j != k {
                            inner[(x.first + j, y.first + k)] += sum;
                        }
                    }
                }
            }
        }
    }
}

/// The chain rule, from the lower triangle of `inner`. The `rates` of one coefficient add up.
fn merged(rates: &[(usize, usize, f64)], inner: &Matrix) -> Information {
    let mut coefficients = Vec::from_iter(rates.iter().map(|rate| rate.0));
    coefficients.sort_unstable();
    coefficients.dedup();
    let place = |&(k, row, rate): &(usize, usize, f64)| {
        (coefficients.partition_point(|&other| other < k), row, rate)
    };
    let rates = Vec::from_iter(rates.iter().map(place));
    let mut matrix = Matrix::zeros(coefficients.len(), coefficients.len());
    for &(k, a, first) in &rates {
        for &(l, b, second) in &rates {
            matrix[(k, l)] += first * second * inner[(a.max(b), a.min(b))];
        }
    }
    Information { coefficients, matrix }
}
