//! How we speak HTTP, to a model's endpoint or to a forge.

use std::time::Duration;

use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub fn http_settings(host: Option<&str>) -> ConfigBuilder<AgentScope> {
    let is_local = matches!(host, Some("localhost" | "127.0.0.1" | "[::1]"));
    #[expect(
        deprecated,
        reason = "it lacks post-quantum key exchange, but is far smaller than aws-lc"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(provider.into())
        .root_certs(RootCerts::PlatformVerifier);
    ureq::Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        // Code and tokens go to the address that was approved, and to no other.
        .max_redirects(0)
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .proxy(ureq::Proxy::try_from_env().filter(|_| !is_local))
}
