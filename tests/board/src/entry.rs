//! What a probe kernel was started with.

use std::ops::Range;
use stepstone_sim::Machine;

const ATAG_MEM: u32 = 0x5441_0002;
const ATAG_INITRD2: u32 = 0x5442_0005;
const ATAG_CMDLINE: u32 = 0x5441_0009;

/// The state of the board at a probe's first instruction.
pub struct Entry {
    /// That instruction's address.
    pub address: u32,
    /// r0, r1 and r2: zero, the machine number and the address of the tags.
    pub registers: [u32; 3],
    /// The status register.
    pub status: u32,
    /// The control register of coprocessor 15.
    pub control: u32,
    /// What was printed on the way there.
    pub log: String,
    machine: Machine,
}

impl Entry {
    /// Reads the registers of a machine whose probe has started.
    pub fn new(machine: Machine, log: String) -> Self {
        let [r0, r1, r2, _, address, status, control] =
            [0, 1, 2, 3, 4, 5, 6].map(|n| machine.cpu().register(n));
        Self { address, registers: [r0, r1, r2], status, control, log, machine }
    }

    /// What is in the SDRAM chips, which is all that a kernel sees with the data cache off.
    pub fn memory(&self, address: u32, length: usize) -> Vec<u8> {
        self.machine.physical_memory(address, length)
    }

    /// Whether `kernel` arrived whole and was entered at its first byte.
    pub fn runs(&self, kernel: &[u8]) -> bool {
        self.memory(self.address, kernel.len()) == kernel
    }

    /// Each ATAG's number and contents.
    pub fn tags(&self) -> Vec<(u32, Vec<u8>)> {
        let (mut tags, mut address) = (Vec::new(), self.registers[2]);
        loop {
            let [words, number] = pair(&self.memory(address, 8));
            if words == 0 {
                return tags;
            }
            assert!((2..300).contains(&words), "no ATAG at {address:#x}");
            tags.push((number, self.memory(address + 8, 4 * (words as usize - 2))));
            address += 4 * words;
        }
    }

    fn tag(&self, number: u32) -> Option<Vec<u8>> {
        self.tags().into_iter().find(|(own, _)| *own == number).map(|(_, contents)| contents)
    }

    /// The RAM that the ATAGs describe.
    pub fn ram(&self) -> Option<Range<u32>> {
        self.tag(ATAG_MEM).map(|tag| pair(&tag)).map(|[size, start]| start..start + size)
    }

    /// The address and contents of the initrd that the ATAGs describe.
    pub fn initrd(&self) -> Option<(u32, Vec<u8>)> {
        let [start, size] = pair(&self.tag(ATAG_INITRD2)?);
        Some((start, self.memory(start, size as usize)))
    }

    /// The command line in the ATAGs; empty if there is none.
    pub fn command_line(&self) -> String {
        let tag = self.tag(ATAG_CMDLINE).unwrap_or_default();
        tag.into_iter().take_while(|&byte| byte != 0).map(char::from).collect()
    }

    /// The device tree that r2 points to, if it points to one.
    pub fn device_tree(&self) -> Option<Vec<u8>> {
        let length = stepstone_formats::image::device_tree_length(&self.memory(self.registers[2], 8))?;
        Some(self.memory(self.registers[2], length as usize))
    }
}

fn pair(bytes: &[u8]) -> [u32; 2] {
    [0, 1].map(|index| u32::from_le_bytes(bytes.as_chunks().0[index]))
}
