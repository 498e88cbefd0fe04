//! Lazy, typed expressions.

mod encode;
mod formula;
mod indexing;
#[cfg(feature = "ndarray")]
mod ndarray;
mod operand;
mod operations;
mod operators;
mod pass;
mod ranges;
mod repeat;
mod selection;
mod strided;
mod update;

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

pub use encode::Encoded;
pub use formula::Formula;
pub use indexing::{Indexing, stack};
pub use operand::Operand;
pub use operations::Operations;
pub use pass::Pass;
pub use repeat::{Carried, repeat, repeat_until};
pub use selection::Selection;
use selp_kernels::scalar::Integer;
pub use strided::StridedMut;

use crate::array::Strided;
use crate::error::fail;
use crate::graph::operations::Row;
use crate::graph::{Domain, Node, Shaped, Term};
use crate::stage::{Explanation, resolve};
use crate::{Any, DType, Device, Element, Kind, Result, View};

/// A formula over arrays that are borrowed for `'a`, giving a `T` for each element.
///
/// Operators, [`select`] and the methods of [`Operations`] build one, and nothing runs until a
/// method of [`Formula`] asks for a result. Only then is an error in its shapes or devices
/// reported. Operands broadcast as NumPy's do, and [`Indexing`] gives views and neighbours. A clone
/// is cheap, and a part that is used twice is computed once.
///
/// An expression cannot outlive its arrays:
/// ```compile_fail,E0505
/// # use selp::prelude::*;
/// let x = Device::cpu().upload(&[1.0f32]).unwrap();
/// let doubled = &x * 2.0;
/// drop(x);
/// doubled.eval();
/// ```
/// Precisions do not mix without a [`cast`](Formula::cast):
/// ```compile_fail,E0277
/// # use selp::prelude::*;
/// fn add(a: &Array<f32>, b: &Array<f64>) { let _ = a + b; }
/// ```
#[must_use = "an expression does nothing until it is evaluated"]
pub struct Expr<'a, T = Any> {
    pub(crate) term: Term,
    pub(crate) domain: Result<Domain>,
    borrows: PhantomData<&'a T>,
}

impl<'a, T: Kind> Expr<'a, T> {
    /// The caller sees to it that `term` is a `T`, and that its arrays live for `'a`.
    pub(crate) fn new(term: Term, domain: Result<Domain>) -> Self {
        Self { term, domain, borrows: PhantomData }
    }

    /// The caller sees to it that `array` holds `T` on `device`, and lives for `'a`.
    pub(crate) fn of_array(device: &Device, array: Strided) -> Self {
        let domain = Domain { shape: Some(array.shape.clone()), ..Domain::on(device) };
        Self::new(Node::array(array).into(), Ok(domain))
    }

    /// The length of each axis. An expression without arrays has none.
    ///
    /// # Errors
    /// Those that evaluating it would report: shapes that do not broadcast, devices that differ, or
    /// a view that its operand cannot have.
    pub fn shape(&self) -> Result<&[usize]> {
        self.domain().map(Domain::shape)
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.term.dtype()
    }

    /// Whether an element may be nodata.
    pub fn may_be_nodata(&self) -> bool {
        self.term.valid.is_some()
    }

    /// The same expression, with its type known only at run time.
    pub fn into_any(self) -> Expr<'a> {
        Expr::new(self.term, self.domain)
    }

    pub(crate) fn domain(&self) -> Result<&Domain> {
        self.domain.as_ref().map_err(Clone::clone)
    }

    /// Its stages, what each reads, and the passes that evaluating it will take.
    ///
    /// # Errors
    /// As for [`shape`](Self::shape).
    pub fn explain(&self) -> Result<Explanation> {
        let (domain, nodes) = (self.domain()?, self.term.nodes().cloned().collect());
        let results = domain.results.clone().unwrap_or_default();
        Ok(Explanation::of(&[(nodes, domain.shape().into())], &results, &|_| None))
    }

    /// The same, with its stages run, so that a sink can take it.
    pub(crate) fn ready(mut self) -> Result<Self> {
        if let Cow::Owned(domain) = resolve(self.domain()?, self.term.nodes())? {
            self.domain = Ok(domain);
        }
        Ok(self)
    }

    pub(crate) fn shaped(&self) -> Result<Shaped> {
        let shape = self.domain()?.shape.clone().unwrap_or_default();
        Ok(Shaped { term: self.term.clone(), shape })
    }

    /// What `change` makes of this expression and its shape. An error waits for the evaluation.
    pub(crate) fn reshaped(self, change: impl FnOnce(Shaped) -> Result<Shaped>) -> Self {
        match self.shaped().and_then(change) {
            Ok(Shaped { term, shape }) => {
                Self::new(term, self.domain.map(|domain| Domain { shape: Some(shape), ..domain }))
            }
            Err(error) => Self::new(self.term, Err(error)),
        }
    }

    /// The same, but on the device of `other` too, whatever shape that has.
    pub(crate) fn beside<U: Kind>(mut self, other: &Expr<'a, U>) -> Self {
        if let Ok(domain) = &mut self.domain
            && let Err(error) = other.domain().and_then(|other| domain.include_place(other))
        {
            self.domain = Err(error);
        }
        self
    }

    /// Another term over the same arrays.
    pub(crate) fn with_term<U: Kind>(&self, term: Term) -> Expr<'a, U> {
        Expr::new(term, self.domain.clone())
    }
}

