//! Decides which Ingresses are exported, and why the others are not.

use std::collections::{BTreeMap, BTreeSet};

use portico_api::{EXPOSURE_LABEL, Phase};
use portico_gate::Ticket;
use portico_kit::{Difference, Key, Object};
use portico_plan as plan;
use portico_plan::{ChildKind, Claims, Snapshot, follow::Following};
use portico_translate::{
    emit::gateway::{LiveLogin, Stored},
    names::admits,
};

use super::{
    certificates::Renewal,
    groups::{self, Planned},
    input::Input,
    names::{Namer, Plain},
    proof::Proof,
};

#[derive(Default)]
pub(super) struct Export {
    pub(super) groups: Vec<Converted>,
    pub(super) left_out: Vec<LeftOut>,
    /// How many Ingresses are another controller's.
    pub(super) foreign: usize,
}

pub(super) struct Converted {
    pub(super) planned: Planned,
    pub(super) objects: Vec<Plain>,
    pub(super) renewals: Vec<Renewal>,
    pub(super) proof: Proof,
}

pub(super) struct LeftOut {
    pub(super) ingresses: BTreeSet<Key>,
    hosts: BTreeSet<String>,
    /// Each with its remedy.
    pub(super) causes: BTreeSet<String>,
}

pub(super) fn all(input: &Input<'_>) -> Export {
    let (mut export, mut followed) = (Export::default(), Vec::new());
    let (classes, ingresses) =
        (Following::all(&input.cluster), input.cluster.objects(ChildKind::Ingress, ""));
    let has_hosts = |ingress: &Object| !plan::hosts_of(ChildKind::Ingress, ingress).is_empty();
    for ingress in ingresses.iter().filter(|ingress| input.is_asked_for(ingress.key()) && has_hosts(ingress))
    {
        if classes.iter().any(|class| class.selects(ingress, &input.cluster)) {
            followed.push(ingress.key().clone());
        } else if classes.iter().any(|class| class.serves(ingress)) {
            export.left_out.push(unfollowed(ingress));
        } else {
            export.foreign += 1;
        }
    }
    followed.sort();
    let mut namer = Namer::new(ingresses.iter().map(|ingress| ingress.key()), &input.existing);
    for planned in groups::plan(followed, input) {
        let causes = obstacles(&planned, input);
        let outcome = if causes.is_empty() { convert(&planned, &mut namer, input) } else { Err(causes) };
        match outcome {
            Ok((objects, renewals, proof)) => {
                export.groups.push(Converted { planned, objects, renewals, proof });
            }
            Err(causes) => export.left_out.push(LeftOut::new(planned, causes)),
        }
    }
    export.leave_out_rival_certificates();
    export.leave_out_what_covers_the_rest();
    export
}

fn unfollowed(ingress: &Object) -> LeftOut {
    let cause = match ingress.labels().get(EXPOSURE_LABEL) {
        Some(exposure) => {
            format!("it is Exposure {exposure}'s; have that let go with deletionPolicy: Orphan")
        }
        None => "it opts out, or its class does not follow its namespace; have it followed".to_owned(),
    };
    LeftOut {
        ingresses: [ingress.key().clone()].into(),
        hosts: plan::hosts_of(ChildKind::Ingress, ingress).into_iter().collect(),
        causes: [cause].into(),
    }
}

/// The first sort of thing that is in the group's way.
fn obstacles(planned: &Planned, input: &Input<'_>) -> BTreeSet<String> {
    let mut holds = planned.holds();
    if holds.is_empty() {
        holds = holds_of_moves(planned, input);
    }
    if !holds.is_empty() {
        return holds;
    }
    let stranger = planned.ingresses.iter().find(|ingress| !input.is_asked_for(ingress));
    let objects: Vec<_> = planned.plan.classes.iter().flat_map(|class| class.objects()).collect();
    let cause = if let Some(stranger) = stranger {
        format!("Ingress {stranger} shares a host, and has to go at the same time; export with -A")
    } else if planned.plan.classes.iter().any(|class| class.gateway().is_none()) {
        "its twin is not in Gateway API; give its class a gateway".to_owned()
    } else if !planned.is_settled {
        "its rules and those of a wildcard keep making room for each other; use simpler patterns".to_owned()
    } else if let Some(outdated) = outdated(planned, input) {
        format!(
            "the live {outdated} is not what its Ingress now yields; check that the operator runs, and that \
             --gate-url is the operator's"
        )
    } else if objects.iter().any(|object| lacks_its_seal(object)) {
        "its login has to be sealed with the gate's key, which only the operator has; have Portico follow it, and \
         export from the cluster"
            .to_owned()
    } else if objects.iter().any(|object| object.kind == ChildKind::ConfigMap) {
        "its backend's certificate is from Portico's CA, which would no longer renew it; use another issuer"
            .to_owned()
    } else {
        return BTreeSet::new();
    };
    [cause].into()
}

