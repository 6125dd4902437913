//! Columns of plain numbers, typed and coded by the rules of `bgms.bgm` in Python.

use serde::{Deserialize, Serialize};

use super::table::check_length;
use super::{Column, Design, Scale, Table, part};
use crate::error::{Error, Result};

/// How a column is modelled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum VariableType {
    /// Ordinal if it has two distinct values, or up to 11 that are whole; otherwise continuous.
    #[default]
    Inferred,
    /// Its sorted distinct values are its categories.
    Ordinal,
    /// Every whole number from its least to its greatest value is a category.
    BlumeCapel {
        /// The value whose score is zero.
        baseline: f64,
    },
    /// Any real number.
    Continuous,
    /// Its distinct values only name its categories.
    Unordered,
}

/// What becomes of rows with a missing cell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NaAction {
    /// They are dropped.
    #[default]
    Listwise,
    /// Their missing cells are redrawn in every iteration. Rows with no value at all are dropped.
    Impute,
}

/// A column as it was recorded, with NaN for a missing cell.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RawColumn {
    /// The name that results and errors use.
    pub name: String,
    /// The values.
    pub values: Vec<f64>,
    /// The type.
    pub variable_type: VariableType,
}

impl RawColumn {
    /// A column whose type is inferred.
    pub fn new(name: impl Into<String>, values: Vec<f64>) -> Self {
        Self { name: name.into(), values, variable_type: VariableType::Inferred }
    }

    /// Infers the type from all rows, and codes the rows that are `kept`.
    fn code(self, kept: &[usize]) -> Column {
        let variable_type = match self.variable_type {
            VariableType::Inferred if looks_ordinal(&self.values) => VariableType::Ordinal,
            given => given,
        };
        let mut values = part(&self.values, kept);
        match variable_type {
            VariableType::Ordinal => Column::ordinal(self.name, &values),
            VariableType::Unordered => Column::unordered(self.name, &values),
            VariableType::BlumeCapel { baseline } => {
                let least = values.iter().copied().fold(f64::INFINITY, f64::min);
                values.iter_mut().for_each(|value| *value -= least);
                let categories = (values.iter().copied().fold(0.0, f64::max) + 1.0) as usize;
                // A baseline that is not a category becomes a code that the table refuses.
                let is_category = baseline >= least && (baseline - least).fract() == 0.0;
                let code = if is_category { (baseline - least) as usize } else { categories };
                Column::coded(self.name, Scale::blume_capel(categories, code), values)
            }
            VariableType::Inferred | VariableType::Continuous => {
                Column::continuous(self.name, values)
            }
        }
    }
}

fn looks_ordinal(values: &[f64]) -> bool {
    let mut levels = Vec::new();
    for value in values.iter().filter(|value| !value.is_nan()) {
        if !levels.contains(value) {
            levels.push(*value);
        }
        if levels.len() > 11 {
            return false;
        }
    }
    levels.len() <= 2 || levels.iter().all(|level| level.fract() == 0.0)
}

impl Table {
    /// Types the columns, drops rows as `na_action` says, and codes what is left.
    ///
    /// Unlike the Python package, this does not look for signs of a mistake in the data, such as
    /// ID columns, copied columns or stray codes for no answer.
    pub fn from_raw(columns: Vec<RawColumn>, na_action: NaAction) -> Result<Self> {
        Self::from_raw_with(columns, &Design::default(), na_action)
    }

    /// Like [`from_raw`](Self::from_raw), with a `design`. Under either `na_action`, it drops the rows
    /// that lack a covariate or have a weight of zero, and those that the covariates
    /// [expose](Design::exposed_rows).
    pub fn from_raw_with(
        columns: Vec<RawColumn>,
        design: &Design,
        na_action: NaAction,
    ) -> Result<Self> {
        let rows = columns.first().map_or(0, |column| column.values.len());
        columns.iter().try_for_each(|column| check_length(&column.name, &column.values, rows))?;
        let keep = |row: usize| {
            let mut observed = columns.iter().map(|column| !column.values[row].is_nan());
            if na_action == NaAction::Listwise {
                observed.all(|seen| seen)
            } else {
                observed.any(|seen| seen)
            }
        };
        design.check_lengths(rows)?;
        let mut kept = Vec::from_iter((0..rows).filter(|&row| keep(row) && design.uses(row)));
        design.drop_exposed(&mut kept, &Vec::from_iter(columns.iter().map(|c| &c.values[..])))?;
        let count = kept.len();
        if count < 2 {
            let problem = format!(
                "must have 2 usable rows, but has {count} of {rows}; NaAction::Impute keeps incomplete ones"
            );
            return Err(Error::argument("data", problem));
        }
        Self::new(columns.into_iter().map(|column| column.code(&kept)).collect())?
            .with_design(design.select(&kept))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Kind;

    fn columns(baseline: f64) -> Vec<RawColumn> {
        let variable_type = VariableType::BlumeCapel { baseline };
        vec![
            RawColumn::new("binary", vec![0.5, 1.5, f64::NAN, 0.5]),
            RawColumn::new("ordinal", vec![1.0, 5.0, 2.0, 5.0]),
            RawColumn::new("continuous", vec![1.0, 2.5, 3.0, 4.0]),
            RawColumn { variable_type, ..RawColumn::new("neutral", vec![-1.0, 2.0, 0.0, 0.0]) },
        ]
    }

    #[test]
    fn types_come_from_all_rows_and_codes_from_those_kept() {
        for (na_action, rows, levels) in [(NaAction::Listwise, 3, 2), (NaAction::Impute, 4, 3)] {
            let table = Table::from_raw(columns(0.0), na_action).unwrap();
            let kinds: Vec<Kind> = table.columns().iter().map(|column| column.kind).collect();
            let [binary, ordinal, neutral] =
                [Scale::ordinal(2), Scale::ordinal(levels), Scale::blume_capel(4, 1)]
                    .map(Kind::Discrete);
            assert_eq!(
                (table.rows(), kinds),
                (rows, vec![binary, ordinal, Kind::Continuous, neutral])
            );
        }
    }

    #[test]
    fn a_baseline_that_is_no_category_is_refused() {
        for baseline in [-2.0, 0.5, 3.0, f64::NAN] {
            let error = Table::from_raw(columns(baseline), NaAction::Impute).unwrap_err();
            assert!(matches!(error, Error::Column { column, .. } if column == "neutral"));
        }
    }
}
