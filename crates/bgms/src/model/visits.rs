//! The schedule of edge moves: how often each edge is worth one.

use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

use crate::math::{logistic, logit};

/// A schedule that visits decided edges less often. It is fixed after warm-up, so it does not
/// depend on the state, and an edge's last log odds stay an unbiased draw until its next visit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Visits {
    /// The sweeps between visits to each indicator: a power of 2. If this is empty, all are visited
    /// in every sweep.
    pub(crate) periods: Vec<u8>,
    /// The edges that are seldom present. If their deletions were delayed, they and a learned
    /// density would mix slowly. So such an edge is visited in every sweep while it is present.
    /// While it is absent it is visited at random, once per period on average, with its odds raised
    /// to keep detailed balance.
    pub(crate) rare: Vec<bool>,
    pub(crate) sweeps: u8,
}

/// An indicator that may get a move.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Candidate {
    pub indicator: usize,
    pub is_present: bool,
    /// If false, it is moved whatever the schedule says.
    pub may_wait: bool,
}

/// One move of a sweep.
#[derive(Clone, Copy, Debug)]
pub(super) struct Visit {
    /// The index of its candidate.
    pub place: u32,
    /// How often the odds of a flip to present are doubled.
    doublings: u8,
    /// Whether the move would have been made in either state, so that its evidence is unbiased.
    pub is_due: bool,
}

impl Visit {
    pub fn plain(place: usize) -> Self {
        Self { place: place as u32, doublings: 0, is_due: true }
    }

    /// What the log odds of a flip to present are raised by.
    #[inline]
    pub fn boost(self) -> f64 {
        f64::from(self.doublings) * std::f64::consts::LN_2
    }
}

/// What a stretch of warm-up showed of one edge.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sighting {
    /// The mean of its Rao-Blackwellised draws.
    pub probability: f64,
    /// The mean and the variance of their log odds.
    pub log_odds: f64,
    pub variance: f64,
}

impl Visits {
    const LONGEST: u8 = 32;

    /// The schedule for these edges, under a prior that `learns` the density or not. No period is
    /// above `longest`. An edge *waits* if its period is above 1.
    ///
    /// An absent edge waits if both its posterior odds and its Bayes factor are decisive, since
    /// verdicts rest on the Bayes factor. It also waits if its odds are low and steady, as with
    /// many rows.
    ///
    /// A present edge needs far stronger evidence to wait. A collinear edge can enter only during
    /// its rare absences, and a short window that misses those overrates it.
    ///
    /// A learned density puts many edges near even odds. They flip at most visits and are far from
    /// a verdict, so they wait too. But the density mixes only as fast as they do, so they wait
    /// longer only if the other edges say enough about it.
    pub(crate) fn for_evidence(
        edges: &[Sighting],
        prior_log_odds: &[f64],
        learns: bool,
        longest: usize,
    ) -> Self {
        let near_even = if missing_information(edges) < 2.0 / 3.0 { 4 } else { 2 };
        let plan = |(edge, prior): (&Sighting, &f64)| {
            let log_odds = logit(edge.probability.clamp(logistic(-30.0), logistic(30.0)));
            let sizes = [log_odds.abs(), (log_odds - prior).abs()];
            let period = match sizes[0].min(sizes[1]) {
                _ if learns && sizes[0].max(sizes[1]) < 1.5 => return (near_even, false),
                _ if edge.log_odds - 5.0 * edge.variance.sqrt() > 12.0 => Self::LONGEST,
                12.0.. if log_odds > 0.0 => 4,
                _ if log_odds > 0.0 => return (1, false),
                5.5.. => 16,
                4.8.. => 8,
                3.7.. => 4,
                3.0.. => 2,
                _ => 1,
            };
            let period = period.max(steady_period(log_odds, edge.variance));
            let period = period.min(1 << longest.clamp(1, 128).ilog2());
            (period, log_odds < 0.0 && period > 1)
        };
        let (periods, rare) = edges.iter().zip(prior_log_odds).map(plan).unzip();
        Self { periods, rare, sweeps: 0 }
    }

    /// Starts the next sweep.
    pub(super) fn advance(&mut self) {
        self.sweeps = self.sweeps.wrapping_add(1);
    }

