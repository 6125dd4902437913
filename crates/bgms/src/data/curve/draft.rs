//! The tests by which one curve gains its terms.
//!
//! A shape is tested against the residuals of each variable in each stratum, and against their first
//! principal component, by a score test. Its *evidence* is the χ² on one degree of freedom, less
//! twice the log of the number of tests like it, which is Bonferroni's correction.

use std::slice::from_ref;

use super::knots::{Grid, Knots};
use super::rare_codes;
use super::residuals::Residuals;
use super::sample::Sample;
use crate::kernel::dot;

/// The evidence that turns a line into a curve. About one straight effect in fifty reaches it.
pub(super) const TO_BEND: f64 = 9.0;
/// The evidence that refines a curve. One term too many costs a degree of freedom, and one too few
/// costs false edges.
pub(super) const TO_REFINE: f64 = 3.0;
/// So few values may be the codes of sites or months. If they are no line, each gets an effect.
const FEW_VALUES: usize = 12;
/// The most shapes that get the robust test in one step. It takes a pass over the rows.
pub(super) const SHORTLIST: usize = 16;

/// What a curve is a function of.
pub(super) enum Abscissa {
    /// The covariate with this number.
    Covariate(usize),
    /// The sum of the covariates' terms, times these factors.
    Index(Vec<f64>),
}

/// A curve, as it grows.
pub(super) struct Draft {
    pub abscissa: Abscissa,
    pub values: Vec<f64>,
    pub knots: Knots,
    /// One for each stratum.
    grids: Vec<Grid>,
    /// The shapes that may enter alone, each with the size of its family.
    singles: Vec<(Vec<f64>, usize)>,
    /// The shapes that have entered.
    pub shapes: Vec<Vec<f64>>,
    pub is_by_value: bool,
}

/// What may enter a curve next.
pub(super) struct Addition {
    /// `None` for an effect of each value.
    shape: Option<Vec<f64>>,
    pub evidence: f64,
}

/// The response in which some new terms show most, if variances are equal.
pub(super) struct Signal {
    pub stratum: usize,
    response: usize,
    /// Bonferroni's correction.
    charge: f64,
    pub evidence: f64,
}

impl Signal {
    /// The strongest among the `chi_squares` of one `stratum`, for so many `terms` that are one of so
    /// many `rivals`. There is a χ² for each variable, and lastly one for their principal component.
    pub fn strongest(
        stratum: usize,
        terms: usize,
        rivals: usize,
        chi_squares: impl ExactSizeIterator<Item = f64>,
    ) -> Option<Self> {
        let variables = chi_squares.len() - 1;
        let signal = |(response, chi_square): (usize, f64)| {
            let tests = rivals * if response < variables { variables } else { 1 };
            let charge = 2.0 * (tests as f64).ln();
            let evidence = on_one_degree(chi_square, terms) - charge;
            evidence.is_finite().then_some(Self { stratum, response, charge, evidence })
        };
        chi_squares.enumerate().filter_map(signal).max_by(|a, b| a.evidence.total_cmp(&b.evidence))
    }

    /// The evidence of the robust test, for terms that add these `directions` to the stratum's `sample`.
    pub fn robust_evidence(
        &self,
        sample: &Sample,
        directions: impl Iterator<Item = impl AsRef<[f64]>>,
    ) -> f64 {
        let tests =
            Vec::from_iter(directions.map(|new| sample.chi_square(new.as_ref(), self.response)));
        on_one_degree(tests.iter().sum(), tests.len()) - self.charge
    }
}

impl Draft {
    /// `None` if the `values`, which are those of every row of the table, are too few for a curve.
    pub fn new(values: Vec<f64>, abscissa: Abscissa, samples: &[Sample]) -> Option<Self> {
        let rows =
            samples.iter().enumerate().flat_map(|(k, sample)| sample.observations(&values, k));
        let knots = Knots::new(rows.collect())?;
        let grid =
            |sample: &Sample| Grid::new(&knots.places, sample.rows.iter().map(|&row| values[row]));
        let with_size = |family: Vec<Vec<f64>>| {
            let size = family.len();
            family.into_iter().map(move |shape| (shape, size))
        };
        Some(Self {
            abscissa,
            grids: samples.iter().map(grid).collect(),
            singles: knots.families().into_iter().flat_map(with_size).collect(),
            shapes: Vec::new(),
            is_by_value: false,
            knots,
            values,
        })
    }

    /// What should enter next, if anything. Codes can differ a little each, which no single shape
    /// shows, so they are then tested all together.
    pub fn propose(&self, samples: &[Sample]) -> Option<Addition> {
        if self.is_by_value {
            return None;
        }
        let needed = if self.shapes.is_empty() { TO_BEND } else { TO_REFINE };
        let screens: Vec<Screen> = self.grids.iter().zip(samples).map(Screen::new).collect();
        let screened = |shapes: &[Vec<f64>], rivals: usize| {
            (screens.iter().enumerate())
                .filter_map(|(k, screen)| screen.signal(shapes, k, rivals * samples.len()))
                .max_by(|a, b| a.evidence.total_cmp(&b.evidence))
                .filter(|best| best.evidence > needed)
        };
        let confirmed = |shapes: &[Vec<f64>], signal: &Signal| {
            let (sample, grid) = (&samples[signal.stratum], &self.grids[signal.stratum]);
            let added =
                shapes.iter().filter_map(|shape| sample.basis.residual(grid.at_rows(shape)));
            Some(signal.robust_evidence(sample, added)).filter(|found| *found > needed)
        };

        let mut signals: Vec<(&Vec<f64>, Signal)> = (self.singles.iter())
            .filter_map(|(shape, rivals)| Some((shape, screened(from_ref(shape), *rivals)?)))
            .collect();
        signals.sort_by(|a, b| b.1.evidence.total_cmp(&a.1.evidence));
        let best = (signals.iter().filter(|(shape, _)| self.directions(shape, samples).is_some()))
            .take(SHORTLIST)
            .filter_map(|(shape, s)| Some((*shape, confirmed(from_ref(shape), s)?.min(s.evidence))))
            .max_by(|a, b| a.1.total_cmp(&b.1));
        let (count, peaks) = (self.knots.places.len(), self.knots.peaks());
        let are_codes = self.knots.may_be_codes;
        match best {
            Some((shape, evidence)) => {
                let is_irregular = count <= FEW_VALUES || 4 * self.shapes.len() >= count;
                let shape = (!(are_codes && is_irregular)).then(|| shape.clone());
                Some(Addition { shape, evidence })
            }
            None if are_codes => {
                let all = screened(&peaks, 1).filter(|all| all.evidence > TO_BEND)?;
                Some(Addition { shape: None, evidence: confirmed(&peaks, &all)? })
            }
            None => None,
        }
    }

