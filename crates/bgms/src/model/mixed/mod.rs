//! The mixed Markov random field of discrete scores x and continuous variables y:
//!
//! log p(x, y) = Σ_i μ_i(x_i) + xᵀΩx + 2xᵀBy − ½(y − m)ᵀΘ(y − m) + const.
//!
//! With U = Θ⁻¹ and G = BU, y given x is N(m + 2Gᵀx, U). Marginally, x is a discrete field with the
//! *induced* weights K = 2GBᵀ added to Ω, and K_ii x_i² + 2(Bm)_i x_i added to μ_i. The model is
//! fitted by the exact likelihood of y given x, times the pseudolikelihood or the exact likelihood
//! of x.
//!
//! The data determine those sums far better than their terms. So every move of B, Θ or m keeps
//! three things fixed: the mean of y at the mean of x, the total main effects, and the total
//! weights of the discrete edges that are present. These are also the coordinates that NUTS moves
//! in.
//!
//! Covariates z add Az to m and βz to the slopes of x. The field of x alone then has the *total*
//! effects β + 2BA, which are what is sampled. A has a flat prior, and is integrated out of y given
//! x, which leaves the cross-products of residuals.

mod coordinates;
mod curvature;
mod means;
mod moments;
mod moves;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use self::means::MeansPrior;
use self::moments::SampleMoments;
use super::discrete::{Detail, Field, Induced};
use super::ggm::{CholeskyCoordinates, Precision};
use super::{
    Curvature, EdgeMoves, Layout, Model, Parameter, Priors, Role, Schema, State, Support, Walk,
};
use crate::data::{Table, Units};
use crate::error::{Error, Result};
use crate::graph::Adjacency;
use crate::kernel::{Matrix, Padded, add_scaled, dot};
use crate::pairs::{pair_count, pair_index, pairs};
use crate::prior::PrecisionPrior;
use crate::progress::Progress;
use crate::random::Stream;
use crate::settings::ModelSettings;

/// The model for tables with both discrete and continuous columns.
///
/// Its slots are the discrete main effects, any total covariate effects, then m, then the diagonal
/// of Θ, and then ω for each pair of columns: an entry of Ω, of B or of −Θ/2. It generates β and A.
/// Its latent values are the missing cells, column by column, the discrete columns first.
#[derive(Clone, Debug)]
pub struct Mixed {
    table: Arc<Table>,
    layout: Layout,
    places: Arc<SlotMap>,
    prior: PrecisionPrior,
    means_prior: MeansPrior,
    state: State,
    field: Field,
    moments: SampleMoments,
    precision: Precision,
    /// Whether Θ could be factored. Only a diverging trajectory leaves it false.
    valid: bool,
    links: Links,
    trial: Links,
    trial_induced: Induced,
    /// The observed mean of y less the model's, m + 2Gᵀx̄.
    misfit: Padded,
    chart: CholeskyCoordinates,
    /// Whether `chart` holds the coordinates of the current Θ.
    charted: bool,
    work: coordinates::GradientScratch,
    curvature: Curvature,
}

/// A pair of columns, by the numbers that its variables have among those of their kind.
#[derive(Clone, Copy, Debug)]
enum PairKind {
    Discrete(usize, usize),
    /// The discrete variable first.
    Cross(usize, usize),
    Continuous(usize, usize),
}

/// The slot of each parameter.
#[derive(Debug)]
struct SlotMap {
    /// The column of each discrete variable, and of each continuous one.
    discrete: Vec<usize>,
    continuous: Vec<usize>,
    pairs: Vec<PairKind>,
    first_mean: usize,
}

impl SlotMap {
    fn new(table: &Table, first_mean: usize) -> Self {
        let is_discrete = |column: usize| table.columns()[column].scale().is_some();
        let (discrete, continuous): (Vec<_>, Vec<_>) =
            (0..table.columns().len()).partition(|&c| is_discrete(c));
        let number = |column: usize| {
            let same_kind = if is_discrete(column) { &discrete } else { &continuous };
            same_kind.partition_point(|&other| other < column)
        };
        let pair = |(a, b)| match (is_discrete(a), is_discrete(b)) {
            (true, true) => PairKind::Discrete(number(a), number(b)),
            (true, false) => PairKind::Cross(number(a), number(b)),
            (false, true) => PairKind::Cross(number(b), number(a)),
            (false, false) => PairKind::Continuous(number(a), number(b)),
        };
        let pairs = pairs(table.columns().len()).map(pair).collect();
        Self { discrete, continuous, pairs, first_mean }
    }

