//! Reducers along short rows, which a GPU holds in the kernel that uses them.

use selp::prelude::*;
use selp::{Any, Result};
use selp_tests::devices;

use crate::{assert_same, evaluated};

/// Each row has a kind of its own: near values, far ones that cancel, zeros, and what is not finite.
fn value(row: usize, column: usize) -> f32 {
    let (wave, sign) = (((row * 31 + column / 2) as f32).sin(), [1.0, -1.0][column % 2]);
    match (row % 8, column) {
        (0, _) => wave * 30.0,
        (1, 0..=1) => wave * 1e-44,
        (1, _) => sign * wave * 10f32.powi(column as i32 / 2 % 77 - 38),
        (2, _) => -0.0,
        (3, 7) | (4, 8) => f32::INFINITY,
        (4, 9) | (5, 3) => f32::NEG_INFINITY,
        (6, 20) => f32::NAN,
        (7, _) => wave * f32::MAX,
        _ => wave * 2f32.powi(column as i32 % 62),
    }
}

#[test]
fn they_have_the_bits_of_stages() -> Result<()> {
    type Rule = for<'a> fn(Expr<'a, f32>) -> Expr<'a, Any>;
    let rules: [Rule; 4] = [
        |x| {
            let powers = (&x - x.over_axis(-1).keepdims().max()).exp();
            (&powers / powers.over_axis(-1).keepdims().sum()).into_any()
        },
        |x| {
            select(
                x.col().eq(0),
                x.over_axis(-1).keepdims().sum(),
                x.over_axis(-1).keepdims().mean(),
            )
            .into_any()
        },
        |x| (&x - x.only_where(x.gt(0.5)).over_axis(-1).keepdims().mean()).into_any(),
        |x| {
            (x.gt(0.0).over_axis(-1).keepdims().count() * x.col()
                + x.over_axis(-1).keepdims().argmin())
            .into_any()
        },
    ];
    for len in [33, 256, 300, 1024] {
        let values = Vec::from_iter((0..19 * len).map(|nth| value(nth / len, nth % len)));
        for (nth, rule) in rules.iter().enumerate() {
            let cpu = Device::cpu();
            let expected =
                evaluated(&cpu, &rule(cpu.upload(&values)?.reshape(&[19, len])?.expr()))?;
            for device in devices() {
                let x = device.upload(&values)?.reshape(&[19, len])?;
                assert_same(
                    &evaluated(device, &rule(x.expr()))?,
                    &expected,
                    format_args!("{device}, rule {nth}, {len}"),
                );
            }
        }
    }
    Ok(())
}

#[cfg(feature = "cuda")]
#[test]
fn they_take_one_launch() -> Result<()> {
    if selp_tests::is_alone(&[]) {
        let gpu = selp_tests::gpu();
        let (x, before) = (gpu.zeros::<f32>(&[9, 1000])?, gpu.activity().launches);
        let centred = &x - x.over_axis(1).keepdims().mean();
        (&centred / centred.abs().over_axis(1).keepdims().max()).eval()?;
        assert_eq!(gpu.activity().launches - before, 1);
    }
    Ok(())
}
