//! A type that is chosen at compile time.

/// `A` where `CONDITION` holds, else `B`: Rust's equal of `std::conditional_t`.
///
/// ```
/// use selp_kernels::scalar::{Choose, Condition, If};
///
/// const SAMPLES: u64 = 1 << 40;
/// type Count = If<{ SAMPLES > u32::MAX as u64 }, u64, u32>;
/// assert_eq!(size_of::<Count>(), 8);
///
/// // A condition that is itself a parameter needs this bound.
/// fn width<const PRECISE: bool>() -> usize
/// where
///     Condition<PRECISE>: Choose,
/// {
///     size_of::<If<PRECISE, f64, f32>>()
/// }
/// assert_eq!((width::<true>(), width::<false>()), (8, 4));
/// ```
///
/// It is the chosen type and no other:
///
/// ```compile_fail,E0308
/// let _: selp_kernels::scalar::If<true, f64, f32> = 1f32;
/// ```
pub type If<const CONDITION: bool, A, B> = <Condition<CONDITION> as Choose>::Chosen<A, B>;

/// A `bool` as a type, for [`If`].
#[derive(Clone, Copy, Debug)]
pub enum Condition<const HOLDS: bool> {}

/// The choice that a [`Condition`] makes.
pub trait Choose: sealed::Choose {
    /// `A` or `B`.
    type Chosen<A, B>;
}

mod sealed {
    pub trait Choose {}
}

impl<const HOLDS: bool> sealed::Choose for Condition<HOLDS> {}

impl Choose for Condition<true> {
    type Chosen<A, B> = A;
}

impl Choose for Condition<false> {
    type Chosen<A, B> = B;
}
