//! The steps for the lagged effects: B with its graph, the sds τ, and people's own B_i.
//!
//! Given the other rows, row j of B_i is a regression with the information K_i[j, j] Σ u_t−1 u_t−1ᵀ.
//! That row is integrated out while row j of B and of τ move, since given it they would stick
//! wherever τ is small.

use super::Iteration;
use super::products::CrossProducts;
use super::tracks::band;
use super::variates::normal_lanes;
use crate::error::{Error, Result};
use crate::kernel::{LaneMatrix, Lanes, Matrix, Subset};
use crate::slice::slice_step;

/// One person's log likelihood of row j of B, in each lane, with the person's deviations integrated out.
#[derive(Clone)]
struct RowLikelihood {
    /// Its negative Hessian V, of which the upper triangle is kept.
    information: LaneMatrix,
    /// Its slope s at the current row.
    score: Vec<Lanes>,
}

impl RowLikelihood {
    /// Raises τ_k² by `change`. With v column k of V and c = change/(1 + change · V_kk), V loses
    /// c vvᵀ and s loses c s_k v.
    fn widen(&mut self, k: usize, change: f64, column: &mut [Lanes]) {
        for (i, entry) in column.iter_mut().enumerate() {
            *entry = self.information[(i.min(k), i.max(k))];
        }
        let factor = Lanes::splat(-change) / (column[k] * change + 1.0);
        self.information.add_upper_square(factor, column);
        Lanes::add_scaled(factor * self.score[k], column, &mut self.score);
    }
}

impl Iteration<'_, '_> {
    /// Draws B, τ and each B_i row by row. Returns the cross-products of each cohort's innovations.
    pub(super) fn draw_lags(&mut self, products: &[CrossProducts]) -> Result<Vec<LaneMatrix>> {
        let (order, people_differ) = (self.study.slots.order, self.study.slots.people_differ());
        // Σ e_t u_t−1ᵀ, for the innovations e.
        let mut with_past = Vec::new();
        for (people, sums) in self.people.iter().zip(products) {
            with_past.push(sums[band::BACK].clone());
            let explained = people.lags.transposed().transposed_times(&sums[band::BEFORE]);
            with_past
                .last_mut()
                .into_iter()
                .for_each(|sum| sum.add_scaled(-Lanes::ONE, &explained));
        }
        let mut column = vec![Lanes::ZERO; order];
        let empty =
            RowLikelihood { information: LaneMatrix::zeros(order, order), score: column.clone() };
        let mut rows = vec![empty; products.len()];
        for j in 0..order {
            self.progress.check()?;
            for (k, row) in rows.iter_mut().enumerate() {
                self.regress(j, k, (&products[k][band::BEFORE], &with_past[k]), row);
                for cause in (0..order).filter(|_| people_differ) {
                    row.widen(cause, self.population.slope_sds[(j, cause)].powi(2), &mut column);
                }
            }
            for cause in (0..order).filter(|_| people_differ) {
                let change = self.draw_slope_sd(j, cause, &rows);
                rows.iter_mut().for_each(|row| row.widen(cause, change, &mut column));
            }
            rows.iter_mut().for_each(|row| row.information.mirror());
            let back = self.draw_mean_row(j, &rows)?;
            for (k, row) in rows.iter_mut().enumerate() {
                row.information.add_applied(&back, &mut row.score);
                let own = self.draw_own_row(j, row);
                let old = self.people[k].lags.row_mut(j);
                column.iter_mut().zip(&*old).zip(&own).for_each(|((x, &old), &new)| *x = old - new);
                products[k][band::BEFORE].add_applied(&column, with_past[k].row_mut(j));
                old.copy_from_slice(&own);
            }
        }
        // Σ eeᵀ = Σ u_t u_tᵀ − B_i Σ u_t−1 u_tᵀ − (Σ e u_t−1ᵀ) B_iᵀ.
        let innovations = |k: usize| {
            let (lags, mut scatter) =
                (self.people[k].lags.transposed(), products[k][band::NOW].clone());
            let mut explained = lags.transposed_times(&products[k][band::AHEAD]);
            explained.add_products(&with_past[k].transposed().entries, &lags.entries);
            scatter.add_scaled(-Lanes::ONE, &explained);
            scatter.mirror();
            scatter
        };
        Ok((0..products.len()).map(innovations).collect())
    }

    /// The likelihood of row j of B for one cohort, as if τ were zero.
    fn regress(
        &self,
        j: usize,
        cohort: usize,
        (past, with_past): (&LaneMatrix, &LaneMatrix),
        row: &mut RowLikelihood,
    ) {
        let people = &self.people[cohort];
        row.information.entries.fill(Lanes::ZERO);
        row.information.add_scaled(people.precision[(j, j)], past);
        let mean = self.population.lags.row(j);
        let deviation: Vec<_> =
            people.lags.row(j).iter().zip(mean).map(|(&own, &mean)| own - mean).collect();
        row.score.fill(Lanes::ZERO);
        row.information.add_applied(&deviation, &mut row.score);
        for (k, &weight) in people.precision.row(j).iter().enumerate() {
            Lanes::add_scaled(weight, with_past.row(k), &mut row.score);
        }
    }

