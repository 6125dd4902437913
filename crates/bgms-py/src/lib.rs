//! The `bgms._core` extension module. It converts and delegates, and holds no statistics.

mod clusters;
mod convert;
mod fit;
mod graphs;
mod precision;
mod predictive;
mod sensitivity;
mod wait;
mod zratio;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::clusters::{
        Clusters, hyperparameter_draws, hyperparameter_estimates, sample_sbm_prior,
    };
    #[pymodule_export]
    use crate::fit::{Fit, Plan};
    #[pymodule_export]
    use crate::graphs::{centrality, edge_counts, structures};
    #[pymodule_export]
    use crate::precision::{margins, residual_variances, units};
    #[pymodule_export]
    use crate::predictive::{Predictive, simulate_mrf};
    #[pymodule_export]
    use crate::sensitivity::{chain_probabilities, reweight, slab_stretch, verdicts};
    #[pymodule_export]
    use crate::zratio::{
        Engine, sample_graphs, zratio_block_sizes, zratio_counters, zratio_gauges,
    };

    #[pymodule_export]
    const MAX_ROWS: usize = bgms::limits::MAX_ROWS;
    #[pymodule_export]
    const MAX_VARIABLES: usize = bgms::limits::MAX_VARIABLES;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn instruction_set() -> &'static str {
        bgms::kernel::instruction_set()
    }
}
