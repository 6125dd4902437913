//! Discrete observations in the form that the kernels read.

use std::cmp::Reverse;

use crate::data::{Column, Scale};
use crate::kernel::{CodedColumn, Matrix, RowWeights, dot};
use crate::prior::Yardstick;
use crate::random::{self, Stream};

/// Discrete columns, with identical complete rows merged into one row with a count.
#[derive(Clone, Debug)]
pub struct Scores {
    scales: Vec<Scale>,
    /// Where each row of the table went.
    places: Vec<usize>,
    pub(super) multiplicities: RowWeights,
    /// The codes of each variable, padded.
    codes: Vec<Vec<u8>>,
    pub(super) centrings: Vec<Centring>,
    /// Codes less their centre, a row for each variable.
    pub(super) centred: Matrix,
    /// How often each variable takes each code. Like `products`, these are whole numbers, so
    /// imputation updates them without rounding.
    counts: Vec<Vec<f64>>,
    /// Σ code_i · code_j over the rows, and Σ code_i on the diagonal.
    products: Matrix,
}

/// How a variable's codes are centred.
#[derive(Clone, Copy, Debug)]
pub(super) struct Centring {
    /// The mean code, where a pseudo-row has the variable.
    centre: f64,
    /// A score less its centred code.
    pub offset: f64,
    /// The largest size that a centred code can have.
    pub spread: f64,
}

impl Scores {
    /// Takes the discrete ones among `columns`, about the centres of their `yardsticks`. Missing
    /// cells hold code 0 until they are set.
    pub fn new(columns: &[Column], yardsticks: &[Yardstick]) -> Self {
        let discrete =
            columns.iter().zip(yardsticks).filter(|(column, _)| column.scale().is_some());
        let (columns, centres): (Vec<&Column>, Vec<f64>) =
            discrete.map(|(column, yardstick)| (column, yardstick.centre)).unzip();
        let scales: Vec<Scale> = columns.iter().filter_map(|column| column.scale()).collect();
        let groups = identical_rows(&columns);
        let mut places = vec![0; groups.iter().map(Vec::len).sum()];
        for (place, group) in groups.iter().enumerate() {
            group.iter().for_each(|&row| places[row] = place);
        }
        let sizes: Vec<f64> = groups.iter().map(|group| group.len() as f64).collect();
        let multiplicities = RowWeights::new(&sizes);
        let weights = multiplicities.values();

        let (p, n) = (columns.len(), groups.len());
        let raw = Matrix::from_fn(p, n, |i, v| columns[i].values[groups[v][0]].max(0.0));
        let centring = |(&centre, scale): (&f64, &Scale)| {
            let spread = centre.max((scale.categories - 1) as f64 - centre);
            Centring { centre, offset: scale.score(centre), spread }
        };
        let centrings: Vec<Centring> = centres.iter().zip(&scales).map(centring).collect();
        let mut counts: Vec<Vec<f64>> = scales.iter().map(|s| vec![0.0; s.categories]).collect();
        let mut products = Matrix::zeros(p, p);
        for i in 0..p {
            let weighted: Vec<f64> = raw.row(i).iter().zip(weights).map(|(x, w)| x * w).collect();
            (0..p).for_each(|j| products[(i, j)] = dot(&weighted, raw.row(j)));
            products[(i, i)] = weighted.iter().sum();
            (0..n).for_each(|v| counts[i][raw[(i, v)] as usize] += weights[v]);
        }
        Self {
            codes: (0..p).map(|i| raw.row(i).iter().map(|&code| code as u8).collect()).collect(),
            centred: Matrix::from_fn(p, n, |i, v| raw[(i, v)] - centrings[i].centre),
            scales,
            places,
            multiplicities,
            centrings,
            counts,
            products,
        }
    }

    /// The scale of each variable.
    #[inline]
    pub fn scales(&self) -> &[Scale] {
        &self.scales
    }

    /// The score at the centre of each variable.
    pub fn centres(&self) -> impl Iterator<Item = f64> {
        self.centrings.iter().map(|centring| centring.offset)
    }

