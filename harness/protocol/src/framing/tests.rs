//! The line and event readers, against generated input.

use bytes::Bytes;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::framing::lines::LineReader;
use crate::framing::sse::{Event, EventFields, EventReader};
use crate::framing::{TooLarge, pieces};

const ROOMY: usize = 1 << 20;

/// What a reader gave before it ended, and how it ended.
type Read<T> = (Vec<T>, Result<(), TooLarge>);

fn events(bytes: &[u8], cuts: &[usize], limit: usize) -> Read<Event> {
    let (mut reader, mut events) = (EventReader::new(limit), Vec::new());
    let pieces = pieces(Bytes::copy_from_slice(bytes), cuts);
    let end = pieces.iter().try_for_each(|piece| reader.push(piece, |event| events.push(event)));
    (events, end)
}

/// The last of the lines is what followed the last line feed.
fn lines(bytes: &[u8], cuts: &[usize], limit: usize) -> Read<Bytes> {
    let (mut reader, mut lines) = (LineReader::new(limit), Vec::new());
    let pieces = pieces(Bytes::copy_from_slice(bytes), cuts);
    let end = pieces.iter().try_for_each(|piece| reader.push(piece, |line| lines.push(line)));
    lines.extend(end.is_ok().then(|| reader.finish()));
    (lines, end)
}

/// Bytes that are mostly the pieces which the readers look for.
fn soup() -> impl Strategy<Value = Vec<u8>> {
    let words =
        &["\n", "\n\n", "\r", "\r\n", "\u{feff}", "\0", ":", " ", "data", "data: ", "event:", "id:", "retry:", "7"];
    let word = select(&words[..]).prop_map(|word| word.as_bytes().to_vec());
    vec(prop_oneof![6 => word, 1 => vec(any::<u8>(), 0..4)], 0..40).prop_map(|words| words.concat())
}

/// Ascending offsets, from none to nearly all.
fn cuts() -> impl Strategy<Value = Vec<usize>> {
    proptest::collection::btree_set(0..160_usize, 0..120).prop_map(Vec::from_iter)
}

fn event() -> impl Strategy<Value = Event> {
    let text = || option::of("[a-z :é]{0,6}");
    (text(), text(), option::of(any::<u64>()), "[a-z :{}é\n]{0,12}")
        .prop_map(|(name, id, retry_ms, data)| Event { fields: EventFields { name, id, retry_ms }, data: data.into() })
}

fn written(Event { fields, data }: &Event, line_end: &str) -> String {
    let named = [
        ("event", fields.name.clone()),
        ("id", fields.id.clone()),
        ("retry", fields.retry_ms.map(|ms| ms.to_string())),
    ];
    let named = named.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}", value?)));
    let data = str::from_utf8(data).unwrap().split('\n').map(|line| format!("data: {line}"));
    named.chain(data).chain([": a comment".to_owned(), String::new()]).map(|line| line + line_end).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_split_gives_the_same_events(bytes in soup(), cuts in cuts(), limit in 0..200_usize) {
        prop_assert_eq!(events(&bytes, &cuts, limit), events(&bytes, &[], limit));
    }

    #[test]
    fn written_events_are_read_back(
        sent in vec(event(), 0..4),
        line_end in select(&["\n", "\r", "\r\n"][..]),
        start in select(&["", "\u{feff}"][..]),
        cuts in cuts(),
    ) {
        let stream = sent.iter().fold(start.to_owned(), |stream, event| stream + &written(event, line_end));
        prop_assert_eq!(events(stream.as_bytes(), &cuts, ROOMY), (sent, Ok(())));
    }

    #[test]
    fn any_split_gives_the_lines_up_to_the_first_that_is_too_long(bytes in soup(), cuts in cuts(), limit in 0..60_usize) {
        let all = || bytes.split(|byte| *byte == b'\n');
        let fitting: Vec<_> = all().take_while(|line| line.len() <= limit).map(Bytes::copy_from_slice).collect();
        let end = if fitting.len() == all().count() { Ok(()) } else { Err(TooLarge(limit)) };
        prop_assert_eq!(lines(&bytes, &cuts, limit), (fitting, end));
    }
}

#[test]
fn the_corners_of_the_standard_hold() {
    let data_of = |stream: &str| events(stream.as_bytes(), &[], ROOMY).0.into_iter().map(|event| event.data);
    let cases: [(&str, &[&str]); 6] = [
        ("data:a\r\ndata:  b\rdata\n\n", &["a\n b\n"]),
        ("data: never finished\n", &[]),
        ("\u{feff}\u{feff}data: behind a second mark\n\n", &[]),
        ("data: a\n\n\u{feff}data: behind a late mark\n\n", &["a"]),
        ("Data: a\ndata : b\n: c\n\n", &[]),
        ("id: a\0b\nretry: 1s\nretry: -1\nretry:\n\n", &[]),
    ];
    for (stream, expected) in cases {
        assert_eq!(data_of(stream).collect::<Vec<_>>(), expected, "{stream:?}");
    }
}

#[test]
fn the_limit_is_on_the_way_to_each_event() {
    assert_eq!(events(&b"data: a\n\n".repeat(50), &[], 20).0.len(), 50);
    assert_eq!(events(&b":\n\n".repeat(50), &[], 20).1, Err(TooLarge(20)));
}
