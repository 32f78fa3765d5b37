//! Who is where in RAM during a boot, so that nothing lands on anything else.

use super::{Error, Span};

/// Linux frees an initrd by whole pages, and this suits every other alignment too.
const ALIGNMENT: u32 = 0x1000;

/// What a range of RAM is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The file being booted, as it was downloaded.
    File,
    /// The kernel or program, where it will be entered.
    Code,
    /// What Linux takes for itself before it looks at its initrd or device tree.
    Linux,
    /// The initial RAM disk.
    Initrd,
    /// The device tree as it was given.
    DeviceTree,
    /// The ATAG list, or the device tree as Linux will see it.
    Tags,
    /// What `mem=` on the command line keeps from Linux.
    Hidden,
}

impl Role {
    const ALL: [Self; 7] =
        [Self::File, Self::Code, Self::Linux, Self::Initrd, Self::DeviceTree, Self::Tags, Self::Hidden];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Code => "code",
            Self::Linux => "unpacked kernel",
            Self::Initrd => "initrd",
            Self::DeviceTree => "device tree",
            Self::Tags => "tags",
            Self::Hidden => "what mem= hides",
        }
    }
}

/// Copies a range of RAM to an address, or only pretends to.
pub(super) type Mover<'a> = &'a mut dyn FnMut(Span, u32) -> Option<()>;

/// The range that each [`Role`] holds; empty for one that holds nothing.
#[derive(Clone, Debug)]
pub(super) struct Layout {
    free: Span,
    held: [Span; Role::ALL.len()],
}

impl Layout {
    pub fn new(free: Span) -> Self {
        Self { free, held: Default::default() }
    }

    pub fn get(&self, role: Role) -> Span {
        self.held[role as usize]
    }

    /// Gives `span` to `role`, whoever else is there.
    pub fn set(&mut self, role: Role, span: Span) {
        self.held[role as usize] = span;
    }

    /// Refuses a `span` that is not all in free RAM.
    pub fn check(&self, role: Role, span: Span) -> Result<Span, Error> {
        if self.free.contains(span) { Ok(span) } else { Err(Error::Outside(role, span, self.free)) }
    }

    /// Refuses to go on if `role` overlaps `other`.
    pub fn apart(&self, role: Role, other: Role) -> Result<(), Error> {
        let (span, others) = (self.get(role), self.get(other));
        if span.overlaps(others) { Err(Error::Clash(role, span, other, others)) } else { Ok(()) }
    }

    /// Whether `span` is free RAM that no role but `role` holds.
    pub fn is_vacant(&self, role: Role, span: Span) -> bool {
        self.free.contains(span)
            && Role::ALL.iter().all(|&other| other == role || !self.get(other).overlaps(span))
    }

    /// Gives `role` the highest vacant place, which is as far as can be from a kernel that grows upwards.
    pub fn place(&mut self, role: Role, length: u32) -> Result<Span, Error> {
        let mut best = None;
        for end in self.held.iter().map(|span| span.start).chain([self.free.end]) {
            let span = Span::new(end.saturating_sub(length) & !(ALIGNMENT - 1), length);
            if self.is_vacant(role, span) {
                best = best.max(Some(span.start));
            }
        }
        let span = Span::new(best.ok_or(Error::NoRoom(role, length))?, length);
        self.set(role, span);
        Ok(span)
    }

    /// Moves the bytes that `role` holds elsewhere, if they are in the way of `other`.
    pub fn give_way(&mut self, copy: Mover, role: Role, other: Role) -> Result<(), Error> {
        let Err(clash) = self.apart(role, other) else { return Ok(()) };
        let from = self.get(role);
        let to = self.place(role, from.len()).map_err(|_| clash)?;
        copy(from, to.start).ok_or(clash)
    }

    /// Where the vacant RAM from `address` upwards ends, for a `role` whose length is not known yet.
    pub fn ceiling(&self, role: Role, address: u32) -> u32 {
        let others = Role::ALL.iter().filter(|&&other| other != role && other != Role::Linux);
        others
            .map(|&other| self.get(other).start)
            .filter(|&start| start > address)
            .fold(self.free.end, u32::min)
    }
}
