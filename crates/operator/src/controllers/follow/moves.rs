//! Writes Moves, records each change of phase, tells an Ingress's owners what holds it, and releases the twin of a Move that is deleted.

use portico_api::{EXPOSURE_LABEL, MoveStatus, Phase};
use portico_kit::{CacheState, Error, Event, Key, Next};
use portico_plan::{
    ChildKind, Move, Snapshot,
    follow::{Following, Group},
};
use portico_translate::{annotations::TWIN_ANNOTATION, names::move_name};
use serde_json::json;

use super::{absences::REPLACEMENT, triggers::Signals};
use crate::controllers::Context;

pub(super) struct Moves<'a> {
    pub(super) context: &'a Context,
    pub(super) signals: &'a Signals,
}

impl Moves<'_> {
    /// Says whether what they now remember calls for another pass.
    pub(super) async fn write(&self, moves: Vec<(Key, Option<MoveStatus>)>) -> Result<bool, Error> {
        let Context { caches, writer, .. } = self.context;
        let (cache, mut needs_another_look) = (caches.moves(), false);
        for (key, status) in moves {
            let live = cache.get(&key);
            let earlier = live.as_deref().map(|live| Move::read(live).status);
            if earlier == status
                || cache.state() != CacheState::Synced
                || caches.is_terminating(key.namespace())
            {
                continue;
            }
            self.signals.writing.lock().insert(key.clone(), status.clone());
            let outcome = match (&live, &status) {
                (Some(live), None) => writer.delete(cache, live).await.map(drop),
                (Some(live), Some(status)) => {
                    writer.patch(cache, live, &json!({"status": status})).await.map(drop)
                }
                (None, status) => writer.create(cache, &key, &json!({"status": status})).await.map(drop),
            };
            self.signals.writing.lock().remove(&key);
            outcome?;
            let Some(status) = status else { continue };
            // Nothing woke an Exposure's host while it had no Move.
            let was_unwatched = earlier.is_none() && status.routes.iter().all(|route| !route.followed);
            let earlier = earlier.unwrap_or_default();
            needs_another_look |= was_unwatched || earlier.published != status.published;
            if let Some(written) = cache.get(&key) {
                for event in news(&earlier, &status) {
                    writer.event(cache, &written, &event).await;
                }
            }
            self.tell(&key, &earlier, &status).await;
        }
        Ok(needs_another_look)
    }

    /// An Ingress is where its owners look.
    async fn tell(&self, key: &Key, earlier: &MoveStatus, status: &MoveStatus) {
        let ingresses = self.context.caches.of(ChildKind::Ingress);
        for route in status.routes.iter().filter(|route| route.followed) {
            let object = format!("Ingress/{}", route.name);
            let holds = |status: &MoveStatus| {
                let all = status.holds.iter();
                all.filter(|hold| hold.namespace.is_none() && hold.object.as_ref() == Some(&object))
                    .cloned()
                    .collect::<Vec<_>>()
            };
            let (before, after) = (holds(earlier), holds(status));
            if before == after {
                continue;
            }
            let Some(ingress) = ingresses.get(&key.sibling(&route.name)) else {
                continue;
            };
            let new = after.iter().filter(|hold| !before.contains(hold));
            let mut events: Vec<_> =
                new.map(|hold| Event::warning("Held", format!("On {}: {hold}", status.host))).collect();
            if after.is_empty() {
                events
                    .push(Event::normal("Released", format!("Nothing in it holds {} any more", status.host)));
            }
            for event in events {
                self.context.writer.event(ingresses, &ingress, &event).await;
            }
        }
    }

    /// Takes our marks off the twins that are not followed any more, and whose Move someone has deleted. Gives what
    /// to do instead of a pass, if anything.
    pub(super) async fn release(
        &self,
        group: &Group,
        snapshot: &dyn Snapshot,
    ) -> Result<Option<Next>, Error> {
        let Context { caches, writer, .. } = self.context;
        if self.signals.deleted.lock().is_empty() {
            return Ok(None);
        }
        let (classes, mut next, mut done) = (Following::all(snapshot), None, Vec::new());
        for (key, joined) in &group.ingresses {
            let moves: Vec<_> = group.hosts.iter().map(|host| key.sibling(&move_name(host))).collect();
            let hosts = joined.hosts.iter().map(|host| key.sibling(&move_name(host)));
            let deleted = hosts.filter_map(|name| self.signals.deleted.lock().get(&name).copied()).max();
            let is_unfollowed = joined
                .object
                .iter()
                .any(|ingress| !classes.iter().any(|class| class.selects(ingress, snapshot)));
            let unfollowed_since = if is_unfollowed { deleted } else { None };
            match unfollowed_since.map(|since| REPLACEMENT.checked_sub(since.elapsed())) {
                // Their CRD may be on its way out.
                Some(Some(left)) => return Ok(Some(Next::After(left))),
                Some(None) => {
                    let unmarked = json!({"metadata": {"labels": {EXPOSURE_LABEL: null}, "annotations": {TWIN_ANNOTATION: null}}});
                    for live in &joined.twin {
                        writer.patch(caches.of(live.kind), &live.object, &unmarked).await?;
                    }
                    tracing::info!("Ingress {key}: released its twin");
                    next = Some(Next::After(std::time::Duration::ZERO));
                }
                None => {}
            }
            done.extend(moves);
        }
        let mut deleted = self.signals.deleted.lock();
        deleted.retain(|key, since| !done.contains(key) && since.elapsed() < 20 * REPLACEMENT);
        Ok(next)
    }
}

/// A new Move counts as having been pending, so one that starts so costs no Event.
fn news(earlier: &MoveStatus, status: &MoveStatus) -> Vec<Event> {
    let (host, phase, mut events) = (&status.host, status.phase, Vec::new());
    if phase != earlier.phase {
        let why = status.causes().first().map_or("its DNS may move".to_owned(), ToString::to_string);
        let (reason, note) = (format!("Host{phase:?}"), format!("{host} is {phase:?}: {why}"));
        events.push(if phase == Phase::Held {
            Event::warning(reason, note)
        } else {
            Event::normal(reason, note)
        });
    }
    if status.published && !earlier.published {
        events.push(Event::normal(
            "HostPublished",
            format!("The Ingresses of {host} get the Gateway's address"),
        ));
    }
    events
}
