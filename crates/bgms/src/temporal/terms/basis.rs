//! Making the columns of trends and covariates orthogonal, and reading their effects back.

use serde::{Deserialize, Serialize};

use super::{Shift, Unseen};
use crate::data::{Basis, Coding};
use crate::kernel::{add_scaled, dot};

/// Orthogonal terms with a mean square of 1, and what their coefficients say.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::temporal) struct TermBasis {
    /// The value of each term, by row or by person. A stored plan makes them anew.
    #[serde(skip)]
    pub values: Vec<Vec<f64>>,
    pub count: usize,
    /// Each effect that is reported, as a combination of the coefficients of the terms.
    pub effects: Vec<(Shift, Vec<f64>)>,
    /// One for each variable whose answers leave some coefficients open.
    pub unseen: Vec<Unseen>,
}

impl TermBasis {
    /// The effects that the answers to a `variable` can tell.
    pub fn effects_on(&self, variable: usize) -> impl Iterator<Item = &(Shift, Vec<f64>)> {
        let unseen = self.unseen.iter().find(move |unseen| unseen.variable == variable);
        self.effects.iter().filter(move |(_, factors)| !unseen.is_some_and(|x| x.hides(factors)))
    }

    /// Subtracts from `values` their regression on the terms.
    pub fn remove_from(&self, values: &mut [f64]) {
        for term in &self.values {
            let slope = dot(term, values) / dot(term, term);
            add_scaled(values, -slope, term);
        }
    }
}

/// The columns of one covariate or trend, and each of its effects as a combination of their slopes.
pub(super) struct TermSource {
    pub columns: Vec<Vec<f64>>,
    pub effects: Vec<(Shift, Vec<f64>)>,
}

impl TermSource {
    pub fn line(shift: Shift, values: impl Iterator<Item = f64>) -> Self {
        Self { columns: vec![values.collect()], effects: vec![(shift, vec![1.0])] }
    }

    pub fn covariate(
        coding: &Coding,
        shift: impl Fn(Option<usize>) -> Shift,
        columns: Vec<Vec<f64>>,
    ) -> Self {
        let effects = match coding {
            Coding::Levels(rows) => (0..).map(|k| shift(Some(k))).zip(rows.clone()).collect(),
            Coding::Linear(units) => vec![(shift(None), vec![units.scale.recip()])],
            Coding::Curved(..) | Coding::Interaction(_) => Vec::new(),
        };
        Self { columns, effects }
    }
}

/// A regression that grows by one source at a time.
#[derive(Default)]
pub(super) struct Regressions {
    basis: Basis,
    /// Each column that added a direction, and the effects as combinations of those columns' slopes.
    pub columns: Vec<Vec<f64>>,
    pub effects: Vec<(Shift, Vec<f64>)>,
}

impl Regressions {
    /// Adds what is new in `source`. If part of it is not, its effects cannot be told and are left out.
    pub fn add(&mut self, source: TermSource) -> bool {
        let (first, wanted) = (self.columns.len(), source.columns.len());
        for column in source.columns {
            if let Some(direction) = self.basis.residual(column.clone()) {
                self.basis.0.push(direction);
                self.columns.push(column);
            }
        }
        let is_whole = self.columns.len() == first + wanted;
        let shifted = |(shift, factors)| (shift, [vec![0.0; first], factors].concat());
        self.effects.extend(source.effects.into_iter().filter(|_| is_whole).map(shifted));
        is_whole
    }

    /// The terms at `length` places, after an intercept if that is wanted.
    ///
    /// With the columns X = QR, slopes β give the coefficients γ = Rβ, so an effect cᵀβ is (R⁻ᵀc)ᵀγ.
    pub fn finish(self, length: usize, has_intercept: bool) -> TermBasis {
        let (root, Self { basis, columns, mut effects }) = ((length as f64).sqrt(), self);
        let entry = |i: usize, j: usize| dot(&basis.0[i], &columns[j]) / root;
        let transposed: Vec<Vec<f64>> =
            (0..columns.len()).map(|j| (0..=j).map(|i| entry(i, j)).collect()).collect();
        for (_, factors) in &mut effects {
            factors.resize(columns.len(), 0.0);
            for (j, row) in transposed.iter().enumerate() {
                factors[j] = (factors[j] - dot(&row[..j], &factors[..j])) / row[j];
            }
            factors.splice(..0, has_intercept.then_some(0.0));
        }
        let scaled = basis.0.iter().map(|direction| direction.iter().map(|x| x * root).collect());
        let values: Vec<_> =
            has_intercept.then(|| vec![1.0; length]).into_iter().chain(scaled).collect();
        TermBasis { count: values.len(), values, effects, unseen: Vec::new() }
    }
}
