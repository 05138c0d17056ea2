//! Seeded random edits and faults under real requests. It takes the settings of [`crate::chaos`].

use std::{cell::Cell, collections::BTreeSet, time::Duration};

use anyhow::{Result, bail, ensure};
use fastrand::Rng;
use portico_testbed::{Client, Load, Port, Request, Signal, condition, eventually, holds};
use portico_translate::host::{self, Guard, Scheme, Table};
use serde_json::json;

use crate::{
    chaos::setting,
    moving::{ELSEWHERE, FIREWALL, Move, Tenant},
    refusals::{exhaust_quota, relent, webhook},
    states::History,
    support::{Operator, apply_class, apply_exposure, assert_no_writes},
};

/// An Exposure whose paths `/kept` and `/admin` are never edited, among others that are.
struct Shop {
    name: &'static str,
    /// The guarded paths' route, if they have one of their own.
    guard_name: Option<&'static str>,
    before: BTreeSet<u8>,
    after: BTreeSet<u8>,
    guarded: BTreeSet<u8>,
    guard_first: bool,
    /// The place of the entry that has one: the open, or the guarded.
    typo: Option<usize>,
}

impl Shop {
    fn edit(&mut self, rng: &mut Rng) {
        let some = |rng: &mut Rng, most| (0..rng.u8(..most)).map(|_| rng.u8(..40)).collect();
        self.typo = None;
        match rng.u8(..8) {
            0 | 1 => self.before = some(rng, 40),
            2 => self.after = some(rng, 20),
            3 => self.guarded = some(rng, 14),
            4 => self.guard_first = !self.guard_first,
            5 => self.typo = Some(rng.usize(..2)),
            6 => self.guard_name = rng.choice([None, Some("staff"), Some("admin")]).unwrap(),
            _ => self.name = rng.choice(["one", "two", "three"]).unwrap(),
        }
    }

    async fn apply(&self, tenant: &Tenant) -> Result<()> {
        let some = |stem: &str, all: &BTreeSet<u8>| {
            all.iter().map(|i| json!({"path": format!("/{stem}{i}")})).collect::<Vec<_>>()
        };
        let typo = |place| {
            Vec::from_iter((self.typo == Some(place)).then(|| json!({"path": "/typo", "service": "absent"})))
        };
        let guard_name = self.guard_name.unwrap_or(self.name);
        let open = [
            some("b", &self.before),
            vec![json!({"path": "/kept"}), json!({"path": "/"})],
            some("c", &self.after),
            typo(0),
        ];
        let guarded = [some("g", &self.guarded), vec![json!({"path": "/admin"})], typo(1)];
        let mut routes = [
            json!({"name": self.name, "hosts": ["NS.test"], "paths": open.concat()}),
            json!({"name": guard_name, "hosts": ["NS.test"], "paths": guarded.concat(), "access": {"allowFrom": ["192.0.2.0/24"]}}),
        ];
        routes.rotate_left(self.guard_first.into());
        println!(
            "route {}, and {guard_name} guards {:?}, with a typo in {:?}",
            self.name, self.guarded, self.typo
        );
        let spec = json!({"className": "NS", "serviceRef": {"name": "app"}, "routes": routes});
        apply_exposure(&tenant.client, "shop", &spec.to_string()).await.map(drop)
    }
}

/// A chart's two Ingresses on one host. The guard changes between one that is carried and one that is not.
#[derive(Default)]
struct Chart {
    /// Its Ingresses' names end in this.
    version: u8,
}

impl Chart {
    async fn upgrade(&mut self, rng: &mut Rng, tenant: &Tenant) -> Result<()> {
        let (earlier, is_replaced) = (self.version, rng.u8(..3) == 0);
        // The open one goes first and comes last: otherwise nginx itself would serve the guarded path for a moment.
        let delete = async || {
            tenant.client.delete("Ingress", &format!("site-{earlier}")).await?;
            tenant.client.delete("Ingress", &format!("admin-{earlier}")).await
        };
        self.version = if rng.bool() { earlier } else { rng.u8(..4) };
        if is_replaced {
            delete().await?;
        }
        let more = (0..rng.u8(..24)).fold(String::new(), |paths, i| format!("{paths}/p{i}=next "));
        let guard = rng.choice([ELSEWHERE, ELSEWHERE, FIREWALL]).unwrap();
        println!("chart {earlier} to {}, deleted first: {is_replaced}, with {guard}", self.version);
        self.apply(tenant, &more, guard).await?;
        if !is_replaced && self.version != earlier {
            delete().await?;
        }
        Ok(())
    }

    async fn apply(&self, tenant: &Tenant, more: &str, guard: &str) -> Result<()> {
        tenant.add(&format!("admin-{}", self.version), "/admin=app", guard).await?;
        tenant.add(&format!("site-{}", self.version), &format!("{more}/kept=app /=next"), "").await.map(drop)
    }
}

