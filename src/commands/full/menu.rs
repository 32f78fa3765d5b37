//! supervivi's common jobs, each on the key that it has there.

use crate::board::Board;
use crate::board::console;
use crate::commands::{Args, Command, Failure};
use crate::{print, println};
use stepstone_io::text::CTRL_C;

pub const COMMANDS: &[Command] = &[Command {
    name: "menu",
    usage: "menu [serial]",
    help: "do common jobs by one key, as in supervivi\nFiles come by USB, or with serial by YMODEM.",
    run: menu,
}];

struct Job {
    key: u8,
    title: &'static str,
    /// Whether a file is downloaded first.
    downloads: bool,
    script: &'static str,
}

const JOBS: &[Job] = &[
    Job { key: b'v', title: "Install a loader", downloads: true, script: "install loader" },
    Job { key: b'k', title: "Install a kernel", downloads: true, script: "install kernel" },
    Job { key: b'y', title: "Install a root file system", downloads: true, script: "install root" },
    Job { key: b'a', title: "Install a program for 30000000", downloads: true, script: "install program" },
    Job { key: b'd', title: "Download and run", downloads: true, script: "go $fileaddr" },
    Job { key: b'z', title: "Download a kernel to RAM", downloads: true, script: "iminfo $fileaddr" },
    Job { key: b'g', title: "Boot it from RAM", downloads: false, script: "bootm $fileaddr" },
    Job { key: b'b', title: "Boot from NAND", downloads: false, script: "boot" },
    Job { key: b'x', title: "Erase all of NAND", downloads: false, script: "nand erase" },
    Job { key: b's', title: "Show the settings", downloads: false, script: "printenv" },
    Job { key: b'i', title: "Show the version", downloads: false, script: "version" },
];

fn menu(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(1)?;
    let download = if args.is_empty() { "usbslave" } else { args.choice(0, &["serial"]).map(|_| "loady")? };
    loop {
        for job in JOBS {
            println!("[{}] {}", char::from(job.key), job.title);
        }
        print!("[q] Back to the prompt\nYour choice: ");
        let key = loop {
            if let key @ (CTRL_C | b'!'..=b'~') = console::read_key() {
                break key.to_ascii_lowercase();
            }
        };
        println!();
        match JOBS.iter().find(|job| job.key == key) {
            Some(job) => {
                board.script.begin_line();
                let downloaded = args.shell.run(board, if job.downloads { download } else { "" });
                downloaded.and_then(|()| args.shell.run(board, job.script)).unwrap_or_else(Failure::report);
            }
            None if matches!(key, b'q' | CTRL_C) => {
                board.script.begin_line();
                if key == CTRL_C {
                    board.script.abort();
                }
                return Ok(());
            }
            None => println!("{} is not offered here; help at the prompt lists everything", char::from(key)),
        }
        println!();
    }
}
