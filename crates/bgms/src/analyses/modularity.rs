//! The partition of a weighted graph that has the highest modularity, by the Louvain method
//! (Blondel et al. 2008).
//!
//! With strengths k and total weight m, the modularity at resolution γ is the sum of
//! (w_ij − γ k_i k_j/2m)/2m over all i and j in one community.

use rand::seq::SliceRandom;

use crate::random::Stream;

/// The number of restarts. One search can stop at a local maximum, which would pass for posterior
/// uncertainty.
const SEARCHES: usize = 8;

/// Every pass raises the modularity, and a few are enough. This only bounds the work.
const MOST_PASSES: usize = 100;

/// A graph with positive weights.
pub(super) struct WeightedGraph {
    neighbours: Vec<Vec<(usize, f64)>>,
    /// The strength of each node. That of a merged node includes the weight inside it.
    strengths: Vec<f64>,
    /// γ/2m.
    penalty: f64,
}

impl WeightedGraph {
    pub fn new(
        nodes: usize,
        edges: impl IntoIterator<Item = ((usize, usize), f64)>,
        resolution: f64,
    ) -> Self {
        let (mut neighbours, mut strengths) = (vec![Vec::new(); nodes], vec![0.0; nodes]);
        for ((a, b), weight) in edges {
            for (node, other) in [(a, b), (b, a)] {
                neighbours[node].push((other, weight));
                strengths[node] += weight;
            }
        }
        let penalty = resolution / strengths.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        Self { neighbours, strengths, penalty }
    }

    /// The best partition of several searches, numbered in order of first appearance. A node
    /// without edges forms a community by itself.
    pub fn communities(&self, rng: &mut Stream) -> Vec<usize> {
        let found =
            (0..SEARCHES).map(|_| self.search(rng)).map(|labels| (self.quality(&labels), labels));
        found.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, labels)| labels).unwrap_or_default()
    }

    /// Moves single nodes, and then whole communities, until neither gains.
    fn search(&self, rng: &mut Stream) -> Vec<usize> {
        let mut labels: Vec<usize> = (0..self.strengths.len()).collect();
        for _ in 0..MOST_PASSES {
            self.move_nodes(&mut labels, rng);
            let count = renumber(&mut labels);
            let mut merged: Vec<usize> = (0..count).collect();
            if !self.of_communities(&labels, count).move_nodes(&mut merged, rng) {
                return labels;
            }
            labels.iter_mut().for_each(|label| *label = merged[*label]);
        }
        renumber(&mut labels);
        labels
    }

    /// Moves each node to the community where it adds most, until all stay. Says whether any moved.
    fn move_nodes(&self, labels: &mut [usize], rng: &mut Stream) -> bool {
        let (mut totals, mut ties) = (self.totals(labels), vec![0.0; labels.len()]);
        let mut order: Vec<usize> = (0..labels.len()).collect();
        order.shuffle(rng);
        let mut has_moved = false;
        for _ in 0..MOST_PASSES {
            let mut is_settled = true;
            for &node in &order {
                let (current, strength) = (labels[node], self.strengths[node]);
                let around = self.neighbours[node].iter().map(|&(other, w)| (labels[other], w));
                around.clone().for_each(|(label, weight)| ties[label] += weight);
                totals[current] -= strength;
                let gain = |label: usize| ties[label] - self.penalty * strength * totals[label];
                // The margin keeps rounding from moving a node back and forth.
                let mut best = (current, gain(current) + 1e-9 * strength);
                for (label, _) in around.clone() {
                    best = if gain(label) > best.1 { (label, gain(label)) } else { best };
                }
                around.for_each(|(label, _)| ties[label] = 0.0);
                if best.1 < 0.0 {
                    best.0 =
                        (0..labels.len()).find(|free| !labels.contains(free)).unwrap_or(current);
                }
                is_settled &= best.0 == current;
                labels[node] = best.0;
                totals[best.0] += strength;
            }
            if is_settled {
                break;
            }
            has_moved = true;
        }
        has_moved
    }

    /// The graph with a node for each of `count` communities.
    fn of_communities(&self, labels: &[usize], count: usize) -> Self {
        let mut between = vec![vec![0.0; count]; count];
        for (neighbours, &label) in self.neighbours.iter().zip(labels) {
            for &(other, weight) in neighbours.iter().filter(|&&(j, _)| labels[j] != label) {
                between[label][labels[other]] += weight;
            }
        }
        let listed = |row: Vec<f64>| row.into_iter().enumerate().filter(|x| x.1 > 0.0).collect();
        Self {
            neighbours: between.into_iter().map(listed).collect(),
            strengths: self.totals(labels)[..count].to_vec(),
            penalty: self.penalty,
        }
    }

    /// The sum of the strengths under each label.
    fn totals(&self, labels: &[usize]) -> Vec<f64> {
        let mut totals = vec![0.0; labels.len()];
        labels.iter().zip(&self.strengths).for_each(|(&label, strength)| totals[label] += strength);
        totals
    }

    /// 2m times the modularity.
    fn quality(&self, labels: &[usize]) -> f64 {
        let inside = self.neighbours.iter().zip(labels).flat_map(|(neighbours, &label)| {
            neighbours.iter().filter(move |&&(j, _)| labels[j] == label).map(|&(_, w)| w)
        });
        let squares: f64 = self.totals(labels).iter().map(|total| total * total).sum();
        inside.sum::<f64>() - self.penalty * squares
    }
}

