//! The rules that a target's figures must keep beyond their types.
//!
//! Invariant: whatever passes here runs without a panic or an endless frame.

use super::{NextTiming, Paging, Target, Timing};
use crate::program::{Device, Family};

/// The dotted key whose value is wrong, and what is wrong with it.
pub(super) type Mistake = (String, String);

pub(super) fn check(target: &Target) -> Result<(), Mistake> {
    let device = Device::named(&target.device).filter(|device| device.family == target.family);
    let device = device.ok_or_else(|| {
        let fits = |name: &&str| Device::named(name).is_some_and(|device| device.family == target.family);
        let names: Vec<_> = Device::built_in_names().filter(fits).collect();
        ("device".to_owned(), format!("must be one of this family's: {}", names.join(", ")))
    })?;
    require(target.cpu.hz > 0, "cpu.hz", "must be above 0")?;
    require(target.start.im <= 2, "start.im", "must be 0, 1 or 2")?;
    require(target.rom.stand_in_per_key <= 1000, "rom.stand_in_per_key", "must be at most 1000")?;
    require(target.rom.stand_in <= 50_000, "rom.stand_in", "must be at most 50000")?;
    for (section, family, present) in [
        ("spectrum", Family::Spectrum, target.spectrum.is_some()),
        ("next", Family::Next, target.next.is_some()),
        ("cpc", Family::Cpc, target.cpc.is_some()),
        ("ondra", Family::Ondra, target.ondra.is_some()),
    ] {
        require(present || target.family != family, "family", &format!("needs a [{section}] section"))?;
        require(!present || target.family == family, section, "belongs to another family")?;
    }
    if matches!(target.family, Family::Next | Family::Cpc) {
        require(target.timing == Timing::default(), "timing", "follows from the family's own section")?;
    } else {
        check_timing(&target.timing, "timing", &device)?;
    }

    if let Some(spectrum) = &target.spectrum {
        check_spectrum_screen(&target.timing, "timing")?;
        let fits = (spectrum.paging == Paging::None) == (device.page_count < 8);
        require(fits, "spectrum.paging", "must be \"none\" for ZXSPECTRUM48, and only for it")?;
        require(spectrum.fetches.is_sorted() && spectrum.fetches[3] < 8, "spectrum.fetches", "must rise, below 8")?;
        require((1..=8).contains(&spectrum.border_step), "spectrum.border_step", "must be from 1 to 8")?;
    }
    if let Some(next) = &target.next {
        require([3.5, 7.0, 14.0, 28.0].contains(&next.mhz), "next.mhz", "must be 3.5, 7, 14 or 28")?;
        require(matches!(next.hz, 50 | 60), "next.hz", "must be 50 or 60")?;
        require(next.hz == 50 || next.at_60_hz.contains_key(&next.timing), "next.hz", "must be 50 in this timing")?;
        require(next.timings.len() == NextTiming::ALL.len(), "next.timings", "needs 48k, 128k, plus3 and pentagon")?;
        for (mode, name) in NextTiming::ALL.into_iter().zip(["48k", "128k", "plus3", "pentagon"]) {
            for (at_60_hz, section) in [(false, "timings"), (true, "at_60_hz")] {
                let timing = next.timing_in(mode, at_60_hz, true, 1);
                let key = format!("next.{section}.{name}");
                check_timing(&timing, &key, &device)?;
                check_spectrum_screen(&timing, &key)?;
            }
        }
    }
    if let Some(cpc) = &target.cpc {
        require(matches!(cpc.ram_banks, 4 | 8), "cpc.ram_banks", "must be 4 or 8")?;
        require(cpc.mode < 4, "cpc.mode", "must be from 0 to 3")?;
        require(cpc.inks.iter().all(|&ink| ink < 32), "cpc.inks", "must be hardware colours, from 0 to 31")?;
    }
    if target.ondra.is_some() {
        require((1..=255).contains(&target.timing.screen_lines), "timing.screen_lines", "must be from 1 to 255")?;
        require(target.timing.first_pixel >= target.timing.line, "timing.first_pixel", "must lie after line 0")?;
    }
    Ok(())
}

fn check_timing(timing: &Timing, section: &str, device: &Device) -> Result<(), Mistake> {
    let require = |holds, key: &str, rule: &str| require(holds, &format!("{section}.{key}"), rule);
    require((16..=4096).contains(&timing.line), "line", "must be from 16 to 4096 clocks")?;
    require((16..=1024).contains(&timing.lines), "lines", "must be from 16 to 1024")?;
    let inside = format!("must lie inside the frame of {} T", timing.frame());
    require(timing.interrupt < timing.frame(), "interrupt", &inside)?;
    require(timing.first_pixel < timing.frame(), "first_pixel", &inside)?;
    let room = (timing.frame() - timing.first_pixel) / timing.line;
    let rule = format!("must be at most {room}, the lines between the first pixel and the end of the frame");
    require(timing.screen_lines <= room, "screen_lines", &rule)?;

    let contention = &timing.contention;
    if !contention.pages.is_empty() {
        require(matches!(device.family, Family::Spectrum | Family::Next), "contention", "needs a ULA")?;
        require(!contention.pattern.is_empty(), "contention.pattern", "must not be empty")?;
        require(contention.pattern.iter().all(|&delay| delay <= 30), "contention.pattern", "must not exceed 30")?;
        require(contention.length <= timing.line, "contention.length", "must not be longer than a line")?;
        require(contention.lead <= timing.first_pixel, "contention.lead", "must not reach before the frame")?;
        let exist = contention.pages.iter().all(|&page| page < device.page_count);
        require(exist, "contention.pages", &format!("must be below {}", device.page_count))?;
    }
    Ok(())
}

fn check_spectrum_screen(timing: &Timing, section: &str) -> Result<(), Mistake> {
    require(timing.screen_lines == 192, &format!("{section}.screen_lines"), "must be 192")?;
    require(timing.line >= 176, &format!("{section}.line"), "must be at least 176: 128 of paper, and the border")
}

fn require(holds: bool, key: &str, rule: &str) -> Result<(), Mistake> {
    if holds { Ok(()) } else { Err((key.to_owned(), rule.to_owned())) }
}
