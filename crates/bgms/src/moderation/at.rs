//! The network at given values of the moderators.

use ndarray::{Array2, Axis};

use crate::data::ModeratorFactor;
use crate::error::{Error, Result, require};
use crate::fit::{Inference, Network};
use crate::kernel::dot;
use crate::pairs::pair_count;
use crate::pool::enter;
use crate::posterior::Estimate;
use crate::progress::Progress;

/// The network at given values of the moderators, from [`Inference::at`].
#[derive(Clone, Debug)]
pub struct NetworkAt(Inference);

impl NetworkAt {
    /// Its weights, which have no indicators. Centrality and its kin take this.
    pub fn network(&self) -> Network<'_> {
        self.0.networks().next().expect("a moderated fit begins with its average network")
    }

    /// For bindings: a fit in which only that network is to be read.
    #[doc(hidden)]
    pub fn into_inference(self) -> Inference {
        self.0
    }
}

impl Inference {
    /// The network of a row with these `values` of some moderators, and the means of the others.
    /// An unordered moderator's value is the place of its level.
    ///
    /// A value outside the [range](Self::moderator_range) of the data is refused.
    pub fn at(&self, values: &[(&str, f64)], progress: &Progress) -> Result<NetworkAt> {
        enter!(self.pool, self.at(values, progress));
        let columns = self.columns_at(values)?;
        let slots = Vec::from_iter((0..self.pair_count()).map(|pair| self.slots_of_pair(pair)));
        let shift = |draw: &mut [f64]| {
            for slots in &slots {
                draw[slots[0]] = slots.iter().zip(&columns).map(|(&k, m)| draw[k] * m).sum();
            }
        };
        self.derived(0..slots.len(), shift, progress).map(NetworkAt)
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

    fn pair_count(&self) -> usize {
        pair_count(self.plan().table().columns().len())
    }

    /// The slot of a pair's average weight, and then those of all its changes.
    fn slots_of_pair(&self, pair: usize) -> Vec<usize> {
        let layout = self.plan().layout();
        let indicators = (pair..layout.indicators()).step_by(self.pair_count());
        indicators.flat_map(|indicator| layout.slots_of(indicator)).collect()
    }

    /// What multiplies each of a pair's [slots](Self::slots_of_pair) at these `values`.
    fn columns_at(&self, values: &[(&str, f64)]) -> Result<Vec<f64>> {
        let mut given = vec![f64::NAN; self.plan().table().design().covariates.len()];
        for &(name, value) in values {
            let (factor, [low, high]) = (self.factor(name)?, self.moderator_range(name)?);
            let problem = if !(low..=high).contains(&value) {
                let aside = match self.require_rows("").is_err() && factor.labels == 0 {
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
    fit: &Inference,
    pair: usize,
    points: &[Vec<(&str, f64)>],
    standardized: bool,
    progress: &Progress,
) -> Result<Vec<Estimate>> {
    let requirement = format!("must be below {}", fit.pair_count());
    require(pair < fit.pair_count(), "pair", &requirement, pair)?;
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
