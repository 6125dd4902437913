//! The random graphs that the calibrated and the surface estimator are trained on.

use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::block::Mediators;
use crate::error::Result;
use crate::graph::Adjacency;
use crate::pairs::pairs;
use crate::progress::Progress;
use crate::random::{Stream, stream};

/// Calls `measure` for each design on the current rayon pool, as one task of `progress`. Each
/// design gets a separate stream from a fixed seed, so the results depend on the designs alone.
pub fn measure_all<D: Sync, T: Send>(
    designs: &[D],
    progress: &Progress,
    measure: impl Fn(&D, &mut Stream) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    const SEED: u64 = 0x7A72_6174_696F;
    progress.begin("normalising the graph prior", designs.len());
    (designs.par_iter().enumerate().with_max_len(1))
        .map(|(index, design)| {
            let measured = measure(design, &mut stream(SEED, index as u64))?;
            progress.step().map(|()| measured)
        })
        .collect()
}

/// A graph with independent edges.
pub fn random_graph(
    nodes: usize,
    rng: &mut Stream,
    probability: impl Fn(usize, usize) -> f64,
) -> Adjacency {
    let edges = pairs(nodes).filter(|&(i, j)| rng.random::<f64>() < probability(i, j));
    Adjacency::from_edges(nodes, edges)
}

/// A random graph model. Its nodes are exchangeable, so any few of them represent all.
#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    /// Every pair has this probability.
    Uniform(f64),
    /// Each node is in one of `count` groups.
    Groups { count: usize, within: f64, between: f64 },
    /// The probability is the product of the nodes' weights, `top`·uⁿ for a uniform u and n = `power`.
    Hubs { top: f64, power: f64 },
    /// Points in the unit square are likely to be joined if they are within `radius`.
    Nearby { radius: f64 },
}

impl Pattern {
    /// Uniform graphs from a mean degree near one to the complete graph.
    pub fn uniform(nodes: usize) -> impl Iterator<Item = Self> {
        let least = (1.5 / nodes as f64).min(0.1);
        let sparse = (0..8).map(move |k| least * (0.35 / least).powf(f64::from(k) / 7.0));
        sparse.chain([0.45, 0.55, 0.7, 0.85, 1.0]).map(Self::Uniform)
    }

    /// The kinds of structure that networks have: communities, two modes, hubs and locality.
    pub fn structured(nodes: usize) -> [Self; 12] {
        let (groups, size) =
            (|count, within, between| Self::Groups { count, within, between }, nodes as f64);
        [
            groups(2, 0.9, 0.03),
            groups(3, 0.95, 0.2),
            groups(4, 0.5, 0.02),
            groups(5, 0.85, 0.03),
            groups((nodes / 6).max(3), 0.9, 0.5 / size),
            groups(2, 0.05, 0.6),
            groups(2, 0.02, 0.25),
            Self::Hubs { top: 1.0, power: 1.0 },
            Self::Hubs { top: 1.3, power: 0.5 },
            Self::Hubs { top: 1.2, power: 4.0 },
            Self::Nearby { radius: 1.3 / size.sqrt() },
            Self::Nearby { radius: 0.35 },
        ]
    }

    pub fn draw(self, nodes: usize, rng: &mut Stream) -> Adjacency {
        let points: Vec<[f64; 2]> = (0..nodes).map(|_| rng.random()).collect();
        random_graph(nodes, rng, |i, j| {
            let ([x, y], [u, v]) = (points[i], points[j]);
            match self {
                Self::Uniform(probability) => probability,
                Self::Groups { count, within, between } => {
                    let group = |x: f64| (x * count as f64) as usize;
                    if group(x) == group(u) { within } else { between }
                }
                Self::Hubs { top, power } => top * top * (x * u).powf(power),
                Self::Nearby { radius } => 0.9 * f64::from((x - u).hypot(y - v) < radius),
            }
        })
    }
}

/// A random connected cluster of common neighbours: a tree, plus a share `fill` of the other pairs.
pub fn cluster(nodes: usize, fill: f64, rng: &mut Stream) -> Mediators {
    let tree: Vec<_> = (1..nodes).map(|node| (node, rng.random_range(0..node))).collect();
    let graph = filled(nodes, tree, pairs(nodes), fill, rng);
    Mediators { graph, legs: [(0..nodes).collect(), (0..nodes).collect()] }
}

/// A random connected set of bridges on at least two nodes: a tree, plus a share `fill` of the
/// other possible bridges.
pub fn bridges(nodes: usize, fill: f64, rng: &mut Stream) -> Mediators {
    let (mut legs, mut tree) = ([vec![0], vec![1]], vec![(0, 1)]);
    for node in 2..nodes {
        let side = usize::from(rng.random::<bool>());
        tree.push((node, legs[1 - side][rng.random_range(0..legs[1 - side].len())]));
        legs[side].push(node);
    }
    let possible = legs[0].iter().flat_map(|&a| legs[1].iter().map(move |&b| (a, b)));
    Mediators { graph: filled(nodes, tree, possible, fill, rng), legs }
}

/// The `tree`, with a random share `fill` of the `possible` edges that it lacks.
fn filled(
    nodes: usize,
    tree: Vec<(usize, usize)>,
    possible: impl Iterator<Item = (usize, usize)>,
    fill: f64,
    rng: &mut Stream,
) -> Adjacency {
    let mut graph = Adjacency::from_edges(nodes, tree);
    let mut lacking: Vec<_> = possible.filter(|&(a, b)| !graph.contains(a, b)).collect();
    lacking.shuffle(rng);
    lacking.truncate((fill * lacking.len() as f64).round() as usize);
    lacking.into_iter().for_each(|(a, b)| graph.toggle(a, b));
    graph
}
