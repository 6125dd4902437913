//! The references against brute force, and the estimators against the references.

use rand::RngExt;
use rand_distr::{Cauchy, Gamma};

use super::block::Mediators;
use super::cell::SlabFamily;
use super::oracle::block_log_ratio;
use super::saddle::Transforms;
use super::training::{Pattern, random_graph};
use super::whole_graph::WholeGraph;
use super::*;
use crate::error::Error;
use crate::graph::Adjacency;
use crate::kernel::Cholesky;
use crate::model::EdgeMoves;
use crate::pairs::{pair_count, pairs};
use crate::prior::ZRatioMethod;
use crate::progress::Progress;
use crate::random::{self, stream};
use crate::testing::{assert_close, assert_within};

const METHODS: [ZRatioMethod; 3] =
    [ZRatioMethod::Calibrated, ZRatioMethod::Surface, ZRatioMethod::Additive];

/// A normal slab and η = 1, under which J depends on the graph far more than under the defaults.
pub(super) fn unit_cell(nodes: usize) -> Cell {
    Cell { eta: 1.0, slab: SlabFamily::Normal, ..Cell::default_for(nodes) }
}

pub(crate) fn engine(cell: Cell, nodes: usize, method: ZRatioMethod) -> Engine {
    let constants = Constants::build(Recipe { cell, nodes, method }, &Progress::default());
    Engine::new(constants.unwrap_or_else(|error| panic!("{cell:?}: {error}"))).unwrap()
}

/// The mean of independent values, and its standard error.
fn estimate(values: &[f64]) -> (f64, f64) {
    let (count, (mean, squares)) = (values.len() as f64, crate::math::mean_and_squares(values));
    (mean, (squares / count / (count - 1.0)).sqrt())
}

/// log J of the absent pair (0, 1), straight from the definition of Z: the mean of |K|^δ over
/// independent entries, with nothing for a matrix that is not positive definite.
fn brute_force(cell: &Cell, graph: &Adjacency) -> (f64, f64) {
    let (mut rng, mut factor) = (stream(5, 0), Cholesky::default());
    let diagonal = Gamma::new(cell.shape, cell.eta.recip()).unwrap();
    let free: Vec<_> =
        (0..graph.nodes()).map(|j| (j, j)).chain(graph.edges()).chain([(0, 1)]).collect();
    let mut batch = || {
        let (mut sums, mut values) = ([0.0; 2], Vec::new());
        for _ in 0..20_000 {
            values.clear();
            values.extend(free.iter().map(|(i, j)| match cell.slab {
                _ if i == j => rng.sample(diagonal),
                SlabFamily::Normal => random::normal(&mut rng),
                SlabFamily::Cauchy => rng.sample(Cauchy::new(0.0, 1.0).unwrap()),
            }));
            for (extra, sum) in sums.iter_mut().enumerate() {
                let entries = free[..free.len() - 1 + extra].iter().zip(&values);
                if factor
                    .refactor(graph.nodes(), |k| entries.for_each(|(&at, &x)| k[at] = x))
                    .is_ok()
                {
                    *sum += (cell.delta * factor.log_determinant()).exp();
                }
            }
        }
        (sums[0] / sums[1]).ln()
    };
    estimate(&(0..30).map(|_| batch()).collect::<Vec<_>>())
}

#[test]
fn both_references_match_the_definition() {
    let (progress, mut rng) = (Progress::default(), stream(1, 0));
    // Two joined common neighbours, which are all of the mediating block.
    let without = Adjacency::from_edges(4, [(0, 2), (0, 3), (1, 2), (1, 3), (2, 3)]);
    let with = Adjacency::from_edges(4, pairs(4));
    for (slab, shape, delta) in [
        (SlabFamily::Normal, 1.0, 0.0),
        (SlabFamily::Cauchy, 1.0, 0.4),
        (SlabFamily::Normal, 2.0, 0.0),
        (SlabFamily::Cauchy, 0.7, 0.3),
    ] {
        let cell = Cell { delta, eta: 0.4, shape, slab };
        let (wanted, wanted_error) = brute_force(&cell, &without);
        let truth = WholeGraph::new(&cell).unwrap();
        for graph in [&without, &with] {
            let mut chain = truth.chain(graph, &mut rng, &progress).unwrap();
            let batches: Vec<f64> =
                (0..30).map(|_| chain.log_ratios(1, 500, &mut rng).unwrap()[(0, 1)]).collect();
            let (found, error) = estimate(&batches);
            assert_within(found, wanted, error.hypot(wanted_error));
        }
        if cell.is_exponential() {
            let (block, transforms) = (Mediators::of(&with, 0, 1), Transforms::new(&cell));
            let (found, error) =
                block_log_ratio(&cell, &transforms, &block, 20_000, &mut rng, &progress).unwrap();
            assert_within(found, wanted, error.hypot(wanted_error));
        }
    }
}