    fn means(&self) -> std::ops::Range<usize> {
        self.first_mean..self.first_mean + self.continuous.len()
    }

    /// The number of slots that are always active.
    fn fixed(&self) -> usize {
        self.first_mean + 2 * self.continuous.len()
    }

    fn weight(&self, a: usize, b: usize) -> usize {
        self.fixed() + pair_index(self.discrete.len() + self.continuous.len(), a, b)
    }

    /// The slot of B_ik.
    fn cross(&self, i: usize, k: usize) -> usize {
        self.weight(self.discrete[i], self.continuous[k])
    }

    /// The slot of the free entry (k, l) of Θ.
    fn precision(&self, k: usize, l: usize) -> usize {
        if k == l {
            self.means().end + k
        } else {
            self.weight(self.continuous[k], self.continuous[l])
        }
    }
}

/// The parameters that link the discrete variables to the continuous ones.
#[derive(Clone, Debug)]
struct Links {
    /// B and G, with a row for each discrete variable.
    cross: Matrix,
    regression: Matrix,
    /// m.
    means: Padded,
}

impl Links {
    fn copy_from(&mut self, other: &Self) {
        for i in 0..self.cross.rows() {
            self.cross.row_mut(i).copy_from_slice(other.cross.row(i));
            self.regression.row_mut(i).copy_from_slice(other.regression.row(i));
        }
        self.means.copy_from_slice(&other.means);
    }

    /// out += scale · 2Gᵀx, at these `scores` x.
    fn add_mean_shift(&self, out: &mut [f64], scale: f64, scores: &[f64]) {
        for (i, score) in scores.iter().enumerate() {
            add_scaled(out, 2.0 * scale * score, self.regression.row(i));
        }
    }

    /// Writes what B, G and m add to the discrete field.
    fn induce(&self, main_effects: &super::discrete::MainEffects, induced: &mut Induced) {
        for i in 0..self.cross.rows() {
            for j in i..self.cross.rows() {
                induced.weights[(i, j)] = 2.0 * dot(self.regression.row(i), self.cross.row(j));
                induced.weights[(j, i)] = induced.weights[(i, j)];
            }
            let linear = 2.0 * dot(self.cross.row(i), &self.means);
            for (slot, [x, square]) in main_effects.slots(i).zip(main_effects.powers(i)) {
                induced.main[slot] = linear * x + induced.weights[(i, i)] * square;
            }
        }
    }
}

impl Mixed {
    /// The model of a table that has at least one column of each kind.
    pub fn new(table: Arc<Table>, settings: &ModelSettings, progress: &Progress) -> Result<Self> {
        let q = table.continuous().count();
        let p = table.columns().len() - q;
        if p == 0 || q == 0 {
            let problem = "must have discrete and continuous columns for this model";
            return Err(Error::argument("data", problem));
        }
        let (priors, weight) =
            (Priors::new(&table, settings)?, settings.checked_pseudolikelihood_weight()?);
        let field_priors =
            (priors.slab(settings.interaction_prior, "interaction_prior")?, priors.thresholds()?);
        // A single conditional is the exact likelihood.
        let power = if p == 1 { 1.0 } else { weight };
        let field = Field::new(&table, &priors.reference_scales, field_priors, power, 2 * q);
        let places = SlotMap::new(&table, field.fixed_slots());
        let moments = SampleMoments::new(&table, &places, &priors, settings.standardize, progress)?;
        let centres = field.likelihood.scores().centres().collect();
        let means_prior =
            MeansPrior::new(settings.means_prior, &priors, &places, moments.units(), centres)?;
        let layout = Layout::with_edges(places.fixed(), pair_count(p + q));
        let layout = priors.reporting(layout.with_generated((p + q) * field.terms()));
        let links = Links {
            cross: Matrix::zeros(p, q),
            regression: Matrix::zeros(p, q),
            means: Padded::zeros(q),
        };
        Ok(Self {
            prior: priors.precision()?,
            means_prior,
            state: State::zeros(&layout, moments.missing()),
            places: Arc::new(places),
            precision: Precision::new(q),
            valid: true,
            trial: links.clone(),
            trial_induced: field.induced.clone(),
            misfit: Padded::zeros(q),
            chart: CholeskyCoordinates::new(q),
            charted: false,
            work: coordinates::GradientScratch::new(p, q),
            curvature: Curvature::default(),
            table,
            layout,
            field,
            moments,
            links,
        })
    }

