use std::f64::consts::LN_2;

use super::*;
use crate::data::{Column, Scale};
use crate::kernel::at_every_level;
use crate::math::logistic;
use crate::pairs::{pair_count, pair_index};
use crate::prior::{Density, EdgePrior, GraphPrior, Prior, ReferenceScale};
use crate::random::stream;
use crate::settings::UpdateMethod::{AdaptiveMetropolis, Nuts};
use crate::testing::*;

pub fn scales() -> [Scale; 5] {
    let (ordinal, blume_capel) = (Scale::ordinal, Scale::blume_capel);
    [ordinal(2), ordinal(4), blume_capel(5, 2), ordinal(9), blume_capel(3, 0)]
}

pub fn table(scales: &[Scale], rows: usize, missing: f64) -> Arc<Table> {
    factor_table(scales.iter().copied().map(Some), rows, missing)
}

fn model(table: &Arc<Table>, interaction_prior: Prior, threshold_prior: Prior) -> Omrf {
    let settings = ModelSettings { interaction_prior, threshold_prior, ..ModelSettings::default() };
    Omrf::new(table.clone(), &settings).unwrap()
}

fn graphs() -> [Vec<bool>; 3] {
    [vec![false; 10], (0..10).map(|edge| edge % 3 == 0).collect(), vec![true; 10]]
}

/// The log pseudolikelihood, written straight from its definition.
pub fn plain_log_pseudolikelihood(table: &Table, parameters: &[f64]) -> f64 {
    let scales: Vec<Scale> = table.columns().iter().filter_map(Column::scale).collect();
    let p = scales.len();
    let (mut main, weights) = parameters.split_at(parameters.len() - pair_count(p));
    let score = |row: usize, i: usize| scales[i].score(table.columns()[i].values[row]);
    let mut sum = 0.0;
    for (i, scale) in scales.iter().enumerate() {
        let effects;
        (effects, main) =
            main.split_at(if scale.baseline.is_some() { 2 } else { scale.categories - 1 });
        for row in 0..table.rows() {
            let others = (0..p).filter(|&j| j != i);
            let rest: f64 =
                others.map(|j| 2.0 * weights[pair_index(p, i, j)] * score(row, j)).sum();
            let energy = |x: f64| match scale.baseline {
                Some(_) => effects[0] * x + effects[1] * x * x + x * rest,
                None if x == 0.0 => 0.0,
                None => effects[x as usize - 1] + x * rest,
            };
            let all = (0..scale.categories).map(|code| energy(scale.score(code as f64)));
            sum += energy(score(row, i)) - all.fold(f64::NEG_INFINITY, crate::math::log_add_exp);
        }
    }
    sum
}

fn log_likelihood(model: &mut Omrf) -> f64 {
    model.field.likelihood.catch_up(Detail::Value);
    model.field.likelihood.log_likelihood()
}

#[test]
fn the_likelihood_equals_its_definition_on_every_vector_path() {
    // The largest scale gives rest scores of about ±1000, and the two before it mix both paths.
    at_every_level(|| {
        for (rows, scale) in [(1, 0.3), (13, 0.3), (700, 0.3), (61, 2.0), (61, 8.0), (61, 100.0)] {
            let table = table(&scales(), rows, 0.0);
            let mut model = model(&table, FAMILIES[0], FAMILIES[0]);
            let point = scatter(&mut model, &[true; 10], scale);
            let plain = 0.5 * plain_log_pseudolikelihood(&table, &point);
            assert_close(log_likelihood(&mut model), plain, 1e-11);
        }
    });
}

#[test]
fn the_gradient_equals_finite_differences() {
    let table = table(&scales(), 150, 0.05);
    for (k, graph) in graphs().iter().enumerate() {
        for scale in [0.2, 50.0] {
            assert_gradient(&mut model(&table, FAMILIES[k], FAMILIES[(k + 1) % 3]), graph, scale);
        }
    }
}

