//! The steps that every call of `load` goes through: reading an event, matching and judging it, and recording it.

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use mcpgrill_load::{Counts, Outcome};
use mcpgrill_protocol::framing::sse::EventReader;
use mcpgrill_protocol::raw::{Message, judge_tool_result};
use mcpgrill_protocol::schema;
use serde_json::json;

const SIZES: [(&str, usize); 2] = [("small", 20), ("64 KiB", 64 * 1024)];
/// What one read from a socket brings at most.
const READ: usize = 32 * 1024;

fn answer(text_bytes: usize) -> String {
    let text = "x".repeat(text_bytes);
    let result = json!({"content": [{"type": "text", "text": text}], "structuredContent": {"id": "a", "quantity": 2}});
    json!({"jsonrpc": "2.0", "id": 123_456, "result": result}).to_string()
}

fn sse_reader(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("sse reader");
    for (name, size) in SIZES {
        let stream = format!("event: message\nid: 17\ndata: {}\n\n", answer(size));
        group.throughput(Throughput::Bytes(stream.len() as u64)).bench_function(name, |bencher| {
            bencher.iter(|| {
                let mut reader = EventReader::new(usize::MAX);
                for piece in black_box(stream.as_bytes()).chunks(READ) {
                    reader.push(piece, |event| drop(black_box(event))).unwrap();
                }
            });
        });
    }
}

fn response_matching(criterion: &mut Criterion) {
    let properties = json!({"id": {"type": "string"}, "quantity": {"type": "integer"}});
    let output_schema =
        schema::compile(&json!({"type": "object", "properties": properties, "required": ["id"]})).unwrap();
    let mut group = criterion.benchmark_group("response matching");
    for (name, size) in SIZES {
        let answer = answer(size);
        group.throughput(Throughput::Bytes(answer.len() as u64));
        for (variant, output_schema) in [("", None), (" with a schema", Some(&output_schema))] {
            group.bench_function(format!("{name}{variant}"), |bencher| {
                bencher.iter(|| {
                    let message = Message::read(black_box(answer.as_bytes())).unwrap().next().unwrap();
                    let (Message::Result { result, .. }, Some(123_456)) = (message, message.answers()) else {
                        panic!("not the answer")
                    };
                    judge_tool_result(result, output_schema).unwrap()
                });
            });
        }
    }
}

fn recording(criterion: &mut Criterion) {
    let outcome = |step: u64| {
        let latency = Duration::from_micros(100 + step * 7919 % 50_000);
        Outcome { operation: 0, latency, first_byte: Some(latency / 2), send_lag: Some(latency / 100), answer: Ok(120) }
    };
    let (mut group, mut second, mut step) = (criterion.benchmark_group("recording"), Counts::default(), 0);
    group.bench_function("one call", |bencher| {
        bencher.iter(|| {
            step += 1;
            second.record(black_box(outcome(step)));
        });
    });
    let mut run = Counts::default();
    group.bench_function("merging a second", |bencher| bencher.iter(|| run.merge(black_box(&second))));
}

criterion_group!(benches, sse_reader, response_matching, recording);
criterion_main!(benches);