    /// Draws τ_jk, and returns the change δ of its square. That multiplies a person's likelihood by
    /// exp(δ s_k²/2q)/√q, with q = 1 + δ V_kk.
    fn draw_slope_sd(&mut self, j: usize, k: usize, rows: &[RowLikelihood]) -> f64 {
        let (old, scale) =
            (self.population.slope_sds[(j, k)], self.study.priors.slope_sd_scale(j, k));
        let terms: Vec<_> =
            rows.iter().map(|row| [row.information[(k, k)], row.score[k] * row.score[k]]).collect();
        let log_density = |sd: f64| {
            let change = sd * sd - old * old;
            0.5 * (Lanes::rank_one_gain(&terms, change) - (sd / scale).powi(2))
        };
        // The density is even, so the step may cross zero.
        let new = slice_step(old, 0.7 * scale, self.rng, log_density).abs();
        self.population.slope_sds[(j, k)] = new;
        new * new - old * old
    }

    /// Draws the edges into j with their weights integrated out, and then the weights. Returns the
    /// old row less the new one.
    fn draw_mean_row(&mut self, j: usize, rows: &[RowLikelihood]) -> Result<Vec<Lanes>> {
        let (order, priors) = (self.study.slots.order, &self.study.priors);
        let (weights, graph) = (self.population.lags.row_mut(j), &mut self.population.lag_graph);
        let old: Vec<Lanes> = weights[..order].iter().copied().map(Lanes::splat).collect();
        let (mut information, mut linear) =
            (LaneMatrix::zeros(order, order), vec![Lanes::ZERO; order]);
        for row in rows {
            information.add_scaled(Lanes::ONE, &row.information);
            Lanes::add_scaled(Lanes::ONE, &row.score, &mut linear);
        }
        information.add_applied(&old, &mut linear);
        let (information, mut subset): (Matrix, _) = (information.total(), Subset::new(order));
        let entering = |subset: &Subset, k: usize, slab: f64| {
            subset.entering(k, information[(k, k)] + slab, -linear[k].total())
        };
        let mut slabs = vec![0.0; order];
        for k in (0..order).filter(|&k| graph[k * order + j]) {
            slabs[k] = priors.draw_lag_precision(j, k, Some(weights[k]), self.rng);
            let pivot = entering(&subset, k, slabs[k]);
            if pivot.diagonal.is_nan() || pivot.diagonal <= 0.0 {
                return Err(Error::Numerical("the lagged variables are collinear".into()));
            }
            subset.insert(k, pivot, &information, [(k, 1.0), (k, 0.0)]);
        }
        for (k, slab) in slabs.into_iter().enumerate() {
            let (Some(moves), edge) = (&mut self.moves, k * order + j) else { break };
            let slab =
                if graph[edge] { slab } else { priors.draw_lag_precision(j, k, None, self.rng) };
            let pivot = if graph[edge] { subset.leaving(k) } else { entering(&subset, k, slab) };
            let indicator = self.study.slots.lag_indicators.start + edge;
            if moves.decide(indicator, graph[edge], pivot.log_gain(slab), self.rng) {
                match graph[edge] {
                    true => subset.remove(k),
                    false => subset.insert(k, pivot, &information, [(k, 1.0), (k, 0.0)]),
                }
                graph[edge] = !graph[edge];
            }
        }
        weights.fill(0.0);
        let noise = || crate::random::normal(self.rng);
        subset.solve_perturbed(noise).for_each(|(k, weight)| weights[k] = weight);
        Ok(old.iter().zip(&*weights).map(|(&old, &new)| old - new).collect())
    }

    /// Row j of each B_i. With T = diag(τ), it has the mean B_j + T²s and the covariance T(I − TVT)T.
    fn draw_own_row(&mut self, j: usize, row: &mut RowLikelihood) -> Vec<Lanes> {
        let order = self.study.slots.order;
        let mut own: Vec<Lanes> =
            self.population.lags.row(j)[..order].iter().copied().map(Lanes::splat).collect();
        if !self.study.slots.people_differ() {
            return own;
        }
        let sds = self.population.slope_sds.row(j);
        let mut shrinkage = std::mem::take(&mut row.information);
        for a in 0..order {
            let entries = shrinkage.row_mut(a).iter_mut().zip(sds).skip(a);
            entries.for_each(|(entry, sd)| *entry = *entry * (-sds[a] * sd));
            shrinkage[(a, a)] += Lanes::ONE;
        }
        row.information = shrinkage.factored().0;
        let mut noise = vec![Lanes::ZERO; order];
        for a in 0..order {
            Lanes::add_scaled(
                normal_lanes(self.rng),
                &row.information.row(a)[a..],
                &mut noise[a..],
            );
            own[a] += (row.score[a] * sds[a] + noise[a]) * sds[a];
        }
        own
    }
}
