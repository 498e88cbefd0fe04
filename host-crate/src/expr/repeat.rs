//! Loops in the typed API.

use super::{Expr, Operand};
use crate::graph::{self, Domain, Round, Shaped};
use crate::{Error, Kind, Result};

/// What a loop carries: an [`Expr`], an array of such, or a tuple of up to six. They may nest.
pub trait Carried<'a>: sealed::Carried<'a> {}

mod sealed {
    pub trait Carried<'a>: Clone {
        fn collect(self, values: &mut Vec<crate::Expr<'a>>);

        /// `values` have the types of those that `collect` gives.
        fn of(values: &mut dyn Iterator<Item = crate::Expr<'a>>) -> Self;
    }
}

impl<'a, C: sealed::Carried<'a>> Carried<'a> for C {}

impl<'a, T: Kind> sealed::Carried<'a> for Expr<'a, T> {
    fn collect(self, values: &mut Vec<Expr<'a>>) {
        values.push(self.into_any());
    }

    fn of(values: &mut dyn Iterator<Item = Expr<'a>>) -> Self {
        let value = values.next().expect("there is one for each that was collected");
        Self::new(value.term, value.domain)
    }
}

impl<'a, C: sealed::Carried<'a>, const N: usize> sealed::Carried<'a> for [C; N] {
    fn collect(self, values: &mut Vec<Expr<'a>>) {
        self.into_iter().for_each(|own| own.collect(values));
    }

    fn of(values: &mut dyn Iterator<Item = Expr<'a>>) -> Self {
        std::array::from_fn(|_| C::of(values))
    }
}

macro_rules! tuples {
    ($(($($type:ident $index:tt),*))*) => {$(
        impl<'a, $($type: sealed::Carried<'a>),*> sealed::Carried<'a> for ($($type,)*) {
            fn collect(self, values: &mut Vec<Expr<'a>>) {
                $(self.$index.collect(values);)*
            }

            fn of(values: &mut dyn Iterator<Item = Expr<'a>>) -> Self {
                ($($type::of(values),)*)
            }
        }
    )*};
}
tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

/// The values after `count` rounds of `body`, from `first`.
///
/// `body` only builds a formula, and may be called any number of times. Where each element needs
/// only its own values, the loop is a loop in one kernel. It may also hold reducers, `at` and
/// neighbours. A value takes the shape that holds both its first value and the body's.
///
/// ```
/// use selp::prelude::*;
///
/// let x = Device::auto()?.upload(&[4.0f32, 9.0])?;
/// let root = selp::repeat(20, 1.0.expr(), |guess| (&guess + &x / &guess) * 0.5);
/// assert_eq!(root.eval()?.download()?, [2.0, 3.0]);
/// # Ok::<(), selp::Error>(())
/// ```
pub fn repeat<'a, C: Carried<'a>>(count: u32, first: C, body: impl FnMut(C) -> C) -> C {
    repeat_until(
        count,
        first,
        |_| false.expr().with_term(graph::Node::constant(false).into()),
        body,
    )
}

/// As [`repeat`], but an element keeps its values once `until` holds for it, or is nodata. That is
/// tested before each round, and a warp leaves the loop when all its elements are done.
///
/// ```
/// use selp::prelude::*;
///
/// let x = Device::auto()?.upload(&[1u32, 6, 100])?;
/// let (_, halvings) = selp::repeat_until(32, (x.expr(), 0u8.expr()), |(x, _)| x.le(1), |(x, n)| (x / 2, n + 1));
/// assert_eq!(halvings.eval()?.download()?, [0, 2, 6]);
/// # Ok::<(), selp::Error>(())
/// ```
pub fn repeat_until<'a, C: Carried<'a>>(
    count: u32,
    first: C,
    mut until: impl FnMut(&C) -> Expr<'a, bool>,
    mut body: impl FnMut(C) -> C,
) -> C {
    let mut values = Vec::new();
    first.collect(&mut values);
    let mut place = Domain::default();
    let run = || {
        let shaped = |value: &Expr<'a>, place: &mut Domain| {
            place.include_place(value.domain()?).and_then(|()| value.shaped())
        };
        let first = values.iter().map(|value| shaped(value, &mut place)).collect::<Result<_>>()?;
        graph::repeat::<Error>(first, count, |carried| {
            let (carried, mut next) = (C::of(&mut exprs(carried, &place)), Vec::new());
            let until = Some(shaped(&until(&carried).into_any(), &mut place)?);
            body(carried).collect(&mut next);
            Ok(Round {
                until,
                next: next.iter().map(|value| shaped(value, &mut place)).collect::<Result<_>>()?,
            })
        })
    };
    match { run }() {
        Ok(last) => C::of(&mut exprs(&last, &place)),
        Err(error) => {
            C::of(&mut values.into_iter().map(|value| Expr::new(value.term, Err(error.clone()))))
        }
    }
}

fn exprs<'a>(values: &[Shaped], place: &Domain) -> impl Iterator<Item = Expr<'a>> {
    values
        .iter()
        .map(|value| Expr::new(value.term.clone(), Ok(place.with_shape(Some(value.shape.clone())))))
}
