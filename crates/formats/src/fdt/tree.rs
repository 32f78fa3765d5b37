//! Reading a tree. It is checked once, so that nothing after that can fail.

use super::{BEGIN_NODE, END, END_NODE, Error, NOP, PROPERTY, PROPERTY_HEAD, VERSION, field};
use crate::image::{big_endian, device_tree_length};

/// A tree whose tokens are all whole and properly nested.
#[derive(Clone, Copy)]
pub struct Tree<'a> {
    bytes: &'a [u8],
    /// The tree up to the end of its tokens, so that offsets count from its start.
    tokens: &'a [u8],
    first_token: usize,
    names: &'a [u8],
}

/// One piece of the stream.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    /// Where it starts, counted from the start of the tree.
    pub offset: usize,
    /// All of it as stored, with its padding.
    pub bytes: &'a [u8],
    /// What it says.
    pub item: Item<'a>,
}

impl Token<'_> {
    /// Where a property's name starts in [`Tree::names`].
    pub fn name_offset(&self) -> Option<u32> {
        big_endian(self.bytes, 8).filter(|_| matches!(self.item, Item::Property(..)))
    }
}

/// What a token says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item<'a> {
    /// A node of this name begins. The root's name is empty.
    Begin(&'a str),
    /// The node has a property of this name and value.
    Property(&'a str, &'a [u8]),
    /// The node ends.
    End,
    /// Nothing.
    Nop,
    /// The stream ends.
    Last,
}

/// A node of a [`Tree`].
#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: Tree<'a>,
    offset: usize,
    name: &'a str,
}

impl<'a> Tree<'a> {
    /// Checks the tree that `bytes` start with.
    pub fn new(bytes: &'a [u8]) -> Result<Self, Error> {
        let length = device_tree_length(bytes).ok_or(Error::NotATree)?;
        bytes.get(..length as usize).and_then(Self::parts).filter(Self::is_sound).ok_or(Error::Damaged)
    }

    fn parts(bytes: &'a [u8]) -> Option<Self> {
        let word = |at| big_endian(bytes, at).map(|word| word as usize);
        let first_token = word(field::TOKENS_OFFSET)?;
        let tokens = bytes.get(..first_token.checked_add(word(field::TOKENS_SIZE)?)?)?;
        let names = bytes.get(word(field::NAMES_OFFSET)?..)?.get(..word(field::NAMES_SIZE)?)?;
        let readable = word(field::COMPATIBLE_VERSION)?..=word(field::VERSION)?;
        readable.contains(&(VERSION as usize)).then_some(Self { bytes, tokens, first_token, names })
    }

    /// Whether there is one root, every node ends, and properties come before their node's children.
    fn is_sound(&self) -> bool {
        let (mut depth, mut after_node) = (0u32, false);
        for token in self.tokens() {
            match token.item {
                Item::Begin(_) if depth > 0 || !after_node => (depth, after_node) = (depth + 1, false),
                Item::Property(..) if depth > 0 && !after_node => {}
                Item::End if depth > 0 => (depth, after_node) = (depth - 1, true),
                Item::Nop => {}
                Item::Last => return depth == 0 && after_node,
                _ => break,
            }
        }
        false
    }

