//! Which class applies, and what it allows.

use std::fmt::Display;

use portico_api::{ANY_HOST, DEFAULT_CLASS, ExposureClassSpec, Reason, StringMap};
use portico_kit::Key;

use super::{NamespaceLabels, Problem, Subject};

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

#[derive(Clone, Default)]
pub(super) struct Class {
    /// Absent for the empty class.
    pub(super) name: Option<String>,
    pub(super) spec: ExposureClassSpec,
}

impl Display for Class {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "ExposureClass {}", self.name.as_deref().unwrap_or(DEFAULT_CLASS))
    }
}

pub(super) fn exposure_class(subject: &Subject<'_>) -> Result<Class, Problem> {
    let exposure = subject.exposure;
    if let Some(name) = &exposure.spec.class_name {
        return named_class(subject, name, "spec.className");
    }
    // Falling back to the empty class would lift the limits and change the routes.
    let had_default =
        exposure.status.as_ref().is_some_and(|status| status.class_name.as_deref() == Some(DEFAULT_CLASS));
    match named_class(subject, DEFAULT_CLASS, "spec.className") {
        Err(problem) if problem.reason == Reason::ClassNotFound && !had_default => Ok(Class::default()),
        class => class,
    }
}

pub(super) fn named_class(subject: &Subject<'_>, name: &str, field: impl Display) -> Result<Class, Problem> {
    match subject.snapshot.class(name) {
        Some(Ok(spec)) => Ok(Class { name: Some(name.to_owned()), spec }),
        Some(Err(cause)) => {
            Err(Problem::unsupported(field, format_args!("ExposureClass {name} cannot be read: {cause}")))
        }
        None => Err(Problem::new(
            Reason::ClassNotFound,
            field,
            format_args!("there is no ExposureClass {name}; create it, or name another"),
        )),
    }
}

impl Class {
    /// The host of the routes of `exposure` that give none.
    pub(super) fn templated_host(&self, exposure: &Key) -> Option<String> {
        let template = self.spec.host_template.as_ref()?;
        Some(template.replace("{name}", exposure.name()).replace("{namespace}", exposure.namespace()))
    }

    fn forbids(&self, field: impl Display, what: impl Display, key: &str) -> Problem {
        let message =
            format_args!("{self} does not allow {what}; change that, or ask for allow.{key} to be widened");
        Problem::new(Reason::NotAllowed, field, message)
    }

    /// The limits that hold wherever the class is used, by an Exposure or by one of its routes.
    pub(super) fn check_use(&self, subject: &Subject<'_>, class_field: impl Display) -> Result<(), Problem> {
        let (allow, spec) = (&self.spec.allow, &subject.exposure.spec);
        self.check_namespace(subject, class_field)?;
        if let (Some(types), Some(service)) = (&allow.service_types, &spec.service)
            && !types.contains(&service.type_)
        {
            return Err(self.forbids(
                "spec.service.type",
                format_args!("type {:?}", service.type_),
                "serviceTypes",
            ));
        }
        self.check_adoption(spec.adopt, "spec.adopt")
    }

    fn check_namespace(&self, subject: &Subject<'_>, field: impl Display) -> Result<(), Problem> {
        let Some(selector) = &self.spec.allow.namespaces else { return Ok(()) };
        let namespace = subject.key.namespace();
        let mut keys = selector.match_labels.keys().chain(selector.match_expressions.iter().map(|r| &r.key));
        let allowed = match subject.snapshot.namespace_labels(namespace) {
            NamespaceLabels::Known(labels) => {
                selector.matches(labels.iter().map(|(key, value)| (&**key, &**value)))
            }
            NamespaceLabels::Irrelevant => true,
            NamespaceLabels::NotSeen => {
                return Err(Problem::new(Reason::Pending, field, "waiting to see the namespace"));
            }
            NamespaceLabels::Hidden if keys.all(|key| key == NAME_LABEL) => {
                selector.matches([(NAME_LABEL, namespace)])
            }
            NamespaceLabels::Hidden => {
                let message = format_args!(
                    "{self} selects namespaces by labels that --namespace hides; use {NAME_LABEL}"
                );
                return Err(Problem::new(Reason::NotAllowed, field, message));
            }
        };
        if allowed {
            Ok(())
        } else {
            Err(self.forbids(field, format_args!("namespace {namespace}"), "namespaces"))
        }
    }

    pub(super) fn check_adoption(&self, adopts: bool, field: impl Display) -> Result<(), Problem> {
        if adopts && self.spec.allow.adopt == Some(false) {
            return Err(self.forbids(field, "changing others' objects", "adopt"));
        }
        Ok(())
    }

    pub(super) fn check_annotations(
        &self,
        annotations: &StringMap,
        field: impl Display,
    ) -> Result<(), Problem> {
        let Some(patterns) = &self.spec.allow.annotations else { return Ok(()) };
        match annotations.keys().find(|key| !patterns.iter().any(|pattern| glob_matches(pattern, key))) {
            Some(key) => Err(self.forbids(field, format_args!("the annotation {key}"), "annotations")),
            None => Ok(()),
        }
    }

    pub(super) fn check_host(&self, host: &str, field: impl Display) -> Result<(), Problem> {
        if allows_host(&self.spec, host) {
            return Ok(());
        }
        Err(self.forbids(field, format_args!("the host {host}"), "domains"))
    }
}

pub(super) fn check_exposure(subject: &Subject<'_>, class: &Class) -> Result<(), Problem> {
    class.check_use(subject, "spec.className")?;
    let service = subject.exposure.spec.service.as_ref();
    service
        .map_or(Ok(()), |service| class.check_annotations(&service.annotations, "spec.service.annotations"))
}

/// Whether `host` is one of the class's domains, or under one.
pub(crate) fn allows_host(class: &ExposureClassSpec, host: &str) -> bool {
    let is_under = |domain: &String| {
        let rest = host.strip_suffix(&domain.to_ascii_lowercase());
        host != ANY_HOST && rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    class.allow.domains.as_ref().is_none_or(|domains| domains.iter().any(is_under))
}

fn glob_matches(pattern: &str, text: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let inner = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    inner
        .and_then(|inner| middle.split('*').try_fold(inner, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs() {
        for (pattern, text, expected) in [
            ("prometheus.io/*", "prometheus.io/scrape", true),
            ("prometheus.io/*", "evil.prometheus.io/scrape", false),
            ("*", "anything", true),
            ("a", "ab", false),
            ("a*a", "a", false),
            ("*.io/proxy-*-timeout", "n.io/proxy-read-timeout", true),
            ("*.io/proxy-*-timeout", "n.io/server-snippet", false),
        ] {
            assert_eq!(glob_matches(pattern, text), expected, "{pattern} on {text}");
        }
    }

    #[test]
    fn a_domain_covers_itself_and_what_is_under_it() {
        let mut class = ExposureClassSpec::default();
        class.allow.domains = Some(vec!["example.com".into()]);
        for (host, expected) in [
            ("example.com", true),
            ("a.b.example.com", true),
            ("*.example.com", true),
            ("badexample.com", false),
            ("example.com.evil", false),
            ("*.com", false),
            ("*", false),
        ] {
            assert_eq!(allows_host(&class, host), expected, "{host}");
        }
    }
}
