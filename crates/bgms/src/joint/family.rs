//! The discrete variables of a distribution as an exponential family with natural parameter θ.
//!
//! Its statistics are those of [`States`]: an indicator for each category, whose coefficient is a
//! *potential*, and a product for each pair, whose coefficient is a *coupling*. A *term* is a
//! column of the covariates' design matrix.

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{CHAINS, Chains, DiscreteMarginal, Joint, NodePotential, Resources, Variable};
use crate::data::Kind;
use crate::error::{Error, Result};
use crate::kernel::{Categories, Matrix, add_scaled, dot};
use crate::model::{Levels, States};
use crate::pairs::pairs;
use crate::progress::Progress;
use crate::random::{self, Stream};

/// The sufficient statistics of some rows, for the likelihood of their discrete variables.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct DataMoments {
    /// The mean code of each variable, and the mean of each term.
    pub centres: Vec<f64>,
    /// The mean of each statistic.
    pub means: Vec<f64>,
    /// The effective number of rows.
    pub rows: f64,
    /// The variables whose covariances a shared fit does not keep. Their pairs have a mean of 0.
    pub withheld: Vec<usize>,
}

impl DataMoments {
    /// Whether the covariance of a pair is known.
    pub fn has_pair(&self, i: usize, j: usize) -> bool {
        !self.withheld.contains(&i) && !self.withheld.contains(&j)
    }
}

/// The exponential family, with the covariates at which it is sampled.
#[derive(Clone, Debug)]
pub(crate) struct ExponentialFamily {
    pub levels: Levels,
    /// Every pair of variables, and of a variable and a term.
    pub pairs: Vec<(usize, usize)>,
    pub variables: Vec<Variable>,
    /// The index in the [`Joint`] of each discrete variable and each term.
    pub columns: Vec<usize>,
    /// The terms of each row of the data, and a sampler of those rows by their weights.
    covariates: Option<(Vec<Vec<f64>>, WeightedIndex<f64>)>,
}

impl ExponentialFamily {
    /// The family of `joint`, with its statistics centred at `centres`. It has no rows of
    /// covariates, so it can be sampled only if `joint` has none.
    pub fn new(joint: &Joint, centres: Vec<f64>) -> Result<Self> {
        let (mut columns, order) = (joint.by_kind().0, joint.variables.len());
        let variables: Vec<Variable> =
            columns.iter().map(|&i| joint.variables[i].clone()).collect();
        columns.extend(order..order + joint.effects.columns());
        if centres.len() != columns.len() {
            return Err(Error::Damaged("its means do not match its variables".into()));
        }
        Ok(Self {
            levels: Levels::new(variables.iter().filter_map(Variable::categories), centres),
            pairs: pairs(columns.len()).filter(|pair| pair.0 < variables.len()).collect(),
            covariates: None,
            variables,
            columns,
        })
    }

    /// The family of `joint`, and the moments of `scores` (variable or term × row) under these
    /// `weights`. The effective number of rows is `rows`.
    pub fn observe(
        joint: &Joint,
        scores: &Matrix,
        weights: &[f64],
        rows: f64,
    ) -> Result<(Self, DataMoments)> {
        let (order, total) = (joint.variables.len(), weights.iter().sum::<f64>());
        let values = |j: usize| scores.row(j)[..weights.len()].iter();
        let codes = codes_of(joint, scores, weights.len());
        let terms: Vec<Vec<f64>> =
            (order..scores.rows()).map(|j| values(j).copied().collect()).collect();
        let sum =
            |column: &Vec<u8>| column.iter().zip(weights).map(|(&c, w)| f64::from(c) * w).sum();
        let sums = codes.iter().map(sum).chain(terms.iter().map(|column| dot(column, weights)));
        let centres: Vec<f64> = sums.map(|sum: f64| sum / total).collect();

        let mut family = Self::new(joint, centres.clone())?;
        let states = States::new(family.levels.clone(), codes, &terms);
        let means = states.sums(&family.pairs, &states.by_state(|row| weights[row] / total));
        let by_row = (0..weights.len()).map(|row| terms.iter().map(|column| column[row]).collect());
        let row_sampler = WeightedIndex::new(weights).ok().filter(|_| !terms.is_empty());
        family.covariates = row_sampler.map(|row_sampler| (by_row.collect(), row_sampler));
        Ok((family, DataMoments { centres, means, rows, withheld: Vec::new() }))
    }

