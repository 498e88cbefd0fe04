//! The child of a `fork`, which has lost every thread but one.

use std::panic::{AssertUnwindSafe, catch_unwind};

use selp::prelude::*;
use selp::stream::Stream;
use selp_tests::is_alone;

/// Fails if `work` panics or hangs in a child.
fn in_a_child(work: impl FnOnce()) {
    let mut status = 0;
    // SAFETY: the process has no other test, and the child ends without unwinding into the harness.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            libc::_exit(catch_unwind(AssertUnwindSafe(work)).is_err().into());
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    assert_eq!(status, 0, "the child's wait status");
}

/// Enough work to be shared among threads.
fn use_the_cpu() {
    const LEN: usize = 1 << 18;
    let (cpu, ones, mut twos) = (Device::cpu(), vec![1u8; LEN], vec![0u8; LEN]);
    let x = cpu.upload(&ones).unwrap();
    assert_eq!(x.sum().unwrap(), LEN as u64);
    let counts = x.histogram(&Bins::even(2, 0..2).unwrap()).unwrap().download().unwrap();
    assert_eq!(counts.bins, [0, LEN as u64]);
    let stream = Stream::new(&cpu, LEN).piece_len(LEN / 2).input(&ones).output(&mut twos);
    stream.run(|mut piece| (&piece.input::<u8>(0)? << 1).eval_into(piece.output(0)?)).unwrap();
    assert_eq!(twos, [2].repeat(LEN));
}

#[test]
fn the_cpu_works_in_a_child_and_in_a_grandchild() {
    if is_alone(&[]) {
        use_the_cpu();
        in_a_child(|| {
            use_the_cpu();
            in_a_child(use_the_cpu);
        });
    }
}

#[cfg(feature = "cuda")]
#[test]
fn the_gpu_gives_an_error_in_a_child_and_still_works_in_the_parent() {
    use selp::ErrorKind::{DeviceLost, NoDevice};

    use crate::{assert_fails, assert_works};
    if !is_alone(&[]) {
        return;
    }
    let gpu = Device::gpu(0).unwrap();
    let mut x = Some(gpu.upload(&[1.0f32]).unwrap());
    assert_works(&gpu);
    in_a_child(|| {
        let mut x = x.take().unwrap();
        assert_fails(x.update(|x| x * x), DeviceLost, "fork");
        assert_fails(x.download(), DeviceLost, "fork");
        assert_fails(x.sum(), DeviceLost, "fork");
        assert_fails(Device::gpu(0), NoDevice, "fork");
        drop(x);
        assert_works(&Device::auto().unwrap());
    });
    assert_eq!(x.unwrap().download().unwrap(), [1.0]);
    assert_works(&gpu);
}
