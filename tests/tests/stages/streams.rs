//! What a stream of several passes reads, keeps and reports.

use std::sync::Mutex;

use selp::prelude::*;
use selp::stream::{self, Kept, Stream};
use selp::{DType, Edge, Result};
use selp_tests::devices;

const LEN: usize = 1000;

/// The elements that a reader of `0..LEN` is asked for, and the shares of progress.
fn run(device: &Device, formula: &Expr<'_, f64>, kept: &mut Kept) -> Result<(usize, Vec<f64>)> {
    let (read, mut shares) = (Mutex::new(0), Vec::new());
    let stream =
        Stream::shaped(device, formula.shape()?).holding(formula).keeping(kept).piece_len(100);
    let stream =
        stream.progress(|share| shares.push(share)).reader(&[DType::F64], |range, buffers| {
            *read.lock().unwrap() += range.len();
            Device::cpu()
                .upload(&Vec::from_iter(range.map(|nth| nth as f64)))?
                .download_bytes(buffers[0])
        });
    stream.run(|piece| piece.cut(formula)?.eval().map(drop))?;
    Ok((read.into_inner().unwrap(), shares))
}

#[test]
fn independent_reducers_share_a_pass_and_inputs_are_kept_if_they_fit() -> Result<()> {
    let x = stream::input(0, DType::F64, &[LEN]).into_typed::<f64>()?;
    let hottest = x.at((&x * &x).over_all().argmax());
    let formula = (&x - x.over_all().mean()) / x.sqrt().over_all().max() + hottest;
    let passes = formula.explain()?.passes();
    assert_eq!(passes, 3);
    for device in devices() {
        let (read, shares) = run(device, &formula, &mut Kept::new(8 * LEN - 1))?;
        // Beside the passes, only the element that `at` names is read, and one to find it.
        assert_eq!((read, shares.len()), (passes * LEN + 2, passes * 10));
        assert!(
            shares.is_sorted() && shares[9] == 1.0 / 3.0 && shares.last() == Some(&1.0),
            "{shares:?}"
        );

        let mut kept = Kept::new(8 * LEN);
        assert_eq!(run(device, &formula, &mut kept)?.0, LEN);
        // A later stream has both the inputs and the stages.
        assert_eq!(run(device, &(&formula * 2.0), &mut kept)?.1.len(), 10);
    }
    Ok(())
}

#[test]
fn a_window_reaches_across_pieces_of_one_element() -> Result<()> {
    for device in devices() {
        let x = device.upload(&[0i32, 1, 2, 3, 4, 5, 6])?.into_any();
        let sums = stream::input(0, DType::I32, &[7]).over_window(&[5], Edge::Nodata).sum();
        let found = crate::streamed(device, &sums, &[&x], 1, 0)?;
        assert_eq!(found.1, [3, 6, 10, 15, 20, 18, 15].map(|sum| Some(sum.into())));
    }
    Ok(())
}

#[test]
fn a_stage_that_the_stream_does_not_hold_is_refused() -> Result<()> {
    let x = stream::input(0, DType::U8, &[4]).into_typed::<u8>()?;
    let stream = Stream::new(&Device::cpu(), 4).piece_len(2).holding(&x).input(&[1u8, 2, 3, 4]);
    let error = stream.run(|piece| piece.cut(x.cumsum()).map(drop)).unwrap_err();
    assert!(error.to_string().contains("Stream::holding"), "{error}");
    Ok(())
}
