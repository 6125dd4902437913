//! The `bgms._core` extension module. It converts and delegates, and holds no statistics.

mod analysis;
mod clusters;
mod compare;
mod convert;
mod edges;
mod fit;
mod kinds;
mod moderation;
mod plan;
mod power;
mod predictive;
mod rounds;
mod storage;
mod study;
mod temporal;
mod timing;
mod wait;
mod zratio;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        analysis::{
            centrality, communities, covariate_effects, edge_counts, interaction,
            prior_sensitivity, rank_edges, rank_variables, residual_variances, structures,
        },
        clusters::{Clusters, hyperparameter_draws, hyperparameter_estimates, sample_sbm_prior},
        compare::{
            centrality_difference, comparison_defaults, contrasts, difference, group, overall,
        },
        convert::OptionError,
        edges::{
            KernelDensity, false_edges, log_odds, median_graph, precision, precision_draws,
            weight_prior,
        },
        fit::Fit,
        moderation::{any_moderation, moderation_defaults, network_at, weight_along},
        plan::{Plan, defaults},
        power::PowerStudy,
        predictive::{Predictive, simulate_mrf},
        rounds::Rounds,
        storage::{Restoration, from_format_1, settings_of_format_2},
        study::{exposed_rows, false_ends, label_order, undeclared_clusters},
        temporal::predictive::{
            Scenario, check_people, planning_defaults, power_of_people, simulate_people,
            study_schedule,
        },
        temporal::{
            exposes_someone, heterogeneity, mean_effects, person_networks, study_counts,
            temporal_constants, temporal_defaults, temporal_plan, temporal_restoration,
        },
        timing::read_times,
        zratio::{Engine, sample_graphs, zratio_block_sizes, zratio_counters, zratio_gauges},
    };

    #[pymodule_export]
    const DIARY_PROMPTS: usize = bgms::temporal::StudyDesign::DIARY_PROMPTS;
    #[pymodule_export]
    const TEMPORAL_ANCHORS: [f64; 2] = bgms::temporal::SENSITIVITY_ANCHORS;
    #[pymodule_export]
    const MAX_EXPOSED_SHARE: f64 = bgms::Design::MAX_EXPOSED_SHARE;
    #[pymodule_export]
    const MIN_PEOPLE: usize = bgms::Design::MIN_PEOPLE;
    #[pymodule_export]
    const MAX_MODERATORS: usize = bgms::Moderation::MAX_MODERATORS;
    #[pymodule_export]
    const MAX_ROWS: usize = bgms::limits::MAX_ROWS;
    #[pymodule_export]
    const MAX_VARIABLES: usize = bgms::limits::MAX_VARIABLES;
    #[pymodule_export]
    const MIN_CLUSTERS: usize = bgms::Design::MIN_CLUSTERS;
    #[pymodule_export]
    const MIN_GROUP_ROWS: usize = bgms::data::Strata::MIN_ROWS;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn instruction_set() -> &'static str {
        bgms::unstable::instruction_set()
    }
}
