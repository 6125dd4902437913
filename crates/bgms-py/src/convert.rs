//! Errors, settings and tables, between Rust and Python.

use bgms::data::Kind;
use bgms::posterior::Estimate;
use bgms::{Column, Design, Error, Table};
use numpy::{Element, IntoPyArray, PyReadonlyArray2};
use pyo3::IntoPyObjectExt;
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
            let set = |name, value: &str| error.value(py).setattr(name, value);
            set("option", argument).and_then(|()| set("problem", &problem)).err().unwrap_or(error)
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

/// A [`table`] with its design.
pub fn designed(
    columns: Kinds,
    values: &PyReadonlyArray2<f64>,
    Serde(design): Serde<Design>,
) -> PyResult<Table> {
    table(columns, values)?.with_design(design).map_err(python_error)
}

/// A vector or an array that crosses as a NumPy array, without a copy.
pub struct Numpy<A>(pub A);

impl<'py, A: IntoPyArray> IntoPyObject<'py> for Numpy<A> {
    type Target = numpy::PyArray<A::Item, A::Dim>;
    type Output = Bound<'py, Self::Target>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok(self.0.into_pyarray(py))
    }
}

/// Named values. They are converted only as the dict crosses, so that filling it needs no GIL.
#[derive(Default)]
pub struct Dict(Vec<(String, Box<Conversion>)>);

type Conversion = dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>>;

impl Dict {
    pub fn with(mut self, name: &str, value: impl for<'py> IntoPyObject<'py> + 'static) -> Self {
        self.0.push((name.into(), Box::new(|py| value.into_py_any(py))));
        self
    }
}

impl<'py> IntoPyObject<'py> for Dict {
    type Target = PyDict;
    type Output = Bound<'py, PyDict>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let dict = PyDict::new(py);
        self.0.into_iter().try_for_each(|(name, convert)| dict.set_item(name, convert(py)?))?;
        Ok(dict)
    }
}

/// Turns rows into a dict of NumPy arrays, one column at a time.
pub struct Columns<'a, Row> {
    dict: Dict,
    rows: &'a [Row],
}

impl<'a, Row> Columns<'a, Row> {
    pub fn of(rows: &'a [Row]) -> Self {
        Self { dict: Dict::default(), rows }
    }

    pub fn with<T: Element + 'static>(self, name: &str, value: impl Fn(&Row) -> T) -> Self {
        self.with_some(name, |row| Some(value(row)))
    }

    /// Adds the column unless a row has no value for it.
    pub fn with_some<T: Element + 'static>(
        self,
        name: &str,
        of: impl Fn(&Row) -> Option<T>,
    ) -> Self {
        match self.rows.iter().map(of).collect::<Option<Vec<T>>>() {
            Some(values) => Self { dict: self.dict.with(name, Numpy(values)), ..self },
            None => self,
        }
    }

    pub fn finish(self) -> Dict {
        self.dict
    }
}

/// The columns of a table of estimates.
pub fn estimates(rows: &[Estimate]) -> Dict {
    Columns::of(rows)
        .with("mean", |row| row.mean)
        .with("sd", |row| row.sd)
        .with("lower", |row| row.lower)
        .with("upper", |row| row.upper)
        .with("mcse", |row| row.mcse)
        .with("ess", |row| row.ess)
        .with("ess_tail", |row| row.ess_tail)
        .with("rhat", |row| row.rhat)
        .with("mean_included", |row| row.mean_included)
        .with("share_incl", |row| row.share_incl)
        .finish()
}
