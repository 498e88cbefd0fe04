//! The operations that the library builds bin rules from.

/// Calls the macro `$callback` with every row, as [`operations!`](crate::operations) does.
/// Whoever expands it imports [`steps`](crate::scalar::bins::steps).
#[doc(hidden)]
#[macro_export]
macro_rules! bin_operations {
    ($callback:ident) => {
        $callback! {
            internal scaled_slot<T: [u32 i32 u64 i64]>(
                x: T, first: T, last: T, slope: u64, intercept: u64, bins: u32
            ) -> u32 = steps::scaled_slot;
            internal even_slot<T: Real>(
                x: T, origin: T, scale: T, end: T, start: T, width: T, reciprocal: T, bins: u32
            ) -> u32 = steps::even_slot;
            internal wide_even_slot<T: [f32]>(
                x: T, origin: T, scale: T, end: T, start: f64, width: f64, reciprocal: f64, bins: u32
            ) -> u32 = steps::even_slot;
            internal upper_bound<T: [f32]>(x: T) -> f64 = steps::upper_bound;
            internal nearest_edge<T: Real>(x: T, origin: T, scale: T, last: T) -> u32 = steps::nearest_edge;
            internal guided_slot<T: Real>(
                x: T, origin: T, bias: f32, shift: u32, last: u32, guide: u64
            ) -> u32 = steps::guided_slot;
            internal search_step<T: [u32 i32 u64 i64 f32 f64]>(
                x: T, edges: u64, slot: u32, step: u32
            ) -> u32 = steps::search_step;
            internal searched_slot<T: [u32 i32 u64 i64 f32 f64]>(
                x: T, slot: u32, edges: u32, bins: u32
            ) -> u32 = steps::searched_slot;
            internal channel_of<T: [u64]>(index: T, channels: u32) -> u32 = steps::channel_of;
            internal exponent_slot<T: [f64]>(weight: T) -> u32 = steps::exponent_slot;
            internal add_counts<T: [u64]>(a: T, b: T) -> T = u64::wrapping_add;
            internal place_slot<T: [u32]>(slot: T, stride: T, offset: T) -> T = steps::place;
        }
    };
}

for_ptx_build! {
    use crate::scalar::bins::steps;

    bin_operations!(bodies);
}
