//! Whole chains under the hierarchical prior, and the gauge.

use super::cell::SlabFamily;
use super::saddle::Transforms;
use super::tests::{engine, unit_cell};
use super::*;
use crate::mcmc::{Chain, Run};
use crate::model::Model;
use crate::model::ggm::Ggm;
use crate::pairs::pair_count;
use crate::prior::ZRatioMethod;
use crate::prior::{Beta, BlockPrior, EdgePrior, GraphPrior};
use crate::progress::Progress;
use crate::settings::{SamplerSettings, UpdateMethod};
use crate::testing::{assert_mean, settings};

/// A model without data, and a run on it through `engine`.
fn prior_only(engine: &Engine, edge_prior: EdgePrior, settings: &SamplerSettings) -> (Ggm, Run) {
    let &Recipe { cell, nodes, .. } = engine.constants().recipe();
    let mut model = Ggm::without_data(cell.prior().unwrap(), nodes);
    let mut run = Run::new(&mut model, GraphPrior::Sampled(edge_prior), settings).unwrap();
    let indicators = (0..pair_count(nodes)).collect();
    run.normalise(
        Hierarchy::new(engine.clone(), indicators, settings.zratio_gauge_sweeps).unwrap(),
    )
    .unwrap();
    (model, run)
}

fn sample(engine: &Engine, edge_prior: EdgePrior, settings: &SamplerSettings) -> Chain {
    let (mut model, run) = prior_only(engine, edge_prior, settings);
    run.sample_chain(&mut model, 0, &Progress::default()).unwrap()
}

fn gauge(engine: &Engine, edge_prior: EdgePrior) -> (Gauge, Vec<String>, f64) {
    let chain = sample(engine, edge_prior, &settings(UpdateMethod::Gibbs, 3000));
    let messages =
        doubts(engine.constants(), chain.zratio().into_iter(), true).map(|(text, _)| text);
    let inclusion = chain.draws().inclusion_probabilities();
    let density = inclusion.iter().sum::<f64>() / inclusion.len() as f64;
    (chain.zratio().unwrap().gauge.clone().unwrap(), messages.collect(), density)
}

/// An engine that claims to be for `cell`, but holds the regression of a cell with another η.
fn biased(cell: Cell, nodes: usize, eta: f64) -> Engine {
    let other = engine(Cell { eta, ..cell }, nodes, ZRatioMethod::Calibrated).constants().clone();
    let recipe = Recipe { cell, ..other.recipe };
    Engine::new(Constants { recipe, transforms: Transforms::new(&cell), ..other }).unwrap()
}

#[test]
fn every_sampler_returns_the_stated_edge_prior() {
    const NODES: usize = 4;
    let default = Cell::default_for(NODES);
    for cell in [default, Cell { slab: SlabFamily::Cauchy, shape: 2.0, ..default }] {
        let engine = engine(cell, NODES, ZRatioMethod::Calibrated);
        for method in [UpdateMethod::Gibbs, UpdateMethod::AdaptiveMetropolis, UpdateMethod::Nuts] {
            let chain = sample(&engine, EdgePrior::Bernoulli(0.6), &settings(method, 6000));
            let edges = chain.draws().iter().map(|active| (active.count() - NODES) as f64);
            assert_mean(edges, 0.6 * pair_count(NODES) as f64);
        }
    }
}

#[test]
fn theta_keeps_its_prior_without_a_correction() {
    let engine = engine(Cell::default_for(4), 4, ZRatioMethod::Calibrated);
    let prior = EdgePrior::BetaBernoulli(Beta { alpha: 2.0, beta: 3.0 });
    let chain = sample(&engine, prior, &settings(UpdateMethod::Gibbs, 20_000));
    assert_mean(chain.hyper_draws()[0].theta().iter().copied(), 0.4);
}

#[test]
fn a_biased_estimator_raises_each_flag_and_its_harm_is_predicted() {
    let half = || EdgePrior::Bernoulli(0.5);
    for shape in [1.0, 2.0] {
        let cell = Cell { shape, ..unit_cell(12) };
        let (sound, messages, _) = gauge(&engine(cell, 12, ZRatioMethod::Calibrated), half());
        assert!(!sound.flips.is_flagged() && !sound.harm.is_flagged() && messages.is_empty());

        let (Gauge { flips, harm }, messages, density) = gauge(&biased(cell, 12, 1.7), half());
        assert!(flips.is_flagged() && harm.is_flagged(), "{flips:?}, {harm:?}");
        assert!(messages[0].contains("reverse up to") && messages[0].contains("shift the mean"));
        // The prediction is of first order, and comes from one graph.
        assert!((harm.shift / (density - 0.5) - 1.0).abs() < 0.2, "{harm:?}, {density}");
    }
}

#[test]
fn a_prior_that_learns_turns_a_small_error_into_harm() {
    let slightly_off = biased(unit_cell(12), 12, 1.04);
    let (fixed, ..) = gauge(&slightly_off, EdgePrior::Bernoulli(0.5));
    assert!(!fixed.harm.is_flagged() && fixed.harm.amplification == Some(1.0));
    let (learning, messages, _) =
        gauge(&slightly_off, EdgePrior::BetaBernoulli(Beta { alpha: 2.0, beta: 2.0 }));
    assert!(learning.harm.is_flagged() && !learning.flips.is_flagged(), "{learning:?}");
    assert!(!messages[0].contains("reverse"));
    // With equal inclusion probabilities, 1/(1 − g) = (a + b + E)/(a + b).
    assert!((learning.harm.amplification.unwrap() / 17.5 - 1.0).abs() < 0.05);
    assert_eq!(
        gauge(&slightly_off, EdgePrior::Sbm(BlockPrior::default())).0.harm.predicted(),
        None
    );
}

#[test]
fn neither_the_gauge_nor_the_cache_nor_a_pause_changes_a_chain() {
    let prior = || EdgePrior::Bernoulli(0.5);
    for (estimator, method) in [
        (ZRatioMethod::Calibrated, UpdateMethod::Gibbs),
        (ZRatioMethod::Surface, UpdateMethod::Nuts),
        (ZRatioMethod::Additive, UpdateMethod::AdaptiveMetropolis),
    ] {
        let engine = engine(Cell::default_for(7), 7, estimator);
        let whole = SamplerSettings { warmup: 60, ..settings(method, 100) };
        let cold = sample(&engine, prior(), &whole);
        let warm =
            sample(&engine, prior(), &SamplerSettings { zratio_gauge_sweeps: 0, ..whole.clone() });
        assert!(cold.draws() == warm.draws());
        let [first, second] = [&cold, &warm].map(|chain| chain.zratio().unwrap());
        assert!(first.counters.misses > 0 && second.counters.misses == 0 && second.gauge.is_none());
        assert_eq!(first.counters.evaluations, 160 * 21);

        let (mut model, run) = prior_only(&engine, prior(), &SamplerSettings { iter: 45, ..whole });
        let part = run.sample_chain(&mut model, 0, &Progress::default()).unwrap();
        assert_eq!(model.state(), part.state());
        let mut chain: Chain =
            serde_json::from_str(&serde_json::to_string(&part).unwrap()).unwrap();
        chain.extend(&mut model, &run, 55, &Progress::default()).unwrap();
        assert!(chain.draws() == cold.draws());
        assert_eq!(chain.zratio().unwrap().gauge, first.gauge);
    }
}
