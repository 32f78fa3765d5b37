//! Commands that start a kernel or a program from RAM.

use super::from_ram::{boot_configuration, boot_from_ram, file_address, known_length};
use super::{copy, healing};
use crate::board::console::Hex;
use crate::board::{Board, ram};
use crate::boot::{self, program};
use crate::commands::start;
use crate::commands::{Args, Command, Failure};
use crate::{errors, print, println};
use stepstone_fit as fit;
use stepstone_formats::image::uimage::{self, Contents, Header};
use stepstone_formats::image::{self, HEAD_SIZE, Kind};
use stepstone_formats::load::{self, Companions, Span};
use stepstone_io::number::hex;
use stepstone_io::text::split_once;

errors! {
    enum Error {
        InitrdSize => "give the initrd as ADDRESS:SIZE",
        Companion(what: &'static str, address: Hex, error: load::Error) => "{} at {}: {}",
    }
}

pub const COMMANDS: &[Command] = &[
    Command {
        name: "bootm",
        usage: "bootm [ADDRESS[#CONFIGURATION] [INITRD[:SIZE]|- [DTB]]]",
        help: "boot a FIT image, uImage, zImage or Image in RAM",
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

/// The address of a file that is about to be started. One in NOR is copied to the top of free RAM first.
fn in_ram(board: &mut Board, address: u32) -> Result<u32, Failure> {
    board.allow_using(address)?;
    if !ram::is_in_bank_zero(address) {
        return Ok(address);
    }
    let file = board.ram.file(address)?;
    let length = image::check_kernel(file).map_or(file.len(), |(_, length)| length) as u32;
    copy::out_of_nor(board, address, length)
}

fn bootm(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(3)?;
    let (address, configuration) = match args.get(0).and_then(|word| split_once(word, b'#')) {
        Some(("", name)) => (file_address(board, None), Some(name)),
        Some((address, name)) => (hex(address).ok_or_else(|| args.misuse())?, Some(name)),
        None => (file_address(board, args.optional_hex(0)?), None),
    };
    let address = in_ram(board, address)?;
    let initrd = companion(board, args, 1, Contents::RAMDISK)?;
    let device_tree = companion(board, args, 2, Contents::DEVICE_TREE)?;
    boot_configuration(board, address, Companions { initrd, device_tree }, configuration)
}

/// The initrd or device tree that an argument of the form `ADDRESS[:SIZE]` names; empty for `-` or none.
fn companion(board: &mut Board, args: &Args, index: usize, contents: Contents) -> Result<Span, Failure> {
    let Some(word) = args.get(index).filter(|&word| word != "-") else { return Ok(Span::default()) };
    let number = |text| hex(text).ok_or_else(|| args.misuse());
    let (address, length) = match split_once(word, b':') {
        Some((address, size)) => (number(address)?, Some(number(size)?)),
        None => number(word).map(|address| (address, known_length(board, address)))?,
    };
    let place = in_ram(board, address)?;
    load::companion(&mut board.ram.memory(), place, length, contents).map_err(|error| match error {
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
    let length = healing::fetch_for_boot(board, range, address)?;
    println!("Read {} bytes to {}", length, Hex(address));
    Ok(board.downloaded(address, length)?)
}

fn bootelf(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let address = in_ram(board, file_address(board, args.optional_hex(0)?))?;
    let length = board.ram.length_at(address);
    let loaded = load::program(&mut board.ram.memory(), address, length).map_err(boot::Error::Load)?;
    println!("Loaded to {}", loaded.span);
    Ok(program::call(board, loaded.entry, &mut args.from(0))?)
}

fn go(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let address = args.hex(0)?;
    match Kind::of(board.ram.readable(address & !1, HEAD_SIZE as u32)?) {
        Kind::Elf => bootelf(board, args),
        // Tutorials start kernels this way, but a kernel needs its machine number and tags.
        Kind::ZImage | Kind::UImage | Kind::RawImage => {
            in_ram(board, address).and_then(|address| boot_from_ram(board, address, Companions::default()))
        }
        _ => start::go(board, args),
    }
}

fn iminfo(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(1)?;
    let address = file_address(board, args.optional_hex(0)?);
    let file = board.ram.file(address)?;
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
        Kind::DeviceTree => describe_fit(file, board.settings.get(fit::TRUSTED_KEY))?,
        Kind::Blank | Kind::Unknown => return Err(Failure::quiet()),
        _ => {}
    }
    Ok(())
}

/// Lists a FIT image's configurations, and fails unless each passes its checks.
fn describe_fit(file: &[u8], key: Option<&str>) -> Result<(), Failure> {
    let mut outcome = Ok(());
    for (name, is_default) in fit::configurations(file) {
        print!("  {}{}:", name, if is_default { " (default)" } else { "" });
        match fit::check(file, fit::Request { configuration: Some(name), key }) {
            Ok(checked) => {
                let roles = fit::Role::ALL.into_iter().filter(|&role| checked.part(role).is_ok());
                roles
                    .enumerate()
                    .for_each(|(index, role)| print!("{} {}", if index > 0 { "," } else { "" }, role.name()));
                let verdict = if checked.unhashed.is_some() { "a hash is missing" } else { "hashes OK" };
                println!("; {}{}", verdict, key.map_or("", |_| "; signature OK"));
            }
            Err(error) => {
                println!(" {}", error);
                outcome = Err(Failure::quiet());
            }
        }
    }
    outcome
}
