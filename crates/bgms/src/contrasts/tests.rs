use rand::RngExt;

use super::*;
use crate::data::{Column, Scale};
use crate::math::log_add_exp;
use crate::mcmc::Chain;
use crate::model::omrf::tests::{plain_log_pseudolikelihood, scales, table};
use crate::model::{Model, Parameter};
use crate::posterior::Posterior;
use crate::prior::{Beta, BlockPrior, EdgePrior, GraphPrior, Prior};
use crate::random::{normal, stream};
use crate::settings::UpdateMethod::{AdaptiveMetropolis, Nuts};
use crate::testing::*;

/// Groups of unequal size, whose rows are interleaved.
fn comparison(rows: usize, groups: usize, main_difference_selection: bool) -> Comparison {
    Comparison {
        groups: (0..groups).map(|group| group.to_string()).collect(),
        membership: (0..rows).map(|row| row % (groups + 1) % groups).collect(),
        difference_slab: Prior::Normal { scale: 0.7 },
        main_difference_slab: Some(Prior::Cauchy { scale: 1.2 }),
        main_difference_selection,
    }
}

pub(super) fn model(table: &Table, comparison: &Comparison) -> ConditionalModel {
    comparison_model(table, &ModelSettings::default(), comparison, &Progress::default()).unwrap()
}

/// Two groups and three, with main effects that differ freely and that are selected.
/// Each comes with slabs that are written out, and with the defaults.
fn models(table: &Table) -> Vec<ConditionalModel> {
    let both = |(groups, main)| {
        let written = comparison(table.rows(), groups, main);
        let (difference_slab, main_difference_slab) = (Comparison::DEFAULT_SLAB, None);
        [
            model(table, &written),
            model(table, &Comparison { difference_slab, main_difference_slab, ..written }),
        ]
    };
    [(2, false), (2, true), (3, false), (3, true)].into_iter().flat_map(both).collect()
}

fn some_differences(model: &ConditionalModel) -> Vec<bool> {
    (0..model.layout().indicators()).map(|term| term % 3 != 1).collect()
}

#[test]
fn covariates_and_weights_keep_the_gradient_the_caches_and_the_chains() {
    let table = crate::fit::design_tests::table(&[2, 3, 3], true);
    for main_difference_selection in [false, true] {
        let groups = Comparison::of((0..table.rows()).map(|row| ["a", "b", "c"][row / 20]));
        assert_sound(model(&table, &Comparison { main_difference_selection, ..groups }), 0.2);
    }
}

#[test]
fn contrasts_are_centred_and_orthonormal_beyond_two_groups() {
    assert_eq!(contrast_matrix(2), [[-0.5], [0.5]]);
    for groups in 3..6 {
        let rows = contrast_matrix(groups);
        for (g, h) in (0..groups).flat_map(|g| (0..groups).map(move |h| (g, h))) {
            let wanted = f64::from(g == h) - 1.0 / groups as f64;
            assert_close(crate::kernel::dot(&rows[g], &rows[h]), wanted, 1e-14);
        }
    }
}

#[test]
fn each_group_has_the_likelihood_of_its_rows_and_imputed_cells() {
    let table = table(&scales(), 90, 0.2);
    // With the defaults, a group's conditionals hold its pseudo-rows too.
    for mut model in models(&table).into_iter().step_by(2) {
        let graph = some_differences(&model);
        let point = scatter(&mut model, &graph, 0.2);
        model.impute(&mut stream(1, 0)).unwrap();
        let (wanted, mut cells) =
            (Parameter::all(&table), model.state().latent.clone().into_iter());
        let parts = comparison(90, model.terms.strata(), false).split(&table).unwrap();
        for (number, part) in parts.iter().enumerate() {
            let mut columns = part.columns().to_vec();
            let holes = columns.iter_mut().flat_map(|c| &mut c.values).filter(|x| x.is_nan());
            holes.for_each(|hole| *hole = cells.next().unwrap());
            let mut network = vec![0.0; wanted.len()];
            model.write_network(number, &point, (&wanted, &[]), &mut network);
            let plain = 0.5 * plain_log_pseudolikelihood(&Table::new(columns).unwrap(), &network);
            assert_close(model.strata[number].log_likelihood(), plain, 1e-11);
        }
    }
}

