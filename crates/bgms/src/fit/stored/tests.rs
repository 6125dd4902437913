//! The values here are written as the released formats wrote them. Whole files are tested from
//! Python, in `tests/test_saved_fits.py`.

use rand::Rng;
use serde_json::{Value, json};

use super::format_2::chain::StreamV2;
use crate::data::{Column, Margin, Margins, Shape, Shapes, Table};
use crate::fit::{Fit, Restoration, from_bytes, to_bytes};
use crate::prior::{EdgePrior, Prior};
use crate::progress::Progress;
use crate::random::{self, Stream};
use crate::settings::{Likelihood, ModelSettings, SamplerSettings};

fn model_of_format_1() -> Value {
    json!({
        "interaction_prior": {"normal": {"scale": 0.7}},
        "threshold_prior": {"beta-prime": {"alpha": 0.5, "beta": 1.5}},
        "means_prior": {"cauchy": {"scale": 2.0}},
        "precision_scale_prior": {"shape": 1.0, "rate": {"absolute": 1.0}},
        "delta": null,
        "edge_selection": true,
        "edge_prior": {"bernoulli": 0.25},
        "precision_graph_prior": "hierarchical",
        "zratio_method": "calibrated",
        "standardize": false,
        "pseudolikelihood_weight": 1.0,
    })
}

fn sampler_of_format_1() -> Value {
    json!({
        "update_method": "nuts", "target_accept": null, "nuts_max_depth": 7,
        "learn_mass_matrix": false, "iter": 4, "warmup": 0, "chains": 1,
        "zratio_gauge_sweeps": 3, "seed": 5,
    })
}

/// `base` with each of the `changes` in turn, which are lists of values by key.
fn variations(base: &Value, changes: &Value) -> Vec<Value> {
    let changed = |key: &String, value: &Value| {
        let mut settings = base.clone();
        settings[key] = value.clone();
        settings
    };
    let changes = changes.as_object().unwrap().iter();
    changes.flat_map(|(key, all)| all.as_array().unwrap().iter().map(|v| changed(key, v))).collect()
}

/// Between them, these have every key and every variant of the model in a record of format 2.
fn models_of_format_2() -> Vec<Value> {
    let mut base = model_of_format_1();
    base["forced_edges"] = json!([["a", "b"]]);
    base["forbidden_edges"] = json!([["b", "c"]]);
    base["margins"] = json!("auto");
    base["likelihood"] = json!("pseudo");
    base["exact_method"] = json!("auto");
    let (within, between) =
        (json!({"alpha": 2.0, "beta": 3.0}), json!({"alpha": 4.0, "beta": 5.0}));
    let changes = json!({
        "interaction_prior": [
            {"standardized-normal": {"scale": 0.2}},
            {"standardized-cauchy": {"scale": 0.3}},
        ],
        "threshold_prior": [{"pseudo-row": {"rows": 2.0}}],
        "precision_scale_prior": [
            {"shape": 2.0, "rate": "auto"},
            {"shape": 2.0, "rate": {"eta": 3.0}},
        ],
        "delta": [0.5],
        "edge_prior": [
            {"bernoulli-by-pair": [0.1, 0.2, 0.3]},
            {"beta-bernoulli": within},
            {"sbm": {"within": within, "between": between, "dirichlet_alpha": 6.0, "lambda": 7.0}},
        ],
        "precision_graph_prior": ["joint"],
        "zratio_method": ["surface", "additive"],
        "margins": ["gaussian", "ranks", {"a": "ranks", "b": "auto"}],
        "likelihood": ["exact"],
        "exact_method": ["enumeration", "importance"],
        "comparison": [{
            "groups": ["x", "y"],
            "membership": [0, 1],
            "difference_slab": {"cauchy": {"scale": 0.4}},
            "main_difference_slab": {"normal": {"scale": 0.6}},
            "main_difference_selection": true,
        }],
    });
    variations(&base, &changes)
}

#[test]
fn the_settings_of_format_2_keep_their_values_and_their_covariates_are_lines() {
    for mut stored in models_of_format_2() {
        let model = ModelSettings::from_format_2(&stored).unwrap();
        stored["covariate_shape"] = json!("linear");
        assert_eq!(json!(model), stored);
    }
}

