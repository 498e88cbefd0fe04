//! The exact accumulator: by itself, at the edges of its fast path, and under every reduction.

use proptest::prelude::*;
use selp::prelude::*;
use selp::reduce::Ranked;
use selp::scalar::ExactSum;
use selp::{Complex, Real};
use selp_kernels::scalar::sums::{AllDigits, Key, Lanes, Moments, Reduction, SumAndSquares, Total};
use selp_tests::exact::{ALL_F32, ALL_F64, Exact, cancelling, exact_sum, shuffled};
use selp_tests::{Sample, devices, seeded};

fn narrowed(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&x| x as f32).collect()
}

fn sum_of<T: selp::scalar::Field>(terms: &[T]) -> ExactSum<T> {
    let mut sum = ExactSum::ZERO;
    terms.iter().for_each(|&term| sum.add(term));
    sum
}

#[test]
fn a_sum_rounds_to_the_nearest_and_a_tie_to_even() {
    let (half, tiny, max) = (f64::EPSILON / 2.0, 5e-324, f64::MAX);
    let half_of_last = (max - max.next_down()) / 2.0;
    for (terms, expected) in [
        (&[1.0, half][..], 1.0),
        (&[1.0, half, tiny], 1f64.next_up()),
        (&[1f64.next_up(), half], 1f64.next_up().next_up()),
        (&[1f64.next_up(), half, -tiny], 1f64.next_up()),
        (&[f64::MIN_POSITIVE, -tiny], f64::MIN_POSITIVE.next_down()),
        (&[max, max, -max], max),
        (&[max, half_of_last, -tiny], max),
        (&[max, half_of_last], f64::INFINITY),
    ] {
        let negated = Vec::from_iter(terms.iter().map(|term| -term));
        assert_eq!(sum_of(terms).nearest::<f64>(), expected, "{terms:?}");
        assert_eq!(sum_of(&negated).nearest::<f64>(), -expected, "{negated:?}");
        assert_eq!(exact_sum(negated), -expected, "the reference for {terms:?}");
    }
    // By way of an `f64`, this would be a tie, and go down.
    assert_eq!(sum_of(&[1.0, f32::EPSILON / 2.0, 1e-45]).nearest::<f32>(), 1f32.next_up());
    assert_eq!([1e-50, 1e50].map(|x| sum_of(&[x]).nearest::<f32>()), [0.0, f32::INFINITY]);
    assert!(sum_of(&[-0.0, -1.0, 1.0]).nearest::<f64>().same(0.0));
}

#[test]
fn each_part_keeps_its_own_infinities() {
    let (inf, nan) = (f32::INFINITY, f32::NAN);
    for (terms, expected) in
        [([inf, inf], inf), ([1.0, -inf], -inf), ([inf, -inf], nan), ([-nan, inf], nan)]
    {
        let found: Complex<f32> = sum_of(&terms.map(|re| Complex::new(re, 1.5))).nearest();
        assert!(found.same(Complex::new(expected, 3.0)), "{terms:?} gave {found}");
    }
}

/// Merging a sum with itself doubles its terms, and so makes its digits wrap.
#[test]
fn digits_carry_up_to_the_most_terms() {
    for seed in 0..8 {
        let terms = cancelling(50, 900..=1200, seed);
        let (mut wide, mut narrow) = (sum_of(&terms), sum_of(&[f32::MAX, -1e-45]));
        for _ in 0..57 {
            wide.merge(&wide.clone());
            narrow.merge(&narrow.clone());
        }
        assert_eq!(wide.nearest::<f64>(), exact_sum(terms) * 2f64.powi(57));
        assert_eq!(narrow.nearest::<f64>(), f64::from(f32::MAX) * 2f64.powi(57));
    }
}

#[test]
fn threads_add_to_one_sum() {
    let (terms, mut sum) = (cancelling(20_000, ALL_F64, 1), ExactSum::<f64>::ZERO);
    let address = (&raw mut sum).expose_provenance();
    std::thread::scope(|scope| {
        for terms in terms.chunks(5000) {
            let sum = move || std::ptr::with_exposed_provenance_mut(address);
            scope.spawn(move || {
                // SAFETY: the sum is only added to until the threads end.
                terms.iter().for_each(|&x| unsafe { ExactSum::atomic_add(sum(), x) })
            });
        }
    });
    assert_eq!(sum.nearest::<f64>(), exact_sum(terms));
}

