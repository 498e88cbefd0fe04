//! The kernel crate's table of operations as data, with a CPU loop for each.

use std::hash::{Hash, Hasher};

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
    /// Fills `len` results from `len` elements of each operand. The result overlaps no operand.
    pub run: unsafe fn(operands: &[*const u8], result: *mut u8, len: usize),
}

#[cfg(feature = "cuda")]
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
        let pointers: Vec<_> = operands.iter().map(|raw| (&raw const raw.bits).cast()).collect();
        let mut result = Raw::zero(self.result);
        // SAFETY: each pointer is to one element of the right type.
        unsafe { (self.run)(&pointers, (&raw mut result.bits).cast(), 1) };
        result
    }
}

impl PartialEq for Operation {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Operation {}

impl Hash for Operation {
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
    (@one $name:ident ($($operand:ident: $type:ty),*) ($result:ty) ($function:path)) => {{
        #[inline(always)]
        #[allow(unused_unsafe, clippy::needless_range_loop)]
        unsafe fn each($($operand: &[$type],)* results: &mut [$result]) {
            for index in 0..results.len() {
                // SAFETY: the slices have one length, and a graph meets its functions' contracts.
                results[index] = unsafe { $function($(*$operand.get_unchecked(index)),*) };
            }
        }

        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt")]
        unsafe fn each_wide($($operand: &[$type],)* results: &mut [$result]) {
            // SAFETY: the same contract.
            unsafe { each($($operand,)* results) }
        }

        unsafe fn run(operands: &[*const u8], result: *mut u8, len: usize) {
            let &[$($operand),*] = operands else { unreachable!("the graph counts operands") };
            // SAFETY: the contract of `Operation::run`.
            unsafe {
                $(let $operand = std::slice::from_raw_parts($operand.cast(), len);)*
                let results = std::slice::from_raw_parts_mut(result.cast(), len);
                #[cfg(target_arch = "x86_64")]
                if $crate::processor::has_wide_vectors() {
                    return each_wide($($operand,)* results);
                }
                each($($operand,)* results)
            }
        }

        Operation {
            op: Op::$name,
            key: <T as Element>::DTYPE,
            operands: &[$(<$type as Element>::DTYPE),*],
            result: <$result as Element>::DTYPE,
            run,
        }
    }};
}

/// The rows, by name.
#[allow(clippy::too_many_arguments, reason = "an operation's operands are single values")]
pub(crate) mod table {
    use selp_kernels::kernels::table::names::*;

    use super::{Operation, Role, Row};

    selp_kernels::operations!(declare_operations);
}
