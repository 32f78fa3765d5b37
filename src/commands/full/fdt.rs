//! Showing and changing a device tree in memory. Which tree is kept in `fdtaddr`, as U-Boot does.

use super::env::set_variable;
use crate::board::Board;
use crate::board::console::{self, Hex};
use crate::commands::{Args, Command, Failure};
use crate::{errors, print, println};
use alloc::vec::Vec;
use stepstone_formats::fdt::value::{self, Notation};
use stepstone_formats::fdt::{self, Editor, HEADER_FIELDS, Item, Node, Tree};
use stepstone_formats::image::big_endian;
use stepstone_shell::{self as shell, Status, TEXT_LIMIT};
use ufmt::uwrite;

/// `fdt resize` ends the tree on a boundary of this size, with at least [`LEAST_SPARE`] to spare.
const PAGE: u32 = 4096;
const LEAST_SPARE: u32 = 80;

errors! {
    enum Error {
        NoTree => "no device tree is chosen; type fdt addr ADDRESS",
        NoSuchIndex(index: u32) => "there is no item {}; they are counted from 0",
    }
}

pub const COMMANDS: &[Command] = &[Command {
    name: "fdt",
    usage: "fdt addr [-q] [ADDRESS [SIZE]]\n\
            fdt move ADDRESS TARGET [SIZE]\n\
            fdt resize [EXTRA]\n\
            fdt print|list [PATH [PROPERTY]]\n\
            fdt get value|addr|size VARIABLE PATH [PROPERTY [INDEX]]\n\
            fdt get name VARIABLE PATH INDEX\n\
            fdt set PATH PROPERTY [VALUE...]\n\
            fdt mknode PATH NAME\n\
            fdt rm PATH [PROPERTY]\n\
            fdt chosen [INITRD SIZE]\n\
            fdt header [get VARIABLE FIELD]",
    help: "show or change a device tree\n\
           addr chooses the tree, and resize makes room in it. A VALUE is <1 0x20>, [01 ab] or strings.",
    run: fdt,
}];

fn fdt(board: &mut Board, args: &Args) -> Result<(), Failure> {
    /// Each action, and the most arguments that it takes.
    const ACTIONS: [(&str, usize); 11] = [
        ("addr", 3),
        ("move", 3),
        ("resize", 1),
        ("print", 2),
        ("list", 2),
        ("get", 5),
        ("set", usize::MAX),
        ("mknode", 2),
        ("rm", 2),
        ("chosen", 2),
        ("header", 3),
    ];
    let found = shell::find(args.word(0)?, &mut ACTIONS.iter().map(|(name, _)| *name));
    let (action, most) = ACTIONS[found.map_err(|_| args.misuse())?];
    args.at_most(most.saturating_add(1))?;
    match action {
        "addr" => choose(board, args),
        "move" => relocate(board, args),
        "resize" => {
            let (start, extra) = (address(board)?, args.optional_hex(1)?.unwrap_or(0));
            let end = (start + editor(board)?.used() as u32 + LEAST_SPARE).checked_add(extra);
            let end = end.and_then(|end| end.checked_next_multiple_of(PAGE)).unwrap_or(u32::MAX);
            resize(board, start, end - start)
        }
        "print" => show(board, args, u32::MAX),
        "list" => show(board, args, 0),
        "get" => get(board, args),
        "set" => {
            let mut bytes = Vec::new();
            value::parse(args.from(3), &mut |piece| bytes.extend_from_slice(piece))?;
            Ok(editor(board)?.set(args.word(1)?, args.word(2)?, &bytes)?)
        }
        "mknode" => Ok(editor(board)?.make_node(args.word(1)?, args.word(2)?)?),
        "rm" => Ok(editor(board)?.remove(args.word(1)?, args.get(2))?),
        "chosen" => chosen(board, args),
        _ => header(board, args),
    }
}

fn address(board: &Board) -> Result<u32, Error> {
    board.settings.hex("fdtaddr").ok_or(Error::NoTree)
}

fn tree(board: &Board) -> Result<Tree<'_>, Failure> {
    Ok(Tree::new(board.ram.file(address(board)?)?)?)
}

fn editor(board: &mut Board) -> Result<Editor<'_>, Failure> {
    editor_at(board, address(board)?, 0)
}

/// The tree at `address`, with leave to grow to `size`. No more than that counts as written over.
fn editor_at(board: &mut Board, address: u32, size: u32) -> Result<Editor<'_>, Failure> {
    let length = Tree::new(board.ram.file(address)?)?.bytes().len() as u32;
    Ok(Editor::new(board.ram.get_mut(address, size.max(length))?)?)
}

fn resize(board: &mut Board, address: u32, size: u32) -> Result<(), Failure> {
    Ok(editor_at(board, address, size)?.resize(size as usize)?)
}

fn choose(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let is_quiet = args.get(1) == Some("-q");
    let first = 1 + usize::from(is_quiet);
    let Some(new) = args.optional_hex(first)? else {
        println!("Working fdt: {}", Hex(address(board)?));
        return Ok(());
    };
    match Tree::new(board.ram.file(new)?) {
        Err(_) if is_quiet => return Failure::unless_success(Status::No),
        checked => checked?,
    };
    if let Some(size) = args.optional_hex(first + 1)? {
        resize(board, new, size)?;
    }
    Ok(board.settings.set_hex("fdtaddr", new)?)
}

