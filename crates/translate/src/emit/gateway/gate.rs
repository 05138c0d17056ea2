//! Logins that a Gateway puts to `portico gate`.

use std::borrow::Cow;

use portico_gate::{
    AuthUrl, Claim, GatewayKind, Login, Ticket, is_about_the_connection,
    template::{Piece, Variable, pieces},
};
use serde_json::Value;

use super::{
    GatewayTarget, Implementation,
    target::{GateState, LiveLogin},
};
use crate::{
    ChildKind, Problem,
    annotations::AUTH_COOKIES_ANNOTATION,
    feature::{ExternalAuth, GateCall, LoginOptions},
    host::{Addresses, Guard},
    nginx::{PREFIX, login},
    route::{Feature, Field, Route, Rule, Site, Sourced},
};

/// It goes with every request, and shares the gate's limit on a request's head with the client's headers.
const MAX_TICKET: usize = 16 << 10;
/// Up to this many, the hosts that have one login share one ticket.
const MAX_SHARING_HOSTS: usize = 64;
const MAX_COOKIES: usize = 64;

impl LiveLogin {
    /// Nothing if the object has no login. `spec` is called only for a kind that may have one.
    pub fn of(kind: ChildKind, spec: impl Fn() -> Value) -> Option<Self> {
        Implementation::ALL.into_iter().find_map(|known| known.proxy().live_login(kind, &spec))
    }
}

/// The guard that a ticket stands for. One whose claim is false opens at no gate.
pub(super) fn guard_of(ticket: &str) -> Option<Guard> {
    let claim = Ticket::parse(ticket)?.claim;
    let ranges: Vec<_> = claim.exempt.iter().map(ToString::to_string).collect();
    let exempt = Addresses::parse(ranges.iter().map(String::as_str))?;
    Some(Guard::SealedLogin { digest: claim.login }.unless_from(exempt))
}

/// Why the route's host may not move although the route can be written: its live login still asks the auth service in
/// the Gateway's own way.
pub fn awaited_gate(route: &Route, target: &GatewayTarget<'_>) -> Option<Problem> {
    let (sourced, _) = route.sites.iter().find_map(Site::nginx_login)?;
    let has_gate = target.gate.as_ref().is_some_and(|gate| !matches!(gate.state, GateState::Unseen(_)));
    let waits = !has_gate && target.in_use.logins.iter().any(|live| matches!(live, LiveLogin::Directly(_)));
    waits.then(|| no_gate(&sourced.field, target))
}

/// Likewise: its limit on requests stood before a password or a login, and the Gateway's comes after.
pub fn unlimited_guesses(route: &Route, target: &GatewayTarget<'_>) -> Option<Problem> {
    if !target.implementation.trust().limits_after_login {
        return None;
    }
    let asks_who =
        |sourced: &Sourced| matches!(sourced.feature, Feature::BasicAuth(_) | Feature::ExternalAuth(_));
    let is_a_rate = |sourced: &&Sourced| {
        !sourced.is_default
            && matches!(&sourced.feature, Feature::RateLimit(limit) if limit.requests.is_some())
    };
    let guarded = route.sites.iter().filter(|site| site.features.iter().any(asks_who));
    Some(guarded.flat_map(|site| &site.features).find(is_a_rate)?.field.unsupported(
        "the rate limit slows those who guess credentials, and this Gateway counts only requests that have passed; slow them elsewhere, and drop or waive the limit",
    ))
}

/// The route with a ticket for each login that is to be asked as ingress-nginx asks, and without what that takes over.
pub(super) fn with_tickets<'r>(
    route: &'r Route,
    target: &GatewayTarget<'_>,
) -> Result<Cow<'r, Route>, Problem> {
    let Some(kind) = target.implementation.facts().gate else { return Ok(Cow::Borrowed(route)) };
    if route.sites.iter().all(|site| site.nginx_login().is_none()) {
        return Ok(Cow::Borrowed(route));
    }
    let (mut sealed, mut open_sites) = (route.clone(), Vec::new());
    for site in sealed.sites.iter_mut().filter(|site| !site.is_passed_through()) {
        open_sites.extend(take_open_rules(site));
        Sealer { route, target, kind }.seal(site)?;
    }
    sealed.sites.extend(open_sites);
    Ok(Cow::Owned(sealed))
}

