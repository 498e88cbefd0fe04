//! What only a GPU has: kernels to assemble and cache, and indices past 32 bits.

use std::process::Command;

use selp::prelude::*;
use selp::{Activity, Bindings, ErrorKind, Pass, Program};
use selp_tests::gpu;

/// Runs the calling test again in a process of its own, and says whether this is that process.
/// Tests that count what the GPU does cannot share it.
fn is_alone(variables: &[(&str, &str)]) -> bool {
    if std::env::var_os("SELP_TEST_ALONE").is_some() {
        return true;
    }
    let name = std::thread::current().name().expect("the harness names its threads").to_owned();
    let mut test = Command::new(std::env::current_exe().unwrap());
    let output = test
        .args(["--exact", &name])
        .env("SELP_TEST_ALONE", "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(text.contains("ok. 1 passed"), "{text}");
    false
}

/// Kernels assembled, launches, and bytes allocated by `work`.
fn cost<R>(work: impl FnOnce() -> selp::Result<R>) -> [u64; 3] {
    let counts = |activity: Activity| {
        [activity.kernels_assembled, activity.launches, activity.bytes_allocated]
    };
    let before = counts(gpu().activity());
    work().unwrap();
    let after = counts(gpu().activity());
    [0, 1, 2].map(|nth| after[nth] - before[nth])
}

#[test]
fn a_formula_is_one_kernel_and_its_scalars_are_parameters() {
    if !is_alone(&[]) {
        return;
    }
    let x = gpu().upload(&[1.0f32; 5000]).unwrap();
    let [mut y, mut z] = [(); 2].map(|()| gpu().zeros(&[5000]).unwrap());
    let mut both =
        |a: f32, b: f32| Pass::new().store(&x * a + b, &mut y).store(x.max(b), &mut z).run();
    assert_eq!(cost(|| both(2.0, 2.0)), [1, 1, 0]);
    assert_eq!(cost(|| both(3.0, 5.0)), [0, 1, 0]);
    assert_eq!((y.get(&[4999]).unwrap(), z.get(&[0]).unwrap()), (8.0, 5.0));

    let program = Program::parse("x > sqrt(s) ? x ** s : s + 1").unwrap();
    let run = |s: f64, len| {
        let bindings = Bindings::new().input("x", x.slice(..len)?).scalar("s", s);
        program.bind(&bindings)?.last().expr().eval()
    };
    assert_eq!(cost(|| run(0.5, 5000)), [1, 1, 20_000]);
    assert_eq!(cost(|| run(2.0, 100)), [0, 1, 400]);
}

#[test]
fn the_cache_drops_the_kernel_that_was_used_longest_ago() {
    if !is_alone(&[]) {
        return;
    }
    let x = gpu().upload(&[0u16]).unwrap();
    let assembled = |nth: u16| {
        let layers = Program::parse(&format!("x | {nth}"))
            .unwrap()
            .bind(&Bindings::new().input("x", &x))
            .unwrap();
        cost(|| layers.last().expr().eval()?.get(&[0]).map(|found| assert_eq!(found, nth.into())))
            [0]
    };
    assert_eq!((1..=257).map(assembled).sum::<u64>(), 257);
    assert_eq!([257, 2, 1].map(assembled), [0, 0, 1]);
}

#[test]
fn with_no_visible_gpu_auto_takes_the_cpu() {
    if is_alone(&[("CUDA_VISIBLE_DEVICES", "")]) {
        assert_eq!(Device::gpu(0).unwrap_err().kind(), ErrorKind::NoDevice);
        assert_eq!(
            (Device::auto().unwrap(), Device::gpu_names().unwrap()),
            (Device::cpu(), vec![])
        );
    }
}

#[test]
fn an_array_outlives_its_device_handle() {
    if is_alone(&[]) {
        let array = Device::gpu(0).unwrap().upload(&[2.0f32]).unwrap();
        let squared = std::thread::spawn(move || (&array * &array).eval().unwrap()).join().unwrap();
        assert_eq!(squared.download().unwrap(), [4.0]);
    }
}

#[test]
fn devices_are_told_apart() {
    assert_eq!(&Device::gpu(0).unwrap(), gpu());
    assert!(Device::gpu(99).unwrap_err().to_string().contains("there is no GPU 99"));
    let (here, there) = (Device::cpu().upload(&[1.0]).unwrap(), gpu().upload(&[1.0]).unwrap());
    assert!((&here + &there).eval().unwrap_err().to_string().contains("two devices"));
}

#[test]
fn indices_pass_32_bits_huge() {
    const LEN: usize = (1 << 32) + 70_003;
    let marked = [0, (1 << 31) + 1, (1 << 32) - 1, 1 << 32, (1 << 32) + 5000, LEN - 1];
    let mut bytes = gpu().zeros::<u8>(&[LEN]).unwrap();
    for (value, index) in (1..).zip(marked) {
        bytes.slice_mut(index..=index).unwrap().copy_from(&[value]).unwrap();
    }

    let raised = (bytes.cast::<f32>() + 100.0).cast::<u16>().eval().unwrap();
    assert_eq!(marked.map(|index| raised.get(&[index]).unwrap()), [101, 102, 103, 104, 105, 106]);
    assert_eq!(raised.eq(100).count().unwrap(), (LEN - marked.len()) as u64);
    assert_eq!(raised.slice(1..).unwrap().gt(100).count().unwrap(), 5);
}
