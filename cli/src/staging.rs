//! Output files that appear whole or not at all.
//!
//! Each is written under a hidden name in its own folder and renamed once every output of the
//! command is complete. An input of the same name stays open, and unchanged, until then.

use std::fs::{self, File, OpenOptions};
use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail, ensure};

/// The hidden files that exist now. Whoever holds the lock cannot be interrupted half-way.
fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An output on its way to its name. Dropping it before [`commit`] leaves no trace.
pub struct StagedFile {
    file: File,
    /// The path as it was given.
    path: PathBuf,
    destination: PathBuf,
    /// `None` for a device, a pipe or an open descriptor, which cannot be replaced and is written directly.
    hidden: Option<PathBuf>,
}

impl StagedFile {
    pub fn create(path: &Path) -> Result<Self> {
        Self::stage(path).with_context(|| format!("cannot write {}", path.display()))
    }

    fn stage(path: &Path) -> Result<Self> {
        let last = path.as_os_str().as_encoded_bytes().last();
        ensure!(!last.is_some_and(|&byte| path::is_separator(byte.into())), "it names a folder");
        let earlier = match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            other => Some(other?),
        };
        if let Some(earlier) = &earlier {
            ensure!(!earlier.is_dir(), "it is a folder");
            let direct =
                |file| Self { file, path: path.into(), destination: path.into(), hidden: None };
            if let Some(file) = open_descriptor(path)? {
                return Ok(direct(file));
            }
            ensure!(!earlier.permissions().readonly(), "it is read-only");
            if !earlier.is_file() {
                return Ok(direct(OpenOptions::new().write(true).open(path)?));
            }
        }
        let destination = resolve(path)?;
        let folder = destination.parent().context("it names no file")?;

        let mut unfinished = unfinished();
        let mut builder = tempfile::Builder::new();
        builder.prefix(".selp-").suffix(".part");
        let create = |hidden: &Path| File::create_new(hidden);
        let (file, hidden) = builder.make_in(folder, create)?.keep()?;
        unfinished.push(hidden.clone());
        drop(unfinished);

        if let Some(earlier) = earlier {
            // Some file systems have no permissions, and the data matters more.
            let _ = file.set_permissions(earlier.permissions());
        }
        Ok(Self { file, path: path.into(), destination, hidden: Some(hidden) })
    }

    /// A handle to write through. Flush whatever buffers it before [`commit`].
    pub fn handle(&self) -> Result<File> {
        Ok(self.file.try_clone()?)
    }

    /// Whether it is a file of our own, which can be written in any order.
    pub fn can_seek(&self) -> bool {
        self.hidden.is_some()
    }

    /// Sends what is written so far on its way to the disk, so that [`commit`] waits for less.
    ///
    /// The start of a long file leaves the page cache. Its pages then serve again, which is faster
    /// than taking fresh ones, and pushes no other file out.
    pub fn start_saving(&self) {
        #[cfg(target_os = "linux")]
        {
            const CACHED_BYTES: u64 = 256 << 20;
            let len = self.file.metadata().map_or(0, |metadata| metadata.len());
            let descriptor = std::os::fd::AsRawFd::as_raw_fd(&self.file);
            // SAFETY: the descriptor is open. This is only advice, so its results do not matter.
            unsafe {
                libc::sync_file_range(descriptor, 0, 0, libc::SYNC_FILE_RANGE_WRITE);
                if let Ok(old @ 1..) = len.saturating_sub(CACHED_BYTES).try_into() {
                    libc::posix_fadvise(descriptor, 0, old, libc::POSIX_FADV_DONTNEED);
                }
            }
        }
    }

    /// The absolute name that the file will have, with links followed.
    pub fn destination(&self) -> &Path {
        &self.destination
    }

    /// Where a temporary file of its size has room.
    pub fn folder(&self) -> PathBuf {
        self.hidden.as_deref().and_then(Path::parent).map_or_else(std::env::temp_dir, Into::into)
    }

    /// The names that a new file will go by: two, if it is written through a link.
    pub fn names(&self) -> Vec<PathBuf> {
        match self.hidden {
            Some(_) if self.path.is_symlink() => vec![self.path.clone(), self.destination.clone()],
            Some(_) => vec![self.path.clone()],
            None => Vec::new(),
        }
    }
}

