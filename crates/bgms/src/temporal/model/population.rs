//! The parameters that all people share, and their slots in a draw.

use std::iter::repeat_n;
use std::ops::Range;

use super::TemporalPriors;
use crate::error::Result;
use crate::graph::Adjacency;
use crate::kernel::Matrix;
use crate::model::ggm::Precision;
use crate::model::{Layout, State};
use crate::pairs::{pair_count, pair_index, pairs};
use crate::settings::Moderator;
use crate::temporal::StudyDesign;

/// The population's parameters, in working units. Parts that a design lacks are empty.
#[derive(Clone, Debug)]
pub struct Population {
    /// B, whose entry (j, k) is the effect of k on j a step later.
    pub lags: Matrix,
    /// Whether each lag is an edge, with the cause running slowest.
    pub lag_graph: Vec<bool>,
    /// Δ for each moderator column, laid out as B.
    pub changes: Vec<Matrix>,
    /// For each moderator in turn, whether it changes each lag, in the order of `lag_graph`.
    pub change_graph: Vec<bool>,
    /// τ, laid out as B.
    pub slope_sds: Matrix,
    /// Θ, the mean precision of the innovations.
    pub contemporaneous: Precision,
    /// ν, the degrees of freedom of people's precisions about Θ.
    pub freedom: f64,
    /// Ψ, the precision of people's means in [their units](TemporalPriors::between_unit).
    pub between: Precision,
    /// Σ₀⁻¹.
    pub start_precision: Matrix,
    /// Λ⁻¹, over the [`spread_nodes`](Slots::spread_nodes).
    pub spread_precision: Matrix,
    /// Term × variable.
    pub prompt_effects: Matrix,
    pub person_effects: Matrix,
}

/// The slots of a precision matrix on a graph: its diagonal, and ω = −entry/2 of each pair.
#[derive(Clone, Debug)]
pub struct GraphSlots {
    pub diagonal: Range<usize>,
    pub weights: Range<usize>,
    pub indicators: Range<usize>,
}

impl GraphSlots {
    fn slot(&self) -> impl Fn(usize, usize) -> usize {
        |i, j| match i == j {
            true => self.diagonal.start + j,
            false => self.weights.start + pair_index(self.diagonal.len(), i, j),
        }
    }

    fn load(&self, state: &State) -> Result<Precision> {
        let order = self.diagonal.len();
        let mut precision = Precision::new(order);
        precision.reset(Adjacency::from_indicators(order, &state.graph[self.indicators.clone()]));
        precision.load(&state.parameters, self.slot());
        precision.refresh().map(|()| precision)
    }

    fn store(&self, precision: &Precision, state: &mut State) {
        state.parameters[self.weights.clone()].fill(0.0);
        precision.store(&mut state.parameters, self.slot());
        for (indicator, (i, j)) in self.indicators.clone().zip(pairs(precision.order())) {
            state.graph[indicator] = precision.graph().contains(i, j);
        }
    }
}

/// The slots of the changes with one moderator. The lags are in the order of B's, and each has a
/// slot for every column of the moderator.
#[derive(Clone, Debug)]
pub struct ChangeSlots {
    /// Its places among the columns of all moderators.
    pub columns: Range<usize>,
    pub weights: Range<usize>,
    pub indicators: Range<usize>,
}

impl ChangeSlots {
    /// Each slot, with its column and its entry of Δ.
    fn entries(&self, order: usize) -> impl Iterator<Item = (usize, (usize, (usize, usize)))> {
        let of_lag = |lag| self.columns.clone().map(move |column| (column, lag));
        self.weights.clone().zip(by_column(order, order).flat_map(of_lag))
    }
}