    /// θ of independent variables that have about the category shares of `moments`. Those with
    /// quadratic potentials are uniform.
    pub fn independent(&self, moments: &DataMoments) -> Vec<f64> {
        let mut theta = vec![0.0; self.dimension()];
        let free = (0..self.variables.len()).filter(|&i| !self.is_quadratic(i));
        for k in free.flat_map(|i| self.levels.places(i)) {
            theta[k] = (moments.means[k] + 0.5 / moments.rows).ln();
        }
        theta
    }

    /// The mean over the variables of the kurtosis of their codes; 0 for one that is constant.
    pub fn mean_kurtosis(&self, moments: &DataMoments) -> f64 {
        let kurtosis = |i: usize| {
            let shares = self.levels.of(i).iter().zip(&moments.means[self.levels.places(i)]);
            let moment =
                |power| shares.clone().map(|(x, share)| share * x.powi(power)).sum::<f64>();
            if moment(2) > 1e-12 { moment(4) / moment(2).powi(2) } else { 0.0 }
        };
        (0..self.variables.len()).map(kurtosis).sum::<f64>() / self.variables.len() as f64
    }

    /// The number of statistics.
    pub fn dimension(&self) -> usize {
        self.levels.count() + self.pairs.len()
    }

    pub fn has_covariates(&self) -> bool {
        self.columns.len() > self.variables.len()
    }

    /// Whether a variable's potentials are quadratic, as those of a Blume-Capel variable are.
    pub fn is_quadratic(&self, i: usize) -> bool {
        matches!(self.variables[i].kind, Kind::Discrete(scale) if scale.baseline.is_some())
    }

    /// Centring the products moves part of each coupling into the potentials. This adds `sign`
    /// times that part to the potentials of θ.
    fn recentre(&self, theta: &mut [f64], sign: f64) {
        let (potentials, couplings) = theta.split_at_mut(self.levels.count());
        let offset = |j: usize| {
            let centre = self.levels.centres[j];
            self.variables.get(j).map_or(centre, |variable| variable.score(centre))
        };
        let mut slopes = vec![0.0; self.columns.len()];
        for (&(i, j), coupling) in self.pairs.iter().zip(&*couplings) {
            slopes[i] += coupling * offset(j);
            slopes[j] += coupling * offset(i);
        }
        for i in 0..self.variables.len() {
            add_scaled(&mut potentials[self.levels.places(i)], sign * slopes[i], self.levels.of(i));
        }
    }

    /// The natural parameter θ of `joint`.
    pub fn natural(&self, joint: &Joint) -> Result<Vec<f64>> {
        let (DiscreteMarginal { field, by_term, .. }, order) =
            (DiscreteMarginal::of(joint)?, self.variables.len());
        let mut theta: Vec<f64> =
            field.potentials.iter().flat_map(NodePotential::logs).copied().collect();
        for (i, neighbours) in field.neighbours.iter().enumerate() {
            let mut row = [&vec![0.0; order], &by_term.row(i)[..by_term.columns()]].concat();
            neighbours.iter().for_each(|&(j, coupling)| row[j] = coupling);
            theta.extend(&row[i + 1..]);
        }
        self.recentre(&mut theta, 1.0);
        Ok(theta)
    }