    /// Switches the discrete variables to the exact likelihood, summed over `support`, if there is
    /// one.
    pub(crate) fn with_support(mut self, support: Option<Arc<Support>>) -> Self {
        if let Some(support) = support {
            self.field.make_exact(support, self.table.design_effect.recip());
        }
        self
    }

    /// The map from the user's units to those of the fit, by column.
    pub fn units(&self) -> Vec<Units> {
        let mut units = vec![Units::IDENTITY; self.table.columns().len()];
        let continuous = self.places.continuous.iter().zip(self.moments.units());
        continuous.for_each(|(&k, fitted)| units[k] = *fitted);
        units
    }

    /// The numbers of discrete and of continuous variables.
    fn shape(&self) -> (usize, usize) {
        (self.places.discrete.len(), self.places.continuous.len())
    }

    fn is_active(&self, slot: usize) -> bool {
        self.state.graph[slot - self.layout.fixed()]
    }

    /// The power of |Θ|: (n − k)/2 + δ, for k terms of covariates.
    fn power(&self) -> f64 {
        0.5 * (self.moments.rows - self.field.terms() as f64).max(0.0) + self.prior.tilt()
    }

    /// The cross-product of y_k and y_l about the model's mean of y.
    fn scatter(&self, k: usize, l: usize) -> f64 {
        self.moments.yy(k, l) + self.moments.rows * self.misfit[k] * self.misfit[l]
    }

    /// Rebuilds every cache from the state.
    fn refresh(&mut self) -> Result<()> {
        let (q, places) = (self.shape().1, &self.places);
        let present = pairs(q).filter(|&(k, l)| self.is_active(places.precision(k, l)));
        self.precision.reset(Adjacency::from_edges(q, present));
        self.precision.load(&self.state.parameters, |k, l| places.precision(k, l));
        self.charted = false;
        self.regress()?;
        self.links.means[..q].copy_from_slice(&self.state.parameters[self.places.means()]);
        self.links.induce(&self.field.main_effects, &mut self.field.induced);
        self.measure_misfit();
        self.field.refresh(&self.state);
        Ok(())
    }

    /// Computes U and G afresh, from Θ in `precision` and B in the state.
    fn regress(&mut self) -> Result<()> {
        let ((p, q), places) = (self.shape(), &self.places);
        let outcome = self.precision.refresh();
        self.valid = outcome.is_ok();
        self.precision.store(&mut self.state.parameters, |k, l| places.precision(k, l));
        for i in 0..p {
            (0..q)
                .for_each(|k| self.links.cross[(i, k)] = self.state.parameters[places.cross(i, k)]);
            let terms =
                self.links.cross.row(i).iter().copied().enumerate().filter(|term| term.1 != 0.0);
            self.precision.inverse().combine_rows(terms, self.links.regression.row_mut(i));
        }
        outcome
    }

    /// A draw of A, which is the regression of y − 2Gᵀx on the covariates: variable × term.
    fn draw_slopes(&self, rng: &mut Stream) -> Matrix {
        let ((p, q), factor) = (self.shape(), self.precision.factor());
        let of_all = self.moments.draw_slopes(&self.state.latent, factor, rng);
        Matrix::from_fn(q, self.field.terms(), |k, term| {
            let through_x = (0..p).map(|i| self.links.regression[(i, k)] * of_all[(i, term)]);
            of_all[(p + k, term)] - 2.0 * through_x.sum::<f64>()
        })
    }

    fn measure_misfit(&mut self) {
        self.misfit.copy_from_slice(&self.moments.means);
        add_scaled(&mut self.misfit, -1.0, &self.links.means);
        self.links.add_mean_shift(&mut self.misfit, -1.0, &self.moments.score_means);
    }

    /// How the prior of each slot follows the scale of the slab.
    pub(crate) fn roles(&self) -> Vec<Role> {
        let mut roles = vec![Role::Unaffected; self.places.means().end];
        roles.resize(self.places.fixed(), Role::Diagonal { rate: 0.5 * self.prior.rate() });
        roles.extend((0..self.places.pairs.len()).map(|edge| Role::Slab(self.field.slab.of(edge))));
        roles
    }
}

impl Model for Mixed {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn schema(&self) -> Schema {
        Parameter::schema(&self.table)
    }

