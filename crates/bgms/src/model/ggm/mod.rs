//! The Gaussian graphical model: rows are normal with a precision matrix Θ that is zero off the graph.
//!
//! The mean and the effects of any covariates are integrated out under flat priors, so the data
//! enter through their residual cross-products S alone. [`Precision`] and [`CholeskyCoordinates`]
//! know no likelihood, and serve any model with continuous variables.

mod block_normal;
mod block_search;
mod blocks;
mod cliques;
mod conditionals;
mod coordinates;
mod edge_shift;
mod gibbs;
mod observations;
mod outward;
mod precision;
mod prior_chain;
mod prior_odds;
mod regressors;
mod scan;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use conditionals::Target;
pub use coordinates::CholeskyCoordinates;
pub use edge_shift::measure_edge_shift;
pub(crate) use observations::Observations;
pub use precision::{EdgeCurve, Precision};
pub use prior_chain::PriorChain;
pub use prior_odds::JointPriorOdds;

use self::gibbs::ColumnSampler;
use self::scan::Scan;
use super::{Conjugate, EdgeMoves, Layout, Model, Parameter, Priors, Role, Schema, State, Walk};
use crate::data::{Table, Units};
use crate::error::{Error, Result};
use crate::graph::Adjacency;
use crate::kernel::Matrix;
use crate::pairs::{pair_count, pair_index, pairs};
use crate::prior::PrecisionPrior;
use crate::progress::Progress;
use crate::random::Stream;
use crate::settings::ModelSettings;

/// The model for continuous variables.
///
/// Its slots are Θ_jj for each variable, and then ω = −Θ_ij/2 for each pair. It generates the
/// covariate effects. Its latent values are the missing cells, column by column, in its working units.
#[derive(Clone, Debug)]
pub struct Ggm {
    data: Option<Arc<GaussianData>>,
    layout: Layout,
    pairs: Arc<[(u32, u32)]>,
    target: Target,
    state: State,
    precision: Precision,
    scan: Scan,
    sampler: ColumnSampler,
    /// Made when a sampler first asks for coordinates.
    chart: Option<Box<Chart>>,
}

#[derive(Debug)]
struct GaussianData {
    table: Arc<Table>,
    /// The units that the model works in, and the units that its draws are reported in.
    units: Vec<Units>,
    fitted_units: Vec<Units>,
    observations: Observations,
}

/// The unconstrained coordinates of Θ, with the gradient's working memory.
#[derive(Clone, Debug)]
struct Chart {
    coordinates: CholeskyCoordinates,
    /// Whether the coordinates are those of the model's current Θ.
    current: bool,
    by_entry: Matrix,
}

impl Chart {
    fn new(order: usize) -> Box<Self> {
        let (coordinates, by_entry) =
            (CholeskyCoordinates::new(order), Matrix::zeros(order, order));
        Box::new(Self { coordinates, current: false, by_entry })
    }
}

/// The slot of the free entry (i, j) of a matrix of this order.
fn slots(order: usize) -> impl Fn(usize, usize) -> usize + Copy {
    move |i, j| if i == j { j } else { order + pair_index(order, i, j) }
}

impl Ggm {
    /// The model of a table whose columns are all continuous.
    pub fn new(table: Arc<Table>, settings: &ModelSettings, progress: &Progress) -> Result<Self> {
        if let Some(column) = table.columns().iter().find(|column| column.scale().is_some()) {
            return Err(column.error("is discrete, but this model takes continuous variables only"));
        }
        let (order, priors) = (table.columns().len(), Priors::new(&table, settings)?);
        let mut model = Self::without_data(priors.precision()?, order);
        model.layout = priors.reporting(model.layout.with_generated(order * table.terms().len()));
        let units: Vec<Units> = (0..order).map(|j| priors.working(j)).collect();
        let fitted_units = priors.fitted;
        let observations = Observations::new(&table, &units, progress)?;
        model.state.latent = vec![0.0; observations.missing()];
        model.target.freedom = (table.effective_rows() - (1 + table.terms().len()) as f64).max(0.0);
        observations.scatter(&model.state.latent, &mut model.target.scatter);
        model.scan = Scan::new(&model.target);
        model.data = Some(Arc::new(GaussianData { table, units, fitted_units, observations }));
        Ok(model)
    }

