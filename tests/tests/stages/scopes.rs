//! Each reducer in each scope, on awkward values: whole, and in the pieces of a stream.

use proptest::prelude::{ProptestConfig, any, proptest};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use selp::prelude::*;
use selp::{Any, DType, Edge, ErrorKind, Result, Value, stream};
use selp_tests::{Sample, devices, samples, seeded};

use crate::naive::{Reducer, Scope, real};
use crate::{Found, assert_same, evaluated, streamed};

/// The key that is nodata.
const NO_KEY: i64 = 5;

#[derive(Debug)]
struct Case {
    shape: Vec<usize>,
    scope: Scope,
    reducer: Reducer,
    has_nodata: bool,
}

fn pick<T: Clone>(random: &mut SmallRng, items: &[T]) -> T {
    items.choose(random).unwrap().clone()
}

impl Case {
    fn draw(random: &mut SmallRng) -> Self {
        use Reducer::*;
        let probability = pick(random, &[0.0, 0.02, 0.25, 0.77, 1.0]);
        let reducer = pick(
            random,
            &[
                Sum,
                Sum,
                Mean,
                Var,
                Std,
                Min,
                Max,
                ArgMin,
                ArgMax,
                Quantile(0.5),
                Quantile(probability),
            ],
        );
        let edge =
            pick(random, &[Edge::Nodata, Edge::Nodata, Edge::Nearest, Edge::Reflect, Edge::Wrap]);
        let (shape, scope): (&[usize], _) = match random.random_range(0..8) {
            0..4 => {
                let shapes: [&[usize]; 12] = [
                    &[],
                    &[9001],
                    &[0, 3],
                    &[3, 300],
                    &[24, 5, 9],
                    &[70, 33],
                    &[5, 1, 40],
                    &[2500, 3],
                    &[4, 1500],
                    &[2, 3, 4, 5],
                    &[300, 4],
                    &[33, 2, 270],
                ];
                let shape = pick(random, &shapes);
                let axes = (0..shape.len()).filter(|_| random.random_ratio(3, 5)).collect();
                (shape, Scope::Axes(axes, random.random()))
            }
            4 => (pick(random, &[&[0][..], &[41, 50], &[9000]]), Scope::Keys),
            5 => (
                pick(random, &[&[0][..], &[41, 50], &[9000]]),
                Scope::Labels(pick(random, &[0, 1, 9, 5000])),
            ),
            _ => {
                let windows: [(&[usize], &[usize]); 9] = [
                    (&[21, 30], &[3, 3]),
                    (&[20, 24], &[5, 5]),
                    (&[2, 6, 7], &[3, 1, 3]),
                    (&[9, 11], &[7, 9]),
                    (&[3, 2], &[9, 15]),
                    (&[90], &[255]),
                    (&[1, 40], &[3, 37]),
                    (&[40, 3], &[35, 1]),
                    (&[0, 4], &[3]),
                ];
                let (shape, sides) = pick(random, &windows);
                (shape, Scope::Window(sides.into(), edge))
            }
        };
        Self { shape: shape.into(), scope, reducer, has_nodata: random.random() }
    }

    fn expr<'a>(&self, x: Expr<'a>, mask: Expr<'a>, keys: Expr<'a>) -> Result<Expr<'a>> {
        let x = if self.has_nodata { x.only_where(mask.into_typed::<bool>()?) } else { x };
        let over = match &self.scope {
            Scope::Axes(axes, keeps) => {
                let over = x.over_axes(&Vec::from_iter(axes.iter().map(|&axis| axis as isize)));
                if *keeps { over.keepdims() } else { over }
            }
            Scope::Keys => x.over_groups(keys.with_nodata(NO_KEY)),
            Scope::Labels(count) => x.over_labels(keys.with_nodata(NO_KEY), *count),
            Scope::Window(sides, edge) => x.over_window(sides, *edge),
        };
        Ok(match self.reducer {
            Reducer::Sum => over.sum(),
            Reducer::Mean => over.mean(),
            Reducer::Var => over.var(),
            Reducer::Std => over.std(),
            Reducer::Min => over.min(),
            Reducer::Max => over.max(),
            Reducer::ArgMin => over.argmin().into_any(),
            Reducer::ArgMax => over.argmax().into_any(),
            Reducer::Quantile(probability) => over.quantile(probability),
        })
    }

    /// Whether it adds in a fixed order, and not exactly.
    fn is_rounded(&self, dtype: DType) -> bool {
        let adds = matches!(self.reducer, Reducer::Mean | Reducer::Var | Reducer::Std)
            || self.reducer == Reducer::Sum && dtype.is_real();
        adds && matches!(self.scope, Scope::Window(..))
    }
}

