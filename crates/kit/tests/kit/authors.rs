//! What the author of a database operator meets: other scopes, immutable fields, and fields that are set once.

use anyhow::Result;
use k8s_openapi::api::{
    apps::v1::{Deployment, StatefulSet},
    core::v1::{ConfigMap, Secret, Service},
    networking::v1::Ingress,
    rbac::v1::{ClusterRole, RoleBinding},
};
use portico_kit::{Error, Intent, Key, Kind, Next, Outcome, Owner, Queue, Writer};
use portico_testbed::{Manifest, eventually};
use serde_json::{Value, json};

use crate::support::{Fixture, LABEL, crd, owner};

fn intent(owner: &Owner, yaml: &str) -> Result<Intent> {
    Ok(Intent::new(owner, &yaml.documents()?[0])?)
}

#[tokio::test]
async fn an_intent_for_another_kind_is_refused() -> Result<()> {
    let kit = Fixture::new(Kind::of::<ConfigMap>()).await?;
    let secret =
        intent(&kit.owner, "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {password: YQ==}}")?;
    let refusal = kit.writer.converge(&kit.cache, &secret).await.map_err(|error| error.to_string());
    assert_eq!(refusal, Err(format!("Secret {} cannot be written to configmaps", kit.key("a"))));
    assert!(kit.writer.converge_held(None::<&ConfigMap>, &secret).await.is_err());
    let kindless = intent(&kit.owner, "{metadata: {name: a}, stringData: {password: a}}")?;
    assert!(kit.writer.converge(&kit.cache, &kindless).await.is_err());
    assert_eq!(kit.them.find("ConfigMap", "a").await?, None);
    Ok(())
}

#[tokio::test]
async fn a_child_outside_its_owners_namespace_is_that_owners_alone_and_is_pruned() -> Result<()> {
    let kit = Fixture::new(Kind::of::<ClusterRole>()).await?;
    let elsewhere = kit.plane.admin()?.fresh_namespace().await?;
    let (name, namesake) = (kit.them.namespace(), owner("default", "parent")?);
    let maps = kit.cluster.watch(Kind::of::<ConfigMap>()).namespace(elsewhere.namespace()).start();
    maps.settled().await;
    let others = "ownerReferences: [{apiVersion: v1, kind: Node, name: a, uid: a}]";
    for (cache, namespace) in
        [(&kit.cache, String::new()), (&maps, format!("namespace: {}", elsewhere.namespace()))]
    {
        let child = format!("metadata: {{name: {name}, {others}, {namespace}}}");
        for expected in [Outcome::Created, Outcome::Unchanged] {
            assert_eq!(kit.writer.converge(cache, &intent(&kit.owner, &child)?).await?, expected);
        }
        let stored = elsewhere.get(cache.kind().name(), name).await?;
        assert_eq!(stored["metadata"]["ownerReferences"], others.documents()?[0]["ownerReferences"]);
        let refusal = kit.writer.converge(cache, &intent(&namesake, &child)?).await;
        assert!(matches!(refusal, Err(Error::NotOurs { .. })), "{refusal:?}");
        assert_eq!(kit.writer.prune(cache, &namesake, |_| false).await?, []);
        assert_eq!(kit.writer.prune(cache, &kit.owner, |_| false).await?.len(), 1);
    }
    Ok(())
}

#[tokio::test]
async fn only_a_change_that_needs_recreating_is_immutable() -> Result<()> {
    let pods = "selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}";
    let claim =
        "{metadata: {name: X}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    for (kind, rest, change, is_immutable) in [
        (Kind::of::<StatefulSet>(), format!("spec: {{{pods}, volumeClaimTemplates: [{claim}]}}"), "b", true),
        (Kind::of::<RoleBinding>(), "roleRef: {kind: Role, name: X}".to_owned(), "b", true),
        (Kind::of::<ConfigMap>(), "immutable: true, data: {X: a}".to_owned(), "b", true),
        (Kind::of::<ConfigMap>(), "data: {X: a}".to_owned(), "'immutable key'", false),
    ] {
        let kit = Fixture::new(kind).await?;
        let with = |value| {
            intent(
                &kit.owner,
                &format!("{{metadata: {{name: immutable-conf}}, {}}}", rest.replace('X', value)),
            )
        };
        kit.writer.converge(&kit.cache, &with("a")?).await?;
        let Err(error) = kit.writer.converge(&kit.cache, &with(change)?).await else {
            anyhow::bail!("{rest} changed")
        };
        assert_eq!(matches!(error, Error::Immutable(_)), is_immutable, "{error}");
        assert!(error.to_string().starts_with(&format!(
            "{} {}: ",
            kit.cache.kind().name(),
            kit.key("immutable-conf")
        )));
    }
    Ok(())
}

