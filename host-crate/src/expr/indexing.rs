//! Views, neighbours and coordinates of any expression.

use std::ops::RangeBounds;

use selp_kernels::scalar::Integer;

use super::{Expr, Formula, Operand};
use crate::error::fail;
use crate::graph::{Domain, Remap, Shaped, Term, checked_shape, coordinate, stretches_to};
use crate::{Edge, Element, Kind, Result};

/// Views, neighbours and coordinates, for expressions, arrays and views alike.
///
/// Nothing is copied: each gives an expression, which reads its operand at other places. A negative
/// `axis` counts from the last. An axis or a range that the shape does not have is an error when the
/// expression is evaluated, or asked for its [`shape`](Expr::shape).
///
/// ```
/// use selp::{Edge, prelude::*};
///
/// let a = Device::auto()?.upload(&[1, 2, 3, 4, 5, 6])?.reshape(&[2, 3])?;
/// assert_eq!(a.transpose().eval()?.download()?, [1, 4, 2, 5, 3, 6]);
/// assert_eq!((&a * a.index_axis(0, 0)).eval()?.download()?, [1, 4, 9, 4, 10, 18]);
///
/// let rise = a.neighbor(&[0, 1], Edge::Nodata) - &a;
/// assert_eq!(rise.fill(0).eval()?.download()?, [1, 1, 0, 1, 1, 0]);
/// # Ok::<(), selp::Error>(())
/// ```
pub trait Indexing<'a, T: Kind>: Formula<'a, T> {
    /// The axes in reverse order.
    fn transpose(self) -> Expr<'a, T> {
        view(self, Remap::transpose)
    }

    /// The view whose axis `n` is `axes[n]` of this.
    fn permute(self, axes: &[isize]) -> Expr<'a, T> {
        view(self, |shape| Remap::permute(shape, axes))
    }

    /// Each `step`th position of a range of one axis. A negative step starts from the range's end.
    fn slice_axis(self, axis: isize, range: impl RangeBounds<usize>, step: isize) -> Expr<'a, T> {
        view(self, |shape| Remap::slice(shape, axis, range, step))
    }

    /// One axis reversed.
    #[doc(alias = "reverse")]
    fn flip(self, axis: isize) -> Expr<'a, T> {
        self.slice_axis(axis, .., -1)
    }

    /// One position of an axis, which is dropped: a row, a column, or a channel of pixels.
    fn index_axis(self, axis: isize, index: usize) -> Expr<'a, T> {
        view(self, |shape| Remap::index_axis(shape, axis, index))
    }

    /// With a new axis of length 1, which is `axis` of the result.
    #[doc(alias = "newaxis", alias = "unsqueeze", alias = "expand_dims")]
    fn insert_axis(self, axis: isize) -> Expr<'a, T> {
        view(self, |shape| Remap::insert_axis(shape, axis))
    }

    /// Stretched to `shape`, as an operand of that shape would stretch it.
    fn broadcast_to(self, shape: &[usize]) -> Expr<'a, T> {
        self.expr().reshaped(|Shaped { term, shape: own }| {
            if !stretches_to(&own, shape) {
                fail!(Shape, "the shape {own:?} does not broadcast to {shape:?}");
            }
            Ok(Shaped { term, shape: checked_shape(shape)? })
        })
    }

    /// The value that is `offsets` further along the last axes, one offset for each. `edge` says
    /// what lies outside.
    #[doc(alias = "neighbour", alias = "shift", alias = "roll", alias = "stencil")]
    fn neighbor(self, offsets: &[isize], edge: Edge) -> Expr<'a, T> {
        self.expr().reshaped(|own| own.neighbor(offsets, edge))
    }

    /// The element at each row-major `index`, or nodata outside. Only those elements are computed.
    #[doc(alias = "take", alias = "gather")]
    fn at<I: Integer>(self, index: impl Operand<'a, I>) -> Expr<'a, T> {
        let index = index.expr();
        self.expr().beside(&index).reshaped(|own| Ok(own.at(&index.shaped()?)))
    }

    /// The element at each `index` along one axis, or nodata outside. That axis is dropped, and the
    /// others broadcast with `index`.
    #[doc(alias = "take_along_axis")]
    fn at_axis<I: Integer>(self, index: impl Operand<'a, I>, axis: isize) -> Expr<'a, T> {
        let index = index.expr();
        self.expr().beside(&index).reshaped(|own| own.at_axis(&index.shaped()?, axis))
    }

    /// Each element's position on an axis, from 0. The values themselves are not read.
    #[doc(alias = "index")]
    fn coordinate(self, axis: isize) -> Expr<'a, i64> {
        let expr = self.expr();
        let zero = expr.with_term::<i64>(crate::graph::Node::constant(0i64).into());
        zero.reshaped(|own| coordinate(&own.shape, axis))
    }

    /// Each element's position on the axis before the last.
    fn row(self) -> Expr<'a, i64> {
        self.coordinate(-2)
    }

    /// Each element's position on the last axis.
    fn col(self) -> Expr<'a, i64> {
        self.coordinate(-1)
    }
}

impl<'a, T: Kind, F: Formula<'a, T>> Indexing<'a, T> for F {}

fn view<'a, T: Kind>(
    operand: impl Operand<'a, T>,
    remap: impl FnOnce(&[usize]) -> Result<Remap>,
) -> Expr<'a, T> {
    operand.expr().reshaped(|own| Ok(own.remapped(remap(&own.shape)?)))
}

/// `parts`, which broadcast together, along a new first axis.
///
/// ```
/// # use selp::prelude::*;
/// let x = Device::auto()?.upload(&[1.0f32, 2.0])?;
/// let powers = selp::stack([x.expr(), &x * &x]).eval()?;
/// assert_eq!((powers.shape(), powers.download()?), (&[2, 2][..], vec![1.0, 2.0, 1.0, 4.0]));
/// # Ok::<(), selp::Error>(())
/// ```
pub fn stack<'a, T: Element>(parts: impl IntoIterator<Item: Operand<'a, T>>) -> Expr<'a, T> {
    let parts: Vec<Expr<'a, T>> = parts.into_iter().map(Operand::expr).collect();
    let nothing = Expr::new(Term::nodata(T::DTYPE), Ok(Domain::default()));
    let shaped = parts.iter().map(Expr::shaped).collect::<Result<Vec<_>>>();
    parts.iter().fold(nothing, Expr::beside).reshaped(|_| Shaped::stack(&shaped?))
}
