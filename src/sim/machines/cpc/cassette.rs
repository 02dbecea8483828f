//! The CPC firmware's calls for files: from the tape's records, and from the disc's files where AMSDOS is missing.
//!
//! Invariant: registers are as in Amstrad's firmware guide. A call that would wait for ever stops the run.

use std::sync::Arc;

use super::{AMSDOS_PAGE, ROM_FILE};
use crate::format::cpc::amsdos::{File, HEADER_SIZE, Name, PROTECTED};
use crate::format::cpc::cdt;
use crate::sim::board::{Board, Intercepted};
use crate::sim::cpu::Cpu;
use crate::sim::machines::tape::lack_of_tape;
use crate::sim::{FaultKind, Medium};

const CAS_IN_OPEN: u16 = 0xBC77;
const CAS_IN_CLOSE: u16 = 0xBC7A;
const CAS_IN_ABANDON: u16 = 0xBC7D;
const CAS_IN_CHAR: u16 = 0xBC80;
const CAS_IN_DIRECT: u16 = 0xBC83;
const CAS_RETURN: u16 = 0xBC86;
const CAS_TEST_EOF: u16 = 0xBC89;
const CAS_OUT_OPEN: u16 = 0xBC8C;
const CAS_OUT_CLOSE: u16 = 0xBC8F;
const CAS_OUT_ABANDON: u16 = 0xBC92;
const CAS_OUT_CHAR: u16 = 0xBC95;
const CAS_OUT_DIRECT: u16 = 0xBC98;
const CAS_READ: u16 = 0xBCA1;
/// Programs call one of these to have AMSDOS back.
const KL_ROM_WALK: u16 = 0xBCCB;
const KL_INIT_BACK: u16 = 0xBCCE;

/// CAS READ itself, in the 464's ROM and in the later ones. The firmware's other calls go there directly.
const READ_ROUTINES: [u16; 2] = [0x2836, 0x29A6];

/// Where AMSDOS keeps the headers of its two open files, and the lowest address of its memory.
const INPUT_HEADER: u16 = 0xA755;
const OUTPUT_HEADER: u16 = 0xA79F;
const WORK_SPACE: u16 = 0xA700;

/// What A holds after a call that failed.
const NOT_OPEN: u8 = 0x0E;
const END_OF_FILE: u8 = 0x0F;
const NOT_FOUND: u8 = 0x92;
const BAD_NAME: u8 = 0x20;

const TEXT: u8 = 0x16;
const END_OF_TEXT: u8 = 0x1A;

#[derive(Clone, Default)]
pub struct Cassette {
    input: Option<Input>,
    output: Option<(Name, Vec<u8>)>,
}

#[derive(Clone)]
struct Input {
    /// Without the header.
    bytes: Arc<[u8]>,
    position: usize,
    entry: u16,
}

pub fn entries() -> impl Iterator<Item = u16> {
    (CAS_IN_OPEN..=CAS_OUT_DIRECT).step_by(3).chain([CAS_READ, KL_ROM_WALK, KL_INIT_BACK]).chain(READ_ROUTINES)
}

/// Whether the firmware's entry is there, or would be with a ROM. A program may have put its own code in that place.
pub fn is_entry(board: &Board, address: u16) -> bool {
    const LOW_JUMP: u8 = 0xCF;
    const FAR_CALL: u8 = 0xDF;
    const PUSH_AF_AND_LOAD_HL: [u8; 2] = [0xF5, 0x21];
    match address {
        _ if READ_ROUTINES.contains(&address) => {
            board.is_rom(address) && board.holds(address + 3, &PUSH_AF_AND_LOAD_HL)
        }
        _ if !entries().any(|entry| entry == address) => false,
        _ if matches!(board.peek(address), LOW_JUMP | FAR_CALL) => true,
        _ => board.holds(address, &[0; 3]) && !board.is_supplied(board.rom().start),
    }
}

impl Cassette {
    /// For an address that [is an entry](is_entry). `now` is the deck's time.
    pub fn intercept(&mut self, board: &mut Board, cpu: &mut Cpu, now: u64) -> Result<Intercepted, FaultKind> {
        let has_firmware = board.is_supplied(board.rom().start);
        let has_amsdos = board.is_supplied(board.rom().start + 2 * AMSDOS_PAGE) && board.media.disc.is_some();
        let has_tape = board.media.deck.has_tape();
        let has_files = !has_amsdos && board.media.card.is_some();
        match cpu.pc {
            CAS_READ if has_firmware => Ok(Intercepted::Declined),
            _ if cpu.pc == CAS_READ || READ_ROUTINES.contains(&cpu.pc) => read_record(board, cpu, now),
            KL_ROM_WALK | KL_INIT_BACK if has_files && !has_firmware => {
                cpu.set_hl(cpu.hl().min(WORK_SPACE - 5));
                cpu.set_outcome(true, false);
                Ok(board.return_from_call(cpu))
            }
            KL_ROM_WALK | KL_INIT_BACK => Ok(Intercepted::Declined),
            _ if has_files => {
                let error = self.serve(board, cpu)?.err();
                cpu.set_a(error.unwrap_or(cpu.a()));
                cpu.set_outcome(error.is_none(), matches!(error, Some(NOT_FOUND | BAD_NAME)));
                board.note_transfer(Medium::Disc);
                Ok(board.return_from_call(cpu))
            }
            CAS_IN_OPEN if !has_tape && !has_amsdos => Err(match board.media.disc {
                Some(_) => FaultKind::DiscRom("a disc with no files of the usual kind".into(), ROM_FILE),
                None => FaultKind::NoDiscOrTape,
            }),
            _ => Ok(Intercepted::Declined),
        }
    }

