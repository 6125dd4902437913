//! Errors, settings and tables, between Rust and Python.

use bgms::data::Kind;
use bgms::{Column, Design, Error, Table};
use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Serialize;
use serde::de::DeserializeOwned;

pyo3::create_exception!(bgms._core, OptionError, PyValueError, "An `option` has this `problem`.");
pyo3::import_exception!(bgms.errors, NoRowsError);

/// What the caller can mend is a `ValueError`.
pub fn python_error(error: Error) -> PyErr {
    let text = error.to_string();
    match error {
        Error::Argument { argument, problem } => Python::attach(|py| {
            let error = OptionError::new_err(text);
            let fields = [("option", argument), ("problem", &problem)];
            let set = fields
                .into_iter()
                .try_for_each(|(name, value)| error.value(py).setattr(name, value));
            set.err().unwrap_or(error)
        }),
        Error::NoRows(_) => NoRowsError::new_err(text),
        Error::Column { .. } | Error::TooLarge { .. } | Error::Damaged(_) => {
            PyValueError::new_err(text)
        }
        Error::OutOfMemory { .. } => PyMemoryError::new_err(text),
        _ => PyRuntimeError::new_err(text),
    }
}

/// A value that crosses as dicts, lists and scalars, in the shape that its type gives it.
pub struct Serde<T>(pub T);

impl<T: DeserializeOwned> FromPyObject<'_, '_> for Serde<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        pythonize::depythonize(&object)
            .map(Self)
            .map_err(|error| PyValueError::new_err(error.to_string()))
    }
}

impl<'py, T: Serialize> IntoPyObject<'py> for Serde<T> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok(pythonize::pythonize(py, &self.0)?)
    }
}

/// The name and the kind of each column.
pub type Kinds = Serde<Vec<(String, Kind)>>;

/// A table from its kinds, and values with a column for each.
pub fn table(Serde(columns): Kinds, values: &PyReadonlyArray2<f64>) -> PyResult<Table> {
    let values = values.as_array();
    if columns.len() != values.ncols() {
        return Err(PyValueError::new_err("the values do not have a column for each variable"));
    }
    let columns = columns.into_iter().zip(values.columns());
    let columns =
        columns.map(|((name, kind), values)| Column { name, kind, values: values.to_vec() });
    Table::new(columns.collect()).map_err(python_error)
}

/// The same with its design.
pub fn designed(
    columns: Kinds,
    values: &PyReadonlyArray2<f64>,
    Serde(design): Serde<Design>,
) -> PyResult<Table> {
    table(columns, values)?.with_design(design).map_err(python_error)
}

/// Turns rows into a dict of NumPy arrays, one column at a time.
pub struct Columns<'py, 'a, Row> {
    dict: Bound<'py, PyDict>,
    rows: &'a [Row],
}

impl<'py, 'a, Row> Columns<'py, 'a, Row> {
    pub fn of(py: Python<'py>, rows: &'a [Row]) -> Self {
        Self { dict: PyDict::new(py), rows }
    }

    pub fn with<T: numpy::Element>(self, name: &str, value: impl Fn(&Row) -> T) -> PyResult<Self> {
        self.dict
            .set_item(name, PyArray1::from_iter(self.dict.py(), self.rows.iter().map(value)))?;
        Ok(self)
    }

    /// Adds the column unless a row has no value for it.
    pub fn with_some<T: numpy::Element>(
        self,
        name: &str,
        value: impl Fn(&Row) -> Option<T>,
    ) -> PyResult<Self> {
        if let Some(values) = self.rows.iter().map(value).collect::<Option<Vec<T>>>() {
            self.dict.set_item(name, PyArray1::from_vec(self.dict.py(), values))?;
        }
        Ok(self)
    }

    pub fn finish(self) -> Bound<'py, PyDict> {
        self.dict
    }
}

/// The columns of a table of estimates.
pub fn estimates<'py>(
    py: Python<'py>,
    rows: &[bgms::posterior::Estimate],
) -> PyResult<Bound<'py, PyDict>> {
    Ok(Columns::of(py, rows)
        .with("mean", |row| row.mean)?
        .with("sd", |row| row.sd)?
        .with("lower", |row| row.lower)?
        .with("upper", |row| row.upper)?
        .with("mcse", |row| row.mcse)?
        .with("ess", |row| row.ess)?
        .with("ess_tail", |row| row.ess_tail)?
        .with("rhat", |row| row.rhat)?
        .with("mean_included", |row| row.mean_included)?
        .with("share_incl", |row| row.share_incl)?
        .finish())
}
