use libm::lgamma;
use rand::RngExt;

use super::*;
use crate::math::{log_beta, logistic};
use crate::model::omrf::Omrf;
use crate::pairs::pairs;
use crate::random::{Stream, stream};
use crate::testing::*;
use crate::{Column, ModelSettings, Progress, Table, UpdateMethod};

/// No constant has its default.
pub const UNEVEN: BlockPrior = BlockPrior {
    within: Beta { alpha: 3.0, beta: 0.8 },
    between: Beta { alpha: 0.6, beta: 2.5 },
    dirichlet_alpha: 1.5,
    lambda: 2.0,
};

/// Every partition, with its blocks numbered by first appearance.
pub fn partitions(nodes: usize) -> Vec<Vec<usize>> {
    (1..nodes).fold(vec![vec![0]], |shorter, _| {
        let grow = |labels: &Vec<usize>| {
            (0..=occupied(labels)).map(|next| [labels, &[next][..]].concat()).collect::<Vec<_>>()
        };
        shorter.iter().flat_map(grow).collect()
    })
}

pub fn occupied(labels: &[usize]) -> usize {
    labels.iter().max().unwrap() + 1
}

/// The prior of a partition, from the Dirichlet-multinomial probability of each of its labellings.
pub fn partition_prior(prior: &BlockPrior, labels: &[usize]) -> f64 {
    let (alpha, blocks) = (prior.dirichlet_alpha, occupied(labels));
    let size = |block| labels.iter().filter(|&&label| label == block).count() as f64;
    let by_sizes: f64 = (0..blocks).map(|block| lgamma(alpha + size(block)) - lgamma(alpha)).sum();
    let (mut poisson, mut sum) = ((-prior.lambda).exp(), 0.0);
    for k in (1..80).map(f64::from) {
        let labellings: f64 = (0..blocks).map(|used| k - used as f64).product();
        let log_each = by_sizes + lgamma(k * alpha) - lgamma(k * alpha + labels.len() as f64);
        sum += poisson * labellings * log_each.exp();
        poisson *= prior.lambda / k;
    }
    sum
}

/// For each block and pair of blocks: its beta prior, and the numbers of the pairs that it governs.
pub fn cells(prior: &BlockPrior, labels: &[usize]) -> Vec<(Beta, Vec<usize>)> {
    let cell = |(r, s)| {
        let ends = pairs(labels.len()).map(|(i, j)| (labels[i], labels[j]));
        let governed = ends.enumerate().filter(|&(_, ends)| ends == (r, s) || ends == (s, r));
        (if r == s { prior.within } else { prior.between }, governed.map(|(e, _)| e).collect())
    };
    (0..occupied(labels)).flat_map(|r| (0..=r).map(move |s| (r, s))).map(cell).collect()
}

/// Checks the frequencies of each number of blocks and of each pair being together, given the
/// unnormalised probability of every partition.
pub fn assert_partitions(draws: &[Blocks], weight: impl Fn(&[usize]) -> f64) {
    let nodes = draws[0].allocation().len();
    let weighted: Vec<_> = partitions(nodes).into_iter().map(|z| (weight(&z), z)).collect();
    let check = |holds: &dyn Fn(&[usize]) -> bool| {
        let mass: f64 = weighted.iter().filter(|(_, z)| holds(z)).map(|(weight, _)| weight).sum();
        let exact = mass / weighted.iter().map(|(weight, _)| weight).sum::<f64>();
        if exact * draws.len() as f64 > 100.0 {
            assert_mean(draws.iter().map(|draw| f64::from(holds(draw.allocation()))), exact);
        }
    };
    (1..=nodes).for_each(|blocks| check(&|labels| occupied(labels) == blocks));
    pairs(nodes).for_each(|(i, j)| check(&|labels| labels[i] == labels[j]));
}

/// The hyperparameters of a chain that holds the graph fixed.
pub fn given_graph(prior: &Hyperprior, graph: &[bool], draws: usize) -> Vec<Hyperparameters> {
    let mut rng = stream(1, 0);
    let mut current = prior.start(&mut rng);
    let step = |_| {
        prior.update(&mut current, graph, &mut rng);
        current.clone()
    };
    (0..draws + 100).map(step).collect::<Vec<_>>().split_off(100)
}

pub fn draw_graph(log_odds: impl IntoIterator<Item = f64>, rng: &mut Stream) -> Vec<bool> {
    log_odds.into_iter().map(|log_odds| rng.random_bool(logistic(log_odds))).collect()
}

