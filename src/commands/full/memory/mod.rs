//! Commands that show, change and test memory.

mod map;
pub mod modify;

use super::copy::{self, in_pieces};
use super::nor_sectors;
use crate::board::console::{self, Hex};
use crate::board::{Board, ram};
use crate::commands::{Args, Command, Failure};
use crate::{errors, print, println};
use map::Window;
use stepstone_fast::crc::Crc32;
use stepstone_formats::load::Span;
use stepstone_hal::cpu;
use stepstone_shell::TEXT_LIMIT;
use zerocopy::FromBytes;

errors! {
    enum Error {
        TooWide(value: u32, bits: u32) => "{:x} needs more than {} bits",
        Differs(first: Hex, left: u32, second: Hex, right: u32) => "{} holds {:02x} but {} holds {:02x}",
        NotText(address: Hex) => "there is no text with a NUL after it at {}",
        WrongWord(address: Hex, found: Hex, wanted: Hex) => "{} holds {}, not {}",
    }
}

pub const COMMANDS: &[Command] = &[
    Command {
        name: "md",
        usage: "md[.b|.w|.l] ADDRESS [COUNT]",
        help: "show memory or registers\nCOUNT is in units of 1, 2 or 4 bytes, as the suffix says; 4 without one.",
        run: display,
    },
    Command {
        name: "mw",
        usage: "mw[.b|.w|.l] ADDRESS VALUE [COUNT]",
        help: "fill memory, or set a register",
        run: write,
    },
    Command {
        name: "cp",
        usage: "cp[.b|.w|.l] SOURCE TARGET COUNT",
        help: "copy memory, or write it to erased NOR",
        run: copy,
    },
    Command {
        name: "cmp",
        usage: "cmp[.b|.w|.l] ADDRESS ADDRESS COUNT",
        help: "compare memory",
        run: compare,
    },
    Command {
        name: "crc32",
        usage: "crc32 ADDRESS SIZE [TARGET]",
        help: "print the CRC-32 of memory, and store it at TARGET",
        run: checksum,
    },
    Command {
        name: "mtest",
        usage: "mtest [START [END [PATTERN [PASSES]]]]",
        help: "test free RAM, and lose what it holds",
        run: test,
    },
];

/// The bytes in a unit.
pub fn unit(args: &Args) -> Result<u32, Failure> {
    match args.suffix() {
        "b" => Ok(1),
        "w" => Ok(2),
        "l" | "" => Ok(4),
        _ => Err(args.misuse()),
    }
}

/// The last argument of `cp` and `cmp`, in bytes.
fn length(args: &Args) -> Result<u32, Failure> {
    args.at_most(3)?;
    Ok(args.hex(2)?.saturating_mul(unit(args)?))
}

fn display(_: &mut Board, args: &Args) -> Result<(), Failure> {
    const ROW: u32 = 16;
    const USUAL_COUNT: u32 = 0x40;
    args.at_most(2)?;
    let (unit, address, count) = (unit(args)?, args.hex(0)?, args.optional_hex(1)?);
    let window = Window::readable(address, unit, count.unwrap_or(1))?;
    let length = count.map_or(window.length().min(USUAL_COUNT * unit), |count| count * unit);
    for row in (0..length).step_by(ROW as usize) {
        console::check_interrupt()?;
        print!("{}:", Hex(address + row));
        let mut text = heapless::Vec::<u8, { ROW as usize }>::new();
        for offset in (row..row + ROW).step_by(unit as usize) {
            // A register is read once only, since reading may change it.
            let bytes = (offset < length).then(|| window.read(offset)).flatten().map(u32::to_le_bytes);
            print!(" ");
            for index in (0..unit as usize).rev() {
                match bytes {
                    Some(bytes) => print!("{:02x}", u32::from(bytes[index])),
                    None => print!("  "),
                }
            }
            for &byte in bytes.iter().flatten().take(unit as usize) {
                let _ = text.push(if matches!(byte, b' '..=b'~') { byte } else { b'.' });
            }
        }
        print!("    ");
        console::write_raw(&text);
        println!();
    }
    Ok(())
}

/// One unit of memory, or a register.
pub fn peek(address: u32, unit: u32) -> Result<u32, Failure> {
    Ok(Window::readable(address, unit, 1)?.read(0).unwrap_or_default())
}

/// The text that starts at `address` and ends with a NUL.
pub fn text_at(board: &Board, address: u32) -> Result<&str, Failure> {
    let bytes = board.ram.file(address)?;
    let length = bytes.iter().take(TEXT_LIMIT).take_while(|&&byte| byte != 0).count();
    let text = str::from_utf8(&bytes[..length]).ok().filter(|_| length < TEXT_LIMIT);
    Ok(text.ok_or(Error::NotText(Hex(address)))?)
}

fn write(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(3)?;
    poke(board, args.hex(0)?, unit(args)?, args.hex(1)?, args.optional_hex(2)?.unwrap_or(1))
}

