//! What the diagonal of the precision matrix implies, draw by draw.

use ndarray::Axis;
use rayon::prelude::*;

use super::{Estimate, Posterior, Series};
use crate::error::Result;
use crate::network::Parameter;
use crate::progress::Progress;

impl Posterior<'_> {
    /// Summarises 1/Θ_jj for each continuous variable, on the current rayon pool. `parameters` says
    /// what each slot holds.
    pub(crate) fn residual_variances(
        &self,
        parameters: &[Parameter],
        progress: &Progress,
    ) -> Result<Vec<Estimate>> {
        let is_diagonal = |slot: &usize| matches!(parameters[*slot], Parameter::Precision { .. });
        let slots: Vec<usize> = (0..self.layout.fixed()).filter(is_diagonal).collect();
        let (diagonals, summariser) = (self.values(&slots), self.summariser());
        let estimate = |j: usize| {
            progress.check()?;
            let variances = diagonals.index_axis(Axis(2), j).iter().map(|x| x.recip()).collect();
            Ok(summariser.estimate(&Series::dense(variances)))
        };
        (0..slots.len()).into_par_iter().map(estimate).collect()
    }
}