#[test]
fn the_block_sampler_equals_enumeration() {
    // Two triangles joined by an edge, and a node that hangs from one of them.
    let edges = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5), (5, 6)];
    let graph: Vec<bool> = pairs(7).map(|pair| edges.contains(&pair)).collect();
    assert_eq!(partitions(7).len(), 877);
    for prior in [BlockPrior::default(), UNEVEN] {
        let posteriors = |labels: &[usize]| {
            cells(&prior, labels).into_iter().map(|(beta, governed)| {
                let edges = governed.iter().filter(|&&pair| graph[pair]).count();
                (beta, beta.given(edges, governed.len()), governed)
            })
        };
        let weight = |labels: &[usize]| {
            let log_ratios = posteriors(labels)
                .map(|(old, new, _)| log_beta(new.alpha, new.beta) - log_beta(old.alpha, old.beta));
            partition_prior(&prior, labels) * log_ratios.sum::<f64>().exp()
        };
        let hyperprior = Hyperprior::new(EdgePrior::Sbm(prior), 7, 21).unwrap();
        let draws = given_graph(&hyperprior, &graph, 60_000);
        let draws: Vec<Blocks> = draws.into_iter().filter_map(|draw| draw.blocks).collect();
        assert_partitions(&draws, weight);

        let total: f64 = partitions(7).iter().map(|labels| weight(labels)).sum();
        for pair in [0, 5, 11] {
            let mean = |z| posteriors(z).find(|cell| cell.2.contains(&pair)).unwrap().1.mean();
            let all = partitions(7);
            let exact = all.iter().map(|labels| weight(labels) * mean(labels)).sum::<f64>() / total;
            let sampled = draws.iter().filter_map(|draw| draw.pair_log_odds().nth(pair));
            assert_mean(sampled.map(logistic), exact);
        }
    }
}

#[test]
fn exact_draws_follow_the_prior() {
    let (mut rng, prior) = (stream(2, 0), UNEVEN);
    let draws: Vec<Blocks> = (0..40_000).map(|_| prior.draw(5, &mut rng)).collect();
    assert_partitions(&draws, |labels| partition_prior(&prior, labels));
    let first_pair = draws.iter().filter_map(|draw| draw.pair_log_odds().next());
    assert_mean(first_pair.map(logistic), prior.edge_probability());
}

#[test]
fn with_no_data_every_indicator_has_its_marginal_odds() {
    let shapes = Beta { alpha: 1.0, beta: 4.0 };
    for prior in [EdgePrior::BetaBernoulli(shapes), EdgePrior::Sbm(UNEVEN)] {
        // Five nodes, and an extra indicator for each.
        let (prior, mut rng) = (Hyperprior::new(prior, 5, 15).unwrap(), stream(3, 0));
        let mut current = prior.start(&mut rng);
        let step = |_| {
            let graph = draw_graph(prior.log_odds(&current), &mut rng);
            prior.update(&mut current, &graph, &mut rng);
            graph
        };
        let graphs: Vec<Vec<bool>> = (0..30_000).map(step).collect();
        for (k, log_odds) in
            prior.marginal_log_odds(&Progress::default()).unwrap().into_iter().enumerate()
        {
            assert_mean(graphs.iter().map(|graph| f64::from(graph[k])), logistic(log_odds));
        }
    }
}

#[test]
fn large_planted_blocks_are_found_within_the_default_warm_up() {
    for (nodes, count, within) in [(200, 1, 0.03), (200, 2, 0.1), (300, 6, 0.2), (300, 10, 0.3)] {
        let planted: Vec<usize> = (0..nodes).map(|node| node % count).collect();
        let truth = Blocks::new(&planted, |r, s| logit(if r == s { within } else { 0.01 }));
        let graph = draw_graph(truth.pair_log_odds(), &mut stream(4, 0));
        let prior = EdgePrior::Sbm(BlockPrior::default());
        let prior = Hyperprior::new(prior, nodes, graph.len()).unwrap();
        let last = given_graph(&prior, &graph, 400).pop().unwrap().blocks.unwrap();
        let found = last.allocation();
        let wrong =
            pairs(nodes).filter(|&(i, j)| (found[i] == found[j]) != (planted[i] == planted[j]));
        assert!(wrong.count() < graph.len() / (10 * count), "{count} blocks: {found:?}");
    }
}

#[test]
fn a_stored_chain_continues_with_its_hyperparameters() {
    let column = |seed| normals(seed, 40).iter().map(|&x| f64::from(x > 0.0)).collect::<Vec<_>>();
    let table = Table::new((0..5).map(|seed| Column::ordinal("x", &column(seed))).collect());
    let model = Omrf::new(table.unwrap().into(), &ModelSettings::default()).unwrap();
    for prior in [EdgePrior::BetaBernoulli(Beta::UNIFORM), EdgePrior::Sbm(UNEVEN)] {
        assert_chains_continue(&model, GraphPrior::Sampled(prior), UpdateMethod::Nuts);
    }
}

#[test]
fn extreme_shapes_give_finite_odds_and_others_are_refused() {
    let (mut rng, tiny) = (stream(6, 0), Beta { alpha: 1e-6, beta: 1e-6 });
    assert!((0..1000).all(|_| tiny.draw_log_odds(&mut rng).is_finite()));
    for bad in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert!(EdgePrior::BetaBernoulli(Beta { alpha: 1.0, beta: bad }).validate(3).is_err());
        assert!(EdgePrior::Sbm(BlockPrior { lambda: bad, ..UNEVEN }).validate(3).is_err());
    }
}
