//! What routes need to know of a Service.

use portico_api::{PortRef, Protocol, ServicePort};

#[derive(Clone, Debug, Default)]
pub struct ServiceView {
    /// An unnamed port has no name here.
    pub ports: Vec<ServicePort>,
    pub has_serving_cert: bool,
    pub address: ServiceAddress,
}

/// What a Service's name stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ServiceAddress {
    /// The Service could not be looked up.
    #[default]
    Unknown,
    ClusterIp,
    Headless,
    ExternalName,
}

impl ServiceView {
    /// The TCP port that `wanted` names, or the only one. Fails with the remedy.
    pub(crate) fn port(&self, wanted: Option<&PortRef>) -> Result<&ServicePort, String> {
        let tcp = || self.ports.iter().filter(|port| port.protocol == Protocol::Tcp);
        let found = match wanted {
            Some(PortRef::Number(number)) => tcp().find(|port| port.port == *number),
            Some(PortRef::Name(name)) => tcp().find(|port| port.name.as_ref() == Some(name)),
            None if tcp().count() == 1 => tcp().next(),
            None => None,
        };
        found.ok_or_else(|| {
            let describe = |port: &ServicePort| match &port.name {
                Some(name) => format!("{name} ({})", port.port),
                None => port.port.to_string(),
            };
            let choices = tcp().map(describe).collect::<Vec<_>>().join(", ");
            match wanted {
                _ if choices.is_empty() => "has no TCP port; add one".to_owned(),
                Some(wanted) => format!("has no TCP port {wanted}; choose one of {choices}"),
                None => format!("has several ports; choose one of {choices}"),
            }
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Backend {
    pub service: String,
    /// The port as the user gave it.
    pub given: Option<PortRef>,
    /// The Service's port, where it could be looked up.
    pub found: Option<ServicePort>,
    pub has_serving_cert: bool,
    pub address: crate::ServiceAddress,
}

impl Backend {
    /// The port's number, if it is known.
    pub fn known_port(&self) -> Option<i32> {
        match (&self.found, &self.given) {
            (Some(port), _) => Some(port.port),
            (None, Some(PortRef::Number(number))) => Some(*number),
            (None, _) => None,
        }
    }

    pub fn port_number(&self) -> i32 {
        self.known_port().unwrap_or(ASSUMED_PORT)
    }

    /// As `service:port`.
    pub fn with_port(&self) -> String {
        format!("{}:{}", self.service, self.port_number())
    }

    /// Whether `port` is its port, by number or by name.
    pub fn has_port(&self, port: &PortRef) -> bool {
        self.given.as_ref() == Some(port)
            || match port {
                PortRef::Number(number) => self.known_port() == Some(*number),
                PortRef::Name(name) => {
                    self.found.as_ref().is_some_and(|found| found.name.as_ref() == Some(name))
                }
            }
    }
}

/// Stands in for the port of a Service that could not be looked up.
pub const ASSUMED_PORT: i32 = 80;
