//! A client for NFS version 3 over UDP (RFC 1813), which reads one file.
//!
//! Three services on the server take part. The port mapper says where the other two listen, the mount daemon turns
//! a directory's path into a handle, and NFS itself looks names up and reads files by their handles.

mod find;
mod read;
mod rpc;

pub use read::File;

use crate::link;
use core::ops::Range;
use rpc::Reply;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// The longest path, in bytes.
pub const MAX_PATH: usize = 1024;
/// Where our end should be: by default, Linux serves only ports that are root's.
pub const CLIENT_PORTS: Range<u16> = 665..1024;

/// Why a download failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The network could not be used.
    Link(link::Error),
    /// The path is longer than [`MAX_PATH`].
    PathTooLong,
    /// A call was never answered.
    NoAnswer,
    /// The server fell silent part-way through the file.
    Stalled,
    /// The server has no NFS version 3 over UDP.
    NotOffered,
    /// No directory on the way to the file may be mounted.
    NotExported,
    /// There is no such file.
    NotFound,
    /// We may not read it.
    Denied,
    /// It is a directory or a device.
    NotAFile,
    /// Its symbolic links run in a circle.
    TooManyLinks,
    /// It was changed or removed while it was read.
    Changed,
    /// The server gave up, with this status.
    Status(u32),
    /// A reply made no sense.
    Protocol,
}

impl From<link::Error> for Error {
    fn from(error: link::Error) -> Self {
        Self::Link(error)
    }
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str(match *self {
            Self::Link(error) => return error.fmt(f),
            Self::PathTooLong => "a path is at most 1024 bytes",
            Self::NoAnswer => "no answer: check serverip, rpcbind, the NFS server and its firewall",
            Self::Stalled => "the server stopped sending: check the cable",
            Self::NotOffered => {
                "the server offers no NFS version 3 over UDP: on Linux, put udp=y under [nfsd] in /etc/nfs.conf"
            }
            Self::NotExported => "the server exports no such directory to this board: check the path and /etc/exports",
            Self::NotFound => "the server has no such file",
            Self::Denied => "the server denies access: check the file's permissions",
            Self::NotAFile => "that is a directory or a device, not a file",
            Self::TooManyLinks => "the path's symbolic links run in a circle",
            Self::Changed => "the file changed while it was read: fetch it again",
            Self::Status(status) => return uwrite!(f, "the server gave up with NFS error {}", status),
            Self::Protocol => "the server's reply makes no sense",
        })
    }
}

/// Reads the status with which every result of NFS and of the mount daemon starts.
fn succeeded(mut result: Reply) -> Result<Reply, Error> {
    const OK: u32 = 0;
    const NOT_OWNER: u32 = 1;
    const NO_ENTRY: u32 = 2;
    const NO_ACCESS: u32 = 13;
    const NOT_A_DIRECTORY: u32 = 20;
    const STALE: u32 = 70;
    Err(match result.word()? {
        OK => return Ok(result),
        NO_ENTRY | NOT_A_DIRECTORY => Error::NotFound,
        NOT_OWNER | NO_ACCESS => Error::Denied,
        STALE => Error::Changed,
        status => Error::Status(status),
    })
}
