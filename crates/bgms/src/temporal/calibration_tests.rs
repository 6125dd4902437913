//! Simulation-based calibration (Talts et al. 2018) of the whole sampler, for each design.
//!
//! Each replicate draws the parameters from their prior and a small study from those, in scalar code
//! that shares nothing with the sampler. The true values must then rank uniformly among the draws.

use rand::RngExt;
use rand_distr::{Cauchy, Gamma};
use rayon::prelude::*;

use super::model::priors::{
    BINARY_UNIT_ERROR, EFFECT_SD, EXCESS_FREEDOM, LOG_SPREAD_VARIANCE, SLOPE_SD_SCALE,
};
use super::model::{Cohort, NodeScales, Population, Slots, TemporalModel, TemporalPriors};
use super::plan::run_of;
use super::scores::{CellScores, Link};
use super::terms::MeanTerms;
use super::timeline::Timeline;
use super::{Occasions, StudyDesign, TemporalSettings, moderators};
use crate::data::{Column, Covariate, Design, Table, Units};
use crate::graph::Adjacency;
use crate::kernel::{Cholesky, Matrix, dot};
use crate::math::mean_and_squares;
use crate::model::ggm::Precision;
use crate::model::{Model, State};
use crate::pairs::pairs;
use crate::prior::{Prior, ZRatioMethod, default_tilt};
use crate::progress::Progress;
use crate::random::{Stream, normal, stream};
use crate::settings::{Moderation, Moderator, SamplerSettings, UpdateMethod};
use crate::testing::{assert_within, normals, settings};
use crate::zratio::{Cell, Engine, Recipe};

const ORDER: usize = 3;
const SLAB: f64 = 0.15;

/// The cuts of an item, in working units.
const CONTINUOUS: &[f64] = &[];
const ORDINAL: &[f64] = &[0.3, 1.0, 2.0];
const BINARY: &[f64] = &[0.0];

struct Case {
    design: StudyDesign,
    /// People, days and prompts.
    size: [usize; 3],
    cuts: [&'static [f64]; ORDER],
    is_cauchy: bool,
    /// Whether the lags change with an arm, and with a site of three labels.
    is_moderated: bool,
}

impl Case {
    fn scales(&self) -> Vec<NodeScales> {
        let scales = |(j, cuts): (usize, &&[f64])| NodeScales {
            innovation: 4.0,
            within: 4.0 + j as f64,
            between: 5.0 - j as f64,
            is_binary: cuts.len() == 1,
        };
        self.cuts.iter().enumerate().map(scales).collect()
    }

    fn slab(&self, rng: &mut Stream) -> f64 {
        SLAB * if self.is_cauchy { rng.sample(Cauchy::new(0.0, 1.0).unwrap()) } else { normal(rng) }
    }

    /// A graph under the uniform density, and then a matrix on it by rejection: by Hadamard's
    /// inequality, |Θ| is at most the product of its diagonal.
    fn precision(&self, rng: &mut Stream) -> Precision {
        let (density, tilt) = (rng.random::<f64>(), default_tilt(ORDER));
        let edges: Vec<_> = pairs(ORDER).filter(|_| rng.random::<f64>() < density).collect();
        let mut precision = Precision::new(ORDER);
        precision.reset(Adjacency::from_edges(ORDER, edges));
        loop {
            let diagonal = Gamma::new(1.0 + tilt, 2.0).unwrap();
            precision.assign(|i, j| if i == j { rng.sample(diagonal) } else { self.slab(rng) });
            let most: f64 = (0..ORDER).map(|j| precision.theta()[(j, j)].ln()).sum();
            if let Ok(factor) = Cholesky::of(precision.theta(), ORDER)
                && rng.random::<f64>().ln() < tilt * (factor.log_determinant() - most)
            {
                precision.refresh().unwrap();
                return precision;
            }
        }
    }

