//! How the host's files appear in the sandbox.
//!
//! Each folder is an overlay. That keeps writes apart, and makes the host's Unix sockets and named pipes dead ends, which a
//! read-only bind would not. An unprivileged overlay cannot span a mount point, so a folder with one below it is put
//! together from its entries.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::process::{getegid, geteuid};

/// bubblewrap makes these anew.
const REPLACED: [&str; 3] = ["/dev", "/proc", "/sys"];
/// Other file systems may refuse an overlay or hang at a touch, and appear only where the server is known to need them.
const LAYERABLE: &str = "9p bcachefs btrfs erofs ext2 ext3 ext4 f2fs fuse.fuse-overlayfs nfs nfs4 overlay ramfs \
                         squashfs tmpfs virtiofs xfs zfs";

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Mount {
    Overlay(PathBuf),
    /// An empty folder, for the mounts that follow.
    Folder(PathBuf),
    /// A regular file, read-only.
    File(PathBuf),
    Link {
        path: PathBuf,
        to: PathBuf,
    },
}

/// The type of the file system at each mount point.
struct Table(BTreeMap<PathBuf, String>);

/// Parents come first. `places` are the folders in which the server is likely to write.
pub(super) fn of_host(places: &BTreeSet<PathBuf>) -> io::Result<Vec<Mount>> {
    let (table, mut mounts) = (Table::parse(&std::fs::read("/proc/self/mountinfo")?), Vec::new());
    table.add_entries(Path::new("/"), places, &mut mounts);
    for place in places.iter().filter(|place| place.starts_with("/dev/shm") || !is_replaced(place)) {
        if place != Path::new("/dev/shm") && table.below(place).next().is_none() && !is_writable(place, &mounts) {
            mounts.push(Mount::Overlay(place.clone()));
        }
    }
    Ok(mounts)
}

fn is_replaced(path: &Path) -> bool {
    REPLACED.iter().any(|replaced| path.starts_with(replaced))
}

/// An overlay copies the folders above a file before it is written, and cannot copy those of another user or group.
fn is_writable(place: &Path, mounts: &[Mount]) -> bool {
    let is_own = |folder: &Path| {
        folder.metadata().is_ok_and(|it| (it.uid(), it.gid()) == (geteuid().as_raw(), getegid().as_raw()))
    };
    let is_overlay = |folder: &Path| mounts.contains(&Mount::Overlay(folder.to_owned()));
    place.ancestors().find(|folder| is_overlay(folder) || !is_own(folder)).is_some_and(is_overlay)
}

impl Table {
    fn parse(mountinfo: &[u8]) -> Self {
        let entry = |line: &[u8]| {
            let mut fields = line.split(|byte| *byte == b' ');
            let point = unescape(fields.nth(4)?);
            Some((point, String::from_utf8_lossy(fields.skip_while(|field| field != b"-").nth(1)?).into_owned()))
        };
        Self(mountinfo.split(|byte| *byte == b'\n').filter_map(entry).collect())
    }

    fn below(&self, folder: &Path) -> impl Iterator<Item = &PathBuf> {
        self.0.keys().filter(move |point| point.starts_with(folder) && *point != folder)
    }

    fn add_entries(&self, folder: &Path, places: &BTreeSet<PathBuf>, mounts: &mut Vec<Mount>) {
        let listed = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        // A folder that cannot be listed may still be passed through.
        let known = self.below(folder).chain(places);
        let known = known.filter_map(|path| Some(folder.join(path.strip_prefix(folder).ok()?.iter().next()?)));
        for path in listed.chain(known).filter(|path| !is_replaced(path)).collect::<BTreeSet<_>>() {
            let is_split = self.below(&path).next().is_some();
            let is_layerable = self.0.get(&path).is_none_or(|kind| LAYERABLE.split(' ').any(|known| known == kind));
            if !is_layerable && !places.iter().any(|place| place.starts_with(&path)) {
                continue;
            }
            match path.symlink_metadata() {
                Ok(found) if found.is_file() => mounts.push(Mount::File(path)),
                Ok(found) if found.is_symlink() => mounts.extend(path.read_link().map(|to| Mount::Link { path, to })),
                Ok(found) if !found.is_dir() || !path.join(".").exists() => {}
                Ok(_) if is_split => {
                    mounts.push(Mount::Folder(path.clone()));
                    self.add_entries(&path, places, mounts);
                }
                Ok(_) => mounts.push(Mount::Overlay(path)),
                Err(_) => {}
            }
        }
    }
}

/// The kernel writes white space and backslashes in octal.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|byte| *byte == b'\\');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        bytes.extend(u8::from_str_radix(&String::from_utf8_lossy(digits), 8));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;
    use std::os::unix::net::UnixListener;

    use super::*;

    #[test]
    fn a_folder_with_a_mount_below_it_is_put_together_without_its_sockets() {
        let top = tempfile::tempdir().unwrap();
        let at = |name: &str| top.path().join(name);
        for folder in ["plain/inner", "split/my disk", "split/remote"] {
            std::fs::create_dir_all(at(folder)).unwrap();
        }
        std::fs::write(at("split/file"), "").unwrap();
        symlink("file", at("split/link")).unwrap();
        let _socket = UnixListener::bind(at("split/socket")).unwrap();
        let line = |point, kind| format!("1 2 0:3 / {} rw shared:1 - {kind} source rw\n", at(point).display());
        let table = Table::parse((line("split/my\\040disk", "ext4") + &line("split/remote", "fuse.sshfs")).as_bytes());
        let mounts = |places: &[&str]| {
            let mut mounts = Vec::new();
            table.add_entries(top.path(), &places.iter().map(|place| at(place)).collect(), &mut mounts);
            mounts
        };
        let expected = [
            Mount::Overlay(at("plain")),
            Mount::Folder(at("split")),
            Mount::File(at("split/file")),
            Mount::Link { path: at("split/link"), to: "file".into() },
            Mount::Overlay(at("split/my disk")),
        ];
        assert_eq!(mounts(&[]), expected);
        assert_eq!(mounts(&["split/remote"]).last(), Some(&Mount::Overlay(at("split/remote"))));
    }
}
