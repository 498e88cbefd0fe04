//! A value of any type as `u32`s, for the sinks that only move it.

use super::Node;
use super::operations::table;
use crate::DType;

impl Node {
    /// The bits of the value, from the lowest. A narrow one is widened.
    pub fn words(&self) -> Vec<Self> {
        let value = self.widened();
        match value.dtype() {
            dtype if dtype.is_complex() => {
                [&table::real, &table::imag].map(|row| Self::apply(row, [&value]).words()).concat()
            }
            dtype if dtype.is_real() => Self::apply(&table::to_bits, [&value]).words(),
            DType::U64 | DType::I64 => vec![
                value.cast(DType::U32),
                Self::apply(&table::shr, [&value, &Self::constant(32u32)]).cast(DType::U32),
            ],
            _ => vec![value.cast(DType::U32)],
        }
    }

    /// The value whose [`words`](Self::words) come next.
    #[cfg(feature = "cuda")]
    pub fn of_words(dtype: DType, words: &mut dyn Iterator<Item = Self>) -> Self {
        let mut next = |dtype| Self::of_words(dtype, words);
        match dtype {
            _ if dtype.is_complex() => {
                let part = table::real.of(dtype).result;
                Self::apply(&table::complex, [&next(part), &next(part)])
            }
            DType::F32 => Self::run(table::from_bits.of(dtype), [&next(DType::U32)]),
            DType::F64 => Self::run(table::from_bits.of(dtype), [&next(DType::U64)]),
            _ if dtype.is_half() => next(DType::F32).cast(dtype),
            DType::U64 | DType::I64 => {
                let [low, high] = [(); 2].map(|()| next(DType::U32).cast(DType::U64));
                low.or(&Self::apply(&table::shl, [&high, &Self::constant(32u32)])).cast(dtype)
            }
            _ => words.next().expect("there are enough").cast(dtype),
        }
    }
}
