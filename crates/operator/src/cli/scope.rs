//! `-n` and `-A`.

#[derive(clap::Args)]
pub(super) struct Scope {
    /// The namespace [default: the kubeconfig context's]
    #[arg(short, long, value_name = "NAME")]
    pub(super) namespace: Option<String>,
    /// Every namespace
    #[arg(short = 'A', long)]
    pub(super) all_namespaces: bool,
}

impl Scope {
    /// The one namespace that is meant, if only one is.
    pub(super) fn resolve<'a>(&'a self, client: &'a kube::Client) -> Option<&'a str> {
        (!self.all_namespaces).then(|| self.namespace.as_deref().unwrap_or(client.default_namespace()))
    }
}
