//! The commands that gdb passes on after `monitor`.

use super::controls::{Action, COMMANDS};
use super::session::Session;
use crate::arguments;
use anyhow::{Result, anyhow, bail};
use stepstone_sim::Machine;

/// Carries out a command, and returns the lines to show.
pub fn obey(session: &mut Session, command: &str) -> Result<Vec<String>> {
    let machine = &mut session.machine;
    if let Some(action) = Action::parse(command, machine.model())? {
        session.perform(action);
        return Ok(Vec::new());
    }
    Ok(match command.split_whitespace().collect::<Vec<_>>()[..] {
        ["time"] => {
            vec![format!("{:?} of board time, {} instructions", machine.now(), machine.cpu().instructions())]
        }
        ["leds"] => vec![session.describe_signals()],
        ["register", name] => vec![format!("{:#010x}", machine.read_register(address(machine, name)?))],
        ["registers"] => registers(machine, ""),
        ["registers", prefix] => registers(machine, prefix),
        ["screenshot", ..] => {
            let path = command.trim().trim_start_matches("screenshot").trim_start();
            super::records::screenshot(machine, path.as_ref())?.into_iter().collect()
        }
        ["relax", rule] => {
            machine.relax(rule.parse()?);
            Vec::new()
        }
        _ => bail!(
            "commands: time, leds, register NAME|ADDRESS, registers [PREFIX], screenshot FILE, relax RULE, {COMMANDS}"
        ),
    })
}

fn address(machine: &Machine, text: &str) -> Result<u32> {
    let named = machine.register_names().into_iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    let address =
        named.map(|(_, address)| address).or(arguments::address(text).ok().map(|address| address & !3));
    address.ok_or_else(|| {
        anyhow!("{text:?} is neither a register's name nor an address; `monitor registers` lists them")
    })
}

fn registers(machine: &Machine, prefix: &str) -> Vec<String> {
    let names =
        machine.register_names().into_iter().filter(|(name, _)| name.starts_with(&prefix.to_uppercase()));
    names
        .map(|(name, address)| format!("{address:08x} {name:<14} {:#010x}", machine.read_register(address)))
        .collect()
}
