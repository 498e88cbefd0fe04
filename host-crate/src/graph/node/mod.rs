//! The graph's nodes. Each has a type, and gives a value for each element's coordinates.
//!
//! A node has no shape of its own, and counts axes from the last. It also ignores the position on
//! any axis along which its expression has the length 1. So broadcasting changes no node.

mod division;
mod magnitude;
mod reciprocal;
mod sign;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use self::magnitude::Magnitude;
use super::operations::{Op, Operation, Role, Row, table};
use super::pick::Pick;
use super::{Shape, Stage, Work};
use crate::array::Strided;
use crate::value::{Raw, Value};
use crate::{DType, Element};

/// A value for each element. Clones share the node, which is then computed once.
#[derive(Clone)]
pub(crate) struct Node(Arc<Inner>);

struct Inner {
    dtype: DType,
    source: Source,
    magnitude: Magnitude,
    /// The most operations on a path from here to an input.
    depth: u32,
    /// The paths from here to an array, as far as a `u16` counts them.
    reads: u16,
    /// Whether it is made of any stage, or of a loop's stand-in.
    has_stages: bool,
}

pub(crate) enum Source {
    Array(Strided),
    /// The whole of a stream's input, of which each piece holds a part.
    Streamed {
        input: usize,
        shape: Arc<[usize]>,
    },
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
    /// The element's row-major index in its job. Only sinks use it, so it is never remapped.
    Index,
    /// The `nth` of the `u32`s that a sink feeds to a rule over pairs.
    #[cfg(feature = "cuda")]
    Given(usize),
    /// The position on an axis, as a `u64`.
    Coordinate(usize),
    /// Whether the position on an axis is below this length. Only a neighbour's may not be.
    Inside {
        axis: usize,
        len: usize,
    },
    Apply(&'static Operation, Operands),
    /// The first operand at other coordinates, with a pick for each of its axes from the last. The
    /// other operands are the positions that are [computed](Pick::Computed).
    Remapped(Arc<[Pick]>, Operands),
    /// The operand that the position on an axis names.
    Stack(usize, Operands),
    /// Work that runs first. It has no value of its own.
    Stage(Box<Stage>, Operands),
    /// The `nth` output of the operand, which is a stage.
    Output(usize, Operands),
    /// The stand-in for a value that the loop with this id carries.
    Carried(u64),
}

type Operands = SmallVec<[Node; 3]>;

impl Source {
    pub fn operands(&self) -> &[Node] {
        match self {
            Self::Apply(_, nodes)
            | Self::Remapped(_, nodes)
            | Self::Stack(_, nodes)
            | Self::Stage(_, nodes)
            | Self::Output(_, nodes) => nodes,
            _ => &[],
        }
    }

    fn take_operands(&mut self) -> Operands {
        match self {
            Self::Apply(_, nodes)
            | Self::Remapped(_, nodes)
            | Self::Stack(_, nodes)
            | Self::Stage(_, nodes)
            | Self::Output(_, nodes) => std::mem::take(nodes),
            _ => Operands::new(),
        }
    }
}

impl Node {
    fn new(dtype: DType, source: Source) -> Self {
        let magnitude = Magnitude::of(dtype, &source);
        Self::bounded(dtype, source, magnitude)
    }

    fn bounded(dtype: DType, source: Source, magnitude: Magnitude) -> Self {
        let (mut depth, mut reads, mut has_stages) = (0, 0u16, false);
        for Self(operand) in source.operands() {
            depth = depth.max(operand.depth + 1);
            reads = reads.saturating_add(operand.reads);
            has_stages |= operand.has_stages;
        }
        match source {
            Source::Array(_) | Source::Streamed { .. } => reads = 1,
            // A window may be a formula over each array of its merger's state.
            Source::Stage(ref stage, _) if matches!(stage.work, Work::Window(..)) => {
                (reads, has_stages) = (4, true)
            }
            Source::Stage(..) | Source::Carried(_) => (reads, has_stages) = (1, true),
            _ => {}
        }
        Self(Arc::new(Inner { dtype, source, magnitude, depth, reads, has_stages }))
    }

    pub fn stage(work: Work, shape: &Shape, operands: impl IntoIterator<Item = Self>) -> Self {
        let stage = Box::new(Stage { work, shape: shape.clone(), label: Default::default() });
        Self::new(DType::Bool, Source::Stage(stage, operands.into_iter().collect()))
    }

    /// An output of this stage.
    pub fn output(&self, nth: usize, dtype: DType) -> Self {
        Self::new(dtype, Source::Output(nth, Operands::from_iter([self.clone()])))
    }

    pub fn carried(id: u64, dtype: DType) -> Self {
        Self::new(dtype, Source::Carried(id))
    }

    /// A parameter of the kernel, with this value.
    pub fn number<T: Element>(element: T) -> Self {
        Self::scalar(Raw::of(element))
    }

    pub fn array(array: Strided) -> Self {
        Self::new(array.dtype, Source::Array(array))
    }

    pub fn streamed(input: usize, dtype: DType, shape: Arc<[usize]>) -> Self {
        Self::new(dtype, Source::Streamed { input, shape })
    }