/// What only the operator can see, such as a certificate that does not cover its host.
fn holds_of_moves(planned: &Planned, input: &Input<'_>) -> BTreeSet<String> {
    let moves = planned.hosts.iter().flat_map(|host| input.cluster.moves(host));
    let held = moves.filter(|found| found.status.phase == Phase::Held);
    held.flat_map(|found| found.status.holds).map(|hold| hold.to_string()).collect()
}

/// While both serve, an exported rule must rank exactly as its twin's does. So it has to be a copy of the live one.
fn outdated(planned: &Planned, input: &Input<'_>) -> Option<String> {
    if !input.is_followed {
        return None;
    }
    let outdated = planned.plan.children().find(|child| {
        let live = input.cluster.object(child.kind, child.intent.key());
        child.intent.compare(live.as_deref()) != Ok(Difference::None)
    });
    outdated.map(|child| format!("{} {}", child.kind, child.intent.key()))
}

/// The ticket with which the object asks the gate.
pub(super) fn ticket(object: &Stored) -> Option<String> {
    match LiveLogin::of(object.kind, || object.spec.clone())? {
        LiveLogin::Ticket(_, ticket) => Some(ticket),
        LiveLogin::Directly(_) => None,
    }
}

fn lacks_its_seal(object: &Stored) -> bool {
    ticket(object).is_some_and(|ticket| Ticket::is_unsealed(&ticket))
}

fn convert(
    planned: &Planned,
    namer: &mut Namer,
    input: &Input<'_>,
) -> Result<(Vec<Plain>, Vec<Renewal>, Proof), BTreeSet<String>> {
    let alone = |cause: String| BTreeSet::from([cause]);
    let (mut objects, mut renewals, mut proof) = (Vec::new(), Vec::new(), Proof::default());
    for class in &planned.plan.classes {
        let plain = namer.rename(class).map_err(alone)?;
        proof.add(class, &plain, &input.cluster).map_err(alone)?;
        objects.extend(plain);
        for twin in &class.twins {
            let Some(ingress) = input.cluster.object(ChildKind::Ingress, &twin.ingress) else { continue };
            renewals.extend(input.cert_manager.renewals(&ingress, class).map_err(alone)?);
        }
    }
    Ok((objects, renewals, proof))
}

impl LeftOut {
    fn new(planned: Planned, causes: BTreeSet<String>) -> Self {
        Self { ingresses: planned.ingresses, hosts: planned.hosts, causes }
    }
}

impl Export {
    /// Where two Ingresses ask for different certificates in one Secret, only the cluster shows which has won.
    fn leave_out_rival_certificates(&mut self) {
        let (mut asked, mut contested) = (BTreeMap::new(), BTreeSet::new());
        for renewal in self.groups.iter().flat_map(|group| &group.renewals) {
            if *asked.entry(&renewal.certificate).or_insert(&renewal.spec) != &renewal.spec {
                contested.insert(renewal.certificate.clone());
            }
        }
        let rival =
            |group: &Converted| group.renewals.iter().find_map(|renewal| contested.get(&renewal.certificate));
        for group in self.groups.extract_if(.., |group| rival(group).is_some()) {
            let causes = rival(&group).map(|secret| {
                format!("two Ingresses ask for different certificates in Secret {secret}; add its Certificate to the input")
            });
            self.left_out.push(LeftOut::new(group.planned, causes.into_iter().collect()));
        }
    }

    /// A route for a host, or for a wildcard over it, would get the requests of the Ingress that stays behind.
    fn leave_out_what_covers_the_rest(&mut self) {
        let mut next = 0;
        while let Some(left_out) = self.left_out.get(next) {
            let (hosts, ingress) = (left_out.hosts.clone(), left_out.ingresses.first().cloned());
            let covers = |group: &mut Converted| {
                group.planned.hosts.iter().any(|wide| hosts.iter().any(|host| admits(wide, host)))
            };
            for Converted { planned, .. } in self.groups.extract_if(.., covers) {
                let ingress = ingress.as_ref().map(Key::to_string).unwrap_or_default();
                let cause = format!("it would take the requests of Ingress {ingress}; see to that one first");
                self.left_out.push(LeftOut::new(planned, [cause].into()));
            }
            next += 1;
        }
        // One that has a twin and is not followed is in its group too.
        let mut told = BTreeSet::new();
        self.left_out.retain_mut(|left_out| {
            left_out.ingresses.retain(|ingress| told.insert(ingress.clone()));
            !left_out.ingresses.is_empty()
        });
    }
}