#[test]
fn the_hessian_equals_differences_of_the_gradient() {
    let mut model = model(&table(&scales(), 150, 0.0), FAMILIES[0], FAMILIES[0]);
    let point = scatter(&mut model, &[true; 10], 0.1);
    model.expand(&Progress::default()).unwrap();
    // Along an edge's direction, the thresholds feel no force and the weight feels its precision.
    for (edge, (i, j)) in pairs(5).enumerate() {
        let slot = model.layout.fixed() + edge;
        let [below, above] = [-1e-5, 1e-5].map(|step| {
            let mut moved = point.clone();
            moved[slot] += step;
            for (end, other) in [(i, j - 1), (j, i)] {
                let block = &model.curvature.blocks()[end];
                let following = block.local.iter().zip(block.slopes.row(other));
                following.for_each(|(&k, s)| moved[k] += step * s);
            }
            model.move_to(&moved);
            density(&mut model).1
        });
        let force = |k: usize| (below[k] - above[k]) / 2e-5;
        assert_close(force(slot), model.curvature.precision(slot), 1e-6);
        (0..model.layout.fixed()).for_each(|k| assert_close(force(k), 0.0, 1e-5));
    }
}

#[test]
fn caches_equal_recomputation_after_accepted_moves() {
    for missing in [0.0, 0.3] {
        let table = table(&scales(), 90, missing);
        assert_caches_follow_moves(&mut model(&table, FAMILIES[1], FAMILIES[2]));
    }
}

#[test]
fn a_table_too_large_for_the_cache_has_the_same_likelihood_gradient_and_moves() {
    let table = table(&[Scale::ordinal(5); 11], 30_001, 0.0);
    // At full weight, so many rows would never let an edge go.
    let settings = ModelSettings { pseudolikelihood_weight: 0.002, ..plain() };
    let mut model = Omrf::new(table.clone(), &settings).unwrap();
    assert!(!model.field.likelihood.scores().fits_in_cache());
    let point = scatter(&mut model, &[true; 55], 0.05);
    let plain = 0.002 * plain_log_pseudolikelihood(&table, &point);
    assert_close(log_likelihood(&mut model), plain, 1e-11);
    assert_gradient(&mut model, &[true; 55], 0.05);
    assert_caches_follow_moves(&mut model);
}

#[test]
fn imputed_statistics_equal_those_of_the_filled_table() {
    let incomplete = table(&scales(), 90, 0.3);
    let mut model = model(&incomplete, FAMILIES[0], FAMILIES[0]);
    let point = scatter(&mut model, &[true; 10], 0.1);
    let mut rng = stream(1, 0);
    (0..5).for_each(|_| model.impute(&mut rng).unwrap());
    let mut columns = incomplete.columns().to_vec();
    for (&(row, i), &code) in model.field.missing.iter().zip(&model.state.latent) {
        columns[i].values[row] = code;
    }
    let plain = 0.5 * plain_log_pseudolikelihood(&Table::new(columns).unwrap(), &point);
    assert_close(log_likelihood(&mut model), plain, 1e-12);
}

#[test]
fn a_stored_chain_continues_exactly() {
    for (rows, missing) in [(90, 0.1), (1000, 0.0), (20_000, 0.0)] {
        let model = model(&table(&scales(), rows, missing), FAMILIES[0], FAMILIES[2]);
        for method in [Nuts, AdaptiveMetropolis] {
            assert_chains_continue(&model, bernoulli(0.5), method);
        }
    }
}

#[test]
fn rough_gradients_err_to_second_order_near_the_anchor_and_not_at_all_far_from_it() {
    let mut model = Omrf::new(table(&scales(), 3000, 0.0), &plain()).unwrap();
    let anchor = scatter(&mut model, &[true; 10], 0.02);
    model.expand(&Progress::default()).unwrap();
    let [at_anchor, near, twice_as_far, far] = [0.0, 1e-4, 2e-4, 0.5].map(|distance| {
        let steps = normals(5, anchor.len());
        model.move_to(&Vec::from_iter(anchor.iter().zip(steps).map(|(x, z)| x + distance * z)));
        // Asking for the exact gradient in between must not change the rough one.
        let [mut before, mut after] = [(); 2].map(|()| vec![0.0; anchor.len()]);
        let value = model.log_density_with_rough_gradient(&mut before);
        let exact = density(&mut model);
        assert_eq!([value, model.log_density_with_rough_gradient(&mut after)], [exact.0; 2]);
        assert_eq!(before, after);
        before.iter().zip(exact.1).map(|(a, b)| (a - b).abs()).sum::<f64>()
    });
    assert_close(at_anchor, 0.0, 1e-7);
    assert_close(twice_as_far / near, 4.0, 0.01);
    assert_eq!(far, 0.0);
}

