//! A partition of a graph's nodes, with the counts that the block prior depends on.

use super::blocks::pair_total;
use super::{Beta, BlockPrior};
use crate::graph::Adjacency;

/// The label of a node that is in no block. Its edges count nowhere.
const OUTSIDE: usize = usize::MAX;

/// A partition that is updated as nodes move. Blocks keep their labels, so some labels belong to
/// empty blocks.
///
/// A node moves in two steps: [`lift`](Self::lift), and then [`place`](Self::place).
#[derive(Clone)]
pub(super) struct Partition<'a> {
    /// The graph, and the pairs that are ignored. Each entry of `edges` and `links` has a count for
    /// both, in that order.
    graphs: [&'a Adjacency; 2],
    labels: Vec<usize>,
    sizes: Vec<usize>,
    /// The symmetric matrix of the edges within and between blocks.
    edges: Vec<Vec<[usize; 2]>>,
    /// The edges from the node last lifted into each block.
    links: Vec<[usize; 2]>,
}

impl<'a> Partition<'a> {
    pub fn new(graphs: [&'a Adjacency; 2], labels: &[usize]) -> Self {
        let blocks = labels.iter().max().map_or(0, |last| last + 1);
        let mut partition = Self {
            graphs,
            labels: vec![OUTSIDE; labels.len()],
            sizes: vec![0; blocks],
            edges: vec![vec![[0; 2]; blocks]; blocks],
            links: vec![[0; 2]; blocks],
        };
        labels.iter().enumerate().for_each(|(node, &block)| partition.assign(node, block));
        partition
    }

    pub fn adjacency(&self) -> &'a Adjacency {
        self.graphs[0]
    }

    pub fn labels(&self) -> &[usize] {
        &self.labels
    }

    pub fn size(&self, block: usize) -> usize {
        self.sizes[block]
    }

    /// The labels of the blocks that hold a node.
    pub fn occupied(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.sizes.len()).filter(|&block| self.sizes[block] > 0)
    }

    /// The label of an empty block.
    pub fn vacant(&mut self) -> usize {
        self.sizes.iter().position(|&size| size == 0).unwrap_or_else(|| {
            self.sizes.push(0);
            self.links.push([0; 2]);
            self.edges.iter_mut().for_each(|row| row.push([0; 2]));
            self.edges.push(vec![[0; 2]; self.sizes.len()]);
            self.sizes.len() - 1
        })
    }

    /// The edges and the pairs between blocks `r` and `s`, or within `r` if they are the same.
    #[inline]
    pub fn counts(&self, r: usize, s: usize) -> (usize, usize) {
        let [edges, ignored] = self.edges[r][s];
        (edges, pair_total(&self.sizes, r, s) - ignored)
    }

    /// The distribution of the edge probability of blocks `r` and `s`, given those counts.
    pub fn posterior(&self, prior: &BlockPrior, r: usize, s: usize) -> Beta {
        let (edges, pairs) = self.counts(r, s);
        prior.beta(r, s).given(edges, pairs)
    }

    /// The edges and the pairs from the node last lifted into `block`.
    #[inline]
    pub fn links(&self, block: usize) -> (usize, usize) {
        let [edges, ignored] = self.links[block];
        (edges, self.sizes[block] - ignored)
    }

    /// Takes a node out of its block, if it is in one, and counts its links.
    pub fn lift(&mut self, node: usize) {
        self.links.fill([0; 2]);
        for (kind, graph) in self.graphs.iter().enumerate() {
            for neighbour in graph.neighbours(node) {
                if let Some(links) = self.links.get_mut(self.labels[neighbour]) {
                    links[kind] += 1;
                }
            }
        }
        let block = std::mem::replace(&mut self.labels[node], OUTSIDE);
        if block != OUTSIDE {
            self.sizes[block] -= 1;
            self.recount(block, |edges, links| edges - links);
        }
    }

    /// Puts the node last lifted into `block`.
    pub fn place(&mut self, node: usize, block: usize) {
        self.labels[node] = block;
        self.sizes[block] += 1;
        self.recount(block, |edges, links| edges + links);
    }

    /// Moves a node to `block`.
    pub fn assign(&mut self, node: usize, block: usize) {
        self.lift(node);
        self.place(node, block);
    }

    fn recount(&mut self, block: usize, change: impl Fn(usize, usize) -> usize) {
        for (other, &links) in self.links.iter().enumerate() {
            let edges = [0, 1].map(|kind| change(self.edges[block][other][kind], links[kind]));
            (self.edges[block][other], self.edges[other][block]) = (edges, edges);
        }
    }
}
