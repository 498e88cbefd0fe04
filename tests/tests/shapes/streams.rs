//! What a shaped stream reads, and what it refuses.

use std::ops::Range;

use selp::prelude::*;
use selp::stream::{self, Stream};
use selp::{DType, Edge, ErrorKind, Result};
use selp_tests::devices;

/// The ranges that are read of 12 rows of 5, in pieces of 4 rows.
fn ranges_read(
    device: &Device,
    formula: fn(&Expr<'static, u8>) -> Expr<'static, u8>,
) -> Result<Vec<Range<usize>>> {
    let (expr, mut ranges) =
        (formula(&stream::input(0, DType::U8, &[12, 5]).into_typed()?), Vec::new());
    let stream = Stream::shaped(device, &[12, 5]).holding(&expr).piece_len(20);
    let stream = stream.reader(&[DType::U8], |range, _| {
        ranges.push(range);
        Ok(())
    });
    stream.run(|piece| piece.cut(&expr)?.eq(0).count().map(drop))?;
    Ok(ranges)
}

#[test]
fn a_halo_is_carried_and_not_read_again() -> Result<()> {
    for device in devices() {
        let around = |x: &Expr<'static, u8>| {
            x.neighbor(&[-2, 0], Edge::Nodata) + x.neighbor(&[1, 1], Edge::Nearest)
        };
        assert_eq!(ranges_read(device, around)?, [0..25, 25..45, 45..60]);
        let above = |x: &Expr<'static, u8>| x.neighbor(&[-1, 0], Edge::Wrap);
        assert_eq!(ranges_read(device, above)?, [55..60, 0..20, 20..40, 40..60]);
        assert_eq!(ranges_read(device, |x| x.flip(0))?, [Range { start: 0, end: 60 }]);
    }
    Ok(())
}

#[test]
fn a_piece_refuses_a_formula_that_reads_more_than_it_holds() -> Result<()> {
    let (values, x) = ([0u8; 60], stream::input(0, DType::U8, &[12, 5]).into_typed::<u8>()?);
    let cut = |formula: Expr<'_>| {
        let stream =
            Stream::shaped(&Device::cpu(), &[12, 5]).holding(x.neighbor(&[1, 0], Edge::Nodata));
        stream
            .input(&values)
            .run(|piece| piece.cut(&formula).map(drop))
            .map_err(|error| error.kind())
    };
    assert_eq!(cut((&x + x.neighbor(&[1, 0], Edge::Nearest)).into_any()), Ok(()));
    assert_eq!(cut(x.neighbor(&[2, 0], Edge::Nodata).into_any()), Err(ErrorKind::Shape));
    assert_eq!(cut(x.transpose().into_any()), Err(ErrorKind::Shape));
    assert_eq!(cut(stream::input(0, DType::U8, &[5])), Err(ErrorKind::Shape));
    assert_eq!(cut(stream::input(0, DType::F32, &[12, 5])), Err(ErrorKind::Type));
    assert_eq!(cut(stream::input(1, DType::U8, &[12, 5])), Err(ErrorKind::Argument));
    assert!(x.eval().unwrap_err().to_string().contains("`Piece::cut`"));
    Ok(())
}

#[test]
fn a_stream_says_how_much_of_each_input_it_holds() -> Result<()> {
    let [x, y] = [0, 1].map(|index| stream::input(index, DType::U8, &[12, 5]));
    let stream = Stream::<selp::Error>::shaped(&Device::cpu(), &[12, 5]).holding(y.flip(0));
    let stream = stream.holding(x.neighbor(&[-2, 0], Edge::Nodata));
    let held = [0, 1, 2].map(|input| stream.held_shape(input, 20));
    assert_eq!(held, [Some(vec![6, 5]), Some(vec![12, 5]), None]);
    Ok(())
}