/// The posterior inclusion probabilities and mean weights of three binary variables, by the
/// trapezoid rule. Given the weights, each threshold is in one conditional and integrates alone.
fn integrate(
    (table, step): (&Table, f64),
    slab: Density,
    threshold_prior: Density,
    edge_prior: [f64; 3],
) -> [[f64; 3]; 2] {
    const ZERO: usize = 48;
    let grid: Vec<f64> = (0..=2 * ZERO).map(|k| (k as f64 - ZERO as f64) * step).collect();
    let conditional = |i: usize, others: [usize; 2]| {
        let mut counts = [[[0.0; 2]; 2]; 2];
        for row in 0..table.rows() {
            let [x, a, b] =
                [i, others[0], others[1]].map(|k| table.columns()[k].values[row] as usize);
            counts[a][b][x] += 1.0;
        }
        crate::kernel::Matrix::from_fn(grid.len(), grid.len(), |k, l| {
            let at_threshold = |threshold: f64| {
                // Relative to the likelihood of even odds, it neither overflows nor vanishes.
                let mut log = threshold_prior.log(threshold) + 0.5 * LN_2 * table.rows() as f64;
                for (a, b) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                    let odds = threshold + 2.0 * (a as f64 * grid[k] + b as f64 * grid[l]);
                    log += 0.5
                        * (counts[a][b][1] * logistic(odds).ln()
                            + counts[a][b][0] * logistic(-odds).ln());
                }
                log.exp()
            };
            (-50..=50).map(|m| at_threshold(2.0 * step * f64::from(m))).sum()
        })
    };
    let (first, second, third) =
        (conditional(0, [1, 2]), conditional(1, [0, 2]), conditional(2, [0, 1]));
    // Each edge is a point of the grid, or the spike.
    let states = |edge: usize| -> Vec<(usize, bool, f64)> {
        let slab =
            (0..grid.len()).map(|k| (k, true, edge_prior[edge] * slab.log(grid[k]).exp() * step));
        slab.chain([(ZERO, false, 1.0 - edge_prior[edge])]).collect()
    };
    let (all, mut total, mut sums) = ([0, 1, 2].map(states), 0.0, [[0.0; 3]; 2]);
    for ab in &all[0] {
        for ac in &all[1] {
            for bc in &all[2] {
                let likelihood = first[(ab.0, ac.0)] * second[(ab.0, bc.0)] * third[(ac.0, bc.0)];
                let mass = ab.2 * ac.2 * bc.2 * likelihood;
                total += mass;
                for (edge, state) in [ab, ac, bc].into_iter().enumerate() {
                    sums[0][edge] += mass * f64::from(state.1);
                    sums[1][edge] += mass * grid[state.0];
                }
            }
        }
    }
    sums.map(|sums| sums.map(|sum| sum / total))
}

#[test]
fn inclusion_probabilities_equal_numerical_integration() {
    let (few, edge_prior) = (table(&[Scale::ordinal(2); 3], 60, 0.0), [0.3, 0.5, 0.7]);
    // With so many rows, the moves are guided by expansions.
    let patterns = (0..8).zip([150, 120, 135, 125, 115, 130, 110, 155]);
    let rows: Vec<u8> = patterns.flat_map(|(bits, count)| vec![bits; count]).collect();
    let bit = |k: u8| rows.iter().map(|bits| f64::from(bits >> k & 1)).collect();
    let column = |k: u8| Column::coded("x", Scale::ordinal(2), bit(k));
    let many = Arc::new(Table::new((0..3).map(column).collect()).unwrap());
    for (k, table, step) in [(0, &few, 0.125), (1, &few, 0.125), (2, &few, 0.125), (1, &many, 0.02)]
    {
        let model = model(table, FAMILIES[k], FAMILIES[(k + 2) % 3]);
        let (slab, thresholds) = (model.field.slab.of(0), model.field.threshold_prior);
        let [probabilities, means] = integrate((table, step), slab, thresholds, edge_prior);
        for method in [Nuts, AdaptiveMetropolis] {
            let prior = GraphPrior::Sampled(EdgePrior::BernoulliByPair(edge_prior.to_vec()));
            let summary = sample(&model, prior, &settings(method, 20_000)).1;
            for edge in 0..3 {
                let (inclusion, weight) = (summary.inclusions[edge], summary.estimates[3 + edge]);
                assert!(inclusion.mcse < 0.002);
                assert_within(inclusion.probability, probabilities[edge], inclusion.mcse);
                let spread = probabilities[edge] * (1.0 - probabilities[edge]);
                let error = spread * inclusion.se_two_state + inclusion.mcse;
                assert_within(inclusion.raw_probability, probabilities[edge], error);
                assert_within(weight.mean, means[edge], weight.mcse);
            }
        }
    }
}

