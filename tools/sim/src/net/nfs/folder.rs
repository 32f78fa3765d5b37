//! The served folder. The server follows no symbolic link, so no call reaches a file outside it.

use super::Failure;
use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

/// The most bytes in one read or write.
pub const TRANSFER: u32 = 8192;
/// The size and free room that the folder is said to have, in blocks of [`TRANSFER`] bytes: 1 GiB.
pub const BLOCKS: u32 = 1 << 17;

/// The bits of a mode that give the kind of file, and their values in the order of NFS's numbers, from 1.
const KIND: u32 = 0o170_000;
const KINDS: [u32; 7] = [0o100_000, 0o040_000, 0o060_000, 0o020_000, 0o120_000, 0o140_000, 0o010_000];
/// The board may set no other bits on the host's files, such as set-user-ID.
const PERMISSIONS: u32 = 0o777;

/// What a client calls a file: a place in the list of paths that have been looked up.
#[derive(Clone, Copy)]
pub struct Handle(u32);

impl Handle {
    /// Version 2 knows no other length.
    pub const LENGTH: usize = 32;
    const TOP: Self = Self(0);

    pub fn parse(bytes: &[u8]) -> Result<Self, Failure> {
        Ok(Self(u32::from_be_bytes(*bytes.first_chunk().ok_or(Failure::STALE)?)))
    }

    pub fn bytes(self) -> [u8; Self::LENGTH] {
        let mut bytes = [0; Self::LENGTH];
        bytes[..4].copy_from_slice(&self.0.to_be_bytes());
        bytes
    }

    /// The inode number that the client shows. Unix gives the top directory 2.
    pub fn id(self) -> u32 {
        self.0 + 2
    }
}

/// A name in a directory.
#[derive(Clone, Copy)]
pub struct Name<'a>(pub Handle, pub &'a str);

pub struct Attributes {
    pub kind: u32,
    pub mode: u32,
    pub links: u32,
    pub size: u64,
    /// The major and the minor number.
    pub device: [u32; 2],
    /// Since 1970.
    pub changed: Duration,
}

/// What a client wants changed. Owners stay as they are.
#[derive(Default)]
pub struct Changes {
    pub mode: Option<u32>,
    pub size: Option<u64>,
    pub changed: Option<SystemTime>,
}

pub struct Folder {
    /// By handle. A file that is gone leaves `None`, so that a new one of its name is not taken for it.
    paths: Vec<Option<PathBuf>>,
}

impl Folder {
    pub fn new(folder: &Path) -> io::Result<Self> {
        folder.read_dir()?;
        Ok(Self { paths: vec![Some(folder.canonicalize()?)] })
    }

    pub fn mount(&mut self, path: &str) -> Result<Handle, Failure> {
        let mut names = path.split('/').filter(|name| !name.is_empty());
        let found = names.try_fold(Handle::TOP, |directory, name| self.look_up(Name(directory, name)))?;
        self.directory(found).map(|_| found)
    }

    pub fn look_up(&mut self, name: Name) -> Result<Handle, Failure> {
        let path = match name {
            Name(Handle(0), "..") | Name(_, ".") => return Ok(name.0),
            Name(directory, "..") => self.directory(directory)?.parent().ok_or(Failure::STALE)?.into(),
            _ => self.place(name)?,
        };
        path.symlink_metadata()?;
        let known = self.paths.iter().position(|known| known.as_ref() == Some(&path));
        Ok(Handle(known.unwrap_or_else(|| {
            self.paths.push(Some(path));
            self.paths.len() - 1
        }) as u32))
    }

    pub fn attributes(&self, file: Handle) -> Result<Attributes, Failure> {
        let about = self.path(file)?.symlink_metadata().map_err(|_| Failure::STALE)?;
        let (mode, links, device) = host::describe(&about);
        Ok(Attributes {
            kind: KINDS.iter().position(|&kind| kind == mode & KIND).map_or(0, |index| index as u32 + 1),
            mode,
            links,
            size: about.len(),
            device,
            changed: about.modified()?.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default(),
        })
    }

