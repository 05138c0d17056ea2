//! What keeps a twin from carrying an annotation that it carries in other forms.

use super::{
    snippet::{
        self, Snippet,
        constants::{Constants, with_the_host},
        copies, steering,
        steering::Level,
        syntax,
    },
    sorts::is_portable,
    table::is_valid,
    values::PREFIX,
};

/// A phrase to append to "which no twin carries". It quotes no value. `namespace` is the Ingress's.
pub(crate) fn obstacle(key: &str, value: &str, namespace: &str) -> Option<String> {
    let name = key.strip_prefix(PREFIX).filter(|name| is_portable(name))?;
    let is_foreign = || value.split_once('/').is_some_and(|(theirs, _)| theirs != namespace);
    let particular = match name {
        snippet::LOCATION => unread_directive(value, Level::Location),
        snippet::SERVER => unread_directive(value, Level::Server),
        _ if !is_valid(name, value) => Some("with a value that is not valid".into()),
        "auth-secret" if is_foreign() => Some("with a Secret of another namespace".into()),
        _ => None,
    };
    Some(particular.unwrap_or_else(|| "with this value, or beside the annotations that go with it".into()))
}

fn unread_directive(text: &str, level: Level) -> Option<String> {
    let Some(rest) = steering::rest(text, level) else {
        return Some("with text that Portico cannot read".into());
    };
    // Any value shows whether these variables are the only trouble.
    let any = || "a".to_owned();
    let constants =
        Constants { namespace: any(), ingress_name: any(), service_name: any(), service_port: any() };
    let text = constants.fill(&rest.text).unwrap_or(rest.text);
    let (_, directives) = copies::split(syntax::parse(&with_the_host(&text, "a").unwrap_or(text))?);
    let is_unread =
        |directive: &&syntax::Directive| Snippet::read(&syntax::write([*directive].into_iter())).is_none();
    let name = directives.iter().find(is_unread)?.words.first()?;
    name.chars().all(|c| c.is_ascii_lowercase() || c == '_').then(|| format!("with its directive {name}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hold_says_what_is_in_the_way() {
        for (name, value, expected) in [
            ("auth-secret", "other/staff", Some("another namespace")),
            ("auth-secret", "shop/staff", Some("beside the annotations")),
            ("limit-rps", "many", Some("not valid")),
            (
                "configuration-snippet",
                "gzip on; add_header A $host; proxy_set_header B $namespace; sub_filter a b;",
                Some("directive sub_filter"),
            ),
            ("server-snippet", "location / { proxy_pass http://a.test; }", Some("directive location")),
            ("server-snippet", "deny all", Some("cannot read")),
            ("mirror-target", "http://a.test", None),
        ] {
            let found = obstacle(&[PREFIX, name].concat(), value, "shop");
            assert_eq!(found.is_some(), expected.is_some(), "{name}: {found:?}");
            assert!(found.iter().zip(expected).all(|(text, part)| text.contains(part)), "{value}: {found:?}");
        }
    }
}
