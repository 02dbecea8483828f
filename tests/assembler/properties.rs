//! What holds for any source. Each property runs a fixed sequence of cases; PROPTEST_CASES lengthens it.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use takt80::assemble::{Assembly, Options, Record};
use takt80::source::{Diagnostic, Span};
use takt80::syntax::{Dialect, Keyword};

use crate::{assembled, options, outcome, sources_in};

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(80), failure_persistence: None, ..ProptestConfig::default() }
}

fn dialect() -> impl Strategy<Value = Dialect> {
    select(&[Dialect::Takt80, Dialect::Sjasmplus][..])
}

/// An expression in full brackets, and its value in 32 bits.
fn expression() -> impl Strategy<Value = (String, i32)> {
    type Operator = (&'static str, fn(i32, i32) -> i32);
    const OPERATORS: &[Operator] = &[
        ("+", i32::wrapping_add),
        ("-", i32::wrapping_sub),
        ("*", i32::wrapping_mul),
        ("&", |a, b| a & b),
        ("|", |a, b| a | b),
        ("^", |a, b| a ^ b),
        ("<?", i32::min),
        (">?", i32::max),
        ("<", |a, b| -i32::from(a < b)),
    ];
    let number = (0..=i32::MAX, 0..31, 0..3usize).prop_map(|(bits, shift, base)| {
        let value = bits >> shift;
        ([format!("{value}"), format!("${value:X}"), format!("%{value:b}")][base].clone(), value)
    });
    number.prop_recursive(5, 32, 2, |inner| {
        (inner.clone(), select(OPERATORS), inner).prop_map(|(left, (sign, apply), right)| {
            (format!("({} {sign} {})", left.0, right.0), apply(left.1, right.1))
        })
    })
}

/// Statements whose meaning depends on what ran before them, nested in the blocks that reuse a parse.
fn program() -> impl Strategy<Value = String> {
    const STATEMENTS: &[&str] = &[
        " ld a,low V",
        " db V&255, n&255",
        " db 1,$FF,%101,0x7F,255",
        " dw 65535,#1234,12h",
        " d24 $123456 : dd $FFFFFFFF,2",
        " ld R,1",
        " dw later, $",
        " jp later",
        "n = n+1",
        " define+ V 7",
        " define+ V n*2",
        " define+ V later",
        " define+ R b",
        " define+ R (hl)",
        " undefine R : define R c",
        " emit n",
        " emit V",
        " emit <1,2>",
        " ds n&3",
        " align 4",
        " sub a,b",
        " opt --syntax=a",
        " opt reset",
        " opt --reversepop",
        " pop bc,de",
        " db __COUNTER__&255, list[n&1]",
        " defarray+ list 9",
        " db list[#]&255",
        "1 djnz 1B",
        " jr 2F\n2",
        " lua allpass\n sj.insert_define('V', tostring(_c('n')))\n endlua",
    ];
    let statement = select(STATEMENTS).prop_map(String::from);
    let lines = statement.prop_recursive(3, 24, 5, |inner| {
        let blocks = [
            (" dup 3", " edup"),
            (" dup 2, round\n db round", " edup"),
            (" if n&1", " else\n nop\n endif"),
            (" if later&1", " endif\n align 2"),
            (" module inner", " endmodule"),
            (" disp $4000", " ent"),
        ];
        (select(blocks.to_vec()), prop::collection::vec(inner, 1..5))
            .prop_map(|((open, close), body)| format!("{open}\n{}\n{close}", body.join("\n")))
    });
    prop::collection::vec(lines, 1..8).prop_map(|lines| {
        let prelude = " define V 1\n define R a\n defarray list 4,5\nn = 0\n macro emit what\n.at dw .at, what\n endm";
        format!("{prelude}\n{}\nlater nop\n", lines.join("\n"))
    })
}

/// A source from `language/` with words of the language dropped into it at random.
fn damaged_source() -> impl Strategy<Value = Vec<u8>> {
    let sources: Vec<_> = sources_in("language").iter().map(|path| std::fs::read(path).unwrap()).collect();
    let marks =
        "( ) [ ] { } < > , ,, : :: ; /* */ \" ' \\ . @ ! # $ $$ % _ + - * / = 0 1 -1 65536 2147483647 ix (hl) x";
    let words = marks.split(' ').chain(["\n", "\n ", " ", "\r", "\0", "é"]).map(String::from);
    let directives = Keyword::statement_words().filter(|word| Keyword::of(word.as_bytes()).is_directive());
    let words: Vec<_> = words.chain(directives.map(|name| format!("\n {name} "))).collect();
    let edit = (any::<prop::sample::Index>(), 0..12usize, prop::collection::vec(select(words), 0..5));
    (select(sources), prop::collection::vec(edit, 1..6)).prop_map(|(mut source, edits)| {
        for (place, length, words) in edits {
            let start = place.index(source.len() + 1);
            source.splice(start..source.len().min(start + length), words.concat().bytes());
        }
        source
    })
}

/// The bytes and the symbol file, or else each error's place and message.
type Observed = Result<(Vec<u8>, String), Vec<(Option<Span>, String)>>;

fn observable(assembly: Assembly) -> Observed {
    if assembly.succeeded() {
        return Ok((assembly.stream.bytes, String::from_utf8_lossy(&assembly.symbol_file).into_owned()));
    }
    let errors = assembly.diagnostics.into_iter().filter(Diagnostic::is_error);
    Err(errors.map(|error| (error.span, error.message)).collect())
}

fn with_and_without_shortcuts(source: &[u8], dialect: Dialect, record: Record) -> [Observed; 2] {
    let record = Record { symbol_file: true, ..record };
    [true, false]
        .map(|takes_shortcuts| observable(assembled(source, &Options { takes_shortcuts, record, ..options(dialect) })))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn expressions_have_their_value((text, value) in expression()) {
        prop_assert_eq!(outcome(format!(" dd {text}"), Dialect::Takt80), Ok(value.to_le_bytes().to_vec()));
    }

    #[test]
    fn shortcuts_change_nothing(source in program(), dialect in dialect()) {
        let [cached, uncached] = with_and_without_shortcuts(source.as_bytes(), dialect, Record::default());
        prop_assert_eq!(cached, uncached);
    }

    #[test]
    fn side_files_change_no_byte(source in program(), dialect in dialect()) {
        let record = Record { listing: true, sld: true, ..Record::for_analysis() };
        let recorded = assembled(&source, &Options { record, ..options(dialect) });
        prop_assert_eq!(observable(recorded), observable(assembled(&source, &options(dialect))));
    }

    #[test]
    fn how_a_file_is_saved_changes_nothing(source in program(), ending in select(&["\r\n", "\r", " \t\n"][..])) {
        let (clean, saved) = (outcome(&source, Dialect::Takt80), format!("\u{FEFF}{}", source.replace('\n', ending)));
        let utf16: Vec<_> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
        prop_assert_eq!(&outcome(saved.trim_end(), Dialect::Takt80), &clean);
        prop_assert_eq!(&outcome(utf16, Dialect::Takt80), &clean);
    }

    #[test]
    fn damaged_sources_end_the_same_with_and_without_shortcuts(source in damaged_source(), dialect in dialect(), lists: bool) {
        let record = Record { listing: lists, listing_costs: lists, sld: lists, contracts: lists, ..Record::default() };
        let [cached, uncached] = with_and_without_shortcuts(&source, dialect, record);
        prop_assert_eq!(cached, uncached, "{}", String::from_utf8_lossy(&source));
    }
}
