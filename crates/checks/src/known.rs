//! The settings that mean something to the loader, and the values that can work.

use stepstone_io::number::{decimal, hex};
use stepstone_nand::Geometry;
use stepstone_picture::{Panel, panel};
use stepstone_storage::boards;
use stepstone_storage::settings::chosen::Choosable;
use stepstone_storage::settings::{self, Settings};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// The standard rates that the UART can make from its clocks.
const RATES: [u32; 11] = [1200, 2400, 4800, 9600, 19_200, 38_400, 57_600, 115_200, 230_400, 460_800, 921_600];
const RAM: core::ops::Range<u32> = 0x3000_0000..0x3400_0000;

/// Stands for what was chosen, where the user has typed the very value that an install would take for its own.
const NOTHING_CHOSEN: &str = "none";

/// Some names, what their values must be, and the test of that.
type Known = (&'static [&'static str], &'static str, fn(&str) -> bool);

const KNOWN: &[Known] = &[
    (&["baudrate"], "a standard rate from 1200 to 921600", |value| {
        decimal(value).is_some_and(|rate| RATES.contains(&rate))
    }),
    (&["machid"], "a hexadecimal number; the Mini2440's is 7cf", |value| hex(value).is_some()),
    (&["loadaddr"], "an address in RAM, such as 32000000", |value| {
        hex(value).is_some_and(|address| RAM.contains(&address))
    }),
    (&["bootdelay", "bootretry"], "a decimal number of seconds, which may be negative", |value| {
        decimal(value.strip_prefix('-').unwrap_or(value)).is_some()
    }),
    (&["bootcount", "bootlimit", "trial_seconds", "upgrade_available"], "a decimal number", |value| {
        decimal(value).is_some()
    }),
    (&["bootstopkeysha256"], "the 64 digits from sha256sum, after any SALT:", |value| {
        let digest = value.split_once(':').map_or(value, |(_, digest)| digest);
        digest.len() == 64 && digest.bytes().all(|digit| digit.is_ascii_hexdigit())
    }),
    (&["panel"], panel::CHOICES, |value| Panel::named(value).is_some()),
    (&[stepstone_fit::TRUSTED_KEY], "an RSA-2048 modulus of 512 hexadecimal digits", |value| {
        stepstone_fit::check_key(value).is_ok()
    }),
    (&["boot_slot"], "a or b", |value| matches!(value, "a" | "b" | "A" | "B")),
    (&["ipaddr", "serverip", "gatewayip", "netmask"], "four numbers, such as 192.168.1.2", |value| {
        count_bytes(value, '.', decimal) == Some(4)
    }),
    (&["ethaddr"], "six pairs of digits, the first even, such as 02:00:00:24:40:01", |value| {
        // An odd first byte would make it a group's address.
        count_bytes(value, ':', hex) == Some(6)
            && value.split(':').next().and_then(hex).is_some_and(|first| first % 2 == 0)
    }),
    (&["bootargs"], "one line, without quotes around it", |value| {
        !value.starts_with(['\'', '‘', '’', '“', '”']) && !value.contains(['\r', '\n'])
    }),
];

/// How many numbers `separator` parts in `value`, if each is one byte.
fn count_bytes(value: &str, separator: char, number: fn(&str) -> Option<u32>) -> Option<u32> {
    value.split(separator).try_fold(0, |count, part| u8::try_from(number(part)?).ok().map(|_| count + 1))
}

/// Why a value is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The setting with this name must be that.
    MustBe(&'static str, &'static str),
    /// There is no such board.
    Board(boards::Unknown),
    /// The settings themselves refuse it.
    Settings(settings::Error),
}

impl From<settings::Error> for Error {
    fn from(error: settings::Error) -> Self {
        Self::Settings(error)
    }
}

impl uDisplay for Error {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match self {
            Self::MustBe(name, form) => uwrite!(f, "{} must be {}", name, form),
            Self::Board(error) => error.fmt(f),
            Self::Settings(error) => error.fmt(f),
        }
    }
}

/// Refuses a value that cannot work. An empty one, which removes the setting, always can.
pub fn validate(name: &str, value: &str, geometry: Geometry) -> Result<(), Error> {
    for (names, form, suits) in KNOWN {
        if let Some(name) = names.iter().find(|known| **known == name)
            && !value.is_empty()
            && !suits(value.trim_ascii())
        {
            return Err(Error::MustBe(name, form));
        }
    }
    let mut alone = Settings::new();
    alone.set(name, value)?;
    Ok(alone.check(geometry)?)
}

/// Sets a variable as the user asks, if the value can work. No install changes it afterwards, until it is removed.
pub fn assign(settings: &mut Settings, name: &str, value: &str, geometry: Geometry) -> Result<(), Error> {
    validate(name, value, geometry)?;
    if name == "board" {
        return settings.set_board(value, geometry).map_err(Error::Board);
    }
    settings.set(name, value)?;
    Ok(claim(settings, name, value, geometry)?)
}

/// Notes that `value` is the user's own, if `name` is a setting that an install would otherwise choose.
pub fn claim(
    settings: &mut Settings,
    name: &str,
    value: &str,
    geometry: Geometry,
) -> Result<(), settings::Error> {
    let Some(setting) = Choosable::ALL.into_iter().find(|setting| setting.name == name) else {
        return Ok(());
    };
    let defaults = [Settings::default_of(name), setting.boards_default(settings, geometry)];
    settings.set(setting.record, if defaults.contains(&Some(value)) { NOTHING_CHOSEN } else { "" })
}
