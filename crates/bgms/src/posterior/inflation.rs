//! Variance inflation: draws are spread further for a parameter that a study's design informs less than the rest.

use crate::mcmc::Draws;

/// The map x ↦ `centre` + `factor` (x − `centre`) of a slot's values where it is active.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Inflation {
    centre: f64,
    pub factor: f64,
}

impl Inflation {
    /// For each slot, the map that keeps its mean and multiplies its variance by its entry of `ratios`.
    pub fn all<'a>(ratios: &[f64], chains: impl Iterator<Item = &'a Draws>) -> Vec<Self> {
        let mut sums = vec![(0.0, 0.0); ratios.len()];
        for draw in chains.filter(|_| !ratios.is_empty()).flat_map(Draws::iter) {
            draw.for_each(|(slot, x)| sums[slot] = (sums[slot].0 + x, sums[slot].1 + 1.0));
        }
        let of_slot = |((sum, count), ratio): ((f64, f64), &f64)| Self {
            centre: sum / count.max(1.0),
            factor: ratio.sqrt(),
        };
        sums.into_iter().zip(ratios).map(of_slot).collect()
    }

    /// The inflation of `slot`, unless it changes nothing.
    #[inline]
    pub fn of(all: &[Self], slot: usize) -> Option<Self> {
        all.get(slot).copied().filter(|inflation| inflation.factor != 1.0)
    }

    #[inline]
    pub fn apply(self, value: f64) -> f64 {
        self.centre + self.factor * (value - self.centre)
    }

    /// How many standard deviations of its inflated `values` their mean is from zero.
    pub fn distance(self, values: &[f64]) -> f64 {
        let squares: f64 = values.iter().map(|x| (x - self.centre).powi(2)).sum();
        if squares > 0.0 { self.centre * (values.len() as f64 / squares).sqrt() } else { 0.0 }
    }
}
