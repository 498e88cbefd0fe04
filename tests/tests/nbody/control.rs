//! Arguments, outputs, progress, and staying on the device.

use std::ops::ControlFlow;

use selp::nalgebra::Point3;
use selp::nbody::{Gravity, download_points, upload_points};
use selp::{Array, ErrorKind};
use selp_tests::devices;

use crate::case::{Case, Quantity, clumps};

#[test]
fn wrong_arguments_are_errors() {
    for device in devices() {
        let zeros = |shape: &[usize]| device.zeros::<f32>(shape).unwrap();
        let (positions, masses) = (zeros(&[5, 3]), zeros(&[5]));
        let good = || Gravity::new(&positions, &masses);
        let refuses = |result: selp::Result<()>, kind, words| {
            let error = result.unwrap_err();
            assert!(error.kind() == kind && error.to_string().contains(words), "{error}");
        };
        refuses(
            Gravity::new(&zeros(&[5, 4]), &masses).potential().map(drop),
            ErrorKind::Shape,
            "[5, 4]",
        );
        refuses(
            Gravity::new(&positions, &zeros(&[4])).potential().map(drop),
            ErrorKind::Shape,
            "masses",
        );
        refuses(good().at(&zeros(&[3])).potential().map(drop), ErrorKind::Shape, "targets");
        refuses(good().acceleration_into(&mut zeros(&[5])), ErrorKind::Shape, "output");
        refuses(download_points::<_, [f32; 3]>(&masses).map(drop), ErrorKind::Shape, "[n, 3]");
        for softening in [-0.1, f32::NAN, f32::INFINITY] {
            refuses(
                good().softening(softening).potential().map(drop),
                ErrorKind::Argument,
                "softening",
            );
        }
        for other in devices().iter().filter(|&other| other != device) {
            let mut elsewhere = other.zeros(&[5]).unwrap();
            refuses(
                Gravity::new(&positions, &elsewhere).potential().map(drop),
                ErrorKind::Argument,
                "masses are on",
            );
            refuses(good().potential_into(&mut elsewhere), ErrorKind::Argument, "output is on");
        }
    }
}

#[test]
fn views_are_read_and_written_in_place() {
    let case = Case::mixed(20, 1);
    let expected = Case::new(&case.positions[3..14], &case.masses[3..14]);
    for device in devices() {
        let points: Vec<_> = case.positions.iter().map(|&point| Point3::from(point)).collect();
        let (positions, masses) =
            (upload_points(device, &points).unwrap(), device.upload(&case.masses).unwrap());
        let mut output = device.upload(&[7.0; 13]).unwrap();
        let gravity = Gravity::new(positions.slice(3..14).unwrap(), masses.slice(3..14).unwrap());
        gravity.potential_into(output.slice_mut(1..12).unwrap()).unwrap();
        let inside = expected.sum::<f64>(device, Quantity::Potential).unwrap();
        assert_eq!(output.download().unwrap(), [&[7.0], &inside[..], &[7.0]].concat());
    }
}

/// Several launches on either device.
fn long_case(device: &selp::Device) -> Case {
    let (sources, targets) = if device.is_gpu() { (200_000, 100_000) } else { (20_000, 2) };
    Case::mixed(sources, 1).at(&clumps(targets, 2))
}

#[test]
fn progress_rises_to_one_and_a_break_cancels_huge() {
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for device in devices() {
        let case = long_case(device);
        let run = |stop_at: f64| {
            let mut output = device.zeros::<f32>(&[case.targets.as_ref().unwrap().len()]).unwrap();
            let mut shares = Vec::new();
            let result = one_thread.install(|| {
                case.with_gravity(device, |gravity| {
                    let report = |share| {
                        shares.push(share);
                        if share > stop_at {
                            ControlFlow::Break(())
                        } else {
                            ControlFlow::Continue(())
                        }
                    };
                    gravity.progress(report).potential_into(&mut output)
                })
            });
            (result, shares, output.download().unwrap())
        };
        let (result, shares, output) = run(1.0);
        assert!(result.is_ok() && output.iter().all(|&potential| potential != 0.0));
        assert!(
            shares.len() > 2 && shares.is_sorted() && shares.last() == Some(&1.0),
            "{shares:?}"
        );

        let (result, until_cancelled, output) = run(0.0);
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Cancelled);
        assert_eq!(until_cancelled, shares[..2]);
        assert!(output.iter().all(|&potential| potential == 0.0));
    }
}

#[test]
fn leapfrog_conserves_energy_and_transfers_nothing() -> selp::Result<()> {
    // Two planets on eccentric, inclined orbits, for half a turn of the inner one.
    let (masses, step) = ([1.0, 0.01, 0.02], 0.02);
    for device in devices() {
        let mass = device.upload(&masses)?;
        let mut position = upload_points(device, &[[0.0; 3], [1.0, 0.0, 0.0], [0.0, -2.5, 0.3]])?;
        let mut velocity = upload_points(device, &[[0.0; 3], [0.0, 0.9, 0.1], [0.6, 0.0, 0.0]])?;
        let energy = |position: &Array<f64>, velocity: &Array<f64>| -> selp::Result<f64> {
            let potentials = Gravity::new(position, &mass).potential()?.download()?;
            let velocities: Vec<[f64; 3]> = download_points(velocity)?;
            let speed_squared =
                |body: usize| velocities[body].iter().map(|part| part * part).sum::<f64>();
            Ok((0..3)
                .map(|body| masses[body] * (speed_squared(body) + potentials[body]) / 2.0)
                .sum())
        };
        let (start, mut acceleration) = (energy(&position, &velocity)?, device.zeros(&[3, 3])?);
        // Other tests share the GPU, so each step is watched alone, and one quiet step is proof.
        let mut has_quiet_step = false;
        for _ in 0..120 {
            let before = device.activity().bytes_transferred;
            position.update(|position| position + step / 2.0 * &velocity)?;
            Gravity::new(&position, &mass).acceleration_into(&mut acceleration)?;
            velocity.update(|velocity| velocity + step * &acceleration)?;
            position.update(|position| position + step / 2.0 * &velocity)?;
            has_quiet_step |= device.activity().bytes_transferred == before;
        }
        assert!(has_quiet_step);
        assert!(position.get(&[1, 0])? < -0.5, "the planet has crossed its orbit");
        assert!((energy(&position, &velocity)? / start - 1.0).abs() < 2e-4);
    }
    Ok(())
}

#[cfg(feature = "cuda")]
#[test]
fn scratch_memory_is_linear_in_the_bodies_huge() {
    let gpu = selp_tests::gpu();
    let (positions, masses) =
        (gpu.zeros::<f32>(&[4_000_000, 3]).unwrap(), gpu.zeros(&[4_000_000]).unwrap());
    // The least of several, as other tests allocate too. All is allocated before the first report.
    let allocated = |_| {
        let before = gpu.activity().bytes_allocated;
        let gravity = Gravity::new(&positions, &masses).progress(|_| ControlFlow::Break(()));
        assert_eq!(gravity.potential().unwrap_err().kind(), ErrorKind::Cancelled);
        gpu.activity().bytes_allocated - before
    };
    assert!((0..20).map(allocated).min().unwrap() <= 40 * 4_000_000);
}
