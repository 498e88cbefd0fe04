//! Reducers, selections and loops in programs.

use selp::prelude::*;
use selp::{Bindings, DType, ErrorKind, Layers, Program, Result};
use selp_tests::devices;

/// `a` is 1 to 6 in two rows, `w` is a row, and `k` is 3.
fn with_layers<R>(
    device: &Device,
    text: &str,
    take: impl FnOnce(&Layers<'_>) -> Result<R>,
) -> Result<R> {
    let (a, w) = (
        device.upload(&[1u8, 2, 3, 4, 5, 6])?.reshape(&[2, 3])?,
        device.upload(&[10i16, -20, 10])?,
    );
    take(
        &Program::parse(text)?
            .bind(&Bindings::new().input("a", &a).input("w", &w).scalar("k", 3))?,
    )
}

/// The type, the shape and the values, with -1 for nodata.
fn run(device: &Device, text: &str) -> Result<(DType, Vec<usize>, Vec<f64>)> {
    with_layers(device, text, |layers| {
        let (expr, kept) = layers
            .last()
            .selection()
            .map_or((layers.last().expr(), None), |(values, kept)| (values, Some(kept)));
        let values = expr.encode(DType::F64, Some((-1).into()))?.values.into_typed::<f64>()?;
        let values = kept.map_or_else(|| values.eval(), |kept| values.compress(kept))?;
        Ok((expr.dtype(), values.shape().to_vec(), values.download()?))
    })
}

#[test]
fn each_form_has_its_type_shape_and_values() -> Result<()> {
    use DType::{Bool, F32, I16, I64, U8, U64};
    let cases: &[(&str, DType, &[usize], &[i32])] = &[
        ("sum(a)", U64, &[], &[21]),
        ("sum(w, axis=-1)", I64, &[], &[0]),
        ("sum(2)", U64, &[], &[12]),
        ("mean(a, axis=1, keepdims=1)", F32, &[2, 1], &[2, 5]),
        ("var(a, axis=0) * 4 + std(w, where=w > 0)", F32, &[3], &[9; 3]),
        ("min(a, where=a > 9)", U8, &[], &[-1]),
        ("min(a, k) + max(w)", F32, &[2, 3], &[11, 12, 13, 13, 13, 13]),
        ("argmax(a * w, axis=1)", I64, &[2], &[2, 2]),
        ("median(a, by=w) * 2", F32, &[2, 3], &[7; 6]),
        ("argmin(-a, by=w > 0 ? w : nodata)", I64, &[2, 3], &[5, -1, 5, 5, -1, 5]),
        ("quantile(a, 0.2)", F32, &[], &[2]),
        ("count(a > 1, window=3)", I64, &[2, 3], &[3, 5, 4, 3, 5, 4]),
        ("max(w, window=k, edge=wrap)", I16, &[3], &[10; 3]),
        ("any(a > 5, axis=0) && all(w)", Bool, &[3], &[0, 0, 1]),
        ("sum(stack(a, w), axis=0)", I64, &[2, 3], &[11, -18, 13, 14, -15, 16]),
        ("cumsum(a == 2 ? nodata : a)", U64, &[2, 3], &[1, -1, 4, 8, 13, 19]),
        ("cumsum(a * 2, axis=0)", F32, &[2, 3], &[2, 4, 6, 10, 14, 18]),
        ("compress(a, w > 0)", U8, &[4], &[1, 3, 4, 6]),
        ("nonzero(a > k)", I64, &[3], &[3, 4, 5]),
        ("x = compress(a, a > 2); x * nonzero(a > 2) - min(x)", F32, &[4], &[3, 9, 17, 27]),
        ("x = compress(a, w > 0); compress(cumsum(x), x > 1)", U64, &[3], &[4, 8, 14]),
        ("x = compress(a, w > 0); argmax(x) * 10 + at(x, 1)", F32, &[], &[33]),
        ("at(a, nonzero(w > 0))", U8, &[2], &[1, 3]),
        ("n = 0; repeat 9 { n = n + 1 }; n", F32, &[2, 3], &[9; 6]),
        ("n = 0; repeat 300 { n = wrapping_add(n, 1) }; n", I64, &[2, 3], &[300; 6]),
        ("n = 0; repeat k until a * n > 5 { n = n + 1 }; n", F32, &[2, 3], &[3, 3, 2, 2, 2, 1]),
        (
            "repeat 2 {\n t = a\n repeat 2 { w = w + t }\n}\nw",
            F32,
            &[2, 3],
            &[14, -12, 22, 26, 0, 34],
        ),
        ("repeat 2 { a = neighbor(a, 0, 1) }; a", U8, &[2, 3], &[3, -1, -1, 6, -1, -1]),
        (
            "repeat = 2; until = 1; sum = 4; repeat repeat until until { sum = 0 }; repeat * sum",
            F32,
            &[2, 3],
            &[8; 6],
        ),
    ];
    for device in devices() {
        for &(text, dtype, shape, values) in cases {
            let values = values.iter().copied().map(f64::from).collect();
            assert_eq!(run(device, text)?, (dtype, shape.to_vec(), values), "{text}");
        }
    }
    Ok(())
}

#[test]
fn each_mistake_is_explained_with_its_line() {
    let many = format!("{}a", "a = a - min(a, by=w)\n".repeat(600));
    for (text, words) in [
        ("sum(a, axis=0, by=w)", "one scope, and this has both `axis=` and `by=`"),
        ("sum(a, window=4)", "odd and at most 255"),
        ("sum(a, window=-3)", "odd"),
        ("sum(a, by=a / 2)", "keys are integers"),
        ("sum(a, edge=wrap)", "`edge=` is for a `window=`"),
        ("sum(a, axis=0, axis=1)", "given twice"),
        ("sum(a, 0)", "takes 1 argument, not 2"),
        ("min(a, w, axis=0)", "`min` takes no `axis=`"),
        ("count(a)", "write `count(!isnodata(a))`"),
        ("quantile(a, w)", "a number, made of literals and scalars"),
        ("quantile(a, 50)", "from 0 to 1"),
        ("compress(a, a > 1) + a", "depends on the data"),
        ("compress(a, a > 1) + compress(a, a > 2)", "by the same condition"),
        ("neighbor(nonzero(a), 0, 1)", "cannot take a selection"),
        ("repeat 2.5 { a = a }; a", "a whole number from 0 to 4294967295, and 2.5 is not"),
        ("repeat max(a) { a = a }; a", "made of literals and scalars"),
        ("repeat 2 { a = stack(a, a) }; a", "its shape in every round"),
        ("repeat 2 { t = a }; t", "unknown name `t`"),
        ("repeat 2 { a = a + 1 }", "cannot be the last statement"),
        ("repeat 2 { a = a + 1\na", "never closed"),
        ("repeat 2\n{ a = 1 }; a", "on the line of its `repeat`"),
        ("a }", "closes no loop"),
        (
            "repeat 30 { repeat 30 { repeat 30 { repeat 30 { a = a - max(a) } } } }; a",
            "too long once its loops",
        ),
        (&many, "may have 1000 stages"),
    ] {
        let error = run(&Device::cpu(), text).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Program, "{text}");
        assert!(
            error.to_string().contains(words) && error.to_string().contains("line "),
            "{text}: {error}"
        );
    }
}

