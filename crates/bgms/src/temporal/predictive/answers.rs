//! From normal scores back to answers.

use crate::data::NormalScores;
use crate::temporal::TemporalPlan;
use crate::temporal::scores::Link;

/// How one variable's scores give its answers.
#[derive(Clone, Debug)]
pub(super) enum AnswerMap {
    Linked(Link),
    /// The answer stands among those of the data where the score stands among their normal scores.
    Ranked(NormalScores),
}

impl AnswerMap {
    /// Those of the variables of `plan`. Without its rows, a ranked column gets normal scores for
    /// answers, which a fit cannot tell from the real ones.
    pub fn all(plan: &TemporalPlan) -> Vec<Self> {
        let mut maps: Vec<_> = plan.constants.links.iter().cloned().map(Self::Linked).collect();
        if plan.table().rows() > 0 {
            for (variable, scores) in plan.constants.ranking.scores(plan.table()) {
                maps[variable] = Self::Ranked(scores);
            }
        }
        maps
    }

    /// The code of a category, or a value in the user's units.
    pub fn answer(&self, score: f64) -> f64 {
        match self {
            Self::Linked(Link::Continuous(units)) => units.centre + units.scale * score,
            Self::Linked(Link::Ranked([floor, ceiling])) => score.max(*floor).min(*ceiling),
            Self::Linked(Link::Cuts(cuts)) => {
                cuts[1..cuts.len() - 1].partition_point(|&cut| cut <= score) as f64
            }
            Self::Ranked(scores) => scores.value(score),
        }
    }
}