    fn population(&self, slots: &Slots, rng: &mut Stream) -> Population {
        let (scales, density) = (self.scales(), rng.random::<f64>());
        let sd = |j: usize| scales[j].within / scales[j].innovation;
        let is_loop = |edge: usize| edge.is_multiple_of(ORDER + 1);
        let chance = |edge| if is_loop(edge) { 0.9 } else { density };
        let lag_graph: Vec<bool> =
            (0..ORDER * ORDER).map(|k| rng.random::<f64>() < chance(k)).collect();
        let width = |j: usize, k: usize| if j == k { 3.0 } else { sd(j) / sd(k) };
        let lags = Matrix::from_fn(ORDER, ORDER, |j, k| {
            if lag_graph[k * ORDER + j] { self.slab(rng) * width(j, k) } else { 0.0 }
        });
        let rows = slots.slope_sds.len() / ORDER;
        let slope_sds =
            Matrix::from_fn(rows, ORDER, |j, k| normal(rng).abs() * SLOPE_SD_SCALE * sd(j) / sd(k));
        // The unit of a binary item counts as an observation, on which the prior is conditioned.
        let contemporaneous = loop {
            let drawn = self.precision(rng);
            let error = |j: usize| drawn.theta()[(j, j)].ln() / BINARY_UNIT_ERROR;
            let squares: f64 =
                (0..ORDER).filter(|&j| scales[j].is_binary).map(|j| error(j).powi(2)).sum();
            if rng.random::<f64>().ln() < -0.5 * squares {
                break drawn;
            }
        };
        let diagonal = |order: usize, entry: &dyn Fn(usize) -> f64| {
            Matrix::from_fn(order, order, |i, j| f64::from(i == j) * entry(j))
        };
        let spreads = slots.spread_nodes.len();
        let mut effects = |count: usize| {
            Matrix::from_fn(count / ORDER, ORDER, |_, j| {
                normal(rng) * EFFECT_SD / scales[j].innovation
            })
        };
        let (prompt_effects, person_effects) =
            (effects(slots.prompt_effects.len()), effects(slots.person_effects.len()));
        let (changes, change_graph) = self.changes(slots, rng);
        Population {
            changes,
            change_graph,
            lags,
            lag_graph,
            slope_sds,
            contemporaneous,
            freedom: (ORDER + 1) as f64 + EXCESS_FREEDOM.0 * (EXCESS_FREEDOM.1 * normal(rng)).exp(),
            between: if self.size[0] > 1 { self.precision(rng) } else { Precision::new(0) },
            start_precision: wishart(&diagonal(ORDER, &|j| sd(j).powi(2)), ORDER as f64 + 2.0, rng),
            spread_precision: wishart(
                &diagonal(spreads, &|_| LOG_SPREAD_VARIANCE),
                spreads as f64 + 2.0,
                rng,
            ),
            prompt_effects,
            person_effects,
        }
    }

    /// Each moderator changes a lag with the probability ½. Its columns share one mixing variable.
    fn changes(&self, slots: &Slots, rng: &mut Stream) -> (Vec<Matrix>, Vec<bool>) {
        let (mut changes, mut graph, scales) = (Vec::new(), Vec::new(), self.scales());
        for moderator in &slots.changes {
            let mut scale_of = |edge: usize| {
                graph.push(rng.random::<bool>());
                let mixing = if self.is_cauchy { normal(rng).abs() } else { 1.0 };
                let (to, from) = (scales[edge % ORDER].within, scales[edge / ORDER].within);
                f64::from(graph[graph.len() - 1]) * SLAB * to / from / mixing
            };
            let by_edge = Vec::from_iter((0..ORDER * ORDER).map(&mut scale_of));
            for _ in moderator.columns.clone() {
                changes.push(Matrix::from_fn(ORDER, ORDER, |j, k| {
                    by_edge[k * ORDER + j] * normal(rng)
                }));
            }
        }
        (changes, graph)
    }

    fn settings(&self, table: &Table, timeline: &Timeline) -> TemporalSettings {
        let slab = match self.is_cauchy {
            true => Prior::StandardizedCauchy { scale: SLAB },
            false => Prior::StandardizedNormal { scale: SLAB },
        };
        let moderation = self.is_moderated.then(|| {
            let moderators = vec![Moderator::of("arm"), Moderator::of("site")];
            let mut moderation = Moderation { moderators, slab, ..Moderation::default() };
            moderators::resolve(&mut moderation, (table, timeline), self.design).unwrap();
            moderation
        });
        let design = Some(self.design);
        TemporalSettings { design, interaction_prior: slab, moderation, ..Default::default() }
    }

