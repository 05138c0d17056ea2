//! The kit as an operator's author uses it, against a real API server.

mod any_kind;
mod authors;
mod converge;
mod election;
mod example;
mod finalizers;
mod managed_fields;
mod outages;
mod served;
mod service_edits;
mod support;
