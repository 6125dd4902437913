//! An undirected graph as rows of bits.

use crate::pairs::pairs;

const WORD: usize = u64::BITS as usize;

/// A graph without loops. Bit j of row i says whether i and j are joined.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Adjacency {
    nodes: usize,
    /// Words in each row.
    width: usize,
    bits: Vec<u64>,
}

impl Adjacency {
    /// The graph without edges.
    pub fn empty(nodes: usize) -> Self {
        let width = nodes.div_ceil(WORD);
        Self { nodes, width, bits: vec![0; nodes * width] }
    }

    /// The graph with these edges, each given in either order.
    pub fn from_edges(nodes: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut graph = Self::empty(nodes);
        for (i, j) in edges {
            if !graph.contains(i, j) {
                graph.toggle(i, j);
            }
        }
        graph
    }

    /// The graph of one indicator for each of [`pairs`].
    pub fn from_indicators(nodes: usize, indicators: &[bool]) -> Self {
        let present = pairs(nodes).zip(indicators).filter(|(_, present)| **present);
        Self::from_edges(nodes, present.map(|(pair, _)| pair))
    }

    /// The number of nodes.
    #[inline]
    pub fn nodes(&self) -> usize {
        self.nodes
    }

    /// Row i. Node j is bit j % 64 of word j / 64.
    #[inline]
    pub fn row(&self, i: usize) -> &[u64] {
        &self.bits[i * self.width..][..self.width]
    }

    /// Whether i and j are joined.
    #[inline]
    pub fn contains(&self, i: usize, j: usize) -> bool {
        self.bits[i * self.width + j / WORD] >> (j % WORD) & 1 == 1
    }

    /// Adds the edge between two different nodes if it is absent, and deletes it if it is present.
    #[inline]
    pub fn toggle(&mut self, i: usize, j: usize) {
        debug_assert!(i != j && i.max(j) < self.nodes);
        self.bits[i * self.width + j / WORD] ^= 1 << (j % WORD);
        self.bits[j * self.width + i / WORD] ^= 1 << (i % WORD);
    }

    /// The number of neighbours of i.
    #[inline]
    pub fn degree(&self, i: usize) -> usize {
        self.row(i).iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The neighbours of i, in increasing order.
    #[inline]
    pub fn neighbours(&self, i: usize) -> impl Iterator<Item = usize> + Clone + '_ {
        members(self.row(i).iter().copied())
    }

    /// The edges (i, j) with i < j, in the order of [`pairs`].
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize)> + Clone + '_ {
        (0..self.nodes).flat_map(|i| {
            let (first, row) = (i / WORD * WORD, &self.row(i)[i / WORD..]);
            let later =
                Members { bits: row[0] & !0 << (i % WORD), first, words: row[1..].iter().copied() };
            later.map(move |j| (i, j))
        })
    }
}

/// The nodes of a set that is given as the words of a row, in increasing order.
#[inline]
pub fn members(
    mut words: impl Iterator<Item = u64> + Clone,
) -> impl Iterator<Item = usize> + Clone {
    Members { bits: words.next().unwrap_or(0), first: 0, words }
}

/// The indices of the `flags` that are true. No branch depends on a single flag.
#[inline]
pub fn flagged(flags: &[bool]) -> impl Iterator<Item = usize> + Clone + '_ {
    let word = |flags: &[bool]| flags.iter().rfold(0, |bits, &flag| bits << 1 | u64::from(flag));
    members(flags.chunks(WORD).map(word))
}

#[derive(Clone)]
struct Members<W> {
    /// The unvisited bits of the current word, and the node that its bit 0 stands for.
    bits: u64,
    first: usize,
    words: W,
}

impl<W: Iterator<Item = u64>> Iterator for Members<W> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            (self.bits, self.first) = (self.words.next()?, self.first + WORD);
        }
        let node = self.first + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(node)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_follow_the_edges_across_words() {
        let mut graph = Adjacency::from_edges(130, [(129, 0), (0, 64), (3, 0), (0, 3), (63, 64)]);
        assert_eq!(graph.neighbours(0).collect::<Vec<_>>(), [3, 64, 129]);
        graph.toggle(64, 0);
        assert_eq!(graph.edges().collect::<Vec<_>>(), [(0, 3), (0, 129), (63, 64)]);
        assert_eq!([0, 64, 100].map(|i| graph.degree(i)), [2, 1, 0]);
        let indicators: Vec<bool> = pairs(130).map(|(i, j)| graph.contains(j, i)).collect();
        assert_eq!(Adjacency::from_indicators(130, &indicators), graph);
    }
}
