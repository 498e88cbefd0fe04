//! Loading and launching a user's PTX. `examples/own-kernels` does so with compiled Rust.

use selp::interop::{Argument, Grid, Kernel};
use selp::prelude::*;

/// Writes its second parameter, its numbers of blocks and threads, and its dynamic shared bytes.
/// It has static shared memory too, which counts towards the 48 KiB that need no asking.
const REPORT: &str = "
    .version 7.8
    .target sm_75
    .address_size 64
    .visible .entry report(.param .u64 out, .param .u32 value) {
        .shared .align 4 .b8 fixed[1024];
        .reg .b64 %out;
        .reg .b32 %r<4>;
        ld.param.u64 %out, [out];
        ld.param.u32 %r0, [value];
        st.volatile.shared.u32 [fixed], %r0;
        mov.u32 %r1, %nctaid.x;
        mov.u32 %r2, %ntid.x;
        mov.u32 %r3, %dynamic_smem_size;
        st.global.v4.u32 [%out], {%r0, %r1, %r2, %r3};
        ret;
    }";

#[test]
fn a_kernel_gets_its_grid_and_its_arguments() -> selp::Result<()> {
    let device = Device::gpu(0)?;
    let kernel = Kernel::load(&device, REPORT, "report")?;
    for (grid, expected) in [
        (Grid::new(3, 64), [7, 3, 64, 0]),
        (Grid::covering(65, 32).with_shared_bytes(48 << 10), [7, 3, 32, 48 << 10]),
        (Grid::covering(0, 32), [0; 4]),
    ] {
        let mut out = device.zeros::<u32>(&[4])?;
        // SAFETY: the kernel writes four words.
        unsafe { kernel.launch(grid, &[Argument::output(&mut out), Argument::value(&7u32)])? };
        assert_eq!(out.download()?, expected);
    }
    Ok(())
}

#[test]
fn a_wrong_launch_is_refused() -> selp::Result<()> {
    let device = Device::gpu(0)?;
    let kernel = Kernel::load(&device, REPORT, "report")?;
    let (mut out, mut on_cpu) = (device.zeros::<u32>(&[4])?, Device::cpu().zeros::<u32>(&[4])?);
    let refusal = |grid, out: &mut Array<u32>, value| {
        // SAFETY: nothing is launched.
        unsafe { kernel.launch(grid, &[Argument::output(out), value]) }.unwrap_err().to_string()
    };
    let (grid, seven) = (Grid::new(1, 32), || Argument::value(&7u32));
    assert!(refusal(grid, &mut out, Argument::value(&7u64)).contains("[8, 4] bytes"));
    assert!(refusal(grid, &mut on_cpu, seven()).contains("on another"));
    assert!(refusal(Grid::covering(5, 0), &mut out, seven()).contains("1 to 1024 threads"));
    assert!(refusal(Grid::new(1 << 32, 32), &mut out, seven()).contains("blocks"));
    assert!(refusal(grid.with_shared_bytes(1 << 30), &mut out, seven()).contains("shared bytes"));
    assert_eq!(out.download()?, [0; 4]);
    Ok(())
}

#[test]
fn wrong_ptx_is_refused_with_the_reason() -> selp::Result<()> {
    let device = Device::gpu(0)?;
    let refusal = |ptx: &str, name| Kernel::load(&device, ptx, name).unwrap_err().to_string();
    assert!(refusal(REPORT, "rep").contains("no kernel `rep`"));
    assert!(refusal(&REPORT.replace("ret;", "frobnicate;"), "report").contains("frobnicate"));
    assert!(Kernel::load(&Device::cpu(), REPORT, "report").is_err());
    Ok(())
}
