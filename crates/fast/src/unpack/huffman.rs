//! Deflate's Huffman codes: short ones by table, the rare long ones by counting.

/// Bits in the longest code.
pub(super) const LONGEST: usize = 15;
/// Symbols in the largest alphabet.
pub(super) const SYMBOLS: usize = 288;
/// The most bits that a table is indexed with.
pub(super) const TABLE_BITS: usize = 10;

/// What a code stands for. It is small because the tables share the cache with the output.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Entry {
    /// The kind in the upper four bits, and the code's length in the lower.
    shape: u8,
    pub value: u8,
}

impl Entry {
    const LITERAL: usize = 0;
    /// A number's kind is this plus how many bits follow its code and go below its value.
    const NUMBER: usize = 1;
    const OTHER: usize = 15;
    pub const END: Self = Self::new(Self::OTHER, 0);
    pub const UNUSED: Self = Self::new(Self::OTHER, 1);

    const fn new(kind: usize, value: usize) -> Self {
        Self { shape: (kind as u8) << 4, value: value as u8 }
    }

    pub const fn literal(byte: usize) -> Self {
        Self::new(Self::LITERAL, byte)
    }

    /// Lengths and distances are small floating-point numbers: a symbol gives the exponent and the
    /// top `precision` bits, and the rest follow the code.
    pub const fn number(symbol: usize, precision: usize) -> Self {
        let further = (symbol >> precision).saturating_sub(1);
        Self::new(Self::NUMBER + further, symbol - (further << precision))
    }

    pub const fn exactly(number: u8) -> Self {
        Self::new(Self::NUMBER, number as usize)
    }

    /// Bits in the code, or 0 if none was found.
    #[inline(always)]
    pub fn length(self) -> usize {
        self.shape as usize & 15
    }

    /// [`Entry::length`] if this is a literal.
    #[inline(always)]
    pub fn literal_length(self) -> Option<usize> {
        if self.shape < 16 { Some(self.shape as usize) } else { None }
    }

    /// Of what is no literal: whether it is a number.
    #[inline(always)]
    pub fn is_number(self) -> bool {
        (self.shape as usize) < Self::OTHER << 4
    }

    /// Of what is no literal: whether it is a number with no further bits.
    #[inline(always)]
    pub fn is_exact(self) -> bool {
        (self.shape as usize) < (Self::NUMBER + 1) << 4
    }

    /// How many bits of a number follow its code.
    #[inline(always)]
    pub fn further(self) -> usize {
        (self.shape as usize - (Self::NUMBER << 4)) >> 4 & 15
    }

    /// The number, given `bits` that start with the further ones.
    #[inline(always)]
    pub fn complete(self, bits: u32) -> usize {
        (self.value as usize) << self.further() | (bits & !(u32::MAX << self.further())) as usize
    }
}

/// One code.
#[repr(C)]
pub(super) struct Huffman {
    /// The entry for each value of the next `table_bits` bits. If they only start a code, the entry has no
    /// length, and its value is their rank among all that do.
    pub table: [Entry; 1 << TABLE_BITS],
    table_bits: usize,
    /// For each length, where its codes end in `entries`.
    ends: [u16; LONGEST + 1],
    /// In the order of their codes.
    entries: [Entry; SYMBOLS],
}

impl Huffman {
    const NONE: Entry = Entry::literal(0);
    pub const EMPTY: Self =
        Self { table: [Self::NONE; _], table_bits: 0, ends: [0; _], entries: [Self::NONE; _] };

    /// Builds the code in which symbol `n` has `lengths[n]` bits and stands for `meaning(n)`; false if no
    /// such code exists.
    #[inline(never)]
    pub fn build(&mut self, lengths: &[u8], meaning: fn(usize) -> Entry, table_bits: usize) -> bool {
        // A counting sort, which moves each length's start on to its end.
        self.ends = [0; _];
        for &length in lengths {
            self.ends[usize::from(length)] += 1;
        }
        let (mut start, mut unused) = (0, 1i32);
        for end in &mut self.ends[1..] {
            unused = 2 * unused - i32::from(*end);
            start += core::mem::replace(end, start);
        }
        for (symbol, &length) in lengths.iter().enumerate() {
            if length != 0 {
                let (end, entry) = (&mut self.ends[usize::from(length)], meaning(symbol));
                self.entries[usize::from(*end)] = Entry { shape: entry.shape | length, ..entry };
                *end += 1;
            }
        }
        (self.ends[0], self.table_bits) = (0, table_bits);
        if unused >= 0 {
            self.fill_table();
        }
        unused >= 0
    }

    /// Each further bit doubles the table, and the codes of that length then take the next free places.
    fn fill_table(&mut self) {
        let (mut code, mut size) = (0, 1);
        for ends in self.ends[..=self.table_bits].windows(2) {
            let (old, new) = self.table.split_at_mut(size);
            new[..size].copy_from_slice(old);
            size *= 2;
            for &entry in &self.entries[ends[0].into()..ends[1].into()] {
                self.table[code] = entry;
                code = next_code(code, size);
            }
        }
        // The ranks that codes really have are at most half as many as the symbols.
        let mut rank = 0;
        while code < size {
            self.table[code] = Entry::new(Entry::OTHER, rank.min(u8::MAX.into()));
            (code, rank) = (next_code(code, size), rank + 1);
        }
    }

    /// The entry of the code that starts `bits`, however long that is.
    #[inline(always)]
    pub fn find(&self, bits: u32) -> Entry {
        let entry = self.table[bits as usize % (1 << self.table_bits)];
        if entry.length() == 0 { self.find_long(bits, entry, self.table_bits) } else { entry }
    }

    /// The same, where the table of `table_bits` has only this `start`.
    #[inline(always)]
    pub fn find_long(&self, bits: u32, start: Entry, table_bits: usize) -> Entry {
        // The code so far, less the first code of its length.
        let (mut rank, mut length) = (start.value as usize, table_bits);
        while length < LONGEST {
            let index = self.ends[length] as usize + (rank << 1 | (bits >> length) as usize & 1);
            length += 1;
            match index.checked_sub(self.ends[length] as usize) {
                // SAFETY: no length ends beyond the entries.
                None => return unsafe { *self.entries.get_unchecked(index) },
                Some(beyond) => rank = beyond,
            }
        }
        Entry::UNUSED
    }
}

/// Counts up with the bits reversed, as codes arrive highest bit first. After the last it gives more than
/// any table holds.
#[inline(always)]
fn next_code(mut code: usize, size: usize) -> usize {
    let mut bit = size / 2;
    while code & bit != 0 {
        (code, bit) = (code ^ bit, bit / 2);
    }
    if bit == 0 { usize::MAX } else { code | bit }
}
