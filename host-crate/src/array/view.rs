//! Borrowed parts of arrays.

use std::marker::PhantomData;
use std::ops::RangeBounds;

use super::{Array, Elements, RawArray};
use crate::error::fail;
use crate::{Any, DType, Element, Kind, Result};

/// Part or all of an array, borrowed for reading. It reads as [`Elements`].
///
/// ```compile_fail,E0505
/// let array = selp::Device::cpu().upload(&[1u8, 2]).unwrap();
/// let view = array.slice(1..).unwrap();
/// drop(array);
/// view.download();
/// ```
pub struct View<'a, T = Any> {
    pub(super) elements: Elements<T>,
    borrow: PhantomData<&'a [T]>,
}

/// Part or all of an array, borrowed for writing. It reads as [`Elements`].
///
/// An array cannot be both read and written by one formula, except through `update`:
/// ```compile_fail,E0502
/// # use selp::prelude::*;
/// let mut x = Device::cpu().upload(&[1.0f32, 2.0]).unwrap();
/// (x.slice(..1).unwrap() + 1.0).eval_into(x.slice_mut(1..).unwrap());
/// ```
pub struct ViewMut<'a, T = Any> {
    pub(super) elements: Elements<T>,
    borrow: PhantomData<&'a mut [T]>,
}

macro_rules! views {
    ($($view:ident)*) => {$(
        impl<'a, T: Kind> $view<'a, T> {
            /// The caller sees to it that `raw` holds `T`, and is so borrowed for `'a`.
            pub(crate) fn new(raw: RawArray) -> Self {
                Self { elements: Elements::new(raw), borrow: PhantomData }
            }

            /// The same elements in another shape.
            pub fn reshape(self, shape: &[usize]) -> Result<Self> {
                self.raw.reshape(shape).map(Self::new)
            }

            /// The same view, with its type known only at run time.
            pub fn into_any(self) -> $view<'a> {
                $view::new(self.elements.raw)
            }
        }

        impl<'a> $view<'a> {
            /// The same view as one of `T`, or an error if it has another type.
            pub fn into_typed<T: Element>(self) -> Result<$view<'a, T>> {
                self.raw.expect_dtype(T::DTYPE)?;
                Ok($view::new(self.elements.raw))
            }
        }
    )*};
}
views!(View ViewMut);

impl<T: Kind> View<'_, T> {
    /// A range of the first axis, borrowed for as long as this view is.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.raw.slice(range).map(Self::new)
    }
}

impl<'a, T: Kind> ViewMut<'a, T> {
    /// Borrows a range of the first axis for writing.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        self.raw.slice(range).map(ViewMut::new)
    }

    /// Fills the view with the elements whose bytes `host` holds. It waits for the copy.
    pub fn copy_from_bytes(&mut self, host: &[u8]) -> Result<()> {
        if self.dtype() == DType::Bool && host.iter().any(|&byte| byte > 1) {
            fail!(Argument, "the byte of a condition is 0 or 1");
        }
        // SAFETY: the view is borrowed for writing, and any other bytes are valid elements.
        unsafe { self.raw.write(host) }
    }
}

impl<T: Element> ViewMut<'_, T> {
    /// Fills the view from a slice of the same length. It waits for the copy.
    pub fn copy_from(&mut self, host: &[T]) -> Result<()> {
        // SAFETY: elements have no padding, and the view is borrowed for writing.
        unsafe {
            self.raw.write(std::slice::from_raw_parts(host.as_ptr().cast(), size_of_val(host)))
        }
    }
}

impl<T: Kind> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        Self::new(self.raw.clone())
    }
}

impl<'a, T: Kind> From<&'a Array<T>> for View<'a, T> {
    fn from(array: &'a Array<T>) -> Self {
        array.view()
    }
}

impl<'a, T: Kind> From<&View<'a, T>> for View<'a, T> {
    fn from(view: &View<'a, T>) -> Self {
        view.clone()
    }
}

impl<'a, T: Kind> From<&'a mut Array<T>> for ViewMut<'a, T> {
    fn from(array: &'a mut Array<T>) -> Self {
        array.view_mut()
    }
}

impl<'a, T: Kind> From<&'a mut ViewMut<'_, T>> for ViewMut<'a, T> {
    fn from(view: &'a mut ViewMut<'_, T>) -> Self {
        Self::new(view.raw.clone())
    }
}