#[test]
fn the_reference_scales_of_format_2_are_read_under_their_old_key() {
    let mut stored = models_of_format_2().remove(0);
    stored["yardsticks"] = json!([{"centre": 1.0, "sd": 2.0, "conditional_sd": 3.0}]);
    let scale = ModelSettings::from_format_2(&stored).unwrap().reference_scales.unwrap()[0];
    assert_eq!([scale.centre, scale.sd, scale.conditional_sd], [1.0, 2.0, 3.0]);
}

#[test]
fn no_setting_of_format_2_comes_from_a_default() {
    let whole = models_of_format_2().pop().unwrap();
    for key in whole.as_object().unwrap().keys() {
        let mut stored = whole.clone();
        stored.as_object_mut().unwrap().remove(key);
        let error = ModelSettings::from_format_2(&stored).unwrap_err();
        assert!(error.to_string().contains(key), "{error}");
    }
}

/// The record of format 3 holds the settings as the live types serialise them. If this fails,
/// saved fits no longer open: write a new format, and freeze format 3's settings here.
#[test]
fn the_live_settings_are_those_of_the_record_of_format_3() {
    let shapes = json!({"covariate_shape": ["auto", "linear", {"age": "linear"}]});
    for stored in models_of_format_2().iter().flat_map(|model| variations(model, &shapes)) {
        let model: ModelSettings = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(json!(model), stored);
    }
    let changes =
        json!({"update_method": ["auto", "adaptive-metropolis", "gibbs"], "target_accept": [0.9]});
    for stored in variations(&sampler_of_format_1(), &changes) {
        let sampler: SamplerSettings = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(json!(sampler), stored);
    }
}

#[test]
fn a_stream_goes_on_from_its_stored_position() {
    let mut stream = random::stream(3, 2);
    stream.fill_bytes(&mut [0; 4 * 77]);
    let stored = json!({"seed": stream.get_seed(), "stream": 2, "word_pos": 77});
    let mut read = Stream::from(from_bytes::<StreamV2>(&to_bytes(&stored).unwrap()).unwrap());
    assert_eq!(read.next_u64(), stream.next_u64());
}

#[test]
fn a_plan_of_format_1_gets_the_settings_that_it_could_not_state() {
    let column = |name: &str, values: [f64; 4]| {
        let kind = json!({"discrete": {"categories": 2, "baseline": null}});
        json!({"name": name, "kind": kind, "values": values})
    };
    let plan = json!({
        "table": [column("a", [0.0, 1.0, 0.0, 1.0]), column("b", [0.0, 1.0, 1.0, 0.0])],
        "model": model_of_format_1(),
        "sampler": sampler_of_format_1(),
        "graph": null,
        "constants": {"prior_log_odds": [-3f64.ln()], "shift": null, "zratio": null},
    });
    let plan = super::format_1::read_plan(&to_bytes(&plan).unwrap()).unwrap();
    let model = plan.model_settings();
    assert_eq!(model.interaction_prior, Prior::Normal { scale: 0.7 });
    assert_eq!(model.edge_prior, EdgePrior::Bernoulli(0.25));
    assert_eq!(model.margins, Margins::All(Margin::Gaussian));
    assert_eq!(model.covariate_shape, Shapes::All(Shape::Linear));
    assert_eq!(model.likelihood, Likelihood::Pseudo);
    assert_eq!(plan.table().columns()[1].values, [0.0, 1.0, 1.0, 0.0]);

    let empty = to_bytes(&json!({})).unwrap();
    let error = Fit::from_format_1(&empty, &[], &Progress::default()).unwrap_err();
    assert!(error.to_string().contains("table"), "{error}");
}

#[test]
fn a_checkpoint_of_another_version_is_refused_whatever_it_holds() {
    let refusal = |checkpoint: &[u8]| {
        let table = Table::new(["a", "b"].map(|name| Column::ordinal(name, &[0.0, 1.0])).into());
        let (model, sampler) = Default::default();
        Restoration::new(table.unwrap(), model, sampler, checkpoint).unwrap_err().to_string()
    };
    assert!(refusal(&to_bytes(&json!({"version": 99})).unwrap()).contains("unknown version 99"));
    assert!(refusal(&[]).contains("no version"));
}