    /// `joint` with the marginal of its discrete variables set to θ. The conditional of the
    /// continuous variables given those is unchanged.
    pub fn with_natural(&self, joint: &Joint, theta: &[f64]) -> Result<Joint> {
        let (mut joint, mut step) = (joint.clone(), theta.to_vec());
        add_scaled(&mut step, -1.0, &self.natural(&joint)?);
        self.recentre(&mut step, -1.0);
        for (i, &column) in self.columns[..self.variables.len()].iter().enumerate() {
            let mut logs = joint.potentials[column].logs().to_vec();
            add_scaled(&mut logs, 1.0, &step[self.levels.places(i)]);
            joint.potentials[column] = NodePotential::Discrete(Categories::new(logs));
        }
        for (&(i, j), &step) in self.pairs.iter().zip(&step[self.levels.count()..]) {
            if step != 0.0 {
                joint.add_coupling(self.columns[i], self.columns[j], step);
            }
        }
        Ok(joint)
    }

    /// Runs chains until they have converged to `joint`.
    pub fn sampler(&self, joint: &Joint, resources: &mut Resources) -> Result<StateSampler<'_>> {
        let marginal = DiscreteMarginal::of(joint)?;
        let rows = self.covariates.iter().flat_map(|(rows, _)| rows).cloned();
        Ok(StateSampler { chains: marginal.converge(rows, resources)?, marginal, family: self })
    }
}

/// The codes of each discrete variable in so many `rows` of `scores`.
pub(super) fn codes_of(joint: &Joint, scores: &Matrix, rows: usize) -> Vec<Vec<u8>> {
    let column = |i: usize| {
        scores.row(i)[..rows].iter().map(|&score| joint.variables[i].value(score) as u8).collect()
    };
    joint.by_kind().0.into_iter().map(column).collect()
}

/// Markov chains that have converged to one member of a family.
pub(crate) struct StateSampler<'a> {
    family: &'a ExponentialFamily,
    marginal: DiscreteMarginal,
    pub chains: Chains,
}

impl StateSampler<'_> {
    /// Makes the states cheaper and somewhat correlated; see [`Chains::less_thinned`].
    pub fn less_thinned(self) -> Self {
        Self { chains: self.chains.less_thinned(), ..self }
    }

    /// The sweeps that `count` states take.
    pub fn sweeps_for(&self, count: usize) -> usize {
        self.chains.sweeps_for(count)
    }

    /// At least `count` states.
    pub fn states(&self, count: usize, rng: &mut Stream, progress: &Progress) -> Result<States> {
        let (family, mut chains) = (self.family, self.chains.clone());
        let mut codes = vec![Vec::new(); family.variables.len()];
        let mut terms = vec![Vec::new(); family.columns.len() - codes.len()];
        for _ in 0..count.div_ceil(CHAINS) {
            if let Some((rows, row_sampler)) = &family.covariates {
                for chain in 0..CHAINS {
                    let row = &rows[rng.sample(row_sampler)];
                    chains.set_offsets(chain, self.marginal.offsets(row));
                    terms.iter_mut().zip(row).for_each(|(column, &term)| column.push(term));
                }
            }
            let scores = chains.next(rng, progress)?;
            for (i, (column, variable)) in codes.iter_mut().zip(&family.variables).enumerate() {
                let lowest = variable.score(0.0);
                column.extend(scores.row(i).iter().map(|score| (score - lowest) as u8));
            }
        }
        Ok(States::new(family.levels.clone(), codes, &terms))
    }

    /// The mean of each statistic over at least `count` states, on the current rayon pool.
    pub fn means(&self, count: usize, seed: u64, progress: &Progress) -> Result<Vec<f64>> {
        const BATCH: usize = 1 << 14;
        let batches = count.div_ceil(BATCH);
        let batch = |number: usize| {
            let size = count.div_ceil(batches);
            let states = self.states(size, &mut random::stream(seed, number as u64), progress)?;
            let share = ((states.len() * batches) as f64).recip();
            Ok(states.sums(&self.family.pairs, &states.by_state(|_| share)))
        };
        let parts: Vec<Vec<f64>> =
            (0..batches).into_par_iter().map(batch).collect::<Result<_>>()?;
        let mut means = vec![0.0; self.family.dimension()];
        parts.iter().for_each(|part| add_scaled(&mut means, 1.0, part));
        Ok(means)
    }
}
