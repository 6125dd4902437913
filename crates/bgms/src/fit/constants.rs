//! What a run needs before sampling, computed once for all chains.

use serde::{Deserialize, Serialize};

use crate::data::{Kind, Table};
use crate::error::{Error, Result};
use crate::mcmc::Run;
use crate::model::Priors;
use crate::model::ggm::{JointPriorOdds, measure_edge_shift};
use crate::pairs::pairs;
use crate::prior::{Correction, EdgeShift, PrecisionGraphPrior};
use crate::progress::Progress;
use crate::settings::ModelSettings;
use crate::zratio::{self, Cell, Engine, Hierarchy, Recipe};

/// The fit-time constants. They are stored with a fit, since another machine or version might
/// round them differently.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Precomputed {
    /// The marginal prior log odds of each indicator; empty without selection.
    pub prior_log_odds: Vec<f64>,
    /// Under the joint prior, the correction of an edge prior that learns.
    pub shift: Option<EdgeShift>,
    /// Under the hierarchical prior, the Z-ratio engine's constants.
    pub zratio: Option<zratio::Constants>,
    /// The edges that a chain may start with, and the chance of each.
    pub start: Vec<(usize, f64)>,
}

/// The continuous variables of a table.
struct Continuous {
    /// Whether each column is one.
    members: Vec<bool>,
    order: usize,
    /// The numbers of their pairs.
    edges: Vec<usize>,
}

impl Continuous {
    fn of(table: &Table) -> Self {
        let members: Vec<bool> =
            table.columns().iter().map(|column| column.kind == Kind::Continuous).collect();
        let inside =
            pairs(members.len()).enumerate().filter(|&(_, (i, j))| members[i] && members[j]);
        let edges = inside.map(|(edge, _)| edge).collect();
        Self { order: members.iter().filter(|&&member| member).count(), members, edges }
    }

    fn normalise(&self, run: &mut Run, engine: Engine) -> Result<()> {
        let sweeps = run.settings().zratio_gauge_sweeps;
        run.normalise(Hierarchy::new(engine, self.edges.clone(), sweeps)?)
    }

    fn correct(&self, run: &mut Run, shift: &EdgeShift) -> Result<()> {
        let correction = Correction { shift: shift.clone(), continuous: self.members.clone() };
        run.first_prior_mut().map_or(Ok(()), |prior| prior.correct(correction))
    }
}

impl Precomputed {
    /// Builds the constants and gives them to `run`. One of the `known` engines is used if it suits.
    pub fn build(
        table: &Table,
        model: &ModelSettings,
        start: Vec<(usize, f64)>,
        run: &mut Run,
        known: &[Engine],
        progress: &Progress,
    ) -> Result<Self> {
        /// The Monte Carlo error that the prior odds add to a log Bayes factor.
        const TOLERANCE: f64 = 0.01;
        let (block, mut constants) = (Continuous::of(table), Self::default());
        let Some(learns) = run.priors.first().map(|prior| prior.learns()) else {
            return Ok(constants);
        };
        // The pilot's regressions suggest which weights are not zero, and nothing else.
        constants.start = if model.tests_weights() { start } else { Vec::new() };
        run.start_from(&constants.start)?;
        let mut reweighting = None;
        if block.order >= 2 && !model.is_all_conditional() {
            let prior = Priors::new(table, model)?.precision()?;
            match model.precision_graph_prior {
                PrecisionGraphPrior::Hierarchical => {
                    let recipe = Recipe {
                        cell: Cell::of(&prior)?,
                        nodes: block.order,
                        method: model.zratio_method,
                    };
                    let engine = Engine::reuse_or_build(recipe, known, progress)?;
                    constants.zratio = Some(engine.constants().clone());
                    block.normalise(run, engine)?;
                }
                PrecisionGraphPrior::Joint if learns => {
                    let is_inside =
                        |(pair, _): &(usize, bool)| block.edges.binary_search(pair).is_ok();
                    if model.known_edges(table)?.iter().any(is_inside) {
                        let problem = "cannot be \"joint\" with known edges between continuous \
                                       variables and an edge prior that learns; choose the \
                                       hierarchical one, or a Bernoulli edge prior";
                        return Err(Error::argument("precision_graph_prior", problem));
                    }
                    let shift = measure_edge_shift(prior, block.order, progress)?;
                    block.correct(run, constants.shift.insert(shift))?;
                }
                PrecisionGraphPrior::Joint => {
                    reweighting = Some(JointPriorOdds::new(prior, block.order)?)
                }
            }
        }
        constants.prior_log_odds = run.marginal_log_odds(progress)?;
        if let Some(mut odds) = reweighting {
            progress.begin("prior odds", 1);
            let nominal: Vec<f64> =
                block.edges.iter().map(|&edge| constants.prior_log_odds[edge]).collect();
            for (&edge, log_odds) in
                block.edges.iter().zip(odds.by_pair(&nominal, TOLERANCE, progress)?)
            {
                constants.prior_log_odds[edge] = log_odds;
            }
            progress.step()?;
        }
        Ok(constants)
    }

    /// Gives stored constants to `run`, after checking that they suit it.
    pub fn install(&self, table: &Table, run: &mut Run) -> Result<()> {
        if self.prior_log_odds.len()
            != run.priors.iter().map(|prior| prior.indicators()).sum::<usize>()
        {
            return Err(Error::Damaged("its prior odds do not match its edges".into()));
        }
        run.start_from(&self.start)?;
        let block = Continuous::of(table);
        if let Some(shift) = &self.shift {
            block.correct(run, shift)?;
        }
        match &self.zratio {
            Some(constants) => block.normalise(run, Engine::new(constants.clone())?),
            None => Ok(()),
        }
    }
}
