//! A cheap linear fit that precedes sampling. It gives the conditional sd s of each column, by which
//! standardised priors are stated, and the edges from which chains start.

use rayon::prelude::*;

use crate::data::{Column, DummyCoded, Strata, Table, Units};
use crate::error::Result;
use crate::kernel::{Matrix, add_scaled, dot};
use crate::math::logistic;
use crate::model::ggm::Observations;
use crate::pairs::{pair_count, pair_index, pairs};
use crate::prior::ReferenceScale;
use crate::progress::Progress;

/// The least share of a column's variance that the others are taken to leave unexplained.
const LEAST_RESIDUAL: f64 = 1e-5;

/// What linear regressions of each column on the others suggest.
pub(super) struct Pilot {
    pub reference_scales: Vec<ReferenceScale>,
    /// The pairs that a chain may start with, and the chance of each.
    pub start: Vec<(usize, f64)>,
}

impl Pilot {
    /// Every regression has the covariates, and is pooled within the `strata`.
    pub fn fit(original: &Table, strata: &Strata, progress: &Progress) -> Result<Self> {
        let DummyCoded { table, owners } = &original.dummy_coded()?;
        let mut of_original = ReferenceScale::given_or_alone(None, original)?.into_owned();
        let mut reference_scales = ReferenceScale::given_or_alone(None, table)?.into_owned();
        let order = reference_scales.len();
        let freedom = table.effective_rows() - (strata.count() + table.terms().len()) as f64;
        if freedom <= 1.0 {
            return Ok(Self { reference_scales: of_original, start: Vec::new() });
        }
        let scatter = scatter(&deviations(table, &reference_scales, strata)?, freedom, progress)?;
        let select = |j| progress.check().map(|()| Regression::select(&scatter, freedom, j));
        let sparse: Vec<Regression> =
            (0..order).into_par_iter().map(select).collect::<Result<_>>()?;
        let complete = inverse(&scatter, 1e-3 * LEAST_RESIDUAL * freedom);
        let left = freedom - (order - 1) as f64;
        for (j, reference_scale) in reference_scales.iter_mut().enumerate() {
            // Selection misses many small edges. The regression on all columns has them, but is
            // noisy with few rows left, so its residual variance is first raised by that noise.
            let mut share = sparse[j].residual_variance;
            if let Some(inverse) = complete.as_ref().filter(|_| left > 0.0) {
                share = share.min((8.0 / left).exp() / (inverse[(j, j)] * left));
            }
            // A discrete column that the others determine is still worth one row of doubt.
            let least = table.columns()[j].scale().map_or(LEAST_RESIDUAL, |_| freedom.recip());
            reference_scale.conditional_sd = reference_scale.sd * share.max(least).sqrt();
        }
        for (k, (scale, column)) in of_original.iter_mut().zip(original.columns()).enumerate() {
            let dummies = (0..order).filter(|&j| owners[j] == k);
            match complete.as_ref().filter(|_| left > 0.0) {
                _ if !column.is_unordered() => *scale = reference_scales[k],
                _ if original.common_levels(k).len() < 2 => {}
                None => {}
                Some(inverse) => {
                    let count = dummies.clone().count() as f64;
                    let squares = residual_squares(inverse, dummies.collect(), &reference_scales);
                    let variance = (8.0 / left).exp() * squares / (left + count);
                    let share = (variance / scale.sd.powi(2)).clamp(freedom.recip(), 1.0);
                    scale.conditional_sd = scale.sd * share.sqrt();
                }
            }
        }
        // The chance of an unordered column's edge is the largest that any of its levels has.
        let mut chances = vec![0.0f64; pair_count(of_original.len())];
        for (i, j) in pairs(order).filter(|&(i, j)| owners[i] != owners[j]) {
            let chance = &mut chances[pair_index(of_original.len(), owners[i], owners[j])];
            *chance = chance.max(0.5 * (sparse[i].chances[j] + sparse[j].chances[i]));
        }
        let start = chances.into_iter().enumerate().filter(|&(_, chance)| chance > 0.05);
        Ok(Self { reference_scales: of_original, start: start.collect() })
    }
}

/// The sum of the squares that all other columns leave of the indicators of an unordered column's
/// levels. The level that has none of the `dummies` is 1 less their sum. The `inverse` of the
/// cross-products is in the sds of these `scales`.
fn residual_squares(inverse: &Matrix, dummies: Vec<usize>, scales: &[ReferenceScale]) -> f64 {
    let Ok(residual) = inverse.submatrix(&dummies).inverse() else { return f64::INFINITY };
    let entry =
        |a: usize, b: usize| residual[(a, b)] * scales[dummies[a]].sd * scales[dummies[b]].sd;
    let places = 0..dummies.len();
    places.clone().map(|a| entry(a, a) + places.clone().map(|b| entry(a, b)).sum::<f64>()).sum()
}

