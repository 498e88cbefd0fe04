//! The worst errors that have been measured. The reference page prints them, and every run of
//! the tests holds the functions to them.

/// In ulps, rounded up, by operation and type. What is absent must be exact.
#[rustfmt::skip]
const WORST_ERRORS: &[(&str, &[(&str, f64)])] = &[
    ("acos", &[("f32", 1.15), ("f64", 1.0)]),
    ("acosh", &[("f32", 1.29), ("f64", 1.09)]),
    ("asin", &[("f32", 1.18), ("f64", 1.03)]),
    ("asinh", &[("f32", 1.33), ("f64", 1.03)]),
    ("atan", &[("f32", 1.33), ("f64", 1.21)]),
    ("atan2", &[("f32", 1.5), ("f64", 1.11)]),
    ("atanh", &[("f32", 1.3), ("f64", 1.02)]),
    ("cbrt", &[("f32", 0.77), ("f64", 0.71)]),
    ("cos", &[("f32", 1.26), ("f64", 0.99)]),
    ("cosh", &[("f32", 1.15), ("f64", 1.05)]),
    ("div", &[("cf32", 0.5), ("cf64", 2.73)]),
    ("div_or_zero", &[("f32", 0.5), ("f64", 0.5)]),
    ("erf", &[("f32", 1.54), ("f64", 1.31)]),
    ("erfc", &[("f32", 3.38), ("f64", 2.08)]),
    ("exp", &[("f32", 0.88), ("f64", 0.82), ("cf32", 1.97), ("cf64", 2.09)]),
    ("exp2", &[("f32", 0.96), ("f64", 0.9)]),
    ("expm1", &[("f32", 1.16), ("f64", 1.05)]),
    ("hypot", &[("f32", 0.96), ("f64", 0.84)]),
    ("ln", &[("f32", 1.18), ("f64", 1.01), ("cf32", 1.33), ("cf64", 1.34)]),
    ("log10", &[("f32", 1.38), ("f64", 0.98)]),
    ("log1p", &[("f32", 1.26), ("f64", 1.12)]),
    ("log2", &[("f32", 1.43), ("f64", 0.87)]),
    ("mul_or_zero", &[("f32", 0.5), ("f64", 0.5)]),
    ("pow", &[("f32", 0.77), ("f64", 0.72)]),
    ("recip_or_zero", &[("f32", 0.5), ("f64", 0.5)]),
    ("rsqrt_or_zero", &[("f32", 1.5), ("f64", 1.48)]),
    ("sin", &[("f32", 1.26), ("f64", 1.0)]),
    ("sinh", &[("f32", 1.26), ("f64", 1.18)]),
    ("sqrt", &[("f32", 0.5), ("f64", 0.5), ("cf32", 1.92), ("cf64", 2.27)]),
    ("tan", &[("f32", 1.31), ("f64", 0.96)]),
    ("tanh", &[("f32", 1.38), ("f64", 1.16)]),
    ("xlogy", &[("f32", 1.89), ("f64", 1.51)]),
];

pub fn recorded(name: &str, dtype: &str) -> Option<f64> {
    let (_, errors) = WORST_ERRORS.iter().find(|row| row.0 == name)?;
    errors.iter().find(|error| error.0 == dtype).map(|error| error.1)
}

/// An error in ulps, and where it was seen.
#[derive(Clone, Copy, Debug, Default)]
pub struct Worst {
    pub error: f64,
    pub operands: [f64; 4],
}

impl Worst {
    pub fn max(self, other: Self) -> Self {
        if other.error > self.error { other } else { self }
    }
}

/// Prints each measurement, and then fails if any is above its record.
pub fn check_all<'a>(measured: impl Iterator<Item = (&'a str, &'a str, Worst)>) {
    let mut failures = Vec::new();
    for (name, dtype, Worst { error, operands }) in measured {
        let line = format!("{name} in {dtype}: {error:.4} ulp at {operands:?}");
        println!("{line}");
        // A reference in f64 is not quite exact either.
        if error > recorded(name, dtype).unwrap_or(0.0) + 1e-6 {
            failures.push(line);
        }
    }
    assert!(failures.is_empty(), "worse than recorded:\n{}", failures.join("\n"));
}

#[test]
fn no_real_function_but_erfc_is_allowed_more_than_two_ulps() {
    for (name, errors) in WORST_ERRORS {
        let mut real = errors.iter().filter(|(dtype, _)| dtype.starts_with('f'));
        let allowed = if *name == "erfc" { 4.0 } else { 2.0 };
        assert!(real.all(|&(_, error)| error <= allowed), "{name}");
    }
}
