//! What every format says of a load run: its figures as tables, and where it fell short.

mod shortfall;
pub mod tables;

pub use shortfall::shortfalls;

/// `250 µs`, `3.20 ms`, `1.50 s`.
pub fn time(ms: f64) -> String {
    match ms {
        ..1.0 => format!("{:.0} µs", ms * 1000.0),
        ..10.0 => format!("{ms:.2} ms"),
        ..1000.0 => format!("{ms:.1} ms"),
        _ => format!("{:.2} s", ms / 1000.0),
    }
}

/// `0`, `12 (3.00%)`.
pub fn share(part: u64, whole: u64) -> String {
    if part == 0 { "0".to_owned() } else { format!("{part} ({:.2}%)", 100.0 * part as f64 / whole as f64) }
}
