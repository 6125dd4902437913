//! The joint distribution at given parameters, and its full conditionals.

mod association;
mod budget;
mod chains;
mod conditionals;
mod correction;
mod disclosure;
mod family;
mod incomplete;
mod marginal;
mod matching;
mod partial;
mod per_sd;
mod search;
mod variable;

pub(crate) use association::{PairEnd, discrete_size, mixed_size};
pub(crate) use budget::Resources;
pub(crate) use chains::{CHAINS, Chains};
pub(crate) use conditionals::{Conditionals, NormalSummary};
pub(crate) use correction::MomentCorrection;
pub(crate) use family::{DataMoments, ExponentialFamily};
pub(crate) use marginal::DiscreteMarginal;
pub(crate) use matching::{Goal, WeightedStates};
pub(crate) use partial::PartialMoments;
pub(crate) use search::MleSearch;
pub use variable::Variable;

use std::sync::Arc;

use ndarray::{ArrayView1, ArrayView2, Axis};
use rand::RngExt;

use crate::data::{Coding, Kind, Scale, Table, Units};
use crate::error::{Error, Result, require};
use crate::kernel::{Categories, Cholesky, Matrix, add_scaled, fill_uniform};
use crate::model::Parameter;
use crate::pairs::pairs;
use crate::random::{self, Stream};

/// The rows that one task handles.
pub(crate) const CHUNK: usize = 256;

/// A Markov random field with given parameters:
///
/// log p(z) = Σ_i μ_i(z_i) + 2 Σ_{i<j} ω_ij z_i z_j − ½ (y − m)ᵀΘ(y − m) + const.
///
/// The first sum runs over the discrete scores and the second over the pairs that have one; y are
/// the continuous scores, and Θ_ij = −2ω_ij. Any covariates add to m and to the slopes of the μ_i,
/// and follow the variables in a row of values.
#[derive(Clone, Debug)]
pub struct Joint {
    pub(crate) variables: Vec<Variable>,
    pub(crate) potentials: Vec<NodePotential>,
    /// For each variable i, every j with its coupling 2ω_ij ≠ 0. The covariates' *terms* (the
    /// columns of their design matrix) are listed too, with their coefficients of z_i, and are
    /// numbered after the variables.
    pub(crate) neighbours: Vec<Vec<(usize, f64)>>,
    pub(crate) covariates: Arc<[Coding]>,
    /// Variable × term: the covariates' effects.
    pub(crate) effects: Matrix,
    /// If this distribution comes from a fit: that fit's correction, and the index of the posterior
    /// draw, or `None` at the posterior means.
    pub(crate) correction: Option<(Arc<MomentCorrection>, Option<usize>)>,
}

/// The part of the log density that involves one variable alone.
#[derive(Clone, Debug)]
pub(crate) enum NodePotential {
    /// μ_i, by code.
    Discrete(Categories),
    /// m_i and Θ_ii.
    Continuous { mean: f64, precision: f64 },
}

impl NodePotential {
    /// μ_i by code; empty for a continuous variable.
    fn logs(&self) -> &[f64] {
        match self {
            Self::Discrete(mains) => mains.logs(),
            Self::Continuous { .. } => &[],
        }
    }
}

impl Joint {
    /// The distribution with these parameters of `variables`. Those that are not listed are zero.
    ///
    /// # Panics
    /// If a parameter does not belong to `variables`.
    pub(crate) fn new(
        variables: &[Variable],
        parameters: impl IntoIterator<Item = (Parameter, f64)>,
    ) -> Self {
        Self::given(variables, Arc::default(), parameters)
    }

