//! The network at given values of the moderators.

use std::ops::Range;

use ndarray::{Array2, Axis};

use super::Moderated;
use crate::data::ModeratorFactor;
use crate::error::{Error, Result, require};
use crate::fit::{Inference, Network, Plan};
use crate::kernel::dot;
use crate::pool::enter;
use crate::posterior::Estimate;
use crate::progress::Progress;

/// The network at given values of the moderators, from [`Inference::at`].
#[derive(Clone, Debug)]
pub struct NetworkAt<P = Plan>(Inference<P>);

impl<P: Moderated> NetworkAt<P> {
    /// Its weights, which have no indicators. Centrality and its kin take this.
    pub fn network(&self) -> Network<'_> {
        self.0.networks().next().expect("a moderated fit begins with its average network")
    }

    /// For bindings: a fit in which only that network is to be read.
    #[doc(hidden)]
    pub fn into_inference(self) -> Inference<P> {
        self.0
    }
}

impl<P: Moderated> Inference<P> {
    /// The network of a row with these `values` of some moderators, and the means of the others.
    /// An unordered moderator's value is the place of its level.
    ///
    /// A value outside the [range](Self::moderator_range) of the data is refused.
    pub fn at(&self, values: &[(&str, f64)], progress: &Progress) -> Result<NetworkAt<P>> {
        enter!(self.pool, self.at(values, progress));
        let columns = self.columns_at(values)?;
        let slots = Vec::from_iter(
            (0..self.average_indicators().len()).map(|pair| self.slots_of_pair(pair)),
        );
        let shift = |draw: &mut [f64]| {
            for slots in &slots {
                draw[slots[0]] = slots.iter().zip(&columns).map(|(&k, m)| draw[k] * m).sum();
            }
        };
        self.derived(self.average_indicators(), shift, progress).map(NetworkAt)
    }

    /// The lowest and the highest value of the moderator of this `name`. A fit without its rows
    /// knows only the [inner range](ModeratorFactor::inner_range).
    pub fn moderator_range(&self, name: &str) -> Result<[f64; 2]> {
        let factor = self.factor(name)?;
        let values = &self.plan().table().design().covariates[factor.covariate].values;
        let widened = |[low, high]: [f64; 2], &value: &f64| [low.min(value), high.max(value)];
        Ok(values.iter().fold(factor.inner_range, widened))
    }

    fn factor(&self, name: &str) -> Result<&ModeratorFactor> {
        Ok(&self.moderated()?.moderators[self.moderator(&[name])?].coding().factors()[0])
    }

    /// Those of the network that is moderated. The changes with each moderator follow, to the end.
    fn average_indicators(&self) -> Range<usize> {
        let schema = self.plan().schema();
        let family = schema.networks[0].family.and_then(|name| schema.family(name));
        family.map_or(0..0, |family| family.indicators.clone())
    }

    /// The slot of a pair's average weight, and then those of all its changes.
    fn slots_of_pair(&self, pair: usize) -> Vec<usize> {
        let (layout, average) = (self.plan().model().layout(), self.average_indicators());
        let indicators = (average.start + pair..layout.indicators()).step_by(average.len());
        indicators.flat_map(|indicator| layout.slots_of(indicator)).collect()
    }

    /// What multiplies each of a pair's [slots](Self::slots_of_pair) at these `values`.
    fn columns_at(&self, values: &[(&str, f64)]) -> Result<Vec<f64>> {
        let mut given = vec![f64::NAN; self.plan().table().design().covariates.len()];
        for &(name, value) in values {
            let (factor, [low, high]) = (self.factor(name)?, self.moderator_range(name)?);
            let problem = if !(low..=high).contains(&value) {
                let aside = match self.plan().table().rows() == 0 && factor.labels == 0 {
                    true => {
                        ", less their most extreme rows, which a fit saved without rows forgets"
                    }
                    false => "",
                };
                format!("is {value}, outside the range of the data{aside}: {low} to {high}")
            } else if factor.labels > 2 && value.fract() != 0.0 {
                format!("is {value}, which is the place of none of its levels")
            } else {
                given[factor.covariate] = value;
                continue;
            };
            return Err(Error::Column { column: name.into(), problem });
        }
        let moderators = self.moderated()?.moderators.iter();
        Ok([1.0]
            .into_iter()
            .chain(moderators.flat_map(|one| one.coding().at(|k| given[k])))
            .collect())
    }
}

/// The weight of one `pair`, `standardized` or not, at each of some `points`, which are as the values
/// of [`Inference::at`].
pub fn weight_along(
    fit: &Inference<impl Moderated>,
    pair: usize,
    points: &[Vec<(&str, f64)>],
    standardized: bool,
    progress: &Progress,
) -> Result<Vec<Estimate>> {
    let pairs = fit.average_indicators().len();
    require(pair < pairs, "pair", &format!("must be below {pairs}"), pair)?;
    let columns: Vec<_> =
        points.iter().map(|point| fit.columns_at(point)).collect::<Result<_>>()?;
    let (slots, scale) = (fit.slots_of_pair(pair), fit.standardized());
    let values = fit.posterior().values(&slots);
    let draws = Vec::from_iter(values.lanes(Axis(2)).into_iter().map(|draw| draw.to_vec()));
    let weights = Array2::from_shape_fn((draws.len(), points.len()), |(draw, point)| {
        let weight = dot(&draws[draw], &columns[point]);
        if standardized { scale.apply(slots[0], draw, weight) } else { weight }
    });
    fit.posterior().summarise_columns(weights.view(), progress)
}