    /// The whole tree, with any spare room at its end.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The block that holds the names of properties.
    pub fn names(&self) -> &'a [u8] {
        self.names
    }

    /// Every token in order, up to and including [`Item::Last`].
    pub fn tokens(&self) -> impl Iterator<Item = Token<'a>> + use<'a> {
        self.tokens_from(self.first_token)
    }

    fn tokens_from(self, offset: usize) -> impl Iterator<Item = Token<'a>> {
        core::iter::successors(self.token_at(offset), move |last| match last.item {
            Item::Last => None,
            _ => self.token_at(last.offset + last.bytes.len()),
        })
    }

    #[inline(never)]
    fn token_at(&self, offset: usize) -> Option<Token<'a>> {
        let rest = self.tokens.get(offset..)?;
        let (item, length) = match big_endian(rest, 0)? {
            BEGIN_NODE => string(rest, 4).map(|name| (Item::Begin(name), 4 + name.len() + 1))?,
            PROPERTY => {
                let value = rest.get(PROPERTY_HEAD..)?.get(..big_endian(rest, 4)? as usize)?;
                let name = string(self.names, big_endian(rest, 8)? as usize)?;
                (Item::Property(name, value), PROPERTY_HEAD + value.len())
            }
            END_NODE => (Item::End, 4),
            NOP => (Item::Nop, 4),
            END => (Item::Last, 4),
            _ => return None,
        };
        Some(Token { offset, bytes: rest.get(..length.next_multiple_of(4))?, item })
    }

    /// The node that holds all others.
    pub fn root(&self) -> Node<'a> {
        let begin = self.tokens().find(|token| token.item != Item::Nop);
        Node { tree: *self, offset: begin.map_or(0, |token| token.offset), name: "" }
    }

    /// The node at a path as people type it. It may start with an alias instead of a slash, and may leave out
    /// what follows an `@`.
    pub fn find(&self, path: &str) -> Result<Node<'a>, Error> {
        let (alias, rest) = stepstone_io::text::split_once(path, b'/').unwrap_or((path, ""));
        let start = match alias {
            "" => Some(""),
            _ => self.root().child("aliases").and_then(|aliases| string(aliases.property(alias)?, 0)),
        };
        let mut node = self.root();
        for part in [start.ok_or(Error::NoNode)?, rest] {
            for name in part.as_bytes().split(|&byte| byte == b'/').filter(|name| !name.is_empty()) {
                let fits =
                    |child: &Node| matches!(child.name.as_bytes().strip_prefix(name), Some([] | [b'@', ..]));
                node = node.children().find(fits).ok_or(Error::NoNode)?;
            }
        }
        Ok(node)
    }
}

impl<'a> Node<'a> {
    /// Its name, with any unit address.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Its tokens, from its beginning to its end, each with how many levels below this node it is.
    pub fn tokens(&self) -> impl Iterator<Item = (u32, Token<'a>)> + use<'a> {
        let first = self.offset;
        self.tree.tokens_from(first).scan(0u32, move |open, token| {
            if *open == 0 && token.offset != first {
                return None;
            }
            *open += u32::from(matches!(token.item, Item::Begin(_)));
            let level = open.checked_sub(1)?;
            *open -= u32::from(token.item == Item::End);
            Some((level, token))
        })
    }

    /// The tokens between its beginning and its first child or its end.
    pub(super) fn own_tokens(&self) -> impl Iterator<Item = Token<'a>> + use<'a> {
        let after_begin = self.tree.tokens_from(self.offset).skip(1);
        after_begin.take_while(|token| matches!(token.item, Item::Property(..) | Item::Nop))
    }

    /// The names and values of its properties.
    pub fn properties(&self) -> impl Iterator<Item = (&'a str, &'a [u8])> + use<'a> {
        self.own_tokens().filter_map(|token| match token.item {
            Item::Property(name, value) => Some((name, value)),
            _ => None,
        })
    }

    /// The value of a property.
    pub fn property(&self, name: &str) -> Option<&'a [u8]> {
        self.properties().find(|(found, _)| *found == name).map(|(_, value)| value)
    }

    /// The nodes directly below it.
    pub fn children(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        let tree = self.tree;
        self.tokens().filter_map(move |(level, token)| match (level, token.item) {
            (1, Item::Begin(name)) => Some(Node { tree, offset: token.offset, name }),
            _ => None,
        })
    }

    /// The node directly below it whose whole name is `name`.
    pub fn child(&self, name: &str) -> Option<Node<'a>> {
        self.children().find(|child| child.name == name)
    }

    /// Where its first token is, counted from the start of the tree.
    pub fn offset(&self) -> usize {
        self.offset
    }
}

/// The string at `at`, without its NUL.
fn string(bytes: &[u8], at: usize) -> Option<&str> {
    core::ffi::CStr::from_bytes_until_nul(bytes.get(at..)?).ok()?.to_str().ok()
}
