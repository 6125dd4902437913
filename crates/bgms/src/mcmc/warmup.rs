//! The stages of warm-up, and what a chain learns in each.

use crate::math::logistic;
use crate::model::{EdgeMoves, Layout, Model, State, Visits};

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

/// Running moments over one window.
#[derive(Clone, Debug)]
pub struct Window {
    length: usize,
    parameter_sums: Vec<f64>,
    /// Whether each indicator has been on.
    seen: Vec<bool>,
    /// The sum of its Rao-Blackwellised draws.
    inclusion_sums: Vec<f64>,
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
            inclusion_sums: vec![0.0; layout.indicators()],
            coordinates: vec![0.0; layout.slots()],
            moments: vec![Spread::default(); layout.slots()],
        }
    }

    pub fn observe(&mut self, model: &mut dyn Model, moves: Option<&EdgeMoves>) {
        let log_odds = moves.map_or(&[][..], EdgeMoves::log_odds);
        self.inclusion_sums.iter_mut().zip(log_odds).for_each(|(sum, &x)| *sum += logistic(x));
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

    /// How often each edge needs a move. A short window cannot tell.
    pub fn visits(&self, prior_log_odds: &[f64], learns: bool) -> Visits {
        if self.length < 64 {
            return Visits::default();
        }
        Visits::for_evidence(
            self.inclusion_sums.iter().map(|sum| sum / self.length as f64),
            prior_log_odds,
            learns,
        )
    }

    /// Sets each slot's scale to its standard deviation here. A slot that was seldom active
    /// leans on the typical variance of its kind: the fixed slots, or the others.
    pub fn update_scales(&self, scales: &mut [f64], layout: &Layout) {
        const LEANING: f64 = 5.0;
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
                let own = if count >= 4.0 && squares > 0.0 {
                    (squares / (count - 1.0)).ln()
                } else {
                    typical.ln()
                };
                scales[slot] =
                    (0.5 * (count * own + LEANING * typical.ln()) / (count + LEANING)).exp();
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
