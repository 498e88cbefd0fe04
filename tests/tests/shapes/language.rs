//! Shapes in programs.

use selp::prelude::*;
use selp::{Bindings, DType, ErrorKind, Program, Result};
use selp_tests::devices;

/// The type, the shape and the values of a program, with -1 for nodata. `a` is 1 to 6 in two rows,
/// `w` is a row and `h` a column.
fn run(device: &Device, text: &str) -> Result<(DType, Vec<usize>, Vec<f64>)> {
    let a = device.upload(&[1u8, 2, 3, 4, 5, 6])?.reshape(&[2, 3])?;
    let (w, h) =
        (device.upload(&[10i16, 20, 30])?, device.upload(&[0.5f32, 2.0])?.reshape(&[2, 1])?);
    let bindings = Bindings::new().input("a", &a).input("w", &w).input("h", &h).scalar("k", 1);
    let expr = Program::parse(text)?.bind(&bindings)?.last().expr();
    let values = expr.encode(DType::F64, Some((-1).into()))?.values.into_typed::<f64>()?.eval()?;
    Ok((expr.dtype(), values.shape().to_vec(), values.download()?))
}

#[test]
fn each_form_has_its_type_shape_and_values() -> Result<()> {
    use DType::{F32, I16, I64, U8};
    let cases: &[(&str, DType, &[usize], &[i32])] = &[
        ("w * h", F32, &[2, 3], &[5, 10, 15, 20, 40, 60]),
        ("w + 1", F32, &[3], &[11, 21, 31]),
        ("k + 1", F32, &[2, 3], &[2; 6]),
        ("row()", I64, &[2, 3], &[0, 0, 0, 1, 1, 1]),
        ("index(0) * 10 + col() + index(-1)", F32, &[2, 3], &[0, 2, 4, 10, 12, 14]),
        ("neighbor(a, 0, k)", U8, &[2, 3], &[2, 3, -1, 5, 6, -1]),
        ("neighbor(a * 2, -1, 0)", F32, &[2, 3], &[-1, -1, -1, 2, 4, 6]),
        ("neighbor(a, 0, -2, edge=nearest)", U8, &[2, 3], &[1, 1, 1, 4, 4, 4]),
        ("neighbor(a, 0, -2, edge=reflect)", U8, &[2, 3], &[2, 1, 1, 5, 4, 4]),
        ("wrap = 9; neighbor(a, 1, 1 + k, edge=wrap)", U8, &[2, 3], &[6, 4, 5, 3, 1, 2]),
        ("neighbor(w, 1, 1)", I16, &[2, 3], &[20, 30, -1, -1, -1, -1]),
        ("neighbor(7, 0, 1)", U8, &[2, 3], &[7, 7, -1, 7, 7, -1]),
        ("neighbor(col(), 0, 1)", I64, &[2, 3], &[1, 2, -1, 1, 2, -1]),
        ("stack(w, 7, nodata)", I16, &[3, 3], &[10, 20, 30, 7, 7, 7, -1, -1, -1]),
        ("at(a, 4)", U8, &[], &[5]),
        ("at(w, a)", I16, &[2, 3], &[20, 30, -1, -1, -1, -1]),
        ("at(a, -1)", U8, &[], &[-1]),
        ("a - at(a, 1, axis=0)", F32, &[2, 3], &[-3, -3, -3, 0, 0, 0]),
        ("at(stack(a, w), a > 3, axis=0)", I16, &[2, 3], &[1, 2, 3, 10, 20, 30]),
        ("axis = 1; edge = 2; min(axis, edge) + w", F32, &[3], &[11, 21, 31]),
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
fn each_mistake_is_explained() {
    for (text, words) in [
        ("stack(a, a, a) + stack(a, a)", "[3, 2, 3] and [2, 2, 3]"),
        ("index(2)", "the axis 2 is out of range for the shape [2, 3]"),
        ("index(a)", "an axis is a whole number"),
        ("neighbor(a, 0.5, 0)", "an offset is a whole number"),
        ("neighbor(a, 1)", "takes 3 arguments, not 2"),
        ("neighbor(a, 1, 0, edge=warp)", "`wrap`"),
        ("neighbor(a, edge=wrap, 1, 0)", "must be the last argument"),
        ("neighbor(a, 1, 0, axis=0)", "`neighbor` takes no `axis=`"),
        ("sin(a, axis=0)", "`sin` takes no `axis=`"),
        ("at(a, h)", "needs integers"),
        ("at(a, w, axis=1)", "[2] and [3]"),
        ("stack()", "at least 1"),
        ("neighbour(a, 1, 0)", "`neighbor`"),
    ] {
        let error = run(&Device::cpu(), text).expect_err(text);
        assert!(error.kind() == ErrorKind::Program && error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_rounded_integer_is_counted_where_it_is_picked() -> Result<()> {
    let (n, i) = (Device::cpu().upload(&[1i64, (1 << 53) + 1, 3])?, Device::cpu().upload(&[1u8])?);
    let bindings = Bindings::new().input("n", &n).input("i", &i);
    for (text, count) in [("at(n * 2, i)", 1), ("at(n * 2, 2)", 0), ("col() * 2", 0)] {
        let layers = Program::parse(text)?.bind(&bindings)?;
        let counts = layers.last().roundings().map(|(_, rounded)| rounded.count());
        assert_eq!(counts.sum::<Result<u64>>()?, count, "{text}");
    }
    Ok(())
}
