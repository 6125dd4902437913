//! The options of a fit, and the one home of their defaults. Python's keywords, the command's
//! flags and the record of a saved fit have these names.

mod comparison;
mod likelihood;
mod moderation;
mod sampler;
mod unordered;

use std::collections::BTreeMap;

pub use comparison::Comparison;
pub use likelihood::{ExactMethod, Likelihood};
pub use moderation::{Moderation, Moderator};
pub use sampler::{SamplerSettings, UpdateMethod};
use serde::{Deserialize, Serialize};

use crate::data::{Margin, Margins, Shape, Shapes, Table};
use crate::error::{Error, Result, require};
use crate::pairs::{pair_count, pair_index};
use crate::prior::{
    Beta, EdgePrior, PrecisionGraphPrior, Prior, Rate, ReferenceScale, ScalePrior, ZRatioMethod,
    default_tilt,
};

/// The options that define the posterior.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    /// The slab: the prior of the weight of an edge that is present.
    pub interaction_prior: Prior,
    /// The prior of each discrete variable's thresholds or Blume-Capel parameters.
    pub threshold_prior: Prior,
    /// The prior of the mean of each continuous variable in mixed data: at the means of the
    /// discrete ones if it is standardised, and otherwise where their scores are 0.
    pub means_prior: Prior,
    /// The prior of half of each diagonal entry of the continuous variables' precision matrix.
    pub precision_scale_prior: ScalePrior,
    /// The power of that matrix's determinant in its prior; by default ½ ln of its order.
    pub delta: Option<f64>,
    /// Whether edges can be absent. If not, the graph is complete.
    pub edge_selection: bool,
    /// The prior of the graph.
    pub edge_prior: EdgePrior,
    /// Pairs, by the names of their columns, that are edges whatever the data say.
    pub forced_edges: Vec<(String, String)>,
    /// Pairs that are never edges. Neither forced nor forbidden pairs inform the edge prior.
    pub forbidden_edges: Vec<(String, String)>,
    /// How the edge prior is combined with the prior of the precision matrix.
    pub precision_graph_prior: PrecisionGraphPrior,
    /// How the hierarchical prior's ratios of normalising constants are estimated.
    pub zratio_method: ZRatioMethod,
    /// Whether continuous columns are divided by their standard deviations.
    pub standardize: bool,
    /// Which continuous columns are replaced by their normal scores.
    pub margins: Margins,
    /// Which numeric covariates can enter as curves.
    pub covariate_shape: Shapes,
    /// The likelihood of the discrete variables.
    pub likelihood: Likelihood,
    /// How its normaliser is found, if it is the exact one.
    pub exact_method: ExactMethod,
    /// The power of the pseudolikelihood. Each pair enters two conditionals, so ½ counts it once.
    pub pseudolikelihood_weight: f64,
    /// The groups to compare, if any. The edges that are selected are then their differences.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    /// The covariates with which the weights may change, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moderation: Option<Moderation>,
    /// The constants of the standardised priors, for each column as it is fitted. By default a
    /// [`Plan`](crate::Plan) takes them from the data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference_scales: Option<Vec<ReferenceScale>>,
    /// For each column, the shares of its levels if it is unordered, at which its scores are centred.
    /// By default a [`Plan`](crate::Plan) takes them from the data, with zero for a level that is rare
    /// everywhere. Without such columns it is empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reference_shares: Vec<Vec<f64>>,
    /// For each group, or for all rows, the column and the code of every unordered level that too few
    /// people have for a lean of its own. A [`Plan`](crate::Plan) takes them from the data.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rare_levels: Vec<Vec<(usize, usize)>>,
    /// With such columns and with groups, the reference scales of each group, in which its continuous
    /// columns have their own means and sds. A [`Plan`](crate::Plan) takes them from the data.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stratum_scales: Vec<Vec<ReferenceScale>>,
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self {
            interaction_prior: Prior::StandardizedCauchy { scale: 0.1 },
            threshold_prior: Prior::PseudoRow { rows: 1.0 },
            means_prior: Prior::StandardizedNormal { scale: 10.0 },
            precision_scale_prior: ScalePrior::default(),
            delta: None,
            edge_selection: true,
            edge_prior: EdgePrior::BetaBernoulli(Beta { alpha: 1.0, beta: 1.0 }),
            forced_edges: Vec::new(),
            forbidden_edges: Vec::new(),
            precision_graph_prior: PrecisionGraphPrior::default(),
            zratio_method: ZRatioMethod::default(),
            standardize: true,
            margins: Margins::All(Margin::Auto),
            covariate_shape: Shapes::All(Shape::Auto),
            likelihood: Likelihood::default(),
            exact_method: ExactMethod::default(),
            pseudolikelihood_weight: 0.5,
            comparison: None,
            moderation: None,
            reference_scales: None,
            reference_shares: Vec::new(),
            rare_levels: Vec::new(),
            stratum_scales: Vec::new(),
        }
    }
}

