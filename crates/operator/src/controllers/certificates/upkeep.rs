//! Makes our CAs, rotates them, and warns of what a person must do.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use portico_api::EXPOSURE_LABEL;
use portico_kit::{Error, Event, Key, Next, Object, Priority, Queue};
use portico_plan::{ChildKind, ca_copy_patch};
use tokio::time::Instant;

use super::{Certificates, ca::Ca, ledger::fingerprint, shared::is_served};
use crate::pki::{
    self, OwnCa, Purpose, RESYNC, RETRY_REFUSED, RotationStep, Signer,
    secret::without_keys,
    stored,
    upkeep::{self, Chore},
};

const LOOK_AGAIN: Duration = Duration::from_millis(200);
/// After this long, a step counts as spread even if some objects keep failing.
const SPREAD_PATIENCE: Duration = Duration::from_mins(10);

pub(super) fn start<'a>(certificates: &'a Certificates<'_>) -> impl Future<Output = ()> + 'a {
    let queue = Queue::new();
    for purpose in [Purpose::Service, Purpose::Host].into_iter().filter(|purpose| certificates.uses(*purpose))
    {
        connect(certificates, purpose, &queue);
    }
    async move {
        let upkeep = Upkeep { certificates, spreading: Mutex::default(), seen: Mutex::default() };
        certificates.context.work("ca", &queue, async {}, |purpose| upkeep.pass(purpose)).await;
    }
}

fn connect(certificates: &Certificates<'_>, purpose: Purpose, queue: &Queue<Purpose>) {
    let (ca, queue) = (certificates.ca(purpose), queue.clone());
    let wake = move || queue.push(purpose, Priority::Urgent);
    wake();
    let on_change = wake.clone();
    ca.on_change(move |_| on_change());
    if let Some(namespaces) = certificates.context.caches.namespaces() {
        let (wake, home) = (wake.clone(), Key::new("", ca.key.namespace()));
        namespaces.on_change(move |change| _ = (*change.key == home).then(&wake));
    }
    let mut demand = ca.demand.subscribe();
    tokio::spawn(async move { demand.changed().await.map(|()| wake()) });

    let (ledger, reading) = (certificates.ledger.clone(), ca.reading.subscribe());
    let help = "When the first certificate of each kind expires";
    certificates.context.metrics.gauge("certificate_expiry_timestamp_seconds", help, "kind", move || {
        let of_the_ca = reading.borrow().clone().and_then(Result::ok).map(|ca| ca.expires());
        let times =
            [(format!("{purpose}-ca"), of_the_ca), (purpose.to_string(), ledger.soonest_expiry(purpose))];
        times.into_iter().filter_map(|(kind, time)| Some((kind, time?.as_second()))).collect()
    });
}

struct Upkeep<'a> {
    certificates: &'a Certificates<'a>,
    /// The version of each CA's Secret that is spreading, and since when.
    spreading: Mutex<HashMap<Purpose, (u64, Instant)>>,
    /// The CAs that have been there, so that one which is absent was deleted.
    seen: Mutex<HashSet<Purpose>>,
}

