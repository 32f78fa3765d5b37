//! The procedures of NFS version 2, whose handles have one length and whose sizes have 32 bits.

use super::Failure;
use super::folder::{BLOCKS, Changes, Folder, Handle, Name, TRANSFER};
use super::xdr::{Arguments, Reply};
use std::time::{Duration, SystemTime};

const GETATTR: u32 = 1;
const SETATTR: u32 = 2;
const LOOKUP: u32 = 4;
const READLINK: u32 = 5;
const READ: u32 = 6;
const WRITE: u32 = 8;
const CREATE: u32 = 9;
const REMOVE: u32 = 10;
const RENAME: u32 = 11;
const LINK: u32 = 12;
const SYMLINK: u32 = 13;
const MKDIR: u32 = 14;
const RMDIR: u32 = 15;
const READDIR: u32 = 16;
const STATFS: u32 = 17;

/// Stands for an attribute that is to stay as it is.
const UNCHANGED: u32 = u32::MAX;
/// In place of the microseconds, it asks for the server's time.
const SERVER_TIME: u32 = 1_000_000;

pub fn run(
    folder: &mut Folder,
    procedure: u32,
    call: &mut Arguments,
    reply: &mut Reply,
) -> Result<(), Failure> {
    let file = handle(call)?;
    match procedure {
        GETATTR => describe(folder, file, reply)?,
        SETATTR => {
            folder.change(file, &changes(call)?)?;
            describe(folder, file, reply)?;
        }
        LOOKUP | CREATE | MKDIR => {
            let name = Name(file, call.text()?);
            let found = match procedure {
                LOOKUP => folder.look_up(name),
                CREATE => folder.create(name, false, &changes(call)?),
                _ => folder.create_directory(name, &changes(call)?),
            }?;
            describe(folder, found, reply.fixed(&found.bytes()))?;
        }
        READLINK => _ = reply.bytes(&folder.read_link(file)?),
        READ => {
            describe(folder, file, reply)?;
            reply.bytes(&folder.read(file, call.word()?.into(), call.word()?)?);
        }
        WRITE => {
            let (_unused, offset, _total, bytes) = (call.word()?, call.word()?, call.word()?, call.bytes()?);
            folder.write(file, offset.into(), bytes)?;
            describe(folder, file, reply)?;
        }
        REMOVE | RMDIR => folder.remove(Name(file, call.text()?), procedure == RMDIR)?,
        RENAME => folder.rename(Name(file, call.text()?), Name(handle(call)?, call.text()?))?,
        LINK => folder.create_hard_link(file, Name(handle(call)?, call.text()?))?,
        SYMLINK => _ = folder.create_symbolic_link(Name(file, call.text()?), call.text()?)?,
        READDIR => {
            let (entries, at_end) = folder.list(file, call.word()?.into(), call.word()?)?;
            for entry in entries {
                reply.words(&[true.into(), entry.id]).bytes(entry.name.as_bytes()).words(&[entry.next]);
            }
            reply.words(&[false.into(), at_end.into()]);
        }
        STATFS => _ = reply.words(&[TRANSFER; 2]).words(&[BLOCKS; 3]),
        _ => return Err(Failure::NoSuchProcedure),
    }
    Ok(())
}

fn handle(call: &mut Arguments) -> Result<Handle, Failure> {
    Handle::parse(call.fixed(Handle::LENGTH)?)
}

fn describe(folder: &Folder, file: Handle, reply: &mut Reply) -> Result<(), Failure> {
    const ROOT: u32 = 0;
    const FILE_SYSTEM: u32 = 1;
    const SECTOR: u32 = 512;
    let about = folder.attributes(file)?;
    let (size, [major, minor]) = (about.size.try_into().unwrap_or(u32::MAX), about.device);
    let time = [about.changed.as_secs() as u32, about.changed.subsec_micros()];
    reply.words(&[about.kind, about.mode, about.links, ROOT, ROOT, size, TRANSFER, major << 8 | minor]);
    reply.words(&[size.div_ceil(SECTOR), FILE_SYSTEM, file.id()]).words([time; 3].as_flattened());
    Ok(())
}

fn changes(call: &mut Arguments) -> Result<Changes, Failure> {
    let mut words = [None; 8];
    for word in &mut words {
        *word = Some(call.word()?).filter(|&word| word != UNCHANGED);
    }
    let [mode, _owner, _group, size, _, _, seconds, microseconds] = words;
    let changed = seconds.map(|seconds| match microseconds {
        Some(SERVER_TIME) => SystemTime::now(),
        _ => SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.into()),
    });
    Ok(Changes { mode, size: size.map(u64::from), changed })
}
