//! Forward selection of the shapes by which covariates bend.
//!
//! Each variable is regressed on the terms so far, within each stratum. The shape with the most
//! evidence enters, until none has enough: first for each covariate, and then for their
//! [interactions](super::interaction).
//!
//! Sampling weights play no part: a curve in the population is one in the sample too, and shows
//! there with less noise.

use super::draft::{Abscissa, Draft};
use super::interaction::{Interaction, suspect_indexes};
use super::products::Products;
use super::sample::Sample;
use super::{Curve, Curves, rare_codes};
use crate::data::{Coding, Design, Strata, Table};
use crate::error::Result;
use crate::progress::Progress;

/// The most indexes that are tried, one after the other.
const MOST_INDEXES: usize = 6;

/// The curves that `table` shows for the `free` covariates, which are given by their numbers.
pub(super) fn curves(
    table: &Table,
    free: &[usize],
    strata: &Strata,
    progress: &Progress,
) -> Result<Curves> {
    let (covariates, mut curves) = (&table.design().covariates, Curves::default());
    if free.is_empty() || table.rows() == 0 {
        return Ok(curves);
    }
    let strata_rows = strata.rows(table.rows())?;
    let mut search = CurveSearch::new(table, &strata_rows, progress)?;
    let numeric = free.iter().copied().filter(|&k| covariates[k].levels.is_empty());
    let draft = |k: usize| {
        Draft::new(covariates[k].values.clone(), Abscissa::Covariate(k), &search.samples)
    };
    let mut drafts: Vec<Draft> = numeric.filter_map(draft).collect();
    search.grow(&mut drafts)?;
    for draft in drafts {
        let Abscissa::Covariate(k) = draft.abscissa else { continue };
        if draft.has_rare_codes(&search.samples) {
            return Err(covariates[k].error(rare_codes::problem(&draft.knots)));
        }
        if !draft.shapes.is_empty() {
            curves.by_covariate.insert(k, Curve::new(&draft, table, &strata_rows));
        }
    }
    if free.len() > 1 {
        curves.interactions = search.interactions(&curves.applied_to(table.coding())?, free)?;
    }
    Ok(curves)
}

struct CurveSearch<'a> {
    table: &'a Table,
    /// One for each stratum, regressed on all terms so far.
    samples: Vec<Sample>,
    /// The number of terms that can still enter.
    room: usize,
    progress: &'a Progress,
}

impl<'a> CurveSearch<'a> {
    fn new(table: &'a Table, strata_rows: &[Vec<usize>], progress: &'a Progress) -> Result<Self> {
        // This is half of what a fit allows, since the terms change the design effect.
        let smallest = strata_rows.iter().map(Vec::len).min().unwrap_or(0) as f64;
        let most = Design::MAX_TERMS.min((smallest / table.design_effect.max(1.0)) as usize / 4);
        let samples = strata_rows.iter().map(|rows| Sample::new(table, rows.clone())).collect();
        let mut search =
            Self { table, samples, room: most.saturating_sub(table.terms().len()), progress };
        search.regress().map(|()| search)
    }

    fn regress(&mut self) -> Result<()> {
        self.samples.iter_mut().try_for_each(|sample| sample.regress(self.table, self.progress))
    }

    /// Adds terms to the `drafts` until none has the evidence for another.
    fn grow(&mut self, drafts: &mut [Draft]) -> Result<()> {
        while self.room > 0 {
            let proposals =
                drafts.iter_mut().filter_map(|draft| Some((draft.propose(&self.samples)?, draft)));
            let Some((proposal, draft)) =
                proposals.max_by(|a, b| a.0.evidence.total_cmp(&b.0.evidence))
            else {
                break;
            };
            self.room -= draft.accept(proposal, &mut self.samples, self.room);
            self.regress()?;
        }
        Ok(())
    }

    /// The interactions of the `free` covariates, given the `coding` that each has by itself.
    fn interactions(&mut self, coding: &[Coding], free: &[usize]) -> Result<Vec<Interaction>> {
        let terms = self.table.design().terms(coding);
        let mut drafts: Vec<Draft> = Vec::new();
        let mut products = Products::new(self.table, coding, &terms, free);
        for _ in 0..MOST_INDEXES {
            while let added @ 1.. = products.step(&mut self.samples, self.room) {
                self.room -= added;
                self.regress()?;
            }
            let room = self.room;
            drafts.extend(suspect_indexes(self.table, (coding, &terms), free, &self.samples));
            self.grow(&mut drafts)?;
            drafts.retain(|draft| !draft.shapes.is_empty());
            if self.room == room {
                break;
            }
        }
        let product = |&pair| Interaction::of_product(pair, self.table, &terms);
        let bends =
            drafts.iter().filter_map(|draft| Interaction::of_index(draft, self.table, &terms));
        Ok(products.entered.iter().map(product).chain(bends).collect())
    }
}
