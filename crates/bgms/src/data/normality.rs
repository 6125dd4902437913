//! Whether a continuous column suits a model that takes it to be normal.

use super::basis::ridge_slopes;
use super::{Column, Table, Units};
use crate::kernel::{add_scaled, dot};
use crate::math::{normal_cdf, normal_quantile, sorted};

/// So strict that a table of a hundred normal columns has one ranked once in 200 times.
const LEVEL: f64 = 5e-5;

/// Beside discrete columns or covariates the model expects a mixture of normals, so the residuals of
/// a regression on them must fail too, at this level.
const RESIDUAL_LEVEL: f64 = 0.01;

/// Whether the continuous column `k`, which `units` standardise, fails the Shapiro-Francia test.
pub(super) fn is_clearly_not_normal(table: &Table, k: usize, units: Units) -> bool {
    let values: Vec<f64> = table.columns()[k].observed().map(|x| units.apply(x)).collect();
    let p_value = |values: &[f64]| shapiro_francia(values, table.design_effect);
    p_value(&values) < LEVEL
        && residuals(table, k, values).is_none_or(|left| p_value(&left) < RESIDUAL_LEVEL)
}

/// The p-value of Royston (1993). The sample size is divided by the `design_effect`, and capped at
/// 5000, since the formula ends there and a smaller departure from normality does no harm.
fn shapiro_francia(values: &[f64], design_effect: f64) -> f64 {
    let (values, count) = (sorted(values.iter().copied()), values.len() as f64);
    if count < 5.0 {
        return 1.0;
    }
    let blom = |rank: usize| normal_quantile((rank as f64 + 0.625) / (count + 0.25));
    let expected: Vec<f64> = (0..values.len()).map(blom).collect();
    let squares = dot(&values, &values) - values.iter().sum::<f64>().powi(2) / count;
    let statistic = dot(&values, &expected).powi(2) / (squares * dot(&expected, &expected));
    let u = (count / design_effect.max(1.0)).clamp(5.0, 5000.0).ln();
    let (mean, sd) = (-1.2725 + 1.0521 * (u.ln() - u), 1.0308 - 0.26758 * (u.ln() + 2.0 / u));
    normal_cdf((mean - (1.0 - statistic).max(0.0).ln()) / sd)
}

/// The residuals of column `k`'s centred `values` on the discrete columns and the covariates. `None`
/// without such predictors, or without ten rows for each. A missing predictor stands at its mean.
fn residuals(table: &Table, k: usize, mut values: Vec<f64>) -> Option<Vec<f64>> {
    let response = &table.columns()[k].values;
    let centred = |column: &Vec<f64>| {
        let codes = column.iter().zip(response).filter(|(_, y)| !y.is_nan()).map(|(x, _)| *x);
        let known = codes.clone().filter(|x| !x.is_nan());
        let mean = known.clone().sum::<f64>() / known.count() as f64;
        codes.map(|x| if x.is_nan() { 0.0 } else { x - mean }).collect()
    };
    let discrete = table.columns().iter().filter(|column| column.scale().is_some());
    let given = discrete.map(|column| &column.values).chain(table.terms());
    if !(1..values.len().div_ceil(10)).contains(&given.clone().count()) {
        return None;
    }
    let predictors: Vec<Vec<f64>> = given.map(centred).collect();
    let slopes = ridge_slopes(&values, &predictors, |_| 1.0, 1e-6)?;
    predictors.iter().zip(slopes).for_each(|(x, slope)| add_scaled(&mut values, -slope, x));
    Some(values)
}

impl Column {
    /// The rows of a continuous column whose values lie farther from the rest than the rest is
    /// wide, as typing errors and codes like 999 do. The rest is at least the central 90%.
    pub fn wild_rows(&self) -> Vec<usize> {
        let sorted = self.sorted();
        if self.scale().is_some() || sorted.len() < 20 {
            return Vec::new();
        }
        let (mut low, mut high) = (sorted.len() / 20, sorted.len() - 1 - sorted.len() / 20);
        loop {
            let width = sorted[high] - sorted[low];
            let is_near = |gap: f64| gap <= width || width == 0.0;
            if low > 0 && is_near(sorted[low] - sorted[low - 1]) {
                low -= 1;
            } else if high + 1 < sorted.len() && is_near(sorted[high + 1] - sorted[high]) {
                high += 1;
            } else {
                let is_wild = |row: &usize| {
                    self.values[*row] < sorted[low] || self.values[*row] > sorted[high]
                };
                return (0..self.values.len()).filter(is_wild).collect();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::normals;

    fn fails(values: Vec<f64>, beside: Column) -> bool {
        let table = Table::new(vec![Column::continuous("y", values), beside]).unwrap();
        is_clearly_not_normal(&table, 0, Units::standard(&table.columns()[0], None).unwrap())
    }

    #[test]
    fn the_test_has_its_level_on_normal_samples() {
        for rows in [20, 200, 2000] {
            let rejected =
                (0..2000).filter(|&seed| shapiro_francia(&normals(seed, rows), 1.0) < 0.05);
            // Binomial(2000, 0.05) has a standard deviation of 9.7.
            let count = rejected.count();
            assert!(count.abs_diff(100) < 35, "{count} of 2000 at {rows} rows");
        }
    }

    #[test]
    fn skew_counts_and_one_wild_value_fail() {
        let (z, other) = (normals(1, 300), || Column::continuous("x", normals(2, 300)));
        let shapes: [fn(usize, f64) -> f64; 3] =
            [|_, z| z.exp(), |_, z| z.max(0.0).round(), |row, z| if row == 7 { 25.0 } else { z }];
        for shape in shapes {
            assert!(fails(z.iter().enumerate().map(|(row, &z)| shape(row, z)).collect(), other()));
        }
        assert!(!fails(z, other()));
    }

    #[test]
    fn two_modes_that_a_discrete_column_explains_are_normal_enough() {
        let sex: Vec<f64> = (0..600).map(|row| f64::from(row % 2)).collect();
        let height: Vec<f64> = normals(1, 600).iter().zip(&sex).map(|(z, x)| z + 5.0 * x).collect();
        assert!(!fails(height.clone(), Column::ordinal("sex", &sex)));
        assert!(fails(height, Column::continuous("x", normals(2, 600))));
    }

    #[test]
    fn wild_values_are_found_at_both_ends_and_in_company() {
        let mut values = normals(1, 200);
        assert!(Column::continuous("x", values.clone()).wild_rows().is_empty());
        (values[3], values[50], values[51], values[90], values[91]) =
            (-99.0, 999.0, 999.0, 40.0, f64::NAN);
        assert_eq!(Column::continuous("x", values).wild_rows(), [3, 50, 51, 90]);
    }
}
