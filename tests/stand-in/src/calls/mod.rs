//! The driver's exported functions: those that selp and its part of cust call.

/// Where a call writes a result.
type Out<'a, T> = &'a mut std::mem::MaybeUninit<T>;

/// Exports each function, with the driver locked and the checks of its kind made. A body's caller
/// keeps the contract in NVIDIA's documentation.
macro_rules! calls {
    ($($kind:ident fn $name:ident($driver:pat $(, $parameter:ident: $type:ty)* $(,)?) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> crate::codes::Code {
            let (name, kind) = (stringify!($name), crate::driver::Kind::$kind);
            let outcome = crate::driver::Driver::lock().call(name, kind, |$driver| {
                $body;
                Ok(())
            });
            outcome.err().unwrap_or(0)
        }
    )*};
}

mod devices;
mod graphs;
mod kernels;
mod memory;
mod streams;
