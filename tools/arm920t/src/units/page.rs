//! Page tables: the walk, and the domain and permissions of the page that it finds.

use super::cp15::{Control, Cp15};
use crate::bits::{bit, bits};

/// Fault status codes for a section. Those for a page have `ON_PAGE` set too.
pub const ALIGNMENT_FAULT: u32 = 0x1;
const TRANSLATION_FAULT: u32 = 0x5;
const DOMAIN_FAULT: u32 = 0x9;
const PERMISSION_FAULT: u32 = 0xD;
const ON_PAGE: u32 = 0x2;

/// Sizes, as powers of two.
const SECTION: u8 = 20;
const LARGE_PAGE: u8 = 16;
const SMALL_PAGE: u8 = 12;
const TINY_PAGE: u8 = 10;
/// No mapping or permission changes within an aligned run of this many bytes.
pub const SMALLEST_PAGE: u32 = 1 << TINY_PAGE;

/// A section or page, as a TLB holds it.
#[derive(Clone, Copy)]
pub struct Page {
    address: u32,
    physical: u32,
    size: u8,
    /// Two bits for each quarter.
    permissions: u8,
    domain: u8,
    pub cached: bool,
    pub buffered: bool,
}

impl Page {
    /// Holds no address, as none has bits set below its page's size.
    pub const NONE: Page = Page {
        address: 1,
        physical: 0,
        size: TINY_PAGE,
        permissions: 0,
        domain: 0,
        cached: false,
        buffered: false,
    };

    fn new(address: u32, descriptor: u32, size: u8, domain: u8) -> Page {
        const EVERY_QUARTER: u32 = 0b01_01_01_01;
        let permissions = match size {
            SECTION => bits(descriptor, 11, 10) * EVERY_QUARTER,
            TINY_PAGE => bits(descriptor, 5, 4) * EVERY_QUARTER,
            _ => bits(descriptor, 11, 4),
        } as u8;
        let [address, physical] = [address, descriptor].map(|value| value >> size << size);
        Page {
            address,
            physical,
            size,
            permissions,
            domain,
            cached: bit(descriptor, 3),
            buffered: bit(descriptor, 2),
        }
    }

    #[inline]
    pub fn holds(&self, address: u32) -> bool {
        address >> self.size << self.size == self.address
    }

    #[inline]
    pub fn physical(&self, address: u32) -> u32 {
        self.physical | (address ^ self.address)
    }

    /// Checks domain and permission. An error is the fault status.
    #[inline]
    pub fn check(&self, cp15: &Cp15, address: u32, write: bool, user: bool) -> Result<(), u32> {
        const CLIENT: u32 = 1;
        const MANAGER: u32 = 3;
        let fault = match cp15.domains >> (2 * self.domain) & 3 {
            MANAGER => return Ok(()),
            CLIENT => {
                let quarter = address >> (self.size - 2) & 3;
                let (system, rom) =
                    (cp15.control.contains(Control::SYSTEM), cp15.control.contains(Control::ROM));
                let allowed = match self.permissions >> (2 * quarter) & 3 {
                    0 => !write && system != rom && (rom || !user),
                    1 => !user,
                    2 => !user || !write,
                    _ => true,
                };
                if allowed {
                    return Ok(());
                }
                PERMISSION_FAULT
            }
            _ => DOMAIN_FAULT,
        };
        Err(status(if self.size == SECTION { fault } else { fault | ON_PAGE }, self.domain))
    }
}

fn status(fault: u32, domain: u8) -> u32 {
    u32::from(domain) << 4 | fault
}

/// Walks the tables with `read`, which may give up. The inner error is the fault status.
pub fn walk<E>(
    base: u32,
    address: u32,
    mut read: impl FnMut(u32) -> Result<u32, E>,
) -> Result<Result<Page, u32>, E> {
    let first = read(base | bits(address, 31, 20) << 2)?;
    let domain = bits(first, 8, 5) as u8;
    let (second, fine) = match first & 3 {
        0 => return Ok(Err(TRANSLATION_FAULT)),
        1 => (read(first & !0x3FF | bits(address, 19, 12) << 2)?, false),
        2 => return Ok(Ok(Page::new(address, first, SECTION, domain))),
        _ => (read(first & !0xFFF | bits(address, 19, 10) << 2)?, true),
    };
    let size = match second & 3 {
        1 => LARGE_PAGE,
        2 => SMALL_PAGE,
        3 if fine => TINY_PAGE,
        _ => return Ok(Err(status(TRANSLATION_FAULT | ON_PAGE, domain))),
    };
    Ok(Ok(Page::new(address, second, size, domain)))
}
