//! Lazy, typed expressions.

mod domain;
mod encode;
mod formula;
mod node;
mod operators;
mod power;
mod term;

use std::fmt;
use std::marker::PhantomData;

pub(crate) use domain::Domain;
pub use encode::Encoded;
pub use formula::{Formula, Operand, Operations};
pub(crate) use node::{Node, Source};
pub(crate) use power::whole_power;
use selp_kernels::scalar::Integer;
pub(crate) use term::{Term, all};

use crate::error::fail;
use crate::operations::Row;
use crate::{Any, DType, Element, Kind, Result, View};

/// A formula over arrays that are borrowed for `'a`, giving a `T` for each element.
///
/// Operators, [`select`] and the methods of [`Operations`] build one, and nothing runs until a
/// method of [`Formula`] asks for a result. Only then are shapes and devices compared. A clone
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
    let on_device = Domain { device: Some(table.device().clone()), shape: None };
    let term = index.term.lookup(table.region.bytes(), T::DTYPE);
    Expr::new(term, Domain::join(&index.domain, &Ok(on_device)))
}
