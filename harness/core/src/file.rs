//! Writing a file so that no reader ever sees half of it.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::NamedTempFile;

use crate::BadInput;

const MOST_LINKS: usize = 8;

pub fn write(path: &Path, text: &str) -> Result<(), BadInput> {
    let written = draft_for(path).and_then(|draft| match draft {
        Some((mut draft, place)) => {
            draft.write_all(text.as_bytes())?;
            draft.persist(place).map(drop).map_err(|error| error.error)
        }
        None => File::options().append(true).open(path)?.write_all(text.as_bytes()),
    });
    written.map_err(|error| unwritable(path, &error))
}

/// Fails where [`write`] would, and leaves nothing behind.
pub fn ensure_writable(path: &Path) -> Result<(), BadInput> {
    draft_for(path).map(drop).map_err(|error| unwritable(path, &error))
}

/// A new file, and the place to move it to. A device, a pipe or an open descriptor has none, and is added to.
fn draft_for(path: &Path) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    let place = match fs::metadata(path) {
        Ok(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() || names_a_descriptor(path) => return Ok(None),
        Ok(found) if found.permissions().readonly() => return Err(io::ErrorKind::PermissionDenied.into()),
        Ok(_) => fs::canonicalize(path)?,
        Err(_) if path.to_string_lossy().ends_with(std::path::is_separator) => {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        Err(_) => std::path::absolute(path)?,
    };
    // `create_new` gives the usual permissions, where a temporary file's would shut out everyone else.
    let draft = tempfile::Builder::new().make_in(place.parent().unwrap_or(&place), |name| File::create_new(name))?;
    Ok(Some((draft, place)))
}

/// Whether it leads to a file that the caller has opened, as `/dev/stderr` does. What is in it is not ours to replace.
fn names_a_descriptor(path: &Path) -> bool {
    // A link may be relative, as from /dev/stderr to fd/2 on macOS.
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let links = std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS);
    links.into_iter().any(|link| link.parent().is_some_and(|folder| folder.ends_with("fd") && is_system(folder)))
}

fn is_system(folder: &Path) -> bool {
    folder.starts_with("/dev") || folder.starts_with("/proc")
}

fn unwritable(path: &Path, error: &io::Error) -> BadInput {
    BadInput(format!("cannot write {}: {error}", path.display()))
}
