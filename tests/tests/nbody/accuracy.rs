//! The error of the sums, whatever the counts.

use proptest::prelude::*;
use selp_tests::{devices, seeded};

use crate::case::{Case, QUANTITIES, Quantity, clumps};

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn sums_match_the_reference(
        sources in 0..150usize,
        targets in proptest::option::of(0..100usize),
        softening in prop_oneof![Just(0.0), 1e-6..1.0],
        seed: u64,
    ) {
        // With the same seed, the targets lie on sources.
        let targets = targets.map(|count| clumps(count, seed ^ (count as u64 % 2)));
        let case = Case { targets, softening, ..Case::mixed(sources, seed) };
        for device in devices() {
            case.check::<f32>(device, usize::MAX);
            case.check::<f64>(device, usize::MAX);
        }
    }
}

#[test]
fn counts_around_the_tiles_lose_no_body() {
    for device in devices() {
        for count in [0, 1, 2, 3, 31, 33, 127, 128, 129, 257] {
            Case::mixed(count, 1).check::<f32>(device, 40);
        }
        Case::mixed(515, 2).softened(0.01).check::<f64>(device, 40);
        for (sources, targets) in [(0, 3), (3, 0), (1, 2051), (2051, 1), (8200, 3)] {
            let case = Case::mixed(sources, 3).at(&clumps(targets, 4));
            case.check::<f32>(device, usize::MAX);
            case.check::<f64>(device, usize::MAX);
        }
    }
}

#[test]
fn bodies_in_one_place_add_exactly_nothing() {
    let case = Case::new(&[[0.3, -0.0, 7.0], [0.3, 0.0, 7.0], [0.3, 0.0, 7.0]], &[1e30, -2.0, 5.0]);
    for (device, quantity) in devices().iter().flat_map(|device| QUANTITIES.map(|q| (device, q))) {
        for sums in [case.sum::<f32>(device, quantity), case.sum::<f64>(device, quantity)] {
            assert!(sums.unwrap().iter().all(|sum| sum.to_bits() == 0), "{quantity:?} on {device}");
        }
    }
}

#[test]
fn softening_leaves_out_only_the_body_itself() {
    let case = Case::new(&[[1.0, 2.0, 3.0]; 2], &[3.0, 5.0]).softened(0.25);
    for device in devices() {
        assert_eq!(case.sum::<f64>(device, Quantity::Potential).unwrap(), [-20.0, -12.0]);
        let at_both = case.clone().at(&[[1.0, 2.0, 3.0]]);
        assert_eq!(at_both.sum::<f64>(device, Quantity::Potential).unwrap(), [-32.0]);
        // The body's own term would overflow, so it has to be skipped and not multiplied by zero.
        Case::new(&[[0.0; 3], [1.0; 3]], &[3.0, 5.0]).softened(1e-36).check::<f32>(device, 2);
    }
}

/// Equal terms round the same way each time: one `f32` accumulator is 1e-3 off here.
#[test]
fn the_error_does_not_grow_with_the_sources_huge() {
    let count = 200_000;
    let case = Case::new(&vec![[1.0, 2.0, 2.5]; count], &vec![0.1; count]).at(&[[0.0; 3]]);
    for device in devices() {
        case.check::<f32>(device, 1);
        case.check::<f64>(device, 1);
    }
}

#[test]
fn results_do_not_depend_on_the_threads() {
    let case = Case::mixed(3000, 5).at(&clumps(20, 6));
    let with_threads = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| case.sum::<f32>(&devices()[0], Quantity::Acceleration).unwrap())
    };
    assert_eq!(with_threads(1), with_threads(3));
}

/// Enough bodies for each distance to serve both, with odd and even counts of tiles, the last of
/// them ragged, and in several launches.
#[cfg(feature = "cuda")]
#[test]
fn large_sets_match_the_reference_and_repeat_huge() {
    let gpu = selp_tests::gpu();
    for (count, softening) in [(65_536, 0.0), (66_000, 1e-3), (150_001, 0.0)] {
        let case = Case::mixed(count, 7).softened(softening);
        case.check::<f32>(gpu, 12);
        case.check::<f64>(gpu, 12);
        for quantity in QUANTITIES {
            assert!(
                case.sum::<f32>(gpu, quantity).unwrap() == case.sum::<f32>(gpu, quantity).unwrap()
            );
        }
    }
}

/// Every body, by the two kernels, which share no loop.
#[cfg(feature = "cuda")]
#[test]
fn one_set_agrees_with_two_at_every_body_huge() {
    let mut case = Case::mixed(200_003, 8);
    case.masses.iter_mut().for_each(|mass| *mass = mass.abs());
    let twice = case.clone().at(&case.positions);
    let sum = |case: &Case| case.sum::<f64>(selp_tests::gpu(), Quantity::Potential).unwrap();
    assert!(sum(&case).iter().zip(sum(&twice)).all(|(a, b)| (a / b - 1.0).abs() < 4e-15));
}
