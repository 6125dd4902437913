//! Whatever the table and the settings, the crate gives a finite fit or a typed error.

use bgms::data::{NaAction, RawColumn, VariableType};
use bgms::prior::{Beta, PrecisionGraphPrior};
use bgms::{Bgm, EdgePrior, Error, ModelSettings, Prior, SamplerSettings, Table, UpdateMethod};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// Mostly `usual`, and now and then something that no check should let through unseen.
fn number(usual: impl Strategy<Value = f64>) -> impl Strategy<Value = f64> {
    let odd = select(vec![f64::NAN, f64::INFINITY, -1.0, 0.0, 0.5, 1e-300, 1e300]);
    prop_oneof![60 => usual, 1 => odd]
}

fn column(rows: usize) -> impl Strategy<Value = RawColumn> {
    let values = prop_oneof![
        prop::collection::vec(number((0..4).prop_map(f64::from)), rows),
        prop::collection::vec(number(-5.0..5.0), rows),
    ];
    let variable_type = prop_oneof![
        6 => Just(VariableType::Inferred),
        1 => Just(VariableType::Ordinal),
        1 => Just(VariableType::Continuous),
        1 => number(Just(1.0)).prop_map(|baseline| VariableType::BlumeCapel { baseline }),
    ];
    (values, variable_type).prop_map(|(values, variable_type)| RawColumn {
        name: "x".into(),
        values,
        variable_type,
    })
}

fn prior() -> impl Strategy<Value = Prior> {
    let constant = || number(0.05..20.0);
    prop_oneof![
        4 => constant().prop_map(|scale| Prior::Normal { scale }),
        2 => constant().prop_map(|scale| Prior::Cauchy { scale }),
        1 => (constant(), constant()).prop_map(|(alpha, beta)| Prior::BetaPrime { alpha, beta }),
    ]
}

prop_compose! {
    fn model()(
        (interaction_prior, threshold_prior, means_prior) in (prior(), prior(), prior()),
        edge_prior in prop_oneof![
            number(0.01..0.99).prop_map(EdgePrior::Bernoulli),
            number(0.1..9.0).prop_map(|alpha| EdgePrior::BetaBernoulli(Beta { alpha, beta: 1.0 })),
        ],
        precision_graph_prior in select(vec![PrecisionGraphPrior::Hierarchical, PrecisionGraphPrior::Joint]),
        delta in prop::option::of(number(0.0..3.0)),
        pseudolikelihood_weight in number(0.1..1.0),
        (edge_selection, standardize) in any::<(bool, bool)>(),
    ) -> ModelSettings {
        ModelSettings {
            interaction_prior, threshold_prior, means_prior, edge_prior, precision_graph_prior,
            delta, pseudolikelihood_weight, edge_selection, standardize,
            ..ModelSettings::default()
        }
    }
}

prop_compose! {
    fn sampler()(
        update_method in select(vec![UpdateMethod::Auto, UpdateMethod::Nuts, UpdateMethod::AdaptiveMetropolis]),
        (iter, warmup, chains, nuts_max_depth) in (0..20usize, 0..40usize, 1..3usize, 1..6u32),
        (seed, learn_mass_matrix) in any::<(u64, bool)>(),
    ) -> SamplerSettings {
        SamplerSettings { update_method, iter, warmup, chains, nuts_max_depth, seed, learn_mass_matrix, ..SamplerSettings::default() }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_input_gives_a_finite_fit_or_an_error_that_names_its_cause(
        columns in (0..25usize).prop_flat_map(|rows| prop::collection::vec(column(rows), 1..5)),
        na_action in select(vec![NaAction::Listwise, NaAction::Impute]),
        model in model(),
        sampler in sampler(),
    ) {
        let table = Table::from_raw(columns, na_action);
        match table.and_then(|table| Bgm::new(table).model(model).sampler(sampler).fit()) {
            Ok(fit) => {
                let summary = fit.summary();
                prop_assert!(summary.estimates.iter().all(|e| e.mean.is_finite() && e.sd.is_finite()));
                prop_assert!(summary.inclusions.iter().all(|edge| edge.log_bf.is_finite()));
                prop_assert!(fit.warnings().iter().any(|warning| warning.message.contains("warm-up"))
                    || fit.plan().sampler_settings().update_method == UpdateMethod::Gibbs);
            }
            Err(error) => prop_assert!(matches!(error, Error::Column { .. } | Error::Argument { .. }), "{error}"),
        }
    }
}
