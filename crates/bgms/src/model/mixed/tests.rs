use super::*;
use crate::data::Scale;
use crate::kernel::Cholesky;
use crate::math::log_add_exp;
use crate::prior::{PrecisionGraphPrior, Prior, ReferenceScale};
use crate::random::{normal, stream};
use crate::settings::UpdateMethod::{AdaptiveMetropolis, Nuts};
use crate::testing::*;

const KINDS: [Option<Scale>; 6] = [
    None,
    Some(Scale { categories: 3, baseline: None, is_unordered: false }),
    None,
    Some(Scale { categories: 4, baseline: Some(1), is_unordered: false }),
    Some(Scale { categories: 2, baseline: None, is_unordered: false }),
    None,
];

fn table(kinds: &[Option<Scale>], rows: usize, missing: f64) -> Arc<Table> {
    factor_table(kinds.iter().copied(), rows, missing)
}

fn options(family: usize) -> ModelSettings {
    ModelSettings {
        interaction_prior: FAMILIES[family % 2],
        threshold_prior: FAMILIES[(family + 2) % 3],
        means_prior: FAMILIES[family],
        precision_graph_prior: PrecisionGraphPrior::Joint,
        standardize: false,
        ..ModelSettings::default()
    }
}

/// The default priors for `KINDS`, with reference scales that differ.
fn standardized() -> ModelSettings {
    let reference_scale = |k: u8| {
        let k = f64::from(k);
        ReferenceScale { centre: 0.3 + 0.1 * k, sd: 1.4 - 0.1 * k, conditional_sd: 0.5 + 0.07 * k }
    };
    ModelSettings {
        reference_scales: Some((0..6).map(reference_scale).collect()),
        standardize: false,
        ..ModelSettings::default()
    }
}

fn model(table: &Arc<Table>, settings: &ModelSettings) -> Mixed {
    Mixed::new(table.clone(), settings, &Progress::default()).unwrap()
}

