//! Every decision about an Exposure. A folder for each stage of a pass:
//!
//! ```text
//! gather ─▶ observe ─▶ policy, host ─▶ desired ─▶ write ─▶ review
//! ```
//!
//! All but [`write`] are pure functions of a [`Snapshot`] and the time, and that one sends to a [`Sink`]. The
//! operator runs them on its caches, `diff` on an [`Overlay`] with a [`Recorder`], and `render` stops at [`plan`].
//!
//! This crate is internal to Portico: any release may change it.

#![allow(missing_docs, clippy::missing_errors_doc)]

pub mod added_names;
pub mod challenge;
mod closing;
mod desired;
pub mod follow;
mod gather;
pub mod grace;
mod host;
pub mod joined;
mod observe;
mod pacing;
pub mod policies;
mod policy;
mod report;
mod review;
mod settling;
mod snapshot;
mod succession;
pub mod write;

pub use desired::{
    CertificateRequest, Child, Plan, assume_ingresses, gateway_class_kind, kit_kind, plan, referred_services,
};
pub use gather::{Overlay, exposure_key, owner};
pub use host::{Expected, Host, hosts_above, new_side::stored};
pub use observe::{
    ALPHA_SERVING_CERT_ANNOTATION, Move, SERVING_CERT_ANNOTATION, asked, challenges, gateway_addresses,
    granted, hosts_of, ingress_addresses, ingress_class, is_adopted, is_canary, is_unreported, listeners,
    move_kind, named_hosts, service_view, services_of, twin_of,
};
pub use policy::{
    allowed_clusters, allows_host, auth_server, follow::followed_by, is_anothers, lifted_guard,
    refused_hosts, size::weight, withheld,
};
pub use portico_translate::{ChildKind, Lookup, Problem};
pub use report::Report;
pub use review::{Progress, Review, api_of, events, is_migrating, may_be_moving};
pub use settling::{Unsettled, as_accepted, settle};
pub use snapshot::{
    Certificate, Certificates, Claims, LiveObject, NamespaceLabels, NoCluster, Outline, Readings, Snapshot,
    Support,
};
pub use write::{Change, Recorder, Sink, ca_copy_patch};

/// The field manager, the source of Events and the name of the Lease.
pub const MANAGER: &str = "portico";
