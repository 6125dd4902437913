use std::f64::consts::PI;

use rand::RngExt;

use super::blocks::BlockSampler;
use super::*;
use crate::data::Column;
use crate::kernel::{Cholesky, dot};
use crate::math::logit;
use crate::mcmc::Run;
use crate::prior::{GraphPrior, Prior, Rate, ScalePrior};
use crate::random::{normal, stream};
use crate::settings::SamplerSettings;
use crate::settings::UpdateMethod::{self, AdaptiveMetropolis, Gibbs, Nuts};
use crate::testing::*;

const METHODS: [UpdateMethod; 3] = [Gibbs, Nuts, AdaptiveMetropolis];

/// Columns that each correlate `link` with the one before, with a share `missing` of the cells
/// missing.
fn columns(p: usize, rows: usize, link: f64, missing: f64) -> Vec<Vec<f64>> {
    let (mut last, mut rng) = (normals(1, rows), stream(2, 0));
    let column = |_| {
        last.iter_mut()
            .for_each(|x| *x = link * *x + (1.0 - link * link).sqrt() * normal(&mut rng));
        last.iter().map(|&x| if rng.random_bool(missing) { f64::NAN } else { x }).collect()
    };
    (0..p).map(column).collect()
}

fn priors(interaction_prior: Prior, shape: f64) -> ModelSettings {
    let precision_scale_prior = ScalePrior { shape, rate: Rate::Absolute(1.3) };
    ModelSettings { interaction_prior, precision_scale_prior, ..ModelSettings::default() }
}

fn model(columns: &[Vec<f64>], settings: &ModelSettings) -> Ggm {
    let columns = columns.iter().map(|values| Column::continuous("x", values.clone())).collect();
    Ggm::new(Arc::new(Table::new(columns).unwrap()), settings, &Progress::default()).unwrap()
}

fn methods_of(model: &Ggm) -> impl Iterator<Item = UpdateMethod> {
    METHODS.into_iter().filter(|&method| method != Gibbs || model.prior().has_normal_mixture_slab())
}

/// Empty, sparse, nearly complete and complete graphs.
fn graphs(p: usize) -> [Vec<bool>; 4] {
    let graph = |present: fn(usize) -> bool| (0..pair_count(p)).map(present).collect();
    [graph(|_| false), graph(|e| e % 3 == 0), graph(|e| e % 7 != 5), graph(|_| true)]
}

#[test]
fn the_gradient_equals_finite_differences() {
    let columns = columns(11, 40, 0.5, 0.05);
    for (k, graph) in graphs(11).iter().enumerate() {
        for slab in FAMILIES {
            assert_gradient(&mut model(&columns, &priors(slab, [1.0, 2.5][k % 2])), graph, 0.3);
        }
    }
}

#[test]
fn coordinates_give_exact_zeros_and_the_numerical_jacobian() {
    const P: usize = 6;
    let log_determinant = |of: &Matrix| Cholesky::of(of, of.rows()).unwrap().log_determinant();
    for graph in graphs(P) {
        let mut model = model(&columns(P, 40, 0.5, 0.0), &ModelSettings::default());
        let point = scatter(&mut model, &graph, 0.5);
        let chart = model.chart.clone().unwrap().coordinates;
        let (theta, factor) = (model.precision.theta(), &chart.inverse);
        assert_close(chart.log_determinant(), log_determinant(theta), 1e-12);
        for (edge, (i, j)) in pairs(P).enumerate() {
            assert_eq!(theta[(i, j)] != 0.0, graph[edge]);
            assert_eq!(model.state.parameters[P + edge] != 0.0, graph[edge]);
            let product: f64 =
                (0..P).map(|k| theta[(i, k)] * dot(factor.row(k), factor.row(j))).sum();
            assert_close(product, 0.0, 1e-12);
        }
        let mut found = vec![0.0; point.len()];
        model.coordinates(&mut found);
        found.iter().zip(&point).for_each(|(&a, &b)| assert_close(a, b, 1e-12));

        let active: Vec<usize> = model.layout.active(&graph).collect();
        let entry = |model: &mut Ggm, moved: usize, step: f64, slot: usize| {
            let mut point = point.clone();
            point[moved] += step;
            model.move_to(&point);
            model.state.parameters[slot] * if slot < P { 1.0 } else { -2.0 }
        };
        let jacobian = Matrix::from_fn(active.len(), active.len(), |a, b| {
            let [above, below] =
                [1e-6, -1e-6].map(|step| entry(&mut model, active[a], step, active[b]));
            (above - below) / 2e-6
        });
        let size = active.len();
        let square = Matrix::from_fn(size, size, |a, b| dot(jacobian.row(a), jacobian.row(b)));
        assert_close(2.0 * chart.log_jacobian(), log_determinant(&square), 1e-6);
    }
}