    pub fn table(bytes: Range<u64>) -> Self {
        Self::new(DType::U64, Source::Table(bytes))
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

    #[cfg(feature = "cuda")]
    pub fn given(nth: usize) -> Self {
        Self::new(DType::U32, Source::Given(nth))
    }

    /// This operation on other operands, whose values are those of its own.
    pub fn with_operands(&self, operands: Vec<Self>) -> Self {
        let Source::Apply(operation, _) = *self.source() else {
            unreachable!("it is an operation")
        };
        Self::bounded(self.dtype(), Source::Apply(operation, operands.into()), self.0.magnitude)
    }

    pub fn index() -> Self {
        Self::new(DType::U64, Source::Index)
    }

    /// The position on an axis of this length, as an `i64`.
    pub fn coordinate(axis: usize, len: usize) -> Self {
        match len {
            1 => Self::constant(0i64),
            _ => Self::new(DType::U64, Source::Coordinate(axis)).cast(DType::I64),
        }
    }

    pub fn inside(axis: usize, len: usize) -> Self {
        Self::new(DType::Bool, Source::Inside { axis, len })
    }

    /// This node at other coordinates. Each computed position is a `u64` that is inside its axis.
    pub fn remapped(&self, picks: &Arc<[Pick]>, computed: &[Self]) -> Self {
        if self.known().is_some() {
            return self.clone();
        }
        let operands = [self].into_iter().chain(computed).cloned().collect();
        Self::new(self.dtype(), Source::Remapped(picks.clone(), operands))
    }

    /// `parts` along `axis`. There is at least one, and all have one type.
    pub fn stack(axis: usize, parts: impl IntoIterator<Item = Self>) -> Self {
        let parts: Operands = parts.into_iter().collect();
        match &parts[..] {
            [only] => only.clone(),
            _ => Self::new(parts[0].dtype(), Source::Stack(axis, parts)),
        }
    }

    /// Element `index` of the table with these bytes, or its last one past the end.
    /// The table is not empty, and `index` is a `u64`.
    pub fn gather(bytes: Range<u64>, dtype: DType, index: &Self) -> Self {
        let last = (bytes.end - bytes.start) / dtype.size() as u64 - 1;
        let index = Self::apply(&table::min, [index, &Self::scalar(Raw::of(last))]);
        Self::run(table::gather.of(dtype), [&Self::table(bytes), &index])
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
        let (given, mut operands) = (operands, Operands::new());
        given.into_iter().for_each(|operand| operands.push(operand.clone()));
        assert!(operands.iter().map(Self::dtype).eq(operation.operands.iter().copied()));
        if operands.iter().all(|operand| operand.known().is_some()) {
            let known: SmallVec<[Raw; 3]> = operands.iter().filter_map(Self::known).collect();
            return Self::derived(operation.fold(&known), operation, &operands);
        }
        if let Some(quotient) = division::without_dividing(operation, &operands) {
            return quotient;
        }
        let operation = for_exponent(operation, &operands);
        let magnitude = Magnitude::of_operation(operation, &operands);
        let source = Source::Apply(magnitude::shortest(operation, &operands), operands);
        Self::bounded(operation.result, source, magnitude)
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

    pub fn operands(&self) -> &[Self] {
        self.0.source.operands()
    }

    /// At least as many as the arrays that one element of it reads, unless that is tens of thousands.
    pub fn reads(&self) -> usize {
        self.0.reads.into()
    }

    /// Whether it is made of any stage, or of a loop's stand-in.
    pub fn has_stages(&self) -> bool {
        self.0.has_stages
    }

    /// More than that of any operand.
    pub fn depth(&self) -> u32 {
        self.0.depth
    }

    /// The same for a node and its clones, while it lives.
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// Whether a walk of a graph may come to it by more than one way.
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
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
        let row = table::ALL
            .iter()
            .find(|row| row.role == Role::cast && row.operations[0].result == dtype);
        Self::apply(row.expect("the table has a cast to each number type"), [self])
    }

    /// The value in the type that it is computed in: `f32` for a 16-bit real, else its own.
    pub fn widened(&self) -> Self {
        self.cast(if self.dtype().is_half() { DType::F32 } else { self.dtype() })
    }
}

/// `pow_fraction` in place of a `pow` whose exponent is known to suit it.
fn for_exponent(operation: &'static Operation, operands: &[Node]) -> &'static Operation {
    // A scalar does not go this way, so that passing through a whole number assembles nothing.
    let (Op::pow, [_, exponent]) = (operation.op, operands) else { return operation };
    match exponent.known().filter(|_| exponent.is_constant()).map(Raw::value) {
        Some(Value::Real(real)) if real.fract().abs() > 0.0 => {
            table::pow_fraction.of(operation.key)
        }
        _ => operation,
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
        let mut operands = self.source.take_operands();
        while let Some(Node(operand)) = operands.pop() {
            if let Some(mut deeper) = Arc::into_inner(operand) {
                operands.append(&mut deeper.source.take_operands());
            }
        }
    }
}
