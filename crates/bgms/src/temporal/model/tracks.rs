//! The data as the sampler holds them: eight series side by side, one in each lane.

use std::collections::BTreeMap;

use super::TemporalPriors;
use crate::kernel::{BANDS, LANES, LaneMatrix, Lanes};
use crate::math::sorted;
use crate::temporal::StudyDesign;
use crate::temporal::scores::CellScores;
use crate::temporal::terms::MeanTerms;
use crate::temporal::timeline::{Stretch, Timeline};

/// The places of the terms of −2 ln p(u) = Σ (u_t − Bu_t−1)ᵀK(u_t − Bu_t−1) + Σ u_startᵀΣ₀⁻¹u_start,
/// as a [`BandedForm`](crate::kernel::BandedForm).
pub mod band {
    /// K, in a row that follows another.
    pub const NOW: usize = 0;
    /// −KB, between such a row and the one before it.
    pub const BACK: usize = 1;
    /// −BᵀK, between a row that is followed and the one after it.
    pub const AHEAD: usize = 2;
    /// BᵀKB, in a row that is followed.
    pub const BEFORE: usize = 3;
    /// Σ₀⁻¹, in the first row of a run.
    pub const START: usize = 4;
}

/// Up to eight series, each with its runs laid end to end. A series is a person or, if there is just
/// one person, a share of the runs. An empty row comes first, and at least one comes last.
#[derive(Clone, Debug)]
pub struct Tracks {
    /// The place in the timeline of the person in each lane that is in use.
    pub people: Vec<usize>,
    /// 1 in those lanes, and 0 in the others.
    pub in_use: Lanes,
    /// For each row, 1 where a [`band`] applies.
    pub weights: Vec<[Lanes; BANDS]>,
    /// For each row, 1 in the lanes that have a step there.
    pub has_step: Vec<Lanes>,
    /// The least and the largest value of each cell, in working units.
    pub bounds: [LaneMatrix; 2],
    /// The cells that are not known exactly in some lane, as (row, variable).
    pub latent: Vec<(u32, u32)>,
    /// For each variable, the median of the finite bounds of a person's cells: the cut that most of
    /// them lie next to.
    pub pivots: Vec<Lanes>,
    /// Term × row. The terms of a missed prompt are zero, which changes nothing that is observed.
    pub prompt_terms: LaneMatrix,
    pub person_terms: Vec<Lanes>,
    /// Each column of the person's moderators.
    pub moderators: Vec<Lanes>,
}

/// Tracks whose series, lane by lane, have the same dynamics and the same numbers of steps and runs.
/// In a diary, where people differ, each has one [`Tracks`].
#[derive(Clone, Debug)]
pub struct Cohort {
    pub tracks: Vec<Tracks>,
    /// The numbers of lags and of runs in each lane, over all tracks.
    pub lags: Lanes,
    pub runs: Lanes,
}

/// A person's place, and runs of that person.
type PersonRuns<'a> = (usize, &'a [Stretch]);

fn steps(runs: &[Stretch]) -> usize {
    runs.iter().map(Vec::len).sum()
}

impl Cohort {
    pub fn all(
        design: StudyDesign,
        (timeline, scores, terms): (&Timeline, &[CellScores], &MeanTerms),
        priors: &TemporalPriors,
    ) -> Vec<Self> {
        let mut people: Vec<PersonRuns> =
            timeline.runs.iter().map(Vec::as_slice).enumerate().collect();
        // Series of like length waste few rows beside each other.
        people.sort_by_key(|&(_, runs)| (steps(runs), runs.len()));
        let cohort = |series: &[PersonRuns]| {
            let side_by_side = |eight| Tracks::new(eight, scores, terms, priors);
            let tracks: Vec<Tracks> = series.chunks(LANES).map(side_by_side).collect();
            let count = |band: usize| tracks.iter().flat_map(|x| &x.weights).map(|w| w[band]).sum();
            Self { lags: count(band::NOW), runs: count(band::START), tracks }
        };
        match design {
            StudyDesign::Diary => people.chunks(LANES).map(cohort).collect(),
            StudyDesign::Panel => {
                let alike = |a: &PersonRuns, b: &PersonRuns| {
                    (steps(a.1), a.1.len()) == (steps(b.1), b.1.len())
                };
                people.chunk_by(alike).map(cohort).collect()
            }
            StudyDesign::OnePerson => {
                let shares = |(place, runs): PersonRuns<'_>| {
                    let shares = runs.chunks(runs.len().div_ceil(LANES));
                    cohort(&shares.map(|runs| (place, runs)).collect::<Vec<_>>())
                };
                people.into_iter().map(shares).collect()
            }
        }
    }

    /// How many lanes have each number of lags.
    pub fn tally_lags(cohorts: &[Self]) -> Vec<(f64, f64)> {
        let mut tally = BTreeMap::new();
        for lags in cohorts.iter().flat_map(|cohort| cohort.lags.0) {
            *tally.entry(lags as usize).or_insert(0.0) += 1.0;
        }
        tally.into_iter().map(|(lags, lanes)| (lags as f64, lanes)).collect()
    }
}