/// Takes the login off the paths that have none. Gives a site for those, if this one has others too.
fn take_open_rules(site: &mut Site) -> Option<Site> {
    let auth = site.nginx_login()?.1;
    let options = auth.options.as_ref()?;
    let open_paths = options.open_paths.clone();
    let copied = options.settings.to_backend.iter().map(|(name, _)| name.clone());
    let removal = login::removal(copied.filter(|name| !auth.copy_headers.contains(name)).collect());
    let is_open = |rule: &Rule| open_paths.iter().any(|start| rule.starts_with(start));
    if !site.rules.iter().any(is_open) {
        return None;
    }
    let mut open = site.clone();
    open.rules.retain(is_open);
    open.features.retain(|sourced| {
        let is_own_password = matches!(sourced.feature, Feature::BasicAuth(_)) && !sourced.is_default;
        !(is_own_password || matches!(sourced.feature, Feature::ExternalAuth(_)))
    });
    open.features.extend(removal);
    site.rules.retain(|rule| !is_open(rule));
    if site.rules.is_empty() {
        *site = open;
        return None;
    }
    if let Some(addition) = &mut open.addition {
        addition.identity.push_str(" without a login");
    }
    Some(open)
}

/// Fails if the gate cannot do what the login does on this site.
fn check(field: &Field, site: &Site, auth: &ExternalAuth, options: &LoginOptions) -> Result<(), Problem> {
    let refuse = |name, message: &str| Err(refusal(field, name, message));
    let Some(url) = AuthUrl::parse(&options.settings.url) else {
        return refuse("auth-url", "its server must be written out, or end in $host; give such a URL");
    };
    if url.follows_the_request && site.hosts.iter().any(|host| host.starts_with('*')) {
        return refuse(
            "auth-url",
            "under a wildcard or with no host, a client would choose its $host; write the name out",
        );
    }
    let is_unusable = |piece: Piece<'_>| match piece {
        Piece::Text(_) => false,
        Piece::Variable(name) => Variable::named(name).is_none_or(Variable::is_of_the_answer),
    };
    if pieces(url.target).any(is_unusable) {
        return refuse("auth-url", "it has a variable that the gate cannot fill in; drop that");
    }
    if auth.sign_in_url.is_some() && options.settings.sign_in.is_none() {
        return refuse(
            "auth-signin",
            "it is no http or https URL, or has a variable that the gate cannot fill in",
        );
    }
    let mut names = options.settings.to_backend.iter().map(|(name, _)| name);
    if let Some(name) = names.find(|name| is_about_the_connection(&name.to_ascii_lowercase())) {
        return refuse(
            "auth-response-headers",
            &format!("no Gateway can copy {name} from an answer; drop it"),
        );
    }
    if let Some(name) = options.early_edit {
        return refuse(
            name,
            "it edits headers before the login, and a Gateway does so after; use auth-snippet and proxy_set_header",
        );
    }
    let Login { url, request_redirect, sign_in, to_service, to_backend, .. } = &options.settings;
    let mut templates = to_service
        .iter()
        .chain(to_backend)
        .map(|(_, value)| value)
        .chain(request_redirect)
        .chain(sign_in)
        .chain([url]);
    if (options.has_aliases || site.hosts.iter().any(|host| host.starts_with('*')))
        && templates.any(|text| text.to_ascii_lowercase().contains("server_name"))
    {
        return refuse(
            "auth-url",
            "with an alias, a wildcard or no host, a client would choose its $server_name; write the name out",
        );
    }
    if let Some(name) = options.ignored_snippet {
        return refuse(
            name,
            "the controller does not run snippets, so the login has never had it; remove it",
        );
    }
    let is_a_cookie = |name: &String| {
        name.len() <= 128 && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    if options.cookies.len() > MAX_COOKIES || !options.cookies.iter().all(is_a_cookie) {
        let message = format_args!(
            "{AUTH_COOKIES_ANNOTATION}: list at most {MAX_COOKIES} whole names of cookies, with commas between"
        );
        return Err(Problem { keys: vec![AUTH_COOKIES_ANNOTATION.into()], ..field.unsupported(message) });
    }
    Ok(())
}

struct Sealer<'a> {
    route: &'a Route,
    target: &'a GatewayTarget<'a>,
    kind: GatewayKind,
}