    /// A schedule with missed prompts and a covariate of each kind, and placeholders for answers.
    fn schedule(&self) -> (Table, Occasions) {
        let ([people, days, prompts], mut rng) = (self.size, stream(1, 0));
        let rows: Vec<usize> =
            (0..people * days * prompts).filter(|_| rng.random_ratio(7, 8)).collect();
        let occasions = Occasions {
            person: rows.iter().map(|row| row / (days * prompts)).collect(),
            day: (days > 1).then(|| rows.iter().map(|row| (row / prompts % days) as i64).collect()),
            step: rows.iter().map(|row| (row % prompts) as i64).collect(),
        };
        let column = |j: usize| Column::continuous(format!("v{j}"), normals(j as u64, rows.len()));
        let of_person = occasions.person.iter().map(|person| (person % 2) as f64).collect();
        let mut covariates = vec![Covariate::linear("event", normals(9, rows.len()))];
        covariates.extend((people > 1).then(|| Covariate::linear("arm", of_person)));
        if self.is_moderated {
            let values = occasions.person.iter().map(|person| (person % 3) as f64).collect();
            let levels = ["a", "b", "c"].map(String::from).to_vec();
            covariates.push(Covariate { name: "site".into(), levels, values });
        }
        let table = Table::new((0..ORDER).map(column).collect()).unwrap();
        (table.with_design(Design { covariates, ..Design::default() }).unwrap(), occasions)
    }

    /// The score of every row, in working units.
    fn scores(
        &self,
        truth: &Population,
        (timeline, terms): (&Timeline, &MeanTerms),
        slots: &Slots,
        rng: &mut Stream,
    ) -> Vec<[f64; ORDER]> {
        let (scales, mut scores) = (self.scales(), vec![[0.0; ORDER]; timeline.rows().count()]);
        let effect = |values: &[Vec<f64>], effects: &Matrix, at: usize, j: usize| -> f64 {
            values.iter().enumerate().map(|(k, term)| term[at] * effects[(k, j)]).sum()
        };
        for (place, runs) in timeline.runs.iter().enumerate() {
            let (mut lags, mut precision) =
                (truth.lags.clone(), truth.contemporaneous.theta().clone());
            let (mut spreads, mut residual) =
                ([1.0; ORDER], with_precision(truth.between.theta(), rng));
            residual.resize(ORDER, 0.0);
            if self.design == StudyDesign::Diary {
                lags = Matrix::from_fn(ORDER, ORDER, |j, k| {
                    let shifts = truth.changes.iter().zip(&terms.moderators);
                    let shift: f64 = shifts.map(|(changes, m)| changes[(j, k)] * m[place]).sum();
                    lags[(j, k)] + shift + truth.slope_sds[(j, k)] * normal(rng)
                });
                let scaled = |i, j| truth.freedom * truth.contemporaneous.inverse()[(i, j)];
                precision = wishart(&Matrix::from_fn(ORDER, ORDER, scaled), truth.freedom, rng);
                let logs = with_precision(&truth.spread_precision, rng);
                slots.spread_nodes.iter().zip(logs).for_each(|(&j, log)| spreads[j] = log.exp());
            }
            for run in runs {
                let mut u = with_precision(&truth.start_precision, rng);
                for row in run {
                    for (row, j) in row.iter().flat_map(|&row| (0..ORDER).map(move |j| (row, j))) {
                        scores[row][j] = residual[j] * scales[j].between / scales[j].innovation
                            + effect(&terms.of_person.values, &truth.person_effects, place, j)
                            + effect(&terms.of_prompt.values, &truth.prompt_effects, row, j)
                            + spreads[j] * u[j];
                    }
                    let noise = with_precision(&precision, rng);
                    u = (0..ORDER).map(|j| dot(&u, lags.row(j)) + noise[j]).collect();
                }
            }
        }
        scores
    }

