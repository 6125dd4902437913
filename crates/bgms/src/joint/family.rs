//! The discrete variables of a distribution as an exponential family, in the statistics of
//! [`States`] for all pairs, and the means that data give those.

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::disclosure::revealing_columns;
use super::{Budget, CHAINS, Chains, Joint, Marginal, Own, Variable};
use crate::data::Kind;
use crate::error::{Error, Result};
use crate::kernel::{Categories, Matrix, add_scaled, dot};
use crate::model::{Levels, States};
use crate::pairs::pairs;
use crate::progress::Progress;
use crate::random::{self, Stream};

/// All that the discrete variables' likelihood needs of some rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Moments {
    /// The mean code of each variable, and the mean of each term.
    pub centres: Vec<f64>,
    /// The mean of each statistic.
    pub means: Vec<f64>,
    /// The effective number of rows.
    pub rows: f64,
    /// The variables whose covariances a shared fit does not keep. Their pairs have a mean of 0.
    pub withheld: Vec<usize>,
}

impl Moments {
    /// Whether the covariance of a pair is known.
    pub fn has_pair(&self, i: usize, j: usize) -> bool {
        !self.withheld.contains(&i) && !self.withheld.contains(&j)
    }
}

/// The family, with the covariates at which it is sampled.
#[derive(Clone, Debug)]
pub(crate) struct Family {
    pub levels: Levels,
    /// Every pair of variables, and of a variable and a term.
    pub pairs: Vec<(usize, usize)>,
    pub variables: Vec<Variable>,
    /// The number of each variable and term in a whole distribution.
    pub columns: Vec<usize>,
    /// The terms of each row, and the weight with which it is drawn.
    covariates: Option<(Vec<Vec<f64>>, WeightedIndex<f64>)>,
}

impl Family {
    /// That of `joint`, about these `centres`. It can be sampled only if there are no covariates.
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

    /// The family of `joint` and the moments of its `scores` (variable or term × row), which have
    /// these `weights` and are worth so many `rows`.
    pub fn observe(
        joint: &Joint,
        scores: &Matrix,
        weights: &[f64],
        rows: f64,
    ) -> Result<(Self, Moments)> {
        let (order, total) = (joint.variables.len(), weights.iter().sum::<f64>());
        let values = |j: usize| scores.row(j)[..weights.len()].iter();
        let codes = codes_of(joint, scores, weights.len());
        let terms: Vec<Vec<f64>> =
            (order..scores.rows()).map(|j| values(j).copied().collect()).collect();
        let sum = |own: &Vec<u8>| own.iter().zip(weights).map(|(&c, w)| f64::from(c) * w).sum();
        let sums = codes.iter().map(sum).chain(terms.iter().map(|own| dot(own, weights)));
        let centres: Vec<f64> = sums.map(|sum: f64| sum / total).collect();

        let mut family = Self::new(joint, centres.clone())?;
        let states = States::new(family.levels.clone(), codes, &terms);
        let means = states.sums(&family.pairs, &states.by_state(|row| weights[row] / total));
        let by_row = (0..weights.len()).map(|row| terms.iter().map(|own| own[row]).collect());
        let chances = WeightedIndex::new(weights).ok().filter(|_| !terms.is_empty());
        family.covariates = chances.map(|chances| (by_row.collect(), chances));
        Ok((family, Moments { centres, means, rows, withheld: Vec::new() }))
    }

    /// The moments of [`observe`](Self::observe), less the covariances that would give away somebody's
    /// answers. None is kept if there are covariates, since only the rows can simulate those.
    pub fn shareable_moments(
        joint: &Joint,
        scores: &Matrix,
        weights: &[f64],
        rows: f64,
        progress: &Progress,
    ) -> Result<Moments> {
        let (family, mut moments) = Self::observe(joint, scores, weights, rows)?;
        moments.withheld = if family.has_covariates() {
            (0..family.variables.len()).collect()
        } else {
            revealing_columns(&codes_of(joint, scores, weights.len()), weights, progress)?
        };
        for (k, &(i, j)) in (family.levels.count()..).zip(&family.pairs) {
            if !moments.has_pair(i, j) {
                moments.means[k] = 0.0;
            }
        }
        Ok(moments)
    }

