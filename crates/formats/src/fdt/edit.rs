//! Changing a tree where it lies. What follows a change is shifted into the spare room at the tree's end.

use super::{
    BEGIN_NODE, END_NODE, Error, HEADER_SIZE, Item, Node, PROPERTY, PROPERTY_HEAD, Token, Tree, field,
};
use crate::image::big_endian;
use core::ops::Range;

/// A tree that can be changed. A change that fails leaves it as it was.
pub struct Editor<'a> {
    /// The tree, and then all the memory that it may be resized into.
    bytes: &'a mut [u8],
}

impl<'a> Editor<'a> {
    /// Checks the tree that `bytes` start with.
    pub fn new(bytes: &'a mut [u8]) -> Result<Self, Error> {
        Tree::new(bytes)?;
        let editor = Self { bytes };
        let tokens = editor.field(field::TOKENS_OFFSET);
        let bounds = [
            HEADER_SIZE,
            editor.field(field::RESERVED_OFFSET),
            tokens,
            tokens + editor.field(field::TOKENS_SIZE),
            editor.field(field::NAMES_OFFSET),
        ];
        if bounds.is_sorted() { Ok(editor) } else { Err(Error::Unordered) }
    }

    /// The tree as it is now.
    pub fn tree(&self) -> Result<Tree<'_>, Error> {
        Tree::new(self.bytes)
    }

    /// How many bytes the tree needs, without its spare room.
    pub fn used(&self) -> usize {
        self.field(field::NAMES_OFFSET) + self.field(field::NAMES_SIZE)
    }

    /// Makes the tree `size` bytes long, spare room included.
    pub fn resize(&mut self, size: usize) -> Result<(), Error> {
        if !(self.used()..=self.bytes.len()).contains(&size) {
            return Err(Error::Full);
        }
        self.set_field(field::TOTAL_SIZE, size);
        Ok(())
    }

    /// Gives the node at `path` a property, or gives one that it has a new value.
    pub fn set(&mut self, path: &str, name: &str, value: &[u8]) -> Result<(), Error> {
        check_name(name)?;
        let tree = self.tree()?;
        let node = tree.find(path)?;
        let place = property_place(node, name).unwrap_or_else(|| after_name(node)..after_name(node));
        let known = tree
            .names()
            .windows(name.len() + 1)
            .position(|found| found.split_last() == Some((&0, name.as_bytes())));
        let name_offset = known.unwrap_or(tree.names().len());
        let name_room = if known.is_some() { 0 } else { name.len() + 1 };

        let token = self.splice(place, PROPERTY_HEAD + value.len(), name_room)?;
        put_words(token, &[PROPERTY, value.len() as u32, name_offset as u32]);
        token[PROPERTY_HEAD..][..value.len()].copy_from_slice(value);
        if known.is_none() {
            let end = self.used();
            self.bytes[end..][..name.len()].copy_from_slice(name.as_bytes());
            self.bytes[end + name.len()] = 0;
            self.set_field(field::NAMES_SIZE, name_offset + name_room);
        }
        Ok(())
    }

    /// Makes an empty node, as the first child of the one at `path`.
    pub fn make_node(&mut self, path: &str, name: &str) -> Result<(), Error> {
        check_name(name)?;
        let parent = self.tree()?.find(path)?;
        if parent.child(name).is_some() {
            return Err(Error::Exists);
        }
        let at = parent.own_tokens().last().map_or(after_name(parent), end_of);
        let begin = begin_length(name);
        let tokens = self.splice(at..at, begin + 4, 0)?;
        put_words(tokens, &[BEGIN_NODE]);
        tokens[4..][..name.len()].copy_from_slice(name.as_bytes());
        put_words(&mut tokens[begin..], &[END_NODE]);
        Ok(())
    }

    /// Removes a property of the node at `path`, or else that node with all that it holds.
    pub fn remove(&mut self, path: &str, property: Option<&str>) -> Result<(), Error> {
        let tree = self.tree()?;
        let node = tree.find(path)?;
        let place = match property {
            Some(name) => property_place(node, name).ok_or(Error::NoProperty)?,
            None if node.offset() == tree.root().offset() => return Err(Error::IsRoot),
            None => node.offset()..node.tokens().last().map_or(node.offset(), |(_, token)| end_of(token)),
        };
        self.splice(place, 0, 0).map(drop)
    }

    /// Replaces the tokens at `place` with `length` zeros and their padding, if `reserve` more bytes fit too.
    fn splice(&mut self, place: Range<usize>, length: usize, reserve: usize) -> Result<&mut [u8], Error> {
        let (length, used) = (length.next_multiple_of(4), self.used());
        if used - place.len() + length + reserve > self.field(field::TOTAL_SIZE) {
            return Err(Error::Full);
        }
        self.bytes.copy_within(place.end..used, place.start + length);
        for moved in [field::TOKENS_SIZE, field::NAMES_OFFSET] {
            self.set_field(moved, self.field(moved) + length - place.len());
        }
        let gap = &mut self.bytes[place.start..][..length];
        gap.fill(0);
        Ok(gap)
    }

    fn field(&self, at: usize) -> usize {
        big_endian(self.bytes, at).unwrap_or_default() as usize
    }

    fn set_field(&mut self, at: usize, value: usize) {
        put_words(&mut self.bytes[at..], &[value as u32]);
    }
}

fn check_name(name: &str) -> Result<(), Error> {
    let is_bad = name.is_empty() || name.bytes().any(|byte| byte <= b' ' || byte == b'/');
    if is_bad { Err(Error::BadName) } else { Ok(()) }
}

/// The length of the token that begins a node called `name`.
fn begin_length(name: &str) -> usize {
    (4 + name.len() + 1).next_multiple_of(4)
}

fn after_name(node: Node) -> usize {
    node.tokens().next().map_or(node.offset(), |(_, begin)| end_of(begin))
}

fn end_of(token: Token) -> usize {
    token.offset + token.bytes.len()
}

fn property_place(node: Node, name: &str) -> Option<Range<usize>> {
    let token =
        node.own_tokens().find(|token| matches!(token.item, Item::Property(found, _) if found == name))?;
    Some(token.offset..end_of(token))
}

fn put_words(bytes: &mut [u8], words: &[u32]) {
    for (place, word) in bytes.as_chunks_mut().0.iter_mut().zip(words) {
        *place = word.to_be_bytes();
    }
}
