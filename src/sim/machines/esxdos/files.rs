//! esxDOS's calls on files.

use std::sync::Arc;

use super::{CARD_SIZE, Call, Error, Handle, Outcome};
use crate::format::spectrum::plus3dos;
use crate::sim::media::Node;

/// Bits of F_OPEN's mode. With both of the two that create, a file that exists is replaced.
pub const READ: u8 = 0x01;
const WRITE: u8 = 0x02;
const CREATES_NEW: u8 = 0x04;
const CREATES: u8 = 0x08;
pub const USES_HEADER: u8 = 0x40;

/// MS-DOS's attribute, and its first date.
const FOLDER: u8 = 0x10;
pub const TIME_AND_DATE: [u8; 4] = [0, 0, 0x21, 0];

impl Call<'_> {
    pub(super) fn open(&mut self) -> Outcome {
        let path = self.path(self.pointer)?;
        let mode = (self.cpu.bc() >> 8) as u8;
        let bytes = match (self.card.get(&path), mode & CREATES != 0, mode & CREATES_NEW != 0) {
            (Some(Node::Folder), ..) => return Err(Error::IsFolder),
            (Some(_), false, true) => return Err(Error::Exists),
            (Some(Node::File(bytes)), _, false) => bytes,
            (None, false, false) => return self.require_parent(&path).and(Err(Error::NoSuchFile)),
            _ => {
                self.require_parent(&path)?;
                let header =
                    (mode & USES_HEADER != 0).then(|| plus3dos::header(&self.board.bytes_at(self.cpu.de(), 8), 0));
                let bytes = Arc::new(header.unwrap_or_default());
                self.card.set(&path, Some(Node::File(bytes.clone())));
                bytes
            }
        };
        let mut position = 0;
        if mode & USES_HEADER != 0 {
            self.board.store(self.cpu.de(), &header_of(&bytes));
            position = plus3dos::basic_header(&bytes).map_or(0, |_| plus3dos::HEADER_SIZE);
        }
        let handle = self.system.add_handle(Handle { path, mode, position, is_folder: false })?;
        self.give(handle)
    }

    pub(super) fn read(&mut self) -> Outcome {
        let wanted = usize::from(self.cpu.bc());
        self.cpu.set_bc(0);
        let Handle { path, mode, position, .. } = self.handle(false)?.clone();
        let file = self.card.file(&path).filter(|_| mode & (READ | WRITE) != WRITE).ok_or(Error::AccessDenied)?;
        let rest = file.get(position..).unwrap_or_default();
        let count = rest.len().min(wanted);
        self.board.store(self.pointer, &rest[..count]);
        self.handle(false)?.position += count;
        self.cpu.set_bc(count as u16);
        self.cpu.set_de(count as u16);
        self.cpu.set_hl(self.pointer.wrapping_add(count as u16));
        Ok(())
    }

    /// Real programs create a file with neither bit of access, and then write to it.
    pub(super) fn writable(&mut self) -> Outcome<Handle> {
        Some(self.handle(false)?.clone()).filter(|own| own.mode & (READ | WRITE) != READ).ok_or(Error::AccessDenied)
    }

    pub(super) fn write(&mut self) -> Outcome {
        let new = self.board.bytes_at(self.pointer, self.cpu.bc().into());
        self.cpu.set_bc(0);
        let Handle { path, position, .. } = self.writable()?;
        let end = position + new.len();
        let length = self.length(&path).max(end);
        self.resize(&path, length)?[position..end].copy_from_slice(&new);
        self.handle(false)?.position = end;
        self.cpu.set_bc(new.len() as u16);
        Ok(())
    }

    fn length(&self, path: &str) -> usize {
        self.card.file(path).map_or(0, |file| file.len())
    }

    pub(super) fn resize(&mut self, path: &str, length: usize) -> Outcome<&mut Vec<u8>> {
        if self.card.written_size() + length.saturating_sub(self.length(path)) > CARD_SIZE {
            return Err(Error::DriveFull);
        }
        let file = self.card.file_mut(path).ok_or(Error::NoSuchFile)?;
        file.resize(length, 0);
        Ok(file)
    }

    /// The low byte of the pointer says from where.
    pub(super) fn seek(&mut self) -> Outcome {
        let distance = self.long();
        let Handle { path, position, .. } = self.handle(false)?.clone();
        let position = match self.pointer as u8 {
            0 => distance,
            1 => position.saturating_add(distance),
            _ => position.saturating_sub(distance),
        };
        let position = position.min(self.length(&path));
        self.handle(false)?.position = position;
        self.give_long(position)
    }

    /// Its attributes, and its size as four bytes.
    pub(super) fn status(&self, path: &str) -> Outcome<(u8, [u8; 4])> {
        match self.card.get(path).ok_or(Error::NoSuchFile)? {
            Node::File(bytes) => Ok((0, (bytes.len() as u32).to_le_bytes())),
            Node::Folder => Ok((FOLDER, [0; 4])),
        }
    }

    pub(super) fn describe(&mut self, path: &str, address: u16) -> Outcome {
        let (attributes, size) = self.status(path)?;
        self.board.store(address, &[&[b'*', 0x81, attributes][..], &TIME_AND_DATE, &size].concat());
        Ok(())
    }

    pub(super) fn existing_file(&self) -> Outcome<String> {
        let path = self.path(self.pointer)?;
        if self.status(&path)?.0 == FOLDER { Err(Error::IsFolder) } else { Ok(path) }
    }

    pub(super) fn rename(&mut self) -> Outcome {
        let old = self.existing_file()?;
        let new = self.path(self.cpu.de())?;
        self.require_parent(&new)?;
        if self.card.get(&new).is_some() {
            return Err(Error::Exists);
        }
        self.card.set(&new, self.card.get(&old));
        self.card.set(&old, None);
        Ok(())
    }
}

/// The eight bytes that BASIC keeps in a +3DOS header. A file without one has the type $FF.
pub fn header_of(file: &[u8]) -> Vec<u8> {
    plus3dos::basic_header(file).unwrap_or(&[0xFF, 0, 0, 0, 0, 0, 0, 0]).into()
}
