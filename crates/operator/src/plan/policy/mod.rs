//! What an Exposure may have: by its class, and by who came first to a host.

pub(super) mod claims;
mod class;
mod clusters;
pub(crate) mod follow;
mod powers;
pub(super) mod size;

pub(crate) use claims::{asked, granted, hosts_in_dispute};
pub(crate) use class::allows_host;
pub(super) use class::{Class, class_of, exposure_class, glob_matches, route_class, stored_class};
pub(crate) use clusters::allowed_clusters;
