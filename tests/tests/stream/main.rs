//! Streams of host data, on every back end.

use selp::prelude::*;
use selp::stream::{HostBuffer, Stream};
use selp::{DType, ErrorKind};
use selp_tests::devices;

#[test]
fn results_depend_on_neither_the_pieces_nor_the_memory() {
    let counts: Vec<u16> = (0..1001).map(|index| index * 37 % 101).collect();
    for device in devices() {
        let mut weights = HostBuffer::<f64>::zeros(device, 1003).unwrap();
        weights.iter_mut().zip(0..).for_each(|(weight, index)| *weight = f64::from(index) / 7.0);
        for (len, piece_len) in [(0, 5), (3, 1), (1001, 64), (1001, 333), (1001, usize::MAX)] {
            let (counts, weights) = (&counts[..len], &weights[2..][..len]);
            let mut products = vec![-1.0; len];
            let mut are_large = HostBuffer::<bool>::zeros(device, len).unwrap();
            let mut next = 0usize;
            let stream = Stream::new(device, len).piece_len(piece_len).input(counts).input(weights);
            let outcome = stream.output(&mut products).output(&mut are_large).run(|mut piece| {
                assert_eq!(piece.range, next..len.min(next.saturating_add(piece_len)));
                next = piece.range.end;
                let (count, weight) = (piece.input::<u16>(0)?, piece.input::<f64>(1)?);
                (count.cast::<f64>() * weight).eval_into(piece.output::<f64>(0)?)?;
                count.gt(50).eval_into(piece.output::<bool>(1)?)
            });
            outcome.unwrap();
            assert_eq!(next, len);
            for index in 0..len {
                assert_eq!(products[index], f64::from(counts[index]) * weights[index]);
                assert_eq!(are_large[index], counts[index] > 50);
            }
        }
    }
}

#[test]
fn a_piece_of_several_mebibytes_comes_back_whole() {
    let input = Vec::from_iter(0..1_400_003u32);
    for device in devices() {
        let mut output = vec![0u32; input.len()];
        let stream = Stream::new(device, input.len()).piece_len(600_001).input(&input);
        let copied = stream
            .output(&mut output)
            .run(|mut piece| piece.input::<u32>(0)?.max(0).eval_into(piece.output::<u32>(0)?));
        assert!(copied.is_ok() && output == input, "{copied:?} on {device}");
    }
}

#[test]
fn readers_and_writers_mix_with_slices() {
    let fallback = [200u8; 100];
    for device in devices() {
        let mut written = Vec::new();
        Stream::<selp::Error>::new(device, 100)
            .piece_len(16)
            .reader(&[DType::Bool], |range, bytes| {
                bytes[0].iter_mut().zip(range).for_each(|(byte, index)| *byte = index as u8 % 3);
                Ok(())
            })
            .input(&fallback)
            .reader(&[DType::U8], |range, bytes| {
                bytes[0].iter_mut().zip(range).for_each(|(byte, index)| *byte = index as u8);
                Ok(())
            })
            .writer(&[DType::U8], |range, bytes| {
                assert_eq!(range.start, written.len());
                written.extend_from_slice(bytes[0]);
                Ok(())
            })
            .run(|mut piece| {
                let chosen = select(piece.input(0)?, piece.input::<u8>(2)?, piece.input::<u8>(1)?);
                chosen.eval_into(piece.output::<u8>(0)?)
            })
            .unwrap();
        let expected: Vec<u8> =
            (0..100).map(|index| if index % 3 > 0 { index } else { 200 }).collect();
        assert_eq!(written, expected);
    }
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[test]
fn an_error_in_any_stage_ends_an_endless_stream() {
    for device in devices() {
        for broken in ["read", "compute", "write"] {
            let stage = |name: &str, start: usize| -> Result<(), Failure> {
                if name == broken && start == 40 { Err(name.into()) } else { Ok(()) }
            };
            let outcome = Stream::new(device, usize::MAX)
                .piece_len(8)
                .reader(&[DType::F32], |range, _| stage("read", range.start))
                .writer(&[DType::F32], |range, _| stage("write", range.start))
                .run(|piece| stage("compute", piece.range.start));
            assert_eq!(outcome.unwrap_err().to_string(), broken);
        }
    }
}

#[test]
#[should_panic(expected = "in the reader")]
fn a_panic_reaches_the_caller() {
    let stream = Stream::<selp::Error>::new(devices().last().unwrap(), 100).piece_len(8);
    _ = stream.reader(&[DType::U8], |_, _| panic!("in the reader")).run(|_| Ok(()));
}

#[test]
fn mistakes_are_errors() {
    for device in devices() {
        let stream = |len| Stream::<selp::Error>::new(device, len).input(&[1u8, 2, 3]);
        let kind = |outcome: selp::Result<()>| outcome.unwrap_err().kind();
        assert_eq!(kind(stream(4).run(|_| Ok(()))), ErrorKind::Shape);
        assert_eq!(kind(stream(3).piece_len(0).run(|_| Ok(()))), ErrorKind::Argument);
        assert_eq!(
            kind(stream(3).run(|piece| piece.input::<u8>(1).map(drop))),
            ErrorKind::Argument
        );
        assert_eq!(kind(stream(3).run(|piece| piece.input::<f32>(0).map(drop))), ErrorKind::Type);
        let too_many = HostBuffer::<f64>::zeros(device, usize::MAX / 4);
        assert_eq!(kind(too_many.map(drop)), ErrorKind::OutOfMemory);
    }
}

/// The pieces take the same device memory, however many there are.
#[cfg(feature = "cuda")]
#[test]
fn a_stream_longer_than_any_gpus_memory_runs_huge() {
    const PIECE: usize = 1 << 27;
    let (pieces, mut marks) = (1200, 0);
    Stream::<selp::Error>::new(selp_tests::gpu(), pieces * PIECE)
        .piece_len(PIECE)
        .reader(&[DType::U8], |range, bytes| {
            bytes[0][PIECE - 1] = u8::from((range.start / PIECE).is_multiple_of(3));
            Ok(())
        })
        .run(|piece| piece.input::<u8>(0)?.gt(0).count().map(|count| marks += count))
        .unwrap();
    assert_eq!(marks, 400);
}
