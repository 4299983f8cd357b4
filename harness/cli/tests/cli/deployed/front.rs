//! What stands between mcpgrill and a server: something that ends TLS, and a proxy.

use std::sync::Arc;

use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::aws_lc_rs::default_provider;
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};

use crate::support::Folder;

pub struct Front {
    pub address: String,
    /// What a proxy was asked.
    pub heads: Arc<Mutex<Vec<String>>>,
    _runtime: Runtime,
}

impl Front {
    /// With a certificate that is its own CA, as `openssl req -x509` makes them. It is saved as `server.pem`.
    pub fn tls(
        folder: &Folder,
        behind: &str,
        change: impl Fn(&mut CertificateParams),
        wants_certificate: bool,
    ) -> Self {
        let (key, mut params) = (KeyPair::generate().unwrap(), CertificateParams::new(["127.0.0.1".into()]).unwrap());
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        change(&mut params);
        let own = params.self_signed(&key).unwrap();
        let client = rcgen::generate_simple_self_signed(["client".to_owned()]).unwrap();
        folder.write("server.pem", own.pem()).write("client.pem", client.cert.pem());
        folder.write("client.key", client.signing_key.serialize_pem());
        let mut clients = RootCertStore::empty();
        clients.add(client.cert.der().clone()).unwrap();
        let clients = match wants_certificate {
            true => WebPkiClientVerifier::builder_with_provider(clients.into(), Arc::new(default_provider()))
                .build()
                .unwrap(),
            false => WebPkiClientVerifier::no_client_auth(),
        };
        let config =
            ServerConfig::builder_with_provider(Arc::new(default_provider())).with_safe_default_protocol_versions();
        let config = config.unwrap().with_client_cert_verifier(clients);
        let config = config.with_single_cert(vec![own.der().clone()], key.serialize_der().try_into().unwrap());
        let (acceptor, behind) = (TlsAcceptor::from(Arc::new(config.unwrap())), authority(behind));
        Self::serve(Arc::default(), move |client| {
            let (accepting, behind) = (acceptor.accept(client).into_fallible(), behind.clone());
            async move {
                match accepting.await {
                    Ok(mut client) => {
                        copy_bidirectional(&mut client, &mut TcpStream::connect(behind).await?).await.map(drop)
                    }
                    // Closing with unread input would reset the connection before the alert is read.
                    Err((_, mut client)) => client.read_to_end(&mut Vec::new()).await.map(drop),
                }
            }
        })
    }

    /// Every tunnel leads to `behind`, whatever host is asked for. It wants the login `me:proxy-password`.
    pub fn proxy(behind: &str) -> Self {
        let (heads, behind) = (Arc::<Mutex<Vec<String>>>::default(), authority(behind));
        Self::serve(Arc::clone(&heads), move |mut client| {
            let (heads, behind) = (Arc::clone(&heads), behind.clone());
            async move {
                let mut head = String::new();
                while !head.ends_with("\r\n\r\n") {
                    head.push(client.read_u8().await?.into());
                }
                let status = if head.contains("Basic bWU6cHJveHktcGFzc3dvcmQ=") { 200 } else { 407 };
                heads.lock().push(head);
                client.write_all(format!("HTTP/1.1 {status} -\r\n\r\n").as_bytes()).await?;
                copy_bidirectional(&mut client, &mut TcpStream::connect(behind).await?).await.map(drop)
            }
        })
    }

    fn serve<F: Future<Output = std::io::Result<()>> + Send + 'static>(
        heads: Arc<Mutex<Vec<String>>>,
        handle: impl Fn(TcpStream) -> F + Send + 'static,
    ) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(handle(client));
            }
        });
        Self { address, heads, _runtime: runtime }
    }
}

fn authority(url: &str) -> String {
    url.split('/').nth(2).unwrap().to_owned()
}
