//! The text file on a card that says what to install or run.
//!
//! ```text
//! loader = stepstone.bin
//! kernel = zImage
//! root   = rootfs.jffs2
//! ```
//!
//! Superboot's `FriendlyARM.ini` reads the same way, with its own names for the keys.

use super::push_utf16;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// The longest file, in bytes.
pub const MAX_LEN: usize = 8192;

/// Room for the file as UTF-8.
pub type Text = heapless::Vec<u8, { MAX_LEN / 2 * 3 }>;

/// What a card asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Write the files to NAND.
    Install,
    /// Boot the kernel from the card, and write nothing.
    Run,
}

/// A checked install file. Paths start from the file's own directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan<'a> {
    /// What to do.
    pub action: Action,
    /// The path of the loader.
    pub loader: Option<&'a str>,
    /// The path of the kernel.
    pub kernel: Option<&'a str>,
    /// The path of the root file system.
    pub root: Option<&'a str>,
    /// The kernel's command line.
    pub bootargs: Option<&'a str>,
    /// Whether the beeper tells the result too. The LEDs always do.
    pub beeper: bool,
}

/// What is wrong with an install file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// It is longer than [`MAX_LEN`].
    TooLong,
    /// It names no file for its action.
    Empty,
    /// This line, counted from 1, is at fault.
    Line(u32, Fault),
}

/// What is wrong with a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It is not a known key, `=` and a value.
    Key,
    /// An earlier line has the same key.
    Repeated,
    /// The value holds control characters, or is neither UTF-8 nor UTF-16.
    Encoding,
    /// The value asks for something that this loader does not do.
    Unsupported,
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        let text = match *self {
            Self::TooLong => "an install file is at most 8 KiB",
            Self::Empty => "nothing to do: add a line such as kernel = zImage",
            Self::Line(number, fault) => {
                uwrite!(f, "line {}: ", number)?;
                match fault {
                    Fault::Key => "expected loader, kernel, root, bootargs, action or status, then =",
                    Fault::Repeated => "this key was already given",
                    Fault::Encoding => "not plain text: save the file as UTF-8",
                    Fault::Unsupported => "only Action = Install or Run, OS = Linux and USBMode = No work",
                }
            }
        };
        f.write_str(text)
    }
}

#[derive(Clone, Copy)]
enum Key {
    Loader,
    Kernel,
    Root,
    Bootargs,
    Action,
    Status,
    System,
    UsbMode,
}

/// Each key under our name and Superboot's, in small letters and without punctuation.
const KEYS: [(&str, Key); 13] = [
    ("loader", Key::Loader),
    ("linuxbootloader", Key::Loader),
    ("kernel", Key::Kernel),
    ("linuxkernel", Key::Kernel),
    ("root", Key::Root),
    ("linuxrootfsinstallimage", Key::Root),
    ("bootargs", Key::Bootargs),
    ("linuxcommandline", Key::Bootargs),
    ("action", Key::Action),
    ("status", Key::Status),
    ("statustype", Key::Status),
    ("os", Key::System),
    ("usbmode", Key::UsbMode),
];

/// Starts of Superboot's keys that change nothing here: those of other systems, and
/// switches for what is always done (verifying) or never (erasing bad-block marks).
const IGNORED: [&str; 7] = [
    "windowsce",
    "android",
    "userbin",
    "verifynandwrite",
    "lowformat",
    "checkonebutton",
    "linuxrootfsrunimage",
];

