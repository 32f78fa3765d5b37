//! The text file on a card that says what to install or run.
//!
//! ```text
//! kernel = zImage
//! root   = rootfs.jffs2
//! slots  = 2
//!
//! [settings]
//! bootdelay = -2
//! ```
//!
//! Superboot's `FriendlyARM.ini` reads the same way, with its own names for the keys.

mod line;

use alloc::string::String;
use alloc::vec::Vec;
use line::Line;
use stepstone_io::number;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// The longest file, in bytes.
pub const MAX_LEN: usize = 16 << 10;

/// What a card asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Action {
    /// Write the files to NAND.
    #[default]
    Install,
    /// Start the kernel or program from the card, and write nothing.
    Run,
}

/// A checked install file. Paths start from the file's own directory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// What to do.
    pub action: Action,
    /// The path of a whole NAND image. No other file comes with it.
    pub image: Option<String>,
    /// The path of the loader.
    pub loader: Option<String>,
    /// Whether Superboot's key named it. That usually names Superboot itself, which is then left out.
    pub loader_is_optional: bool,
    /// The path of the kernel.
    pub kernel: Option<String>,
    /// The path of its initrd.
    pub initrd: Option<String>,
    /// The path of its device tree.
    pub device_tree: Option<String>,
    /// The path of a flat program, in the kernel's place.
    pub program: Option<String>,
    /// Where that runs.
    pub address: Option<u32>,
    /// The path of the root file system.
    pub root: Option<String>,
    /// The path of the splash.
    pub splash: Option<String>,
    /// Whether the board is to have two slots or one. `None` keeps its layout.
    pub two_slots: Option<bool>,
    /// Names and values, in the file's order. An empty value removes a setting.
    pub settings: Vec<(String, String)>,
    /// Whether to install despite doubts that the result will boot, or that the board's data are safe.
    pub force: bool,
    /// Whether the beeper keeps quiet. The LEDs always tell the result.
    pub quiet: bool,
}