    fn serve(&mut self, board: &mut Board, cpu: &mut Cpu) -> Result<Result<(), u8>, FaultKind> {
        Ok(match (cpu.pc, &mut self.input, &mut self.output) {
            (CAS_IN_OPEN, None, _) => return self.open(board, cpu),
            (CAS_IN_CLOSE, Some(_), _) | (CAS_IN_ABANDON, ..) => {
                self.input = None;
                Ok(())
            }
            (CAS_IN_CHAR | CAS_TEST_EOF, Some(input), _) => match input.bytes.get(input.position) {
                Some(&byte) => {
                    input.position += usize::from(cpu.pc == CAS_IN_CHAR);
                    cpu.set_a(byte);
                    if byte == END_OF_TEXT { Err(END_OF_TEXT) } else { Ok(()) }
                }
                None => Err(END_OF_FILE),
            },
            (CAS_RETURN, Some(input), _) => {
                input.position = input.position.saturating_sub(1);
                Ok(())
            }
            (CAS_IN_DIRECT, Some(input), _) => {
                board.store(cpu.hl(), &input.bytes[..input.bytes.len().min(0x10000)]);
                cpu.set_hl(input.entry);
                Ok(())
            }
            (CAS_OUT_OPEN, _, None) => name(board, cpu).map(|name| {
                self.output = Some((name, Vec::new()));
                cpu.set_hl(OUTPUT_HEADER);
            }),
            (CAS_OUT_CHAR, _, Some((_, bytes))) => {
                bytes.push(cpu.a());
                Ok(())
            }
            (CAS_OUT_DIRECT, _, Some((name, bytes))) => {
                let data = board.bytes_at(cpu.hl(), cpu.de().into());
                *bytes = File { kind: cpu.a(), address: cpu.hl(), entry: cpu.bc(), bytes: &data }.encode(Some(*name));
                Ok(())
            }
            (CAS_OUT_CLOSE, _, Some(_)) | (CAS_OUT_ABANDON, ..) => {
                if let Some((name, bytes)) = self.output.take().filter(|_| cpu.pc == CAS_OUT_CLOSE) {
                    board.media.add_file(&name.to_string(), bytes);
                }
                Ok(())
            }
            _ => Err(NOT_OPEN),
        })
    }

    fn open(&mut self, board: &mut Board, cpu: &mut Cpu) -> Result<Result<(), u8>, FaultKind> {
        let Ok(name) = name(board, cpu) else { return Ok(Err(BAD_NAME)) };
        let others = [b"BAS", b"BIN"].map(|extension| name.with_extension(extension));
        let mut names = [name].into_iter().chain(others.into_iter().filter(|_| name.extension() == b"   "));
        let find = |name: Name| {
            board.media.file(&name.to_string()).or_else(|| board.media.file(name.to_string().trim_end_matches('.')))
        };
        let Some(stored) = names.find_map(find) else { return Ok(Err(NOT_FOUND)) };
        let with_header = File::decode(&stored).ok().flatten();
        if with_header.is_some_and(|file| file.kind & PROTECTED != 0) {
            return Err(FaultKind::DiscRom(format!("the protected file {name}"), ROM_FILE));
        }
        let file = with_header.unwrap_or(File { kind: TEXT, address: cpu.de(), entry: 0, bytes: &stored });
        board.store(
            INPUT_HEADER,
            &File { bytes: &file.bytes[..with_header.map_or(0, |file| file.bytes.len())], ..file }.encode(Some(name))
                [..HEADER_SIZE / 2],
        );
        cpu.set_hl(INPUT_HEADER);
        cpu.set_de(file.address);
        cpu.set_bc(with_header.map_or(0, |file| file.bytes.len() as u16));
        cpu.set_a(file.kind);
        self.input = Some(Input { bytes: file.bytes.into(), position: 0, entry: file.entry });
        Ok(Ok(()))
    }
}

/// B characters at HL. AMSDOS passes over a `!`, a drive and spaces.
fn name(board: &Board, cpu: &Cpu) -> Result<Name, u8> {
    // The firmware reads the name from RAM, whatever ROMs are on.
    let in_ram = |offset| board.memory()[board.write_index(cpu.hl().wrapping_add(offset))] & 0x7F;
    let text: Vec<_> = (0..cpu.bc() >> 8).map(in_ram).filter(|&letter| letter != b' ').collect();
    let text = text.rsplit(|&letter| letter == b':').next().unwrap_or_default();
    Name::parse(text.strip_prefix(b"!").unwrap_or(text)).map_err(|_| BAD_NAME)
}

/// CAS READ: DE bytes of the next record with the sync byte in A go to HL. Any other signal is left to the firmware.
fn read_record(board: &mut Board, cpu: &mut Cpu, now: u64) -> Result<Intercepted, FaultKind> {
    let length = usize::from(cpu.de().wrapping_sub(1)) + 1;
    loop {
        let lack = lack_of_tape(board);
        let (number, block) = board.media.deck.next_block(now).ok_or(lack)?;
        let Some((sync, bytes)) = cdt::record(block).filter(|(sync, bytes)| *sync != cpu.a() || bytes.len() >= length)
        else {
            return Ok(Intercepted::Declined);
        };
        board.media.deck.wind_to(number + 1);
        if sync == cpu.a() {
            board.store(cpu.hl(), &bytes[..length]);
            board.note_transfer(Medium::Tape);
            cpu.set_outcome(true, false);
            (cpu.iff1, cpu.iff2) = (true, true);
            return Ok(board.return_from_call(cpu));
        }
    }
}
