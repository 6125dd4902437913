//! The order in which a Gibbs sweep visits the columns and the pairs.

use std::sync::Arc;

use super::block_search::undecided_blocks;
use super::conditionals::Target;
use crate::kernel::Matrix;

/// A variable counts as *collinear* if the others explain over a third of its variance, that is, if
/// its variance inflation factor is above this.
const COLLINEAR_INFLATION: f64 = 1.5;

/// A variable counts as *tied* if the others explain over three quarters. Updates of single columns
/// then mix slowly.
const TIED_INFLATION: f64 = 4.0;

/// Which pairs are visited from which end. That depends on the data alone.
///
/// A visit from j frees the other weights of j, so it can pass an edge from one collinear variable
/// to another. Hence the columns go from the least collinear to the most, and each visits the
/// later ones. One visit is best as a rule, because an undecided edge flips at most visits and a
/// second would undo the first. Only pairs of collinear variables gain by a visit from each end.
#[derive(Clone, Debug)]
pub(super) struct Scan {
    columns: Vec<usize>,
    /// The index in `columns` of the first collinear one.
    first_collinear: usize,
    /// Each tied variable, with its *affinity* to every variable: a multiple of the absolute
    /// partial correlation.
    tied: Arc<[(usize, Vec<f64>)]>,
    is_tied: Vec<bool>,
    blocks: Arc<[Vec<(usize, usize)>]>,
}

impl Scan {
    pub fn new(target: &Target) -> Self {
        let order = target.scatter.rows();
        let inverse = inverse_correlations(target)
            .unwrap_or_else(|| Matrix::from_fn(order, order, |i, j| f64::from(i == j)));
        let inflation: Vec<f64> = (0..order).map(|j| inverse[(j, j)]).collect();
        let mut columns: Vec<usize> = (0..order).collect();
        // In single precision, equal factors stay equal whatever the units of the data.
        columns.sort_by(|&a, &b| (inflation[a] as f32).total_cmp(&(inflation[b] as f32)));
        let first_collinear = inflation.iter().filter(|&&x| x <= COLLINEAR_INFLATION).count();
        // With more columns than rows the ridge hides every tie, so pairwise correlations are
        // checked too.
        let s = &target.scatter;
        let ties = |j: usize, k: usize| {
            s[(j, k)].powi(2) > (1.0 - TIED_INFLATION.recip()) * s[(j, j)] * s[(k, k)]
        };
        let is_tied =
            |&j: &usize| inflation[j] > TIED_INFLATION || (0..order).any(|k| k != j && ties(j, k));
        let affinity = |j: usize| -> Vec<f64> {
            (0..order).map(|k| inverse[(j, k)].abs() / inflation[k].sqrt()).collect()
        };
        let tied: Arc<[_]> = (0..order).filter(is_tied).map(|j| (j, affinity(j))).collect();
        let blocks = undecided_blocks(target, &tied).into();
        let is_tied = (0..order).map(|j| tied.iter().any(|&(k, _)| k == j)).collect();
        Self { columns, first_collinear, tied, is_tied, blocks }
    }

    #[inline]
    pub fn is_tied(&self, j: usize) -> bool {
        self.is_tied[j]
    }

    /// The pairs of each block of edges that may hold [modes](super::blocks).
    pub fn blocks(&self) -> &[Vec<(usize, usize)>] {
        &self.blocks
    }

    /// Each variable that is tied to others, with its affinity to every variable.
    pub fn tied(&self) -> impl Iterator<Item = (usize, &[f64])> {
        self.tied.iter().map(|(j, affinity)| (*j, affinity.as_slice()))
    }

    /// How many of the pairs that this `turn` visits first are sure to be visited again, from their other end.
    pub fn revisited(&self, turn: usize) -> usize {
        let is_sure = turn >= self.first_collinear && self.is_tied(self.columns[turn]);
        if is_sure { self.columns.len() - turn - 1 } else { 0 }
    }

    /// Each column in turn, with the other ends of the pairs that it visits, in two parts.
    pub fn turns(&self) -> impl Iterator<Item = (usize, [&[usize]; 2])> {
        self.columns.iter().enumerate().map(|(turn, &j)| {
            let earlier = &self.columns[self.first_collinear.min(turn)..turn];
            (j, [&self.columns[turn + 1..], earlier])
        })
    }
}

/// The inverse of the correlations, if there are data. Its diagonal is 1/(1 − R²) of each variable
/// on the others. A ridge of order/ν discounts what so many variables explain by chance.
fn inverse_correlations(target: &Target) -> Option<Matrix> {
    let (s, order) = (&target.scatter, target.scatter.rows());
    let diagonal = (target.freedom > 0.0).then(|| 1.0 + order as f64 / target.freedom)?;
    let correlation = |i, j| s[(i, j)] / (s[(i, i)].sqrt() * s[(j, j)].sqrt());
    let entry = |i, j| if i == j { 1.0 } else { correlation(i, j) / diagonal };
    Matrix::from_fn(order, order, entry).inverse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prior::{PrecisionPrior, Prior, ScalePrior};

    #[test]
    fn collinear_columns_come_last_and_visit_each_other() {
        let rows = [
            [1.0, 0.0, 0.9, 0.2],
            [0.0, 1.0, 0.0, 0.0],
            [0.9, 0.0, 1.0, 0.0],
            [0.2, 0.0, 0.0, 1.0],
        ];
        let target = Target {
            prior: PrecisionPrior::new(Prior::Normal { scale: 1.0 }, ScalePrior::default(), 0.0)
                .unwrap(),
            scatter: Matrix::from_fn(4, 4, |i, j| 500.0 * rows[i][j]),
            freedom: 500.0,
        };
        let turns: Vec<(usize, Vec<usize>)> =
            Scan::new(&target).turns().map(|(j, ends)| (j, ends.concat())).collect();
        assert_eq!(turns, [(1, vec![3, 2, 0]), (3, vec![2, 0]), (2, vec![0]), (0, vec![2])]);
    }
}
