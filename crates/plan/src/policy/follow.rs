//! Which Ingresses a class follows, and what it then knows of their controller.

use k8s_openapi::api::networking::v1::Ingress;
use portico_api::{
    Dialect, EXPOSURE_LABEL, Exposure, ExposureClassSpec, Follow, FollowStatus, HoldReason, Reason,
};
use portico_kit::Object;
use portico_translate::{
    annotations::FOLLOW_ANNOTATION,
    follow::Built,
    names::twin_name,
    nginx::{self, controller},
};

use super::{
    Class, allows_host,
    controller::{ingress_classes, is_current},
    stored_class, withheld,
};
use crate::{NamespaceLabels, Snapshot, observe::ingress_class};

/// The class as twins have it: with ingress-nginx's dialect, and what that does by itself among its defaults.
pub(crate) fn as_nginx(mut class: ExposureClassSpec) -> ExposureClassSpec {
    let mut settings = class.controller_settings().clone();
    settings.retain(|key, _| !class.waive.contains(key));
    settings.extend(class.waive.iter().filter(|key| *key == "hsts").map(|key| (key.clone(), "false".into())));
    controller::add_defaults(&mut class.defaults, &settings);
    class.ingress.get_or_insert_default().dialect = Some(Dialect::Nginx);
    class
}

/// Why the class can give no Ingress a twin yet.
pub fn obstacle(class: &ExposureClassSpec) -> Option<&'static str> {
    if class.ingress.as_ref().is_none_or(|ingress| ingress.settings.is_none())
        || withheld::lacks_a_value(class)
    {
        Some("ingress-nginx's ConfigMap has not been read; see the class's status")
    } else if class.gateway.is_none() && class.istio.is_none() && class.openshift.is_none() {
        Some("the class names no gateway for twins to attach to; add a gateway section")
    } else {
        None
    }
}

/// Whether the operator has yet to look for the ConfigMap of the controller that the class follows.
pub(crate) fn awaits_settings(name: &str, class: &ExposureClassSpec, snapshot: &dyn Snapshot) -> bool {
    let Some(follow) = &class.follow else { return false };
    // A status with no ConfigMap says that none was found.
    let has_looked = |mut status: FollowStatus| {
        status.config_map = status.config_map.or(follow.config_map.clone());
        is_current(&status, follow)
    };
    snapshot.has_controllers() && !snapshot.follow_status(name).is_some_and(has_looked)
}

/// Whether an Ingress of the class called `ingress_class` may be served by the controller that `class` stands for.
pub(crate) fn may_share_controller(class: &ExposureClassSpec, ingress_class: Option<&str>) -> bool {
    let mut names = ingress_classes(class).peekable();
    ingress_class.is_none_or(|wanted| names.peek().is_none() || names.any(|name| name == wanted))
}

/// A class with `follow`.
pub struct Following {
    pub name: String,
    pub class: ExposureClassSpec,
    follow: Follow,
    is_default: bool,
}

impl Following {
    pub fn all(snapshot: &dyn Snapshot) -> Vec<Self> {
        let names = snapshot.class_names().into_iter();
        names.filter_map(|name| Self::new(&name, stored_class(&name, snapshot)?.ok()?, snapshot)).collect()
    }

    fn new(name: &str, class: ExposureClassSpec, snapshot: &dyn Snapshot) -> Option<Self> {
        let follow = class.follow.clone()?;
        let is_default = snapshot
            .follow_status(name)
            .is_some_and(|status| status.is_default && is_current(&status, &follow));
        Some(Self { name: name.to_owned(), class, follow, is_default })
    }

    /// Whether the followed controller serves the Ingress.
    pub fn serves(&self, ingress: &Object) -> bool {
        ingress_class(ingress).map_or(self.is_default, |name| self.follow.ingress_class_names.contains(&name))
    }

    /// Whether the class's limits let the namespace have `host`.
    pub(crate) fn allows(&self, host: &str, namespace: &str, snapshot: &dyn Snapshot) -> bool {
        let is_admitted =
            |selector| snapshot.namespace_labels(namespace).satisfy(selector, namespace) == Some(true);
        allows_host(&self.class, host) && self.class.allow.namespaces.as_ref().is_none_or(is_admitted)
    }

    /// Whether the Ingress is one of those that `follow` selects.
    pub fn selects(&self, ingress: &Object, snapshot: &dyn Snapshot) -> bool {
        let is_in_scope = |selector| match snapshot.namespace_labels(ingress.namespace()) {
            NamespaceLabels::Irrelevant => true,
            labels => labels.satisfy(selector, ingress.namespace()) == Some(true),
        };
        self.serves(ingress)
            && ingress.labels().get(EXPOSURE_LABEL).is_none()
            && !opts_out(ingress)
            && self.follow.namespaces.as_ref().is_none_or(is_in_scope)
    }
}

pub fn opts_out(ingress: &Object) -> bool {
    ingress.annotations().get(FOLLOW_ANNOTATION).is_some_and(|value| nginx::is_off(value.trim()))
}

/// The Ingress that an Exposure of an earlier release's follows, until the upgrade has deleted that Exposure.
pub fn followed_by(exposure: &Exposure) -> Option<&str> {
    let ingress = &exposure.spec.follows.as_ref()?.ingress;
    (exposure.name() == twin_name(ingress)).then_some(ingress)
}

/// Whether the class lets an Ingress have this twin. Otherwise gives the kind of cause, and that with its remedy.
pub(crate) fn check_allowed(
    class: &Class,
    ingress: &Ingress,
    twin: &Built,
    snapshot: &dyn Snapshot,
) -> Result<(), (HoldReason, String)> {
    // The Ingress keeps what ingress-nginx gave it.
    if !class.spec.allow.is_given() {
        return Ok(());
    }
    let mut annotations = ingress.metadata.annotations.clone().unwrap_or_default();
    // Those that a field of an Exposure says are judged as that field.
    annotations.retain(|key, _| twin.route.annotations.all.contains_key(key));
    let field = &twin.route.field;
    let outcome = class
        .check_namespace(&twin.route.namespace, snapshot, field)
        .and_then(|()| twin.route.hosts().try_for_each(|host| class.check_host(host, field)))
        .and_then(|()| class.check_annotations(&annotations, field))
        .and_then(|()| class.check_backends(&twin.route))
        .and_then(|()| {
            Class { spec: as_nginx(class.spec.clone()), ..class.clone() }
                .check_twins_powers(&twin.asked, field)
        });
    outcome.map_err(|problem| {
        (
            if problem.reason == Reason::Pending { HoldReason::Pending } else { HoldReason::NotAllowed },
            problem.message,
        )
    })
}