impl Drop for StagedFile {
    fn drop(&mut self) {
        if let Some(hidden) = &self.hidden {
            let mut unfinished = unfinished();
            if let Some(index) = unfinished.iter().position(|path| path == hidden) {
                let _ = fs::remove_file(unfinished.swap_remove(index));
            }
        }
    }
}

/// The descriptor that an existing path such as `/dev/stdout` stands for. Writing through it keeps
/// the shell's position in the file, so `>>` appends.
#[cfg(unix)]
fn open_descriptor(path: &Path) -> Result<Option<File>> {
    let follow = |link: &PathBuf| Some(link.with_file_name(fs::read_link(link).ok()?));
    let descriptors = Path::new("/dev/fd").canonicalize().ok();
    for link in std::iter::successors(Some(path::absolute(path)?), follow) {
        let folder = link.parent().and_then(|folder| folder.canonicalize().ok());
        let number = link.file_name().and_then(|name| name.to_str()?.parse().ok());
        if let Some(number @ 0..) = number.filter(|_| folder.is_some() && folder == descriptors) {
            // SAFETY: the path exists, so the descriptor is open. It is borrowed only to be copied.
            let descriptor = unsafe { std::os::fd::BorrowedFd::borrow_raw(number) };
            return Ok(Some(descriptor.try_clone_to_owned()?.into()));
        }
    }
    Ok(None)
}

#[cfg(not(unix))]
fn open_descriptor(_: &Path) -> Result<Option<File>> {
    Ok(None)
}

/// Follows links, even to a file that does not exist yet, so that a link stays a link.
fn resolve(path: &Path) -> Result<PathBuf> {
    let mut path = path::absolute(path)?;
    while let Ok(target) = fs::read_link(&path) {
        path.pop();
        path.push(target);
    }
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        bail!("it names no file");
    };
    ensure!(folder.is_dir(), "the folder {} does not exist", folder.display());
    Ok(folder.canonicalize()?.join(name))
}

/// Gives every file its name, once all of them are safely on disk.
pub fn commit(files: Vec<StagedFile>) -> Result<()> {
    let failure = |file: &StagedFile| format!("cannot write {}", file.destination.display());
    for file in files.iter().filter(|file| file.hidden.is_some()) {
        // Network file systems report a full disk only now.
        file.file.sync_data().with_context(|| failure(file))?;
    }
    let mut unfinished = unfinished();
    files.iter().try_for_each(|file| {
        let Some(hidden) = &file.hidden else { return Ok(()) };
        fs::rename(hidden, &file.destination).with_context(|| failure(file))?;
        unfinished.retain(|path| path != hidden);
        Ok(())
    })
}

/// Writes one small file, whole or not at all.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let staged = StagedFile::create(path)?;
    std::io::Write::write_all(&mut &staged.file, bytes)
        .with_context(|| format!("cannot write {}", path.display()))?;
    commit(vec![staged])
}

/// Makes Ctrl-C and its kin remove the unfinished outputs before they end the process.
#[cfg(unix)]
pub fn clean_up_on_signals() -> Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};

    // SAFETY: ignoring a signal installs no handler. Passing a file size limit is now an error.
    unsafe { libc::signal(SIGXFSZ, libc::SIG_IGN) };
    // SAFETY: as above. The call also tells whether `nohup` has asked to survive a hang-up.
    let under_nohup = unsafe { libc::signal(SIGHUP, libc::SIG_IGN) } == libc::SIG_IGN;
    let fatal = [SIGINT, SIGQUIT, SIGTERM].into_iter().chain((!under_nohup).then_some(SIGHUP));
    let mut signals = signal_hook::iterator::Signals::new(fatal)?;
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            let unfinished = unfinished();
            for path in unfinished.iter() {
                let _ = fs::remove_file(path);
            }
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}