/// The log posterior of the stored parameters, up to a constant, written row by row from its
/// definition. `model` supplies the slots and the prior of the diagonal; `table` has no missing cell.
fn plain_log_posterior(
    model: &Mixed,
    options: &ModelSettings,
    table: &Table,
    graph: &[bool],
    parameters: &[f64],
) -> f64 {
    let ((p, q), places, columns) = (model.shape(), &model.places, table.columns());
    let theta = Matrix::from_fn(q, q, |k, l| {
        parameters[places.precision(k, l)] * if k == l { 1.0 } else { -2.0 }
    });
    let Ok(factor) = Cholesky::of(&theta, q) else { return f64::NEG_INFINITY };
    let cross: Vec<Vec<f64>> =
        (0..p).map(|i| (0..q).map(|k| parameters[places.cross(i, k)]).collect()).collect();
    let mut regression = cross.clone();
    regression.iter_mut().for_each(|row| factor.solve_in_place(row));
    let means = &parameters[places.means()];
    let total = |i: usize, j: usize| {
        let slot = || places.weight(places.discrete[i], places.discrete[j]);
        let direct = if i == j { 0.0 } else { parameters[slot()] };
        direct + 2.0 * dot(&regression[i], &cross[j])
    };
    let total = Matrix::from_fn(p, p, total);

    let scale = |i: usize| columns[places.discrete[i]].scale().unwrap();
    let expected =
        |x: &[f64], k: usize| means[k] + 2.0 * (0..p).map(|i| regression[i][k] * x[i]).sum::<f64>();
    let log_conditional = |x: &[f64], i: usize, score: f64| {
        let main = &parameters[model.field.main_effects.slots(i)];
        let rest = 2.0 * (dot(x, total.row(i)) - total[(i, i)] * x[i] + dot(&cross[i], means));
        let energy = |c: f64| {
            let main_effect = match scale(i).baseline {
                Some(_) => main[0] * c + main[1] * c * c,
                None if c == 0.0 => 0.0,
                None => main[c as usize - 1],
            };
            main_effect + total[(i, i)] * c * c + c * rest
        };
        let all = (0..scale(i).categories).map(|code| energy(scale(i).score(code as f64)));
        energy(score) - all.fold(f64::NEG_INFINITY, log_add_exp)
    };

    let mut sum = model.prior.tilt() * factor.log_determinant();
    for row in 0..table.rows() {
        let x: Vec<f64> =
            (0..p).map(|i| scale(i).score(columns[places.discrete[i]].values[row])).collect();
        let residual: Vec<f64> =
            (0..q).map(|k| columns[places.continuous[k]].values[row] - expected(&x, k)).collect();
        sum += 0.5
            * (factor.log_determinant()
                - (0..q).map(|k| residual[k] * dot(&residual, theta.row(k))).sum::<f64>());
        sum += (0..p).map(|i| log_conditional(&x, i, x[i])).sum::<f64>()
            * if p == 1 { 1.0 } else { 0.5 };
    }

    let reference_scales = options.reference_scales.as_deref().unwrap_or_default();
    let centres: Vec<f64> = (0..p.min(reference_scales.len()))
        .map(|i| scale(i).score(reference_scales[places.discrete[i]].centre))
        .collect();
    if let Prior::PseudoRow { rows } = options.threshold_prior {
        for i in 0..p {
            let scores = (0..scale(i).categories).map(|code| scale(i).score(code as f64));
            sum += rows * scores.map(|c| log_conditional(&centres, i, c)).sum::<f64>()
                / scale(i).categories as f64;
        }
    }
    let log = |prior: Prior, x: f64| prior.density("").map_or(0.0, |density| density.log(x));
    let log_prior = |(slot, parameter): (usize, Parameter)| match (parameter, parameters[slot]) {
        (Parameter::Mean { variable }, _) if options.means_prior.is_standardized() => {
            let ReferenceScale { centre, sd, .. } = reference_scales[variable];
            log(options.means_prior, (expected(&centres, slot - places.first_mean) - centre) / sd)
        }
        (Parameter::Mean { .. }, x) => log(options.means_prior, x),
        (Parameter::Precision { .. }, x) => {
            -0.5 * model.prior.rate() * x * model.layout.unit(slot).recip()
        }
        (Parameter::Weight { a, b }, x) if options.interaction_prior.is_standardized() => {
            let factor =
                2.0 * reference_scales[a].conditional_sd * reference_scales[b].conditional_sd;
            log(options.interaction_prior, factor * x) + factor.ln()
        }
        (Parameter::Weight { .. }, x) => log(options.interaction_prior, x),
        (_, x) => log(options.threshold_prior, x),
    };
    let all = Parameter::all(table);
    sum + model.layout.active(graph).map(|slot| log_prior((slot, all[slot]))).sum::<f64>()
}

fn graphs() -> [Vec<bool>; 4] {
    [0, 3, 2, 1].map(|step| (0..15).map(|edge| step > 0 && edge % step == 0).collect())
}

/// The table with the model's imputed cells in it.
fn filled(model: &Mixed) -> Table {
    let (mut columns, mut latent) = (model.table.columns().to_vec(), model.state.latent.iter());
    for &k in model.places.discrete.iter().chain(&model.places.continuous) {
        let original = &model.table.columns()[k];
        let centre = original.observed().sum::<f64>() / original.observed().count() as f64;
        let origin = if original.scale().is_some() { 0.0 } else { centre };
        original
            .missing_rows()
            .for_each(|row| columns[k].values[row] = origin + latent.next().unwrap());
    }
    Table::new(columns).unwrap()
}

#[test]
fn the_density_equals_its_definition() {
    for (kinds, missing) in
        [(&KINDS[..], 0.0), (&KINDS[..], 0.3), (&KINDS[..3], 0.1), (&KINDS[1..5], 0.1)]
    {
        let mut model = model(&table(kinds, 70, missing), &options(1));
        for graph in graphs() {
            let graph = &graph[..model.layout.indicators()];
            let constants = [0.05, 0.3].map(|scale| {
                scatter(&mut model, graph, scale);
                model.impute(&mut stream(1, 0)).unwrap();
                let (table, point) = (filled(&model), &model.state.parameters);
                let plain = plain_log_posterior(&model, &options(1), &table, graph, point);
                density(&mut model).0 - model.chart.log_jacobian() - plain
            });
            assert_close(constants[0], constants[1], 1e-9);
        }
    }
}

