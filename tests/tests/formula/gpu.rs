//! What only a GPU has: kernels to assemble and cache, and indices past 32 bits.

use selp::prelude::*;
use selp::{Activity, Bindings, Pass, Program};
use selp_tests::{gpu, is_alone};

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