/// The inclusion probability, and the means of Θ_00 and ω, for two variables at even nominal odds.
fn quadrature(target: &Target) -> [f64; 3] {
    const ANGLES: usize = 160;
    let (s, prior) = (&target.scatter, &target.prior);
    let density = |a: f64, b: f64, t: f64| {
        let diagonal = |x: f64| x.powf(prior.shape() - 1.0) * (-0.5 * prior.rate() * x).exp();
        let trace = s[(0, 0)] * a + s[(1, 1)] * b + 2.0 * s[(0, 1)] * t;
        (a * b - t * t).powf(target.power()) * (-0.5 * trace).exp() * diagonal(a) * diagonal(b)
    };
    let grid = || (-50..25).map(|k| (0.2 * f64::from(k)).exp());
    let (mut total, mut sums) = (0.0, [0.0; 3]);
    for (a, b) in grid().flat_map(|a| grid().map(move |b| (a, b))) {
        let absent = a * b * density(a, b, 0.0);
        (total, sums[1]) = (total + absent, sums[1] + a * absent);
        for angle in (0..ANGLES).map(|k| PI * (k as f64 + 0.5) / ANGLES as f64) {
            let (t, width) =
                ((a * b).sqrt() * angle.cos(), (a * b).sqrt() * angle.sin() * PI / ANGLES as f64);
            let present = a * b * width * density(a, b, t) * 0.5 * prior.slab().log(-0.5 * t).exp();
            total += present;
            sums = [sums[0] + present, sums[1] + a * present, sums[2] - 0.5 * t * present];
        }
    }
    sums.map(|sum| sum / total)
}

#[test]
fn two_variables_match_quadrature_under_every_method() {
    for (rows, shape) in [(0, 2.0), (0, 1.0), (12, 1.0), (12, 0.5), (12, 6.0)] {
        for slab in FAMILIES {
            let model = model(&columns(2, rows, 0.6, 0.0), &priors(slab, shape));
            let [probability, diagonal, weight] = quadrature(&model.target);
            for method in methods_of(&model) {
                let (chains, summary) = sample(&model, bernoulli(0.5), &settings(method, 4000));
                let (inclusion, estimates) = (summary.inclusions[0], &summary.estimates);
                assert_within(inclusion.probability, probability, inclusion.mcse);
                assert_within(estimates[0].mean, diagonal, estimates[0].mcse);
                let posterior = posterior(&model, &chains);
                assert_mean(posterior.indicators(&[0]).into_iter().map(f64::from), probability);
                assert_mean(posterior.values(&[2]), weight);
            }
        }
    }
}

