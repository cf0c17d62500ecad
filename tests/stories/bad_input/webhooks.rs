//! Deliveries that are large, slow or endless, and what the log keeps of the App's secrets.

use beltline::sandbox::world::WRITER;
use futures_util::future::join_all;
use hmac::{Hmac, Mac};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::Served;
use crate::shop::{SECRET, SMALLEST, Shop, line};

fn head(framing: &str) -> String {
    let signature = "0".repeat(64);
    format!(
        "POST /webhook HTTP/1.1\r\nhost: app\r\nx-hub-signature-256: sha256={signature}\r\n{framing}\r\n\r\n"
    )
}

async fn send(address: &str, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(text.as_bytes()).await.unwrap();
    stream
}

/// All that the server says before it hangs up.
async fn answer(mut stream: TcpStream) -> String {
    let mut answer = Vec::new();
    // A server that hangs up on unread bytes resets the connection.
    stream.read_to_end(&mut answer).await.ok();
    String::from_utf8(answer).unwrap()
}

#[tokio::test]
async fn a_body_of_25_mib_passes_and_larger_or_endless_ones_are_cut_off_in_bounded_memory() {
    let served = Served::start(SMALLEST, "warn").await;
    let address = &served.live.address;
    let body = format!(r#"{{"action":"pinned","more":"{}"}}"#, "x".repeat((25 << 20) - 29));
    assert_eq!(body.len(), 25 << 20);
    let mac = Hmac::<sha2::Sha256>::new_from_slice(SECRET.as_bytes()).unwrap().chain_update(&body);
    let signature = format!("sha256={}", hex::encode(mac.finalize().into_bytes()));
    let headers = [("x-github-event", "issues"), ("x-hub-signature-256", &signature)];
    assert_eq!(served.live.http("POST /webhook", &headers, &body).await, Some(202));

    let larger = send(address, &head(&format!("content-length: {}", body.len() + 1))).await;
    assert!(answer(larger).await.ends_with("the body is larger than 25 MiB\n"));

    let chunk = format!("10000\r\n{}\r\n", "x".repeat(0x10000));
    let endless = async |_| {
        let mut stream = send(address, &head("transfer-encoding: chunked")).await;
        let mut sent = 0;
        while stream.write_all(chunk.as_bytes()).await.is_ok() {
            sent += chunk.len();
            assert!(sent < 64 << 20, "the server keeps reading");
        }
    };
    join_all((0..20).map(endless)).await;
    assert_eq!(served.live.http("GET /healthz", &[], "").await, Some(200));
    served.assert_peak_below(220);
}

#[tokio::test]
async fn slow_headers_and_slow_bodies_are_dropped_and_delay_nobody() {
    let app = Shop::closed(SMALLEST).connect(Default::default()).await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(beltline::server::serve(
        listener,
        beltline::server::router(app, vec![SECRET.into()]),
    ));

    let silent = send(&address, "").await;
    let slow_headers = send(&address, "POST /webhook HTTP/1.1\r\nhost:").await;
    let slow_body = send(&address, &format!("{}{{", head("content-length: 2"))).await;
    let prompt = send(&address, &format!("{}{{}}", head("content-length: 2"))).await;
    assert!(answer(prompt).await.ends_with("the signature does not match the webhook secret\n"));

    tokio::time::pause();
    tokio::time::advance(std::time::Duration::from_secs(11)).await;
    tokio::time::resume();
    let answers = join_all([silent, slow_headers, slow_body].map(answer));
    let answers = tokio::time::timeout(std::time::Duration::from_secs(60), answers).await.unwrap();
    assert_eq!(answers[..2], ["", ""]);
    assert!(answers[2].ends_with("the body took over 10 s\n"), "{}", answers[2]);
}

#[tokio::test]
async fn no_secret_reaches_the_log_even_with_every_library_at_trace_level() {
    let factory = line("- { column: Build, run: echo built, pass: Done }");
    let Served { live, process: _running } = Served::start(&factory, "trace").await;
    let _webhooks = live.sandbox.send_webhooks(
        beltline::sandbox::Sink::Url(format!("http://{}/webhook", live.address)),
        SECRET,
    );
    let card = live.file_card(WRITER, "Build it");
    live.drop_in(card, "Build");
    live.reaches(card, "Done").await;

    let log = live.log();
    assert!(log.contains("TRACE") && log.contains("/zip") && log.contains("access_tokens"));
    let pem = live.sandbox.app_key().pem().to_owned();
    // Installation tokens, the App's signed tokens and signed addresses each have a mark of their kind.
    for secret in pem.lines().filter(|row| row.len() > 20).chain([
        SECRET,
        "ghs_",
        "eyJ0",
        "eyJh",
        "signature=",
    ]) {
        assert_eq!(log.lines().find(|row| row.contains(secret)), None);
    }
}
