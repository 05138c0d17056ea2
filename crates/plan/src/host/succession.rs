//! What an Ingress's going would do at the old address: its host's table, compared with itself less that Ingress.

use k8s_openapi::api::networking::v1::Ingress;
use portico_api::ExposureClassSpec;
use portico_translate::{
    fit::OldHost,
    guards::Scope,
    host::{Change, Difference, Guard, Kind, Opening, TooComplex, compare},
};

use super::{ExposureRoute, Host, guards::on_ingress, old_side};
use crate::{LiveObject, observe::ingress_class, policy::follow::may_share_controller};

impl Host<'_> {
    /// The Ingresses that would get requests of those that are `going`: past a guard, or for a backend that has
    /// lost them at the new address too.
    pub(crate) fn successors(
        &self,
        going: impl Fn(&LiveObject) -> bool,
        class: &ExposureClassSpec,
    ) -> Result<Vec<LiveObject>, TooComplex> {
        let mut all = self.ingresses_around();
        all.retain(|live| {
            self.routes.iter().any(|here| here.is(live))
                || may_share_controller(class, ingress_class(&live.object).as_deref())
        });
        let (leaving, mut staying): (Vec<_>, Vec<_>) = all.iter().cloned().partition(going);
        if staying.is_empty() {
            return Ok(staying);
        }
        let (mut before, after) = (self.table_of(&all, class), self.table_of(&staying, class));
        // A table has another controller's guards only on their own Ingress's paths.
        let guards = leaving.iter().flat_map(|live| on_ingress(&live.object, class));
        for guard in guards.filter(|guard| guard.scope == Scope::Host) {
            before
                .entries_mut()
                .for_each(|entry| entry.guards.push(Guard::Opaque { name: guard.key.clone() }));
        }
        let differences = compare(before.plain_table(), after.plain_table())?;
        staying.retain(|live| {
            let source = old_side::source(live);
            let mut taken = differences.iter().filter(|found| found.new.source.as_deref() == Some(&source));
            taken
                .any(|difference| is_opened(difference) || self.is_stale(live, difference, [&before, &after]))
        });
        Ok(staying)
    }

    fn table_of(&self, ingresses: &[LiveObject], class: &ExposureClassSpec) -> OldHost {
        let read: Vec<Ingress> = ingresses.iter().filter_map(|live| live.object.parse().ok()).collect();
        self.old_side(&read, class)
    }

    /// Whether `next` would get a path back that its twin has left to another.
    fn is_stale(&self, next: &LiveObject, difference: &Difference, [before, after]: [&OldHost; 2]) -> bool {
        let paths =
            |host: &OldHost, place: Option<usize>| Some(host.plain_table().entries[place?].paths.clone());
        let has_lost_paths =
            |route: ExposureRoute| route.status().is_some_and(|status| !status.shadowed.is_empty());
        difference.kind == Kind::Changes(Change::Backend)
            && paths(before, difference.old.entry) == paths(after, difference.new.entry)
            && ExposureRoute::of(next, self.snapshot).is_some_and(has_lost_paths)
    }
}

fn is_opened(difference: &Difference) -> bool {
    match difference.kind {
        Kind::Opens(Opening::Guard(_) | Opening::RequestEdit) => true,
        Kind::Opens(Opening::Unserved) => !difference.old.is_unrouted && difference.old.is_refused(),
        Kind::Changes(_) | Kind::Harmless(_) => false,
    }
}
