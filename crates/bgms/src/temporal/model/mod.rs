//! The multilevel autoregression, and its Gibbs sampler.
//!
//! Person i has the scores z_t = μ_i + terms_t + D_i u_t, where u_t = B_i u_t−1 + e_t with
//! e_t ~ N(0, K_i⁻¹), and u ~ N(0, Σ₀) at the start of a run. Over people, μ_i ~ N(terms_i, Ψ⁻¹),
//! ln D_i ~ N(0, Λ), each entry of B_i is normal about that of B with the sd τ, and K_i is Wishart
//! with the mean Θ and ν degrees of freedom. B, Θ and Ψ are the three networks. Moderators m_i of
//! the person shift the mean of B_i to B + Σ_c Δ_c m_ic.
//!
//! People are independent given the population, so eight of them share each instruction.

mod cells;
mod changes;
mod entries;
mod floors;
mod innovations;
mod lags;
mod means;
mod panel;
mod people;
mod population;
pub(super) mod priors;
mod products;
mod regression;
mod rescaling;
mod schema;
mod stationary;
mod tracks;
pub(super) mod variates;

use std::sync::Arc;

use self::people::{Paths, People};
pub(super) use self::population::{Population, Slots};
pub(super) use self::priors::{NodeScales, TemporalPriors};
use self::products::{CrossProducts, cross_products};
use self::stationary::{standardized_weights, stationary_sds};
pub(super) use self::tracks::Cohort;
use self::tracks::Tracks;
use super::{StudyCounts, StudyDesign};
use crate::error::{Error, Result};
use crate::kernel::{BANDS, LANES, LaneMatrix, Lanes};
use crate::model::{Conjugate, EdgeMoves, Layout, Model, Schema, State, Walk};
use crate::progress::Progress;
use crate::random::{self, Stream};

/// People's own weights are summed in one of so many kept draws.
const PEOPLE_THINNING: f64 = 5.0;

/// What all chains share.
#[derive(Debug)]
pub(super) struct Study {
    pub names: Vec<String>,
    pub slots: Slots,
    pub priors: TemporalPriors,
    /// Those of the rows that are here: all zero in a plan without rows.
    pub counts: StudyCounts,
    pub cohorts: Vec<Cohort>,
    lag_tally: Vec<(f64, f64)>,
    /// Whether someone's cells can all move together: at a floor, or where an item was never answered.
    has_loose_levels: bool,
    /// Whether what is latent holds the lags back: cells at a floor do, and so do the means in a panel.
    is_held_back: bool,
}

impl Study {
    fn with_paths<'a>(
        &'a self,
        people: &'a [People],
    ) -> impl Iterator<Item = (&'a Tracks, &'a Paths)> {
        let all = self.cohorts.iter().zip(people);
        all.flat_map(|(cohort, people)| cohort.tracks.iter().zip(&people.paths))
    }

    /// The length of the sums of people's own weights: the number of kept draws, and then for each
    /// cohort, network, ordered pair and lane the sum and the sum of squares.
    fn sums_length(&self) -> usize {
        match self.cohorts.len() {
            cohorts @ 1.. if self.slots.people_differ() => {
                1 + cohorts * 4 * self.slots.order.pow(2) * LANES
            }
            _ => 0,
        }
    }
}

/// The model. Its latent values are the [sums](Study::sums_length) of people's own weights, and then
/// what it [stores](People::stored) of each cohort.
#[derive(Clone, Debug)]
pub(super) struct TemporalModel {
    pub study: Arc<Study>,
    layout: Layout,
    state: State,
    people: Vec<People>,
}

/// One iteration, whose steps are in the files beside this one.
struct Iteration<'a, 'moves> {
    study: &'a Study,
    population: Population,
    people: &'a mut [People],
    /// Those of each cohort at the start of the iteration.
    couplings: &'a [[LaneMatrix; BANDS]],
    moves: Option<&'a mut EdgeMoves<'moves>>,
    rng: &'a mut Stream,
    progress: &'a Progress,
}

impl Iteration<'_, '_> {
    fn run(mut self) -> Result<Population> {
        self.draw_cells();
        self.draw_prompt_effects()?;
        match self.study.slots.design {
            StudyDesign::Diary => self.draw_diary()?,
            StudyDesign::Panel => self.draw_person_effects().and_then(|()| self.draw_panel())?,
            StudyDesign::OnePerson => self.draw_dynamics(&self.cross_products())?,
        }
        self.rescale()?;
        Ok(self.population)
    }

