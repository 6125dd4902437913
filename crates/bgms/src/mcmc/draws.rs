//! The kept iterations of one chain, stored sparsely.

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use crate::error::{Error, Result};
use crate::graph::members;
use crate::model::{Layout, State};

/// What a sampler reports of one iteration.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Statistics {
    /// The mean acceptance probability of the leapfrog or random-walk steps, or that of the end
    /// point of fixed-length HMC; `None` under Gibbs.
    pub acceptance_rate: Option<f64>,
    /// The share of add and delete moves that were accepted, under edge selection. For a surrogate
    /// transition it is the share of the indicators that changed.
    pub edge_acceptance_rate: Option<f64>,
    /// The trajectory, under NUTS.
    pub trajectory: Option<Trajectory>,
}

/// One trajectory of NUTS or of fixed-length HMC.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trajectory {
    /// The log density at the point chosen.
    pub log_density: f64,
    /// The Hamiltonian at that point.
    pub energy: f64,
    /// The step size.
    pub step_size: f64,
    /// The number of leapfrog steps.
    pub steps: u32,
    /// The tree depth: the number of doublings that so many steps take.
    pub depth: u32,
    /// Whether the trajectory ended in a divergence.
    pub diverged: bool,
    /// Whether the trajectory reached the maximum tree depth without a U-turn.
    pub cut_short: bool,
}

/// The draws of one chain. Each has a bit for every slot, and a value for every bit that is set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draws {
    pub(crate) slots: usize,
    /// Which slots were active, in whole words for each draw.
    pub(crate) masks: Vec<u64>,
    /// The values of those slots, draw by draw.
    pub(crate) values: Vec<f64>,
    pub(crate) statistics: Vec<Statistics>,
    /// Present under edge selection.
    pub(crate) evidence: Option<Evidence>,
}

pub(crate) const WORD: usize = u64::BITS as usize;

impl Draws {
    /// No draws yet.
    pub fn new(layout: &Layout, selecting: bool) -> Self {
        Self {
            slots: layout.recorded(),
            masks: Vec::new(),
            values: Vec::new(),
            statistics: Vec::new(),
            evidence: selecting.then(|| Evidence::new(layout.indicators())),
        }
    }

    /// Keeps a state, with what was `generated` for it and the log odds that its edge moves noted.
    pub fn record(
        &mut self,
        layout: &Layout,
        (state, generated): (&State, &[f64]),
        log_odds: Option<&[f64]>,
        statistics: Statistics,
    ) -> Result<()> {
        self.reserve(self.slots, 1)?;
        let value = |slot: usize| match slot.checked_sub(layout.slots()) {
            None => state.parameters[slot],
            Some(place) => generated[place],
        };
        self.push(layout, &state.graph, |slot| value(slot) * layout.unit(slot))?;
        self.statistics.push(statistics);
        if let (Some(evidence), Some(log_odds)) = (&mut self.evidence, log_odds) {
            evidence.record(log_odds);
        }
        Ok(())
    }

    /// Whether the next draw is to be audited, if its evidence is guessed.
    pub(super) fn is_audit_due(&self) -> bool {
        self.evidence.as_ref().is_some_and(|evidence| evidence.audits.is_due(self.len()))
    }

    /// Whether the evidence of its draws was guessed; `None` if they have none.
    pub(super) fn is_guessed(&self) -> Option<bool> {
        self.evidence.as_ref().filter(|_| !self.is_empty()).map(|it| !it.audits.is_empty())
    }

    /// Keeps the `guessed` and the `exact` log odds of the next draw.
    pub(super) fn record_audit(&mut self, guessed: &[f64], exact: &[f64]) {
        self.evidence.iter_mut().for_each(|evidence| evidence.audits.record(guessed, exact));
    }

    fn push(
        &mut self,
        layout: &Layout,
        graph: &[bool],
        value: impl Fn(usize) -> f64,
    ) -> Result<()> {
        let (first_word, first_value) = (self.masks.len(), self.values.len());
        self.masks.resize(first_word + self.words(), 0);
        layout.in_draw(graph).for_each(|slot| {
            self.masks[first_word + slot / WORD] |= 1 << (slot % WORD);
            self.values.push(value(slot));
        });
        match self.values[first_value..].iter().all(|value| value.is_finite()) {
            true => Ok(()),
            false => Err(Error::Numerical("a parameter is not finite".into())),
        }
    }

    /// A copy without the graphs and the parameters' values, which [`refill`](Self::refill) puts
    /// back.
    pub(crate) fn without_values(&self) -> Self {
        let (statistics, evidence) = (self.statistics.clone(), self.evidence.clone());
        Self { masks: Vec::new(), values: Vec::new(), statistics, evidence, ..*self }
    }

