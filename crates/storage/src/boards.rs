//! The boards that one image serves. The `board` setting picks a row.
//!
//! They share the crystal, the SDRAM, the console and the NAND controller's wiring, which is all that the
//! loader needs until it has read its settings.

use crate::partitions::default_mtdparts;
use stepstone_nand::Geometry;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// A pin of the SoC: `Pin(b'G', 3)` is GPG3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pin(pub u8, pub u8);

/// What sets a board apart.
#[derive(Debug)]
pub struct Model {
    /// Its value for the `board` setting.
    pub name: &'static str,
    /// The value of `machid` that its maker's kernels expect.
    pub machid: &'static str,
    /// The command line that its maker's system boots with.
    pub bootargs: &'static str,
    /// Its maker's partitions, as Linux numbers them. `None` stands for the usual ones, which depend on the chip.
    pub mtdparts: Option<&'static str>,
    /// Its first two keys, which are low while pressed.
    pub keys: [Pin; 2],
    /// Its LEDs, which are lit when low.
    pub leds: &'static [Pin],
    /// A pin that must be high to light its LCD, besides the panel's own power pin.
    pub backlight: Option<Pin>,
}

impl Model {
    /// What `board` is set to when nobody has typed it. The Mini2440 needs nothing.
    pub(crate) fn setting(&self) -> &'static str {
        if core::ptr::eq(self, &MINI2440) { "" } else { self.name }
    }

    /// The default settings that depend on the board. They are its maker's, so that its system boots unchanged.
    #[inline(never)]
    pub(crate) fn defaults(&self, geometry: Geometry) -> [(&'static str, &'static str); 3] {
        let mtdparts = self.mtdparts.unwrap_or(default_mtdparts(geometry));
        [("bootargs", self.bootargs), ("machid", self.machid), ("mtdparts", mtdparts)]
    }
}

/// The command line of a system whose root is the fourth partition.
const ROOT_IN_MTD3: &str = "noinitrd root=/dev/mtdblock3 init=/linuxrc console=ttySAC0";
/// The same for the third.
pub(crate) const ROOT_IN_MTD2: &str = "noinitrd root=/dev/mtdblock2 init=/linuxrc console=ttySAC0";

const LEDS_ON_PORT_B: &[Pin] = &[Pin(b'B', 5), Pin(b'B', 6), Pin(b'B', 7), Pin(b'B', 8)];

/// FriendlyARM's board, which is meant when `board` is not set.
pub static MINI2440: Model = Model {
    name: "mini2440",
    machid: "0x7cf",
    bootargs: ROOT_IN_MTD3,
    mtdparts: None,
    keys: [Pin(b'G', 0), Pin(b'G', 3)],
    leds: LEDS_ON_PORT_B,
    backlight: None,
};

/// 100ask's board.
pub static JZ2440: Model = Model {
    name: "jz2440",
    machid: "0x16a",
    bootargs: ROOT_IN_MTD3,
    mtdparts: Some("mtdparts=nand:256k(bootloader),128k(params),2m(kernel),-(root)"),
    keys: [Pin(b'F', 0), Pin(b'F', 2)],
    leds: &[Pin(b'F', 4), Pin(b'F', 5), Pin(b'F', 6)],
    backlight: Some(Pin(b'B', 0)),
};

/// EmbedSky's board.
pub static TQ2440: Model = Model {
    name: "tq2440",
    machid: "0xa8",
    bootargs: ROOT_IN_MTD2,
    mtdparts: Some("mtdparts=nand:256k(bios),3m@2m(kernel),-(root)"),
    keys: [Pin(b'F', 1), Pin(b'F', 4)],
    leds: LEDS_ON_PORT_B,
    backlight: None,
};

/// Every board.
pub static ALL: [&Model; 3] = [&MINI2440, &JZ2440, &TQ2440];

/// The board that a value of the `board` setting names.
pub fn named(value: Option<&str>) -> Option<&'static Model> {
    let Some(name) = value else { return Some(&MINI2440) };
    ALL.iter().copied().find(|model| model.name == name)
}

/// No board has that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unknown;

impl uDisplay for Unknown {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str("board must be one of:")?;
        ALL.iter().try_for_each(|model| uwrite!(f, " {}", model.name))
    }
}
