//! What the sampler holds of each person, lane by lane.

use super::tracks::{Cohort, Tracks, band};
use super::{Population, Slots};
use crate::kernel::{BANDS, LaneMatrix, Lanes, exp_in_place, with_best_instructions};

/// The means and the scores of the series in one [`Tracks`].
#[derive(Clone, Debug)]
pub struct Paths {
    /// μ_i. It is zero for one person, whose intercept is a term of the prompt.
    pub means: Vec<Lanes>,
    /// z, row × variable.
    pub cells: LaneMatrix,
    /// u = (z − μ_i − terms)/D_i. Each sweep makes it anew.
    pub deviations: LaneMatrix,
}

/// The people of one [`Cohort`].
#[derive(Clone, Debug)]
pub struct People {
    /// B_i and K_i. Outside a diary they are copies of B and Θ.
    pub lags: LaneMatrix,
    pub precision: LaneMatrix,
    /// ln D_i.
    pub log_spreads: Vec<Lanes>,
    pub paths: Vec<Paths>,
}

impl People {
    /// People who are like the population, with every cell inside its bounds.
    pub fn new(cohort: &Cohort, population: &Population) -> Self {
        Self {
            lags: LaneMatrix::splat(&population.lags),
            precision: LaneMatrix::splat(population.contemporaneous.theta()),
            log_spreads: vec![Lanes::ZERO; population.lags.rows()],
            paths: cohort.tracks.iter().map(Paths::new).collect(),
        }
    }

    /// Gives everyone the population's dynamics, as outside a diary.
    pub fn conform(&mut self, population: &Population) {
        self.lags = LaneMatrix::splat(&population.lags);
        self.precision = LaneMatrix::splat(population.contemporaneous.theta());
    }

    /// D_i.
    pub fn spreads(&self) -> Vec<Lanes> {
        let mut spreads = self.log_spreads.clone();
        exp_in_place(bytemuck::cast_slice_mut(&mut spreads));
        spreads
    }

    /// The matrix of each [`band`].
    pub fn couplings(&self, population: &Population) -> [LaneMatrix; BANDS] {
        let mut back = self.precision.transposed_times(&self.lags);
        let before = self.lags.transposed_times(&back);
        back.entries.iter_mut().for_each(|entry| *entry = -*entry);
        let mut matrices: [LaneMatrix; BANDS] = Default::default();
        matrices[band::NOW] = self.precision.clone();
        matrices[band::AHEAD] = back.transposed();
        matrices[band::BACK] = back;
        matrices[band::BEFORE] = before;
        matrices[band::START] = LaneMatrix::splat(&population.start_precision);
        matrices
    }

    /// All that a chain must store of these people.
    pub fn stored(&mut self, slots: &Slots) -> impl Iterator<Item = &mut [Lanes]> {
        let dynamics = [&mut self.lags.entries, &mut self.precision.entries, &mut self.log_spreads];
        let paths = self.paths.iter_mut().flat_map(|x| [&mut x.means, &mut x.cells.entries]);
        let people_differ = slots.people_differ();
        dynamics.into_iter().filter(move |_| people_differ).chain(paths).map(Vec::as_mut_slice)
    }
}

impl Paths {
    /// A bounded cell starts near its finite end or ends, and a missing one at the person's mean.
    fn new(tracks: &Tracks) -> Self {
        let [lower, upper] = &tracks.bounds;
        let inside = |lower: f64, upper: f64| match (lower.is_finite(), upper.is_finite()) {
            (true, true) => 0.5 * (lower + upper),
            (true, false) => lower + 1.0,
            (false, true) => upper - 1.0,
            (false, false) => f64::NAN,
        };
        let (rows, order) = (lower.rows(), lower.columns());
        let mut cells =
            LaneMatrix::from_fn(rows, order, |t, j| lower[(t, j)].zip(upper[(t, j)], inside));
        let mean = |j: usize| {
            Lanes::from_fn(|lane| {
                let steps = (0..rows).filter(|&t| tracks.has_step[t].0[lane] == 1.0);
                let known = steps.map(|t| cells[(t, j)].0[lane]).filter(|x| !x.is_nan());
                known.clone().sum::<f64>() / known.count().max(1) as f64
            })
        };
        let mut means: Vec<Lanes> = (0..order).map(mean).collect();
        for (cell, mean) in cells.entries.iter_mut().zip(means.iter().cycle()) {
            *cell = cell.zip(*mean, |cell, mean| if cell.is_nan() { mean } else { cell });
        }
        if tracks.person_terms.is_empty() {
            means.fill(Lanes::ZERO);
        }
        Self { means, cells, deviations: LaneMatrix::zeros(rows, order) }
    }

    /// Computes the deviations. `effects` has those of the prompt's terms in every lane, and
    /// `spreads` each D_ij with its reciprocal.
    pub fn centre(&mut self, tracks: &Tracks, effects: &LaneMatrix, spreads: &[[Lanes; 2]]) {
        let Self { means, cells, deviations } = self;
        deviations.entries.fill(Lanes::ZERO);
        deviations.add_products(&tracks.prompt_terms.entries, &effects.entries);
        with_best_instructions(
            #[inline(always)]
            || {
                for t in 0..cells.rows() {
                    for (j, (u, &z)) in
                        deviations.row_mut(t).iter_mut().zip(cells.row(t)).enumerate()
                    {
                        *u = (z - means[j] - *u) * spreads[j][1];
                    }
                }
            },
        );
    }
}
