//! Launching servers, and ending them.
