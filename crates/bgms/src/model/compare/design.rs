//! The slots of a comparison, and how they give each group's own parameters.

use std::ops::Range;

use crate::model::Layout;
use crate::model::discrete::Field;
use crate::pairs::{pair_count, pair_index, pairs};

/// Parameters that differ between the groups together: a pair's weight, all main effects of a
/// variable, or one covariate effect. Terms are numbered as their indicators are: the pairs, and
/// then the variables. The covariate effects come last, and always differ.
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
/// normalised Helmert contrasts. Parameters are numbered as the slots of an
/// [`Omrf`](crate::model::omrf::Omrf): the main effects, any covariate effects, and the weights.
#[derive(Clone, Debug)]
pub struct Contrasts {
    groups: usize,
    variables: usize,
    /// The row (1, C_g1, C_g2, …) of each group, and then (1, 0, 0, …) for the baseline.
    coefficients: Vec<f64>,
    /// The slots of each parameter's components.
    components: Vec<usize>,
    pub(super) terms: Vec<Term>,
    pub(super) layout: Layout,
}

impl Contrasts {
    /// The slots hold the baseline main effects, their contrasts, any covariate effects, the baseline
    /// weights, and their contrasts. If main-effect contrasts are selected, they come last.
    pub(super) fn new(field: &Field, groups: usize, selects_main: bool) -> Self {
        let (main_effects, variables, own) =
            (&field.main_effects, field.variables(), field.own_slots());
        let (mains, edges, contrasts) = (main_effects.count(), pair_count(variables), groups - 1);
        let first_effect = if selects_main { mains } else { mains * groups };
        let first_weight = first_effect + (own - mains) * groups;
        let fixed = first_weight + edges;
        let first_main_contrast = if selects_main { fixed + edges * contrasts } else { mains };
        let pair_terms = pairs(variables).enumerate().map(|(edge, (i, j))| Term {
            number: edge,
            in_network: own + edge..own + edge + 1,
            baseline: first_weight + edge..first_weight + edge + 1,
            contrasts: fixed + edge * contrasts..fixed + (edge + 1) * contrasts,
            variable: i,
            partner: Some(j),
            covariate: None,
        });
        let main_terms = (0..variables).map(|variable| {
            let own = main_effects.slots(variable);
            let [from, to] = [own.start, own.end].map(|k| first_main_contrast + k * contrasts);
            let (in_network, baseline) = (own.clone(), own);
            Term {
                number: edges + variable,
                in_network,
                baseline,
                contrasts: from..to,
                variable,
                partner: None,
                covariate: None,
            }
        });
        let effect_terms = (0..own - mains).map(|k| Term {
            number: edges + variables + k,
            in_network: mains + k..mains + k + 1,
            baseline: first_effect + k * groups..first_effect + k * groups + 1,
            contrasts: first_effect + k * groups + 1..first_effect + (k + 1) * groups,
            variable: k / field.terms(),
            partner: None,
            covariate: Some(variables + k % field.terms()),
        });
        let terms: Vec<Term> = pair_terms.chain(main_terms).chain(effect_terms).collect();

        let mut components = vec![0; (own + edges) * groups];
        for term in &terms {
            let width = term.in_network.len();
            for (k, slot) in term.slots().enumerate() {
                components[(term.in_network.start + k % width) * groups + k / width] = slot;
            }
        }
        let selected = &terms[..if selects_main { edges + variables } else { edges }];
        let layout = Layout::new(fixed, selected.iter().map(|term| term.contrasts.len()));
        let coefficients = (0..(groups + 1) * groups)
            .map(|k| coefficient(groups, k / groups, k % groups))
            .collect();
        Self { groups, variables, coefficients, components, terms, layout }
    }

    /// The number of groups.
    #[inline]
    pub fn groups(&self) -> usize {
        self.groups
    }

    /// The number of variables.
    pub fn variables(&self) -> usize {
        self.variables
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
        pair_count(self.variables) + variable
    }

    /// The terms of a variable's conditional: its main effects, its pairs in order, and its
    /// covariate effects.
    pub(super) fn terms_of(&self, i: usize) -> impl Iterator<Item = &Term> {
        let edges =
            (0..i).chain(i + 1..self.variables).map(move |j| pair_index(self.variables, i, j));
        let effects = self.terms[self.main_term(self.variables)..].iter();
        let own = std::iter::once(self.main_term(i)).chain(edges).map(|term| &self.terms[term]);
        own.chain(effects.filter(move |term| term.variable == i))
    }

    /// The terms that change in a move of `term`: the main effects of its ends, and itself.
    #[inline]
    pub(super) fn moved_with(&self, term: usize) -> impl Iterator<Item = usize> + use<> {
        let Term { variable, partner, covariate, .. } = self.terms[term];
        let ends = [partner.or(covariate).map(|_| variable), partner];
        ends.map(|end| end.map(|end| self.main_term(end))).into_iter().flatten().chain([term])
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
