//! Covariates, weights and known edges in every model.

use std::sync::Arc;

use super::{Fit, Plan};
use crate::data::{Column, Covariate, Design, Scale, Table};
use crate::kernel::{Cholesky, Matrix, dot};
use crate::math::log_add_exp;
use crate::model::Model;
use crate::model::ggm::Ggm;
use crate::model::mixed::Mixed;
use crate::model::omrf::Omrf;
use crate::prior::{Beta, BlockPrior, EdgePrior, GraphPrior, PrecisionGraphPrior, Prior};
use crate::progress::Progress;
use crate::settings::{ModelSettings, UpdateMethod};
use crate::testing::*;
use crate::{SamplerSettings, Verdict};

const ROWS: usize = 60;

/// A column for each of `kinds`: its number of categories, or 0 for a continuous one.
pub fn table(kinds: &[usize], missing: bool) -> Table {
    let age = normals(50, ROWS);
    let column = |(k, &categories): (usize, &usize)| {
        let latent = normals(k as u64, ROWS).into_iter().zip(&age).map(|(e, z)| e + 0.5 * z);
        let cell = |(row, x): (usize, f64)| match categories {
            _ if missing && row % 7 == k => f64::NAN,
            0 => x,
            _ => (x + 0.5 * categories as f64).floor().clamp(0.0, categories as f64 - 1.0),
        };
        let (name, values) = (format!("x{k}"), latent.enumerate().map(cell).collect());
        match categories {
            0 => Column::continuous(name, values),
            _ => Column::coded(name, Scale::ordinal(categories), values),
        }
    };
    let columns = kinds.iter().enumerate().map(column).collect();
    let site = Covariate::unordered("site", (0..ROWS).map(|row| ["a", "b", "c"][row % 5 % 3]));
    let weights = Some(normals(51, ROWS).iter().map(|z| 1.3f64.powf((2.0 * z).round())).collect());
    let design =
        Design { covariates: vec![Covariate::linear("age", age), site], weights, clusters: None };
    let mut table = Table::new(columns).unwrap().with_design(design).unwrap();
    table.design_effect = 1.3;
    table
}

#[test]
fn every_model_keeps_its_gradient_its_caches_and_its_chains() {
    let (settings, progress) = (ModelSettings::default(), Progress::default());
    let of = |kinds: &[usize]| Arc::new(table(kinds, true));
    assert_sound(Omrf::new(of(&[2, 3, 4]), &settings).unwrap(), 0.2);
    assert_sound(Ggm::new(of(&[0, 0, 0]), &settings, &progress).unwrap(), 0.2);
    assert_sound(Mixed::new(of(&[2, 0, 3, 0]), &settings, &progress).unwrap(), 0.2);
}

/// Asserts that the log density changes between two points as `plain(parameters)` does.
fn assert_density(model: &mut dyn Model, plain: impl Fn(&[f64]) -> f64) {
    let graph = vec![true; model.layout().indicators()];
    let gaps = [0.1, 0.3].map(|scale| {
        scatter(model, &graph, scale);
        density(model).0 - plain(&model.state().parameters)
    });
    assert_close(gaps[0], gaps[1], 1e-6);
}

#[test]
fn the_pseudolikelihood_is_the_weighted_sum_of_conditionals_over_the_design_effect() {
    let table = Arc::new(table(&[2, 2], false));
    let flat = Prior::Normal { scale: 1e6 };
    let settings = ModelSettings { interaction_prior: flat, threshold_prior: flat, ..plain() };
    let x = |i: usize, row: usize| table.columns()[i].values[row];
    assert_density(&mut Omrf::new(table.clone(), &settings).unwrap(), |parameters| {
        let of_variable = |i: usize| {
            let effects = &parameters[2 + 3 * i..][..3];
            let of_row = |row: usize| {
                let terms: Vec<f64> = table.terms().iter().map(|term| term[row]).collect();
                let odds =
                    parameters[i] + 2.0 * parameters[8] * x(1 - i, row) + dot(effects, &terms);
                table.weight(row) * (x(i, row) * odds - log_add_exp(0.0, odds))
            };
            let s = crate::prior::ReferenceScale::alone(&table.columns()[i], table.weights())
                .unwrap()
                .sd;
            0.5 / 1.3 * (0..ROWS).map(of_row).sum::<f64>() - dot(effects, effects) * s * s / 8.0
        };
        of_variable(0) + of_variable(1)
    });
}

