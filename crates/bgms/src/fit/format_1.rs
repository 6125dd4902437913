//! The reader of format 1 is in `stored`.
