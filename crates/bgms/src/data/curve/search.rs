//! Forward selection of the shapes by which covariates bend.
//!
//! Each variable is regressed on the terms so far, within each group. A shape is tested against
//! those residuals, and against their first principal component, by a score test. Its *evidence* is
//! the χ² on one degree of freedom, less twice the log of the number of tests like it, which is
//! Bonferroni's correction. The shape with the most evidence enters, until none has enough.
//!
//! Sampling weights play no part: a curve in the population is one in the sample too, and shows
//! there with less noise.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::knots::{Grid, Knots, Observation};
use super::residuals::Residuals;
use super::{Curve, Curves, rare_codes};
use crate::data::basis::Basis;
use crate::data::exposure::MOST_LEVERAGE;
use crate::data::{Column, Design, Table, rows_by_group};
use crate::error::Result;
use crate::kernel::dot;
use crate::progress::Progress;

/// The evidence that turns a line into a curve. About one straight effect in a hundred reaches it.
const TO_BEND: f64 = 9.0;
/// The evidence that refines a curve. One term too many costs a degree of freedom, and one too few
/// costs false edges.
const TO_REFINE: f64 = 3.0;
/// So few values may be the codes of sites or months. If they are no line, each gets an effect.
const FEW_VALUES: usize = 12;
/// The most rows of a group that are searched, which bounds the cost.
const MOST_ROWS: usize = 50_000;
/// The most shapes that get the robust test in one step. It takes a pass over the rows.
const SHORTLIST: usize = 16;

/// The curves that `table` shows for the covariates with these numbers.
pub(super) fn curves(
    table: &Table,
    covariates: &[usize],
    membership: Option<&[usize]>,
    progress: &Progress,
) -> Result<Curves> {
    if covariates.is_empty() {
        return Ok(Curves::new());
    }
    let groups = rows_by_group(table.rows(), membership)?;
    // This is half of what a fit allows, since the terms change the design effect.
    let smallest = groups.iter().map(Vec::len).min().unwrap_or(0) as f64;
    let most_terms = Design::MAX_TERMS.min((smallest / table.design_effect.max(1.0)) as usize / 4);
    let mut room = most_terms.saturating_sub(table.terms().len());

    let rows: Vec<Vec<usize>> = groups.iter().cloned().map(thinned).collect();
    let mut drafts: Vec<Draft> =
        covariates.iter().filter_map(|&covariate| Draft::new(table, covariate, &rows)).collect();
    if drafts.is_empty() {
        return Ok(Curves::new());
    }
    let mut samples: Vec<Sample> = rows.into_iter().map(|rows| Sample::new(table, rows)).collect();
    loop {
        samples.iter_mut().try_for_each(|sample| sample.regress(table, progress))?;
        let proposals = drafts.iter().enumerate().filter(|(_, draft)| !draft.is_by_value);
        let best = (proposals.filter_map(|(k, draft)| Some((k, draft.propose(&samples)?))))
            .max_by(|a, b| a.1.evidence.total_cmp(&b.1.evidence));
        let Some((k, proposal)) = best.filter(|_| room > 0) else { break };
        room -= drafts[k].accept(proposal, &mut samples, room);
    }
    drafts.iter().try_for_each(|draft| draft.refuse_rare_codes(table, &samples))?;
    let finish = |draft: Draft| (draft.covariate, Curve::new(draft, table, &groups));
    Ok(drafts.into_iter().filter(|draft| !draft.shapes.is_empty()).map(finish).collect())
}

/// About [`MOST_ROWS`] of the `rows`. Multiples of the golden ratio fall in step with no cycle.
fn thinned(mut rows: Vec<usize>) -> Vec<usize> {
    let share = MOST_ROWS as f64 / rows.len() as f64;
    rows.retain(|&row| (row as f64 * 0.618_033_988_749_895).fract() < share);
    rows
}

/// The rows of one group, and their regressions on the terms so far.
struct Sample {
    rows: Vec<usize>,
    clusters: Option<Vec<usize>>,
    basis: Basis,
    /// Those of each variable, and then their principal component.
    residuals: Vec<Residuals>,
}

impl Sample {
    fn new(table: &Table, rows: Vec<usize>) -> Self {
        let basis = Basis::spanning(table.terms().iter().map(|term| part(term, &rows)));
        let clusters = table.design().clusters.as_ref().map(|clusters| part(clusters, &rows));
        Self { rows, clusters, basis, residuals: Vec::new() }
    }

    fn regress(&mut self, table: &Table, progress: &Progress) -> Result<()> {
        let regress = |column: &Column| {
            let values = part(&column.values, &self.rows);
            progress.check().map(|()| match column.scale() {
                Some(scale) => {
                    Residuals::adjacent_categories(&values, scale.categories, &self.basis)
                }
                None => Residuals::linear(&values, &self.basis),
            })
        };
        self.residuals = table.columns().par_iter().map(regress).collect::<Result<_>>()?;
        self.residuals.push(Residuals::leading_component(&self.residuals, self.rows.len()));
        Ok(())
    }

    /// Whether a term in this `direction` would give some row's answers away.
    fn exposes(&self, direction: &[f64]) -> bool {
        let is_exposed = |(row, x): (usize, &f64)| self.basis.leverage(row) + x * x > MOST_LEVERAGE;
        direction.iter().enumerate().any(is_exposed)
    }

