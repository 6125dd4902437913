use super::*;
use crate::data::{Column, Covariate, Design, Table};
use crate::error::Result;
use crate::fit::{AnyPlan, Fit};
use crate::prior::{Beta, EdgePrior};
use crate::progress::Progress;
use crate::settings::{SamplerSettings, UpdateMethod};
use crate::testing::{assert_mean, assert_within, normals, settings};

fn fit(
    table: Table,
    occasions: Occasions,
    model: TemporalSettings,
    iter: usize,
) -> Result<Fit<TemporalPlan>> {
    let sampler = SamplerSettings { chains: 1, ..settings(UpdateMethod::Auto, iter) };
    let progress = &Progress::default();
    TemporalPlan::new(table, occasions, model, &sampler, &[], progress)?.fit(progress)
}

fn table(columns: impl IntoIterator<Item = Vec<f64>>) -> Table {
    let named = |(j, values)| Column::continuous(format!("v{j}"), values);
    Table::new(columns.into_iter().enumerate().map(named).collect()).unwrap()
}

fn every_step(people: usize, steps: usize) -> Occasions {
    let (person, step) = (0..people * steps).map(|row| (row / steps, (row % steps) as i64)).unzip();
    Occasions { person, day: None, step }
}

#[test]
fn without_rows_each_graph_has_its_stated_prior() {
    // Beta(1, 2) gives one pair the probability 1/3, and two pairs at once 1/6.
    let priors = [
        (EdgePrior::BetaBernoulli(Beta { alpha: 1.0, beta: 2.0 }), [1.0 / 3.0, 1.0 / 6.0]),
        (EdgePrior::Bernoulli(0.7), [0.7, 0.49]),
    ];
    for design in [StudyDesign::Diary, StudyDesign::Panel, StudyDesign::OnePerson] {
        for (edge_prior, [one, two]) in priors.clone() {
            let model = TemporalSettings { design: Some(design), edge_prior, ..Default::default() };
            let fit = fit(table(vec![Vec::new(); 4]), every_step(0, 1), model, 6000).unwrap();
            assert_eq!(
                fit.networks().count(),
                if design == StudyDesign::OnePerson { 2 } else { 3 }
            );
            for network in fit.networks() {
                let family = fit.plan().schema().family(network.schema().family.unwrap()).unwrap();
                let numbered = network.pairs().zip(family.indicators.clone());
                let (loops, edges): (Vec<_>, Vec<_>) = numbered.partition(|((a, b), _)| a == b);
                let counts = |pairs: &[(_, usize)]| {
                    let numbers: Vec<usize> = pairs.iter().map(|&(_, k)| k).collect();
                    let draws = fit.posterior().indicators(&numbers).mapv(f64::from);
                    draws.sum_axis(ndarray::Axis(2)).into_iter()
                };
                let pairs = edges.len() as f64;
                assert_mean(counts(&edges).map(|count| count / pairs), one);
                assert_mean(
                    counts(&edges).map(|count| count * (count - 1.0) / (pairs * (pairs - 1.0))),
                    two,
                );
                if !loops.is_empty() {
                    assert_mean(
                        counts(&loops).map(|count| count / 4.0),
                        TemporalSettings::SELF_LOOP_PROBABILITY,
                    );
                }
            }
        }
    }
}

#[test]
fn effects_within_and_between_people_are_told_apart_and_come_in_the_units_of_the_data() {
    let (people, steps, rows) = (40, 12, 480);
    let (usual, change, level) = (normals(1, people), normals(2, rows), normals(3, people));
    let coffee: Vec<f64> = (0..rows).map(|row| 10.0 * (usual[row / steps] + change[row])).collect();
    let mean_coffee =
        |row: usize| coffee[row / steps * steps..][..steps].iter().sum::<f64>() / steps as f64;
    let arm = |row: usize| ["a", "b"][row / steps % 2];
    let outcome = |(row, noise): (usize, f64)| {
        let terms = 0.3 * (coffee[row] - mean_coffee(row)) - 0.2 * mean_coffee(row)
            + 0.5 * (row % steps) as f64;
        terms + 6.0 * f64::from(arm(row) == "b") + 2.0 * level[row / steps] + 3.0 * noise
    };
    let columns =
        [normals(4, rows).into_iter().enumerate().map(outcome).collect(), normals(5, rows)];
    let covariates = vec![
        Covariate::linear("coffee", coffee.clone()),
        Covariate::unordered("arm", (0..rows).map(arm)),
    ];
    let table = table(columns).with_design(Design { covariates, ..Design::default() }).unwrap();
    let margins = crate::data::Margins::All(crate::data::Margin::Gaussian);
    let fit = fit(
        table,
        every_step(people, steps),
        TemporalSettings { margins, ..Default::default() },
        500,
    )
    .unwrap();
    let found = effects(&fit, &Progress::default()).unwrap();
    for (shift, truth, largest_sd) in [
        (Shift::Within(0, None), 0.3, 0.02),
        (Shift::Between(0, None), -0.2, 0.05),
        (Shift::Step, 0.5, 0.06),
        (Shift::Between(1, Some(0)), -3.0, 0.5),
        (Shift::Between(1, Some(1)), 3.0, 0.5),
    ] {
        let effect =
            found.iter().find(|effect| effect.variable == 0 && effect.shift == shift).unwrap();
        assert_within(effect.estimate.mean, truth, effect.estimate.sd);
        assert!(effect.estimate.sd < largest_sd, "{effect:?}");
    }
}

