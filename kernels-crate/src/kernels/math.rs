//! A kernel that reports what the GPU's compiler made of the types that follow from a real one.

use crate::Complex;
use crate::device::entry::entry_point;
use crate::device::{Cache, load, store};
use crate::scalar::{If, Real, ZeroSafe, cast, complex};

/// Fills in the four complex numbers at `report`, of which the first is given. The second is the
/// size and the alignment of their type, the third the sizes of the two types that an [`If`] can
/// choose, and the last the first over zero.
///
/// # Safety
/// They are readable and writable, and aligned to their size.
#[inline(always)]
unsafe fn report_types<T: Real>(report: *mut T::Complex) {
    let pair = |a: usize, b: usize| complex::<T>(cast(a as u32), cast(b as u32));
    // SAFETY: the caller's contract.
    unsafe {
        let given = load(report, Cache::Default);
        store(report.add(1), pair(size_of::<T::Complex>(), align_of::<T::Complex>()));
        store(report.add(2), pair(size_of::<If<true, T, u8>>(), size_of::<If<false, T, u8>>()));
        store(report.add(3), (ZeroSafe(given) / pair(0, 0)).0);
    }
}

entry_point!(
    "report_types",
    threads = 32,
    blocks = 0,
    |single: *mut Complex<f32>, double: *mut Complex<f64>| {
        report_types::<f32>(single);
        report_types::<f64>(double);
    }
);
