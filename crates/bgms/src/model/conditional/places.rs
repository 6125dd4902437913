//! The parameters of one group's network.

use std::ops::Range;

use crate::data::Table;
use crate::model::Parameter;
use crate::pairs::pair_index;

/// Numbers the main effects of the discrete variables, their covariate effects, ln s of each
/// continuous variable, and then the weights. A weight is per s of each continuous end.
#[derive(Clone, Debug)]
pub(super) struct Places {
    /// By column: the main effects, or ln s.
    pub own: Vec<Range<usize>>,
    /// By column; none for a continuous one, whose effects are integrated out.
    pub effects: Vec<Range<usize>>,
    pub discrete: Vec<usize>,
    pub continuous: Vec<usize>,
    pub first_weight: usize,
    /// The slot of each parameter's counterpart in the model of a single network.
    pub counterparts: Vec<usize>,
    /// What each parameter is. ln s stands in the place of a precision.
    pub meanings: Vec<Parameter>,
}

impl Places {
    pub fn new(table: &Table) -> Self {
        let order = table.columns().len();
        let (discrete, continuous): (Vec<_>, Vec<_>) =
            (0..order).partition(|&k| table.columns()[k].scale().is_some());
        let sampled = |(slot, parameter)| match parameter {
            Parameter::Mean { .. } => None,
            Parameter::Effect { .. } if !continuous.is_empty() => None,
            Parameter::TotalEffect { variable, term } => {
                Some((slot, Parameter::Effect { variable, term }))
            }
            _ => Some((slot, parameter)),
        };
        let (counterparts, meanings): (_, Vec<_>) =
            Parameter::all(table).into_iter().enumerate().filter_map(sampled).unzip();

        let (mut own, mut effects, mut first_weight) = (vec![0..0; order], vec![0..0; order], 0);
        for (k, meaning) in meanings.iter().enumerate() {
            let range = match *meaning {
                Parameter::Threshold { variable, .. }
                | Parameter::Linear { variable }
                | Parameter::Quadratic { variable }
                | Parameter::Precision { variable } => &mut own[variable],
                Parameter::Effect { variable, .. } => &mut effects[variable],
                _ => break,
            };
            (*range, first_weight) = (k - range.len()..k + 1, k + 1);
        }
        Self { own, effects, discrete, continuous, first_weight, counterparts, meanings }
    }

    /// The number of variables.
    #[inline]
    pub fn order(&self) -> usize {
        self.own.len()
    }

    #[inline]
    pub fn is_discrete(&self, column: usize) -> bool {
        !matches!(self.meanings[self.own[column].start], Parameter::Precision { .. })
    }

    #[inline]
    pub fn weight(&self, a: usize, b: usize) -> usize {
        self.first_weight + pair_index(self.order(), a, b)
    }

    /// ln s of a continuous column.
    #[inline]
    pub fn log_sd(&self, column: usize) -> Option<usize> {
        (!self.is_discrete(column)).then(|| self.own[column].start)
    }

    /// 1/s of a continuous column at these `parameters`, and 1 for a discrete one.
    #[inline]
    pub fn per_sd(&self, column: usize, parameters: &[f64]) -> f64 {
        self.log_sd(column).map_or(1.0, |k| (-parameters[k]).exp())
    }
}
