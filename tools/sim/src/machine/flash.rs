//! Reaching the flash chips from outside.

use super::Machine;
use crate::chips::nor;
use crate::{Error, Fault, FlashOperation, NandArray, NandTraffic};

impl Machine {
    /// What the NAND chip holds. A write that is under way shows as finished.
    pub fn nand(&self) -> &NandArray {
        &self.board.devices.nand.chip.array
    }

    /// The same, to change. The stepping stone gets its copy at the next reset.
    pub fn nand_mut(&mut self) -> &mut NandArray {
        &mut self.board.devices.nand.chip.array
    }

    /// Lays a program over the start of NAND without ECC, as a JTAG adapter would, and starts it if the switch says
    /// so. The chip no longer matches its image file, so nothing more is saved to that.
    pub fn burn(&mut self, program: &[u8]) -> Result<(), Error> {
        let part = self.nand().part();
        let capacity = u64::from(part.pages()) * part.page_size() as u64;
        Error::check_fit("the NAND chip", 0, program.len() as u64, capacity)?;
        self.nand_mut().set_data(0, program);
        self.saves_nand = false;
        self.power_cycle();
        Ok(())
    }

    /// All that the NOR chip holds, whatever the boot switch says.
    pub fn nor(&self) -> Vec<u8> {
        self.board.nor.bytes(0..nor::SIZE)
    }

    /// Gives the board a defect from now on.
    pub fn inject(&mut self, fault: Fault) -> Result<(), Error> {
        let devices = &mut self.board.devices;
        match fault {
            Fault::Slowest => self.board.nor.slowest = true,
            Fault::DmaStall(transfers) => devices.dma.defects.stalls_after = Some(transfers),
            Fault::DmaGarble(transfers) => devices.dma.defects.garbles_every = transfers,
            Fault::EthernetId(reads) => devices.ethernet.wrong_ids = reads,
            _ => {}
        }
        self.nand_mut().inject(fault)
    }

    /// Every program and erase so far, oldest first.
    pub fn flash_log(&self) -> &[FlashOperation] {
        &self.board.cx.flash_log
    }

    /// Empties the log and returns what was in it.
    pub fn take_flash_log(&mut self) -> Vec<FlashOperation> {
        std::mem::take(&mut self.board.cx.flash_log)
    }

    /// Chooses whether NAND page reads are logged too.
    pub fn log_flash_reads(&mut self, on: bool) {
        self.board.cx.log_reads = on;
    }

    /// How much has crossed the NAND bus.
    pub fn nand_traffic(&self) -> NandTraffic {
        self.board.devices.nand.chip.traffic
    }

    /// Claims the flash's image files, if any, until the machine and its snapshots are dropped. Many machines may hold
    /// one file to read it, but only one if it is `writing`.
    pub fn lock_files(&self, writing: bool) -> Result<(), Error> {
        self.nand().lock_file(writing)?;
        self.board.nor.lock_file(writing)
    }

    /// Writes changes to the flash back to the image files, if any. It costs nothing when nothing has changed.
    ///
    /// Both are changed in place: the NOR file with one write, and the NAND file, which may be a gigabyte, a block
    /// at a time, in the order of the guest's writes. Injected bad blocks and bit flips are changes too.
    pub fn save_flash(&mut self) -> Result<(), Error> {
        if self.saves_nand {
            self.nand_mut().save()?;
        }
        self.board.nor.save()
    }
}