    /// Appends a draw for each row of `values` (by slot) and of `graphs` (by indicator).
    pub(crate) fn refill(
        &mut self,
        layout: &Layout,
        values: ArrayView2<'_, f64>,
        graphs: ArrayView2<'_, bool>,
    ) -> Result<()> {
        if self.slots != layout.recorded() {
            return Err(Error::Damaged("a chain does not match its model".into()));
        }
        values.rows().into_iter().zip(graphs.rows()).try_for_each(|(values, graph)| {
            self.reserve(self.slots, 1)?;
            self.push(layout, &graph.to_vec(), |slot| values[slot])
        })
    }

    /// Makes room for more draws, so that a lack of memory is an error and not an abort.
    fn reserve(&mut self, values: usize, draws: usize) -> Result<()> {
        let (words, bytes) =
            (draws * self.words(), 2 * size_of::<f64>() * (self.stored() + values));
        (self.values.try_reserve(values))
            .and_then(|()| self.masks.try_reserve(words))
            .and_then(|()| self.statistics.try_reserve(draws))
            .map_err(|_| Error::OutOfMemory { megabytes: bytes as u64 / 1_000_000 })
    }

    /// Reserves the memory for `more` draws like those so far, with a margin.
    pub(crate) fn make_room(&mut self, more: usize) -> Result<()> {
        let per_draw = self.values.len().div_ceil(self.len().max(1));
        self.reserve(per_draw * (more + more / 8) + self.slots, more)
    }

    /// A copy, if there is memory for one.
    pub(crate) fn try_clone(&self) -> Result<Self> {
        let (masks, values, statistics) = Default::default();
        let mut copy = Self { masks, values, statistics, evidence: self.evidence.clone(), ..*self };
        copy.reserve(self.values.len(), self.len())?;
        copy.masks.extend(&self.masks);
        copy.values.extend(&self.values);
        copy.statistics.extend(&self.statistics);
        Ok(copy)
    }

    /// How many numbers the draws hold.
    pub(crate) fn stored(&self) -> usize {
        self.values.len() + self.masks.len()
    }

    /// The number of draws.
    pub fn len(&self) -> usize {
        self.statistics.len()
    }

    /// Whether there are no draws.
    pub fn is_empty(&self) -> bool {
        self.statistics.is_empty()
    }

    /// The sampler's report of each draw.
    pub fn statistics(&self) -> &[Statistics] {
        &self.statistics
    }

    /// This chain's Rao-Blackwellised inclusion probabilities; empty without edge selection.
    pub fn inclusion_probabilities(&self) -> Vec<f64> {
        self.evidence.iter().flat_map(Evidence::probabilities).collect()
    }

    /// Each draw in turn, as its active slots with their values.
    pub fn iter(&self) -> impl Iterator<Item = impl Iterator<Item = (usize, f64)> + Clone> {
        let mut rest = self.values.as_slice();
        (0..self.len()).map(move |draw| {
            let values;
            (values, rest) = rest.split_at(count_bits(self.mask(draw)));
            members(self.mask(draw).iter().copied()).zip(values.iter().copied())
        })
    }

    /// Whether the parts agree with each other and with `layout`.
    pub(crate) fn fits(&self, layout: &Layout, selecting: bool) -> bool {
        let beyond =
            |draw: usize| self.mask(draw)[self.words() - 1] >> ((self.slots - 1) % WORD) > 1;
        self.slots == layout.recorded()
            && self.masks.len() == self.len() * self.words()
            && self.values.len() == count_bits(&self.masks)
            && !(0..self.len()).any(beyond)
            && self.evidence.is_some() == selecting
            && self.evidence.as_ref().is_none_or(|e| e.fits(layout.indicators(), self.len()))
    }

    fn words(&self) -> usize {
        self.slots.div_ceil(WORD)
    }

    pub(crate) fn mask(&self, draw: usize) -> &[u64] {
        &self.masks[draw * self.words()..][..self.words()]
    }

    /// For each draw, the values of its active slots from word `first` of the mask on.
    pub(crate) fn values_from_word(&self, first: usize) -> impl Iterator<Item = &[f64]> {
        let mut start = 0;
        (0..self.len()).map(move |draw| {
            let (before, after) = self.mask(draw).split_at(first);
            let from = start + count_bits(before);
            start = from + count_bits(after);
            &self.values[from..start]
        })
    }
}

fn count_bits(words: &[u64]) -> usize {
    words.iter().map(|word| word.count_ones() as usize).sum()
}
