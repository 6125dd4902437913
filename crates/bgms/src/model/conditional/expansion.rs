//! The negative Hessian of a comparison, which guides its moves and NUTS.

use super::guide::{Guide, Guides, Line};
use super::{Compare, Contrasts};
use crate::error::Result;
use crate::kernel::Matrix;
use crate::model::{Curvature, Section};
use crate::progress::Progress;

/// The negative Hessian at one state, in parts that add up.
pub(super) struct Expansion<'a> {
    model: &'a Compare,
    /// For each variable, the slots in its conditionals in increasing order, and their part.
    conditionals: Vec<(Vec<usize>, Matrix)>,
    /// The prior's part, which is diagonal.
    prior: Vec<f64>,
}

impl Compare {
    pub(super) fn expansion(&self, progress: &Progress) -> Result<Expansion<'_>> {
        let mut prior = vec![0.0; self.state.parameters.len()];
        for term in &self.design.terms {
            for (density, slots) in
                self.priors.of(term).iter().zip([&term.baseline, &term.contrasts])
            {
                slots
                    .clone()
                    .for_each(|k| prior[k] = density.precision_near(self.state.parameters[k]));
            }
        }
        let conditional = |variable| progress.check().map(|()| self.negative_hessian(variable));
        let conditionals = (0..self.design.variables()).map(conditional).collect::<Result<_>>()?;
        Ok(Expansion { model: self, conditionals, prior })
    }

    /// Between components k and l of two parameters, it is Σ_g c_gk c_gl H_g.
    fn negative_hessian(&self, variable: usize) -> (Vec<usize>, Matrix) {
        let own: Vec<_> =
            self.groups.iter().filter_map(|group| group.information(variable)).collect();
        // Each slot, with its row in a group's matrix and its component.
        let mut rows: Vec<(usize, usize, usize)> = Vec::new();
        for (row, &parameter) in own[0].parameters.iter().enumerate() {
            let components = self.design.components(parameter).iter().enumerate();
            rows.extend(components.map(|(component, &slot)| (slot, row, component)));
        }
        rows.sort_unstable();

        let mut sum = Matrix::zeros(rows.len(), rows.len());
        for (number, own) in own.iter().enumerate() {
            let c = self.design.coefficients(number);
            for (place, &(_, a, k)) in rows.iter().enumerate() {
                for (entry, &(_, b, l)) in sum.row_mut(place).iter_mut().zip(&rows) {
                    *entry += c[k] * c[l] * own.matrix[(a, b)];
                }
            }
        }
        (rows.into_iter().map(|row| row.0).collect(), sum)
    }
}

impl Expansion<'_> {
    fn design(&self) -> &Contrasts {
        &self.model.design
    }

    pub fn guides(&self, progress: &Progress) -> Result<Guides> {
        let terms = &self.design().terms;
        let selects_main = self.design().layout.indicators() > self.design().main_term(0);
        let needs_bare = (self.model.groups.iter().flat_map(|group| &group.discrete))
            .any(|discrete| discrete.field.depends_on_moves);
        let mut guides = Guides::default();
        for (number, term) in terms.iter().enumerate() {
            progress.check()?;
            let ends = self.design().moved_with(number).count() - 1;
            let cases = if selects_main { 1 << ends } else { 1 };
            let following = (0..cases).map(|equal_ends| self.following(number, equal_ends));
            guides.following.push(following.collect::<Result<_>>()?);
            if needs_bare {
                guides.bare.push(self.lines(number, &Vec::from_iter(term.contrasts.clone()), 0)?);
            }
        }
        Ok(guides)
    }

    /// The guide of a term that the active main effects of its ends follow.
    fn following(&self, term: usize, equal_ends: usize) -> Result<Guide> {
        let (terms, mut slots) = (&self.design().terms, Vec::new());
        for (end, moved) in self.design().moved_with(term).enumerate() {
            slots.extend(terms[moved].baseline.clone());
            if equal_ends >> end & 1 == 0 {
                slots.extend(terms[moved].contrasts.clone());
            }
        }
        self.lines(term, &slots, slots.len() - terms[term].slots().count())
    }

    fn lines(&self, term: usize, slots: &[usize], first: usize) -> Result<Guide> {
        let mut hessian = Matrix::zeros(slots.len(), slots.len());
        slots.iter().enumerate().for_each(|(k, &slot)| hessian[(k, k)] = self.prior[slot]);
        for (end, _) in self.design().terms[term].ends() {
            let (held, part) = &self.conditionals[end];
            let place = |(k, slot)| Some((k, held.binary_search(slot).ok()?));
            let places: Vec<(usize, usize)> = slots.iter().enumerate().filter_map(place).collect();
            for &(k, row) in &places {
                places.iter().for_each(|&(l, column)| hessian[(k, l)] += part[(row, column)]);
            }
        }
        Line::all(slots, first, hessian)
    }

    /// One block if products with it cost no more than about a hundred gradients an iteration.
    pub fn into_curvature(self) -> Result<Curvature> {
        /// The most slots in one block, which then holds 32 MB.
        const LARGEST: usize = 2000;
        let costs = self.model.groups.iter().map(|group| group.gradient_cost());
        let (slots, cost) = (self.prior.len(), costs.sum::<f64>());
        if slots <= LARGEST && 8.0 * (slots as f64).powi(2) <= 100.0 * cost {
            self.in_one_block(cost)
        } else {
            self.by_variable(cost)
        }
    }

    /// The block owns every slot that is always active. Most are baseline weights, which a new
    /// graph would otherwise have to factor again.
    pub fn in_one_block(self, gradient_cost: f64) -> Result<Curvature> {
        let (fixed, slots) = (self.design().layout.fixed(), self.prior.len());
        let mut hessian = Matrix::zeros(slots, slots);
        (0..fixed).for_each(|slot| hessian[(slot, slot)] = self.prior[slot]);
        for (held, part) in &self.conditionals {
            for (k, &row) in held.iter().enumerate() {
                held.iter().zip(part.row(k)).for_each(|(&column, x)| hessian[(row, column)] += x);
            }
        }
        let block = Section::new((0..fixed).collect(), (fixed..slots).collect(), hessian)?;
        Ok(Curvature::new(vec![block], self.prior, gradient_cost))
    }

    /// A block for each variable, which owns those of its main-effect slots that are always active.
    pub fn by_variable(self, gradient_cost: f64) -> Result<Curvature> {
        let first_weight = self.design().terms[0].baseline.start;
        let block = |(mut own, mut hessian): (Vec<usize>, Matrix)| {
            let shared = own.split_off(own.partition_point(|&slot| slot < first_weight));
            own.iter().enumerate().for_each(|(k, &slot)| hessian[(k, k)] += self.prior[slot]);
            Section::new(own, shared, hessian)
        };
        let blocks = self.conditionals.into_iter().map(block).collect::<Result<_>>()?;
        Ok(Curvature::new(blocks, self.prior, gradient_cost))
    }
}
