//! An NFS server for one folder, with the two services that lead to it: the port mapper and the mount daemon.
//!
//! It speaks version 3 (RFC 1813), as Stepstone and today's Linux do, and version 2 (RFC 1094), as the U-Boot
//! ports and the vendor's kernels do. There is no locking, and every file belongs to root.

mod folder;
mod v2;
mod v3;
mod xdr;

use super::packet::UDP;
use folder::Folder;
use std::io::{self, ErrorKind};
use std::path::Path;
use xdr::{Arguments, Reply};

const PORT_MAPPER: u32 = 100_000;
const NFS: u32 = 100_003;
const MOUNT: u32 = 100_005;
const NFS_PORT: u16 = 2049;
/// Each program's port, for UDP and TCP alike, and its lowest and highest version.
const PROGRAMS: [(u32, u16, [u32; 2]); 3] =
    [(PORT_MAPPER, 111, [2, 2]), (NFS, NFS_PORT, [2, 3]), (MOUNT, 635, [1, 3])];

/// Words of an RPC header (RFC 5531).
const CALL: u32 = 0;
const REPLY: u32 = 1;
const RPC_VERSION: u32 = 2;
const ACCEPTED: u32 = 0;
const AUTH_NONE: u32 = 0;
const AUTH_UNIX: u32 = 1;
const SUCCESS: u32 = 0;
const NO_SUCH_PROGRAM: u32 = 1;
const NO_SUCH_VERSION: u32 = 2;
const NO_SUCH_PROCEDURE: u32 = 3;
const GARBAGE_ARGUMENTS: u32 = 4;

/// Procedures. Every program has the first, which does nothing.
const NULL: u32 = 0;
const GET_PORT: u32 = 3;
const ADD_MOUNT: u32 = 1;
const REMOVE_MOUNT: u32 = 3;
const REMOVE_ALL_MOUNTS: u32 = 4;

/// The status that starts the result of a procedure that worked.
const OK: u32 = 0;

/// Why a call has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Failure {
    Garbage,
    NoSuchProcedure,
    /// The number of the matching Unix error, for the most part.
    Status(u32),
}

impl Failure {
    const NOT_FOUND: Self = Self::Status(2);
    const IO: Self = Self::Status(5);
    const DENIED: Self = Self::Status(13);
    const EXISTS: Self = Self::Status(17);
    const NOT_A_DIRECTORY: Self = Self::Status(20);
    const IS_A_DIRECTORY: Self = Self::Status(21);
    const INVALID: Self = Self::Status(22);
    const FULL: Self = Self::Status(28);
    const READ_ONLY: Self = Self::Status(30);
    const NOT_EMPTY: Self = Self::Status(66);
    const STALE: Self = Self::Status(70);
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound => Self::NOT_FOUND,
            ErrorKind::PermissionDenied => Self::DENIED,
            ErrorKind::AlreadyExists => Self::EXISTS,
            ErrorKind::NotADirectory => Self::NOT_A_DIRECTORY,
            ErrorKind::IsADirectory => Self::IS_A_DIRECTORY,
            ErrorKind::InvalidInput => Self::INVALID,
            ErrorKind::StorageFull => Self::FULL,
            ErrorKind::ReadOnlyFilesystem => Self::READ_ONLY,
            ErrorKind::DirectoryNotEmpty => Self::NOT_EMPTY,
            _ => Self::IO,
        }
    }
}

/// The NFS service. The board may change what is in its folder, and reaches nothing outside it.
pub struct Nfs {
    /// Whether NFS itself is offered over UDP too. Linux's server has that turned off unless it is asked.
    pub udp: bool,
    /// How many mounts have not been given back.
    pub mounts: usize,
    folder: Folder,
}

impl Nfs {
    pub(super) fn new(folder: &Path) -> io::Result<Self> {
        Ok(Self { udp: true, mounts: 0, folder: Folder::new(folder)? })
    }

    pub(super) fn listens_on(port: u16) -> bool {
        PROGRAMS.iter().any(|&(_, ours, _)| ours == port)
    }

    pub(super) fn offers(&self, port: u16, protocol: u32) -> bool {
        Self::listens_on(port) && (self.udp || (port, protocol) != (NFS_PORT, UDP.into()))
    }

    /// The reply to a call that came to `port`, unless it is no call at all.
    pub(super) fn answer(&mut self, port: u16, call: &[u8]) -> Option<Vec<u8>> {
        let mut call = Arguments(call);
        let mut header = [0; 6];
        for word in &mut header {
            *word = call.word().ok()?;
        }
        let [id, CALL, RPC_VERSION, program, version, procedure] = header else { return None };
        // The credentials and the verifier.
        for _ in 0..2 {
            call.word().and_then(|_| call.bytes()).ok()?;
        }

        let mut reply = Reply::default();
        reply.words(&[id, REPLY, ACCEPTED, AUTH_NONE, 0]);
        match PROGRAMS.iter().find(|&&(number, ours, _)| (number, ours) == (program, port)) {
            None => reply.words(&[NO_SUCH_PROGRAM]),
            Some(&(.., [lowest, highest])) if !(lowest..=highest).contains(&version) => {
                reply.words(&[NO_SUCH_VERSION, lowest, highest])
            }
            Some(_) => match self.run(program, version, procedure, &mut call) {
                Ok(result) => reply.words(&[SUCCESS]).fixed(&result.0),
                Err(Failure::Garbage) => reply.words(&[GARBAGE_ARGUMENTS]),
                Err(Failure::NoSuchProcedure) => reply.words(&[NO_SUCH_PROCEDURE]),
                Err(Failure::Status(status)) => {
                    let absent =
                        if (program, version) == (NFS, 3) { v3::absent_attributes(procedure) } else { 0 };
                    reply.words(&[SUCCESS, status]).words(&vec![0; absent])
                }
            },
        };
        Some(reply.0)
    }

    fn run(
        &mut self,
        program: u32,
        version: u32,
        procedure: u32,
        call: &mut Arguments,
    ) -> Result<Reply, Failure> {
        let mut result = Reply::default();
        match (program, procedure) {
            (_, NULL) => {}
            (PORT_MAPPER, GET_PORT) => _ = result.words(&[self.port(call)?.into()]),
            (MOUNT, ADD_MOUNT) => {
                let handle = self.folder.mount(call.text()?)?.bytes();
                self.mounts += 1;
                match version {
                    3 => result.words(&[OK]).bytes(&handle).words(&[1, AUTH_UNIX]),
                    _ => result.words(&[OK]).fixed(&handle),
                };
            }
            (MOUNT, REMOVE_MOUNT) => self.mounts = self.mounts.saturating_sub(1),
            (MOUNT, REMOVE_ALL_MOUNTS) => self.mounts = 0,
            (NFS, _) if version == 2 => v2::run(&mut self.folder, procedure, call, result.words(&[OK]))?,
            (NFS, _) => v3::run(&mut self.folder, procedure, call, result.words(&[OK]))?,
            _ => return Err(Failure::NoSuchProcedure),
        }
        Ok(result)
    }

    /// The port of the program that `call` asks for, or 0.
    fn port(&self, call: &mut Arguments) -> Result<u16, Failure> {
        let (program, _version, protocol) = (call.word()?, call.word()?, call.word()?);
        let port = PROGRAMS.iter().find(|&&(number, ..)| number == program).map(|&(_, port, _)| port);
        Ok(port.filter(|&port| self.offers(port, protocol)).unwrap_or(0))
    }
}
