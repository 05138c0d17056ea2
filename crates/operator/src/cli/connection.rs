//! Finding the cluster, as kubectl does.

use std::path::PathBuf;

use anyhow::{Context, Result};
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(super) struct Connection {
    /// The kubeconfig file [default: KUBECONFIG, then ~/.kube/config, then the pod's service account]
    #[arg(long, global = true, env = "PORTICO_KUBECONFIG", value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, global = true, env = "PORTICO_CONTEXT", value_name = "NAME")]
    context: Option<String>,
}

impl Connection {
    /// Its default namespace is the context's, or the pod's.
    pub(super) async fn client(&self) -> Result<Client> {
        portico_kit::connect(self.config().await?).context("cannot use the cluster's credentials")
    }

    async fn config(&self) -> Result<Config> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        if let Some(path) = &self.kubeconfig {
            let read = async { Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await };
            return read.await.with_context(|| format!("cannot use the kubeconfig {}", path.display()));
        }
        // A kubeconfig that was asked for and is broken must not fall back to another cluster.
        let asked_for =
            self.context.is_some() || std::env::var_os("KUBECONFIG").is_some_and(|paths| !paths.is_empty());
        match Config::from_kubeconfig(&options).await {
            Err(_) if in_pod() && !asked_for => {
                Config::incluster().context("cannot use the pod's service account")
            }
            config => config.context("cannot find a cluster; give --kubeconfig or set KUBECONFIG"),
        }
    }
}

pub(super) fn in_pod() -> bool {
    std::env::var_os("KUBERNETES_SERVICE_HOST").is_some()
}
