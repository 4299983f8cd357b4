mod bounds;
mod readers;
