//! Arrays on a device: owned, borrowed, and borrowed for writing.

mod device;
mod host_memory;
mod matrix;
#[cfg(feature = "ndarray")]
mod ndarray;
mod raw;
mod strided;
mod view;

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, RangeBounds};

pub(crate) use device::Backend;
pub use device::Device;
pub(crate) use host_memory::HostMemory;
pub(crate) use raw::{RawArray, byte_len, range_of_axis};
pub(crate) use strided::{Strided, Strides};
pub use view::{View, ViewMut};

use crate::error::fail;
use crate::value::Raw;
use crate::{Any, DType, Element, Kind, Result};

/// What [`Array`], [`View`] and [`ViewMut`] all dereference to: contiguous elements in row-major
/// order, with a shape, on a device.
///
/// ```
/// let grid = selp::Device::auto()?.upload(&[1u8, 2, 3, 4, 5, 6])?.reshape(&[3, 2])?;
/// assert_eq!(grid.get(&[1, 0])?, 3);
///
/// let last_rows = grid.slice(1..)?;
/// assert_eq!(last_rows.shape(), [2, 2]);
/// assert_eq!(last_rows.download()?, [3, 4, 5, 6]);
/// # Ok::<(), selp::Error>(())
/// ```
pub struct Elements<T = Any> {
    pub(crate) raw: RawArray,
    element: PhantomData<T>,
}

impl<T: Kind> Elements<T> {
    fn new(raw: RawArray) -> Self {
        Self { raw, element: PhantomData }
    }

    /// The device that holds them.
    pub fn device(&self) -> &Device {
        &self.raw.device
    }

    /// Their type.
    pub fn dtype(&self) -> DType {
        self.raw.dtype
    }

    /// The length of each axis. A single value has none.
    pub fn shape(&self) -> &[usize] {
        &self.raw.shape
    }

    /// Their number.
    pub fn len(&self) -> usize {
        self.raw.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Borrows all of them.
    pub fn view(&self) -> View<'_, T> {
        View::new(self.raw.clone())
    }

    /// Borrows a range of the first axis.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        self.raw.slice(range).map(View::new)
    }

    /// Reads one element, given an index for each axis. It waits for the GPU.
    pub fn get(&self, index: &[usize]) -> Result<T::Value> {
        let mut value = Raw::zero(self.dtype());
        // SAFETY: `self` is borrowed, and the bits have room for any element.
        unsafe { self.raw.element(index)?.read((&raw mut value.bits).cast(), value.dtype.size())? };
        Ok(value.typed::<T>())
    }

    /// Copies their bytes to the host. It waits for the GPU.
    pub fn download_bytes(&self, host: &mut [u8]) -> Result<()> {
        // SAFETY: both sides are borrowed.
        unsafe { self.raw.read(host.as_mut_ptr(), host.len()) }
    }
}

impl<T: Element> Elements<T> {
    /// Copies them to a new vector. It waits for the GPU.
    pub fn download(&self) -> Result<Vec<T>> {
        let len = self.len();
        let mut host = host_vector::<T>(len)?;
        // SAFETY: the vector has room, and is filled before its length is set.
        unsafe {
            self.raw.read(host.as_mut_ptr().cast(), len * size_of::<T>())?;
            host.set_len(len);
        }
        Ok(host)
    }

    /// Copies them to a slice of the same length. It waits for the GPU.
    pub fn download_into(&self, host: &mut [T]) -> Result<()> {
        // SAFETY: both sides are borrowed, and hold the same type.
        unsafe { self.raw.read(host.as_mut_ptr().cast(), size_of_val(host)) }
    }
}

/// An empty vector with room for `len` elements.
fn host_vector<T: Element>(len: usize) -> Result<Vec<T>> {
    let mut host = Vec::new();
    if host.try_reserve_exact(len).is_err() {
        fail!(OutOfMemory, "the host has no room for {len} elements of {}", T::DTYPE);
    }
    Ok(host)
}

impl<T: Kind> fmt::Debug for Elements<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{:?} on {}", self.dtype(), self.shape(), self.device())
    }
}

/// The elements at a foreign address, unless they would pass the end of the address space.
pub(crate) fn raw_array_at(
    device: &Device,
    address: u64,
    dtype: DType,
    shape: &[usize],
) -> Option<RawArray> {
    address.checked_add(byte_len(dtype, shape)? as u64)?;
    Some(RawArray { device: device.clone(), address, dtype, shape: shape.into() })
}

