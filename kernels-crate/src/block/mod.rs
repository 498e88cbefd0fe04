//! What the threads of a block do together.

#[doc(hidden)]
pub mod digits;
pub mod histogram;
pub mod pairs;
pub mod reduce;
pub mod scan;
#[doc(hidden)]
pub mod text;
