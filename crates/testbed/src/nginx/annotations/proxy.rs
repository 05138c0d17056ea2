//! How a request is passed to its backend.

use super::reader::{Flaw, Reader};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Protocol {
    #[default]
    Http,
    Https,
    /// That of the request.
    Auto,
    Grpc,
    Grpcs,
}

impl Protocol {
    pub(super) fn read(reader: &Reader) -> Result<Self, Flaw> {
        Ok(match reader.text("backend-protocol").unwrap_or_default().to_uppercase().trim() {
            "HTTPS" => Self::Https,
            "AUTO_HTTP" => Self::Auto,
            "GRPC" => Self::Grpc,
            "GRPCS" => Self::Grpcs,
            "FCGI" => return Err(Flaw::Lacking("backend-protocol: FCGI")),
            _ => Self::Http,
        })
    }

    pub(crate) fn scheme(self) -> &'static str {
        match self {
            Self::Http => "http",
            Self::Https => "https",
            Self::Auto => "$scheme",
            Self::Grpc => "grpc",
            Self::Grpcs => "grpcs",
        }
    }

    /// What the names of its directives start with.
    pub(crate) fn module(self) -> &'static str {
        match self {
            Self::Http | Self::Https | Self::Auto => "proxy",
            Self::Grpc | Self::Grpcs => "grpc",
        }
    }
}
