//! The steps of a panel, where a few waves say little of each person's mean.
//!
//! Lags, Σ₀, Θ and Ψ then trade off against each other, and many rounds are needed for a fresh draw.
//! Given the scores, though, a round need not visit the people. Let y be a person's scores less all
//! terms, so that y_t = r + u_t with the residual mean r. Then r meets y only through three sums of
//! y: over the rows that follow another, those that are followed, and those that start a run. A
//! cohort's cross-products of those 3p sums have a root with at most 3p rows, which can stand in for
//! its people, since rotating independent normal vectors changes nothing.

use rand::RngExt;
use rand_distr::ChiSquared;

use super::Iteration;
use super::entries::{EntryLikelihood, IntegratedOut};
use super::means::{ShiftSums, residual_means};
use super::products::{CrossProducts, cross_products};
use super::tracks::band;
use super::variates::draw_normal_lanes;
use crate::error::{Error, Result};
use crate::kernel::{BANDS, LANES, LaneCholesky, LaneMatrix, Lanes, Matrix};
use crate::model::ggm::Target;
use crate::random::{self, Stream};

/// The bands whose sums over a person's rows are the three sums.
const SUMMED: [usize; 3] = [band::NOW, band::BACK, band::START];

/// For each band, which of the three sums its first and its second factor run over.
const FACTORS: [[usize; 2]; BANDS] = [[0, 0], [0, 1], [1, 0], [1, 1], [2, 2]];

/// What the stand-ins keep of one cohort.
struct CohortRoot {
    /// The rows of the root.
    root: Vec<Vec<f64>>,
    people: usize,
    /// The number of rows of one person in each band.
    rows: [Lanes; BANDS],
}

/// Up to eight cohorts, one in each lane.
struct StandIns {
    /// The root, 3p × 3p, whose rows past its rank are zero, and its transpose.
    root: LaneMatrix,
    transposed: LaneMatrix,
    /// The rank, and the number of people, of each cohort.
    sizes: Vec<(usize, usize)>,
    /// The number of rows of one person in each band.
    rows: [Lanes; BANDS],
}

/// The log likelihood hᵀr − rᵀPr/2 of a residual mean r, in the units of Ψ.
struct MeanLikelihood {
    /// P, which a cohort shares.
    information: LaneMatrix,
    /// h, a row for each stand-in.
    linear: LaneMatrix,
}

/// Rows whose cross-products are the positive semi-definite `scatter`, and no more than `most`.
fn root_rows(mut scatter: Matrix, most: usize) -> Vec<Vec<f64>> {
    let (order, mut rows) = (scatter.rows(), Vec::new());
    let diagonal: Vec<f64> = (0..order).map(|k| scatter[(k, k)]).collect();
    for k in 0..order {
        let pivot = scatter[(k, k)];
        if pivot > 1e-9 * diagonal[k] && rows.len() < most {
            (k + 1..order).for_each(|i| scatter.add_row(i, -scatter[(k, i)] / pivot, k));
            rows.push(
                (0..order).map(|j| f64::from(j >= k) * scatter[(k, j)] / pivot.sqrt()).collect(),
            );
        }
    }
    rows
}

impl StandIns {
    fn new(cohorts: &[CohortRoot], width: usize) -> Self {
        let in_lanes =
            |of: &dyn Fn(usize) -> Option<f64>| Lanes::from_fn(|lane| of(lane).unwrap_or(0.0));
        let entry = |i: usize, j: usize| in_lanes(&|lane| Some(cohorts.get(lane)?.root.get(i)?[j]));
        let root = LaneMatrix::from_fn(width, width, entry);
        Self {
            transposed: root.transposed(),
            root,
            sizes: cohorts.iter().map(|cohort| (cohort.root.len(), cohort.people)).collect(),
            rows: std::array::from_fn(|m| in_lanes(&|lane| Some(cohorts.get(lane)?.rows[m].0[0]))),
        }
    }

