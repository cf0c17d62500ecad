//! Why a verb refused, in GitHub's words. REST shows it as a status, GraphQL as a typed error.

use http::StatusCode;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    BadRequest(String),
    #[error("{0}")]
    Unauthorized(String),
    #[error("{0}")]
    Forbidden(String),
    /// Also the answer for whatever the caller may not know to exist.
    #[error("Not Found")]
    NotFound,
    /// A transferred issue, with its new API address.
    #[error("Moved Permanently")]
    Moved(String),
    #[error("{0}")]
    NotAllowed(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    Gone(String),
    /// A 422 that is only a message.
    #[error("{0}")]
    Invalid(String),
    /// A 422 that REST calls "Validation Failed", with the cause under `errors`.
    #[error("{message}")]
    Validation { resource: &'static str, field: &'static str, code: &'static str, message: String },
    #[error("{0}")]
    Internal(String),
}

impl Error {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(message.into())
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::Forbidden(message.into())
    }

    pub fn validation(
        resource: &'static str,
        field: &'static str,
        message: impl Into<String>,
    ) -> Self {
        Self::Validation { resource, field, code: "invalid", message: message.into() }
    }

    pub fn status(&self) -> StatusCode {
        match self {
            Self::BadRequest(_) => StatusCode::BAD_REQUEST,
            Self::Unauthorized(_) => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::Moved(_) => StatusCode::MOVED_PERMANENTLY,
            Self::NotAllowed(_) => StatusCode::METHOD_NOT_ALLOWED,
            Self::Conflict(_) => StatusCode::CONFLICT,
            Self::Gone(_) => StatusCode::GONE,
            Self::Invalid(_) | Self::Validation { .. } => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    /// The `type` of the entry in a GraphQL answer's `errors`.
    pub fn graphql_type(&self) -> &'static str {
        match self {
            Self::Unauthorized(_) | Self::Forbidden(_) => "FORBIDDEN",
            Self::NotFound | Self::Moved(_) | Self::Gone(_) => "NOT_FOUND",
            Self::Internal(_) => "INTERNAL",
            _ => "UNPROCESSABLE",
        }
    }
}

impl From<git2::Error> for Error {
    fn from(error: git2::Error) -> Self {
        Self::Internal(format!("git: {}", error.message()))
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Internal(error.to_string())
    }
}

/// GitHub counts characters, not bytes.
pub(super) fn check_length(
    resource: &'static str,
    field: &'static str,
    text: &str,
    most: usize,
) -> Result<()> {
    if text.chars().count() > most {
        return Err(Error::validation(
            resource,
            field,
            format!("{field} is too long (maximum is {most} characters)"),
        ));
    }
    Ok(())
}

pub(super) fn check_present(resource: &'static str, field: &'static str, text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::validation(resource, field, format!("{field} cannot be blank")));
    }
    Ok(())
}
