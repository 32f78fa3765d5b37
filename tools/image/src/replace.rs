//! The one way that the host's programs replace a file: whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{self, Path};

/// Makes or replaces the file at `path` with what `write` puts in it.
///
/// An existing file keeps its permissions, and a symbolic link to it stays one. A file that may not be
/// written is refused, and so is a device, which the new file would otherwise take the place of.
pub fn replace(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let (path, permissions) = match fs::metadata(path) {
        Ok(old) if old.is_file() => {
            File::options().write(true).open(path)?;
            (path.canonicalize()?, Some(old.permissions()))
        }
        Ok(_) => return Err(io::Error::other("it is not a regular file")),
        Err(error) if error.kind() == ErrorKind::NotFound => (path::absolute(path)?, None),
        Err(error) => return Err(error),
    };
    // Created as any other file is, so that a new one gets the usual permissions.
    let mut new =
        tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), |path| File::create_new(path))?;
    if let Some(permissions) = permissions {
        new.as_file().set_permissions(permissions)?;
    }
    write(new.as_file_mut())?;
    new.persist(path)?;
    Ok(())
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
        assert_eq!(replace(folder.path(), |_| Ok(())).unwrap_err().to_string(), "it is not a regular file");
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
}
