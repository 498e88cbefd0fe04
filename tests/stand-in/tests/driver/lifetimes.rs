//! What is held, when it is freed, and in which context.

use selp::prelude::*;
use selp::stream::{HostBuffer, Stream};
use selp::{Bindings, DType, ErrorKind, Program, Result};
use selp_stand_in::{Held, Machine, StandIn};

/// A formula with a kernel of its own for each `nth`.
fn formula(x: &Array<u16>, nth: u16) -> Result<Array> {
    let program = Program::parse(&format!("x | {nth}"))?;
    program.bind(&Bindings::new().input("x", x))?.last().expr().eval()
}

#[test]
fn kernels_leave_the_cache_only_after_their_launches() -> Result<()> {
    for has_pools in [true, false] {
        let driver = StandIn::new(Machine { has_pools, ..Machine::T4 });
        let x = Device::gpu(0)?.upload(&[0])?;
        // The results are kept, so that nothing but an eviction waits for the launches.
        let results = (1..=300).map(|nth| formula(&x, nth)).collect::<Result<Vec<_>>>()?;
        drop(results);
        x.device().synchronize()?;
        let pools = has_pools.into();
        let expected = Held {
            contexts: 1,
            streams: 1,
            pools,
            allocations: 1,
            modules: 256,
            ..Held::default()
        };
        assert_eq!(driver.held(), expected);
    }
    Ok(())
}

#[test]
fn a_kernel_gets_memory_that_the_pool_was_keeping() -> Result<()> {
    let _driver = StandIn::new(Machine { memory: 8 << 20, ..Machine::T4 });
    let gpu = Device::gpu(0)?;
    let mut x = gpu.zeros::<f32>(&[1])?;
    let all = gpu.zeros::<u8>(&[(8 << 20) - 4])?;
    assert_eq!(x.update(|x| x * x).unwrap_err().kind(), ErrorKind::OutOfMemory);
    drop(all);
    x.update(|x| x * x)
}

#[test]
fn two_cards_take_turns_on_one_thread() -> Result<()> {
    let driver = StandIn::new(Machine { cards: 2, ..Machine::T4 });
    let gpus = [Device::gpu(0)?, Device::gpu(1)?];
    let [a, b] = gpus.each_ref().map(|gpu| gpu.upload(&[1u16, 2]).unwrap());
    let error = a.max(&b).eval().unwrap_err().to_string();
    assert!(error.contains("gpu:0 (stand-in), and gpu:1 (stand-in)"), "{error}");

    // Each call and each drop comes when the other card's context is current.
    let bins = Bins::with_edges([0, 1, 5])?;
    let [mut first, second] = [&a, &b].map(|x| x.histogram(&bins).unwrap());
    first.merge(&second)?;
    let pinned = gpus.each_ref().map(|gpu| HostBuffer::<u8>::zeros(gpu, 9).unwrap());
    gpus[0].time(|| b.sum())?.0?;
    assert_eq!([a.download()?, b.download()?], [[1, 2]; 2]);
    assert_eq!(driver.held().contexts, 2);
    drop((pinned, first, second, a, b, gpus, bins));
    assert_eq!(driver.held(), Held::default());
    Ok(())
}

#[test]
fn a_stream_that_stops_waits_for_the_upload_that_it_will_not_use() -> Result<()> {
    let _driver = StandIn::new(Machine::T4);
    let (computing, has_begun) = std::sync::mpsc::channel();
    let outcome = Stream::new(&Device::gpu(0)?, 2)
        .piece_len(1)
        .reader(&[DType::U8], move |range, _| {
            // The second upload starts after the only wait that the first piece needs.
            if range.start == 1 {
                has_begun.recv().unwrap();
            }
            Ok(())
        })
        .run(|piece| {
            computing.send(()).unwrap();
            piece.input::<f32>(0).map(drop)
        });
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Type);
    Ok(())
}
