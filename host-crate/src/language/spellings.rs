//! The names of the reducers, and what other languages call our functions.

use crate::graph::operations::{Row, table};
use crate::graph::reduce::Reducer;

/// NumPy's names that mean exactly what a row does.
pub(super) static SPELLINGS: &[(&str, &Row)] = &[
    ("absolute", &table::abs),
    ("angle", &table::arg),
    ("arccos", &table::acos),
    ("arccosh", &table::acosh),
    ("arcsin", &table::asin),
    ("arcsinh", &table::asinh),
    ("arctan", &table::atan),
    ("arctan2", &table::atan2),
    ("arctanh", &table::atanh),
    ("clip", &table::clamp),
    ("conjugate", &table::conj),
    ("fabs", &table::abs),
    ("floor_divide", &table::floor_div),
    ("fmax", &table::nanmax),
    ("fmin", &table::nanmin),
    ("fmod", &table::rem),
    ("log", &table::ln),
    ("maximum", &table::max),
    ("minimum", &table::min),
    ("mod", &table::modulo),
    ("power", &table::pow),
    ("remainder", &table::modulo),
    ("rint", &table::round),
];

/// What to write for a function of a raster calculator, a spreadsheet or Python that we do not have.
pub(super) fn counterpart(name: &str) -> Option<&'static str> {
    Some(match name.to_lowercase().as_str() {
        "if" | "iif" | "ifelse" | "if_else" | "con" => "where(condition, a, b)",
        "isnull" | "is_null" | "isna" | "is_nodata" => "isnodata(a)",
        "setnull" => "where(condition, nodata, a)",
        "fillna" | "coalesce" => "fill(a, b)",
        "float" | "float32" => "f32(a)",
        "double" | "float64" => "f64(a)",
        "int" | "int32" => "i32(a)",
        _ => return None,
    })
}

const REDUCERS: [(&str, Reducer); 13] = [
    ("sum", Reducer::Sum),
    ("mean", Reducer::Mean),
    ("var", Reducer::Var),
    ("std", Reducer::Std),
    ("min", Reducer::Min),
    ("max", Reducer::Max),
    ("argmin", Reducer::ArgMin),
    ("argmax", Reducer::ArgMax),
    ("median", Reducer::Quantile(0.5, None)),
    ("quantile", Reducer::Quantile(f64::NAN, None)),
    ("count", Reducer::Count),
    ("any", Reducer::Any),
    ("all", Reducer::All),
];
/// The named arguments that a reducer takes, which are all that any function does. Only before a `=`
/// in a call are these not ordinary names.
pub(super) const KEYWORDS: &[&str] = &["where", "axis", "keepdims", "by", "window", "edge"];

/// The reducers that are not also functions of two elements, with their numbers of arguments.
pub(super) fn reducers() -> impl Iterator<Item = (&'static str, usize)> {
    let own = REDUCERS.iter().map(|&(name, _)| name).filter(|name| !matches!(*name, "min" | "max"));
    own.map(|name| (name, 1 + usize::from(name == "quantile")))
}

/// The reducer that a call with so many arguments is, if any.
pub(crate) fn reducer_of(name: &str, arguments: usize) -> Option<Reducer> {
    let found = REDUCERS.iter().find(|(known, _)| *known == name)?.1;
    (arguments == 1 || !matches!(found, Reducer::Min | Reducer::Max)).then_some(found)
}