fn relocate(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let (from, to) = (args.hex(1)?, args.hex(2)?);
    let length = Tree::new(board.ram.file(from)?)?.bytes().len() as u32;
    let size = args.optional_hex(3)?.unwrap_or(length);
    if size < length {
        return Err(fdt::Error::Full.into());
    }
    super::copy::to_ram(board, from, to, length)?;
    resize(board, to, size)?;
    Ok(board.settings.set_hex("fdtaddr", to)?)
}

/// Prints a property, or a node with the properties of `levels` of nodes below it.
fn show(board: &Board, args: &Args, levels: u32) -> Result<(), Failure> {
    let path = args.get(1).unwrap_or("/");
    let node = tree(board)?.find(path)?;
    if let Some(name) = args.get(2) {
        match property(node, name)? {
            [] => println!("{} {}", path, name),
            value => println!("{} = {}", name, Notation(value)),
        }
        return Ok(());
    }
    for (level, token) in node.tokens() {
        console::check_interrupt()?;
        let indent = level + u32::from(matches!(token.item, Item::Property(..)));
        if token.item == Item::Nop || indent > levels.saturating_add(1) {
            continue;
        }
        (0..indent).for_each(|_| print!("\t"));
        match token.item {
            Item::Begin(name) => println!("{} {{", if name.is_empty() { "/" } else { name }),
            Item::Property(name, []) => println!("{};", name),
            Item::Property(name, value) => println!("{} = {};", name, Notation(value)),
            _ => println!("}};"),
        }
    }
    Ok(())
}

fn property<'a>(node: Node<'a>, name: &str) -> Result<&'a [u8], fdt::Error> {
    node.property(name).ok_or(fdt::Error::NoProperty)
}

fn get(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let (what, _) = args.choice(1, &["value", "name", "addr", "size"])?;
    let tree = tree(board)?;
    let node = tree.find(args.word(3)?)?;
    let mut text = heapless::String::<TEXT_LIMIT>::new();
    let fits = match what {
        "name" => {
            let index = args.decimal(4)?;
            uwrite!(text, "{}", node.children().nth(index as usize).ok_or(Error::NoSuchIndex(index))?.name())
        }
        "size" if args.len() == 4 => uwrite!(text, "{}", node.children().count()),
        "size" => uwrite!(text, "0x{:08X}", property(node, args.word(4)?)?.len() as u32),
        "addr" => {
            let offset = property(node, args.word(4)?)?.as_ptr().addr() - tree.bytes().as_ptr().addr();
            uwrite!(text, "0x{:x}", address(board)? + offset as u32)
        }
        _ => {
            let value = property(node, args.word(4)?)?;
            let index = args.get(5).map(|_| args.decimal(5)).transpose()?;
            let nth = index.unwrap_or(0);
            if let Some(mut strings) = value::strings(value) {
                uwrite!(text, "{}", strings.nth(nth as usize).ok_or(Error::NoSuchIndex(nth))?)
            } else if index.is_some() || value.len() == 4 {
                let cell = big_endian(value, (nth as usize).saturating_mul(4));
                uwrite!(text, "0x{:08X}", cell.ok_or(Error::NoSuchIndex(nth))?)
            } else {
                value.iter().try_for_each(|&byte| uwrite!(text, "{:02x}", u32::from(byte)))
            }
        }
    };
    fits.map_err(|_| shell::Error::TooLong)?;
    set_variable(board, args.word(2)?, &text)
}

/// Fills in `/chosen` as a boot would, for a script that wants to look at it or to start the kernel by other means.
fn chosen(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let initrd = args.optional_hex(1)?.map(|start| args.hex(2).map(|size| [start, start.wrapping_add(size)]));
    let (initrd, bootargs) = (initrd.transpose()?, board.settings.get("bootargs").map(Vec::from));
    let mut editor = editor(board)?;
    if editor.tree()?.find("/chosen").is_err() {
        editor.make_node("/", "chosen")?;
    }
    if let Some(mut bootargs) = bootargs {
        bootargs.push(0);
        editor.set("/chosen", "bootargs", &bootargs)?;
    }
    for (name, address) in
        ["linux,initrd-start", "linux,initrd-end"].into_iter().zip(initrd.into_iter().flatten())
    {
        editor.set("/chosen", name, &address.to_be_bytes())?;
    }
    Ok(())
}

fn header(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let bytes = tree(board)?.bytes();
    let mut fields =
        HEADER_FIELDS.into_iter().zip(bytes.as_chunks().0.iter().copied().map(u32::from_be_bytes));
    if args.len() == 1 {
        fields.for_each(|(name, value)| println!("{}: 0x{:x}", name, value));
        return Ok(());
    }
    args.choice(1, &["get"])?;
    let wanted = args.word(3)?;
    let (_, value) = fields.find(|(name, _)| *name == wanted).ok_or_else(|| args.misuse())?;
    Ok(board.settings.set_hex(args.word(2)?, value)?)
}
