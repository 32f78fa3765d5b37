//! The one way that the host's programs replace a file: whole or not at all.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// As many links as Linux follows.
const MOST_LINKS: usize = 40;

/// The new file that was last begun.
static UNFINISHED: Mutex<Option<PathBuf>> = Mutex::new(None);

/// Makes or replaces the file at `path` with what `write` puts in it.
///
/// An existing file keeps its permissions, and a symbolic link stays one. A file that may not be
/// written is refused, and so is a device, which the new file would otherwise take the place of, and a
/// file that a run of the simulator has locked, whose writes would be lost.
pub fn replace<E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<(), E>,
) -> Result<(), E> {
    let (permissions, _locked) = match fs::metadata(path) {
        Ok(old) if old.is_file() => {
            let file = File::options().write(true).open(path)?;
            if let Err(TryLockError::WouldBlock) = file.try_lock_shared() {
                return Err(
                    io::Error::other("it is in use by a run; end that one, or name another file").into()
                );
            }
            (Some(old.permissions()), Some(file))
        }
        Ok(_) => return Err(io::Error::other("it is not a regular file").into()),
        Err(error) if error.kind() == ErrorKind::NotFound => (None, None),
        Err(error) => return Err(error.into()),
    };
    // `canonicalize` would refuse a link to a file that is not there yet.
    let follow = |path: &PathBuf| Some(path.parent()?.join(path.read_link().ok()?));
    let path = std::iter::successors(Some(path::absolute(path)?), follow)
        .take(MOST_LINKS)
        .last()
        .unwrap_or_default();
    // Created as any other file is, so that a new one gets the usual permissions.
    let mut new = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), |path| {
        *UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner) = Some(path.into());
        File::create_new(path)
    })?;
    if let Some(permissions) = permissions {
        new.as_file().set_permissions(permissions)?;
    }
    write(new.as_file_mut())?;
    new.persist(path).map_err(io::Error::from)?;
    Ok(())
}

/// Removes the file that [`replace`] is writing, for a program that is told to stop and will not return there.
pub fn abandon_replacing() {
    if let Some(path) = &*UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner) {
        // It is gone already if it was finished.
        _ = fs::remove_file(path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("image");
        replace(&path, |file| file.write_all(b"old")).unwrap();
        replace(&path, |file| file.write_all(b"n").and(Err(ErrorKind::StorageFull.into()))).unwrap_err();
        assert_eq!(fs::read(path).unwrap(), b"old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn only_a_regular_file_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(
            replace(folder.path(), |_| io::Result::Ok(())).unwrap_err().to_string(),
            "it is not a regular file"
        );
    }

    #[test]
    #[cfg(unix)]
    fn a_private_file_stays_private_and_a_link_stays_a_link() {
        use std::os::unix::fs::{PermissionsExt, symlink};

        let folder = tempfile::tempdir().unwrap();
        let (path, link) = (folder.path().join("image"), folder.path().join("link"));
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        symlink(&path, &link).unwrap();
        replace(&link, |file| file.write_all(b"new")).unwrap();
        assert!(link.is_symlink() && fs::read(&path).unwrap() == b"new");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    #[cfg(unix)]
    fn a_link_to_a_file_that_is_not_there_yet_stays_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        std::os::unix::fs::symlink("image", &link).unwrap();
        replace(&link, |file| file.write_all(b"new")).unwrap();
        assert!(link.is_symlink() && fs::read(folder.path().join("image")).unwrap() == b"new");
    }
}
