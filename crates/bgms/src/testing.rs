//! What the unit tests share: fixtures, and the checks that every model must pass.

use std::sync::Arc;

use rand::RngExt;

use crate::data::{Column, Scale, Table};
use crate::kernel::{Matrix, dot};
use crate::math::{mean_and_squares, normal_cdf};
use crate::mcmc::convergence::effective_size;
use crate::mcmc::{Chain, Run};
use crate::model::{EdgeMoves, Model};
use crate::posterior::{Posterior, Summary};
use crate::prior::{EdgePrior, GraphPrior, Prior};
use crate::progress::Progress;
use crate::random::{self, stream};
use crate::settings::{ModelSettings, SamplerSettings, UpdateMethod};

/// One prior of each family, none with its default constants.
pub const FAMILIES: [Prior; 3] = [
    Prior::Normal { scale: 0.8 },
    Prior::Cauchy { scale: 0.6 },
    Prior::BetaPrime { alpha: 0.7, beta: 1.6 },
];

/// Settings whose priors do not depend on the data, so that tests can compute reference values.
pub fn plain() -> ModelSettings {
    let normal = Prior::Normal { scale: 1.0 };
    let threshold_prior = Prior::BetaPrime { alpha: 0.5, beta: 0.5 };
    ModelSettings {
        interaction_prior: normal,
        threshold_prior,
        means_prior: normal,
        ..ModelSettings::default()
    }
}

/// Monte Carlo checks allow this many standard errors, which chance exceeds once in 150,000.
pub const STANDARD_ERRORS: f64 = 4.5;

/// The tolerance is absolute up to 1, and relative beyond.
#[track_caller]
pub fn assert_close(found: f64, wanted: f64, tolerance: f64) {
    assert!((found - wanted).abs() <= tolerance * wanted.abs().max(1.0), "{found} is not {wanted}");
}

/// Checks an estimate against the truth, given its standard error.
#[track_caller]
pub fn assert_within(found: f64, wanted: f64, standard_error: f64) {
    let distance = (found - wanted).abs();
    assert!(
        distance <= STANDARD_ERRORS * standard_error,
        "{found} ± {standard_error} is not {wanted}"
    );
}

/// Checks the mean of a Markov chain against the truth.
#[track_caller]
pub fn assert_mean(draws: impl IntoIterator<Item = f64>, wanted: f64) {
    let draws: Vec<f64> = draws.into_iter().collect();
    let (mean, squares) = mean_and_squares(&draws);
    assert_within(mean, wanted, (squares / draws.len() as f64 / effective_size(&draws, 1)).sqrt());
}

pub fn normals(seed: u64, count: usize) -> Vec<f64> {
    let mut rng = stream(seed, 0);
    (0..count).map(|_| random::normal(&mut rng)).collect()
}

/// Columns that share one factor, with a share `missing` of the cells missing. `None` is continuous.
pub fn factor_table(
    kinds: impl Iterator<Item = Option<Scale>>,
    rows: usize,
    missing: f64,
) -> Arc<Table> {
    let (factor, mut rng) = (normals(1, rows), stream(2, 0));
    let column = |kind: Option<Scale>| {
        let values = factor.iter().map(|common| {
            let z = 0.6 * common + 0.8 * random::normal(&mut rng);
            let code = |scale: Scale| (normal_cdf(z) * scale.categories as f64).floor();
            if rng.random_bool(missing) { f64::NAN } else { kind.map_or(0.7 + 1.3 * z, code) }
        });
        column_of(kind, values.collect())
    };
    Arc::new(Table::new(kinds.map(column).collect()).unwrap())
}

/// A column of codes on this scale, or a continuous one.
pub fn column_of(kind: Option<Scale>, values: Vec<f64>) -> Column {
    match kind {
        Some(scale) => Column::coded("x", scale, values),
        None => Column::continuous("y", values),
    }
}

pub fn positive_definite(seed: u64, size: usize) -> Matrix {
    let entries = normals(seed, size * (size + 2));
    let rows: Vec<&[f64]> = entries.chunks(size + 2).collect();
    Matrix::from_fn(size, size, |i, j| dot(rows[i], rows[j]))
}

/// Four seeded chains.
pub fn settings(update_method: UpdateMethod, iter: usize) -> SamplerSettings {
    SamplerSettings { update_method, iter, seed: 1, ..SamplerSettings::default() }
}

/// Independent edges of this `probability`.
pub fn bernoulli(probability: f64) -> GraphPrior {
    GraphPrior::Sampled(EdgePrior::Bernoulli(probability))
}

/// The draws of a model's `chains`.
pub fn posterior<'a>(model: &'a dyn Model, chains: &'a [Chain]) -> Posterior<'a> {
    Posterior::new(model.layout(), chains.iter().map(Chain::draws))
}

