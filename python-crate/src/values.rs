//! Numbers, types and errors, as Python has them.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyMemoryError, PyOverflowError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt};
use selp::{Complex, DType, ErrorKind, Value};

/// An error of Python's, or one of selp's on its way there.
pub struct Failure(pub PyErr);

pub type Outcome<T = ()> = Result<T, Failure>;

impl From<selp::Error> for Failure {
    fn from(error: selp::Error) -> Self {
        let message = error.to_string();
        Self(match error.kind() {
            ErrorKind::Program | ErrorKind::Shape | ErrorKind::Argument => {
                PyValueError::new_err(message)
            }
            ErrorKind::Type => PyTypeError::new_err(message),
            ErrorKind::Overflow => PyOverflowError::new_err(message),
            ErrorKind::OutOfMemory => PyMemoryError::new_err(message),
            _ => PyRuntimeError::new_err(message),
        })
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

/// Returns this exception, with a message as `format!` makes it.
macro_rules! raise {
    ($exception:ident, $($message:tt)+) => {
        return Err(pyo3::exceptions::$exception::new_err(format!($($message)+)).into())
    };
}
pub(crate) use raise;

#[derive(Clone, Copy)]
pub struct Number(pub Value);

impl FromPyObject<'_, '_> for Number {
    type Error = PyErr;

    fn extract(number: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(if number.is_instance_of::<PyFloat>() {
            Value::Real(number.extract()?)
        } else if number.is_instance_of::<PyBool>() {
            Value::Bool(number.extract()?)
        } else if number.is_instance_of::<PyInt>() {
            let whole = number
                .extract::<i64>()
                .map(i128::from)
                .or_else(|_| number.extract::<u64>().map(i128::from));
            whole.map(Value::Integer).or_else(|_| number.extract().map(Value::Real))?
        } else if let Ok(complex) = number.cast::<PyComplex>() {
            Value::Complex(Complex::new(complex.real(), complex.imag()))
        } else {
            raise!(PyTypeError, "{} is not a number", number.repr()?)
        }))
    }
}

impl<'py> IntoPyObject<'py> for Number {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        match self.0 {
            Value::Bool(condition) => condition.into_bound_py_any(py),
            Value::Integer(whole) => whole.into_bound_py_any(py),
            Value::Real(real) => real.into_bound_py_any(py),
            other => raise!(PyTypeError, "{other} is not a real number"),
        }
    }
}

const NAMES: [(DType, &str); 15] = [
    (DType::F32, "float32"),
    (DType::F64, "float64"),
    (DType::Bool, "bool"),
    (DType::U8, "uint8"),
    (DType::U16, "uint16"),
    (DType::U32, "uint32"),
    (DType::U64, "uint64"),
    (DType::I8, "int8"),
    (DType::I16, "int16"),
    (DType::I32, "int32"),
    (DType::I64, "int64"),
    (DType::F16, "float16"),
    (DType::BF16, "bfloat16"),
    (DType::ComplexF32, "complex64"),
    (DType::ComplexF64, "complex128"),
];

/// NumPy's name for it.
pub fn name_of(dtype: DType) -> &'static str {
    NAMES.iter().find(|(own, _)| *own == dtype).map_or(dtype.name(), |(_, name)| name)
}

pub fn dtype_named(name: &str) -> Outcome<DType> {
    match NAMES.iter().find(|(_, own)| *own == name) {
        Some(&(dtype, _)) => Ok(dtype),
        None => raise!(PyTypeError, "selp has no arrays of {name}"),
    }
}
