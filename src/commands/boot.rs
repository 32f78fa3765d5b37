//! Commands that start a kernel or a program.

use crate::board::Board;
use crate::boot::{flash, linux, program};
use crate::console::Hex;
use crate::shell::{self, Args, Command, Failed};
use crate::{fail, println};
use stepstone_formats::image::uimage::{self, Contents, Header};
use stepstone_formats::image::{self, HEAD_SIZE, Kind};
use stepstone_formats::load::{self, Companions, Origin, Span};
use stepstone_io::number::hex;
use stepstone_io::text::split_once;
use stepstone_nand::Reader;

pub const COMMANDS: &[Command] = &[
    Command { name: "boot", usage: "boot", help: "run bootcmd", run: boot },
    Command {
        name: "bootnand",
        usage: "bootnand [PARTITION]",
        help: "boot the installed kernel, or the one in a partition",
        run: bootnand,
    },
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
    Command { name: "go", usage: "go ADDRESS [ARGUMENT...]", help: "call the code at an address", run: go },
    Command {
        name: "iminfo",
        usage: "iminfo [ADDRESS]",
        help: "describe and check a kernel in RAM",
        run: iminfo,
    },
];

fn boot(board: &mut Board, args: &Args) -> Result<(), Failed> {
    if args.len() > 0 {
        return Err(fail!("boot takes no arguments; bootm boots from RAM"));
    }
    shell::run_variable(board, "bootcmd")
}

fn bootnand(board: &mut Board, args: &Args) -> Result<(), Failed> {
    args.at_most(1)?;
    match args.get(0) {
        Some(name) => flash::partition(board, board.partition(name)?),
        None => flash::installed(board),
    }
}

/// The address in the first argument, or else that of the file last loaded.
fn file_address(board: &Board, args: &Args) -> Result<u32, Failed> {
    Ok(args.optional_hex(0)?.or(board.last_loaded).unwrap_or(board.load_address()))
}

/// The length of the file at `address`, if it was just downloaded. `filesize` may have outlived its file, so it
/// is believed only for one that has no header to say.
fn known_length(board: &Board, address: u32) -> Option<u32> {
    let is_raw =
        matches!(board.ram.get(address, HEAD_SIZE as u32).map(Kind::of), Ok(Kind::RawImage | Kind::Unknown));
    let named = board.named_file().filter(|file| is_raw && file.start == address);
    board.ram.length_at(address).or(named.map(Span::len))
}

fn bootm(board: &mut Board, args: &Args) -> Result<(), Failed> {
    args.at_most(3)?;
    let address = file_address(board, args)?;
    let initrd = companion(board, args, 1, Contents::RAMDISK)?;
    let device_tree = companion(board, args, 2, Contents::DEVICE_TREE)?;
    boot_from_ram(board, address, Companions { initrd, device_tree })
}

fn boot_from_ram(board: &mut Board, address: u32, companions: Companions) -> Result<(), Failed> {
    let origin = Origin::Ram { address, length: known_length(board, address) };
    let kernel = load::kernel(&mut board.ram.memory(), origin, companions).map_err(linux::refuse)?;
    // Loading may have overwritten it.
    board.forget_download();
    linux::boot(board, kernel, None)
}

/// The initrd or device tree that an argument of the form `ADDRESS[:SIZE]` names; empty for `-` or none.
fn companion(board: &mut Board, args: &Args, index: usize, contents: Contents) -> Result<Span, Failed> {
    let Some(word) = args.get(index).filter(|&word| word != "-") else { return Ok(Span::default()) };
    let number = |text| hex(text).ok_or_else(|| args.misuse());
    let (address, length) = match split_once(word, b':') {
        Some((address, size)) => (number(address)?, Some(number(size)?)),
        None => number(word).map(|address| (address, known_length(board, address)))?,
    };
    load::companion(&mut board.ram.memory(), address, length, contents).map_err(|error| match error {
        load::Error::UnknownLength => fail!("give the initrd as ADDRESS:SIZE"),
        _ => fail!("{} at {}: {}", contents.name(), Hex(address), error),
    })
}

fn nboot(board: &mut Board, args: &Args) -> Result<(), Failed> {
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
    board.downloaded(address, length)
}

fn bootelf(board: &mut Board, args: &Args) -> Result<(), Failed> {
    let address = file_address(board, args)?;
    let length = board.ram.length_at(address);
    let loaded = load::program(&mut board.ram.memory(), address, length).map_err(linux::refuse)?;
    println!("Loaded to {}", loaded.span);
    program::call(board, loaded.entry, &mut args.from(0))
}

fn go(board: &mut Board, args: &Args) -> Result<(), Failed> {
    let address = args.hex(0)?;
    match Kind::of(board.ram.get(address & !1, HEAD_SIZE as u32)?) {
        // Tutorials start kernels this way, but a kernel needs its machine number and tags.
        Kind::ZImage | Kind::UImage | Kind::RawImage => boot_from_ram(board, address, Companions::default()),
        Kind::Elf => bootelf(board, args),
        Kind::Unknown if address % 4 != 2 => program::call(board, address, &mut args.from(0)),
        _ => Err(fail!("there is no instruction at {}", Hex(address))),
    }
}

fn iminfo(board: &mut Board, args: &Args) -> Result<(), Failed> {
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
        Kind::Blank | Kind::Unknown => return Err(Failed),
        _ => {}
    }
    Ok(())
}
