//! Finding GPUs, and asking what they can do.

use cust::sys::CUdevice_attribute as Attribute;

use super::driver;
use crate::error::fail;
use crate::{Error, ErrorKind, Result};

/// The architecture that the PTX is written for.
const OLDEST_CAPABILITY: (u32, u32) = (7, 5);

pub(super) fn from_cust(error: cust::error::CudaError) -> Error {
    Error::new(ErrorKind::Driver, format!("cannot query the GPU: {error}"))
}

fn cards() -> Result<Vec<cust::device::Device>> {
    // SAFETY: this may be called at any time, and again.
    unsafe { driver::cuInit(0) }.check("use a GPU")?;
    cust::device::Device::devices().and_then(Iterator::collect).map_err(from_cust)
}

pub(crate) fn gpu_names() -> Result<Vec<String>> {
    match cards() {
        Err(error) if error.kind() == ErrorKind::NoDevice => Ok(Vec::new()),
        cards => cards?.into_iter().map(|card| card.name().map_err(from_cust)).collect(),
    }
}

/// The card with this index, if it can run our PTX.
pub(super) fn find(index: usize) -> Result<cust::device::Device> {
    let cards = cards()?;
    let Some(&card) = cards.get(index) else {
        fail!(NoDevice, "there is no GPU {index}: the driver sees {}, counted from 0", cards.len());
    };
    let major = attribute(card, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(card, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    if (major, minor) < OLDEST_CAPABILITY {
        let (needed_major, needed_minor) = OLDEST_CAPABILITY;
        fail!(
            NoDevice,
            "GPU {index} has compute capability {major}.{minor}, and selp needs {needed_major}.{needed_minor}"
        );
    }
    Ok(card)
}

fn attribute(card: cust::device::Device, attribute: Attribute) -> Result<u32> {
    let mut value = 0;
    // SAFETY: the driver writes one integer.
    unsafe { driver::cuDeviceGetAttribute(&mut value, attribute as u32, card.as_raw()) }
        .check("query the GPU")?;
    Ok(value as u32)
}

/// What launch shapes and sizes of shared memory are chosen from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub multiprocessors: u32,
    /// The most shared memory that one block can have, in bytes.
    pub shared_per_block: u32,
    pub has_memory_pools: bool,
    pub memory: usize,
}

impl Limits {
    pub(super) fn of(card: cust::device::Device) -> Result<Self> {
        Ok(Self {
            multiprocessors: attribute(card, Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            shared_per_block: attribute(
                card,
                Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
            )?,
            has_memory_pools: attribute(
                card,
                Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED,
            )? != 0,
            memory: card.total_memory().map_err(from_cust)?,
        })
    }
}
