//! Each real function, with two references that share no code with it.

use crate::precise::{Precise, precise as p};

/// What the C library has, and Rust's lacks or computes less well.
mod c {
    // SAFETY: these are C99's signatures, and each function takes any operands.
    unsafe extern "C" {
        pub safe fn asinh(x: f64) -> f64;
        pub safe fn acosh(x: f64) -> f64;
        pub safe fn atanh(x: f64) -> f64;
        pub safe fn erf(x: f64) -> f64;
        pub safe fn erfc(x: f64) -> f64;
    }
}

pub struct Function {
    pub name: &'static str,
    pub arity: usize,
    /// By the C library, whose special cases are C99's. It ignores an operand that it lacks.
    pub by_std: fn(f64, f64) -> f64,
    /// For operands and a result that are finite and not zero. `None` where `by_std` is exact.
    pub precisely: Option<fn(f64, f64) -> Precise>,
}

macro_rules! functions {
    ($($name:ident($x:ident $(, $y:ident)?) = $by_std:expr $(, $precisely:expr)?;)*) => {
        &[$({
            #[allow(unused_variables, reason = "a function of one operand ignores the second")]
            Function {
                name: stringify!($name),
                arity: [stringify!($x) $(, stringify!($y))?].len(),
                by_std: functions!(@closure ($x $($y)?) $by_std),
                precisely: functions!(@option ($x $($y)?) $($precisely)?),
            }
        }),*]
    };
    (@option $operands:tt) => { None };
    (@option $operands:tt $body:expr) => { Some(functions!(@closure $operands $body)) };
    (@closure ($x:ident) $body:expr) => { |$x, _| $body };
    (@closure ($x:ident $y:ident) $body:expr) => { |$x, $y| $body };
}

pub const FUNCTIONS: &[Function] = functions! {
    exp(x) = x.exp(), p(x).exp();
    exp2(x) = x.exp2(), (p(x) * p(2.0).ln()).exp();
    expm1(x) = x.exp_m1(), p(x.max(-200.0)).exp_m1();
    ln(x) = x.ln(), p(x).ln();
    log2(x) = x.log2(), p(x).ln() / p(2.0).ln();
    log10(x) = x.log10(), p(x).ln() / p(10.0).ln();
    log1p(x) = x.ln_1p(), p(x).ln_1p();
    sqrt(x) = x.sqrt(), p(x).sqrt();
    cbrt(x) = x.cbrt(), p(x.signum()) * (p(x.abs()).ln() / p(3.0)).exp();
    sin(x) = x.sin(), p(x).sin();
    cos(x) = x.cos(), p(x).cos();
    tan(x) = x.tan(), p(x).tan();
    asin(x) = x.asin(), p(x).asin();
    acos(x) = x.acos(), p(x).acos();
    atan(x) = x.atan(), p(x).atan();
    sinh(x) = x.sinh(), p(x).sinh();
    cosh(x) = x.cosh(), p(x).cosh();
    tanh(x) = x.tanh(), p(x.clamp(-99.0, 99.0)).sinh() / p(x.clamp(-99.0, 99.0)).cosh();
    asinh(x) = c::asinh(x), p(x.signum()) * p(x.abs()).asinh();
    acosh(x) = c::acosh(x), (p(x) + (p(x).square() - p(1.0)).sqrt()).ln();
    atanh(x) = c::atanh(x), (p(x).ln_1p() - p(-x).ln_1p()) / p(2.0);
    erf(x) = c::erf(x), p(x.signum()) * Precise::erf_and_erfc(x.abs()).0;
    erfc(x) = c::erfc(x), Precise::erfc(x);
    recip_or_zero(x) = if x == 0.0 { 0.0 } else { 1.0 / x }, p(1.0) / p(x);
    rsqrt_or_zero(x) = if x == 0.0 { 0.0 } else { 1.0 / x.sqrt() }, p(1.0) / p(x).sqrt();
    abs(x) = x.abs();
    floor(x) = x.floor();
    ceil(x) = x.ceil();
    round(x) = x.round_ties_even();
    trunc(x) = x.trunc();
    sign(x) = if x == 0.0 { 0.0 } else { x.signum() };

    pow(x, y) = x.powf(y), p(x.signum().powf(y)) * (p(x.abs()).ln() * p(y)).exp();
    hypot(x, y) = x.hypot(y), (p(x).square() + p(y).square()).sqrt();
    atan2(y, x) = y.atan2(x), Precise::atan2(y, x);
    xlogy(x, y) = if x == 0.0 && !y.is_nan() { 0.0 } else { x * y.ln() }, p(x) * p(y).ln();
    div_or_zero(a, b) = if b == 0.0 { 0.0 } else { a / b }, p(a) / p(b);
    mul_or_zero(a, b) = if (a * b).is_nan() { 0.0 } else { a * b }, p(a) * p(b);
    rem(a, b) = a % b;
    copysign(x, sign) = x.copysign(if sign.is_nan() { 1.0 } else { sign });
};

impl Function {
    /// Its call in the language, on `a` and `b`.
    pub fn formula(&self) -> String {
        match self.name {
            "rem" => "a % b".into(),
            name => format!("{name}({})", ["a", "b"][..self.arity].join(", ")),
        }
    }
}