/// Sets `count` units of RAM, or registers.
fn poke(board: &mut Board, address: u32, unit: u32, value: u32, count: u32) -> Result<(), Failure> {
    /// Copies of this many bytes are read from the cache.
    const CACHED: usize = 4096;
    if value.checked_shr(8 * unit).is_some_and(|excess| excess != 0) {
        return Err(Error::TooWide(value, 8 * unit).into());
    }
    if map::set_registers(address, unit, count, value)? {
        return Ok(());
    }
    map::refuse_bank_zero(address)?;
    let bytes = board.ram.get_mut(address, count.saturating_mul(unit))?;
    in_pieces("Writing", bytes.len() as u32, &mut |offset, count| {
        let piece = &mut bytes[offset..][..count];
        let mut filled = unit as usize;
        piece[..filled].copy_from_slice(&value.to_le_bytes()[..filled]);
        while filled < count {
            let more = filled.min(count - filled).min(CACHED);
            piece.copy_within(..more, filled);
            filled += more;
        }
        Ok(())
    })
}

fn copy(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let (from, to, length) = (args.hex(0)?, args.hex(1)?, length(args)?);
    if ram::is_in_bank_zero(to) {
        nor_sectors::copy(board, from, to, length)
    } else {
        copy::to_ram(board, from, to, length)
    }
}

fn compare(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let (first, second, length) = (args.hex(0)?, args.hex(1)?, length(args)?);
    let (left, right) = (board.ram.readable(first, length)?, board.ram.readable(second, length)?);
    in_pieces("Comparing", length, &mut |offset, count| {
        let (left, right) = (&left[offset..][..count], &right[offset..][..count]);
        let Some(index) = left.iter().zip(right).position(|(a, b)| a != b) else { return Ok(()) };
        let at = (offset + index) as u32;
        let (left, right) = (u32::from(left[index]), u32::from(right[index]));
        Err(Error::Differs(Hex(first + at), left, Hex(second + at), right).into())
    })?;
    println!("All {} bytes are the same", length);
    Ok(())
}

fn checksum(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(3)?;
    let (address, length, target) = (args.hex(0)?, args.hex(1)?, args.optional_hex(2)?);
    let bytes = board.ram.readable(address, length)?;
    let mut crc = Crc32::new();
    in_pieces("Reading", length, &mut |offset, count| {
        crc.update(&bytes[offset..][..count]);
        Ok(())
    })?;
    println!(
        "crc32 for {} ... {} ==> {}",
        Hex(address),
        Hex((address + length).wrapping_sub(1)),
        Hex(crc.value())
    );
    if let Some(target) = target {
        // In U-Boot's byte order, so that `md.b` shows the digits as they were printed.
        board.ram.get_mut(target, 4)?.copy_from_slice(&crc.value().to_be_bytes());
    }
    Ok(())
}

fn test(board: &mut Board, args: &Args) -> Result<(), Failure> {
    /// Odd, so that every word gets a value of its own and an address fault shows; and large, so that
    /// all data lines change from word to word.
    const STEP: u32 = 0x9E37_79B9;
    args.at_most(4)?;
    let free = board.ram.free();
    let (start, end) =
        (args.optional_hex(0)?.unwrap_or(free.start), args.optional_hex(1)?.unwrap_or(free.end));
    let (pattern, passes) = (args.optional_hex(2)?.unwrap_or(0), args.optional_hex(3)?.unwrap_or(1));
    let length = end.saturating_sub(start) & !3;
    if board.named_file().is_some_and(|file| file.overlaps(Span::new(start, length))) {
        // `install root` would take the test's patterns for the file.
        board.forget_download();
    }
    let words = <[u32]>::mut_from_bytes(board.ram.get_mut(start, length)?).ok();
    let words = words.filter(|words| !words.is_empty() && passes > 0).ok_or_else(|| args.misuse())?;
    for pass in 0..passes {
        // The second series is the first inverted, so each bit is tried both ways.
        for (first, step) in [(pattern ^ pass, STEP), (!(pattern ^ pass), STEP.wrapping_neg())] {
            let mut value = first;
            in_pieces("Writing", length, &mut |offset, count| {
                value = write_series(&mut words[offset / 4..][..count / 4], value, step);
                Ok(())
            })?;
            cpu::flush_range(words.as_mut_ptr() as usize, length as usize);
            value = first;
            in_pieces("Reading", length, &mut |offset, count| {
                let piece = &words[offset / 4..][..count / 4];
                let sound = length_of_series(piece, value, step);
                value = value.wrapping_add(step.wrapping_mul(sound as u32));
                let Some(&found) = piece.get(sound) else { return Ok(()) };
                Err(Error::WrongWord(Hex(start + (offset + 4 * sound) as u32), Hex(found), Hex(value)).into())
            })?;
        }
    }
    println!("RAM {}-{} is sound", Hex(start), Hex(start + length));
    Ok(())
}

/// Fills `words` with values that grow by `step`, and returns the next one.
#[inline(never)]
fn write_series(words: &mut [u32], mut value: u32, step: u32) -> u32 {
    for word in words {
        *word = value;
        value = value.wrapping_add(step);
    }
    value
}

/// How many of `words` are as [`write_series`] left them.
#[inline(never)]
fn length_of_series(words: &[u32], mut value: u32, step: u32) -> usize {
    let mut sound = 0;
    while sound < words.len() && words[sound] == value {
        value = value.wrapping_add(step);
        sound += 1;
    }
    sound
}
