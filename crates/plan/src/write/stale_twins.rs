//! A twin that cannot be brought up to date must still not serve what a guard has come to refuse.

use std::collections::BTreeMap;

use portico_api::RouteApi;
use portico_kit::Error;
use portico_translate::{ChildKind, from_exposure::Named};
use serde_json::Value;

use super::{Report, Sink, Writing};
use crate::{
    LiveObject, closing,
    desired::{close_for_guards, close_for_successors, close_frozen},
    gather::Input,
    report::StaleTwin,
};

impl Report<'_> {
    pub(crate) fn is_up_to_date(&self, name: &str, api: RouteApi) -> bool {
        let route = self.plan.routes.iter().find(|route| route.name == name && self.frozen().is_none());
        route.is_some_and(|route| {
            let is_blocked = |target_api: RouteApi| {
                route.target.as_ref().is_some_and(|target| target.api == target_api)
                    && self.blocked(route).is_some()
            };
            route.apis().any(|objects| {
                objects.api == api
                    && objects.is_current
                    && self.stale(route, objects).is_none()
                    && !is_blocked(api)
            })
        })
    }

    pub(super) async fn patch(
        &mut self,
        sink: &impl Sink,
        live: &LiveObject,
        patch: &Value,
    ) -> Result<(), Error> {
        let Err(error) = sink.patch(live.kind, &live.object, patch).await else { return Ok(()) };
        self.refuse(Writing::Exposure, "spec.routes", live.kind, live.object.name(), error)
    }

    pub(super) async fn close_stale_twins(
        &mut self,
        input: &Input<'_>,
        sink: &impl Sink,
    ) -> Result<(), Error> {
        let mut twins = BTreeMap::<_, Vec<_>>::new();
        let kinds =
            ChildKind::ALL.into_iter().filter(|kind| kind.carries_traffic() && *kind != ChildKind::Ingress);
        let mut open: Vec<_> = kinds.flat_map(|kind| input.children(kind)).collect();
        open.retain(|live| !self.outdated.iter().any(|closed| closed.is(live)));
        for live in open {
            match live.kind.api().filter(|api| !self.is_up_to_date(live.route_name(), *api)) {
                Some(api) => twins.entry((live.route_name().to_owned(), api)).or_default().push(live),
                None => {
                    if let Some(patch) = closing::forgetting(&live.object) {
                        self.patch(sink, &live, &patch).await?;
                    }
                }
            }
        }
        let unwritten: Vec<_> = match self.frozen() {
            Some(_) => Named::all(input.exposure).iter().map(|named| named.name).collect(),
            None => self.unwritten.clone(),
        };
        for ((route, api), twins) in twins {
            let as_written: Vec<_> = twins.iter().map(closing::as_written).collect();
            let has_left_the_spec =
                self.frozen().is_none() && self.plan.routes.iter().all(|planned| planned.name != route);
            let frozen = if has_left_the_spec && api == RouteApi::Gateway {
                // What is closed stays so, since its own spec is no longer there to say why.
                close_for_successors(input, &unwritten, &twins)
            } else {
                close_frozen(input, api, &as_written)
            };
            let Some(mut frozen) = frozen else { continue };
            if api == RouteApi::Gateway {
                close_for_guards(input, &unwritten, &twins, &mut frozen);
            }
            for ((live, written), route) in twins.iter().zip(&as_written).zip(frozen.routes) {
                let is_closed = live.hosts().iter().any(|host| frozen.closed_hosts.contains(host));
                let spec = if is_closed { closing::closed(live.kind, route.spec) } else { route.spec };
                if let Some(patch) = closing::patch(live, written, &spec) {
                    self.patch(sink, live, &patch).await?;
                }
            }
            self.stale_twins.push(StaleTwin { route, closed: frozen.causes });
        }
        Ok(())
    }
}
