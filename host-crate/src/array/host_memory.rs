//! Host memory for arrays.

use memmap2::MmapMut;

use crate::Result;
use crate::error::fail;

/// From here on, memory is mapped, so that it can have huge pages and fewer page faults.
const MAPPED_FROM: usize = 2 << 20;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct CacheLine([u8; 64]);

/// Bytes that start on a cache line, and never move.
pub(crate) enum HostMemory {
    Small(Vec<CacheLine>),
    Mapped(MmapMut),
}

impl HostMemory {
    pub fn zeroed(bytes: usize) -> Result<Self> {
        if bytes < MAPPED_FROM {
            let (mut lines, count) = (Vec::new(), bytes.div_ceil(size_of::<CacheLine>()));
            if lines.try_reserve_exact(count).is_err() {
                fail!(OutOfMemory, "the host cannot allocate {bytes} bytes");
            }
            lines.resize(count, CacheLine([0; 64]));
            return Ok(Self::Small(lines));
        }
        let map = match MmapMut::map_anon(bytes) {
            Ok(map) => map,
            Err(error) => fail!(OutOfMemory, "the host cannot allocate {bytes} bytes: {error}"),
        };
        // This is advice: without it the memory is only slower.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self::Mapped(map))
    }

    /// For a little scratch memory. Like a `Vec`, it aborts where there is none.
    pub fn on_heap(bytes: usize) -> Self {
        Self::Small(vec![CacheLine([0; 64]); bytes.div_ceil(size_of::<CacheLine>())])
    }

    pub fn start(&mut self) -> *mut u8 {
        match self {
            Self::Small(lines) => lines.as_mut_ptr().cast(),
            Self::Mapped(map) => map.as_mut_ptr(),
        }
    }
}