#[test]
fn gaussian_effects_are_those_of_weighted_least_squares() {
    let table = Arc::new(table(&[0, 0], false));
    let settings = ModelSettings { standardize: false, ..plain() };
    let model = Ggm::new(table.clone(), &settings, &Progress::default()).unwrap();
    let sampler = crate::testing::settings(UpdateMethod::Gibbs, 4000);
    let summary = sample(&model, GraphPrior::Fixed(vec![false]), &sampler).1;

    let regressor = |t: usize, row: usize| table.terms().get(t).map_or(1.0, |term| term[row]);
    let sum =
        |of: &dyn Fn(usize) -> f64| (0..ROWS).map(|v| table.weight(v) * of(v) / 1.3).sum::<f64>();
    let gram = Matrix::from_fn(4, 4, |s, t| sum(&|v| regressor(s, v) * regressor(t, v)));
    let (gram, y) = (Cholesky::of(&gram, 4).unwrap(), &table.columns()[1].values);
    let products: Vec<f64> = (0..4).map(|t| sum(&|v| regressor(t, v) * y[v])).collect();
    let mut slopes = products.clone();
    gram.solve_in_place(&mut slopes);
    // Without edges, Θ_jj is gamma, and the slopes are normal given it.
    let shape = 0.5 * (ROWS as f64 / 1.3 - 4.0) + settings.tilt(2) + 1.0;
    let rate = 0.5 * (sum(&|v| y[v] * y[v]) - dot(&slopes, &products)) + 0.5;
    assert_within(summary.estimates[1].mean, shape / rate, summary.estimates[1].mcse);
    for (t, found) in summary.estimates[6..].iter().enumerate() {
        let mut unit: Vec<f64> = (0..4).map(|s| f64::from(s == t)).collect();
        gram.solve_in_place(&mut unit);
        assert_within(found.mean, slopes[t], found.mcse);
        assert_within(found.sd, (unit[t] * rate / (shape - 1.0)).sqrt(), found.mcse);
    }
}

#[test]
fn both_samplers_agree_on_mixed_data_with_missing_cells() {
    let table = Arc::new(table(&[2, 0, 0], true));
    let model = Mixed::new(table, &ModelSettings::default(), &Progress::default()).unwrap();
    let [nuts, walk] = [(UpdateMethod::Nuts, 2000), (UpdateMethod::AdaptiveMetropolis, 6000)].map(
        |(method, iter)| {
            sample(&model, GraphPrior::Fixed(vec![true; 3]), &settings(method, iter)).1
        },
    );
    for (a, b) in nuts.estimates.iter().zip(&walk.estimates) {
        assert_within(a.mean, b.mean, a.mcse.hypot(b.mcse));
    }
}

/// A run without data on five variables, with a triangle's two sides forced and two pairs forbidden.
fn prior_run(categories: usize, model: ModelSettings) -> Fit {
    let column = |k| match categories {
        0 => Column::continuous(format!("x{k}"), Vec::new()),
        _ => Column::coded(format!("x{k}"), Scale::ordinal(categories), Vec::new()),
    };
    let named =
        |pairs: [(u8, u8); 2]| pairs.map(|(a, b)| (format!("x{a}"), format!("x{b}"))).to_vec();
    let (forced_edges, forbidden_edges) = (named([(0, 1), (2, 1)]), named([(0, 4), (3, 4)]));
    let model = ModelSettings { forced_edges, forbidden_edges, ..model };
    let (sampler, progress) =
        (SamplerSettings { iter: 8000, seed: 1, ..Default::default() }, Progress::default());
    let table = Table::new((0..5).map(column).collect()).unwrap();
    Plan::new(table, model, &sampler, &progress).unwrap().fit(&progress).unwrap()
}

#[test]
fn free_pairs_keep_their_prior_beside_known_ones() {
    let beta = Beta { alpha: 1.0, beta: 3.0 };
    let blocks =
        BlockPrior { within: Beta { alpha: 4.0, beta: 1.0 }, between: beta, ..Default::default() };
    for (edge_prior, probability) in [
        (EdgePrior::Bernoulli(0.3), 0.3),
        (EdgePrior::BetaBernoulli(beta), 0.25),
        (EdgePrior::Sbm(blocks), blocks.edge_probability()),
    ] {
        for categories in [0, 2] {
            let fit =
                prior_run(categories, ModelSettings { edge_prior: edge_prior.clone(), ..plain() });
            for (k, edge) in fit.summary().inclusions.iter().enumerate() {
                match k {
                    0 | 4 => assert_eq!(
                        (edge.verdict(10.0), edge.raw_probability),
                        (Verdict::Forced, 1.0)
                    ),
                    3 | 9 => assert_eq!(
                        (edge.verdict(10.0), edge.raw_probability),
                        (Verdict::Forbidden, 0.0)
                    ),
                    // The Z-ratio engine is good to 0.002 in log odds.
                    _ => assert_within(edge.probability, probability, edge.mcse.hypot(5e-4)),
                }
            }
        }
    }
}

#[test]
fn the_joint_prior_s_odds_are_those_given_the_known_pairs() {
    let (edge_prior, precision_graph_prior) =
        (EdgePrior::Bernoulli(0.5), PrecisionGraphPrior::Joint);
    let fit = prior_run(
        0,
        ModelSettings { edge_prior, precision_graph_prior, delta: Some(0.0), ..plain() },
    );
    let edges = &fit.summary().inclusions;
    // The odds have a Monte Carlo error of 0.01.
    for edge in edges.iter().filter(|edge| edge.held.is_none()) {
        assert_within(edge.log_bf, 0.0, edge.se_rb.hypot(0.01));
    }
    assert!(edges.iter().filter(|edge| edge.held.is_some()).all(|edge| edge.log_bf.is_nan()));
}
