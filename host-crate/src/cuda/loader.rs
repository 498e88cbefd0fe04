//! Finding the driver at run time, so that a program starts where there is none.
//!
//! cust links its calls by name. [`forward!`] defines each of those names as a function that looks
//! the real one up in `libcuda.so.1`, so the linker has no use for that library and leaves it out.

use std::error::Error;
use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

use libloading::Library;

use super::code::Code;
use crate::fork;

/// The library is never unloaded. An error is in the words of the system's loader.
static DRIVER: OnceLock<Result<Library, String>> = OnceLock::new();

/// The generation of the process that began to load the driver.
static OWNER: AtomicU32 = AtomicU32::new(NO_OWNER);
const NO_OWNER: u32 = u32::MAX;

/// Whether the driver was loaded before a `fork`. Its threads are then gone, and its locks may be
/// held for ever.
pub(super) fn is_inherited() -> bool {
    ![NO_OWNER, fork::generation()].contains(&OWNER.load(Ordering::Relaxed))
}

/// Why the driver could not be loaded, if that has been tried.
pub(super) fn failure() -> Option<&'static str> {
    DRIVER.get()?.as_ref().err().map(String::as_str)
}

fn load() -> Result<&'static Library, Code> {
    fork::watch();
    OWNER.store(fork::generation(), Ordering::Relaxed);
    let loaded = DRIVER.get_or_init(|| {
        // SAFETY: the driver's initialisers have no preconditions.
        let library = unsafe { Library::new("libcuda.so.1") };
        library.map_err(|error| error.source().unwrap_or(&error).to_string())
    });
    // The system's loader names a file by its path once it has found it.
    let code =
        |why: &String| if why.starts_with('/') { Code::BROKEN_LIBRARY } else { Code::NO_DEVICE };
    loaded.as_ref().map_err(code)
}

/// One of the driver's functions, which is looked up on first use.
pub(super) struct Symbol(AtomicPtr<c_void>);

impl Symbol {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    /// Its address, or the code to give in its place. cust knows each of those codes.
    #[inline]
    pub fn find(&self, name: &str) -> Result<*mut c_void, Code> {
        match self.0.load(Ordering::Acquire) {
            _ if is_inherited() => Err(Code::NOT_INITIALIZED),
            address if address.is_null() => self.look_up(name),
            address => Ok(address),
        }
    }

    #[cold]
    fn look_up(&self, name: &str) -> Result<*mut c_void, Code> {
        // SAFETY: the symbol is taken only as an address.
        let address = *unsafe { load()?.get(name) }.map_err(|_| Code::NOT_FOUND)?;
        self.0.store(address, Ordering::Release);
        Ok(address)
    }
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "b {}"
    };
}

#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    () => {
        "jmp {}"
    };
}

/// Declares functions of the driver, and defines their symbols.
///
/// A symbol is hidden, or it would catch the calls of other CUDA code in the process. It is weak,
/// so that a program may define its own. Rust has an attribute for neither.
macro_rules! forward {
    ($($visibility:vis fn $name:ident($($parameter:ident: $type:ty),* $(,)?) -> Code;)*) => {
        #[allow(dead_code, reason = "only cust calls some")]
        unsafe extern "C" {
            $($visibility fn $name($($parameter: $type),*) -> Code;)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments, reason = "as the driver has them")]
        #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
        mod forwarders {
            use super::*;
            use crate::cuda::loader::Symbol;

            $(
                unsafe extern "C" fn $name($($parameter: $type),*) -> Code {
                    type Function = unsafe extern "C" fn($($type),*) -> Code;
                    static SYMBOL: Symbol = Symbol::new();
                    match SYMBOL.find(stringify!($name)) {
                        // SAFETY: the function has this signature, and the caller keeps its contract.
                        Ok(address) => unsafe {
                            std::mem::transmute::<*mut c_void, Function>(address)($($parameter),*)
                        },
                        Err(code) => code,
                    }
                }

                std::arch::global_asm!(
                    concat!(".pushsection .text.selp_", stringify!($name), ",\"ax\",%progbits"),
                    ".balign 4",
                    concat!(".weak ", stringify!($name)),
                    concat!(".hidden ", stringify!($name)),
                    concat!(".type ", stringify!($name), ",%function"),
                    concat!(stringify!($name), ":"),
                    jump!(),
                    ".popsection",
                    sym $name,
                );
            )*
        }
    };
}
