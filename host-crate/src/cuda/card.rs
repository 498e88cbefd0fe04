//! Finding GPUs, and asking what they can do.

use cust::sys::CUdevice_attribute as Attribute;

use super::{driver, errors, ptx};
use crate::error::fail;
use crate::{Error, ErrorKind, Result};

/// The architecture that the PTX is written for.
const OLDEST_CAPABILITY: (u32, u32) = (7, 5);

pub(super) fn from_cust(error: cust::error::CudaError) -> Error {
    // cust's `Display` fails where the driver has no text for a code, and `format!` would panic.
    Error::new(ErrorKind::Driver, format!("cannot query the GPU: the driver says {error:?}"))
}

fn cards() -> Result<Vec<cust::device::Device>> {
    errors::expect_unforked(ErrorKind::NoDevice, "use a GPU")?;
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

/// The card with this index, if it and its driver can run our PTX.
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
            "GPU {index} has compute capability {major}.{minor}, and selp needs \
             {needed_major}.{needed_minor}: use a newer GPU, or the CPU"
        );
    }
    check_driver()?;
    Ok(card)
}

/// An old driver opens a card, and fails only at the first kernel. Unlike an old card it can be
/// mended, so this is not `NoDevice`, which `Device::auto` passes over.
fn check_driver() -> Result<()> {
    let mut version = 0;
    // SAFETY: the driver writes one integer.
    unsafe { driver::cuDriverGetVersion(&mut version) }.check("query the driver")?;
    let (major, minor) = (version / 1000, version % 1000 / 10);
    if let Some(needed @ (needed_major, needed_minor)) = oldest_cuda(ptx!("store").text)
        && (major, minor) < needed
    {
        fail!(
            Driver,
            "the NVIDIA driver is for CUDA {major}.{minor}, and selp needs \
             {needed_major}.{needed_minor}: update the driver, or use the CPU"
        );
    }
    Ok(())
}

/// No CUDA before this one loads the module: ISA 7.8 came with 11.8, and 9.0 with 13.0.
fn oldest_cuda(ptx: &str) -> Option<(i32, i32)> {
    let isa = ptx.lines().find_map(|line| line.strip_prefix(".version "))?;
    let (major, minor) = isa.trim().split_once('.')?;
    Some((major.parse::<i32>().ok()? + 4, minor.parse().ok()?))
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
    /// Whether the tests have lowered these to a T4's.
    is_lowered: bool,
}

/// The T4, which has the least of any supported GPU on each multiprocessor.
mod t4 {
    pub const MULTIPROCESSORS: u32 = 40;
    /// For a block, and for a multiprocessor.
    pub const SHARED_BYTES: u32 = 64 << 10;
    pub const RESIDENT_THREADS: u32 = 1024;
}

impl Limits {
    pub(super) fn of(card: cust::device::Device) -> Result<Self> {
        let own = Self {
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
            is_lowered: false,
        };
        match std::env::var_os("SELP_TEST_LIMITS") {
            None => Ok(own),
            Some(name) if name == "t4" => Ok(Self {
                multiprocessors: own.multiprocessors.min(t4::MULTIPROCESSORS),
                shared_per_block: own.shared_per_block.min(t4::SHARED_BYTES),
                is_lowered: true,
                ..own
            }),
            Some(name) => fail!(Argument, "SELP_TEST_LIMITS may be `t4`, not {name:?}"),
        }
    }

    /// The blocks that the GPU runs at once, where the driver finds room for `each` on a
    /// multiprocessor.
    pub(super) fn resident_blocks(&self, mut each: u32, threads: u32, shared_bytes: u32) -> u32 {
        if self.is_lowered {
            each = each.min(t4::RESIDENT_THREADS / threads);
            each = each.min(t4::SHARED_BYTES / shared_bytes.max(1));
        }
        each.max(1) * self.multiprocessors
    }
}
