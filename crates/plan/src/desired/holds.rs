//! An annotation may be what protects a route, so one that would be left behind holds a move.

use portico_api::{RouteApi, StringMap};
use portico_kit::Object;
use portico_translate::{
    ChildKind, Problem,
    annotations::{holds_a_move, requests_a_certificate},
    feature::{Feature, Filter},
    guards::{self, Scope},
    nginx,
};

use super::{Child, route::RouteInput};
use crate::{
    host::{guards::Guard, speaks_nginx},
    policy::glob_matches,
};

/// Where an annotation stands.
#[derive(Clone, PartialEq)]
enum AnnotationPlace {
    Route(RouteApi),
    Class(RouteApi),
    /// On a live object of the route.
    Others(String),
    Controller,
}

/// Something that a route has in the API that it is leaving, and would not have in the next.
struct Left {
    source: AnnotationPlace,
    key: String,
    guard: Option<Scope>,
}

impl Left {
    /// An entry for the next API says that the rest has been seen to. Only its exact key says so of a guard.
    fn stays_despite(&self, has_entry: bool) -> bool {
        self.guard.is_some() || !has_entry
    }
}

pub(super) fn is_ours(object: &Object, annotation: &str) -> bool {
    object.is_applied(&["metadata", "annotations", annotation])
}

