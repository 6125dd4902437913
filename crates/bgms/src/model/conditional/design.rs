//! The slots of a comparison, and how they give each group's own parameters.

use std::ops::Range;
use std::sync::Arc;

use super::places::Places;
use crate::model::Layout;
use crate::pairs::{pair_count, pairs};

/// Parameters that differ between the groups together: a pair's weight, all main effects of a
/// variable, its ln s, or one covariate effect. Terms are numbered as their indicators are: the
/// pairs, and then the variables. The covariate effects come last, and always differ.
#[derive(Clone, Debug)]
pub(super) struct Term {
    pub number: usize,
    /// Its slots in the network of one group.
    pub in_network: Range<usize>,
    pub baseline: Range<usize>,
    /// Contrast by contrast.
    pub contrasts: Range<usize>,
    /// The variable, or the first of the pair.
    pub variable: usize,
    pub partner: Option<usize>,
    /// The predictor, if this is a covariate effect.
    pub covariate: Option<usize>,
    /// The terms of the main effects that follow a move of this one: those of its discrete ends.
    followers: [Option<usize>; 2],
}

impl Term {
    /// The variables whose conditionals hold this term, each with the predictor that it weights.
    #[inline]
    pub fn ends(&self) -> impl Iterator<Item = (usize, Option<usize>)> + use<> {
        let (first, second) = (self.variable, self.partner);
        std::iter::once((first, second.or(self.covariate)))
            .chain(second.map(|second| (second, Some(first))))
    }

    #[inline]
    pub fn slots(&self) -> impl Iterator<Item = usize> + use<> {
        self.baseline.clone().chain(self.contrasts.clone())
    }
}

/// Each parameter ψ of a network has G *components*: a baseline, and G − 1 contrasts δ_k. In group
/// g it is ψ + Σ_k C_gk δ_k, where the columns of C sum to zero.
///
/// With two groups C = (−½, ½)ᵀ, so δ is the second group less the first. With more, C holds the
/// normalised Helmert contrasts. Parameters are numbered as in `Places`.
#[derive(Clone, Debug)]
pub struct Contrasts {
    groups: usize,
    pub(super) places: Arc<Places>,
    /// The row (1, C_g1, C_g2, …) of each group, and then (1, 0, 0, …) for the baseline.
    coefficients: Vec<f64>,
    /// The slots of each parameter's components.
    components: Vec<usize>,
    pub(super) terms: Vec<Term>,
    pub(super) layout: Layout,
}

impl Contrasts {
    /// The slots hold the baseline main effects, their contrasts, any covariate effects, the baseline
    /// weights, each ln s, and the contrasts of the weights. If those of main effects are selected,
    /// they come last. The covariate effects on continuous variables are generated, group by group.
    pub(super) fn new(
        places: Arc<Places>,
        terms: usize,
        groups: usize,
        selects_main: bool,
    ) -> Self {
        let (variables, q, own) = (places.order(), places.continuous.len(), places.first_weight);
        let (edges, effects, contrasts) =
            (pair_count(variables), places.discrete.len() * terms, groups - 1);
        let mains = own - effects - q;
        let first_effect = if selects_main { mains } else { mains * groups };
        let first_weight = first_effect + effects * groups;
        let fixed = first_weight + edges + q * groups;
        let first_main_contrast = if selects_main { fixed + edges * contrasts } else { mains };

        let term = |number, variable, in_network, baseline, contrasts| Term {
            number,
            in_network,
            baseline,
            contrasts,
            variable,
            partner: None,
            covariate: None,
            followers: [None; 2],
        };
        // One parameter, whose components are the slots from `first` on.
        let single = |number, variable, k: usize, first: usize| {
            term(number, variable, k..k + 1, first..first + 1, first + 1..first + groups)
        };
        let follower = |end: usize| places.is_discrete(end).then_some(edges + end);
        let pair_terms = pairs(variables).enumerate().map(|(edge, (i, j))| Term {
            contrasts: fixed + edge * contrasts..fixed + (edge + 1) * contrasts,
            partner: Some(j),
            followers: [i, j].map(follower),
            ..single(edge, i, own + edge, first_weight + edge)
        });
        let own_terms = places.own.iter().enumerate().map(|(variable, slots)| {
            if let Some(k) = places.log_sd(variable) {
                return single(edges + variable, variable, k, fixed - (own - k) * groups);
            }
            let [from, to] = [slots.start, slots.end].map(|k| first_main_contrast + k * contrasts);
            term(edges + variable, variable, slots.clone(), slots.clone(), from..to)
        });
        let effect_terms = (0..effects).map(|k| {
            let variable = places.discrete[k / terms];
            Term {
                covariate: Some(variables + k % terms),
                followers: [follower(variable), None],
                ..single(edges + variables + k, variable, mains + k, first_effect + k * groups)
            }
        });
        let generated = groups * q * terms;
        let terms: Vec<Term> = pair_terms.chain(own_terms).chain(effect_terms).collect();

        let mut components = vec![0; (own + edges) * groups];
        for term in &terms {
            let width = term.in_network.len();
            for (k, slot) in term.slots().enumerate() {
                components[(term.in_network.start + k % width) * groups + k / width] = slot;
            }
        }
        let selected = &terms[..if selects_main { edges + variables } else { edges }];
        let layout = Layout::new(fixed, selected.iter().map(|term| term.contrasts.len()));
        let layout = layout.with_generated(generated);
        let coefficients = (0..(groups + 1) * groups)
            .map(|k| coefficient(groups, k / groups, k % groups))
            .collect();
        Self { groups, places, coefficients, components, terms, layout }
    }