    /// What is seen of the scores of item j. One cell in eleven is missing.
    fn observed(&self, scores: &[[f64; ORDER]], j: usize) -> CellScores {
        let cuts = [&[f64::NEG_INFINITY], self.cuts[j], &[f64::INFINITY]].concat();
        let bounds = |(row, scores): (usize, &[f64; ORDER])| match cuts
            .partition_point(|&cut| cut < scores[j])
        {
            _ if (row + 4 * j).is_multiple_of(11) => [f64::NEG_INFINITY, f64::INFINITY],
            _ if self.cuts[j].is_empty() => [scores[j]; 2],
            above => [cuts[above - 1], cuts[above]],
        };
        let in_scores = |ends: [f64; 2]| ends.map(|end| end * self.scales()[j].innovation);
        let bounds = scores.iter().enumerate().map(bounds).map(in_scores).collect();
        CellScores { link: Link::Continuous(Units::IDENTITY), bounds, guesses: Vec::new() }
    }

    /// Checks every slot over so many `replicates`, and returns the largest of their z-scores.
    fn calibrate(&self, replicates: u64, iter: usize) -> f64 {
        let ((table, occasions), progress) = (self.schedule(), &Progress::default());
        let timeline = Timeline::new(&table, &occasions);
        let model_settings = self.settings(&table, &timeline);
        let terms =
            MeanTerms::new(&table, (&occasions, &timeline), self.design, &model_settings).unwrap();
        let priors = TemporalPriors::new(&model_settings, self.scales()).unwrap();
        let counts = [terms.of_prompt.count, terms.of_person.count];
        let slots = Slots::new(self.design, &priors, counts, model_settings.moderators());
        let recipe = Recipe {
            cell: Cell::of(&priors.precision).unwrap(),
            nodes: ORDER,
            method: ZRatioMethod::default(),
        };
        let engine = Engine::reuse_or_build(recipe, &[], progress).unwrap();
        let names = Vec::from_iter(table.columns().iter().map(|column| column.name.clone()));
        let replicate = |seed: u64| {
            let mut rng = stream(seed, 1000);
            // Choosing studies by what is observed keeps the ranks uniform.
            let (truth, scores) = loop {
                let truth = self.population(&slots, &mut rng);
                let scores = self.scores(&truth, (&timeline, &terms), &slots, &mut rng);
                let scores: Vec<_> = (0..ORDER).map(|j| self.observed(&scores, j)).collect();
                let mut ends = scores.iter().flat_map(|scores| scores.bounds.iter().flatten());
                if ends.all(|end| end.is_infinite() || end.abs() < 100.0) {
                    break (truth, scores);
                }
            };
            let cohorts = Cohort::all(self.design, (&timeline, &scores, &terms), &priors);
            let data = (timeline.counts(&table, &occasions), cohorts);
            let mut model =
                TemporalModel::new(names.clone(), (slots.clone(), priors.clone()), data).unwrap();
            let sampler = SamplerSettings {
                seed,
                warmup: iter / 3,
                zratio_gauge_sweeps: 0,
                ..settings(UpdateMethod::Gibbs, iter)
            };
            let run =
                run_of(&mut model, (&model_settings, &sampler), Some(engine.clone())).unwrap();
            let chain = run.sample_chain(&mut model, 0, progress).unwrap();
            let (layout, mut state) = (model.layout(), State::zeros(model.layout(), 0));
            slots.store(&truth, &mut state);
            let draws: Vec<Vec<f64>> =
                chain.draws().iter().map(|draw| layout.dense(draw)).collect();
            let of_slot = |slot: usize| {
                let draws: Vec<f64> = draws.iter().map(|draw| draw[slot]).collect();
                ranks(state.parameters[slot] * layout.unit(slot), &draws)
            };
            (0..layout.slots()).flat_map(of_slot).collect::<Vec<f64>>()
        };
        let all: Vec<Vec<f64>> = (0..replicates).into_par_iter().map(replicate).collect();
        let schema = slots.schema(&names);
        let z_score = |k: usize| {
            let (mean, squares) =
                mean_and_squares(&Vec::from_iter(all.iter().map(|ranks| ranks[k])));
            let error = (squares / (replicates * (replicates - 1)) as f64).sqrt();
            if (mean - 0.5).abs() > 3.0 * error {
                println!(
                    "rank {} of {}: {mean:.3} ± {error:.3}",
                    k % 2,
                    schema.describe_slot(k / 2)
                );
            }
            (mean, error)
        };
        let found: Vec<(f64, f64)> = (0..all[0].len()).map(z_score).collect();
        found.iter().for_each(|&(mean, error)| assert_within(mean, 0.5, error));
        found.iter().map(|(mean, error)| (mean - 0.5).abs() / error).fold(0.0, f64::max)
    }
}

/// The share of the `draws` below the `truth`, with ties halved, and that share of their distances from
/// the median of the first quarter, among the second half. Both have the mean ½, however slowly the
/// chain mixes. The first tests the location, and the second the spread.
fn ranks(truth: f64, draws: &[f64]) -> [f64; 2] {
    let share = |draws: &[f64], of: &dyn Fn(f64) -> f64| {
        let below = |&draw: &f64| {
            0.5 * f64::from(of(draw) < of(truth)) + 0.5 * f64::from(of(draw) <= of(truth))
        };
        draws.iter().map(below).sum::<f64>() / draws.len() as f64
    };
    let centre = crate::math::sorted(draws[..draws.len() / 4].iter().copied())[draws.len() / 8];
    [share(draws, &|x| x), share(&draws[draws.len() / 2..], &|x| (x - centre).abs())]
}

/// A centred normal vector.
fn with_precision(precision: &Matrix, rng: &mut Stream) -> Vec<f64> {
    let mut noise: Vec<f64> = (0..precision.rows()).map(|_| normal(rng)).collect();
    Cholesky::of(precision, noise.len()).unwrap().solve_upper_in_place(&mut noise);
    noise
}

/// A Wishart matrix with the mean `freedom` · `inverse_scale`⁻¹.
fn wishart(inverse_scale: &Matrix, freedom: f64, rng: &mut Stream) -> Matrix {
    let (order, factor) =
        (inverse_scale.rows(), Cholesky::of(inverse_scale, inverse_scale.rows()).unwrap());
    let column = |k: usize| {
        let mut column: Vec<f64> = (0..order).map(|i| f64::from(i > k) * normal(rng)).collect();
        column[k] =
            rng.sample::<f64, _>(Gamma::new(0.5 * (freedom - k as f64), 2.0).unwrap()).sqrt();
        factor.solve_upper_in_place(&mut column);
        column
    };
    let columns: Vec<Vec<f64>> = (0..order).map(column).collect();
    Matrix::from_fn(order, order, |i, j| columns.iter().map(|column| column[i] * column[j]).sum())
}

const MIXED: [&[f64]; ORDER] = [CONTINUOUS, ORDINAL, BINARY];

/// Each design with mixed items and normal slabs, and then with continuous ones and Cauchy slabs.
fn cases() -> impl Iterator<Item = Case> {
    let designs = [
        (StudyDesign::Diary, [11, 3, 4], false),
        (StudyDesign::Panel, [40, 1, 4], false),
        (StudyDesign::OnePerson, [1, 12, 4], false),
        (StudyDesign::Diary, [15, 3, 4], true),
    ];
    [(MIXED, false), ([CONTINUOUS; ORDER], true)].into_iter().flat_map(move |(cuts, is_cauchy)| {
        designs.map(|(design, size, is_moderated)| Case {
            design,
            size,
            cuts,
            is_cauchy,
            is_moderated,
        })
    })
}

#[test]
fn true_values_rank_uniformly_in_each_design() {
    cases().take(4).for_each(|case| _ = case.calibrate(50, 450));
}

#[test]
#[ignore = "it takes minutes; docs/validation.md has the command and the results"]
fn true_values_rank_uniformly_in_a_long_study() {
    for case @ Case { design, is_cauchy, is_moderated, .. } in cases() {
        let largest = case.calibrate(250, 900);
        println!(
            "{design:?}, moderated {is_moderated}, Cauchy {is_cauchy}: largest |z| {largest:.2}"
        );
    }
}
