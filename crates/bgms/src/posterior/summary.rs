//! The draws of all chains together.

use std::ops::Range;

use ndarray::{Array3, ArrayView2};
use rayon::prelude::*;

use super::{Estimate, Inclusion, Inflation, Learned, Series, Summariser};
use crate::error::Result;
use crate::graph::members;
use crate::mcmc::Draws;
use crate::mcmc::draws::WORD;
use crate::model::{Layout, Schema};
use crate::pool::{Pool, enter};
use crate::progress::Progress;

/// Chains of equal length from one model.
#[derive(Clone, Debug)]
pub struct Posterior<'a> {
    pub(super) layout: &'a Layout,
    pub(super) chains: Vec<&'a Draws>,
    /// By slot, or empty.
    inflation: &'a [Inflation],
    pool: Pool,
}

/// A summary of every slot and, under edge selection, of every indicator.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// By slot.
    pub estimates: Vec<Estimate>,
    /// By indicator; empty without edge selection.
    pub inclusions: Vec<Inclusion>,
    /// What each edge prior learned, in the order of the priors.
    pub hyperparameters: Vec<Learned>,
}

impl Summary {
    /// Every parameter's estimate, block by block, with the phrase that names it.
    pub fn labelled<'a>(&'a self, schema: &'a Schema) -> impl Iterator<Item = (String, Estimate)> {
        let slots = schema.blocks.iter().flat_map(|block| &block.slots);
        slots.map(|&slot| (schema.describe_slot(slot), self.estimates[slot]))
    }
}

impl<'a> Posterior<'a> {
    /// There must be at least one chain, and all must have the same positive length.
    pub fn new(layout: &'a Layout, chains: impl IntoIterator<Item = &'a Draws>) -> Self {
        Self { layout, chains: chains.into_iter().collect(), inflation: &[], pool: Pool::default() }
    }

    /// These draws, with their summaries computed on `pool`.
    pub(crate) fn on_pool(self, pool: Pool) -> Self {
        Self { pool, ..self }
    }

    /// These draws, with every value and summary under this variance `inflation`.
    pub(crate) fn inflated(self, inflation: &'a [Inflation]) -> Self {
        Self { inflation, ..self }
    }

