//! Rows that are read through their conditionals, as no one [`Joint`] describes a fit that has
//! moderators or unordered variables. Each row has the weights that its own moderators give it.

mod predict;
mod simulate;

use ndarray::{ArrayView2, ArrayViewMut2};

use super::Joint;
use crate::error::{Error, Result, require};
use crate::fit::Inference;
use crate::kernel::Matrix;
use crate::model::conditional::{RowConditionals, VaryingRows};
use crate::progress::Progress;
use crate::random::Stream;

/// The Gibbs sweeps that draw some cells anew, in rows that are like the data already.
const REDRAWING_SWEEPS: usize = 50;

/// A fit that [is by row](crate::Plan::is_by_row).
pub(super) struct ByRow<'a> {
    fit: &'a Inference,
    /// A distribution without parameters, which checks and codes rows.
    pub coder: Joint,
}

/// The cells that a sweep draws.
#[derive(Clone, Copy, PartialEq)]
enum Drawn {
    /// Those that are missing or censored.
    Unknown,
    All,
}

impl<'a> ByRow<'a> {
    /// `None` if the `fit` has one distribution for all rows.
    pub fn of(fit: &'a Inference) -> Result<Option<Self>> {
        if !fit.plan().is_by_row() {
            return Ok(None);
        }
        if fit.plan().model_settings().strata().count() > 1 {
            return Err(Error::argument("group", "must be chosen: each has a network of its own"));
        }
        fit.require_margins()?;
        Ok(Some(Self { fit, coder: fit.joints()(&[]) }))
    }

    /// The value of every slot in each of at most so many `draws`, or else at the posterior means.
    pub fn parameters(&self, draws: Option<usize>) -> Result<Vec<Vec<f64>>> {
        let Some(most) = draws else { return Ok(vec![self.means()]) };
        require(most >= 1, "ndraws", "must be at least 1", most)?;
        Ok(self.fit.thinned(most).map(|draw| self.fit.plan().layout().dense(draw)).collect())
    }

    fn means(&self) -> Vec<f64> {
        self.fit.summary().estimates.iter().map(|row| row.mean).collect()
    }

    /// Refuses values that their columns cannot take, and moderators beyond those of the data.
    fn check(&self, values: ArrayView2<'_, f64>) -> Result<()> {
        self.coder.check(values)?;
        for moderator in self.fit.plan().model_settings().moderators() {
            let ([name], [factor]) = (&moderator.covariates[..], moderator.coding().factors())
            else {
                continue;
            };
            let [low, high] = factor.range(self.fit.plan().table());
            let column = values.column(self.coder.variables().len() + factor.covariate);
            if let Some(value) = column.iter().find(|&&value| value < low || value > high) {
                let problem = format!(
                    "has {value} for the moderator {name:?}, but its weights are known only from \
                     {low} to {high}; leave such rows out"
                );
                return Err(Error::argument("newdata", problem));
            }
        }
        Ok(())
    }

    /// Refuses rows that predictions cannot be held against.
    fn check_scored(&self, values: ArrayView2<'_, f64>) -> Result<()> {
        self.check(values)?;
        self.coder.require_covariates(values)?;
        require(values.nrows() >= 2, "newdata", "must have at least 2 rows", values.nrows())
    }

    /// The conditionals of some rows, whose missing cells start at their means.
    fn conditionals(
        &self,
        values: ArrayView2<'_, f64>,
        drawn: Drawn,
    ) -> Result<RowConditionals<'a>> {
        let (plan, variables) = (self.fit.plan(), self.coder.variables());
        let (order, rows, scores) = (variables.len(), values.nrows(), self.coder.scores(values));
        let scales = plan.reference_scales()?;
        let value = |node: usize, row: usize| match variables[node].categories() {
            Some(_) if values[(row, node)].is_nan() => scales[node].centre.round(),
            Some(_) => values[(row, node)],
            None => scores[(node, row)],
        };
        let unknown = |node: usize| {
            let cell = |(row, &value): (usize, &f64)| match value.is_nan() || drawn == Drawn::All {
                true => Some((row, None)),
                false => variables[node].score_range(value).map(|range| (row, Some(range))),
            };
            values.column(node).iter().enumerate().filter_map(cell).collect()
        };
        let columns = Vec::from_iter(plan.model_settings().moderators().iter().flat_map(|one| {
            one.coding().columns(rows, |covariate, row| values[(row, order + covariate)])
        }));
        let rows = VaryingRows {
            values: Matrix::from_fn(order, rows, value),
            terms: Matrix::from_fn(scores.rows() - order, rows, |k, row| scores[(order + k, row)]),
            moderators: Matrix::from_fn(columns.len(), rows, |k, row| columns[k][row]),
            unknown: (0..order).map(unknown).collect(),
        };
        let conditionals = plan.conditional().and_then(|model| model.on_rows(rows));
        Ok(conditionals.expect("a fit that is by row has conditionals"))
    }

    /// The conditionals of some rows, after their unknown cells were drawn at the posterior means.
    fn completed(
        &self,
        values: ArrayView2<'_, f64>,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<RowConditionals<'a>> {
        let mut rows = self.conditionals(values, Drawn::Unknown)?;
        rows.set(&self.means());
        sweep(&mut rows, REDRAWING_SWEEPS, rng, progress).map(|()| rows)
    }

    /// Copies the cells of the `rows` to those of the `values` that are to be `replaced`.
    fn write(
        &self,
        rows: &RowConditionals,
        mut values: ArrayViewMut2<'_, f64>,
        replaced: impl Fn(f64) -> bool,
    ) {
        for (node, variable) in self.coder.variables().iter().enumerate() {
            let mut column = values.column_mut(node);
            for (row, cell) in column.iter_mut().enumerate().filter(|(_, cell)| replaced(**cell)) {
                let drawn = rows.value(node, row);
                *cell = variable.categories().map_or_else(|| variable.value(drawn), |_| drawn);
            }
        }
    }
}

fn sweep(
    rows: &mut RowConditionals,
    count: usize,
    rng: &mut Stream,
    progress: &Progress,
) -> Result<()> {
    (0..count).try_for_each(|_| progress.check().map(|()| rows.sweep(rng)))
}
