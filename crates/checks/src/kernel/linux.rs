//! What a Linux kernel was built with. Few carry their configuration, so this goes by their texts and tables.

use super::flash_driver::{Flash, Search};
use super::raw::Raw;
use alloc::string::String;
use alloc::vec::Vec;
use stepstone_formats::image::FileSystem;
use stepstone_formats::linux::MINI2440_MACHINE;
use stepstone_nand::ecc::Order;

const BANNER: &[u8] = b"Linux version ";

/// A board's description holds where its ATAGs are: an address before Linux 3.2, and an offset since.
const ATAGS: [u32; 2] = [0x3000_0100, 0x100];
/// Its number is followed, before Linux 2.6.37, by the address of its UART.
const UART0: u32 = 0x5000_0000;
const HIGHEST_MACHINE: u32 = 9999;

/// What a Linux kernel can do, and what it expects.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linux {
    /// Such as `6.1.0`.
    pub version: String,
    /// Whether it takes its partitions from the command line.
    pub obeys_mtdparts: bool,
    /// Whether it has a driver for this SoC's NAND controller.
    pub has_flash_driver: bool,
    /// Whether it has `/dev/mtdblock`.
    pub has_mtdblock: bool,
    /// The file systems that are built in.
    pub file_systems: Vec<FileSystem>,
    /// The numbers of its boards that have an S3C24xx in their names.
    pub machines: Vec<u32>,
    /// What its boards say of their NAND chips.
    flashes: Vec<Flash>,
}

impl Linux {
    /// Reads a raw Image. Gives `None` if it has no banner, and so is not Linux.
    pub(super) fn read(image: &[u8]) -> Option<Self> {
        let mut linux = Self::default();
        let (mut has_argument, mut has_parser, mut boards_choose_ecc) = (false, false, false);
        for text in texts(image) {
            // The linker lets a text share the end of a longer one.
            let is = |wanted: &str| text.ends_with(wanted.as_bytes());
            match text[text.len() - 1] {
                b'=' => has_argument |= is("mtdparts="),
                b't' => has_parser |= is("cmdlinepart"),
                b'd' => linux.has_flash_driver |= is("s3c2440-nand") || is("s3c24xx-nand"),
                b'k' => linux.has_mtdblock |= is("mtdblock"),
                b'\n' => {
                    boards_choose_ecc |= is("invalid ECC mode!\n");
                    if linux.version.is_empty() {
                        linux.version = version(text).unwrap_or_default().into();
                    }
                }
                b'2' | b's' => {
                    let is_new =
                        |system: &FileSystem| is(system.linux_name()) && !linux.file_systems.contains(system);
                    linux.file_systems.extend(FileSystem::ALL.into_iter().find(is_new));
                }
                _ => {}
            }
        }
        linux.obeys_mtdparts = has_argument && has_parser;
        if let Some(raw) = Raw::new(image) {
            let mut search = Search::new(raw);
            for (index, word) in image.as_chunks().0.iter().enumerate().skip(8) {
                let (at, word) = (4 * index, u32::from_le_bytes(*word));
                if word == ATAGS[0] || word == ATAGS[1] {
                    linux.machines.extend(machine(raw, at));
                }
                search.look(at, word);
            }
            linux.flashes = search.finish(boards_choose_ecc.then(|| release(&linux.version)));
        }
        Some(linux).filter(|linux| !linux.version.is_empty())
    }

    /// The order in which it reads and writes the ECC on the board with this number, if that can be told.
    pub fn ecc_order(&self, machine: u32) -> Option<Order> {
        let mut orders = self.flashes(machine).map(|flash| flash.order);
        orders.next().flatten().filter(|&first| orders.all(|order| order == Some(first)))
    }

    /// What the board with this number may say of its NAND chip: one thing, unless the kernel is for many boards.
    pub fn flashes(&self, machine: u32) -> impl Iterator<Item = &Flash> + Clone {
        let is_known = self.flashes.iter().any(|flash| flash.is_mini2440s);
        let is_wanted = machine == MINI2440_MACHINE;
        self.flashes
            .iter()
            .filter(move |flash| !is_known || self.flashes.len() == 1 || flash.is_mini2440s == is_wanted)
    }
}

/// Every run of at least four bytes that a NUL ends.
fn texts(image: &[u8]) -> impl Iterator<Item = &[u8]> {
    image.split(|&byte| byte == 0).filter(|text| text.len() >= 4)
}

/// The word after the banner's opening.
fn version(text: &[u8]) -> Option<&str> {
    let at = text.windows(BANNER.len()).position(|start| start[0] == BANNER[0] && start == BANNER)?;
    let word = text[at + BANNER.len()..].split(|byte| !byte.is_ascii_graphic()).next()?;
    str::from_utf8(word).ok().filter(|_| word.len() <= 64 && word.first().is_some_and(u8::is_ascii_digit))
}

/// A version's first two numbers.
fn release(version: &str) -> (u32, u32) {
    let number =
        |digits: &[u8]| digits.iter().take(3).fold(0, |sum, digit| 10 * sum + u32::from(digit - b'0'));
    let mut numbers = version.as_bytes().split(|byte| !byte.is_ascii_digit()).map(number);
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}

/// The number of the board whose description has its ATAGs at `at`, if there is one.
fn machine(raw: Raw, at: usize) -> Option<u32> {
    // Since Linux 3.0 a list of device trees comes between the name and the ATAGs.
    let is_ours =
        |&at: &usize| raw.name(at).is_some_and(|name| name.as_bytes().windows(2).any(|two| two == b"24"));
    let name = [at - 4, at - 8].into_iter().find(is_ours)?;
    let number = if raw.word(name - 8) == UART0 { raw.word(name - 12) } else { raw.word(name - 4) };
    (1..=HIGHEST_MACHINE).contains(&number).then_some(number)
}
