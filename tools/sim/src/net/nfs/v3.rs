//! The procedures of NFS version 3. Where a reply may leave attributes out, it mostly does, and the client asks.

use super::Failure;
use super::folder::{BLOCKS, Changes, Folder, Handle, Name, TRANSFER};
use super::xdr::{Arguments, Reply};
use std::time::{Duration, SystemTime};

const GETATTR: u32 = 1;
const SETATTR: u32 = 2;
const LOOKUP: u32 = 3;
const ACCESS: u32 = 4;
const READLINK: u32 = 5;
const READ: u32 = 6;
const WRITE: u32 = 7;
const CREATE: u32 = 8;
const MKDIR: u32 = 9;
const SYMLINK: u32 = 10;
const MKNOD: u32 = 11;
const REMOVE: u32 = 12;
const RMDIR: u32 = 13;
const RENAME: u32 = 14;
const LINK: u32 = 15;
const READDIR: u32 = 16;
const READDIRPLUS: u32 = 17;
const FSSTAT: u32 = 18;
const FSINFO: u32 = 19;
const PATHCONF: u32 = 20;
const COMMIT: u32 = 21;

const NOT_SUPPORTED: Failure = Failure::Status(10_004);
/// What starts an optional value.
const ABSENT: u32 = 0;
const PRESENT: u32 = 1;
/// A directory's attributes before and after a change, both left out.
const UNTOLD_CHANGE: [u32; 2] = [ABSENT; 2];
/// How a file is created.
const UNCHECKED: u32 = 0;
const EXCLUSIVE: u32 = 2;
/// How a time is set.
const SERVER_TIME: u32 = 1;
const CLIENT_TIME: u32 = 2;
/// A write that needs no commit.
const FILE_SYNC: u32 = 2;
/// It changes when a server restarts, which this one never does.
const VERIFIER: u64 = 1;
/// Hard links, symbolic links, the same rules everywhere, and times that can be set.
const PROPERTIES: u32 = 0x1B;
const LONGEST_NAME: u32 = 255;

/// How many words follow the status of a failed call, to say that no attributes come with it.
pub fn absent_attributes(procedure: u32) -> usize {
    match procedure {
        GETATTR => 0,
        SETATTR | WRITE..=RMDIR | COMMIT => 2,
        LINK => 3,
        RENAME => 4,
        _ => 1,
    }
}

