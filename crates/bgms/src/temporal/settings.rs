//! The options of a temporal fit, and the one home of their defaults.

use serde::{Deserialize, Serialize};

use crate::data::Margins;
use crate::prior::{EdgePrior, Prior};
use crate::settings::{ModelSettings, Moderation, Moderator};

/// What kind of study the rows come from, which decides what the model can estimate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StudyDesign {
    /// Many people at many prompts. They differ in means, slopes, correlations and spreads.
    Diary,
    /// Many people at a few waves. They differ in their means alone.
    Panel,
    /// One person's series, which has no between-person network.
    OnePerson,
}

impl StudyDesign {
    /// A study is a diary if half of its rows are of people who answered at least so many prompts.
    pub const DIARY_PROMPTS: usize = 10;
}

/// Pairs of variables, by their names, for each network.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KnownEdges {
    /// From the first variable to the second a step later. A self-loop names one variable twice.
    pub temporal: Vec<(String, String)>,
    /// Within a person and a step.
    pub contemporaneous: Vec<(String, String)>,
    /// Between people's means.
    pub between: Vec<(String, String)>,
}

/// The options that define the posterior of a temporal fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TemporalSettings {
    /// By default it is read from the data.
    pub design: Option<StudyDesign>,
    /// Whether there is a common line over time, and a mean for each prompt of the day or wave.
    /// Trends that are left in the data show as lagged edges.
    pub trends: bool,
    /// Which continuous columns are replaced by their normal scores.
    pub margins: Margins,
    /// The slab of all three networks: a standardised normal or Cauchy prior.
    pub interaction_prior: Prior,
    /// Whether edges can be absent. If not, the graphs are complete.
    pub edge_selection: bool,
    /// The prior of each graph: Bernoulli or Beta-Bernoulli. Each network learns its own density.
    pub edge_prior: EdgePrior,
    /// Pairs that are edges whatever the data say.
    pub forced_edges: KnownEdges,
    /// Pairs whose weight, on average over people, is zero.
    pub forbidden_edges: KnownEdges,
    /// Covariates of the person with which the lagged weights of a diary may change. The priors of
    /// the changes have the forms that `interaction_prior` and `edge_prior` can have.
    pub moderation: Option<Moderation>,
}

impl TemporalSettings {
    /// The prior probability of a self-loop. Self-loops do not count towards a learned density.
    pub const SELF_LOOP_PROBABILITY: f64 = 0.9;
    /// The slab of a self-loop is so many times as wide as that of other edges.
    pub const SELF_LOOP_WIDTH: f64 = 3.0;

    /// The moderators, if there are any.
    pub fn moderators(&self) -> &[Moderator] {
        self.moderation.as_ref().map_or(&[], |moderation| &moderation.moderators)
    }

    /// The prior of which lags each moderator changes.
    pub(super) fn change_priors(&self) -> impl Iterator<Item = &EdgePrior> {
        self.moderation.iter().flat_map(Moderation::priors)
    }
}

impl Default for TemporalSettings {
    fn default() -> Self {
        let ModelSettings { margins, interaction_prior, edge_selection, edge_prior, .. } =
            ModelSettings::default();
        Self {
            design: None,
            trends: true,
            margins,
            interaction_prior,
            edge_selection,
            edge_prior,
            forced_edges: KnownEdges::default(),
            forbidden_edges: KnownEdges::default(),
            moderation: None,
        }
    }
}