impl Sealer<'_> {
    fn seal(&self, site: &mut Site) -> Result<(), Problem> {
        let Some((sourced, auth)) = site.nginx_login() else { return Ok(()) };
        let field = &sourced.field;
        let options =
            auth.options.as_ref().ok_or_else(|| refusal(field, "auth-url", "its options were not read"))?;
        check(field, site, auth, options)?;

        let passes_underscores = self.target.habits.is_some_and(|habits| habits.passes_underscores);
        let mut settings =
            Login { hosts: self.hosts(site, auth), passes_underscores, ..options.settings.clone() };
        self.target.implementation.proxy().complete_login(site, &mut settings);
        let exempt = site.exempt_from_login();
        let identity = sourced.login().and_then(|guard| guard.identity()).unwrap_or_default();
        let claim = Claim::new(&identity, &settings, exempt.iter().flat_map(Addresses::ranges).collect());
        let Some((url, ticket)) = self.ticket(&claim, &settings) else {
            // It goes on as it is, until the gate can take over with no request lost.
            let is_plain = options.read.is_empty() && !options.copies_by_snippet && exempt.is_none();
            // The controller's URL may hold a token, which must not come to be written where it is not yet.
            let query = match auth.url.split_once('?') {
                Some((_, query)) if sourced.is_default => query,
                _ => "",
            };
            let is_it = |live: &LiveLogin| matches!(live, LiveLogin::Directly(text) if text.contains(query));
            let stays = is_plain && self.target.in_use.logins.iter().any(is_it);
            return if stays { Ok(()) } else { Err(no_gate(field, self.target)) };
        };
        if ticket.len() > MAX_TICKET {
            let message = format_args!(
                "with its hosts, headers and addresses it takes over {MAX_TICKET} bytes; use fewer"
            );
            return Err(refusal(field, "auth-url", message));
        }
        let headers: Vec<_> = settings.to_backend.into_iter().map(|(name, _)| name).collect();
        let call = GateCall { url, ticket, headers, cookies: options.cookies.clone() };
        site.features.retain(|sourced| !(exempt.is_some() && sourced.is_own_address_list()));
        for sourced in &mut site.features {
            if let Feature::ExternalAuth(auth) = &mut sourced.feature {
                auth.gate = Some(call.clone());
            }
        }
        spare_copies(site, &call.headers);
        Ok(())
    }

    /// Sites with the same login get the same ticket, so that an object can pass from one to another.
    fn hosts(&self, site: &Site, auth: &ExternalAuth) -> Vec<String> {
        let has_it = |other: &&Site| other.nginx_login().is_some_and(|(_, theirs)| theirs == auth);
        let mut hosts: Vec<_> =
            self.route.sites.iter().filter(has_it).flat_map(|other| &other.hosts).collect();
        hosts.sort();
        hosts.dedup();
        if hosts.len() > MAX_SHARING_HOSTS {
            site.hosts.clone()
        } else {
            hosts.into_iter().cloned().collect()
        }
    }

    /// With the gate's URL. Nothing if no gate may be used.
    fn ticket(&self, claim: &Claim, settings: &Login) -> Option<(String, String)> {
        let gate = self.target.gate.as_ref()?;
        let mut live = self.target.in_use.logins.iter().filter_map(|login| match login {
            LiveLogin::Ticket(kind, ticket) if *kind == self.kind => Some(ticket),
            LiveLogin::Ticket(..) | LiveLogin::Directly(_) => None,
        });
        let is_in_use = live.clone().next().is_some();
        let current = live.find(|text| Ticket::parse(text).is_some_and(|ticket| ticket.claim == *claim));
        let ticket = match (&gate.state, current) {
            (GateState::Ready(key), _) => claim.seal(settings, self.kind, Some(key)),
            (GateState::Unseen(_) | GateState::Assumed, Some(current)) => current.clone(),
            (GateState::Unseen(Some(key)), None) if is_in_use => claim.seal(settings, self.kind, Some(key)),
            (GateState::Unseen(_), None) => return None,
            (GateState::Assumed, None) => claim.seal(settings, self.kind, None),
        };
        Some((gate.url.clone(), ticket))
    }
}

/// In nginx an empty `proxy_set_header` takes away only the client's header, and so does the login.
fn spare_copies(site: &mut Site, copied: &[String]) {
    site.features.retain_mut(|Sourced { feature, is_default, .. }| {
        let (Feature::RequestHeaders(edits), false) = (feature, *is_default) else { return true };
        edits.remove.retain(|name| !copied.iter().any(|copy| copy.eq_ignore_ascii_case(name)));
        edits.names().next().is_some()
    });
}

/// `name` is the annotation at fault.
fn refusal(field: &Field, name: &str, message: impl std::fmt::Display) -> Problem {
    Problem { keys: vec![[PREFIX, name].concat()], ..field.unsupported(format_args!("{name}: {message}")) }
}

fn no_gate(field: &Field, target: &GatewayTarget<'_>) -> Problem {
    let remedy = match &target.gate {
        Some(gate) => format!("the one at {} is not ready; see its pods", gate.url),
        None => {
            "there is none; install the chart with gate.enabled, or give the operator --gate-url".to_owned()
        }
    };
    refusal(
        field,
        "auth-url",
        format_args!("only Portico's gate can ask the auth service as ingress-nginx does, and {remedy}"),
    )
}