    /// The model whose posterior is the prior, for a matrix of this order.
    pub fn without_data(prior: PrecisionPrior, order: usize) -> Self {
        let layout = Layout::with_edges(order, pair_count(order));
        let target = Target::without_data(prior, order);
        let mut model = Self {
            data: None,
            pairs: pairs(order).map(|(i, j)| (i as u32, j as u32)).collect(),
            state: State::zeros(&layout, 0),
            precision: Precision::new(order),
            sampler: ColumnSampler::new(order),
            scan: Scan::new(&target),
            chart: None,
            target,
            layout,
        };
        model.store_state();
        model
    }

    /// The prior of Θ.
    pub fn prior(&self) -> &PrecisionPrior {
        &self.target.prior
    }

    /// The map from the user's units to those of the fit, by variable; empty without a table.
    pub fn units(&self) -> &[Units] {
        self.data.as_ref().map_or(&[], |data| &data.fitted_units)
    }

    /// Copies Θ and its graph into the state.
    fn store_state(&mut self) {
        let (order, State { graph, parameters, .. }) = (self.precision.order(), &mut self.state);
        graph.fill(false);
        parameters.fill(0.0);
        self.precision.store(parameters, |i, j| {
            let slot = slots(order)(i, j);
            if i != j {
                graph[slot - order] = true;
            }
            slot
        });
        if let Some(chart) = &mut self.chart {
            chart.current = false;
        }
    }

    /// Recomputes S from the imputed cells, if there are any.
    fn update_scatter(&mut self) {
        if let Some(data) = self.data.as_ref().filter(|_| !self.state.latent.is_empty()) {
            data.observations.scatter(&self.state.latent, &mut self.target.scatter);
        }
    }

    /// How the prior of each slot follows the scale of the slab.
    pub(crate) fn roles(&self) -> Vec<Role> {
        let mut roles =
            vec![Role::Diagonal { rate: 0.5 * self.prior().rate() }; self.layout.fixed()];
        roles.resize(self.layout.slots(), Role::Slab(*self.prior().slab()));
        roles
    }
}

/// U is refreshed when a move needs it, and [`coordinates`](Model::coordinates) always starts from
/// Θ. So an iteration depends on nothing but the state, whatever [`move_to`](Model::move_to) left.
impl Model for Ggm {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn schema(&self) -> Schema {
        self.data
            .as_ref()
            .map_or_else(|| Schema::numbered(&self.layout), |data| Parameter::schema(&data.table))
    }

    fn state(&self) -> &State {
        &self.state
    }

    fn start(&mut self, graph: &[bool], rng: &mut Stream) -> Result<()> {
        if let Some(data) = self.data.as_ref().filter(|_| !self.state.latent.is_empty()) {
            self.state.latent = Observations::first_values(&data.table, &data.units, rng);
        }
        self.update_scatter();
        // The posterior mean of the graph without edges.
        let (target, shape) = (&self.target, self.target.power() + self.target.prior.shape());
        self.precision.reset(Adjacency::from_indicators(self.precision.order(), graph));
        self.precision.assign(|i, j| if i == j { 2.0 * shape / target.decay(j) } else { 0.0 });
        self.store_state();
        self.precision.refresh()
    }

    fn restore(&mut self, state: &State) -> Result<()> {
        let order = self.precision.order();
        self.state.latent.clone_from(&state.latent);
        self.update_scatter();
        self.precision.reset(Adjacency::from_indicators(order, &state.graph));
        self.precision.load(&state.parameters, slots(order));
        self.store_state();
        let damaged = |_| Error::Damaged("a precision matrix is not positive definite".into());
        self.precision.refresh().map_err(damaged)
    }