impl Tracks {
    fn new(
        series: &[PersonRuns],
        scores: &[CellScores],
        terms: &MeanTerms,
        priors: &TemporalPriors,
    ) -> Self {
        let rows = 2 + series.iter().map(|&(_, runs)| steps(runs)).max().unwrap_or(0);
        let order = scores.len();
        let mut weights = vec![[Lanes::ZERO; BANDS]; rows];
        let mut bounds = [LaneMatrix::zeros(rows, order), LaneMatrix::zeros(rows, order)];
        let mut prompt_terms = LaneMatrix::zeros(terms.of_prompt.count, rows);
        for (lane, &(_, runs)) in series.iter().enumerate() {
            for (t, (step, &row)) in (1..).zip(runs.iter().flat_map(|run| run.iter().enumerate())) {
                let links =
                    [(t, band::NOW), (t, band::BACK), (t - 1, band::AHEAD), (t - 1, band::BEFORE)];
                let start = [(t, band::START)];
                for &(t, band) in if step == 0 { &start[..] } else { &links } {
                    weights[t][band].0[lane] = 1.0;
                }
                for j in 0..order {
                    let unknown = [f64::NEG_INFINITY, f64::INFINITY];
                    let ends = row.map_or(unknown, |row| scores[j].bounds[row]);
                    for (bound, end) in bounds.iter_mut().zip(ends) {
                        bound[(t, j)].0[lane] = end / priors.scales[j].innovation;
                    }
                }
                for (k, term) in terms.of_prompt.values.iter().enumerate() {
                    prompt_terms[(k, t)].0[lane] = row.map_or(0.0, |row| term[row]);
                }
            }
        }
        let cells = (0..rows).flat_map(|t| (0..order).map(move |j| (t, j)));
        let latent = cells.filter(|&cell| bounds[0][cell] != bounds[1][cell]);
        let latent = latent.map(|(t, j)| (t as u32, j as u32)).collect();
        let people: Vec<usize> = series.iter().map(|&(place, _)| place).collect();
        let by_lane = |term: &Vec<f64>| Lanes::from_fn(|l| people.get(l).map_or(0.0, |&k| term[k]));
        let person_terms = terms.of_person.values.iter().map(by_lane).collect();
        let moderators = terms.moderators.iter().map(by_lane).collect();
        let in_use = Lanes::from_fn(|lane| f64::from(lane < people.len()));
        let has_step: Vec<Lanes> = weights.iter().map(|w| w[band::NOW] + w[band::START]).collect();
        let pivot = |j: usize, lane: usize| {
            let steps = (0..rows).filter(|&t| has_step[t].0[lane] == 1.0);
            let ends = steps.flat_map(|t| bounds.each_ref().map(|bound| bound[(t, j)].0[lane]));
            let ends = sorted(ends.filter(|end| end.is_finite()));
            ends.get(ends.len() / 2).copied().unwrap_or(0.0)
        };
        let pivots = (0..order).map(|j| Lanes::from_fn(|lane| pivot(j, lane))).collect();
        Self {
            people,
            in_use,
            weights,
            has_step,
            bounds,
            latent,
            pivots,
            prompt_terms,
            person_terms,
            moderators,
        }
    }

    /// Whether any cell is bounded on one side alone.
    pub fn has_floors(&self) -> bool {
        let [lower, upper] =
            self.bounds.each_ref().map(|x| x.entries.iter().flat_map(|lanes| lanes.0));
        lower.zip(upper).any(|(lower, upper)| lower.is_finite() != upper.is_finite())
    }

    /// Whether someone never answered some item.
    pub fn has_blank_series(&self) -> bool {
        let [lower, upper] = &self.bounds;
        let is_blank = |j: usize, lane: usize| {
            let mut steps = (0..self.rows()).filter(|&t| self.has_step[t].0[lane] == 1.0);
            steps
                .all(|t| lower[(t, j)].0[lane].is_infinite() && upper[(t, j)].0[lane].is_infinite())
        };
        (0..lower.columns()).any(|j| (0..self.people.len()).any(|lane| is_blank(j, lane)))
    }

    pub fn rows(&self) -> usize {
        self.weights.len()
    }
}