/// Each column in its standard deviations, and each term, from the mean of the row's stratum.
fn deviations(
    table: &Table,
    reference_scales: &[ReferenceScale],
    strata: &Strata,
) -> Result<Table> {
    let rows_by_stratum = strata.rows(table.rows())?;
    let centre = |values: &mut Vec<f64>| {
        for rows in &rows_by_stratum {
            let observed = rows.iter().filter(|&&row| !values[row].is_nan());
            let total: f64 = observed.clone().map(|&row| table.weight(row)).sum();
            let mean = observed.map(|&row| table.weight(row) * values[row]).sum::<f64>() / total;
            rows.iter().for_each(|&row| values[row] -= mean);
        }
    };
    let centred = |(column, reference_scale): (&Column, &ReferenceScale)| {
        let units = Units { centre: reference_scale.centre, scale: reference_scale.sd };
        let mut values: Vec<f64> = column.values.iter().map(|&x| units.apply(x)).collect();
        centre(&mut values);
        if strata.count() > 1 && column.scale().is_none() {
            // Each stratum is scaled by its variance, which is what centring takes from the squares.
            let mut excess: Vec<f64> = values.iter().map(|x| x * x).collect();
            centre(&mut excess);
            values.iter_mut().zip(excess).for_each(|(x, excess)| *x /= (*x * *x - excess).sqrt());
        }
        Column::continuous(column.name.clone(), values)
    };
    let columns = table.columns().iter().zip(reference_scales).map(centred).collect();
    Ok(table.with_columns(columns)?.with_terms(centre))
}

/// The cross-products of centred columns. Missing cells count by their conditional mean and
/// variance, as in the EM algorithm, with a ridge that grows with the ratio of columns to rows.
fn scatter(centred: &Table, freedom: f64, progress: &Progress) -> Result<Matrix> {
    const ROUNDS: usize = 20;
    let order = centred.columns().len();
    let observations = Observations::new(centred, &vec![Units::IDENTITY; order], progress)?;
    let (mut values, mut variances) = (vec![0.0; observations.missing()], vec![1.0; order]);
    let mut scatter = Matrix::zeros(order, order);
    for round in 0..=ROUNDS {
        progress.check()?;
        observations.scatter(&values, &mut scatter);
        for &(row, j) in observations.cells() {
            scatter[(j, j)] += observations.share(row) * variances[j];
        }
        if round == ROUNDS || values.is_empty() {
            break;
        }
        let ridge = (order as f64).powi(2) / freedom + LEAST_RESIDUAL * freedom;
        let Some(inverse) = inverse(&scatter, ridge) else { break };
        let (mut rows, shifts) =
            (observations.fill(&values, 1.0), observations.shifts(&observations.slopes(&values)));
        (0..rows.rows()).for_each(|row| add_scaled(rows.row_mut(row), -1.0, shifts.row(row)));
        for (&(row, j), value) in observations.cells().iter().zip(&mut values) {
            *value -= dot(inverse.row(j), rows.row(row)) / inverse[(j, j)];
            rows[(row, j)] = *value - shifts[(row, j)];
            variances[j] = (inverse[(j, j)] * freedom).recip();
        }
    }
    Ok(scatter)
}

fn inverse(scatter: &Matrix, ridge: f64) -> Option<Matrix> {
    let order = scatter.rows();
    let ridged = Matrix::from_fn(order, order, |i, j| scatter[(i, j)] + ridge * f64::from(i == j));
    ridged.inverse().ok()
}

/// The regression of one column on those that forward selection finds for it.
struct Regression {
    residual_variance: f64,
    /// For each column, how likely a start is to have it as a neighbour.
    chances: Vec<f64>,
}

impl Regression {
    /// The most neighbours, which bounds the cost. The chains find any others.
    const MOST: usize = 40;

    /// A column enters if it lowers the extended BIC, which charges ln n + 2 ln p for it.
    fn select(scatter: &Matrix, freedom: f64, target: usize) -> Self {
        let order = scatter.rows();
        let charge = freedom.ln() + 2.0 * ((order - 1) as f64).ln();
        // The chances are tempered, so that the starts differ in all but the clearest edges.
        let chance = |deviance: f64| logistic(0.25 * (deviance - charge));
        // What the chosen columns leave of each column's squares, and of its products with the target.
        let mut squares: Vec<f64> = (0..order).map(|k| scatter[(k, k)]).collect();
        let mut products = scatter.row(target)[..order].to_vec();
        let (mut chosen, mut directions) = (Vec::new(), Vec::<Vec<f64>>::new());
        let floor = LEAST_RESIDUAL * freedom;
        loop {
            let residual = squares[target].max(floor);
            let deviance = |k: usize| {
                let gain = if k != target && squares[k] > floor {
                    products[k].powi(2) / squares[k]
                } else {
                    0.0
                };
                (freedom - chosen.len() as f64) * (residual / (residual - gain).max(floor)).ln()
            };
            let deviances: Vec<f64> = (0..order).map(deviance).collect();
            let best =
                (0..order).max_by(|&a, &b| deviances[a].total_cmp(&deviances[b])).unwrap_or(0);
            let is_full = chosen.len() >= Self::MOST.min(freedom as usize / 4);
            if is_full || deviances[best] <= charge {
                let left = freedom - chosen.len() as f64;
                let mut chances: Vec<f64> = deviances.into_iter().map(chance).collect();
                for (&k, gain) in chosen.iter().zip(gains(scatter, target, &chosen)) {
                    chances[k] = chance(left * (gain / residual).ln_1p());
                }
                return Self { residual_variance: residual / left, chances };
            }
            let mut direction = scatter.row(best)[..order].to_vec();
            directions
                .iter()
                .for_each(|earlier| add_scaled(&mut direction, -earlier[best], earlier));
            let length = squares[best].sqrt();
            direction.iter_mut().for_each(|entry| *entry /= length);
            squares.iter_mut().zip(&direction).for_each(|(square, entry)| *square -= entry * entry);
            add_scaled(&mut products, -direction[target], &direction);
            chosen.push(best);
            directions.push(direction);
        }
    }
}