    fn state(&self) -> &State {
        &self.state
    }

    fn start(&mut self, graph: &[bool], rng: &mut Stream) -> Result<()> {
        self.state.graph.copy_from_slice(graph);
        self.state.parameters.fill(0.0);
        self.field.start(&self.table, &mut self.state, rng)?;
        self.moments.start(&mut self.state.latent, rng);
        for (k, mean) in self.places.means().enumerate() {
            let decay = self.moments.yy(k, k) + self.prior.rate();
            self.state.parameters[mean] = self.moments.means[k];
            self.state.parameters[self.places.precision(k, k)] =
                2.0 * (self.power() + self.prior.shape()) / decay;
        }
        self.refresh()
    }

    fn restore(&mut self, state: &State) -> Result<()> {
        self.state.clone_from(state);
        self.field.fill_missing(state)?;
        self.moments.fill(&state.latent);
        self.refresh()
            .map_err(|_| Error::Damaged("a precision matrix is not positive definite".into()))
    }

    fn coordinates(&mut self, coordinates: &mut [f64]) {
        self.write_coordinates(coordinates);
    }

    fn move_to(&mut self, coordinates: &[f64]) {
        self.read_coordinates(coordinates);
    }

    fn log_density(&mut self, gradient: &mut [f64]) -> f64 {
        self.differentiate(Detail::Gradient, gradient)
    }

    fn log_density_with_rough_gradient(&mut self, gradient: &mut [f64]) -> f64 {
        self.differentiate(Detail::Guide, gradient)
    }

    fn move_edges(&mut self, moves: &mut EdgeMoves, rng: &mut Stream) -> Result<()> {
        let mut health = Ok(());
        moves.sweep_sparingly(rng, |edge, moves, rng| match self.places.pairs[edge] {
            PairKind::Discrete(i, j) => {
                self.field.toggle((i, j), &mut self.state, &self.curvature, moves, rng)
            }
            PairKind::Cross(i, k) => self.toggle_cross(edge, (i, k), moves, rng),
            PairKind::Continuous(k, l) if health.is_ok() => {
                health = self.toggle_continuous(edge, (k, l), moves, rng)
            }
            PairKind::Continuous(..) => {}
        })?;
        self.field.end_moves(&self.state);
        health
    }

    fn random_walk(&mut self, walk: &mut dyn Walk) -> Result<()> {
        self.field.random_walk(&mut self.state, &self.curvature, walk)?;
        self.walk_continuous(walk)?;
        self.refresh()
    }

    fn impute(&mut self, rng: &mut Stream) -> Result<()> {
        if self.state.latent.is_empty() {
            return Ok(());
        }
        // With the total effects in the field, x sees y − Az.
        let shifts = self.moments.shifts(&self.draw_slopes(rng));
        let (cross, moments) = (&self.links.cross, &self.moments);
        let rest = |cell, i| 2.0 * moments.dot_continuous(cell, cross.row(i), &shifts);
        self.field.impute(&mut self.state, rest, rng);
        let (theta, latent) = (self.precision.theta(), &mut self.state.latent);
        self.moments.impute(&self.links, theta, &shifts, latent, rng);
        self.measure_misfit();
        self.field.refresh(&self.state);
        Ok(())
    }

    /// Continuous cells are drawn from the Gaussian part, which is the only one that reads them.
    fn depends_on_moves(&self) -> bool {
        !self.field.missing.is_empty()
    }

    fn generate(&mut self, values: &mut [f64], rng: &mut Stream) -> Result<()> {
        if values.is_empty() {
            return Ok(());
        }
        let (slopes, terms) = (self.draw_slopes(rng), self.field.terms());
        for (i, &column) in self.places.discrete.iter().enumerate() {
            let effects = &mut values[column * terms..][..terms];
            effects.copy_from_slice(&self.state.parameters[self.field.effects(i)]);
            for k in 0..slopes.rows() {
                add_scaled(effects, -2.0 * self.links.cross[(i, k)], slopes.row(k));
            }
        }
        for (k, &column) in self.places.continuous.iter().enumerate() {
            values[column * terms..][..terms].copy_from_slice(&slopes.row(k)[..terms]);
        }
        Ok(())
    }

    fn expand(&mut self, progress: &Progress) -> Result<()> {
        self.curvature = self.approximate_curvature(progress)?;
        Ok(())
    }

    fn curvature(&self) -> &Curvature {
        &self.curvature
    }
}
