//! How fast arguments are generated and labelled.

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use mcpgrill_protocol::generate::random::runner;
use mcpgrill_protocol::generate::{Schema, Style};
use serde_json::{Value, json};

const VALUES: usize = 256;

fn schemas() -> [(&'static str, Value); 2] {
    let id = json!({"type": "string", "pattern": "^ORD-[0-9]{8}$"});
    let flat = json!({"required": ["id"], "properties": {"id": id, "note": {"type": "string", "maxLength": 200}}});
    let test =
        json!({"required": ["field"], "properties": {"field": {"enum": ["id", "item"]}, "is": {"type": "string"}}});
    let all = json!({"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/filter"}});
    let nested = json!({
        "required": ["filter"],
        "properties": {"filter": {"$ref": "#/$defs/filter"}, "since": {"type": "string", "format": "date-time"}},
        "$defs": {"filter": {"anyOf": [{"type": "object", "allOf": [test]}, all]}},
    });
    [("flat", flat), ("recursive", nested)]
}

fn generation_and_validation(criterion: &mut Criterion) {
    for (name, json) in schemas() {
        let mut group = criterion.benchmark_group(name);
        group.bench_function("compile", |bencher| bencher.iter(|| Schema::of_arguments(black_box(&json))));

        let (schema, mut runner) = (Schema::of_arguments(&json).unwrap(), runner(1, name));
        for (kind, values) in [("valid", schema.valid(Style::Extremes)), ("invalid", schema.invalid())] {
            let mut draw = || values.generate(&mut runner).map(|drawn| drawn.value);
            group.bench_function(format!("generate {kind}"), |bencher| bencher.iter(&mut draw));
            let drawn: Vec<_> = (0..VALUES).filter_map(|_| draw().ok()).collect();
            let mut drawn = drawn.iter().cycle();
            group.bench_function(format!("validate {kind}"), |bencher| {
                bencher.iter(|| drawn.next().map(|value| schema.label(value)));
            });
        }
    }
}

criterion_group!(benches, generation_and_validation);
criterion_main!(benches);
