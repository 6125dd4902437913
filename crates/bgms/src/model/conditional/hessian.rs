//! The negative Hessian of the log density, which guides the moves and NUTS.

use super::block_moves::{BlockGuide, slab_precision};
use super::guide::{ConjugateDirection, Guide, Guides};
use super::terms::Effect;
use super::{ConditionalModel, Stratum};
use crate::error::Result;
use crate::kernel::Matrix;
use crate::model::{Curvature, Model, Section};
use crate::progress::Progress;

/// The negative Hessian at one state, in parts that add up.
pub(super) struct NegativeHessian<'a> {
    model: &'a ConditionalModel,
    /// For each node, the slots in its conditionals in increasing order, and their part.
    conditionals: Vec<(Vec<usize>, Matrix)>,
    /// The prior's part, which is diagonal.
    prior: Vec<f64>,
}

impl<'a> NegativeHessian<'a> {
    pub fn new(model: &'a mut ConditionalModel, progress: &Progress) -> Result<Self> {
        let mut prior = model.state.parameters.clone();
        for (term, slots) in model.terms.effects.iter().flat_map(|effect| &effect.terms) {
            prior[slots.clone()].iter_mut().for_each(|x| *x = term.prior.precision_near(*x));
        }
        let nodes = 0..model.nodes();
        let conditional = |node| progress.check().map(|()| Self::of_node(model, node));
        let (conditionals, model) = (nodes.map(conditional).collect::<Result<_>>()?, &*model);
        let mut hessian = Self { model, conditionals, prior };
        for effect in hessian.blocks() {
            for (term, slots) in &effect.terms {
                let likelihood = hessian.of_likelihood(effect, &Vec::from_iter(slots.clone()));
                let curvatures = Vec::from_iter((0..slots.len()).map(|k| likelihood[(k, k)]));
                let values = &model.state.parameters[slots.clone()];
                hessian.prior[slots.clone()].fill(slab_precision(term.prior, values, &curvatures));
            }
        }
        Ok(hessian)
    }

    /// The effects that are blocks of weights.
    fn blocks(&self) -> impl Iterator<Item = &'a Effect> + use<'a> {
        let terms = &*self.model.terms;
        terms.effects.iter().filter(|effect| terms.index.block_ends(effect.entries).is_some())
    }

    /// Between two slots it is Σ_g f_gk f_gl H_g over the strata g, where f_gk and f_gl are their
    /// factors, and H_g is the information between their coefficients.
    fn of_node(model: &mut ConditionalModel, node: usize) -> (Vec<usize>, Matrix) {
        let parts: Vec<_> =
            model.strata.iter_mut().filter_map(|part| part.information(node)).collect();
        // Each slot, with its row in a stratum's matrix and its column of factors.
        let mut rows: Vec<(usize, usize, usize)> = Vec::new();
        for (row, &coefficient) in parts[0].coefficients.iter().enumerate() {
            rows.extend(model.terms.summands[coefficient].iter().map(|&(slot, k)| (slot, row, k)));
        }
        rows.sort_unstable();

        let mut sum = Matrix::zeros(rows.len(), rows.len());
        for (part, factors) in parts.iter().zip(&model.terms.factors) {
            for (place, &(_, a, k)) in rows.iter().enumerate() {
                for (entry, &(_, b, l)) in sum.row_mut(place).iter_mut().zip(&rows) {
                    *entry += factors[k] * factors[l] * part.matrix[(a, b)];
                }
            }
        }
        (rows.into_iter().map(|row| row.0).collect(), sum)
    }