#[test]
fn the_density_under_the_default_priors_equals_its_definition() {
    let (table, options) = (table(&KINDS, 70, 0.0), standardized());
    let mut model = model(&table, &options);
    for graph in graphs() {
        let constants = [0.05, 0.3].map(|scale| {
            scatter(&mut model, &graph, scale);
            let working = model.state.parameters.iter().enumerate();
            let reported: Vec<f64> = working.map(|(slot, x)| x * model.layout.unit(slot)).collect();
            let plain = plain_log_posterior(&model, &options, &table, &graph, &reported);
            density(&mut model).0 - model.chart.log_jacobian() - plain
        });
        assert_close(constants[0], constants[1], 1e-9);
    }
}

#[test]
fn the_gradient_equals_finite_differences() {
    for rows in [0, 120] {
        for (k, graph) in graphs().iter().enumerate() {
            assert_gradient(&mut model(&table(&KINDS, rows, 0.05), &standardized()), graph, 0.2);
            assert_gradient(&mut model(&table(&KINDS, rows, 0.05), &options(k % 3)), graph, 0.2);
        }
    }
    assert_gradient(&mut model(&table(&KINDS[..2], 40, 0.0), &options(0)), &[true], 0.2);
}

#[test]
fn caches_equal_recomputation_after_accepted_moves() {
    for missing in [0.0, 0.3] {
        assert_caches_follow_moves(&mut model(&table(&KINDS, 60, missing), &options(1)));
        assert_caches_follow_moves(&mut model(&table(&KINDS, 60, missing), &standardized()));
    }
}

#[test]
fn a_stored_chain_continues_exactly() {
    for (rows, missing) in [(60, 0.1), (3000, 0.0)] {
        let model = model(&table(&KINDS, rows, missing), &standardized());
        for method in [Nuts, AdaptiveMetropolis] {
            assert_chains_continue(&model, bernoulli(0.5), method);
        }
    }
}

/// Draws from the plain log posterior by the plainest of samplers: the states, slot by slot.
fn plain_draws(model: &Mixed, options: &ModelSettings, sweeps: usize) -> Vec<Vec<f64>> {
    const PROPOSAL: Prior = Prior::Normal { scale: 0.3 };
    let (mut model, mut rng) = (model.clone(), stream(4, 0));
    model.start(&vec![false; model.layout.indicators()], &mut rng).unwrap();
    let (State { mut graph, parameters: mut point, .. }, fixed) =
        (model.state.clone(), model.layout.fixed());
    let target = |graph: &[bool], point: &[f64]| {
        plain_log_posterior(&model, options, &model.table, graph, point)
    };
    let (proposal, mut current) = (PROPOSAL.density("").unwrap(), target(&graph, &point));
    let mut draws = vec![Vec::new(); point.len()];
    for _ in 0..sweeps {
        for (slot, flip) in (0..point.len())
            .map(|slot| (slot, false))
            .chain((fixed..point.len()).map(|slot| (slot, true)))
        {
            let (mut new_graph, mut new, step) =
                (graph.clone(), point.clone(), 0.3 * normal(&mut rng));
            let present = slot < fixed || graph[slot - fixed];
            let correction = match (flip, present) {
                (false, false) => continue,
                (false, true) => 0.0,
                (true, true) => proposal.log(point[slot]),
                (true, false) => -proposal.log(step),
            };
            new[slot] = if flip && present {
                0.0
            } else {
                point[slot] + step * if slot < fixed { 3.0 } else { 1.0 }
            };
            if flip {
                new_graph[slot - fixed] = !present;
            }
            let proposed = target(&new_graph, &new);
            if crate::random::accept(proposed - current + correction, &mut rng) {
                (graph, point, current) = (new_graph, new, proposed);
            }
        }
        draws.iter_mut().zip(&point).for_each(|(series, &x)| series.push(x));
    }
    draws
}

#[test]
fn both_samplers_agree_with_a_plain_one() {
    assert_agreement(&options(0));
}

