//! How a function becomes a kernel.

/// Defines the kernel `$name`. `cargo xtask build-ptx` writes it to `$name.ptx`.
///
/// `threads` is the largest block that it is launched with, and `blocks` how many of those should
/// fit a multiprocessor, or 0 to leave that to the assembler. Together they cap its registers.
macro_rules! entry_point {
    ($name:expr, threads = $threads:expr, blocks = $blocks:expr, |$($parameter:ident: $type:ty),*| $body:expr) => {
        $crate::device::entry::entry_point!($name, |$($parameter: $type),*| {
            $crate::device::marker::bounds::<{ $threads }, { $blocks }>();
            $body
        });
    };
    ($name:expr, |$($parameter:ident: $type:ty),*| $body:expr) => {
        const _: () = {
            $crate::kernel! {
                #[unsafe(export_name = $name)]
                #[allow(unused_attributes, unsafe_op_in_unsafe_fn, unused_unsafe)]
                unsafe fn kernel($($parameter: $type),*) {
                    $body
                }
            }
        };
    };
}
pub(crate) use entry_point;

crate::panic_handler!();
