//! What live routes need, whether or not they can be brought up to date.

use jiff::{SignedDuration, Timestamp};
use portico_kit::{Error, Object};
use portico_translate::{ChildKind, Lookup};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Report, Sink};
use crate::{LiveObject, gather::Input, observe::refused_for_certificate_since};

/// On a Route: when it was last changed only to make the router look at it again.
const RETRIED: &str = "portico.dev/retried";
/// On a Route whose copy of the CA was patched, which tells it from one that someone else gave it.
const REFRESHED: &str = "portico.dev/ca-refreshed";
const FIRST_RETRY: SignedDuration = SignedDuration::from_secs(5);
const LAST_RETRY: SignedDuration = SignedDuration::from_mins(10);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Copies {
    data: Data,
    spec: RouteTls,
}

#[derive(Default, Deserialize)]
struct Data {
    #[serde(rename = "ca.crt")]
    ca: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RouteTls {
    tls: DestinationTls,
}

#[derive(Default, Deserialize)]
struct DestinationTls {
    #[serde(rename = "destinationCACertificate")]
    ca: Option<String>,
}

/// The patch for one of our ConfigMaps or Routes, if it has a copy of the service CA that is not `bundle`.
pub fn ca_copy_patch(object: &Object, bundle: &str) -> Option<Value> {
    match object.read::<Copies>().ok()? {
        Copies { data: Data { ca: Some(ca) }, .. } if ca != bundle => {
            Some(json!({"data": {"ca.crt": bundle}}))
        }
        Copies { spec: RouteTls { tls: DestinationTls { ca: Some(ca) } }, .. } if ca != bundle => Some(
            json!({"metadata": {"annotations": {REFRESHED: "true"}}, "spec": {"tls": {"destinationCACertificate": bundle}}}),
        ),
        _ => None,
    }
}

impl Report<'_> {
    /// A route that stays as it is must still trust the certificates of a new CA.
    pub(super) async fn refresh_ca_copies(
        &mut self,
        input: &Input<'_>,
        sink: &impl Sink,
    ) -> Result<(), Error> {
        for live in [ChildKind::ConfigMap, ChildKind::OpenShiftRoute]
            .into_iter()
            .flat_map(|kind| input.children(kind))
        {
            if live.kind.api().is_some_and(|api| !self.is_up_to_date(live.route_name(), api))
                && let Lookup::Found(bundle) = input.snapshot.service_ca()
                && let Some(patch) = ca_copy_patch(&live.object, &bundle)
            {
                self.patch(sink, &live, &patch).await?;
            }
        }
        Ok(())
    }

    /// A copy that was refreshed by a patch is no longer among the fields that an apply takes away.
    pub(super) async fn drop_ca_copies(&mut self, input: &Input<'_>, sink: &impl Sink) -> Result<(), Error> {
        const PATH: [&str; 3] = ["spec", "tls", "destinationCACertificate"];
        for child in self.plan.children().filter(|child| child.kind == ChildKind::OpenShiftRoute) {
            if let Some(object) = input.snapshot.object(child.kind, child.intent.key())
                && object.annotations().get(REFRESHED).is_some()
                && !object.is_applied(&PATH)
                && child.manifest()["spec"]["tls"][PATH[2]].is_null()
            {
                let patch =
                    json!({"metadata": {"annotations": {REFRESHED: null}}, "spec": {"tls": {PATH[2]: null}}});
                self.patch(sink, &LiveObject { kind: child.kind, object }, &patch).await?;
            }
        }
        Ok(())
    }

    /// A router that could not read a Route's Secret does not look again until the Route changes.
    pub(super) async fn retry_refused_routes(
        &mut self,
        input: &Input<'_>,
        sink: &impl Sink,
        now: Timestamp,
    ) -> Result<(), Error> {
        for live in input.children(ChildKind::OpenShiftRoute) {
            let Some(since) = refused_for_certificate_since(&live.object) else { continue };
            let last = live.object.annotations().get(RETRIED).and_then(|time| time.parse::<Timestamp>().ok());
            let pause = |last: Timestamp| last.duration_since(since).clamp(FIRST_RETRY, LAST_RETRY);
            let mut left = last.map_or(SignedDuration::ZERO, |last| pause(last) - now.duration_since(last));
            if !left.is_positive() {
                self.patch(sink, &live, &json!({"metadata": {"annotations": {RETRIED: now}}})).await?;
                left = pause(now);
            }
            self.retry_within(left.min(LAST_RETRY).unsigned_abs());
        }
        Ok(())
    }
}
