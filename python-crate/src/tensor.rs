//! Arrays that come as DLPack capsules.

use std::ffi::c_void;

use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use selp::interop::Borrowed;
use selp::{Array, DType, Expr, Formula, embedding};
use smallvec::SmallVec;

use crate::device::Device;
use crate::values::{Outcome, name_of, raise};

#[repr(C)]
struct DLTensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    ndim: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

#[repr(C)]
struct DLManagedTensorVersioned {
    major: u32,
    minor: u32,
    manager: [*mut c_void; 2],
    flags: u64,
    tensor: DLTensor,
}

const CPU: i32 = 1;
const CUDA_HOST: i32 = 3;

/// Elements that live as long as this does.
pub struct Tensor {
    pub is_on_host: bool,
    address: u64,
    pub dtype: DType,
    pub shape: SmallVec<[usize; 4]>,
    strides: Option<SmallVec<[isize; 4]>>,
    /// It is never consumed, so it keeps the memory.
    _capsule: Py<PyCapsule>,
    uploaded: Option<Array>,
}

impl FromPyObject<'_, '_> for Tensor {
    type Error = PyErr;

    fn extract(capsule: pyo3::Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let capsule = capsule.cast::<PyCapsule>()?;
        // SAFETY: the name of a capsule says which of DLPack's structs it holds.
        let tensor = unsafe {
            if capsule.is_valid_checked(Some(c"dltensor")) {
                capsule.pointer_checked(Some(c"dltensor"))?.cast::<DLTensor>().as_ref()
            } else {
                match capsule.pointer_checked(Some(c"dltensor_versioned"))?.cast().as_ref() {
                    DLManagedTensorVersioned { major: 1, tensor, .. } => tensor,
                    DLManagedTensorVersioned { major, .. } => {
                        raise!(PyBufferError, "selp cannot read version {major} of DLPack")
                    }
                }
            }
        };
        let DLTensor { code, bits, lanes, .. } = *tensor;
        let Some(dtype) = embedding::dlpack_dtype(code, bits).filter(|_| lanes == 1) else {
            raise!(PyTypeError, "selp has no arrays of DLPack's type {code} with {bits} bits");
        };
        let numbers = |list: *const i64| {
            // SAFETY: each list has a number for each axis.
            (0..tensor.ndim as usize).map(move |axis| unsafe { list.add(axis).read() })
        };
        // Some releases of CuPy divide a negative stride in bytes as if it had no sign.
        let signed =
            |stride: i64| (stride.wrapping_mul(dtype.size() as i64) / dtype.size() as i64) as isize;
        Ok(Self {
            is_on_host: matches!(tensor.device_type, CPU | CUDA_HOST),
            address: tensor.data.expose_provenance() as u64 + tensor.byte_offset,
            dtype,
            shape: numbers(tensor.shape).map(|len| len as usize).collect(),
            strides: (!tensor.strides.is_null())
                .then(|| numbers(tensor.strides).map(signed).collect()),
            _capsule: capsule.to_owned().unbind(),
            uploaded: None,
        })
    }
}

/// The type in which elements are read. Any byte but 0 is true.
pub fn stored_type(dtype: DType) -> DType {
    if dtype == DType::Bool { DType::U8 } else { dtype }
}

impl Tensor {
    /// One that the caller's library allocates, for the result with this number or for its mask.
    pub fn allocate(
        allocate: &Bound<'_, PyAny>,
        nth: usize,
        shape: &[usize],
        dtype: DType,
        is_mask: bool,
    ) -> Outcome<Self> {
        Ok(allocate.call1((nth, shape, name_of(dtype), is_mask))?.extract()?)
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether it must cross the bus to reach `device`.
    pub fn is_away_from(&self, device: &Device) -> bool {
        self.is_on_host && device.selp.is_gpu()
    }

    /// The elements where they lie. What is made of them must not outlive `self`.
    pub fn borrow_as(&self, device: &Device, dtype: DType) -> Outcome<Borrowed<'static>> {
        let on = if self.is_away_from(device) { &selp::Device::cpu() } else { &device.selp };
        // SAFETY: the capsule keeps the memory during the call, and the package after it, until the
        // device has run the work.
        Ok(unsafe { Borrowed::new(on, self.address, dtype, &self.shape, self.strides.as_deref())? })
    }

    pub fn borrow(&self, device: &Device) -> Outcome<Borrowed<'static>> {
        self.borrow_as(device, self.dtype)
    }

    pub fn values(&self, device: &Device) -> Outcome<Expr<'static>> {
        Ok(embedding::cast(&self.borrow_as(device, stored_type(self.dtype))?.expr(), self.dtype)?)
    }

    /// Has it stand for a copy on `device`, unless it is there.
    pub fn upload(&mut self, device: &Device) -> Outcome {
        if self.is_away_from(device) {
            let mut bytes = vec![0; self.len() * self.dtype.size()];
            self.values(device)?.eval()?.download_bytes(&mut bytes)?;
            let copy = self.uploaded.insert(device.selp.zeros_of(self.dtype, &self.shape)?);
            copy.view_mut().copy_from_bytes(&bytes)?;
            #[cfg(feature = "cuda")]
            {
                (self.address, self.strides, self.is_on_host) =
                    (selp::interop::address(&*copy)?, None, false);
            }
        }
        Ok(())
    }

    /// Fills it with `values`, which are on `device`.
    pub fn fill(&self, device: &Device, values: &Array) -> Outcome {
        let values = values.encode(self.dtype, None)?.values;
        if !self.is_away_from(device) {
            return Ok(values.eval_into(self.borrow(device)?.into_output()?)?);
        }
        let mut bytes = vec![0; self.len() * self.dtype.size()];
        values.eval()?.download_bytes(&mut bytes)?;
        Ok(self.borrow(device)?.into_view_mut()?.copy_from_bytes(&bytes)?)
    }
}
