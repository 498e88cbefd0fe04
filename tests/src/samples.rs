//! Seeded inputs that are rich in awkward values, and comparing results bit for bit.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use selp::{Complex, Element, Real};

/// An element type that tests can draw and compare.
pub trait Sample: Element {
    /// A mix of special values, small ones that often tie, and any bits at all.
    fn draw(random: &mut SmallRng) -> Self;

    /// Whether the bits are equal, any NaN counting as NaN.
    fn same(self, other: Self) -> bool {
        self == other
    }
}

impl Sample for bool {
    fn draw(random: &mut SmallRng) -> Self {
        random.random()
    }
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Sample for $type {
            fn draw(random: &mut SmallRng) -> Self {
                match random.random_range(0..8) {
                    0 => Self::MIN + random.random_range(0..2),
                    1 => Self::MAX - random.random_range(0..2),
                    2..=4 => random.random_range(-3i8..12) as Self,
                    5 => random.random::<Self>() >> random.random_range(0..Self::BITS),
                    _ => random.random(),
                }
            }
        }
    )*};
}
integers!(u8 i8 u16 i16 u32 i32 u64 i64);

macro_rules! reals {
    ($($type:ident)*) => {$(
        impl Sample for $type {
            fn draw(random: &mut SmallRng) -> Self {
                let special = [0.0, 0.0, 1.0, $type::NAN, $type::INFINITY, $type::MAX, $type::MIN_POSITIVE, $type::from_bits(1)];
                let magnitude = match random.random_range(0..8) {
                    0 | 1 => special[random.random_range(0..special.len())],
                    2 => $type::MIN_POSITIVE * random.random::<Self>(),
                    3 => Self::from(random.random_range(0u8..12)) / 2.0,
                    4 => $type::from_bits(random.random()),
                    _ => random.random_range(0.0..8.0),
                };
                if random.random() { magnitude } else { -magnitude }
            }

            fn same(self, other: Self) -> bool {
                self.to_bits() == other.to_bits() || (self.is_nan() && other.is_nan())
            }
        }
    )*};
}
reals!(f32 f64);

impl<T: Sample + Real> Sample for Complex<T> {
    fn draw(random: &mut SmallRng) -> Self {
        Self::new(T::draw(random), T::draw(random))
    }

    fn same(self, other: Self) -> bool {
        self.re.same(other.re) && self.im.same(other.im)
    }
}

/// `len` values that depend only on `seed`.
pub fn samples<T: Sample>(len: usize, seed: u64) -> Vec<T> {
    let mut random = SmallRng::seed_from_u64(seed);
    (0..len).map(|_| T::draw(&mut random)).collect()
}

/// Panics, naming `what` and the first difference, unless the two are the same bit for bit.
#[track_caller]
pub fn assert_same<T: Sample>(found: &[T], expected: &[T], what: impl std::fmt::Display) {
    assert_eq!(found.len(), expected.len(), "{what}: the lengths differ");
    if let Some(at) = found.iter().zip(expected).position(|(a, b)| !a.same(*b)) {
        panic!(
            "{what}: element {at} of {} is {:?}, not {:?}",
            found.len(),
            found[at],
            expected[at]
        );
    }
}
