//! What the terms of the covariates leave of each variable, on the scale that the model has for it.

use crate::data::Basis;
use crate::kernel::{Cholesky, Matrix, add_scaled, dot, exp_in_place};

/// The residuals of one regression. A row with a missing cell has zero in both vectors.
pub(super) struct Residuals {
    pub values: Vec<f64>,
    /// The variance of each, if the regression is right.
    pub variances: Vec<f64>,
}

impl Residuals {
    /// The residuals of least squares. Where cells are missing, repeated projections converge to them.
    pub fn linear(column: &[f64], basis: &Basis) -> Self {
        let known = || column.iter().filter(|x| !x.is_nan());
        let (count, largest) =
            (known().count(), known().fold(0.0, |most: f64, x| most.max(x.abs())));
        let mut values: Vec<f64> = column.iter().map(|x| x / largest).collect();
        for _ in 0..if count == column.len() { 1 } else { 30 } {
            let observed = values.iter().zip(column).filter(|(_, x)| !x.is_nan());
            let mean = observed.map(|(value, _)| value).sum::<f64>() / count as f64;
            values.iter_mut().for_each(|value| *value -= mean);
            clear_missing(&mut values, column);
            basis.remove_from(&mut values);
        }
        clear_missing(&mut values, column);
        let freedom = count.saturating_sub(1 + basis.0.len()).max(1);
        let mut variances = vec![dot(&values, &values) / freedom as f64; column.len()];
        clear_missing(&mut variances, column);
        Self { values, variances }
    }

    /// The codes less their means under an adjacent-category logit regression on the terms. Least
    /// squares would not do: the mean code is curved even where those log odds are straight.
    pub fn adjacent_categories(codes: &[f64], categories: usize, basis: &Basis) -> Self {
        const MOST_STEPS: usize = 30;
        let regression = Logits::new(codes, categories, basis);
        let mut parameters: Vec<f64> = regression.counts.iter().map(|n| (n + 0.5).ln()).collect();
        parameters.resize(categories + basis.0.len(), 0.0);
        let mut fitted = regression.at(parameters);
        for _ in 0..MOST_STEPS {
            let Some(step) = regression.newton_step(&fitted) else { break };
            let moved = |halvings: i32| {
                let mut parameters = fitted.parameters.clone();
                add_scaled(&mut parameters, 0.5f64.powi(halvings), &step);
                regression.at(parameters)
            };
            let better = (0..10).map(moved).find(|next| next.objective > fitted.objective);
            let Some(better) = better else { break };
            fitted = better;
        }
        fitted.residuals
    }

    /// The least-squares values of `column` about its mean, in units of its largest value. A
    /// missing cell counts as that mean.
    pub fn fitted(column: &[f64], basis: &Basis) -> Vec<f64> {
        let mut fitted = Self::linear(column, &Basis::default()).values;
        let mut left = fitted.clone();
        basis.remove_from(&mut left);
        add_scaled(&mut fitted, -1.0, &left);
        fitted
    }

    /// Their mean square over all rows.
    pub fn mean_square(&self) -> f64 {
        dot(&self.values, &self.values) / self.values.len() as f64
    }

    /// The first principal component of `all`, by power iteration. A curve that many variables share
    /// shows in it long before it does in any one, and it is such curves that make false edges.
    pub fn leading_component(all: &[Self], rows: usize) -> Self {
        let varying: Vec<(&[f64], f64)> = (all.iter())
            .map(|residuals| (&residuals.values[..], residuals.mean_square()))
            .filter(|(_, mean_square)| *mean_square > 0.0)
            .collect();
        let mut values = vec![0.0; rows];
        varying
            .iter()
            .for_each(|(column, square)| add_scaled(&mut values, square.powf(-0.5), column));
        for _ in 0..10 {
            let last = std::mem::replace(&mut values, vec![0.0; rows]);
            let length = (dot(&last, &last) * rows as f64).sqrt().max(f64::MIN_POSITIVE);
            for (column, square) in &varying {
                add_scaled(&mut values, dot(column, &last) / (square * length), column);
            }
        }
        let variances = vec![dot(&values, &values) / rows as f64; rows];
        Self { values, variances }
    }
}

fn clear_missing(values: &mut [f64], column: &[f64]) {
    values.iter_mut().zip(column).filter(|(_, x)| x.is_nan()).for_each(|(value, _)| *value = 0.0);
}

/// The regression P(c) ∝ exp(a_c + c zᵀβ), whose parameters are a and then β.
struct Logits<'a> {
    codes: &'a [f64],
    /// The uses of each category.
    counts: Vec<f64>,
    terms: &'a [Vec<f64>],
}

/// A logit regression at some parameters.
struct Fitted {
    parameters: Vec<f64>,
    /// The log likelihood, less the ridge.
    objective: f64,
    /// For each category, its probability in each row that is observed.
    chances: Vec<Vec<f64>>,
    means: Vec<f64>,
    residuals: Residuals,
}

impl<'a> Logits<'a> {
    fn new(codes: &'a [f64], categories: usize, basis: &'a Basis) -> Self {
        let mut counts = vec![0.0; categories];
        codes.iter().filter(|code| !code.is_nan()).for_each(|&code| counts[code as usize] += 1.0);
        Self { codes, counts, terms: &basis.0 }
    }

