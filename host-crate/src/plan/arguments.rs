//! The words that a kernel is given: addresses, and the bits of scalars.

use super::space::Access;
use super::steps::Action;
use crate::array::Strides;
use crate::error::fail;
use crate::value::Raw;
use crate::{DType, Result};

/// A kernel's parameters may have 4 KiB. The GPU's layout checks the total, with its strides.
const MOST_ADDRESSES: usize = 224;
/// Further scalars become constants.
const MOST_SCALAR_WORDS: usize = 256;

/// What the parts of a plan share.
#[derive(Clone)]
pub(super) struct Arguments {
    pub words: Vec<u64>,
    pub accesses: Vec<Access>,
    scalar_words: usize,
}

impl Arguments {
    /// With room for a small formula, which then never reallocates.
    pub fn new() -> Self {
        Self { words: Vec::with_capacity(16), accesses: Vec::with_capacity(4), scalar_words: 0 }
    }

    pub fn address(&mut self, address: u64) -> usize {
        self.words.push(address);
        self.words.len() - 1
    }

    /// A scalar of 16 bytes has two words.
    pub fn scalar(&mut self, raw: Raw) -> Action {
        let words = &[raw.bits as u64, (raw.bits >> 64) as u64][..raw.dtype.size().div_ceil(8)];
        if self.scalar_words + words.len() > MOST_SCALAR_WORDS {
            return Action::Constant(raw);
        }
        self.scalar_words += words.len();
        self.words.extend(words);
        Action::Scalar { argument: self.words.len() - words.len() }
    }

    /// Whether an access has these elements, whatever their type.
    pub fn is_at(&self, access: &Access, address: u64, size: usize, strides: &Strides) -> bool {
        self.words[access.argument] == address
            && access.dtype.size() == size
            && access.strides == *strides
    }

    /// The access to these elements, which is added unless it is there.
    pub fn access(
        &mut self,
        address: u64,
        dtype: DType,
        strides: Strides,
        is_store: bool,
    ) -> usize {
        let is_it = |access: &Access| {
            self.is_at(access, address, dtype.size(), &strides)
                && (access.dtype, access.is_store) == (dtype, is_store)
        };
        self.accesses.iter().position(is_it).unwrap_or_else(|| {
            let argument = self.address(address);
            self.accesses.push(Access { argument, dtype, strides, is_store, is_flat: true });
            self.accesses.len() - 1
        })
    }

    pub fn check(&self) -> Result<()> {
        let addresses = self.words.len() - self.scalar_words;
        if addresses > MOST_ADDRESSES {
            fail!(
                Argument,
                "one kernel can use {MOST_ADDRESSES} arrays, and this one has {addresses}"
            );
        }
        Ok(())
    }
}
