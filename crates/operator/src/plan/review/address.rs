//! `publishAddress`: the address that a followed Ingress's status should have.

use std::collections::BTreeSet;

use portico_api::{Exposure, ExposureStatus, RouteApi, RouteStatus};

use super::api_of;
use crate::plan::{Host, LiveObject, Overlay, Snapshot, follow, gather::Input, policy::class_of};

/// The Ingresses that the Exposure follows and their new addresses, if its class asks for that and all their hosts
/// may move, or once could. There is no address while a published twin has none. `status` is the Exposure's, as this
/// pass leaves it.
pub(crate) fn published_address(
    exposure: &Exposure,
    status: &ExposureStatus,
    snapshot: &dyn Snapshot,
) -> Option<(Vec<LiveObject>, BTreeSet<String>)> {
    exposure.spec.follows.as_ref()?;
    let mut ingresses = Input::new(exposure, snapshot).followed();
    let earlier = exposure.status.as_ref().and_then(|status| status.routes.first());
    let was_published = earlier.is_some_and(|route| route.published);
    let Some(class) = class_of(exposure, exposure.name(), snapshot) else {
        // A class that is applied again finds the Ingress still published.
        return was_published.then(|| (Vec::new(), BTreeSet::new()));
    };
    class.follow.filter(|follow| follow.publish_address)?;
    if ingresses.first().is_some_and(|main| follow::opts_out(&main.object)) {
        return None;
    }
    let route = status.routes.first()?;
    let addresses = if was_published {
        addresses_of(route)
    } else {
        let overlay = Overlay::new(snapshot);
        overlay.put_exposure(Exposure { status: Some(status.clone()), ..exposure.clone() });
        first_addresses(&ingresses, route.via.filter(|via| *via != RouteApi::Ingress)?, &overlay)?
    };
    ingresses.retain(|live| !follow::opts_out(&live.object) && !addresses.is_empty());
    Some((ingresses, addresses))
}

/// Those of its twins, if all that have any agree.
fn addresses_of(route: &RouteStatus) -> BTreeSet<String> {
    let twins = route
        .objects
        .iter()
        .filter(|object| api_of(object) != Some(RouteApi::Ingress) && !object.addresses.is_empty());
    let mut each: BTreeSet<_> = twins.map(|twin| twin.addresses.iter().cloned().collect()).collect();
    each.pop_first().filter(|_| each.is_empty()).unwrap_or_default()
}

fn first_addresses(
    ingresses: &[LiveObject],
    target: RouteApi,
    snapshot: &dyn Snapshot,
) -> Option<BTreeSet<String>> {
    let hosts: BTreeSet<_> = ingresses.iter().flat_map(LiveObject::hosts).collect();
    let verdicts = hosts.iter().map(|host| Host::new(host, snapshot).verdict(Some(target)));
    let mut each: BTreeSet<_> =
        verdicts.map(|own| own.move_dns.then_some(own.new_addresses)).collect::<Option<_>>()?;
    // One status has to speak for all its hosts.
    each.pop_first().filter(|first| each.is_empty() && !first.is_empty())
}