pub fn run(
    folder: &mut Folder,
    procedure: u32,
    call: &mut Arguments,
    reply: &mut Reply,
) -> Result<(), Failure> {
    let file = Handle::parse(call.bytes()?)?;
    match procedure {
        GETATTR => describe(folder, file, reply)?,
        SETATTR => {
            folder.change(file, &changes(call)?)?;
            describe(folder, file, reply.words(&[ABSENT, PRESENT]))?
        }
        LOOKUP => {
            let found = folder.look_up(Name(file, call.text()?))?;
            describe(folder, found, reply.bytes(&found.bytes()).words(&[PRESENT]))?.words(&[ABSENT])
        }
        // Everything that is asked for is granted, until the host refuses it.
        ACCESS => describe(folder, file, reply.words(&[PRESENT]))?.words(&[call.word()?]),
        READLINK => reply.words(&[ABSENT]).bytes(&folder.read_link(file)?),
        READ => {
            let offset = call.long()?;
            let bytes = folder.read(file, offset, call.word()?)?;
            let at_end = offset + bytes.len() as u64 >= folder.attributes(file)?.size;
            describe(folder, file, reply.words(&[PRESENT]))?
                .words(&[bytes.len() as u32, at_end.into()])
                .bytes(&bytes)
        }
        WRITE => {
            let (offset, _count, _how, bytes) = (call.long()?, call.word()?, call.word()?, call.bytes()?);
            folder.write(file, offset, bytes)?;
            describe(folder, file, reply.words(&[ABSENT, PRESENT]))?;
            reply.words(&[bytes.len() as u32, FILE_SYNC]).longs(&[VERIFIER])
        }
        CREATE | MKDIR | SYMLINK => {
            let made = make(folder, procedure, Name(file, call.text()?), call)?;
            reply.words(&[PRESENT]).bytes(&made.bytes());
            describe(folder, made, reply.words(&[PRESENT]))?.words(&UNTOLD_CHANGE)
        }
        REMOVE | RMDIR => {
            folder.remove(Name(file, call.text()?), procedure == RMDIR)?;
            reply.words(&UNTOLD_CHANGE)
        }
        RENAME => {
            folder.rename(Name(file, call.text()?), Name(Handle::parse(call.bytes()?)?, call.text()?))?;
            reply.words(&UNTOLD_CHANGE).words(&UNTOLD_CHANGE)
        }
        LINK => {
            folder.create_hard_link(file, Name(Handle::parse(call.bytes()?)?, call.text()?))?;
            reply.words(&[ABSENT]).words(&UNTOLD_CHANGE)
        }
        READDIR => {
            let (cookie, _verifier, room) = (call.long()?, call.long()?, call.word()?);
            let (entries, at_end) = folder.list(file, cookie, room)?;
            reply.words(&[ABSENT]).longs(&[VERIFIER]);
            for entry in entries {
                reply
                    .words(&[PRESENT])
                    .longs(&[entry.id.into()])
                    .bytes(entry.name.as_bytes())
                    .longs(&[entry.next.into()]);
            }
            reply.words(&[ABSENT, at_end.into()])
        }
        FSSTAT => {
            let (bytes, files) = (u64::from(BLOCKS) * u64::from(TRANSFER), u64::from(BLOCKS));
            reply.words(&[ABSENT]).longs(&[bytes; 3]).longs(&[files; 3]).words(&[0])
        }
        FSINFO => {
            // The sizes of reads, writes and listings, the largest file, and a clock that counts nanoseconds.
            describe(folder, file, reply.words(&[PRESENT]))?;
            reply.words(&[TRANSFER; 7]).longs(&[i64::MAX as u64]).words(&[0, 1, PROPERTIES])
        }
        PATHCONF => {
            let (refuses_long_names, only_root_chowns, ignores_case, keeps_case) = (1, 1, 0, 1);
            reply.words(&[ABSENT, u16::MAX.into(), LONGEST_NAME]);
            reply.words(&[refuses_long_names, only_root_chowns, ignores_case, keeps_case])
        }
        COMMIT => reply.words(&UNTOLD_CHANGE).longs(&[VERIFIER]),
        // Linux falls back on READDIR.
        MKNOD | READDIRPLUS => return Err(NOT_SUPPORTED),
        _ => return Err(Failure::NoSuchProcedure),
    };
    Ok(())
}

fn make(folder: &mut Folder, procedure: u32, name: Name, call: &mut Arguments) -> Result<Handle, Failure> {
    match procedure {
        CREATE => match call.word()? {
            EXCLUSIVE => folder.create(name, true, &Changes::default()),
            how => folder.create(name, how != UNCHECKED, &changes(call)?),
        },
        MKDIR => folder.create_directory(name, &changes(call)?),
        _ => changes(call).and_then(|_| folder.create_symbolic_link(name, call.text()?)),
    }
}

fn describe<'r>(folder: &Folder, file: Handle, reply: &'r mut Reply) -> Result<&'r mut Reply, Failure> {
    const ROOT: u32 = 0;
    const FILE_SYSTEM: u64 = 1;
    let about = folder.attributes(file)?;
    let time = [about.changed.as_secs() as u32, about.changed.subsec_nanos()];
    reply.words(&[about.kind, about.mode & 0o7777, about.links, ROOT, ROOT]).longs(&[about.size; 2]);
    Ok(reply.words(&about.device).longs(&[FILE_SYSTEM, file.id().into()]).words([time; 3].as_flattened()))
}

fn changes(call: &mut Arguments) -> Result<Changes, Failure> {
    let mode = call.optional(Arguments::word)?;
    let _owner_and_group = (call.optional(Arguments::word)?, call.optional(Arguments::word)?);
    let (size, _read, changed) = (call.optional(Arguments::long)?, time(call)?, time(call)?);
    Ok(Changes { mode, size, changed })
}

fn time(call: &mut Arguments) -> Result<Option<SystemTime>, Failure> {
    Ok(match call.word()? {
        SERVER_TIME => Some(SystemTime::now()),
        CLIENT_TIME => Some(SystemTime::UNIX_EPOCH + Duration::new(call.word()?.into(), call.word()?)),
        _ => None,
    })
}
