//! AWS Signature Version 4.

use std::time::SystemTime;

use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings, UriPathNormalizationMode,
    sign,
};
use aws_sigv4::sign::v4::SigningParams;
use http::{HeaderName, HeaderValue};
use percent_encoding::{percent_decode_str, percent_encode};
use serde::Deserialize;

use crate::config::AwsConfig;
use crate::error::{Result, invalid};
use crate::fetch::{Credentials, RESERVED, Request};

/// Named as `credential_process` prints them.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct AwsKeys {
    pub access_key_id: String,
    pub secret_access_key: String,
    pub session_token: Option<String>,
    pub expiration: Option<String>,
}

/// Adds the signature of this hop to `credentials`.
pub async fn add_signature(
    credentials: &mut Credentials,
    request: &Request,
    config: &AwsConfig,
    keys: &AwsKeys,
) -> Result<()> {
    let mut settings = SigningSettings::default();
    // S3 and its kin sign the path as it is sent, and want the body's hash in a header.
    if config.service.starts_with("s3") {
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        credentials.path = Some(in_canonical_spelling(request.url.path()));
    }
    if config.service.starts_with("s3") || matches!(config.service.as_str(), "aoss" | "glacier") {
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
    }
    let mut url = request.url.clone();
    let mut headers = request.headers.clone();
    credentials.apply(&mut url, &mut headers);
    url.set_fragment(None);
    let signed = headers.iter().filter(|(name, _)| is_signed(name.as_str()));
    let signed = signed.filter_map(|(name, value)| Some((name.as_str(), str::from_utf8(value.as_bytes()).ok()?)));
    let body = SignableBody::Precomputed(request.payload.sha256().await?);

    let AwsKeys { access_key_id, secret_access_key, session_token, .. } = keys;
    let identity =
        aws_credential_types::Credentials::new(access_key_id, secret_access_key, session_token.clone(), None, "")
            .into();
    let unsignable = |cause: &dyn std::fmt::Display| invalid(format!("the request cannot be signed for AWS: {cause}"));
    let params = SigningParams::builder().identity(&identity).region(&config.region).name(&config.service);
    let params = params.time(SystemTime::now()).settings(settings).build().map_err(|error| unsignable(&error))?;
    let signature = SignableRequest::new(request.method.as_str(), url.as_str(), signed, body)
        .and_then(|signable| sign(signable, &params.into()))
        .map_err(|error| unsignable(&error))?;
    for (name, value) in signature.output().headers() {
        let name = HeaderName::try_from(name).map_err(|error| unsignable(&error))?;
        credentials.headers.insert(name, HeaderValue::try_from(value).map_err(|error| unsignable(&error))?);
    }
    Ok(())
}

/// Others may still change on their way out, and the signer sets three of its own.
fn is_signed(header: &str) -> bool {
    let is_the_signers = matches!(header, "x-amz-date" | "x-amz-content-sha256" | "x-amz-security-token");
    (header.starts_with("x-amz") && !is_the_signers) || matches!(header, "content-type" | "content-md5")
}

/// S3 reads a bare `+` as a space, and checks the signature against this one spelling of a key.
fn in_canonical_spelling(path: &str) -> String {
    let respelt = |segment| percent_encode(&percent_decode_str(segment).collect::<Vec<_>>(), RESERVED).to_string();
    path.split('/').map(respelt).collect::<Vec<_>>().join("/")
}
