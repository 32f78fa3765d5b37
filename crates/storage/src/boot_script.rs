//! What a script such as `bootcmd` would do, as far as that shows without running it.

use crate::partitions::{Role, Table};
use crate::settings::Settings;
use stepstone_io::number::hex;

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

/// The most that `bootcmd` reads of the kernel, if it does so only by `nand read` with sizes that are written out.
pub fn kernel_bytes_read(settings: &Settings, table: &Table) -> Option<u32> {
    let is_kernel = |place: &str| {
        let mut areas = table.partitions().iter().map(|partition| partition.area);
        let area = hex(place).map_or(table.find(place).ok(), |start| areas.find(|area| area.start == start));
        area.is_some_and(|area| area.role == Role::Kernel)
    };
    let mut most = None;
    let is_fixed = all_pass(settings.get("bootcmd")?, settings, &mut |name, words| match [
        words.next(),
        words.next(),
        words.next(),
        words.next(),
    ] {
        [Some(action), _, Some(place), size] if name == "nand" && action.starts_with("read") => {
            !is_kernel(place) || size.and_then(hex).inspect(|&size| most = most.max(Some(size))).is_some()
        }
        _ => !name.starts_with("nboot") && name != "bootnand",
    });
    most.filter(|_| is_fixed)
}
