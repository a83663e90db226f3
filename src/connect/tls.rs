//! TLS, as each mode checks a server's certificate.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use ureq::tls::{RootCerts, TlsConfig};

use crate::error::{Error, Result};
use crate::project::{ServerAddress, TlsMode};

/// Makes ours the process's default, which the HTTP and SMTP clients take.
pub fn provider() -> Arc<CryptoProvider> {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but needs no tool beyond a C compiler")]
    let provider = rustls::crypto::ring::default_provider();
    let _ = provider.clone().install_default();
    Arc::new(provider)
}

/// rustls reports a certificate that it does not trust as invalid data, which no retry would mend.
pub fn refusal(cause: &std::io::Error) -> Option<Error> {
    let hint = "check the host and port; SSL_CERT_FILE can name your own authority's certificate";
    (cause.kind() == std::io::ErrorKind::InvalidData).then(|| Error::refused(format!("TLS failed: {cause}")).hint(hint))
}

fn agent(timeout: Duration, tls: TlsConfig, proxy: Option<ureq::Proxy>) -> ureq::Agent {
    provider();
    ureq::Agent::config_builder()
        .timeout_global(Some(timeout))
        .timeout_connect(Some(super::CONNECT_TIMEOUT))
        .http_status_as_error(false)
        .max_redirects(0)
        .tls_config(tls)
        .proxy(proxy)
        .build()
        .new_agent()
}

pub fn http_agent(timeout: Duration) -> ureq::Agent {
    agent(timeout, TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build(), ureq::Proxy::try_from_env())
}

/// For a database, which is never reached through the proxy that leads to the internet.
pub(super) fn server_agent(address: &ServerAddress, timeout: Duration) -> Result<ureq::Agent> {
    let owned = |found: &CertificateDer| ureq::tls::Certificate::from_der(found).to_owned();
    let roots = match &address.authority {
        Some(file) => certificates(file)?.iter().map(owned).into(),
        None => RootCerts::PlatformVerifier,
    };
    let tls = TlsConfig::builder().root_certs(roots).disable_verification(address.tls == TlsMode::Required);
    Ok(agent(timeout, tls.build(), None))
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_file_iter(file).map_err(|cause| Error::invalid(cause).at(file.display()))?;
    Ok(found.flatten().collect())
}

/// Names only the host, since the rest of a URL may be a secret.
pub fn no_answer(url: &url::Url, cause: ureq::Error) -> Error {
    match &cause {
        ureq::Error::Io(io) if let Some(refusal) = refusal(io) => refusal,
        _ => Error::unavailable(format!("no answer from {}: {cause}", url.host_str().unwrap_or_default())),
    }
}

pub(super) fn config(address: &ServerAddress) -> Result<ClientConfig> {
    let provider = provider();
    let authorities: Option<Arc<dyn ServerCertVerifier>> = match (address.tls, &address.authority) {
        (TlsMode::VerifyCa | TlsMode::VerifyIdentity, Some(file)) => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(certificates(file)?);
            let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build();
            Some(verifier.map_err(|cause| Error::invalid(cause).at(file.display()))?)
        }
        (TlsMode::VerifyCa | TlsMode::VerifyIdentity, None) => {
            Some(Arc::new(rustls_platform_verifier::Verifier::new(provider.clone()).map_err(Error::refused)?))
        }
        _ => None,
    };
    let verifier =
        Verifier { authorities, checks_name: address.tls == TlsMode::VerifyIdentity, provider: provider.clone() };
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().map_err(Error::bug)?;
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
}

#[derive(Debug)]
struct Verifier {
    /// `None` in the modes that only encrypt.
    authorities: Option<Arc<dyn ServerCertVerifier>>,
    checks_name: bool,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        use CertificateError::{NotValidForName, NotValidForNameContext};
        match self.authorities.as_ref().map(|inner| inner.verify_server_cert(certificate, chain, name, ocsp, now)) {
            // The name is checked last, so the chain was good.
            Some(Err(rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. })))
                if !self.checks_name =>
            {
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict.unwrap_or(Ok(ServerCertVerified::assertion())),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        self.if_verifying(|| verify_tls12_signature(message, certificate, signature, algorithms))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        self.if_verifying(|| verify_tls13_signature(message, certificate, signature, algorithms))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

impl Verifier {
    /// A signature proves nothing without a trusted certificate, and rustls cannot read the old kind that servers often have.
    fn if_verifying(
        &self,
        verify: impl FnOnce() -> Result<HandshakeSignatureValid, rustls::Error>,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if self.authorities.is_some() { verify() } else { Ok(HandshakeSignatureValid::assertion()) }
    }
}