impl<'a> Expr<'a> {
    /// The same expression as a `T`, or an error if it has another type. Nothing is converted.
    pub fn into_typed<T: Element>(self) -> Result<Expr<'a, T>> {
        if self.dtype() != T::DTYPE {
            fail!(Type, "the expression is {}, not {}", self.dtype(), T::DTYPE);
        }
        Ok(Expr::new(self.term, self.domain))
    }

    /// `term`, over the arrays of all the operands. It reuses the first, to spare small calls.
    fn combine<T: Kind, const N: usize>(term: Term, mut operands: [Self; N]) -> Expr<'a, T> {
        let mut domain = std::mem::replace(&mut operands[0].domain, Ok(Domain::default()));
        for operand in &operands[1..] {
            if let Ok(all) = &mut domain
                && let Err(error) = operand.domain().and_then(|next| all.include(next))
            {
                domain = Err(error);
            }
        }
        Expr::new(term, domain)
    }

    /// The row's operation for `Key`.
    fn apply<Key: Element, T: Element, const N: usize>(
        row: &Row,
        operands: [Self; N],
    ) -> Expr<'a, T> {
        let term = Term::run(row.of(Key::DTYPE), &operands.each_ref().map(|operand| &operand.term));
        Self::combine(term, operands)
    }
}

impl<T: Kind> Clone for Expr<'_, T> {
    fn clone(&self) -> Self {
        self.with_term(self.term.clone())
    }
}

impl<T: Kind> fmt::Debug for Expr<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = self.domain.as_ref().map(Domain::shape);
        formatter.debug_struct("Expr").field("dtype", &self.dtype()).field("shape", &shape).finish()
    }
}

/// `a` where `condition` holds, else `b`.
///
/// Both arms are computed and one value is picked, so a NaN, an infinity or nodata in the other
/// arm never shows.
///
/// ```
/// # use selp::prelude::*;
/// let x = Device::auto()?.upload(&[-4.0f32, 9.0])?;
/// assert_eq!(select(x.ge(0.0), x.sqrt(), 0.0).eval()?.download()?, [0.0, 3.0]);
/// # Ok::<(), selp::Error>(())
/// ```
pub fn select<'a, T: Element>(
    condition: impl Operand<'a, bool>,
    a: impl Operand<'a, T>,
    b: impl Operand<'a, T>,
) -> Expr<'a, T> {
    let operands = [condition.expr().into_any(), a.expr().into_any(), b.expr().into_any()];
    Expr::combine(operands[0].term.select(&operands[1].term, &operands[2].term), operands)
}

/// The element of `table` at each `index`, counted in row-major order, or nodata outside it.
///
/// ```
/// # use selp::prelude::*;
/// let device = Device::auto()?;
/// let (albedo, class) = (device.upload(&[0.06f32, 0.25])?, device.upload(&[1u8, 0, 7])?);
/// let by_class = selp::lookup(&albedo, &class).fill(0.0);
/// assert_eq!(by_class.eval()?.download()?, [0.25, 0.06, 0.0]);
/// # Ok::<(), selp::Error>(())
/// ```
pub fn lookup<'a, T: Element, I: Integer>(
    table: impl Into<View<'a, T>>,
    index: impl Operand<'a, I>,
) -> Expr<'a, T> {
    let (table, index) = (table.into(), index.expr());
    let on_device = Domain::on(table.device());
    let term = index.term.lookup(table.raw.bytes(), T::DTYPE);
    Expr::new(term, Domain::join(&index.domain, &Ok(on_device)))
}
