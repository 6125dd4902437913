//! Networks whose weights change with moderators.

use rand::RngExt;

use super::*;
use crate::data::{Column, Covariate, Design, Scale};
use crate::mcmc::convergence::effective_size;
use crate::model::Model;
use crate::prior::{EdgePrior, Prior};
use crate::random::{accept, normal, stream};
use crate::settings::{Moderator, SamplerSettings, UpdateMethod};
use crate::testing::*;

fn model(table: &Table, moderators: Vec<Moderator>, usual: ModelSettings) -> ConditionalModel {
    let moderation = Moderation { moderators, ..Moderation::default() };
    let mut settings = ModelSettings { moderation: Some(moderation), ..usual };
    settings.resolve_defaults(table, &mut SamplerSettings::default()).unwrap();
    moderated_model(table, &settings, settings.moderation.as_ref().unwrap()).unwrap()
}

/// Weighted rows with a number, three labels and their product as moderators.
fn rich(kinds: &[Option<Scale>], missing: f64) -> ConditionalModel {
    let labels = (0..61).map(|row| ["a", "b", "c"][row % 3]);
    let covariates =
        vec![Covariate::linear("m", normals(5, 61)), Covariate::unordered("g", labels)];
    let weights = Some((0..61).map(|row| 1.0 + (row % 4) as f64).collect());
    let table = Table::clone(&factor_table(kinds.iter().copied(), 61, missing));
    let table = table.with_design(Design { covariates, weights, clusters: None }).unwrap();
    let moderators = vec![Moderator::of("m"), Moderator::of("g"), Moderator::product("g", "m")];
    model(&table, moderators, ModelSettings::default())
}

#[test]
fn gradients_caches_and_stored_chains_are_right() {
    let [binary, ordinal] = [2, 6].map(|categories| Some(Scale::ordinal(categories)));
    let blume_capel = Some(Scale::blume_capel(4, 1));
    assert_sound(rich(&[None, ordinal, None], 0.15), 0.1);
    for kinds in [[binary, blume_capel, ordinal], [None; 3]] {
        let mut model = rich(&kinds, 0.0);
        assert_gradient(&mut model, &Vec::from_iter((0..12).map(|k| k % 5 != 1)), 0.1);
        assert_caches_follow_moves(&mut model);
    }
}

#[test]
fn the_schema_names_every_slot_once() {
    let model = rich(&[None, Some(Scale::ordinal(4)), Some(Scale::ordinal(2))], 0.0);
    let schema = crate::model::Schema { held: vec![None; 12], ..model.schema() };
    schema.check(model.layout()).unwrap();
    let slots: usize = schema.blocks.iter().map(|block| block.slots.len()).sum();
    assert_eq!(slots, model.layout().recorded());
}

/// The log posterior, less the slabs, of an x with three categories and a continuous y, by definition.
/// The parameters are ω, δ, two thresholds, the effects of z on x and on its shape, the mean of y and
/// the effect of z on that, and ln s with its slope. The moderator column is z/2.
fn log_posterior(rows: &[[f64; 3]], mean_code: f64, effect_sd: f64, p: &[f64; 10]) -> f64 {
    let [omega, delta, first, second, beta, gamma, a, b, log_sd, slope] = *p;
    let sds = [1.0, 1.0, effect_sd, 2.0, 2.0, 2.0, 3.0, 2.0];
    let mut sum = -0.5 * (p[2..].iter().zip(sds).map(|(x, sd)| (x / sd).powi(2))).sum::<f64>();
    for &[x, y, z] in rows {
        let (weight, s) = (omega + delta * z / 2.0, (log_sd + slope * z / 2.0).exp());
        let u = (y - a - b * z) / s;
        let log_term = |c: usize| {
            let shape = [1.0, -2.0, 1.0][c] / 2f64.sqrt();
            [0.0, first, second][c]
                + c as f64 * (beta * z + 2.0 * weight * u)
                + shape * gamma * z / 2.0
        };
        let of_x = log_term(x as usize) - (0..3).map(|c| log_term(c).exp()).sum::<f64>().ln();
        sum += 0.5 * (of_x - s.ln() - 0.5 * (u - 2.0 * weight * (x - mean_code)).powi(2));
    }
    sum
}

