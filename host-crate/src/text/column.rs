//! What the three layouts share: the values to print, and the work that a back end is given.

use std::num::NonZeroU64;

use selp_kernels::block::text::Delimiter;

use super::{cpu, max_len};
use crate::device::Backend;
use crate::error::fail;
use crate::expr::Domain;
use crate::plan::Job;
use crate::{
    Array, DType, Device, Element, Elements, Error, ErrorKind, Expr, Kind, Operand, Result,
};

/// How packed values are parted.
#[derive(Clone, Copy)]
pub(super) struct Punctuation {
    pub separator: Delimiter,
    pub row_end: Delimiter,
    pub columns: NonZeroU64,
    /// Below `columns`.
    pub first_column: u64,
}

impl Punctuation {
    pub const NONE: Self = Self {
        separator: Delimiter::NONE,
        row_end: Delimiter::NONE,
        columns: NonZeroU64::MAX,
        first_column: 0,
    };

    #[cfg(feature = "cuda")]
    pub fn longest(&self) -> usize {
        self.separator.len().max(self.row_end.len())
    }
}

/// The device addresses that packing writes to. The default writes nothing, and so only measures.
#[derive(Clone, Copy, Default)]
pub(super) struct Packed {
    pub text: u64,
    pub capacity: usize,
    /// An array with a place for each value, and one more.
    pub offsets: Option<u64>,
    /// An array with a bit for each value.
    pub validity: Option<u64>,
}

/// The device addresses of two arrays, with a slot and a length for each value.
#[derive(Clone, Copy)]
pub(super) struct Slotted {
    pub text: u64,
    pub lens: u64,
    pub width: usize,
}

/// Values of a type that has a text.
pub(super) struct Column<'a> {
    values: Expr<'a>,
    domain: Domain,
}

impl<'a> Column<'a> {
    pub fn new<T: Kind>(values: impl Operand<'a, T>) -> Result<Self> {
        let values = values.expr().into_any();
        if max_len(values.dtype()).is_none() {
            fail!(Type, "{} has no text: print its `real` or `imag` part", values.dtype());
        }
        Ok(Self { domain: values.domain()?.clone(), values })
    }

    /// The type of the values, a condition counting as a byte.
    pub fn dtype(&self) -> DType {
        match self.values.dtype() {
            DType::Bool => DType::U8,
            dtype => dtype,
        }
    }

    /// The length of the type's longest text.
    #[cfg(feature = "cuda")]
    pub fn max_len(&self) -> usize {
        max_len(self.values.dtype()).expect("the type has a text")
    }

    pub fn device(&self) -> Device {
        self.domain.device()
    }

    pub fn shape(&self) -> &[usize] {
        self.domain.shape()
    }

    pub fn len(&self) -> usize {
        self.domain.len()
    }

    pub fn may_be_nodata(&self) -> bool {
        self.values.may_be_nodata()
    }

    /// An array on the values' device, for the caller to fill.
    pub fn allocate<T: Element>(&self, shape: &[usize]) -> Result<Array<T>> {
        Array::allocate(&self.device(), T::DTYPE, shape)
    }

    /// The address of `output`, if it is on the values' device and has `needed` elements.
    pub fn address_of<T: Element>(
        &mut self,
        what: &str,
        output: &Elements<T>,
        needed: usize,
    ) -> Result<u64> {
        let on_device = Domain { device: Some(output.device().clone()), shape: None };
        self.domain = Domain::join(&Ok(self.domain.clone()), &Ok(on_device))?;
        ensure_room(what, output.len(), needed).map(|()| output.region.address)
    }

    /// The job whose results are the values as `dtype`, and their validity.
    pub fn job(&self, dtype: DType) -> Result<Job> {
        let term = &self.values.term;
        Job::new(&self.domain, &[&term.value.cast(dtype), &term.validity()])
    }

    /// Packs the values, and gives the length of all their text, even if `out` has less room.
    ///
    /// # Safety
    /// `out` is memory of the values' device, which the caller may write.
    pub unsafe fn pack(&self, punctuation: Punctuation, out: Packed) -> Result<usize> {
        // SAFETY: the caller's contract.
        unsafe {
            match self.device().backend() {
                Backend::Cpu => {
                    Ok(cpu::pack(&self.job(self.dtype())?, self.dtype(), punctuation, out))
                }
                #[cfg(feature = "cuda")]
                Backend::Cuda(gpu) => super::gpu::pack(gpu, self, punctuation, out),
            }
        }
    }

    /// The length of the packed text.
    pub fn measure(&self, punctuation: Punctuation) -> Result<usize> {
        // SAFETY: nothing is written.
        unsafe { self.pack(punctuation, Packed::default()) }
    }

    /// Fills the slots, and gives the length of the longest text that did not fit, if any.
    ///
    /// # Safety
    /// As for [`pack`](Self::pack).
    pub unsafe fn fill(&self, out: Slotted) -> Result<Option<usize>> {
        // SAFETY: the caller's contract.
        unsafe {
            match self.device().backend() {
                Backend::Cpu => Ok(cpu::fill(&self.job(self.dtype())?, self.dtype(), out)),
                #[cfg(feature = "cuda")]
                Backend::Cuda(gpu) => super::gpu::fill(gpu, self, out),
            }
        }
    }
}

pub(super) fn ensure_room(what: &str, room: usize, needed: usize) -> Result<()> {
    if room >= needed {
        return Ok(());
    }
    let message =
        format!("the buffer for the {what} holds {room} elements, and {needed} are needed");
    Err(Error::new(ErrorKind::BufferTooSmall { needed: needed as u64 }, message))
}
