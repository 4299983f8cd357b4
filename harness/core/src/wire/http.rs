//! One HTTP/1.1 exchange, from its request to the end of its body.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::StreamExt;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, HOST};
use http::{Method, Request};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use mcpgrill_protocol::framing::sse::EventReader;
use mcpgrill_protocol::framing::{TooLarge, pieces};
use parking_lot::Mutex;
use url::Position;

use super::{Endpoint, PIECE_PAUSE};
use crate::error::with_causes;
use crate::transcript::{End, Exchange, Head, HttpRequest, Log};

/// Well below any server's keep-alive time, so that a request never races the server's close.
const MAX_IDLE: Duration = Duration::from_millis(500);

type Body = UnsyncBoxBody<Bytes, Infallible>;

#[derive(Debug)]
pub(crate) struct HttpClient {
    pub endpoint: Endpoint,
    limit: usize,
    idle: Mutex<Vec<(Instant, SendRequest<Body>)>>,
}

fn broken(error: impl std::error::Error + 'static) -> End {
    End::Broken(with_causes(&error))
}

impl HttpClient {
    pub fn new(endpoint: Endpoint, limit: usize) -> Self {
        Self { endpoint, limit, idle: Mutex::default() }
    }

    /// Sends `exchange`, recording all that comes back. Dropping the future drops the connection.
    pub async fn perform(&self, exchange: &Arc<Exchange>, cuts: &[usize], log: &Log) -> End {
        self.try_perform(exchange, cuts, log).await.err().unwrap_or(End::Finished)
    }

    async fn try_perform(&self, exchange: &Arc<Exchange>, cuts: &[usize], log: &Log) -> Result<(), End> {
        let head = exchange.http.as_ref().ok_or_else(|| End::Broken("not an HTTP request".to_owned()))?;
        let request = self.request(head, exchange.bytes.clone(), cuts)?;
        let mut connection = self.connection().await?;
        let (parts, body) = connection.send_request(request).await.map_err(broken)?.into_parts();
        let head = Head { status: parts.status.as_u16(), headers: parts.headers };
        let is_stream = head.is_event_stream();
        let is_compressed = head.header(CONTENT_ENCODING.as_str()).is_some_and(names_a_compression);
        log.record_head(exchange, head);

        if is_compressed {
            return Err(End::Broken("the body is compressed, although Accept-Encoding ruled that out".to_owned()));
        }
        if is_stream {
            self.read_events(body, exchange, log).await?;
        } else {
            self.read_whole(body, exchange, log).await?;
        }
        // Servers often close the connection after an error without saying so.
        if parts.status.is_success() {
            self.idle.lock().push((Instant::now(), connection));
        }
        Ok(())
    }

    fn request(&self, head: &HttpRequest, bytes: Bytes, cuts: &[usize]) -> Result<Request<Body>, End> {
        let mut request = Request::builder()
            .method(&head.method)
            .uri(&head.url[Position::BeforePath..Position::AfterQuery])
            .header(HOST, self.endpoint.authority());
        if head.method == Method::POST {
            request = request.header(CONTENT_LENGTH, bytes.len());
        }
        let body = if cuts.is_empty() {
            http_body_util::Full::new(bytes).boxed_unsync()
        } else {
            let paced = futures_util::stream::iter(pieces(bytes, cuts)).then(|piece| async {
                tokio::time::sleep(PIECE_PAUSE).await;
                Ok(Frame::data(piece))
            });
            StreamBody::new(paced).boxed_unsync()
        };
        let mut request = request.body(body).map_err(broken)?;
        request.headers_mut().extend(head.headers.clone());
        Ok(request)
    }

    async fn connection(&self) -> Result<SendRequest<Body>, End> {
        while let Some(mut connection) = self.recently_idle() {
            if connection.ready().await.is_ok() {
                return Ok(connection);
            }
        }
        let socket = self.endpoint.connect().await.map_err(|error| End::Unreachable(error.to_string()))?;
        let (connection, driver) = handshake(TokioIo::new(socket)).await.map_err(broken)?;
        tokio::spawn(driver);
        Ok(connection)
    }

    fn recently_idle(&self) -> Option<SendRequest<Body>> {
        let mut idle = self.idle.lock();
        idle.retain(|(since, _)| since.elapsed() < MAX_IDLE);
        idle.pop().map(|(_, connection)| connection)
    }

    async fn read_events(&self, mut body: Incoming, exchange: &Arc<Exchange>, log: &Log) -> Result<(), End> {
        let mut reader = EventReader::new(self.limit);
        while let Some(chunk) = next_chunk(&mut body).await? {
            reader.push(&chunk, |event| log.record_frame(event.data, Some(event.fields), Some(exchange)))?;
            log.within_budget()?;
        }
        Ok(())
    }

    async fn read_whole(&self, mut body: Incoming, exchange: &Arc<Exchange>, log: &Log) -> Result<(), End> {
        let mut whole = Vec::new();
        while let Some(chunk) = next_chunk(&mut body).await? {
            if whole.len() + chunk.len() > self.limit {
                return Err(TooLarge(self.limit).into());
            }
            whole.extend_from_slice(&chunk);
        }
        if !whole.is_empty() {
            log.record_frame(whole.into(), None, Some(exchange));
        }
        log.within_budget()
    }
}

/// Other values, such as `none` or `utf-8`, are common mistakes that leave the body as it is.
fn names_a_compression(codings: &str) -> bool {
    let known = ["br", "compress", "deflate", "gzip", "x-gzip", "zstd"];
    codings.split(',').any(|coding| known.iter().any(|known| coding.trim().eq_ignore_ascii_case(known)))
}

async fn next_chunk(body: &mut Incoming) -> Result<Option<Bytes>, End> {
    let frame = body.frame().await.transpose().map_err(broken)?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}