#[test]
fn the_samplers_agree_under_the_default_priors_too() {
    let reference_scales = standardized().reference_scales.map(|all| all[..4].to_vec());
    assert_agreement(&ModelSettings { reference_scales, ..standardized() });
}

fn assert_agreement(options: &ModelSettings) {
    let kinds = [None, KINDS[4], None, Some(Scale::blume_capel(3, 0))];
    let model = model(&table(&kinds, 16, 0.0), options);
    let plain = plain_draws(&model, options, 30_000);
    for method in [Nuts, AdaptiveMetropolis] {
        let settings = crate::SamplerSettings {
            target_accept: (method == Nuts).then_some(0.9),
            ..settings(method, 10_000)
        };
        let summary = sample(&model, bernoulli(0.5), &settings).1;
        let summariser = crate::posterior::Summariser::new(1, 30_000);

        for (slot, series) in plain.iter().enumerate() {
            let (ours, theirs) = (summary.estimates[slot], summariser.dense(series.clone()));
            assert_within(ours.mean, theirs.mean, ours.mcse.hypot(theirs.mcse));
            if let Some(edge) = model.layout.indicator_of(slot) {
                let ours = summary.inclusions[edge];
                let theirs = summariser.dense(series.iter().map(|&x| f64::from(x != 0.0)));
                assert_within(ours.probability, theirs.mean, ours.mcse.hypot(theirs.mcse));
            }
        }
    }
}

#[test]
fn with_no_data_the_joint_prior_comes_back() {
    let settings_of_model = ModelSettings {
        means_prior: Prior::Normal { scale: 2.0 },
        interaction_prior: Prior::Normal { scale: 1.0 },
        ..options(0)
    };
    let model = model(&table(&KINDS, 0, 0.0), &settings_of_model);
    for method in [Nuts, AdaptiveMetropolis] {
        let (chains, summary) = sample(&model, bernoulli(0.5), &settings(method, 4000));
        for (pair, inclusion) in model.places.pairs.iter().zip(&summary.inclusions) {
            // Three continuous variables have 0.374 ± 0.001 under the joint prior, by direct simulation.
            let wanted = if matches!(pair, PairKind::Continuous(..)) { 0.374 } else { 0.5 };
            assert_within(inclusion.probability, wanted, inclusion.mcse.hypot(0.001));
        }
        let posterior = posterior(&model, &chains);
        for slot in model.places.means() {
            assert_mean(posterior.values(&[slot]).iter().map(|x| x * x), 4.0);
        }
    }
}

#[test]
fn a_missing_cell_follows_its_conditional_in_the_joint_model() {
    let mut columns = table(&KINDS[..3], 30, 0.0).columns().to_vec();
    (columns[0].values[0], columns[1].values[1]) = (f64::NAN, f64::NAN);
    let mut model = model(&Arc::new(Table::new(columns.clone()).unwrap()), &options(0));
    scatter(&mut model, &[true; 3], 0.3);
    let (point, mut rng) = (model.state.parameters.clone(), stream(1, 0));
    let [h1, h2, m0, m1, theta0, _, b0, omega, b1] = point[..] else { panic!("nine slots") };
    let draws: Vec<Table> =
        (0..20_000).map(|_| model.impute(&mut rng).map(|()| filled(&model)).unwrap()).collect();

    let mean =
        m0 + 2.0 * (b0 * columns[1].values[0] + omega * (columns[2].values[0] - m1)) / theta0;
    let cells = draws.iter().map(|table| table.columns()[0].values[0]);
    assert_mean(cells.clone(), mean);
    assert_mean(cells.map(|y| (y - mean).powi(2)), 1.0 / theta0);
    let rest = 2.0 * (b0 * columns[0].values[1] + b1 * columns[2].values[1]);
    let odds = [1.0, (h1 + rest).exp(), (h2 + 2.0 * rest).exp()];
    for (code, weight) in (0..).zip(odds) {
        let chosen =
            draws.iter().map(|table| f64::from(table.columns()[1].values[1] == f64::from(code)));
        assert_mean(chosen, weight / odds.iter().sum::<f64>());
    }
}
