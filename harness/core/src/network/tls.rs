//! Whom to trust, and which certificate to show.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use rustls_platform_verifier::Verifier as SystemVerifier;

use crate::config::Config;
use crate::{BadInput, input};

type Certificates = Vec<CertificateDer<'static>>;

/// As in curl, `cacert` takes the place of the system's roots. An issuer or a proxy may have a certificate of either.
pub(super) fn client_config(config: &Config, is_the_target: bool) -> Result<ClientConfig, BadInput> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let unusable = |error: &dyn std::fmt::Display| BadInput(format!("cannot set up TLS: {error}"));
    let given = config.cacert.as_ref().map(|file| certificates(&config.locate(file), "--cacert")).transpose()?;
    let chains: Option<Arc<dyn ServerCertVerifier>> = match given.clone() {
        _ if config.insecure => None,
        Some(given) if is_the_target => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(given);
            let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), Arc::clone(&provider)).build();
            Some(verifier.map_err(|error| BadInput(format!("--cacert: {error}")))?)
        }
        given => {
            let verifier = match given {
                Some(given) => SystemVerifier::new_with_extra_roots(given, Arc::clone(&provider)),
                None => SystemVerifier::new(Arc::clone(&provider)),
            };
            Some(Arc::new(verifier.map_err(|error| unusable(&error))?))
        }
    };
    let trust = Trust { chains, given: given.unwrap_or_default(), provider: Arc::clone(&provider) };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder =
        builder.map_err(|error| unusable(&error))?.dangerous().with_custom_certificate_verifier(Arc::new(trust));
    let Some(cert) = config.cert.as_ref().map(|file| config.locate(file)) else {
        return Ok(builder.with_no_client_auth());
    };
    let chain = certificates(&cert, "--cert")?;
    let key = private_key(&config.key.as_ref().map_or(cert, |file| config.locate(file)))?;
    builder.with_client_auth_cert(chain, key).map_err(|error| BadInput(format!("--key does not fit --cert: {error}")))
}

fn certificates(path: &Path, flag: &str) -> Result<Certificates, BadInput> {
    let text = input::read_file(path).map_err(|error| BadInput(format!("{flag} takes a PEM file: {error}")))?;
    let read: Result<Certificates, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    let none = || BadInput(format!("{flag}: {} holds no certificate in PEM form", path.display()));
    read.ok().filter(|all| !all.is_empty()).ok_or_else(none)
}

/// The parser's error is not quoted, since it may quote the key.
fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, BadInput> {
    let text = input::read_file(path).map_err(|error| BadInput(format!("--key takes a PEM file: {error}")))?;
    PrivateKeyDer::from_pem_slice(text.as_bytes()).map_err(|_| {
        BadInput(format!("{} holds no unencrypted private key in PEM form; give one with --key", path.display()))
    })
}

/// The flag that helps with a failure of TLS, from what the library or the server said of it.
pub fn tls_advice(cause: &str) -> Option<&'static str> {
    let says = |words: &[&str]| words.iter().any(|word| cause.contains(word));
    if says(&["UnknownIssuer", "CaUsedAsEndEntity", "BadSignature"]) {
        Some("trust its CA or its own certificate with --cacert FILE, or skip the check with --insecure")
    } else if says(&["invalid peer certificate"]) {
        Some("fix the certificate or the URL's host, or skip the check with --insecure")
    } else if says(&["CertificateRequired", "BadCertificate", "UnknownCA", "HandshakeFailure", "SSL certificate"]) {
        Some("if it wants a client certificate, give one that it trusts with --cert FILE --key FILE")
    } else {
        None
    }
}

#[derive(Debug)]
struct Trust {
    /// With none, any certificate will do.
    chains: Option<Arc<dyn ServerCertVerifier>>,
    given: Certificates,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(chains) = &self.chains else { return Ok(ServerCertVerified::assertion()) };
        match chains.verify_server_cert(own, intermediates, name, ocsp, now) {
            // The user trusts this very certificate. Its dates were checked before its role and its issuer.
            Err(Error::InvalidCertificate(flaw)) if self.given.contains(own) && lacks_only_a_chain(&flaw) => {
                verify_server_name(&ParsedCertificate::try_from(own)?, name).map(|()| ServerCertVerified::assertion())
            }
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

/// `openssl req -x509` makes a certificate that is its own CA, which OpenSSL takes for a server's and webpki does not.
fn lacks_only_a_chain(flaw: &CertificateError) -> bool {
    match flaw {
        CertificateError::Other(other) => matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)),
        other => *other == CertificateError::UnknownIssuer,
    }
}