    /// Draws the residual means, variable × stand-in. After the 3p stand-ins come p columns for all
    /// other people, whose sums the rotation has made zero. Their noise is Bartlett's root.
    fn draw_means(
        &self,
        linear: &LaneMatrix,
        factor: &LaneCholesky,
        rng: &mut Stream,
    ) -> Result<LaneMatrix> {
        let (width, order) = (linear.rows(), linear.columns());
        let entry = |j, k| if k < width { linear[(k, j)] } else { Lanes::ZERO };
        let mut means = LaneMatrix::from_fn(order, width + order, entry);
        factor.solve_lower_in_place(&mut means.entries);
        for (lane, &(rank, people)) in self.sizes.iter().enumerate() {
            for j in 0..order {
                let others = people - rank;
                let row = means.row_mut(j);
                let noisy = (0..rank).chain(width..width + j.min(others));
                noisy.for_each(|k| row[k].0[lane] += random::normal(rng));
                if j < others {
                    let square = ChiSquared::new((others - j) as f64);
                    let square = square.map_err(|error| Error::Numerical(error.to_string()))?;
                    row[width + j].0[lane] = rng.sample(square).sqrt();
                }
            }
        }
        factor.solve_upper_in_place(&mut means.entries);
        Ok(means)
    }
}

impl Iteration<'_, '_> {
    /// Draws all networks and Σ₀ in several rounds, and then every μ_i.
    pub(super) fn draw_panel(&mut self) -> Result<()> {
        let (study, order) = (self.study, self.study.slots.order);
        let (mut of_scores, mut cohorts, mut all_sums) =
            (self.no_products(), Vec::new(), Vec::new());
        for k in 0..study.cohorts.len() {
            let (sums, rows) = self.sum_scores(k);
            let products = cross_products(&study.cohorts[k], &self.people[k]);
            (0..BANDS).for_each(|m| of_scores[m].add_scaled(Lanes::ONE, &products[m]));
            let mut scatter = LaneMatrix::zeros(3 * order, 3 * order);
            scatter.add_upper_products(&sums.entries, &sums.entries);
            scatter.mirror();
            let people = study.cohorts[k].tracks.iter().map(|tracks| tracks.people.len()).sum();
            cohorts.push(CohortRoot { root: root_rows(scatter.total(), people), people, rows });
            all_sums.push((sums, rows));
        }
        let stand_ins: Vec<_> =
            cohorts.chunks(LANES).map(|eight| StandIns::new(eight, 3 * order)).collect();

        // The rounds then take about as long as the visit to the people.
        let rounds = (study.counts.rows / (40 * order)).clamp(3, 8);
        for _ in 0..rounds {
            let likelihoods = self.draw_between_without_means(&stand_ins)?;
            let (mut products, mut scatter) = (of_scores.clone(), LaneMatrix::zeros(order, order));
            for (stand_ins, likelihood) in stand_ins.iter().zip(likelihoods) {
                let factor = self.mean_precision(likelihood.information).factored();
                let means =
                    stand_ins.draw_means(&likelihood.linear, &factor, self.rng)?.transposed();
                scatter.add_products(&means.entries, &means.entries);
                self.subtract_means(stand_ins, means, &mut products);
            }
            self.draw_between(scatter.total())?;
            // A plan without rows has no people whose products these could be.
            self.draw_dynamics(&[products][..study.cohorts.len().min(1)])?;
        }
        self.draw_between_without_means(&stand_ins)?;
        all_sums
            .iter()
            .enumerate()
            .for_each(|(k, (sums, rows))| self.draw_panel_means(k, sums, rows));
        Ok(())
    }

    fn no_products(&self) -> CrossProducts {
        std::array::from_fn(|_| LaneMatrix::zeros(self.study.slots.order, self.study.slots.order))
    }

    /// Moves the residual means of a cohort into its deviations, which become y. Returns the three
    /// sums of each track, and the number of rows of a person in each band.
    fn sum_scores(&mut self, cohort: usize) -> (LaneMatrix, [Lanes; BANDS]) {
        let (order, priors, all) =
            (self.study.slots.order, &self.study.priors, &self.study.cohorts[cohort].tracks);
        let (mut sums, mut by_track) =
            (ShiftSums::default(), LaneMatrix::zeros(all.len(), 3 * order));
        for (k, (tracks, paths)) in all.iter().zip(&mut self.people[cohort].paths).enumerate() {
            let mut residuals = residual_means(tracks, paths, &self.population, priors);
            for j in 0..order {
                residuals[j] = residuals[j] * priors.between_unit(j);
                paths.means[j] -= residuals[j];
            }
            paths.deviations.add_outer_product(&tracks.has_step, &residuals);
            sums.clear(order);
            sums.add(tracks, paths, &tracks.has_step);
            for (part, band) in by_track.row_mut(k).chunks_mut(order).zip(SUMMED) {
                part.copy_from_slice(sums.with_deviations.row(band));
            }
        }
        (by_track, sums.with_itself.map(|rows| Lanes::splat(rows.0[0])))
    }

    fn between_units(&self) -> Vec<Lanes> {
        (0..self.study.slots.order)
            .map(|j| Lanes::splat(self.study.priors.between_unit(j)))
            .collect()
    }

