//! The sensitivity check, as a service would call it.

use bgms::analysis::{SensitivitySettings, prior_sensitivity};
use bgms::{Bgm, Column, EdgePrior, Fit, Prior, Progress, Table};

fn fit(scale: f64) -> Fit {
    let column = |value: fn(usize) -> usize| (0..90).map(|v| value(v) as f64).collect::<Vec<_>>();
    let table = Table::new(vec![
        Column::ordinal("a", &column(|v| v % 3)),
        Column::ordinal("b", &column(|v| if v % 4 == 0 { v % 3 } else { v / 3 % 3 })),
        Column::ordinal("c", &column(|v| v / 9 % 2)),
    ]);
    let bgm = Bgm::new(table.unwrap()).edge_prior(EdgePrior::Bernoulli(0.5));
    bgm.interaction_prior(Prior::Normal { scale }).iter(2000).seed(1).fit().unwrap()
}

#[test]
fn a_reweighted_bayes_factor_is_that_of_a_fit_at_its_scale() {
    let settings = SensitivitySettings { anchors: vec![0.5, 1.0, 2.0], ..Default::default() };
    let found = prior_sensitivity(&fit(1.0), &settings, &Progress::default()).unwrap();
    let place = (found.anchors[1] + found.anchors[2]) / 2;
    assert!(!found.anchors.contains(&place));
    for (edge, direct) in fit(found.grid[place]).summary().inclusions.iter().enumerate() {
        let error = found.mcse[[edge, place]].hypot(direct.se_rb);
        assert!((found.log_bf[[edge, place]] - direct.log_bf).abs() < 4.0 * error, "{edge}");
    }
}
