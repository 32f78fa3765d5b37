//! The loaders under test, and how each is burned and set up.

use crate::conditions::{Conditions, KERNEL_OFFSET};
use crate::console::{COUNTDOWN, expect};
use crate::{barebox, factory};
use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use std::path::Path;
use stepstone_board_tests::{Board, Setup};
use stepstone_sim::Rule;

/// How U-Boot's prompt ends.
const U_BOOT_PROMPT: &str = "]# ";

/// How a loader takes its kernel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Habit {
    /// Stepstone: as `stepstone image` and `install` store it, with a checksum.
    Ours,
    /// A bare zImage where the factory's loaders look for it, with no set-up.
    Bare,
    /// vboot, with its fixed length cut to the kernel's.
    CutVboot,
    /// U-Boot: a bare zImage too, and `bootdelay` 0.
    UBoot,
    /// The same, reading only the kernel's length.
    CutUBoot,
    /// barebox: a bare kernel that it has stored itself, and no countdown.
    Barebox(barebox::Form),
}

#[derive(Clone)]
pub struct Loader {
    pub name: String,
    pub habit: Habit,
    pub image: Vec<u8>,
}

impl Loader {
    pub fn ours() -> Self {
        Self { name: "Stepstone".into(), habit: Habit::Ours, image: stepstone_board_tests::loader().to_vec() }
    }

    pub fn read(name: &str, habit: Habit, path: &Path) -> Result<Self> {
        let image = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let fits = !matches!(habit, Habit::Barebox(_)) || image.len() <= barebox::ROOM;
        ensure!(fits, "{} overflows barebox's {} KiB partition", path.display(), barebox::ROOM >> 10);
        Ok(Self { name: name.into(), habit, image })
    }

    pub fn is_ours(&self) -> bool {
        self.image == stepstone_board_tests::loader()
    }

    pub fn sha256(&self) -> String {
        Sha256::digest(&self.image).iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// A board with this loader and no kernel.
    pub fn setup(&self, conditions: Conditions) -> Setup {
        if self.is_ours() {
            return conditions.setup();
        }
        // Real boards forgive the peers these rules. Stepstone gets no such favour.
        conditions.setup().program(&self.image).config(|config| {
            config.relaxed = Rule::LEGACY.into();
            // They leave the chip its pauses only by being slow, which halved bus costs undo.
            config.relaxed.extend((conditions.bus_cost_percent < 100).then_some(Rule::NandDelay));
        })
    }

    /// A board that has just been switched on, with this loader and `kernel` burned.
    pub fn board(&self, conditions: Conditions, kernel: &[u8]) -> Result<Board> {
        let setup = self.setup(conditions);
        Ok(match self.habit {
            Habit::Ours => {
                let settings = conditions.bootargs.map(|line| [("nand_ecc", "hard"), ("bootargs", line)]);
                let set = |setup: Setup, (name, value)| setup.set(name, value);
                settings.into_iter().flatten().fold(setup, set).install("kernel", kernel).start()
            }
            Habit::Bare => setup.write("kernel", &factory::lay_out(conditions, kernel)).start(),
            Habit::CutVboot => {
                let image = cut(&self.image, kernel.len() as u32)?;
                setup.program(&image).write("kernel", &factory::lay_out(conditions, kernel)).start()
            }
            Habit::UBoot | Habit::CutUBoot => {
                let mut board = setup.write("kernel", kernel).start();
                stop_u_boot(&mut board)?;
                let mut lines =
                    Vec::from_iter(conditions.bootargs.map(|line| format!("setenv bootargs {line}")));
                lines.extend(["setenv bootdelay 0".to_owned(), "saveenv".to_owned()]);
                if self.habit == Habit::CutUBoot {
                    let length = kernel.len().next_multiple_of(conditions.part.page_size());
                    lines.insert(
                        0,
                        format!("setenv bootcmd 'nand read 30008000 {KERNEL_OFFSET:x} {length:x}; bootm'"),
                    );
                }
                for line in lines {
                    board.type_line(&line);
                    board.wait_for(U_BOOT_PROMPT);
                }
                board.power_cycle();
                board
            }
            Habit::Barebox(form) => {
                let mut board = setup.start();
                barebox::install(&mut board, conditions, form, kernel)?;
                board.power_cycle();
                board
            }
        })
    }
}

/// Takes U-Boot to its prompt, and says how that ends. Some builds show a menu first, which `q` leaves.
pub fn stop_u_boot(board: &mut Board) -> Result<&'static str> {
    const MENU: &str = "Selection:";
    expect(board, COUNTDOWN)?;
    board.send(" ");
    let texts = [U_BOOT_PROMPT, "MINI2440 # ", MENU];
    match texts[board.wait_for_any(&texts).0] {
        MENU => {
            board.send("q");
            board.wait_for(U_BOOT_PROMPT);
            Ok(U_BOOT_PROMPT)
        }
        prompt => Ok(prompt),
    }
}

/// vboot works out the third byte of its 0x500000 with one instruction; this makes it that of `length`.
fn cut(vboot: &[u8], length: u32) -> Result<Vec<u8>> {
    const ADD_TO_0X50: [u8; 4] = 0xE283_304A_u32.to_le_bytes();
    const MOV_R3: u32 = 0xE3A0_3000;
    let mut image = vboot.to_vec();
    let mut found: Vec<_> = image.as_chunks_mut().0.iter_mut().filter(|word| **word == ADD_TO_0X50).collect();
    ensure!(found.len() == 1, "this is not the vboot of docs/speed.md: cannot find its fixed length");
    *found[0] = (MOV_R3 | length.div_ceil(1 << 16)).to_le_bytes();
    Ok(image)
}
