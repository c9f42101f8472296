use std::io;
use std::path::Path;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and what to do next.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    details: Vec<String>,
    help: Option<String>,
    topic: Option<Topic>,
}

/// The kinds of [`Error`], which are also the command's exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request makes no sense.
    Usage = 2,
    /// The image is not the one that ran, or cannot be found.
    Image = 3,
    /// A file is unreadable, damaged or cannot be written.
    File = 4,
    /// The device cannot be reached.
    Device = 5,
}

/// The causes that a diagnosis tells apart.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// A ring, image, capture or agent is of a version that this one does not know.
    Version,
    /// The image has no sites.
    NotInstrumented,
}

impl Error {
    /// An error whose message names the thing and the cause.
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), details: Vec::new(), help: None, topic: None }
    }

    /// "cannot `verb` `path`", of the kind [`ErrorKind::File`].
    #[doc(hidden)]
    pub fn file(verb: &str, path: &Path, cause: io::Error) -> Self {
        Self::new(ErrorKind::File, format!("cannot {verb} {}: {cause}", path.display()))
    }

    /// Adds a line of evidence.
    #[must_use]
    #[doc(hidden)]
    pub fn with_detail(mut self, detail: impl Into<String>) -> Self {
        self.details.push(detail.into());
        self
    }

    /// Adds the next step.
    #[must_use]
    #[doc(hidden)]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    #[must_use]
    pub(crate) fn about(self, topic: impl Into<Option<Topic>>) -> Self {
        Self { topic: topic.into(), ..self }
    }

    /// The cause, if it is one that a diagnosis tells apart.
    #[doc(hidden)]
    pub fn topic(&self) -> Option<Topic> {
        self.topic
    }

    /// The kind.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The lines of evidence.
    pub fn details(&self) -> &[String] {
        &self.details
    }

    /// The next step.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }
}
