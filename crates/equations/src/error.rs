/// A fault in a problem's text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {}", self.detail())]
pub struct Error {
    /// The label that the caller gave to the faulty part.
    pub place: String,
    /// The position inside an expression, in characters from 1.
    pub column: Option<usize>,
    /// What is wrong.
    pub message: String,
}

impl Error {
    pub(crate) fn new(place: &str, message: impl Into<String>) -> Self {
        Self { place: place.to_owned(), column: None, message: message.into() }
    }

    /// The message, led by the column if there is one.
    pub fn detail(&self) -> String {
        match self.column {
            Some(column) => format!("column {column}: {}", self.message),
            None => self.message.clone(),
        }
    }
}