    /// Like [`new`](Self::new), but conditional on some `covariates`.
    pub(crate) fn given(
        variables: &[Variable],
        covariates: Arc<[Coding]>,
        parameters: impl IntoIterator<Item = (Parameter, f64)>,
    ) -> Self {
        let mut effects = Matrix::zeros(variables.len(), Coding::terms(&covariates).count());
        // The main effect of each code, or the mean and the precision.
        let zeros = |variable: &Variable| vec![0.0; variable.categories().unwrap_or(2)];
        let mut values: Vec<Vec<f64>> = variables.iter().map(zeros).collect();
        let mut neighbours = vec![Vec::new(); variables.len()];
        for (parameter, value) in parameters {
            match parameter {
                Parameter::Threshold { variable, category } => values[variable][category] = value,
                Parameter::Linear { variable } | Parameter::Quadratic { variable } => {
                    let power = if matches!(parameter, Parameter::Linear { .. }) { 1 } else { 2 };
                    for (code, main) in values[variable].iter_mut().enumerate() {
                        *main += value * variables[variable].score(code as f64).powi(power);
                    }
                }
                Parameter::Mean { variable } => values[variable][0] = value,
                Parameter::Precision { variable } => values[variable][1] = value,
                Parameter::Weight { a, b } if value != 0.0 => {
                    neighbours[a].push((b, 2.0 * value));
                    neighbours[b].push((a, 2.0 * value));
                }
                Parameter::Effect { variable, term } => effects[(variable, term)] = value,
                Parameter::Weight { .. } | Parameter::TotalEffect { .. } => {}
            }
        }
        let potentials =
            variables.iter().zip(values).map(|(variable, values)| match variable.kind {
                Kind::Discrete(_) => NodePotential::Discrete(Categories::new(values)),
                Kind::Continuous => {
                    NodePotential::Continuous { mean: values[0], precision: values[1] }
                }
            });
        let potentials: Vec<NodePotential> = potentials.collect();
        for (i, neighbours) in neighbours.iter_mut().enumerate().filter(|_| effects.columns() > 0) {
            let mut slopes = effects.row(i)[..effects.columns()].to_vec();
            // A shift Az of the means is the slope ΘAz.
            if let NodePotential::Continuous { precision, .. } = potentials[i] {
                slopes.iter_mut().for_each(|slope| *slope *= precision);
                let continuous =
                    neighbours.iter().filter(|&&(j, _)| variables[j].kind == Kind::Continuous);
                continuous
                    .for_each(|&(j, coupling)| add_scaled(&mut slopes, -coupling, effects.row(j)));
            }
            neighbours.extend((variables.len()..).zip(slopes));
        }
        let variables = variables.to_vec();
        Self { variables, potentials, neighbours, covariates, effects, correction: None }
    }

    /// The distribution of the columns of `table`, whose rows are not used, from a user's matrices.
    ///
    /// `main` has for each variable its thresholds, its linear and quadratic effects, or its mean.
    /// The symmetric `pairwise` has Θ, diagonal included, where both variables are continuous, and
    /// ω elsewhere.
    pub fn from_matrices(
        table: &Table,
        main: &[Vec<f64>],
        pairwise: ArrayView2<'_, f64>,
    ) -> Result<Self> {
        table.refuse_unordered("but a matrix of weights has just one for each pair")?;
        let variables = Variable::all(table, std::iter::repeat(Units::IDENTITY));
        let p = variables.len();
        require(main.len() == p, "main", &format!("must have {p} rows"), main.len())?;
        let shape = format!("{} × {}", pairwise.nrows(), pairwise.ncols());
        require(pairwise.dim() == (p, p), "pairwise", &format!("must be {p} × {p}"), shape)?;
        let continuous = |i: usize| variables[i].kind == Kind::Continuous;
        let mut parameters = Vec::new();
        for (variable, (column, given)) in table.columns().iter().zip(main).enumerate() {
            let (wanted, what) = main_effects(variable, column.kind);
            let requirement = format!("must have {what} for {:?}", column.name);
            let suits = given.len() == wanted.len() && given.iter().all(|x| x.is_finite());
            require(suits, "main", &requirement, format!("{given:?}"))?;
            parameters.extend(wanted.into_iter().zip(given.iter().copied()));
            if continuous(variable) {
                parameters
                    .push((Parameter::Precision { variable }, pairwise[(variable, variable)]));
            }
        }
        let finite = (0..p).all(|i| !continuous(i) || pairwise[(i, i)].is_finite());
        require(finite, "pairwise", "must have finite precisions", pairwise.diag())?;
        for (a, b) in pairs(p) {
            let (entry, mirror) = (pairwise[(a, b)], pairwise[(b, a)]);
            // A matrix that was computed as an inverse is symmetric only up to rounding.
            if !(entry.is_finite() && (entry - mirror).abs() <= 1e-8 * entry.abs().max(1.0)) {
                let [a, b] = [a, b].map(|end| &table.columns()[end].name);
                let found = format!("has {entry} and {mirror} for {a:?} and {b:?}");
                let problem = format!("must be finite and symmetric, but {found}");
                return Err(Error::argument("pairwise", problem));
            }
            let weight = if continuous(a) && continuous(b) { -0.5 * entry } else { entry };
            parameters.push((Parameter::Weight { a, b }, weight));
        }
        let joint = Self::new(&variables, parameters);
        let problem = "must be a positive definite precision matrix on the continuous variables";
        joint.factor().map_err(|_| Error::argument("pairwise", problem))?;
        Ok(joint)
    }