#[tokio::test]
async fn a_missing_subresource_and_a_deleted_crd_are_said_and_not_remembered() -> Result<()> {
    let kit = Fixture::new(Kind::of::<ConfigMap>()).await?;
    let group = format!("{}.example.com", kit.them.namespace());
    kit.them.apply(crd(&group, "Gadget")).await?;
    // It is not told that the kind is optional, so goes on believing in it.
    let gadgets = kit.cluster.watch(Kind::namespaced(&group, "Gadget", "gadgets", &["v1"])).start();
    gadgets.settled().await;
    let [first, second] = ["a", "b"].map(|name| intent(&kit.owner, &format!("metadata: {{name: {name}}}")));
    let (first, second) = (first?, second?);
    kit.writer.converge(&gadgets, &first).await?;
    let seen = gadgets.get(first.key()).ok_or(Error::Terminating)?;
    let refusal = kit.writer.set_status(&gadgets, &seen, &json!({"ready": true})).await;
    assert!(refusal.is_err_and(|error| error.to_string().ends_with("have no status subresource")));

    kit.them.delete("CustomResourceDefinition", &format!("gadgets.{group}")).await?;
    kit.them.wait_gone("CustomResourceDefinition", &format!("gadgets.{group}")).await?;
    for _ in 0..8 {
        assert!(matches!(kit.writer.converge(&gadgets, &second).await, Err(Error::NotServed(_))));
    }
    kit.them.apply(crd(&group, "Gadget")).await?;
    assert_eq!(kit.writer.converge(&gadgets, &second).await?, Outcome::Created);
    Ok(())
}

#[tokio::test]
async fn a_password_is_made_once_and_follows_a_restored_owner() -> Result<()> {
    let kit = Fixture::new(Kind::of::<Secret>()).await?;
    let converge = async |owner: &Owner, password: &str| {
        let secret =
            intent(owner, &format!("{{metadata: {{name: a}}, stringData: {{password: {password}}}}}"))?;
        anyhow::Ok(kit.writer.converge(&kit.cache, &secret.once()).await?)
    };
    assert_eq!(
        [converge(&kit.owner, "a").await?, converge(&kit.owner, "b").await?],
        [Outcome::Created, Outcome::Unchanged]
    );
    let metadata = json!({"name": "parent", "namespace": kit.them.namespace(), "uid": "restored"});
    let restored = Owner::of(&serde_json::from_value::<ConfigMap>(json!({"metadata": metadata}))?, LABEL);
    assert_eq!(
        [converge(&restored, "c").await?, converge(&restored, "d").await?],
        [Outcome::Updated, Outcome::Unchanged]
    );
    let secret = kit.cache.clone().typed::<Secret>().read(&kit.key("a"))?.unwrap_or_default();
    assert_eq!(json!(secret.data), json!({"password": "YQ=="}));
    assert_eq!(json!(secret.metadata.owner_references)[0]["uid"], "restored");
    Ok(())
}

#[tokio::test]
async fn an_initial_field_survives_our_edits_whoever_holds_it() -> Result<()> {
    let kit = Fixture::new(Kind::of::<Deployment>()).await?;
    let converge = async |replicas: u8, image: &str| {
        let template = format!(
            "{{metadata: {{labels: {{a: b}}}}, spec: {{containers: [{{name: a, image: {image}}}]}}}}"
        );
        let spec =
            format!("{{replicas: {replicas}, selector: {{matchLabels: {{a: b}}}}, template: {template}}}");
        let intent = intent(&kit.owner, &format!("{{metadata: {{name: a}}, spec: {spec}}}"))?;
        let outcome = kit.writer.converge(&kit.cache, &intent.initially(&["spec", "replicas"])).await?;
        anyhow::Ok((outcome, kit.them.get("Deployment", "a").await?["spec"]["replicas"].take()))
    };
    assert_eq!(converge(3, "a").await?, (Outcome::Created, json!(3)));
    assert_eq!(converge(4, "a").await?, (Outcome::Unchanged, json!(3)));
    assert_eq!(converge(4, "b").await?, (Outcome::Updated, json!(3)));
    kit.seen(&kit.them.patch("Deployment", "a", "spec: {replicas: 7}").await?).await?;
    assert_eq!(converge(4, "b").await?, (Outcome::Unchanged, json!(7)));
    assert_eq!(converge(4, "c").await?, (Outcome::Updated, json!(7)));
    Ok(())
}