    fn coordinates(&mut self, coordinates: &mut [f64]) {
        let (order, graph) = (self.precision.order(), self.precision.graph());
        let chart = self.chart.get_or_insert_with(|| Chart::new(order));
        chart.coordinates.locate(graph, self.precision.theta());
        chart.current = true;
        coordinates.fill(0.0);
        chart.coordinates.write(graph, coordinates, slots(order));
    }

    fn move_to(&mut self, coordinates: &[f64]) {
        let order = self.precision.order();
        let chart = self.chart.get_or_insert_with(|| Chart::new(order));
        chart.coordinates.move_to(self.precision.graph(), coordinates, slots(order));
        chart.current = true;
        self.precision.assign(|i, j| chart.coordinates.entry(i, j));
        self.precision.store(&mut self.state.parameters, slots(order));
    }

    fn log_density(&mut self, gradient: &mut [f64]) -> f64 {
        let (order, graph, theta) =
            (self.precision.order(), self.precision.graph(), self.precision.theta());
        let Chart { coordinates, current, by_entry } =
            &mut **self.chart.get_or_insert_with(|| Chart::new(order));
        if !std::mem::replace(current, true) {
            coordinates.locate(graph, theta);
        }
        let (target, power) = (&self.target, self.target.power());
        let mut log_density = power * coordinates.log_determinant() + coordinates.log_jacobian();
        for (i, j) in (0..order).map(|j| (j, j)).chain(graph.edges()) {
            by_entry[(i, j)] = target.scatter[(i, j)] * if i == j { -0.5 } else { -1.0 };
            log_density += by_entry[(i, j)] * theta[(i, j)];
        }
        log_density += target.prior.log_untilted(theta, graph, by_entry);
        coordinates.pull_back(graph, by_entry, power, gradient, slots(order));
        log_density
    }

    fn move_edges(&mut self, moves: &mut EdgeMoves, rng: &mut Stream) -> Result<()> {
        self.precision.refresh()?;
        self.target.move_edges(&mut self.precision, &self.pairs, moves, rng)?;
        self.store_state();
        Ok(())
    }

    fn random_walk(&mut self, walk: &mut dyn Walk) -> Result<()> {
        self.precision.refresh()?;
        self.target.random_walk(&mut self.precision, walk)?;
        self.precision.refresh()?;
        self.store_state();
        Ok(())
    }

    fn impute(&mut self, rng: &mut Stream) -> Result<()> {
        if let Some(data) = self.data.as_ref().filter(|_| !self.state.latent.is_empty()) {
            self.precision.refresh()?;
            data.observations.impute(&self.precision, &mut self.state.latent, rng);
            self.update_scatter();
        }
        Ok(())
    }

    fn generate(&mut self, values: &mut [f64], rng: &mut Stream) -> Result<()> {
        let Some(data) = self.data.as_ref().filter(|_| !values.is_empty()) else { return Ok(()) };
        self.precision.refresh()?;
        let slopes =
            data.observations.draw_slopes(&self.state.latent, self.precision.factor(), rng);
        for (j, effects) in values.chunks_mut(slopes.columns()).enumerate() {
            effects.copy_from_slice(&slopes.row(j)[..effects.len()]);
        }
        Ok(())
    }

    fn conjugate(&mut self) -> Option<&mut dyn Conjugate> {
        self.target.prior.has_normal_mixture_slab().then_some(self as &mut dyn Conjugate)
    }
}

impl Conjugate for Ggm {
    fn gibbs_sweep(
        &mut self,
        mut moves: Option<&mut EdgeMoves>,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<()> {
        let Self { target, precision, scan, sampler, .. } = self;
        precision.refresh()?;
        sampler.sweep(scan, target, precision, moves.as_deref_mut(), rng, progress)?;
        // Under a shape other than 1, the sweep's odds are those of its proposals, not of the
        // posterior.
        if let Some(moves) = moves.filter(|_| target.prior.shape() != 1.0) {
            target.note_edges(precision, &self.pairs, moves, rng);
        }
        self.store_state();
        Ok(())
    }
}
