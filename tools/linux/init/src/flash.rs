//! Jobs that reach the NAND through Linux's own driver and ECC, in the default partitions.

use crate::system::{Error, File, reboot};
use stepstone_fast::crc::{Crc32, crc32};
use stepstone_storage::settings::SIZE;

/// Requests to an MTD device. Each code holds the size of its argument.
const GET_INFO: usize = 0x8020_4D01;
const ERASE: usize = 0x4008_4D02;
const GET_ECC_COUNTS: usize = 0x8010_4D12;

/// A copy of the settings is a CRC, a serial number and the variables.
const SERIAL: usize = 4;
const VARIABLES: usize = 5;
const ON_TRIAL: &[u8] = b"\0upgrade_available=1\0";

/// Logs the CRC-32 of the first `length` bytes of the kernel partition, and what the ECC found.
pub fn read(length: usize) -> Result<(), Error> {
    let device = File::open(c"/dev/mtd2")?;
    let (mut crc, mut buffer) = (Crc32::new(), [0; SIZE]);
    for start in (0..length).step_by(SIZE) {
        crc.update(device.read(&mut buffer[..SIZE.min(length - start)])?);
    }
    let [repaired, failed, _, _] = device.control(GET_ECC_COUNTS, [0; 4])?;
    log!("read crc {:08x}, {} repaired, {} failed", crc.value(), repaired, failed);
    Ok(())
}

/// Does what `fw_setenv upgrade_available 0` does, and reboots: the newer copy of the settings is
/// changed and written, whole and with the next serial number, over the older.
pub fn confirm() -> Result<(), Error> {
    let device = File::open(c"/dev/mtd1")?;
    let [_, _, size, block_size, ..] = device.control(GET_INFO, [0; 8])?;
    let offsets = [0, size / 2];
    let mut copies = [[0; SIZE]; 2];
    for (copy, offset) in copies.iter_mut().zip(offsets) {
        device.seek(offset)?;
        device.read(copy)?;
    }
    let serial =
        |copy: &[u8]| (copy[..SERIAL] == crc32(&copy[VARIABLES..]).to_le_bytes()).then_some(copy[SERIAL]);
    let newer = usize::from(serial(&copies[1]) > serial(&copies[0]));
    let copy = &mut copies[newer];
    let Some(at) = serial(copy).and(copy.windows(ON_TRIAL.len()).position(|bytes| bytes == ON_TRIAL)) else {
        log!("nothing to confirm");
        return Ok(());
    };
    copy[at + ON_TRIAL.len() - 2] = b'0';
    copy[SERIAL] = copy[SERIAL].wrapping_add(1);
    let crc = crc32(&copy[VARIABLES..]);
    copy[..SERIAL].copy_from_slice(&crc.to_le_bytes());

    device.control(ERASE, [offsets[1 - newer], block_size])?;
    device.seek(offsets[1 - newer])?;
    device.write(copy)?;
    log!("confirmed");
    reboot()
}