    fn draw_diary(&mut self) -> Result<()> {
        if self.study.has_loose_levels {
            self.shift_levels();
            self.stretch_levels();
        }
        let scatter = self.draw_means();
        self.draw_between(scatter)?;
        self.draw_person_effects()?;
        let mut products = self.cross_products();
        if !self.study.slots.spread_nodes.is_empty() {
            self.draw_spreads(&mut products)?;
        }
        self.draw_dynamics(&products)
    }

    fn cross_products(&self) -> Vec<CrossProducts> {
        let all = self.study.cohorts.iter().zip(&*self.people);
        all.map(|(cohort, people)| cross_products(cohort, people)).collect()
    }

    /// Draws all that the deviations' `products` bear on. Outside a diary there is one set of those.
    fn draw_dynamics(&mut self, products: &[CrossProducts]) -> Result<()> {
        self.draw_start(products)?;
        let scatters = self.draw_lags(products)?;
        self.draw_innovations(&scatters)?;
        if let Some(people) = self.people.first_mut().filter(|_| !self.study.slots.people_differ())
        {
            people.conform(&self.population);
        }
        Ok(())
    }
}

impl TemporalModel {
    pub fn new(
        names: Vec<String>,
        (slots, priors): (Slots, TemporalPriors),
        (counts, cohorts): (StudyCounts, Vec<Cohort>),
    ) -> Result<Self> {
        let (layout, lag_tally) = (slots.layout(&priors), Cohort::tally_lags(&cohorts));
        let tracks = || cohorts.iter().flat_map(|cohort| &cohort.tracks);
        let has_floors = tracks().any(Tracks::has_floors);
        let has_loose_levels = has_floors || tracks().any(Tracks::has_blank_series);
        let is_held_back = has_floors || slots.design == StudyDesign::Panel;
        let study = Arc::new(Study {
            names,
            slots,
            priors,
            counts,
            cohorts,
            lag_tally,
            has_loose_levels,
            is_held_back,
        });
        let mut model = Self { study, state: State::zeros(&layout, 0), layout, people: Vec::new() };
        model.start(&model.state.graph.clone(), &mut random::stream(0, 0))?;
        Ok(model)
    }

    /// Copies the people into the state.
    fn store_people(&mut self) {
        self.state.latent.truncate(self.study.sums_length());
        for part in self.people.iter_mut().flat_map(|people| people.stored(&self.study.slots)) {
            self.state.latent.extend_from_slice(bytemuck::cast_slice(part));
        }
    }

    /// For the person at a place of the timeline: the number of draws that a chain with this `state`
    /// has summed, and the sum and the sum of squares of each of that person's [`standardized_weights`].
    pub fn sums_of_person(&self, state: &State, place: usize) -> Option<(f64, Vec<[f64; 2]>)> {
        let lane_of = |cohort: &Cohort| cohort.tracks[0].people.iter().position(|&k| k == place);
        let mut cohorts = self.study.cohorts.iter().enumerate();
        let (cohort, lane) = cohorts.find_map(|(k, cohort)| Some((k, lane_of(cohort)?)))?;
        let (kept, sums) = state.latent.get(..self.study.sums_length())?.split_first()?;
        let sums = sums
            .as_chunks::<2>()
            .0
            .chunks(2 * self.study.slots.order.pow(2) * LANES)
            .nth(cohort)?;
        Some((
            (kept / PEOPLE_THINNING).ceil(),
            sums.iter().skip(lane).step_by(LANES).copied().collect(),
        ))
    }

    fn sum_people(&mut self) {
        let Some((kept, sums)) = self.state.latent[..self.study.sums_length()].split_first_mut()
        else {
            return;
        };
        if *kept % PEOPLE_THINNING == 0.0 {
            let networks =
                self.people.iter().flat_map(|x| standardized_weights(&x.lags, &x.precision));
            let weights = networks.flat_map(|network| network.entries).flat_map(|lanes| lanes.0);
            for ([sum, squares], weight) in sums.as_chunks_mut().0.iter_mut().zip(weights) {
                (*sum, *squares) = (*sum + weight, *squares + weight * weight);
            }
        }
        *kept += 1.0;
    }
}

fn only_gibbs() -> Error {
    Error::argument("update_method", "must be \"gibbs\" or \"auto\" for networks over time")
}

impl Model for TemporalModel {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn schema(&self) -> Schema {
        self.study.slots.schema(&self.study.names)
    }