    /// The variables.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// The discrete variables, and the continuous ones.
    pub(crate) fn by_kind(&self) -> (Vec<usize>, Vec<usize>) {
        (0..self.variables.len()).partition(|&i| self.variables[i].kind != Kind::Continuous)
    }

    /// m_i, or zero for a discrete variable or a term.
    pub(crate) fn mean(&self, i: usize) -> f64 {
        if let Some(&NodePotential::Continuous { mean, .. }) = self.potentials.get(i) {
            mean
        } else {
            0.0
        }
    }

    /// Adds `step` to the coupling of discrete variable i with j, which is a variable or a term.
    fn add_coupling(&mut self, i: usize, j: usize, step: f64) {
        let order = self.variables.len();
        for (end, other) in [(i, j), (j, i)].into_iter().filter(|ends| ends.0 < order) {
            match self.neighbours[end].iter_mut().find(|(k, _)| *k == other) {
                Some((_, coupling)) => *coupling += step,
                None => self.neighbours[end].push((other, step)),
            }
        }
        if j >= order {
            self.effects[(i, j - order)] += step;
        }
    }

    /// The Cholesky factor of Θ.
    pub(crate) fn factor(&self) -> Result<Cholesky> {
        let theta = self.precision();
        Ok(Cholesky::of(&theta, theta.rows())?)
    }

    /// The precision matrix Θ of the continuous variables.
    fn precision(&self) -> Matrix {
        let continuous = self.by_kind().1;
        let mut theta = Matrix::zeros(continuous.len(), continuous.len());
        for (k, &i) in continuous.iter().enumerate() {
            if let NodePotential::Continuous { precision, .. } = self.potentials[i] {
                theta[(k, k)] = precision;
            }
            for &(j, coupling) in &self.neighbours[i] {
                if let Ok(l) = continuous.binary_search(&j) {
                    theta[(k, l)] = -coupling;
                }
            }
        }
        theta
    }

    /// Writes the conditional of variable i given the other `scores` (variable × row), for each
    /// row. For a discrete variable that is the slope r in P(c) ∝ exp(μ_i(c) + c·r), and for a
    /// continuous one the mean.
    pub(crate) fn condition(&self, i: usize, scores: &Matrix, out: &mut [f64]) {
        let neighbours = self.neighbours[i].iter().copied();
        scores.combine_rows(neighbours.clone(), out);
        if let NodePotential::Continuous { mean, precision } = self.potentials[i] {
            let centre: f64 = neighbours.map(|(j, coupling)| coupling * self.mean(j)).sum();
            let variance = precision.recip();
            out.iter_mut().for_each(|rest| *rest = mean + (*rest - centre) * variance);
        }
    }

