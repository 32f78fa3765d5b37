//! The card in the slot, for the length of one command.

use crate::board::Board;
use alloc::boxed::Box;
use alloc::rc::Rc;
use core::cell::RefCell;
use stepstone_disk as disk;
use stepstone_hal::sd::Card;
use stepstone_io::sectors::{Disk, Error, SECTOR};

/// What a card says of itself.
pub struct Facts {
    pub sectors: u32,
    pub is_high_capacity: bool,
}

/// Stops the card's clock when the last volume and file are done with it.
struct Awake(Rc<RefCell<Card<'static>>>);

/// Wakes the card. It may have been changed since the last command.
pub fn wake(board: &mut Board) -> Result<(disk::Card, Facts), Error> {
    if let Some(unit) = board.cables.sd.take() {
        board.cables.card = Some(Rc::new(RefCell::new(Card::at_rest(Box::leak(Box::new(unit))))));
    }
    let awake = Awake(board.cables.card.clone().ok_or(Error::NoCard)?);
    let facts = {
        let mut card = awake.0.borrow_mut();
        card.wake()?;
        Facts { sectors: card.sectors(), is_high_capacity: card.is_high_capacity() }
    };
    Ok((disk::Card(Rc::new(RefCell::new(awake))), facts))
}

impl Disk for Awake {
    fn read(&mut self, first: u32, sectors: &mut [[u8; SECTOR]]) -> Result<(), Error> {
        self.0.borrow_mut().read(first, sectors)
    }
}

impl Drop for Awake {
    fn drop(&mut self) {
        self.0.borrow_mut().rest();
    }
}