#[test]
fn the_gradient_equals_finite_differences() {
    for mut model in models(&table(&scales(), 90, 0.05)) {
        let graph = some_differences(&model);
        assert_gradient(&mut model, &graph, 0.2);
    }
}

#[test]
fn caches_equal_recomputation_after_accepted_moves() {
    for holes in [0.0, 0.3] {
        models(&table(&scales(), 90, holes)).iter_mut().for_each(assert_caches_follow_moves);
    }
}

#[test]
fn a_stored_chain_continues_exactly() {
    let model = model(&table(&scales(), 90, 0.1), &comparison(90, 3, true));
    for method in [Nuts, AdaptiveMetropolis] {
        assert_chains_continue(&model, GraphPrior::Sampled(EdgePrior::Bernoulli(0.5)), method);
    }
}

#[test]
fn with_no_data_every_prior_comes_back() {
    let table = table(&scales()[..3], 0, 0.0);
    let within = Beta { alpha: 3.0, beta: 1.0 };
    let blocks = BlockPrior { within, ..BlockPrior::default() };
    let priors = [
        (EdgePrior::Bernoulli(0.2), [0.2, 0.2]),
        (EdgePrior::BetaBernoulli(Beta { alpha: 1.0, beta: 3.0 }), [0.25, 0.25]),
        (EdgePrior::Sbm(blocks), [blocks.edge_probability(), 0.75]),
    ];
    for (prior, probabilities) in priors {
        for (groups, method) in [(2, Nuts), (3, AdaptiveMetropolis)] {
            // A short run says little of a Cauchy prior's tails, or of its own error in them.
            let main_difference_slab = Some(Prior::Normal { scale: 2.0 });
            let comparison = Comparison { main_difference_slab, ..comparison(0, groups, true) };
            let model =
                comparison_model(&table, &plain(), &comparison, &Progress::default()).unwrap();
            let prior = GraphPrior::Sampled(prior.clone());
            let chains = sample(&model, prior, &settings(method, 3000)).0;
            let posterior = Posterior::new(model.layout(), chains.iter().map(Chain::draws));
            for term in 0..6 {
                let draws = posterior.indicators(&[term]);
                assert_mean(draws.iter().map(|&on| f64::from(on)), probabilities[term / 3]);
            }
            let [pair, main] = [0, 5].map(|term| model.layout().slots_of(term).end - 1);
            assert_mean(posterior.values(&[pair]).iter().map(|x| x * x), 0.49 * probabilities[0]);
            assert_mean(posterior.values(&[main]).iter().map(|x| x * x), 4.0 * probabilities[1]);
        }
    }
}

/// Checks both samplers against `wanted` probabilities and their standard errors, which together
/// with the samplers' errors must be below `largest`.
pub(super) fn assert_inclusions(model: &ConditionalModel, wanted: [(f64, f64); 3], largest: f64) {
    for method in [Nuts, AdaptiveMetropolis] {
        let prior = GraphPrior::Sampled(EdgePrior::Bernoulli(0.5));
        let summary = sample(model, prior, &settings(method, 10_000)).1;
        for (found, (probability, error)) in summary.inclusions.iter().zip(wanted) {
            assert!(error.hypot(found.mcse) < largest, "{error} and {}", found.mcse);
            assert_within(found.probability, probability, error.hypot(found.mcse));
        }
    }
}

/// How often two binary variables take (0, 0), (0, 1), (1, 0) and (1, 1) in each group.
const COUNTS: [[usize; 4]; 3] = [[7, 2, 2, 5], [2, 4, 3, 1], [1, 1, 4, 3]];