    /// The number of rows after merging.
    pub fn distinct_rows(&self) -> usize {
        self.centred.columns()
    }

    /// How often a variable takes each code.
    pub fn counts(&self, variable: usize) -> &[f64] {
        &self.counts[variable]
    }

    /// The score of a variable in a row of the table.
    #[inline]
    pub fn score(&self, row: usize, variable: usize) -> f64 {
        self.scales[variable].score(f64::from(self.codes[variable][self.places[row]]))
    }

    /// Fills a cell that is missing in the table.
    pub fn set_code(&mut self, row: usize, variable: usize, code: usize) {
        let place = self.places[row];
        let old = usize::from(std::mem::replace(&mut self.codes[variable][place], code as u8));
        if old == code {
            return;
        }
        self.centred[(variable, place)] = code as f64 - self.centrings[variable].centre;
        self.products[(variable, variable)] += code as f64 - old as f64;
        self.counts[variable][old] -= 1.0;
        self.counts[variable][code] += 1.0;
        for other in (0..self.scales.len()).filter(|&other| other != variable) {
            let change = (code as f64 - old as f64) * f64::from(self.codes[other][place]);
            self.products[(variable, other)] += change;
            self.products[(other, variable)] += change;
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

    /// Σ code_i × centred code j over the rows, for i ≠ j.
    #[inline]
    pub(super) fn centred_product(&self, i: usize, j: usize) -> f64 {
        self.products[(i, j)] - self.centrings[j].centre * self.products[(i, i)]
    }

    #[inline]
    pub(super) fn coded(&self, variable: usize) -> CodedColumn<'_> {
        CodedColumn {
            categories: self.scales[variable].categories,
            codes: &self.codes[variable],
            centre: self.centrings[variable].centre,
            centred: self.fits_in_cache().then(|| self.centred.row(variable)),
        }
    }

    /// out = Σ scale · centred codes of j, over the `terms` (j, scale).
    #[inline]
    pub(super) fn combine(
        &self,
        terms: impl Iterator<Item = (usize, f64)> + Clone,
        out: &mut [f64],
    ) {
        if self.fits_in_cache() {
            self.centred.combine_rows(terms, out);
        } else {
            CodedColumn::combine(terms.map(|(j, scale)| (self.coded(j), scale)), out);
        }
    }

    /// Σ x · centred code of variable j over the rows.
    #[inline]
    pub(super) fn dot(&self, x: &[f64], j: usize) -> f64 {
        if self.fits_in_cache() { dot(x, self.centred.row(j)) } else { self.coded(j).dot(x) }
    }

    /// Calls `emit(j, that sum)` for each of `variables`.
    #[inline]
    pub(super) fn dots(
        &self,
        x: &[f64],
        variables: impl Iterator<Item = usize>,
        mut emit: impl FnMut(usize, f64),
    ) {
        if self.fits_in_cache() {
            self.centred.dot_rows(variables, x, emit);
        } else {
            variables.for_each(|j| emit(j, self.dot(x, j)));
        }
    }

    /// Whether the centred codes do. If not, it is faster to widen the bytes again at each use.
    #[inline]
    pub(crate) fn fits_in_cache(&self) -> bool {
        self.centred.rows() * self.centred.columns() <= 300_000
    }
}

/// The rows in groups that are identical and complete, the largest groups first.
fn identical_rows(columns: &[&Column]) -> Vec<Vec<usize>> {
    let cells = |row: usize| columns.iter().map(move |column| column.values[row]);
    let mut rows: Vec<usize> = (0..columns.first().map_or(0, |c| c.values.len())).collect();
    rows.sort_by(|&a, &b| cells(a).map(f64::to_bits).cmp(cells(b).map(f64::to_bits)));
    // NaN equals nothing, so a row with a missing cell stays alone.
    let mut groups: Vec<Vec<usize>> =
        rows.chunk_by(|&a, &b| cells(a).eq(cells(b))).map(<[usize]>::to_vec).collect();
    groups.sort_by_key(|group| Reverse(group.len()));
    groups
}
