//! Commands that start a kernel or a program from RAM.

use crate::board::Board;
use crate::board::console::Hex;
use crate::boot::{self, flash, program};
use crate::commands::start::{self, boot_from_ram, known_length};
use crate::commands::{Args, Command, Failure};
use crate::{errors, println};
use stepstone_formats::image::uimage::{self, Contents, Header};
use stepstone_formats::image::{self, HEAD_SIZE, Kind};
use stepstone_formats::load::{self, Companions, Span};
use stepstone_io::number::hex;
use stepstone_io::text::split_once;
use stepstone_nand::Reader;

errors! {
    enum Error {
        InitrdSize => "give the initrd as ADDRESS:SIZE",
        Companion(what: &'static str, address: Hex, error: load::Error) => "{} at {}: {}",
    }
}

pub const COMMANDS: &[Command] = &[
    Command {
        name: "bootm",
        usage: "bootm [ADDRESS [INITRD[:SIZE]|- [DTB]]]",
        help: "boot a uImage, zImage or Image in RAM",
        run: bootm,
    },
    Command {
        name: "bootz",
        usage: "bootz [ADDRESS [INITRD[:SIZE]|- [DTB]]]",
        help: "the same as bootm",
        run: bootm,
    },
    Command {
        name: "nboot",
        usage: "nboot[.e] [ADDRESS] [PARTITION]\nnboot[.e] ADDRESS 0 OFFSET",
        help: "read a kernel from NAND at its exact length, for bootm",
        run: nboot,
    },
    Command {
        name: "bootelf",
        usage: "bootelf [ADDRESS [ARGUMENT...]]",
        help: "load an ELF program and call it",
        run: bootelf,
    },
    Command { run: go, ..start::GO },
    Command {
        name: "iminfo",
        usage: "iminfo [ADDRESS]",
        help: "describe and check a kernel in RAM",
        run: iminfo,
    },
];

/// The address in the first argument, or else that of the file last loaded.
fn file_address(board: &Board, args: &Args) -> Result<u32, Failure> {
    Ok(args.optional_hex(0)?.or(board.last_loaded).unwrap_or(board.load_address()))
}

fn bootm(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(3)?;
    let address = file_address(board, args)?;
    let initrd = companion(board, args, 1, Contents::RAMDISK)?;
    let device_tree = companion(board, args, 2, Contents::DEVICE_TREE)?;
    boot_from_ram(board, address, Companions { initrd, device_tree })
}

/// The initrd or device tree that an argument of the form `ADDRESS[:SIZE]` names; empty for `-` or none.
fn companion(board: &mut Board, args: &Args, index: usize, contents: Contents) -> Result<Span, Failure> {
    let Some(word) = args.get(index).filter(|&word| word != "-") else { return Ok(Span::default()) };
    let number = |text| hex(text).ok_or_else(|| args.misuse());
    let (address, length) = match split_once(word, b':') {
        Some((address, size)) => (number(address)?, Some(number(size)?)),
        None => number(word).map(|address| (address, known_length(board, address)))?,
    };
    load::companion(&mut board.ram.memory(), address, length, contents).map_err(|error| match error {
        load::Error::UnknownLength => Error::InitrdSize.into(),
        _ => Error::Companion(contents.name(), Hex(address), error).into(),
    })
}

fn nboot(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(3)?;
    let address = args.get(0).and_then(hex);
    let range = match (address, args.get(usize::from(address.is_some())), args.optional_hex(2)?) {
        (Some(_), Some("0" | "nand0"), Some(offset)) => offset..board.flash.geometry().size(),
        (_, name, None) if args.len() <= 1 || address.is_some() => {
            board.partition(name.unwrap_or("kernel"))?.range()
        }
        _ => return Err(args.misuse()),
    };
    let address = board.start_download(address);
    let mut reader = Reader::new(board.flash.chip()?, range);
    let length = load::fetch(&mut reader, board.ram.room(address)?)?;
    flash::report_wear(&reader);
    println!("Read {} bytes to {}", length, Hex(address));
    Ok(board.downloaded(address, length)?)
}

fn bootelf(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let address = file_address(board, args)?;
    let length = board.ram.length_at(address);
    let loaded = load::program(&mut board.ram.memory(), address, length).map_err(boot::Error::Load)?;
    println!("Loaded to {}", loaded.span);
    Ok(program::call(board, loaded.entry, &mut args.from(0))?)
}

fn go(board: &mut Board, args: &Args) -> Result<(), Failure> {
    match Kind::of(board.ram.get(args.hex(0)? & !1, HEAD_SIZE as u32)?) {
        Kind::Elf => bootelf(board, args),
        _ => start::go(board, args),
    }
}

fn iminfo(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(1)?;
    let address = file_address(board, args)?;
    let length = board.ram.length_at(address).unwrap_or(board.ram.free().end.saturating_sub(address));
    let file = board.ram.get(address, length)?;
    let kind = Kind::of(file);
    println!("{} is {}", Hex(address), kind.name());
    match kind {
        Kind::UImage => {
            let header = Header::parse(file)?;
            println!("  name: {}\n  type: {}", header.name(), header.contents.name());
            println!("  compression: {}\n  size: {} bytes", header.compression.name(), header.size);
            println!("  load: {}\n  entry: {}", Hex(header.load), Hex(header.entry));
            uimage::check(file)?;
            println!("  checksum: OK");
        }
        Kind::ZImage => println!("  size: {} bytes", image::check_kernel(file)?.1),
        Kind::Blank | Kind::Unknown => return Err(Failure::QUIET),
        _ => {}
    }
    Ok(())
}
