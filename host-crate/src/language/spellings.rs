//! What other languages call our functions.

use crate::graph::operations::{Row, table};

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