/// Numbers the labels in order of first appearance, and counts them.
fn renumber(labels: &mut [usize]) -> usize {
    let (mut numbers, mut count) = (vec![None; labels.len()], 0);
    for label in labels {
        *label = *numbers[*label].get_or_insert_with(|| {
            count += 1;
            count - 1
        });
    }
    count
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::pairs::pairs;
    use crate::random;

    const NODES: usize = 7;

    fn all_partitions() -> Vec<Vec<usize>> {
        let extended = |labels: &Vec<usize>| {
            let next = labels.iter().max().map_or(0, |last| last + 1);
            (0..=next).map(|label| [&labels[..], &[label]].concat()).collect::<Vec<_>>()
        };
        (0..NODES).fold(vec![Vec::new()], |all, _| all.iter().flat_map(extended).collect())
    }

    fn modularity(weights: &[[f64; NODES]; NODES], labels: &[usize], resolution: f64) -> f64 {
        let strengths = weights.map(|row| row.iter().sum::<f64>());
        let total: f64 = strengths.iter().sum();
        let cells = (0..NODES * NODES).map(|cell| (cell / NODES, cell % NODES));
        let term = |(i, j): (usize, usize)| {
            weights[i][j] - resolution * strengths[i] * strengths[j] / total
        };
        cells.filter(|&(i, j)| labels[i] == labels[j]).map(term).sum::<f64>() / total
    }

    #[test]
    fn the_search_nearly_always_finds_the_best_of_all_partitions() {
        let (partitions, mut rng, mut misses) = (all_partitions(), random::stream(1, 0), 0);
        for resolution in [0.5, 1.0, 2.0].repeat(100) {
            let mut weights = [[0.0; NODES]; NODES];
            for (a, b) in pairs(NODES) {
                weights[a][b] = rng.random_range(-1.0..1.0_f64).max(0.0);
                weights[b][a] = weights[a][b];
            }
            let edges = pairs(NODES).map(|(a, b)| ((a, b), weights[a][b])).filter(|x| x.1 > 0.0);
            let found = WeightedGraph::new(NODES, edges, resolution).communities(&mut rng);
            let of = |labels: &Vec<usize>| modularity(&weights, labels, resolution);
            let best = partitions.iter().map(of).fold(f64::MIN, f64::max);
            misses += usize::from(of(&found) < best - 1e-12);
        }
        assert!(misses <= 15, "{misses} of 300 searches missed the maximum");
    }

    #[test]
    fn nodes_without_edges_stay_alone() {
        let rng = &mut random::stream(1, 0);
        assert_eq!(WeightedGraph::new(3, [], 1.0).communities(rng), [0, 1, 2]);
        assert_eq!(WeightedGraph::new(4, [((1, 3), 0.2)], 1.0).communities(rng), [0, 1, 2, 1]);
    }
}
