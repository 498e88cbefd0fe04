//! The kernel crate's table of operations as data, with a CPU loop for each.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::loops::{Loops, Values};
use crate::DType;
use crate::value::Raw;
pub(crate) use table::Op;

/// Who can name a row. The table's docs list what each role means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(non_camel_case_types, reason = "named as the table names them")]
pub(crate) enum Role {
    function,
    comparison,
    operator,
    cast,
    internal,
}

/// A row of the table: one operation for each type of its class.
#[derive(Debug)]
pub(crate) struct Row {
    pub op: Op,
    pub name: &'static str,
    pub role: Role,
    /// For each operand, whether it has the row's type `T`.
    pub is_generic: &'static [bool],
    pub operations: &'static [Operation],
}

/// One operation on one type.
#[derive(Debug)]
pub(crate) struct Operation {
    pub op: Op,
    /// The type that stands for the row's `T`.
    pub key: DType,
    pub operands: &'static [DType],
    pub result: DType,
    pub loops: Loops,
}

impl Op {
    pub fn row(self) -> &'static Row {
        table::ALL[self as usize]
    }
}

impl Row {
    pub fn get(&self, key: DType) -> Option<&'static Operation> {
        self.operations.iter().find(|operation| operation.key == key)
    }

    /// For a type that is known to be in the row's class.
    pub fn of(&self, key: DType) -> &'static Operation {
        self.get(key).unwrap_or_else(|| unreachable!("`{}` was given {key}", self.name))
    }
}

impl Operation {
    /// The result for single values, from the same function that the GPU runs.
    pub fn fold(&self, operands: &[Raw]) -> Raw {
        assert!(operands.iter().map(|raw| &raw.dtype).eq(self.operands));
        let single = |raw: &Raw| Values { start: (&raw const raw.bits).cast(), stride: 0 };
        let values: SmallVec<[Values; 8]> = operands.iter().map(single).collect();
        let places: SmallVec<[usize; 8]> = (0..operands.len()).collect();
        let mut result = Raw::zero(self.result);
        let bytes = &mut bytemuck::bytes_of_mut(&mut result.bits)[..self.result.size()];
        // SAFETY: each operand is one element of the right type, and so is the result.
        unsafe { (self.loops.singly)(&values, &places, bytes) };
        result
    }

    /// Whether it has a [`short`](Self::short) body, or is given one as an operand.
    pub fn has_short(&self) -> bool {
        self.op == Op::likely || self.short().is_some()
    }

    /// The operation's short body, and the condition of the same operands under which that has
    /// the same bits.
    pub fn short(&self) -> Option<(&'static Self, &'static Self)> {
        macro_rules! rows {
            ($($op:ident: $body:ident if $is_ordinary:ident,)*) => {
                match self.op {
                    $(Op::$op => (&table::$body, &table::$is_ordinary),)*
                    _ => return None,
                }
            };
        }
        let (body, is_ordinary) = rows! {
            div: div_short if div_is_ordinary,
            div_or_zero: div_or_zero_short if div_is_ordinary,
            div_or_zero_within: div_or_zero_within_short if div_or_zero_within_is_ordinary,
            recip: recip_short if recip_is_ordinary,
            recip_or_zero: recip_or_zero_short if recip_is_ordinary,
            recip_or_zero_within: recip_or_zero_within_short if recip_or_zero_within_is_ordinary,
            sqrt: sqrt_short if sqrt_is_ordinary,
            rsqrt_or_zero: rsqrt_or_zero_short if sqrt_is_ordinary,
            hypot: hypot_short if hypot_is_ordinary,
            rem: rem_short if rem_is_ordinary,
            pow: pow_short if pow_is_ordinary,
            pow_fraction: pow_fraction_short if pow_is_ordinary,
            exp: exp_short if exp_is_ordinary,
            exp2: exp2_short if exp2_is_ordinary,
            ln: ln_short if ln_is_ordinary,
            log2: log2_short if ln_is_ordinary,
            log10: log10_short if ln_is_ordinary,
            sin: sin_short if angle_is_ordinary,
            cos: cos_short if angle_is_ordinary,
            tan: tan_short if angle_is_ordinary,
            atan2: atan2_short if atan2_is_ordinary,
        };
        body.get(self.key).zip(is_ordinary.get(self.key))
    }
}

impl PartialEq for Operation {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Operation {}

impl Hash for Operation {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u16((self.op as u16) << 5 | self.key as u16);
    }
}

/// Expands the table into an [`Op`] and a static [`Row`] for each of its rows, and `ALL` of them.
macro_rules! declare_operations {
    ($(
        $(#[$doc:meta])*
        $role:ident $name:ident<T: $class:tt>($($operand:ident: $type:ty),*) -> $result:ty = $function:path;
    )*) => {
        /// What rules know a row by, so that renaming one cannot silently disable a rule.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(non_camel_case_types)]
        pub(crate) enum Op {
            $($name),*
        }

        pub(crate) static ALL: &[&Row] = &[$(&$name),*];

        $(#[allow(non_upper_case_globals)]
        pub(crate) static $name: Row = Row {
            op: Op::$name,
            name: stringify!($name),
            role: Role::$role,
            is_generic: &[$(matches!(stringify!($type).as_bytes(), b"T")),*],
            operations: selp_kernels::with_types!(
                $class, declare_operations!(@types $name ($($operand: $type),*) ($result) ($function))
            ),
        };)*
    };
    (@types $name:ident $operands:tt $result:tt $function:tt [$($key:ident)*]) => {
        &[$({
            type T = $key;
            declare_operations!(@one $name $operands $result $function)
        }),*]
    };
    (@one $name:ident ($($operand:ident: $type:ty),*) ($result:ty) ($function:path)) => {
        Operation {
            op: Op::$name,
            key: <T as Element>::DTYPE,
            operands: &[$(<$type as Element>::DTYPE),*],
            result: <$result as Element>::DTYPE,
            loops: super::super::loops::loops!(($($operand: $type),*) -> $result = $function),
        }
    };
}

/// The rows, by name.
#[allow(clippy::too_many_arguments, reason = "an operation's operands are single values")]
pub(crate) mod table {
    use selp_kernels::kernels::table::names::*;

    use super::{Operation, Role, Row};

    selp_kernels::operations!(declare_operations);
}
