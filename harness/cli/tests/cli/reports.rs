//! Reports, and the commands that read them.
