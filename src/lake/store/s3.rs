//! S3 and the stores that speak its protocol. A folder is a prefix, and a rename is a copy.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::buffered::BufWriter;
use object_store::path::Path as Name;
use object_store::{ClientOptions, ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::io::AsyncWriteExt;
use tokio::runtime::Runtime;

use super::{Entry, Output, Store};
use crate::error::{Error, Result};

const HADOOP_KEYS: [(&str, Key); 4] = [
    ("fs.s3a.access.key", Key::AccessKeyId),
    ("fs.s3a.secret.key", Key::SecretAccessKey),
    ("fs.s3a.session.token", Key::Token),
    ("fs.s3a.endpoint.region", Key::Region),
];
const PART_BYTES: usize = 8 << 20;
/// Stands for a folder with nothing in it. Readers take the name as hidden.
const MARKER: &str = "_SUCCESS";

#[derive(Clone, Debug)]
pub struct S3 {
    bucket: Arc<AmazonS3>,
    runtime: Arc<Runtime>,
    patience: Duration,
}

fn translate(error: object_store::Error) -> Error {
    use object_store::Error::*;
    let message = format!("S3: {error}");
    match error {
        // A refused listing comes as a generic error.
        Generic { .. }
            if !["status code: 4", "status code: 3", "redirect", "certificate"]
                .iter()
                .any(|word| message.contains(word)) =>
        {
            Error::unavailable(message)
        }
        _ => Error::refused(message),
    }
}

fn name(path: &Path) -> Result<Name> {
    Name::parse(path.to_string_lossy()).map_err(Error::invalid)
}

impl S3 {
    pub fn open(bucket: &str, settings: &BTreeMap<String, String>, patience: Duration) -> Result<Self> {
        crate::connect::tls::provider();
        let is = |key: &str, value: &str| settings.get(key).is_some_and(|found| found.eq_ignore_ascii_case(value));
        let mut builder = AmazonS3Builder::from_env().with_bucket_name(bucket);
        for (hadoops, key) in HADOOP_KEYS {
            if let Some(value) = settings.get(hadoops) {
                builder = builder.with_config(key, value);
            }
        }
        if let Some(endpoint) = settings.get("fs.s3a.endpoint") {
            let usual = if is("fs.s3a.connection.ssl.enabled", "false") { "http" } else { "https" };
            let (scheme, host) = endpoint.split_once("://").unwrap_or((usual, endpoint));
            let is_address = host.split(':').next().is_some_and(|host| host.parse::<std::net::IpAddr>().is_ok());
            builder = match is_address || is("fs.s3a.path.style.access", "true") {
                true => builder.with_endpoint(format!("{scheme}://{host}")),
                false => {
                    builder.with_endpoint(format!("{scheme}://{bucket}.{host}")).with_virtual_hosted_style_request(true)
                }
            };
        }
        let is_named = [
            Key::AccessKeyId,
            Key::WebIdentityTokenFile,
            Key::ContainerCredentialsRelativeUri,
            Key::ContainerCredentialsFullUri,
        ];
        let takes_role =
            settings.get("fs.s3a.aws.credentials.provider").is_some_and(|class| class.contains("Instance"));
        if !(takes_role || is_named.iter().any(|key| builder.get_config_value(key).is_some())) {
            return Err(Error::invalid("there are no credentials for S3")
                .hint("set fs.s3a.access.key and fs.s3a.secret.key in hadoopConfig, or export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"));
        }
        let retry = RetryConfig { max_retries: 4, retry_timeout: Duration::from_secs(60), ..RetryConfig::default() };
        // A download may take as long as it keeps moving.
        let options = ClientOptions::new().with_allow_http(true).with_timeout_disabled();
        let bucket = builder.with_retry(retry).with_client_options(options).build().map_err(Error::invalid)?;
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        Ok(S3 { bucket: bucket.into(), runtime: runtime.into(), patience })
    }

    fn wait<T>(&self, work: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        let waited = self.runtime.block_on(async { tokio::time::timeout(self.patience, work).await });
        waited.map_err(|_| crate::connect::stalled(self.patience).at("S3"))?.map_err(translate)
    }
}

impl Store for S3 {
    fn list(&self, folder: &Path) -> Result<Option<Vec<Entry>>> {
        let (folder, last) = (name(folder)?, |name: &Name| name.filename().unwrap_or_default().to_owned());
        let listing = self.wait(self.bucket.list_with_delimiter(Some(&folder)))?;
        let exists = !(listing.objects.is_empty() && listing.common_prefixes.is_empty());
        let folders = listing.common_prefixes.iter().map(|prefix| Entry {
            name: last(prefix),
            is_folder: true,
            bytes: 0,
            modified: 0,
        });
        // Hadoop marks a folder with an object of the folder's own name.
        let files = listing.objects.iter().filter(|object| object.location != folder).map(|object| Entry {
            name: last(&object.location),
            is_folder: false,
            bytes: object.size,
            modified: object.last_modified.timestamp_millis(),
        });
        Ok(exists.then(|| folders.chain(files).collect()))
    }

    fn read(&self, file: &Path) -> Result<Box<dyn Read + Send>> {
        let chunks = self.wait(self.bucket.get(&name(file)?))?.into_stream();
        Ok(Box::new(Download { chunks, chunk: Bytes::new(), store: self.clone() }))
    }

    fn create(&self, file: &Path) -> Result<Box<dyn Output>> {
        let writer = BufWriter::with_capacity(self.bucket.clone(), name(file)?, PART_BYTES).with_max_concurrency(2);
        Ok(Box::new(Upload { writer, store: self.clone() }))
    }

    fn rename(&self, file: &Path, to: &Path) -> Result<()> {
        self.wait(self.bucket.rename(&name(file)?, &name(to)?))
    }

    fn delete(&self, folder: &Path) -> Result<()> {
        let names = self.bucket.list(Some(&name(folder)?)).map_ok(|object| object.location).boxed();
        self.wait(self.bucket.delete_stream(names).try_for_each(async |_| Ok(())))
    }

    fn make_folder(&self, folder: &Path) -> Result<()> {
        match self.list(folder)? {
            Some(entries) if !entries.is_empty() => Ok(()),
            _ => self.wait(self.bucket.put(&name(&folder.join(MARKER))?, Bytes::new().into())).map(drop),
        }
    }
}

struct Download {
    chunks: BoxStream<'static, object_store::Result<Bytes>>,
    chunk: Bytes,
    store: S3,
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            let Some(next) = self.store.wait(self.chunks.try_next()).map_err(io::Error::other)? else { return Ok(0) };
            self.chunk = next;
        }
        self.chunk.split_to(buffer.len().min(self.chunk.len())).as_ref().read(buffer)
    }
}

struct Upload {
    writer: BufWriter,
    store: S3,
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.store.wait(self.writer.put(Bytes::copy_from_slice(bytes))).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Output for Upload {
    fn finish(mut self: Box<Self>) -> Result<()> {
        let cause = |error: io::Error| {
            error.downcast().unwrap_or_else(|other| object_store::Error::Generic { store: "S3", source: other.into() })
        };
        self.store.wait(async { self.writer.shutdown().await.map_err(cause) })
    }
}