    /// θ of independent variables that have about the category shares of `moments`. Those with
    /// quadratic potentials are uniform.
    pub fn independent(&self, moments: &Moments) -> Vec<f64> {
        let mut theta = vec![0.0; self.dimension()];
        let free = (0..self.variables.len()).filter(|&i| !self.is_quadratic(i));
        for k in free.flat_map(|i| self.levels.places(i)) {
            theta[k] = (moments.means[k] + 0.5 / moments.rows).ln();
        }
        theta
    }

    /// The mean over the variables of the kurtosis of their codes; 0 for one that is constant.
    pub fn mean_kurtosis(&self, moments: &Moments) -> f64 {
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

    /// Adds `sign` times what centring takes from the couplings of θ to its potentials.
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

    /// θ of a distribution.
    pub fn natural(&self, joint: &Joint) -> Result<Vec<f64>> {
        let (Marginal { field, by_term, .. }, order) = (Marginal::of(joint)?, self.variables.len());
        let mut theta: Vec<f64> = field.own.iter().flat_map(Own::logs).copied().collect();
        for (i, neighbours) in field.neighbours.iter().enumerate() {
            let mut row = [&vec![0.0; order], &by_term.row(i)[..by_term.columns()]].concat();
            neighbours.iter().for_each(|&(j, coupling)| row[j] = coupling);
            theta.extend(&row[i + 1..]);
        }
        self.recentre(&mut theta, 1.0);
        Ok(theta)
    }

    /// `joint` with its discrete variables at θ, and the continuous ones as they are given those.
    pub fn with_natural(&self, joint: &Joint, theta: &[f64]) -> Result<Joint> {
        let (mut joint, mut step) = (joint.clone(), theta.to_vec());
        add_scaled(&mut step, -1.0, &self.natural(&joint)?);
        self.recentre(&mut step, -1.0);
        for (i, &column) in self.columns[..self.variables.len()].iter().enumerate() {
            let mut logs = joint.own[column].logs().to_vec();
            add_scaled(&mut logs, 1.0, &step[self.levels.places(i)]);
            joint.own[column] = Own::Discrete(Categories::new(logs));
        }
        for (&(i, j), &step) in self.pairs.iter().zip(&step[self.levels.count()..]) {
            if step != 0.0 {
                joint.add_coupling(self.columns[i], self.columns[j], step);
            }
        }
        Ok(joint)
    }

    /// A source of states of `joint`.
    pub fn source(
        &self,
        joint: &Joint,
        budget: &mut Budget,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<Source<'_>> {
        let (marginal, rows) =
            (Marginal::of(joint)?, self.covariates.iter().flat_map(|own| &own.0));
        Ok(Source {
            chains: marginal.settle(rows.cloned(), 0, budget, rng, progress)?,
            marginal,
            family: self,
        })
    }
}

/// The codes of each discrete variable in so many `rows` of `scores`.
fn codes_of(joint: &Joint, scores: &Matrix, rows: usize) -> Vec<Vec<u8>> {
    let column = |i: usize| {
        scores.row(i)[..rows].iter().map(|&score| joint.variables[i].value(score) as u8).collect()
    };
    joint.by_kind().0.into_iter().map(column).collect()
}

/// Markov chains that have reached a member of a family.
pub(crate) struct Source<'a> {
    family: &'a Family,
    marginal: Marginal,
    chains: Chains,
}

impl Source<'_> {
    /// The same, with states that are cheaper and somewhat correlated.
    pub fn closer(self) -> Self {
        Self { chains: self.chains.closer(), ..self }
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
            if let Some((rows, chances)) = &family.covariates {
                for chain in 0..CHAINS {
                    let row = &rows[rng.sample(chances)];
                    chains.push(chain, self.marginal.pushes(row));
                    terms.iter_mut().zip(row).for_each(|(own, &term)| own.push(term));
                }
            }
            let scores = chains.next(rng, progress)?;
            for (i, (own, variable)) in codes.iter_mut().zip(&family.variables).enumerate() {
                let lowest = variable.score(0.0);
                own.extend(scores.row(i).iter().map(|score| (score - lowest) as u8));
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
