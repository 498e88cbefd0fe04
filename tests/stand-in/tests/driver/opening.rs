//! Machines on which a GPU cannot be used.

use selp::prelude::*;
use selp::{ErrorKind, Result};
use selp_stand_in::{Machine, StandIn};

/// What `Device::gpu(0)` says, and whether `Device::auto` then takes the CPU or says the same.
#[track_caller]
fn assert_refused(machine: Machine, kind: ErrorKind, words: &[&str]) -> String {
    let _driver = StandIn::new(machine);
    let error = Device::gpu(0).unwrap_err();
    let text = error.to_string();
    assert!(error.kind() == kind && words.iter().all(|words| text.contains(words)), "{error:?}");
    let expected = if kind == ErrorKind::NoDevice { Ok(Device::cpu()) } else { Err(text.clone()) };
    assert_eq!(Device::auto().map_err(|error| error.to_string()), expected);
    text
}

#[test]
fn an_old_driver_is_an_error_that_names_one_that_works() -> Result<()> {
    let old = Machine { cuda_version: 11_070, ..Machine::T4 };
    let text = assert_refused(old, ErrorKind::Driver, &["for CUDA 11.7", "update the driver"]);

    let needed = text.split_once("needs ").and_then(|(_, rest)| rest.split_once(':')).unwrap().0;
    let [major, minor] = [0, 1].map(|nth| needed.split('.').nth(nth).unwrap().parse::<i32>());
    let cuda_version = 1000 * major.unwrap() + 10 * minor.unwrap();
    let _driver = StandIn::new(Machine { cuda_version, ..Machine::T4 });
    let gpu = Device::gpu(0)?;
    (&gpu.upload(&[1.0])? + 1.0).eval()?;
    assert_eq!(gpu.activity().launches, 1);
    Ok(())
}

#[test]
fn an_old_card_is_passed_over_whatever_its_driver() {
    for (capability, cuda_version) in [((7, 0), 12_040), ((6, 1), 13_000), ((3, 7), 11_040)] {
        let own = format!("capability {}.{}", capability.0, capability.1);
        let machine = Machine { capability, cuda_version, ..Machine::T4 };
        assert_refused(machine, ErrorKind::NoDevice, &[&own, "needs 7.5", "or the CPU"]);
    }
}

#[test]
fn a_machine_without_a_card_or_with_a_stub_has_the_cpu() {
    assert_refused(Machine { cards: 0, ..Machine::T4 }, ErrorKind::NoDevice, &["CUDA error 100"]);
    assert_refused(Machine { init_code: 34, ..Machine::T4 }, ErrorKind::NoDevice, &["a stub"]);
}

#[test]
fn a_broken_driver_is_an_error_even_with_a_code_from_the_future() {
    for (init_code, words) in [(803, "restart the machine"), (4242, "(CUDA error 4242)")] {
        assert_refused(Machine { init_code, ..Machine::T4 }, ErrorKind::Driver, &[words]);
    }
}
