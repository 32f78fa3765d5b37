//! From a path to a file's handle.

use super::rpc::{Call, Client, Program, Reply};
use super::{Error, MAX_PATH, succeeded};
use alloc::vec::Vec;
use zerocopy::big_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, KnownLayout, transmute_ref};

const PORT_MAPPER: Program = Program { number: 100_000, version: 2, port: 111 };
const GET_PORT: u32 = 3;
const UDP: u32 = 17;

/// The other two programs, which have the same version.
const MOUNT: u32 = 100_005;
const NFS: u32 = 100_003;
const VERSION: u32 = 3;

const ADD_MOUNT: u32 = 1;
const REMOVE_MOUNT: u32 = 3;
const GET_ATTRIBUTES: u32 = 1;
const LOOK_UP: u32 = 3;
const READ_LINK: u32 = 5;

/// Kinds of file.
const PLAIN_FILE: u32 = 1;
const SYMBOLIC_LINK: u32 = 5;
const MAX_HANDLE: usize = 64;
const MAX_LINKS: u32 = 16;

/// What the server knows about a file.
#[derive(Clone, Copy, FromBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Attributes {
    kind: U32,
    _mode_links_and_owners: [u8; 16],
    pub size: U64,
    _room_device_numbers_and_last_read: [u8; 40],
    pub changed: U64,
    _attributes_changed: U64,
}

impl Attributes {
    pub fn read<'a>(reply: &mut Reply<'a>) -> Result<&'a Self, Error> {
        Ok(transmute_ref!(reply.array::<{ size_of::<Attributes>() }>()?))
    }
}

/// A file that can be read.
pub struct Found {
    pub nfs: Program,
    pub handle: Vec<u8>,
    pub attributes: Attributes,
}

enum Outcome {
    File(Found),
    /// A link led to this path.
    Elsewhere(Vec<u8>),
}

/// Finds the file at `path`. As in U-Boot, a link to an absolute path means that path on the server.
pub fn find(client: &mut Client, path: &str) -> Result<Found, Error> {
    let (mount, nfs) = (locate(client, MOUNT)?, locate(client, NFS)?);
    let mut path = if path.starts_with('/') { path.into() } else { [b"/", path.as_bytes()].concat() };
    for _ in 0..=MAX_LINKS {
        if path.len() > MAX_PATH {
            return Err(Error::PathTooLong);
        }
        let (end, directory) = mount_deepest(client, mount, &path)?;
        let outcome = walk(client, nfs, directory, &path, end);
        // A handle outlives its mount, which is only a line in the server's list. So nothing waits for the reply.
        let id = client.next_id();
        Call::new(mount, REMOVE_MOUNT).string(&path[..end]).send(client.link, id, &[])?;
        match outcome? {
            Outcome::File(found) => return Ok(found),
            Outcome::Elsewhere(target) => path = target,
        }
    }
    Err(Error::TooManyLinks)
}

fn locate(client: &mut Client, number: u32) -> Result<Program, Error> {
    let result = client.ask(Call::new(PORT_MAPPER, GET_PORT).words(&[number, VERSION, UDP, 0]))?;
    match Reply(&result).word()? as u16 {
        0 => Err(Error::NotOffered),
        port => Ok(Program { number, version: VERSION, port }),
    }
}

/// Mounts the file's own directory, or else the nearest above it that the server allows. Returns where that
/// directory ends in `path`, and its handle.
fn mount_deepest(client: &mut Client, mount: Program, path: &[u8]) -> Result<(usize, Vec<u8>), Error> {
    for slash in (0..path.len()).rev().filter(|&at| path[at] == b'/') {
        let end = slash.max(1);
        let result = client.ask(Call::new(mount, ADD_MOUNT).string(&path[..end]))?;
        if let Ok(mut result) = succeeded(Reply(&result)) {
            return Ok((end, handle(&mut result)?));
        }
    }
    Err(Error::NotExported)
}

/// Looks up the names in `path` from `start` on, beginning in the directory `place`.
fn walk(
    client: &mut Client,
    nfs: Program,
    mut place: Vec<u8>,
    path: &[u8],
    mut start: usize,
) -> Result<Outcome, Error> {
    for name in path[start..].split(|&byte| byte == b'/') {
        let (before, after) = (&path[..start], &path[start + name.len()..]);
        start += name.len() + 1;
        if name.is_empty() {
            continue;
        }
        let result = client.ask(Call::new(nfs, LOOK_UP).string(&place).string(name))?;
        place = handle(&mut succeeded(Reply(&result))?)?;
        // A look-up need not tell the attributes.
        let result = client.ask(Call::new(nfs, GET_ATTRIBUTES).string(&place))?;
        let attributes = *Attributes::read(&mut succeeded(Reply(&result))?)?;
        match attributes.kind.get() {
            PLAIN_FILE if after.is_empty() => {
                return Ok(Outcome::File(Found { nfs, handle: place, attributes }));
            }
            SYMBOLIC_LINK => {
                let result = client.ask(Call::new(nfs, READ_LINK).string(&place))?;
                let mut result = succeeded(Reply(&result))?;
                optional_attributes(&mut result)?;
                let target = result.string()?;
                let before = if target.starts_with(b"/") { &[] } else { before };
                return Ok(Outcome::Elsewhere([before, target, after].concat()));
            }
            _ => {}
        }
    }
    Err(Error::NotAFile)
}

pub fn optional_attributes<'a>(result: &mut Reply<'a>) -> Result<Option<&'a Attributes>, Error> {
    (result.word()? != 0).then(|| Attributes::read(result)).transpose()
}

fn handle(result: &mut Reply) -> Result<Vec<u8>, Error> {
    Some(result.string()?).filter(|handle| handle.len() <= MAX_HANDLE).map(Vec::from).ok_or(Error::Protocol)
}
