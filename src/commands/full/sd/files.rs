//! The commands that read files and directories, under each of U-Boot's names for them.

use super::slot;
use crate::board::Board;
use crate::board::console::{self, Output};
use crate::commands::full::incoming::{self, Incoming, Origin, Reader};
use crate::commands::{Args, Command, Failure};
use crate::{errors, print, println};
use alloc::string::String;
use stepstone_disk::{self as disk, Entry, File, Kind, Volume};
use stepstone_io::number;
use stepstone_shell::Terminal;

/// The three commands for one kind of file system, whose names start with `$prefix`.
macro_rules! family {
    ($prefix:literal, $kind:expr, $load:literal, $list:literal, $size:literal) => {
        &[
            Command {
                name: concat!($prefix, "load"),
                usage: concat!($prefix, "load mmc 0[:PARTITION] [ADDRESS [FILE [SIZE [OFFSET]]]]"),
                help: $load,
                run: |board, args| load(board, args, $kind),
            },
            Command {
                name: concat!($prefix, "ls"),
                usage: concat!($prefix, "ls [mmc 0[:PARTITION] [DIRECTORY]]"),
                help: $list,
                run: |board, args| list(board, args, $kind),
            },
            Command {
                name: concat!($prefix, "size"),
                usage: concat!($prefix, "size mmc 0[:PARTITION] FILE"),
                help: $size,
                run: |board, args| size(board, args, $kind),
            },
        ]
    };
}

pub const ANY: &[Command] = family!(
    "",
    Kind::Any,
    "read a file from the SD card\nThe defaults are the first partition that can be read, loadaddr, bootfile and the whole file.",
    "list files on the SD card",
    "set filesize to the size of a file on the SD card"
);
pub const FAT: &[Command] =
    family!("fat", Kind::Fat, "load, from FAT only", "ls, on FAT only", "size, on FAT only");
pub const EXT2: &[Command] =
    family!("ext2", Kind::Ext, "the same as ext4load", "the same as ext4ls", "the same as ext4size");
pub const EXT4: &[Command] = family!(
    "ext4",
    Kind::Ext,
    "load, from ext2, ext3 or ext4 only",
    "ls, on those only",
    "size, on those only"
);

errors! {
    enum Error {
        NoFile => "name a file, or set bootfile",
        Supervivi => "there is no load ram or load flash: use loady or usbslave, then install PARTITION or go ADDRESS",
        Interface => "files are read only from the SD card, which is mmc 0, or mmc 0:1 for its first partition",
        Offset(size: u32) => "the file has only {} bytes",
    }
}

/// A file on the card, or a part of one.
pub struct Stored<'a> {
    volume: &'a Volume,
    path: String,
    offset: u32,
    limit: u32,
}

impl<'a> Stored<'a> {
    /// The whole file.
    pub fn new(volume: &'a Volume, path: &str) -> Self {
        Self { volume, path: path.into(), offset: 0, limit: u32::MAX }
    }

    /// The whole file, to be read in any order.
    pub fn file(&self) -> Result<File, Failure> {
        Ok(self.volume.open(self.path.as_bytes())?)
    }
}

impl Origin for Stored<'_> {
    fn open(&self, board: &mut Board, reader: Reader) -> Result<(), Failure> {
        let mut file = self.file()?;
        if self.offset > file.size() {
            return Err(Error::Offset(file.size()).into());
        }
        file.seek(self.offset);
        reader(board, &mut Part { left: file.remaining().min(self.limit), file })
    }
}

struct Part {
    file: File,
    left: u32,
}

impl Incoming for Part {
    fn size(&self) -> Option<u32> {
        Some(self.left)
    }

    fn read(&mut self, into: &mut [u8]) -> Result<usize, Failure> {
        let length = into.len().min(self.left as usize);
        self.left -= length as u32;
        Ok(self.file.read(&mut into[..length])?)
    }
}

/// Mounts what a user calls `mmc 0:1`. As in U-Boot, the partition's number is hexadecimal, and without one, or with
/// `auto`, the first that suits is taken. Some U-Boot ports call the one slot 1.
pub fn mount(board: &mut Board, interface: &str, device: &str, kind: Kind) -> Result<Volume, Failure> {
    let partition = match (interface, device.as_bytes()) {
        ("mmc", [b'0' | b'1'] | [b'0' | b'1', b':'] | b"0:auto" | b"1:auto") => Some(0),
        ("mmc", [b'0' | b'1', b':', ..]) => device.get(2..).and_then(number::hex),
        _ => None,
    };
    let partition = partition.and_then(|number| number.try_into().ok()).ok_or(Error::Interface)?;
    Ok(Volume::mount(&slot::wake(board)?.0, partition, kind)?)
}

/// Whether the card has a file or a directory at `path`.
pub fn exists(board: &mut Board, interface: &str, device: &str, path: &str) -> bool {
    let found = |volume: Volume| {
        matches!(volume.open(path.as_bytes()), Ok(_) | Err(disk::Error::IsDirectory | disk::Error::IsSpecial))
    };
    mount(board, interface, device, Kind::Any).is_ok_and(found)
}

fn load(board: &mut Board, args: &Args, kind: Kind) -> Result<(), Failure> {
    if matches!(args.word(0)?, "ram" | "flash") {
        return Err(Error::Supervivi.into());
    }
    args.at_most(6)?;
    let (address, offset) = (args.optional_hex(2)?, args.optional_hex(5)?.unwrap_or(0));
    // As in U-Boot, a size of 0 means the whole file.
    let limit = args.optional_hex(4)?.filter(|&size| size != 0).unwrap_or(u32::MAX);
    let path = String::from(args.get(3).or(board.settings.get("bootfile")).ok_or(Error::NoFile)?);
    board.start_download(address);
    let volume = &mount(board, args.word(0)?, args.word(1)?, kind)?;
    incoming::download(board, &Stored { volume, path, offset, limit }, address)
}

fn size(board: &mut Board, args: &Args, kind: Kind) -> Result<(), Failure> {
    args.at_most(3)?;
    let file = mount(board, args.word(0)?, args.word(1)?, kind)?.open(args.word(2)?.as_bytes())?;
    Ok(board.note_size(file.size())?)
}

fn list(board: &mut Board, args: &Args, kind: Kind) -> Result<(), Failure> {
    args.at_most(3)?;
    let volume = mount(board, args.get(0).unwrap_or("mmc"), args.get(1).unwrap_or("0"), kind)?;
    let mut outcome = Ok(());
    volume.list(args.get(2).unwrap_or("").as_bytes(), &mut |name, entry| {
        show_name(name);
        match entry {
            Entry::File(size) => match u32::try_from(size) {
                Ok(size) => print!("  {} bytes", size),
                Err(_) => print!("  {} MiB", (size >> 20) as u32),
            },
            Entry::Directory => print!("/"),
            Entry::Link(target) => {
                print!(" -> ");
                show_name(target);
            }
            Entry::Special => {}
        }
        println!();
        outcome = console::check_interrupt();
        outcome.is_ok()
    })?;
    Ok(outcome?)
}

/// Shows a name, with nothing in it that a terminal would obey.
fn show_name(name: &[u8]) {
    for &byte in name {
        Output.show(&[if byte.is_ascii_control() { b'?' } else { byte }]);
    }
}