    /// A directory's names that come after `cookie`, as many as fit `room` bytes of a reply. Also says whether that
    /// was all of them. They go in the order of their handles, so a cookie keeps its meaning while files come and go.
    pub fn list(
        &mut self,
        directory: Handle,
        cookie: u64,
        room: u32,
    ) -> Result<(Vec<Listed>, bool), Failure> {
        const AROUND_THE_LIST: usize = 128;
        const AROUND_A_NAME: usize = 28;
        let entries = self.directory(directory)?.read_dir()?;
        let present: BTreeSet<_> = entries.filter_map(|entry| Some(entry.ok()?.path())).collect();
        let known: BTreeSet<_> = self.paths.iter().flatten().collect();
        let new: Vec<_> = present.iter().filter(|path| !known.contains(path)).cloned().map(Some).collect();
        self.paths.extend(new);

        let dots = [(directory, ".", 1), (self.look_up(Name(directory, ".."))?, "..", 2)];
        // For the others the cookie is the inode number: 3 or more, as the top is in no directory.
        let files = (0..).map(Handle).zip(&self.paths).filter_map(|(file, path)| {
            Some((file, present.get(path.as_ref()?)?.file_name()?.to_str()?, file.id()))
        });
        let (mut listed, mut used) = (Vec::new(), AROUND_THE_LIST);
        for (file, name, next) in dots.into_iter().chain(files).filter(|&(.., next)| u64::from(next) > cookie)
        {
            used += AROUND_A_NAME + name.len();
            if used > room.min(TRANSFER) as usize {
                return Ok((listed, false));
            }
            listed.push(Listed { id: file.id(), name: name.into(), next });
        }
        Ok((listed, true))
    }