    /// The layout of the model.
    pub fn layout(&self) -> &'a Layout {
        self.layout
    }

    /// The draws of each chain, as they were sampled.
    pub fn chains(&self) -> &[&'a Draws] {
        &self.chains
    }

    /// Each draw of all chains in turn, as its active slots with their values.
    pub fn draws(&self) -> impl Iterator<Item = impl Iterator<Item = (usize, f64)>> {
        let inflation = self.inflation;
        let inflated =
            move |(slot, x)| (slot, Inflation::of(inflation, slot).map_or(x, |map| map.apply(x)));
        self.chains.iter().flat_map(|chain| chain.iter()).map(move |draw| draw.map(inflated))
    }

    /// The number of draws in each chain.
    pub fn length(&self) -> usize {
        self.chains[0].len()
    }

    /// The number of draws in all chains.
    pub(crate) fn total(&self) -> usize {
        self.chains.len() * self.length()
    }

    /// At most `most` of the items that there are for all draws, spread evenly through the chains.
    pub(crate) fn thin<I: Iterator>(
        &self,
        all: I,
        most: usize,
    ) -> impl Iterator<Item = I::Item> + use<I> {
        let (total, count) = (self.total() as u64, self.total().min(most) as u64);
        (0..)
            .zip(all)
            .filter(move |(number, _)| number * count % total < count)
            .map(|(_, item)| item)
    }

    /// A summariser for quantities computed from these draws.
    pub(crate) fn summariser(&self) -> Summariser {
        Summariser::new(self.chains.len(), self.length())
    }

    /// Summarises, in parallel, each column of a matrix that has a row for every draw.
    pub(crate) fn summarise_columns(
        &self,
        draws: ArrayView2<'_, f64>,
        progress: &Progress,
    ) -> Result<Vec<Estimate>> {
        let summariser = self.summariser();
        let estimate = |k| progress.check().map(|()| summariser.dense(draws.column(k).to_vec()));
        self.pool.install(|| (0..draws.ncols()).into_par_iter().map(estimate).collect())
    }

    /// Summarises every slot and indicator in parallel. Bayes factors divide by
    /// `prior_log_odds`, which has the marginal prior log odds of each indicator under selection.
    pub fn summarise(&self, prior_log_odds: &[f64], progress: &Progress) -> Result<Summary> {
        enter!(self.pool, self.summarise(prior_log_odds, progress));
        let summariser = self.summariser();
        let evidence: Option<Vec<_>> =
            self.chains.iter().map(|chain| chain.evidence.as_ref()).collect();
        let summarise = |slot, series: &mut Series| {
            let indicator = self.layout.indicator_of(slot);
            let inclusion = evidence.as_ref().zip(indicator).map(|(evidence, k)| {
                let mut found =
                    Inclusion::new(evidence, k, &series.draws, self.length(), prior_log_odds[k]);
                if let Some(inflation) = Inflation::of(self.inflation, slot) {
                    found.temper(inflation.factor.powi(2), inflation.distance(&series.values));
                }
                found
            });
            let estimate = summariser.estimate(series);
            let leads = indicator.is_some_and(|k| self.layout.slots_of(k).start == slot);
            (estimate, inclusion.filter(|_| leads))
        };
        let slots = self.layout.recorded();
        let (mut estimates, mut inclusions) = (Vec::with_capacity(slots), Vec::new());
        inclusions.reserve(evidence.as_ref().map_or(0, |_| self.layout.indicators()));
        self.for_each_slot(0..slots, progress, summarise, |(estimate, inclusion)| {
            estimates.push(estimate);
            inclusions.extend(inclusion);
        })?;
        Ok(Summary { estimates, inclusions, hyperparameters: Vec::new() })
    }

    /// Calls `visit(slot, its series)` for each of `slots` in parallel. It may
    /// overwrite the series. Only a few series exist at a time.
    pub(crate) fn map_slots<T: Send>(
        &self,
        slots: Range<usize>,
        progress: &Progress,
        visit: impl Fn(usize, &mut Series) -> T + Sync,
    ) -> Result<Vec<T>> {
        let visit = &visit;
        let mut results = Vec::with_capacity(slots.len());
        self.pool.install(|| {
            self.for_each_slot(slots, progress, visit, |result| results.push(result))
        })?;
        Ok(results)
    }

    /// Visits the `slots` in parallel, and hands each result to `take`, in order. Going in parts keeps a large model from
    /// holding its results several times over.
    fn for_each_slot<T: Send>(
        &self,
        slots: Range<usize>,
        progress: &Progress,
        visit: impl Fn(usize, &mut Series) -> T + Sync,
        mut take: impl FnMut(T),
    ) -> Result<()> {
        let words: Vec<usize> = (slots.start / WORD..slots.end.div_ceil(WORD)).collect();
        let task = |words: &[usize]| {
            let mut rest: Vec<&[f64]> =
                self.chains.iter().flat_map(|chain| chain.values_from_word(words[0])).collect();
            let (mut results, mut all_series) = (Vec::new(), vec![Series::default(); WORD]);
            for &word in words {
                let masks =
                    self.chains.iter().flat_map(|c| (0..c.len()).map(|draw| c.mask(draw)[word]));
                for ((draw, bits), values) in (0..).zip(masks).zip(&mut rest) {
                    for (bit, &value) in members(std::iter::once(bits)).zip(*values) {
                        all_series[bit].draws.push(draw);
                        all_series[bit].values.push(value);
                    }
                    *values = &values[bits.count_ones() as usize..];
                }
                for (slot, series) in (word * WORD..).zip(&mut all_series) {
                    progress.check()?;
                    if let Some(inflation) = Inflation::of(self.inflation, slot) {
                        series.values.iter_mut().for_each(|value| *value = inflation.apply(*value));
                    }
                    results.extend(slots.contains(&slot).then(|| visit(slot, series)));
                    series.draws.clear();
                    series.values.clear();
                }
            }
            Ok(results)
        };
        for part in words.chunks(words.len().div_ceil(8).max(160)) {
            let per_task = part.len().div_ceil(4 * rayon::current_num_threads());
            let results: Vec<Vec<T>> =
                part.par_chunks(per_task).map(task).collect::<Result<_>>()?;
            results.into_iter().flatten().for_each(&mut take);
        }
        Ok(())
    }

    /// The values of `slots`, which must be distinct, as a dense array: chain × draw × slot.
    pub fn values(&self, slots: &[usize]) -> Array3<f64> {
        self.values_in(0..self.length(), slots)
    }

    /// The [values](Self::values) in some `draws` of each chain.
    pub fn values_in(&self, draws: Range<usize>, slots: &[usize]) -> Array3<f64> {
        self.dense(draws, slots, |value| value)
    }

    /// Whether each of `indicators` is on: chain × draw × indicator.
    pub fn indicators(&self, indicators: &[usize]) -> Array3<bool> {
        self.indicators_in(0..self.length(), indicators)
    }

    /// The [indicators](Self::indicators) in some `draws` of each chain.
    pub fn indicators_in(&self, draws: Range<usize>, indicators: &[usize]) -> Array3<bool> {
        let slots: Vec<usize> = indicators.iter().map(|&k| self.layout.slots_of(k).start).collect();
        self.dense(draws, &slots, |_| true)
    }

    fn dense<T: Clone + Default>(
        &self,
        draws: Range<usize>,
        slots: &[usize],
        convert: impl Fn(f64) -> T,
    ) -> Array3<T> {
        let mut places = vec![None; self.layout.recorded()];
        slots.iter().enumerate().for_each(|(place, &slot)| places[slot] = Some(place));
        let (first, count) =
            (draws.start, draws.end.min(self.length()).saturating_sub(draws.start));
        let mut array = Array3::default((self.chains.len(), count, slots.len()));
        let draws = self.chains.iter().flat_map(|chain| chain.iter().skip(first).take(count));
        for (mut row, draw) in array.rows_mut().into_iter().zip(draws) {
            draw.for_each(|(slot, value)| {
                if let Some(place) = places[slot] {
                    let inflation = Inflation::of(self.inflation, slot);
                    row[place] = convert(inflation.map_or(value, |map| map.apply(value)));
                }
            });
        }
        array
    }
}