#[test]
fn the_methods_agree_on_five_variables() {
    let plain = [(FAMILIES[0], 1.0), (FAMILIES[1], 3.0), (FAMILIES[0], 40.0)]
        .map(|(slab, shape)| (priors(slab, shape), 0.6, 0.1));
    // So strong a link brings in the moves of cliques.
    let tied =
        [priors(FAMILIES[1], 2.0), ModelSettings::default()].map(|priors| (priors, 0.93, 0.0));
    for (priors, link, missing) in plain.into_iter().chain(tied) {
        let model = model(&columns(5, 15, link, missing), &priors);
        assert_eq!(model.scan.tied().count() > 2, link > 0.9);
        for prior in [bernoulli(0.5), GraphPrior::Fixed(graphs(5)[2].clone())] {
            let [gibbs, others @ ..] =
                METHODS.map(|method| sample(&model, prior.clone(), &settings(method, 5000)).1);
            for other in others {
                for (a, b) in gibbs.inclusions.iter().zip(&other.inclusions) {
                    assert_within(a.probability, b.probability, a.mcse.hypot(b.mcse));
                }
                for (a, b) in
                    gibbs.estimates.iter().zip(&other.estimates).filter(|(a, _)| a.sd > 0.0)
                {
                    assert_within(a.mean, b.mean, a.mcse.hypot(b.mcse));
                }
            }
        }
    }
}

/// Nine nearly equal columns, and three more. A contrast within those is related to one within the nine.
fn two_collinear_groups(rows: usize, relation: f64) -> Vec<Vec<f64>> {
    let noise = |k: usize| normals(10 + k as u64, rows);
    let sum = |terms: &[(f64, Vec<f64>)]| {
        (0..rows).map(|v| terms.iter().map(|(scale, x)| scale * x[v]).sum()).collect::<Vec<f64>>()
    };
    let contrast = sum(&[(1.0, noise(0)), (-1.0, noise(1))]);
    let hub = (0..9).map(|k| sum(&[(1.0, noise(20)), (0.05, noise(k))]));
    let partners = [(9, relation), (10, -relation), (11, 0.0)].map(|(k, share)| {
        sum(&[(1.0, noise(21)), (0.3, noise(k)), (0.3 * share, contrast.clone())])
    });
    hub.chain(partners).collect()
}

#[test]
fn only_a_block_that_is_undecided_as_a_whole_gets_its_move() {
    let blocks = |relation| {
        let model = model(&two_collinear_groups(400, relation), &ModelSettings::default());
        model.scan.blocks().to_vec()
    };
    let wanted = Vec::from_iter((0..9).flat_map(|k| (9..12).map(move |j| (j, k))));
    assert_eq!([0.0, 0.3, 2.0].map(blocks), [vec![], vec![wanted], vec![]]);
}

/// Between block moves, columns are redrawn within the graph. So the block's edges move by nothing else.
#[test]
fn block_moves_alone_give_the_posterior_of_their_edges() {
    const BLOCK: [(usize, usize); 4] = [(0, 2), (1, 2), (0, 4), (1, 4)];
    let (progress, mut rng) = (Progress::default(), stream(3, 0));
    // With so few rows the approximation is poor, and the correction has work to do.
    for (slab, shape) in [(FAMILIES[0], 1.0), (FAMILIES[1], 2.5)] {
        let mut model = model(&columns(5, 25, 0.8, 0.0), &priors(slab, shape));
        let graph = Vec::from_iter(pairs(5).map(|pair| ![(0, 3), (2, 4)].contains(&pair)));
        let held = |(pair, &is_present): (_, &bool)| match BLOCK.contains(&pair) {
            true => 0.0,
            false => logit(f64::from(is_present)),
        };
        let odds = Vec::from_iter(pairs(5).zip(&graph).map(held));
        let mut draws = |by_blocks: bool| {
            let (mut moves, mut blocks) =
                (EdgeMoves::new(odds.clone(), &progress), BlockSampler::default());
            model.start(&graph, &mut rng).unwrap();
            let draw = |_| {
                if by_blocks {
                    let Ggm { target, precision, .. } = &mut model;
                    blocks.step((&BLOCK, f64::INFINITY), target, precision, &mut moves, &mut rng);
                } else {
                    model.move_edges(&mut moves, &mut rng).unwrap();
                }
                model.gibbs_sweep(None, &mut rng, &progress).unwrap();
                let State { graph, parameters, .. } = model.state();
                let edges = BLOCK.iter().map(|&(i, j)| f64::from(graph[pair_index(5, i, j)]));
                Vec::from_iter(edges.chain(parameters.iter().copied()))
            };
            Vec::from_iter((0..20_100).map(draw).skip(100))
        };
        let (found, wanted) = (draws(true), draws(false));
        for k in (0..found[0].len()).filter(|&k| wanted.iter().any(|draw| draw[k] != 0.0)) {
            assert_mean(found.iter().zip(&wanted).map(|(a, b)| a[k] - b[k]), 0.0);
        }
    }
}