/// Samples a model. The Bayes factors of the summary are posterior odds.
pub fn sample<M: Model + Clone + Sync>(
    model: &M,
    graph_prior: GraphPrior,
    settings: &SamplerSettings,
) -> (Vec<Chain>, Summary) {
    let progress = Progress::default();
    let run = Run::new(&mut model.clone(), graph_prior, settings).unwrap();
    let chains = run.sample(model, &progress).unwrap();
    let posterior = posterior(model, &chains);
    let summary = posterior.summarise(&vec![0.0; model.layout().indicators()], &progress).unwrap();
    (chains, summary)
}

/// Starts a model in `graph`, and moves every active coordinate by about `scale`.
pub fn scatter(model: &mut dyn Model, graph: &[bool], scale: f64) -> Vec<f64> {
    let mut rng = stream(2, 0);
    model.start(graph, &mut rng).unwrap();
    model.expand(&Progress::default()).unwrap();
    let mut point = vec![0.0; model.layout().slots()];
    model.coordinates(&mut point);
    model.layout().active(graph).for_each(|slot| point[slot] += scale * random::normal(&mut rng));
    model.move_to(&point);
    point
}

/// The log density and its gradient at the model's current point. The gradient is zero in inactive
/// slots.
pub fn density(model: &mut dyn Model) -> (f64, Vec<f64>) {
    let (mut point, mut all) =
        (vec![0.0; model.layout().slots()], vec![0.0; model.layout().slots()]);
    model.coordinates(&mut point);
    let log_density = model.log_density(&mut all);
    let mut gradient = vec![0.0; all.len()];
    model.layout().active(&model.state().graph).for_each(|slot| gradient[slot] = all[slot]);
    (log_density, gradient)
}

/// Checks the gradient against central differences, at a point that [`scatter`] chooses.
pub fn assert_gradient(model: &mut dyn Model, graph: &[bool], scale: f64) {
    const STEP: f64 = 1e-6;
    let point = scatter(model, graph, scale);
    let (log_density, gradient) = density(model);
    for slot in model.layout().active(graph).collect::<Vec<_>>() {
        let [below, above] = [-STEP, STEP].map(|step| {
            let mut moved = point.clone();
            moved[slot] += step;
            model.move_to(&moved);
            density(model).0
        });
        let rounding = 20.0 * f64::EPSILON * log_density.abs() / STEP;
        assert_close(gradient[slot], (above - below) / (2.0 * STEP), 1e-6 + rounding);
    }
}

/// Checks that imputation and edge moves leave the caches as a fresh computation gives them.
pub fn assert_caches_follow_moves<M: Model + Clone>(model: &mut M) {
    let (progress, mut rng) = (Progress::default(), stream(3, 0));
    let edges = model.layout().indicators();
    scatter(model, &vec![false; edges], 0.1);
    let mut moves = EdgeMoves::new(vec![1.0; edges], &progress);
    let (mut additions, mut deletions) = (0, 0);
    for _ in 0..30 {
        let before = model.state().graph.clone();
        model.impute(&mut rng).unwrap();
        model.move_edges(&mut moves, &mut rng).unwrap();
        for (&was, &is) in before.iter().zip(&model.state().graph) {
            (additions, deletions) =
                (additions + usize::from(is & !was), deletions + usize::from(was & !is));
        }
        let mut fresh = model.clone();
        fresh.restore(&model.state().clone()).unwrap();
        let (cached, recomputed) = (density(&mut model.clone()), density(&mut fresh));
        assert_close(cached.0, recomputed.0, 1e-10);
        cached.1.iter().zip(recomputed.1).for_each(|(&a, b)| assert_close(a, b, 1e-8));
    }
    assert!(additions > 0 && deletions > 0, "the moves were never accepted");
}

/// Checks that a chain that is stored and continued gives the draws of one that never stopped.
pub fn assert_chains_continue<M: Model + Clone + Sync>(
    model: &M,
    prior: GraphPrior,
    method: UpdateMethod,
) {
    let short = SamplerSettings { warmup: 250, chains: 1, ..settings(method, 45) };
    let whole = sample(model, prior.clone(), &SamplerSettings { iter: 100, ..short.clone() }).0;
    let stored = serde_json::to_string(&sample(model, prior.clone(), &short).0[0]).unwrap();
    let (mut chain, mut model) = (serde_json::from_str::<Chain>(&stored).unwrap(), model.clone());
    let run = Run::new(&mut model, prior, &short).unwrap();
    chain.extend(&mut model, &run, 55, &Progress::default()).unwrap();
    assert!(chain.draws() == whole[0].draws(), "the draws differ under {method:?}");
}

/// Checks the gradient at a point [scattered](scatter) by `scale`, the caches, and continuation.
pub fn assert_sound<M: Model + Clone + Sync>(mut model: M, scale: f64) {
    let graph: Vec<bool> = (0..model.layout().indicators()).map(|k| k % 3 != 1).collect();
    assert_gradient(&mut model, &graph, scale);
    for method in [UpdateMethod::Nuts, UpdateMethod::AdaptiveMetropolis] {
        assert_chains_continue(&model, GraphPrior::Sampled(EdgePrior::Bernoulli(0.5)), method);
    }
    assert_caches_follow_moves(&mut model);
}
