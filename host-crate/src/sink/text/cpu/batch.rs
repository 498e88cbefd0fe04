//! A batch of values is spelled by a loop that the compiler can vectorise, and then copied into
//! place by moves of one size, each of which overwrites what the one before overshot.

use selp_kernels::scalar::text::Decimal;
use selp_kernels::scalar::{DType, Number, cast};

/// The most values in a batch. Their characters stay in the first cache.
pub(super) const BATCH: usize = 256;

/// The bytes that one move takes: more than any text has.
pub(super) const MOVE: usize = 32;

/// What [`Batch::place`] may write: a sign and a move, and then a move after the longest text.
pub(super) type Window = [u8; 1 + 2 * MOVE];

/// A type whose values often fit one of half its size, which has fewer digits to work out.
pub(super) trait Narrowing: Decimal + Number {
    type Half: Narrowing;
}

macro_rules! halves {
    ($($type:ty: $half:ty),*) => {$(
        impl Narrowing for $type {
            type Half = $half;
        }
    )*};
}
halves!(u64: u32, u32: u16, i64: i32, i32: i16);
halves!(u16: u16, i16: i16, u8: u8, i8: i8, f32: f32, f64: f64);

pub(super) struct Batch {
    /// `stride` bytes for each value. Its text, without any sign, ends just before the last.
    characters: [u8; (BATCH + 1) * MOVE],
    stride: usize,
    lens: [u8; BATCH],
    negative: [bool; BATCH],
    count: usize,
}

impl Batch {
    pub fn new() -> Self {
        Self { characters: [0; _], stride: 0, lens: [0; _], negative: [false; _], count: 0 }
    }

    /// The length of each text, which is 0 for nodata.
    pub fn lens(&self) -> &[u8] {
        &self.lens[..self.count]
    }

    /// Takes up to [`BATCH`] values in place of the last ones.
    pub fn spell<T: Narrowing>(&mut self, values: &[T], valid: &[bool]) {
        crate::processor::with_wide_vectors(
            #[inline(always)]
            || self.spell_narrowest(values, valid),
        );
    }

    #[inline(always)]
    fn spell_narrowest<T: Narrowing>(&mut self, values: &[T], valid: &[bool]) {
        let fits = |&x: &T| cast::<T::Half, T>(cast(x)) == x;
        if size_of::<T::Half>() < size_of::<T>() && values.iter().fold(true, |all, x| all & fits(x))
        {
            let mut halves = [T::Half::default(); BATCH];
            halves.iter_mut().zip(values).for_each(|(half, &x)| *half = cast(x));
            return self.spell(&halves[..values.len()], valid);
        }
        (self.stride, self.count) = (size_of::<T::Words>(), values.len());
        if matches!(T::DTYPE, DType::U64 | DType::I64) {
            return self.spell_in_groups(values, valid);
        }
        let places = self.characters.chunks_exact_mut(size_of::<T::Words>());
        let texts = places.zip(&mut self.lens).zip(&mut self.negative);
        for (((place, len), negative), (x, &valid)) in texts.zip(values.iter().zip(valid)) {
            let (draft, full_len) = x.draft();
            let text = T::spell(draft, full_len);
            for (bytes, word) in place.as_chunks_mut().0.iter_mut().zip(text.words.as_ref()) {
                *bytes = word.to_le_bytes();
            }
            (*len, *negative) = (full_len as u8 * u8::from(valid), text.negative & valid);
        }
    }

    /// No vector instruction divides 64-bit integers. So a scalar loop only cuts them into three
    /// groups of seven digits, and those are spelled as `u32`s, several at once.
    #[inline(always)]
    fn spell_in_groups<T: Narrowing>(&mut self, values: &[T], valid: &[bool]) {
        const BASE: u64 = 10_000_000;
        let mut groups = [[0u32; BATCH]; 3];
        for (nth, (&x, &valid)) in values.iter().zip(valid).enumerate().take(BATCH) {
            let negative = T::SIGNED && cast::<T, i64>(x) < 0;
            let size = if T::SIGNED { cast::<T, i64>(x).unsigned_abs() } else { cast(x) };
            let upper = size / BASE;
            groups[0][nth] = (upper / BASE) as u32;
            groups[1][nth] = (upper % BASE) as u32;
            groups[2][nth] = (size % BASE) as u32;
            self.lens[nth] = x.draft().1 as u8 * u8::from(valid);
            self.negative[nth] = negative & valid;
        }
        for (group, start) in groups.iter().zip([2, 9, 16]) {
            let mut texts = [[0; 2]; BATCH];
            for (text, &x) in texts.iter_mut().zip(&group[..values.len()]) {
                // The limit changes nothing, and spares the work for higher digits.
                *text = last_seven(x.min(BASE as u32 - 1));
            }
            // Each group overwrites the spare byte of the one before.
            for (place, text) in
                self.characters.chunks_exact_mut(size_of::<T::Words>()).zip(&texts[..values.len()])
            {
                place[start..][..8].copy_from_slice(bytemuck::bytes_of(text));
            }
        }
    }

    /// Writes the text at `index`, and then `after`, to the start of `window`. Gives the text's length.
    #[inline(always)]
    pub fn place<const N: usize>(
        &self,
        index: usize,
        after: [u8; N],
        window: &mut Window,
    ) -> usize {
        let (len, sign) = (usize::from(self.lens[index]) % MOVE, usize::from(self.negative[index]));
        // The remainders change nothing, and spare the checks of bounds.
        let digits = ((index + 1) * self.stride - 1 + sign - len) % (BATCH * MOVE);
        window[0] = b'-';
        window[sign..][..MOVE].copy_from_slice(&self.characters[digits..][..MOVE]);
        window[len..][..N].copy_from_slice(&after);
        len
    }
}

/// The last seven digits of `x`, leading zeros too, and a spare byte.
#[inline(always)]
fn last_seven<T: Decimal>(x: T) -> [u32; 2] {
    let (draft, len) = x.draft();
    let words = T::spell(draft, len).words;
    *words.as_ref().last_chunk().expect("a group has more than one word")
}