    /// Whether its values are [codes that lack the effects they need](rare_codes).
    pub fn has_rare_codes(&self, samples: &[Sample]) -> bool {
        let are_codes = self.is_by_value && self.knots.places.len() > FEW_VALUES;
        samples.iter().enumerate().any(|(stratum, sample)| {
            let component = &sample.residuals[sample.residuals.len() - 1];
            let rows = sample.observations(&self.values, stratum);
            rare_codes::lack_effects(&rows, component, &self.knots, are_codes)
        })
    }

    /// What a shape adds in each stratum, unless it exposes a row or adds nothing in any.
    ///
    /// The bend of an index must add something in every stratum. Where it did not, it would be a sum
    /// of the covariates' terms, and leave their effects undetermined.
    fn directions(&self, shape: &[f64], samples: &[Sample]) -> Option<Vec<Option<Vec<f64>>>> {
        // The covariates' terms and the bends of an index can together span a value that has no knot.
        let has_cells = matches!(self.abscissa, Abscissa::Index(_)) && self.knots.are_few;
        let in_stratum = |(grid, sample): (&Grid, &Sample)| {
            let exposes = |new: &Vec<f64>| {
                sample.exposes(new)
                    || has_cells && sample.exposes_cell(from_ref(new), [&self.values[..]; 2])
            };
            let direction = sample.basis.residual(grid.at_rows(shape));
            (!direction.as_ref().is_some_and(exposes)).then_some(direction)
        };
        let directions: Vec<_> =
            self.grids.iter().zip(samples).map(in_stratum).collect::<Option<_>>()?;
        let needed = if matches!(self.abscissa, Abscissa::Index(_)) { samples.len() } else { 1 };
        (directions.iter().flatten().count() >= needed).then_some(directions)
    }

    /// Adds up to `room` terms, here and to the `samples`, and counts them.
    pub fn accept(&mut self, addition: Addition, samples: &mut [Sample], room: usize) -> usize {
        self.is_by_value = addition.shape.is_none();
        let before = self.shapes.len();
        for shape in addition.shape.map_or_else(|| self.knots.peaks(), |shape| vec![shape]) {
            if self.shapes.len() - before < room
                && let Some(directions) = self.directions(&shape, samples)
            {
                samples
                    .iter_mut()
                    .zip(directions)
                    .for_each(|(sample, new)| sample.basis.0.extend(new));
                self.shapes.push(shape);
            }
        }
        self.shapes.len() - before
    }
}

/// The tests of one covariate's shapes in one stratum, as if variances were equal. They need only
/// sums by knot, so hundreds of them cost as much as one pass over the rows.
struct Screen<'a> {
    grid: &'a Grid,
    /// The sums of the intercept and of the terms so far, each of length 1 over the rows.
    terms: Vec<Vec<f64>>,
    /// The sums of each response, with its mean square.
    responses: Vec<(Vec<f64>, f64)>,
}

impl<'a> Screen<'a> {
    fn new((grid, sample): (&'a Grid, &Sample)) -> Self {
        let intercept = vec![(sample.rows.len() as f64).powf(-0.5); sample.rows.len()];
        let terms = sample.basis.0.iter().chain([&intercept]).map(|term| grid.gather(term));
        let response = |left: &Residuals| (grid.gather(&left.values), left.mean_square());
        Self {
            grid,
            terms: terms.collect(),
            responses: sample.residuals.iter().map(response).collect(),
        }
    }

    /// The strongest signal of some `shapes`, which are one of so many `rivals`.
    fn signal(&self, shapes: &[Vec<f64>], stratum: usize, rivals: usize) -> Option<Signal> {
        let with_squares = shapes.iter().filter_map(|shape| {
            let whole = self.grid.inner_product(shape, shape);
            let left = whole - self.terms.iter().map(|term| dot(term, shape).powi(2)).sum::<f64>();
            (left > 1e-7 * whole).then_some((shape, left))
        });
        let new = Vec::from_iter(with_squares);
        let chi_square = |(sums, mean_square): &(Vec<f64>, f64)| {
            new.iter().map(|(shape, left)| dot(sums, shape).powi(2) / left).sum::<f64>()
                / mean_square
        };
        Signal::strongest(stratum, new.len(), rivals, self.responses.iter().map(chi_square))
    }
}

/// The χ² on one degree of freedom that is about as rare as this one on `freedom` degrees, by the
/// cube root of Wilson and Hilferty (1931).
fn on_one_degree(chi_square: f64, freedom: usize) -> f64 {
    if freedom <= 1 {
        return chi_square;
    }
    let variance = 2.0 / (9 * freedom) as f64;
    ((chi_square / freedom as f64).cbrt() - 1.0 + variance).max(0.0).powi(2) / variance
}
