//! The graph that both the typed API and the language build. Every node has a type.

mod division;
mod least;
mod reciprocal;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use crate::operations::{Operation, Row, table};
use crate::value::{Raw, Value};
use crate::{DType, Element};

/// A value for each element. Clones share the node, which is then computed once.
#[derive(Clone)]
pub(crate) struct Node(Arc<Inner>);

struct Inner {
    dtype: DType,
    source: Source,
    /// No value of a real node is nearer to zero than this, but zero itself.
    least: f64,
    /// The most operations on a path from here to an input.
    depth: u32,
}

pub(crate) enum Source {
    /// The elements of the array at this address.
    Array(u64),
    /// The address of the table with these bytes.
    Table(Range<u64>),
    /// A value that is part of the kernel.
    Constant(Raw),
    /// A value that is a parameter of the kernel. Equal origins mark values that are equal by
    /// construction, so that a chance equality never changes the kernel.
    Scalar {
        raw: Raw,
        origin: u64,
    },
    /// The element's index.
    Index,
    Apply(&'static Operation, SmallVec<[Node; 3]>),
}

impl Node {
    fn new(dtype: DType, source: Source) -> Self {
        let least = least::of(dtype, &source);
        Self::bounded(dtype, source, least)
    }

    fn bounded(dtype: DType, source: Source, least: f64) -> Self {
        let depth = match &source {
            Source::Apply(_, operands) => {
                operands.iter().fold(0, |most, next| most.max(next.0.depth + 1))
            }
            _ => 0,
        };
        Self(Arc::new(Inner { dtype, source, least, depth }))
    }

    pub fn array(address: u64, dtype: DType) -> Self {
        Self::new(dtype, Source::Array(address))
    }

    pub fn constant<T: Element>(element: T) -> Self {
        Self::raw_constant(Raw::of(element))
    }

    pub fn raw_constant(raw: Raw) -> Self {
        Self::new(raw.dtype, Source::Constant(raw))
    }

    /// A constant that `dtype` is known to hold.
    pub fn whole(whole: i128, dtype: DType) -> Self {
        Self::raw_constant(Raw::from_value(Value::Integer(whole), dtype).expect("it is in range"))
    }

    pub fn scalar(raw: Raw) -> Self {
        static NEXT_ORIGIN: AtomicU64 = AtomicU64::new(0);
        let origin = NEXT_ORIGIN.fetch_add(1, Ordering::Relaxed);
        Self::new(raw.dtype, Source::Scalar { raw, origin })
    }

    pub fn index() -> Self {
        Self::new(DType::U64, Source::Index)
    }

    /// Element `index` of the table with these bytes, or its last one past the end.
    /// The table is not empty, and `index` is a `u64`.
    pub fn gather(bytes: Range<u64>, dtype: DType, index: &Self) -> Self {
        let last = (bytes.end - bytes.start) / dtype.size() as u64 - 1;
        let index = Self::apply(&table::min, [index, &Self::scalar(Raw::of(last))]);
        Self::run(table::gather.of(dtype), [&Self::new(DType::U64, Source::Table(bytes)), &index])
    }

    /// The row's operation for the operands' type.
    pub fn apply<const N: usize>(row: &Row, operands: [&Self; N]) -> Self {
        let generic = row.is_generic.iter().position(|&is_generic| is_generic).unwrap_or(0);
        Self::run(row.of(operands[generic].dtype()), operands)
    }

    /// An operation on values that are the same for every element runs here and now, once.
    pub fn run<'a>(
        operation: &'static Operation,
        operands: impl IntoIterator<Item = &'a Self>,
    ) -> Self {
        let (given, mut operands) = (operands, SmallVec::<[Self; 3]>::new());
        given.into_iter().for_each(|operand| operands.push(operand.clone()));
        assert!(operands.iter().map(Self::dtype).eq(operation.operands.iter().copied()));
        if operands.iter().all(|operand| operand.known().is_some()) {
            let known: SmallVec<[Raw; 3]> = operands.iter().filter_map(Self::known).collect();
            return Self::derived(operation.fold(&known), operation, &operands);
        }
        let operation = least::specialised(operation, &operands);
        division::without_dividing(operation, &operands)
            .unwrap_or_else(|| Self::new(operation.result, Source::Apply(operation, operands)))
    }

    /// A value that the host computed from these known ones, and that is as constant as they are.
    fn derived(raw: Raw, operation: &Operation, operands: &[Self]) -> Self {
        if operands.iter().all(Self::is_constant) {
            return Self::raw_constant(raw);
        }
        Self::new(raw.dtype, Source::Scalar { raw, origin: derived_origin(operation, operands) })
    }

    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    pub fn source(&self) -> &Source {
        &self.0.source
    }

    /// The same for a node and its clones, while it lives.
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// The value, if it is the same for every element.
    pub fn known(&self) -> Option<Raw> {
        match self.source() {
            Source::Constant(raw) | Source::Scalar { raw, .. } => Some(*raw),
            _ => None,
        }
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.source(), Source::Constant(_))
    }

    pub fn and(&self, other: &Self) -> Self {
        Self::apply(&table::and, [self, other])
    }

    pub fn or(&self, other: &Self) -> Self {
        Self::apply(&table::or, [self, other])
    }

    pub fn not(&self) -> Self {
        Self::apply(&table::not, [self])
    }

    pub fn select(&self, a: &Self, b: &Self) -> Self {
        Self::apply(&table::select, [self, a, b])
    }

    /// Rust's `as`, widened to conditions (`!= 0`) and to complex types. A complex value is never
    /// cast to a real or an integer.
    pub fn cast(&self, dtype: DType) -> Self {
        if self.dtype() == dtype {
            return self.clone();
        }
        if dtype == DType::Bool {
            return Self::apply(&table::ne, [self, &Self::raw_constant(Raw::zero(self.dtype()))]);
        }
        if dtype.is_complex() {
            let part = table::real.of(dtype).result;
            let [re, im] = match self.dtype().is_complex() {
                true => [&table::real, &table::imag].map(|row| Self::apply(row, [self])),
                false => [self.clone(), Self::raw_constant(Raw::zero(part))],
            };
            return Self::apply(&table::complex, [&re.cast(part), &im.cast(part)]);
        }
        let row = table::ALL.iter().find(|row| row.name == dtype.name());
        Self::apply(row.expect("the table has a cast to each number type"), [self])
    }
}

fn derived_origin(operation: &Operation, operands: &[Node]) -> u64 {
    use std::hash::{DefaultHasher, Hash, Hasher};
    let mut hasher = DefaultHasher::new();
    operation.hash(&mut hasher);
    for operand in operands {
        match operand.source() {
            Source::Scalar { origin, .. } => origin.hash(&mut hasher),
            _ => operand.known().hash(&mut hasher),
        }
    }
    hasher.finish()
}

impl Drop for Inner {
    /// Recursion is faster, but a long chain of operations would overflow the stack.
    fn drop(&mut self) {
        if self.depth < 200 {
            return;
        }
        let Source::Apply(_, operands) = &mut self.source else { return };
        while let Some(Node(operand)) = operands.pop() {
            if let Some(Inner { source: Source::Apply(_, deeper), .. }) =
                &mut Arc::into_inner(operand)
            {
                operands.append(deeper);
            }
        }
    }
}