#[test]
fn chains_with_block_moves_agree_with_nuts_and_continue() {
    let model = model(&two_collinear_groups(400, 0.3), &ModelSettings::default());
    let [gibbs, nuts] =
        [Gibbs, Nuts].map(|method| sample(&model, bernoulli(0.5), &settings(method, 2000)).1);
    for &(i, j) in &model.scan.blocks()[0] {
        let [a, b] = [&gibbs, &nuts].map(|summary| summary.inclusions[pair_index(12, i, j)]);
        assert_within(a.probability, b.probability, a.mcse.hypot(b.mcse));
    }
    assert_chains_continue(&model, bernoulli(0.5), Gibbs);
}

#[test]
fn deferring_the_updates_changes_no_draw() {
    for (priors, link) in [(ModelSettings::default(), 0.93), (priors(FAMILIES[1], 3.0), 0.6)] {
        for prior in [bernoulli(0.5), GraphPrior::Fixed(graphs(21)[2].clone())] {
            let [at_once, deferred] = [false, true].map(|defers| {
                let mut model = model(&columns(21, 60, link, 0.0), &priors);
                model.precision.defers = defers;
                let short = SamplerSettings { warmup: 4, ..settings(UpdateMethod::Gibbs, 4) };
                sample(&model, prior.clone(), &short).1.estimates
            });
            at_once.iter().zip(deferred).for_each(|(a, b)| assert_close(a.mean, b.mean, 1e-7));
        }
    }
}

/// Z(Γ)/Z(empty) for each of the eight graphs on three nodes, by drawing every entry from its
/// factor of the prior and weighting by the tilt where the matrix is positive definite.
fn normalisers(cauchy: bool, tilt: f64) -> [f64; 8] {
    let (mut sums, mut rng) = ([0.0; 8], stream(5, 0));
    for _ in 0..400_000 {
        let [a, b, c] = [(); 3].map(|()| -2.0 * rng.random::<f64>().ln());
        let entries =
            [(); 3].map(|()| 2.0 * normal(&mut rng) / if cauchy { normal(&mut rng) } else { 1.0 });
        for (graph, sum) in sums.iter_mut().enumerate() {
            let [x, y, z] = [0, 1, 2].map(|e| if graph >> e & 1 == 1 { entries[e] } else { 0.0 });
            let determinant = a * b * c + 2.0 * x * y * z - a * z * z - b * y * y - c * x * x;
            if a * b > x * x && determinant > 0.0 {
                *sum += determinant.powf(tilt);
            }
        }
    }
    sums.map(|sum| sum / sums[0])
}

