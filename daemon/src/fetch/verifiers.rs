//! The two ways in which we judge a certificate otherwise than rustls does.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, SignatureScheme};

type Verdict<T> = Result<T, rustls::Error>;

#[derive(Debug)]
pub struct Verifier {
    pub provider: Arc<CryptoProvider>,
    /// With `None`, any certificate will do, though the server must still hold its key.
    pub chains: Option<Arc<dyn ServerCertVerifier>>,
    /// Those that the user named. A server may present one as its own, as `openssl req -x509` has it do.
    pub named: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        match &self.chains {
            None => {}
            Some(_) if self.named.contains(certificate) => check_dates_and_name(certificate, name, now)?,
            Some(chains) => return chains.verify_server_cert(certificate, intermediates, name, ocsp, now),
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

fn check_dates_and_name(certificate: &CertificateDer<'_>, name: &ServerName<'_>, now: UnixTime) -> Verdict<()> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate).map_err(|_| CertificateError::BadEncoding)?;
    let now = now.as_secs() as i64;
    if now < parsed.validity().not_before.timestamp() {
        return Err(CertificateError::NotValidYet.into());
    }
    if now > parsed.validity().not_after.timestamp() {
        return Err(CertificateError::Expired.into());
    }
    // As in curl, the common name counts only where there are no others.
    let mut common_names = parsed.subject().iter_common_name().filter_map(|it| it.as_str().ok());
    if matches!(parsed.subject_alternative_name(), Ok(None))
        && common_names.any(|it| it.eq_ignore_ascii_case(&name.to_str()))
    {
        return Ok(());
    }
    rustls::client::verify_server_name(&ParsedCertificate::try_from(certificate)?, name)
}
