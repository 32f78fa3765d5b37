//! The manual's commands that need outside programs or real Linux.

use std::path::Path;
use stepstone_interop::{stepstone, system};
use stepstone_manual::{Desk, Page, Runner, pages};

#[test]
fn the_manuals_commands_work_and_every_system_that_they_install_boots_to_a_shell() {
    let (stepstone, kernel) = (stepstone(), system::file("Image"));
    let run = |page: &Page| {
        Desk::run_page(page, Runner::Interop, Path::new(stepstone.get_program()), kernel.parent())
    };
    assert!(pages().iter().map(run).sum::<usize>() > 0);
}