fn check<T: Sample>(seed: u64, tame: impl Fn(T) -> T) -> Result<()> {
    let random = &mut SmallRng::seed_from_u64(seed);
    let (case, dtype) = (Case::draw(random), T::DTYPE);
    let len = case.shape.iter().product();
    let mut values = samples::<T>(len, seed);
    // A long sum of awkward values would always be NaN, or overflow.
    if case.is_rounded(dtype) || random.random_ratio(2, 3) {
        values = values.into_iter().map(tame).collect();
    }
    let share = pick(random, &[0.05, 0.7]);
    let mask = Vec::from_iter((0..len).map(|_| !case.has_nodata || random.random_bool(share)));
    let (spread, count) = (pick(random, &[1, 1, 1 << 40]), pick(random, &[1, 12, 3000]));
    let keys = Vec::from_iter((0..len as i64).map(|nth| {
        if nth % 7 == 0 { NO_KEY } else { (random.random_range(0..count) - 2) * spread }
    }));

    let taken = Vec::from_iter(
        values.iter().zip(&mask).map(|(&value, &is_taken)| is_taken.then(|| value.into())),
    );
    let known = Vec::from_iter(keys.iter().map(|&key| (key != NO_KEY).then_some(key.into())));
    let expected = case.scope.apply(&case.shape, &taken, &known, |values| {
        case.reducer.of(values, dtype.is_real(), dtype == DType::F32)
    });
    let sums = if dtype.integer_range().is_some_and(|range| range.0 < 0) {
        DType::I64
    } else {
        DType::U64
    }
    .integer_range()
    .unwrap();
    let is_outside =
        |value: &Value| matches!(value, Value::Integer(sum) if !(sums.0..=sums.1).contains(sum));
    let overflows = case.reducer == Reducer::Sum && expected.1.iter().flatten().any(is_outside);

    let (what, mut first) = (format!("{dtype}, {case:?}, {count} keys {spread} apart"), None);
    for device in devices() {
        let arrays = [
            device.upload(&values)?.into_any(),
            device.upload(&mask)?.into_any(),
            device.upload(&keys)?.into_any(),
        ];
        let [x, mask, keys] = arrays.map(|array| array.reshape(&case.shape).unwrap());
        let input = |nth, array: &Array<Any>| stream::input(nth, array.dtype(), &case.shape);
        let (whole, pieces) = (
            case.expr(x.expr(), mask.expr(), keys.expr())?,
            case.expr(input(0, &x), input(1, &mask), input(2, &keys))?,
        );
        let piece_len = len.div_ceil(pick(random, &[1, 3, 7])).max(1);
        for found in [
            evaluated(device, &whole),
            streamed(device, &pieces, &[&x, &mask, &keys], piece_len, pick(random, &[0, 1 << 20])),
        ] {
            if overflows {
                assert_eq!(found.unwrap_err().kind(), ErrorKind::Overflow, "{what}");
                continue;
            }
            let found = found?;
            let first = first.get_or_insert_with(|| found.clone());
            assert_same(&found, first, format_args!("{device}, in pieces of {piece_len}, {what}"));
            compare(&case, dtype, &found, &expected, &what);
        }
    }
    Ok(())
}

fn compare(case: &Case, dtype: DType, found: &Found, expected: &Found, what: &str) {
    let is_near = |found: Value, expected: Value| match case.reducer {
        // The two zeros are equal as ranks.
        Reducer::Quantile(_) => real(found) == real(expected),
        _ if case.is_rounded(dtype) => {
            let (scale, error) = (
                if case.reducer == Reducer::Sum { 2000.0 } else { 8.0 },
                if dtype == DType::F32 { 1e-6 } else { 1e-13 },
            );
            (real(found) - real(expected)).abs() <= error * real(expected).abs().max(scale)
        }
        _ => false,
    };
    let near = found.1.iter().zip(&expected.1).map(|(&found, &expected)| {
        if found.zip(expected).is_some_and(|(a, b)| is_near(a, b)) { expected } else { found }
    });
    assert_same(&(found.0.clone(), near.collect()), expected, what);
}

/// A GPU assembles several kernels for each case.
fn config() -> ProptestConfig {
    seeded(if cfg!(feature = "cuda") { 40 } else { 100 })
}

macro_rules! for_types {
    ($($name:ident: $type:ty, $salt:literal, $tame:expr;)*) => {
        proptest! {
            #![proptest_config(config())]
            $(#[test]
            fn $name(seed in any::<u64>()) {
                check::<$type>(seed ^ $salt, $tame)?;
            })*
        }
    };
}
for_types! {
    reducers_of_u8_agree: u8, 0, |x| x;
    reducers_of_i16_agree: i16, 1, |x| x;
    reducers_of_i32_agree: i32, 2, |x| x;
    reducers_of_u64_agree: u64, 3, |x| x >> 20;
    reducers_of_i64_agree: i64, 4, |x| x >> 20;
    reducers_of_f32_agree: f32, 5, |x| if x.abs() < 9.0 { x } else { 1.0 };
    more_reducers_of_f32_agree: f32, 6, |x| if (1e-3..9.0).contains(&x.abs()) { x } else { 0.0 };
    reducers_of_f64_agree: f64, 7, |x| if x.abs() < 9.0 { x } else { 1.0 };
    more_reducers_of_f64_agree: f64, 8, |x| if (1e-3..9.0).contains(&x.abs()) { x } else { 0.0 };
}