#[tokio::test]
async fn an_ingress_that_was_created_is_edited_in_one_write_as_an_apply_would() -> Result<()> {
    let kit = Fixture::new(Kind::of::<Ingress>()).await?;
    let converge = async |annotations: &str, spec: &str| {
        let object = format!(
            "{{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {{name: a, annotations: {annotations}}}, spec: {spec}}}"
        );
        let (mark, intent) = (kit.mark()?, intent(&kit.owner, &object)?);
        kit.writer.converge(&kit.cache, &intent).await?;
        assert_eq!(Writer::new(&kit.cluster).converge(&kit.cache, &intent).await?, Outcome::Unchanged);
        let mut stored = kit.them.get("Ingress", "a").await?;
        stored["metadata"]["annotations"].as_object_mut().map(|all| all.remove("portico.dev/intent"));
        anyhow::Ok((
            kit.writes(mark).await?.len(),
            json!([stored["metadata"]["annotations"], stored["spec"]]),
        ))
    };
    let rules = json!([{"host": "a.test"}]);
    converge("{a: '1', b: '1'}", "{ingressClassName: a, tls: [{secretName: a}], rules: [{host: b.test}]}")
        .await?;
    kit.seen(
        &kit.them
            .patch("Ingress", "a", "{metadata: {annotations: {c: '1'}}, spec: {ingressClassName: b}}")
            .await?,
    )
    .await?;
    let expected = json!([{"a": "2", "c": "1"}, {"ingressClassName": "b", "rules": rules}]);
    assert_eq!(converge("{a: '2'}", "{rules: [{host: a.test}]}").await?, (1, expected));
    // A value that someone else had set becomes ours, and so goes when we drop it.
    converge("{c: '1'}", "{rules: [{host: a.test}]}").await?;
    assert_eq!(
        converge("{}", "{rules: [{host: a.test}]}").await?,
        (1, json!([{}, {"ingressClassName": "b", "rules": rules}]))
    );
    assert!(converge("{}", "{rules: [{host: a.test}], typo: 1}").await.is_err());
    Ok(())
}

#[tokio::test]
async fn a_held_object_may_be_out_of_date() -> Result<()> {
    let kit = Fixture::new(Kind::of::<ConfigMap>()).await?;
    let with = |value| intent(&kit.owner, &format!("{{metadata: {{name: a}}, data: {{x: {value}}}}}"));
    for expected in [Outcome::Created, Outcome::Unchanged] {
        assert_eq!(kit.writer.converge_held(None::<&ConfigMap>, &with("a")?).await?, expected);
    }
    let held: ConfigMap = serde_json::from_value(kit.them.get("ConfigMap", "a").await?)?;
    let mark = kit.mark()?;
    assert_eq!(kit.writer.converge_held(Some(&held), &with("a")?).await?, Outcome::Unchanged);
    assert_eq!(kit.writes(mark).await?, [""; 0]);
    let mut stripped = held.clone();
    stripped.metadata.managed_fields = None;
    assert_eq!(kit.writer.converge_held(Some(&stripped), &with("a")?).await?, Outcome::Unchanged);
    kit.them.patch("ConfigMap", "a", "data: {z: theirs}").await?;
    assert_eq!(kit.writer.converge_held(Some(&held), &with("b")?).await?, Outcome::Updated);
    assert_eq!(kit.them.get("ConfigMap", "a").await?["data"], json!({"x": "b", "z": "theirs"}));
    kit.them.delete("ConfigMap", "a").await?;
    assert_eq!(kit.writer.converge_held(Some(&held), &with("c")?).await?, Outcome::Created);
    Ok(())
}