    /// The χ² of a new `direction` for one `response`.
    ///
    /// The variance of its score is midway between the model's and that which the residuals show,
    /// so that neither unequal variances nor two cases of a rare symptom pass for a curve. Clusters
    /// add what the spread of their own scores has beyond that.
    fn chi_square(&self, direction: &[f64], response: usize) -> f64 {
        let Residuals { values, variances } = &self.residuals[response];
        let scores: Vec<f64> = direction.iter().zip(values).map(|(x, r)| x * r).collect();
        let (total, observed) = (scores.iter().sum::<f64>(), dot(&scores, &scores));
        let expected: f64 = direction.iter().zip(variances).map(|(x, v)| x * x * v).sum();
        let between = self.clusters.as_ref().map_or(0.0, |clusters| {
            let mut sums: BTreeMap<usize, f64> = BTreeMap::new();
            clusters
                .iter()
                .zip(&scores)
                .for_each(|(&c, score)| *sums.entry(c).or_default() += score);
            sums.values().map(|sum| (sum - total / sums.len() as f64).powi(2)).sum()
        });
        total * total / (0.5 * (expected + observed) + (between - observed).max(0.0))
    }
}

fn part<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| values[row]).collect()
}

/// A covariate in the `rows` of one `group`.
fn observations(table: &Table, covariate: usize, group: usize, rows: &[usize]) -> Vec<Observation> {
    let Design { covariates, clusters, .. } = table.design();
    let observation = |&row: &usize| Observation {
        value: covariates[covariate].values[row],
        group,
        person: clusters.as_ref().map_or(row, |clusters| clusters[row]),
    };
    rows.iter().map(observation).collect()
}

/// One covariate's curve, as it grows.
pub(super) struct Draft {
    pub covariate: usize,
    pub knots: Knots,
    /// One for each group.
    grids: Vec<Grid>,
    /// The shapes that may enter alone, each with the size of its family.
    singles: Vec<(Vec<f64>, usize)>,
    /// Those that have entered.
    pub shapes: Vec<Vec<f64>>,
    pub is_by_value: bool,
}

struct Proposal {
    /// `None` for an effect of each value.
    shape: Option<Vec<f64>>,
    evidence: f64,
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
    fn new(table: &Table, covariate: usize, groups: &[Vec<usize>]) -> Option<Self> {
        let values = &table.design().covariates[covariate].values;
        let rows = (0..groups.len()).flat_map(|k| observations(table, covariate, k, &groups[k]));
        let knots = Knots::new(rows.collect())?;
        let grid =
            |rows: &Vec<usize>| Grid::new(&knots.places, rows.iter().map(|&row| values[row]));
        let with_size = |family: Vec<Vec<f64>>| {
            let size = family.len();
            family.into_iter().map(move |shape| (shape, size))
        };
        Some(Self {
            covariate,
            grids: groups.iter().map(grid).collect(),
            singles: knots.families().into_iter().flat_map(with_size).collect(),
            shapes: Vec::new(),
            is_by_value: false,
            knots,
        })
    }

    /// What should enter next, if anything. Codes can differ a little each, which no single shape
    /// shows, so they are then tested all together.
    fn propose(&self, samples: &[Sample]) -> Option<Proposal> {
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

    fn refuse_rare_codes(&self, table: &Table, samples: &[Sample]) -> Result<()> {
        let has_them = |(group, sample): (usize, &Sample)| {
            let rows = observations(table, self.covariate, group, &sample.rows);
            let component = &sample.residuals[sample.residuals.len() - 1];
            rare_codes::are_alike(&rows, &component.values, &self.knots)
        };
        if samples.iter().enumerate().any(has_them) {
            return Err(table.design().covariates[self.covariate].error(rare_codes::problem()));
        }
        Ok(())
    }

    fn robust_evidence(&self, lead: &Lead, samples: &[Sample]) -> f64 {
        let (sample, grid) = (&samples[lead.group], &self.grids[lead.group]);
        let directions =
            lead.shapes.iter().filter_map(|shape| sample.basis.residual(grid.at_rows(shape)));
        let tests: Vec<f64> =
            directions.map(|new| sample.chi_square(&new, lead.response)).collect();
        on_one_degree(tests.iter().sum(), tests.len()) - lead.charge
    }

    /// What a shape adds in each group, unless it adds nothing in any, or exposes a row.
    fn directions(&self, shape: &[f64], samples: &[Sample]) -> Option<Vec<Option<Vec<f64>>>> {
        let in_group = |(grid, sample): (&Grid, &Sample)| {
            let direction = sample.basis.residual(grid.at_rows(shape));
            (!direction.as_ref().is_some_and(|new| sample.exposes(new))).then_some(direction)
        };
        let directions: Vec<_> =
            self.grids.iter().zip(samples).map(in_group).collect::<Option<_>>()?;
        directions.iter().any(Option::is_some).then_some(directions)
    }

    /// Adds up to `room` terms, here and to the `samples`, and counts them.
    fn accept(&mut self, proposal: Proposal, samples: &mut [Sample], room: usize) -> usize {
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
        let charges = [rivals * variables, rivals].map(|tests| 2.0 * (tests as f64).ln());
        let lead = |(response, (sums, mean_square)): (usize, &(Vec<f64>, f64))| {
            let explained: f64 =
                new.iter().map(|(shape, left)| dot(sums, shape).powi(2) / left).sum();
            let charge = charges[usize::from(response == variables)];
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

/// The χ² on one degree of freedom that is about as rare as this one on `freedom` degrees, by the
/// cube root of Wilson and Hilferty (1931).
fn on_one_degree(chi_square: f64, freedom: usize) -> f64 {
    if freedom <= 1 {
        return chi_square;
    }
    let variance = 2.0 / (9 * freedom) as f64;
    ((chi_square / freedom as f64).cbrt() - 1.0 + variance).max(0.0).powi(2) / variance
}
