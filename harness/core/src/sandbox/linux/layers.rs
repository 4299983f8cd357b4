//! The folder in memory that takes a sandbox's writes.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::sandbox::Snapshot;
use crate::sandbox::writes::Stamp;

/// No overlay may lie over its own writes, and this is the one writable folder of the host that the sandbox does not show.
const MEMORY: &str = "/dev/shm";
const PREFIX: &str = "mcpgrill-sandbox-";
const LOCK: &str = "lock";
const MOST_FILES: usize = 20_000;
/// A server that is being killed may still write a file or two.
const REMOVALS_TRIED: usize = 10;

#[derive(Debug)]
pub(super) struct Layers {
    folder: PathBuf,
    /// Tells other runs that the folder is in use.
    _lock: File,
    scratch: PathBuf,
    /// For each folder in the sandbox, the one that takes its writes.
    uppers: BTreeMap<PathBuf, PathBuf>,
    made: usize,
}

impl Layers {
    pub fn new(scratch: &Path) -> io::Result<Self> {
        remove_abandoned();
        let (scratch, private) = (scratch.canonicalize()?, Permissions::from_mode(0o700));
        let folder = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(MEMORY)?;
        // The lock gets its name once it is held, or another run could take the folder for abandoned.
        let lock = tempfile::NamedTempFile::new_in(&folder)?;
        lock.as_file().lock()?;
        let (_lock, folder) = (lock.persist(folder.path().join(LOCK))?, folder.keep());
        let uppers = BTreeMap::from([("/".into(), folder.join("root")), (scratch.clone(), scratch.clone())]);
        let layers = Self { folder, _lock, scratch, uppers, made: 0 };
        fs::create_dir(layers.root())?;
        fs::create_dir(layers.shared_folder())?;
        Ok(layers)
    }

    /// The sandbox's `/`.
    pub fn root(&self) -> PathBuf {
        self.folder.join("root")
    }

    /// Where the control socket lies.
    pub fn shared_folder(&self) -> PathBuf {
        self.folder.join("shared")
    }

    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// The upper and the work folder of an overlay on `folder`.
    pub fn add(&mut self, folder: &Path) -> io::Result<(PathBuf, PathBuf)> {
        let (upper, work) = (self.new_path(), self.new_path());
        fs::create_dir(&upper)?;
        fs::create_dir(&work)?;
        self.uppers.insert(folder.to_owned(), upper.clone());
        Ok((upper, work))
    }

    /// A file that holds `text`.
    pub fn keep(&mut self, text: &str) -> io::Result<PathBuf> {
        let file = self.new_path();
        fs::write(&file, text).map(|()| file)
    }

    fn new_path(&mut self) -> PathBuf {
        self.made += 1;
        self.folder.join(self.made.to_string())
    }

    pub fn written_copy(&self, path: &Path) -> Option<PathBuf> {
        let path = std::path::absolute(path).ok()?;
        let resolve = |start: &Path| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?));
        let path = path.ancestors().skip(1).find_map(resolve)?;
        path.ancestors().find_map(|folder| Some(self.uppers.get(folder)?.join(path.strip_prefix(folder).ok()?)))
    }

    pub fn snapshot(&self) -> Option<Snapshot> {
        let (mut files, mut unread) = (BTreeMap::new(), Vec::from_iter(self.uppers.clone()));
        let mut budget = 0..MOST_FILES;
        while let Some((folder, upper)) = unread.pop() {
            for entry in fs::read_dir(upper).into_iter().flatten().flatten() {
                budget.next()?;
                let path = folder.join(entry.file_name());
                match entry.metadata() {
                    Ok(found) if found.is_dir() => unread.push((path, entry.path())),
                    // An overlay marks a removal with a device.
                    Ok(found) if found.file_type().is_char_device() => drop(files.insert(path, None)),
                    Ok(found) if found.is_file() || found.is_symlink() => {
                        files.insert(path, Some(Stamp::of(&found)));
                    }
                    _ => {}
                }
            }
        }
        Some(Snapshot { files, scratch: self.scratch.clone() })
    }
}

impl Drop for Layers {
    fn drop(&mut self) {
        remove(&self.folder);
        remove(&self.scratch);
    }
}

/// What a run that was killed outright left behind.
fn remove_abandoned() {
    let entries = fs::read_dir(MEMORY).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        let is_own = |found: fs::Metadata| {
            found.is_dir() && std::os::unix::fs::MetadataExt::uid(&found) == rustix::process::geteuid().as_raw()
        };
        let is_unlocked = || File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok());
        if entry.metadata().is_ok_and(is_own) && is_unlocked() {
            remove(&entry.path());
        }
    }
}

fn remove(folder: &Path) {
    for _ in 0..REMOVALS_TRIED {
        if fs::remove_dir_all(folder).is_ok() || !folder.exists() {
            return;
        }
        open_up(folder);
    }
}

/// The kernel and some servers make folders that even their owner may not empty.
fn open_up(folder: &Path) {
    let mut unread = vec![folder.to_owned()];
    while let Some(folder) = unread.pop() {
        // A failure shows as a folder that stays.
        let _ = fs::set_permissions(&folder, Permissions::from_mode(0o700));
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        unread.extend(entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir())).map(|entry| entry.path()));
    }
}
