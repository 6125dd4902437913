//! The graphs that the chains visited.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use super::Posterior;
use crate::graph::members;
use crate::mcmc::draws::WORD;

/// One graph.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Structure {
    /// The indicators that are on, in increasing order.
    pub edges: Vec<usize>,
    /// The number of draws that have this graph.
    pub visits: usize,
}

/// A tally of the graphs of all draws.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Structures {
    /// The most visited graphs, in falling order. Of equals, the one seen earlier comes first.
    pub leading: Vec<Structure>,
    /// The number of distinct graphs.
    pub distinct: usize,
    /// How many of them were seen only once.
    pub seen_once: usize,
}

impl Posterior<'_> {
    /// Counts the visits to every graph, and spells out the `most` most visited.
    pub fn structures(&self, most: usize) -> Structures {
        self.structures_among(0..self.layout.indicators(), most)
    }

    /// The [`structures`](Self::structures) of some indicators alone, such as those of one network.
    pub fn structures_among(&self, indicators: Range<usize>, most: usize) -> Structures {
        let leads = self.leading_slots(indicators);
        let mut tally: HashMap<Vec<u64>, (usize, usize)> = HashMap::new();
        for (draw, mask) in self.masks().enumerate() {
            let graph = mask.iter().zip(&leads).map(|(on, lead)| on & lead).collect();
            tally.entry(graph).or_insert((0, draw)).0 += 1;
        }
        let mut ranked: Vec<_> = tally.into_iter().collect();
        ranked.sort_unstable_by_key(|&(_, (visits, first))| (Reverse(visits), first));

        let structure = |(graph, (visits, _)): &(Vec<u64>, (usize, usize))| Structure {
            edges: self.edges_of(graph, &leads),
            visits: *visits,
        };
        Structures {
            leading: ranked.iter().take(most).map(structure).collect(),
            distinct: ranked.len(),
            seen_once: ranked.iter().filter(|(_, (visits, _))| *visits == 1).count(),
        }
    }

    /// The number of indicators that are on in each draw, with the chains laid end to end.
    pub fn edge_counts(&self) -> Vec<u32> {
        self.edge_counts_among(0..self.layout.indicators())
    }

    /// The [`edge_counts`](Self::edge_counts) of some indicators alone.
    pub fn edge_counts_among(&self, indicators: Range<usize>) -> Vec<u32> {
        let leads = self.leading_slots(indicators);
        let count =
            |mask: &[u64]| mask.iter().zip(&leads).map(|(on, lead)| (on & lead).count_ones()).sum();
        self.masks().map(count).collect()
    }

    /// The indicators that are on in each draw, with the chains laid end to end.
    pub(super) fn graphs(&self) -> impl Iterator<Item = Vec<usize>> {
        let leads = self.leading_slots(0..self.layout.indicators());
        self.masks().map(move |mask| self.edges_of(mask, &leads))
    }

    fn edges_of(&self, mask: &[u64], leads: &[u64]) -> Vec<usize> {
        let slots = members(mask.iter().zip(leads).map(|(on, leads)| on & leads));
        slots.filter_map(|slot| self.layout.indicator_of(slot)).collect()
    }

    fn masks(&self) -> impl Iterator<Item = &[u64]> {
        self.chains.iter().flat_map(|chain| (0..chain.len()).map(|draw| chain.mask(draw)))
    }

    /// A mask with the first slot of each of these indicators.
    fn leading_slots(&self, indicators: Range<usize>) -> Vec<u64> {
        let mut mask = vec![0; self.layout.recorded().div_ceil(WORD)];
        for slot in indicators.map(|k| self.layout.slots_of(k).start) {
            mask[slot / WORD] |= 1 << (slot % WORD);
        }
        mask
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mcmc::{Draws, Statistics};
    use crate::model::{Layout, State};

    #[test]
    fn an_indicator_counts_once_however_many_slots_it_has() {
        let layout = Layout::new(62, [3, 1, 2]);
        let statistics =
            Statistics { acceptance_rate: None, edge_acceptance_rate: None, trajectory: None };
        let chain = |graphs: [[u8; 3]; 2]| {
            let mut draws = Draws::new(&layout, false);
            for graph in graphs {
                let graph = graph.map(|on| on == 1).to_vec();
                let state = State { graph, parameters: vec![1.0; 68], ..State::default() };
                draws.record(&layout, (&state, &[]), None, statistics).unwrap();
            }
            draws
        };
        let chains = [chain([[0, 1, 0], [1, 0, 1]]), chain([[0, 0, 0], [1, 0, 1]])];
        let posterior = Posterior::new(&layout, &chains);

        let leading = vec![
            Structure { edges: vec![0, 2], visits: 2 },
            Structure { edges: vec![1], visits: 1 },
        ];
        assert_eq!(posterior.structures(2), Structures { leading, distinct: 3, seen_once: 2 });
        assert_eq!(posterior.edge_counts(), [1, 2, 0, 2]);
        let leading = vec![Structure { edges: vec![], visits: 2 }];
        let of_last = Structures { leading, distinct: 2, seen_once: 0 };
        assert_eq!(posterior.structures_among(2..3, 1), of_last);
    }
}
