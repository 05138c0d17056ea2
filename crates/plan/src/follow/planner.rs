//! What the steps of planning one class's twins share.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use portico_api::ExposureClassSpec;
use portico_translate::{
    fit::{OldHost, WhatCounts},
    follow::Built,
    host::{Entry, Services, Source},
    nginx::Controller,
};

use super::{Member, Part, old::Old};
use crate::Snapshot;

pub(super) struct Planner<'a> {
    pub(super) part: &'a Part,
    /// With what the controller does by itself among its defaults.
    pub(super) class: &'a ExposureClassSpec,
    pub(super) old: &'a Old,
    pub(super) controller: &'a Controller<'a>,
    pub(super) tables: &'a [OldHost],
    pub(super) services: Services<'a>,
    pub(super) snapshot: &'a dyn Snapshot,
    /// The places of the members whose twins stay as they are.
    pub(super) frozen: BTreeSet<usize>,
    /// For each member, the hosts that its twin is to have.
    pub(super) hosts: Vec<Vec<String>>,
    /// The hosts whose rules are too complex to compare.
    pub(super) uncompared: BTreeSet<String>,
    /// What was read of the members whose twins have to wait, by their places.
    pub(super) withheld: BTreeMap<usize, Built>,
}

/// The entries of each Ingress, by host.
pub(super) type Entries<'a> = HashMap<(&'a str, &'a Source), Vec<&'a Entry>>;

impl<'a> Planner<'a> {
    pub(super) fn members(&self) -> &'a [Member] {
        &self.part.members
    }

    pub(super) fn entries(&self) -> Entries<'a> {
        let (mut all, names) = (Entries::new(), self.controller.hosts());
        // A host with no server of its own has a wildcard's entries.
        for host in self
            .tables
            .iter()
            .filter(|host| host.counts == WhatCounts::All && names.contains(host.name.as_str()))
        {
            for entry in &host.plain_table().entries {
                if let Some(source) = entry.source.as_deref() {
                    all.entry((&host.name, source)).or_default().push(entry);
                }
            }
        }
        all
    }
}