    /// The number of groups.
    #[inline]
    pub fn groups(&self) -> usize {
        self.groups
    }

    /// The number of variables.
    pub fn variables(&self) -> usize {
        self.places.order()
    }

    /// The number of parameters in the network of one group.
    pub fn parameters(&self) -> usize {
        self.components.len() / self.groups
    }

    /// What each component is multiplied by in a group: 1, and then its row of C. The baseline
    /// counts as one more group, after the last.
    #[inline]
    pub fn coefficients(&self, group: usize) -> &[f64] {
        &self.coefficients[group * self.groups..][..self.groups]
    }

    /// The slots of a parameter's baseline and contrasts.
    #[inline]
    pub fn components(&self, parameter: usize) -> &[usize] {
        &self.components[parameter * self.groups..][..self.groups]
    }

    /// The parameter and the component that each slot holds. Component 0 is the baseline.
    pub fn contents(&self) -> Vec<(usize, usize)> {
        let mut contents = vec![(0, 0); self.components.len()];
        for (k, &slot) in self.components.iter().enumerate() {
            contents[slot] = (k / self.groups, k % self.groups);
        }
        contents
    }

    /// The slot of a parameter's counterpart in the model of a single network.
    pub fn counterpart(&self, parameter: usize) -> usize {
        self.places.counterparts[parameter]
    }

    /// The sum of a parameter's components in `values`, each times its coefficient.
    #[inline]
    pub fn combine(&self, coefficients: &[f64], parameter: usize, values: &[f64]) -> f64 {
        self.components(parameter).iter().zip(coefficients).map(|(&k, c)| c * values[k]).sum()
    }

    /// The transpose of [`combine`](Self::combine): adds `x` times each coefficient to its slot.
    #[inline]
    pub(super) fn spread(&self, coefficients: &[f64], parameter: usize, x: f64, sums: &mut [f64]) {
        self.components(parameter).iter().zip(coefficients).for_each(|(&k, c)| sums[k] += c * x);
    }

    /// The coefficients that take a group's parameters back to their components.
    pub(super) fn inverse_coefficients(&self, group: usize) -> Vec<f64> {
        let squared_length =
            |k: usize| (0..self.groups).map(|g| self.coefficients(g)[k].powi(2)).sum::<f64>();
        self.coefficients(group).iter().enumerate().map(|(k, c)| c / squared_length(k)).collect()
    }

    /// The term of a variable's main effects.
    #[inline]
    pub(super) fn main_term(&self, variable: usize) -> usize {
        pair_count(self.variables()) + variable
    }

    /// The terms that change in a move of `term`: the main effects of its ends, and itself.
    #[inline]
    pub(super) fn moved_with(&self, term: usize) -> impl Iterator<Item = usize> + use<> {
        self.terms[term].followers.into_iter().flatten().chain([term])
    }
}

fn coefficient(groups: usize, group: usize, component: usize) -> f64 {
    let k = component as f64;
    let length = if groups == 2 { 2.0 } else { (k * (k + 1.0)).sqrt() };
    match component {
        0 => 1.0,
        _ if group < component => -1.0 / length,
        _ if group == component => k / length,
        _ => 0.0,
    }
}
