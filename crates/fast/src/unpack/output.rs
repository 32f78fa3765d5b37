//! Where unpacked bytes go: new ones, and repeats of earlier ones.

use super::Stop;
use super::input::Input;
use crate::instruction_order::together;
use core::marker::PhantomData;
use core::ops::Range;

/// Copies go this many bytes at a time, and so may run a little past their end.
pub(super) const STRIDE: usize = 4;
const CACHE_LINE: usize = 32;
/// How much is pulled into the cache at a time.
const WARM_AHEAD: usize = 32 * CACHE_LINE;

/// A buffer being filled. Always `start <= next <= warm <= end`.
pub(super) struct Output<'a> {
    start: *mut u8,
    next: *mut u8,
    /// Bytes below this address are in the buffer, and were pulled into the cache.
    warm: usize,
    end: usize,
    buffer: PhantomData<&'a mut [u8]>,
}

impl<'a> Output<'a> {
    /// Goes on after the first `filled` bytes of `buffer`.
    #[inline(always)]
    pub fn new(buffer: &'a mut [u8], filled: usize) -> Self {
        assert!(filled <= buffer.len());
        let start = buffer.as_mut_ptr();
        let next = start.wrapping_add(filled);
        Self { start, next, warm: next.addr(), end: start.addr() + buffer.len(), buffer: PhantomData }
    }

    #[inline(always)]
    pub fn filled(&self) -> usize {
        self.next.addr() - self.start.addr()
    }

    /// What is filled so far.
    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: that much of the buffer is ours.
        unsafe { core::slice::from_raw_parts(self.start, self.filled()) }
    }

    #[inline(always)]
    pub fn start(&self) -> *const u8 {
        self.start
    }

    /// Room that is in the cache, for a caller that fills it by itself.
    #[inline(always)]
    pub fn run(&mut self) -> Range<*mut u8> {
        self.has_room(WARM_AHEAD / 2);
        self.next..self.next.wrapping_add(self.warm - self.next.addr())
    }

    /// # Safety
    /// `next` must be within [`Output::run`], and all before it filled.
    #[inline(always)]
    pub unsafe fn resume_at(&mut self, next: *mut u8) {
        self.next = next;
    }

    /// Pulls into the cache the room for about what a page unpacks to.
    pub fn warm_for_next_piece(&mut self) {
        self.has_room(5 * WARM_AHEAD / 2);
    }

    /// Moves all but the first `count` bytes to the start.
    pub fn drop_first(&mut self, count: usize) {
        let kept = &self.bytes()[count..];
        // SAFETY: both places are in the filled part.
        unsafe {
            self.start.copy_from(kept.as_ptr(), kept.len());
            self.next = self.next.sub(count);
        }
        self.warm = self.next.addr();
    }

    /// Whether `count` more bytes fit. It also pulls their room into the cache.
    #[inline(always)]
    fn has_room(&mut self, count: usize) -> bool {
        if count <= self.warm - self.next.addr() {
            return true;
        }
        core::hint::cold_path();
        let room = self.end - self.next.addr();
        let wanted = if count + WARM_AHEAD < room { count + WARM_AHEAD } else { room };
        // SAFETY: both offsets are within the buffer.
        unsafe { warm(self.next.add(self.warm - self.next.addr()), self.next.add(wanted)) };
        self.warm = self.next.addr() + wanted;
        count <= room
    }

    #[inline(always)]
    pub fn push(&mut self, byte: u8) -> Result<(), Stop> {
        if !self.has_room(1) {
            return Err(Stop::NoRoom);
        }
        // SAFETY: there is room.
        unsafe {
            *self.next = byte;
            self.next = self.next.add(1);
        }
        Ok(())
    }

    /// Takes `count` bytes from the input as they are.
    #[inline(always)]
    pub fn copy(&mut self, input: &mut Input, mut count: usize) -> Result<(), Stop> {
        if !self.has_room(count) {
            return Err(Stop::NoRoom);
        }
        while count > 0 {
            if input.is_finished() {
                return Err(Stop::Input);
            }
            let Range { start, end } = input.run();
            let taken = count.min(end.addr() - start.addr());
            // SAFETY: both sides have that many bytes, and they are different buffers.
            unsafe {
                self.next.copy_from_nonoverlapping(start, taken);
                input.resume_at(start.add(taken));
                self.next = self.next.add(taken);
            }
            count -= taken;
        }
        Ok(())
    }

    /// Repeats `count` bytes from `distance` back. They may overlap what they become.
    #[inline(always)]
    pub fn repeat(&mut self, distance: usize, count: usize) -> Result<(), Stop> {
        if distance.wrapping_sub(1) >= self.filled() {
            return Err(Stop::Damaged);
        }
        let in_strides = distance >= STRIDE && self.has_room(count + STRIDE);
        if !in_strides && count > self.end - self.next.addr() {
            return Err(Stop::NoRoom);
        }
        // SAFETY: the source starts in the filled part, and each kind of copy has the room that it needs.
        unsafe {
            let (from, end) = (self.next.sub(distance), self.next.add(count));
            if in_strides {
                copy_in_strides(from, self.next, count);
            } else {
                copy_closely(from, self.next, end);
                self.warm = if self.warm < end.addr() { end.addr() } else { self.warm };
            }
            self.next = end;
        }
        Ok(())
    }
}

/// Copies `count` bytes to `to` from `from`, which is in another buffer or at least a stride behind.
///
/// # Safety
/// Both sides must have a stride to spare after the bytes that are wanted.
#[inline(always)]
pub(super) unsafe fn copy_in_strides(from: *const u8, to: *mut u8, count: usize) {
    // SAFETY: the caller's promise; the last stride starts before the end, or at `to`.
    unsafe {
        // Half of all copies need no more than this.
        copy_stride(from, to);
        if count > STRIDE {
            let (mut from, mut to, last) = (from, to, to.add(count - STRIDE));
            loop {
                let (source, target) = (from.add(STRIDE), to.add(STRIDE));
                together!(source, target);
                (from, to) = (source, target);
                copy_stride(from, to);
                if to >= last {
                    break;
                }
            }
        }
    }
}

/// # Safety
/// Both sides must have a stride.
#[inline(always)]
unsafe fn copy_stride(from: *const u8, to: *mut u8) {
    // SAFETY: the caller's promise. Volatile keeps this order, in which no store waits for its load.
    unsafe {
        let (a, b) = (from.read_volatile(), from.add(1).read_volatile());
        let (c, d) = (from.add(2).read_volatile(), from.add(3).read_volatile());
        to.write_volatile(a);
        to.add(1).write_volatile(b);
        to.add(2).write_volatile(c);
        to.add(3).write_volatile(d);
    }
}

/// Fills exactly `to..end` from `from`, however close behind that is.
///
/// # Safety
/// All from `from` up to `end` must be in one buffer, and `from` below `to`.
#[inline(never)]
unsafe fn copy_closely(from: *const u8, to: *mut u8, end: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe {
        let count = end.offset_from_unsigned(to);
        if from.add(1) == to {
            // Kernels hold long runs of zeros.
            to.write_bytes(*from, count);
        } else {
            (0..count).for_each(|index| *to.add(index) = *from.add(index));
        }
    }
}

/// Pulls a range into the cache. The ARM920T caches a line only when it is read, and sends each store to
/// any other line to SDRAM by itself.
///
/// # Safety
/// The range must be readable.
#[inline(never)]
unsafe fn warm(mut from: *const u8, end: *const u8) {
    while from < end {
        // SAFETY: the caller's promise.
        unsafe { from.read_volatile() };
        from = from.wrapping_add(CACHE_LINE);
    }
}
