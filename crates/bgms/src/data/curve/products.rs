//! Effects of one covariate that differ by another: products of their terms.
//!
//! They must pass the same [tests](super::draft) as the shapes of a curve.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::draft::{SHORTLIST, Signal, TO_BEND, TO_REFINE};
use super::sample::{Sample, centred};
use crate::data::{Basis, Coding, Design, Table, part};
use crate::kernel::dot;

/// The numbers of two terms, or of two covariates.
pub(super) type Pair = [usize; 2];

/// The products that the covariates offer, and those that have entered.
pub(super) struct Products<'a> {
    table: &'a Table,
    terms: &'a [Vec<f64>],
    /// Two covariates, with every product of their terms.
    families: Vec<(Pair, Vec<Pair>)>,
    /// The pairs of covariates that have shown an interaction.
    interacting: BTreeSet<Pair>,
    pub entered: Vec<Pair>,
}

/// Some products of one family that passed the screen.
struct Suspect {
    covariates: Pair,
    products: Vec<Pair>,
    signal: Signal,
}

impl<'a> Products<'a> {
    /// The products of the `free` covariates, whose `coding` gives these `terms`.
    pub fn new(table: &'a Table, coding: &[Coding], terms: &'a [Vec<f64>], free: &[usize]) -> Self {
        let owners: Vec<usize> = Coding::terms(coding).map(|term| term.0).collect();
        let span = |c: usize| {
            owners.partition_point(|&owner| owner < c)..owners.partition_point(|&owner| owner <= c)
        };
        let family = |[a, b]: Pair| {
            ([a, b], Vec::from_iter(span(a).flat_map(|s| span(b).map(move |t| [s, t]))))
        };
        let pairs = free.iter().flat_map(|&a| free.iter().map(move |&b| [a, b]));
        let families = pairs.filter(|[a, b]| a < b).map(family);
        let families = families.filter(|family| family.1.len() <= Design::MAX_TERMS).collect();
        Self { table, terms, families, interacting: BTreeSet::new(), entered: Vec::new() }
    }

    /// Adds the best product, or the best family, to the `samples`, and counts the new terms. There
    /// are none if nothing that fits in the `room` has the evidence.
    pub fn step(&mut self, samples: &mut [Sample], room: usize) -> usize {
        let in_stratum =
            |(stratum, sample): (usize, &Sample)| self.suspects(sample, stratum, samples.len());
        let mut suspects: Vec<Suspect> = samples.iter().enumerate().flat_map(in_stratum).collect();
        suspects.retain(|suspect| suspect.products.len() <= room);
        suspects.sort_by(|a, b| b.signal.evidence.total_cmp(&a.signal.evidence));
        let confirmed = suspects.iter().take(SHORTLIST).find_map(|suspect| {
            let (products, added) = self.directions(&suspect.products, samples);
            let stratum = suspect.signal.stratum;
            let evidence =
                suspect.signal.robust_evidence(&samples[stratum], added[stratum].0.iter());
            let needed =
                if self.interacting.contains(&suspect.covariates) { TO_REFINE } else { TO_BEND };
            let columns = suspect.covariates.map(|c| &self.table.design().covariates[c].values[..]);
            let exposes = |(sample, new): (&Sample, &Basis)| sample.exposes_cell(&new.0, columns);
            (evidence > needed && !samples.iter().zip(&added).any(exposes)).then_some((
                suspect.covariates,
                products,
                added,
            ))
        });
        let Some((covariates, products, added)) = confirmed else { return 0 };
        samples.iter_mut().zip(added).for_each(|(sample, new)| sample.basis.0.extend(new.0));
        self.interacting.insert(covariates);
        self.entered.extend(&products);
        products.len()
    }

    /// Screens one of so many `strata` for single products, and for whole families, since a slope can
    /// differ a little at each of many levels.
    ///
    /// A product is taken here to be uncorrelated with the terms so far, which understates its χ².
    /// So any evidence above zero passes the screen.
    fn suspects(&self, sample: &Sample, stratum: usize, strata: usize) -> Vec<Suspect> {
        let terms: Vec<_> =
            self.terms.iter().map(|term| centred(part(term, &sample.rows))).collect();
        let mean_squares = Vec::from_iter(sample.residuals.iter().map(|left| left.mean_square()));
        let chi_squares = |&[s, t]: &Pair| -> Vec<f64> {
            let product = centred(terms[s].iter().zip(&terms[t]).map(|(a, b)| a * b).collect());
            let squares = dot(&product, &product);
            (sample.residuals.iter().zip(&mean_squares))
                .map(|(left, mean)| dot(&product, &left.values).powi(2) / (squares * mean))
                .map(|chi_square| if chi_square.is_finite() { chi_square } else { 0.0 })
                .collect()
        };
        let in_family = |(covariates, all): &(Pair, Vec<Pair>)| {
            let open =
                Vec::from_iter(all.iter().copied().filter(|new| !self.entered.contains(new)));
            let tests: Vec<Vec<f64>> = open.par_iter().map(chi_squares).collect();
            let families =
                if self.interacting.contains(covariates) { 1 } else { self.families.len() };
            let suspect = |chosen: std::ops::Range<usize>| {
                let rivals = strata * families * open.len() / chosen.len();
                let sum = |response| tests[chosen.clone()].iter().map(|test| test[response]).sum();
                let sums = (0..mean_squares.len()).map(sum);
                let signal = Signal::strongest(stratum, chosen.len(), rivals, sums)?;
                let (covariates, products) = (*covariates, open[chosen].to_vec());
                (signal.evidence > 0.0).then_some(Suspect { covariates, products, signal })
            };
            let whole = (open.len() > 1).then_some(0..open.len());
            Vec::from_iter((0..open.len()).map(|k| k..k + 1).chain(whole).filter_map(suspect))
        };
        self.families.par_iter().flat_map_iter(in_family).collect()
    }

    /// Those of the `products` that add something in every stratum, and what they add in each. Any
    /// other would leave the effects of the covariates undetermined in some stratum.
    fn directions(&self, products: &[Pair], samples: &[Sample]) -> (Vec<Pair>, Vec<Basis>) {
        let mut added: Vec<Basis> = samples.iter().map(|_| Basis::default()).collect();
        let mut kept = Vec::new();
        for &[s, t] in products {
            let in_stratum = |(sample, earlier): (&Sample, &Basis)| {
                let rows = sample.rows.iter().map(|&row| self.terms[s][row] * self.terms[t][row]);
                earlier.residual(sample.basis.residual(rows.collect())?)
            };
            let new: Option<Vec<_>> = samples.iter().zip(&added).map(in_stratum).collect();
            if let Some(new) = new {
                added.iter_mut().zip(new).for_each(|(basis, direction)| basis.0.push(direction));
                kept.push([s, t]);
            }
        }
        (kept, added)
    }
}