#[test]
fn a_name_has_what_its_loop_left() -> Result<()> {
    with_layers(&Device::cpu(), "n = 1; repeat 3 { n = n * 2 }; nonzero(a > n / 2)", |layers| {
        assert_eq!((layers.all().len(), layers.get("n")?.eval()?.get(&[0, 0])?), (2, 8.0.into()));
        assert_eq!(layers.last().eval()?.into_typed::<i64>()?.download()?, [4, 5]);
        assert_eq!(layers.last().expr().eval().unwrap_err().kind(), ErrorKind::Shape);
        Ok(())
    })
}

#[test]
fn an_explanation_lists_stages_inputs_and_passes() -> Result<()> {
    let text = "z = (a - mean(a / 2)) / std(a / 2)\nat(z, argmax(z * w)) + cumsum(a)";
    let found = with_layers(&Device::cpu(), text, |layers| layers.explain(&[layers.last()]))?;
    let lines = [
        "pass 1       `std(a / 2)`; reads a",
        "one element  `at(z, argmax(z * w))`; reads a, w; computes on the way `mean(a / 2)`, `argmax(z * w)`",
        "pass 2       the result, [2, 3]; reads a, w; computes on the way `cumsum(a)`, `mean(a / 2)`, `argmax(z * w)`",
        "2 passes in all",
    ];
    assert_eq!(found.to_string(), lines.join("\n"));
    Ok(())
}