    pub fn guides(&self, progress: &Progress) -> Result<Guides> {
        let (terms, mut guides) = (&*self.model.terms, Guides::default());
        for effect in &terms.effects {
            progress.check()?;
            let varies = effect.followers.iter().any(|&k| terms.effects[k].indicator.is_some());
            let cases = 0..if varies { 1 << effect.followers.len() } else { 1 };
            guides.followed.push(cases.map(|k| self.followed(effect, k)).collect::<Result<_>>()?);
        }
        for effect in self.blocks() {
            progress.check()?;
            let (Some(indicator), Some((tested, _))) = (effect.indicator, effect.terms.last())
            else {
                continue;
            };
            let mut followers =
                Vec::from_iter(terms.moved_with(effect).flat_map(|moved| moved.slots.clone()));
            let mut hessian = self.of_likelihood(effect, &followers);
            let block = followers.split_off(followers.len() - (effect.slots.len() - effect.fixed));
            followers.iter().enumerate().for_each(|(k, &slot)| hessian[(k, k)] += self.prior[slot]);
            let anchor =
                Vec::from_iter(block.iter().map(|&slot| self.model.state.parameters[slot]));
            let typical = (&anchor[..], self.prior[block[0]]);
            let guide = BlockGuide::new((followers, block), hessian, tested.prior, typical)?;
            guides.blocks.insert(indicator, guide);
        }
        let mut discrete = self.model.strata.iter().flat_map(|stratum| &stratum.discrete);
        if discrete.any(|part| part.field.depends_on_moves) {
            for effect in terms.selected.iter().map(|&k| &terms.effects[k]) {
                guides.alone.push(self.guide(effect, &effect.slots[effect.fixed..], 0)?);
            }
        }
        Ok(guides)
    }

    /// The guide of an effect in one of the cases of [`Guides::followed`].
    fn followed(&self, effect: &Effect, case: usize) -> Result<Guide> {
        let mut slots = Vec::new();
        for (k, moved) in self.model.terms.moved_with(effect).enumerate() {
            slots.extend(moved.active_slots(case >> k & 1 == 0));
        }
        self.guide(effect, &slots, slots.len() - effect.slots.len())
    }

    fn guide(&self, effect: &Effect, slots: &[usize], first: usize) -> Result<Guide> {
        let mut hessian = Matrix::zeros(slots.len(), slots.len());
        slots.iter().enumerate().for_each(|(k, &slot)| hessian[(k, k)] = self.prior[slot]);
        self.add_likelihood(effect, slots, &mut hessian);
        ConjugateDirection::all(slots, first, hessian)
    }

    /// The part of some `slots` that the conditionals of an effect's nodes give.
    fn of_likelihood(&self, effect: &Effect, slots: &[usize]) -> Matrix {
        let mut hessian = Matrix::zeros(slots.len(), slots.len());
        self.add_likelihood(effect, slots, &mut hessian);
        hessian
    }

    fn add_likelihood(&self, effect: &Effect, slots: &[usize], hessian: &mut Matrix) {
        for (node, _) in effect.entries.iter() {
            let (held, part) = &self.conditionals[node];
            let place = |(k, slot)| Some((k, held.binary_search(slot).ok()?));
            let places: Vec<(usize, usize)> = slots.iter().enumerate().filter_map(place).collect();
            for &(k, row) in &places {
                places.iter().for_each(|&(l, column)| hessian[(k, l)] += part[(row, column)]);
            }
        }
    }

    /// One block if products with it cost no more than about a hundred gradients an iteration.
    pub fn into_curvature(self) -> Result<Curvature> {
        /// The most slots in one block, which then holds 32 MB.
        const LARGEST: usize = 2000;
        let cost: f64 = self.model.strata.iter().map(Stratum::gradient_cost).sum();
        let slots = self.prior.len();
        if slots <= LARGEST && 8.0 * (slots as f64).powi(2) <= 100.0 * cost {
            self.in_one_block(cost)
        } else {
            self.by_node(cost)
        }
    }

    /// The block regresses out every slot that is always active, so that a new graph does not have
    /// to factor those again.
    pub fn in_one_block(self, gradient_cost: f64) -> Result<Curvature> {
        let (fixed, slots) = (self.model.layout().fixed(), self.prior.len());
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

    /// A block for each node. It regresses out the node's first slots, as far as they are always
    /// active and in no other conditional.
    pub fn by_node(self, gradient_cost: f64) -> Result<Curvature> {
        let (fixed, mut holders) = (self.model.layout().fixed(), vec![0; self.prior.len()]);
        self.conditionals.iter().flat_map(|part| &part.0).for_each(|&slot| holders[slot] += 1);
        let block = |(mut local, mut hessian): (Vec<usize>, Matrix)| {
            let count = local.iter().take_while(|&&k| k < fixed && holders[k] == 1).count();
            let shared = local.split_off(count);
            local.iter().enumerate().for_each(|(k, &slot)| hessian[(k, k)] += self.prior[slot]);
            Section::new(local, shared, hessian)
        };
        let blocks = self.conditionals.into_iter().map(block).collect::<Result<_>>()?;
        Ok(Curvature::new(blocks, self.prior, gradient_cost))
    }
}
