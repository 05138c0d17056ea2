//! Why the gate refuses a request that no auth service has refused.

use http::{HeaderValue, StatusCode};

/// Its words hold nothing from a request, a URL or an answer's headers, so it may be logged.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("the ticket is missing, damaged, or for another kind of Gateway")]
    Ticket,
    #[error("the ticket's key is not in the gate's Secret")]
    Key,
    #[error("this gate cannot use the login's settings; it may be older than the operator")]
    Settings,
    #[error("the Gateway's description of the request is incomplete or malformed")]
    Request,
    #[error("the login is not for the request's host")]
    Host,
    #[error("an auth URL leads to a path that has a login itself")]
    Loop,
    #[error("too many requests wait for the auth service")]
    Busy,
    #[error("the auth service did not answer in time")]
    Timeout,
    #[error("the auth service cannot be asked: {0}")]
    Unreachable(String),
    #[error("the auth service answered {code}, which is none of 2xx, 401 and 403")]
    Status {
        code: u16,
        /// For the response to set all the same.
        cookies: Vec<HeaderValue>,
    },
}

impl Fault {
    pub(crate) fn status(&self) -> StatusCode {
        match self {
            Self::Host => StatusCode::FORBIDDEN,
            Self::Busy => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    /// Its name in the metrics.
    pub(crate) fn label(&self) -> &'static str {
        match self {
            Self::Ticket | Self::Settings => "bad_ticket",
            Self::Key => "unknown_key",
            Self::Request | Self::Host => "bad_request",
            Self::Loop => "loop",
            Self::Busy => "busy",
            Self::Timeout => "timeout",
            Self::Unreachable(_) => "unreachable",
            Self::Status { .. } => "bad_status",
        }
    }
}
