//! The mediating block of a pair: the part of the graph that couples its two endpoints.
//!
//! The block consists of the endpoints' common neighbours, and of the *bridges*: the edges from a
//! neighbour of one endpoint alone to a neighbour of the other alone. Whether the pair is joined
//! never matters.

use crate::graph::{Adjacency, members};
use crate::kernel::with_best_instructions;
use crate::pairs::pairs;

/// The counts around a pair from which log J is estimated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NeighbourCounts {
    /// The neighbours of both endpoints.
    pub common: u32,
    /// The edges among the common neighbours.
    pub common_edges: u32,
    /// The edges from a neighbour of one endpoint alone to a neighbour of the other alone.
    pub bridges: u32,
    /// The neighbours of each endpoint alone.
    pub exclusive: [u32; 2],
}

impl NeighbourCounts {
    #[inline]
    pub fn of(graph: &Adjacency, i: usize, j: usize) -> Self {
        // With a width that the compiler knows, the sets stay in registers.
        with_best_instructions(
            #[inline(always)]
            || match graph.row(i).len() {
                1 => Self::using(graph, i, j, [&mut [0; 1], &mut [0; 1], &mut [0; 1]]),
                2 => Self::using(graph, i, j, [&mut [0; 2], &mut [0; 2], &mut [0; 2]]),
                3 => Self::using(graph, i, j, [&mut [0; 3], &mut [0; 3], &mut [0; 3]]),
                4 => Self::using(graph, i, j, [&mut [0; 4], &mut [0; 4], &mut [0; 4]]),
                width => {
                    let (mut few, mut many) = ([0; 48], Vec::new());
                    let sets = few.get_mut(..3 * width).unwrap_or_else(|| {
                        many.resize(3 * width, 0);
                        &mut many
                    });
                    let (common, rest) = sets.split_at_mut(width);
                    let (first, second) = rest.split_at_mut(width);
                    Self::using(graph, i, j, [common, first, second])
                }
            },
        )
    }

    #[inline(always)]
    fn using(graph: &Adjacency, i: usize, j: usize, mut sets: [&mut [u64]; 3]) -> Self {
        split_neighbours(graph, i, j, &mut sets);
        let [common, first, second] = sets;
        Self {
            common: size(common),
            common_edges: edges_between(graph, common, common) / 2,
            bridges: edges_between(graph, first, second),
            exclusive: [size(first), size(second)],
        }
    }

    /// Whether the mediating block has at least two nodes. A smaller one has exact moments.
    pub fn is_nontrivial(&self) -> bool {
        self.common > 1 || self.bridges > 0
    }
}

/// Writes the neighbours of both endpoints, those of i alone, and those of j alone.
#[inline(always)]
fn split_neighbours(graph: &Adjacency, i: usize, j: usize, sets: &mut [&mut [u64]; 3]) {
    let width = sets[0].len();
    let (of_i, of_j) = (&graph.row(i)[..width], &graph.row(j)[..width]);
    for word in 0..width {
        let (a, b) = (of_i[word] & !bit(j, word), of_j[word] & !bit(i, word));
        (sets[0][word], sets[1][word], sets[2][word]) = (a & b, a & !b, b & !a);
    }
}

fn neighbour_sets(graph: &Adjacency, i: usize, j: usize) -> [Vec<u64>; 3] {
    let mut sets = [(); 3].map(|()| vec![0; graph.row(i).len()]);
    split_neighbours(graph, i, j, &mut sets.each_mut().map(Vec::as_mut_slice));
    sets
}

/// Word number `word` of the bit set that holds only `node`.
#[inline(always)]
fn bit(node: usize, word: usize) -> u64 {
    u64::from(node / 64 == word) << (node % 64)
}

#[inline(always)]
fn size(set: &[u64]) -> u32 {
    set.iter().map(|word| word.count_ones()).sum()
}

#[inline(always)]
fn overlap(row: &[u64], set: &[u64]) -> u32 {
    row[..set.len()].iter().zip(set).map(|(a, b)| (a & b).count_ones()).sum()
}

/// The edges that lead from one set to another.
#[inline(always)]
fn edges_between(graph: &Adjacency, from: &[u64], to: &[u64]) -> u32 {
    let mut count = 0;
    for word in 0..from.len() {
        let mut bits = from[word];
        while bits != 0 {
            count += overlap(graph.row(64 * word + bits.trailing_zeros() as usize), to);
            bits &= bits - 1;
        }
    }
    count
}

/// The number of nodes that are two steps from both endpoints, and so lie in the middle of a path
/// of length four between them.
pub fn middles(graph: &Adjacency, i: usize, j: usize) -> u32 {
    let (of_i, of_j) = (graph.row(i), graph.row(j));
    let reach = |from: usize, other: usize, word: usize| {
        let neighbours = graph.neighbours(from).filter(|&node| node != other);
        neighbours.fold(0, |bits, node| bits | graph.row(node)[word])
    };
    let near = |word: usize| of_i[word] | of_j[word] | bit(i, word) | bit(j, word);
    (0..of_i.len()).map(|w| (reach(i, j, w) & reach(j, i, w) & !near(w)).count_ones()).sum()
}

/// A connected cluster of common neighbours, or a connected set of bridges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Component {
    Cluster { nodes: u32, edges: u32 },
    Bridges { sides: [u32; 2], edges: u32 },
}

