//! The values to print.

use super::printed::max_len;
use crate::error::fail;
use crate::graph::{Domain, Term};
use crate::plan::Job;
use crate::{Array, DType, Device, Element, Elements, Error, ErrorKind, Result};

/// Values of a type that has a text. Its maker keeps their arrays borrowed.
pub(crate) struct Column {
    values: Term,
    domain: Domain,
}

impl Column {
    pub fn new(domain: &Domain, values: &Term) -> Result<Self> {
        if max_len(values.dtype()).is_none() {
            fail!(Type, "{} has no text: print its `real` or `imag` part", values.dtype());
        }
        Ok(Self { domain: domain.clone(), values: values.widened() })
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
        self.values.valid.is_some()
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
        self.domain.include_device(output.device())?;
        ensure_room(what, output.len(), needed).map(|()| output.raw.address)
    }

    /// The job whose results are the values as `dtype`, and their validity.
    pub fn job(&self, dtype: DType) -> Result<Job> {
        let term = &self.values;
        Job::masked(&self.domain, &term.value.cast(dtype), &term.validity())
    }
}

pub(crate) fn ensure_room(what: &str, room: usize, needed: usize) -> Result<()> {
    if room >= needed {
        return Ok(());
    }
    let message =
        format!("the buffer for the {what} holds {room} elements, and {needed} are needed");
    Err(Error::new(ErrorKind::BufferTooSmall { needed: needed as u64 }, message))
}
