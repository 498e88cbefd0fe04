//! What a crate of kernels exports, in the form that its code generator wants.

/// Makes each function a kernel of that name, under either code generator.
///
/// On a CPU it stays a plain function, which [`emulate`](crate::device::emulate) can run.
/// A parameter is a number, a raw pointer, or a `#[repr(C)]` struct of those.
///
/// ```
/// use selp_kernels::{device, kernel};
///
/// kernel! {
///     /// # Safety
///     /// `out` has an element for each thread of the block.
///     pub unsafe fn squares(out: *mut u32) {
///         let index = device::thread_index();
///         unsafe { out.add(index as usize).write(index * index) };
///     }
/// }
///
/// let mut out = [0; 32];
/// let address = out.as_mut_ptr() as usize;
/// device::emulate(1, 32, 0, || unsafe { squares(address as *mut u32) });
/// assert_eq!(out[31], 961);
/// ```
#[macro_export]
macro_rules! kernel {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis unsafe fn $name:ident($($parameter:ident: $type:ty),* $(,)?) $body:block
    )*) => {$(
        $crate::export_kernel! {
            [$(#[$attribute])* $visibility] fn $name($($parameter: $type),*) $body
        }
    )*};
}

/// Defines the panic handler that a crate of kernels needs, which ends the launch with an error.
///
/// It defines nothing on a CPU, or under rust-cuda, where `cuda_std` has one.
#[macro_export]
macro_rules! panic_handler {
    () => {
        $crate::export_panic_handler! {}
    };
}

#[cfg(all(target_arch = "nvptx64", not(feature = "nvvm")))]
mod nvptx {
    #[doc(hidden)]
    #[macro_export]
    macro_rules! export_kernel {
        ([$($head:tt)*] $($function:tt)*) => {
            #[unsafe(no_mangle)]
            $($head)* unsafe extern "ptx-kernel" $($function)*
        };
    }

    #[doc(hidden)]
    #[macro_export]
    macro_rules! export_panic_handler {
        () => {
            #[panic_handler]
            fn panic_handler(_: &::core::panic::PanicInfo<'_>) -> ! {
                $crate::device::export::trap()
            }
        };
    }
}

#[cfg(all(target_arch = "nvptx64", not(feature = "nvvm")))]
#[inline(always)]
pub fn trap() -> ! {
    // SAFETY: this ends the kernel with an error.
    unsafe { core::arch::nvptx::trap() }
}

#[cfg(all(target_arch = "nvptx64", feature = "nvvm"))]
pub use cuda_std::kernel as cuda_std_kernel;

#[cfg(all(target_arch = "nvptx64", feature = "nvvm"))]
#[doc(hidden)]
#[macro_export]
macro_rules! export_kernel {
    ([$($head:tt)*] $($function:tt)*) => {
        #[$crate::device::export::cuda_std_kernel]
        $($head)* unsafe $($function)*
    };
}

#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
#[macro_export]
macro_rules! export_kernel {
    ([$($head:tt)*] $($function:tt)*) => {
        $($head)* unsafe $($function)*
    };
}

#[cfg(any(not(target_arch = "nvptx64"), feature = "nvvm"))]
#[doc(hidden)]
#[macro_export]
macro_rules! export_panic_handler {
    () => {};
}
