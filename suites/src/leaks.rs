//! Recognising stack traces and credentials in what a server says.