#[test]
fn with_no_data_the_prior_comes_back() {
    let table = table(&scales()[..3], 0, 0.0);
    for (slab, method) in
        FAMILIES.into_iter().flat_map(|slab| [(slab, Nuts), (slab, AdaptiveMetropolis)])
    {
        let model = model(&table, slab, Prior::Normal { scale: 2.0 });
        let (chains, _) = sample(&model, bernoulli(0.2), &settings(method, 10_000));
        let posterior = posterior(&model, &chains);
        for slot in 0..model.layout.fixed() {
            assert_mean(posterior.values(&[slot]).iter().map(|x| x * x), 4.0);
        }
        let inner: f64 = (0..1000)
            .map(|k| model.field.slab.of(0).log((f64::from(k) + 0.5) * 1e-3).exp() * 1e-3)
            .sum();
        for edge in 0..3 {
            let weights = posterior.values(&[model.layout.fixed() + edge]);
            let (is_inner, is_absent) =
                (|x: f64| f64::from(x > 0.0 && x < 1.0), |x: f64| f64::from(x == 0.0));
            assert_mean(
                weights.iter().map(|&x| is_inner(x) / 0.2 - inner * is_absent(x) / 0.8),
                0.0,
            );
            // Stays in a Cauchy tail are so long and so rare that a run cannot tell the error of a
            // plain share. They cancel in the odds above.
            if !matches!(slab, Prior::Cauchy { .. }) {
                assert_mean(weights.iter().map(|&x| is_absent(x)), 0.8);
            }
        }
    }
}

/// Under the default priors: each variable's probabilities at the centres of the others are
/// Dirichlet(1/K), and the standardised weights are Cauchy(0.1).
#[test]
fn with_no_data_the_default_priors_come_back() {
    let reference_scales = [(0.3, 0.4), (2.2, 0.9)];
    let reference_scales =
        reference_scales.map(|(centre, s)| ReferenceScale { centre, sd: 1.0, conditional_sd: s });
    let options = ModelSettings {
        reference_scales: Some(reference_scales.into()),
        ..ModelSettings::default()
    };
    let model = Omrf::new(table(&scales()[..2], 0, 0.0), &options).unwrap();
    for method in [Nuts, AdaptiveMetropolis] {
        let prior = bernoulli(0.4);
        let chains = sample(&model, prior, &settings(method, 20_000)).0;
        let posterior = posterior(&model, &chains);
        let draws = posterior.values(&[0, 1, 2, 3, 4]);
        let mean_of = |quantity: &dyn Fn(&[f64]) -> f64, wanted| {
            assert_mean(draws.rows().into_iter().map(|x| quantity(x.as_slice().unwrap())), wanted);
        };
        mean_of(&|x| f64::from(x[4] != 0.0 && (2.0 * x[4] * 0.4 * 0.9).abs() < 0.1), 0.2);
        // E p² is (1/K + 1)/(2K).
        mean_of(&|x| logistic(x[0] + 2.0 * x[4] * 2.2).powi(2), 3.0 / 8.0);
        let highest = |x: &[f64]| {
            let energy = |c: usize| if c == 0 { 0.0 } else { x[c] + 2.0 * x[4] * 0.3 * c as f64 };
            (0..4).map(|c| (energy(c) - energy(3)).exp()).sum::<f64>().recip()
        };
        mean_of(&|x| highest(x).powi(2), 5.0 / 32.0);
    }
}
