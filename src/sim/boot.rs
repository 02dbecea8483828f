//! Loads a tape or a disc as its owner would: switch on, type the command, and wait until the loading has ended.
//!
//! Invariant: a loaded machine stands at the program's first instruction after the last load. That is frame 0.

use super::board::Computer;
use super::machines::watch_for_resets;
use super::{FaultKind, KeyScript, Limit, Machine, Media, Observer, Rom, SetupError, Stop, Watch};
use crate::format::image::Boot;
use crate::program::{Address, Family, TStates};
use crate::target::{Paging, Target};

/// By when every ROM waits for a key.
const FRAMES_TO_START: u64 = 200;
/// For each key. The Spectrum takes the same key again only after five frames without it.
const FRAMES_DOWN: u64 = 4;
const FRAMES_UP: u64 = 8;

/// Loading has ended when nothing is read for this long. A CPC waits over two seconds for its motor.
const QUIET_FRAMES: u64 = 250;
const FRAMES_AT_ONCE: u64 = 50;
/// One side of a C90 cassette.
const MOST_FRAMES: u64 = 45 * 60 * 50;

/// What was seen while a program loaded, and in the seconds after.
#[derive(Clone, Debug, Default)]
pub struct Loading {
    pub has_loaded: bool,
    /// It tried to page a bank of the 128K, on a 48K.
    pub lacks_banks: bool,
    /// It reset the machine, or BASIC stopped it.
    pub crashes: bool,
}

impl Machine {
    /// A machine that has been switched on, and told to load. With `in_48_basic` a 128K uses that, as after `USR 0`.
    pub fn boot(target: &Target, rom: &Rom, media: Media, boot: &Boot, in_48_basic: bool) -> Result<Self, SetupError> {
        const TR_DOS_PAGING: u8 = 0x10;
        let mut machine = Self::switched_on(target, Some(rom))?;
        machine.set_media(media);
        machine.computer.board.is_booting = true;
        watch_for_resets(&mut machine.computer.board, target);
        let paging = target.spectrum.map_or(Paging::None, |model| model.paging);
        let has_menu = paging != Paging::None && !in_48_basic && machine.has_whole_rom();
        if has_menu && *boot != Boot::TrDos {
            // On a 128K, both reach the one port.
            machine.write_port(0x1FFD, 0);
            machine.write_port(0x7FFD, 0);
        }
        let typed = |text: &str| text.chars().map(|letter| keys_for(letter, target.family)).collect::<Vec<_>>();
        let named = |names: &str| names.split(',').map(String::from).collect::<Vec<_>>();
        let keys = match boot {
            Boot::SpectrumTape { is_code: false } | Boot::Plus3Disc(None) if has_menu => named("enter"),
            Boot::SpectrumTape { is_code: true } if has_menu => {
                [named("down,enter,,,,,"), typed("load \"\" code\n")].concat()
            }
            Boot::SpectrumTape { is_code: true } => named("j,symbol p,symbol p,shift symbol,i,enter"),
            Boot::SpectrumTape { .. } => named("j,symbol p,symbol p,enter"),
            Boot::Plus3Disc(_) if !has_menu => {
                return Err(SetupError("a disc for the +3 needs all four of its ROMs".into()));
            }
            Boot::Plus3Disc(name) => {
                [named("down,enter,,,,,"), typed(&format!("load \"{}\"\n", name.as_deref().unwrap_or_default()))]
                    .concat()
            }
            // With no disc ROM, the firmware turns to the tape. It asks for a key before it starts that.
            Boot::CpcTape => [typed("run\"\n"), named(",,space")].concat(),
            Boot::CpcDisc(command) => typed(&format!("{command}\n")),
            Boot::TrDos => {
                machine.write_port(0x7FFD, TR_DOS_PAGING);
                let Computer { board, hardware } = &mut *machine.computer;
                hardware.enter_tr_dos(board);
                Vec::new()
            }
        };
        let presses = (FRAMES_TO_START..).step_by((FRAMES_DOWN + FRAMES_UP) as usize).zip(&keys);
        let lines = presses
            .filter(|(_, keys)| !keys.is_empty())
            .map(|(at, keys)| format!("{at}..{} {keys}\n", at + FRAMES_DOWN - 1));
        machine.set_keys(&KeyScript::parse(&lines.collect::<String>(), "the command that starts it")?)?;
        Ok(machine)
    }

