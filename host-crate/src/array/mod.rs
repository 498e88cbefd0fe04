//! Arrays on a device: owned, borrowed, and borrowed for writing.

mod matrix;
#[cfg(feature = "ndarray")]
mod ndarray;
mod region;
mod view;

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, RangeBounds};

pub(crate) use region::{Region, range_of_axis};
pub use view::{View, ViewMut};

use crate::device::Backend;
use crate::error::fail;
use crate::value::Raw;
use crate::{Any, DType, Device, Element, Expr, Kind, Result, cpu};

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
    pub(crate) region: Region,
    element: PhantomData<T>,
}

impl<T: Kind> Elements<T> {
    fn new(region: Region) -> Self {
        Self { region, element: PhantomData }
    }

    /// The device that holds them.
    pub fn device(&self) -> &Device {
        &self.region.device
    }

    /// Their type.
    pub fn dtype(&self) -> DType {
        self.region.dtype
    }

    /// The length of each axis. A single value has none.
    pub fn shape(&self) -> &[usize] {
        &self.region.shape
    }

    /// Their number.
    pub fn len(&self) -> usize {
        self.region.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Borrows all of them.
    pub fn view(&self) -> View<'_, T> {
        View::new(self.region.clone())
    }

    /// Borrows a range of the first axis.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        self.region.slice(range).map(View::new)
    }

    /// Reads one element, given an index for each axis. It waits for the GPU.
    pub fn get(&self, index: &[usize]) -> Result<T::Value> {
        let mut raw = Raw::zero(self.dtype());
        // SAFETY: `self` is borrowed, and the bits have room for any element.
        unsafe { self.region.element(index)?.read((&raw mut raw.bits).cast(), raw.dtype.size())? };
        Ok(raw.typed::<T>())
    }

    /// Copies their bytes to the host. It waits for the GPU.
    pub fn download_bytes(&self, host: &mut [u8]) -> Result<()> {
        // SAFETY: both sides are borrowed.
        unsafe { self.region.read(host.as_mut_ptr(), host.len()) }
    }
}

impl<T: Element> Elements<T> {
    /// Copies them to a new vector. It waits for the GPU.
    pub fn download(&self) -> Result<Vec<T>> {
        let len = self.len();
        let mut host = host_vector::<T>(len)?;
        // SAFETY: the vector has room, and is filled before its length is set.
        unsafe {
            self.region.read(host.as_mut_ptr().cast(), len * size_of::<T>())?;
            host.set_len(len);
        }
        Ok(host)
    }

    /// Copies them to a slice of the same length. It waits for the GPU.
    pub fn download_into(&self, host: &mut [T]) -> Result<()> {
        // SAFETY: both sides are borrowed, and hold the same type.
        unsafe { self.region.read(host.as_mut_ptr().cast(), size_of_val(host)) }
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
#[cfg(feature = "cuda")]
pub(crate) fn region_at(
    device: &Device,
    address: u64,
    dtype: DType,
    shape: &[usize],
) -> Option<Region> {
    address.checked_add(region::byte_len(dtype, shape)? as u64)?;
    Some(Region { device: device.clone(), address, dtype, shape: shape.into() })
}

/// An array that owns its memory on a device. It reads as [`Elements`].
///
/// [`Device::upload`], [`Device::zeros`] and [`Formula::eval`](crate::Formula::eval) make one.
/// To copy one, evaluate it.
///
/// ```
/// use selp::prelude::*;
///
/// let mut x = Device::auto()?.zeros::<f32>(&[3])?;
/// let copy = x.eval()?;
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
    Host(cpu::Allocation),
    #[cfg(feature = "cuda")]
    Gpu(crate::cuda::Allocation),
}

impl<T: Kind> Array<T> {
    /// On the CPU it holds zeros. On a GPU it holds junk, which the caller overwrites.
    pub(crate) fn allocate(device: &Device, dtype: DType, shape: &[usize]) -> Result<Self> {
        let Some(bytes) = region::byte_len(dtype, shape) else {
            fail!(OutOfMemory, "no memory can hold {dtype} in the shape {shape:?}");
        };
        let (address, memory) = match device.backend() {
            Backend::Cpu => {
                let mut allocation = cpu::Allocation::zeroed(bytes)?;
                (allocation.start() as u64, Memory::Host(allocation))
            }
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => {
                let allocation = crate::cuda::Allocation::new(&gpu.queue, bytes)?;
                (allocation.address(), Memory::Gpu(allocation))
            }
        };
        let region = Region { device: device.clone(), address, dtype, shape: shape.into() };
        Ok(Self { elements: Elements::new(region), memory })
    }

    /// The same elements in another shape. Nothing is copied.
    pub fn reshape(self, shape: &[usize]) -> Result<Self> {
        Ok(Self { elements: Elements::new(self.region.reshape(shape)?), memory: self.memory })
    }

    /// Borrows all of it for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(self.region.clone())
    }

    /// Borrows a range of the first axis for writing.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        self.region.slice(range).map(ViewMut::new)
    }

    /// Replaces each element by a formula of it, in place. It does not wait for the GPU.
    ///
    /// ```
    /// # use selp::prelude::*;
    /// let device = Device::auto()?;
    /// let (mut position, speed) = (device.upload(&[1.0, 2.0])?, device.upload(&[4.0, 8.0])?);
    /// position.update(|position| position + 0.5 * &speed)?;
    /// assert_eq!(position.download()?, [3.0, 6.0]);
    /// # Ok::<(), selp::Error>(())
    /// ```
    pub fn update<'env>(
        &'env mut self,
        formula: impl for<'x> FnOnce(&'x ViewMut<'env, T>) -> Expr<'x, T>,
    ) -> Result<()> {
        self.view_mut().update(formula)
    }

    /// The same array, with its type known only at run time.
    pub fn into_any(self) -> Array {
        Array { elements: Elements::new(self.elements.region), memory: self.memory }
    }
}

impl Array {
    /// The same array as one of `T`, or an error if it has another type. Nothing is converted.
    pub fn into_typed<T: Element>(self) -> Result<Array<T>> {
        self.region.expect_dtype(T::DTYPE)?;
        Ok(Array { elements: Elements::new(self.elements.region), memory: self.memory })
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
