//! A pool that is shared with the builder serves every later call. This test has a process to itself,
//! so rayon's global pool exists at its end only if some call fell back on it.

use std::sync::Arc;

use bgms::analysis::{self, Measure, SensitivitySettings};
use bgms::predictive::{self, PowerSettings, PowerStudy, SimulationSettings};
use bgms::random::{normal, stream};
use bgms::{Bgm, Column, Comparison, Progress, Result, Table};
use rayon::ThreadPoolBuilder;

#[test]
fn no_later_call_starts_the_global_pool() -> Result<()> {
    let (pool, progress) =
        (Arc::new(ThreadPoolBuilder::new().build().unwrap()), &Progress::default());
    let mut rng = stream(1, 0);
    let mut noise = || Vec::from_iter((0..120).map(|_| normal(&mut rng)));
    let mut item =
        |name| Column::ordinal(name, &Vec::from_iter(noise().iter().map(|z| z.signum())));
    let table = Table::new(vec![item("a"), item("b"), Column::continuous("c", noise())])?;
    let builder = Bgm::new(table.clone()).seed(1).iter(300).pool(&pool);

    let fit = builder.clone().fit()?.extended(10, progress)?.converged(progress)?;
    fit.network("network")?.standardized_edges(progress)?;
    fit.residual_variances(progress)?;
    analysis::centrality(&fit.without_rows(progress)?, Measure::default(), progress)?;
    analysis::communities(&fit, Default::default(), progress)?;
    analysis::prior_sensitivity(&fit, &SensitivitySettings::default(), progress)?;
    let ensemble = fit.ensemble(4, progress)?;
    predictive::predict(&ensemble, table.values().view(), &[0], progress)?;
    predictive::simulate(
        &ensemble,
        SimulationSettings { rows: 9, least_sweeps: 5, seed: 1 },
        progress,
    )?;
    predictive::predictability(&fit, None, 4, 1, progress)?;
    predictive::check(&fit, 4, 1, progress)?;
    let settings = PowerSettings { rows: vec![60], replicates: 2, ..Default::default() };
    PowerStudy::of_fit(&fit, settings, progress)?.run(progress)?;

    let comparison = builder.compare(Comparison::of(["x", "y"].repeat(60))).fit()?;
    analysis::centrality_difference(&comparison, Measure::default(), [1, 0], progress)?;
    analysis::overall(&comparison, Some(50), 1, progress)?;
    predictive::predictability(&comparison.group(0, progress)?, None, 4, 1, progress)?;

    assert!(ThreadPoolBuilder::new().build_global().is_ok());
    Ok(())
}
