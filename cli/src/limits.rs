//! How much a file or a command may ask for. Each limit is stated in `docs/`.

/// Elements in one array.
pub const ELEMENTS: u64 = 1 << 40;

/// Axes of one array, as in NumPy.
pub const AXES: usize = 64;

/// The width or height of an image, in pixels.
pub const SIDE: usize = 1 << 22;

/// Bytes that have to be decoded at once: a strip, a row of tiles or an interlaced image.
pub const DECODED_BYTES: usize = 1 << 30;

/// Decoded bytes that one file holds at once, over all the bands that are read.
pub const HELD_BYTES: usize = 2 << 30;

/// Bytes of a `.npy` header, as in NumPy.
pub const NPY_HEADER_BYTES: usize = 10_000;

/// Bytes of a TIFF's tags, or of a file that lies beside it.
pub const METADATA_BYTES: usize = 128 << 20;

/// Bytes in one line of a text table.
pub const LINE_BYTES: usize = 64 << 20;

/// Cells in one line of a text table: as many as fit when none is empty.
pub const LINE_CELLS: usize = LINE_BYTES / 2;

/// Bytes of a program, as in the library.
pub const PROGRAM_BYTES: usize = 1 << 20;

/// Inputs and outputs of one kernel together, as in the library.
pub const ARRAYS: usize = 224;

/// Bands that are read as channels of one source.
pub const CHANNELS: usize = 1024;

/// The machine's memory, where the system tells.
pub fn memory_bytes() -> Option<u64> {
    #[cfg(unix)]
    {
        // SAFETY: `sysconf` only reads a setting.
        let setting = |name| u64::try_from(unsafe { libc::sysconf(name) }).ok();
        setting(libc::_SC_PHYS_PAGES)?.checked_mul(setting(libc::_SC_PAGESIZE)?)
    }
    #[cfg(not(unix))]
    None
}
