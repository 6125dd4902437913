//! Covariates whose effect is no straight line: how they are coded, and how that is found out.

mod draft;
pub(crate) mod interaction;
mod knots;
mod products;
mod rare_codes;
mod residuals;
mod sample;
mod search;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::draft::Draft;
pub(crate) use self::interaction::Interaction;
use self::knots::Grid;
use super::{Basis, Coding, Strata, Table, Units};
use crate::error::{Error, Result};
use crate::kernel::add_scaled;
use crate::progress::Progress;

/// How a number or an ordered category enters as a covariate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Shape {
    /// As a line, and as a curve where the data show one.
    Auto,
    /// As a line, whatever the data show, and in no interaction.
    Linear,
}

/// The shape of every covariate that is not unordered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Shapes {
    /// One for all.
    All(Shape),
    /// By name. The other covariates are [`Shape::Auto`].
    Named(BTreeMap<String, Shape>),
}

/// All that the covariates have beyond their lines and levels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Curves {
    /// The curve of each covariate that has one, by its number.
    pub by_covariate: BTreeMap<usize, Curve>,
    pub interactions: Vec<Interaction>,
}

impl Curves {
    /// These curves, with their effects reported for one stratum alone.
    pub fn of_stratum(&self, stratum: usize) -> Self {
        let mut curves = self.clone();
        for Curve { readings, .. } in curves.by_covariate.values_mut() {
            *readings = Vec::from_iter(readings.get(stratum).cloned());
        }
        curves
    }

    /// These curves, with the products of the lines or the levels of some pairs of `covariates`,
    /// whether or not the data show them. A product that the other terms determine is left out.
    pub fn with_products(mut self, table: &Table, covariates: &[[usize; 2]]) -> Result<Self> {
        if covariates.is_empty() {
            return Ok(self);
        }
        let coding = self.applied_to(table.coding())?;
        let (all, of_columns) = (table.design().terms(&coding), Coding::of_columns(&coding));
        let places = |covariate: usize| {
            let is_levels = matches!(coding[covariate], Coding::Levels(_));
            let terms = Coding::terms(of_columns).enumerate();
            terms
                .filter(move |&(_, (c, k))| c == covariate && (is_levels || k == 0))
                .map(|term| term.0)
        };
        let (terms, mut basis) =
            (&all[..Coding::terms(of_columns).count()], Basis::spanning(all.iter().cloned()));
        for &[first, second] in covariates {
            for (a, b) in places(first).flat_map(|a| places(second).map(move |b| (a, b))) {
                let product = terms[a].iter().zip(&terms[b]).map(|(x, y)| x * y).collect();
                if let Some(direction) = basis.residual(product) {
                    basis.0.push(direction);
                    self.interactions.push(Interaction::of_product([a, b], table, terms));
                }
            }
        }
        Ok(self)
    }

    /// A table's `coding`, with these curves in place of any that it has.
    pub(super) fn applied_to(&self, coding: &[Coding]) -> Result<Vec<Coding>> {
        let bent = |(k, coding): (usize, &Coding)| coding.with_curve(self.by_covariate.get(&k));
        let bent: Option<Vec<Coding>> =
            Coding::of_columns(coding).iter().enumerate().map(bent).collect();
        let suits = |bent: &Vec<Coding>| {
            let terms = Coding::terms(bent).count();
            self.by_covariate.keys().all(|&k| k < bent.len())
                && self.interactions.iter().all(|interaction| interaction.is_sound(terms))
        };
        let damaged = || Error::Damaged("its curves do not match its covariates".into());
        let mut bent = bent.filter(suits).ok_or_else(damaged)?;
        bent.extend(self.interactions.iter().cloned().map(Coding::Interaction));
        Ok(bent)
    }
}

impl Shapes {
    /// The curves that the columns of `table` show, in any of the `strata`. Every covariate of
    /// `table` must still be a line.
    pub(crate) fn curves(
        &self,
        table: &Table,
        strata: &Strata,
        progress: &Progress,
    ) -> Result<Curves> {
        let covariates = &table.design().covariates;
        let numeric = (0..covariates.len()).filter(|&k| covariates[k].levels.is_empty());
        if let Self::Named(named) = self
            && let Some(name) =
                named.keys().find(|&name| numeric.clone().all(|k| covariates[k].name != *name))
        {
            let problem = format!("names {name:?}, which is not a numeric or ordered covariate");
            return Err(Error::argument("covariate_shape", problem));
        }
        let is_free = |&k: &usize| match self {
            Self::All(shape) => *shape == Shape::Auto,
            Self::Named(named) => named.get(&covariates[k].name) != Some(&Shape::Linear),
        };
        let free: Vec<usize> = (0..covariates.len()).filter(is_free).collect();
        search::curves(table, &free, strata, progress)
    }
}

