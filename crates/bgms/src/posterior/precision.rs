//! What the precision matrix of the continuous variables implies, draw by draw.

use ndarray::{Array2, Array3, Axis};
use rayon::prelude::*;

use super::{Estimate, Posterior, Series};
use crate::error::Result;
use crate::network::Parameter;
use crate::progress::Progress;

/// The draws of Θ, in the units of the fit. Its variables and pairs keep the table's order.
#[derive(Clone, Debug)]
pub struct PrecisionDraws<'a> {
    posterior: Posterior<'a>,
    /// 1/√Θ_jj: variable × draw, with the chains laid end to end.
    residual_sds: Array2<f64>,
    /// For the slot of each continuous pair, its two rows of `residual_sds`.
    ends: Vec<Option<(usize, usize)>>,
}

impl<'a> PrecisionDraws<'a> {
    /// `parameters` says what each slot of `posterior` holds.
    pub fn new(posterior: Posterior<'a>, parameters: &[Parameter]) -> Self {
        let diagonal = |(slot, parameter): (usize, &Parameter)| match *parameter {
            Parameter::Precision { variable } => Some((slot, variable)),
            _ => None,
        };
        let (slots, variables): (Vec<_>, Vec<_>) =
            parameters.iter().enumerate().filter_map(diagonal).unzip();
        let place = |variable: usize| variables.binary_search(&variable).ok();
        let ends = parameters.iter().map(|parameter| match *parameter {
            Parameter::Weight { a, b } => place(a).zip(place(b)),
            _ => None,
        });
        let (diagonals, length) = (posterior.values(&slots), posterior.length());
        let shape = (slots.len(), posterior.chains().len() * length);
        let residual_sds = Array2::from_shape_fn(shape, |(j, draw)| {
            diagonals[(draw / length, draw % length, j)].sqrt().recip()
        });
        Self { posterior, residual_sds, ends: ends.collect() }
    }

    /// Summarises 1/Θ_jj for each variable, on the current rayon pool.
    pub fn residual_variances(&self, progress: &Progress) -> Result<Vec<Estimate>> {
        let summariser = self.posterior.summariser();
        let estimate = |j: usize| {
            progress.check()?;
            let variances = self.residual_sds.row(j).iter().map(|sd| sd * sd).collect();
            Ok(summariser.estimate(&Series::dense(variances)))
        };
        (0..self.residual_sds.nrows()).into_par_iter().map(estimate).collect()
    }

    /// Summarises −Θ_ij/√(Θ_ii Θ_jj) for each pair, zeros included, on the current rayon pool.
    pub fn partial_correlations(&self, progress: &Progress) -> Result<Vec<Estimate>> {
        let (layout, summariser) = (self.posterior.layout(), self.posterior.summariser());
        let estimate = |slot: usize, series: &mut Series| {
            let ends = self.ends[slot]?;
            for (value, &draw) in series.values.iter_mut().zip(&series.draws) {
                *value = self.partial_correlation(*value, ends, draw as usize);
            }
            Some(summariser.estimate(series))
        };
        let by_slot =
            self.posterior.map_slots(layout.fixed()..layout.slots(), progress, estimate)?;
        Ok(by_slot.into_iter().flatten().collect())
    }

    /// Every draw of the partial correlations: chain × draw × pair.
    pub fn partial_correlation_draws(&self) -> Array3<f64> {
        let listed = self.ends.iter().enumerate().filter_map(|(slot, ends)| Some((slot, (*ends)?)));
        let (slots, ends): (Vec<_>, Vec<_>) = listed.unzip();
        let mut draws = self.posterior.values(&slots);
        for (draw, mut weights) in draws.lanes_mut(Axis(2)).into_iter().enumerate() {
            for (weight, &ends) in weights.iter_mut().zip(&ends) {
                *weight = self.partial_correlation(*weight, ends, draw);
            }
        }
        draws
    }

    fn partial_correlation(&self, weight: f64, (a, b): (usize, usize), draw: usize) -> f64 {
        2.0 * weight * self.residual_sds[(a, draw)] * self.residual_sds[(b, draw)]
    }
}
