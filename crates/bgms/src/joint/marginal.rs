//! The distribution of the discrete variables alone.
//!
//! With B the weights between the discrete scores x and the continuous y, and G = 2BΘ⁻¹, y given x
//! is N(m + Gᵀx, Θ⁻¹). Marginally, x is a discrete Markov random field with GBᵀ added to its
//! weights, diagonal included, and 2Bm to its slopes. In each row, covariates shift m and add
//! *offsets* to the slopes of x.

use super::{Chains, Joint, NodePotential, Resources};
use crate::error::{Result, require};
use crate::kernel::{Categories, Cholesky, Matrix, add_scaled, dot};

/// Beside larger terms, rounding would erase the moderate ones.
const LARGEST_EFFECT: f64 = 1e9;

/// A joint distribution, factored into the marginal of x and the conditional of y given x.
pub(crate) struct DiscreteMarginal {
    pub(super) field: Joint,
    /// Discrete variable × term: the offset for each unit of the term.
    pub(super) by_term: Matrix,
    /// The Cholesky factor of Θ.
    pub factor: Cholesky,
    /// G: discrete × continuous.
    pub regression: Matrix,
}

impl DiscreteMarginal {
    pub fn of(joint: &Joint) -> Result<Self> {
        let ((discrete, continuous), factor) = (joint.by_kind(), joint.factor()?);
        let mut regression = Matrix::zeros(discrete.len(), continuous.len());
        let mut by_term = Matrix::zeros(discrete.len(), joint.effects.columns());
        for (row, &i) in discrete.iter().enumerate() {
            add_scaled(by_term.row_mut(row), 1.0, joint.effects.row(i));
            for (k, coupling) in couplings(joint, i, &continuous) {
                regression[(row, k)] = coupling;
                add_scaled(by_term.row_mut(row), coupling, joint.effects.row(continuous[k]));
            }
            factor.solve_in_place(regression.row_mut(row));
        }
        let field = discrete_marginal(joint, &regression);
        let weights = field.neighbours.iter().flatten().map(|&(_, coupling)| coupling);
        let mains = field.potentials.iter().flat_map(NodePotential::logs);
        for effect in weights.chain(mains.copied()) {
            let requirement = "must give the discrete variables effects of at most 1e9";
            let is_moderate = effect.abs() <= LARGEST_EFFECT;
            require(is_moderate, "the parameters", requirement, format_args!("{effect:e}"))?;
        }
        Ok(Self { field, by_term, factor, regression })
    }

    /// What these `terms` add to the slope of each discrete variable.
    pub fn offsets(&self, terms: &[f64]) -> impl Iterator<Item = f64> {
        (0..self.by_term.rows()).map(move |k| dot(terms, self.by_term.row(k)))
    }

    /// Chains that have converged under low, middling and high offsets, which are chosen among the
    /// first `rows` of terms.
    pub fn converge(
        &self,
        rows: impl Iterator<Item = Vec<f64>>,
        resources: &mut Resources,
    ) -> Result<Chains> {
        let rows = rows.take(if self.by_term.columns() > 0 { 200 } else { 0 });
        let mut all: Vec<Vec<f64>> = rows.map(|terms| self.offsets(&terms).collect()).collect();
        all.sort_by(|a, b| a.iter().sum::<f64>().total_cmp(&b.iter().sum()));
        let typical =
            [1, 5, 9].iter().filter_map(|tenths| all.get(all.len() * tenths / 10).cloned());
        Chains::converge(&self.field, &Vec::from_iter(typical), resources)
    }
}

/// The neighbours of variable i that are `among` some variables: the index of each there, and its
/// 2ω.
fn couplings<'a>(
    joint: &'a Joint,
    i: usize,
    among: &'a [usize],
) -> impl Iterator<Item = (usize, f64)> + Clone {
    joint.neighbours[i].iter().filter_map(|&(j, w)| Some((among.binary_search(&j).ok()?, w)))
}

/// The distribution of the discrete variables alone.
fn discrete_marginal(joint: &Joint, regression: &Matrix) -> Joint {
    let (discrete, continuous) = joint.by_kind();
    let mut marginal = Joint::new(&[], []);
    for (index, &i) in discrete.iter().enumerate() {
        let cross: Vec<_> = couplings(joint, i, &continuous).collect();
        let induced = |other| cross.iter().map(|&(k, w)| w * regression[(other, k)]).sum();
        let mut total: Vec<f64> = (0..discrete.len()).map(induced).collect();
        couplings(joint, i, &discrete).for_each(|(other, coupling)| total[other] += coupling);
        let curvature = 0.5 * std::mem::take(&mut total[index]);
        let slope: f64 = cross.iter().map(|&(k, w)| w * joint.mean(continuous[k])).sum();

        let (variable, NodePotential::Discrete(mains)) =
            (&joint.variables[i], &joint.potentials[i])
        else {
            continue;
        };
        let logs = mains.logs().iter().enumerate().map(|(code, log)| {
            let score = variable.score(code as f64);
            log + score * (slope + curvature * score)
        });
        marginal.variables.push(variable.clone());
        marginal.potentials.push(NodePotential::Discrete(Categories::new(logs.collect())));
        let neighbours = total.into_iter().enumerate().filter(|&(_, w)| w != 0.0);
        marginal.neighbours.push(neighbours.collect());
    }
    marginal
}