#[test]
fn the_true_value_of_an_edge_of_a_tree_is_the_isolated_constant() {
    let (progress, mut rng) = (Progress::default(), stream(1, 0));
    let tree = Adjacency::from_edges(5, [(0, 1), (0, 2), (2, 3)]);
    for (slab, delta, eta) in [
        (SlabFamily::Normal, 0.0, 1.0),
        (SlabFamily::Cauchy, 2.0, 0.05),
        (SlabFamily::Cauchy, 40.0, 300.0),
    ] {
        let cell = Cell { delta, eta, shape: 1.0, slab };
        let truth = WholeGraph::new(&cell).unwrap();
        let values =
            truth.chain(&tree, &mut rng, &progress).unwrap().log_ratios(1, 3, &mut rng).unwrap();
        for k in [1, 2, 4] {
            assert_close(values[(0, k)], Transforms::new(&cell).log_isolated, 1e-4);
        }
    }
}

/// Graphs that no estimator was fitted to, some of them of kinds that none has seen.
fn fresh_graphs(nodes: usize) -> Vec<(&'static str, Adjacency)> {
    let (mut rng, side) = (stream(77, nodes as u64), nodes.isqrt());
    let mut graph =
        |probability: &dyn Fn(usize, usize) -> f64| random_graph(nodes, &mut rng, probability);
    vec![
        ("sparse", graph(&|_, _| 0.12)),
        ("half full", graph(&|_, _| 0.5)),
        ("dense", graph(&|_, _| 0.8)),
        ("blocks", graph(&|i, j| if 3 * i / nodes == 3 * j / nodes { 0.75 } else { 0.06 })),
        ("hubs", graph(&|i, _| if i < 3 { 0.8 } else { 0.06 })),
        ("band", graph(&|i, j| f64::from(j - i <= 3))),
        ("lattice", graph(&|i, j| f64::from(j - i == side || (j - i == 1 && j % side != 0)))),
    ]
}

/// The mean and the root mean square of the error of each engine.
fn errors<const N: usize>(
    engines: &mut [Engine; N],
    graph: &Adjacency,
    sweeps: usize,
) -> [(f64, f64); N] {
    let (progress, mut rng, nodes) = (Progress::default(), stream(78, 0), graph.nodes());
    let truth = WholeGraph::new(&engines[0].constants().recipe().cell).unwrap();
    let mut chain = truth.chain(graph, &mut rng, &progress).unwrap();
    let values = chain.log_ratios(nodes, sweeps, &mut rng).unwrap();
    engines.each_mut().map(|engine| {
        let error =
            |(i, j)| engine.log_ratio(graph, i, j) - 0.5 * (values[(i, j)] + values[(j, i)]);
        let errors: Vec<f64> = pairs(nodes).map(error).collect();
        (
            estimate(&errors).0,
            (errors.iter().map(|e| e * e).sum::<f64>() / errors.len() as f64).sqrt(),
        )
    })
}

#[test]
fn the_calibrated_estimator_holds_on_fresh_graphs() {
    let unit = unit_cell(24);
    for (cell, limits) in [
        (Cell::default_for(24), (0.003, 0.005)),
        (unit, (0.003, 0.005)),
        (Cell { delta: 0.0, ..unit }, (0.012, 0.025)),
        (Cell { slab: SlabFamily::Cauchy, eta: 2.0, ..unit }, (0.012, 0.025)),
        (Cell { shape: 2.0, ..unit }, (0.012, 0.025)),
    ] {
        let mut engines = [engine(cell, 24, ZRatioMethod::Calibrated)];
        for (name, graph) in fresh_graphs(24) {
            let [(mean, rms)] = errors(&mut engines, &graph, 200);
            assert!(mean.abs() < limits.0 && rms < limits.1, "{cell:?}, {name}: {mean}, {rms}");
        }
    }
}

#[test]
fn surfaces_improve_on_the_additive_moments_of_a_dense_graph() {
    let cell = Cell { eta: 2.0, ..unit_cell(20) };
    let mut engines = METHODS.map(|method| engine(cell, 20, method));
    let graph = Pattern::Uniform(0.85).draw(20, &mut stream(3, 0));
    let [calibrated, surface, additive] = errors(&mut engines, &graph, 300).map(|(_, rms)| rms);
    assert!(
        calibrated < surface && surface < 0.5 * additive,
        "{calibrated}, {surface}, {additive}"
    );
}

