use super::blocks::cell;
use super::tests::{UNEVEN, assert_partitions, draw_graph, partition_prior};
use super::*;
use crate::math::logistic;
use crate::mcmc::{Chain, Run};
use crate::model::Model;
use crate::model::ggm::{Ggm, JointPriorOdds, measure_edge_shift};
use crate::pairs::{pair_count, pairs};
use crate::posterior::Posterior;
use crate::prior::{PrecisionPrior, Prior, Rate, ScalePrior};
use crate::random::stream;
use crate::testing::*;
use crate::{Progress, SamplerSettings, UpdateMethod};

const NORMAL: Prior = Prior::Normal { scale: 1.0 };
const CAUCHY: Prior = Prior::Cauchy { scale: 1.0 };
const SPARSE: Beta = Beta { alpha: 1.0, beta: 4.0 };

fn precision_prior(slab: Prior, rate: f64, tilt: f64) -> PrecisionPrior {
    PrecisionPrior::new(slab, ScalePrior { shape: 1.0, rate: Rate::Absolute(rate) }, tilt).unwrap()
}

fn correction(prior: PrecisionPrior, order: usize) -> Correction {
    let shift = measure_edge_shift(prior, order, &Progress::default()).unwrap();
    Correction { shift, continuous: vec![true; order] }
}

fn corrected(prior: EdgePrior, correction: Correction) -> Hyperprior {
    let nodes = correction.continuous.len();
    let mut prior = Hyperprior::new(prior, nodes, pair_count(nodes)).unwrap();
    prior.correct(correction).unwrap();
    prior
}

/// A chain of the Gaussian model without data, whose Bayes factors are checked to be 1.
fn without_data(prior: PrecisionPrior, order: usize, edge_prior: EdgePrior, iter: usize) -> Chain {
    let (mut model, progress) = (Ggm::without_data(prior, order), Progress::default());
    let settings = SamplerSettings { chains: 1, ..settings(UpdateMethod::Auto, iter) };
    let mut run = Run::new(&mut model, GraphPrior::Sampled(edge_prior), &settings).unwrap();
    run.first_prior_mut().unwrap().correct(correction(prior, order)).unwrap();
    let chain = run.sample_chain(&mut model, 0, &progress).unwrap();
    let log_odds = run.marginal_log_odds(&progress).unwrap();
    let summary = Posterior::new(model.layout(), [chain.draws()]).summarise(&log_odds, &progress);
    for edge in summary.unwrap().inclusions {
        assert_within(edge.log_bf, 0.0, edge.se_rb.hypot(0.003));
    }
    chain
}

#[test]
fn prior_inclusion_probabilities_match_direct_integration() {
    // From Z of each graph on three nodes, by Monte Carlo, to within 0.005.
    let tilt = 0.5 * 3f64.ln();
    for (slab, tilt, wanted) in
        [(NORMAL, 0.0, 0.388), (NORMAL, tilt, 0.416), (CAUCHY, 0.0, 0.342), (CAUCHY, tilt, 0.369)]
    {
        let correction = correction(precision_prior(slab, 1.0, tilt), 3);
        let prior = corrected(EdgePrior::BetaBernoulli(Beta::UNIFORM), correction);
        let log_odds = prior.marginal_log_odds(&Progress::default()).unwrap();
        assert_close(logistic(log_odds[0]), wanted, 0.005);
    }
}

#[test]
fn the_normaliser_matches_enumeration_on_three_nodes() {
    // Z of the graphs with 0 to 3 edges, as above. Their rounding alone leaves 0.004 in ln Z.
    let by_edges = [1.0, 0.491, 0.241, 0.132];
    let shift = correction(precision_prior(NORMAL, 1.0, 0.0), 3).shift;
    for probabilities in [[0.5, 0.5, 0.5], [0.99, 0.99, 0.01], [0.9, 0.2, 0.6], [0.99; 3]] {
        let weight = |graph: usize| {
            let chance = |(e, p): (usize, &f64)| if graph >> e & 1 == 1 { *p } else { 1.0 - p };
            let nominal: f64 = probabilities.iter().enumerate().map(chance).product();
            nominal * by_edges[graph.count_ones() as usize]
        };
        let mut log_odds = [0.0; 6];
        pairs(3).zip(probabilities).for_each(|((i, j), p)| log_odds[cell(i, j)] = logit(p));
        let found = shift.tilt(&[1; 3], &log_odds).log_normaliser;
        let exact = (0..8).map(weight).sum::<f64>().ln();
        assert!((found - exact).abs() < 0.02, "{found} is not {exact} at {probabilities:?}");
    }
}

#[test]
fn the_mean_field_predicts_the_densities_of_unequal_blocks() {
    // A dense block of 8 beside a sparse one of 12, under a prior with large shifts.
    let (prior, progress) = (precision_prior(NORMAL, 5.0, 1.5), Progress::default());
    let labels: Vec<usize> = (0..20).map(|node| usize::from(node >= 8)).collect();
    let blocks = Blocks::new(&labels, |r, s| [3.0, -1.0, 0.5][cell(r, s)]);
    let nominal: Vec<f64> = blocks.pair_log_odds().collect();
    let sampled = JointPriorOdds::new(prior, 20).unwrap().by_pair(&nominal, 0.005, &progress);
    let shifts = correction(prior, 20).shift.tilt(&[8, 12], &blocks.log_odds).shifts;
    for (((i, j), sampled), nominal) in pairs(20).zip(sampled.unwrap()).zip(nominal) {
        let predicted = nominal + shifts[cell(labels[i], labels[j])];
        assert!((predicted - sampled).abs() < 0.05, "{predicted} is not {sampled} at ({i}, {j})");
    }
}

