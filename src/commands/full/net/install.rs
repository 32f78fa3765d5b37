//! `netinstall`, which takes a file system from a server to flash without holding all of it in RAM.

use super::{Protocol, Served};
use crate::board::Board;
use crate::commands::full::incoming::pieces::Checked;
use crate::commands::full::{checks, takeover};
use crate::commands::{Args, Command, Failure};
use crate::errors;
use alloc::boxed::Box;
use stepstone_checks::Delivery;
use stepstone_storage::install::Install;
use stepstone_storage::partitions::Role;

pub const COMMAND: Command = Command {
    name: "netinstall",
    usage: "netinstall [-f] PARTITION tftp|nfs [SERVER:]FILE",
    help: "install a root or other file system of any size from a server\n\
           It is read twice: to check it as install does, and to write it. -f takes it despite a doubt, without asking.",
    run,
};

errors! {
    enum Error {
        NoFileSystem => "that partition holds no file system; download the file, and use install",
    }
}

fn run(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let first = usize::from(args.get(0) == Some("-f"));
    args.at_most(first + 3)?;
    let protocol =
        if args.choice(first + 1, &["tftp", "nfs"])?.0 == "nfs" { Protocol::Nfs } else { Protocol::Tftp };
    let (partition, origin) = (args.word(first)?, Served { protocol, name: Some(args.word(first + 2)?) });
    let (area, start) = (board.partition(partition)?, board.ram.free().start);
    if !matches!(area.role, Role::Root | Role::Other) {
        return Err(Error::NoFileSystem.into());
    }
    board.script.guard.allow_writing()?;
    board.start_download(Some(start));
    board.install = None;

    let (settings, delivery) = (&Box::new(board.settings.clone()), &mut Delivery::default());
    let checked = Checked::new(board, &origin, start, (partition, settings), delivery)?;
    let workspace = &mut checks::workspace_from(&mut board.ram, start)?;
    let review = delivery.review(board.flash.chip()?, settings, workspace)?;
    takeover::confirm_erasing(board, area, area.size())?;
    checks::accept(&review, first != 0)?;
    takeover::before_installing(board, area)?;
    checked.write(board, &|chip, settings, first, length| {
        review.apply(settings)?;
        let mut install = Install::check(chip, settings, partition, first, length)?;
        // The old root is marked as unfinished before the new one's settings are saved.
        install.start(chip, settings)?;
        review.save(chip, settings)?;
        Ok(install)
    })
}
