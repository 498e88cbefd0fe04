//! The PTX that is inside the library.

/// An embedded module, named after its one kernel.
#[derive(Clone, Copy)]
pub(crate) struct Ptx {
    pub name: &'static str,
    pub text: &'static str,
}

/// The embedded [`Ptx`] of this name.
macro_rules! ptx {
    ($name:expr) => {
        $crate::cuda::Ptx {
            name: $name,
            text: include_str!(concat!(env!("SELP_PTX_FOLDER"), "/", $name, ".ptx")),
        }
    };
}
pub(crate) use ptx;
