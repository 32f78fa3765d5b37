//! What a script such as `bootcmd` would do, as far as that shows without running it.

use crate::partitions::{Role, Slot, Table};
use crate::settings::Settings;
use stepstone_io::number::hex;
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// How deeply `run` is followed.
const DEPTH: u32 = 8;

/// The words that come before a command.
const KEYWORDS: [&str; 8] = ["if", "then", "elif", "else", "while", "until", "do", "!"];

/// A test of one command, which gets its name and its arguments.
type Test<'a> = &'a mut dyn FnMut(&str, &mut dyn Iterator<Item = &str>) -> bool;

/// The commands of a script. Quotes are not heeded: in a boot script, they hold more commands or plain words.
pub(crate) fn commands(script: &str) -> impl Iterator<Item = &str> {
    script.split([';', '&', '|', '\n']).map(str::trim_ascii).filter(|command| !command.is_empty())
}

/// Whether every command passes `test`, in the script and in those that it runs. Scripts nested too deeply fail.
pub(crate) fn all_pass(script: &str, settings: &Settings, test: Test) -> bool {
    walk(script, settings, test, DEPTH)
}

fn walk(script: &str, settings: &Settings, test: Test, depth: u32) -> bool {
    commands(script).all(|command| {
        let mut words = command.split_ascii_whitespace().skip_while(|word| KEYWORDS.contains(word));
        match words.next() {
            // A variable that is not set yet is one that the script sets.
            Some("run") => words
                .filter_map(|name| settings.get(name))
                .all(|inner| depth > 0 && walk(inner, settings, test, depth - 1)),
            Some(name) => test(name, &mut words),
            None => true,
        }
    })
}

/// Why `bootcmd` would not start a kernel. A line from U-Boot has the old kernel's size and place written in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// It reads only this many bytes.
    Short(u32),
    /// It reads one slot, whichever has its turn.
    OneSlot,
}

impl uDisplay for Flaw {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match *self {
            Self::Short(size) => uwrite!(f, "bootcmd reads only the first {:#x} bytes of this kernel", size),
            Self::OneSlot => {
                f.write_str("bootcmd reads one slot only, so it would not start an update in the other")
            }
        }?;
        f.write_str("; set bootcmd to bootnand, and save it")
    }
}

/// What keeps `bootcmd` from starting a kernel of `length` bytes in `slot`, if it reads kernels from NAND at all.
pub fn flaw(settings: &Settings, table: &Table, slot: Option<Slot>, length: u32) -> Option<Flaw> {
    let mut found = None;
    let all_are_flawed = all_pass(settings.get("bootcmd")?, settings, &mut |name, words| {
        let (place, size) = match [words.next(), words.next(), words.next(), words.next()] {
            [Some(action), _, Some(place), size] if name == "nand" && action.starts_with("read") => {
                (place, size)
            }
            [_, _, Some(offset), _] if name.starts_with("nboot") => (offset, None),
            _ => return !name.starts_with("nboot") && name != "bootnand",
        };
        let (Role::Kernel, only) = meaning(table, place) else { return true };
        found = if only.zip(slot).is_some_and(|(only, slot)| only != slot) {
            Some(Flaw::OneSlot)
        } else {
            size.and_then(hex).filter(|&size| size < length).map(Flaw::Short)
        };
        found.is_some()
    });
    found.filter(|_| all_are_flawed)
}

/// The role of the partition at an offset or with a name, and its slot, unless that is whichever boots.
fn meaning(table: &Table, place: &str) -> (Role, Option<Slot>) {
    let Some(start) = hex(place) else { return Role::of(place) };
    let area = table.partitions().iter().map(|partition| partition.area).find(|area| area.start == start);
    area.map_or((Role::Other, None), |area| (area.role, area.slot.or(Some(Slot::A))))
}