#[test]
fn the_true_prior_odds_match_direct_integration() {
    let (progress, tilted) = (Progress::default(), 0.5 * 3f64.ln());
    for (cauchy, tilt, tabulated) in
        [(false, 0.0, 0.332), (false, tilted, 0.374), (true, 0.0, 0.271), (true, tilted, 0.308)]
    {
        let slab = if cauchy { Prior::Cauchy { scale: 1.0 } } else { Prior::Normal { scale: 1.0 } };
        let prior = PrecisionPrior::new(slab, ScalePrior::default(), tilt).unwrap();
        let mut odds = JointPriorOdds::new(prior, 3).unwrap();
        assert_within(odds.common(0.0, 0.005, &progress).unwrap(), logit(tabulated), 0.006);

        let (nominal, normalisers) = ([-2.0, 0.0, 3.0], normalisers(cauchy, tilt));
        let weight = |graph: usize| {
            let present = (0..3).filter(|e| graph >> e & 1 == 1);
            normalisers[graph] * present.map(|e| nominal[e]).sum::<f64>().exp()
        };
        for (e, found) in odds.by_pair(&nominal, 0.005, &progress).unwrap().into_iter().enumerate()
        {
            let side = |bit: usize| (0..8).filter(|g| g >> e & 1 == bit).map(weight).sum::<f64>();
            assert_within(found, (side(1) / side(0)).ln(), 0.007);
        }

        let mut rng = stream(1, 0);
        let path = Adjacency::from_edges(3, [(0, 1), (0, 2)]);
        let mut chain = PriorChain::new(prior, &path, &mut rng).unwrap();
        if !cauchy {
            // The mean ratio for adding an edge is Z(with the edge)/Z(without).
            let target = Target::without_data(prior, 3);
            let ratios = (0..4000).map(|_| {
                chain.sweep(None, &mut rng, &progress).unwrap();
                target.log_add_ratio(&chain.precision().curve(1, 2), false, &mut rng).0.exp()
            });
            assert_mean(ratios, normalisers[7] / normalisers[3]);
        }
    }
}

#[test]
fn the_true_prior_odds_of_a_beta_prime_slab_match_quadrature() {
    let diagonal = priors(FAMILIES[2], 2.0).precision_scale_prior;
    let prior = PrecisionPrior::new(FAMILIES[2], diagonal, 0.5 * 2f64.ln()).unwrap();
    let found = JointPriorOdds::new(prior, 2).unwrap().common(0.0, 0.005, &Progress::default());
    assert_within(found.unwrap(), logit(quadrature(&Target::without_data(prior, 2))[0]), 0.005);
}

#[test]
fn rescaling_and_shifting_a_column_changes_nothing() {
    let mut columns = columns(4, 50, 0.5, 0.1);
    let summary = |columns: &[Vec<f64>], standardize| {
        let model = model(columns, &ModelSettings { standardize, ..plain() });
        sample(&model, bernoulli(0.5), &settings(Gibbs, 200)).1
    };
    let (before, raw_before) = (summary(&columns, true), summary(&columns, false));
    columns[1].iter_mut().for_each(|x| *x = 100.0 * *x + 1000.0);
    let (after, raw_after) = (summary(&columns, true), summary(&columns, false));
    for (a, b) in before.inclusions.iter().zip(&after.inclusions) {
        assert_close(a.log_bf, b.log_bf, 1e-8);
    }
    assert!(raw_after.estimates[1].mean < 1e-3 * raw_before.estimates[1].mean);
}

#[test]
fn caches_follow_the_moves_and_chains_continue() {
    for (slab, shape, missing) in
        [(FAMILIES[0], 1.0, 0.0), (FAMILIES[1], 2.0, 0.1), (FAMILIES[2], 1.0, 0.1)]
    {
        let mut model = model(&columns(9, 30, 0.5, missing), &priors(slab, shape));
        for method in methods_of(&model) {
            assert_chains_continue(&model, bernoulli(0.5), method);
            assert_chains_continue(&model, GraphPrior::Fixed(graphs(9)[1].clone()), method);
        }
        assert_caches_follow_moves(&mut model);
        let updated = model.precision.inverse().clone();
        model.precision.refresh().unwrap();
        assert!(updated != *model.precision.inverse(), "the last sweep moved nothing");
        pairs(9)
            .for_each(|pair| assert_close(updated[pair], model.precision.inverse()[pair], 1e-10));
    }
}