    /// The likelihood of the means of people whose three sums are the columns of `sums`.
    fn mean_likelihood(&self, sums: &LaneMatrix, rows: &[Lanes; BANDS]) -> MeanLikelihood {
        let (order, units) = (self.study.slots.order, self.between_units());
        let (mut information, mut map) =
            (LaneMatrix::zeros(order, order), LaneMatrix::zeros(3 * order, order));
        for (m, coupling) in self.people[0].couplings(&self.population).iter().enumerate() {
            information.add_scaled(rows[m], coupling);
            for (i, j) in (0..order).flat_map(|i| (0..order).map(move |j| (i, j))) {
                map[(FACTORS[m][1] * order + j, i)] += coupling[(i, j)] * units[i];
            }
        }
        information.scale_both_sides(&units);
        MeanLikelihood { information, linear: sums.transposed_times(&map) }
    }

    /// P + Ψ.
    fn mean_precision(&self, mut information: LaneMatrix) -> LaneMatrix {
        information.add_scaled(Lanes::ONE, &LaneMatrix::splat(self.population.between.theta()));
        information
    }

    /// With r integrated out, a person gives Ψ the factor |Ψ|^½ |Ψ + P|^−½ exp(hᵀ(Ψ + P)⁻¹h/2).
    fn draw_between_without_means(
        &mut self,
        stand_ins: &[StandIns],
    ) -> Result<Vec<MeanLikelihood>> {
        let (prior, people) = (self.study.priors.precision, self.study.counts.people as f64);
        let likelihoods: Vec<_> =
            stand_ins.iter().map(|x| self.mean_likelihood(&x.transposed, &x.rows)).collect();
        let integrated =
            |(likelihood, StandIns { sizes, .. }): (&MeanLikelihood, &StandIns)| IntegratedOut {
                power: Lanes::from_fn(|lane| {
                    sizes.get(lane).map_or(0.0, |&(_, people)| 0.5 * people as f64)
                }),
                inverse: self.mean_precision(likelihood.information.clone()).factored().inverse(),
                squares: Some(likelihood.linear.transposed_times(&likelihood.linear)),
            };
        let likelihood = EntryLikelihood {
            target: Target {
                freedom: people,
                ..Target::without_data(prior, self.study.slots.order)
            },
            parts: likelihoods.iter().zip(stand_ins).map(integrated).collect(),
            information: 0.1 * people,
            of_diagonal: &|_, _| 0.0,
        };
        let edges = self.moves.as_deref_mut().map(|moves| (moves, 0, 0));
        likelihood.sweep(&mut self.population.between, edges, self.rng, self.progress)?;
        Ok(likelihoods)
    }

    /// Turns the `products` of y into those of u = y − r, given the stand-ins' r.
    fn subtract_means(
        &self,
        stand_ins: &StandIns,
        means: LaneMatrix,
        products: &mut CrossProducts,
    ) {
        let (order, mut in_working_units) =
            (means.columns(), LaneMatrix::zeros(means.rows(), means.columns()));
        in_working_units.add_scaled_columns(&self.between_units(), &means);
        let squares = in_working_units.transposed_times(&in_working_units);
        let mut with_sums = LaneMatrix::zeros(3 * order, order);
        with_sums
            .add_products(&stand_ins.root.entries, &in_working_units.entries[..3 * order * order]);
        for (m, [first, second]) in FACTORS.into_iter().enumerate() {
            products[m].add_scaled(stand_ins.rows[m], &squares);
            for (i, j) in (0..order).flat_map(|i| (0..order).map(move |j| (i, j))) {
                products[m][(i, j)] -=
                    with_sums[(first * order + i, j)] + with_sums[(second * order + j, i)];
            }
        }
    }

    fn draw_panel_means(&mut self, cohort: usize, sums: &LaneMatrix, rows: &[Lanes; BANDS]) {
        let MeanLikelihood { information, mut linear } =
            self.mean_likelihood(&sums.transposed(), rows);
        let (factor, units) = (self.mean_precision(information).factored(), self.between_units());
        let all = self.study.cohorts[cohort].tracks.iter().zip(&mut self.people[cohort].paths);
        for (k, (tracks, paths)) in all.enumerate() {
            draw_normal_lanes(&factor, linear.row_mut(k), self.rng);
            for (j, mean) in paths.means.iter_mut().enumerate() {
                *mean += linear[(k, j)] * units[j] * tracks.in_use;
            }
        }
    }
}