    fn has_whole_rom(&self) -> bool {
        self.computer.board.is_supplied(self.computer.board.rom().start)
    }

    /// Runs on until the program has stopped loading. It stays where it is if nothing is loaded.
    pub fn finish_loading(&mut self, family: Family) -> Loading {
        let mut ahead = self.clone();
        let mut quiet_from = self.keys.end().max(FRAMES_AT_ONCE);
        let mut loading = Loading::default();
        while ahead.now().frame < (quiet_from + QUIET_FRAMES).min(MOST_FRAMES) {
            let before = ahead.clone();
            let outcome = ahead.run(Limit::frame(ahead.now().frame + FRAMES_AT_ONCE), &mut ());
            if ahead.last_transfer() != before.last_transfer() {
                quiet_from = ahead.now().frame;
                *self = before;
            }
            if let Err(fault) = outcome {
                loading.crashes = matches!(fault.kind, FaultKind::Reset | FaultKind::BasicError(_));
                break;
            }
        }
        loading.lacks_banks = ahead.lacks_banks();
        if let Some(last) = ahead.last_transfer() {
            loading.has_loaded = true;
            self.run_to_program(Limit::clock(TStates(last.at.clock.0 + 1)), family);
        }
        loading
    }

    /// Runs past the last transfer, and then to the first instruction that is not the firmware's, if one comes.
    fn run_to_program(&mut self, after_transfer: Limit, family: Family) {
        let mut loaded = self.clone();
        if loaded.run(after_transfer, &mut ()).is_ok() {
            *self = loaded.clone();
            loaded.watch_all(Watch::Execute, true);
            if loaded.run(Limit::frame(loaded.now().frame + QUIET_FRAMES), &mut FirstOwnInstruction(family))
                == Ok(Stop::Requested)
            {
                *self = loaded;
            }
        }
        self.watch_nothing();
        self.set_timeline(Default::default());
        let Computer { board, hardware } = &mut *self.computer;
        let now = hardware.tape_time(board);
        board.media.deck.rewind_clock(now);
        board.restart_counts();
        self.state.is_reported = false;
        self.state.stand_in_runs = 0;
    }
}

struct FirstOwnInstruction(Family);

impl Observer for FirstOwnInstruction {
    fn instruction(&mut self, machine: &mut Machine) {
        let Address(pc) = machine.pc();
        // Firmware runs in RAM too: the CPC's jump blocks, the 128K's paging routines and TR-DOS's return.
        let is_firmware = match self.0 {
            Family::Cpc => pc < 0x40 || (0xA700..0xC000).contains(&pc),
            _ => (0x5B00..0x5B52).contains(&pc) || pc == 0x5CC2,
        };
        if !is_firmware && !machine.is_rom(machine.pc()) {
            machine.stop();
        }
    }
}

/// The names of the keys that type a character.
fn keys_for(letter: char, family: Family) -> String {
    let shifted = |letters: &str, keys: &str, shift: &str| {
        letters.find(letter).map(|index| format!("{shift} {}", &keys[index..=index]))
    };
    let symbol = match family {
        Family::Cpc => shifted("!\"#$%&'()_|{}=", "1234567890@[]-", "shift"),
        _ => shifted("!@#$%&'()_\".-+=:", "1234567890pmjklz", "symbol"),
    };
    match letter {
        '\n' => "enter".into(),
        ' ' => "space".into(),
        '+' if family == Family::Cpc => "shift semicolon".into(),
        _ => symbol.unwrap_or_else(|| letter.to_lowercase().collect()),
    }
}
