//! A user's PTX, launched on selp's arrays.

use std::fmt;
use std::marker::PhantomData;

use super::gpu::gpu_of;
use crate::cuda::{self, Launch, Parameter};
use crate::error::fail;
use crate::{Device, Elements, Kind, Result, View, ViewMut};

/// A kernel of your own, assembled for a device.
///
/// ```no_run
/// use selp::Device;
/// use selp::interop::{Argument, Grid, Kernel};
///
/// let device = Device::gpu(0)?;
/// let kernel = Kernel::load(&device, &std::fs::read_to_string("slopes.ptx")?, "slopes_f32")?;
/// let signal = device.upload(&[1.0f32, 2.0, 4.0])?;
/// let mut slopes = device.zeros::<f32>(&[3])?;
/// let arguments = [Argument::input(&signal), Argument::output(&mut slopes), Argument::value(&3u64)];
/// // SAFETY: both arrays have 3 elements.
/// unsafe { kernel.launch(Grid::covering(3, 256), &arguments)? };
/// println!("{:?}", slopes.download()?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Kernel {
    device: Device,
    name: String,
    assembled: cuda::Kernel,
}

impl Kernel {
    /// Has the driver assemble `ptx`, from any compiler, and finds the kernel `name` in it.
    /// An error holds the assembler's log.
    pub fn load(device: &Device, ptx: &str, name: &str) -> Result<Self> {
        // rust-cuda gives dynamic shared memory a size, for which the driver would make it static.
        let ptx = ptx.replace("_Zcuda_std_dyn_shared[16]", "_Zcuda_std_dyn_shared[]");
        let assembled = cuda::Kernel::load(&gpu_of(device)?.queue, name, &ptx)?;
        Ok(Self { device: device.clone(), name: name.to_owned(), assembled })
    }

    /// Queues the kernel on the device's stream, in order with selp's own work. It does not wait.
    ///
    /// # Errors
    /// If the arguments differ in number or size from the kernel's parameters, if an array is on
    /// another device, or if the GPU cannot run such a grid.
    ///
    /// # Safety
    /// The grid and the arguments meet the kernel's contract. The kernel stays inside its arrays,
    /// writes only its outputs, and writes valid elements.
    pub unsafe fn launch(&self, grid: Grid, arguments: &[Argument<'_>]) -> Result<()> {
        let Grid { blocks, threads, shared_bytes } = grid;
        if !(1..=1024).contains(&threads) {
            fail!(Argument, "a block has 1 to 1024 threads, not {threads}");
        }
        if blocks > i32::MAX as usize {
            fail!(Argument, "a grid has at most {} blocks, not {blocks}", i32::MAX);
        }
        let most_shared = self.assembled.most_shared();
        if shared_bytes > most_shared {
            fail!(
                Argument,
                "a block can get at most {most_shared} shared bytes, not {shared_bytes}"
            );
        }
        let parameters = arguments.iter().map(|argument| argument.parameter(&self.device));
        let parameters = parameters.collect::<Result<Vec<_>>>()?;
        if blocks == 0 {
            return Ok(());
        }
        let launch = Launch { blocks: blocks as u32, threads, shared_bytes };
        // SAFETY: the caller's contract.
        unsafe { self.assembled.launch(launch, &parameters) }
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} on {}", self.name, self.device)
    }
}

/// The shape of a launch, in one dimension. A grid of no blocks launches nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    blocks: usize,
    threads: u32,
    shared_bytes: u32,
}

impl Grid {
    /// This many blocks, of `threads` threads each.
    pub fn new(blocks: usize, threads: u32) -> Self {
        Self { blocks, threads, shared_bytes: 0 }
    }

    /// The fewest blocks of `threads` threads that have a thread for each of `len` elements.
    pub fn covering(len: usize, threads: u32) -> Self {
        Self::new(len.div_ceil(threads.max(1) as usize), threads)
    }

    /// The same grid, with this much dynamic shared memory for each block.
    #[must_use]
    pub fn with_shared_bytes(self, shared_bytes: u32) -> Self {
        Self { shared_bytes, ..self }
    }
}

/// What a launch passes for one of a kernel's parameters. It borrows as a function call would:
///
/// ```compile_fail,E0502
/// use selp::interop::Argument;
///
/// let mut array = selp::Device::cpu().upload(&[1u8]).unwrap();
/// let arguments = [Argument::input(&array), Argument::output(&mut array)];
/// ```
pub struct Argument<'a>(Passed<'a>);

enum Passed<'a> {
    Array { device: Device, address: u64, borrow: PhantomData<&'a ()> },
    Value(Parameter<'a>),
}

impl<'a> Argument<'a> {
    /// An array or a view, for a parameter of the type `*const T`.
    pub fn input<T: Kind>(elements: impl Into<View<'a, T>>) -> Self {
        Self::address_of(&elements.into())
    }

    /// An array or a view, for a parameter of the type `*mut T`.
    pub fn output<T: Kind>(elements: impl Into<ViewMut<'a, T>>) -> Self {
        Self::address_of(&elements.into())
    }

    /// The bytes of a number or a `#[repr(C)]` struct.
    pub fn value<T: Copy>(value: &'a T) -> Self {
        Self(Passed::Value(Parameter::of(value)))
    }

    fn address_of<T: Kind>(elements: &Elements<T>) -> Self {
        let (device, address) = (elements.device().clone(), elements.raw.address);
        Self(Passed::Array { device, address, borrow: PhantomData })
    }

    fn parameter(&self, of_kernel: &Device) -> Result<Parameter<'_>> {
        match &self.0 {
            Passed::Array { device, address, .. } if device == of_kernel => {
                Ok(Parameter::of(address))
            }
            Passed::Array { device, .. } => {
                fail!(Argument, "the kernel is on {of_kernel}, and an array on another, {device}")
            }
            Passed::Value(parameter) => Ok(*parameter),
        }
    }
}

impl fmt::Debug for Argument<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Passed::Array { device, address, .. } => write!(formatter, "{address:#x} on {device}"),
            Passed::Value(_) => formatter.write_str("a value"),
        }
    }
}