/// Calls `visit` for each component of the mediating block of (i, j).
pub fn for_each_component(graph: &Adjacency, i: usize, j: usize, mut visit: impl FnMut(Component)) {
    let [common, first, second] = neighbour_sets(graph, i, j);
    let mut search = ComponentSearch { graph, unseen: [common, Vec::new()], stack: Vec::new() };
    while let Some(([nodes, _], ends)) = search.next_component(|_| 0) {
        visit(Component::Cluster { nodes, edges: ends / 2 });
    }
    search.unseen = [first, second];
    while let Some((sides, ends)) = search.next_component(|side| 1 - side) {
        if ends > 0 {
            visit(Component::Bridges { sides, edges: ends / 2 });
        }
    }
}

/// A depth-first search through nodes that lie on one of two sides.
struct ComponentSearch<'a> {
    graph: &'a Adjacency,
    /// The nodes of each side that have not been expanded.
    unseen: [Vec<u64>; 2],
    stack: Vec<(usize, usize)>,
}

impl ComponentSearch<'_> {
    /// Returns the next component's number of nodes on each side, and twice its number of edges. An
    /// edge from a node on `side` leads to the side `across(side)`.
    fn next_component(&mut self, across: impl Fn(usize) -> usize) -> Option<([u32; 2], u32)> {
        self.stack.push((members(self.unseen[0].iter().copied()).next()?, 0));
        let (mut sides, mut ends) = ([0; 2], 0);
        while let Some((node, side)) = self.stack.pop() {
            let word = &mut self.unseen[side][node / 64];
            if *word & 1 << (node % 64) != 0 {
                *word ^= 1 << (node % 64);
                sides[side] += 1;
                let next = self.graph.row(node).iter().zip(&self.unseen[across(side)]);
                for neighbour in members(next.map(|(row, unseen)| row & unseen)) {
                    self.stack.push((neighbour, across(side)));
                    ends += 2;
                }
            }
        }
        Some((sides, ends))
    }
}

/// A mediating block as a separate graph, whose nodes are the common neighbours and the ends of the
/// bridges.
#[derive(Clone, Debug)]
pub struct Mediators {
    pub graph: Adjacency,
    /// For each endpoint, the nodes of the block that it is joined to. Those edges are its *legs*.
    pub legs: [Vec<usize>; 2],
}

impl Mediators {
    pub fn of(graph: &Adjacency, i: usize, j: usize) -> Self {
        let [common, first, second] = neighbour_sets(graph, i, j);
        let list = |set: &[u64]| members(set.iter().copied()).collect::<Vec<_>>();
        let mut nodes = list(&common);
        for (from, to) in [(&first, &second), (&second, &first)] {
            nodes.extend(list(from).into_iter().filter(|&node| overlap(graph.row(node), to) > 0));
        }
        let joined = |&(a, b): &(usize, usize)| graph.contains(nodes[a], nodes[b]);
        let legs = |end| (0..nodes.len()).filter(|&a| graph.contains(end, nodes[a])).collect();
        let edges = pairs(nodes.len()).filter(joined);
        Self { graph: Adjacency::from_edges(nodes.len(), edges), legs: [legs(i), legs(j)] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::stream;
    use crate::zratio::training::random_graph;

    #[test]
    fn counts_match_plain_loops_at_every_width() {
        for (nodes, density) in
            [(12, 0.5), (64, 0.1), (65, 0.2), (190, 0.05), (256, 0.1), (300, 0.03)]
        {
            let graph = random_graph(nodes, &mut stream(1, 0), |_, _| density);
            for (i, j) in pairs(nodes).step_by(1 + nodes * nodes / 60) {
                let legs = |v: usize| {
                    [(i, j), (j, i)].map(|(end, other)| v != other && graph.contains(end, v))
                };
                let with = |wanted| (0..nodes).filter(move |&v| legs(v) == wanted);
                let between = |a, b| {
                    with(a)
                        .flat_map(|v| with(b).filter(move |&w| w != v).map(move |w| (v, w)))
                        .filter(|&(v, w)| graph.contains(v, w))
                        .count() as u32
                };
                let (both, first, second) = ([true, true], [true, false], [false, true]);
                let counts = NeighbourCounts {
                    common: with(both).count() as u32,
                    common_edges: between(both, both) / 2,
                    bridges: between(first, second),
                    exclusive: [first, second].map(|side| with(side).count() as u32),
                };
                assert_eq!(NeighbourCounts::of(&graph, i, j), counts);
                let reaches = |v: usize, end: usize| graph.neighbours(v).any(|w| legs(w)[end]);
                let far = with([false, false])
                    .filter(|&v| v != i && v != j && reaches(v, 0) && reaches(v, 1));
                assert_eq!(middles(&graph, i, j) as usize, far.count());
            }
        }
    }

    #[test]
    fn a_block_splits_into_clusters_and_sets_of_bridges() {
        // 2 to 5 are common neighbours; 6, 7 and 8 belong to 0 alone, and 9 and 70 to 1 alone.
        let legs = (2..=8).map(|v| (0, v)).chain([2, 3, 4, 5, 9, 70].map(|v| (1, v)));
        let rest =
            [(0, 1), (2, 3), (3, 4), (2, 4), (6, 9), (7, 9), (7, 70), (6, 7), (5, 8), (9, 20)];
        let graph = Adjacency::from_edges(71, legs.chain(rest));
        let mut found = Vec::new();
        for_each_component(&graph, 0, 1, |component| found.push(component));
        let wanted = [
            Component::Cluster { nodes: 3, edges: 3 },
            Component::Cluster { nodes: 1, edges: 0 },
            Component::Bridges { sides: [2, 2], edges: 3 },
        ];
        assert_eq!(found, wanted);
        let block = Mediators::of(&graph, 0, 1);
        assert_eq!(block.legs, [vec![0, 1, 2, 3, 4, 5], vec![0, 1, 2, 3, 6, 7]]);
        assert_eq!(block.graph.edges().count(), 7);
    }
}
