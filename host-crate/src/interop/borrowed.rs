//! Other code's memory, as a binding to another language sees it.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use crate::array::{RawArray, Strided, raw_array_at};
use crate::error::fail;
use crate::{DType, Device, Expr, Kind, Result, StridedMut, View, ViewMut};

/// Other code's elements, on the CPU or a GPU, of a type that is known only at run time.
///
/// ```
/// use selp::{DType, Device, interop::Borrowed, prelude::*};
///
/// let values = [1u16, 2, 3, 4, 5, 6];
/// let (device, last) = (Device::cpu(), (&raw const values) as u64 + 10);
/// // SAFETY: the three elements are in `values`, and are only read.
/// let reversed = unsafe { Borrowed::new(&device, last, DType::U16, &[3], Some(&[-2]))? };
/// assert_eq!(reversed.expr().into_typed::<u16>()?.eval()?.download()?, [6, 4, 2]);
/// assert!(reversed.view().is_err());
/// # Ok::<(), selp::Error>(())
/// ```
pub struct Borrowed<'a> {
    device: Device,
    array: Strided,
    borrow: PhantomData<&'a ()>,
}

impl<'a> Borrowed<'a> {
    /// `address` is that of the element whose coordinates are all 0. A stride counts elements, and
    /// may be 0 or negative. Without strides, the elements are contiguous in row-major order.
    ///
    /// # Errors
    /// If `address` is not aligned to an element's size, the elements pass an end of the address
    /// space, there is not a stride for each axis, or the device is a GPU that cannot reach them.
    ///
    /// # Safety
    /// The memory holds valid elements, and nothing else writes or frees it, for `'a` and until the
    /// device has run the work on it. It is made an output only if it may be written, and nothing
    /// reads it meanwhile but the formula that is stored there.
    pub unsafe fn new(
        device: &Device,
        address: u64,
        dtype: DType,
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Result<Self> {
        let array = match strides {
            Some(strides) => Strided::new(address, dtype, shape, strides)?,
            None => contiguous(device, address, dtype, shape)?.strided(),
        };
        check_memory(device, dtype, array.bytes())?;
        Ok(Self { device: device.clone(), array, borrow: PhantomData })
    }

    /// The addresses from the lowest element to the end of the highest.
    pub fn bytes(&self) -> Range<u64> {
        self.array.bytes()
    }

    /// The elements as an operand.
    pub fn expr(&self) -> Expr<'a> {
        Expr::of_array(&self.device, self.array.clone())
    }

    /// The elements as a view, if they are contiguous.
    pub fn view(&self) -> Result<View<'a>> {
        self.raw().map(View::new)
    }

    /// The elements as a view for writing, if they are contiguous.
    pub fn into_view_mut(self) -> Result<ViewMut<'a>> {
        self.raw().map(ViewMut::new)
    }

    /// The elements as an output, unless the strides may give two of them one address.
    pub fn into_output(self) -> Result<StridedMut<'a>> {
        self.into_typed_output()
    }

    /// The caller sees to it that the elements are `T`.
    pub(super) fn into_typed_output<T: Kind>(self) -> Result<StridedMut<'a, T>> {
        self.array.expect_distinct().map(|()| StridedMut::new(self.device, self.array))
    }

    fn raw(&self) -> Result<RawArray> {
        let Strided { address, dtype, shape, strides } = &self.array;
        let raw = contiguous(&self.device, *address, *dtype, shape)?;
        let row_major = raw.strided().strides;
        let differs = |axis: usize| shape[axis] > 1 && strides[axis] != row_major[axis];
        if raw.len() > 0 && (0..shape.len()).any(differs) {
            fail!(Shape, "the shape {shape:?} with the strides {strides:?} is not contiguous");
        }
        Ok(raw)
    }
}

impl fmt::Debug for Borrowed<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Strided { address, dtype, shape, .. } = &self.array;
        write!(formatter, "{dtype}{shape:?} at {address:#x} on {}", self.device)
    }
}

pub(super) fn contiguous(
    device: &Device,
    address: u64,
    dtype: DType,
    shape: &[usize],
) -> Result<RawArray> {
    let Some(array) = raw_array_at(device, address, dtype, shape) else {
        fail!(Shape, "no memory at {address:#x} can hold {dtype} in the shape {shape:?}");
    };
    Ok(array)
}

/// On a GPU, a wrong address would end in a fault that spoils the context for the whole process.
pub(super) fn check_memory(device: &Device, dtype: DType, bytes: Range<u64>) -> Result<()> {
    let Range { start, end } = bytes;
    if !start.is_multiple_of(dtype.size() as u64) {
        fail!(Argument, "{start:#x} is not aligned to the {} bytes of {dtype}", dtype.size());
    }
    let is_reachable = match device.backend() {
        crate::array::Backend::Cpu => start == end || start > 0 && end <= isize::MAX as u64,
        #[cfg(feature = "cuda")]
        crate::array::Backend::Cuda(gpu) => gpu.queue.reaches(start..end)?,
    };
    if !is_reachable {
        fail!(Argument, "{start:#x}..{end:#x} is not memory that {device} can reach");
    }
    Ok(())
}
