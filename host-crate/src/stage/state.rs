//! What one pass of a task has found in some of its elements, in a form that can travel.

use selp_kernels::scalar::sums::Merge;

use crate::Result;
use crate::error::fail;

/// Words that merge place by place, in any order. Those that are not listed are 0.
#[derive(Clone)]
pub(crate) struct State {
    merge: Merge,
    /// Each place and its word, by rising place.
    words: Vec<[u64; 2]>,
}

impl State {
    /// The places rise.
    pub fn sparse(merge: Merge, words: impl IntoIterator<Item = (u64, u64)>) -> Self {
        let words = words.into_iter().filter(|&(_, word)| word != 0);
        Self { merge, words: words.map(Into::into).collect() }
    }

    pub fn dense(merge: Merge, words: impl IntoIterator<Item = u64>) -> Self {
        Self::sparse(merge, (0..).zip(words))
    }

    pub fn places(&self) -> impl Iterator<Item = u64> {
        self.words.iter().map(|[place, _]| *place)
    }

    pub fn to_dense(&self, len: usize) -> Result<Vec<u64>> {
        let mut words = vec![0; len];
        for &[place, word] in &self.words {
            let Some(own) = words.get_mut(place as usize) else { return foreign() };
            *own = word;
        }
        Ok(words)
    }

    pub fn merge(&mut self, other: Self) {
        self.words.extend(other.words);
        self.words.sort_by_key(|[place, _]| *place);
        self.words.dedup_by(|[place, word], [kept_place, kept]| {
            *kept = if place == kept_place { self.merge.of(*kept, *word) } else { *kept };
            place == kept_place
        });
    }

    pub fn encode(states: &[Self]) -> Vec<u8> {
        let mut bytes = Vec::new();
        for Self { merge, words } in states {
            bytes.extend(bytemuck::bytes_of(&[*merge as u64, words.len() as u64]));
            bytes.extend(bytemuck::cast_slice(words));
        }
        bytes
    }

    pub fn decode(bytes: &[u8], count: usize) -> Result<Vec<Self>> {
        let mut pairs = bytes.chunks_exact(16).map(bytemuck::pod_read_unaligned::<[u64; 2]>);
        let states = Vec::from_iter(std::iter::from_fn(|| {
            let [merge, len] = pairs.next()?;
            let merge = if merge == Merge::Add as u64 { Merge::Add } else { Merge::Greatest };
            Some(Self { merge, words: pairs.by_ref().take(len as usize).collect() })
        }));
        if states.len() == count { Ok(states) } else { foreign() }
    }
}

fn foreign<T>() -> Result<T> {
    fail!(Argument, "this state is of another formula, or of another release of selp")
}