#[test]
fn an_item_that_one_arm_lacks_converges_and_has_no_effect_of_the_arm() {
    let (people, steps) = (40, 20);
    let (arm, levels) = (|row: usize| ["a", "b"][row / steps % 2], normals(1, people));
    let in_one_arm = |(row, noise): (usize, f64)| match arm(row) {
        "a" => levels[row / steps] + noise,
        _ => f64::NAN,
    };
    let lacking = normals(2, people * steps).into_iter().enumerate().map(in_one_arm).collect();
    let covariates = vec![Covariate::unordered("arm", (0..people * steps).map(arm))];
    let (levels, noise) = (normals(4, people), normals(3, people * steps));
    let table =
        table([lacking, (0..).zip(noise).map(|(row, x)| levels[row / steps] + x).collect()]);
    let table = table.with_design(Design { covariates, ..Design::default() }).unwrap();
    let fit = fit(table, every_step(people, steps), Default::default(), 1000).unwrap();
    let of_arm = effects(&fit, &Progress::default()).unwrap().into_iter();
    let of_arm = of_arm.filter(|effect| matches!(effect.shift, Shift::Between(..)));
    assert_eq!(Vec::from_iter(of_arm.map(|effect| effect.variable)), [1, 1]);
    let coefficients = &fit.summary().estimates[fit.plan().slots().person_effects.clone()];
    assert!(coefficients.iter().all(|coefficient| coefficient.ess > 100.0));
}

#[test]
fn someone_who_never_moves_a_slider_stays_in_and_does_not_decide_the_trend() {
    let (people, steps) = (20, 40);
    let rising = |(row, noise): (usize, f64)| {
        if row < steps { 1.0 } else { 0.03 * (row % steps) as f64 + noise }
    };
    let columns = [
        normals(1, people * steps).into_iter().enumerate().map(rising).collect(),
        normals(2, people * steps),
    ];
    let margins = crate::data::Margins::All(crate::data::Margin::Gaussian);
    let model = TemporalSettings { margins, ..Default::default() };
    let fit = fit(table(columns), every_step(people, steps), model, 500).unwrap();
    let trend = effects(&fit, &Progress::default()).unwrap()[0].estimate;
    assert_eq!(fit.plan().counts().people, people);
    assert_within(trend.mean, 0.03, trend.sd);
    assert!(trend.sd < 0.005);
}

#[test]
fn each_person_gets_the_weights_of_that_person() {
    // Odd people persist, and even ones alternate. Each has another length, which sorts them anew.
    let lengths: Vec<usize> = (0..12).map(|person| 300 - 7 * person).collect();
    let loop_of = |person: usize| if person % 2 == 1 { 0.5 } else { -0.3 };
    let (person, step): (Vec<usize>, Vec<i64>) =
        lengths.iter().enumerate().flat_map(|(k, &n)| (0..n as i64).map(move |t| (k, t))).unzip();
    let mut series = normals(1, person.len());
    (1..series.len()).for_each(|t| series[t] += loop_of(person[t]) * series[t - 1]);
    let (columns, occasions) =
        ([series, normals(2, person.len())], Occasions { person, day: None, step });
    let fit = fit(table(columns), occasions, Default::default(), 300).unwrap();
    for person in 0..12 {
        let [mean, sd] = person_networks(&fit, person).unwrap().temporal;
        assert_within(mean[(0, 0)], loop_of(person), sd[(0, 0)]);
        assert!(sd[(0, 0)] < 0.08);
    }
    assert!(person_networks(&fit.without_rows().unwrap(), 0).is_err());
}

#[test]
fn studies_that_cannot_tell_the_networks_apart_are_refused() {
    let refusal = |columns: [Vec<f64>; 2], occasions| {
        fit(table(columns), occasions, Default::default(), 10).unwrap_err().to_string()
    };
    let noise = || [normals(1, 120), normals(2, 120)];
    assert!(refusal(noise(), every_step(60, 2)).contains("0 of 60 people have three rows"));
    let nights = Occasions { day: Some((0..120).collect()), ..every_step(4, 30) };
    assert!(refusal(noise(), nights).contains("no lag crosses a night"));
    let lasting = [normals(1, 120), (0..120).map(|row| f64::from(row / 30)).collect()];
    assert!(refusal(lasting, every_step(4, 30)).contains("\"v1\" never varies within anyone"));
}
