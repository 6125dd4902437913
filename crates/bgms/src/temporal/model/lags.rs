//! The steps for the lagged effects: B with its graph, the sds τ, and people's own B_i.
//!
//! Given the other rows, row j of B_i is a regression with the information K_i[j, j] Σ u_t−1 u_t−1ᵀ.
//! That row is integrated out while row j of B and of τ move, since given it they would stick
//! wherever τ is small.

use super::Iteration;
use super::people::People;
use super::products::CrossProducts;
use super::regression::LagRegression;
use super::tracks::band;
use super::variates::normal_lanes;
use crate::error::Result;
use crate::kernel::{LaneMatrix, Lanes, dot};
use crate::slice::slice_step;

/// One person's log likelihood of row j of B, in each lane, with the person's deviations integrated out.
#[derive(Clone)]
pub(super) struct RowLikelihood {
    /// Its negative Hessian V, of which the upper triangle is kept.
    pub information: LaneMatrix,
    /// Its slope s at the current row.
    pub score: Vec<Lanes>,
}

impl RowLikelihood {
    /// Becomes that of row j as if τ were zero. The people's own row is its mean + `deviation`, and the
    /// sums are Σ u_t−1 u_t−1ᵀ and Σ e_t u_t−1ᵀ.
    fn regress(
        &mut self,
        j: usize,
        (people, deviation): (&People, &[Lanes]),
        (past, with_past): (&LaneMatrix, &LaneMatrix),
    ) {
        self.information
            .assign_scaled_rows(past, std::iter::repeat_n(people.precision[(j, j)], past.rows()));
        self.score.fill(Lanes::ZERO);
        self.information.add_applied(deviation, &mut self.score);
        for (k, &weight) in people.precision.row(j).iter().enumerate() {
            Lanes::add_scaled(weight, with_past.row(k), &mut self.score);
        }
    }

    /// Raises τ_k² by `change`. With v column k of V and c = change/(1 + change · V_kk), V loses
    /// c vvᵀ and s loses c s_k v.
    fn widen(&mut self, k: usize, change: f64, column: &mut [Lanes]) {
        self.information.eliminate_in_part((k, change), &mut self.score, column);
    }
}

impl Iteration<'_, '_> {
    /// Draws B, τ and each B_i row by row. Returns the cross-products of each cohort's innovations.
    pub(super) fn draw_lags(&mut self, products: &[CrossProducts]) -> Result<Vec<LaneMatrix>> {
        let (order, people_differ) = (self.study.slots.order, self.study.slots.people_differ());
        // Σ e_t u_t−1ᵀ, for the innovations e.
        let with_past = |(people, sums): (&People, &CrossProducts)| {
            let mut left = sums[band::BACK].clone();
            left.add_scaled(
                -Lanes::ONE,
                &people.lags.transposed().transposed_times(&sums[band::BEFORE]),
            );
            left
        };
        let mut with_past: Vec<_> = self.people.iter().zip(products).map(with_past).collect();
        let mut own = vec![Lanes::ZERO; order];
        let mut column = vec![Lanes::ZERO; order];
        let empty =
            RowLikelihood { information: LaneMatrix::zeros(order, order), score: column.clone() };
        let mut rows = vec![empty; products.len()];
        for j in 0..order {
            self.progress.check()?;
            for (k, row) in rows.iter_mut().enumerate() {
                let own = self.people[k].lags.row(j);
                (0..order)
                    .for_each(|cause| column[cause] = own[cause] - self.mean_lag(k, j, cause));
                row.regress(
                    j,
                    (&self.people[k], &column),
                    (&products[k][band::BEFORE], &with_past[k]),
                );
                for cause in (0..order).filter(|_| people_differ) {
                    row.widen(cause, self.population.slope_sds[(j, cause)].powi(2), &mut column);
                }
            }
            for cause in (0..order).filter(|_| people_differ) {
                let change = self.draw_slope_sd(j, cause, &rows);
                rows.iter_mut().for_each(|row| row.widen(cause, change, &mut column));
            }
            self.draw_pooled_row(j, &mut rows)?;
            self.draw_changes(j, &mut rows)?;
            for (k, row) in rows.iter_mut().enumerate() {
                self.draw_own_row((k, j), row, &mut own);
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

    /// The mean of the lag from k to j for the people of a `cohort`, given their moderators.
    #[inline]
    fn mean_lag(&self, cohort: usize, j: usize, k: usize) -> Lanes {
        let moderators = &self.study.cohorts[cohort].tracks[0].moderators;
        let shifts = self.population.changes.iter().zip(moderators);
        let average = Lanes::splat(self.population.lags[(j, k)]);
        shifts.fold(average, |mean, (changes, &m)| mean + m * changes[(j, k)])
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

    /// Draws row j of B from the people's likelihoods, whose scores follow it.
    fn draw_pooled_row(&mut self, j: usize, rows: &mut [RowLikelihood]) -> Result<()> {
        let order = self.study.slots.order;
        let (mut information, mut sums) =
            (LaneMatrix::zeros(order, order), vec![Lanes::ZERO; order]);
        for row in rows.iter_mut() {
            row.information.mirror();
            information.add_scaled(Lanes::ONE, &row.information);
            Lanes::add_scaled(Lanes::ONE, &row.score, &mut sums);
        }
        let (information, old) = (information.total(), self.population.lags.row(j).to_vec());
        let linear = (0..order).map(|k| sums[k].total() + dot(information.row(k), &old)).collect();
        self.draw_mean_row(j, &LagRegression { information, linear })?;
        (0..order).for_each(|k| sums[k] = Lanes::splat(old[k] - self.population.lags[(j, k)]));
        rows.iter_mut().for_each(|row| row.information.add_applied(&sums, &mut row.score));
        Ok(())
    }

    /// Row j of each B_i of a cohort. With T = diag(τ), it lies T²s from its prior mean on average,
    /// and has the covariance T(I − TVT)T.
    fn draw_own_row(
        &mut self,
        (cohort, j): (usize, usize),
        row: &mut RowLikelihood,
        own: &mut [Lanes],
    ) {
        let order = self.study.slots.order;
        if !self.study.slots.people_differ() {
            return (0..order).for_each(|a| own[a] = self.mean_lag(cohort, j, a));
        }
        let sds = self.population.slope_sds.row(j);
        let mut shrinkage = std::mem::take(&mut row.information);
        for a in 0..order {
            let entries = shrinkage.row_mut(a).iter_mut().zip(sds).skip(a);
            entries.for_each(|(entry, sd)| *entry = *entry * (-sds[a] * sd));
            shrinkage[(a, a)] += Lanes::ONE;
        }
        row.information = shrinkage.factored().0;
        own.fill(Lanes::ZERO);
        for a in 0..order {
            Lanes::add_scaled(normal_lanes(self.rng), &row.information.row(a)[a..], &mut own[a..]);
            own[a] = (row.score[a] * sds[a] + own[a]) * sds[a] + self.mean_lag(cohort, j, a);
        }
    }
}
