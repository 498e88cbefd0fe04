//! Each call of the driver in turn is made to fail.

use std::collections::BTreeSet;

use selp::nbody::Gravity;
use selp::prelude::*;
use selp::stream::{HostBuffer, Stream};
use selp::{ErrorKind, Result};
use selp_stand_in::{Machine, StandIn};

const UNKNOWN: u32 = 999;
const OUT_OF_MEMORY: u32 = 2;
const ILLEGAL_ADDRESS: u32 = 700;
const MPS_CLIENT_TERMINATED: u32 = 810;

/// Runs `work` once for each call that it makes and each kind of failure. `reaches` are calls that
/// must be among those.
fn fail_each_call(machine: Machine, reaches: &[&str], work: impl Fn(&Device) -> Result<()>) {
    for (code, kind) in [
        (UNKNOWN, ErrorKind::Driver),
        (OUT_OF_MEMORY, ErrorKind::OutOfMemory),
        (ILLEGAL_ADDRESS, ErrorKind::DeviceLost),
    ] {
        let mut reached = BTreeSet::new();
        for skipped in 0.. {
            let driver = StandIn::new(machine);
            driver.fail(skipped, code);
            let gpu = Device::gpu(0);
            let outcome = gpu.clone().and_then(|gpu| work(&gpu).and_then(|()| gpu.synchronize()));
            let Some(call) = driver.failed_call() else {
                outcome.unwrap();
                break;
            };
            reached.insert(call);
            // Some failures are made up for: with more room, or with a staged copy. A wait that
            // fails in a drop has no one to tell.
            let may_pass = match code {
                ILLEGAL_ADDRESS => false,
                OUT_OF_MEMORY if machine.has_pools => true,
                _ => ["cuMemHostGetFlags", "cuStreamSynchronize"].contains(&call),
            };
            match outcome {
                Ok(()) => assert!(may_pass, "{code} from {call} was lost"),
                // cust makes the calls that open a card, and keeps no code.
                Err(error) if gpu.is_err() && error.kind() == ErrorKind::Driver => {}
                Err(error) => assert_eq!(error.kind(), kind, "{call}: {error}"),
            }
            if code != ILLEGAL_ADDRESS {
                let again = gpu.or_else(|_| Device::gpu(0)).and_then(|gpu| work(&gpu));
                again.unwrap_or_else(|error| panic!("after {code} from {call}: {error}"));
            }
        }
        assert!(reaches.iter().all(|call| reached.contains(call)), "{reached:?}");
    }
}

fn formula(gpu: &Device) -> Result<()> {
    let x = gpu.upload(&[1.0f32, 2.0])?;
    gpu.time(|| (&x * &x).eval())?.0?.download()?;
    assert_eq!(x.download()?, [1.0, 2.0]);
    Ok(())
}

#[test]
fn in_a_formula() {
    let reaches = ["cuMemPoolCreate", "cuModuleLoadDataEx", "cuLaunchKernel", "cuEventRecord"];
    fail_each_call(Machine::T4, &reaches, formula);
}

#[test]
fn a_client_that_the_mps_server_has_ended_has_lost_its_device() -> Result<()> {
    let driver = StandIn::new(Machine::T4);
    let gpu = Device::gpu(0)?;
    driver.fail(0, MPS_CLIENT_TERMINATED);
    for error in [gpu.synchronize(), formula(&gpu)].map(Result::unwrap_err) {
        assert!(error.kind() == ErrorKind::DeviceLost && error.to_string().contains("MPS"));
    }
    Ok(())
}

#[test]
fn on_a_card_without_pools() {
    fail_each_call(Machine { has_pools: false, ..Machine::T4 }, &["cuMemAlloc_v2"], formula);
}

#[test]
fn in_a_reduction() {
    fail_each_call(Machine::T4, &["cuMemHostAlloc"], |gpu| gpu.upload(&[1.0])?.sum().map(drop));
}

#[test]
fn in_a_histogram() {
    fail_each_call(Machine::T4, &["cuFuncSetAttribute"], |gpu| {
        let bins = Bins::even(400, 0..400)?;
        gpu.zeros::<u32>(&[1 << 22])?.histogram(&bins)?.download().map(drop)
    });
}

#[test]
fn in_text() {
    fail_each_call(Machine::T4, &["cuMemcpyDtoHAsync_v2"], |gpu| {
        selp::text::Csv::new().format(&gpu.upload(&[1u8])?).map(drop)
    });
}

#[test]
fn in_an_all_pairs_sum() {
    fail_each_call(Machine::T4, &["cuLaunchKernel"], |gpu| {
        let (positions, masses) = (gpu.zeros::<f64>(&[2, 3])?, gpu.zeros(&[2])?);
        Gravity::new(&positions, &masses).potential_into(&mut gpu.zeros(&[2])?)
    });
}

#[test]
fn in_a_stream() {
    fail_each_call(Machine::T4, &["cuMemHostGetFlags", "cuMemcpyHtoDAsync_v2"], |gpu| {
        let (pinned, mut output) = (HostBuffer::<u8>::zeros(gpu, 5)?, [0u8; 5]);
        let stream = Stream::new(gpu, 5).piece_len(2).input(&[1u8, 2, 3, 4, 5]).input(&pinned);
        stream.output(&mut output).run(|mut piece| {
            let bytes = piece.input::<u8>(0)?.download()?;
            piece.output::<u8>(0)?.copy_from(&bytes)
        })?;
        assert_eq!(output, [1, 2, 3, 4, 5]);
        Ok(())
    });
}
