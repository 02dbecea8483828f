//! The instruction table against other assemblers.

use std::process::Command;

use takt80::isa::{self, Cpu};
use takt80::syntax::Dialect;

use crate::outcome;

/// Every instruction of a CPU, with operands of its own in place of `n`, `nn`, `d` and `e`.
pub fn every_instruction(cpus: &[Cpu]) -> Vec<String> {
    let forms = isa::forms().filter(|form| cpus.contains(&form.cpu()));
    let with_values = |text: String| {
        let text = text.replace("+d)", "+$56)").replace("nn", "$1234").replace("(n)", "($78)");
        let is_relative = text.starts_with("jr") || text.starts_with("djnz");
        let text = if is_relative { format!("{}$+9", text.trim_end_matches('e')) } else { text };
        let operands = text.split_inclusive([' ', ',']).map(|word| match word {
            "n" => "$78",
            "n," => "$65,",
            other => other,
        });
        format!(" {}\n", operands.collect::<String>())
    };
    forms.map(|form| with_values(form.to_string())).collect()
}

#[test]
#[ignore = "needs binutils-z80"]
fn every_instruction_assembles_as_in_gnu_as() {
    let folder = tempfile::tempdir().unwrap();
    let instructions = every_instruction(&[Cpu::Z80, Cpu::Z80N]);
    assert!(instructions.len() > 1100);
    std::fs::write(
        folder.path().join("all.s"),
        instructions.concat().replace("mirror a", "mirror").replace("$+", ".+").replace('$', "0x"),
    )
    .unwrap();
    for line in ["as -march=z80n+full all.s -o all.o", "objcopy -O binary all.o all.bin"] {
        let (tool, arguments) = line.split_once(' ').unwrap();
        let mut command = Command::new(format!("z80-unknown-coff-{tool}"));
        let output = command.args(arguments.split(' ')).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    let mut theirs = &std::fs::read(folder.path().join("all.bin")).unwrap()[..];
    for instruction in instructions {
        let ours = outcome(format!(" opt --zxnext\n{instruction}"), Dialect::Takt80).unwrap();
        assert_eq!(Some(&ours[..]), theirs.split_off(..ours.len()), "{instruction}");
    }
}