#[test]
fn with_no_data_theta_keeps_its_prior() {
    let beta_prime = Prior::BetaPrime { alpha: 0.5, beta: 0.5 };
    for (slab, order) in [(NORMAL, 2), (NORMAL, 6), (CAUCHY, 4), (beta_prime, 3)] {
        let prior = precision_prior(slab, 2.0, 0.5);
        let chain = without_data(prior, order, EdgePrior::BetaBernoulli(SPARSE), 20_000);
        let theta = chain.hyper_draws()[0].theta();
        assert_mean(theta.iter().copied(), 0.2);
        assert_mean(theta.iter().map(|&theta| f64::from(theta > 0.5)), 0.5f64.powi(4));
    }
}

#[test]
fn with_no_data_the_partition_keeps_its_prior() {
    for order in [2, 4] {
        let prior = precision_prior(NORMAL, 1.0, 0.5);
        let chain = without_data(prior, order, EdgePrior::Sbm(UNEVEN), 30_000);
        let widen = |labels: &[u32]| labels.iter().map(|&label| label as usize).collect::<Vec<_>>();
        let partitions = chain.hyper_draws()[0].partitions(30_000);
        let draws: Vec<Blocks> = partitions.map(|z| Blocks::new(&widen(z), |_, _| 0.0)).collect();
        assert_partitions(&draws, |labels| partition_prior(&UNEVEN, labels));
    }
}

#[test]
#[ignore = "slow; it measures the error of the approximation"]
fn the_number_of_blocks_keeps_its_prior_in_larger_networks() {
    const DRAWS: usize = 200_000;
    let blocks = BlockPrior::default();
    for (slab, rate, order) in [
        (NORMAL, 1.0, 4),
        (NORMAL, 1.0, 10),
        (NORMAL, 1.0, 20),
        (CAUCHY, 1.0, 10),
        (NORMAL, 5.0, 10),
    ] {
        let prior = precision_prior(slab, rate, 0.5 * (order as f64).ln());
        let chain = without_data(prior, order, EdgePrior::Sbm(blocks), DRAWS);
        let mut excess = vec![0.0_f64; order];
        let partitions = chain.hyper_draws()[0].partitions(DRAWS);
        partitions.for_each(|labels| excess[*labels.iter().max().unwrap() as usize] += 1.0);
        let exact = blocks.sample(order, 1).unwrap().take(5 * DRAWS);
        exact.for_each(|draw| excess[draw.occupied() - 1] -= 0.2);
        let distance = excess.iter().map(|count| count.abs()).sum::<f64>() / (2 * DRAWS) as f64;
        println!("{slab:?}, rate {rate}, {order} nodes: total variation {distance:.4}");
        assert!(distance < 0.03);
    }
}

#[test]
fn only_continuous_pairs_are_corrected() {
    // If each continuous edge multiplies Z by a constant, the table and the graph's draws are exact.
    const SHIFT: f64 = -2.0;
    let continuous = vec![true, false, true, true, false, true];
    let shifts = pairs(6).map(|(i, j)| if continuous[i] && continuous[j] { SHIFT } else { 0.0 });
    for edge_prior in [EdgePrior::BetaBernoulli(SPARSE), EdgePrior::Sbm(UNEVEN)] {
        let shift = EdgeShift::new(SHIFT, []);
        let prior = corrected(edge_prior, Correction { shift, continuous: continuous.clone() });
        let mut rng = stream(1, 0);
        let mut current = prior.start(&mut rng);
        let step = |_| {
            let log_odds = prior.log_odds(&current).into_iter().zip(shifts.clone());
            let graph = draw_graph(log_odds.map(|(nominal, shift)| nominal + shift), &mut rng);
            prior.update(&mut current, &graph, &mut rng);
            (graph, current.blocks.clone())
        };
        let (graphs, blocks): (Vec<_>, Vec<_>) = (0..40_000).map(step).unzip();
        let log_odds = prior.marginal_log_odds(&Progress::default()).unwrap();
        for (k, log_odds) in log_odds.into_iter().enumerate() {
            assert_mean(graphs.iter().map(|graph| f64::from(graph[k])), logistic(log_odds));
        }
        if let Some(blocks) = blocks.into_iter().collect::<Option<Vec<Blocks>>>() {
            assert_partitions(&blocks, |labels| partition_prior(&UNEVEN, labels));
        }
    }
}

#[test]
fn corrected_probabilities_leave_a_distant_start_whichever_way_the_shift_bends() {
    let graph = draw_graph(vec![logit(0.05); pair_count(150)], &mut stream(2, 0));
    let density = graph.iter().filter(|&&present| present).count() as f64 / graph.len() as f64;
    for far in [0.0, -2.0] {
        for edge_prior in [EdgePrior::BetaBernoulli(Beta::UNIFORM), EdgePrior::Sbm(UNEVEN)] {
            let shift = EdgeShift::new(-1.0, [(148.0, far)]);
            let wanted = logit(density) - shift.at(148.0 * density).0;
            let prior = corrected(edge_prior, Correction { shift, continuous: vec![true; 150] });
            let last = super::tests::given_graph(&prior, &graph, 100).pop().unwrap();
            let mut log_odds = prior.log_odds(&last);
            log_odds.sort_by(f64::total_cmp);
            let error = (graph.len() as f64 * density * (1.0 - density)).sqrt().recip();
            assert_within(log_odds[graph.len() / 2], wanted, error);
        }
    }
}