/// The terms that a covariate has beside its line. Each is straight between the knots, and beyond
/// the outer ones. No knot is the value of a single person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    pub(crate) knots: Vec<f64>,
    /// For each term, its height at each knot.
    pub(crate) bends: Vec<Vec<f64>>,
    pub(crate) is_by_value: bool,
    /// One for each stratum.
    pub(crate) readings: Vec<Reading>,
}

/// The values at which a curve's effect in one stratum is reported, and the average row there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reading {
    /// Values of the covariate, within the range of the stratum.
    pub landmarks: Vec<f64>,
    /// The weighted means of the covariate, and then of each bend.
    pub means: Vec<f64>,
}

impl Curve {
    /// The most values at which the effect of a smooth curve is reported.
    const LANDMARKS: usize = 9;

    /// The curve that spans the line and the shapes of a finished `draft`, with a reading for each of
    /// the strata that have these rows.
    ///
    /// Its terms are uncorrelated with the line and with each other, and their variances sum to 1.
    /// So one prior on every term expects no more of all the bends than of the line.
    fn new(draft: &Draft, table: &Table, strata_rows: &[Vec<usize>]) -> Self {
        let Draft { values, knots, shapes, .. } = draft;
        let (count, is_by_value) = (shapes.len(), draft.is_by_value);
        let grid = Grid::new(&knots.places, values.iter().copied());
        let mut orthonormal: Vec<Vec<f64>> = Vec::new();
        for mut shape in
            [vec![1.0; knots.places.len()], knots.line()].into_iter().chain(shapes.clone())
        {
            for earlier in &orthonormal {
                let overlap = grid.inner_product(earlier, &shape);
                add_scaled(&mut shape, -overlap, earlier);
            }
            let length = grid.inner_product(&shape, &shape).sqrt();
            orthonormal.push(shape.iter().map(|height| height / length).collect());
        }
        let mean = |column: &[f64], rows: &[usize]| {
            let total: f64 = rows.iter().map(|&row| table.weight(row)).sum();
            rows.iter().map(|&row| table.weight(row) / total * column[row]).sum::<f64>()
        };
        let (all, scale) =
            (Vec::from_iter(0..table.rows()), (table.rows() as f64 / count as f64).sqrt());
        let centred = |heights: &Vec<f64>| {
            let centre = mean(&grid.at_rows(heights), &all);
            heights.iter().map(|height| scale * (height - centre)).collect()
        };
        let bends: Vec<Vec<f64>> = orthonormal[2..].iter().map(centred).collect();

        let terms: Vec<Vec<f64>> = bends.iter().map(|heights| grid.at_rows(heights)).collect();
        let most = if is_by_value { knots.places.len() } else { Self::LANDMARKS };
        let reading = |rows: &Vec<usize>| Reading {
            landmarks: knots.landmarks(most, rows.iter().map(|&row| values[row])),
            means: std::iter::once(values).chain(&terms).map(|term| mean(term, rows)).collect(),
        };
        let readings = strata_rows.iter().map(reading).collect();
        Self { knots: knots.places.clone(), bends, is_by_value, readings }
    }

    /// The number of its terms, with the line.
    pub fn terms(&self) -> usize {
        1 + self.bends.len()
    }

    /// Whether the covariate is taken for codes, each of which has its effect.
    pub fn is_by_value(&self) -> bool {
        self.is_by_value
    }

    /// Each value at which its effect is reported, with the terms there less those of the average
    /// row. The first term is the `line`.
    pub(crate) fn against_average(&self, line: Units) -> impl Iterator<Item = (f64, Vec<f64>)> {
        let contrast = move |value: f64, means: &[f64]| {
            let bends = means[1..].iter().enumerate().map(|(k, mean)| self.bend(value, k) - mean);
            std::iter::once((value - means[0]) / line.scale).chain(bends).collect()
        };
        self.readings.iter().flat_map(move |Reading { landmarks, means }| {
            landmarks.iter().map(move |&value| (value, contrast(value, means)))
        })
    }

    /// Its term number `k` after the line, at any `value`.
    pub(super) fn bend(&self, value: f64, k: usize) -> f64 {
        knots::height(&self.bends[k], knots::locate(&self.knots, value))
    }

    /// Whether a stored curve can be evaluated.
    pub(super) fn is_sound(&self) -> bool {
        let suits = |heights: &Vec<f64>| {
            heights.len() == self.knots.len() && heights.iter().all(|height| height.is_finite())
        };
        self.knots.len() >= 2
            && self.knots.is_sorted_by(|a, b| a < b)
            && self.readings.iter().all(|reading| reading.means.len() == self.terms())
            && self.bends.iter().chain([&self.knots]).all(suits)
    }
}