impl<'a> Plan<'a> {
    /// Reads `file` in any encoding that Notepad offers. The result borrows from `text`.
    pub fn parse(file: &[u8], text: &'a mut Text) -> Result<Self, Error> {
        decode(file, text).ok_or(Error::TooLong)?;
        // Text copied from a web page has no-break spaces.
        for index in 1..text.len() {
            if let pair @ [0xc2, 0xa0] = &mut text[index - 1..=index] {
                pair.fill(b' ');
            }
        }
        let mut plan = Self {
            action: Action::Install,
            loader: None,
            kernel: None,
            root: None,
            bootargs: None,
            beeper: true,
        };
        let (mut rest, mut number, mut seen) = (text.as_slice(), 0, 0);
        while !rest.is_empty() {
            let (line, end) = rest
                .split_at(rest.iter().position(|byte| matches!(byte, b'\r' | b'\n')).unwrap_or(rest.len()));
            rest = match end {
                [b'\r', b'\n', rest @ ..] | [_, rest @ ..] | rest => rest,
            };
            number += 1;
            plan.take_line(line.trim_ascii(), &mut seen).map_err(|fault| Error::Line(number, fault))?;
        }
        let installs_something = plan.action == Action::Install && plan.loader.or(plan.root).is_some();
        if plan.kernel.is_some() || installs_something { Ok(plan) } else { Err(Error::Empty) }
    }

    fn take_line(&mut self, line: &'a [u8], seen: &mut u8) -> Result<(), Fault> {
        // Comments are never decoded: the factory's are in a Chinese code page.
        if matches!(line, [] | [b'#' | b';', ..] | [b'[', .., b']']) {
            return Ok(());
        }
        let equals = line.iter().position(|&byte| byte == b'=').ok_or(Fault::Key)?;
        let mut name = heapless::Vec::<u8, 48>::new();
        for byte in line[..equals].iter().filter(|byte| byte.is_ascii_alphanumeric()) {
            name.push(byte.to_ascii_lowercase()).map_err(|_| Fault::Key)?;
        }
        // Anything else in front would make `// kernel = old` count as a key.
        if !line[0].is_ascii_alphabetic() {
            return Err(Fault::Key);
        }
        if IGNORED.iter().any(|start| name.starts_with(start.as_bytes())) {
            return Ok(());
        }
        let &(_, key) = KEYS.iter().find(|(known, _)| *name == *known.as_bytes()).ok_or(Fault::Key)?;
        if *seen & 1 << key as u8 != 0 {
            return Err(Fault::Repeated);
        }
        *seen |= 1 << key as u8;

        let value = match without_comment(&line[equals + 1..]).trim_ascii() {
            [b'"', quoted @ .., b'"'] | quoted => quoted,
        };
        let plain = !value.iter().any(|&byte| byte.is_ascii_control() && byte != b'\t');
        let text = str::from_utf8(value).ok().filter(|_| plain).ok_or(Fault::Encoding)?;
        let given = (!text.is_empty()).then_some(text);
        let is = |word: &str| value.eq_ignore_ascii_case(word.as_bytes());
        match key {
            Key::Loader => self.loader = given,
            Key::Kernel => self.kernel = given,
            Key::Root => self.root = given,
            Key::Bootargs => self.bootargs = given,
            Key::Status => self.beeper = value.windows(4).any(|word| word.eq_ignore_ascii_case(b"beep")),
            Key::Action if is("run") => self.action = Action::Run,
            Key::Action if is("install") => {}
            Key::System if is("linux") => {}
            Key::UsbMode if is("no") => {}
            Key::Action | Key::System | Key::UsbMode => return Err(Fault::Unsupported),
        }
        Ok(())
    }
}

/// After a value, a comment starts with a blank and `#` or `;`, outside quotes.
fn without_comment(value: &[u8]) -> &[u8] {
    let mut quoted = false;
    let comment = value.windows(2).position(|pair| {
        quoted ^= pair[0] == b'"';
        !quoted && matches!(pair, [b' ' | b'\t', b'#' | b';'])
    });
    &value[..comment.unwrap_or(value.len())]
}

fn decode(file: &[u8], text: &mut Text) -> Option<()> {
    text.clear();
    let (pairs, unit): (_, fn([u8; 2]) -> u16) = match file {
        _ if file.len() > MAX_LEN => return None,
        [0xff, 0xfe, pairs @ ..] => (pairs, u16::from_le_bytes),
        [0xfe, 0xff, pairs @ ..] => (pairs, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, bytes @ ..] | bytes => return text.extend_from_slice(bytes).ok(),
    };
    push_utf16(text, &mut pairs.as_chunks().0.iter().copied().map(unit))
}
