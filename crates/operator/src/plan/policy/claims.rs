//! A host belongs to the namespace that served it first.
//!
//! An Exposure's status records the hosts that it was given, so the verdict outlasts a restart, a change
//! of API and a deleted route. Where no status has the host, the live routes decide.

use jiff::{SignedDuration, Timestamp};
use portico_api::{ANY_HOST, Condition, EXPOSURE_LABEL, Exposure, ExposureClassSpec, Reason};
use portico_kit::Object;
use portico_translate::emit::istio::RIVAL_ON;

use super::Class;
use crate::plan::{ChildKind, LiveObject, Move, Problem, Snapshot, Support, gather::Input, owner};

/// Comes before a refused host in the Ready condition. It is read back from stored statuses, so never changes.
const SERVED_ELSEWHERE: &str = "already serves ";

/// How long a followed host stays with a namespace after its last Ingress there has gone.
pub(in crate::plan) const TENURE: SignedDuration = SignedDuration::from_hours(1);
/// How long the restoring of one backup may take.
const RESTORE: SignedDuration = SignedDuration::from_hours(1);

/// The hosts that the Exposure's status says it was given. One that was only found in someone else's
/// Ingress was never checked, so does not count.
pub(crate) fn granted(exposure: &Exposure) -> impl Iterator<Item = &String> {
    let routes = exposure.status.iter().flat_map(|status| &status.routes);
    routes.filter(|route| !route.align_only).flat_map(|route| &route.hosts)
}

/// The hosts that the Exposure names or was given.
pub(crate) fn asked(exposure: &Exposure) -> impl Iterator<Item = &String> {
    let named = exposure.spec.routes.iter().flat_map(|route| route.hosts.iter().chain(&route.redirect_from));
    named.chain(granted(exposure))
}

/// Whether routes of the two namespaces may both serve `host`.
pub(in crate::plan) fn may_share(class: &ExposureClassSpec, host: &str, ours: &str, theirs: &str) -> bool {
    let mut shared = class.allow.shared_hosts.iter().filter(|shared| shared.host == host);
    ours == theirs
        || shared.any(|shared| {
            [ours, theirs].iter().all(|namespace| shared.namespaces.iter().any(|own| own == namespace))
        })
}

/// Whether a route may use `host`, which it names at `field`.
pub(in crate::plan) fn check(
    input: &Input<'_>,
    class: &Class,
    host: &str,
    field: &str,
) -> Result<(), Problem> {
    class.check_host(host, field)?;
    if host == ANY_HOST || granted(input.exposure).any(|own| own == host) || is_free(input, class, host) {
        return Ok(());
    }
    Err(Problem::new(Reason::HostConflict, field, taken(host)))
}

/// Whether the Exposure was given `host` only because it came first out of a backup without status. The one that had
/// the host shows by its route, which comes back soon after, and which Portico would never have made.
pub(in crate::plan) fn check_not_displaced(
    input: &Input<'_>,
    class: &Class,
    host: &str,
    field: &str,
) -> Result<(), Problem> {
    let created = input.exposure.metadata.creation_timestamp.as_ref().map(|time| time.0);
    let Some(created) =
        created.filter(|_| host != ANY_HOST && granted(input.exposure).any(|own| own == host))
    else {
        return Ok(());
    };
    let is_restored = |LiveObject { object, .. }: &LiveObject| {
        let name = object.labels().get(EXPOSURE_LABEL)?;
        let theirs = input.snapshot.exposure(&object.key().sibling(name))?;
        Some(was_refused(&theirs, host) && owner(&theirs).owns(object))
    };
    let routes = input.snapshot.routes_serving(host);
    let mut rivals = routes.iter().filter(|LiveObject { object, .. }| {
        !may_share(&class.spec, host, input.key.namespace(), object.namespace())
            && object.deleted().is_none()
            && (SignedDuration::ZERO..RESTORE).contains(&object.created().duration_since(created))
    });
    if rivals.any(|live| is_restored(live) == Some(true)) {
        return Err(Problem::new(Reason::HostConflict, field, taken(host)));
    }
    Ok(())
}

fn taken(host: &str) -> String {
    format!(
        "another namespace {SERVED_ELSEWHERE}{host}; choose another host, or ask for it in the class's allow.sharedHosts"
    )
}

/// What follows each `words` in the Ready condition, up to `end`.
fn hosts_between<'a>(
    exposure: &'a Exposure,
    words: &'static str,
    end: char,
) -> impl Iterator<Item = &'a str> {
    let ready = exposure.status.as_ref().and_then(|status| status.condition(Condition::READY));
    let rests = ready.into_iter().flat_map(move |ready| ready.message.split(words).skip(1));
    rests.filter_map(move |rest| Some(rest.split_once(end)?.0))
}

fn refused_hosts(exposure: &Exposure) -> impl Iterator<Item = &str> {
    hosts_between(exposure, SERVED_ELSEWHERE, ';')
}

fn was_refused(exposure: &Exposure, host: &str) -> bool {
    refused_hosts(exposure).any(|own| own == host)
}

/// The hosts of which its status says that another route is in the way. A templated host is named nowhere else.
pub(crate) fn hosts_in_dispute(exposure: &Exposure) -> impl Iterator<Item = &str> {
    refused_hosts(exposure).chain(hosts_between(exposure, RIVAL_ON, ' '))
}

fn is_free(input: &Input<'_>, class: &Class, host: &str) -> bool {
    let may_share = |other: &str| may_share(&class.spec, host, input.key.namespace(), other);
    let holders = holders(host, input.snapshot);
    if !holders.is_empty() {
        return holders.iter().any(|holder| may_share(holder));
    }
    // What refused the host before may be among the routes that cannot be listed now.
    if was_refused(input.exposure, host)
        && ChildKind::ALL.into_iter().any(|kind| input.snapshot.support(kind) == Support::Unknown)
    {
        return false;
    }
    first_route(&input.snapshot.routes_serving(host)).is_none_or(|first| may_share(first.namespace()))
}

/// The namespaces that were given the host: by an Exposure's status, or by a Move's.
pub(super) fn holders(host: &str, snapshot: &dyn Snapshot) -> Vec<String> {
    let exposures = snapshot.exposures_serving(host).into_iter();
    let moves = snapshot.moves(host).into_iter().filter(Move::is_a_claim).map(|found| found.key);
    exposures.chain(moves).map(|key| key.namespace().to_owned()).collect()
}

pub(in crate::plan) fn holds_its_host(found: &Move, now: Timestamp) -> bool {
    found.is_a_claim() && found.status.vacated.is_none_or(|since| now.duration_since(since) < TENURE)
}

/// A route of ours was checked when it got the host, so it goes before an older one that was edited.
pub(in crate::plan) fn first_route(routes: &[LiveObject]) -> Option<&Object> {
    let first = routes.iter().min_by_key(|live| (!live.is_ours(), live.object.created(), live.object.key()));
    first.map(|live| &*live.object)
}