/// Where each part of a [`Population`] stands in a draw. Parts that a design lacks are empty.
///
/// The indicators of Ψ come first, because the Gaussian model's sweep, which moves them, counts from 0.
#[derive(Clone, Debug)]
pub struct Slots {
    pub design: StudyDesign,
    pub order: usize,
    /// The variables in which people have spreads of their own. Two answers cannot show a spread.
    pub spread_nodes: Vec<usize>,
    pub between: GraphSlots,
    pub contemporaneous: GraphSlots,
    /// These and `slope_sds` have the cause running slowest.
    pub lags: Range<usize>,
    pub lag_indicators: Range<usize>,
    /// Those of each moderator, which follow the lags.
    pub changes: Vec<ChangeSlots>,
    pub slope_sds: Range<usize>,
    pub freedom: Range<usize>,
    /// The upper triangles, row by row.
    pub start_precision: Range<usize>,
    pub spread_precision: Range<usize>,
    /// These have the variable running slowest.
    pub prompt_effects: Range<usize>,
    pub person_effects: Range<usize>,
    /// Generated: each variable's stationary sd within a person, the share of its variance that
    /// lies between people, and the sd over people of the log of its spread.
    pub within_sds: Range<usize>,
    pub between_shares: Range<usize>,
    pub log_spread_sds: Range<usize>,
}

/// The entries (i, j) with i ≤ j, row by row.
pub fn upper_triangle(order: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..order).flat_map(move |i| (i..order).map(move |j| (i, j)))
}

/// The entries (i, j) of a matrix, with the column running slowest.
fn by_column(rows: usize, columns: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..columns).flat_map(move |j| (0..rows).map(move |i| (i, j)))
}

impl Slots {
    /// For so many terms of the prompt and of the person, and these coded `moderators`.
    pub fn new(
        design: StudyDesign,
        priors: &TemporalPriors,
        [prompt, person]: [usize; 2],
        moderators: &[Moderator],
    ) -> Self {
        let (order, varies) = (priors.scales.len(), usize::from(design == StudyDesign::Diary));
        let of_means = if design == StudyDesign::OnePerson { 0 } else { order };
        let spread_nodes: Vec<usize> =
            (0..varies * order).filter(|&j| !priors.scales[j].is_binary).collect();
        let mut end = 0;
        let mut take = |count: usize| {
            end += count;
            end - count..end
        };
        let diagonals = [take(of_means), take(order)];
        let (slope_sds, freedom) = (take(varies * order * order), take(varies));
        let (start_precision, spread_precision) =
            (take(pair_count(order + 1)), take(pair_count(spread_nodes.len() + 1)));
        let (prompt_effects, person_effects) = (take(order * prompt), take(order * person));
        let fixed = person_effects.end;
        let indicators = |weights: &Range<usize>| weights.start - fixed..weights.end - fixed;
        let [between, contemporaneous] = diagonals.map(|diagonal| {
            let weights = take(pair_count(diagonal.len()));
            GraphSlots { diagonal, indicators: indicators(&weights), weights }
        });
        let lags = take(order * order);
        let (mut columns, mut family) = (0..0, indicators(&lags));
        let of_moderator = |moderator: &Moderator| {
            columns = columns.end..columns.end + moderator.coding().width();
            family = family.end..family.end + lags.len();
            let weights = take(lags.len() * columns.len());
            ChangeSlots { columns: columns.clone(), weights, indicators: family.clone() }
        };
        let changes = moderators.iter().map(of_moderator).collect();
        Self {
            design,
            order,
            between,
            contemporaneous,
            lag_indicators: indicators(&lags),
            lags,
            changes,
            slope_sds,
            freedom,
            start_precision,
            spread_precision,
            prompt_effects,
            person_effects,
            within_sds: take(order),
            between_shares: take(of_means),
            log_spread_sds: take(spread_nodes.len()),
            spread_nodes,
        }
    }

    /// Whether people differ in more than their means.
    pub fn people_differ(&self) -> bool {
        self.design == StudyDesign::Diary
    }

    /// The number of Θ among the model's precision matrices.
    pub fn contemporaneous_matrix(&self) -> usize {
        usize::from(self.design != StudyDesign::OnePerson)
    }