impl ModelSettings {
    /// Writes out the defaults that depend on other settings or on the table.
    pub fn resolve_defaults(&mut self, table: &Table, sampler: &mut SamplerSettings) -> Result<()> {
        let diagonal = &mut self.precision_scale_prior;
        diagonal.rate = diagonal.rate.resolved(self.interaction_prior);
        self.resolve_moderation(table)?;
        self.resolve_unordered(table)?;
        self.resolve_comparison(table, sampler)
    }

    /// The indicator of each forced or forbidden pair of `table`, and whether it is forced. A
    /// forbidden pair is no edge in any row, so the indicators of its changes with moderators follow.
    pub fn known_edges(&self, table: &Table) -> Result<Vec<(usize, bool)>> {
        let (columns, mut known) = (table.columns(), BTreeMap::new());
        for (argument, pairs, is_forced) in [
            ("forced_edges", &self.forced_edges, true),
            ("forbidden_edges", &self.forbidden_edges, false),
        ] {
            let place = |name: &String| {
                let problem = || format!("names {name:?}, which is not a variable of the network");
                let found = columns.iter().position(|column| column.name == *name);
                found.ok_or_else(|| Error::argument(argument, problem()))
            };
            for (a, b) in pairs {
                let (i, j) = (place(a)?, place(b)?);
                if i == j {
                    return Err(Error::argument(argument, format!("pairs {a:?} with itself")));
                }
                if known.insert(pair_index(columns.len(), i, j), is_forced) == Some(!is_forced) {
                    let problem = format!("has {a:?} – {b:?}, which is forced too");
                    return Err(Error::argument(argument, problem));
                }
            }
        }
        let forbidden = Vec::from_iter(known.iter().filter(|pair| !pair.1).map(|pair| *pair.0));
        for family in 1..=self.moderators().len() {
            let first = family * pair_count(columns.len());
            known.extend(forbidden.iter().map(|pair| (first + pair, false)));
        }
        Ok(known.into_iter().collect())
    }

    /// δ for so many continuous variables.
    pub fn tilt(&self, order: usize) -> f64 {
        self.delta.unwrap_or_else(|| default_tilt(order))
    }

    /// These settings with the [tested slab](Self::tested_slab) at a `multiple` of its scale, and
    /// likewise that of any moderators. The diagonal's η is its rate times that scale. If `holds_rate`, η is rescaled; otherwise the rate is.
    pub(crate) fn rescaled(&self, multiple: f64, holds_rate: bool) -> Self {
        let mut settings = self.clone();
        *settings.tested_slab_mut() = self.tested_slab().times(multiple);
        settings
            .moderation
            .iter_mut()
            .for_each(|changes| changes.slab = changes.slab.times(multiple));
        match (&mut settings.precision_scale_prior.rate, holds_rate) {
            // Such a model has no use for the rate, and takes only the default that suits its slab.
            (rate, _) if self.is_all_conditional() => *rate = Rate::Auto,
            (Rate::Eta(eta), true) => *eta *= multiple,
            (Rate::Absolute(rate), false) => *rate /= multiple,
            _ => {}
        }
        settings
    }

    /// Refuses the options of a precision matrix, in a model that has none because of this `feature`.
    fn refuse_precision_options(&self, feature: &str) -> Result<()> {
        let mut usual = Self::default();
        let diagonal = &mut usual.precision_scale_prior;
        diagonal.rate = diagonal.rate.resolved(self.interaction_prior);
        for (argument, is_usual) in [
            ("means_prior", self.means_prior == usual.means_prior),
            ("precision_scale_prior", self.precision_scale_prior == usual.precision_scale_prior),
            ("delta", self.delta.is_none()),
            ("precision_graph_prior", self.precision_graph_prior == usual.precision_graph_prior),
            ("zratio_method", self.zratio_method == usual.zratio_method),
            ("standardize", self.standardize),
        ] {
            if !is_usual {
                let problem = format!(
                    "has no meaning with {feature}, which fit each continuous variable by its \
                     conditional and in its own standard deviations; leave it out"
                );
                return Err(Error::argument(argument, problem));
            }
        }
        Ok(())
    }

    pub(crate) fn checked_pseudolikelihood_weight(&self) -> Result<f64> {
        let weight = self.pseudolikelihood_weight;
        let requirement = "must be above 0 and at most 1";
        require(weight > 0.0 && weight <= 1.0, "pseudolikelihood_weight", requirement, weight)?;
        Ok(weight)
    }
}
