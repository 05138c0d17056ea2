//! Asks both addresses of each host, at a pace that neither minds.

use std::{
    cell::{RefCell, RefMut},
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use portico_translate::emit::gateway::Implementation;

use super::{
    Address, Client, HostToVerify, Pace, UserPaths, VerifyReport,
    address::Scheme,
    client::{Failure, Handshake, Outcome},
    compare::Severity,
    gateway::{Fault, SLOW_REQUEST},
    probe::Probe,
    report::Finding,
};

/// A host, and where to ask for it.
pub(crate) struct Subject {
    pub(crate) target: HostToVerify,
    pub(crate) old: Option<Address>,
    pub(crate) new: Option<Address>,
}

pub(crate) struct Session {
    pub(super) client: Client,
    pace: Pace,
    pub(super) paths: UserPaths,
    /// By the route whose limit it is, since a route's hosts share one.
    pub(super) limits: RefCell<BTreeMap<String, Rc<Pace>>>,
    /// The ports that took a connection, and those that never have. These are not waited for again.
    ports: RefCell<BTreeMap<String, Option<Failure>>>,
    /// Those that concern every host at an address, whichever showed them.
    faults: RefCell<BTreeSet<(Address, Fault)>>,
    report: RefCell<VerifyReport>,
}

impl Session {
    pub(crate) fn new(client: Client, pace: Pace, paths: UserPaths) -> Self {
        Self {
            client,
            pace,
            paths,
            limits: RefCell::default(),
            ports: RefCell::default(),
            faults: RefCell::default(),
            report: RefCell::default(),
        }
    }

    pub(crate) fn finish(self, subjects: &[Subject]) -> VerifyReport {
        for (address, fault) in self.faults.take() {
            for subject in subjects.iter().filter(|subject| subject.new.as_ref() == Some(&address)) {
                self.add_fault(&subject.target, fault);
            }
        }
        let mut report = self.report.into_inner();
        let targets: Vec<_> = subjects.iter().map(|subject| &subject.target).collect();
        if let Some(message) = self.paths.unused(&targets) {
            report.add(Finding::about("", Severity::Note, message));
        }
        report.finish(subjects.len())
    }

    /// Sends one slow request to each of Traefik's ports that a host needs to take such, all at once.
    pub(crate) async fn try_slow_requests(&self, subjects: &[Subject]) {
        let mut needing = BTreeMap::<_, Vec<&HostToVerify>>::new();
        for Subject { target, new, .. } in subjects.iter().filter(|subject| subject.needs_slow_requests()) {
            for scheme in
                [Scheme::Https, Scheme::Http].into_iter().filter(|scheme| target.is_served_over(*scheme))
            {
                needing.entry((new, scheme)).or_default().push(target);
            }
        }
        let tries = needing.into_iter().map(async |((address, scheme), targets)| {
            let Some((address, first)) = address.as_ref().zip(targets.first()) else { return };
            self.report().requests += 1;
            if self.client.is_cut_off(&first.example(), address, scheme, SLOW_REQUEST).await {
                for target in targets {
                    self.add_fault(target, Fault::CutsSlowRequests(scheme));
                }
            }
        });
        futures::future::join_all(tries).await;
    }

    pub(super) fn report(&self) -> RefMut<'_, VerifyReport> {
        self.report.borrow_mut()
    }

    pub(super) fn add_fault(&self, target: &HostToVerify, fault: Fault) {
        self.report().add(Finding::about(
            &target.name,
            Severity::Setting,
            fault.message(target.plan.implementation),
        ));
    }

    pub(super) fn add_fault_at(&self, address: &Address, fault: Fault) {
        self.faults.borrow_mut().insert((address.clone(), fault));
    }

    pub(super) async fn handshake(&self, host: &str, address: &Address) -> Result<Handshake, String> {
        drop(self.pace.turn().await);
        self.report().requests += 1;
        self.client.handshake(host, address).await.map_err(|error| error.root_cause().to_string())
    }

    pub(super) async fn send(&self, probe: &Probe, address: &Address) -> Outcome {
        let port = address.authority(probe.scheme);
        if let Some(Some(failure)) = self.ports.borrow().get(&port) {
            return Err(failure.clone());
        }
        drop(self.pace.turn().await);
        self.report().requests += 1;
        let outcome = self.client.send(probe, address).await;
        match &outcome {
            Err(failure @ Failure::Unreachable(_)) => {
                _ = self.ports.borrow_mut().entry(port).or_insert(Some(failure.clone()));
            }
            _ => _ = self.ports.borrow_mut().insert(port, None),
        }
        outcome
    }
}

impl Subject {
    pub(crate) fn needs_slow_requests(&self) -> bool {
        let plan = &self.target.plan;
        plan.has_raised_limits && plan.implementation == Implementation::Traefik && self.new.is_some()
    }
}