/// The probability that the groups differ in the weight and in each threshold, with standard
/// errors, by weighting draws from standard normal priors with their likelihood.
fn weigh_prior_draws(groups: usize) -> [(f64, f64); 3] {
    let contrasts: &[&[f64]] = match groups {
        2 => &[&[-0.5], &[0.5]],
        // Not Helmert's, since under normal slabs any orthonormal choice gives the same model.
        _ => &[
            &[(2.0f64 / 3.0).sqrt(), 0.0],
            &[-0.408_248_290, 0.5f64.sqrt()],
            &[-0.408_248_290, -(0.5f64.sqrt())],
        ],
    };
    let mut rng = stream(5, 0);
    let draw = |_| {
        let differs: [bool; 3] = std::array::from_fn(|_| rng.random());
        let values: [[f64; 3]; 3] = [(); 3].map(|()| [(); 3].map(|()| normal(&mut rng)));
        let mut log_likelihood = 0.0;
        for (row, counts) in contrasts.iter().zip(COUNTS) {
            let [weight, first, second] = [0, 1, 2].map(|k| {
                values[k][0] + f64::from(differs[k]) * crate::kernel::dot(row, &values[k][1..])
            });
            let log = |x: f64, odds: f64| x * odds - log_add_exp(0.0, odds);
            for ([a, b], count) in
                [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]].iter().zip(counts)
            {
                log_likelihood += count as f64
                    * (log(*a, first + 2.0 * weight * b) + log(*b, second + 2.0 * weight * a));
            }
        }
        (differs, (0.5 * log_likelihood).exp())
    };
    let draws: Vec<([bool; 3], f64)> = (0..400_000).map(draw).collect();
    let total: f64 = draws.iter().map(|draw| draw.1).sum();
    [0, 1, 2].map(|k| {
        let mean = draws.iter().map(|(on, weight)| f64::from(on[k]) * weight).sum::<f64>() / total;
        let squares = draws.iter().map(|(on, weight)| ((f64::from(on[k]) - mean) * weight).powi(2));
        (mean, squares.sum::<f64>().sqrt() / total)
    })
}

#[test]
fn inclusion_probabilities_equal_importance_sampling() {
    let normal = Prior::Normal { scale: 1.0 };
    for groups in [2, 3] {
        let cells = (0..groups).flat_map(|group| (0..4).map(move |cell| (group, cell)));
        let rows: Vec<(usize, usize)> =
            cells.flat_map(|(group, cell)| vec![(group, cell); COUNTS[group][cell]]).collect();
        let column = |bit: usize| {
            let codes = rows.iter().map(|(_, cell)| (cell >> bit & 1) as f64);
            Column::coded("x", Scale::ordinal(2), codes.collect())
        };
        let table = Table::new(vec![column(1), column(0)]).unwrap();
        let labels = rows.iter().map(|(group, _)| group.to_string());
        let comparison = Comparison {
            main_difference_selection: true,
            difference_slab: normal,
            ..Comparison::of(labels)
        };
        let priors = ModelSettings { threshold_prior: normal, ..plain() };
        let model = comparison_model(&table, &priors, &comparison, &Progress::default()).unwrap();
        assert_inclusions(&model, weigh_prior_draws(groups), 0.006);
    }
}

#[test]
fn groups_that_cannot_be_compared_are_refused() {
    let table = table(&scales(), 6, 0.0);
    let refusal = |table: &Table, labels: &str| {
        let comparison = Comparison::of(labels.chars().map(String::from));
        comparison_model(table, &ModelSettings::default(), &comparison, &Progress::default())
            .unwrap_err()
            .to_string()
    };
    assert!(refusal(&table, "aaaaaa").contains("2 to 20 groups"));
    assert!(refusal(&table, "aabb").contains("6 rows"));
    assert!(refusal(&table, "aabbbc").contains("\"c\" must have at least 2 rows"));
    let mut columns = table.columns().to_vec();
    columns[1].values[..2].fill(f64::NAN);
    assert!(refusal(&Table::new(columns).unwrap(), "aabbbb").contains("in group \"a\""));
}
