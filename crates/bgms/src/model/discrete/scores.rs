//! Discrete observations in the form that the kernels read.

use super::rows::{merged_rows, summable};
use crate::data::{Column, Scale, Table};
use crate::kernel::{CodedColumn, Columns, Matrix, RowWeights, dot};
use crate::prior::ReferenceScale;
use crate::random::{self, Stream};

/// Discrete columns, with identical complete rows merged into one row with their total weight.
///
/// The *predictors* are the variables, and then the terms of any covariates. The score of a term z
/// is z/2, so that its effect enters a rest score as a weight does.
#[derive(Clone, Debug)]
pub struct Scores {
    scales: Vec<Scale>,
    /// For each row of the table, the index of its merged row.
    places: Vec<usize>,
    pub(super) multiplicities: RowWeights,
    /// The codes of each variable.
    pub(super) coded: Vec<CodedColumn>,
    pub(super) centrings: Vec<Centring>,
    /// Scores less their centre, a row for each predictor.
    pub(super) centred: Matrix,
    /// How often each variable takes each code. Like `products`, these are multiples of a power of 2,
    /// so imputation updates them without rounding.
    counts: Vec<Vec<f64>>,
    /// Σ code_i · code_j over the rows, with Σ code_i on the diagonal. A term counts as its centred score.
    products: Matrix,
    /// Whether no cell is missing, so that the rows never change.
    pub(super) is_complete: bool,
}

/// How a predictor is centred.
#[derive(Clone, Copy, Debug)]
pub(super) struct Centring {
    /// The mean code, which is also the variable's value in a pseudo-row.
    centre: f64,
    /// The difference between a score and its centred code.
    pub offset: f64,
    /// The largest size that a centred code can have.
    pub spread: f64,
}

impl Scores {
    /// Takes the discrete columns of `table`, about the centres of their `reference_scales`. Missing
    /// cells hold code 0 until they are set.
    pub fn new(table: &Table, reference_scales: &[ReferenceScale]) -> Self {
        let all = table.columns().iter().zip(reference_scales);
        let discrete = all.filter(|(column, _)| column.scale().is_some());
        let (columns, centres): (Vec<&Column>, Vec<f64>) =
            discrete.map(|(column, reference_scale)| (column, reference_scale.centre)).unzip();
        let scales: Vec<Scale> = columns.iter().filter_map(|column| column.scale()).collect();
        let (sizes, groups): (Vec<f64>, Vec<_>) = merged_rows(&columns, table).into_iter().unzip();
        let mut places = vec![0; groups.iter().map(Vec::len).sum()];
        for (place, group) in groups.iter().enumerate() {
            group.iter().for_each(|&row| places[row] = place);
        }
        let multiplicities = RowWeights::new(&sizes);
        let weights = multiplicities.values();

        let (p, n) = (columns.len(), groups.len());
        let raw = Matrix::from_fn(p, n, |i, v| columns[i].values[groups[v][0]].max(0.0));
        let centring = |(&centre, scale): (&f64, &Scale)| {
            let spread = centre.max((scale.categories - 1) as f64 - centre);
            Centring { centre, offset: scale.score(centre), spread }
        };
        let mut centrings: Vec<Centring> = centres.iter().zip(&scales).map(centring).collect();
        let terms = table.terms();
        let mut centred = Matrix::from_fn(p + terms.len(), n, |j, v| match j.checked_sub(p) {
            None => raw[(j, v)] - centrings[j].centre,
            Some(term) => {
                Some(0.5 * terms[term][groups[v][0]]).filter(|z| !z.is_nan()).unwrap_or(0.0)
            }
        });
        for j in p..centred.rows() {
            let offset = dot(centred.row(j), weights) / table.rows().max(1) as f64;
            centred.row_mut(j)[..n].iter_mut().for_each(|score| *score -= offset);
            let spread = centred.row(j).iter().fold(0.0, |most: f64, x| most.max(x.abs()));
            // An imputed standardised value stays within ten of the observed ones, so its score
            // within five.
            let margin = if terms[j - p].iter().any(|z| z.is_nan()) { 5.0 } else { 0.0 };
            centrings.push(Centring { centre: 0.0, offset, spread: spread + margin });
        }
        let mut counts: Vec<Vec<f64>> = scales.iter().map(|s| vec![0.0; s.categories]).collect();
        let mut products = Matrix::zeros(p, centred.rows());
        for i in 0..p {
            let weighted: Vec<f64> = raw.row(i).iter().zip(weights).map(|(x, w)| x * w).collect();
            (0..p).for_each(|j| products[(i, j)] = dot(&weighted, raw.row(j)));
            products[(i, i)] = weighted.iter().sum();
            for j in p..centred.rows() {
                let by_row = (0..n).map(|v| raw[(i, v)] * summable(weights[v] * centred[(j, v)]));
                products[(i, j)] = by_row.sum();
            }
            (0..n).for_each(|v| counts[i][raw[(i, v)] as usize] += weights[v]);
        }
        let coded = |i: usize| CodedColumn {
            categories: scales[i].categories,
            codes: raw.row(i).iter().map(|&code| code as u8).collect(),
            centre: centres[i],
        };
        Self {
            coded: (0..p).map(coded).collect(),
            centred,
            scales,
            places,
            multiplicities,
            centrings,
            counts,
            products,
            is_complete: (columns.iter().map(|column| &column.values).chain(terms))
                .all(|values| !values.iter().any(|x| x.is_nan())),
        }
    }

