//! What `run` and `capture` share: finding a device, and the threads that take its ring to files.

mod background;
mod live;
pub mod pipeline;
mod schedule;
pub mod target;

use dpa_trace::image::{Image, Store};

use crate::terminal::message;

pub fn keep_in_store(image: &Image) {
    let kept = match Store::of_user() {
        Some(store) => store.keep(image).map_err(|error| error.to_string()),
        None => {
            Err("cannot keep the image, since neither XDG_CACHE_HOME nor HOME is set".to_owned())
        }
    };
    if let Err(problem) = kept {
        message::warning(format_args!("{problem}; after a rebuild, decoding will need --elf-file"));
    }
}
