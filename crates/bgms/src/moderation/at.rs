//! The network at given values of the moderators.

use std::ops::Range;

use ndarray::{Array2, Axis};

use super::Moderated;
use crate::data::ModeratorFactor;
use crate::error::{Error, Result, require};
use crate::fit::{Inference, Network, Plan};
use crate::model::conditional::sum_of_blocks;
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
        let shown = self.average_slots();
        let shift = |draw: &mut [f64]| {
            for (slots, &shown) in slots.iter().zip(shown) {
                let values = Vec::from_iter(slots.iter().map(|&k| draw[k]));
                slots.iter().zip(sum_of_blocks(&values, &columns)).for_each(|(&k, x)| draw[k] = x);
                draw[shown] = self.plan().weight_of_sum(shown, &values, &columns);
            }
        };
        self.derived(self.average_indicators(), shift, progress).map(NetworkAt)
    }

    /// The lowest and the highest value of the moderator of this `name`. A fit without its rows
    /// knows only the [inner range](ModeratorFactor::inner_range).
    pub fn moderator_range(&self, name: &str) -> Result<[f64; 2]> {
        Ok(self.factor(name)?.range(self.plan().table()))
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

    /// By pair, the slot of its average weight or, if that is a block, of its size.
    fn average_slots(&self) -> &[usize] {
        let schema = self.plan().schema();
        schema.block(schema.networks[0].block).map_or(&[], |block| &block.slots)
    }

    /// The slots of a pair's average weight or block, and then those of all its changes.
    fn slots_of_pair(&self, pair: usize) -> Vec<usize> {
        let (layout, average) = (self.plan().model().layout(), self.average_indicators());
        let indicators = (average.start + pair..layout.indicators()).step_by(average.len());
        indicators.flat_map(|indicator| layout.slots_of(indicator)).collect()
    }

    /// What multiplies a pair's average weight, and each of its changes, at these `values`.
    fn columns_at(&self, values: &[(&str, f64)]) -> Result<Vec<f64>> {
        let mut given = vec![f64::NAN; self.plan().table().design().covariates.len()];
        for &(name, value) in values {
            let (factor, [low, high]) = (self.factor(name)?, self.moderator_range(name)?);
            let problem = if !(low..=high).contains(&value) {
                let aside = match self.plan().table().rows() == 0 && factor.labels == 0 {
                    true => {
                        ", less their most extreme people, which a fit saved without rows forgets"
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
/// of [`Inference::at`]. That of an edge without a sign is its size.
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
    let average = fit.average_slots()[pair];
    let values = fit.posterior().values(&slots);
    let draws = Vec::from_iter(values.lanes(Axis(2)).into_iter().map(|draw| draw.to_vec()));
    let weights = Array2::from_shape_fn((draws.len(), points.len()), |(draw, point)| {
        let weight = fit.plan().weight_of_sum(average, &draws[draw], &columns[point]);
        if standardized { scale.apply(average, draw, weight) } else { weight }
    });
    fit.posterior().summarise_columns(weights.view(), progress)
}