    /// A copy with the same variables and centres, but no rows.
    pub(super) fn without_rows(&self) -> Self {
        let emptied = |column: &CodedColumn| CodedColumn { codes: Vec::new(), ..*column };
        Self {
            scales: self.scales.clone(),
            places: Vec::new(),
            multiplicities: RowWeights::new(&[]),
            coded: self.coded.iter().map(emptied).collect(),
            centrings: self.centrings.clone(),
            centred: Matrix::zeros(self.centred.rows(), 0),
            counts: self.counts.iter().map(|counts| vec![0.0; counts.len()]).collect(),
            products: Matrix::zeros(self.products.rows(), self.products.columns()),
            is_complete: true,
        }
    }

    /// The scale of each variable.
    #[inline]
    pub fn scales(&self) -> &[Scale] {
        &self.scales
    }

    /// The score at the centre of each variable.
    pub fn centres(&self) -> impl Iterator<Item = f64> {
        self.centrings[..self.scales.len()].iter().map(|centring| centring.offset)
    }

    /// The number of variables and terms.
    #[inline]
    pub fn predictors(&self) -> usize {
        self.centrings.len()
    }

    /// Whether a predictor is a term of the covariates.
    #[inline]
    pub(super) fn is_term(&self, predictor: usize) -> bool {
        predictor >= self.scales.len()
    }

    /// The number of rows after merging.
    pub fn distinct_rows(&self) -> usize {
        self.centred.columns()
    }

    /// How often a variable takes each code.
    pub fn counts(&self, variable: usize) -> &[f64] {
        &self.counts[variable]
    }

    /// The score of a predictor in a row of the table.
    #[inline]
    pub fn score(&self, row: usize, j: usize) -> f64 {
        match self.scales.get(j) {
            Some(scale) => scale.score(f64::from(self.coded[j].codes[self.places[row]])),
            None => self.centred[(j, self.places[row])] + self.centrings[j].offset,
        }
    }

    /// Fills a cell that is missing in the table.
    pub fn set_code(&mut self, row: usize, variable: usize, code: usize) {
        let place = self.places[row];
        let old =
            usize::from(std::mem::replace(&mut self.coded[variable].codes[place], code as u8));
        if old == code {
            return;
        }
        self.centred[(variable, place)] = code as f64 - self.centrings[variable].centre;
        let (weight, step) = (self.multiplicities.values()[place], code as f64 - old as f64);
        self.products[(variable, variable)] += weight * step;
        self.counts[variable][old] -= weight;
        self.counts[variable][code] += weight;
        for other in (0..self.scales.len()).filter(|&other| other != variable) {
            let change = weight * step * f64::from(self.coded[other].codes[place]);
            self.products[(variable, other)] += change;
            self.products[(other, variable)] += change;
        }
        for term in self.scales.len()..self.predictors() {
            self.products[(variable, term)] +=
                step * summable(weight * self.centred[(term, place)]);
        }
    }

    /// Fills a cell of a term that is missing in the table.
    pub fn set_term(&mut self, row: usize, term: usize, value: f64) {
        let (place, new) = (self.places[row], 0.5 * value - self.centrings[term].offset);
        let old = std::mem::replace(&mut self.centred[(term, place)], new);
        let weight = self.multiplicities.values()[place];
        let step = summable(weight * new) - summable(weight * old);
        for (variable, column) in self.coded.iter().enumerate() {
            self.products[(variable, term)] += f64::from(column.codes[place]) * step;
        }
    }

    /// Redraws a missing cell from its `potentials`, which are overwritten, and its `rest` score.
    pub fn redraw(
        &mut self,
        row: usize,
        variable: usize,
        potentials: &mut [f64],
        rest: f64,
        rng: &mut Stream,
    ) -> usize {
        potentials.iter_mut().zip(0u8..).for_each(|(h, code)| *h += f64::from(code) * rest);
        let code = random::categorical(potentials, rng);
        self.set_code(row, variable, code);
        code
    }

    /// Σ (code_i − a)(code_j − b) over the rows, for i ≠ j.
    pub(super) fn product_about(&self, i: usize, j: usize, [a, b]: [f64; 2]) -> f64 {
        let (products, rows) = (&self.products, self.counts[i].iter().sum::<f64>());
        products[(i, j)] - b * products[(i, i)] - a * products[(j, j)] + a * b * rows
    }

    /// Σ code_i × centred code j over the rows, for i ≠ j.
    #[inline]
    pub(super) fn centred_product(&self, i: usize, j: usize) -> f64 {
        self.products[(i, j)] - self.centrings[j].centre * self.products[(i, i)]
    }

    /// The centred scores of all predictors.
    #[inline]
    pub(super) fn columns(&self) -> Columns<'_> {
        Columns {
            centred: &self.centred,
            coded: if self.fits_in_cache() { &[] } else { &self.coded },
        }
    }

    /// Whether the centred codes fit in the CPU's cache. If not, it is faster to read the bytes and
    /// convert them at each use.
    #[inline]
    pub(crate) fn fits_in_cache(&self) -> bool {
        self.centred.rows() * self.centred.columns() <= 300_000
    }
}
