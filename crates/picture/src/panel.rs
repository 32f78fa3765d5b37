//! The TFT panels that were sold with these boards.
//!
//! The figures are those with which FriendlyARM's Linux 2.6.32 drives each panel. `at043`, the 4.3 inch panel of
//! the JZ2440, has those of Innolux's AT043TN13 data sheet.

/// One direction of a panel's scan, in pixels across or in lines down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scan {
    /// The part that shows.
    pub visible: u16,
    /// The length of the sync pulse: 1 to 256 pixels, or 1 to 64 lines.
    pub sync: u8,
    /// From the sync pulse to the visible part: 1 to 128 pixels, or at least 1 line.
    pub back_porch: u8,
    /// From the visible part to the next sync pulse: at least 1.
    pub front_porch: u8,
}

/// Which way up a panel wants its signals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Polarity {
    /// HSYNC and VSYNC pulse low.
    pub low_syncs: bool,
    /// The panel takes a pixel on the clock's rising edge.
    pub rising_clock: bool,
    /// VDEN is low while pixels come.
    pub low_enable: bool,
}

/// A TFT panel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Panel {
    /// The vendor's name for it, in lower case.
    pub name: &'static str,
    /// The time for a pixel. The controller comes as near to it as HCLK allows.
    pub pixel_ns: u8,
    /// A line.
    pub across: Scan,
    /// A frame.
    pub down: Scan,
    /// Its signals.
    pub polarity: Polarity,
}

const PLAIN: Polarity = Polarity { low_syncs: false, rising_clock: false, low_enable: false };
const LOW_SYNCS: Polarity = Polarity { low_syncs: true, ..PLAIN };
const RISING_CLOCK: Polarity = Polarity { rising_clock: true, ..LOW_SYNCS };
const ALL_INVERTED: Polarity = Polarity { low_enable: true, ..RISING_CLOCK };

const fn scan(visible: u16, [sync, back_porch, front_porch]: [u8; 3]) -> Scan {
    Scan { visible, sync, back_porch, front_porch }
}

macro_rules! panels {
    ($($id:ident $name:literal $width:literal $height:literal $ns:literal $across:tt $down:tt $polarity:ident;)*) => {
        impl Panel {
            $(
                #[doc = concat!("The panel `", $name, "`: ", $width, " by ", $height, " pixels.")]
                pub const $id: Self = Self {
                    name: $name,
                    pixel_ns: $ns,
                    across: scan($width, $across),
                    down: scan($height, $down),
                    polarity: $polarity,
                };
            )*

            /// Every panel that we know.
            pub const ALL: &[Self] = &[$(Self::$id),*];
        }

        /// Their names, as a message offers them.
        pub const CHOICES: &str = concat!("one of:", $(" ", $name),*);
    };
}

panels! {
    //               width height ns  [sync, back porch, front porch]
    //                                across          down
    N35     "n35"      240  320  100  [6, 37, 20]     [2, 2, 6]     LOW_SYNCS;
    T35     "t35"      240  320  170  [5, 26, 1]      [2, 2, 5]     ALL_INVERTED;
    X35     "x35"      240  320  170  [5, 26, 1]      [10, 1, 5]    ALL_INVERTED;
    TD35    "td35"     240  320  170  [5, 101, 1]     [10, 1, 2]    RISING_CLOCK;
    W35     "w35"      320  240  170  [2, 69, 5]      [2, 11, 5]    LOW_SYNCS;
    P35     "p35"      320  240  170  [2, 6, 13]      [3, 10, 2]    RISING_CLOCK;
    N43     "n43"      480  272  100  [6, 37, 20]     [2, 2, 6]     LOW_SYNCS;
    H43     "h43"      480  272  100  [2, 41, 6]      [2, 9, 9]     LOW_SYNCS;
    P43     "p43"      480  272  100  [2, 40, 4]      [2, 9, 10]    RISING_CLOCK;
    AT043   "at043"    480  272  100  [41, 2, 2]      [10, 2, 2]    LOW_SYNCS;
    L80     "l80"      640  480   80  [16, 16, 200]   [2, 2, 2]     PLAIN;
    A70     "a70"      800  480   40  [32, 68, 41]    [2, 26, 6]    LOW_SYNCS;
    S70     "s70"      800  480   40  [4, 42, 43]     [2, 21, 6]    LOW_SYNCS;
    S70D    "s70d"     800  480   40  [6, 82, 71]     [2, 30, 6]    LOW_SYNCS;
    VGA640  "vga640"   640  480   80  [16, 16, 200]   [2, 2, 2]     PLAIN;
    VGA800  "vga800"   800  600   80  [16, 16, 200]   [2, 2, 2]     PLAIN;
    VGA1024 "vga1024" 1024  768   80  [16, 16, 200]   [2, 2, 2]     PLAIN;
}

impl Panel {
    /// The panel of this name, in any letter case.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|panel| panel.name.eq_ignore_ascii_case(name))
    }

    /// Its width and height in pixels.
    pub const fn size(&self) -> [usize; 2] {
        [self.across.visible as usize, self.down.visible as usize]
    }

    /// How many pixels it has.
    pub const fn pixels(&self) -> usize {
        self.size()[0] * self.size()[1]
    }
}
