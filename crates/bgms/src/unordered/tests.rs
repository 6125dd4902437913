//! The model of unordered variables, against its definition and against its prior.

use super::*;
use crate::contrasts::compared;
use crate::data::{Covariate, Design, Scale};
use crate::fit::Plan;
use crate::model::Model;
use crate::progress::Progress;
use crate::settings::{Moderation, Moderator, SamplerSettings, UpdateMethod};
use crate::testing::*;

fn model(table: &Table, settings: ModelSettings) -> ConditionalModel {
    let (sampler, progress) = (SamplerSettings::default(), Progress::default());
    let plan = Plan::new(table.clone(), settings, &sampler, &progress).unwrap();
    let slots: usize = plan.schema().blocks.iter().map(|block| block.slots.len()).sum();
    assert_eq!(slots, plan.layout().recorded(), "the schema names every slot");
    plan.conditional().unwrap().clone()
}

fn moderated(names: &[&str]) -> ModelSettings {
    let moderators = names.iter().copied().map(Moderator::of).collect();
    let moderation = Some(Moderation { moderators, ..Moderation::default() });
    ModelSettings { moderation, ..ModelSettings::default() }
}

/// Every kind of column, with weights and two covariates.
fn mixed_table(rows: usize, missing: f64) -> Table {
    let unordered = |levels| Some(Scale::unordered(levels));
    let ordered = [Scale::ordinal(3), Scale::blume_capel(4, 1)].map(Some);
    let kinds = [None, unordered(4), ordered[0], unordered(3), None, ordered[1]];
    let weights = Some(normals(5, rows).into_iter().map(|z| (0.3 * z).exp()).collect());
    let labels = (0..rows).map(|row| ["a", "b", "c"][row / 5 % 3]);
    let covariates =
        vec![Covariate::linear("z", normals(4, rows)), Covariate::unordered("g", labels)];
    let table = Table::clone(&factor_table(kinds.into_iter(), rows, missing));
    table.with_design(Design { covariates, weights, ..Design::default() }).unwrap()
}

#[test]
fn it_passes_the_checks_of_every_model() {
    // These are more rows than one tile has.
    assert_sound(model(&mixed_table(300, 0.03), ModelSettings::default()), 0.2);
}

#[test]
fn it_passes_them_with_groups_and_with_moderators() {
    let table = mixed_table(121, 0.03).reordered(&[0, 1, 2, 3]).unwrap();
    for settings in [compared(121, 3), moderated(&["z", "g"])] {
        assert_sound(model(&table, settings), 0.1);
    }
}

/// The information is the Hessian for all coefficients but ln s, in which it is an expectation.
#[test]
fn the_curvature_equals_differences_of_the_gradient() {
    let table = mixed_table(150, 0.0).reordered(&[1, 2, 3]).unwrap();
    let normal = plain().interaction_prior;
    let mut with_changes = ModelSettings { interaction_prior: normal, ..moderated(&["z"]) };
    with_changes.moderation.iter_mut().for_each(|changes| changes.slab = normal);
    let without = ModelSettings { moderation: None, ..with_changes.clone() };
    [without, with_changes].into_iter().for_each(|both| assert_curvature(model(&table, both)));
}

fn assert_curvature(mut model: ConditionalModel) {
    let complete = vec![true; model.layout().indicators()];
    let point = scatter(&mut model, &complete, 0.1);
    model.expand(&Progress::default()).unwrap();
    let curvature = model.curvature().clone();
    let [block] = curvature.blocks() else { panic!("so few slots are in one block") };
    for (k, &slot) in block.shared.iter().enumerate() {
        let [below, above] = [-1e-5, 1e-5].map(|step| {
            let mut moved = point.clone();
            moved[slot] += step;
            block.local.iter().zip(block.slopes.row(k)).for_each(|(&m, x)| moved[m] += step * x);
            model.move_to(&moved);
            density(&mut model).1
        });
        let force = |other: usize| (below[other] - above[other]) / 2e-5;
        block.local.iter().for_each(|&other| assert_close(force(other), 0.0, 1e-4));
        for (l, &other) in block.shared.iter().enumerate() {
            let wanted = if l == k { curvature.precision(slot) } else { block.remainder[(k, l)] };
            assert_close(force(other), wanted, 1e-4);
        }
    }
}

/// The first five even rows have the rare levels that are `given`. If the level 0 `is_common_elsewhere`,
/// ten odd rows have it too.
fn with_rare_levels(given: [usize; 5], is_common_elsewhere: bool) -> Table {
    let table = mixed_table(120, 0.0).reordered(&[0, 2, 3]).unwrap();
    let level = |row: usize| match row % 2 {
        0 if row < 10 => given[row / 2],
        1 if is_common_elsewhere && row >= 100 => 0,
        _ => [1, 3, 4][row / 14 % 3],
    };
    let codes = (0..120).map(|row| level(row) as f64).collect();
    let column = crate::Column::coded("rare", Scale::unordered(5), codes);
    table.with_columns([table.columns(), &[column]].concat()).unwrap()
}