impl Upkeep<'_> {
    async fn pass(&self, purpose: Purpose) -> anyhow::Result<Next> {
        let ca = self.certificates.ca(purpose);
        is_served(&ca.cache).await?;
        let live = ca.cache.get(&ca.key).zip(ca.current());
        let action = if let Some((secret, reading)) = &live {
            self.seen.lock().insert(purpose);
            upkeep::when_present(secret, reading.as_deref(), ca.supplied, Timestamp::now())
        } else {
            let wanted = *ca.demand.borrow();
            let has_namespace = match self.certificates.context.caches.namespaces() {
                Some(all) if is_served(all).await? => all.get(&Key::new("", ca.key.namespace())).is_some(),
                _ => true,
            };
            upkeep::when_absent(&ca.key, ca.supplied, wanted, has_namespace)
        };
        match (action, &live) {
            (Chore::Create, _) => return self.create(ca, purpose).await,
            (Chore::Fill, Some((secret, _))) => {
                let state = OwnCa::new(self.generate(purpose).await?);
                let (writer, patch) =
                    (self.certificates.context.writer.stamped("ca"), stored::write(&state, purpose));
                writer.patch(&ca.cache, secret, &patch).await.map_err(without_keys)?;
                tracing::info!("filled Secret {} with a CA: {}", ca.key, state.describe());
            }
            (Chore::Rotate, Some((secret, _))) => return self.rotate(ca, purpose, secret).await,
            (Chore::Warn(reason, note), Some((secret, _))) => self.warn(ca, secret, reason, note).await,
            (Chore::Unavailable(why), _) => ca.explain_absence(&why),
            _ => {}
        }
        Ok(if live.is_some() { Next::After(RESYNC) } else { Next::Idle })
    }

    async fn warn(&self, ca: &Ca, secret: &Object, reason: &str, note: String) {
        tracing::warn!("{note}");
        // A supplied CA's namespace is not ours to write in.
        if !ca.supplied || self.certificates.context.settings.is_cluster_wide() {
            self.certificates.context.writer.event(&ca.cache, secret, &Event::warning(reason, note)).await;
        }
    }

    async fn create(&self, ca: &Ca, purpose: Purpose) -> anyhow::Result<Next> {
        let was_deleted = self.seen.lock().contains(&purpose);
        if !was_deleted && let Some((object, left)) = self.certificates.restored_before(purpose).await? {
            ca.explain_absence(&format!(
                "{object} is from a CA that is not in Secret {} yet; restore that, or create it empty for a new CA",
                ca.key
            ));
            return Ok(Next::After(left.min(RESYNC)));
        }
        let state = OwnCa::new(self.generate(purpose).await?);
        let (secret, writer) =
            (stored::write(&state, purpose).into_new(), self.certificates.context.writer.stamped("ca"));
        match writer.create(&ca.cache, &ca.key, &secret).await.map_err(without_keys) {
            Ok(_) => tracing::info!("created the CA in Secret {}: {}", ca.key, state.describe()),
            // Another replica won, and the watch will bring its CA.
            Err(error) if error.code() == Some(409) => return Ok(Next::After(RETRY_REFUSED)),
            Err(error) if error.is_transient() => return Err(error.into()),
            Err(error) => {
                ca.explain_absence(&format!("cannot create the CA in Secret {}: {error}", ca.key));
                return Ok(Next::After(if *ca.demand.borrow() { RETRY_REFUSED } else { RESYNC }));
            }
        }
        Ok(Next::Idle)
    }

    async fn generate(&self, purpose: Purpose) -> Result<Signer, pki::Error> {
        let key = self.certificates.new_key(None, false).await?;
        Signer::generate(purpose, key, Timestamp::now(), self.certificates.settings().ca_lifetime)
    }

    /// Takes one step. Its write brings the next pass.
    async fn rotate(&self, ca: &Ca, purpose: Purpose, secret: &Object) -> anyhow::Result<Next> {
        if let Some(note) = stored::bad_request(secret) {
            self.warn(ca, secret, "BadRequest", note).await;
        }
        let state = stored::read_own(secret, &secret.read().unwrap_or_default())?;
        let step = state.next_step(Timestamp::now(), self.has_spread(purpose, secret));
        let state = match step {
            RotationStep::Rest(until) => {
                return Ok(Next::After(pki::between(Timestamp::now(), until).min(RESYNC)));
            }
            RotationStep::Spread => return Ok(Next::After(LOOK_AGAIN)),
            RotationStep::Generate => state.with_successor(self.generate(purpose).await?, Timestamp::now()),
            RotationStep::StartWait => state.waiting(Timestamp::now()),
            RotationStep::Advance => state.advanced(),
        };
        let writer = &self.certificates.context.writer;
        match writer.patch(&ca.cache, secret, &stored::write(&state, purpose)).await {
            Ok(_) if step != RotationStep::StartWait => {
                tracing::info!("rotating the CA in Secret {}: {}", ca.key, state.describe());
                writer.event(&ca.cache, secret, &Event::normal("Rotation", state.describe())).await;
            }
            Ok(_) | Err(Error::Api { code: 409, .. }) => {}
            Err(error) => return Err(without_keys(error).into()),
        }
        Ok(Next::After(LOOK_AGAIN))
    }

    fn has_spread(&self, purpose: Purpose, secret: &Object) -> bool {
        let (version, now) = (fingerprint(secret.resource_version()), Instant::now());
        let mut spreading = self.spreading.lock();
        let since =
            spreading.get(&purpose).filter(|(seen, _)| *seen == version).map_or(now, |(_, since)| *since);
        spreading.insert(purpose, (version, since));
        let Certificates { context, ledger, .. } = self.certificates;
        now > since + SPREAD_PATIENCE
            || (ledger.is_idle()
                && !context.has_parked_passes()
                && context.cluster.problems().is_empty()
                && !self.has_stale_copies(purpose))
    }

    /// Whether a route of ours still trusts an earlier bundle.
    fn has_stale_copies(&self, purpose: Purpose) -> bool {
        let caches = &self.certificates.context.caches;
        if purpose != Purpose::Service {
            return false;
        }
        let Some(bundle) = caches.service_ca.borrow().clone() else {
            return false;
        };
        let mut copies = [ChildKind::ConfigMap, ChildKind::OpenShiftRoute]
            .into_iter()
            .flat_map(|kind| caches.of(kind).all());
        copies.any(|copy| {
            let exposure = copy.labels().get(EXPOSURE_LABEL).map(|name| copy.key().sibling(name));
            exposure.is_some_and(|key| caches.exposures().get(&key).is_some())
                && ca_copy_patch(&copy, &bundle).is_some()
        })
    }
}
