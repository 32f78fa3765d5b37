//! The numbers of the LZ4 format, which its packers and its unpacker share.

/// Starts a frame.
pub const MAGIC: u32 = 0x184D_2204;
/// Starts the legacy format of `lz4 -l`.
pub const LEGACY_MAGIC: u32 = 0x184C_2102;
/// In a block's size: the block is not packed.
pub const STORED: u32 = 1 << 31;
/// A length of this value goes on in further bytes.
pub const LONG: usize = 15;
/// A sequence stores how much longer than this its repeat is.
pub const SHORTEST_MATCH: usize = 4;
/// The format wants no match in this many bytes at the end of a block.
pub const TAIL: usize = 12;
/// The board unpacks fastest if no match reaches further back than this.
pub const NEAR: usize = 5 << 10;