/// What is wrong with an install file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// It is longer than [`MAX_LEN`].
    TooLong,
    /// It names nothing for its action.
    Empty,
    /// It has the first key without the second.
    Needs(&'static str, &'static str),
    /// It has both of these keys.
    Clash(&'static str, &'static str),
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
    /// The value starts with a quote, and does not end with one.
    Quote,
    /// A `;` in a setting could start a comment or a second command.
    Semicolon,
    /// The value is not this.
    Expected(&'static str),
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        let text = match *self {
            Self::TooLong => "an install file is at most 16 KiB",
            Self::Empty => "nothing to do: add a line such as kernel = zImage",
            Self::Needs(key, other) => return uwrite!(f, "{} needs a line for {} too", key, other),
            Self::Clash(key, other) => {
                return uwrite!(f, "{} and {} do not go together: take one out", key, other);
            }
            Self::Line(number, fault) => {
                uwrite!(f, "line {}: ", number)?;
                match fault {
                    Fault::Key => {
                        "expected loader, kernel, initrd, dtb, root, splash, slots, image, program, address, action, \
                         force, status or a setting, then =; your own settings go under [settings]"
                    }
                    Fault::Repeated => "this key was already given",
                    Fault::Encoding => "not plain text: save the file as UTF-8",
                    Fault::Quote => "the quote at the start of the value is not closed at its end",
                    Fault::Semicolon => "put a value with ; in quotes, or start a comment with #",
                    Fault::Expected(what) => return uwrite!(f, "this value must be {}", what),
                }
            }
        };
        f.write_str(text)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Key {
    Image,
    Loader,
    Kernel,
    Initrd,
    DeviceTree,
    Program,
    Address,
    Root,
    Splash,
    Slots,
    Bootargs,
    Action,
    Force,
    Status,
    System,
    UsbMode,
}

/// Keys in small letters and without punctuation: ours, and Superboot's that hold for every system.
const KEYS: &[(&str, Key)] = &[
    ("image", Key::Image),
    ("loader", Key::Loader),
    ("kernel", Key::Kernel),
    ("initrd", Key::Initrd),
    ("dtb", Key::DeviceTree),
    ("program", Key::Program),
    ("address", Key::Address),
    ("root", Key::Root),
    ("splash", Key::Splash),
    ("slots", Key::Slots),
    ("bootargs", Key::Bootargs),
    ("action", Key::Action),
    ("force", Key::Force),
    ("status", Key::Status),
    ("statustype", Key::Status),
    ("os", Key::System),
    ("usbmode", Key::UsbMode),
];

/// Superboot's keys for one system. Its file has lines for all of them, and `OS` chooses.
const LINUX_KEYS: &[(&str, Key)] = &[
    ("linuxbootloader", Key::Loader),
    ("linuxkernel", Key::Kernel),
    ("linuxrootfsinstallimage", Key::Root),
    ("linuxcommandline", Key::Bootargs),
];
const PROGRAM_KEYS: &[(&str, Key)] = &[
    ("userbinbootloader", Key::Loader),
    ("userbinimage", Key::Program),
    ("userbinstartaddress", Key::Address),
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

impl Plan {
    /// Reads `file` in any encoding that Notepad offers. A setting that `is_known` needs no `[settings]` above it.
    pub fn parse(file: &[u8], is_known: fn(&str) -> bool) -> Result<Self, Error> {
        let text = line::decode(file)?;
        let lines = line::split(&text)?;
        let chooses_program = |line: &Line| {
            line.key() == b"os" && line.value(false).is_ok_and(|os| os.eq_ignore_ascii_case("userbin"))
        };
        let system = if lines.iter().any(chooses_program) { PROGRAM_KEYS } else { LINUX_KEYS };

        let (mut plan, mut seen) = (Self::default(), Vec::new());
        for line in &lines {
            let name = line.key();
            let among = |keys: &[(&str, Key)]| {
                keys.iter().find(|(known, _)| name == known.as_bytes()).map(|found| found.1)
            };
            let is_ignored =
                among(LINUX_KEYS).is_some() || IGNORED.iter().any(|start| name.starts_with(start.as_bytes()));
            let taken = match among(KEYS).or(among(system)) {
                Some(key) if seen.contains(&key) => Err(Fault::Repeated),
                Some(key) => {
                    seen.push(key);
                    plan.loader_is_optional |= key == Key::Loader && among(system).is_some();
                    line.value(false).and_then(|value| plan.take(key, value))
                }
                None if is_ignored && !line.is_setting => Ok(()),
                None => plan.take_setting(line, is_known),
            };
            taken.map_err(|fault| Error::Line(line.number, fault))?;
        }
        plan.check().map(|()| plan)
    }

    /// Whether it names a kernel, or a program in the place of one.
    pub fn has_kernel(&self) -> bool {
        self.kernel.is_some() || self.program.is_some()
    }

    fn take(&mut self, key: Key, value: &str) -> Result<(), Fault> {
        let path = (!value.is_empty()).then(|| value.into());
        let choice = |words: [&str; 2], expected| {
            words.iter().position(|word| value.eq_ignore_ascii_case(word)).ok_or(Fault::Expected(expected))
        };
        match key {
            Key::Image => self.image = path,
            Key::Loader => self.loader = path,
            Key::Kernel => self.kernel = path,
            Key::Initrd => self.initrd = path,
            Key::DeviceTree => self.device_tree = path,
            Key::Program => self.program = path,
            Key::Root => self.root = path,
            Key::Splash => self.splash = path,
            Key::Address => self.address = Some(number::hex(value).ok_or(Fault::Expected("like 30000000"))?),
            Key::Slots => self.two_slots = Some(choice(["1", "2"], "1 or 2")? == 1),
            Key::Bootargs if value.is_empty() => {}
            Key::Bootargs => self.settings.push(("bootargs".into(), line::straightened(value))),
            Key::Status => {
                self.quiet = !value.as_bytes().windows(4).any(|word| word.eq_ignore_ascii_case(b"beep"))
            }
            Key::Action => {
                self.action = [Action::Install, Action::Run][choice(["install", "run"], "Install or Run")?]
            }
            Key::Force => self.force = choice(["no", "yes"], "yes or no")? == 1,
            Key::System => _ = choice(["linux", "userbin"], "Linux or UserBin")?,
            Key::UsbMode => _ = choice(["no"; 2], "No")?,
        }
        Ok(())
    }

    fn take_setting(&mut self, line: &Line, is_known: fn(&str) -> bool) -> Result<(), Fault> {
        let name = str::from_utf8(line.name).map_err(|_| Fault::Encoding)?;
        // Like a key, a known setting may be written in any case. The user's own are as they are written.
        let name = match name.to_ascii_lowercase() {
            small if is_known(&small) => small,
            _ if line.is_setting || is_known(name) => name.into(),
            _ => return Err(Fault::Key),
        };
        if self.settings.iter().any(|(earlier, _)| *earlier == name) {
            return Err(Fault::Repeated);
        }
        self.settings.push((name, line::straightened(line.value(true)?)));
        Ok(())
    }

    fn check(&self) -> Result<(), Error> {
        let parts = [
            ("loader", self.loader.is_some()),
            ("kernel", self.kernel.is_some()),
            ("program", self.program.is_some()),
            ("root", self.root.is_some()),
            ("splash", self.splash.is_some()),
            ("slots", self.two_slots.is_some()),
        ];
        let part = parts.iter().find(|(_, given)| *given).map(|(key, _)| *key);
        let installs_something = part.is_some() || self.image.is_some() || !self.settings.is_empty();
        Err(match (self, part) {
            (Self { image: Some(_), .. }, Some(key)) => Error::Clash("image", key),
            (Self { kernel: Some(_), program: Some(_), .. }, _) => Error::Clash("kernel", "program"),
            (Self { initrd: Some(_), kernel: None, .. }, _) => Error::Needs("initrd", "kernel"),
            (Self { device_tree: Some(_), kernel: None, .. }, _) => Error::Needs("dtb", "kernel"),
            (Self { address: Some(_), program: None, .. }, _) => Error::Needs("address", "program"),
            (Self { action: Action::Run, kernel: None, program: None, .. }, _) => Error::Empty,
            _ if installs_something => return Ok(()),
            _ => Error::Empty,
        })
    }
}