    /// Lists the moves that `candidates` have in this sweep, given a random byte for each.
    #[inline]
    pub(super) fn select(
        &self,
        candidates: impl Iterator<Item = Candidate>,
        chances: &[u8],
        visits: &mut Vec<Visit>,
    ) {
        visits.resize(chances.len(), Visit::plain(0));
        // Which have a move is unpredictable, so they are gathered without a branch.
        let (selected, mut count) = (&mut visits[..], 0);
        for ((candidate, &chance), place) in candidates.zip(chances).zip(0..) {
            let Candidate { indicator, is_present, may_wait } = candidate;
            let waits = self.periods.get(indicator).map_or(0, |period| period.saturating_sub(1));
            let waits = waits * u8::from(may_wait);
            let is_rare = self.rare.get(indicator) == Some(&true);
            let turn =
                select_unpredictable(is_rare, chance, self.sweeps.wrapping_add(indicator as u8));
            let (is_due, doublings) =
                (turn & waits == 0, waits.trailing_ones() as u8 * u8::from(is_rare));
            selected[count] = Visit { place, doublings, is_due };
            count += usize::from(is_due | (is_rare & is_present));
        }
        visits.truncate(count);
    }
}

/// The longest period that does no harm to an absent edge whose log odds have this `variance`.
///
/// Its raised odds must stay below 1, or it would be added less often. And its odds, whose relative
/// variance is about e^variance − 1, must be observed often enough that 2000 draws give their log
/// to 0.05.
fn steady_period(log_odds: f64, variance: f64) -> u8 {
    let bearable = (0.5 * (-log_odds - variance).exp()).min(2.5 / variance.exp_m1());
    if variance.is_finite() && bearable >= 2.0 {
        1 << (bearable.min(Visits::LONGEST.into()) as u8).ilog2()
    } else {
        1
    }
}

/// The fraction of missing information: the share of a graph's information on its density that is
/// lost through not knowing the graph. It is the autocorrelation of the density if every edge is
/// redrawn in every sweep (Liu 1994).
fn missing_information(edges: &[Sighting]) -> f64 {
    let (count, probabilities) = (edges.len() as f64, edges.iter().map(|edge| edge.probability));
    let density = probabilities.clone().sum::<f64>() / count;
    probabilities.map(|p| p * (1.0 - p)).sum::<f64>() / (count * density * (1.0 - density))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::logistic;
    use crate::model::EdgeMoves;
    use crate::progress::Progress;
    use crate::random::{Stream, stream};
    use crate::testing::assert_mean;

    /// The periods of edges whose log odds have this `variance`.
    fn schedule(probabilities: &[f64], variance: f64, priors: &[f64], learns: bool) -> Visits {
        let sighting =
            |&probability: &f64| Sighting { probability, log_odds: logit(probability), variance };
        let edges: Vec<Sighting> = probabilities.iter().map(sighting).collect();
        Visits::for_evidence(&edges, priors, learns, usize::MAX)
    }

    #[test]
    fn of_unsteady_edges_only_those_that_are_decided_on_both_scales_wait() {
        let probabilities = [0.5, 0.04, 0.01, 0.005, 0.0, 0.999, 1.0 - 1e-7, 0.001];
        let priors = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -5.0];
        assert_eq!(
            schedule(&probabilities, 9.0, &priors, false).periods,
            [1, 2, 4, 8, 16, 1, 4, 1]
        );
    }

    #[test]
    fn steady_edges_wait_while_their_raised_odds_stay_below_one() {
        let probabilities = [0.5, 0.1, 0.04, 0.001, 1.0 - 1e-7];
        assert_eq!(schedule(&probabilities, 0.01, &[0.0; 5], false).periods, [1, 4, 8, 32, 32]);
    }

    #[test]
    fn edges_near_even_odds_wait_longer_if_the_others_fix_the_density() {
        let period =
            |probabilities: [f64; 4]| schedule(&probabilities, 9.0, &[0.0; 4], true).periods[0];
        assert_eq!([period([0.5, 0.4, 0.6, 0.5]), period([0.5, 0.5, 1.0, 0.0])], [2, 4]);
    }

    #[test]
    fn an_edge_that_is_taken_to_be_rare_keeps_its_odds_whatever_they_are() {
        for log_odds in [-5.0, -2.5, 1.0] {
            let (progress, mut rng, mut graph) = (Progress::default(), stream(1, 0), [false]);
            let mut moves = EdgeMoves::new(vec![0.0], &progress);
            moves.visits = schedule(&[0.001], 0.0, &[0.0], true);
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
