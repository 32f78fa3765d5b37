//! The name of one of the two systems. Which of them boots is for [`slots`](crate::slots) to say.

/// One of the two systems.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// `kernel_a` and `root_a`.
    A,
    /// `kernel_b` and `root_b`.
    B,
}

impl Slot {
    /// A, then B.
    pub const BOTH: [Self; 2] = [Self::A, Self::B];

    /// B for A, and A for B.
    pub fn other(self) -> Self {
        if self == Self::A { Self::B } else { Self::A }
    }

    /// Its name in messages.
    pub fn letter(self) -> &'static str {
        if self == Self::A { "A" } else { "B" }
    }
}
