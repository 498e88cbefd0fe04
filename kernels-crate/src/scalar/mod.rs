//! Pure functions of values. None branches on its operands, and each gives the same bits on CPU
//! and GPU, any NaN counting as NaN.

mod bits;
mod cast;
mod element;
mod order;
mod real;
pub mod text;

pub use bits::{Bitwise, Integer, and, not, or, shl, shr, xor};
pub use cast::{Number, cast};
pub use element::{DType, Element, eq, ne, select};
pub use order::{Ordered, clamp, ge, gt, le, lt, max, min, nanmax, nanmin};
pub use real::{Real, fma};