/// The sum of squares that each of the `chosen` columns explains beyond the others.
fn gains(scatter: &Matrix, target: usize, chosen: &[usize]) -> Vec<f64> {
    let among = Matrix::from_fn(chosen.len(), chosen.len(), |a, b| scatter[(chosen[a], chosen[b])]);
    let Some(inverse) = inverse(&among, 0.0) else { return Vec::new() };
    let slope =
        |a| chosen.iter().enumerate().map(|(b, &k)| inverse[(a, b)] * scatter[(k, target)]).sum();
    (0..chosen.len()).map(|a| f64::powi(slope(a), 2) / inverse[(a, a)]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::normals;

    /// x_j = ρ x_{j−1} + noise, with unit variances. An inner column has s² = (1 − ρ²)/(1 + ρ²).
    fn chain(rows: usize, order: usize, rho: f64) -> Vec<Vec<f64>> {
        let mut columns = vec![normals(0, rows)];
        for j in 1..order {
            let step = |(x, noise): (&f64, f64)| rho * x + (1.0 - rho * rho).sqrt() * noise;
            columns.push(columns[j - 1].iter().zip(normals(j as u64, rows)).map(step).collect());
        }
        columns
    }

    fn pilot(columns: Vec<Vec<f64>>, strata: &Strata) -> Pilot {
        let named = |(j, values)| Column::continuous(format!("x{j}"), values);
        let table = Table::new(columns.into_iter().enumerate().map(named).collect()).unwrap();
        Pilot::fit(&table, strata, &Progress::default()).unwrap()
    }

    /// Asserts that the mean s of the inner columns, in their standard deviations, is within a `share` of the true one.
    fn assert_spread(pilot: &Pilot, rho: f64, share: f64) {
        let inner = &pilot.reference_scales[1..pilot.reference_scales.len() - 1];
        let mean = inner.iter().map(|y| y.conditional_sd / y.sd).sum::<f64>() / inner.len() as f64;
        let ratio = mean / ((1.0 - rho * rho) / (1.0 + rho * rho)).sqrt();
        assert!((ratio - 1.0).abs() < share, "{ratio}");
    }

    #[test]
    fn a_collinear_chain_gives_its_spreads_and_its_edges() {
        let pilot = pilot(chain(2000, 8, 0.995), &Strata::default());
        assert_spread(&pilot, 0.995, 0.03);
        let likely = pilot.start.iter().filter(|(_, chance)| *chance > 0.5).map(|&(edge, _)| edge);
        assert!(likely.eq((1..8).map(|j| pair_index(8, j - 1, j))));
    }

    #[test]
    fn the_spreads_hold_however_many_columns_there_are_to_the_rows() {
        for order in [30, 58, 60, 62, 200] {
            assert_spread(&pilot(chain(60, order, 0.9), &Strata::default()), 0.9, 0.15);
        }
    }

    #[test]
    fn missing_cells_do_not_hide_how_well_columns_predict_each_other() {
        let mut columns = chain(2000, 8, 0.95);
        for (j, column) in columns.iter_mut().enumerate() {
            let draws = normals(100 + j as u64, 2000);
            column.iter_mut().zip(draws).filter(|(_, z)| *z > 1.0).for_each(|(x, _)| *x = f64::NAN);
        }
        assert_spread(&pilot(columns, &Strata::default()), 0.95, 0.1);
    }

    #[test]
    fn a_shift_between_groups_is_no_spread() {
        let mut columns = chain(2000, 6, 0.5);
        columns[2][1000..].iter_mut().for_each(|x| *x += 5.0);
        let groups = Strata::of((0..2000).map(|row| if row < 1000 { "a" } else { "b" }));
        assert_spread(&pilot(columns, &groups), 0.5, 0.03);
    }
}