#[tokio::test]
async fn a_parent_is_woken_for_a_child_in_no_namespace_whatever_the_length_of_its_name() -> Result<()> {
    let kit = Fixture::new(Kind::of::<ConfigMap>()).await?;
    let parent = kit
        .seen(&kit.them.create(json!({"kind": "ConfigMap", "metadata": {"name": "p".repeat(100)}})).await?)
        .await?;
    let (roles, queue, passes) =
        (kit.cluster.watch(Kind::of::<ClusterRole>()).start(), Queue::new(), std::cell::Cell::new(0));
    roles.settled().await;
    let role: Value = json!({"metadata": {"name": kit.them.namespace()}});
    let intent = Intent::new(&Owner::cached(&kit.cache, &parent, LABEL), &role)?;
    queue.connect(&kit.cache, &[&roles], LABEL);
    let pass = async |key: Key| {
        assert_eq!(&key, parent.key());
        let outcome = kit.writer.converge(&roles, &intent).await?;
        passes.set(passes.get() + u8::from(outcome == Outcome::Unchanged));
        Ok::<_, Error>(Next::Idle)
    };
    let script = async {
        eventually("a pass with nothing to do", || async {
            (passes.get() > 0).then_some(()).ok_or(anyhow::anyhow!("none"))
        })
        .await?;
        kit.them.delete("ClusterRole", kit.them.namespace()).await?;
        kit.them.wait_exists("ClusterRole", kit.them.namespace()).await.map(drop)
    };
    tokio::select! {
        result = script => result,
        () = queue.run(1, &pass) => anyhow::bail!("the queue ended"),
    }
}

#[tokio::test]
async fn a_namesakes_child_in_its_own_namespace_is_not_taken() -> Result<()> {
    let kit = Fixture::new(Kind::of::<ConfigMap>()).await?;
    let child = format!("metadata: {{name: a, namespace: {}}}", kit.them.namespace());
    kit.writer.converge(&kit.cache, &intent(&kit.owner, &child)?).await?;
    let metadata = json!({"name": "parent", "namespace": "default", "uid": "another"});
    let namesake = Owner::of(&serde_json::from_value::<ConfigMap>(json!({"metadata": metadata}))?, LABEL);
    let refusal = kit.writer.converge(&kit.cache, &intent(&namesake, &child)?).await;
    assert!(matches!(refusal, Err(Error::NotOurs { .. })), "{refusal:?}");
    Ok(())
}

#[tokio::test]
async fn a_secrets_text_and_a_services_selector_can_be_initial_and_nothing_in_a_list() -> Result<()> {
    let secret = "metadata: {name: a}, stringData: {password: X}";
    let service =
        "apiVersion: v1, kind: Service, metadata: {name: a}, spec: {selector: {app: X}, ports: [{port: 80}]}";
    for (kind, object, path, expected) in [
        (
            Kind::of::<Secret>(),
            secret.to_owned(),
            &["stringData", "password"][..],
            ("/data/password", "YQ=="),
        ),
        (
            Kind::of::<Secret>(),
            format!("kind: Secret, {secret}"),
            &["stringData"],
            ("/data/password", "YQ=="),
        ),
        (Kind::of::<Service>(), service.to_owned(), &["spec", "selector"], ("/spec/selector/app", "a")),
    ] {
        let kit = Fixture::new(kind).await?;
        let with = |value| intent(&kit.owner, &format!("{{{}}}", object.replace('X', value)));
        for (value, outcome) in [("a", Outcome::Created), ("b", Outcome::Unchanged)] {
            assert_eq!(
                kit.writer.converge(&kit.cache, &with(value)?.initially(path)).await?,
                outcome,
                "{object}"
            );
        }
        assert_eq!(
            kit.them.get(kit.cache.kind().name(), "a").await?.pointer(expected.0),
            Some(&json!(expected.1))
        );
    }
    let listed = intent(&owner("a", "a")?, &format!("{{{service}}}"))?.initially(&["spec", "ports", "port"]);
    assert!(listed.for_kind(&Kind::of::<Service>()).is_err());
    Ok(())
}

#[tokio::test]
async fn a_service_that_the_cache_misses_is_found_though_its_address_is_taken() -> Result<()> {
    let kit = Fixture::new(Kind::of::<Service>()).await?;
    let only_ours = kit.cluster.watch(Kind::of::<Service>()).labels(LABEL).start();
    only_ours.settled().await;
    let mut theirs =
        kit.them.create("{kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}]}}").await?;
    theirs["metadata"] = json!({"name": "a"});
    let intent = Intent::new(&kit.owner, &theirs)?.adopt(true);
    assert_eq!(kit.writer.converge(&only_ours, &intent).await?, Outcome::Updated);
    Ok(())
}

#[tokio::test]
async fn objects_and_a_running_queue_can_cross_threads() -> Result<()> {
    fn shareable<T: Send + Sync + std::panic::UnwindSafe + std::panic::RefUnwindSafe>() {}
    shareable::<portico_kit::Object>();
    let queue = Queue::<u32>::new();
    queue.close();
    tokio::spawn(async move { queue.run(1, |_| async { anyhow::Ok(Next::Idle) }).await }).await?;
    Ok(())
}
