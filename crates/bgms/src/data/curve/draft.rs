//! The tests by which one curve gains its terms.
//!
//! A shape is tested against the residuals of each variable in each group, and against their first
//! principal component, by a score test. Its *evidence* is the χ² on one degree of freedom, less
//! twice the log of the number of tests like it, which is Bonferroni's correction.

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
pub(super) enum Role {
    /// The covariate with this number.
    Covariate(usize),
    /// The sum of the covariates' terms, times these factors.
    Index(Vec<f64>),
}

/// A curve, as it grows.
pub(super) struct Draft {
    pub role: Role,
    pub values: Vec<f64>,
    pub knots: Knots,
    /// One for each group.
    grids: Vec<Grid>,
    /// The shapes that may enter alone, each with the size of its family.
    singles: Vec<(Vec<f64>, usize)>,
    /// Those that have entered.
    pub shapes: Vec<Vec<f64>>,
    pub is_by_value: bool,
}

pub(super) struct Proposal {
    /// `None` for an effect of each value.
    shape: Option<Vec<f64>>,
    pub evidence: f64,
}

/// Some shapes, and the response in which they show most if variances are equal.
struct Lead<'a> {
    shapes: &'a [Vec<f64>],
    group: usize,
    response: usize,
    /// Bonferroni's correction.
    charge: f64,
    evidence: f64,
}