    /// The layout, which reports every parameter in the units of the scores.
    pub fn layout(&self, priors: &TemporalPriors) -> Layout {
        let (order, mut units) = (self.order, vec![1.0; self.log_spread_sds.end]);
        let unit = |j: usize| priors.scales[j].innovation;
        let of_mean = |j: usize| priors.scales[j].between;
        let mut set = |slots: &Range<usize>, values: &mut dyn Iterator<Item = f64>| {
            slots.clone().zip(values).for_each(|(slot, value)| units[slot] = value);
        };
        for (graph, unit) in
            [(&self.between, &of_mean as &dyn Fn(usize) -> f64), (&self.contemporaneous, &unit)]
        {
            set(&graph.diagonal, &mut (0..order).map(|j| unit(j).powi(-2)));
            set(&graph.weights, &mut pairs(order).map(|(i, j)| (unit(i) * unit(j)).recip()));
        }
        for slots in [&self.lags, &self.slope_sds] {
            set(slots, &mut by_column(order, order).map(|(j, k)| unit(j) / unit(k)));
        }
        for moderator in &self.changes {
            set(
                &moderator.weights,
                &mut moderator.entries(order).map(|(_, (_, (j, k)))| unit(j) / unit(k)),
            );
        }
        for slots in [&self.prompt_effects, &self.person_effects] {
            set(slots, &mut by_column(slots.len() / order, order).map(|(_, j)| unit(j)));
        }
        set(
            &self.start_precision,
            &mut upper_triangle(order).map(|(i, j)| (unit(i) * unit(j)).recip()),
        );
        set(&self.within_sds, &mut (0..order).map(unit));
        let of_changes = |x: &ChangeSlots| repeat_n(x.columns.len(), x.indicators.len());
        let widths =
            repeat_n(1, self.lag_indicators.end).chain(self.changes.iter().flat_map(of_changes));
        Layout::new(self.person_effects.end, widths)
            .with_generated(self.log_spread_sds.end - self.within_sds.start)
            .with_units(units.into())
    }

    /// The population in `state`. If that holds a kept draw, all is in the units of the scores.
    pub fn load(&self, state: &State) -> Result<Population> {
        let (order, values) = (self.order, &state.parameters);
        let full = |slots: &Range<usize>| {
            let rows = slots.len() / order;
            Matrix::from_fn(rows, order, |i, j| values[slots.start + j * rows + i])
        };
        let symmetric = |slots: &Range<usize>, order: usize| {
            let mut matrix = Matrix::zeros(order, order);
            for (slot, (i, j)) in slots.clone().zip(upper_triangle(order)) {
                (matrix[(i, j)], matrix[(j, i)]) = (values[slot], values[slot]);
            }
            matrix
        };
        let columns = self.changes.last().map_or(0, |moderator| moderator.columns.end);
        let mut changes = vec![Matrix::zeros(order, order); columns];
        for (slot, (column, lag)) in self.changes.iter().flat_map(|x| x.entries(order)) {
            changes[column][lag] = values[slot];
        }
        Ok(Population {
            changes,
            change_graph: state.graph[self.lag_indicators.end..].to_vec(),
            lags: full(&self.lags),
            lag_graph: state.graph[self.lag_indicators.clone()].to_vec(),
            slope_sds: full(&self.slope_sds),
            contemporaneous: self.contemporaneous.load(state)?,
            freedom: values[self.freedom.clone()].first().copied().unwrap_or(f64::INFINITY),
            between: self.between.load(state)?,
            start_precision: symmetric(&self.start_precision, order),
            spread_precision: symmetric(&self.spread_precision, self.spread_nodes.len()),
            prompt_effects: full(&self.prompt_effects),
            person_effects: full(&self.person_effects),
        })
    }

    pub fn store(&self, population: &Population, state: &mut State) {
        self.between.store(&population.between, state);
        self.contemporaneous.store(&population.contemporaneous, state);
        state.graph[self.lag_indicators.clone()].copy_from_slice(&population.lag_graph);
        state.graph[self.lag_indicators.end..].copy_from_slice(&population.change_graph);
        let values = &mut state.parameters;
        for (slot, (column, lag)) in self.changes.iter().flat_map(|x| x.entries(self.order)) {
            values[slot] = population.changes[column][lag];
        }
        values[self.freedom.clone()].fill(population.freedom);
        for (slots, matrix) in [
            (&self.lags, &population.lags),
            (&self.slope_sds, &population.slope_sds),
            (&self.prompt_effects, &population.prompt_effects),
            (&self.person_effects, &population.person_effects),
        ] {
            let entries = by_column(matrix.rows(), matrix.columns());
            slots.clone().zip(entries).for_each(|(slot, entry)| values[slot] = matrix[entry]);
        }
        for (slots, matrix) in [
            (&self.start_precision, &population.start_precision),
            (&self.spread_precision, &population.spread_precision),
        ] {
            let entries = upper_triangle(matrix.rows());
            slots.clone().zip(entries).for_each(|(slot, entry)| values[slot] = matrix[entry]);
        }
    }
}