    /// The precision of a normal prior that keeps a parameter finite. A term has length 1, and so
    /// a variance of 1/n.
    fn ridge(&self, parameter: usize) -> f64 {
        if parameter < self.counts.len() { 1e-4 } else { 1e-2 / self.codes.len() as f64 }
    }

    fn at(&self, parameters: Vec<f64>) -> Fitted {
        let ((thresholds, slopes), rows) =
            (parameters.split_at(self.counts.len()), self.codes.len());
        let mut scores = vec![0.0; rows];
        self.terms
            .iter()
            .zip(slopes)
            .for_each(|(term, &slope)| add_scaled(&mut scores, slope, term));
        let logit = |code: usize, row: usize| thresholds[code] + code as f64 * scores[row];
        let peak =
            |row| (0..thresholds.len()).map(|code| logit(code, row)).fold(f64::MIN, f64::max);
        let peaks: Vec<f64> = (0..rows).map(peak).collect();
        let mut chances: Vec<Vec<f64>> = (0..thresholds.len())
            .map(|code| (0..rows).map(|row| logit(code, row) - peaks[row]).collect())
            .collect();
        chances.iter_mut().for_each(|logits| exp_in_place(logits));

        let penalty = |(k, x): (usize, &f64)| 0.5 * self.ridge(k) * x * x;
        let mut objective = -parameters.iter().enumerate().map(penalty).sum::<f64>();
        let (mut means, mut values, mut variances) =
            (vec![0.0; rows], vec![0.0; rows], vec![0.0; rows]);
        for (row, &code) in self.codes.iter().enumerate() {
            if code.is_nan() {
                chances.iter_mut().for_each(|chance| chance[row] = 0.0);
                continue;
            }
            let total: f64 = chances.iter().map(|chance| chance[row]).sum();
            objective += logit(code as usize, row) - peaks[row] - total.ln();
            chances.iter_mut().for_each(|chance| chance[row] /= total);
            let outcomes = || chances.iter().enumerate().map(|(c, chance)| (c as f64, chance[row]));
            means[row] = outcomes().map(|(c, chance)| c * chance).sum();
            variances[row] = outcomes().map(|(c, chance)| chance * (c - means[row]).powi(2)).sum();
            values[row] = code - means[row];
        }
        Fitted { parameters, objective, chances, means, residuals: Residuals { values, variances } }
    }

    /// `None` once the step would add less than 0.005 to the log likelihood.
    fn newton_step(&self, fitted: &Fitted) -> Option<Vec<f64>> {
        let Fitted { parameters, chances, means, residuals, .. } = fitted;
        let (first_slope, size) = (chances.len(), parameters.len());
        let (mut gradient, mut information) = (Vec::new(), Matrix::zeros(size, size));
        let mut set = |i: usize, j: usize, value: f64| {
            let entry = value + if i == j { self.ridge(i) } else { 0.0 };
            (information[(i, j)], information[(j, i)]) = (entry, entry);
        };
        for (c, chance) in chances.iter().enumerate() {
            let expected: f64 = chance.iter().sum();
            gradient.push(self.counts[c] - expected);
            (0..=c)
                .for_each(|d| set(c, d, expected * f64::from(c == d) - dot(chance, &chances[d])));
            let with_code: Vec<f64> =
                chance.iter().zip(means).map(|(chance, mean)| chance * (c as f64 - mean)).collect();
            for (k, term) in self.terms.iter().enumerate() {
                set(c, first_slope + k, dot(&with_code, term));
            }
        }
        for (k, term) in self.terms.iter().enumerate() {
            gradient.push(dot(term, &residuals.values));
            let weighted: Vec<f64> =
                term.iter().zip(&residuals.variances).map(|(z, v)| z * v).collect();
            (0..=k).for_each(|l| {
                set(first_slope + k, first_slope + l, dot(&weighted, &self.terms[l]))
            });
        }
        gradient
            .iter_mut()
            .enumerate()
            .for_each(|(k, slope)| *slope -= self.ridge(k) * parameters[k]);
        let mut step = gradient.clone();
        Cholesky::of(&information, size).ok()?.solve_in_place(&mut step);
        (dot(&step, &gradient) > 0.01).then_some(step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::normals;

    /// With an effect for each of two levels, both regressions give each level's observed mean.
    #[test]
    fn residuals_are_about_the_mean_of_each_level_where_cells_are_missing() {
        let level = |row: usize| f64::from(row < 100);
        let code = |(row, z): (usize, &f64)| match row % 7 {
            0 => f64::NAN,
            _ => (z + 1.5 * level(row)).round().clamp(0.0, 3.0),
        };
        let codes: Vec<f64> = normals(1, 300).iter().enumerate().map(code).collect();
        let basis = Basis::spanning([(0..300).map(level).collect()]);
        let mean = |row: usize| {
            let peers = (0..300).filter(|&k| level(k) == level(row) && !codes[k].is_nan());
            peers.clone().map(|k| codes[k]).sum::<f64>() / peers.count() as f64
        };
        let (linear, logit) =
            (Residuals::linear(&codes, &basis), Residuals::adjacent_categories(&codes, 4, &basis));
        for (row, code) in codes.iter().enumerate() {
            let wanted = if code.is_nan() { 0.0 } else { code - mean(row) };
            // Least squares is in units of the largest value. Newton stops within 0.1 standard errors.
            assert!((3.0 * linear.values[row] - wanted).abs() < 1e-9);
            assert!((logit.values[row] - wanted).abs() < 0.01);
        }
    }
}