impl Draft {
    /// `None` if the `values`, which are those of every row of the table, are too few for a curve.
    pub fn new(values: Vec<f64>, role: Role, samples: &[Sample]) -> Option<Self> {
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
            role,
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
    pub fn propose(&self, samples: &[Sample]) -> Option<Proposal> {
        if self.is_by_value {
            return None;
        }
        let needed = if self.shapes.is_empty() { TO_BEND } else { TO_REFINE };
        let screens: Vec<Screen> = self.grids.iter().zip(samples).map(Screen::new).collect();
        let lead = |shapes, rivals: usize| {
            let leads = screens.iter().enumerate();
            let leads =
                leads.filter_map(|(k, screen)| screen.lead(shapes, k, rivals * samples.len()));
            leads
                .max_by(|a, b| a.evidence.total_cmp(&b.evidence))
                .filter(|best| best.evidence > needed)
        };
        let confirmed =
            |lead: &Lead| Some(self.robust_evidence(lead, samples)).filter(|found| *found > needed);

        let mut leads: Vec<Lead> = (self.singles.iter())
            .filter_map(|(shape, rivals)| lead(std::slice::from_ref(shape), *rivals))
            .collect();
        leads.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
        let best =
            (leads.iter().filter(|lead| self.directions(&lead.shapes[0], samples).is_some()))
                .take(SHORTLIST)
                .filter_map(|lead| Some((&lead.shapes[0], confirmed(lead)?.min(lead.evidence))))
                .max_by(|a, b| a.1.total_cmp(&b.1));
        let (count, peaks) = (self.knots.places.len(), self.knots.peaks());
        let are_codes = self.knots.may_be_codes;
        match best {
            Some((shape, evidence)) => {
                let is_irregular = count <= FEW_VALUES || 4 * self.shapes.len() >= count;
                let shape = (!(are_codes && is_irregular)).then(|| shape.clone());
                Some(Proposal { shape, evidence })
            }
            None if are_codes => {
                let all = lead(&peaks, 1).filter(|all| all.evidence > TO_BEND)?;
                Some(Proposal { shape: None, evidence: confirmed(&all)? })
            }
            None => None,
        }
    }

    /// Whether its values are [codes that lack the effects they need](rare_codes).
    pub fn has_rare_codes(&self, samples: &[Sample]) -> bool {
        let are_codes = self.is_by_value && self.knots.places.len() > FEW_VALUES;
        samples.iter().enumerate().any(|(group, sample)| {
            let component = &sample.residuals[sample.residuals.len() - 1];
            let rows = sample.observations(&self.values, group);
            rare_codes::lack_effects(&rows, component, &self.knots, are_codes)
        })
    }

    fn robust_evidence(&self, lead: &Lead, samples: &[Sample]) -> f64 {
        let (sample, grid) = (&samples[lead.group], &self.grids[lead.group]);
        let directions =
            lead.shapes.iter().filter_map(|shape| sample.basis.residual(grid.at_rows(shape)));
        let tests: Vec<f64> =
            directions.map(|new| sample.chi_square(&new, lead.response)).collect();
        on_one_degree(tests.iter().sum(), tests.len()) - lead.charge
    }

    /// What a shape adds in each group, unless it exposes a row or adds nothing in any.
    ///
    /// The bend of an index must add something in every group. Where it did not, it would be a sum
    /// of the covariates' terms, and leave their effects undetermined.
    fn directions(&self, shape: &[f64], samples: &[Sample]) -> Option<Vec<Option<Vec<f64>>>> {
        // The covariates' terms and the bends of an index can together span a value that has no knot.
        let has_cells = matches!(self.role, Role::Index(_)) && self.knots.are_few;
        let in_group = |(grid, sample): (&Grid, &Sample)| {
            let exposes = |new: &Vec<f64>| {
                sample.exposes(new)
                    || has_cells
                        && sample.exposes_cell(std::slice::from_ref(new), [&self.values[..]; 2])
            };
            let direction = sample.basis.residual(grid.at_rows(shape));
            (!direction.as_ref().is_some_and(exposes)).then_some(direction)
        };
        let directions: Vec<_> =
            self.grids.iter().zip(samples).map(in_group).collect::<Option<_>>()?;
        let needed = if matches!(self.role, Role::Index(_)) { samples.len() } else { 1 };
        (directions.iter().flatten().count() >= needed).then_some(directions)
    }

    /// Adds up to `room` terms, here and to the `samples`, and counts them.
    pub fn accept(&mut self, proposal: Proposal, samples: &mut [Sample], room: usize) -> usize {
        self.is_by_value = proposal.shape.is_none();
        let before = self.shapes.len();
        for shape in proposal.shape.map_or_else(|| self.knots.peaks(), |shape| vec![shape]) {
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

/// The tests of one covariate's shapes in one group, as if variances were equal. They need only
/// sums by knot, so hundreds of them cost as much as one pass over the rows.
struct Screen<'a> {
    grid: &'a Grid,
    /// The sums of the intercept and of the terms so far, each of length 1 over the rows.
    terms: Vec<Vec<f64>>,
    /// Those of each response, with its mean square.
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

    /// The best response for some `shapes`, which are one of so many `rivals`.
    fn lead<'s>(&self, shapes: &'s [Vec<f64>], group: usize, rivals: usize) -> Option<Lead<'s>> {
        let with_squares = |shape: &'s Vec<f64>| {
            let whole = self.grid.inner_product(shape, shape);
            let left = whole - self.terms.iter().map(|term| dot(term, shape).powi(2)).sum::<f64>();
            (left > 1e-7 * whole).then_some((shape, left))
        };
        let new: Vec<_> = shapes.iter().filter_map(with_squares).collect();
        let variables = self.responses.len() - 1;
        let lead = |(response, (sums, mean_square)): (usize, &(Vec<f64>, f64))| {
            let explained: f64 =
                new.iter().map(|(shape, left)| dot(sums, shape).powi(2) / left).sum();
            let charge = charge(rivals, response, variables);
            let evidence = on_one_degree(explained / mean_square, new.len()) - charge;
            evidence.is_finite().then_some(Lead { shapes, group, response, charge, evidence })
        };
        self.responses
            .iter()
            .enumerate()
            .filter_map(lead)
            .max_by(|a, b| a.evidence.total_cmp(&b.evidence))
    }
}

/// Bonferroni's correction for one of so many `rivals`. A `response` is one of the `variables`, or
/// else their principal component, of which there is only one.
pub(super) fn charge(rivals: usize, response: usize, variables: usize) -> f64 {
    2.0 * ((rivals * if response < variables { variables } else { 1 }) as f64).ln()
}

/// The χ² on one degree of freedom that is about as rare as this one on `freedom` degrees, by the
/// cube root of Wilson and Hilferty (1931).
pub(super) fn on_one_degree(chi_square: f64, freedom: usize) -> f64 {
    if freedom <= 1 {
        return chi_square;
    }
    let variance = 2.0 / (9 * freedom) as f64;
    ((chi_square / freedom as f64).cbrt() - 1.0 + variance).max(0.0).powi(2) / variance
}
