//! A board as it is shipped: with a locked console, a trusted key and a splash.

use stepstone_board_tests::pictures::{LOGO, PHOTO, Pattern, bmp, shows};
use stepstone_board_tests::{Board, Setup, fit};

/// What such a board says instead of opening its prompt.
pub(crate) const LOCKED: &str = "The console is locked";

const STOP_KEY: &str = "sesame";
/// From `printf sesame | sha256sum`.
const DIGEST: &str = "d0c04f4b1951e4aeaaec8223ed2039e542f3aae805a6fa7f6d794e5afff5d272";

/// The picture that it has, and the one that it gets, which takes several pages.
const PICTURES: [Pattern; 2] = [LOGO, PHOTO];
const SIZE: [usize; 2] = [64, 64];
/// Where a picture of that size is, in the middle of the T35 panel.
const CORNER: [usize; 2] = [88, 128];

/// Gives a board all three.
pub(crate) fn set_up(setup: Setup) -> Setup {
    setup
        .set("bootstopkeysha256", DIGEST)
        .set("bootdelay", "1")
        .set("trusted_key", fit::KEY)
        .set("panel", "t35")
        .splash(&picture(0))
}

/// The BMP file of a version of the splash.
pub(crate) fn picture(version: usize) -> Vec<u8> {
    bmp(SIZE, PICTURES[version])
}

/// Opens the prompt of a board that has just been switched on, and checks that it still trusts only its key.
pub(crate) fn unlock(board: &mut Board) {
    board.wait_for("Autoboot in 1 seconds");
    board.send(STOP_KEY);
    board.wait_for_prompt();
    board.refuses("go 32000000", "takes only what is signed");
}

/// What a panel shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splash {
    /// Nothing: it is dark.
    None,
    /// The whole of the picture that the board was shipped with.
    Old,
    /// The whole of the one that replaces it.
    New,
}

impl Splash {
    /// What a board shows, unless that is something else.
    pub(crate) fn of(board: &Board) -> Option<Self> {
        let screen = board.screen();
        if screen.dark.is_some() {
            return Some(Self::None);
        }
        let version = PICTURES.into_iter().position(|pattern| shows(&screen, CORNER, SIZE, pattern))?;
        Some([Self::Old, Self::New][version])
    }
}