#[test]
fn hard_data_keep_every_draw_positive_definite() {
    const P: usize = 12;
    let mut copied = columns(P, 200, 0.3, 0.0);
    copied[1] = copied[0].iter().zip(&copied[5]).map(|(a, b)| a + 1e-9 * b).collect();
    let untilted = ModelSettings { delta: Some(0.0), ..priors(FAMILIES[1], 1.0) };
    let spiky = ModelSettings { delta: Some(0.0), ..priors(FAMILIES[0], 0.3) };
    for (columns, priors) in [
        (columns(P, 3, 0.5, 0.0), ModelSettings::default()),
        (columns(P, 500, 0.9999, 0.02), ModelSettings::default()),
        (copied, untilted.clone()),
        (columns(P, 0, 0.0, 0.0), untilted),
        (columns(P, 0, 0.0, 0.0), spiky),
    ] {
        let model = model(&columns, &priors);
        for method in METHODS {
            let short = SamplerSettings {
                chains: 1,
                warmup: 100,
                nuts_max_depth: 6,
                ..settings(method, 300)
            };
            let (chains, summary) = sample(&model, bernoulli(0.5), &short);
            assert!(summary.inclusions.iter().all(|edge| edge.log_bf.is_finite()));
            for draw in chains[0].draws().iter() {
                let parameters = model.layout.dense(draw);
                let entry = |i, j| parameters[slots(P)(i, j)] * if i == j { 1.0 } else { -2.0 };
                assert!(Cholesky::of(&Matrix::from_fn(P, P, entry), P).is_ok());
            }
        }
    }
}

#[test]
fn a_matrix_that_rounding_spoiled_is_repaired_and_a_worse_one_refused() {
    let mut precision = Precision::new(2);
    precision.reset(Adjacency::from_edges(2, [(0, 1)]));
    precision.assign(|i, j| if i == j { 1.0 } else { 1.0 + 1e-13 });
    precision.refresh().unwrap();
    assert!(precision.residual(0) > 0.0 && precision.theta()[(0, 0)] < 1.0 + 1e-11);
    precision.assign(|i, j| if i == j { 1.0 } else { 1.1 });
    assert!(matches!(precision.refresh(), Err(Error::Numerical(_))));
}

#[test]
fn imputation_recovers_a_weight_that_deletion_gets_wrong() {
    // x and y are independent, z = 0.6 x + noise of variance 0.64, and z is missing if x + y > 0.
    let [x, y, noise] = [1, 2, 3].map(|seed| normals(seed, 1500));
    let z =
        (0..1500).map(|v| if x[v] + y[v] > 0.0 { f64::NAN } else { 0.6 * x[v] + 0.8 * noise[v] });
    let all = [x.clone(), y.clone(), z.collect()];
    let complete = all.each_ref().map(|column| {
        column.iter().zip(&all[2]).filter(|(_, z)| !z.is_nan()).map(|(&value, _)| value).collect()
    });
    let raw = ModelSettings { standardize: false, ..plain() };
    let [imputed, deleted] = [&all, &complete].map(|columns| {
        sample(&model(columns, &raw), GraphPrior::Fixed(vec![true; 3]), &settings(Gibbs, 500)).1
    });
    let truth = [1.0 + 0.36 / 0.64, 1.0, 1.0 / 0.64, 0.0, 0.3 / 0.64, 0.0];
    imputed
        .estimates
        .iter()
        .zip(truth)
        .for_each(|(found, truth)| assert_within(found.mean, truth, found.sd));
    assert!(deleted.estimates[3].mean < -STANDARD_ERRORS * deleted.estimates[3].sd);
}

#[test]
fn gibbs_is_chosen_where_it_applies_and_refused_elsewhere() {
    let resolve = |slab, method| {
        let mut model = model(&columns(3, 10, 0.5, 0.0), &priors(slab, 2.0));
        Run::new(&mut model, bernoulli(0.5), &settings(method, 10))
            .map(|run| run.settings().update_method)
    };
    assert_eq!(
        FAMILIES.map(|slab| resolve(slab, UpdateMethod::Auto).unwrap()),
        [Gibbs, Gibbs, Nuts]
    );
    assert!(matches!(
        resolve(FAMILIES[2], Gibbs),
        Err(Error::Argument { argument: "update_method", .. })
    ));
}
