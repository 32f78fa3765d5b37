//! Which of the runtime's weak symbols a program overrides.

use crate::Error;
use crate::elf::Elf;
use object::{Object, ObjectSymbol};

/// The one list of weak symbols.
const WEAK_LD: &str = include_str!("../../../crates/rt/weak.ld");

/// What a weak symbol is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WeakKind {
    /// It fits the runtime to a board.
    Hook,
    /// It handles an exception.
    Exception,
    /// It handles an interrupt.
    Interrupt,
}

/// A weak symbol of the runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Weak {
    /// The name that a program defines.
    pub name: &'static str,
    /// What it is for.
    pub kind: WeakKind,
    /// Whether this program defines it.
    pub overridden: bool,
}

/// Every weak symbol, in `weak.ld`'s order.
pub fn weak_symbols(elf: &[u8]) -> Result<Vec<Weak>, Error> {
    let file = Elf::parse(elf)?;
    file.symbol_by_name("__image_size").ok_or(Error::NotOnRuntime)?;
    // A symbol that `PROVIDE` made is a second name for the default, and has no size of its own.
    let overrides = |name, default| {
        file.symbol_by_name(name).is_some_and(|symbol| {
            symbol.size() != 0
                || file.symbol_by_name(default).is_none_or(|it| it.address() != symbol.address())
        })
    };
    Ok(declared()
        .map(|(kind, name, default)| Weak { name, kind, overridden: overrides(name, default) })
        .collect())
}

/// The kind, name and default of each `PROVIDE` statement.
fn declared() -> impl Iterator<Item = (WeakKind, &'static str, &'static str)> {
    const KINDS: [(WeakKind, &str); 3] = [
        (WeakKind::Hook, "__hook_"),
        (WeakKind::Exception, "__exception_"),
        (WeakKind::Interrupt, "__interrupt_"),
    ];
    WEAK_LD.split("PROVIDE(").skip(1).filter_map(|statement| {
        let (name, default) = statement.split_once(')')?.0.split_once(" = ")?;
        let (kind, _) = KINDS.into_iter().find(|(_, prefix)| default.starts_with(prefix))?;
        Some((kind, name, default))
    })
}