    pub fn read(&self, file: Handle, offset: u64, count: u32) -> Result<Vec<u8>, Failure> {
        let (mut file, mut bytes) = (File::open(self.plain_file(file)?)?, Vec::new());
        file.seek(SeekFrom::Start(offset))?;
        file.take(count.min(TRANSFER).into()).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub fn read_link(&self, link: Handle) -> Result<Vec<u8>, Failure> {
        Ok(self.path(link)?.read_link()?.into_os_string().into_encoded_bytes())
    }

    pub fn write(&self, file: Handle, offset: u64, bytes: &[u8]) -> Result<(), Failure> {
        let mut file = File::options().write(true).open(self.plain_file(file)?)?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(file.write_all(bytes)?)
    }

    pub fn change(&self, file: Handle, changes: &Changes) -> Result<(), Failure> {
        let path = self.path(file)?;
        let about = path.symlink_metadata()?;
        if !about.is_file() && !about.is_dir() {
            return Ok(());
        }
        if let Some(size) = changes.size {
            File::options().write(true).open(path)?.set_len(size)?;
        }
        if let Some(time) = changes.changed {
            File::open(path)?.set_modified(time)?;
        }
        Ok(changes.mode.map_or(Ok(()), |mode| host::set_mode(path, mode & PERMISSIONS))?)
    }

    /// Makes a file, or unless it `must_be_new` takes the one that is there.
    pub fn create(&mut self, name: Name, must_be_new: bool, changes: &Changes) -> Result<Handle, Failure> {
        match File::create_new(self.place(name)?).map_err(Failure::from) {
            Err(Failure::EXISTS) if !must_be_new => {}
            created => drop(created?),
        }
        self.made(name, changes)
    }

    pub fn create_directory(&mut self, name: Name, changes: &Changes) -> Result<Handle, Failure> {
        fs::create_dir(self.place(name)?)?;
        self.made(name, changes)
    }

    pub fn create_symbolic_link(&mut self, name: Name, target: &str) -> Result<Handle, Failure> {
        host::symlink(target, self.place(name)?)?;
        self.look_up(name)
    }

    pub fn create_hard_link(&self, file: Handle, name: Name) -> Result<(), Failure> {
        Ok(fs::hard_link(self.plain_file(file)?, self.place(name)?)?)
    }

    pub fn remove(&mut self, name: Name, is_directory: bool) -> Result<(), Failure> {
        let path = self.place(name)?;
        if is_directory { fs::remove_dir(&path) } else { fs::remove_file(&path) }?;
        self.forget(&path);
        Ok(())
    }

    pub fn rename(&mut self, from: Name, to: Name) -> Result<(), Failure> {
        let (from, to) = (self.place(from)?, self.place(to)?);
        fs::rename(&from, &to)?;
        if from != to {
            self.forget(&to);
        }
        for path in self.paths.iter_mut().flatten() {
            if let Ok(below) = path.strip_prefix(&from) {
                *path = to.components().chain(below.components()).collect();
            }
        }
        Ok(())
    }

    fn made(&mut self, name: Name, changes: &Changes) -> Result<Handle, Failure> {
        let file = self.look_up(name)?;
        self.change(file, changes).map(|()| file)
    }

    fn forget(&mut self, gone: &Path) {
        self.paths.iter_mut().for_each(|path| drop(path.take_if(|path| path.starts_with(gone))));
    }

    /// A file's path, unless a directory on the way to it has become a link since it was looked up.
    fn path(&self, file: Handle) -> Result<&Path, Failure> {
        let path = self.paths.get(file.0 as usize).and_then(Option::as_deref);
        let is_direct = |parent: &Path| parent.canonicalize().is_ok_and(|real| real == parent);
        path.filter(|path| path.parent().is_none_or(is_direct)).ok_or(Failure::STALE)
    }

    fn directory(&self, file: Handle) -> Result<&Path, Failure> {
        let path = self.path(file)?;
        if path.symlink_metadata()?.is_dir() { Ok(path) } else { Err(Failure::NOT_A_DIRECTORY) }
    }

    fn plain_file(&self, file: Handle) -> Result<&Path, Failure> {
        let path = self.path(file)?;
        match path.symlink_metadata()? {
            about if about.is_file() => Ok(path),
            about if about.is_dir() => Err(Failure::IS_A_DIRECTORY),
            _ => Err(Failure::INVALID),
        }
    }

    /// The path of a name, which must be a single plain one.
    fn place(&self, Name(directory, name): Name) -> Result<PathBuf, Failure> {
        match Path::new(name).components().next() {
            Some(Component::Normal(first)) if first == name => Ok(self.directory(directory)?.join(name)),
            _ => Err(Failure::INVALID),
        }
    }
}

/// One line of a directory.
pub struct Listed {
    pub id: u32,
    pub name: String,
    /// Where the client goes on from.
    pub next: u32,
}

#[cfg(unix)]
mod host {
    use super::*;
    pub use std::os::unix::fs::symlink;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    /// The mode, the count of links and the device numbers.
    pub fn describe(about: &Metadata) -> (u32, u32, [u32; 2]) {
        (about.mode(), about.nlink() as u32, [about.rdev() as u32 >> 8 & 0xFFF, about.rdev() as u32 & 0xFF])
    }

    pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        fs::set_permissions(path, fs::Permissions::from_mode(mode))
    }
}

/// Without Unix's modes, everyone may do everything.
#[cfg(not(unix))]
mod host {
    use super::*;

    pub fn describe(about: &Metadata) -> (u32, u32, [u32; 2]) {
        let [file, directory, _, _, link, ..] = KINDS;
        let kind = if about.is_symlink() {
            link
        } else if about.is_dir() {
            directory
        } else {
            file
        };
        (kind | PERMISSIONS, 1, [0; 2])
    }

    pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
        Ok(())
    }

    pub fn symlink(_: &str, _: PathBuf) -> io::Result<()> {
        Err(io::ErrorKind::PermissionDenied.into())
    }
}
