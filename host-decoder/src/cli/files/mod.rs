//! Writes files, without harm to any other.

pub mod output;
pub mod staged;
pub mod templates;
pub mod text_file;
pub mod unnamed;
