//! A weight ω on the scales that the types of its two variables give it: a log odds ratio 2ω, or
//! an entry −2ω of a precision matrix.

use ndarray::{Array2, Array4, Axis, Zip};

use crate::error::{Error, Result};
use crate::fit::Inference;
use crate::model::Block;
use crate::pairs::pair_index;
use crate::posterior::Estimate;

/// For each pair of the `network` of this name, the log odds ratio of adjacent categories; `None`
/// unless both variables are discrete and ordered.
pub fn log_odds(fit: &Inference, network: &str) -> Result<Vec<Option<Estimate>>> {
    let network = fit.network(network)?;
    let columns = fit.plan().table().columns();
    let is_discrete = |node: usize| columns[node].scale().is_some_and(|scale| !scale.is_unordered);
    let pairs = network.pairs().zip(network.edges());
    Ok(pairs
        .map(|((a, b), edge)| (is_discrete(a) && is_discrete(b)).then(|| edge.weight.divided(0.5)))
        .collect())
}

/// The precision matrix of a fit's continuous variables, in the order of their columns.
#[derive(Clone, Debug)]
pub struct PrecisionMatrix<'a> {
    fit: &'a Inference,
    /// The slot of each entry, and what the value of that slot is divided by.
    slots: Array2<usize>,
    divisors: Array2<f64>,
}

impl<'a> PrecisionMatrix<'a> {
    /// The matrix in the [units](crate::Plan::units) of the fit.
    pub fn as_fitted(fit: &'a Inference) -> Result<Self> {
        Self::rescaled(fit, |_| 1.0)
    }

    /// The matrix in the units of the data or, for a ranked column, of its normal scores.
    pub fn unstandardized(fit: &'a Inference) -> Result<Self> {
        let units = fit.plan().units();
        Self::rescaled(fit, |column| units[column].scale)
    }

    fn rescaled(fit: &'a Inference, scale: impl Fn(usize) -> f64) -> Result<Self> {
        let (schema, columns) = (fit.plan().schema(), fit.plan().table().columns());
        let Some((diagonal, weights)) =
            schema.block(Block::DIAGONAL).zip(schema.block(Block::WEIGHTS))
        else {
            return Err(Error::argument("fit", "must be one network with continuous variables"));
        };
        let nodes: Vec<_> = (0..columns.len()).filter(|&k| columns[k].scale().is_none()).collect();
        let shape = (nodes.len(), nodes.len());
        let slots = Array2::from_shape_fn(shape, |(i, j)| match i == j {
            true => diagonal.slots[i],
            false => weights.slots[pair_index(columns.len(), nodes[i], nodes[j])],
        });
        let divisors = Array2::from_shape_fn(shape, |(i, j)| {
            scale(nodes[i]) * scale(nodes[j]) * if i == j { 1.0 } else { -0.5 }
        });
        Ok(Self { fit, slots, divisors })
    }

    /// The posterior of each entry.
    pub fn estimates(&self) -> Array2<Estimate> {
        let by_slot = &self.fit.summary().estimates;
        Zip::from(&self.slots).and(&self.divisors).map_collect(|&k, &by| by_slot[k].divided(by))
    }

    /// Chain × draw × row × column.
    pub fn draws(&self) -> Array4<f64> {
        let order = self.slots.nrows();
        let mut slots: Vec<usize> = self.slots.iter().copied().collect();
        slots.sort_unstable();
        slots.dedup();
        let places = self.slots.map(|slot| slots.partition_point(|other| other < slot));
        let values = self.fit.posterior().values(&slots);
        let shape = (values.len_of(Axis(0)), values.len_of(Axis(1)), order, order);
        // Adding 0 turns the −0 of an absent edge into 0.
        Array4::from_shape_fn(shape, |(chain, draw, i, j)| {
            values[[chain, draw, places[[i, j]]]] / self.divisors[[i, j]] + 0.0
        })
    }
}
