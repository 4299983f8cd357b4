//! The shape of every message, as a JSON Schema for each revision.
