//! How often each edge is worth a move.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::math::{logistic, logit};
use crate::random::Stream;

/// A timetable that visits decided edges less often. It is fixed after warm-up, so it does not
/// depend on the state, and an edge's last log odds stay an unbiased draw until its next visit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Visits {
    /// Sweeps between the visits to each indicator: a power of 2. Empty visits all in every sweep.
    periods: Vec<u8>,
    /// The edges that are seldom present, under a prior that learns. If they waited to go out, the
    /// density would move as slowly as they do. So one that is present is moved in every sweep,
    /// and one that is absent at random, once in its period, with its odds raised to make up for it.
    rare: Vec<bool>,
    sweeps: u8,
}

/// One move of a sweep.
#[derive(Clone, Copy, Debug)]
pub(super) struct Visit {
    pub indicator: usize,
    /// What the log odds of a flip to present are raised by.
    pub boost: f64,
    /// Whether it would have been made in either state, so that its evidence is unbiased.
    pub is_due: bool,
}

impl Visit {
    pub fn plain(indicator: usize) -> Self {
        Self { indicator, boost: 0.0, is_due: true }
    }
}

impl Visits {
    /// The timetable for edges with these inclusion probabilities, under a prior that `learns` or
    /// not. An edge is decided only if both its posterior odds and its Bayes factor are, since
    /// verdicts rest on the second.
    ///
    /// A present edge needs far stronger evidence. Its rare absences are the way by which a
    /// collinear edge comes in, and a short window that misses them overrates it. An edge near even
    /// odds, of which a learned density makes many, flips at most visits and is far from a verdict.
    /// The density waits for those edges, so they wait longer only if the others tell enough of it.
    pub(crate) fn for_evidence(
        probabilities: impl Iterator<Item = f64>,
        prior_log_odds: &[f64],
        learns: bool,
    ) -> Self {
        let probabilities: Vec<f64> = probabilities.collect();
        let near_even = if missing_information(&probabilities) < 2.0 / 3.0 { 4 } else { 2 };
        let plan = |(probability, prior): (f64, &f64)| {
            let log_odds = logit(probability.clamp(logistic(-30.0), logistic(30.0)));
            let sizes = [log_odds.abs(), (log_odds - prior).abs()];
            let period = match sizes[0].min(sizes[1]) {
                _ if learns && sizes[0].max(sizes[1]) < 1.5 => return (near_even, false),
                12.0.. if log_odds > 0.0 => 4,
                _ if log_odds > 0.0 => return (1, false),
                5.5.. => 16,
                4.8.. => 8,
                3.7.. => 4,
                3.0.. => 2,
                _ => 1,
            };
            (period, learns && log_odds < 0.0 && period > 1)
        };
        let (periods, rare) = probabilities.into_iter().zip(prior_log_odds).map(plan).unzip();
        Self { periods, rare, sweeps: 0 }
    }

    /// The moves of the next sweep, which starts from `graph`.
    pub(super) fn next(&mut self, graph: &[bool], rng: &mut Stream) -> impl Iterator<Item = Visit> {
        self.sweeps = self.sweeps.wrapping_add(1);
        graph.iter().enumerate().filter_map(move |(k, &present)| {
            let period = self.periods.get(k).map_or(1, |&period| period.max(1));
            if self.rare.get(k) == Some(&true) {
                let is_due = rng.random_ratio(1, period.into());
                (is_due || present).then(|| Visit {
                    indicator: k,
                    boost: f64::from(period).ln(),
                    is_due,
                })
            } else {
                ((usize::from(self.sweeps) + k) & usize::from(period - 1) == 0)
                    .then(|| Visit::plain(k))
            }
        })
    }
}

/// The share of a graph's information on its density that is lost through not knowing the graph. It
/// is the autocorrelation of the density if every edge is redrawn in every sweep (Liu 1994).
fn missing_information(probabilities: &[f64]) -> f64 {
    let count = probabilities.len() as f64;
    let density = probabilities.iter().sum::<f64>() / count;
    probabilities.iter().map(|p| p * (1.0 - p)).sum::<f64>() / (count * density * (1.0 - density))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::logistic;
    use crate::model::EdgeMoves;
    use crate::progress::Progress;
    use crate::random::stream;
    use crate::testing::assert_mean;

    #[test]
    fn only_edges_that_are_decided_on_both_scales_wait() {
        let probabilities = [0.5, 0.04, 0.01, 0.005, 0.0, 0.999, 1.0, 0.001];
        let priors = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -5.0];
        let mut visits = Visits::for_evidence(probabilities.into_iter(), &priors, false);
        let (mut counts, mut rng) = ([0; 8], stream(1, 0));
        for _ in 0..640 {
            visits.next(&[false; 8], &mut rng).for_each(|visit| counts[visit.indicator] += 1);
        }
        assert_eq!(counts, [640, 320, 160, 80, 40, 640, 160, 640]);
    }

    #[test]
    fn edges_near_even_odds_wait_longer_if_the_others_fix_the_density() {
        let period = |probabilities: [f64; 4]| {
            Visits::for_evidence(probabilities.into_iter(), &[0.0; 4], true).periods[0]
        };
        assert_eq!([period([0.5, 0.4, 0.6, 0.5]), period([0.5, 0.5, 1.0, 0.0])], [2, 4]);
    }

    #[test]
    fn an_edge_that_is_taken_to_be_rare_keeps_its_odds_whatever_they_are() {
        for log_odds in [-5.0, -2.5, 1.0] {
            let (progress, mut rng, mut graph) = (Progress::default(), stream(1, 0), [false]);
            let mut moves = EdgeMoves::new(vec![0.0], &progress);
            moves.visits = Visits::for_evidence([0.001].into_iter(), &[0.0], true);
            let draws = (0..400_000).map(|_| {
                moves.plan(&graph, &mut rng);
                let flip = |k, moves: &mut EdgeMoves, rng: &mut Stream| {
                    graph[0] ^= moves.decide(k, graph[0], log_odds, rng)
                };
                moves.sweep_sparingly(&mut rng, flip).unwrap();
                f64::from(graph[0])
            });
            assert_mean(draws, logistic(log_odds));
        }
    }
}
