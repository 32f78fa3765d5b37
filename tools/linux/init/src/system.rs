//! Linux's ARM system calls, the few that `init` needs.

use core::arch::naked_asm;
use core::ffi::CStr;

/// The kernel refused a call.
pub struct Failed;

#[derive(Clone, Copy)]
enum Call {
    Read = 3,
    Write = 4,
    Open = 5,
    Close = 6,
    Mount = 21,
    Pause = 29,
}

/// Results from here up are negated error numbers.
const FIRST_ERROR: usize = 4095usize.wrapping_neg();

/// Loads r0-r4 from `arguments` and traps. Thumb code may not name r7, which takes the number.
#[unsafe(naked)]
#[instruction_set(arm::a32)]
unsafe extern "C" fn trap(number: usize, arguments: &[usize; 5]) -> usize {
    naked_asm!("push {{r4, r7}}", "mov r7, r0", "ldm r1, {{r0-r4}}", "svc #0", "pop {{r4, r7}}", "bx lr")
}

/// # Safety
///
/// Each pointer among the arguments must be valid for what the call does with it.
unsafe fn call(number: Call, given: &[usize]) -> Result<usize, Failed> {
    let mut arguments = [0; 5];
    arguments[..given.len()].copy_from_slice(given);
    // SAFETY: the caller vouches for the pointers.
    match unsafe { trap(number as usize, &arguments) } {
        FIRST_ERROR.. => Err(Failed),
        result => Ok(result),
    }
}

/// An open file, closed when dropped.
pub struct File(usize);

impl File {
    const READ_WRITE: usize = 0o2;

    /// Opens a device for reading and writing.
    pub fn open(path: &CStr) -> Result<File, Failed> {
        // SAFETY: the path is a C string.
        unsafe { call(Call::Open, &[path.as_ptr() as usize, Self::READ_WRITE]) }.map(File)
    }

    /// Reads once, and returns the part of `buffer` that was filled.
    pub fn read<'a>(&self, buffer: &'a mut [u8]) -> Result<&'a [u8], Failed> {
        // SAFETY: the kernel writes within the buffer.
        let length = unsafe { call(Call::Read, &[self.0, buffer.as_mut_ptr() as usize, buffer.len()]) }?;
        Ok(&buffer[..length])
    }

    /// Writes all of `bytes`.
    pub fn write(&self, mut bytes: &[u8]) -> Result<(), Failed> {
        while !bytes.is_empty() {
            // SAFETY: the kernel reads within the slice.
            let length = unsafe { call(Call::Write, &[self.0, bytes.as_ptr() as usize, bytes.len()]) }?;
            bytes = &bytes[length..];
        }
        Ok(())
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: no pointers.
        let _ = unsafe { call(Call::Close, &[self.0]) };
    }
}

/// Mounts a file system that has no device behind it.
pub fn mount(kind: &CStr, place: &CStr) -> Result<(), Failed> {
    let kind = kind.as_ptr() as usize;
    // SAFETY: the three names are C strings, and there are no options.
    unsafe { call(Call::Mount, &[kind, place.as_ptr() as usize, kind]) }.map(drop)
}

/// Sleeps for good: the kernel panics if its first process ends.
pub fn sleep() -> ! {
    loop {
        // SAFETY: no pointers.
        let _ = unsafe { call(Call::Pause, &[]) };
    }
}
