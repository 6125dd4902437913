//! Errors, settings and tables, between Rust and Python.

use bgms::data::Kind;
use bgms::{Column, Error, Table};
use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// What the caller can mend is a `ValueError`.
pub fn python_error(error: Error) -> PyErr {
    match error {
        Error::Column { .. }
        | Error::Argument { .. }
        | Error::TooLarge { .. }
        | Error::Damaged(_) => PyValueError::new_err(error.to_string()),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}

fn value_error(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}

pub fn from_json<T: DeserializeOwned>(text: &str) -> PyResult<T> {
    serde_json::from_str(text).map_err(value_error)
}

pub fn to_json(value: &impl Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(value_error)
}

/// CBOR, in which plans and chains are pickled and saved. It names its fields, so that a later
/// version can read it, and unlike JSON it holds every float.
pub fn to_bytes(value: &impl Serialize) -> bgms::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).map_err(|error| Error::System(error.to_string()))?;
    Ok(bytes)
}

pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> bgms::Result<T> {
    ciborium::from_reader(bytes).map_err(|error| Error::Damaged(error.to_string()))
}

/// A table from JSON pairs of name and kind, and values with a column for each pair.
pub fn table(columns: &str, values: &PyReadonlyArray2<f64>) -> PyResult<Table> {
    let (columns, values) = (from_json::<Vec<(String, Kind)>>(columns)?, values.as_array());
    if columns.len() != values.ncols() {
        return Err(value_error("the values do not have a column for each variable"));
    }
    let columns = columns.into_iter().zip(values.columns());
    let columns =
        columns.map(|((name, kind), values)| Column { name, kind, values: values.to_vec() });
    Table::new(columns.collect()).map_err(python_error)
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
