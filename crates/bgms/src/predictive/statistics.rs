//! The statistics by which a predictive check compares data sets.

use ndarray::{Array1, ArrayView1, ArrayView2, Axis};

use super::{quantile, sorted};
use crate::data::Column;
use crate::fit::Plan;
use crate::kernel::Matrix;
use crate::pairs::{pair_count, pairs};

/// The quantiles of each continuous variable that are checked.
pub const QUANTILES: [f64; 7] = [0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99];

/// A part of the rows is checked if it has so many.
const FEWEST_IN_PART: usize = 30;

/// Statistics of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Statistic {
    /// The share of each category, for each discrete variable in turn.
    Proportions,
    /// The [`QUANTILES`], for each continuous variable in turn.
    Quantiles,
    /// Spearman's correlation of each pair that has no unordered variable; zero if a variable is constant.
    Correlations,
    /// The share of each sum 0, 1, … of the codes, if at least two variables have ordered categories.
    SumScores,
    /// For each pair that has an unordered variable, Cohen's w of its table or the correlation ratio η of
    /// the other variable's ranks. [Rare levels](crate::ModelSettings::rare_levels) do not count.
    Associations,
    /// For each of the [`moderator_parts`] in turn, each pair's correlation or association in that
    /// part, less that in all rows.
    ByModerator,
}

/// The rows that have one value of a moderator or, if it is a number with more than three values, that
/// are in one third of them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ModeratorPart {
    /// The number of the covariate that is the moderator.
    pub covariate: usize,
    /// The lowest and the highest value in the part. Those of labels are their places.
    pub range: [f64; 2],
    /// Which third it is, from 0 for the lowest; `None` if it is one value.
    pub third: Option<usize>,
}

/// The parts of the rows that [`Statistic::ByModerator`] has: those of at least 30 rows, for each
/// moderator that is no product.
pub fn moderator_parts(plan: &Plan) -> Vec<ModeratorPart> {
    let mut parts = Vec::new();
    for moderator in plan.model_settings().moderators() {
        let [factor] = moderator.coding().factors() else { continue };
        let covariate = factor.covariate;
        let values = sorted(plan.table().design().covariates[covariate].values.iter().copied());
        let has_thirds = factor.labels == 0 && values.chunk_by(|a, b| a == b).nth(3).is_some();
        // Ties go together, by their mid-rank.
        let third = |value: f64| {
            let [below, up_to] =
                [values.partition_point(|&x| x < value), values.partition_point(|&x| x <= value)];
            has_thirds.then(|| 3 * (below + up_to) / (2 * values.len()))
        };
        let all = values.chunk_by(|&a, &b| a == b || has_thirds && third(a) == third(b));
        parts.extend(all.filter(|part| part.len() >= FEWEST_IN_PART).map(|part| {
            let range = [part[0], part[part.len() - 1]];
            ModeratorPart { covariate, range, third: third(part[0]) }
        }));
    }
    parts
}

/// The statistics of data sets like that of a plan.
pub(super) struct CheckedStatistics<'a> {
    plan: &'a Plan,
    parts: Vec<ModeratorPart>,
}

impl<'a> CheckedStatistics<'a> {
    pub const FAMILIES: [Statistic; 6] = [
        Statistic::Proportions,
        Statistic::Quantiles,
        Statistic::Correlations,
        Statistic::Associations,
        Statistic::ByModerator,
        Statistic::SumScores,
    ];

    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, parts: moderator_parts(plan) }
    }

    /// Those of one `family` in complete `values`.
    pub fn of(&self, family: Statistic, values: ArrayView2<'_, f64>) -> Vec<f64> {
        let table = self.plan.table();
        let columns = table.columns().iter().map(Column::scale).zip(values.columns());
        let discrete = columns.clone().filter_map(|(scale, codes)| Some((scale?, codes)));
        let ordered = discrete.clone().filter(|(scale, _)| !scale.is_unordered);
        let of_pairs = |are_signed: bool| {
            let is_ordered = |k: usize| !table.columns()[k].is_unordered();
            let found = pairs(table.columns().len()).zip(self.of_pairs(values));
            let wanted =
                found.filter(|&((a, b), _)| (is_ordered(a) && is_ordered(b)) == are_signed);
            wanted.map(|(_, statistic)| statistic).collect()
        };
        match family {
            Statistic::Proportions => {
                discrete.flat_map(|(scale, codes)| shares(scale.categories, codes)).collect()
            }
            Statistic::Quantiles => (columns.filter(|(scale, _)| scale.is_none()))
                .flat_map(|(_, column)| quantiles(column.iter().copied()))
                .collect(),
            Statistic::Correlations => of_pairs(true),
            Statistic::Associations if table.unordered().next().is_none() => Vec::new(),
            Statistic::Associations => of_pairs(false),
            Statistic::ByModerator if self.parts.is_empty() => Vec::new(),
            Statistic::ByModerator => self.by_moderator(values),
            Statistic::SumScores if ordered.clone().count() < 2 => Vec::new(),
            Statistic::SumScores => {
                let (mut sums, mut top) = (Array1::zeros(values.nrows()), 0);
                for (scale, codes) in ordered {
                    sums += &codes;
                    top += scale.categories - 1;
                }
                shares(top + 1, sums.view())
            }
        }
    }

    fn by_moderator(&self, values: ArrayView2<'_, f64>) -> Vec<f64> {
        let (overall, order) = (self.of_pairs(values), self.plan.table().columns().len());
        let excess = |&ModeratorPart { covariate, range: [low, high], .. }: &ModeratorPart| {
            let is_in_part =
                |&row: &usize| (low..=high).contains(&values[(row, order + covariate)]);
            let rows = Vec::from_iter((0..values.nrows()).filter(is_in_part));
            let in_part = self.of_pairs(values.select(Axis(0), &rows).view());
            in_part.into_iter().zip(&overall).map(|(in_part, overall)| in_part - overall)
        };
        self.parts.iter().flat_map(excess).collect()
    }

    /// The correlation or the association of every pair.
    fn of_pairs(&self, values: ArrayView2<'_, f64>) -> Vec<f64> {
        let (columns, rows) = (self.plan.table().columns(), values.nrows());
        if rows < 2 {
            return vec![0.0; pair_count(columns.len())];
        }
        let mut ranks = Matrix::zeros(columns.len(), rows);
        for (i, column) in columns.iter().enumerate() {
            let count = column.scale().map(|scale| scale.categories);
            unit_ranks(count, values.column(i), &mut ranks.row_mut(i)[..rows]);
        }
        let mut found = Vec::with_capacity(pair_count(columns.len()));
        for i in 0..columns.len() {
            ranks.dot_rows(i + 1..columns.len(), ranks.row(i), |_, r| found.push(r));
        }
        // By unordered column, the share of each level, or zero if it is rare.
        let levels = Vec::from_iter(columns.iter().enumerate().map(|(k, column)| {
            let count = column.scale().filter(|scale| scale.is_unordered)?.categories;
            let is_rare = |code| self.plan.model_settings().is_rare_level(k, code);
            let all = shares(count, values.column(k)).into_iter().enumerate();
            Some(Vec::from_iter(all.map(|(code, share)| if is_rare(code) { 0.0 } else { share })))
        }));
        for ((a, b), statistic) in pairs(columns.len()).zip(&mut found) {
            let codes = [values.column(a), values.column(b)];
            *statistic = match (&levels[a], &levels[b]) {
                (None, None) => continue,
                (Some(shares), None) => correlation_ratio(shares, codes[0], ranks.row(b)),
                (None, Some(shares)) => correlation_ratio(shares, codes[1], ranks.row(a)),
                (Some(first), Some(second)) => cohens_w([first, second], codes),
            };
        }
        found
    }
}