/// An array that owns its memory on a device. It reads as [`Elements`].
///
/// [`Device::upload`], [`Device::zeros`] and [`Formula::eval`](crate::Formula::eval) make one, and
/// [`try_clone`](Self::try_clone) copies one.
///
/// ```
/// use selp::prelude::*;
///
/// let mut x = Device::auto()?.zeros::<f32>(&[3])?;
/// let copy = x.try_clone()?;
/// x.slice_mut(1..)?.copy_from(&[5.0, 6.0])?;
/// assert_eq!((x.download()?, copy.download()?), (vec![0.0, 5.0, 6.0], vec![0.0; 3]));
/// # Ok::<(), selp::Error>(())
/// ```
pub struct Array<T = Any> {
    elements: Elements<T>,
    memory: Memory,
}

#[allow(dead_code, reason = "held in order to be freed")]
enum Memory {
    Host(HostMemory),
    #[cfg(feature = "cuda")]
    Gpu(crate::cuda::Allocation),
}

impl<T: Kind> Array<T> {
    /// On the CPU it holds zeros. On a GPU it holds junk, which the caller overwrites.
    pub(crate) fn allocate(device: &Device, dtype: DType, shape: &[usize]) -> Result<Self> {
        let Some(bytes) = byte_len(dtype, shape) else {
            fail!(OutOfMemory, "no memory can hold {dtype} in the shape {shape:?}");
        };
        let (address, memory) = match device.backend() {
            Backend::Cpu => {
                let mut allocation = HostMemory::zeroed(bytes)?;
                (allocation.start() as u64, Memory::Host(allocation))
            }
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => {
                let allocation = crate::cuda::Allocation::new(&gpu.queue, bytes)?;
                (allocation.address(), Memory::Gpu(allocation))
            }
        };
        let raw = RawArray { device: device.clone(), address, dtype, shape: shape.into() };
        Ok(Self { elements: Elements::new(raw), memory })
    }

    /// The same elements in another shape. Nothing is copied.
    pub fn reshape(self, shape: &[usize]) -> Result<Self> {
        Ok(Self { elements: Elements::new(self.raw.reshape(shape)?), memory: self.memory })
    }

    /// The first elements of one axis. Their memory stays as large.
    #[cfg(feature = "cuda")]
    pub(crate) fn shortened(self, len: usize) -> Result<Self> {
        Ok(Self { elements: Elements::new(self.raw.slice(..len)?), memory: self.memory })
    }

    /// The caller sees to it that the elements are `U`s.
    pub(crate) fn retyped<U: Kind>(self) -> Array<U> {
        Array { elements: Elements::new(self.elements.raw), memory: self.memory }
    }

    /// A copy on another device, by way of the host.
    pub(crate) fn copy_to(&self, device: &Device) -> Result<Self> {
        let mut bytes = vec![0; self.len() * self.dtype().size()];
        self.download_bytes(&mut bytes)?;
        let mut copy = Self::allocate(device, self.dtype(), self.shape())?;
        copy.view_mut().copy_from_bytes(&bytes)?;
        Ok(copy)
    }

    /// Borrows all of it for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(self.raw.clone())
    }

    /// Borrows a range of the first axis for writing.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        self.raw.slice(range).map(ViewMut::new)
    }

    /// The same array, with its type known only at run time.
    pub fn into_any(self) -> Array {
        self.retyped()
    }
}

impl Array {
    /// The same array as one of `T`, or an error if it has another type. Nothing is converted.
    pub fn into_typed<T: Element>(self) -> Result<Array<T>> {
        self.raw.expect_dtype(T::DTYPE)?;
        Ok(self.retyped())
    }
}

impl Device {
    /// Copies `elements` into a new array of one axis. It waits for the copy.
    pub fn upload<T: Element>(&self, elements: &[T]) -> Result<Array<T>> {
        let mut array = Array::allocate(self, T::DTYPE, &[elements.len()])?;
        array.view_mut().copy_from(elements)?;
        Ok(array)
    }

    /// A new array of zeros.
    pub fn zeros<T: Element>(&self, shape: &[usize]) -> Result<Array<T>> {
        self.zeros_of(T::DTYPE, shape)?.into_typed()
    }

    /// A new array of zeros, whose type is known only at run time.
    pub fn zeros_of(&self, dtype: DType, shape: &[usize]) -> Result<Array> {
        let array = Array::allocate(self, dtype, shape)?;
        match self.backend() {
            Backend::Cpu => {}
            // SAFETY: the array is new, so nothing else uses it.
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => unsafe { gpu.queue.clear(array.raw.bytes())? },
        }
        Ok(array)
    }
}

macro_rules! reads_as_elements {
    ($($type:ty),*) => {$(
        impl<T: Kind> Deref for $type {
            type Target = Elements<T>;

            fn deref(&self) -> &Elements<T> {
                &self.elements
            }
        }

        impl<T: Kind> fmt::Debug for $type {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.elements.fmt(formatter)
            }
        }
    )*};
}
reads_as_elements!(Array<T>, View<'_, T>, ViewMut<'_, T>);