impl RouteInput<'_> {
    /// With any entry in its annotations, a route can be only in the APIs that have one, unless all of it is waived.
    pub(super) fn check_own_annotations(&self, to: RouteApi) -> Result<(), Problem> {
        let has_entry = self.has_entry(to);
        for from in RouteApi::ALL.iter().copied().filter(|from| !(has_entry && *from == to)) {
            if !has_entry && self.route.annotations.get(from).is_some_and(StringMap::is_empty) {
                return Err(self.left_behind(&AnnotationPlace::Route(from), &[], to));
            }
            self.check(self.of_route(from).filter(|left| left.stays_despite(has_entry)), to)?;
        }
        Ok(())
    }

    fn has_entry(&self, api: RouteApi) -> bool {
        self.route.annotations.get(api).is_some()
    }

    /// What the class, the controller or others put on the route holds a move too.
    pub(super) fn check_nothing_is_left(&self, from: RouteApi, to: RouteApi) -> Result<(), Problem> {
        if from == to {
            return Ok(());
        }
        if (from, to) == (RouteApi::Ingress, RouteApi::Gateway) && self.live_apis.contains(&from) {
            self.check_login_protocol()?;
        }
        self.check(self.of_platform(from, to), to)
    }

    /// An auth service that has only ever been asked by ingress-nginx may not understand a Gateway.
    fn check_login_protocol(&self) -> Result<(), Problem> {
        let mut features = self.route.sites.iter().flat_map(|site| &site.features);
        let unsaid = features.find(
            |sourced| matches!(&sourced.feature, Feature::ExternalAuth(auth) if auth.protocol.is_none()),
        );
        match unsaid {
            Some(sourced) if speaks_nginx(&self.class.spec) => Err(sourced.field.child("protocol").unsupported(
                "a Gateway asks an auth service in another way than ingress-nginx; set this to Nginx for the gate to \
                 ask as before, or to Gateway if the service understands that",
            )),
            _ => Ok(()),
        }
    }

    /// A guard in the controller's settings holds even a route that has never had an Ingress.
    pub(super) fn check_controller(&self, to: RouteApi) -> Result<(), Problem> {
        if to == RouteApi::Ingress {
            return Ok(());
        }
        self.check(self.of_controller().into_iter(), to)
    }

    /// The guards of its own Ingress that a twin in `to` would lack.
    pub(super) fn open_guards(&self, to: RouteApi) -> Vec<Guard> {
        let all = self.of_route(RouteApi::Ingress).chain(self.of_platform(RouteApi::Ingress, to));
        let left = all.filter(|left| !self.is_waived(left));
        left.filter_map(|left| Some(Guard { scope: left.guard?, key: left.key })).collect()
    }

    /// The guards that its Ingress puts on a whole host, for a neighbour that has `filters`. Its own twin may carry
    /// one, but not for other routes; and filters that took the place of a waived one must be on those too.
    pub(super) fn host_wide_guards(&self, filters: &[&Filter]) -> Vec<Guard> {
        let all = self.live_in(RouteApi::Ingress).flat_map(|live| live.object.annotations().iter());
        let left = all.map(|(key, value)| left(AnnotationPlace::Route(RouteApi::Ingress), key, value));
        let has_the_same = self.own_filters().iter().all(|filter| filters.contains(filter));
        left.filter(|left| left.guard == Some(Scope::Host) && !(has_the_same && self.is_waived(left)))
            .map(|left| Guard { scope: Scope::Host, key: left.key })
            .collect()
    }

    pub(super) fn own_filters(&self) -> Vec<&Filter> {
        let features =
            self.route.sites.iter().flat_map(|site| &site.features).filter(|sourced| !sourced.is_default);
        features
            .filter_map(
                |sourced| if let Feature::Filter(filter) = &sourced.feature { Some(filter) } else { None },
            )
            .collect()
    }

    /// A further or renamed Ingress takes paths out from under the annotations that others put on the live one.
    pub(super) fn check_no_path_escapes(&self, children: &[Child]) -> Result<(), Problem> {
        let is_live =
            |child: &Child| self.live_in(RouteApi::Ingress).any(|live| live.object.name() == child.name());
        if children.iter().all(is_live) {
            return Ok(());
        }
        let (api, has_entry) = (RouteApi::Ingress, self.has_entry(RouteApi::Ingress));
        self.check(self.of_others(api).filter(|left| left.stays_despite(has_entry)), api)
    }

    /// Less those whose whole meaning its fields say too.
    fn of_route(&self, api: RouteApi) -> impl Iterator<Item = Left> {
        let carried = if api == RouteApi::Ingress { nginx::carried(self.route) } else { Vec::new() };
        let annotations = self.route.annotations.get(api).into_iter().flatten();
        // Only ingress-nginx reads these, whichever objects they are on.
        let misplaced = self.route.annotations.all.iter().filter(move |(key, value)| {
            api == RouteApi::Ingress && key.starts_with(nginx::PREFIX) && guards::scope(key, value).is_some()
        });
        annotations
            .chain(misplaced)
            .filter(move |(key, _)| !carried.contains(key))
            .map(move |(key, value)| left(AnnotationPlace::Route(api), key, value))
    }

    fn of_others(&self, api: RouteApi) -> impl Iterator<Item = Left> {
        let issues = self.route.sites.iter().flat_map(|site| &site.tls).all(|tls| tls.issue);
        // What the route says itself becomes ours when it adopts the object.
        let is_carried = move |key: &str| {
            self.route.annotations.get(api).is_some_and(|annotations| annotations.contains_key(key))
                || self.route.annotations.all.contains_key(key)
                || (issues && requests_a_certificate(key))
        };
        self.live_in(api).flat_map(move |live| {
            let source = AnnotationPlace::Others(format!("{} {}", live.kind, live.object.name()));
            let foreign = live.object.annotations().iter().filter(move |(key, value)| {
                holds_a_move(key, value) && !is_ours(&live.object, key) && !is_carried(key)
            });
            foreign.map(move |(key, value)| left(source.clone(), key, value))
        })
    }

    /// An entry for `to`, in the route or the class, releases the class's and others' annotations.
    fn of_platform(&self, from: RouteApi, to: RouteApi) -> impl Iterator<Item = Left> {
        let class = &self.class.spec;
        let of_class =
            class.annotations(from).into_iter().flatten().filter(|(key, value)| holds_a_move(key, value));
        let annotations = of_class
            .map(move |(key, value)| left(AnnotationPlace::Class(from), key, value))
            .chain(self.of_others(from));
        let has_entry = self.has_entry(to) || class.annotations(to).is_some();
        let annotations = annotations.filter(move |left| left.stays_despite(has_entry));
        let settings = self.of_controller().into_iter().chain(self.uncarried_settings(to));
        annotations.chain(settings.filter(move |_| from == RouteApi::Ingress))
    }

    fn uncarried_settings(&self, to: RouteApi) -> impl Iterator<Item = Left> {
        let keys = nginx::settings::uncarried(&self.class.spec, self.route, to).into_iter();
        keys.map(|key| Left { source: AnnotationPlace::Controller, key: key.to_owned(), guard: None })
    }

    fn of_controller(&self) -> Vec<Left> {
        let class = &self.class.spec;
        let annotation = |key: &str| {
            let asked = [self.route.annotations.ingress.as_ref(), class.annotations(RouteApi::Ingress)];
            let live = || {
                self.live.iter().find(|live| live.kind == ChildKind::Ingress)?.object.annotations().get(key)
            };
            asked.into_iter().flatten().find_map(|all| all.get(key)).map(String::as_str).or_else(live)
        };
        let uncovered = guards::of_controller(class, annotation)
            .into_iter()
            .filter(|key| !guards::is_covered_by_defaults(class, key, self.route));
        uncovered
            .map(|key| Left {
                source: AnnotationPlace::Controller,
                key: key.to_owned(),
                guard: Some(Scope::Paths),
            })
            .collect()
    }

    /// A guard is waived only by its exact key, and a route waives only what is on its own objects alone.
    fn is_waived(&self, left: &Left) -> bool {
        let waived_by_route = if matches!(left.source, AnnotationPlace::Route(_) | AnnotationPlace::Others(_))
        {
            self.waive
        } else {
            &[]
        };
        let mut patterns = waived_by_route.iter().chain(&self.class.spec.waive);
        patterns
            .any(|pattern| *pattern == left.key || (left.guard.is_none() && glob_matches(pattern, &left.key)))
    }

    fn check(&self, left: impl Iterator<Item = Left>, to: RouteApi) -> Result<(), Problem> {
        let left: Vec<_> = left.filter(|left| !self.is_waived(left)).collect();
        let Some(first) = left.first() else { return Ok(()) };
        let of_source: Vec<_> = left.iter().filter(|other| other.source == first.source).collect();
        Err(self.left_behind(&first.source, &of_source, to))
    }

    fn left_behind(&self, source: &AnnotationPlace, left: &[&Left], to: RouteApi) -> Problem {
        let keys: Vec<_> = left.iter().map(|left| left.key.clone()).collect();
        let entry = format!("add annotations.{}, even an empty one,", to.key());
        let has_guard = left.iter().any(|left| left.guard.is_some());
        let or_entry =
            if has_guard { " a guard by its exact key,".to_owned() } else { format!(" or {entry}") };
        let (place, remedy) = match source {
            AnnotationPlace::Route(api) if keys.is_empty() => (format!("annotations.{}", api.key()), entry),
            AnnotationPlace::Route(api) => {
                (format!("annotations.{}", api.key()), format!("list each in waive,{or_entry}"))
            }
            AnnotationPlace::Others(object) => {
                (format!("others' annotations on {object}"), format!("list each in waive,{or_entry}"))
            }
            AnnotationPlace::Class(api) => (
                format!("the class's {}.annotations", api.key()),
                format!("list each in the class's waive,{or_entry}"),
            ),
            AnnotationPlace::Controller => (
                "the class's ingress.settings".to_owned(),
                "say the same in the class's defaults, or list each in its waive".to_owned(),
            ),
        };
        let message = format_args!(
            "{place} [{}] would be left behind; {remedy} once {to} has what they did",
            keys.join(", ")
        );
        let problem = self.route.field.child("annotations").unsupported(message);
        Problem { keys, ..problem }
    }
}

fn left(source: AnnotationPlace, key: &str, value: &str) -> Left {
    Left { source, key: key.to_owned(), guard: guards::scope(key, value) }
}