/// η² = Σ_c (the sum of the `unit` values in level c)² / n_c, over the levels that have `shares`.
fn correlation_ratio(shares: &[f64], codes: ArrayView1<'_, f64>, unit: &[f64]) -> f64 {
    let mut sums = vec![0.0; shares.len()];
    codes.iter().zip(unit).for_each(|(&code, value)| sums[code as usize] += value);
    let levels = sums.iter().zip(shares).filter(|(_, share)| **share > 0.0);
    (levels.map(|(sum, share)| sum * sum / share).sum::<f64>() / codes.len() as f64).sqrt()
}

/// w² = Σ (p_cd − p_c p_d)² / (p_c p_d), over the levels that have shares.
fn cohens_w([down, across]: [&[f64]; 2], [first, second]: [ArrayView1<'_, f64>; 2]) -> f64 {
    let (mut cells, step) = (Matrix::zeros(down.len(), across.len()), (first.len() as f64).recip());
    first.iter().zip(second).for_each(|(&c, &d)| cells[(c as usize, d as usize)] += step);
    let all = (0..down.len()).flat_map(|c| (0..across.len()).map(move |d| (c, d)));
    let square = |(c, d): (usize, usize)| match down[c] * across[d] {
        0.0 => 0.0,
        expected => (cells[(c, d)] - expected).powi(2) / expected,
    };
    all.map(square).sum::<f64>().sqrt()
}

/// The [`QUANTILES`] of some `values`.
pub(crate) fn quantiles(values: impl IntoIterator<Item = f64>) -> [f64; QUANTILES.len()] {
    let values = sorted(values);
    QUANTILES.map(|probability| quantile(&values, probability))
}

/// The share of each of the `count` codes.
pub(crate) fn shares(count: usize, codes: ArrayView1<'_, f64>) -> Vec<f64> {
    let mut counts = vec![0usize; count];
    codes.iter().for_each(|&code| counts[code as usize] += 1);
    counts.into_iter().map(|count| count as f64 / codes.len() as f64).collect()
}

/// Writes the mid-ranks of a column, centred and scaled to length 1.
fn unit_ranks(categories: Option<usize>, column: ArrayView1<'_, f64>, out: &mut [f64]) {
    // A mid-rank less the mean rank is (rows below − rows above)/2.
    if let Some(count) = categories {
        let shares = shares(count, column);
        let rank = |c: usize| shares[..c].iter().sum::<f64>() - shares[c + 1..].iter().sum::<f64>();
        let ranks: Vec<f64> = (0..count).map(rank).collect();
        out.iter_mut().zip(column).for_each(|(out, &code)| *out = ranks[code as usize]);
    } else {
        let mut order: Vec<(f64, usize)> = column.iter().copied().zip(0..).collect();
        order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut below = 0;
        for tied in order.chunk_by(|a, b| a.0 == b.0) {
            let above = order.len() - below - tied.len();
            tied.iter().for_each(|&(_, row)| out[row] = below as f64 - above as f64);
            below += tied.len();
        }
    }
    let length = out.iter().map(|rank| rank * rank).sum::<f64>().sqrt();
    if length > 0.0 {
        out.iter_mut().for_each(|rank| *rank /= length);
    }
}
