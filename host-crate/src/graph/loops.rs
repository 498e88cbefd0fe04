//! The CPU loops of one operation.

use crate::processor::Forms;

/// The elements that a vector loop takes at a time. With a fixed count it needs no scalar tail, and
/// an operand that is the same for every element needs only this many copies.
pub(crate) const PACK: usize = 32;

/// Where an operand's values are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Values {
    pub start: *const u8,
    /// The size of an element, or 0 where all packs are the one at `start`.
    pub stride: usize,
}

/// Fills the bytes of some results. `operands` are positions in `values`.
///
/// # Safety
/// Each operand has an aligned element of its type for each result, and does not overlap them.
pub(crate) type Loop = unsafe fn(values: &[Values], operands: &[usize], results: &mut [u8]);

#[derive(Debug)]
pub(crate) struct Loops {
    /// For at least a [`PACK`] of results.
    pub by_packs: Forms<Loop>,
    /// For any number but none.
    pub singly: Loop,
}

/// The [`Loops`] of a function of single values.
macro_rules! loops {
    (($($operand:ident: $type:ty),*) -> $result:ty = $function:path) => {{
        use $crate::graph::loops::{Loops, PACK, Values};

        #[inline(always)]
        unsafe fn each<const N: usize>(values: &[Values], operands: &[usize], results: &mut [u8]) {
            // SAFETY: the contract of a `Loop`, and a graph meets its functions' contracts.
            unsafe {
                let &[$($operand),*] = operands else { std::hint::unreachable_unchecked() };
                $(let $operand = *values.get_unchecked($operand);)*
                let len = results.len() / size_of::<$result>();
                let (results, mut first) = (results.as_mut_ptr().cast::<$result>(), 0);
                loop {
                    while first + N <= len {
                        $(let $operand = $operand.start.add(first * $operand.stride).cast::<$type>();)*
                        let mut nth = 0;
                        while nth < N {
                            *results.add(first + nth) = $function($(*$operand.add(nth)),*);
                            nth += 1;
                        }
                        first += N;
                    }
                    if first == len {
                        return;
                    }
                    // The last pack overlaps the one before, and gives the same values again.
                    first = len - N;
                }
            }
        }

        unsafe fn singly(values: &[Values], operands: &[usize], results: &mut [u8]) {
            // SAFETY: the same contract.
            unsafe { each::<1>(values, operands, results) }
        }

        Loops {
            by_packs: $crate::processor::compile_for_each_processor!(
                [] (values: &[Values], operands: &[usize], results: &mut [u8]) -> () {
                    // SAFETY: the same contract.
                    unsafe { each::<PACK>(values, operands, results) }
                }
            ),
            singly,
        }
    }};
}
pub(crate) use loops;

#[cfg(test)]
mod tests {
    use super::{Loop, PACK, Values};
    use crate::graph::operations::{Operation, Role, table};
    use crate::processor::widest_form;
    use crate::value::Raw;
    use crate::{DType, Value};

    /// It ends in a pack that overlaps the one before.
    const LEN: usize = 2 * PACK + 5;

    fn operand(dtype: DType, nth: usize) -> Vec<u128> {
        let reals = [0.0, -0.0, 1.0, f64::INFINITY, f64::NAN, 1e-40, 0.3, -2.5, 77.0, 3e9, -1e30];
        let mut words = vec![0u128; LEN];
        let bytes = bytemuck::cast_slice_mut::<_, u8>(&mut words).chunks_mut(dtype.size());
        for (index, element) in bytes.take(LEN).enumerate() {
            let real = Raw::of(reals[(index + index / reals.len() * nth) % reals.len()]);
            let node = crate::graph::Node::raw_constant(real).cast(dtype);
            element.copy_from_slice(&node.known().unwrap().bits.to_le_bytes()[..dtype.size()]);
        }
        words
    }

    /// As text, in which all NaNs are equal.
    fn results(operation: &Operation, run: Loop, operands: &[Vec<u128>]) -> String {
        let values = operands
            .iter()
            .zip(operation.operands)
            .map(|(words, dtype)| Values { start: words.as_ptr().cast(), stride: dtype.size() });
        let (dtype, mut words) = (operation.result, vec![0u128; LEN]);
        let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..LEN * dtype.size()];
        // SAFETY: each operand has `LEN` valid elements, and the processor has this form.
        unsafe { run(&Vec::from_iter(values), &Vec::from_iter(0..operands.len()), bytes) };
        let value = |element: &[u8]| -> Value {
            let bits = element.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
            Raw { dtype, bits }.value()
        };
        format!("{:?}", Vec::from_iter(bytes.chunks(dtype.size()).map(value)))
    }

    #[test]
    fn every_form_that_this_processor_runs_gives_the_same_values() {
        let rows = table::ALL.iter().filter(|row| row.role != Role::internal);
        for operation in rows.flat_map(|row| row.operations) {
            let operands = operation.operands.iter().enumerate();
            let operands = Vec::from_iter(operands.map(|(nth, &dtype)| operand(dtype, nth)));
            let expected = results(operation, operation.loops.singly, &operands);
            for &form in &operation.loops.by_packs[..=widest_form()] {
                let found = results(operation, form, &operands);
                assert_eq!(found, expected, "{:?} in {}", operation.op, operation.key);
            }
        }
    }
}
