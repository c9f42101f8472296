//! Pulls a ring into a capture. It never decodes, and never writes to the device.

mod batch;
mod lane;
mod ring;
mod session;
mod units;
mod unpublished;

pub use self::session::Session;
pub use self::units::read_units;