#[test]
fn inclusion_probabilities_equal_those_of_a_plain_sampler() {
    const ROWS: usize = 40;
    let standard = |values: Vec<f64>| {
        let (mean, squares) = crate::math::mean_and_squares(&values);
        Vec::from_iter(values.iter().map(|x| (x - mean) / (squares / (ROWS - 1) as f64).sqrt()))
    };
    let (z, noise) = (standard(normals(1, ROWS)), normals(2, ROWS));
    let x = Vec::from_iter((0..ROWS).map(|row| (row % 3) as f64));
    let y = standard((0..ROWS).map(|v| (0.2 + 0.3 * z[v]) * (x[v] - 1.0) + noise[v]).collect());
    let columns = vec![Column::ordinal("x", &x), Column::continuous("y", y.clone())];
    let covariates = vec![Covariate::linear("z", z.iter().map(|z| 50.0 + 7.0 * z).collect())];
    let table = Table::new(columns).unwrap();
    let table = table.with_design(Design { covariates, ..Design::default() }).unwrap();
    let settings = ModelSettings {
        interaction_prior: Prior::Normal { scale: 0.3 },
        threshold_prior: Prior::Normal { scale: 1.0 },
        ..ModelSettings::default()
    };
    let model = model(&table, vec![Moderator::of("z")], settings);

    // A term that is not in the model keeps its prior, so a flip needs no proposal.
    let scale = crate::prior::ReferenceScale::alone(&table.columns()[0], None).unwrap();
    let rows = Vec::from_iter((0..ROWS).map(|v| [x[v], y[v], z[v]]));
    let log_density = |p: &[f64; 10], is_on: [bool; 2]| {
        let mut used = *p;
        (0..2).for_each(|k| used[k] *= f64::from(is_on[k]));
        log_posterior(&rows, scale.centre, 2.0 / scale.sd, &used)
            - 0.5 * (p[0] / 0.3).powi(2)
            - (2.0 * scale.sd * p[1] / 0.1).powi(2).ln_1p()
    };
    let (mut rng, mut p, mut is_on) = (stream(4, 0), [0.0; 10], [false; 2]);
    let (mut current, mut draws) = (log_density(&p, is_on), [const { Vec::new() }; 2]);
    for _ in 0..90_000 {
        for k in 0..12 {
            let (mut moved, mut flipped) = (p, is_on);
            match k {
                ..10 => moved[k] += 0.4 * normal(&mut rng),
                _ => flipped[k - 10] = rng.random(),
            }
            let proposed = log_density(&moved, flipped);
            if accept(proposed - current, &mut rng) {
                (p, is_on, current) = (moved, flipped, proposed);
            }
        }
        draws.iter_mut().zip(is_on).for_each(|(chain, is_on)| chain.push(f64::from(is_on)));
    }
    for method in [UpdateMethod::Nuts, UpdateMethod::AdaptiveMetropolis] {
        let prior = GraphPrior::Sampled(EdgePrior::Bernoulli(0.5));
        let summary = sample(&model, prior, &crate::testing::settings(method, 20_000)).1;
        for (found, chain) in summary.inclusions.iter().zip(&draws) {
            let mean = chain.iter().sum::<f64>() / chain.len() as f64;
            let error = (mean * (1.0 - mean) / effective_size(chain, 1)).sqrt().hypot(found.mcse);
            assert!(error < 0.015 && (0.1..0.9).contains(&mean), "{mean} ± {error} tests nothing");
            assert_within(found.probability, mean, error);
        }
    }
}