/// Requests until it is dropped, none of which may reach a backend.
pub(crate) async fn besiege(requests: &[Request], refused: &Cell<usize>) -> Result<()> {
    loop {
        for request in requests {
            let response = request.send().await?;
            if let Ok(echo) = response.echo() {
                bail!("a guarded path was served at {}: {echo:?}", jiff::Timestamp::now());
            }
            refused.set(refused.get() + 1);
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// Waits until nobody has written a route or a Middleware for longer than the proxy's throttle.
async fn wait_still(client: &Client) -> Result<()> {
    let read = async || {
        Ok::<_, anyhow::Error>([
            client.list_everywhere("HTTPRoute").await?,
            client.list_everywhere("Middleware").await?,
        ])
    };
    eventually("the routes to stand still", || async {
        let before = read().await?;
        let is_the_same = || async {
            ensure!(read().await? == before, "one was written");
            Ok(())
        };
        holds("no writes", Duration::from_millis(2500), is_the_same).await
    })
    .await
}

pub(crate) fn guards_admin(table: &Table) -> Result<()> {
    for path in ["/admin", "/admin%2Fx", "/kept/..%2Fadmin"] {
        let admin = table.answer(&host::Request::get(Scheme::Http, &table.host, path));
        ensure!(
            !admin.is_forwarded() || admin.guards.iter().any(|guard| matches!(guard, Guard::Addresses(_))),
            "{path}: {admin:?}"
        );
    }
    Ok(())
}

pub(crate) fn serves_and_guards(table: &Table) -> Result<()> {
    guards_admin(table)?;
    let kept = table.answer(&host::Request::get(Scheme::Http, &table.host, "/kept"));
    ensure!(kept.is_forwarded() && kept.guards.is_empty(), "/kept: {kept:?}");
    Ok(())
}

#[tokio::test]
async fn no_untouched_path_fails_and_no_guarded_path_is_served() -> Result<()> {
    let mut rng = Rng::with_seed(setting("PORTICO_CHAOS_SEED", 1)?);
    let mut cluster = Move::start().await?;
    let (own, followed, nobody) = (cluster.tenant().await?, cluster.tenant().await?, Port::reserve()?);
    apply_class(&own.client, "NS", &json!({"gateway": cluster.gateway()}).to_string()).await?;
    let (before, after, guarded) = ((0..15).collect(), BTreeSet::new(), BTreeSet::new());
    let mut shop =
        Shop { name: "one", guard_name: None, before, after, guarded, guard_first: false, typo: None };
    shop.apply(&own).await?;
    let mut chart = Chart::default();
    chart.apply(&followed, "", ELSEWHERE).await?;
    cluster.follow(&followed, "").await?;
    let (mut loads, mut sieges, refused) = (Vec::new(), Vec::new(), Cell::new(0));
    for tenant in [&own, &followed] {
        cluster.new.http(&tenant.host, "/admin").wait_status(403).await?;
        cluster.new.http(&tenant.host, "/kept").wait_backend("app").await?;
        loads.push(Load::start(cluster.new.http(&tenant.host, "/kept"))?);
        sieges.push(cluster.new.http(&tenant.host, "/admin"));
    }

    let (settings, hosts) = (serde_json::from_value(cluster.gateway())?, [&*own.host, &*followed.host]);
    let (mut history, mut states) = (History::record(&cluster.infra).await?, 0);
    let faults = async {
        let steps = setting("PORTICO_CHAOS_STEPS", 60)?;
        for step in 0..steps {
            let tenant = rng.choice([&own, &followed]).unwrap();
            let fault = rng.u8(..20);
            println!("{} step {step}: fault {fault} in {}", jiff::Timestamp::now(), tenant.host);
            match fault {
                // The proxy would go on watching from a version that is yet to come, and miss what is written until
                // then. So the backup is taken once it has reported on every route, and no write is on its way.
                _ if step == steps / 2 => {
                    cluster.operator.process.signal(Signal::STOP)?;
                    wait_still(&cluster.infra).await?;
                    cluster.plane.back_up().await?;
                    states += history.check(&settings, &hosts, serves_and_guards).await?;
                    cluster.plane.rewind().await?;
                    history = History::record(&cluster.infra).await?;
                    cluster.operator.process.signal(Signal::CONT)?;
                }
                0..8 => {
                    shop.edit(&mut rng);
                    shop.apply(&own).await?;
                }
                8..12 => chart.upgrade(&mut rng, &followed).await?,
                12 => webhook(&tenant.client, &["httproutes", "middlewares"], nobody.address()).await?,
                13 => {
                    relent(&tenant.client).await?;
                    exhaust_quota(&tenant.client).await?;
                }
                14 => {
                    cluster.operator.process.kill();
                    chart.upgrade(&mut rng, &followed).await?;
                    cluster.operator = Operator::start(&cluster.plane, &[]).await?;
                }
                _ => relent(&tenant.client).await?,
            }
            // Not a wait for anything: it varies how far the operator gets before the next fault.
            tokio::time::sleep(Duration::from_millis(rng.u64(..300))).await;
        }
        shop.typo = None;
        shop.apply(&own).await?;
        chart.apply(&followed, "", ELSEWHERE).await?;
        for tenant in [&own, &followed] {
            relent(&tenant.client).await?;
        }
        followed.wait_verdict(&followed.host, None).await?;
        for Tenant { client, .. } in [&own, &followed] {
            let is_settled = || async {
                for exposure in client.list("Exposure").await? {
                    let verdicts = ["Ready", "Accepted"].map(|type_| &condition(&exposure, type_)["status"]);
                    ensure!(verdicts == ["True"; 2], "{}", exposure["status"]);
                }
                assert_no_writes(&cluster.plane, client, cluster.plane.audit().mark()?).await
            };
            eventually("everything as asked, and quiet", is_settled).await?;
        }
        Ok(())
    };
    let outcome = tokio::select! {
        ended = faults => ended,
        served = besiege(&sieges, &refused) => served,
    };
    // A state that explains a failure says more than the request does.
    states += history.check(&settings, &hosts, serves_and_guards).await?;
    outcome?;
    println!("the routes passed through {states} states");
    ensure!(states > 20, "only {states} states were seen");
    for path in shop.before.iter().map(|i| format!("/b{i}")) {
        cluster.new.http(&own.host, &path).wait_backend("app").await?;
    }
    for load in loads {
        let tally = load.wait_past_throttle().await?;
        println!("{} requests were answered, and {} refused", tally.answered, refused.get());
        assert!(tally.answered > 100 && refused.get() > 100 && tally.failures.is_empty(), "{tally:?}");
    }
    Ok(())
}
