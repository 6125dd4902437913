//! The stages of warm-up, and what a chain learns in each.

use crate::kernel::{exp_in_place, with_best_instructions};
use crate::model::{Layout, Model, Sighting, State, Visits};

/// The lengths of the stages of warm-up. Edges move in all of them.
///
/// Windows double in length, and each ends with a new metric and step size. The first are very
/// short, because a chain far from the posterior gains most from a fresh curvature. The last
/// stretches to meet the closing stage, in which only the step size adapts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    pub windows: Vec<usize>,
    pub closing: usize,
}

impl Schedule {
    pub fn new(warmup: usize) -> Self {
        let closing = (warmup / 8).max(75).min(warmup / 2);
        let (mut windows, mut left, mut length) = (Vec::new(), warmup - closing, 4);
        while left > 0 {
            let window = if left < 3 * length { left } else { length };
            windows.push(window);
            (left, length) = (left - window, 2 * length);
        }
        Self { windows, closing }
    }
}

/// Running moments of the edges' log odds over one window, from which their visits are scheduled.
#[derive(Clone, Debug, Default)]
pub struct Sightings {
    length: usize,
    /// For each edge, the sums of its probabilities, of its log odds, and of their squares.
    sums: [Vec<f64>; 3],
    odds: Vec<f64>,
}

impl Sightings {
    pub fn observe(&mut self, log_odds: &[f64]) {
        /// Beyond this, an edge is decided whatever its log odds do.
        const LARGEST: f64 = 100.0;
        self.length += 1;
        let all = self.sums.iter_mut().chain([&mut self.odds]);
        all.for_each(|values| values.resize(log_odds.len(), 0.0));
        with_best_instructions(
            #[inline(always)]
            || {
                let [probabilities, sums, squares] =
                    self.sums.each_mut().map(|sums| &mut sums[..log_odds.len()]);
                let odds = &mut self.odds[..log_odds.len()];
                for k in 0..log_odds.len() {
                    let x = log_odds[k].clamp(-LARGEST, LARGEST);
                    (odds[k], sums[k], squares[k]) = (x, sums[k] + x, squares[k] + x * x);
                }
                exp_in_place(odds);
                let sums = probabilities.iter_mut().zip(odds);
                sums.for_each(|(sum, odds)| *sum += *odds / (1.0 + *odds));
            },
        );
    }

    /// The schedule of edge moves, with periods of at `most` so many sweeps. A short window says
    /// too little to schedule the whole run. But it can save moves in the `next` window, as long as
    /// each edge's own period fits `LOOKS` times into that.
    pub fn visits(
        &self,
        prior_log_odds: &[f64],
        learns: bool,
        next: Option<usize>,
        most: usize,
    ) -> Visits {
        const LOOKS: usize = 7;
        let longest = match next {
            _ if self.odds.is_empty() => return Visits::default(),
            Some(next) if self.length >= 8 => most.min(next / LOOKS),
            None if self.length >= 64 => most,
            _ => return Visits::default(),
        };
        let sighting = |k: usize| {
            let [probability, log_odds, square] =
                self.sums.each_ref().map(|sums| sums[k] / self.length as f64);
            Sighting { probability, log_odds, variance: (square - log_odds * log_odds).max(0.0) }
        };
        let mut edges: Vec<Sighting> = (0..self.odds.len()).map(sighting).collect();
        // A few visits can miss much of a variance, so a small one is shrunk halfway to the median.
        let mut variances: Vec<f64> = edges.iter().map(|edge| edge.variance).collect();
        let usual = *variances.select_nth_unstable_by(edges.len() / 2, f64::total_cmp).1;
        edges
            .iter_mut()
            .for_each(|edge| edge.variance = edge.variance.max(0.5 * (edge.variance + usual)));
        Visits::for_evidence(&edges, prior_log_odds, learns, longest)
    }
}

/// Running moments of the parameters over one window.
#[derive(Clone, Debug)]
pub struct Window {
    length: usize,
    parameter_sums: Vec<f64>,
    /// Whether each indicator has been on.
    seen: Vec<bool>,
    coordinates: Vec<f64>,
    /// The moments of each slot's coordinate while it was active.
    moments: Vec<Spread>,
}

/// Welford's running mean and sum of squared deviations.
#[derive(Clone, Copy, Debug, Default)]
struct Spread {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Window {
    pub fn new(layout: &Layout) -> Self {
        Self {
            length: 0,
            parameter_sums: vec![0.0; layout.slots()],
            seen: vec![false; layout.indicators()],
            coordinates: vec![0.0; layout.slots()],
            moments: vec![Spread::default(); layout.slots()],
        }
    }

    pub fn observe(&mut self, model: &mut dyn Model) {
        model.coordinates(&mut self.coordinates);
        let State { graph, parameters, .. } = model.state();
        self.length += 1;
        self.seen.iter_mut().zip(graph).for_each(|(seen, present)| *seen |= present);
        for slot in model.layout().active(graph) {
            self.parameter_sums[slot] += parameters[slot];
            let (moments, x) = (&mut self.moments[slot], self.coordinates[slot]);
            let deviation = x - moments.mean;
            moments.count += 1.0;
            moments.mean += deviation / moments.count;
            moments.squares += deviation * (x - moments.mean);
        }
    }

    /// The mean of the parameters, with every edge that was seen and the `current` latent values.
    pub fn centre(&self, current: &State) -> State {
        let parameters = self.parameter_sums.iter().map(|sum| sum / self.length as f64).collect();
        State { graph: self.seen.clone(), parameters, latent: current.latent.clone() }
    }

    /// Sets each slot's scale to its standard deviation in this window. It is shrunk towards the
    /// typical one of its kind (the fixed slots, or the others), which matters if the slot was
    /// seldom active.
    pub fn update_scales(&self, scales: &mut [f64], layout: &Layout) {
        const PRIOR_DRAWS: f64 = 5.0;
        let typical = |moments: &[Spread]| {
            let measured = moments.iter().filter(|m| m.count >= 8.0 && m.squares > 0.0);
            let logs: Vec<f64> = measured.map(|m| (m.squares / m.count).ln()).collect();
            (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
        };
        let Some(overall) = typical(&self.moments) else { return };
        for kind in [0..layout.fixed(), layout.fixed()..layout.slots()] {
            let typical = typical(&self.moments[kind.clone()]).unwrap_or(overall);
            for slot in kind {
                let Spread { count, squares, .. } = self.moments[slot];
                // Averaging logs lets a well-measured slot differ from the others by any factor.
                let observed = if count >= 4.0 && squares > 0.0 {
                    (squares / (count - 1.0)).ln()
                } else {
                    typical.ln()
                };
                scales[slot] = (0.5 * (count * observed + PRIOR_DRAWS * typical.ln())
                    / (count + PRIOR_DRAWS))
                    .exp();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stages_fill_the_warm_up_with_doubling_windows() {
        assert_eq!(
            Schedule::new(500),
            Schedule { windows: vec![4, 8, 16, 32, 64, 301], closing: 75 }
        );
        for warmup in 0..3000 {
            let Schedule { windows, closing } = Schedule::new(warmup);
            assert_eq!(windows.iter().sum::<usize>() + closing, warmup);
            assert!(windows.is_sorted() && !windows.contains(&0));
        }
    }
}
