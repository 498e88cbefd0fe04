//! DLPack's description of an array. Its enums are integers here, as the caller may give any value.

use std::ffi::c_void;

use selp::DType;
use selp::interop::Borrowed;
use smallvec::SmallVec;

use crate::device::{CPU, CUDA, DLDevice, selp_device};
use crate::pointers::{list, optional, reference};
use crate::status::{Outcome, about, refuse};

const CUDA_HOST: i32 = 3;
const CUDA_MANAGED: i32 = 13;
/// As in NumPy.
const MOST_AXES: i32 = 64;

#[repr(C)]
pub struct DLDataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

#[repr(C)]
pub struct DLTensor {
    data: *mut c_void,
    device: DLDevice,
    ndim: i32,
    dtype: DLDataType,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

impl DLDataType {
    fn dtype(&self) -> Outcome<DType> {
        let Self { code, bits, lanes } = *self;
        match selp::embedding::dlpack_dtype(code, bits).filter(|_| lanes == 1) {
            Some(dtype) => Ok(dtype),
            None => refuse!(
                SELP_ERROR_TYPE,
                "selp has no type of code {code}, {bits} bits and {lanes} lanes"
            ),
        }
    }
}

/// A `DLTensor` whose fields make sense.
pub struct Tensor {
    place: DLDevice,
    pub address: u64,
    pub dtype: DType,
    pub shape: SmallVec<[usize; 4]>,
    pub strides: Option<SmallVec<[isize; 4]>>,
}

impl Tensor {
    pub unsafe fn new(tensor: *const DLTensor, name: &str) -> Outcome<Self> {
        let tensor = unsafe { reference(tensor, name)? };
        about(format_args!("`{name}`"), || {
            if !(0..=MOST_AXES).contains(&tensor.ndim) {
                refuse!(SELP_ERROR_SHAPE, "`ndim` is {}, and may be 0 to {MOST_AXES}", tensor.ndim);
            }
            let numbers = |pointer, name| unsafe { list(pointer, tensor.ndim as usize, name) };
            let lens = numbers(tensor.shape, "shape")?;
            let Ok(shape) = lens.iter().map(|&len| usize::try_from(len)).collect() else {
                refuse!(SELP_ERROR_SHAPE, "the shape {lens:?} has a negative length");
            };
            let strides = optional(tensor.strides, |strides| numbers(strides, "strides"))?;
            if tensor.data.is_null() && !lens.contains(&0) {
                refuse!(SELP_ERROR_ARGUMENT, "`data` is null");
            }
            let Some(address) = (tensor.data as u64).checked_add(tensor.byte_offset) else {
                refuse!(SELP_ERROR_ARGUMENT, "`byte_offset` passes the end of the address space");
            };
            let strides = strides.map(|all| all.iter().map(|&stride| stride as isize).collect());
            Ok(Self { place: tensor.device, address, dtype: tensor.dtype.dtype()?, shape, strides })
        })
    }

    pub fn is_on_host(&self) -> bool {
        self.place.device_type == CPU
    }

    /// The elements, unless `device` cannot use them.
    pub unsafe fn on(&self, device: &selp_device, name: &str) -> Outcome<Borrowed<'static>> {
        about(format_args!("`{name}`"), || {
            let (DLDevice { device_type, device_id }, selp) = (self.place, &device.selp);
            match device_type {
                CUDA_HOST | CUDA_MANAGED => {}
                CPU if !selp.is_gpu() => {}
                CUDA if self.place == device.place => {}
                CPU => {
                    refuse!(SELP_ERROR_ARGUMENT, "it is on the host, and the call is for {selp}")
                }
                CUDA => refuse!(
                    SELP_ERROR_ARGUMENT,
                    "it is on GPU {device_id}, and the call is for {selp}"
                ),
                _ => {
                    refuse!(SELP_ERROR_ARGUMENT, "selp cannot use the `device_type` {device_type}")
                }
            }
            let strides = self.strides.as_deref();
            Ok(unsafe { Borrowed::new(selp, self.address, self.dtype, &self.shape, strides)? })
        })
    }
}

pub unsafe fn borrow(
    tensor: *const DLTensor,
    device: &selp_device,
    name: &str,
) -> Outcome<Borrowed<'static>> {
    unsafe { Tensor::new(tensor, name)?.on(device, name) }
}

/// Whether either has a byte between the other's first and last.
pub fn spans_meet(a: &Borrowed<'_>, b: &Borrowed<'_>) -> bool {
    let (a, b) = (a.bytes(), b.bytes());
    a.start.max(b.start) < a.end.min(b.end)
}
