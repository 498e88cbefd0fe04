//! Distances and masses near the ends of a type's range: right, or refused.

use selp::{ErrorKind, Real};
use selp_tests::devices;

use crate::case::{Case, QUANTITIES, Quantity};

#[test]
fn the_solar_system_in_metres_is_right_in_f32() {
    let (positions, kilograms): (Vec<_>, Vec<_>) = [
        ([0.0, 0.0, 0.0], 1.989e30),
        ([1.496e11, 0.0, 0.0], 5.972e24),
        ([1.496e11, 3.844e8, 3e7], 7.342e22),
        ([1.496e11, 0.0, 6.8e6], 4.2e5),
        ([1.496e11, 20.0, 6.8e6], 80.0),
        ([-5.5e11, 5.5e11, 1e10], 1.898e27),
        ([1e12, -4.38e12, 9e10], 1.024e26),
        ([-5e12, -2e13, 1.4e13], 722.0),
    ]
    .into_iter()
    .unzip();
    let with_g: Vec<_> = kilograms.iter().map(|mass| 6.674e-11 * mass).collect();
    for device in devices() {
        Case::new(&positions, &kilograms).check::<f32>(device, 8);
        Case::new(&positions, &with_g).check::<f32>(device, 8);
        // The Sun feels only the probe.
        Case::new(&[positions[0], positions[7]], &[kilograms[0], kilograms[7]])
            .check::<f32>(device, 2);
    }
}

#[test]
fn squares_that_overflow_or_underflow_do_no_harm() {
    fn check<T: Real>(scales: &[(f64, f64)]) {
        for &(length, mass) in scales {
            let case = Case::new(
                &[[0.0; 3], [length, 0.0, -length], [-length, length / 3.0, 0.0]],
                &[mass, -mass / 7.0, mass / 2.0],
            );
            for device in devices() {
                case.check::<T>(device, 3);
                case.clone().softened(length / 2.0).check::<T>(device, 3);
            }
        }
    }
    check::<f32>(&[(1e25, 1e35), (1e-25, 1e-30), (1e-39, 1e-42), (3e36, 3e38)]);
    check::<f64>(&[(1e200, 1e300), (1e-200, 1e-300), (1e-307, 1e-315)]);
}

#[test]
fn the_documented_least_distances_hold() {
    use Quantity::{Acceleration, Potential};
    let limits = [
        (Potential, -97, 0),
        (Potential, -97, 99),
        (Acceleration, -76, 0),
        (Acceleration, -48, 99),
    ];
    for (quantity, distance, span) in limits {
        for greatest in [1.0, 1.99].map(|factor| factor * 2f64.powi(40)) {
            let (apart, heavy) = (greatest * 2f64.powi(distance), 2f64.powi(span - 60));
            let positions = [[apart / 2.0, 0.0, 0.0], [-apart / 2.0, 0.0, 0.0], [greatest; 3]];
            let case = Case::new(&positions, &[heavy, heavy, 2f64.powi(-60)]);
            let pull = heavy / if quantity == Potential { apart } else { apart * apart };
            for device in devices() {
                let found = case.sum::<f32>(device, quantity).unwrap()[0];
                assert!((found / pull + 1.0).abs() < 2e-6, "{quantity:?} on {device}: {found}");
            }
        }
    }
}

#[test]
fn tiny_coordinates_and_masses_among_ordinary_ones_are_fine() {
    let positions = [[1.0, 0.0, 1e-38], [0.0, 2.0, -1e-44], [0.0, 2.0, -1e-44], [5.0, 0.0, 0.0]];
    for device in devices() {
        Case::new(&positions, &[1.0, 1e-40, 3.0, 2.0]).check::<f32>(device, 4);
    }
}

#[test]
fn what_f32_cannot_hold_is_refused_and_f64_takes_it() {
    let on_a_line = |xs: &[f64], masses: &[f64]| {
        Case::new(&xs.iter().map(|&x| [x, 0.0, 0.0]).collect::<Vec<_>>(), masses)
    };
    let cases = [
        (on_a_line(&[1e30, 0.0, 1e-30], &[1.0; 3]), "row 1 and the body in row 2"),
        (
            on_a_line(&[1e30, 0.0], &[1.0; 2]).at(&[[1e-30, 0.0, 0.0]]),
            "target in row 0 and the body in row 1",
        ),
        (on_a_line(&[9.0, 0.0, 1e-10], &[1e35; 3]), "body in row 1"),
        (on_a_line(&[0.0, 1.0], &[1e-30, 1e30]), "body in row 1"),
    ];
    for device in devices() {
        for (case, words) in &cases {
            for quantity in QUANTITIES {
                let error = case.sum::<f32>(device, quantity).unwrap_err();
                assert_eq!(error.kind(), ErrorKind::Overflow);
                assert!(error.to_string().contains(words), "{error}");
            }
            case.check::<f64>(device, 3);
        }
        let barely_softened = on_a_line(&[1e30, 0.0, 0.0], &[1.0; 3]).softened(1e-30);
        assert!(barely_softened.sum::<f32>(device, Quantity::Potential).is_err());
    }
}

#[test]
fn a_value_that_is_not_finite_is_named_or_spoils_every_result() {
    for (device, bad) in
        devices().iter().flat_map(|device| [f64::NAN, f64::NEG_INFINITY].map(|bad| (device, bad)))
    {
        let mut cases =
            [Case::mixed(40, 1), Case::mixed(40, 1), Case::mixed(40, 1).at(&[[bad; 3]; 40])];
        cases[0].positions[17][2] = bad;
        cases[1].masses[39] = bad;
        let messages = [
            "body in row 17 (counted from 0) has a coordinate",
            "body in row 39 (counted from 0) has a mass",
            "target in row 0",
        ];
        for (case, words) in cases.iter().zip(messages) {
            let error = case.sum::<f64>(device, Quantity::Acceleration).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Argument);
            assert!(error.to_string().contains(words), "{error}");

            let mut output = device.zeros::<f32>(&[40]).unwrap();
            case.with_gravity(device, |gravity| gravity.potential_into(&mut output)).unwrap();
            assert!(output.download().unwrap().iter().all(|result| result.is_nan()));
        }
    }
}
