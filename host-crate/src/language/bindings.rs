//! What a program's names stand for, and how its arithmetic runs.

use crate::{DType, Expr, Kind, Operand, Value, View};

/// The precision in which all of a program's arithmetic runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// `f32`, and `Complex<f32>`.
    F32,
    /// `f64`, and `Complex<f64>`.
    F64,
}

impl Precision {
    pub(super) fn real(self) -> DType {
        match self {
            Self::F32 => DType::F32,
            Self::F64 => DType::F64,
        }
    }

    pub(super) fn complex(self) -> DType {
        match self {
            Self::F32 => DType::ComplexF32,
            Self::F64 => DType::ComplexF64,
        }
    }
}

/// The inputs, scalars, tables and settings for [`Program::bind`](super::Program::bind).
///
/// ```
/// use selp::{Bindings, Precision, Program, prelude::*};
///
/// let x = Device::auto()?.upload(&[4u8, 0])?;
/// let bindings = Bindings::new().input("x", &x).scalar("k", 2);
/// let bindings = bindings.precision(Precision::F64).zero_safe(true);
/// let quotient = Program::parse("k / x")?.bind(&bindings)?.last().expr();
/// assert_eq!(quotient.into_typed::<f64>()?.eval()?.download()?, [0.5, 0.0]);
/// # Ok::<(), selp::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Bindings<'a> {
    pub(super) names: Vec<(String, Binding<'a>)>,
    precision: Option<Precision>,
    pub(super) zero_safe: bool,
    pub(super) contracts: bool,
    /// From a pixel's corner to the ground, in GDAL's order.
    pub(crate) transform: Option<[f64; 6]>,
}

#[derive(Clone, Debug)]
pub(super) enum Binding<'a> {
    Input(Expr<'a>),
    Scalar(Value),
    Table(View<'a>),
}

impl<'a> Bindings<'a> {
    /// No names yet.
    pub fn new() -> Self {
        Self::default()
    }

    fn with(mut self, name: &str, binding: Binding<'a>) -> Self {
        self.names.push((name.to_owned(), binding));
        self
    }

    /// Names an array, a view or an expression. The inputs broadcast to the program's shape.
    ///
    /// For one that has nodata, give [`with_nodata`](crate::Formula::with_nodata) of it.
    pub fn input<T: Kind>(self, name: &str, input: impl Operand<'a, T>) -> Self {
        self.with(name, Binding::Input(input.expr().into_any()))
    }

    /// Names a number. It acts as a literal does, but is a parameter of the kernel.
    pub fn scalar(self, name: &str, value: impl Into<Value>) -> Self {
        self.with(name, Binding::Scalar(value.into()))
    }

    /// Names a table for `lookup`.
    pub fn table<T: Kind>(self, name: &str, table: impl Into<View<'a, T>>) -> Self {
        self.with(name, Binding::Table(table.into().into_any()))
    }

    /// Sets the precision. Without this it is f32 if every input is f32, complex f32, or
    /// has at most 16 bits, and otherwise f64.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision: Some(precision), ..self }
    }

    /// Whether each `/` is `div_or_zero`, and each `*` is `mul_or_zero`.
    pub fn zero_safe(self, zero_safe: bool) -> Self {
        Self { zero_safe, ..self }
    }

    /// Whether each real `a * b + c`, `a * b - c` and `c - a * b` is one `fma`, which is faster and
    /// rounds once. Where both terms are products, the first is fused. CPU and GPU still agree.
    pub fn contract(self, contract: bool) -> Self {
        Self { contracts: contract, ..self }
    }

    pub(super) fn chosen_precision(&self) -> Precision {
        let is_wide = |(_, binding): &(_, Binding<'_>)| matches!(binding, Binding::Input(input) if !fits_f32(input.dtype()));
        self.precision.unwrap_or(if self.names.iter().any(is_wide) {
            Precision::F64
        } else {
            Precision::F32
        })
    }
}

/// Whether an input of this type leaves a program's precision at `f32`.
pub fn fits_f32(dtype: DType) -> bool {
    dtype.size() <= 2 || matches!(dtype, DType::F32 | DType::ComplexF32)
}