/// A GPU thread's worst case: all bits are set, and one small term is among many large ones.
#[test]
fn lanes_are_exact_however_far_apart_their_exponents_are() {
    fn check<T: Real<Bits: Key> + Into<f64>>(small: T, large: T) {
        let mut terms = [large; 32];
        terms[17] = small;
        let lanes = Lanes(terms.map(|term| (term, true)), u64::from);
        let (mut sum, mut both) = (ExactSum::<T>::ZERO, SumAndSquares::<T>::EMPTY);
        Total::of(&lanes, sum.digits_mut());
        Moments::of(&lanes, both.digits_mut());
        let [variance, std] = both.variance_and_std(32);
        let found = Exact { sum: sum.nearest(), mean: both.sum.mean(32), variance, std };
        assert_eq!(found, Exact::of_reals(terms), "{small:?} and {large:?}");
        // Rounding hides the last bits of the small term until the large ones are gone.
        (0..31).for_each(|_| sum.add(-large));
        assert_eq!(sum.nearest::<f64>(), small.into(), "{small:?} and {large:?}");
    }
    for (apart, sign) in (0..=42).zip([1.0, -1.0].into_iter().cycle()) {
        let wide = |field: u64| f64::from_bits(((field + 1) << 52) - 1);
        for field in [0, 1, 1000 + apart, 2046 - apart] {
            check(wide(field), sign * wide(field + apart));
        }
        let narrow = |field: u64| f32::from_bits(((field as u32 + 1) << 23) - 1);
        for field in [0, 1, 100 + apart, 254 - apart] {
            check(narrow(field), sign as f32 * narrow(field + apart));
        }
    }
}

#[test]
fn a_one_survives_in_any_order() {
    let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    for (device, order) in devices().iter().flat_map(|device| orders.map(|order| (device, order))) {
        let terms = device.upload(&order.map(|nth| [1e300, 1.0, -1e300][nth])).unwrap();
        assert_eq!((terms.sum().unwrap(), terms.stats().unwrap().sum().unwrap()), (1.0, 1.0));
    }
}

/// Every reduction of `terms`, in their order and in another, whole and in shuffled pieces.
fn check_everywhere<T>(terms: &[T], piece_len: usize, seed: u64)
where
    T: Real + Ranked<Sum = f64, Mean = f64> + Into<f64>,
{
    let expected = Exact::of_reals(terms.iter().copied());
    for (device, terms) in
        devices().iter().flat_map(|d| [(d, terms.to_vec()), (d, shuffled(terms, seed))])
    {
        let x = device.upload(&terms).unwrap();
        let [sum, mean, variance, std] =
            [x.sum(), x.mean(), x.variance(), x.std()].map(Result::unwrap);
        assert_eq!(Exact { sum, mean, variance, std }, expected, "{} on {device}", T::DTYPE);
    }
    let mut stats = Device::cpu().zeros::<T>(&[0]).unwrap().stats().unwrap();
    let pieces = shuffled(&Vec::from_iter(terms.chunks(piece_len)), seed);
    for (piece, device) in pieces.into_iter().zip(devices().iter().cycle()) {
        stats.merge(&device.upload(piece).unwrap().stats().unwrap()).unwrap();
    }
    let [mean, variance, std] = [stats.mean(), stats.variance(), stats.std()].map(Option::unwrap);
    assert_eq!(Exact { sum: stats.sum().unwrap(), mean, variance, std }, expected, "in pieces");
}

/// More than two of a GPU's largest tiles.
const LEN: usize = 35_003;

#[test]
fn terms_that_span_the_whole_range_and_cancel() {
    check_everywhere(&cancelling(LEN, ALL_F64, 1), 17_000, 1);
    check_everywhere(&narrowed(&cancelling(LEN, ALL_F32, 2)), 17_000, 2);

    let parts = [3, 4].map(|seed| cancelling(LEN, ALL_F64, seed));
    let terms =
        Vec::from_iter(parts[0].iter().zip(&parts[1]).map(|(&re, &im)| Complex::new(re, im)));
    let [re, im] = parts.map(exact_sum);
    for device in devices() {
        assert_eq!(device.upload(&terms).unwrap().sum().unwrap(), Complex::new(re, im));
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    /// Near terms take the fast path, and the few far ones take their neighbours off it.
    #[test]
    fn no_result_depends_on_the_order_the_pieces_or_the_device(
        seed: u64,
        place in prop::sample::select(vec![0.0, 0.3, 0.5, 1.0]),
        width in 0..45u64,
        piece_len in 3000..20_000usize,
    ) {
        let terms = |all: std::ops::RangeInclusive<u64>| {
            let least = all.start() + (place * (all.end() - all.start() - width) as f64) as u64;
            let mut terms = cancelling(LEN, least..=least + width, seed);
            terms.extend(cancelling(6, all, seed).iter().flat_map(|&far| [far, -far]));
            terms
        };
        check_everywhere(&terms(ALL_F64), piece_len, seed);
        check_everywhere(&narrowed(&terms(ALL_F32)), piece_len, seed);
    }
}

/// More terms than one digit of 64 bits could hold without carrying.
#[test]
#[cfg(feature = "cuda")]
fn four_billion_terms_huge() {
    let (gpu, term) = (selp_tests::gpu(), 2f64.next_down());
    let (column, row) =
        (gpu.zeros::<f64>(&[(1 << 16) + 1, 1]).unwrap(), gpu.zeros::<f64>(&[1 << 16]).unwrap());
    let (terms, count) = (&column + &row + term, ((1u64 << 32) + (1 << 16)) as f64);
    assert_eq!((terms.sum().unwrap(), terms.mean().unwrap()), (term * count, term));
    assert_eq!(terms.variance().unwrap(), 0.0);
    let bins = Bins::even(1, 0..2).unwrap();
    let sums = selp::histogram::Samples::new(&terms).weigh(&terms, &bins).unwrap();
    assert_eq!(sums.bins, [term * count]);
}