/// If the density is the same wherever it is taken, no draw can tell who has which level.
#[test]
fn the_posterior_does_not_depend_on_who_has_which_rare_level() {
    let cases = [ModelSettings::default(), moderated(&["z", "g"]), compared(120, 2)];
    for (settings, is_compared) in cases.into_iter().zip([false, false, true]) {
        let [mut first, mut second] = [[0, 0, 0, 2, 2], [2, 2, 0, 0, 0]].map(|given| {
            let table = with_rare_levels(given, is_compared);
            let design = Design { weights: None, ..table.design().clone() };
            let table = table.with_design(design).unwrap();
            // The linear fit that gives the scales of the priors pools the groups.
            let scales = crate::prior::ReferenceScale::given_or_alone(None, &table).unwrap();
            let reference_scales = is_compared.then(|| scales.to_vec());
            model(&table, ModelSettings { reference_scales, ..settings.clone() })
        });
        let complete = vec![true; first.layout().indicators()];
        let point = scatter(&mut first, &complete, 0.2);
        scatter(&mut second, &complete, 0.2);
        second.move_to(&point);
        let (first, second) = (density(&mut first), density(&mut second));
        assert_close(first.0, second.0, 1e-9);
        first.1.iter().zip(&second.1).for_each(|(a, b)| assert_close(*a, *b, 1e-9));
    }
}

/// A block of d weights whose slab is spherical Cauchy has ‖Ω‖²/(dσ²) ~ F(d, 1), and so P(that > x) =
/// P(|t_d| < 1/√x). For d = 2 the median of |t| is √(2/3), and for d = 4 it is 0.7407.
#[test]
fn without_rows_the_blocks_follow_their_prior() {
    let kinds = [Scale::unordered(3), Scale::unordered(3), Scale::ordinal(2)];
    let table = factor_table(kinds.into_iter().map(Some), 0, 0.0);
    let model = model(&table, ModelSettings::default());
    let chains = sample(&model, bernoulli(0.3), &settings(UpdateMethod::Nuts, 4000)).0;
    let (posterior, sds) = (posterior(&model, &chains), [(2.0f64 / 3.0).sqrt(), 0.5]);
    for (pair, other_sd, median) in [(0, sds[0], 0.7407), (1, sds[1], (2.0f64 / 3.0).sqrt())] {
        let slots = Vec::from_iter(model.layout().slots_of(pair));
        let limit = slots.len() as f64 * (0.1 / (2.0 * sds[0] * other_sd) / median).powi(2);
        let draws = posterior.values(&slots);
        let squares = Vec::from_iter(draws.rows().into_iter().map(|block| block.dot(&block)));
        assert_mean(squares.iter().map(|&square| f64::from(square > 0.0)), 0.3);
        assert_mean(squares.iter().map(|&square| f64::from(square > limit)), 0.15);
    }
}

/// [`Scale::unordered`] makes a binary variable of two levels. Here they go through this model instead.
#[test]
fn two_levels_give_the_posterior_of_a_binary_variable() {
    let fit = |is_unordered, settings: &ModelSettings| {
        let first = Scale { is_unordered, ..Scale::ordinal(2) };
        let kinds = [first, Scale::ordinal(3), Scale::ordinal(2)].map(Some);
        let table = Table::clone(&factor_table(kinds.into_iter(), 150, 0.0));
        let covariates = vec![Covariate::linear("z", normals(4, 150))];
        let table = table.with_design(Design { covariates, ..Design::default() }).unwrap();
        let fit = crate::Bgm::new(table).model(settings.clone()).iter(1500).seed(1).fit().unwrap();
        let network = fit.networks().next().unwrap();
        let strengths =
            crate::analysis::centrality(&network, Default::default(), &Progress::default());
        (fit.summary().inclusions.clone(), strengths.unwrap().estimates)
    };
    for settings in [ModelSettings::default(), compared(150, 2), moderated(&["z"])] {
        let (binary, unordered) = (fit(false, &settings), fit(true, &settings));
        for (a, b) in binary.0.iter().zip(&unordered.0) {
            assert_within(a.log_bf, b.log_bf, a.se_rb.hypot(b.se_rb));
        }
        for (a, b) in binary.1.iter().zip(&unordered.1) {
            assert_within(a.mean, b.mean, a.mcse.hypot(b.mcse));
        }
    }
}

/// Without rows, the baselines and the main effects that follow a move have only their priors. The two
/// contrasts of a block of two weights are one block of four, whose scale is 1/√2 of a difference's.
#[test]
fn without_rows_the_differences_between_groups_follow_their_prior() {
    let kinds = [Scale::unordered(3), Scale::ordinal(2)];
    let table = factor_table(kinds.into_iter().map(Some), 0, 0.0);
    let normal = crate::prior::Prior::StandardizedNormal { scale: 0.2 };
    let model = model(&table, ModelSettings { interaction_prior: normal, ..compared(0, 3) });
    let chains = sample(&model, bernoulli(0.3), &settings(UpdateMethod::Nuts, 4000)).0;
    let draws = posterior(&model, &chains).values(&Vec::from_iter(model.layout().slots_of(0)));
    let scale = 0.1 / (2.0 * (2.0f64 / 3.0).sqrt() * 0.5) / std::f64::consts::SQRT_2;
    let squares = Vec::from_iter(draws.rows().into_iter().map(|block| block.dot(&block)));
    let limit = 4.0 * (scale / 0.7407).powi(2);
    assert_mean(squares.iter().map(|&square| f64::from(square > 0.0)), 0.3);
    assert_mean(squares.iter().map(|&square| f64::from(square > limit)), 0.15);
}