    fn nodes(&self) -> usize {
        self.study.slots.order
    }

    fn state(&self) -> &State {
        &self.state
    }

    /// Chains start without lags or correlations, and with scales that are scattered about the pilot's.
    fn start(&mut self, graph: &[bool], rng: &mut Stream) -> Result<()> {
        let Study { slots, priors, cohorts, .. } = &*self.study;
        self.state =
            State { graph: graph.to_vec(), ..State::zeros(&self.layout, self.study.sums_length()) };
        for slot in slots.between.diagonal.clone().chain(slots.contemporaneous.diagonal.clone()) {
            self.state.parameters[slot] = (0.3 * random::normal(rng)).exp();
        }
        let mut population = slots.load(&self.state)?;
        population.freedom = priors::EXCESS_FREEDOM.0 + (slots.order + 1) as f64;
        for j in 0..slots.order {
            population.start_precision[(j, j)] = priors.within_sd(j).powi(-2);
            for k in 0..population.slope_sds.rows() {
                population.slope_sds[(j, k)] = 0.3 * priors.slope_sd_scale(j, k);
            }
        }
        for j in 0..slots.spread_nodes.len() {
            population.spread_precision[(j, j)] = priors::LOG_SPREAD_VARIANCE.recip();
        }
        slots.store(&population, &mut self.state);
        self.people = cohorts.iter().map(|cohort| People::new(cohort, &population)).collect();
        self.store_people();
        Ok(())
    }

    fn restore(&mut self, state: &State) -> Result<()> {
        self.state.clone_from(state);
        let mut values = state.latent[self.study.sums_length()..].as_chunks().0.iter();
        for part in self.people.iter_mut().flat_map(|people| people.stored(&self.study.slots)) {
            part.iter_mut().zip(&mut values).for_each(|(lanes, values)| *lanes = Lanes(*values));
        }
        let damaged = |_| Error::Damaged("a precision matrix is not positive definite".into());
        self.study.slots.load(state).map(drop).map_err(damaged)
    }

    // The density of the parameters alone would need all people integrated out, so no sampler but
    // the model's own can move it. A plan refuses the others.

    fn move_to(&mut self, coordinates: &[f64]) {
        self.state.parameters.copy_from_slice(coordinates);
    }

    fn log_density(&mut self, _: &mut [f64]) -> f64 {
        f64::NAN
    }

    fn move_edges(&mut self, _: &mut EdgeMoves, _: &mut Stream) -> Result<()> {
        Err(only_gibbs())
    }

    fn random_walk(&mut self, _: &mut dyn Walk) -> Result<()> {
        Err(only_gibbs())
    }

    /// The sweep draws the cells.
    fn impute(&mut self, _: &mut Stream) -> Result<()> {
        Ok(())
    }

    fn generate(&mut self, values: &mut [f64], _: &mut Stream) -> Result<()> {
        let Study { slots, priors, .. } = &*self.study;
        let population = slots.load(&self.state)?;
        let innovations = LaneMatrix::splat(population.contemporaneous.inverse());
        let sds = stationary_sds(&LaneMatrix::splat(&population.lags), innovations);
        let between_share = |j: usize| {
            let between = population.between.inverse()[(j, j)] * priors.between_unit(j).powi(2);
            between / (between + sds[j].0[0].powi(2))
        };
        let of_log_spreads = population.spread_precision.inverse()?;
        let all = (sds.iter().map(|sd| sd.0[0]))
            .chain((0..slots.between_shares.len()).map(between_share))
            .chain((0..of_log_spreads.rows()).map(|j| of_log_spreads[(j, j)].sqrt()));
        values.iter_mut().zip(all).for_each(|(value, generated)| *value = generated);
        self.sum_people();
        Ok(())
    }

    fn conjugate(&mut self) -> Option<&mut dyn Conjugate> {
        Some(self)
    }
}

impl Conjugate for TemporalModel {
    fn gibbs_sweep(
        &mut self,
        moves: Option<&mut EdgeMoves>,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<()> {
        let (study, people) = (&*self.study, &mut self.people[..]);
        let population = study.slots.load(&self.state)?;
        for people in people.iter_mut().filter(|_| !study.slots.people_differ()) {
            people.conform(&population);
        }
        let couplings = &Vec::from_iter(people.iter().map(|people| people.couplings(&population)));
        let population =
            Iteration { study, population, people, couplings, moves, rng, progress }.run()?;
        study.slots.store(&population, &mut self.state);
        self.store_people();
        Ok(())
    }
}