#[test]
fn estimates_are_bounded_and_ignore_the_edge_itself() {
    let default = Cell::default_for(8);
    let cells = [
        Cell { delta: 0.0, ..default },
        Cell { delta: 1000.0, eta: 1e-6, ..default },
        Cell { delta: 0.0, eta: 1e6, slab: SlabFamily::Cauchy, ..default },
        Cell { delta: 0.0, shape: 0.25, ..default },
        Cell { shape: 100.0, eta: 30.0, ..default },
    ];
    for (cell, method) in cells.into_iter().flat_map(|cell| METHODS.map(|method| (cell, method))) {
        let mut engine = engine(cell, 8, method);
        let log_isolated = engine.constants().log_isolated();
        assert_close(engine.log_ratio(&Adjacency::empty(2), 0, 1), log_isolated, 1e-12);
        let top = if cell.is_exponential() { log_isolated + 1e-12 } else { f64::MAX };
        // Far larger than the constants were built for.
        for density in [0.05, 0.5, 1.0] {
            let mut graph = Pattern::Uniform(density).draw(90, &mut stream(4, 0));
            for (i, j) in pairs(90).step_by(401) {
                let value = engine.log_ratio(&graph, i, j);
                assert!((0.0..=top).contains(&value), "{cell:?}, {method:?}: {value}");
                graph.toggle(i, j);
                assert_eq!(engine.log_ratio(&graph, j, i), value);
            }
        }
    }
}

#[test]
fn clamps_are_counted_and_surfaces_fall_back_at_other_shapes() {
    let cell = Cell { delta: 0.0, ..unit_cell(8) };
    for method in METHODS {
        let mut engine = engine(cell, 8, method);
        for nodes in [4, 40, 40] {
            engine.log_ratio(&Adjacency::from_edges(nodes, pairs(nodes)), 0, 1);
        }
        assert_eq!((engine.counters().evaluations, engine.counters().clamps), (3, 2));
    }
    let fallback = engine(Cell { shape: 2.0, ..cell }, 8, ZRatioMethod::Surface);
    assert_eq!(fallback.constants().method(), ZRatioMethod::Additive);
}

#[test]
fn constants_do_not_depend_on_the_threads_and_survive_storage() {
    for method in METHODS {
        let recipe = Recipe { cell: Cell::default_for(6), nodes: 6, method };
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| Constants::build(recipe, &Progress::default())).unwrap()
        });
        assert_eq!(one, three);
        assert_eq!(
            serde_json::from_str::<Constants>(&serde_json::to_string(&one).unwrap()).unwrap(),
            one
        );
    }
}

#[test]
fn a_build_can_be_cancelled() {
    let progress = Progress::default();
    progress.cancel();
    for method in [ZRatioMethod::Calibrated, ZRatioMethod::Surface] {
        let recipe = Recipe { cell: Cell::default_for(300), nodes: 300, method };
        assert_eq!(Constants::build(recipe, &progress), Err(Error::Cancelled));
    }
}

#[test]
fn skipping_a_ratio_by_its_bounds_changes_no_flip() {
    const NODES: usize = 12;
    let progress = Progress::default();
    for cell in [unit_cell(NODES), Cell { shape: 3.0, ..unit_cell(NODES) }] {
        let mut engine = engine(cell, NODES, ZRatioMethod::Calibrated);
        let mut rng = stream(1, 0);
        let mut moves =
            EdgeMoves::new(vec![-0.3; pair_count(NODES)], &progress).normalised_by([&mut engine]);
        for density in [0.0, 0.2, 0.5, 1.0].repeat(10) {
            let graph = random_graph(NODES, &mut rng, |_, _| density);
            for (indicator, (i, j)) in pairs(NODES).enumerate() {
                let log_ratio = 2.0 * random::normal(&mut rng);
                let whole = log_ratio + moves.log_zratio(&graph, i, j);
                let wanted = moves.flips(indicator, graph.contains(i, j), whole, &mut rng.clone());
                assert_eq!(moves.flips_edge(&graph, (i, j), log_ratio, &mut rng), wanted);
            }
        }
        // Each pair was looked up for `whole`, and under half of them for the flip.
        assert!(engine.counters().evaluations < 60 * pair_count(NODES) as u64);
    }
}
