//! Benchmarks of `fuzz`.

fn main() {}
