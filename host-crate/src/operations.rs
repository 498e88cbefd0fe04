//! The kernel crate's table of operations as data, with a CPU loop for each.

use std::hash::{Hash, Hasher};

use crate::DType;
use crate::value::Raw;

/// A row of the table: one operation for each type of its class.
#[derive(Debug)]
pub(crate) struct Row {
    pub name: &'static str,
    /// `function`, `comparison`, `operator`, `cast` or `internal`.
    pub role: &'static str,
    /// For each operand, whether it has the row's type `T`.
    pub is_generic: &'static [bool],
    pub operations: &'static [Operation],
}

/// One operation on one type.
#[derive(Debug)]
pub(crate) struct Operation {
    pub name: &'static str,
    /// The type that stands for the row's `T`.
    pub key: DType,
    pub operands: &'static [DType],
    pub result: DType,
    /// Fills `len` results from `len` elements of each operand. The result overlaps no operand.
    pub run: unsafe fn(operands: &[*const u8], result: *mut u8, len: usize),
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
        std::ptr::hash(self, hasher);
    }
}

/// Expands a table into a static [`Row`] for each of its rows, and `ALL` of them.
macro_rules! declare_operations {
    ($(
        $(#[$doc:meta])*
        $role:ident $name:ident<T: $class:tt>($($operand:ident: $type:ty),*) -> $result:ty = $function:path;
    )*) => {
        pub(crate) static ALL: &[&$crate::operations::Row] = &[$(&$name),*];

        $(#[allow(non_upper_case_globals)]
        pub(crate) static $name: $crate::operations::Row = $crate::operations::Row {
            name: stringify!($name),
            role: stringify!($role),
            is_generic: &[$(matches!(stringify!($type).as_bytes(), b"T")),*],
            operations: selp_kernels::with_types!(
                $class, declare_operations!(@types $name ($($operand: $type),*) ($result) ($function))
            ),
        };)*
    };
    (@types $name:ident $operands:tt $result:tt $function:tt [$($key:ident)*]) => {
        &[$({
            type T = $key;
            $crate::operations::declare_operations!(@one $name $operands $result $function)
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
                if $crate::cpu::has_wide_vectors() {
                    return each_wide($($operand,)* results);
                }
                each($($operand,)* results)
            }
        }

        $crate::operations::Operation {
            name: stringify!($name),
            key: <T as $crate::Element>::DTYPE,
            operands: &[$(<$type as $crate::Element>::DTYPE),*],
            result: <$result as $crate::Element>::DTYPE,
            run,
        }
    }};
}
pub(crate) use declare_operations;

/// The rows of the main table, by name.
pub(crate) mod table {
    use selp_kernels::kernels::table::names::*;

    selp_kernels::operations!(declare_operations);
}
