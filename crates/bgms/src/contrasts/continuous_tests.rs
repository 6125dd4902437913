//! Comparisons that have continuous variables.

use rand::RngExt;

use super::tests::{assert_inclusions, model};
use super::*;
use crate::data::{Column, Covariate, Design};
use crate::mcmc::convergence::effective_size;
use crate::prior::Prior;
use crate::random::{normal, stream};
use crate::testing::*;
use crate::{Bgm, analysis};

/// Related columns, of which those with 0 categories are continuous, with a share of `holes`.
fn table(categories: &[usize], rows: usize, holes: f64) -> Table {
    let (mut rng, common) = (stream(1, 0), normals(2, rows));
    let column = |(k, &count): (usize, &usize)| {
        let value = |common: &f64| match 0.7 * common + normal(&mut rng) {
            _ if rng.random::<f64>() < holes => f64::NAN,
            x if count > 0 => (x + 1.0).round().clamp(0.0, count as f64 - 1.0),
            x => x,
        };
        let values = common.iter().map(value).collect();
        match count {
            0 => Column::continuous(k.to_string(), values),
            _ => Column::coded(k.to_string(), crate::data::Scale::ordinal(count), values),
        }
    };
    Table::new(categories.iter().enumerate().map(column).collect()).unwrap()
}

fn comparison(rows: usize, groups: usize) -> Comparison {
    Comparison {
        groups: (0..groups).map(|group| group.to_string()).collect(),
        membership: (0..rows).map(|row| row % groups).collect(),
        ..Comparison::of([""; 0])
    }
}

/// The default settings for so many `groups`, which the `rows` are in by turns.
pub(crate) fn compared(rows: usize, groups: usize) -> ModelSettings {
    ModelSettings::comparing(comparison(rows, groups))
}

fn models(holes: f64) -> impl Iterator<Item = ConditionalModel> {
    [(&[0, 0, 0, 0][..], 2), (&[0, 3, 0, 2], 3), (&[0, 4], 2)].into_iter().map(
        move |(kinds, groups)| {
            let covariates = vec![Covariate::linear("z", normals(3, 90))];
            let weights = Some((0..90).map(|row| 1.0 + (row % 4) as f64).collect());
            let design = Design { covariates, weights, clusters: None };
            model(&table(kinds, 90, holes).with_design(design).unwrap(), &comparison(90, groups))
        },
    )
}

#[test]
fn gradients_caches_and_stored_chains_are_right() {
    models(0.0).chain(models(0.15)).for_each(|model| assert_sound(model, 0.1));
}

#[test]
fn with_no_data_every_bayes_factor_is_one() {
    let normal = Prior::StandardizedNormal { scale: 0.2 };
    for kinds in [[0, 0, 0], [0, 3, 0], [2, 3, 2]] {
        let comparison = Comparison { difference_slab: normal, ..comparison(0, 2) };
        let fit = Bgm::new(table(&kinds, 0, 0.0)).compare(comparison).interaction_prior(normal);
        let fit = fit.iter(3000).seed(1).fit().unwrap();
        for edge in &fit.summary().inclusions {
            assert_within(edge.log_bf, 0.0, edge.se_rb.max(1e-12));
        }
        let whole = analysis::overall(&fit, Some(5000), 2, &Progress::default()).unwrap();
        assert_within(whole.log_bf, 0.0, whole.mcse.unwrap());
    }
}

/// The inclusion probabilities of three variables in two groups, with their standard errors, by a
/// plain Metropolis sampler that reads every row. An unused difference keeps its prior.
fn plain_sampler(groups: &[Vec<[f64; 3]>]) -> [(f64, f64); 3] {
    // The baseline r, the differences in r, and then the baselines and the differences of ln s.
    let log_density = |x: &[f64; 12], differs: &[bool; 3]| {
        let cauchy: f64 = x[..6].iter().map(|r| -(r / 0.1).powi(2).ln_1p()).sum();
        let mut sum = cauchy - x[6..].iter().map(|l| l * l / 18.0).sum::<f64>();
        for (rows, side) in groups.iter().zip([-0.5, 0.5]) {
            let r = |i: usize, j: usize| {
                x[i + j - 1] + side * f64::from(differs[i + j - 1]) * x[i + j + 2]
            };
            let s = [0, 1, 2].map(|i| (x[6 + i] + side * x[9 + i]).exp());
            for (i, j, k) in [(0, 1, 2), (1, 2, 0), (2, 0, 1)] {
                let residual =
                    |y: &[f64; 3]| y[i] / s[i] - r(i, j) * y[j] / s[j] - r(i, k) * y[k] / s[k];
                let squares: f64 = rows.iter().map(|y| residual(y).powi(2)).sum();
                sum -= 0.5 * ((rows.len() - 1) as f64 * s[i].ln() + 0.5 * squares);
            }
        }
        sum
    };
    let (mut rng, mut x, mut differs) = (stream(4, 0), [0.0; 12], [false; 3]);
    let (mut current, mut draws) = (log_density(&x, &differs), [const { Vec::new() }; 3]);
    for sweep in 0..60_000 {
        for k in 0..15 {
            let (mut moved, mut flipped) = (x, differs);
            match k {
                ..12 => {
                    moved[k] +=
                        0.3 * normal(&mut rng) * if k < 6 && sweep % 4 == 0 { 8.0 } else { 1.0 }
                }
                _ => flipped[k - 12] = rng.random(),
            }
            let proposed = log_density(&moved, &flipped);
            if crate::random::accept(proposed - current, &mut rng) {
                (x, differs, current) = (moved, flipped, proposed);
            }
        }
        draws.iter_mut().zip(differs).for_each(|(chain, is_on)| chain.push(f64::from(is_on)));
    }
    draws.map(|chain| {
        let mean = chain.iter().sum::<f64>() / chain.len() as f64;
        (mean, (mean * (1.0 - mean) / effective_size(&chain, 1)).sqrt())
    })
}

#[test]
fn inclusion_probabilities_equal_those_of_a_plain_sampler() {
    let mut columns = table(&[0, 0, 0], 60, 0.0).columns().to_vec();
    columns[0].values.iter_mut().step_by(2).for_each(|y| *y = 4.0 - 3.0 * *y);
    let standardised = |group: usize| {
        let scores = columns.iter().map(|column| {
            let values: Vec<f64> = column.values.iter().copied().skip(group).step_by(2).collect();
            let mean = values.iter().sum::<f64>() / 30.0;
            let sd = (values.iter().map(|y| (y - mean).powi(2)).sum::<f64>() / 29.0).sqrt();
            values.iter().map(|y| (y - mean) / sd).collect()
        });
        let scores: Vec<Vec<f64>> = scores.collect();
        (0..30).map(|row| [0, 1, 2].map(|k| scores[k][row])).collect()
    };
    let wanted = plain_sampler(&[standardised(0), standardised(1)]);
    let model = model(&Table::new(columns).unwrap(), &comparison(60, 2));
    assert_inclusions(&model, wanted, 0.01);
}