    /// Draws scores of variable i, given what [`condition`](Self::condition) wrote.
    pub(crate) fn draw(&self, i: usize, given: &[f64], rng: &mut Stream, out: &mut [f64]) {
        match &self.potentials[i] {
            NodePotential::Discrete(mains) => {
                fill_uniform(rng.random(), out);
                mains.quantiles_in_place(given, self.variables[i].score(0.0), out);
            }
            NodePotential::Continuous { precision, .. } => {
                let sd = precision.sqrt().recip();
                for (out, mean) in out.iter_mut().zip(given) {
                    *out = mean + sd * random::normal(rng);
                }
            }
        }
    }
}

/// The main effects of a variable, and how a message asks for them.
fn main_effects(variable: usize, kind: Kind) -> (Vec<Parameter>, String) {
    match kind {
        Kind::Discrete(Scale { categories, baseline: None, .. }) => (
            (1..categories).map(|category| Parameter::Threshold { variable, category }).collect(),
            format!("a finite threshold for each of the codes 1 to {}", categories - 1),
        ),
        Kind::Discrete(_) => (
            vec![Parameter::Linear { variable }, Parameter::Quadratic { variable }],
            "a finite linear and quadratic effect".into(),
        ),
        Kind::Continuous => (vec![Parameter::Mean { variable }], "one finite mean".into()),
    }
}

impl Joint {
    /// The number of values in a row: those of the variables, and then of the covariates.
    pub fn width(&self) -> usize {
        self.variables.len() + Coding::of_columns(&self.covariates).len()
    }

    /// Refuses `values` that are neither missing nor such as their columns can take.
    pub(crate) fn check(&self, values: ArrayView2<'_, f64>) -> Result<()> {
        let requirement = "must have a column for each variable and covariate";
        require(values.ncols() == self.width(), "newdata", requirement, values.ncols())?;
        for (k, column) in values.axis_iter(Axis(1)).enumerate() {
            let is_legal = |x: f64| match self.variables.get(k).map(Variable::categories) {
                Some(Some(categories)) => x.fract() == 0.0 && (0.0..categories as f64).contains(&x),
                Some(None) => x.is_finite(),
                None => self.covariates[k - self.variables.len()].admits(x),
            };
            if let Some(x) = column.iter().find(|&&x| !(x.is_nan() || is_legal(x))) {
                let problem = format!("has {x}, which its column cannot take");
                return Err(Error::argument("newdata", problem));
            }
        }
        Ok(())
    }

    /// Refuses rows that lack a covariate.
    pub(crate) fn require_covariates(&self, values: ArrayView2<'_, f64>) -> Result<()> {
        let covariates = values.split_at(Axis(1), self.variables.len()).1;
        let lacking = covariates.iter().filter(|x| x.is_nan()).count();
        require(lacking == 0, "newdata", "must have no missing covariates", lacking)
    }

    /// The terms of the covariates in a `row` of values; zero where one is missing.
    pub(crate) fn terms<'a>(&'a self, row: ArrayView1<'a, f64>) -> impl Iterator<Item = f64> {
        Coding::row(&self.covariates, |c| row[self.variables.len() + c]).into_iter()
    }

    /// The scores of `values` and then their terms, each for all rows, with zero for a missing cell.
    pub(crate) fn scores(&self, values: ArrayView2<'_, f64>) -> Matrix {
        let order = self.variables.len();
        let score = |i: usize, row: usize| match self.variables.get(i) {
            Some(variable) if !values[(row, i)].is_nan() => variable.score(values[(row, i)]),
            _ => 0.0,
        };
        let mut scores = Matrix::from_fn(order + self.effects.columns(), values.nrows(), score);
        for (row, values) in values.rows().into_iter().enumerate() {
            self.terms(values).zip(order..).for_each(|(term, j)| scores[(j, row)] = term);
        }
        scores
    }
}
